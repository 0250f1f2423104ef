"""A tensor's statistics, histogram and values. Its data is read a block at a time."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Final

from jitscope.formats.tensors.tensor import Tensor
from jitscope.readers.tree import scalar_text
from jitscope.view.graph.captions import tensor_text

if TYPE_CHECKING:
    from jitscope.view.protocol.session import Fact, Histogram, TensorDetails, TensorValues, ValueRow

QUICK: Final = 2_500_000
"""This many values take about half a second in the browser."""
_BLOCK: Final = 1 << 17
_SAMPLE: Final = 1 << 18
_HISTOGRAM_VALUES: Final = 1 << 16
_BINS: Final = 40


def size_text(size: int) -> str:
    scaled = float(size)
    for unit in ("B", "KiB", "MiB", "GiB"):
        if scaled < 999.5:
            return f"{scaled:.3g} {unit}"
        scaled /= 1024
    return f"{scaled:,.2f} TiB"


class _Summary:
    """NaN and infinity are counted apart, and left out of all else."""

    def __init__(self) -> None:
        self.count = self.zeros = self.nans = self.infinities = 0
        self.low, self.high = math.inf, -math.inf
        self.mean = 0.0
        self.spread = 0.0
        """The root of the summed squares of distances from the mean."""
        self.kept: list[float] = []

    def add(self, values: list[Any], keep_every: int) -> None:
        if values and isinstance(values[0], complex):
            values = [math.hypot(value.real, value.imag) for value in values]
        total = sum(values)
        if not math.isfinite(total):
            finite = list(filter(math.isfinite, values))
            nans = sum(map(math.isnan, values))
            self.nans += nans
            self.infinities += len(values) - len(finite) - nans
            values, total = finite, math.nan
        if not values:
            return
        count, before = len(values), self.count
        low, high = min(values), max(values)
        mean = total / count if math.isfinite(total) else sum([value / count for value in values])
        mean = min(max(mean, low), high)
        self.count += count
        between = (mean - self.mean) * math.sqrt(before * count / self.count) if before else 0.0
        self.spread = math.hypot(self.spread, math.dist(values, [mean] * count), between)
        self.mean += (mean - self.mean) * (count / self.count)
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.zeros += values.count(0)
        self.kept += values[::keep_every]

    def facts(self, dtype: str) -> list[Fact]:
        total = self.count + self.nans + self.infinities
        facts = []
        if self.count:
            deviation = self.spread / math.sqrt(self.count)
            facts = [("Minimum", _number(self.low, 6)), ("Maximum", _number(self.high, 6))]
            facts += [("Mean", _number(self.mean, 6)), ("Deviation", _number(deviation, 6))]
        share = 100 * self.zeros / total
        facts.append(("Zeros", f"{min(share, 99.9) if self.zeros < total else share:.3g}%"))
        if "float" in dtype or "complex" in dtype:
            facts.append(("NaN", f"{self.nans:,}"))
        return [*facts, ("Infinite", f"{self.infinities:,}")] if self.infinities else facts

    def histogram(self) -> Histogram:
        ordered = sorted(self.kept)
        low, high = self.low + 0, self.high + 0
        bins = min(_BINS, high - low + 1) if isinstance(low, int) and isinstance(high, int) else _BINS
        edges = [low / bins * (bins - index) + high / bins * index for index in range(1, bins)]
        bounds = [0, *[bisect_left(ordered, edge) for edge in edges], len(ordered)]
        return {"low": low, "high": high, "counts": [end - start for start, end in pairwise(bounds)]}


def describe(tensor: Tensor, most: int | None) -> TensorDetails:
    """A tensor of more than `most` values is sampled, and the answer says so."""
    facts = [("Type", tensor.dtype), ("Shape", tensor_text(None, tensor.shape))]
    facts += [("Values", f"{tensor.numel:,}"), ("Size", size_text(tensor.nbytes))]
    if tensor.layout != "strided":
        facts.append(("Layout", tensor.layout))
    if tensor.device != "cpu":
        facts.append(("Saved from", tensor.device))
    if (quantization := tensor.quantization) is not None:
        scale, zero_point, axis = quantization
        how = f"scale {scale:.6g}, zero point {zero_point}" if isinstance(scale, float) else f"by channel, axis {axis}"
        facts.append(("Quantized", how))
    if not tensor.has_data or tensor.numel == 0:
        return {"facts": facts, "note": "The file holds no values for this tensor."}

    summary, notes = _Summary(), []
    if tensor.element_type.number < 0:
        notes.append("jitscope does not know this type, and reads its bits as unsigned integers.")
    if tensor.numel == 1:
        facts.append(("Value", scalar_text(tensor)))
    is_sampled = most is not None and tensor.numel > most
    blocks = iter([tensor.sample(min(most, _SAMPLE))]) if most is not None and is_sampled else _blocks(tensor)
    count = min(most or 0, _SAMPLE) if is_sampled else tensor.numel
    # An odd stride does not fall into step with rows whose length is a power of two.
    keep_every = count // _HISTOGRAM_VALUES | 1
    for block in blocks:
        summary.add(block, keep_every)
    read = summary.count + summary.nans + summary.infinities
    if is_sampled:
        notes.append(f"These figures come from a sample of {read:,} values.")
    if "complex" in tensor.dtype:
        notes.append("The figures describe absolute values.")
    details: TensorDetails = {"facts": facts + (summary.facts(tensor.dtype) if read else []), "isSampled": is_sampled}
    if summary.low < summary.high and summary.kept:
        details["histogram"] = summary.histogram()
    return {**details, "note": " ".join(notes)} if notes else details


def values(tensor: Tensor, row: int, column: int, rows: int, columns: int) -> TensorValues:
    """A vector is one column, and any other tensor is rows as long as its last dimension."""
    outer, width = (tensor.shape[:-1], tensor.shape[-1]) if len(tensor.shape) > 1 else (tensor.shape, 1)
    height = math.prod(outer) if tensor.has_data and width else 0
    numbers = range(row, min(height, row + rows))
    length = max(0, min(columns, width - column))
    leading = [] if _can_slice(tensor) or not numbers else tensor.flat(numbers[-1] * width + column + length)
    table: list[ValueRow] = []
    for number in numbers:
        index = _unravel(number, outer)
        if _can_slice(tensor):
            step = tensor.strides[-1] if tensor.strides else 1
            start = sum([place * stride for place, stride in zip(index, tensor.strides, strict=False)])
            found = _line(tensor, start + column * step, length, step)
        else:
            found = leading[number * width + column : number * width + column + length]
        table.append({"index": ",".join(map(str, index)), "values": [_number(value, 5) for value in found]})
    return {"rows": table, "rowCount": height, "columnCount": width}


def _can_slice(tensor: Tensor) -> bool:
    """Whether a value means the same wherever in the tensor it lies."""
    is_by_channel = tensor.quantization is not None and tensor.quantization.axis is not None
    return tensor.layout == "strided" and not is_by_channel and tensor.element_type.per_byte == 1


def _line(tensor: Tensor, start: int, length: int, step: int) -> list[Any]:
    view = copy(tensor)
    view.shape, view.strides, view.offset = (length,), (step,), tensor.offset + start
    return view.flat()


def _blocks(tensor: Tensor) -> Iterator[list[Any]]:
    """All the values, in any order."""
    expected = 1
    for stride, size in sorted(zip(tensor.strides, tensor.shape, strict=True)):
        expected = expected * size if size == 1 or stride == expected else -1
    if not _can_slice(tensor) or expected != tensor.numel:
        yield tensor.flat()
        return
    for start in range(0, tensor.numel, _BLOCK):
        yield _line(tensor, start, min(_BLOCK, tensor.numel - start), 1)


def _unravel(number: int, shape: tuple[int, ...]) -> list[int]:
    index = []
    for size in reversed(shape):
        number, place = divmod(number, size)
        index.append(place)
    return index[::-1]


def _number(value: Any, digits: int) -> str:
    return str(value) if isinstance(value, int) else f"{value:.{digits}g}"
