"""Partial evaluation of a model: what it computes, with what shapes and at what cost."""
