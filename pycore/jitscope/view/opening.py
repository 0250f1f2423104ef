"""Chooses the groups that are open on the first screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from jitscope.view.boxes import Box

_FEWEST: Final = 10
_COMFORTABLE: Final = 32
_MOST: Final = 60
_CONTROL: Final = ("if", "loop", "fork", "hook")


def first_screen(root: Box, children_of: Callable[[Box], list[Box]]) -> list[Box]:
    """The groups to open, outer ones first.

    A small graph opens whole. In a larger one, what opens is the group that is most of the graph, control flow
    that is in plain sight, and then the largest groups until there is enough to look at.
    """
    opened: list[Box] = []
    closed = [box for box in children_of(root) if box.children is not None]
    count = len(children_of(root))
    is_small = 0 < root.holds <= _COMFORTABLE - _FEWEST

    def room_for(box: Box) -> int:
        if count < _FEWEST:
            return _MOST
        is_most = box.holds * 2 > root.holds > 0 and box.role != "piece"
        return _MOST if is_most else _COMFORTABLE if is_small or box.role in _CONTROL else 0

    while closed:
        box = max(closed, key=lambda box: (room_for(box), _is_first_piece(box), box.holds, box.parameters))
        if count >= room_for(box):
            break
        closed.remove(box)
        groups = _opening_with(box, children_of)
        inside = [child for group in groups for child in children_of(group)]
        if count + len(inside) <= room_for(box):
            count += len(inside)
            opened += groups
            # The other blocks of a run are like the first, so opening them would show nothing new.
            closed += [
                child
                for group in groups
                for child in children_of(group)
                if child.children is not None and child not in groups and group.role != "repeat"
            ]
    return opened


def _is_first_piece(box: Box) -> bool:
    return box.role == "piece" and box.key.startswith("steps1-")


def _opening_with(box: Box, children_of: Callable[[Box], list[Box]]) -> list[Box]:
    """An `if` is no use without its branches, nor a run without its first block."""
    children = children_of(box)
    if box.role == "repeat":
        return [box, children[0]]
    return [box, *[child for child in children if child.role == "branch" and child.children is not None]]
