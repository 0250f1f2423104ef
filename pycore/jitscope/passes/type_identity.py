"""Which values would share one type object in PyTorch.

PyTorch makes one `prim::Uninitialized` for each type object, not for each type, and it builds a new object
for nearly every list, tuple or optional that it meets. To emit as many as it does, follow a type back to
the value that it was built for.
"""

from __future__ import annotations

from jitscope.ir.graph import Value
from jitscope.ir.subtyping import is_subtype


class TypeIdentities:
    def __init__(self) -> None:
        self._sources: dict[Value, Value] = {}

    def share(self, value: Value, source: Value) -> None:
        if value.type.args and value.type is source.type:
            self._sources[value] = self._sources.get(source, source)

    def merge(self, value: Value, first: Value, second: Value) -> None:
        """`value` joins two branches. It takes the type object of the wider one, or of `second` in a tie."""
        if value.type.args:
            self.share(value, second if is_subtype(first.type, second.type) else first)

    def of(self, value: Value) -> object:
        return (value.type, _declaration(self._sources.get(value, value))) if value.type.args else value.type


def _declaration(value: Value) -> object:
    node = value.node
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
