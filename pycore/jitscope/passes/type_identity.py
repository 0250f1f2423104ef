"""Which values would share one type object in PyTorch.

PyTorch makes one `prim::Uninitialized` for each type object, not for each type, and it builds a new object
for nearly every list, tuple or optional that it meets. To emit as many as it does, follow a type back to
the value that it was built for.
"""

from __future__ import annotations

from jitscope.ir.graph import Graph, Node, Value
from jitscope.ir.subtyping import is_subtype

LIKE = "like"
"""The attribute by which the frontend says that a node's type is that of another value."""


class TypeIdentities:
    def __init__(self, graph: Graph) -> None:
        self._sources: dict[Value, Value] = {}
        for node in graph.walk():
            if LIKE in node.attributes:
                self.share(node.outputs[0], node.attributes.pop(LIKE))
            elif node.kind == "prim::Loop":
                for carried, initial in zip(node.blocks[0].inputs[1:], node.inputs[2:], strict=True):
                    self.share(carried, initial)

    def share(self, value: Value, source: Value) -> None:
        self._sources[value] = source

    def of(self, value: Value) -> object:
        if not value.type.args:
            return value.type
        passed = []
        while (source := self._sources.get(value) or _source(value)) is not None and source.type is value.type:
            passed.append(value)
            value = source
        self._sources.update(dict.fromkeys(passed, value))
        return (value.type, _declaration(value))


def _source(value: Value) -> Value | None:
    """The value whose type object a branch or a loop hands on."""
    node = value.node
    if node is None or node.kind not in ("prim::If", "prim::Loop"):
        return None
    index = node.outputs.index(value)
    if node.kind == "prim::If":
        first, second = node.blocks[0].outputs[index], node.blocks[1].outputs[index]
    else:
        first, second = node.inputs[index + 2], node.blocks[0].outputs[index + 1]
    return second if is_subtype(first.type, second.type) else first


def _declaration(value: Value) -> object:
    node: Node | None = value.node
    if node is None:
        return value
    if node.kind == "prim::GetAttr":
        return node.inputs[0].type, node.attributes["name"]
    if node.callee is not None:
        return node.callee
    if node.schema is not None and len(node.outputs) == len(node.schema.returns):
        result = node.schema.returns[node.outputs.index(value)]
        return value if result.type.is_generic else result
    return value
