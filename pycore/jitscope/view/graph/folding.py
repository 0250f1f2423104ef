"""Shortens long groups: equal blocks become one run, set-up code one box, and what is still too long is cut up."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Final

from jitscope.view.graph.boxes import Box
from jitscope.view.graph.captions import TIMES, module_title

if TYPE_CHECKING:
    from jitscope.view.graph.terms import Signal
    from jitscope.view.protocol.graph import Role

_SHORTEST_RUN: Final = 3
_SHORTEST_PREAMBLE: Final = 8
_LONGEST_GROUP: Final = 120
_PIECE: Final = 36
_MOST_PIECES: Final = 10
_MOST_BRANCHES: Final = 4
"""Branches stand side by side, so few fit."""


def fold_runs(boxes: list[Box], within: str, likeness: Callable[[Box], object]) -> list[Box]:
    """`likeness` is equal for two modules that compute the same thing with weights of the same shapes."""
    if len([box for box in boxes if box.role == "module"]) < _SHORTEST_RUN:
        return boxes
    folded: list[Box] = []
    for is_block, neighbours in groupby(boxes, lambda box: box.role == "module" and (box.subtitle, box.holds)):
        candidates = list(neighbours)
        if not is_block or len(candidates) < _SHORTEST_RUN:
            folded += candidates
            continue
        for _, equals in groupby(candidates, likeness):
            run = list(equals)
            folded += [_repeat(run, within)] if len(run) >= _SHORTEST_RUN else run
    return folded


def fold_preamble(boxes: list[Box], within: str) -> list[Box]:
    """Gathers the weightless steps that come before any submodule, such as those that build a mask.

    In a module that is mostly submodules they would otherwise fill the screen ahead of what matters.
    """
    if len(boxes) <= _SHORTEST_PREAMBLE or not any([box.children and box.parameters for box in boxes]):
        return boxes
    preamble: list[Box] = []
    rest: list[Box] = []
    later: set[Signal] = set()
    for box in boxes:
        is_module = box.role in ("module", "repeat", "hook", "fork") or box.path != within
        # What is done for its effect must not move ahead of anything.
        can_move = not rest or (box.makes and not box.touches)
        if not (is_module or box.parameters or box.flops) and can_move and later.isdisjoint(box.reads):
            preamble.append(box)
        else:
            rest.append(box)
            later.update(box.makes)
    if not _SHORTEST_PREAMBLE <= len(preamble) < sum([box.holds for box in rest]):
        return boxes
    piece = Box("piece", "set-up", key="set-up", path=within).enclose(preamble)
    piece.subtitle = _digest(preamble)
    return [piece, *rest]


def _repeat(run: list[Box], within: str) -> Box:
    """It opens to its first block, which stands for all, and one box for the others."""
    others = _span_of(run[1:], "piece", within, f"{len(run) - 1} more").enclose(run[1:])
    others.key = "others"
    children = run if len(run) == _SHORTEST_RUN else [run[0], others]
    return _span_of(run, "repeat", within, f"{TIMES} {len(run)}").enclose(children)


def _span_of(run: list[Box], role: Role, within: str, badge: str) -> Box:
    first, last = module_title(run[0].path, within), module_title(run[-1].path, within)
    stem = first.rpartition(".")[0]
    title = first if first == last else f"{first} … {last.removeprefix(f'{stem}.')}"
    box = Box(role, title, key=f"{run[0].key}x{len(run)}", path=within)
    box.subtitle, box.badge = run[0].subtitle, badge
    return box


def _digest(boxes: list[Box]) -> str:
    """A few of the things that some boxes are, layers first."""
    ordered = sorted(boxes, key=lambda box: not box.parameters)
    names = list(dict.fromkeys([_noun(box) for box in ordered]))
    return ", ".join(names if len(names) <= 3 else [*names[:3], "…"])


def _add_digest(piece: Box) -> None:
    piece.subtitle = _digest(piece.children or [])


def _noun(box: Box) -> str:
    if box.role == "operator" and box.touches and "" not in box.touches:
        return "state"
    return box.subtitle if box.role in ("module", "repeat") else box.kind.rpartition(":")[2].lower() or box.key


def cut(group: Box, boxes: list[Box]) -> list[Box]:
    """The boxes themselves if they are few enough to draw at once, or else pieces that hold them."""
    if group.role == "if" and len(boxes) > _MOST_BRANCHES:
        kept = _MOST_BRANCHES - 1
        rest = _nest(boxes[kept:], "branches", kept + 1, group.path, (_MOST_BRANCHES, _MOST_BRANCHES))
        return [*boxes[:kept], _piece(rest, "branches", kept + 1, len(boxes), group.path)]
    body = [box for box in boxes if box.role not in ("input", "output")]
    if len(body) <= _LONGEST_GROUP:
        return boxes
    pieces = _nest(body, "steps", 1, group.path, (_PIECE, _MOST_PIECES))
    return [box for box in boxes if box.role == "input"] + pieces + [box for box in boxes if box.role == "output"]


def _nest(boxes: list[Box], noun: str, first: int, path: str, sizes: tuple[int, int]) -> list[Box]:
    """`sizes` are the most boxes in a piece, and the most pieces in a piece of pieces."""
    size, ranges = sizes[0], [(number, number) for number in range(first, first + len(boxes))]
    digests = noun == "steps"
    while len(boxes) > size:
        bounds = _narrow_places(boxes, size)
        ranges = [(ranges[start][0], ranges[end - 1][1]) for start, end in bounds]
        boxes = [_piece(boxes[a:b], noun, *span, path) for (a, b), span in zip(bounds, ranges, strict=True)]
        for piece in boxes if digests else ():
            piece.describe = _add_digest
        size, digests = sizes[1], False
    return boxes


def _piece(boxes: list[Box], noun: str, first: int, last: int, path: str) -> Box:
    return Box("piece", f"{noun} {first} … {last}", key=f"{noun}{first}-{last}", path=path).enclose(boxes)


def _narrow_places(boxes: list[Box], size: int) -> list[tuple[int, int]]:
    """Slices of at most `size`, each ending where the fewest edges pass."""
    last_read: dict[Signal, int] = {signal: index for index, box in enumerate(boxes) for signal in box.reads}
    changes = [0] * (len(boxes) + 1)
    for index, box in enumerate(boxes):
        for signal in box.makes:
            if last_read.get(signal, index) > index:
                changes[index + 1] += 1
                changes[last_read[signal] + 1] -= 1
    passing = list(accumulate(changes))
    bounds, start = [], 0
    while len(boxes) - start > size:
        latest = min(start + size, len(boxes) - max(2, size // 4))
        end = min(range(latest, start + size // 2, -1), key=passing.__getitem__)
        bounds.append((start, end))
        start = end
    return [*bounds, (start, len(boxes))]
