# mypy: ignore-errors
"""Operators that join tensors, split them, or repeat their elements."""

from __future__ import annotations

import math
from itertools import accumulate, pairwise

from jitscope.ir.abstract import UNKNOWN, Several, Shape, Size, Unknown, UnknownValueError, format_shape
from jitscope.operators.rules.dtypes import promote_all
from jitscope.operators.rules.elements import holding, integers, joined, picked, small, strides_of, taken
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    MAX_PIECES,
    Ints,
    Maybe,
    RejectedError,
    Tensor,
    Tensors,
    agree,
    at_least,
    axis,
    checked,
    count,
    known,
    like,
    ranked,
    replaced,
    resized,
    same_shape,
    size_at,
    times,
    total,
)
from jitscope.operators.rules.views import diagonal, padded_to, ravel, reshaped, select, slice_, transpose, unsqueeze


def _some(tensors: Tensors) -> Tensors:
    if not tensors:
        raise RejectedError("expects at least one tensor")
    return tensors


@rule("cat concat concatenate")
def cat(tensors: Tensors | Several, /, dim: Maybe[int]) -> Tensor:
    if isinstance(tensors, Several):
        return cat([tensors.item], UNKNOWN) if isinstance(dim, Unknown) else resized(tensors.item, dim, None)
    dtype = promote_all(_some(tensors))
    # An empty vector may be joined to a tensor of any shape, and is passed over.
    parts = [x for x in tensors if x.shape != (0,)]
    if not parts:
        return Tensor(dtype, (0,))
    shapes = [at_least(x, 1) for x in parts if x.shape not in (None, (None,))]
    if not shapes:
        return Tensor(dtype, None if any([x.shape is None for x in parts]) else (None,))
    first = shapes[0]
    if isinstance(dim, Unknown):
        return Tensor(dtype, (None,) * len(first))
    at = axis(dim, len(first))
    common = replaced(first, at, None)
    for shape in shapes[1:]:
        try:
            common = known(same_shape(common, replaced(shape, at, None) if len(shape) == len(first) else shape))
        except RejectedError:
            given = f"{format_shape(first)} and {format_shape(shape)}"
            raise RejectedError(f"expects shapes that differ only in dimension {at}, got {given}") from None
    result = replaced(common, at, total(*[shape[at] for shape in shapes]) if len(shapes) == len(parts) else None)
    return holding(dtype, result, joined(parts, at, result))


@rule("stack")
def stack(tensors: Tensors | Several, /, dim: int) -> Tensor:
    if isinstance(tensors, Several):
        return like(tensors.item) if tensors.item.shape is None else resized(unsqueeze(tensors.item, dim), dim, None)
    dtype, shape = promote_all(_some(tensors)), None
    for x in tensors:
        shape = same_shape(shape, x.shape)
    if shape is None:
        return Tensor(dtype)
    return cat([unsqueeze(reshaped(x, shape), dim) for x in tensors], dim)


@rule("hstack")
def hstack(tensors: Tensors, /) -> Tensor:
    parts = [padded_to(x, 1) for x in _some(tensors)]
    return cat(parts, 0 if parts[0].rank == 1 else 1)


@rule("vstack row_stack")
def vstack(tensors: Tensors, /) -> Tensor:
    return cat([padded_to(x, 2) for x in tensors], 0)


@rule("dstack")
def dstack(tensors: Tensors, /) -> Tensor:
    return cat([padded_to(x, 3) for x in tensors], 2)


@rule("column_stack")
def column_stack(tensors: Tensors, /) -> Tensor:
    return cat([x if known(x.rank) > 1 else reshaped(x, (x.numel, 1)) for x in tensors], 1)


@rule("block_diag")
def block_diagonal(tensors: Tensors, /) -> Tensor:
    shapes = [(None, None) if x.shape is None else ranked(padded_to(x, 2), 2) for x in tensors]
    return Tensor(promote_all(tensors), (total(*[s[0] for s in shapes]), total(*[s[1] for s in shapes])))


@rule("meshgrid", is_view=True)
def meshgrid(tensors: Tensors, /, indexing: str = "ij") -> Tensors:
    sizes = [x.numel for x in tensors]
    if indexing == "xy":
        sizes[:2] = sizes[:2][::-1]
    return [Tensor(x.dtype, tuple(sizes)) for x in tensors]


@rule("cartesian_prod", is_view=True)
def cartesian_product(tensors: Tensors, /) -> Tensor:
    rows = times(*[x.numel for x in tensors])
    return Tensor(promote_all(tensors), (rows,) if len(tensors) == 1 else (rows, len(tensors)))


@rule("combinations", keeps_dtype=True)
def combinations(x: Tensor, /, r: int, with_replacement: bool) -> Tensor:
    size = x.numel
    if r == 0:
        return Tensor(x.dtype, (0,))
    rows = None if size is None or r > 64 else times(math.comb(size + (r - 1) * with_replacement, r))
    return Tensor(x.dtype, (rows, r))


def _piece_count(pieces: int) -> range:
    if pieces > MAX_PIECES:
        raise UnknownValueError
    return range(pieces)


def _pieces(x: Tensor, dim: int, sizes: Shape) -> Tensors:
    if x.values is None or None in sizes:
        return [resized(x, dim, size) for size in sizes]
    ends = accumulate([size or 0 for size in sizes], initial=0)
    return [slice_(x, dim, start, end, 1) for start, end in pairwise(ends)]


@rule("split unsafe_split split_copy", is_view=True)
def split_evenly(x: Tensor, length: Size, /, dim: int) -> Tensors | Several:
    size, step = size_at(x, dim), length
    if size is None or step is None:
        return Several(resized(x, dim, None))
    if step < 0 or (step == 0 and size):
        raise RejectedError(f"cannot split a size of {size} into pieces of {step}")
    pieces = _piece_count(-(-size // step) if size else 1)
    return _pieces(x, dim, tuple([min(step, size - at * step) for at in pieces]))


@rule("split split_with_sizes unsafe_split_with_sizes split_with_sizes_copy", is_view=True)
def split(x: Tensor, sizes: Maybe[Shape], /, dim: int) -> Tensors | Several:
    if isinstance(sizes, Unknown):
        return Several(resized(x, dim, None))
    agree(total(*checked(sizes)), size_at(x, dim), f"a size of {{}} in dimension {dim}")
    return _pieces(x, dim, sizes)


@rule("chunk unsafe_chunk prim::ConstantChunk", is_view=True)
def chunk(x: Tensor, /, chunks: int, dim: int) -> Tensors | Several:
    """How many pieces there are depends on the size: 5 elements in 4 chunks make 3."""
    if chunks <= 0:
        raise RejectedError(f"expects a positive number of chunks, got {chunks}")
    size = size_at(x, dim)
    if chunks == 1 or size == 0:
        return [like(x) for _ in _piece_count(chunks)]
    return split_evenly(x, None if size is None else -(-size // chunks), dim)


@rule("tensor_split", is_view=True)
def split_by_tensor(x: Tensor, /, tensor_indices_or_sections: Tensor, dim: int) -> Tensors:
    numbers = known(integers(tensor_indices_or_sections))
    if tensor_indices_or_sections.shape == ():
        return split_in_sections(x, numbers[0], dim)
    return split_at(x, tuple(numbers), dim)


@rule("tensor_split", is_view=True)
def split_in_sections(x: Tensor, /, sections: int, dim: int) -> Tensors:
    size = size_at(x, dim)
    sizes = [None if size is None else size // sections + (at < size % sections) for at in _piece_count(sections)]
    return _pieces(x, dim, tuple(sizes))


@rule("tensor_split", is_view=True)
def split_at(x: Tensor, /, indices: Shape, dim: int) -> Tensors:
    bounds: list[Maybe[int | None]] = [0, *[UNKNOWN if index is None else index for index in indices], None]
    return [like(x) if x.shape is None else slice_(x, dim, start, end, 1) for start, end in pairwise(bounds)]


def _split_along(name: str, dim: int) -> None:
    @rule(name, is_view=True)
    def in_sections(x: Tensor, /, sections: int) -> Tensors:
        return split_in_sections(x, sections, 0 if x.rank == 1 else dim)

    @rule(name, is_view=True)
    def at_indices(x: Tensor, /, indices: Shape) -> Tensors:
        return split_at(x, indices, 0 if x.rank == 1 else dim)


for _dim, _name in enumerate(["vsplit", "hsplit", "dsplit"]):
    _split_along(_name, _dim)


@rule("unbind unbind_copy", is_view=True)
def unbind(x: Tensor, /, dim: int) -> Tensors | Several:
    size = size_at(x, dim)
    if size is None or size > MAX_PIECES:
        return Several(select(x, dim, UNKNOWN))
    return [select(x, dim, at) for at in range(size)]


@rule("repeat", keeps_dtype=True)
def repeat(x: Tensor, repeats: Shape, /) -> Tensor:
    if x.shape is None:
        return Tensor(x.dtype, (None,) * len(repeats))
    if len(repeats) < len(x.shape):
        raise RejectedError(f"expects at most {count(len(repeats), 'dimension')}, got {format_shape(x.shape)}")
    shape = (1,) * (len(repeats) - len(x.shape)) + x.shape
    result = checked(tuple([times(*pair) for pair in zip(shape, repeats, strict=True)]))
    if x.values is None or (sizes := small(shape)) is None or (goal := small(result)) is None:
        return Tensor(x.dtype, result)
    rows = zip(goal, sizes, strides_of(sizes), strict=True)
    return Tensor(
        x.dtype, result, picked(x.values, [[at % old * step for at in range(new)] for new, old, step in rows])
    )


@rule("tile", keeps_dtype=True)
def tile(x: Tensor, repeats: Shape, /) -> Tensor:
    return repeat(x, (1,) * (known(x.rank) - len(repeats)) + repeats)


@rule("repeat_interleave", keeps_dtype=True)
def repeat_elements(x: Tensor, repeats: Tensor, /, dim: int | None, output_size: Maybe[int | None] = None) -> Tensor:
    if dim is None:
        x, dim = ravel(x), 0
    counts = integers(repeats)
    size = output_size if isinstance(output_size, int) else None
    if counts is not None:
        size = times(size_at(x, dim), counts[0]) if len(counts) == 1 else sum(counts)
    return resized(x, dim, size)


@rule("repeat_interleave")
def repeat_indices(repeats: Tensor, /) -> Tensor:
    counts = integers(repeats)
    return Tensor(repeats.dtype, (None if counts is None else sum(counts),))


@rule("flip")
def flip(x: Tensor, dims: Maybe[Ints], /) -> Tensor:
    if x.values is None or not x.shape or isinstance(dims, Unknown):
        return like(x)
    shape = x.shape
    for at in [axis(dim, len(shape)) for dim in dims]:
        x = Tensor(x.dtype, shape, taken(x, at, range(known(shape[at]))[::-1]))
    return reshaped(x, shape)


@rule("roll fliplr flipud fft_fftshift fft_ifftshift channel_shuffle native_channel_shuffle")
def shuffle(x: Tensor, /) -> Tensor:
    return like(x)


@rule("rot90", keeps_dtype=True)
def rotate(x: Tensor, /, k: int, dims: Ints) -> Tensor:
    return like(transpose(x, dims[0], dims[1]) if k % 2 else x)


@rule("diag_embed", keeps_dtype=True)
def embed_diagonal(x: Tensor, /, offset: int, dim1: int, dim2: int) -> Tensor:
    *batch, size = at_least(x, 1)
    rank = len(batch) + 2
    for at in sorted([axis(dim1, rank), axis(dim2, rank)]):
        batch.insert(at, total(size, abs(offset)))
    return Tensor(x.dtype, tuple(batch))


@rule("diagflat", keeps_dtype=True)
def flat_diagonal(x: Tensor, offset: int, /) -> Tensor:
    return embed_diagonal(ravel(x), offset, 0, 1)


@rule("diag", keeps_dtype=True)
def diag(x: Tensor, offset: int, /) -> Tensor:
    return flat_diagonal(x, offset) if len(ranked(x, 1, 2)) == 1 else diagonal(x, offset, 0, 1)
