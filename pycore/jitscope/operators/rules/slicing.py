"""Views of a part of a tensor: one index, a slice, sliding windows or a diagonal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from jitscope.ir.abstract import Element, Shape, Size, Unknown
from jitscope.operators.rules.element_functions import as_integer
from jitscope.operators.rules.elements import only_value, taken
from jitscope.operators.rules.extremes import in_shape, part_of
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import (
    holds,
    positive,
    require,
)
from jitscope.operators.rules.size_arithmetic import (
    divided,
    divided_up,
    exceeds,
    larger,
    minus,
    reaches,
    smaller,
    times,
    total,
)
from jitscope.operators.rules.support import (
    Maybe,
    Tensor,
    axis,
    count,
    known,
    like,
    ranked_from,
    replaced,
    resized,
    size_at,
)
from jitscope.sizes import Context, Formula, Integer

_OPEN_END: Final = 2**62


def check_index(context: Context, index: Size, size: Size, at: int) -> None:
    if type(index) is int and type(size) is int and -size <= index < size:
        return
    complaint, reason = "reads index {} of dimension {}, which has size {}", "expects an index within the dimension"
    for test in (exceeds(size, index), reaches(total(size, index), 0)):
        require(context, test, complaint, index, at, size, reason=reason)


def _part(x: Tensor, shape: Shape, at: int, start: Size, step: Size, values: Sequence[Element] | None = None) -> Tensor:
    return part_of(x, shape, at, start, step) if x.counters and values is None else Tensor(x.dtype, shape, values)


@rule("select select_copy", is_view=True)
def select(context: Context, x: Tensor, /, dim: int, index: Size) -> Tensor:
    shape = ranked_from(x, 1)
    at = axis(dim, len(shape))
    check_index(context, index, shape[at], at)
    if x.extremes is not None:
        return in_shape(
            part_of(x, replaced(shape, at, 1), at, _from_front(context, index, shape[at]), 1), replaced(shape, at)
        )
    return Tensor(x.dtype, replaced(shape, at), taken(x, at, [index]) if isinstance(index, int) else None)


def _from_front(context: Context, index: Size, size: Size) -> Size:
    """A negative index counts from the end."""
    is_negative = holds(context, exceeds(0, index))
    return total(
        index, times(size, smaller(1, larger(minus(0, index), 0)) if is_negative is None else int(is_negative))
    )


def _slice_length(context: Context, size: Size, start: Integer | None, end: Integer | None) -> Size:
    # An open end is saved as the largest integer.
    first = 0 if start is None or holds(context, reaches(-_OPEN_END, start)) else _from_front(context, start, size)
    last = size if end is None or holds(context, reaches(end, _OPEN_END)) else _from_front(context, end, size)
    length = smaller(smaller(minus(last, first), last), smaller(minus(size, first), size))
    return larger(context.simplify(length), 0)


@rule("slice slice_copy", is_view=True)
def slice_(
    context: Context, x: Tensor, /, dim: int, start: Maybe[Integer | None], end: Maybe[Integer | None], step: Size
) -> Tensor:
    shape = ranked_from(x, 1)
    at = axis(dim, len(shape))
    size = shape[at]
    positive(context, step, "step")
    if size is None or isinstance(start, Unknown) or isinstance(end, Unknown) or step is None:
        return Tensor(x.dtype, replaced(shape, at, None))
    if isinstance(size, Formula) or isinstance(start, Formula) or isinstance(end, Formula) or isinstance(step, Formula):
        first = 0 if start is None else larger(_from_front(context, start, size), 0)
        return _part(
            x, replaced(shape, at, divided_up(_slice_length(context, size, start, end), step)), at, first, step
        )
    # len() of a range is limited to 32 bits in WebAssembly.
    kept = range(*slice(start, end, step).indices(size))
    length = max(0, -((kept.start - kept.stop) // step))
    return _part(x, replaced(shape, at, length), at, kept.start, step, taken(x, at, kept))


@rule("narrow narrow_copy", is_view=True)
def narrow(context: Context, x: Tensor, /, dim: int, start: Tensor, length: Size) -> Tensor:
    size, index = size_at(x, dim), as_integer(only_value(start))
    first = _from_front(context, index, size)
    complaint = "takes {} from index {} of a dimension of size {}"
    for test in (reaches(first, 0), reaches(length, 0), reaches(size, total(first, length))):
        reason = "expects the elements that it takes to exist"
        require(context, test, complaint, count(length, "element"), index, size, reason=reason)
    if x.values is not None and isinstance(first, int) and isinstance(length, int):
        return slice_(context, x, dim, first, first + length, 1)
    shape = resized(x, dim, length).shape
    return _part(x, shape, axis(dim, len(shape)), first, 1) if shape else like(x)


@rule("unfold unfold_copy", is_view=True)
def unfold(context: Context, x: Tensor, dim: int, size: Size, step: Size, /) -> Tensor:
    shape = known(x.shape)
    at, length = axis(dim, len(shape)), size_at(x, dim)
    positive(context, step, "step")
    require(context, reaches(length, size), "expects a size of at least {} in dimension {}, got {}", size, at, length)
    if not shape:
        return Tensor(x.dtype, (size,))
    return Tensor(x.dtype, (*replaced(shape, at, total(divided(minus(length, size), step), 1)), size))


@rule("diagonal diagonal_copy linalg_diagonal", is_view=True)
def diagonal(x: Tensor, /, offset: Size, dim1: int, dim2: int) -> Tensor:
    shape = ranked_from(x, 2)
    a, b = axis(dim1, len(shape)), axis(dim2, len(shape))
    length = larger(0, smaller(total(shape[a], smaller(offset, 0)), minus(shape[b], larger(offset, 0))))
    return Tensor(x.dtype, (*[size for at, size in enumerate(shape) if at not in (a, b)], length))
