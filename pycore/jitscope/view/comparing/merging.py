"""The new model's boxes, with those that only the old one has put back where they stood."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.nesting import deep_recursion
from jitscope.view.graph.builder import simplified_boxes

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.programs import Program
    from jitscope.ir.graph import Node, Value
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.terms import Signal

_FOLDS: Final = ("repeat", "piece")
_CONTROL: Final = ("if", "loop", "branch")


class Merged:
    """Runs of equal blocks are opened out, as the two sides fold differently. `runs` tells how they were."""

    def __init__(self, comparison: Comparison, program: Program) -> None:
        self._comparison = comparison
        self.runs: dict[Box, Box] = {}
        self.added: set[Box] = set()
        self.removed: set[Box] = set()
        """With all the boxes inside them."""
        self.olds: dict[Box, Box] = {}
        """From a new box to its old one."""
        self._parents: dict[Box, Box] = {}
        self._signals: dict[Signal, Signal] = {}
        """From old to new."""
        old, _ = simplified_boxes(program.old)
        self.root, self.result = simplified_boxes(program.new)
        with deep_recursion():
            before, after = self._open_out(old), self._open_out(self.root)
            self._pair(before, after)
            self._put_back(before)
            self.root.reads = ()
            self._rewire(self.root, set())

    def _open_out(self, group: Box) -> list[Box]:
        """Gives every box inside, each before those that it holds."""
        children, pending = [], list(reversed(group.children or []))
        while pending:
            box = pending.pop()
            if box.role in _FOLDS and box.children is not None:
                run = self.runs.get(box, box) if box.role == "repeat" or box in self.runs else None
                self.runs.update(dict.fromkeys(box.children, run) if run else {})
                pending += reversed(box.children)
            else:
                children.append(box)
        group.children, found = children, []
        for box in children:
            self._parents[box] = group
            found += [box, *(self._open_out(box) if box.children is not None else [])]
        return found

    def _pair(self, before: list[Box], after: list[Box]) -> None:
        structure = self._comparison.structure
        by_origin = {origin_of(box): box for box in after}
        partners = {old.origin: new.origin for old, new in structure.pairs.items() if old.origin is not None}
        kept = {*partners, *partners.values()}
        edits = [edit for listed in structure.edits.values() for edit in listed if edit.status != "changed"]
        lone = {step.origin for edit in edits if (step := edit.old or edit.new)} - kept - {None}
        for boxes, inventory, found in zip(
            (before, after), self._comparison.inventories, (self.removed, self.added), strict=True
        ):
            for box in reversed(boxes):
                module = inventory.modules.get(box.path)
                is_lone = origin_of(box) in lone or (module is not None and structure.owner(module) is None)
                if box.children and box.role in ("call", "hook", "fork", "fold") and found.issuperset(box.children):
                    is_lone = True
                # A trace keeps the operators of a loop that it has unrolled.
                if is_lone and kept.isdisjoint([origin_of(inner) for inner in _inside(box)]):
                    found.update(_inside(box))
        outputs = [[box for box in boxes if box.role == "output" and not box.makes] for boxes in (before, after)]
        self.olds.update(zip(outputs[1], outputs[0], strict=False))
        for box in before:
            origin = origin_of(box)
            partner = by_origin.get(partners[origin]) if origin is not None and origin in partners else None
            if partner is not None:
                self.olds[partner] = box
                self._signals.update(zip(box.makes, partner.makes, strict=False))
            elif box.children is None and box not in self.removed and box.reads:
                # It is only another form's way of handing a value on.
                self._signals.update(dict.fromkeys(box.makes, self._signals.get(box.reads[0], box.reads[0])))

    def _put_back(self, before: list[Box]) -> None:
        """Beside the counterpart of its neighbour in the old model: the one before or after, whichever lies deeper."""
        news = {old: new for new, old in self.olds.items()}
        following: dict[Box, Box | None] = {}
        nearest = None
        for box in reversed(before):
            following[box], nearest = nearest, news.get(box, nearest)
        nearest = None
        inserted: dict[tuple[Box, bool], list[Box]] = {}
        for box in before:
            nearest = news.get(box, nearest)
            if box in self.removed and self._parents[box] not in self.removed:
                sides = [(nearest, True), (following[box], False)]
                places = [(*self._beside(box, near), is_after) for near, is_after in sides if near is not None]
                _, neighbour, is_after = max(places, key=lambda place: place[0], default=(0, self.root, True))
                inserted.setdefault((neighbour, is_after), []).append(box)
        for group in {self._parents.get(neighbour, self.root) for neighbour, _ in inserted}:
            merged = list(inserted.get((group, True), [])) if group is self.root else []
            for child in group.children or []:
                merged += [*inserted.get((child, False), []), child, *inserted.get((child, True), [])]
            group.children = merged

    def _beside(self, removed: Box, near: Box) -> tuple[int, Box]:
        """The box around `near` whose group the removed one belongs in, and how deep that is."""
        structure, (old, new) = self._comparison.structure, self._comparison.inventories
        around = self._lineage(removed)[1:]
        owners = {structure.owner(old.module(box.path)) for box in around}
        room = sum([box.role in _CONTROL for box in around])
        lineage = self._lineage(near)[::-1]
        depth = 0
        for level, group in enumerate(lineage[1:-1], 1):
            room -= group.role in _CONTROL
            if room < 0 or structure.owner(new.module(group.path)) not in owners or group in self.added:
                break
            depth = depth if group.role == "if" else level
        return depth, lineage[depth + 1]

    def _lineage(self, box: Box) -> list[Box]:
        found = [box]
        while found[-1] in self._parents:
            found.append(self._parents[found[-1]])
        return found

    def _rewire(self, group: Box, made: set[Signal]) -> bool:
        """Joins removed boxes to what they read and fed, as far as that is in scope. Gives whether any is inside."""
        is_touched = False
        for box in group.children or []:
            old = self.olds.get(box)
            if box in self.removed:
                self._carry_over(box, made)
                is_touched = True
            elif old is not None and box.children is None and (gone := [s for s in old.reads if s in made]):
                box.reads, is_touched = [*box.reads, *gone], True
            if box.children is not None and box not in self.removed:
                is_touched |= self._rewire(box, set(made) if box.role in _CONTROL else made)
            made.update(box.makes)
        if is_touched:
            totals = group.holds, group.parameters, group.flops, group.weights
            makes = group.makes
            group.enclose(group.children or [])
            group.holds, group.parameters, group.flops, group.weights = totals
            group.makes = makes if group.role in _CONTROL else group.makes
        return is_touched

    def _carry_over(self, removed: Box, made: set[Signal]) -> None:
        outside = {signal: self._signals.get(signal, signal) for signal in removed.reads}
        for box in _inside(removed):
            reads = [outside.get(s, s) for s in box.reads if s not in outside or outside[s] in made]
            box.reads = list(dict.fromkeys(reads))
            for output, inner in (box.aliases or {}).items():
                if box.aliases is not None and inner in outside:
                    box.aliases[output] = outside[inner] if outside[inner] in made else None


def origin_of(box: Box) -> Node | Value | None:
    """What a `Step` knows a box by: its node, or the parameter of an input."""
    if box.role == "input":
        return box.makes[0].value if box.makes else None
    return None if box.role == "error" else box.node


def _inside(box: Box) -> list[Box]:
    """Itself first."""
    found = [box]
    for each in found:
        found += each.children or []
    return found
