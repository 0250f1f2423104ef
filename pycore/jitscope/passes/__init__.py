"""Passes over a graph, one to a file. `pipeline.py` lists their order."""
