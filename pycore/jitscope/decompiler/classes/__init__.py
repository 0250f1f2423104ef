"""The tree of modules to classes, and their saved state to weights."""
