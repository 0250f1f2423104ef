"""The merged picture: each box says whether it came, went or changed, and each group how many did inside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import shorten
from jitscope.diff.inventory import plain_name
from jitscope.nesting import deep_recursion
from jitscope.view.comparing.merging import Merged, origin_of
from jitscope.view.comparing.rows import ChangeTree, Entry, counts_text, mark, rounded_movement
from jitscope.view.graph.folding import fold_preamble, fold_runs
from jitscope.view.graph.picture import Picture

if TYPE_CHECKING:
    from jitscope.diff.comparison import Comparison
    from jitscope.diff.programs import Program
    from jitscope.diff.structure import Edit
    from jitscope.view.graph.boxes import Box
    from jitscope.view.protocol.comparison import Status
    from jitscope.view.protocol.graph import GraphDocument, Group

_MOST_OPENED: Final = 4
"""The first screen opens the way to so many changes of structure."""
_MOST_EDIT_ROWS: Final = 2


class MergedPicture(Picture):
    def __init__(self, comparison: Comparison, tree: ChangeTree, program: Program, title: str) -> None:
        self.merged = Merged(comparison, program)
        self._comparison = comparison
        self._tree = tree
        self.edits: dict[Box, list[Edit]] = {}
        self.tensors: dict[Box, list[Entry]] = {}
        """The weights that a box stands for."""
        self._counts: dict[Box, Counter[Status]] = {}
        boxes = list(_walk(self.merged.root))[1:]
        self._place_edits(boxes)
        self._place_tensors(boxes)
        with deep_recursion():
            self._fold(self.merged.root)
        super().__init__(self.merged.root, title, self.merged.result)

    def entry(self, box: Box) -> Entry:
        """That of the module which the box runs in."""
        inventory = self._comparison.inventories[box not in self.merged.removed]
        lineage = inventory.modules.get(box.path, inventory.root).lineage()
        return next((self._tree.of[module] for module in lineage if module in self._tree.of), self._tree.root)

    def status(self, box: Box) -> Status | None:
        if box in self.merged.added or box in self.merged.removed:
            return "added" if box in self.merged.added else "removed"
        is_changed = box in self.edits or any([entry.is_change for entry in self.tensors.get(box, ())])
        return "changed" if is_changed else None

    def counts(self, box: Box) -> Counter[Status]:
        """Its own change, and those inside it. What was added or removed whole counts once."""
        if box not in self._counts:
            for each in reversed(list(_walk(box))):
                status = self.status(each)
                counts = self._counts[each] = Counter([status] if status else [])
                for child in each.children or [] if status in (None, "changed") else []:
                    counts.update(self._counts[child])
        return self._counts[box]

    def changes(self) -> Iterator[Box]:
        """In running order."""
        pending = self.children(self.merged.root)[::-1]
        while pending:
            box = pending.pop()
            if self.status(box):
                yield box
            if box.children is not None and self.status(box) in (None, "changed") and self.counts(box):
                pending += reversed(self.children(box))

    def tensors_in(self, box: Box) -> list[Entry]:
        return list(dict.fromkeys([entry for each in _walk(box) for entry in self.tensors.get(each, ())]))

    def document(self, *, whole: bool = False) -> GraphDocument:
        document = super().document(whole=whole)
        # What is equal stays closed, to leave the screen to what is not.
        boxes = [box for id_ in document["open"] if (box := self.find(id_))]
        is_same = not self.counts(self.merged.root)
        opened = [box.id for box in boxes if is_same or (self.counts(box) and self.status(box) in (None, "changed"))]
        opened = [id_ for id_ in opened if "/" not in id_ or id_.rpartition("/")[0] in opened]
        for _, box in zip(range(_MOST_OPENED), filter(self._is_restructured, self.changes()), strict=False):
            parts = box.id.split("/")
            opened += ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        document["open"] = list(dict.fromkeys(opened))
        held = {group["id"] for group in document["groups"]}
        document["groups"] += super().groups([id_ for id_ in document["open"] if id_ not in held])
        self._mark(document["groups"])
        return document

    def groups(self, ids: Iterable[str]) -> list[Group]:
        return self._mark(super().groups(ids))

    def _is_restructured(self, box: Box) -> bool:
        return box in self.edits or box in self.merged.added or box in self.merged.removed

    def _mark(self, groups: list[Group]) -> list[Group]:
        for data in [data for group in groups for data in group["boxes"]]:
            box = self.find(data["id"])
            assert box is not None
            status, counts = self.status(box), self.counts(box)
            text = f"{mark(status)} {status}" if status and counts.total() == 1 else counts_text(counts)
            data["change"] = "inside" if counts and not status else "none"
            if status is not None and status != "renamed":
                data["change"] = status
            if text:
                data["badge"] = f"{data['badge']}   {text}" if "badge" in data else text
            if (moved := rounded_movement([entry.pair for entry in self.tensors_in(box) if entry.pair])) is not None:
                data["moved"] = moved
            for edit in self.edits.get(box, [])[:_MOST_EDIT_ROWS]:
                text = shorten(edit.text.partition(": ")[2] or edit.text)
                data["rows"] = [*data.get("rows", []), {"name": mark(edit.status), "text": text}]
        return groups

    def _place_edits(self, boxes: list[Box]) -> None:
        """An edit that has no box of its own, such as one to arithmetic on sizes, goes to its module's."""
        by_origin = {origin_of(box): box for box in boxes}
        outputs = [box for box in boxes if box.role == "output" and not box.makes]
        by_origin[None] = outputs[0] if outputs else self.merged.root
        by_module: dict[Entry, Box] = {}
        for box in boxes:
            if box.role not in ("input", "output") and box not in self.merged.removed:
                by_module.setdefault(self.entry(box), box)
        self.placed: set[Edit] = set()
        for module, edits in self._comparison.structure.edits.items():
            entry = self._tree.of[module]
            for edit in edits:
                step = edit.new or edit.old
                found = by_origin.get(step.origin) if step else None
                found = found or (by_module.get(entry) if entry is not self._tree.root else None)
                if found is not None and found is not self.merged.root:
                    self.placed.add(edit)
                    if self.status(found) not in ("added", "removed"):
                        self.edits.setdefault(found, []).append(edit)

    def _place_tensors(self, boxes: list[Box]) -> None:
        """A weight that no operator reads, such as a batch norm's counter, goes to the first box of its module."""
        for box in boxes:
            inventory = self._comparison.inventories[box not in self.merged.removed]
            for used in box.wired.uses.weights if box.wired is not None and box.children is None else ():
                weight = inventory.weights.get(plain_name(used.name))
                if weight is not None and weight in self._tree.of:
                    self.tensors.setdefault(box, []).append(self._tree.of[weight])
        taken = {entry for entries in self.tensors.values() for entry in entries}
        for box in boxes:
            if box.role in ("operator", "module") and box.path:
                rest = [entry for entry in self.entry(box).children if entry.is_tensor and entry not in taken]
                if rest and (box not in self.merged.removed or self.entry(box).status == "removed"):
                    taken.update(rest)
                    self.tensors.setdefault(box, []).extend(rest)

    def _fold(self, group: Box) -> bool:
        """Blocks fold as they did, unless their structure differs or only some were trained. Gives whether any does."""
        likeness: dict[Box, object] = {}
        is_restructured = False
        for box in group.children or []:
            differs = (box.children is not None and self._fold(box)) or self._is_restructured(box)
            likeness[box] = box if differs else (self.merged.runs.get(box, box), bool(self.counts(box)))
            is_restructured |= differs
        if group.role != "if":
            group.children = fold_runs(group.children or [], group.path, likeness.__getitem__)
            group.children = group.children if is_restructured else fold_preamble(group.children, group.path)
        return is_restructured


def _walk(box: Box) -> Iterator[Box]:
    pending = [box]
    while pending:
        box = pending.pop()
        yield box
        pending += reversed(box.children or [])
