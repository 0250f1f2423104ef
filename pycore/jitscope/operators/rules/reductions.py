"""Reductions, running totals, sorting and counting."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Final

from jitscope.ir.abstract import Element, Extremes, Shape, Size, Unknown, product
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, DType, accumulated, chosen, to_float, to_real
from jitscope.operators.rules.element_functions import Compute, as_integer
from jitscope.operators.rules.elements import has_formula, holding, permuted, small
from jitscope.operators.rules.extremes import extremes_of, progression, ranged
from jitscope.operators.rules.pointwise import Result, apply
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import (
    agree,
    broadcast,
    broadcast_pair,
    fits,
    has_one_each,
    holds,
    not_empty,
    positive,
    require,
    same_shape,
)
from jitscope.operators.rules.size_arithmetic import divided, larger, minus, reaches, smaller, times, total
from jitscope.operators.rules.support import (
    Ints,
    Maybe,
    Pair,
    Tensor,
    Triple,
    axis,
    known,
    like,
    ranked,
    ranked_from,
    replaced,
    resized,
    size_at,
    some,
    with_indices,
)
from jitscope.sizes import Context

_ON_SIZES: Final[dict[Compute, Compute]] = {
    sum: lambda sizes: total(*sizes),
    math.prod: product,
    max: lambda sizes: functools.reduce(larger, sizes),
    min: lambda sizes: functools.reduce(smaller, sizes),
}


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
    if (
        fold is None
        or not x.values
        or None in x.values
        or (shape := small(x.shape)) is None
        or isinstance(dim, Unknown)
    ):
        return None
    if fold in (sum, math.prod) and not (dtypes.is_integral(x.dtype) and dtype == "int64"):
        return None  # Rounding would depend on the order of the additions.
    if has_formula(x.values):
        if fold not in _ON_SIZES or not dtypes.is_integral(x.dtype):
            return None
        fold = _ON_SIZES[fold]
    rank = len(shape)
    axes = sorted({axis(one, rank) for one in dim}) if dim and rank else list(range(rank))
    values = known(permuted(x, [at for at in range(rank) if at not in axes] + axes))
    width = math.prod([shape[at] for at in axes])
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
    ("argmax argmin", lambda _: "int64", None),
    ("count_nonzero", lambda _: "int64", None),
]


def _check_choice(context: Context, x: Tensor, dim: Maybe[Ints | None]) -> None:
    """There is no largest of no elements."""
    if x.shape and not isinstance(dim, Unknown):
        not_empty(context, tuple([size_at(x, one) for one in dim]) if dim else x.shape)


def _reduction(names: str, result: Result, fold: Compute | None) -> None:
    chooses = fold in (max, min) or names.startswith("arg")

    @rule(names)
    def reduce(
        context: Context, x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False, dtype: Cast = None
    ) -> Tensor:
        if chooses:
            _check_choice(context, x, dim)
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
    def of_two(context: Context, a: Tensor, /, other: Tensor) -> Tensor:
        return apply(context, [a, other], compute=fold)

    @rule(name)
    def of_one(context: Context, x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
        _check_choice(context, x, dim)
        return with_indices(holding(x.dtype, reduced(x.shape, dim, keepdim), _folded(x, dim, fold, x.dtype)))


for _row in _REDUCTIONS:
    _reduction(*_row)
_logical("all", all)
_logical("any", any)
_extreme("max", max)
_extreme("min", min)


@rule("median nanmedian mode kthvalue")
def pick(
    context: Context, x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False, k: Size = 1
) -> Pair:
    if x.shape is not None and isinstance(dim, tuple):
        for size in [size_at(x, one) for one in dim]:
            require(context, reaches(size, positive(context, k, "k")), "expects a size of at least {}, got {}", k, size)
    return with_indices(Tensor(x.dtype, reduced(x.shape, dim, keepdim)))


@rule("aminmax _aminmax")
def both_extremes(context: Context, x: Tensor, /, dim: Maybe[Ints | None] = None, keepdim: Maybe[bool] = False) -> Pair:
    _check_choice(context, x, dim)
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
def sum_to_size(context: Context, x: Tensor, shape: Shape, /) -> Tensor:
    result = Tensor(None if dtypes.is_integral(x.dtype) and x.dtype != "int64" else x.dtype, shape)
    fits(context, result, x.shape)
    result.share_memory(x)
    return result


@rule("trace")
def trace(x: Tensor, /) -> Tensor:
    return Tensor(accumulated(x.dtype), ())


@rule("dist")
def distance(context: Context, a: Tensor, b: Tensor, /) -> Tensor:
    broadcast(context, [a, b])
    return Tensor(to_real(dtypes.promote([a, b])), ())


@rule("cosine_similarity")
def cosine_similarity(context: Context, a: Tensor, b: Tensor, /, dim: Maybe[Ints]) -> Tensor:
    return Tensor(dtypes.promote([a, b]), reduced(broadcast(context, [a, b]), dim, False))


@rule("pairwise_distance")
def pairwise_distance(context: Context, a: Tensor, b: Tensor, /, keepdim: Maybe[bool]) -> Tensor:
    return Tensor(to_real(to_float(dtypes.promote([a, b]))), reduced(broadcast(context, [a, b]), (-1,), keepdim))


@rule("cdist _cdist_forward", keeps_dtype=True)
def all_distances(context: Context, a: Tensor, b: Tensor, /) -> Tensor:
    left, right = ranked_from(a, 2), ranked_from(b, 2)
    agree(context, left[-1], right[-1], "points with {} coordinates")
    return Tensor(a.dtype, (*broadcast_pair(context, left[:-2], right[:-2]), left[-2], right[-2]))


@rule("pdist _pdist_forward")
def distances_within(x: Tensor, /) -> Tensor:
    rows = ranked(x, 2)[0]
    return Tensor(x.dtype, (divided(times(rows, total(rows, -1)), 2),))


@rule("cumsum")
def running_sum(x: Tensor, /, dim: Maybe[int], dtype: Cast = None) -> Tensor:
    goal = chosen(dtype, accumulated(x.dtype))
    if (x.values is None or x.rank != 1) and x.shape and isinstance(dim, int):
        ends = extremes_of(x)
        if ends is not None and ends.first == ends.last:
            return progression(goal, x.shape, axis(dim, len(x.shape)) - len(x.shape), ends.first, ends.first)
    if x.values is None or x.rank != 1 or goal != "int64" or not dtypes.is_integral(x.dtype):
        return Tensor(goal, x.shape)
    sizes = [as_integer(value) for value in x.values]
    return holding(goal, x.shape, [total(*sizes[: at + 1]) for at in range(len(sizes))])


@rule("cumprod")
def running_product(x: Tensor, /, dtype: Cast = None) -> Tensor:
    return Tensor(chosen(dtype, accumulated(x.dtype)), x.shape)


@rule("sort msort cummax cummin")
def sort(x: Tensor, /) -> Pair:
    return with_indices(like(x))


@rule("argsort")
def argsort(x: Tensor, /, dim: Maybe[int]) -> Tensor:
    last = minus(size_at(x, dim), 1) if x.shape and isinstance(dim, int) else None
    return ranged("int64", x.shape, Extremes(0, last))


@rule("topk", keeps_dtype=True)
def top(context: Context, x: Tensor, /, k: Size, dim: int) -> Pair:
    size = size_at(x, dim)
    for test in (reaches(k, 0), reaches(size, k)):
        require(context, test, "cannot take the top {} of {}", k, size, reason="expects as many elements as it takes")
    return with_indices(resized(x, dim, k))


@rule("diff")
def differences(
    context: Context, x: Tensor, /, n: int, dim: int, prepend: Tensor | None, append: Tensor | None
) -> Tensor:
    parts = [part for part in (prepend, x, append) if part is not None] if n else [x]
    for part in (prepend, append):
        if part is not None:
            same_shape(context, resized(x, dim, None).shape, resized(part, dim, None).shape)
    size = total(*[size_at(part, dim) for part in parts], -n)
    return Tensor(dtypes.promote_all(parts), resized(x, dim, larger(size, 0)).shape)


@rule("_unique _unique2 unique_consecutive unique_dim unique_dim_consecutive", keeps_dtype=True)
def unique(
    context: Context,
    x: Tensor,
    /,
    dim: int | None = None,
    return_inverse: Maybe[bool] = False,
    return_counts: Maybe[bool] = False,
) -> Triple:
    if dim is not None and not x.shape:
        return Tensor(x.dtype), Tensor("int64"), Tensor("int64")
    size = x.numel if dim is None else size_at(x, dim)
    found = context.fresh(1 if holds(context, reaches(size, 1)) else 0, size)
    counts = Tensor("int64", (found,) if return_counts is True else None)
    if dim is None:
        return Tensor(x.dtype, (found,)), Tensor("int64", x.shape if return_inverse is True else None), counts
    return resized(x, dim, found), Tensor("int64", (size,) if return_inverse is True else None), counts


@rule("bincount")
def bincount(context: Context, x: Tensor, /, weights: Tensor | None) -> Tensor:
    has_one_each(context, weights, x.numel, "a weight for each of {} elements")
    return Tensor("int64" if weights is None else None, (context.fresh(),))


@rule("histc")
def histogram(x: Tensor, /, bins: Size) -> Tensor:
    return Tensor(x.dtype, (bins,))


@rule("histogram")
def histogram_with_edges(context: Context, x: Tensor, /, bins: Size, weight: Tensor | None) -> Pair:
    has_one_each(context, weight, x.numel, "a weight for each of {} elements")
    return Tensor(x.dtype, (positive(context, bins, "number of bins"),)), Tensor(x.dtype, (total(bins, 1),))


@rule("histogram")
def histogram_between(context: Context, x: Tensor, /, bins: Tensor, weight: Tensor | None) -> Pair:
    return histogram_with_edges(context, x, total(bins.numel, -1), weight)


@rule("trapz trapezoid")
def integral(context: Context, y: Tensor, /, dim: Ints, x: Tensor | None = None) -> Tensor:
    shape = y.shape
    if x is not None and x.rank == 1 and y.shape:
        agree(context, size_at(y, some(dim, "dimension")[0]), x.numel, "{} sample points")
    elif x is not None and x.rank != 1:
        shape = None
        if x.rank == y.rank:
            at = some(dim, "dimension")[0]
            shape = broadcast(context, [resized(one, at, larger(minus(size_at(one, at), 1), 0)) for one in (y, x)])
    return Tensor(to_float(dtypes.promote([y, x or y])), reduced(shape, dim, False))
