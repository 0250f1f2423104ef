"""Pairs the steps of two graphs within each pair of modules, and says which module each difference belongs to."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Final, Literal, NamedTuple

from jitscope.diagnostics import Error, shorten
from jitscope.diff.inventory import Module, Weight
from jitscope.diff.steps import Constant, Items, Result, Step, Term, sources
from jitscope.diff.values import difference
from jitscope.ir.abstract import format_shape
from jitscope.ir.describe import MOST_ITEMS, bracket, literal

if TYPE_CHECKING:
    from jitscope.diff.matching import Matching

_LONGEST_EXACT: Final = 2000
"""Past this many steps in one module, alignment starts from the rare ones, as it would otherwise be quadratic."""
_EDGE: Final = object()
_ABSENT: Final = object()


class Edit(NamedTuple):
    """One difference within a module."""

    status: Literal["added", "removed", "changed"]
    text: str
    old: Step | None = None
    new: Step | None = None


class Structure:
    """A pair of matched modules goes by the new one, which is called the *owner* of the steps of both."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._owners: dict[Module, Module | None] = {}
        for old, new in matching.modules.items():
            self._owners[old] = self._owners[new] = new
        for wrapper, inner in matching.wrapped.items():
            self._owners[wrapper] = self._owners[inner]
        for module in list(self._owners):
            # A module that is new but holds old ones only regroups them, so its steps are its parent's.
            between: list[Module] = []
            for around in module.lineage()[1:]:
                if around in self._owners:
                    self._owners.update(dict.fromkeys(between, self._owners[around]))
                    break
                between.append(around)
        self.pairs: dict[Step, Step] = {}
        """From old to new."""
        self.edits: dict[Module, list[Edit]] = {}

    def owner(self, module: Module) -> Module | None:
        """None for a module that only one side has."""
        return self._owners.get(module)

    def note(self, owner: Module, edit: Edit) -> None:
        self.edits.setdefault(owner, []).append(edit)

    def compare(self, old: list[Step], new: list[Step]) -> None:
        groups: dict[Module | None, tuple[list[Step], list[Step]]] = {}
        for side, steps in enumerate((old, new)):
            for step in steps:
                groups.setdefault(self.owner(step.module), ([], []))[side].append(step)
        groups.pop(None, None)
        keys = {step: self._key(step) for steps in (old, new) for step in steps}
        for before, after in groups.values():
            self._pair(before, after, keys)
        paired = set(self.pairs.values())
        for owner, (before, after) in groups.items():
            assert owner is not None
            for step in before:
                partner = self.pairs.get(step)
                if partner is None:
                    self.note(owner, Edit("removed", self._call_text(step), old=step))
                    continue
                if keys[step] != keys[partner]:
                    self._compare_arguments(owner, step, partner)
                self._compare_wiring(owner, step, partner, paired)
            for step in after:
                if step not in paired:
                    self.note(owner, Edit("added", self._call_text(step), new=step))

    def _key(self, step: Step) -> Hashable:
        """All of a step but where its edges come from."""
        defaults = step.defaults
        given = [(name, term) for name, term in step.arguments.items() if term != defaults.get(name, _ABSENT)]
        return step.kind, frozenset([(name, self._unwired(term)) for name, term in given])

    def _unwired(self, term: Term) -> Hashable:
        if type(term) is Result:
            return _EDGE
        if type(term) is Weight:
            return self._matching.weights.get(term, term)
        if type(term) is Items:
            return tuple([self._unwired(item) for item in term.items])
        return self.owner(term) if type(term) is Module else term

    def _pair(self, old: list[Step], new: list[Step], keys: dict[Step, Hashable]) -> None:
        """Equal steps in order, then steps of one kind in the gaps between those, then equal steps that moved."""
        if [keys[step] for step in old] == [keys[step] for step in new]:
            self.pairs.update(zip(old, new, strict=True))
            return
        placed = [
            [(keys[step], *[self.owner(source.step.module) for source in sources(step)]) for step in steps]
            for steps in (old, new)
        ]
        gaps = self._align(old, new, [*placed[0]], [*placed[1]])
        gaps = [gap for a, b in gaps for gap in self._align(a, b, [keys[s] for s in a], [keys[s] for s in b])]
        gaps = [gap for a, b in gaps for gap in self._align(a, b, [s.kind for s in a], [s.kind for s in b])]
        moved: dict[Hashable, deque[Step]] = {}
        for step in [step for _, after in gaps for step in after]:
            moved.setdefault(keys[step], deque()).append(step)
        for step in [step for before, _ in gaps for step in before]:
            if moved.get(keys[step]):
                self.pairs[step] = moved[keys[step]].popleft()

    def _align(
        self, old: list[Step], new: list[Step], old_keys: list[Hashable], new_keys: list[Hashable]
    ) -> list[tuple[list[Step], list[Step]]]:
        """Pairs what it can, and gives the gaps."""
        gaps = []
        matcher = SequenceMatcher(None, old_keys, new_keys, autojunk=len(new) > _LONGEST_EXACT)
        for tag, a, b, c, d in matcher.get_opcodes():
            if tag == "equal":
                self.pairs.update(zip(old[a:b], new[c:d], strict=True))
            else:
                gaps.append((old[a:b], new[c:d]))
        return gaps

    def _compare_arguments(self, owner: Module, old: Step, new: Step) -> None:
        parts = []
        for name in {**old.arguments, **new.arguments}:
            defaults = old.defaults.get(name, new.defaults.get(name)), new.defaults.get(name, old.defaults.get(name))
            before, after = old.arguments.get(name, defaults[0]), new.arguments.get(name, defaults[1])
            if self._unwired(before) == self._unwired(after):
                continue
            text = f"{_text(before, old)} → {_text(after, new)}"
            if type(before) is Constant and type(after) is Constant and _text(before, old) == _text(after, new):
                text = _constants_text(before, after)
            if text:
                parts.append(text if name.isdigit() else f"{name} {text}")
        if parts:
            self.note(owner, Edit("changed", f"{_title(new)}: {', '.join(parts)}", old, new))

    def _compare_wiring(self, owner: Module, old: Step, new: Step, paired: set[Step]) -> None:
        for name, term in old.arguments.items():
            for before, after in _edges(term, new.arguments.get(name)):
                partner = self.pairs.get(before.step)
                # An edge from a step that came or went is explained by that.
                if partner is None or after.step not in paired or Result(partner, before.position) == after:
                    continue
                blamed = self._blame(owner, partner, after.step)
                texts = [_source_text(source, blamed) for source in (Result(partner, before.position), after)]
                if texts[0] == texts[1]:
                    texts[1] = f"another {texts[1]}"
                text = f"{_source_text(Result(new, 0), blamed)} reads {texts[1]} instead of {texts[0]}"
                self.note(blamed, Edit("changed", text, old, new))

    def _blame(self, reader: Module, before: Step, after: Step) -> Module:
        """The innermost module whose code could have made the change."""
        first, second = self.owner(before.module) or reader, self.owner(after.module) or reader
        candidates = [_around(reader, first), _around(reader, second)]
        both = _around(first, second)
        if both not in (first, second) and all([name.isdecimal() for name in both.children]):
            candidates.append(both)
        return self.owner(max(candidates, key=lambda module: len(module.lineage()))) or reader

    def _call_text(self, step: Step) -> str:
        settings = [
            _text(term, step) if name.isdigit() else f"{name}={_text(term, step)}"
            for name, term in step.arguments.items()
            if term != step.defaults.get(name, _ABSENT) and not _edges(term, term) and type(term) is not Weight
        ]
        has_settings = settings and step.node is not None
        return shorten(f"{_title(step)}({', '.join(settings)})" if has_settings else _title(step), 120)


def _edges(old: Term, new: Term) -> list[tuple[Result, Result]]:
    if type(old) is Result and type(new) is Result:
        return [(old, new)]
    if type(old) is Items and type(new) is Items and len(old.items) == len(new.items):
        return [edge for pair in zip(old.items, new.items, strict=True) for edge in _edges(*pair)]
    return []


def _around(first: Module, second: Module) -> Module:
    lineage = second.lineage()
    return next(module for module in first.lineage() if module in lineage)


def _title(step: Step) -> str:
    return f"input {step.value.name}" if step.value is not None else step.kind.removeprefix("prim::")


def _source_text(source: Result, within: Module) -> str:
    step = source.step
    path = step.module.path.removeprefix(f"{within.path}.")
    text = _title(step) if step.module is within or step.node is None else f"{path or 'the root'}'s {_title(step)}"
    return f"result {source.position + 1} of {text}" if source.position > 0 else text


def _text(term: Term, step: Step) -> str:
    if type(term) is Result:
        return _source_text(term, step.module)
    if type(term) is Weight:
        return term.name.removeprefix(f"{step.module.path}.")
    if type(term) is Module:
        return term.path or "self"
    if type(term) is Constant:
        return f"{term.tensor.dtype}{format_shape(term.tensor.shape)}"
    if type(term) is Items:
        return bracket("list", [_text(item, step) for item in term.items[:MOST_ITEMS]], len(term.items))
    return literal(term)


def _constants_text(old: Constant, new: Constant) -> str:
    """Empty if the two differ only in how they are laid out."""
    try:
        found = difference(old.tensor, new.tensor)
    except Error:
        return "is stored differently"
    return "" if found is None else f"differs by up to {found.largest:.3g}" if found.largest else "differs"
