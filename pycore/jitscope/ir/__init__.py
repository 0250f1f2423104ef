"""Typed SSA graphs. The IR knows nothing of syntax or of file formats."""
