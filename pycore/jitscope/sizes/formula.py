"""Polynomials with integer coefficients over atoms: symbols, floor divisions, remainders, minima and maxima."""

from __future__ import annotations

import keyword
from collections.abc import Mapping
from functools import lru_cache
from typing import Final, Literal, NoReturn, TypeAlias

from jitscope.diagnostics import Error, shorten

MAX_NUMBER: Final = 2**100
"""A larger size or cost is left unknown, so that a loop that squares a size cannot exhaust memory."""
MAX_TERMS: Final = 256
MAX_DEGREE: Final = 16
MAX_DEPTH: Final = 8
"""Divisions, minima and maxima within one another."""
MAX_NAME: Final = 64
MAX_ATOM_LENGTH: Final = 1000
MAX_LENGTH: Final = 20_000
"""The characters in the key of a formula."""
MEMO_SIZE: Final = 4096


class UnknownValueError(Exception):
    """A decision needed a value that is not known."""


class Atom:
    """A factor that is no polynomial. Its `key` spells it out in full, and gives atoms their identity and order."""

    __slots__ = ("depth", "extremes", "key", "symbols")

    key: str
    depth: int
    extremes: int
    """How many operands of minima and maxima it holds, which bounds the work of splitting it into cases."""
    symbols: frozenset[Symbol]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __lt__(self, other: Atom) -> bool:
        return self.key < other.key


class Symbol(Atom):
    """A named integer. Its bounds are part of its identity, and `None` is no bound."""

    __slots__ = ("depends_on_data", "lower", "name", "upper")

    def __init__(self, name: str, lower: int | None, upper: int | None, depends_on_data: bool = False) -> None:
        self.name, self.lower, self.upper, self.depends_on_data = name, lower, upper, depends_on_data
        self.key = name if (lower, upper, depends_on_data) == (1, None, False) else f"{name}[{lower}:{upper}]"
        self.key += "?" * depends_on_data
        self.depth = self.extremes = 0
        self.symbols = frozenset([self])

    def __repr__(self) -> str:
        return self.key


Operator: TypeAlias = Literal["//", "%", "min", "max"]


class Operation(Atom):
    """An operator on operands that `arithmetic.py` has put in canonical form."""

    __slots__ = ("operands", "operator")

    def __init__(self, operator: Operator, operands: tuple[Integer, ...]) -> None:
        self.operator, self.operands = operator, operands
        self.key = f"~{operator}({','.join([key_of(operand) for operand in operands])})"
        formulas = [operand for operand in operands if isinstance(operand, Formula)]
        self.depth = 1 + max([atom.depth for formula in formulas for atom in formula.atoms])
        self.extremes = sum([f.extremes for f in formulas]) + (len(operands) if operator in ("min", "max") else 0)
        self.symbols = frozenset().union(*[formula.symbols for formula in formulas])
        if self.depth > MAX_DEPTH or len(self.key) > MAX_ATOM_LENGTH:
            raise UnknownValueError


Monomial: TypeAlias = tuple[Atom, ...]
"""Sorted atoms, each as often as its power. The constant term has none."""
Terms: TypeAlias = Mapping[Monomial, int]


class Formula:
    """An integer that depends on symbols. `==` compares form: use a `Context` to compare values.

    `terms` is in graded lexicographic order, so the first is the leading term.
    """

    __slots__ = ("atoms", "extremes", "key", "symbols", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.key = "+".join(["*".join([str(c), *[atom.key for atom in monomial]]) for monomial, c in terms.items()])
        self.atoms = tuple(dict.fromkeys([atom for monomial in terms for atom in monomial]))
        self.symbols: frozenset[Symbol] = frozenset().union(*[atom.symbols for atom in self.atoms])
        self.extremes: int = sum([atom.extremes for atom in self.atoms])

    @property
    def name(self) -> str | None:
        """Its name, if the formula is just a symbol."""
        atom = self.atom
        return atom.name if isinstance(atom, Symbol) else None

    @property
    def atom(self) -> Atom | None:
        """The atom, if the formula is no more than that."""
        return self.atoms[0] if len(self.terms) == 1 and self.terms.get(self.atoms[:1]) == 1 else None

    @property
    def depends_on_data(self) -> bool:
        return any([one.depends_on_data for one in self.symbols])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Formula) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __bool__(self) -> NoReturn:
        raise UnknownValueError

    def __add__(self, other: Integer) -> Integer:
        return _add(self, other) if isinstance(other, int | Formula) else NotImplemented

    def __mul__(self, other: Integer) -> Integer:
        return _multiply(self, other) if isinstance(other, int | Formula) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Integer:
        return _multiply(self, -1)

    def __sub__(self, other: Integer) -> Integer:
        return self + -other

    def __rsub__(self, other: Integer) -> Integer:
        return -self + other

    def __pow__(self, exponent: int) -> Integer:
        if not 0 <= exponent <= MAX_DEGREE:
            raise UnknownValueError
        result: Integer = 1
        for _ in range(exponent):
            result = self * result
        return result

    def __floordiv__(self, other: Integer) -> Integer:
        return _divide("//", self, other) if isinstance(other, int | Formula) else NotImplemented

    def __rfloordiv__(self, other: Integer) -> Integer:
        return _divide("//", other, self) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: Integer) -> Integer:
        return _divide("%", self, other) if isinstance(other, int | Formula) else NotImplemented

    def __rmod__(self, other: Integer) -> Integer:
        return _divide("%", other, self) if isinstance(other, int) else NotImplemented

    def __repr__(self) -> str:
        from jitscope.sizes.printer import formula_text

        return formula_text(self)


Integer: TypeAlias = int | Formula


def symbol(name: str, lower: int | None = 1, upper: int | None = None, *, depends_on_data: bool = False) -> Formula:
    """A named size. Symbols are the same if their names and their bounds are."""
    if not name.isidentifier() or keyword.iskeyword(name) or name in ("min", "max") or len(name) > MAX_NAME:
        raise Error(f"{shorten(name)!r} cannot be the name of a size")
    if lower is not None and upper is not None and lower > upper:
        raise Error(f"the size {name} cannot be at least {lower} and at most {upper}")
    if max(abs(lower or 0), abs(upper or 0)) > MAX_NUMBER:
        raise Error(f"the bounds of the size {name} are too large")
    return of_atom(Symbol(name, lower, upper, depends_on_data))


def of_atom(atom: Atom) -> Formula:
    return Formula({(atom,): 1})


def key_of(value: Integer) -> str:
    return value.key if isinstance(value, Formula) else str(value)


def terms_of(value: Integer) -> Terms:
    return value.terms if isinstance(value, Formula) else {(): int(value)} if value else {}


def monomial_order(monomial: Monomial) -> tuple[int, list[str]]:
    return -len(monomial), [atom.key for atom in monomial]


def polynomial(terms: Terms) -> Integer:
    """The sum of the terms, in canonical form."""
    monomials = sorted([monomial for monomial, c in terms.items() if c], key=monomial_order)
    if any([abs(c) > MAX_NUMBER for c in terms.values()]):
        raise UnknownValueError
    if not monomials or not monomials[0]:
        return terms.get((), 0)
    if len(monomials) > MAX_TERMS or len(monomials[0]) > MAX_DEGREE:
        raise UnknownValueError
    formula = Formula({monomial: terms[monomial] for monomial in monomials})
    if len(formula.key) > MAX_LENGTH:
        raise UnknownValueError
    return formula


def linear_operations(formula: Formula, *operators: Operator) -> list[tuple[Operation, int]]:
    """The terms that are a number times one such operation. A division counts only if it is by a number."""
    return [
        (atom, c)
        for monomial, c in formula.terms.items()
        if len(monomial) == 1 and isinstance(atom := monomial[0], Operation) and atom.operator in operators
        if atom.operator != "//" or isinstance(atom.operands[1], int)
    ]


def division_parts(atom: Operation) -> tuple[Formula, int]:
    """The numerator and the denominator of a division by a number."""
    numerator, denominator = atom.operands
    assert isinstance(numerator, Formula) and isinstance(denominator, int)
    return numerator, denominator


@lru_cache(MEMO_SIZE)
def _add(a: Formula, b: Integer) -> Integer:
    terms = dict(a.terms)
    for monomial, c in terms_of(b).items():
        terms[monomial] = terms.get(monomial, 0) + c
    return polynomial(terms)


@lru_cache(MEMO_SIZE)
def _multiply(a: Formula, b: Integer) -> Integer:
    right = terms_of(b)
    if len(a.terms) * len(right) > 4 * MAX_TERMS:
        raise UnknownValueError
    terms: dict[Monomial, int] = {}
    for first, c in a.terms.items():
        for second, d in right.items():
            monomial = tuple(sorted(first + second)) if second else first
            terms[monomial] = terms.get(monomial, 0) + c * d
    return polynomial(terms)


@lru_cache(MEMO_SIZE)
def _divide(operator: Operator, a: Integer, b: Integer) -> Integer:
    # The canonical form of a division is found with the arithmetic of this module.
    from jitscope.sizes.arithmetic import apply

    return apply(operator, (a, b))
