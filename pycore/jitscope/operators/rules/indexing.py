"""Operators that read or write the elements named by a tensor of indices or a mask."""

from __future__ import annotations

from contextlib import suppress

from jitscope.ir.abstract import Element, Shape, Size, Unknown, UnknownValueError, format_shape
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.elements import count_nonzero, integers, taken
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import (
    agree,
    broadcast,
    broadcast_pair,
    decided,
    fits,
    has_one_each,
    holds,
    positive,
    requested,
    require,
    same_shape,
)
from jitscope.operators.rules.size_arithmetic import either, exceeds, fails, is_empty, reaches, total
from jitscope.operators.rules.slicing import check_index, diagonal, select, slice_
from jitscope.operators.rules.support import (
    Maybe,
    RejectedError,
    Tensor,
    axis,
    count,
    known,
    like,
    ranked,
    replaced,
    resized,
    size_at,
)
from jitscope.sizes import Context, Formula, Integer


def check_indices(indices: Tensor) -> None:
    if dtypes.category(indices.dtype) in (dtypes.FLOATING, dtypes.COMPLEX):
        raise RejectedError(f"expects integer indices, got {indices.dtype}")


def _values_at(context: Context, x: Tensor, at: int, index: Tensor) -> list[Element] | None:
    numbers = integers(index)
    if numbers is None or x.values is None:
        return None
    for number in numbers:
        check_index(context, number, size_at(x, at), at)
    return taken(x, at, numbers) if x.shape else None


@rule("index _unsafe_index", keeps_dtype=True)
def index(context: Context, x: Tensor, indices: list[Tensor | None], /) -> Tensor:
    """The indices are broadcast together, and take the place of the indexed dimensions if those are adjacent."""
    shape = known(x.shape)
    indexed: list[int] = []
    positions: list[tuple[int, Tensor]] = []
    common: Shape = ()
    at = 0
    for item in indices:
        is_mask = item is not None and known(item.dtype) in ("bool", "uint8")
        width = known(item.rank) if item is not None and is_mask else 1
        if at + width > len(shape):
            raise RejectedError(f"has too many indices for a tensor with {count(len(shape), 'dimension')}")
        if item is not None:
            check_indices(item)
            if is_mask:
                if not width:
                    return Tensor(x.dtype)
                for offset, size in enumerate(known(item.shape)):
                    agree(context, shape[at + offset], size, f"a mask of size {{}} for dimension {at + offset}")
            else:
                positions.append((at, item))
            common = broadcast_pair(context, common, (count_nonzero(context, item),) if is_mask else known(item.shape))
            indexed += range(at, at + width)
        at += width
    if not indexed:
        return like(x)
    rest = [size for at, size in enumerate(shape) if at not in indexed]
    place = indexed[0] if indexed[-1] - indexed[0] + 1 == len(indexed) else 0
    for at, item in positions:
        # Where nothing is read, PyTorch refuses only an index into a size of 0.
        if holds(context, is_empty(common if shape[at] == 0 else (*common, *rest))) is False:
            _check_range(context, item, shape[at], at)
    only = indices[indexed[0]] if len(indexed) == 1 else None
    values = _values_at(context, x, place, only) if only is not None and only.dtype != "uint8" else None
    return Tensor(x.dtype, (*rest[:place], *common, *rest[place:]), values)


@rule("index_select", keeps_dtype=True)
def index_select(context: Context, x: Tensor, /, dim: int, index: Tensor) -> Tensor:
    check_indices(index)
    shape = known(x.shape)
    if not shape:
        agree(context, 1, index.numel, "{} index for a tensor without dimensions")
        return like(x)
    at = axis(dim, len(shape))
    _check_range(context, index, shape[at], at)
    return Tensor(x.dtype, replaced(shape, at, index.numel), _values_at(context, x, at, index))


def _outermost(context: Context, index: Tensor) -> list[Size]:
    """Those of its known values that have to be checked against a size."""
    if (extremes := index.extremes) is not None:
        is_filled = decided(context, fails(is_empty(index.shape)), "checks indices only if there are any")
        return [extremes.last, extremes.first] if is_filled else []
    numbers = [value for value in index.values or () if type(value) is int]
    formulas: list[Size] = [value for value in index.values or () if isinstance(value, Formula)]
    return [max(numbers), min(numbers), *formulas] if numbers else formulas


def _check_range(context: Context, index: Tensor, size: Size, at: int) -> None:
    for number in _outermost(context, index):
        check_index(context, number, size, at)


def _within(context: Context, index: Tensor, x: Tensor, skipped: Maybe[int] | None, what: str) -> None:
    """Checks that the indices are no larger than the tensor in any dimension but one."""
    if isinstance(skipped, Unknown) or not index.shape or not x.shape or len(index.shape) != len(x.shape):
        return
    for at, (size, limit) in enumerate(zip(index.shape, x.shape, strict=True)):
        if skipped is None or at != axis(skipped, len(x.shape)):
            test = either(reaches(limit, size), is_empty(index.shape))
            require(context, test, "expects indices no larger than its {}, got {} and {}", what, index.shape, x.shape)


@rule("gather")
def gather(context: Context, x: Tensor, /, dim: Maybe[int], index: Tensor) -> Tensor:
    if holds(context, is_empty(index.shape)) is False:
        check_indices(index)
        if x.shape is not None and index.shape is not None and (len(x.shape) or 1) != (len(index.shape) or 1):
            given = f"{format_shape(x.shape)} and {format_shape(index.shape)}"
            raise RejectedError(f"expects input and indices of the same rank, got {given}")
    _within(context, index, x, dim, "input")
    if x.shape and isinstance(dim, int):
        _check_range(context, index, size_at(x, dim), dim)
    return Tensor(x.dtype, index.shape, _values_at(context, x, 0, index) if x.rank == 1 else None)


@rule("take")
def take(context: Context, x: Tensor, index: Tensor, /) -> Tensor:
    _check_range(context, index, x.numel, 0)
    return Tensor(x.dtype, index.shape)


@rule("take_along_dim", keeps_dtype=True)
def take_along(context: Context, x: Tensor, index: Tensor, /, dim: int | None) -> Tensor:
    if dim is None:
        return Tensor(x.dtype, (take(context, x, index).numel,))
    shape = known(x.shape)
    if not shape:
        return take(context, x, index)
    return Tensor(
        x.dtype, broadcast_pair(context, replaced(shape, axis(dim, len(shape)), 1), ranked(index, len(shape)))
    )


@rule("scatter scatter_add scatter_reduce")
def scatter(context: Context, x: Tensor, /, dim: Maybe[int], index: Tensor, src: Tensor | None = None) -> Tensor:
    _within(context, index, x, dim, "input")
    for other in (x, src):
        if other is not None and other.shape and index.shape and holds(context, is_empty(index.shape)) is False:
            ranked(index, len(other.shape), what="indices")
    if src is not None:
        _within(context, index, src, None, "source")
    if x.shape and isinstance(dim, int):
        _check_range(context, index, size_at(x, dim), dim)
    return like(x)


@rule("index_put _index_put_impl _unsafe_index_put")
def put_at_indices(context: Context, x: Tensor, indices: Maybe[list[Tensor | None]], source: Tensor, /) -> Tensor:
    if not isinstance(indices, Unknown) and source.shape is not None:
        with suppress(UnknownValueError):
            target = known(index(context, x, indices).shape)
            # Leading sizes of 1 are dropped from the source.
            fits(context, source, (1,) * (len(source.shape) - len(target)) + target)
    return like(x)


@rule("index_add index_copy index_reduce")
def put_along(context: Context, x: Tensor, /, dim: Maybe[int], index: Tensor, source: Tensor) -> Tensor:
    if x.shape and source.shape and not isinstance(dim, Unknown):
        same_shape(context, resized(x, dim, index.numel).shape, source.shape, "a source with a slice for each index")
        _check_range(context, index, size_at(x, dim), dim)
    elif source.shape == ():
        agree(context, 1, index.numel, "{} index for a source without dimensions")
    return like(x)


def _scattered(context: Context, x: Tensor, source: Tensor, part: Tensor) -> Tensor:
    same_shape(context, part.shape, source.shape, "a source of the shape that it overwrites")
    return like(x)


@rule("select_scatter")
def put_selected(context: Context, x: Tensor, source: Tensor, /, dim: Maybe[int], index: Size) -> Tensor:
    return (
        like(x)
        if x.shape is None or isinstance(dim, Unknown)
        else _scattered(context, x, source, select(context, x, dim, index))
    )


@rule("slice_scatter")
def put_slice(
    context: Context,
    x: Tensor,
    source: Tensor,
    /,
    dim: Maybe[int],
    start: Maybe[Integer | None],
    end: Maybe[Integer | None],
    step: Size,
) -> Tensor:
    if x.shape is None or isinstance(dim, Unknown):
        return like(x)
    return _scattered(context, x, source, slice_(context, x, dim, start, end, step))


@rule("diagonal_scatter")
def put_diagonal(
    context: Context, x: Tensor, source: Tensor, /, offset: Size, dim1: Maybe[int], dim2: Maybe[int]
) -> Tensor:
    if x.shape is None or isinstance(dim1, Unknown) or isinstance(dim2, Unknown):
        return like(x)
    return _scattered(context, x, source, diagonal(x, offset, dim1, dim2))


@rule("put")
def put_flat(context: Context, x: Tensor, index: Tensor, source: Tensor, /) -> Tensor:
    agree(context, index.numel, source.numel, "{} values, one for each index")
    _check_range(context, index, x.numel, 0)
    return like(x)


@rule("index_fill")
def fill_along(context: Context, x: Tensor, /, dim: Maybe[int], index: Tensor) -> Tensor:
    if not isinstance(dim, Unknown):
        _check_range(context, index, size_at(x, dim), dim)
    return like(x)


@rule("as_strided_scatter embedding_renorm")
def overwrite(x: Tensor, /) -> Tensor:
    return like(x)


@rule("masked_select")
def masked_select(context: Context, x: Tensor, mask: Tensor, /) -> Tensor:
    shape = broadcast(context, [x, mask])
    return Tensor(x.dtype, (context.fresh() if shape is None else count_nonzero(context, mask, shape),))


@rule("nonzero argwhere")
def nonzero(context: Context, x: Tensor, /) -> Tensor:
    return Tensor("int64", (count_nonzero(context, x), x.rank))


@rule("nonzero_static")
def nonzero_static(x: Tensor, /, size: Size) -> Tensor:
    return Tensor("int64", (size, x.rank))


@rule("one_hot")
def one_hot(context: Context, x: Tensor, classes: Size, /) -> Tensor:
    check_indices(x)
    is_given = classes != -1
    classes = positive(context, requested(context, classes), "number of classes") if is_given else context.fresh(1)
    for number in _outermost(context, x):
        require(
            context, exceeds(classes, number) if is_given else True, "expects classes below {}, got {}", classes, number
        )
        require(context, reaches(number, 0), "expects classes that are not negative, got {}", number)
    return Tensor("int64", None if x.shape is None else (*x.shape, classes))


@rule("bucketize")
def bucketize(self: Tensor, out_int32: bool) -> Tensor:
    return Tensor("int32" if out_int32 else "int64", self.shape)


@rule("searchsorted")
def search_sorted(
    context: Context, sorted_sequence: Tensor, self: Tensor, out_int32: bool, sorter: Tensor | None
) -> Tensor:
    rows = sorted_sequence.shape
    if rows is not None and len(rows) > 1 and self.shape:
        same_shape(context, rows[:-1], self.shape[:-1], "one row of values for each sorted row")
    if sorter is not None:
        same_shape(context, rows, sorter.shape)
    return bucketize(self, out_int32)


@rule("isin")
def is_in(elements: Tensor, /) -> Tensor:
    return Tensor("bool", elements.shape)


def _table_width(context: Context, weight: Tensor, indices: Tensor) -> Size:
    check_indices(indices)
    rows, width = ranked(weight, 2, what="weight")
    for number in _outermost(context, indices):
        require(context, exceeds(rows, number), "expects indices below {}, got {}", rows, number)
        require(context, reaches(number, 0), "expects indices that are not negative, got {}", number)
    return width


@rule("embedding", keeps_dtype=True)
def embedding(context: Context, weight: Tensor, indices: Tensor, /) -> Tensor:
    width = _table_width(context, weight, indices)
    return Tensor(weight.dtype, (*known(indices.shape), width))


@rule("embedding_bag _embedding_bag _embedding_bag_forward_only", keeps_dtype=True)
def embedding_bag(
    context: Context,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    /,
    per_sample_weights: Tensor | None,
    include_last_offset: bool = False,
) -> Tensor:
    """The other results are scratch space for the backward pass, and their sizes depend on the kernel."""
    has_one_each(context, per_sample_weights, indices.numel, "a weight for each of {} indices")
    return Tensor(weight.dtype, (total(offsets.numel, -include_last_offset), _table_width(context, weight, indices)))
