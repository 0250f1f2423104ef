"""The model as PyTorch code."""

from typing import TypedDict


class PyTorchCode(TypedDict):
    text: str
    warnings: list[str]
    """All in which the code differs from the file."""
