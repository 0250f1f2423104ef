"""Computes the values of small tensors, exactly as their dtype would hold them or not at all."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from typing import Final

from jitscope.ir.abstract import MAX_VALUES, Element, Extremes, Ratio, Shape, Size, UnknownValueError, product
from jitscope.operators.rules.dtypes import DType
from jitscope.operators.rules.element_functions import Compute, as_integer, on_formulas, toward_zero
from jitscope.operators.rules.extremes import ranged
from jitscope.operators.rules.requirements import holds
from jitscope.operators.rules.size_arithmetic import differs
from jitscope.operators.rules.support import Ints, Tensor, replaced
from jitscope.sizes import NO_CONTEXT, Context, Formula

_RANGES: Final = {
    "uint8": range(256),
    **{f"int{bits}": range(-(2 ** (bits - 1)), 2 ** (bits - 1)) for bits in (8, 16, 32, 64)},
}
_FLOAT32: Final = struct.Struct("f")


def stored(value: Element, dtype: DType) -> Element:
    """The value after a cast. Unknown where it would overflow, or where the dtype's rounding is not modelled."""
    if value is None or dtype is None:
        return None
    if isinstance(value, (Formula, Ratio)):
        return _stored_formula(value if isinstance(value, Ratio) else Ratio(value), dtype)
    if dtype == "bool":
        return bool(value)
    try:
        if dtype in _RANGES:
            return int(value) if int(value) in _RANGES[dtype] else None
        if math.isnan(value):
            return None
        if dtype == "float32":
            return float(_FLOAT32.unpack(_FLOAT32.pack(value))[0])
    except (OverflowError, ValueError):
        return None
    return float(value) if dtype == "float64" else None


def _stored_formula(value: Ratio, dtype: str) -> Element:
    """A size is taken to fit in 24 bits, and a product of sizes in 53."""
    numerator = value.numerator
    is_product = len(next(iter(numerator.terms))) > 1
    if dtype == "int64" or (dtype == "int32" and not is_product):
        return numerator if value.denominator == 1 else toward_zero(numerator, value.denominator)
    if dtype == "float64" or (dtype == "float32" and not is_product):
        return value
    return holds(NO_CONTEXT, differs(numerator, 0)) if dtype == "bool" else None


def holding(dtype: DType, shape: Shape | None, values: Sequence[Element] | None) -> Tensor:
    """A tensor of these values, cast to its dtype."""
    if values is None or shape is None or len(values) > MAX_VALUES:
        return Tensor(dtype, shape)
    cast = [stored(value, dtype) for value in values]
    return Tensor(dtype, shape, None if cast and cast.count(None) == len(cast) else cast)


def small(shape: Shape | None) -> Ints | None:
    """The shape, if it is known and a tensor of it may keep its values."""
    if shape is None:
        return None
    sizes = tuple([size for size in shape if isinstance(size, int)])
    return sizes if len(sizes) == len(shape) and math.prod([size or 1 for size in sizes]) <= MAX_VALUES else None


def filled(dtype: DType, shape: Shape | None, value: Element) -> Tensor:
    sizes = small(shape)
    if sizes is not None:
        return Tensor(dtype, shape, [stored(value, dtype)] * math.prod(sizes))
    number = as_integer(stored(value, dtype))
    return ranged(dtype, shape, Extremes(number, number))


def only_value(x: Tensor) -> Element:
    values = x.values
    return values[0] if values is not None and len(values) == 1 else None


def integers(x: Tensor) -> list[int] | None:
    """The values, if all are known integers."""
    values = x.values
    if values is None:
        return None
    found = [value for value in values if type(value) is int]
    return found if len(found) == len(values) else None


def strides_of(sizes: Ints) -> list[int]:
    return [math.prod(sizes[at + 1 :]) for at in range(len(sizes))]


def picked(values: Sequence[Element], offsets: Sequence[Sequence[int]]) -> list[Element]:
    """The values at every sum of one offset from each dimension, in row-major order."""
    places = [0]
    for steps in offsets:
        places = [place + step for place in places for step in steps]
    return [values[place] for place in places]


def expanded(x: Tensor, shape: Shape | None) -> Sequence[Element] | None:
    """The values of a tensor that is broadcast to a shape."""
    values = x.values
    if values is None or x.shape == shape:
        return values
    sizes, goal = small(x.shape), small(shape)
    if sizes is None or goal is None:
        return None
    sizes = (1,) * (len(goal) - len(sizes)) + sizes
    strides = strides_of(sizes)
    return picked(values, [[at % sizes[d] * strides[d] for at in range(goal[d])] for d in range(len(goal))])


def taken(x: Tensor, at: int, indices: Sequence[int]) -> list[Element] | None:
    """The values at some indices of one dimension."""
    values = x.values
    if values is None or (sizes := small(x.shape)) is None or small(replaced(sizes, at, len(indices))) is None:
        return None
    offsets = [[index * stride for index in range(size)] for size, stride in zip(sizes, strides_of(sizes), strict=True)]
    offsets[at] = [offsets[at][index] for index in indices]
    return picked(values, offsets)


def permuted(x: Tensor, order: Sequence[int]) -> list[Element] | None:
    values = x.values
    if values is None or (sizes := small(x.shape)) is None:
        return None
    strides = strides_of(sizes)
    return picked(values, [[index * strides[at] for index in range(sizes[at])] for at in order])


def joined(tensors: Sequence[Tensor], at: int, shape: Shape) -> list[Element] | None:
    """The values of a concatenation of this shape."""
    if all([x.values is None for x in tensors]) or (sizes := small(shape)) is None:
        return None
    rows = math.prod(sizes[:at])
    result: list[Element] = []
    for row in range(rows):
        for x in tensors:
            numel = product(x.shape or ())
            if not isinstance(numel, int):
                return None
            width = numel // rows
            result += (x.values or [None] * numel)[row * width : (row + 1) * width]
    return result


def mapped(
    context: Context, compute: Compute, operands: Sequence[Tensor], shape: Shape | None, dtype: DType
) -> list[Element] | None:
    """The function of each element of the operands, which are first broadcast and cast to the dtype."""
    for operand in operands:
        if operand.values is None:
            return None
    columns = [expanded(operand, shape) for operand in operands]
    if None in columns:
        return None
    results: list[Element] = []
    for row in zip(*[column or () for column in columns], strict=True):
        cast = [stored(value, dtype) for value in row]
        try:
            if has_formula(cast):
                results.append(on_formulas(context, compute, cast))
            else:
                results.append(None if None in cast else compute(*cast))
        except (UnknownValueError, ZeroDivisionError, OverflowError):
            results.append(None)
    return results


def has_formula(values: Sequence[Element]) -> bool:
    return any([isinstance(value, (Formula, Ratio)) for value in values])


def count_nonzero(context: Context, x: Tensor, shape: Shape | None = None) -> Size:
    """How many elements are not zero, once the tensor is broadcast to `shape` if that is given."""
    values = x.values if shape is None else expanded(x, shape)
    if values is None or None in values or has_formula(values):
        return context.fresh(0, x.numel if shape is None else product(shape))
    return sum([bool(value) for value in values])
