"""Chooses the groups that are open on the first screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from jitscope.view.graph.boxes import Box

_FEWEST: Final = 10
_COMFORTABLE: Final = 36
_MOST: Final = 60
_SMALL: Final = 24
_MOST_CHOICES: Final = 3
"""Each open `if` makes the picture wider."""
_CONTROL: Final = ("if", "loop", "fork", "hook")


def first_screen(root: Box, children_of: Callable[[Box], list[Box]]) -> list[Box]:
    """The groups to open, outer ones first.

    A small graph opens whole. In a larger one, what opens is the chain of groups that are each most of the one
    around, control flow that holds layers, and then the largest groups until there is enough to look at.
    """
    opened: list[Box] = []
    closed: list[Box] = []
    dominant = {root}
    count = choices = 0

    def show(group: Box) -> None:
        nonlocal count
        count += len(children_of(group))
        for child in children_of(group):
            # The other blocks of a run are like the first, so opening them would show nothing new.
            if child.children is not None and group.role != "repeat" and not _is_aside(child, group):
                closed.append(child)
                is_most = child.holds * 2 > group.holds > 0 and child.role != "piece" and not _is_layer(child)
                if group in dominant and (is_most or child.role == "branch" or child.key.startswith("steps1-")):
                    dominant.add(child)

    def room_for(box: Box) -> int:
        if box.key.startswith("branches") or (box.role == "if" and choices >= _MOST_CHOICES):
            return 0
        if box in dominant:
            return _MOST
        if _is_layer(box):
            return _MOST if box.holds == root.holds else 0
        if count < _FEWEST:
            return _MOST - 1
        # The exact picture does not know what is in a call until it opens.
        matters = box.role in _CONTROL and (box.parameters or not root.holds)
        return _COMFORTABLE if matters or 0 < root.holds <= _SMALL else 0

    show(root)
    while closed:
        box = max(closed, key=lambda box: (room_for(box), box.holds, box.parameters))
        room = room_for(box)
        if count >= room:
            break
        groups = _opening_with(box, children_of)
        if count + sum([len(children_of(group)) for group in groups]) <= room:
            opened += groups
            choices += box.role == "if"
            for group in groups:
                show(group)
        closed[:] = [other for other in closed if other not in groups]
    return opened


def _is_aside(box: Box, group: Box) -> bool:
    """A fold, or control flow that holds no layer while its neighbours do, as the checks of a detector's inputs."""
    if box.role == "fold" or box.is_quiet:
        return True
    return not group.holds and box.role in ("if", "loop") and _has_layers(group) and not _has_layers(box)


def _has_layers(group: Box) -> bool:
    pending = [group]
    for box in pending:
        if box.parameters:
            return True
        pending += box.children or ()
    return False


def _is_layer(box: Box) -> bool:
    """One of PyTorch's own layers is known by its name, and its insides are mostly checks."""
    return box.category == "layer"


def _opening_with(box: Box, children_of: Callable[[Box], list[Box]]) -> list[Box]:
    """An `if` is no use without its branches, nor a run without its first block."""
    children = children_of(box)
    if box.role == "repeat":
        return [box, children[0]]
    return [box, *[child for child in children if child.role == "branch" and child.children is not None]]
