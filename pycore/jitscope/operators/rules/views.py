"""Operators that rearrange a tensor without computing anything, and casts."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.ir.abstract import Shape, format_shape, product
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, chosen
from jitscope.operators.rules.elements import expanded, holding, permuted, small
from jitscope.operators.rules.extremes import in_order, in_shape, ranged, spread_over
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import (
    agree,
    broadcast,
    checked,
    decided,
    holds,
    requested,
    require,
    share,
)
from jitscope.operators.rules.size_arithmetic import (
    differs,
    divided,
    either,
    equals,
    is_multiple,
    reaches,
    times,
)
from jitscope.operators.rules.support import (
    Ints,
    RejectedError,
    Tensor,
    Tensors,
    axis,
    known,
    like,
    ranked,
    ranked_from,
    replaced,
    resized,
    size_at,
)
from jitscope.sizes import Context


def reshaped(x: Tensor, shape: Shape | None) -> Tensor:
    """The same elements in the same order."""
    if not x.counters:
        return Tensor(x.dtype, shape)
    return in_shape(x, shape) if x.values is None or small(shape) is None else Tensor(x.dtype, shape, x.values)


@rule(
    """alias detach contiguous cpu cuda positive resolve_conj resolve_neg conj conj_physical lift_fresh
    requires_grad prim::data data lift""",
    is_view=True,
)
@rule("clone alias_copy detach_copy lift_fresh_copy")
def identity(x: Tensor, /) -> Tensor:
    return reshaped(x, x.shape)


def _cast(x: Tensor, dtype: str | None) -> Tensor:
    result = holding(dtype, x.shape, x.values) if x.extremes is None else ranged(dtype, x.shape, x.extremes)
    if dtype is None or x.dtype in (dtype, None):
        result.share_memory(x)
    return result


@rule("to type_as")
def cast_like(x: Tensor, /, other: Tensor) -> Tensor:
    return _cast(x, other.dtype)


@rule("to _to_copy")
def cast(x: Tensor, /, dtype: Cast = None) -> Tensor:
    return _cast(x, chosen(dtype, x.dtype))


def _cast_to(name: str, dtype: str) -> None:
    @rule(f"_cast_{name}")
    def fixed_cast(x: Tensor, /) -> Tensor:
        return _cast(x, dtype)


for _name, _dtype in zip(
    ["Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"], dtypes.NAMES, strict=False
):
    _cast_to(_name, _dtype)


def _solved(context: Context, wanted: Shape, source: Shape | None) -> Shape:
    """The shape with its -1 worked out from the number of elements in `source`."""
    numel = None if source is None else product(source)
    if type(numel) is int and all([type(size) is int and (size > 0 or size == -1) for size in wanted]):
        signed = product(wanted)
        if signed == numel and -1 not in wanted:
            return wanted
        if type(signed) is int and numel % signed == 0 and wanted.count(-1) == 1:
            return replaced(wanted, wanted.index(-1), numel // -signed)
    numel = context.simplify(numel)
    shape = wanted if -1 in wanted else tuple([requested(context, size) for size in wanted])
    rest = [size for size in shape if size != -1]
    require(context, len(shape) - len(rest) <= 1, "cannot reshape to {}", shape)
    for size in rest:
        require(context, reaches(size, 0), "cannot reshape to {}", shape, reason="expects sizes that are not negative")
    is_open = len(rest) < len(shape)
    given = known(context.simplify(product([size for size in rest if size is not None])))
    complaint, reason = "cannot reshape {} to {}", "expects a number of elements that fits the new shape"
    if is_open:
        require(context, reaches(given, 1), complaint, source or "a tensor", wanted, reason=reason)
    if not is_open and None not in rest:
        require(context, equals(numel, given), complaint, source, wanted, reason=reason)
        return shape
    missing = None
    if holds(context, reaches(given, 1)):
        require(context, is_multiple(numel, given), complaint, source, wanted, reason=reason)
        if rest.count(None) + is_open == 1 and shape == wanted:
            missing = divided(numel, given)
    elif given == 0:
        require(context, equals(numel, 0), complaint, source, wanted, reason=reason)
    elif is_open and None not in rest:
        missing = divided(numel, given)
    return tuple([missing if size is None or size == -1 else size for size in shape])


@rule("view view_copy")
def reinterpret(context: Context, x: Tensor, /, dtype: Cast) -> Tensor:
    x.forget_values()
    goal = chosen(dtype, None)
    old, new = dtypes.ITEM_SIZES.get(x.dtype or ""), dtypes.ITEM_SIZES.get(goal or "")
    if old is not None and old == new:
        return Tensor(goal, x.shape)
    return Tensor(
        goal, resized(x, -1, share(context, times(size_at(x, -1), old), new, "rows of a number of bytes")).shape
    )


@rule("view reshape _unsafe_view _reshape_alias view_copy _reshape_copy", is_view=True)
def reshape(context: Context, x: Tensor, shape: Shape, /) -> Tensor:
    return reshaped(x, _solved(context, shape, x.shape))


@rule("view_as reshape_as", is_view=True)
def reshape_as(context: Context, x: Tensor, other: Tensor, /) -> Tensor:
    return reshape(context, x, known(other.shape))


@rule("flatten", is_view=True)
def flatten(x: Tensor, /, start_dim: int, end_dim: int) -> Tensor:
    if x.shape is None and end_dim == -1 and 0 <= start_dim < 64:
        return Tensor(x.dtype, (None,) * (start_dim + 1))
    shape = known(x.shape)
    start, end = axis(start_dim, len(shape)), axis(end_dim, len(shape))
    if start > end:
        raise RejectedError(f"cannot flatten from dimension {start} back to {end}")
    return reshaped(x, (*shape[:start], product(shape[start : end + 1]), *shape[end + 1 :]))


@rule("ravel", is_view=True)
def ravel(x: Tensor, /) -> Tensor:
    return reshaped(x, (x.numel,))


@rule("unflatten", is_view=True)
def unflatten(context: Context, x: Tensor, /, dim: int, sizes: Shape) -> Tensor:
    shape = ranked_from(x, 1)
    at = axis(dim, len(shape))
    return reshaped(x, replaced(shape, at, *_solved(context, sizes, (shape[at],))))


@rule("unsqueeze unsqueeze_copy", is_view=True)
def unsqueeze(x: Tensor, /, dim: int) -> Tensor:
    shape = known(x.shape)
    at = axis(dim, len(shape) + 1)
    return reshaped(x, (*shape[:at], 1, *shape[at:]))


@rule("squeeze squeeze_copy", is_view=True)
def squeeze(context: Context, x: Tensor, /, dim: Ints | None = None) -> Tensor:
    shape = known(x.shape)
    axes = range(len(shape)) if dim is None else [axis(one, len(shape)) for one in dim]
    is_dropped = [
        at in axes and decided(context, equals(size, 1), "drops a size of 1") for at, size in enumerate(shape)
    ]
    return reshaped(x, tuple([size for size, drops in zip(shape, is_dropped, strict=True) if not known(drops)]))


def padded_to(x: Tensor, rank: int) -> Tensor:
    """As `atleast_1d`, `atleast_2d` and `atleast_3d`."""
    shape = known(x.shape)
    shape = (1,) * (min(rank, 2) - len(shape)) + shape
    return reshaped(x, shape + (1,) * (rank - len(shape)))


def _at_least(rank: int) -> None:
    @rule(f"atleast_{rank}d", is_view=True)
    def pad_one(x: Tensor, /) -> Tensor:
        return padded_to(x, rank)

    @rule(f"atleast_{rank}d", is_view=True)
    def pad_each(tensors: Tensors, /) -> Tensors:
        return [like(x) if x.shape is None else padded_to(x, rank) for x in tensors]


for _rank in (1, 2, 3):
    _at_least(_rank)


def _reordered(x: Tensor, order: Sequence[int]) -> Tensor:
    sizes = x.shape or (None,) * len(order)
    shape = tuple([sizes[at] for at in order])
    return Tensor(x.dtype, shape, permuted(x, order)) if x.extremes is None else in_order(x, shape, order)


@rule("permute permute_copy", is_view=True)
def permute(x: Tensor, dims: Ints, /) -> Tensor:
    ranked(x, len(dims))
    order = [axis(dim, len(dims)) for dim in dims]
    if len(set(order)) != len(order):
        raise RejectedError(f"names a dimension twice in {format_shape(dims)}")
    return _reordered(x, order)


@rule("transpose transpose_copy swapaxes swapdims", is_view=True)
def transpose(x: Tensor, first: int, second: int, /) -> Tensor:
    order = list(range(known(x.rank)))
    a, b = axis(first, len(order)), axis(second, len(order))
    if order:
        order[a], order[b] = b, a
    return _reordered(x, order)


@rule("t t_copy numpy_T matrix_H", is_view=True)
def reverse_dimensions(x: Tensor, /) -> Tensor:
    return _reordered(x, range(known(x.rank))[::-1])


@rule("mT mH adjoint", is_view=True)
def transpose_matrices(x: Tensor, /) -> Tensor:
    return transpose(x, -2, -1) if x.shape else like(x)


@rule("movedim moveaxis", is_view=True)
def move_dimensions(x: Tensor, source: Ints, destination: Ints, /) -> Tensor:
    rank = known(x.rank)
    moves = {axis(to, rank): axis(start, rank) for start, to in zip(source, destination, strict=False)}
    if not len(source) == len(destination) == len(set(moves.values())):
        raise RejectedError(f"cannot move dimensions {format_shape(source)} to {format_shape(destination)}")
    rest = [at for at in range(rank) if at not in moves.values()]
    return _reordered(x, [moves[at] if at in moves else rest.pop(0) for at in range(rank)])


@rule("expand expand_copy broadcast_to", is_view=True)
def expand(context: Context, x: Tensor, wanted: Shape, /) -> Tensor:
    sizes = tuple([size if type(size) is int else requested(context, size) for size in wanted])
    if x.shape is None:
        return Tensor(x.dtype, checked(context, tuple([None if size == -1 else size for size in sizes])))
    shape = list(sizes)
    complaint, reason = "cannot expand {} to {}", "expects a size that is 1 or the one to expand to"
    require(context, len(sizes) >= len(x.shape), complaint, x.shape, wanted)
    for at in range(-len(x.shape), 0):
        old, new = x.shape[at], sizes[at]
        if new == -1 or (new is None and holds(context, differs(old, 1))):
            shape[at] = old
        elif old not in (new, 1):
            require(context, either(equals(old, new), equals(old, 1)), complaint, x.shape, wanted, reason=reason)
    result = checked(context, tuple(shape))
    if x.counters and (x.values is None or small(result) is None):
        return spread_over(x, x.dtype, result)
    return Tensor(x.dtype, result, expanded(x, result))


@rule("expand_as", is_view=True)
def expand_as(context: Context, x: Tensor, other: Tensor, /) -> Tensor:
    return expand(context, x, known(other.shape))


@rule("broadcast_tensors", is_view=True)
def broadcast_tensors(context: Context, tensors: Tensors, /) -> Tensors:
    shape = broadcast(context, tensors)
    return [Tensor(x.dtype, shape, None if shape is None else expanded(x, shape)) for x in tensors]


@rule("as_strided as_strided_copy resize", is_view=True)
def with_shape(context: Context, x: Tensor, shape: Shape, /) -> Tensor:
    return Tensor(x.dtype, checked(context, shape))


@rule("resize_as")
def resize_as(x: Tensor, other: Tensor, /) -> Tensor:
    return Tensor(x.dtype, other.shape)


@rule("view_as_real view_as_real_copy")
def view_as_real(x: Tensor, /) -> Tensor:
    return Tensor(dtypes.to_real(x.dtype), None if x.shape is None else (*x.shape, 2))


@rule("view_as_complex view_as_complex_copy")
def view_as_complex(context: Context, x: Tensor, /) -> Tensor:
    x.forget_values()
    agree(context, 2, size_at(x, -1), "a last dimension of size {}")
    return Tensor(dtypes.to_complex(x.dtype), None if x.shape is None else x.shape[:-1])
