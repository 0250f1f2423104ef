"""One graph to one Python function."""
