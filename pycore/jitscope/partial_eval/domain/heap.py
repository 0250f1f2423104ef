"""The clock and the trail of writes to cells, with which a speculative run is rolled back."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from typing import TYPE_CHECKING, Final, NamedTuple, TypeVar

if TYPE_CHECKING:
    from jitscope.ir.graph import StorageId
    from jitscope.partial_eval.domain.values import Cell, Mutable

MOST_WORK: Final = 1_500_000
"""Nodes run and container items visited. Evaluation stops there, and says so."""

_M = TypeVar("_M", bound="Mutable")


class StoppedError(Exception):
    """Evaluation cannot go on. The text completes "Evaluation stopped early, because"."""


class Mark(NamedTuple):
    time: int
    trail_length: int


class Snapshot(NamedTuple):
    cell: Cell
    state: object
    changed: int


class Heap:
    def __init__(self) -> None:
        self.time = 1
        self.work = 0
        self._trail: list[Snapshot] = []
        self._rolled_back: list[int] = []
        """Sorted bounds of the time intervals that were rolled back."""
        self._lasting = 0

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > MOST_WORK:
            raise StoppedError(f"it needs more than {MOST_WORK:,} steps")

    def tick(self) -> int:
        self.time += 1
        return self.time

    def allocate(self) -> tuple[StorageId]:
        """New storage, numbered by the time of its birth."""
        self.time += 1
        return (self.time,)

    def allocate_lasting(self) -> tuple[StorageId]:
        """Storage that existed before the call, as that of weights and inputs did."""
        self._lasting -= 1
        return (self._lasting,)

    def write(self, cell: Cell, state: object) -> None:
        self._trail.append(Snapshot(cell, cell.state, cell.changed))
        cell.state = state

    def mark(self) -> Mark:
        return Mark(self.tick(), len(self._trail))

    def written_since(self, mark: Mark) -> list[Cell]:
        """Those of the cells that existed at the mark."""
        self.spend(len(self._trail) - mark.trail_length)
        cells = [entry.cell for entry in self._trail[mark.trail_length :]]
        return [cell for cell in dict.fromkeys(cells) if cell.born < mark.time]

    def roll_back(self, mark: Mark) -> None:
        while len(self._trail) > mark.trail_length:
            cell, state, changed = self._trail.pop()
            cell.state = state
            if cell.born < mark.time:  # A newer cell lives on in facts, which must still see that it changed.
                cell.changed = changed
        del self._rolled_back[bisect_left(self._rolled_back, mark.time) :]
        self._rolled_back += [mark.time, self.tick()]

    def suspend(self, mark: Mark) -> list[Snapshot]:
        """Rolls back, in a way that `resume` can reverse."""
        writes = [Snapshot(cell, cell.state, cell.changed) for cell, _, _ in self._trail[mark.trail_length :]]
        self.roll_back(mark)
        return writes

    def resume(self, since: int, writes: list[Snapshot]) -> None:
        del self._rolled_back[bisect_left(self._rolled_back, since) :]
        for cell, state, changed in writes:
            self.write(cell, state)
            cell.changed = changed

    def live_aliases(self, value: _M) -> list[_M]:
        """The other values that may be this object. Those that live on only in facts are marked as changed instead."""
        self.spend(len(value.aliases or ()) // 8)
        live = []
        for alias in value.aliases or ():
            if bisect_right(self._rolled_back, alias.born) % 2:
                alias.changed = self.time
            elif alias is not value:
                live.append(alias)
        return live
