"""A checkpoint as blocks: dotted names become levels, and equal blocks that follow one another are folded."""

from __future__ import annotations

import re
from collections.abc import Hashable
from itertools import groupby, pairwise
from sys import intern
from typing import Final

from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.tensors.ties import Seen
from jitscope.readers.tree import Entry, scalar_text

_DEEPEST_NAME: Final = 16
_MOST_BLOCKS: Final = 600_000
_ALWAYS_LISTED: Final = 100
_NUMBERED: Final = re.compile(r"(.*?)(\d{1,9})", re.ASCII | re.DOTALL).fullmatch


class Block:
    """An entry of the checkpoint, or a level of dotted names, or a fold. Tied weights count at their first name."""

    __slots__ = ("children", "elements", "entry", "fold", "is_tied", "kind", "name", "nbytes", "unlisted", "value")

    def __init__(self, name: str, entry: Entry | None = None) -> None:
        self.name = name
        self.entry = entry
        self.children: list[Block] = []
        self.elements = self.nbytes = 0
        self.is_tied = False
        self.value = ""
        """Of a tensor with no dimensions, if values are read."""
        self.fold = ""
        """If the children are equal blocks, what follows the name: their first and last numbers, and their count."""
        self.unlisted = 0
        """Entries that were left out of `children`."""
        self.kind = 0
        """Equal for blocks whose names, shapes, dtypes and plain values are."""

    @property
    def is_run(self) -> bool:
        """A fold of some of its parent's children, which is no level of the names."""
        return bool(self.fold) and not self.fold.startswith(".")


def outline(root: Entry, most_plain: int, *, reads_scalars: bool) -> Block:
    """`most_plain` bounds the plain values of long containers, so that a vocabulary does not crowd out the tensors."""
    top = Block("", root)
    order: list[Block] = []
    pending, room = [top], _MOST_BLOCKS
    counted = Seen()
    kinds: dict[Hashable, int] = {}
    while pending:
        block = pending.pop()
        entry = block.entry
        if entry is not None and isinstance(tensor := entry.value, Tensor):
            block.is_tied = not counted.is_new(tensor)
            if not block.is_tied:
                block.elements, block.nbytes = tensor.numel, tensor.nbytes
            if reads_scalars and not tensor.shape and tensor.has_data:
                block.value = scalar_text(tensor)
            block.kind = kinds.setdefault((tensor.dtype, tensor.shape, block.is_tied, block.value), len(kinds))
            continue
        order.append(block)
        if entry is not None and entry.count:
            children = entry.listed(_ALWAYS_LISTED + most_plain, max(room, 0))
            if most_plain:
                plain = sum([child.kind == "value" for child in children])
                most_plain = max(0, most_plain - max(0, plain - _ALWAYS_LISTED))
            room -= len(children)
            block.unlisted = entry.count - len(children)
            _place(block, children)
        pending += reversed(block.children)
    for block in reversed(order):
        for child in block.children:
            block.elements += child.elements
            block.nbytes += child.nbytes
        block.kind = kinds.setdefault(_description(block), len(kinds))
        if any([a.kind == b.kind and a.name[-1:].isdigit() for a, b in pairwise(block.children)]):
            _fold(block)
    return top


def _description(block: Block) -> Hashable:
    inside = frozenset([(child.name, child.kind) for child in block.children])
    return block.entry.text if block.entry else "", inside, id(block) if block.unlisted else 0


def _place(parent: Block, entries: list[Entry]) -> None:
    """A module is one level wherever its tensors lie: safetensors sorts them by dtype, and then as text."""
    levels: dict[str, Block] = {"": parent}
    dotted = {e.name.partition(".")[0] for e in entries if not isinstance(e.value, Tensor) and "." in e.name}
    modules = dotted and dotted & {entry.name.partition(".")[0] for entry in entries if entry.kind == "tensor"}
    for entry in entries:
        path, _, name = entry.name.rpartition(".")
        is_state = isinstance(entry.value, Tensor) or path.partition(".")[0] in modules
        if not (path and is_state and isinstance(entry.key, str)):
            parent.children.append(Block(entry.name, entry))
            continue
        level = levels.get(path)
        if level is None:
            above, _, last = path.rpartition(".")
            if (above in levels if above else path == last) and path.count(".") < _DEEPEST_NAME:
                level = levels[path] = Block(intern(last))
                levels[above].children.append(level)
        if level is None:
            level, path = parent, ""
            *parts, name = entry.name.split(".", _DEEPEST_NAME)
            for position, part in enumerate(parts):
                path = f"{path}.{part}" if position else part or "."
                if path not in levels:
                    levels[path] = Block(part)
                    level.children.append(levels[path])
                level = levels[path]
        level.children.append(Block(intern(name), entry))
    if len(levels) > 1:
        for level in levels.values():
            if len(level.children) > 1 and _has_numbers(level.children):
                _sort_numbered(level.children)


def _has_numbers(blocks: list[Block]) -> bool:
    return any([block.name[-1:].isdigit() for block in blocks])


def _numbered(block: Block) -> tuple[str, int] | None:
    parts = _NUMBERED(block.name[-200:]) if block.name[-1:].isdigit() and len(block.name) <= 200 else None
    return (parts[1], int(parts[2])) if parts else None


def _sort_numbered(blocks: list[Block]) -> None:
    """Puts `2` before `10`, in the places that names with their stem had."""
    stems: dict[str, list[tuple[int, int]]] = {}
    for place, block in enumerate(blocks):
        if numbered := _numbered(block):
            stems.setdefault(numbered[0], []).append((numbered[1], place))
    for members in stems.values():
        ordered = [blocks[place] for _, place in sorted(members)]
        for (_, place), block in zip(members, ordered, strict=True):
            blocks[place] = block


def _fold(parent: Block) -> None:
    def run_key(placed: tuple[int, Block]) -> Hashable:
        place, block = placed
        numbered = _numbered(block) if block.nbytes else None
        return (numbered[0], numbered[1] - place, block.kind) if numbered else place

    folded = []
    for _, placed in groupby(enumerate(parent.children), run_key):
        run = [block for _, block in placed]
        if len(run) < (2 if run[0].children else 4):
            folded += run
            continue
        label = f" … {run[-1].name} \N{MULTIPLICATION SIGN} {len(run):,}"
        if len(run) == len(parent.children) and parent.name:
            parent.fold = f".{run[0].name}{label}"
            return
        fold = Block(run[0].name)
        fold.children, fold.fold = run, label
        fold.elements, fold.nbytes = sum([block.elements for block in run]), sum([block.nbytes for block in run])
        folded.append(fold)
    parent.children = folded
