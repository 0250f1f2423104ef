"""Which writes in place a later use of a value must wait for: the edges that the operands alone do not show."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Final, NamedTuple

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.view.graph.terms import Signal

_MOST_PENDING: Final = 64
"""Of the writes to the items of one container, the latest that get an edge each."""
_CONTAINERS: Final = ("List", "Dict", "Class")


class Write(NamedTuple):
    time: int
    signal: Signal
    targets: Sequence[Value]
    """The values that `signal` stands for from now on."""


class Writes:
    """Keyed by storage. In the exact picture, which knows no aliases, each value is its own."""

    def __init__(self) -> None:
        self.time = 0
        self._latest: dict[Hashable, tuple[Write, ...]] = {}
        self._trail: list[tuple[Hashable, tuple[Write, ...]]] = []
        self._holders: dict[Hashable, dict[Hashable, bool]] = {}
        """The containers that hold a storage (True), or that hold the same items as it does (False)."""

    def since(self, keys: Iterable[Hashable], time: int) -> list[Write]:
        return [write for key in keys for write in self._latest.get(key, ()) if write.time > time]

    def record(self, keys: Sequence[Hashable], signal: Signal, targets: Sequence[Value]) -> None:
        """An operator has read the earlier writes to what it changes, but not those to the containers of that."""
        self.time += 1
        for key in keys:
            self.replace(key, (Write(self.time, signal, targets),))
        for key in self.holders_of(keys):
            self.replace(key, (*self._latest.get(key, ())[1 - _MOST_PENDING :], Write(self.time, signal, ())))

    def replace(self, key: Hashable, writes: tuple[Write, ...]) -> None:
        self._trail.append((key, self._latest.get(key, ())))
        self._latest[key] = writes

    def mark(self) -> int:
        return len(self._trail)

    def written_since(self, mark: int) -> list[Hashable]:
        return list(dict.fromkeys([key for key, _ in self._trail[mark:]]))

    def roll_back(self, mark: int) -> None:
        while len(self._trail) > mark:
            key, self._latest[key] = self._trail.pop()

    def foresee(self, nodes: list[Node]) -> list[Hashable]:
        """All that the nodes of a loop may change, before any of them has been met."""
        keys: list[Hashable] = [key for node in nodes for key in node.writes]
        ahead = Writes()
        if keys:
            ahead._holders = {key: dict(holders) for key, holders in self._holders.items()}
            for node in nodes:
                ahead.note_containment(node)
        return [*keys, *ahead.holders_of(keys)]

    def holders_of(self, keys: Sequence[Hashable]) -> list[Hashable]:
        """Every container that any of them lies in, at any depth."""
        found = [holder for key in keys for holder, is_item in self._holders.get(key, {}).items() if is_item]
        seen = {*keys, *found}
        for key in found:
            found += [holder for holder in self._holders.get(key, ()) if holder not in seen]
            seen.update(self._holders.get(key, ()))
        return [key for key in dict.fromkeys(found) if key not in keys]

    def note_containment(self, node: Node) -> None:
        """Learns what a node puts into a container, takes out of one, or copies from one to another."""
        if node.kind.endswith("Construct"):
            self._relate(node.outputs[0], node.inputs)
            return
        if not node.inputs or node.inputs[0].type.kind not in _CONTAINERS or not node.inputs[0].storages:
            return
        if node.schema is None or node.schema.arguments[0].type.is_generic:
            for container in [value for value in node.inputs if value.type is node.inputs[0].type]:
                self._relate(container, node.outputs)
            if node.writes:
                self._relate(node.inputs[0], node.inputs[1:])

    def _relate(self, container: Value, others: list[Value]) -> None:
        kinds = ("List", "Dict")
        for other in others:
            is_copy = (
                container.type.kind in kinds and other.type.kind in kinds and other.type.depth >= container.type.depth
            )
            for outer in container.storages:
                for inner in other.storages:
                    if inner != outer:
                        self._holders.setdefault(inner, {})[outer] = not is_copy
                        if is_copy:
                            self._holders.setdefault(outer, {}).setdefault(inner, False)
