"""Pickles, read into inert records."""
