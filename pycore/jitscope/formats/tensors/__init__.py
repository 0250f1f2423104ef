"""Saved tensors and arrays."""
