"""What became of each weight."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from math import hypot, isfinite
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.diff.values import Difference, difference

if TYPE_CHECKING:
    from jitscope.diff.inventory import Inventory, Weight

Progress = Callable[[int, int], None]
"""Is told the values compared so far, and how many there are."""


@dataclass(slots=True)
class WeightPair:
    old: Weight
    new: Weight
    difference: Difference | None = None
    problem: str = ""
    """Why the values could not be compared."""

    @property
    def role(self) -> str:
        return self.old.role if self.new.role == "tensor" else self.new.role

    @property
    def is_reshaped(self) -> bool:
        return self.old.tensor.shape != self.new.tensor.shape

    @property
    def is_retyped(self) -> bool:
        return self.old.tensor.dtype != self.new.tensor.dtype

    @property
    def is_renamed(self) -> bool:
        return self.old.name != self.new.name

    @property
    def is_changed(self) -> bool:
        return self.difference is not None or self.is_reshaped


class Weights:
    def __init__(self, old: Inventory, new: Inventory, matched: dict[Weight, Weight], *, has_attributes: bool) -> None:
        """Only some files keep a module's plain tensors. Without `has_attributes`, they count where both have them."""
        partners = {after: before for before, after in matched.items()}
        self.pairs = [WeightPair(partners[weight], weight) for weight in new.weights.values() if weight in partners]
        self.added, self.removed = [
            [
                each
                for each in side.weights.values()
                if each not in paired and (has_attributes or each.role != "attribute")
            ]
            for side, paired in ((new, partners), (old, matched))
        ]
        work: dict[Hashable, list[WeightPair]] = {}
        for pair in self.pairs:
            if not pair.is_reshaped:
                work.setdefault((pair.old.tensor.key, pair.new.tensor.key), []).append(pair)
        self._unread = list(work.values())[::-1]
        """Tied weights are read once."""
        self.done, self.total = 0, sum([pairs[0].new.tensor.numel for pairs in self._unread])

    def measure_next(self, progress: Progress | None = None) -> bool:
        """Reads the values of one more pair. False if there was none."""
        if not self._unread:
            return False
        pairs = self._unread[-1]
        old, new, found, problem = pairs[0].old.tensor, pairs[0].new.tensor, None, ""

        def advance(share: float) -> None:
            if progress is not None:
                progress(self.done + int(share * new.numel), self.total)

        try:
            found = difference(old, new, advance)
        except Error as error:
            problem = str(error)
        for pair in self._unread.pop():
            pair.difference, pair.problem = found, problem
        self.done += new.numel
        return True


def movement(pairs: Iterable[WeightPair]) -> float | None:
    """The relative difference of those that changed, as if they were one tensor. Counters would drown the rest."""
    found = [pair.difference for pair in pairs if pair.difference and not is_counter(pair)]
    distance, norm = hypot(*[each.distance for each in found]), hypot(*[each.norm for each in found])
    return distance / norm if norm and isfinite(distance / norm) else None


def largest(pairs: Iterable[WeightPair]) -> float | None:
    found = [pair for pair in pairs if pair.difference]
    measured = [pair for pair in found if not is_counter(pair)] or found
    return max([pair.difference.largest for pair in measured if pair.difference], default=None)


def is_counter(pair: WeightPair) -> bool:
    return not pair.new.tensor.shape and pair.new.tensor.dtype.startswith("int")
