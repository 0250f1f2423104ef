"""Graphs, blocks, nodes and values.

Nodes sit in plain lists and values keep no list of uses: a pass walks forwards once, building a new
list and a map of replaced values. That is linear, and leaves no long chain of objects to be freed
recursively, which would overflow WebAssembly's stack.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from jitscope.diagnostics import Span
    from jitscope.ir.function import Function
    from jitscope.ir.schema import Schema
    from jitscope.ir.types import Type


class Value:
    """`node` is None for an input of a block. `name` is the variable that held it, not yet unique."""

    __slots__ = ("name", "node", "type")

    def __init__(self, type_: Type, node: Node | None = None, name: str = "") -> None:
        self.type = type_
        self.node = node
        self.name = name

    def __repr__(self) -> str:
        return f"<Value {self.name or '_'}: {self.type}>"


class Call(NamedTuple):
    """One inlined call, linked to the call that it was made within."""

    function: Function
    span: Span | None
    caller: Call | None


class Node:
    """An operation.

    - `prim::Constant` holds a Python value in `attributes["value"]`, and has no attribute for None.
    - `prim::CallFunction` and `prim::CallMethod` know their `callee`, except on an interface or a C++ class.
    - `prim::fork` and `prim::awaitable` hold a `Graph` in `attributes["Subgraph"]`.
    - An operator has the `schema` that matched, with one input for each of its arguments, or `is_unknown`.
    """

    __slots__ = ("attributes", "blocks", "call", "callee", "inputs", "is_unknown", "kind", "outputs", "schema", "span")

    def __init__(self, kind: str, inputs: list[Value], span: Span | None = None) -> None:
        self.kind = kind
        self.inputs = inputs
        self.outputs: list[Value] = []
        self.attributes: dict[str, Any] = {}
        self.blocks: Sequence[Block] = ()
        self.span = span
        self.schema: Schema | None = None
        self.callee: Function | None = None
        self.call: Call | None = None
        self.is_unknown = False

    def __repr__(self) -> str:
        return f"<Node {self.kind}>"

    def add_output(self, type_: Type, name: str = "") -> Value:
        value = Value(type_, self, name)
        self.outputs.append(value)
        return value


class Block:
    __slots__ = ("inputs", "nodes", "outputs")

    def __init__(self) -> None:
        self.inputs: list[Value] = []
        self.nodes: list[Node] = []
        self.outputs: list[Value] = []

    def add_input(self, type_: Type, name: str = "") -> Value:
        value = Value(type_, None, name)
        self.inputs.append(value)
        return value

    def walk(self) -> Iterator[Node]:
        """Every node in the order of the text, those of inner blocks included."""
        pending = [iter(self.nodes)]
        while pending:
            for node in pending[-1]:
                yield node
                if node.blocks:
                    pending.extend([iter(block.nodes) for block in reversed(node.blocks)])
                    break
            else:
                pending.pop()


class Graph(Block):
    """The outermost block of a function."""

    __slots__ = ()

    def __str__(self) -> str:
        from jitscope.ir.printer import print_graph

        return print_graph(self).text


def constant(value: object, type_: Type, span: Span | None = None) -> Node:
    node = Node("prim::Constant", [], span)
    if value is not None:
        node.attributes["value"] = value
    node.outputs.append(Value(type_, node))
    return node


def is_constant(value: Value) -> bool:
    return value.node is not None and value.node.kind == "prim::Constant"


def constant_value(value: Value) -> Any:
    """The Python value of a constant; None for any other value."""
    node = value.node
    return node.attributes.get("value") if node is not None and node.kind == "prim::Constant" else None
