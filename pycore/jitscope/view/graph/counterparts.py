"""Finds a box again: by an id from an older link, or from another picture of the same function."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Call, Node
    from jitscope.view.graph.boxes import Box
    from jitscope.view.graph.picture import Picture

_Trail: TypeAlias = "tuple[Node, ...]"
"""The nodes of the calls that lead to a box, and then its own. Each is of its function's shared graph."""

_GATHERING: Final = r"~.*|.+x\d+(~\d+)?|others"
"""The name of a fold, of a run, or of the rest of a run."""


class Found(NamedTuple):
    box: Box
    is_same: bool
    """False if it is only the nearest."""


def by_name(picture: Picture, id_: str) -> Found:
    """Folds and runs come and go with the inputs and the release, so the id and the picture may each lack some."""
    if (box := picture.find(id_)) is not None:
        return Found(box, is_same=True)
    found = Found(picture.root, is_same=True)
    for name in id_.split("/"):
        group = found.box
        while group.role == "fold" or _is_run(group):
            group = picture.around(group)
        if (inner := _child(picture, found.box, name) or _child(picture, group, name)) is not None:
            found = Found(inner, is_same=True)
        elif re.fullmatch(_GATHERING, name):
            found = Found(found.box, is_same=False)
        else:
            return Found(found.box, is_same=False)
    return found


def _is_run(box: Box) -> bool:
    return box.role == "repeat" or (box.role == "piece" and box.key == "others")


def _child(picture: Picture, group: Box, name: str) -> Box | None:
    boxes = picture.children(group)
    near = list(boxes)
    for box in near:
        if box.name == name:
            return box
        if box.role == "fold" or _is_run(box):
            near += picture.children(box)
    return next((box for box in boxes if box.former_name == name), None)


class Counterparts:
    """Leads from the boxes of one picture to those of another, opening only the calls on the way."""

    def __init__(self, function: Function, source: Picture, target: Picture) -> None:
        self._function = function
        self._source = source
        self._target = target
        self._boxes: dict[_Trail, Box] = {}
        self._first_within: dict[_Trail, Box] = {}
        self._entered: set[Box] = set()
        self._shared: dict[Function, dict[Node, Node]] = {}

    def find(self, box: Box) -> Found:
        if not box.id:
            return Found(self._target.root, is_same=True)
        if trail := self._trail(self._source, box):
            found = self._follow(trail)
            if found.is_same or found.box.id:
                return found
        around = self.find(self._source.around(box))
        if not trail and around.is_same and (named := _child(self._target, around.box, box.name)) is not None:
            return Found(named, is_same=named.role == box.role)
        inner = box
        while not self._trail(self._source, inner) and (held := [b for b in self._source.children(inner) if b.holds]):
            inner = held[0]
        first = self._follow(self._trail(self._source, inner)).box
        return Found(first if first.id else around.box, is_same=False)

    def _follow(self, trail: _Trail) -> Found:
        nearest = self._target.root
        for length in range(1, len(trail) + 1):
            self._enter(nearest)
            nearest = self._boxes.get(trail[:length]) or self._first_within.get(trail[:length]) or nearest
        # A module of one operator has no box but the operator's.
        return Found(nearest, is_same=trail in self._boxes or (trail in self._first_within and bool(nearest.subtitle)))

    def _enter(self, group: Box) -> None:
        if group in self._entered:
            return
        self._entered.add(group)
        pending = self._target.children(group)[::-1]
        while pending:
            box = pending.pop()
            trail = self._trail(self._target, box)
            if trail:
                self._boxes.setdefault(trail, box)
            for length in range(1, len(trail)):
                self._first_within.setdefault(trail[:length], box)
            if not trail or (box.call is None and box.callee is None):
                pending += reversed(self._target.children(box))

    def _trail(self, picture: Picture, box: Box) -> _Trail:
        if box.call is not None:
            is_own = box.call.caller is not None and box.call.function is not box.call.caller.function
            return _sites(box.call) if is_own else ()
        if box.node is None or box.role == "error":
            return ()
        if box.node.template is not None:
            return (*_sites(box.node.call), box.node.template)
        trail, node = [], box.node
        while box.id:
            box = picture.around(box)
            if box.callee is not None and box.node is not None:
                trail.append(self._as_shared(box.callee, node))
                node = box.node
        return (self._as_shared(self._function, node), *trail[::-1])

    def _as_shared(self, function: Function, node: Node) -> Node:
        if function not in self._shared:
            self._shared[function] = dict(zip(function.graph.walk(), function.shared_graph.walk(), strict=False))
        return self._shared[function].get(node, node)


def _sites(call: Call | None) -> _Trail:
    calls = call.chain() if call is not None else []
    return tuple([c.site for c in calls if c.site and c.caller and c.function is not c.caller.function])
