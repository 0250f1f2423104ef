"""Formulas and conditions as short Python expressions."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Final, NamedTuple

from jitscope.sizes.conditions import Condition, Junction, Within
from jitscope.sizes.factoring import Linear, grouped
from jitscope.sizes.formula import (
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
    polynomial,
    terms_of,
)
from jitscope.sizes.intervals import DECLARED, Interval, complement, intersection, is_one_value

_ATOM, _PRODUCT, _DIVISION, _SUM = range(4)
_MOST_LISTED: Final = 8


class _Text(NamedTuple):
    text: str
    looseness: int

    def within(self, looseness: int) -> str:
        return self.text if self.looseness <= looseness else f"({self.text})"


@lru_cache(MEMO_SIZE)
def formula_text(formula: Formula) -> str:
    return _value(formula).text


def _value(value: Integer) -> _Text:
    if not isinstance(value, Formula):
        return _Text(str(value), _ATOM if value >= 0 else _SUM)
    with suppress(UnknownValueError):  # Too near the limits for more arithmetic, it is printed as it is.
        value = _with_remainders(value)
    assert isinstance(value, Formula)
    products = grouped(value)
    if len(products) == 2 and products[0].coefficient == 1 and len(products[0].factors) == 1:
        shifted = None if products[1].factors else _shifted(products[0].factors[0].atom, products[1].coefficient)
        if shifted is not None:
            return shifted
    if products[0].coefficient < 0:
        products = tuple(sorted(products, key=lambda product: product.coefficient < 0))
    parts = [_product(abs(coefficient), factors) for coefficient, factors in products]
    is_negated = products[0].coefficient < 0
    text = f"-{parts[0].within(_PRODUCT)}" if is_negated else parts[0].text
    for product, part in zip(products[1:], parts[1:], strict=True):
        text += f" {'-' if product.coefficient < 0 else '+'} {part.within(_DIVISION)}"
    return _Text(text, _SUM if is_negated or len(parts) > 1 else parts[0].looseness)


def _with_remainders(formula: Formula) -> Integer:
    """`n - d*(n//d)` as `n % d`, where that leaves fewer terms."""
    result: Integer = formula
    for atom, c in linear_operations(formula, "//"):
        numerator, denominator = division_parts(atom)
        if c % denominator == 0:
            remainder = of_atom(Operation("%", atom.operands))
            other = result + (numerator - remainder - of_atom(atom) * denominator) * (c // denominator)
            if len([m for m in terms_of(other) if m]) < len([m for m in terms_of(result) if m]):
                result = other
    return result


def _shifted(atom: Atom, offset: int) -> _Text | None:
    """`(H - 1)//2` for `(H + 1)//2 - 1`."""
    if isinstance(atom, Operation) and atom.operator == "//" and isinstance(atom.operands[1], int):
        numerator, denominator = division_parts(atom)
        if () in numerator.terms:
            moved = Formula({**numerator.terms, (): numerator.terms[()] + offset * denominator})
            return _Text(f"{_value(moved).within(_PRODUCT)}//{denominator}", _DIVISION)
    return None


def _product(coefficient: int, factors: tuple[Linear, ...]) -> _Text:
    parts = [_Text(str(coefficient), _ATOM)] if coefficient != 1 or not factors else []
    for factor in sorted(dict.fromkeys(factors), key=lambda factor: factor.offset != 0):
        part = _value(factor.formula) if factor.offset else _atom(factor.atom)
        power = factors.count(factor)
        parts.append(part if power == 1 else _Text(f"{part.within(_ATOM)}**{power}", _PRODUCT))
    return parts[0] if len(parts) == 1 else _Text("*".join([part.within(_PRODUCT) for part in parts]), _PRODUCT)


def _atom(atom: Atom) -> _Text:
    if isinstance(atom, Symbol):
        return _Text(atom.name, _ATOM)
    assert isinstance(atom, Operation)
    operands = [_value(operand) for operand in atom.operands]
    if atom.operator in ("min", "max"):
        return _Text(f"{atom.operator}({', '.join([operand.text for operand in operands])})", _ATOM)
    sign = "//" if atom.operator == "//" else " % "
    return _Text(f"{operands[0].within(_PRODUCT)}{sign}{operands[1].within(_ATOM)}", _DIVISION)


def condition_text(condition: Condition) -> str:
    return _condition(condition)[0]


def _condition(condition: Condition) -> tuple[str, bool]:
    """The text, and whether its outermost operator is `or`."""
    if isinstance(condition, Junction):
        parts = [_condition(part) for part in condition.parts]
        if condition.needs_all:
            return " and ".join([f"({text})" if is_or else text for text, is_or in parts]), False
        return " or ".join([text for text, _ in parts]), True
    assert isinstance(condition, Within)
    subject, values = condition.subject, condition.values
    possible = DECLARED.of(subject)
    gaps = intersection(complement(values), (possible,))
    if is_one_value(gaps) and not is_one_value(values) and (len(values) > 1 or len(subject.terms) > 1):
        return _comparison(subject, "!=", gaps[0][0]), False
    if len(values) > 1 and sum([high - low + 1 for low, high in values]) <= _MOST_LISTED:
        listed = tuple([number for low, high in values for number in range(int(low), int(high) + 1)])
        return f"{subject} in {listed}", False
    return " or ".join([_range(subject, interval, possible) for interval in values]), len(values) > 1


def _range(subject: Formula, interval: Interval, possible: Interval) -> str:
    low, high = interval
    if low == high:
        return _comparison(subject, "==", low)
    if high == possible[1]:
        return _comparison(subject, ">=", low)
    return _comparison(subject, "<=", high) if low == possible[0] else f"{low} <= {subject} <= {high}"


def _comparison(subject: Formula, sign: str, number: float) -> str:
    """Negative terms go to the right: `H == W`, not `H - W == 0`."""
    try:
        terms = dict(terms_of(_with_remainders(subject)))
        terms[()] = terms.get((), 0) - int(number)
        if all([c < 0 for monomial, c in terms.items() if monomial]):
            terms, sign = {m: -c for m, c in terms.items()}, {">=": "<=", "<=": ">="}.get(sign, sign)
        left = polynomial({monomial: c for monomial, c in terms.items() if monomial and c > 0})
        right = polynomial({monomial: -c for monomial, c in terms.items() if not monomial or c < 0})
    except UnknownValueError:
        left, right = subject, int(number)
    if sign in ("==", "!=") and isinstance(left, Formula) and isinstance(right, int):
        left, right = _without_offset(left, right)
    return f"{left} {sign} {right}"


def _without_offset(left: Formula, right: int) -> tuple[Formula, int]:
    """`H % 4` and 0 for `(H + 3) % 4` and 3."""
    for atom, _ in linear_operations(left, "%"):
        numerator, denominator = atom.operands
        if not (isinstance(numerator, Formula) and isinstance(denominator, int)):
            continue
        if left.terms == of_atom(atom).terms and 0 <= right < denominator:
            offset = numerator.terms.get((), 0)
            return of_atom(Operation("%", (numerator - offset, denominator))), (right - offset) % denominator
    return left, right
