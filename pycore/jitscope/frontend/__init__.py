"""Syntax trees to graphs. `builder.py` holds the state; each other file handles one family of constructs."""
