"""A graph as the tree of boxes that the page draws."""
