"""Follows a `__setstate__` to learn which attribute each saved value belongs to. Tensors stay opaque."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Node, Value
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from jitscope.nesting import MAX_NESTING
from jitscope.operators.scalars import NotEvaluable
from jitscope.passes.aliasing import written_values
from jitscope.passes.constants import results_of

MAX_STEPS = 2_000_000
"""For all objects of a file together."""

_OPAQUE = object()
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
}
_WRITES: dict[str, Callable[..., object]] = {
    "aten::append": list.append,
    "aten::extend": list.extend,
    "aten::_set_item": lambda c, k, v: c.__setitem__(k, v),
}


class SetState:
    """An attribute whose value cannot be worked out is left unset."""

    def __init__(self) -> None:
        self._steps = 0
        self._depth = 0

    def run(self, instance: Instance) -> None:
        self._depth = 0
        try:
            self._call(instance.type.members.methods["__setstate__"], [instance, instance.state])
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise Error("the saved state does not fit it") from None
        finally:
            instance.attributes = {name: value for name, value in instance.attributes.items() if _is_known(value)}

    def _call(self, function: Function, arguments: list[Any]) -> Any:
        return self._block(function.shared_graph, {}, arguments)[0]

    def _block(self, block: Block, known: dict[Value, Any], inputs: list[Any]) -> list[Any]:
        self._depth += 1
        self._steps += len(block.nodes) + 1
        if self._steps > MAX_STEPS or self._depth > MAX_NESTING:
            raise Error("it takes too many steps")
        known.update(zip(block.inputs, inputs, strict=True))
        for node in block.nodes:
            results = self._node(node, [known[value] for value in node.inputs], known)
            known.update(zip(node.outputs, results or [_OPAQUE] * len(node.outputs), strict=True))
        self._depth -= 1
        return [known[value] for value in block.outputs]

    def _node(self, node: Node, args: list[Any], known: dict[Value, Any]) -> list[Any] | None:
        first = args[0] if args else None
        match node.kind:
            case "prim::Constant":
                return [node.attributes.get("value")]
            case "prim::ListConstruct":
                return [args]
            case "prim::TupleConstruct":
                return [tuple(args)]
            case "prim::DictConstruct":
                return [dict(zip(args[::2], args[1::2], strict=True))]
            case "prim::CreateObject" if isinstance(class_ := node.outputs[0].type, ClassType):
                return [Instance(class_, {})]
            case "prim::GetAttr" if isinstance(first, Instance):
                return [first.attributes.get(node.attributes["name"], _OPAQUE)]
            case "prim::SetAttr" if isinstance(first, Instance):
                first.attributes[node.attributes["name"]] = args[1]
            case "prim::CallFunction" if node.callee is not None:
                return [self._call(node.callee, args[1:])]
            case "prim::CallMethod" if (
                isinstance(first, Instance) and node.attributes["name"] in first.type.members.methods
            ):
                return [self._call(first.type.members.methods[node.attributes["name"]], args)]
            case "prim::If" | "prim::Loop":
                return self._control(node, args, known)
            case "prim::RaiseException":
                raise Error(f"it raises {first!r}" if isinstance(first, str) else "it raises an exception")
            case _:
                return _operator(node, args)
        return None

    def _control(self, node: Node, args: list[Any], known: dict[Value, Any]) -> list[Any] | None:
        if node.kind == "prim::If" and args[0] is not _OPAQUE:
            return self._block(node.blocks[0 if args[0] else 1], known, [])
        if node.kind == "prim::Loop" and args[0] is not _OPAQUE:
            count, again, *carried = args
            index = 0
            while again is True and index < count:
                again, *carried = self._block(node.blocks[0], known, [index, *carried])
                index += 1
            if again is not _OPAQUE:
                return carried
        for inner in [inner for block in node.blocks for inner in block.walk()]:
            if inner.kind in ("prim::SetAttr", "prim::CallMethod", "prim::CallFunction") or written_values(inner):
                raise Error("its course depends on the values in a tensor")
        return None


def _operator(node: Node, args: list[Any]) -> list[Any] | None:
    result = node.outputs[0].type if len(node.outputs) == 1 else None
    if node.kind in _WRITES and args[0] is not _OPAQUE:
        _WRITES[node.kind](*args)
        return None
    if written_values(node):
        raise Error(f"it changes a value by {node.kind}")
    if node.schema is not None and isinstance(result, ClassType) and result.is_native:
        # Packing weights loses nothing, so the object is the arguments that it was made from.
        named = {formal.name: value for formal, value in zip(node.schema.arguments, args, strict=False)}
        return [Instance(result, {name: value for name, value in named.items() if _is_known(value)}, node.kind)]
    if args and isinstance(args[0], Tensor) and node.kind in _TENSOR_FACTS:
        return [_TENSOR_FACTS[node.kind](*args)]
    is_structural = node.kind in (
        "prim::TupleIndex",
        "prim::TupleUnpack",
        "prim::ListUnpack",
        "aten::__getitem__",
        "aten::len",
    )
    if any([value is _OPAQUE for value in args]) or not (is_structural or _is_known(args)):
        return None
    if not (is_structural or node.kind in ("aten::__is__", "aten::__isnot__", "prim::unchecked_cast")) and any(
        [value.type.kind == "Tensor" for value in node.inputs]
    ):
        return None
    try:
        return results_of(node, args)
    except NotEvaluable:
        return None


def _is_known(value: object) -> bool:
    """Looks two levels down. Deeper than that, containers may share their parts many times over."""
    level = [value]
    for _ in range(3):
        if any([item is _OPAQUE for item in level]):
            return False
        level = [
            part
            for item in level
            if isinstance(item, list | tuple | dict)
            for part in (item.values() if isinstance(item, dict) else item)
        ]
    return True
