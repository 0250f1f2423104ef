"""Follows the range of a tensor of positions that is too large, or too symbolic, to keep its values."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from jitscope.ir.abstract import MAX_VALUES, Extremes, Shape, Size, product
from jitscope.operators.rules.dtypes import DType
from jitscope.operators.rules.element_functions import Compute, as_integer
from jitscope.operators.rules.size_arithmetic import minus, times, total
from jitscope.operators.rules.support import Ints, Tensor

_LIMITS: Final = {"int64": 2**63, "int32": 2**31, "float64": 2**53, "float32": 2**24}
"""The dtypes that keep extremes, and below what each holds a whole number exactly."""


def ranged(dtype: DType, shape: Shape | None, extremes: Extremes | None) -> Tensor:
    """A tensor with these extremes, if its dtype holds them."""
    if extremes is None or dtype not in _LIMITS or shape is None:
        return Tensor(dtype, shape)
    for end in (extremes.first, extremes.last):
        if end is None or (isinstance(end, int) and abs(end) >= _LIMITS[dtype]):
            return Tensor(dtype, shape)
    return Tensor(dtype, shape, None, extremes)


def from_integers(dtype: str, shape: Ints, values: Sequence[int]) -> Tensor:
    """A saved tensor of integers: with its values if it is small, and else with its extremes."""
    if len(values) <= MAX_VALUES:
        return Tensor(dtype, shape, values)
    return ranged(dtype, shape, _measured(shape, values))


def _measured(shape: Shape, values: Sequence[int]) -> Extremes:
    low, high = min(values), max(values)
    if low != high and len(values) in shape:
        step = values[1] - values[0]
        if all([b - a == step for a, b in pairwise(values)]):
            return Extremes(values[0], values[-1], shape.index(len(values)) - len(shape), step)
    return Extremes(low, high)


def extremes_of(x: Tensor) -> Extremes | None:
    values = x.values
    if not values or x.shape is None:
        return x.extremes
    sizes = [as_integer(value) for value in values]
    numbers = [int(size) for size in sizes if isinstance(size, int)]
    if len(numbers) == len(sizes):
        return _measured(x.shape, numbers)
    return Extremes(sizes[0], sizes[0]) if len(sizes) == 1 and sizes[0] is not None else None


def progression(dtype: DType, shape: Shape, axis: int, first: Size, step: Size) -> Tensor:
    """Its values start at `first` and go up by `step` along one dimension, which is counted from the end."""
    last = total(first, times(minus(shape[axis], 1), step))
    return ranged(dtype, shape, Extremes(first, last, axis, step))


def spread_over(x: Tensor, dtype: DType, shape: Shape | None, extremes: Extremes | None = None) -> Tensor:
    """The same values, broadcast or repeated to fill a shape."""
    extremes = extremes or extremes_of(x)
    if extremes and extremes.axis is not None and shape and x.shape and shape[extremes.axis] != x.shape[extremes.axis]:
        extremes = Extremes(extremes.first, extremes.last)
    return ranged(dtype, shape, extremes)


def in_shape(x: Tensor, shape: Shape | None) -> Tensor:
    """The same values in the same order."""
    extremes = extremes_of(x)
    if extremes is None or extremes.axis is None or x.shape is None or shape is None:
        return ranged(x.dtype, shape, extremes)
    size, inner = x.shape[extremes.axis], product(x.shape[extremes.axis :])
    axes = [at for at in range(-len(shape), 0) if shape[at] == size and product(shape[at:]) == inner]
    return ranged(x.dtype, shape, extremes._replace(axis=axes[0] if axes and inner is not None else None))


def in_order(x: Tensor, shape: Shape, order: Sequence[int]) -> Tensor:
    extremes = x.extremes
    if extremes is not None and extremes.axis is not None:
        extremes = extremes._replace(axis=order.index(extremes.axis + len(order)) - len(order))
    return ranged(x.dtype, shape, extremes)


def part_of(x: Tensor, shape: Shape, at: int, start: Size, step: Size) -> Tensor:
    """A slice of one dimension, which has this shape."""
    extremes = extremes_of(x)
    if extremes is None or (extremes.axis is None and extremes.first != extremes.last and shape != x.shape):
        return Tensor(x.dtype, shape)
    if extremes.axis != at - len(shape):
        return ranged(x.dtype, shape, extremes)
    first = total(extremes.first, times(start, extremes.step))
    return progression(x.dtype, shape, at - len(shape), first, times(step, extremes.step))


def combined(compute: Compute, a: Tensor, b: Tensor, dtype: DType, shape: Shape | None) -> Tensor:
    """A sum, difference or product, of which one operand has the same value throughout."""
    left = extremes_of(a)
    right = left and extremes_of(b)
    if left is None or right is None or compute not in (operator.add, operator.sub, operator.mul):
        return Tensor(dtype, shape)
    signs = (1, -1 if compute is operator.sub else 1)
    if right.first != right.last:
        a, left, right, signs = b, right, left, signs[::-1]
    if right.first != right.last:
        return Tensor(dtype, shape)
    scale, shift = (right.first, 0) if compute is operator.mul else (signs[0], times(signs[1], right.first))
    first, last = [total(times(end, scale), shift) for end in (left.first, left.last)]
    return spread_over(a, dtype, shape, Extremes(first, last, left.axis, times(left.step, scale)))
