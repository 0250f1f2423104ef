# mypy: ignore-errors
"""Operators that rearrange a tensor without computing anything, and casts."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.ir.abstract import Shape, Size, Unknown, format_shape, product
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import Cast, chosen
from jitscope.operators.rules.elements import expanded, holding, permuted, taken
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Ints,
    Maybe,
    RejectedError,
    Tensor,
    Tensors,
    at_least,
    axis,
    broadcast,
    checked,
    count,
    divided,
    known,
    like,
    ranked,
    replaced,
    resized,
    size_at,
    times,
)


def reshaped(x: Tensor, shape: Shape | None) -> Tensor:
    """The same elements in the same order."""
    return Tensor(x.dtype, shape, None if shape is None or None in shape else x.values)


@rule(
    """alias detach contiguous cpu cuda positive resolve_conj resolve_neg conj conj_physical lift_fresh
    requires_grad prim::data data lift""",
    is_view=True,
)
@rule("clone alias_copy detach_copy lift_fresh_copy")
def identity(x: Tensor, /) -> Tensor:
    return reshaped(x, x.shape)


def _cast(x: Tensor, dtype: str | None) -> Tensor:
    result = holding(dtype, x.shape, x.values)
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


def _solved(shape: Shape, source: Shape | None) -> Shape:
    """The shape with its -1 worked out from the number of elements in `source`."""
    numel = None if source is None else product(source)
    rest = [size for size in shape if size != -1]
    if len(shape) - len(rest) > 1 or any([size is not None and size < 0 for size in rest]):
        raise RejectedError(f"cannot reshape to {format_shape(shape)}")
    is_open = len(rest) < len(shape)
    given = known(product([size for size in rest if size is not None]))
    missing = None
    if numel is not None and source is not None:
        is_possible = numel % given == 0 if given and (is_open or None in rest) else numel == given
        if not is_possible:
            raise RejectedError(f"cannot reshape {format_shape(source)} to {format_shape(shape)}")
        if rest.count(None) + is_open == 1:
            missing = divided(numel, given)
    return tuple([missing if size is None or size == -1 else size for size in shape])


@rule("view view_copy")
def reinterpret(x: Tensor, /, dtype: Cast) -> Tensor:
    x.forget_values()
    goal = chosen(dtype, None)
    old, new = dtypes.ITEM_SIZES.get(x.dtype or ""), dtypes.ITEM_SIZES.get(goal or "")
    if old is not None and old == new:
        return Tensor(goal, x.shape)
    return Tensor(goal, resized(x, -1, divided(times(size_at(x, -1), old), new)).shape)


@rule("view reshape _unsafe_view _reshape_alias view_copy _reshape_copy", is_view=True)
def reshape(x: Tensor, shape: Shape, /) -> Tensor:
    return reshaped(x, _solved(shape, x.shape))


@rule("view_as reshape_as", is_view=True)
def reshape_as(x: Tensor, other: Tensor, /) -> Tensor:
    return reshape(x, known(other.shape))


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
def unflatten(x: Tensor, /, dim: int, sizes: Shape) -> Tensor:
    shape = at_least(x, 1)
    at = axis(dim, len(shape))
    return reshaped(x, replaced(shape, at, *_solved(sizes, (shape[at],))))


@rule("unsqueeze unsqueeze_copy", is_view=True)
def unsqueeze(x: Tensor, /, dim: int) -> Tensor:
    shape = known(x.shape)
    at = axis(dim, len(shape) + 1)
    return reshaped(x, (*shape[:at], 1, *shape[at:]))


@rule("squeeze squeeze_copy", is_view=True)
def squeeze(x: Tensor, /, dim: Ints | None = None) -> Tensor:
    shape = known(x.shape)
    axes = range(len(shape)) if dim is None else [axis(one, len(shape)) for one in dim]
    return reshaped(x, tuple([size for at, size in enumerate(shape) if at not in axes or known(size) != 1]))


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
    shape = x.shape or (None,) * len(order)
    return Tensor(x.dtype, tuple([shape[at] for at in order]), permuted(x, order))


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
    moves = {axis(to, rank): axis(start, rank) for start, to in zip(source, destination, strict=True)}
    rest = [at for at in range(rank) if at not in moves.values()]
    return _reordered(x, [moves[at] if at in moves else rest.pop(0) for at in range(rank)])


@rule("expand expand_copy broadcast_to", is_view=True)
def expand(x: Tensor, sizes: Shape, /) -> Tensor:
    if x.shape is None:
        return Tensor(x.dtype, checked(tuple([None if size == -1 else size for size in sizes])))
    shape = list(sizes)
    is_possible = len(sizes) >= len(x.shape)
    for at in range(-len(x.shape), 0) if is_possible else ():
        old, new = x.shape[at], sizes[at]
        if new == -1 or (new is None and old != 1):
            shape[at] = old
        elif old not in (new, 1, None):
            is_possible = False
    if not is_possible:
        raise RejectedError(f"cannot expand {format_shape(x.shape)} to {format_shape(sizes)}")
    result = checked(tuple(shape))
    return Tensor(x.dtype, result, expanded(x, result))


@rule("expand_as", is_view=True)
def expand_as(x: Tensor, other: Tensor, /) -> Tensor:
    return expand(x, known(other.shape))


@rule("broadcast_tensors", is_view=True)
def broadcast_tensors(tensors: Tensors, /) -> Tensors:
    shape = broadcast(tensors)
    return [Tensor(x.dtype, shape, None if shape is None else expanded(x, shape)) for x in tensors]


@rule("as_strided as_strided_copy resize", is_view=True)
def with_shape(x: Tensor, shape: Shape, /) -> Tensor:
    return Tensor(x.dtype, checked(shape))


@rule("resize_as")
def resize_as(x: Tensor, other: Tensor, /) -> Tensor:
    return Tensor(x.dtype, other.shape)


def check_index(index: int, size: Size, at: int) -> None:
    if size is not None and not -size <= index < size:
        raise RejectedError(f"reads index {index} of dimension {at}, which has size {size}")


@rule("select select_copy", is_view=True)
def select(x: Tensor, /, dim: int, index: Maybe[int]) -> Tensor:
    shape = at_least(x, 1)
    at = axis(dim, len(shape))
    if isinstance(index, Unknown):
        return Tensor(x.dtype, replaced(shape, at))
    check_index(index, shape[at], at)
    return Tensor(x.dtype, replaced(shape, at), taken(x, at, [index]))


@rule("slice slice_copy", is_view=True)
def slice_(x: Tensor, /, dim: int, start: Maybe[int | None], end: Maybe[int | None], step: Maybe[int]) -> Tensor:
    shape = at_least(x, 1)
    at = axis(dim, len(shape))
    size = shape[at]
    if size is None or isinstance(start, Unknown) or isinstance(end, Unknown) or isinstance(step, Unknown):
        return Tensor(x.dtype, replaced(shape, at, None))
    if step <= 0:
        raise RejectedError(f"expects a positive step, got {step}")
    # len() of a range is limited to 32 bits in WebAssembly.
    kept = range(*slice(start, end, step).indices(size))
    length = max(0, -((kept.start - kept.stop) // step))
    return Tensor(x.dtype, replaced(shape, at, length), taken(x, at, kept))


@rule("narrow narrow_copy", is_view=True)
def narrow(x: Tensor, /, dim: int, start: Maybe[int], length: Size) -> Tensor:
    size = size_at(x, dim)
    if size is None or length is None or isinstance(start, Unknown):
        return resized(x, dim, length)
    first = start + size if start < 0 else start
    if first < 0 or length < 0 or first + length > size:
        raise RejectedError(f"takes {count(length, 'element')} from index {start} of a dimension of size {size}")
    return slice_(x, dim, first, first + length, 1)


@rule("unfold unfold_copy", is_view=True)
def unfold(x: Tensor, dim: int, size: Size, step: Size, /) -> Tensor:
    shape = known(x.shape)
    if not shape:
        return Tensor(x.dtype, (size,))
    at = axis(dim, len(shape))
    length = shape[at]
    if length is None or size is None or step is None:
        return Tensor(x.dtype, (*replaced(shape, at, None), size))
    if size > length:
        raise RejectedError(f"expects a size of at least {size} in dimension {at}, got {length}")
    return Tensor(x.dtype, (*replaced(shape, at, (length - size) // step + 1), size))


@rule("diagonal diagonal_copy linalg_diagonal", is_view=True)
def diagonal(x: Tensor, /, offset: int, dim1: int, dim2: int) -> Tensor:
    shape = at_least(x, 2)
    a, b = axis(dim1, len(shape)), axis(dim2, len(shape))
    rows, columns = shape[a], shape[b]
    length = None
    if rows is not None and columns is not None:
        length = max(0, min(rows + min(offset, 0), columns - max(offset, 0)))
    return Tensor(x.dtype, (*[size for at, size in enumerate(shape) if at not in (a, b)], length))


@rule("view_as_real view_as_real_copy")
def view_as_real(x: Tensor, /) -> Tensor:
    return Tensor(dtypes.to_real(x.dtype), None if x.shape is None else (*x.shape, 2))


@rule("view_as_complex view_as_complex_copy")
def view_as_complex(x: Tensor, /) -> Tensor:
    x.forget_values()
    if size_at(x, -1) not in (2, None):
        raise RejectedError(f"expects a last dimension of size 2, got {size_at(x, -1)}")
    return Tensor(dtypes.to_complex(x.dtype), None if x.shape is None else x.shape[:-1])
