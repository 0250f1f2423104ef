# mypy: ignore-errors
"""Reductions, running totals, sorting and counting."""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Final

from jitscope.ir.abstract import Element, Shape, Size, Unknown
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, DType, accumulated, chosen, to_float, to_real
from jitscope.operators.rules.elements import Compute, holding, integers, permuted
from jitscope.operators.rules.pointwise import Result, apply
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Ints,
    Maybe,
    Pair,
    RejectedError,
    Tensor,
    Triple,
    at_least,
    axis,
    broadcast,
    broadcast_pair,
    divided,
    known,
    like,
    ranked,
    replaced,
    resized,
    size_at,
    times,
    total,
    with_indices,
)


def reduced(shape: Shape | None, dim: Maybe[Ints | None], keepdim: Maybe[bool]) -> Shape | None:
    """No dimensions, be it `None` or an empty list, means all of them."""
    if isinstance(keepdim, Unknown):
        return None
    if isinstance(dim, Unknown):
        return (None,) * len(shape) if keepdim and shape is not None else None
    if shape is None:
        return None if dim or keepdim else ()
    axes = [axis(one, len(shape)) for one in dim] if dim else range(len(shape))
    return tuple([1 if at in axes else size for at, size in enumerate(shape) if keepdim or at not in axes])


def _folded(x: Tensor, dim: Maybe[Ints | None], fold: Compute | None, dtype: DType) -> list[Element] | None:
    if fold is None or not x.values or None in x.values or x.shape is None or isinstance(dim, Unknown):
        return None
    if fold in (sum, math.prod) and not (dtypes.is_integral(x.dtype) and dtype == "int64"):
        return None  # Rounding would depend on the order of the additions.
    rank = len(x.shape)
    axes = sorted({axis(one, rank) for one in dim}) if dim and rank else list(range(rank))
    values = known(permuted(x, [at for at in range(rank) if at not in axes] + axes))
    width = math.prod([x.shape[at] or 0 for at in axes])
    return [fold(values[start : start + width]) for start in range(0, len(values), width)]


def _truth(dtype: DType) -> DType:
    return dtype if dtype in ("uint8", None) else "bool"


_REDUCTIONS: Final[list[tuple[str, Result, Compute | None]]] = [
    ("sum nansum", accumulated, sum),
    ("prod", accumulated, math.prod),
    ("amax max_values", lambda dtype: dtype, max),
    ("amin min_values", lambda dtype: dtype, min),
    ("mean nanmean", lambda dtype: dtype, None),
    ("logsumexp special_logsumexp", to_float, None),
    ("argmax argmin count_nonzero", lambda _: "int64", None),
]


def _reduction(names: str, result: Result, fold: Compute | None) -> None:
    @rule(names)
    def reduce(
        x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False, dtype: Cast = None
    ) -> Tensor:
        goal = chosen(dtype, result(x.dtype))
        return holding(goal, reduced(x.shape, dim, keepdim), _folded(x, dim, fold, goal))


def _logical(name: str, fold: Compute) -> None:
    @rule(name)
    def test(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Tensor:
        if dim == ():
            return Tensor(_truth(x.dtype), x.shape)
        return holding(_truth(x.dtype), reduced(x.shape, dim, keepdim), _folded(x, dim, fold, "bool"))


def _extreme(name: str, fold: Callable[..., Element]) -> None:
    @rule(name)
    def of_two(a: Tensor, /, other: Tensor) -> Tensor:
        return apply([a, other], compute=fold)

    @rule(name)
    def of_one(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
        return with_indices(holding(x.dtype, reduced(x.shape, dim, keepdim), _folded(x, dim, fold, x.dtype)))


for _row in _REDUCTIONS:
    _reduction(*_row)
_logical("all", all)
_logical("any", any)
_extreme("max", max)
_extreme("min", min)


@rule("median nanmedian mode kthvalue")
def pick(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
    return with_indices(Tensor(x.dtype, reduced(x.shape, dim, keepdim)))


@rule("aminmax _aminmax")
def both_extremes(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
    shape = reduced(x.shape, dim, keepdim)
    return Tensor(x.dtype, shape), Tensor(x.dtype, shape)


@rule("std var std_mean var_mean")
def spread(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
    shape = reduced(x.shape, dim, keepdim)
    return Tensor(to_real(x.dtype), shape), Tensor(x.dtype, shape)


@rule("norm frobenius_norm nuclear_norm linalg_norm linalg_vector_norm linalg_matrix_norm")
def norm(x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False, dtype: Cast = None) -> Tensor:
    return Tensor(to_real(chosen(dtype, x.dtype)), reduced(x.shape, dim, keepdim))


@rule("norm_except_dim", keeps_dtype=True)
def norm_except(x: Tensor, /, dim: int) -> Tensor:
    if dim == -1:
        return Tensor(x.dtype, ())
    ones = (1,) * known(x.rank)
    return Tensor(x.dtype, replaced(ones, axis(dim, len(ones)), size_at(x, dim)))


@rule("quantile nanquantile", keeps_dtype=True)
def quantile(x: Tensor, q: Tensor, /, dim: Ints | None, keepdim: bool) -> Tensor:
    return Tensor(x.dtype, known(q.shape) + known(reduced(x.shape, dim, keepdim)))


@rule("sum_to_size")
def sum_to_size(x: Tensor, shape: Shape, /) -> Tensor:
    result = Tensor(None if dtypes.is_integral(x.dtype) and x.dtype != "int64" else x.dtype, shape)
    result.share_memory(x)
    return result


@rule("trace")
def trace(x: Tensor, /) -> Tensor:
    return Tensor(accumulated(x.dtype), ())


@rule("dist")
def distance(a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(to_real(dtypes.promote([a, b])), ())


@rule("cosine_similarity")
def cosine_similarity(a: Tensor, b: Tensor, /, dim: Maybe[Ints]) -> Tensor:
    return Tensor(dtypes.promote([a, b]), reduced(broadcast([a, b]), dim, False))


@rule("pairwise_distance")
def pairwise_distance(a: Tensor, b: Tensor, /, keepdim: Maybe[bool]) -> Tensor:
    return Tensor(to_real(to_float(dtypes.promote([a, b]))), reduced(broadcast([a, b]), (-1,), keepdim))


@rule("cdist _cdist_forward", keeps_dtype=True)
def all_distances(a: Tensor, b: Tensor, /) -> Tensor:
    left, right = at_least(a, 2), at_least(b, 2)
    return Tensor(a.dtype, (*broadcast_pair(left[:-2], right[:-2]), left[-2], right[-2]))


@rule("pdist _pdist_forward")
def distances_within(x: Tensor, /) -> Tensor:
    rows = ranked(x, 2)[0]
    return Tensor(x.dtype, (divided(times(rows, total(rows, -1)), 2),))


@rule("cumsum")
def running_sum(x: Tensor, /, dtype: Cast = None) -> Tensor:
    goal = chosen(dtype, accumulated(x.dtype))
    numbers = integers(x) if x.rank == 1 and goal == "int64" else None
    return holding(goal, x.shape, None if numbers is None else list(accumulate(numbers)))


@rule("cumprod")
def running_product(x: Tensor, /, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, accumulated(x.dtype)), x.shape)


@rule("sort msort cummax cummin")
def sort(x: Tensor, /) -> Pair:
    return with_indices(like(x))


@rule("argsort")
def argsort(x: Tensor, /) -> Tensor:
    return Tensor("int64", x.shape)


@rule("topk", keeps_dtype=True)
def top(x: Tensor, /, k: Size, dim: int) -> Pair:
    size = size_at(x, dim)
    if k is not None and size is not None and not 0 <= k <= size:
        raise RejectedError(f"cannot take the top {k} of {size}")
    return with_indices(resized(x, dim, k))


@rule("diff")
def differences(x: Tensor, /, n: int, dim: int, prepend: Tensor | None, append: Tensor | None) -> Tensor:
    parts = [part for part in (prepend, x, append) if part is not None] if n else [x]
    size = total(*[size_at(part, dim) for part in parts], -n)
    return Tensor(dtypes.promote_all(parts), resized(x, dim, None if size is None else max(size, 0)).shape)


@rule("_unique _unique2 unique_consecutive unique_dim unique_dim_consecutive", keeps_dtype=True)
def unique(
    x: Tensor, /, dim: int | None = None, return_inverse: Maybe[bool] = False, return_counts: Maybe[bool] = False
) -> Triple:
    counts = Tensor("int64", (None,) if return_counts is True else None)
    if dim is None:
        return Tensor(x.dtype, (None,)), Tensor("int64", x.shape if return_inverse is True else None), counts
    if x.shape is None or x.shape == ():
        return Tensor(x.dtype), Tensor("int64"), Tensor("int64")
    return resized(x, dim, None), Tensor("int64", (size_at(x, dim),) if return_inverse is True else None), counts


@rule("bincount")
def bincount(_: Tensor, /, weights: Tensor | None) -> Tensor:
    return Tensor("int64" if weights is None else None, (None,))


@rule("histc")
def histogram(x: Tensor, /, bins: Size) -> Tensor:
    return Tensor(x.dtype, (bins,))


@rule("histogram")
def histogram_with_edges(x: Tensor, /, bins: Size) -> Pair:
    return Tensor(x.dtype, (bins,)), Tensor(x.dtype, (total(bins, 1),))


@rule("histogram")
def histogram_between(x: Tensor, /, bins: Tensor) -> Pair:
    return histogram_with_edges(x, total(bins.numel, -1))


@rule("trapz trapezoid")
def integral(y: Tensor, /, dim: Ints, x: Tensor | None = None) -> Tensor:
    shape = y.shape if x is None or x.rank == 1 else broadcast([y, x]) if x.rank == y.rank else None
    return Tensor(to_float(dtypes.promote([y, x or y])), reduced(shape, dim, False))
