"""TorchScript archives of every era."""

from jitscope.readers.torchscript.archive import read

__all__ = ["read"]
