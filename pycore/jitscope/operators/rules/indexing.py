# mypy: ignore-errors
"""Operators that read or write the elements named by a tensor of indices or a mask."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, format_shape
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.elements import count_nonzero, integers, taken
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Maybe,
    RejectedError,
    Tensor,
    agree,
    axis,
    broadcast,
    broadcast_pair,
    count,
    known,
    like,
    ranked,
    replaced,
    size_at,
    total,
)
from jitscope.operators.rules.views import check_index


def check_indices(indices: Tensor) -> None:
    if dtypes.category(indices.dtype) in (dtypes.FLOATING, dtypes.COMPLEX):
        raise RejectedError(f"expects integer indices, got {indices.dtype}")


def _values_at(x: Tensor, at: int, index: Tensor) -> list[bool | int | float | None] | None:
    numbers = integers(index)
    if numbers is None or x.values is None:
        return None
    for number in numbers:
        check_index(number, size_at(x, at), at)
    return taken(x, at, numbers)


@rule("index _unsafe_index", keeps_dtype=True)
def index(x: Tensor, indices: list[Tensor | None], /) -> Tensor:
    """The indices are broadcast together, and take the place of the indexed dimensions if those are adjacent."""
    shape = known(x.shape)
    indexed: list[int] = []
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
                    agree(shape[at + offset], size, f"a mask of size {{}} for dimension {at + offset}")
            common = broadcast_pair(common, (count_nonzero(item),) if is_mask else known(item.shape))
            indexed += range(at, at + width)
        at += width
    if not indexed:
        return like(x)
    rest = [size for at, size in enumerate(shape) if at not in indexed]
    place = indexed[0] if indexed[-1] - indexed[0] + 1 == len(indexed) else 0
    only = indices[indexed[0]] if len(indexed) == 1 else None
    values = _values_at(x, place, only) if only is not None and only.dtype != "uint8" else None
    return Tensor(x.dtype, (*rest[:place], *common, *rest[place:]), values)


@rule("index_select", keeps_dtype=True)
def index_select(x: Tensor, /, dim: int, index: Tensor) -> Tensor:
    check_indices(index)
    shape = known(x.shape)
    if not shape:
        return like(x)
    at = axis(dim, len(shape))
    return Tensor(x.dtype, replaced(shape, at, index.numel), _values_at(x, at, index))


@rule("gather")
def gather(x: Tensor, /, dim: Maybe[int], index: Tensor) -> Tensor:
    if index.numel != 0 and index.numel is not None:
        check_indices(index)
        if x.shape is not None and index.shape is not None and (len(x.shape) or 1) != (len(index.shape) or 1):
            given = f"{format_shape(x.shape)} and {format_shape(index.shape)}"
            raise RejectedError(f"expects input and indices of the same rank, got {given}")
    return Tensor(x.dtype, index.shape, _values_at(x, 0, index) if x.rank == 1 else None)


@rule("take")
def take(x: Tensor, index: Tensor, /) -> Tensor:
    return Tensor(x.dtype, index.shape)


@rule("take_along_dim", keeps_dtype=True)
def take_along(x: Tensor, index: Tensor, /, dim: int | None) -> Tensor:
    if dim is None:
        return Tensor(x.dtype, (index.numel,))
    shape = known(x.shape)
    if not shape:
        return take(x, index)
    return Tensor(x.dtype, broadcast_pair(replaced(shape, axis(dim, len(shape)), 1), ranked(index, len(shape))))


@rule(
    """index_put _index_put_impl _unsafe_index_put index_add index_copy index_fill index_reduce put scatter
    scatter_add scatter_reduce select_scatter slice_scatter diagonal_scatter as_strided_scatter embedding_renorm"""
)
def overwrite(x: Tensor, /) -> Tensor:
    return like(x)


@rule("masked_select")
def masked_select(x: Tensor, mask: Tensor, /) -> Tensor:
    return Tensor(x.dtype, (count_nonzero(mask) if broadcast([x, mask]) == mask.shape else None,))


@rule("nonzero argwhere")
def nonzero(x: Tensor, /) -> Tensor:
    return Tensor("int64", (count_nonzero(x), x.rank))


@rule("nonzero_static")
def nonzero_static(x: Tensor, /, size: Size) -> Tensor:
    return Tensor("int64", (size, x.rank))


@rule("one_hot")
def one_hot(x: Tensor, classes: Size, /) -> Tensor:
    check_indices(x)
    return Tensor("int64", None if x.shape is None else (*x.shape, None if classes == -1 else classes))


@rule("bucketize")
def bucketize(self: Tensor, out_int32: bool) -> Tensor:
    return Tensor("int32" if out_int32 else "int64", self.shape)


rule("searchsorted")(bucketize)


@rule("isin")
def is_in(elements: Tensor, /) -> Tensor:
    return Tensor("bool", elements.shape)


@rule("embedding", keeps_dtype=True)
def embedding(weight: Tensor, indices: Tensor, /) -> Tensor:
    check_indices(indices)
    rows, width = ranked(weight, 2, what="weight")
    highest = max(integers(indices) or [-1])
    if rows is not None and highest >= rows:
        raise RejectedError(f"expects indices below {rows}, got {highest}")
    return Tensor(weight.dtype, (*known(indices.shape), width))


@rule("embedding_bag _embedding_bag _embedding_bag_forward_only", keeps_dtype=True)
def embedding_bag(weight: Tensor, indices: Tensor, offsets: Tensor, /, include_last_offset: bool = False) -> Tensor:
    """The other results are scratch space for the backward pass, and their sizes depend on the kernel."""
    check_indices(indices)
    bags = total(offsets.numel, -include_last_offset)
    return Tensor(weight.dtype, (bags, ranked(weight, 2, what="weight")[1]))
