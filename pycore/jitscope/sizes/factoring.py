"""Exact division of polynomials, and those factors that are cheap to find."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Final, NamedTuple

from jitscope.sizes.formula import (
    MAX_TERMS,
    MEMO_SIZE,
    Atom,
    Formula,
    Integer,
    Monomial,
    Terms,
    monomial_order,
    polynomial,
    terms_of,
)

_MAX_SHIFTED: Final = 5
"""A product of more sums than this is not looked for: it has 2**n terms."""


class Linear(NamedTuple):
    """`scale*atom + offset`."""

    scale: int
    atom: Atom
    offset: int

    @property
    def formula(self) -> Formula:
        return Formula({(self.atom,): self.scale, (): self.offset} if self.offset else {(self.atom,): self.scale})


class Product(NamedTuple):
    coefficient: int
    factors: tuple[Linear, ...]


def _without(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    rest = list(monomial)
    for atom in divisor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


def _subtract(terms: dict[Monomial, int], monomial: Monomial, amount: int) -> None:
    terms[monomial] = terms.get(monomial, 0) - amount
    if not terms[monomial]:
        del terms[monomial]


def exact_quotient(dividend: Integer, divisor: Formula) -> Integer | None:
    """The polynomial that gives the dividend when multiplied by the divisor, if there is one."""
    rest = dict(terms_of(dividend))
    lead, scale = next(iter(divisor.terms.items()))
    quotient: dict[Monomial, int] = {}
    while rest:
        top = min(rest, key=monomial_order)
        monomial = _without(top, lead)
        if monomial is None or rest[top] % scale or len(rest) + len(quotient) > 2 * MAX_TERMS:
            return None
        quotient[monomial] = amount = rest[top] // scale
        for other, c in divisor.terms.items():
            _subtract(rest, tuple(sorted(monomial + other)), amount * c)
    return polynomial(quotient)


def _expanded(product: Product) -> Terms:
    terms: dict[Monomial, int] = {(): product.coefficient}
    for scale, atom, offset in product.factors:
        previous, terms = terms, {}
        for monomial, c in previous.items():
            _subtract(terms, (*monomial, atom), -c * scale)
            _subtract(terms, monomial, -c * offset)
    return terms


def _leading_product(terms: Terms, top: Monomial) -> Product | None:
    """The product of linear factors that has this leading term, and agrees with the terms of one degree less."""
    factors = []
    for at, atom in enumerate(top):
        scale, offset = terms[top] * top.count(atom), terms.get(top[:at] + top[at + 1 :], 0)
        common = math.gcd(scale, offset) * (1 if scale > 0 else -1)
        factors.append(Linear(scale // common, atom, offset // common))
    scale = math.prod([factor.scale for factor in factors])
    if terms[top] % scale or not 0 < len([factor for factor in factors if factor.offset]) <= _MAX_SHIFTED:
        return None
    return Product(terms[top] // scale, tuple(factors))


@lru_cache(MEMO_SIZE)
def grouped(formula: Formula) -> tuple[Product, ...]:
    """The formula as a short sum of products: `N*(H - 2)*(W - 2) + 5*N`."""
    rest = dict(formula.terms)
    products = []
    for top in formula.terms:
        if top not in rest:
            continue
        product = _leading_product(rest, top) if len(top) > 1 else None
        if product is not None:
            terms = _expanded(product)
            cancelled = len([monomial for monomial, c in terms.items() if rest.get(monomial) == c])
            if cancelled > 1 and all([monomial in rest for monomial in terms]):
                for monomial, c in terms.items():
                    _subtract(rest, monomial, c)
                products.append(product)
                continue
        products.append(Product(rest.pop(top), tuple([Linear(1, atom, 0) for atom in top])))
    return tuple(products)


@lru_cache(MEMO_SIZE)
def factored(value: Integer) -> tuple[int, tuple[Formula, ...]]:
    """A number and formulas whose product is the value. Each formula has a positive leading term."""
    if not isinstance(value, Formula):
        return value, ()
    lead, sign = next(iter(value.terms.items()))
    content = math.gcd(*value.terms.values()) * (1 if sign > 0 else -1)
    common = tuple([atom for atom in dict.fromkeys(lead) for _ in range(min([m.count(atom) for m in value.terms]))])
    factors = [Formula({(atom,): 1}) for atom in common]
    rest = polynomial({_without(monomial, common) or (): c // content for monomial, c in value.terms.items()})
    if isinstance(rest, Formula):
        product, *others = grouped(rest)
        factors += [rest] if others else [factor.formula for factor in product.factors]
    return content, tuple(factors)


def multiplied(number: int, factors: list[Formula]) -> Integer:
    result: Integer = number
    for factor in factors:
        result = factor * result
    return result


def cancelled(a: Integer, b: Integer) -> tuple[Integer, Integer, Integer]:
    """A common factor, and what is left of each value without it."""
    (first, left), (second, right) = factored(a), factored(b)
    kept, common, rest = [], [], list(right)
    for factor in left:
        if factor in rest:
            rest.remove(factor)
            common.append(factor)
        else:
            kept.append(factor)
    number = math.gcd(first, second) or 1
    return multiplied(number, common), multiplied(first // number, kept), multiplied(second // number, rest)


@lru_cache(MEMO_SIZE)
def affine_parts(formula: Formula) -> tuple[int, Formula, int]:
    """The formula as `scale*subject + offset`. Formulas that differ only in scale and offset have one subject."""
    terms = {monomial: c for monomial, c in formula.terms.items() if monomial}
    scale = math.gcd(*terms.values()) * (1 if next(iter(terms.values())) > 0 else -1)
    return scale, Formula({monomial: c // scale for monomial, c in terms.items()}), formula.terms.get((), 0)
