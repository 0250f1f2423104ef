"""Conditions on sizes, in a canonical form: ranges of subjects, joined by `and` and `or`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Final, NoReturn, TypeAlias, overload

from jitscope.sizes.arithmetic import as_one_division, rewritten
from jitscope.sizes.factoring import affine_parts, factored, multiplied
from jitscope.sizes.formula import (
    MAX_LENGTH,
    MEMO_SIZE,
    Atom,
    Formula,
    Integer,
    Operation,
    Symbol,
    UnknownValueError,
    linear_operations,
    of_atom,
)
from jitscope.sizes.intervals import (
    DECLARED,
    INFINITY,
    MAX_CASES,
    Intervals,
    complement,
    divided,
    intersection,
    is_one_value,
    union,
)

_MAX_NESTING: Final = 16
_LARGEST_SIZE: Final = 2**63


class Condition:
    """Something that holds for some values of the symbols. `==` compares form: use a `Context` to decide it."""

    __slots__ = ("depth", "key", "symbols")

    key: str
    depth: int
    symbols: frozenset[Symbol]

    @property
    def depends_on_data(self) -> bool:
        return any([one.depends_on_data for one in self.symbols])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __bool__(self) -> NoReturn:
        raise UnknownValueError

    def __repr__(self) -> str:
        from jitscope.sizes.printer import condition_text

        return condition_text(self)


Truth: TypeAlias = bool | Condition


class Within(Condition):
    """A subject (see `affine_parts`) has one of some values, all of which lie within its declared bounds."""

    __slots__ = ("subject", "values")

    def __init__(self, subject: Formula, values: Intervals) -> None:
        self.subject, self.values = subject, values
        self.key, self.depth, self.symbols = f"{subject.key} in {values}", 0, subject.symbols


class Junction(Condition):
    """All of the parts hold, or else at least one of them."""

    __slots__ = ("needs_all", "parts")

    def __init__(self, needs_all: bool, parts: Iterable[Condition]) -> None:
        self.needs_all = needs_all
        self.parts = tuple(sorted(parts, key=lambda part: part.key))
        self.key = f"~{'all' if needs_all else 'any'}({';'.join([part.key for part in self.parts])})"
        self.depth = 1 + max([part.depth for part in self.parts])
        self.symbols = frozenset().union(*[part.symbols for part in self.parts])
        if self.depth > _MAX_NESTING or len(self.key) > MAX_LENGTH:
            raise UnknownValueError


def at_least(a: Integer, b: Integer) -> Truth:
    """`a >= b`."""
    difference = a - b
    return difference >= 0 if isinstance(difference, int) else _not_negative(difference)


def equal(a: Integer, b: Integer) -> Truth:
    difference = a - b
    return difference == 0 if isinstance(difference, int) else _zero(difference)


def unequal(a: Integer, b: Integer) -> Truth:
    return negate(equal(a, b))


def negate(condition: Truth) -> Truth:
    if isinstance(condition, Within):
        return _within(condition.subject, complement(condition.values))
    if isinstance(condition, Junction):
        return joined(not condition.needs_all, [negate(part) for part in condition.parts])
    return not condition


def all_of(*conditions: Truth) -> Truth:
    return joined(True, conditions)


def any_of(*conditions: Truth) -> Truth:
    return joined(False, conditions)


def joined(needs_all: bool, conditions: Iterable[Truth]) -> Truth:
    ranges: dict[Formula, Intervals] = {}
    others: set[Junction] = set()
    for condition in conditions:
        if not isinstance(condition, Condition):
            if condition != needs_all:
                return not needs_all
            continue
        is_alike = isinstance(condition, Junction) and condition.needs_all == needs_all
        for part in condition.parts if isinstance(condition, Junction) and is_alike else [condition]:
            if isinstance(part, Junction):
                others.add(part)
            elif isinstance(part, Within):
                before = ranges.get(part.subject, part.values)
                ranges[part.subject] = intersection(before, part.values) if needs_all else union(before + part.values)
    merged = [_within(subject, values) for subject, values in ranges.items()]
    if (not needs_all) in merged:
        return not needs_all
    parts = [part for part in merged if isinstance(part, Condition)]
    parts += [other for other in others if not any([part in other.parts for part in parts])]
    return Junction(needs_all, parts) if len(parts) > 1 else parts[0] if parts else needs_all


def _within(subject: Formula, values: Intervals) -> Truth:
    possible = (DECLARED.of(subject),)
    values = intersection(values, possible)
    return False if not values else True if values == possible else Within(subject, values)


def _without_positive_factors(formula: Formula) -> Integer:
    """A value with the same sign."""
    content, factors = factored(formula)
    return multiplied(1 if content > 0 else -1, [factor for factor in factors if DECLARED.of(factor)[0] <= 0])


@lru_cache(MEMO_SIZE)
def _not_negative(formula: Formula) -> Truth:
    low, high = DECLARED.of(formula)
    if low >= 0 or high < 0:
        return low >= 0
    scale, subject, offset = affine_parts(formula)
    if abs(scale) > 1:
        return at_least(subject * (scale // abs(scale)) + offset // abs(scale), 0)
    reduced = _without_positive_factors(formula)
    if reduced != formula:
        return at_least(reduced, 0)
    successor = formula + 1
    assert isinstance(successor, Formula)
    content, factors = factored(successor)
    if len(factors) > 1 and content > 0 and all([DECLARED.of(factor)[0] >= 0 for factor in factors]):
        return joined(True, [at_least(factor, 1) for factor in factors])
    if (division := as_one_division(formula)) is not None:
        return at_least(division[0], 0)
    if (extremes := linear_operations(formula, "min", "max")) and formula.extremes <= MAX_CASES:
        atom, c = extremes[0]
        cases = [at_least(formula + (operand - of_atom(atom)) * c, 0) for operand in atom.operands]
        return joined((atom.operator == "min") == (c > 0), cases)
    if _is_solvable(subject):
        reaches = _solved(subject, -offset if scale > 0 else offset + 1)
        if reaches is not None:
            return reaches if scale > 0 else negate(reaches)
    return _within(subject, (divided((-offset, INFINITY), scale),))


@lru_cache(MEMO_SIZE)
def _zero(formula: Formula) -> Truth:
    low, high = DECLARED.of(formula)
    scale, subject, offset = affine_parts(formula)
    if low > 0 or high < 0 or offset % scale:
        return False
    factors = factored(formula)[1]
    if len(factors) > 1:
        return joined(False, [_zero(factor) for factor in factors])
    has_cases = linear_operations(formula, "min", "max") and formula.extremes <= MAX_CASES
    is_division = len(subject.terms) == 1 and linear_operations(subject, "//")
    if has_cases or is_division or _is_solvable(subject):
        return all_of(at_least(formula, 0), at_least(0, formula))
    return _within(subject, ((-offset // scale, -offset // scale),))


def _is_solvable(subject: Formula) -> bool:
    """Whether it is more than a symbol, and never falls as its one symbol grows."""
    return len(subject.symbols) == 1 and subject.name is None and _never_falls(subject)


def _never_falls(value: Integer) -> bool:
    if not isinstance(value, Formula):
        return True
    for monomial, c in value.terms.items():
        if monomial and c < 0:
            return False
        if len(monomial) > 1 and any([DECLARED.of(of_atom(atom))[0] < 0 for atom in monomial]):
            return False
    for atom in value.atoms:
        if isinstance(atom, Operation):
            if atom.operator in ("//", "%") and not isinstance(atom.operands[1], int):
                return False
            if not all([_never_falls(operand) for operand in atom.operands]):
                return False
    return True


def _solved(subject: Formula, goal: int) -> Truth | None:
    """`subject >= goal` as a bound on its symbol, found by galloping and bisection."""
    (only,) = subject.symbols
    if only.lower is None:
        return None

    def reaches(size: int) -> bool:
        return at_least(substitute(subject, {only.name: size}), goal) is True

    low, step = only.lower - 1, 1
    while not reaches(low + step):
        low, step = low + step, step * 2
        if step > _LARGEST_SIZE:
            return None
    while step > 1:
        step //= 2
        low += 0 if reaches(low + step) else step
    return at_least(of_atom(only), low + 1)


def lies_in(value: Integer, values: Intervals) -> Truth:
    cases = []
    for low, high in values:
        ends = [at_least(value, low)] if isinstance(low, int) and low != high else []
        if isinstance(high, int):
            ends.append(equal(value, high) if low == high else at_least(high, value))
        cases.append(joined(True, ends))
    return joined(False, cases)


def with_subjects(condition: Truth, change: Callable[[Formula], Integer]) -> Truth:
    """The condition with each subject replaced by a value that is equal to it."""
    if isinstance(condition, Junction):
        return joined(condition.needs_all, [with_subjects(part, change) for part in condition.parts])
    if not isinstance(condition, Within) or (subject := change(condition.subject)) == condition.subject:
        return condition
    gaps = intersection(complement(condition.values), (DECLARED.of(condition.subject),))
    if is_one_value(gaps) and not is_one_value(condition.values):
        return negate(lies_in(subject, gaps))
    return lies_in(subject, condition.values)


@overload
def substitute(value: Truth, values: Mapping[str, Integer]) -> Truth: ...  # type: ignore[overload-overlap]
@overload
def substitute(value: Integer, values: Mapping[str, Integer]) -> Integer: ...
@overload
def substitute(value: None, values: Mapping[str, Integer]) -> None: ...
def substitute(value: Integer | Condition | None, values: Mapping[str, Integer]) -> Integer | Condition | None:
    """Puts in values for names, which must lie within the symbols' bounds. A division by zero is unknown."""

    def replace(atom: Atom) -> Integer | None:
        return values.get(atom.name) if isinstance(atom, Symbol) else None

    if isinstance(value, Condition):
        return with_subjects(value, lambda subject: rewritten(subject, replace))
    return None if value is None else rewritten(value, replace)


def symbols_in(value: Integer | Condition | None) -> list[Symbol]:
    return sorted(value.symbols) if isinstance(value, Formula | Condition) else []


def names_in(value: Integer | Condition | None) -> frozenset[str]:
    return frozenset([one.name for one in symbols_in(value)])
