"""Sets of integers as lists of intervals, and bounds on a formula by interval arithmetic."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Final, TypeAlias

from jitscope.sizes.factoring import affine_parts, grouped
from jitscope.sizes.formula import (
    MAX_NUMBER,
    MEMO_SIZE,
    Atom,
    Formula,
    Integer,
    Operation,
    Symbol,
    UnknownValueError,
    division_parts,
    linear_operations,
    of_atom,
)

Interval: TypeAlias = tuple[float, float]
"""Both ends are included. Each is an `int` or an infinity."""
Intervals: TypeAlias = tuple[Interval, ...]
"""Sorted, with a gap between each two."""

INFINITY: Final = math.inf
EVERYTHING: Final[Interval] = (-INFINITY, INFINITY)
MAX_CASES: Final = 6
"""A formula with more operands of minima and maxima than this is not split into cases."""
_FAR: Final = MAX_NUMBER**2


def union(intervals: Iterable[Interval]) -> Intervals:
    merged: list[Interval] = []
    for low, high in sorted(intervals):
        if low > high:
            continue
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def complement(intervals: Intervals) -> Intervals:
    starts = [-INFINITY, *[high + 1 for _, high in intervals]]
    ends = [*[low - 1 for low, _ in intervals], INFINITY]
    return tuple([(low, high) for low, high in zip(starts, ends, strict=True) if low < INFINITY and high > -INFINITY])


def intersection(a: Intervals, b: Intervals) -> Intervals:
    return complement(union(complement(a) + complement(b)))


def is_one_value(intervals: Intervals) -> bool:
    return len(intervals) == 1 and intervals[0][0] == intervals[0][1]


def floor_quotient(end: float, divisor: int) -> float:
    return end // divisor if isinstance(end, int) else end if divisor > 0 else -end


def divided(interval: Interval, scale: int) -> Interval:
    """The integers that lie in the interval when multiplied by the scale."""
    low, high = interval if scale > 0 else interval[::-1]
    return -floor_quotient(-low, scale), floor_quotient(high, scale)


def _times(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0 for x in a for y in b]
    low, high = min(corners), max(corners)
    # Integers that are too large for a float could not be added to an infinity.
    return -INFINITY if low < -_FAR else min(low, _FAR), INFINITY if high > _FAR else max(high, -_FAR)


def _affine(scale: int, interval: Interval, offset: int) -> Interval:
    low, high = _times((scale, scale), interval)
    return low + offset, high + offset


def _meet(a: Interval, b: Interval) -> Interval:
    return max(a[0], b[0]), min(a[1], b[1])


class Bounds:
    """Bounds that follow from those of the symbols, and from the known ranges of some subjects (`affine_parts`)."""

    __slots__ = ("_memo", "_ranges")

    def __init__(self, ranges: Mapping[Formula, Intervals]) -> None:
        self._ranges = ranges
        self._memo: dict[Formula, Interval] = {}

    def of(self, value: Integer) -> Interval:
        if not isinstance(value, Formula):
            return value, value
        found = self._memo.get(value)
        if found is None:
            scale, subject, offset = affine_parts(value)
            found = self._of_subject(subject) if subject == value else _affine(scale, self.of(subject), offset)
            if len(value.terms) > 3 and offset:
                # The constant term may be what completes a product.
                found = _meet(found, self._of_products(value))
            if len(self._memo) >= MEMO_SIZE:
                self._memo.clear()
            self._memo[value] = found
        return found

    def _of_subject(self, subject: Formula) -> Interval:
        atom = subject.atom
        found = self._of_products(subject) if atom is None else self._of_atom(atom)
        if len(subject.terms) > 1:
            with suppress(UnknownValueError):
                found = _meet(found, self._without_rounding(subject))
                found = _meet(found, self._by_cases(subject))
        known = self._ranges.get(subject)
        if known and (both := intersection(known, (found,))):
            return both[0][0], both[-1][1]
        return found

    def _of_products(self, formula: Formula) -> Interval:
        low: float = 0
        high: float = 0
        for coefficient, factors in grouped(formula):
            found: Interval = (coefficient, coefficient)
            for scale, atom, offset in factors:
                found = _times(found, _affine(scale, self.of(of_atom(atom)), offset))
            low, high = low + found[0], high + found[1]
        return low, high

    def _of_atom(self, atom: Atom) -> Interval:
        if isinstance(atom, Symbol):
            return -INFINITY if atom.lower is None else atom.lower, INFINITY if atom.upper is None else atom.upper
        assert isinstance(atom, Operation)
        parts = [self.of(operand) for operand in atom.operands]
        if atom.operator in ("min", "max"):
            pick = min if atom.operator == "min" else max
            return pick([low for low, _ in parts]), pick([high for _, high in parts])
        (low, high), (least, most) = parts
        if least < 0:
            return EVERYTHING
        least = max(least, 1)  # A division by zero has no value to bound.
        if atom.operator == "%":
            return 0, max(0, min(most - 1, high) if low >= 0 else most - 1)
        corners = [floor_quotient(end, int(least)) for end in (low, high)]
        for end in (low, high):
            corners.append(floor_quotient(end, most) if isinstance(most, int) and most > 0 else -(end < 0))
        return min(corners), max(corners)

    def _without_rounding(self, formula: Formula) -> Interval:
        """Takes `n//d` as `(n - r)/d` with `0 <= r < d`, so that `n` may cancel against other terms."""
        divisions = linear_operations(formula, "//")
        if not divisions:
            return EVERYTHING
        # The outermost go first, since their numerators may cancel the others.
        depth = max([atom.depth for atom, _ in divisions])
        divisions = [(atom, c) for atom, c in divisions if atom.depth == depth]
        scale = math.lcm(*[division_parts(atom)[1] for atom, _ in divisions])
        exact, below, above = formula * scale, 0, 0
        for atom, c in divisions:
            numerator, denominator = division_parts(atom)
            weight = c * scale // denominator
            exact += numerator * weight - of_atom(atom) * (c * scale)
            slack = -weight * (denominator - 1)
            below, above = below + min(slack, 0), above + max(slack, 0)
        low, high = self.of(exact)
        return divided((low + below, high + above), scale)

    def _by_cases(self, formula: Formula) -> Interval:
        extremes = linear_operations(formula, "min", "max")
        if not extremes or formula.extremes > MAX_CASES:
            return EVERYTHING
        atom, c = extremes[0]
        cases = [self.of(formula + (operand - of_atom(atom)) * c) for operand in atom.operands]
        pick = min if (atom.operator == "min") == (c > 0) else max
        return pick([low for low, _ in cases]), pick([high for _, high in cases])


DECLARED: Final = Bounds({})
"""What follows from the bounds of the symbols alone."""


def finite(interval: Interval) -> tuple[int | None, int | None]:
    low, high = interval
    return low if isinstance(low, int) else None, high if isinstance(high, int) else None


def bounds(size: Integer) -> tuple[int | None, int | None]:
    """A lower and an upper bound, not always the tightest. `None` is no bound."""
    return finite(DECLARED.of(size))
