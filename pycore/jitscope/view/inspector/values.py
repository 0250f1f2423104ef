"""The whole text of a checkpoint's entry, and a plot if it is a series of numbers."""

from __future__ import annotations

from math import isfinite
from typing import TYPE_CHECKING, Final

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.readers.tree import Entry, scalar_text

if TYPE_CHECKING:
    from jitscope.view.protocol.weights import Plot

_STRETCHES: Final = 400
_MOST_PLOTTED: Final = 1_000_000
_MOST_READ_SCALARS: Final = 10_000


def whole_text(entry: Entry) -> str:
    """A string is itself. A container has a line for each value in it, and for each of its own tensors."""
    if isinstance(entry.value, str):
        return entry.value
    if not entry.count:
        return entry.whole_text
    lines, skip, room = [], len(entry.path) + bool(entry.parent), limits.RECORD_BYTES
    for inner in entry.walk():
        value = inner.value
        if inner.count or (isinstance(value, Tensor) and inner.parent is not entry):
            continue
        is_scalar = isinstance(value, Tensor) and _is_scalar(value) and isinstance(entry.value, list | tuple)
        text = scalar_text(value) if isinstance(value, Tensor) and is_scalar else inner.whole_text
        lines.append(f"{inner.path[skip:]}: {text}")
        if (room := room - len(lines[-1])) < 0:
            raise Error("this entry's shared values unfold to more text than the limit allows")
    return "\n".join(lines)


def _is_scalar(tensor: Tensor) -> bool:
    return tensor.numel == 1 and tensor.has_data


def plot(entry: Entry) -> Plot | None:
    numbers = _series(entry)
    finite = [(place, float(number)) for place, number in enumerate(numbers) if isfinite(number)]
    if len(numbers) < 3 or not finite:
        return None
    step = -(-len(finite) // _STRETCHES)
    points = {finite[0], finite[-1]}
    for start in range(0, len(finite), step):
        stretch = sorted(finite[start : start + step], key=lambda point: point[1])
        points |= {stretch[0], stretch[-1]}
    return {"count": len(numbers), "points": sorted(points), "skipped": len(numbers) - len(finite)}


def _series(entry: Entry) -> list[float]:
    """Empty unless all are real numbers. People also append a loss without calling `item()`."""
    value = entry.value
    if isinstance(value, Tensor):
        is_series = len(value.shape) == 1 and value.has_data and value.numel <= _MOST_PLOTTED
        items = value.flat() if is_series else []
    else:
        items = entry.values() if entry.is_sequence and entry.count <= _MOST_PLOTTED else []
        if len(items) <= _MOST_READ_SCALARS:
            items = [item.flat()[0] if isinstance(item, Tensor) and _is_scalar(item) else item for item in items]
    is_real = all([type(item) is float or (type(item) is int and abs(item) < 1 << 1000) for item in items])
    return items if is_real else []
