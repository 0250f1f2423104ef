"""Follows the range of a tensor of positions that is too large, or too symbolic, to keep its values."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Final

from jitscope.ir.abstract import MAX_VALUES, Extremes, Shape, Size, product
from jitscope.operators.rules.dtypes import DType
from jitscope.operators.rules.element_functions import (
    Compute,
    as_integer,
    clamped,
    floored,
    floored_remainder,
    subtracted_from,
)
from jitscope.operators.rules.size_arithmetic import divided, is_empty, larger, minus, reaches, smaller, times, total
from jitscope.operators.rules.support import Ints, Tensor

_LIMITS: Final = {"int64": 2**63, "int32": 2**31, "float64": 2**53, "float32": 2**24}
"""The dtypes that keep extremes, and below what each holds a whole number exactly."""
_SIGNS: Final[dict[Compute, tuple[int, int]]] = {operator.add: (1, 1), operator.sub: (1, -1), subtracted_from: (-1, 1)}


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


def shuffled(x: Tensor, shape: Shape | None) -> Tensor:
    """Each of the same values at least once, in any order."""
    extremes = extremes_of(x) if x.counters else None
    return ranged(x.dtype, shape, extremes and Extremes(extremes.first, extremes.last))


def together(tensors: Sequence[Tensor], dtype: DType, shape: Shape) -> Tensor:
    """All the values of several tensors."""
    ends: list[Size] = []
    for x in tensors:
        extremes = extremes_of(x)
        if extremes is None or is_empty(x.shape) is not False:
            return Tensor(dtype, shape)
        ends += _ascending(extremes)
    return ranged(dtype, shape, Extremes(reduce(smaller, ends[::2]), reduce(larger, ends[1::2])))


def _ascending(extremes: Extremes) -> tuple[Size, Size]:
    first, last, axis, step = extremes
    if axis is not None and isinstance(step, int):
        return (first, last) if step >= 0 else (last, first)
    return smaller(first, last), larger(first, last)


def combined(compute: Compute, operands: Sequence[Tensor], dtype: DType, shape: Shape | None) -> Tensor:
    """The result of a pointwise function. Both extremes must occur in it, or a valid index would be refused."""
    ranges: list[Extremes] = []
    for x in operands:
        extremes = extremes_of(x)
        if extremes is None:
            return Tensor(dtype, shape)
        ranges.append(extremes)
    varying = [at for at, each in enumerate(ranges) if each.first != each.last] or [0]
    if len(varying) == 2 and compute in (operator.add, operator.sub, subtracted_from):
        signs = _SIGNS[compute]
        return ranged(dtype, shape, _sum(*[_affine(each, sign, 0) for each, sign in zip(ranges, signs, strict=True)]))
    if len(varying) > 1:
        return Tensor(dtype, shape)
    at = varying[0]
    found = _with_numbers(compute, ranges[at], at, [each.first for each in ranges[:at] + ranges[at + 1 :]])
    return Tensor(dtype, shape) if found is None else spread_over(operands[at], dtype, shape, found)


def _affine(x: Extremes, scale: Size, shift: Size) -> Extremes:
    first, last = [total(times(end, scale), shift) for end in (x.first, x.last)]
    return Extremes(first, last, x.axis, times(x.step, scale))


def _sum(a: Extremes, b: Extremes) -> Extremes | None:
    """Along different dimensions, as in relative positions, every value of one meets every value of the other."""
    if a.axis is None or b.axis is None or a.axis == b.axis:
        return None
    low, high = [total(*ends) for ends in zip(_ascending(a), _ascending(b), strict=True)]
    return Extremes(low, high)


def _with_numbers(compute: Compute, x: Extremes, at: int, numbers: list[Size]) -> Extremes | None:
    """`x` is the operand at this place, and each of the others has one value throughout."""
    if compute is operator.neg:
        return _affine(x, -1, 0)
    if compute is operator.mul:
        return _affine(x, numbers[0], 0)
    if compute in _SIGNS:
        return _affine(x, _SIGNS[compute][at], times(_SIGNS[compute][1 - at], numbers[0]))
    ends = [x.first, x.last]
    if compute in (min, max):
        ends = [(smaller if compute is min else larger)(end, numbers[0]) for end in ends]
    elif compute is clamped and at == 0:
        ends = [smaller(larger(end, numbers[0]), numbers[1]) for end in ends]
    elif at != 0 or not numbers or reaches(numbers[0], 1) is not True:
        return None
    elif compute is floored:
        ends = [divided(end, numbers[0]) for end in ends]
    elif compute is floored_remainder and x.axis is not None and (x.first, x.step) == (0, 1):
        ends = [0, smaller(x.last, minus(numbers[0], 1))]
    else:
        return None
    return Extremes(ends[0], ends[1])
