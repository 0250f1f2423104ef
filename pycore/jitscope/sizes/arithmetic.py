"""The canonical forms of floor division, remainder, minimum and maximum, and the rewriting of atoms."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache

from jitscope.sizes.factoring import cancelled, exact_quotient, factored
from jitscope.sizes.formula import (
    MAX_NUMBER,
    MEMO_SIZE,
    Atom,
    Formula,
    Integer,
    Monomial,
    Operation,
    Operator,
    UnknownValueError,
    division_parts,
    key_of,
    linear_operations,
    of_atom,
    polynomial,
    terms_of,
)
from jitscope.sizes.intervals import DECLARED, Bounds


def minimum(*sizes: Integer) -> Integer:
    return _declared_extreme("min", sizes)


def maximum(*sizes: Integer) -> Integer:
    return _declared_extreme("max", sizes)


@lru_cache(MEMO_SIZE)
def _declared_extreme(operator: Operator, operands: tuple[Integer, ...]) -> Integer:
    return _extreme(operator, operands, DECLARED)


def apply(operator: Operator, operands: Sequence[Integer], known: Bounds = DECLARED) -> Integer:
    if operator in ("min", "max"):
        return _extreme(operator, operands, known)
    a, b = operands
    if isinstance(b, int):
        # A remainder by a number is kept as a division, so that `H + (-H) % 7` is seen to be a multiple of 7.
        quotient = _divided_by_number(a, b, known)
        return quotient if operator == "//" else a - quotient * b
    common, a, b = cancelled(a, b)
    result = apply(operator, (a, b), known) if isinstance(b, int) else _divided_by_formula(operator, a, b, known)
    return result if operator == "//" else result * common


def _settled(atom: Operation, known: Bounds) -> Integer:
    formula = of_atom(atom)
    low, high = known.of(formula)
    return int(low) if low == high else formula


def _divided_by_number(numerator: Integer, denominator: int, known: Bounds) -> Integer:
    if isinstance(numerator, int):
        return numerator // denominator
    if denominator == 0:
        raise ZeroDivisionError("integer division or modulo by zero")
    if abs(denominator) > MAX_NUMBER:
        raise UnknownValueError
    if denominator < 0:
        return _divided_by_number(-numerator, -denominator, known)
    whole: dict[Monomial, int] = {}
    rest: dict[Monomial, int] = {}
    for monomial, c in numerator.terms.items():
        whole[monomial] = -(-c // denominator) if monomial and c < 0 else c // denominator
        rest[monomial] = c - whole[monomial] * denominator
    remainder = polynomial(rest)
    if isinstance(remainder, int):
        return polynomial(whole)
    return polynomial(whole) + _proper_division(remainder, denominator, known)


def _proper_division(numerator: Formula, denominator: int, known: Bounds) -> Integer:
    """Each coefficient of the numerator is smaller than the denominator."""
    common = math.gcd(denominator, *[c for monomial, c in numerator.terms.items() if monomial])
    if common > 1:
        reduced = polynomial({monomial: c // common for monomial, c in numerator.terms.items()})
        return _divided_by_number(reduced, denominator // common, known)
    unnested = as_one_division(numerator)
    if unnested is not None:
        return _divided_by_number(unnested[0], unnested[1] * denominator, known)
    if next(iter(numerator.terms.values())) < 0:
        return -_divided_by_number(denominator - 1 - numerator, denominator, known)
    return _settled(Operation("//", (numerator, denominator)), known)


def as_one_division(formula: Formula) -> tuple[Integer, int] | None:
    """A numerator and a denominator, if the formula adds or subtracts one division by a number."""
    divisions = linear_operations(formula, "//")
    if len(divisions) != 1 or abs(divisions[0][1]) != 1:
        return None
    atom, sign = divisions[0]
    numerator, denominator = division_parts(atom)
    rest = (formula - of_atom(atom) * sign) * denominator
    return rest + (numerator if sign > 0 else denominator - 1 - numerator), denominator


@lru_cache(MEMO_SIZE)
def with_halves_rounded_up(value: Integer) -> Integer:
    """`n - n//2` as `(n + 1)//2`, which has one term and plain bounds."""
    if not isinstance(value, Formula) or not linear_operations(value, "//"):
        return value
    for monomial, c in value.terms.items():
        if len(monomial) == 1:
            whole = of_atom(monomial[0])
            half = whole // 2
            if isinstance(half, Formula) and half.atom is not None and value.terms.get((half.atom,)) == -c:
                return value + ((whole + 1) // 2 - whole + half) * c
    return value


def _divided_by_formula(operator: Operator, a: Integer, b: Formula, known: Bounds) -> Integer:
    content = factored(b)[0]
    primitive = Formula({monomial: c // content for monomial, c in b.terms.items()})
    quotient = exact_quotient(a, primitive)
    if quotient is not None:
        return quotient // content if operator == "//" else primitive * (quotient % content)
    if known.of(a)[0] >= 0 and known.of(b - a)[0] > 0:
        return 0 if operator == "//" else a
    return _settled(Operation(operator, (a, b)), known)


def _extreme(operator: Operator, operands: Sequence[Integer], known: Bounds) -> Integer:
    sign = 1 if operator == "min" else -1
    flat: list[Integer] = []
    for operand in operands:
        flat += _cases(operator, operand)
    kept: list[Integer] = []
    for operand in sorted(set(flat), key=lambda one: (isinstance(one, int), key_of(one))):
        if not any([known.of((operand - other) * sign)[0] >= 0 for other in kept]):
            kept = [other for other in kept if known.of((other - operand) * sign)[0] < 0]
            kept.append(operand)
            if len(kept) > 16:
                raise UnknownValueError
    if len(kept) == 1:
        return kept[0]
    if any([isinstance(operand, int) and abs(operand) > MAX_NUMBER for operand in kept]):
        raise UnknownValueError
    return of_atom(Operation(operator, tuple(kept)))


def _cases(operator: Operator, value: Integer) -> list[Integer]:
    """Values of which this one is the minimum, or the maximum."""
    if isinstance(value, Formula) and len(extremes := linear_operations(value, "min", "max")) == 1:
        atom, c = extremes[0]
        if (atom.operator == operator) == (c > 0):
            return [value + (operand - of_atom(atom)) * c for operand in atom.operands]
    return [value]


def rewritten(value: Integer, replace: Callable[[Atom], Integer | None], known: Bounds = DECLARED) -> Integer:
    """The value with each atom replaced for which `replace` has an answer, and put in canonical form again."""
    if not isinstance(value, Formula):
        return value
    values = {atom: _rewritten_atom(atom, replace, known) for atom in value.atoms}
    if all([isinstance(new, Formula) and new.atom == atom for atom, new in values.items()]):
        return value
    terms: dict[Monomial, int] = {}
    for monomial, c in value.terms.items():
        term: Integer = c
        for atom in monomial:
            term = term * values[atom]
        for part, amount in terms_of(term).items():
            terms[part] = terms.get(part, 0) + amount
    return polynomial(terms)


def _rewritten_atom(atom: Atom, replace: Callable[[Atom], Integer | None], known: Bounds) -> Integer:
    found = replace(atom)
    if found is not None:
        return found
    if not isinstance(atom, Operation):
        return of_atom(atom)
    operands = [rewritten(operand, replace, known) for operand in atom.operands]
    if atom.operator in ("//", "%") and operands[1] == 0:
        raise UnknownValueError
    return apply(atom.operator, operands, known)
