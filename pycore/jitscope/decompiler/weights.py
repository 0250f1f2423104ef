"""Collects the tensors of `weights.safetensors`, and writes the code that turns each back into what was saved."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import Final

from jitscope.decompiler.python.names import Namespace
from jitscope.decompiler.python.trees import call, code, literal
from jitscope.dtypes import BY_NAME, OTHER
from jitscope.formats.tensors.tensor import SparseTensor, Tensor

_MOST_INLINE: Final = 8
_INLINE_DTYPES: Final = ("float32", "float64", "float16", "bfloat16", "int64", "int32", "bool", "uint8")


def dtype_of(name: str) -> ast.expr:
    return code(f"torch.{BY_NAME[name].name}")


def is_plain(tensor: Tensor) -> bool:
    """Whether safetensors holds it as it is."""
    return tensor.layout == "strided" and tensor.has_data and bool(BY_NAME[tensor.dtype].safetensors)


def inline(tensor: Tensor) -> ast.expr | None:
    """A tensor that is small enough to stand in the code."""
    if not is_plain(tensor) or tensor.dtype not in _INLINE_DTYPES or tensor.numel > _MOST_INLINE:
        return None
    if not tensor.numel:
        return empty(tensor)
    is_implied = tensor.dtype in ("float32", "int64", "bool")
    return call("torch.tensor", [literal(tensor.tolist())], {} if is_implied else {"dtype": dtype_of(tensor.dtype)})


def empty(tensor: Tensor) -> ast.expr:
    """What holds a tensor's place until the weights are loaded."""
    sizes = [literal(size) for size in tensor.shape] or [literal(())]
    is_implied = tensor.dtype == "float32" or BY_NAME[tensor.dtype].category == OTHER
    return call("torch.zeros", sizes, {} if is_implied else {"dtype": dtype_of(tensor.dtype)})


class Weights:
    def __init__(self) -> None:
        self.tensors: dict[str, Tensor] = {}
        self._names = Namespace(["__metadata__"])
        self._keys: dict[Hashable, str] = {}

    def add(self, name: str, tensor: Tensor) -> str:
        """The name under which a plain tensor is stored. One that is tied to an earlier one has the name of that."""
        identity = (tensor.key, tensor.is_conjugate, tensor.is_negative)
        if identity not in self._keys:
            self._keys[identity] = self._names.claim(name.encode(errors="replace").decode())
            self.tensors[self._keys[identity]] = tensor
        return self._keys[identity]

    def read(self, name: str, tensor: Tensor) -> ast.expr:
        """Stores any tensor, and gives the expression that rebuilds it from `weights`."""
        if not tensor.has_data:
            return call(
                "torch.empty", [literal(tensor.shape)], {"dtype": dtype_of(tensor.dtype), "device": code("'meta'")}
            )
        if isinstance(tensor, SparseTensor):
            parts = [
                self.read(f"{name}.{label}", part) for label, part in zip(tensor.part_names, tensor.parts, strict=True)
            ]
            maker = next(kind for kind in ("coo", "csr", "csc", "bsr", "bsc") if tensor.layout == f"sparse_{kind}")
            return call(f"torch.sparse_{maker}_tensor", [*parts, literal(tensor.shape)])
        if tensor.quantization is not None:
            integers = self.read(name, tensor.int_repr())
            scale, zero_point, axis = tensor.quantization
            if axis is None:
                scales, zero_points, _ = tensor.channels()
                settings = [literal(scales[0]), literal(int(zero_points[0]))]
                return call("torch._make_per_tensor_quantized_tensor", [integers, *settings])
            settings = [self._channels(f"{name}.scales", scale), self._channels(f"{name}.zero_points", zero_point)]
            return call("torch._make_per_channel_quantized_tensor", [integers, *settings, literal(axis)])
        stored = code("weights[_0]", literal(self.add(name, tensor)))
        if tensor.dtype == "complex128":
            return call("torch.view_as_complex", [stored])
        if is_plain(tensor):
            return stored
        return code("_0.to(_1)" if tensor.dtype == "complex32" else "_0.view(_1)", stored, dtype_of(tensor.dtype))

    def _channels(self, name: str, values: object) -> ast.expr:
        if isinstance(values, Tensor):
            return self.read(name, values)
        is_float = isinstance(values, list) and any([isinstance(value, float) for value in values])
        return call("torch.tensor", [literal(values)], {"dtype": dtype_of("float64" if is_float else "int64")})
