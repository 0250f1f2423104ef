"""Runs of bytes, and the archives and compressed streams that hold them."""
