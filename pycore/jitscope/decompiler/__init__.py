"""A model as PyTorch source and weights. docs/decompile.md describes the stages."""
