"""Bounds the nesting and sharing of an unpickled value, so that later code can walk it without care."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.pickle.objects import PickledObject

_CONTAINERS = frozenset({tuple, list, dict, set, PickledObject})
_IN_PROGRESS = (0, 1)


def _parts(value: Any) -> Collection[Any]:
    if type(value) is dict:
        return [*value, *value.values()]
    if type(value) is PickledObject:
        return (value.args, value.state, value.items, value.entries)
    parts: Collection[Any] = value
    return parts


def check_structure(root: object, check_sharing: bool) -> dict[int, Any]:
    """Returns a dict whose keys are the ids of the containers reached. A cycle counts as one value."""
    measured: dict[int, tuple[int, int]] = {}
    """Each container's height, and its number of values when unfolded into a tree."""
    above: list[tuple[int, Any, int, int]] = []
    key, parts, height, size, gained = 0, iter([root]), 0, 0, 0
    while True:
        for part in parts:
            if type(part) not in _CONTAINERS or not part:
                continue
            known = measured.get(id(part))
            if known is None:
                above.append((key, parts, height, size))
                inner = _parts(part)
                key, parts, height, size = id(part), iter(inner), 0, len(inner)
                measured[key] = _IN_PROGRESS
                if len(above) > limits.NESTING:
                    raise _too_deep()
                break
            height = max(height, known[0])
            if check_sharing:
                size += known[1]
                gained += known[1]
                if gained > limits.PICKLE_SHARING:
                    raise Error(f"its shared parts unfold to more than the limit of {limits.PICKLE_SHARING:,} values")
        else:
            if not above:
                return measured
            if height >= limits.NESTING:
                raise _too_deep()
            inner_height, inner_size = measured[key] = height + 1, size
            key, parts, height, size = above.pop()
            size += inner_size
            if inner_height > height:
                height = inner_height


def _too_deep() -> Error:
    return Error(f"its values are nested deeper than the limit of {limits.NESTING}")


def dismantle(made: list[Any], reached: dict[int, Any]) -> None:
    """Frees the containers not reached one by one: freeing a long chain at once overflows WebAssembly's stack.

    Mutable containers are emptied first. A tuple is made after its items, so freeing in reverse order never recurses.
    """
    for value in made:
        if type(value) is tuple or id(value) in reached:
            continue
        if type(value) is PickledObject:
            value.args, value.state, value.items, value.entries = (), None, None, None
        else:
            value.clear()
    value = None
    while made:
        made.pop()
