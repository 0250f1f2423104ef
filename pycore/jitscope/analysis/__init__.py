"""Answers about a model, each worked out from its residual graph."""
