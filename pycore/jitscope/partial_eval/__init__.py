"""Partial evaluation: runs a graph on what is known, and gives the graph that is left for the real run."""
