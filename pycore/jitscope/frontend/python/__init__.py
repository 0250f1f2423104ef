"""A Python source file as a compilation unit."""
