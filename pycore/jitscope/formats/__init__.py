"""Bytes, archives, pickles and tensors. Nothing here runs what a file names, or knows of the compiler."""
