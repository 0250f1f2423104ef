"""Shortens long groups: equal blocks become one run, and what is still too long is cut into pieces."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, groupby
from typing import Final

from jitscope.view.boxes import Box, Signal
from jitscope.view.captions import TIMES, module_title

_SHORTEST_RUN: Final = 3
_LONGEST_GROUP: Final = 120
_PIECE: Final = 48
_MOST_BRANCHES: Final = 4


def fold_runs(boxes: list[Box], within: str, likeness: Callable[[Box], object]) -> list[Box]:
    """`likeness` is equal for two modules that compute the same thing with weights of the same shapes."""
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


def _repeat(run: list[Box], within: str) -> Box:
    """It opens to its first block, which stands for all, and one box for the others."""
    others = _span_of(run[1:], "piece", within, f"{len(run) - 1} more").enclose(run[1:])
    others.key = "others"
    children = run if len(run) == _SHORTEST_RUN else [run[0], others]
    return _span_of(run, "repeat", within, f"{TIMES} {len(run)}").enclose(children)


def _span_of(run: list[Box], role: str, within: str, badge: str) -> Box:
    first, last = module_title(run[0].path, within), module_title(run[-1].path, within)
    stem = first.rpartition(".")[0]
    title = first if first == last else f"{first} … {last.removeprefix(f'{stem}.')}"
    box = Box(role, title, key=f"{run[0].key}x{len(run)}", path=within)
    box.subtitle, box.badge = run[0].subtitle, badge
    return box


def cut(group: Box, boxes: list[Box]) -> list[Box]:
    """The boxes themselves if they are few enough to draw at once, or else pieces that hold them."""
    if group.role == "if":
        return _cut_branches(group, boxes)
    inputs = [box for box in boxes if box.role == "input"]
    outputs = [box for box in boxes if box.role == "output"]
    body = [box for box in boxes if box.role not in ("input", "output")]
    if len(body) <= _LONGEST_GROUP:
        return boxes
    ranges = [(number, number) for number in range(1, len(body) + 1)]
    while len(body) > _PIECE:
        bounds = _narrow_places(body)
        ranges = [(ranges[start][0], ranges[end - 1][1]) for start, end in bounds]
        body = [
            Box("piece", f"steps {first} … {last}", key=f"steps{first}-{last}", path=group.path).enclose(
                body[start:end]
            )
            for (start, end), (first, last) in zip(bounds, ranges, strict=True)
        ]
    return inputs + body + outputs


def _narrow_places(boxes: list[Box]) -> list[tuple[int, int]]:
    """Slices of about a piece's length, each ending where the fewest edges pass."""
    last_read: dict[Signal, int] = {signal: index for index, box in enumerate(boxes) for signal in box.reads}
    changes = [0] * (len(boxes) + 1)
    for index, box in enumerate(boxes):
        for signal in box.makes:
            if last_read.get(signal, index) > index:
                changes[index + 1] += 1
                changes[last_read[signal] + 1] -= 1
    passing = list(accumulate(changes))
    bounds, start = [], 0
    while len(boxes) - start > _PIECE:
        end = min(
            range(min(start + _PIECE, len(boxes) - _PIECE // 4), start + _PIECE // 2, -1), key=passing.__getitem__
        )
        bounds.append((start, end))
        start = end
    return [*bounds, (start, len(boxes))]


def _cut_branches(group: Box, branches: list[Box]) -> list[Box]:
    """Branches stand side by side, so far fewer fit."""
    ranges = [(number, number) for number in range(1, len(branches) + 1)]
    while len(branches) > _MOST_BRANCHES + 1:
        starts = range(0, len(branches), _MOST_BRANCHES + 1)
        ranges = [(ranges[start][0], ranges[start : start + _MOST_BRANCHES + 1][-1][1]) for start in starts]
        branches = [
            Box("piece", f"branches {first} … {last}", key=f"branches{first}-{last}", path=group.path).enclose(
                branches[start : start + _MOST_BRANCHES + 1]
            )
            for start, (first, last) in zip(starts, ranges, strict=True)
        ]
    return branches
