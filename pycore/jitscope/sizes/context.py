"""The requirements that a run has met so far, and decisions in their light."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Final, NamedTuple, overload

from jitscope.sizes.arithmetic import with_halves_rounded_up
from jitscope.sizes.conditions import Condition, Truth
from jitscope.sizes.formula import Formula, Integer, UnknownValueError, symbol
from jitscope.sizes.intervals import DECLARED, finite
from jitscope.sizes.knowledge import ContradictionError, Knowledge

MAX_LEARNT: Final = 256
"""Later requirements are recorded, but nothing is concluded from them."""


class Requirement(NamedTuple):
    """`reason` completes a sentence about the place: "expects 64 channels"."""

    condition: Condition
    reason: str
    place: object


class Context:
    """Each requirement is recorded as far as the earlier ones leave it open, so they hold only all together."""

    __slots__ = ("_before", "_fresh", "_knowledge", "_recorded", "_taken", "place", "questions", "requirements")

    def __init__(self, names: Iterable[str] = ()) -> None:
        """`names` are in use already, and `fresh` avoids them."""
        self.place: object = None
        self.requirements: list[Requirement] = []
        self.questions: dict[Condition, Requirement] = {}
        """Open conditions that left a result unknown. A caller may require one, or its negation, and try again."""
        self._recorded: set[Condition] = set()
        self._knowledge = Knowledge()
        self._before: list[Knowledge] = []
        self._taken = set(names)
        self._fresh = 0

    def require(self, condition: Truth, reason: str) -> bool:
        """Records that the run goes on only if this holds. False, with nothing recorded, if it is seen not to."""
        condition = self._pruned(condition)
        if not isinstance(condition, Condition):
            return condition
        before = self._knowledge
        if len(self.requirements) < MAX_LEARNT:
            try:
                self._knowledge = before.extended(condition)
            except ContradictionError:
                return False
            except UnknownValueError:
                pass  # Its consequences pass the limits on formulas, and stay undrawn.
        self._before.append(before)
        self._recorded.add(condition)
        self.requirements.append(Requirement(condition, reason, self.place))
        return True

    def ask(self, condition: Condition, reason: str) -> None:
        if len(self.questions) < MAX_LEARNT:
            self.questions.setdefault(condition, Requirement(condition, reason, self.place))

    def decide(self, condition: Truth) -> bool | None:
        """Whether the condition holds, or `None` if that does not follow from the requirements."""
        found = self._pruned(condition)
        return None if isinstance(found, Condition) else found

    def _pruned(self, condition: Truth) -> Truth:
        if not isinstance(condition, Condition) or not self.requirements:
            return condition
        with suppress(UnknownValueError):
            condition = self._knowledge.pruned(condition)
        return True if condition in self._recorded else condition

    @overload
    def simplify(self, size: Integer) -> Integer: ...
    @overload
    def simplify(self, size: None) -> None: ...
    def simplify(self, size: Integer | None) -> Integer | None:
        """A size that is equal to this one wherever the requirements hold."""
        if not isinstance(size, Formula):
            return size
        try:
            return with_halves_rounded_up(self._knowledge.simplified(size) if self.requirements else size)
        except UnknownValueError:
            return size

    def bounds(self, size: Integer) -> tuple[int | None, int | None]:
        try:
            return finite(self._knowledge.bounds(size))
        except UnknownValueError:
            return finite(DECLARED.of(size))

    def fresh(self, lower: int | None = 0, upper: Integer | None = None) -> Integer | None:
        """A new name for a size that depends on data. Of a formula as `upper`, only its own upper bound is kept."""
        most = None if upper is None else self.bounds(upper)[1]
        if lower is not None and most is not None and most <= lower:
            return lower
        self._fresh += 1
        while f"n{self._fresh}" in self._taken:
            self._fresh += 1
        return symbol(f"n{self._fresh}", lower, most if most is None or most < 2**63 else None, depends_on_data=True)

    def mark(self) -> int:
        return len(self.requirements)

    def rollback(self, mark: int) -> list[Requirement]:
        """Takes back the requirements made since the mark, and returns them. Fresh names are never used again."""
        undone = self.requirements[mark:]
        if undone:
            self._knowledge = self._before[mark]
            self._recorded.difference_update([requirement.condition for requirement in undone])
            del self.requirements[mark:], self._before[mark:]
        return undone


class _NoContext(Context):
    __slots__ = ()

    def require(self, condition: Truth, reason: str) -> bool:
        return condition is not False

    def ask(self, condition: Condition, reason: str) -> None:
        pass

    def fresh(self, lower: int | None = 0, upper: Integer | None = None) -> None:
        return None


NO_CONTEXT: Final[Context] = _NoContext()
"""Records nothing and makes no names."""
