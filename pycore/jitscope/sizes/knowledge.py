"""What follows from a list of conditions: ranges, equalities and divisibility.

An equality eliminates a symbol. `H % 8 == 0` does so too, by `H = 8*q` with a hidden symbol `q`, so that divisions
of `H` become exact. A value is in *solved form* once every eliminated symbol is replaced.
"""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from jitscope.sizes.arithmetic import rewritten
from jitscope.sizes.conditions import Condition, Junction, Truth, Within, joined, lies_in, negate, with_subjects
from jitscope.sizes.formula import (
    MEMO_SIZE,
    Atom,
    Formula,
    Integer,
    Monomial,
    Operation,
    Symbol,
    division_parts,
    linear_operations,
    of_atom,
    polynomial,
    terms_of,
)
from jitscope.sizes.intervals import DECLARED, Bounds, Interval, Intervals, intersection, is_one_value

_MAX_STEPS: Final = 2000
"""How many conditions one new fact may send back to be looked at again."""


class ContradictionError(Exception):
    """No values of the symbols meet all the conditions."""


class _Quotient(NamedTuple):
    """What a hidden symbol stands for: `dividend == modulus*hidden + residue`."""

    dividend: Formula
    modulus: int
    residue: int


class Knowledge:
    """Never changes once `extended` has returned it, so an old one can be kept to go back to."""

    __slots__ = ("_bounds", "_choices", "_decided", "_facts", "_hidden", "_ranges", "_simplified", "_values")

    def __init__(self) -> None:
        self._facts: list[Condition] = []
        """The conditions that `_ranges`, `_choices` and the values of operations were learnt from."""
        self._values: dict[Atom, Integer] = {}
        self._hidden: dict[Atom, _Quotient] = {}
        self._ranges: dict[Formula, Intervals] = {}
        self._choices: list[Condition] = []
        self._forget_answers()

    def _forget_answers(self) -> None:
        self._bounds = Bounds(self._ranges)
        self._simplified: dict[Formula, Integer] = {}
        self._decided: dict[Condition, Truth] = {}

    def extended(self, condition: Condition) -> Knowledge:
        """Raises `ContradictionError` if it finds that the condition cannot hold as well."""
        new = Knowledge()
        new._facts, new._choices = list(self._facts), list(self._choices)
        new._values, new._hidden, new._ranges = dict(self._values), dict(self._hidden), dict(self._ranges)
        new._forget_answers()
        pending: list[Truth] = [condition]
        for _ in range(_MAX_STEPS):
            if not pending:
                break
            pending += new._learn(pending.pop())
        return new

    def bounds(self, value: Integer) -> Interval:
        return self._bounds.of(self._solved(value))

    def pruned(self, condition: Truth) -> Truth:
        """The condition without those of its parts that are decided."""
        if not isinstance(condition, Condition):
            return condition
        found = self._decided.get(condition)
        if found is None:
            found = self._pruned_solved(with_subjects(condition, self._solved))
            if isinstance(found, Condition):
                found = condition
                if isinstance(condition, Junction):
                    found = joined(condition.needs_all, [self.pruned(part) for part in condition.parts])
            if len(self._decided) < MEMO_SIZE:
                self._decided[condition] = found
        return found

    def simplified(self, formula: Formula) -> Integer:
        found = self._simplified.get(formula)
        if found is None:
            found = self._solved(formula)
            low, high = self._bounds.of(found)
            found = int(low) if low == high else self._revealed(found) if self._hidden else found
            if len(self._simplified) < MEMO_SIZE:
                self._simplified[formula] = found
        return found

    def _solved(self, value: Integer) -> Integer:
        # Rewriting the operands of a division can make another whose value is known.
        once = rewritten(value, self._values.get, self._bounds)
        return once if once == value else rewritten(once, self._values.get, self._bounds)

    def _revealed(self, value: Integer) -> Integer:
        """Without hidden symbols. If `H = 8*q`, then `16*q` is `2*H` and `2*q` is `H//4`."""

        def replace(atom: Atom) -> Integer | None:
            quotient = self._hidden.get(atom)
            return quotient and quotient.dividend // quotient.modulus

        result: Integer = 0
        for monomial, c in terms_of(value).items():
            term: Integer = 1
            for atom in monomial:
                if quotient := self._hidden.get(atom):
                    common = math.gcd(c, quotient.modulus)
                    c //= common
                    term *= (quotient.dividend - quotient.residue) // (quotient.modulus // common)
                else:
                    term *= rewritten(of_atom(atom), replace)
            result += term * c
        return result

    def _pruned_solved(self, condition: Truth) -> Truth:
        if isinstance(condition, Junction):
            condition = joined(condition.needs_all, [self._pruned_solved(part) for part in condition.parts])
        if isinstance(condition, Within):
            possible = self._possible(condition.subject)
            allowed = intersection(possible, condition.values)
            return False if not allowed else True if allowed == possible else condition
        if isinstance(condition, Junction) and self._choices:
            if condition.needs_all:
                return False if self._is_chosen(negate(condition)) else condition
            return True if self._is_chosen(condition) else condition
        return condition

    def _is_chosen(self, condition: Truth) -> bool:
        """Whether this `or` has all the parts of one that is known to hold."""
        parts = set(condition.parts) if isinstance(condition, Junction) else set()
        return any([isinstance(choice, Junction) and parts.issuperset(choice.parts) for choice in self._choices])

    def _possible(self, subject: Formula) -> Intervals:
        hull = (self._bounds.of(subject),)
        return intersection(self._ranges[subject], hull) if subject in self._ranges else hull

    def _learn(self, given: Truth) -> list[Truth]:
        """Takes in one condition, and returns those that have to be looked at again."""
        condition = self._pruned_solved(with_subjects(given, self._solved))
        if condition is False:
            raise ContradictionError
        if isinstance(condition, Junction) and condition.needs_all:
            return list(condition.parts)
        if isinstance(condition, Junction):
            self._choices.append(condition)
            self._decided.clear()
        if not isinstance(condition, Within):
            return []
        subject = condition.subject
        self._facts.append(condition)
        self._ranges[subject] = values = intersection(self._possible(subject), condition.values)
        self._forget_answers()
        for other in self._ranges:
            if not other.symbols.isdisjoint(subject.symbols):
                low, high = self._bounds.of(other)
                if low > high or not self._possible(other):
                    raise ContradictionError
        again: list[Truth] = [choice for choice in self._choices if not choice.symbols.isdisjoint(subject.symbols)]
        self._choices = [choice for choice in self._choices if choice not in again]
        if is_one_value(values):
            again += self._equate(subject, int(values[0][0]))
        return again

    def _equate(self, subject: Formula, number: int) -> list[Truth]:
        isolated = [(atom, c) for monomial, c in subject.terms.items() if (atom := _isolated(subject, monomial))]
        # A size that depends on data is better said in terms of the inputs, and a later name in those of an earlier.
        for atom, c in sorted(isolated, key=lambda pair: _preference(pair[0]), reverse=True):
            value = (number - subject + of_atom(atom) * c) * c
            if isinstance(atom, Symbol) and not (isinstance(value, Formula) and value.extremes):
                return self._eliminate(atom, value)
            if isinstance(atom, Operation) and len(subject.symbols) == 1:
                self._assign(atom, value)
                return [lies_in(value, (self._bounds.of(of_atom(atom)),))]
        return self._learn_residue(subject, number)

    def _learn_residue(self, subject: Formula, number: int) -> list[Truth]:
        """From `S - d*((S + k)//d) == number`."""
        divisions = linear_operations(subject, "//")
        if len(divisions) != 1:
            return []
        atom, c = divisions[0]
        numerator, modulus = division_parts(atom)
        rest = subject - of_atom(atom) * c
        if c != -modulus or not isinstance(rest, Formula) or not isinstance(only := rest.atom, Symbol):
            return []
        if not isinstance(numerator - rest, int):
            return []
        residue = number % modulus
        dividend, outer, remainder = self._hidden.get(only, _Quotient(rest, 1, 0))
        quotient = _Quotient(dividend, outer * modulus, outer * residue + remainder)
        lower = None if only.lower is None else -((residue - only.lower) // modulus)
        hidden = Symbol(f"{dividend}//{quotient.modulus}", lower, None, only.depends_on_data)
        self._hidden[hidden] = quotient
        return self._eliminate(only, of_atom(hidden) * modulus + residue)

    def _eliminate(self, symbol: Symbol, value: Integer) -> list[Truth]:
        again: list[Truth] = [*self._facts, *self._choices, lies_in(value, (DECLARED.of(of_atom(symbol)),))]
        self._facts, self._choices, self._ranges = [], [], {}
        self._values = {atom: known for atom, known in self._values.items() if isinstance(atom, Symbol)}
        self._assign(symbol, value)
        return again

    def _assign(self, atom: Atom, value: Integer) -> None:
        self._values = {other: rewritten(known, {atom: value}.get) for other, known in self._values.items()}
        self._values[atom] = value
        self._forget_answers()


def _isolated(subject: Formula, monomial: Monomial) -> Atom | None:
    """The atom of this term, if the equation can be solved for it."""
    if len(monomial) != 1 or abs(subject.terms[monomial]) != 1:
        return None
    rest = polynomial({other: c for other, c in subject.terms.items() if other != monomial})
    return None if isinstance(rest, Formula) and monomial[0] in (*rest.symbols, *rest.atoms) else monomial[0]


def _preference(atom: Atom) -> tuple[bool, bool, str]:
    return isinstance(atom, Symbol), isinstance(atom, Symbol) and atom.depends_on_data, atom.key
