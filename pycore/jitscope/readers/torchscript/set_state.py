"""Follows a `__setstate__` to learn which attribute each saved value belongs to. Tensors stay opaque."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.graph import Node
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from jitscope.operators.interpreter import OPAQUE, Interpreter
from jitscope.operators.scalars import NotEvaluable
from jitscope.passes.aliasing import written_values

_TENSOR_FACTS: dict[str, Callable[..., object]] = {
    "aten::numel": lambda tensor: tensor.numel,
    "aten::dim": lambda tensor: len(tensor.shape),
    "aten::size": lambda tensor, dim=None: list(tensor.shape) if dim is None else tensor.shape[dim],
    "aten::Int": lambda tensor: int(tensor.flat(1)[0]),
    "aten::Float": lambda tensor: float(tensor.flat(1)[0]),
    "aten::Bool": lambda tensor: bool(tensor.flat(1)[0]),
    "aten::item": lambda tensor: tensor.flat(1)[0],
    "aten::detach": lambda tensor: tensor,
    "aten::contiguous": lambda tensor, _: tensor,
    "aten::clone": lambda tensor, _: tensor,
    "aten::to_mkldnn": lambda tensor, *_: tensor,
    "aten::mkldnn_reorder_conv2d_weight": lambda tensor, *_: tensor,
    "aten::mkldnn_reorder_conv3d_weight": lambda tensor, *_: tensor,
}
_WRITES: dict[str, Callable[..., object]] = {
    "aten::append": list.append,
    "aten::extend": list.extend,
    "aten::_set_item": lambda c, k, v: c.__setitem__(k, v),
}
_CONSTRUCTORS = ("prim::Constant", "prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct")
_SELECTORS = ("prim::TupleIndex", "prim::TupleUnpack", "prim::ListUnpack", "aten::__getitem__", "aten::len")
"""These need a container to be known, but not its items."""
_IDENTITY = ("aten::__is__", "aten::__isnot__", "prim::unchecked_cast")
"""These take a tensor without reading its values."""


class SetState(Interpreter):
    """An attribute whose value cannot be worked out is left unset."""

    def restore(self, instance: Instance) -> None:
        try:
            self.run(instance.type.members.methods["__setstate__"].shared_graph, [instance, instance.state])
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise Error("the saved state does not fit it") from None
        finally:
            instance.attributes = {name: value for name, value in instance.attributes.items() if _is_known(value)}

    def undecided(self, node: Node) -> list[Any]:
        for inner in [inner for block in node.blocks for inner in block.walk()]:
            if inner.kind in ("prim::SetAttr", "prim::CallMethod", "prim::CallFunction") or written_values(inner):
                raise Error("its control flow depends on the values in a tensor")
        return [OPAQUE] * len(node.outputs)

    def operator(self, node: Node, args: list[Any]) -> list[Any]:
        opaque = [OPAQUE] * len(node.outputs)
        if node.kind in _WRITES and args[0] is not OPAQUE:
            _WRITES[node.kind](*args)
            return opaque
        if written_values(node):
            raise Error(f"it changes a value by {node.kind}")
        result = node.outputs[0].type if len(node.outputs) == 1 else None
        if node.schema is not None and isinstance(result, ClassType) and result.is_native:
            # Packing weights loses nothing, so the object is the arguments that it was made from.
            named = {formal.name: value for formal, value in zip(node.schema.arguments, args, strict=False)}
            return [Instance(result, {name: value for name, value in named.items() if _is_known(value)}, node.kind)]
        if args and isinstance(args[0], Tensor) and node.kind in _TENSOR_FACTS:
            return [_TENSOR_FACTS[node.kind](*args)]
        try:
            return super().operator(node, args) if _has_what_it_reads(node, args) else opaque
        except NotEvaluable:
            return opaque


def _has_what_it_reads(node: Node, args: list[Any]) -> bool:
    if node.kind in _CONSTRUCTORS:
        return True
    if node.kind in _SELECTORS:
        return not any([value is OPAQUE for value in args])
    return _is_known(args) and (node.kind in _IDENTITY or all([value.type.kind != "Tensor" for value in node.inputs]))


def _is_known(value: object) -> bool:
    """Checks two levels of nesting only: containers can share items, so a full walk can take exponential time."""
    level = [value]
    for _ in range(3):
        if any([item is OPAQUE for item in level]):
            return False
        level = [
            part
            for item in level
            if isinstance(item, list | tuple | dict)
            for part in (item.values() if isinstance(item, dict) else item)
        ]
    return True
