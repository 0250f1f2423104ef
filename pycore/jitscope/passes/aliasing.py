"""Which values may share memory, as far as dead-code elimination needs to know.

A points-to analysis. An abstract location is a value that may have allocated memory. A location has
escaped once code that we cannot see may reach it. A write to an escaped location is never dead.
"""

from __future__ import annotations

from functools import cached_property

from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.subtyping import is_mutable

_CONTAINERS = frozenset(["prim::ListConstruct", "prim::TupleConstruct", "prim::DictConstruct"])
_EXTRACTORS = frozenset(
    "prim::TupleUnpack prim::TupleIndex prim::ListUnpack prim::GetAttr prim::ModuleContainerIndex aten::wait "
    "prim::awaitable_wait".split()
)
_CAPTURERS = frozenset("prim::fork prim::awaitable prim::awaitable_nowait prim::SetAttr".split())
_OPAQUE = frozenset("prim::CallFunction prim::CallMethod prim::Enter prim::Exit".split())
_LIST_READERS = frozenset(
    "aten::cat aten::stack aten::vstack aten::hstack aten::dstack aten::broadcast_tensors".split()
)


def written_values(node: Node) -> list[Value]:
    if node.schema is None:
        return []
    return [value for value, formal in zip(node.inputs, node.schema.arguments, strict=False) if formal.is_written]


def _has_memory(value: Value) -> bool:
    return is_mutable(value.type) and not (value.node is not None and value.node.kind == "prim::Uninitialized")


class LocationSet:
    """A growing set of abstract locations."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._added: set[Value] = set()
        self._may_alias: set[Value] = set()
        """The values that may point into it."""

    def add(self, values: list[Value]) -> None:
        """Adds every location that these may point to."""
        _reach(_reach(values, self._aliases.targets, self._added), self._aliases.pointers, self._may_alias)

    def is_written_by(self, node: Node) -> bool:
        return not self._may_alias.isdisjoint(written_values(node))


def _reach(starts: list[Value], edges: dict[Value, list[Value]], seen: set[Value]) -> list[Value]:
    """Adds to `seen` all that the edges lead to, and gives what was new."""
    new, pending = [], list(starts)
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            new.append(value)
            pending += edges.get(value, ())
    return new


class Aliases:
    """The points-to graph. Its edges join values, and a value with no outgoing edge is a location.

    Explicit points-to sets would grow quadratically: after a chain of branches, a value may point into each.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.targets: dict[Value, list[Value]] = {}
        self.pointers: dict[Value, list[Value]] = {}
        self._escaping = list(graph.inputs)
        self._block(graph)
        self.escaped = LocationSet(self)
        self.escaped.add(self._escaping)

    def _escape(self, values: list[Value]) -> None:
        self._escaping += values

    def _point(self, value: Value, sources: list[Value]) -> None:
        targets = self.targets[value] = [source for source in sources if _has_memory(source)]
        for target in targets:
            self.pointers.setdefault(target, []).append(value)

    def _block(self, block: Block) -> None:
        for node in block.nodes:
            kind = node.kind
            if kind == "prim::If":
                for inner in node.blocks:
                    self._block(inner)
                for index, value in enumerate(node.outputs):
                    self._point(value, [inner.outputs[index] for inner in node.blocks])
            elif kind == "prim::Loop":
                body = node.blocks[0]
                for carried, initial in zip(body.inputs[1:], node.inputs[2:], strict=True):
                    self._point(carried, [initial])
                self._block(body)
                for value, final in zip(node.outputs, body.outputs[1:], strict=True):
                    self._point(value, [final])
            elif kind == "prim::unchecked_cast":
                self._point(node.outputs[0], node.inputs)
            elif kind in _CONTAINERS:
                if node.outputs[0] not in self._only_read:
                    self._escape(node.inputs)
            elif kind in _EXTRACTORS:
                self._escape(node.outputs)
            elif kind in _CAPTURERS:
                self._escape(node.inputs)
            elif (
                kind in _OPAQUE
                or node.is_unknown
                or (node.schema is not None and node.schema.has_effects and kind[:4] != "prim")
            ):
                self._escape(node.inputs + node.outputs)
            elif node.schema is not None:
                self._operator(node)

    def _operator(self, node: Node) -> None:
        assert node.schema is not None
        sets: dict[str, Value] = {}
        for value, formal in zip(node.inputs, node.schema.arguments, strict=False):
            if formal.aliases:
                sets.setdefault(formal.aliases[0], value)
                if "*" in formal.aliases:
                    self._escape([value])
        for value, result in zip(node.outputs, node.schema.returns, strict=False):
            if "*" in result.aliases:
                self._escape([value])
            elif result.aliases:
                self._point(value, [sets[name] for name in result.aliases if name in sets])

    @cached_property
    def _only_read(self) -> set[Value]:
        """Containers whose items do not escape: a list used only by `cat` or the like, or a tuple only returned."""
        users: dict[Value, list[str]] = {value: ["return"] for value in self._graph.outputs}
        for node in self._graph.walk():
            for value in node.inputs + [value for inner in node.blocks for value in inner.outputs]:
                users.setdefault(value, []).append(node.kind)
        return {
            value
            for value, kinds in users.items()
            if len(kinds) == 1 and (kinds == ["return"] if value.type.kind == "Tuple" else kinds[0] in _LIST_READERS)
        }
