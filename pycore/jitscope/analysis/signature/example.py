"""Sensible values for named sizes that meet their requirements: 224 for a side of an image, not the least."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Final

from jitscope.sizes import Condition, Context, Truth, UnknownValueError, all_of, equal, names_in, substitute, symbol

_USUAL: Final = {"N": 1, "B": 1, "C": 3, "H": 224, "W": 224, "D": 16, "T": 64, "L": 128, "E": 64}
_ROUND: Final = (
    1,
    2,
    3,
    4,
    8,
    10,
    16,
    28,
    32,
    48,
    64,
    96,
    100,
    112,
    128,
    160,
    192,
    224,
    256,
    299,
    320,
    384,
    512,
    640,
    768,
    1024,
)
_MOST_STEPS: Final = 6000
_MOST_TRIED: Final = 1500
"""Values of one name."""


def usual_size(name: str, names: Sequence[str], *, is_audio: bool) -> int:
    if name[0] in "HW" and "D" in names:
        return 112
    return 16000 if name[0] == "L" and is_audio else _USUAL.get(name[0], 1)


def solve(preferred: dict[str, int], conditions: Sequence[Condition], wishes: Sequence[Truth]) -> dict[str, int] | None:
    """Each wish, such as a square image, is kept if it can be. None if the bounded search finds nothing."""
    if _holds(conditions, preferred) and _holds(wishes, preferred):
        return preferred
    for kept in range(len(wishes), -1, -1):
        found = _Solver(preferred, [*wishes[:kept], *conditions]).solve()
        if found is not None and _holds(conditions, found):
            return found
    return None


def _holds(conditions: Sequence[Truth], values: dict[str, int]) -> bool:
    try:
        return all([substitute(condition, values) is True for condition in conditions])
    except UnknownValueError:
        return False


class _Solver:
    """Backtracking over the names. A context only narrows the values to try: each answer is checked by substitution."""

    def __init__(self, preferred: dict[str, int], conditions: list[Truth]) -> None:
        self._preferred = preferred
        self._conditions = conditions
        self._context = Context()
        self._steps = 0

    def solve(self) -> dict[str, int] | None:
        if not all([self._context.require(condition, "") for condition in self._conditions]):
            return None
        return self._extend({}, self._conditions)

    def _extend(self, values: dict[str, int], open_: list[Truth]) -> dict[str, int] | None:
        name = next((name for name in self._preferred if name not in values), None)
        if name is None:
            return values
        is_free = not any([name in names_in(condition) for condition in open_])
        for value in [self._preferred[name]] if is_free else self._candidates(name):
            self._steps += 1
            if self._steps > _MOST_STEPS:
                return None
            left = _substituted(open_, name, value)
            if left is None:
                continue
            mark = self._context.mark()
            found = self._context.require(equal(symbol(name), value), "") and self._extend(
                {**values, name: value}, left
            )
            if found:
                return found
            self._context.rollback(mark)
        return None

    def _candidates(self, name: str) -> Iterator[int]:
        lower, upper = self._context.bounds(symbol(name))
        low, high, preferred = lower or 1, math.inf if upper is None else upper, self._preferred[name]
        round_ = sorted({preferred, *_ROUND}, key=lambda value: abs(math.log(value / preferred)))
        yield from [value for value in round_ if low <= value <= high]
        # Past the round numbers, the smallest that works is the one that a model with a fixed size was made for.
        yield from [value for value in range(low, int(min(high, low + _MOST_TRIED)) + 1) if value not in round_]


def _substituted(conditions: list[Truth], name: str, value: int) -> list[Truth] | None:
    """What is left to meet. None if the value breaks a condition."""
    left: list[Truth] = []
    try:
        for condition in conditions:
            rest = substitute(condition, {name: value}) if name in names_in(condition) else condition
            if rest is False:
                return None
            left += [] if rest is True else [rest]
        return None if all_of(*left) is False else left
    except UnknownValueError:
        return None
