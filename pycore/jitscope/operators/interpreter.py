"""Runs IR on concrete Python values: for default arguments, constant folding and `__setstate__`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from jitscope.diagnostics import Error
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import ClassType, NamedTupleType
from jitscope.ir.values import Instance, NamedTupleValue, type_of
from jitscope.nesting import MAX_NESTING
from jitscope.operators.scalars import NotEvaluable, evaluate

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Graph, Node, Value

MAX_STEPS: Final = 2_000_000
OPAQUE: Final = object()
"""A value that is passed around but never looked into, such as an attribute that is not set."""


def results_of(node: Node, args: list[Any]) -> list[Any]:
    """The outputs of a node that has no blocks and no effects, given its inputs. Raises `NotEvaluable`."""
    match node.kind:
        case "prim::Constant":
            return [node.attributes.get("value")]
        case "prim::ListConstruct":
            return [args]
        case "prim::DictConstruct":
            return [dict(zip(args[::2], args[1::2], strict=True))]
        case "prim::TupleConstruct":
            type_ = node.outputs[0].type
            return [NamedTupleValue(type_, args) if isinstance(type_, NamedTupleType) else tuple(args)]
        case "prim::isinstance":
            return [any([is_subtype(type_of(args[0]), type_) for type_ in node.attributes["types"]])]
    is_unpack = node.kind in ("prim::TupleUnpack", "prim::ListUnpack")
    result = args[0] if is_unpack else evaluate(node.kind, node.schema, args)
    if not is_unpack and len(node.outputs) == 1:
        return [result]
    if not isinstance(result, tuple | list) or len(result) != len(node.outputs):
        raise NotEvaluable
    return list(result)


class Interpreter:
    """Raises `NotEvaluable` at what it cannot compute. A subclass may answer with `OPAQUE` instead.

    `MAX_STEPS` holds for all the runs of one interpreter together.
    """

    def __init__(self) -> None:
        self._steps = 0

    def run(self, graph: Graph, args: list[Any], depth: int = 0) -> list[Any]:
        return self._block(graph, args, {}, depth)

    def operator(self, node: Node, args: list[Any]) -> list[Any]:
        """Any node but control flow, a call, or a use of an object."""
        return results_of(node, args)

    def undecided(self, node: Node) -> list[Any]:
        """An `if` or a loop whose condition is opaque."""
        raise NotEvaluable

    def _block(self, block: Block, args: list[Any], values: dict[Value, Any], depth: int) -> list[Any]:
        self._steps += len(block.nodes) + 1
        if self._steps > MAX_STEPS or depth >= MAX_NESTING:
            raise Error("it takes too many steps")
        values.update(zip(block.inputs, args, strict=True))
        for node in block.nodes:
            results = self._node(node, [values[value] for value in node.inputs], values, depth + 1)
            values.update(zip(node.outputs, results, strict=True))
        return [values[value] for value in block.outputs]

    def _node(self, node: Node, args: list[Any], values: dict[Value, Any], depth: int) -> list[Any]:
        first, name = args[0] if args else None, node.attributes.get("name", "")
        match node.kind:
            case "prim::If" | "prim::Loop" if first is OPAQUE:
                return self.undecided(node)
            case "prim::If":
                return self._block(node.blocks[0 if first else 1], [], values, depth)
            case "prim::Loop":
                return self._loop(node, args, values, depth)
            case "prim::CallFunction" if node.callee is not None:
                return self.run(node.callee.shared_graph, args[1:], depth)
            case "prim::CallMethod" if isinstance(first, Instance) and name in first.type.members.methods:
                return self.run(first.type.members.methods[name].shared_graph, args, depth)
            case "prim::CreateObject" if isinstance(class_ := node.outputs[0].type, ClassType):
                return [Instance(class_, {})]
            case "prim::GetAttr" if isinstance(first, Instance):
                return [first.attributes.get(name, OPAQUE)]
            case "prim::SetAttr" if isinstance(first, Instance):
                first.attributes[name] = args[1]
                return []
            case "prim::RaiseException":
                raise Error(f"it raises {first!r}" if isinstance(first, str) else "it raises an exception")
        return self.operator(node, args)

    def _loop(self, node: Node, args: list[Any], values: dict[Value, Any], depth: int) -> list[Any]:
        count, again, *carried = args
        index = 0
        while again is True and index < count:
            again, *carried = self._block(node.blocks[0], [index, *carried], values, depth)
            index += 1
        return self.undecided(node) if again is OPAQUE else carried
