"""Operators that join tensors, split them, or repeat their elements."""

from __future__ import annotations

import math
from itertools import accumulate, pairwise

from jitscope.ir.abstract import UNKNOWN, Several, Shape, Size, Unknown, UnknownValueError, format_shape
from jitscope.operators.rules.dtypes import promote_all
from jitscope.operators.rules.element_functions import as_integer
from jitscope.operators.rules.elements import holding, integers, joined, picked, small, strides_of, taken
from jitscope.operators.rules.extremes import shuffled, spread_over, together
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, checked, decided, positive, require, same_shape, share
from jitscope.operators.rules.size_arithmetic import (
    both,
    divided,
    divided_up,
    either,
    equals,
    exceeds,
    larger,
    minus,
    reaches,
    times,
    total,
)
from jitscope.operators.rules.slicing import diagonal, select, slice_
from jitscope.operators.rules.support import (
    MAX_PIECES,
    Ints,
    Maybe,
    RejectedError,
    Tensor,
    Tensors,
    axis,
    count,
    known,
    like,
    ranked,
    ranked_from,
    replaced,
    resized,
    size_at,
    some,
)
from jitscope.operators.rules.views import padded_to, ravel, reshaped, transpose, unsqueeze
from jitscope.sizes import Context, Formula, Integer


@rule("cat concat concatenate")
def cat(context: Context, tensors: Tensors | Several, /, dim: Maybe[int]) -> Tensor:
    if isinstance(tensors, Several):
        return cat(context, [tensors.item], UNKNOWN) if isinstance(dim, Unknown) else resized(tensors.item, dim, None)
    dtype = promote_all(some(tensors, "tensor"))
    # An empty vector may be joined to a tensor of any shape, and is passed over.
    parts = [x for x in tensors if x.shape != (0,)]
    vectors = [x for x in parts if x.shape and len(x.shape) == 1 and isinstance(x.shape[0], Formula)]
    if vectors and any([(x.rank or 0) > 1 for x in parts]):
        for x in vectors:
            require(context, equals(x.numel, 0), "expects tensors of one rank, or else empty, got {}", x.shape)
        parts = [x for x in parts if x not in vectors]
    if not parts:
        return Tensor(dtype, (0,))
    shapes = [ranked_from(x, 1) for x in parts if x.shape not in (None, (None,))]
    if not shapes:
        return Tensor(dtype, None if any([x.shape is None for x in parts]) else (None,))
    first = shapes[0]
    if isinstance(dim, Unknown):
        return Tensor(dtype, (None,) * len(first))
    at = axis(dim, len(first))
    common = replaced(first, at, None)
    what = f"shapes that differ only in dimension {at}"
    for shape in shapes[1:]:
        try:
            common = known(
                same_shape(context, common, replaced(shape, at, None) if len(shape) == len(first) else shape, what)
            )
        except RejectedError:
            raise RejectedError(f"expects {what}, got {format_shape(first)} and {format_shape(shape)}") from None
    result = replaced(common, at, total(*[shape[at] for shape in shapes]) if len(shapes) == len(parts) else None)
    values = joined(parts, at, result)
    return together(parts, dtype, result) if values is None else holding(dtype, result, values)


@rule("stack")
def stack(context: Context, tensors: Tensors | Several, /, dim: int) -> Tensor:
    if isinstance(tensors, Several):
        return like(tensors.item) if tensors.item.shape is None else resized(unsqueeze(tensors.item, dim), dim, None)
    dtype, shape = promote_all(some(tensors, "tensor")), None
    for x in tensors:
        shape = same_shape(context, shape, x.shape)
    if shape is None:
        return Tensor(dtype)
    return cat(context, [unsqueeze(reshaped(x, shape), dim) for x in tensors], dim)


@rule("hstack")
def hstack(context: Context, tensors: Tensors, /) -> Tensor:
    parts = [padded_to(x, 1) for x in some(tensors, "tensor")]
    return cat(context, parts, 0 if parts[0].rank == 1 else 1)


@rule("vstack row_stack")
def vstack(context: Context, tensors: Tensors, /) -> Tensor:
    return cat(context, [padded_to(x, 2) for x in tensors], 0)


@rule("dstack")
def dstack(context: Context, tensors: Tensors, /) -> Tensor:
    return cat(context, [padded_to(x, 3) for x in tensors], 2)


@rule("column_stack")
def column_stack(context: Context, tensors: Tensors, /) -> Tensor:
    return cat(context, [x if known(x.rank) > 1 else reshaped(x, (x.numel, 1)) for x in tensors], 1)


@rule("block_diag")
def block_diagonal(tensors: Tensors, /) -> Tensor:
    shapes = [(None, None) if x.shape is None else ranked(padded_to(x, 2), 2) for x in tensors]
    return Tensor(
        promote_all(some(tensors, "tensor")), (total(*[s[0] for s in shapes]), total(*[s[1] for s in shapes]))
    )


@rule("meshgrid", is_view=True)
def meshgrid(tensors: Tensors, /, indexing: str = "ij") -> Tensors:
    sizes = [x.numel for x in tensors]
    if indexing == "xy":
        sizes[:2] = sizes[:2][::-1]
    return [shuffled(x, tuple(sizes)) for x in tensors]


@rule("cartesian_prod", is_view=True)
def cartesian_product(tensors: Tensors, /) -> Tensor:
    rows = times(*[x.numel for x in tensors])
    return Tensor(promote_all(some(tensors, "tensor")), (rows,) if len(tensors) == 1 else (rows, len(tensors)))


@rule("combinations", keeps_dtype=True)
def combinations(x: Tensor, /, r: int, with_replacement: bool) -> Tensor:
    if r <= 0:
        return Tensor(x.dtype, (r,))
    size = total(x.numel, (r - 1) * with_replacement)
    if isinstance(size, int):
        return Tensor(x.dtype, (times(math.comb(size, r)) if r <= 64 else None, r))
    rows = divided(times(*[minus(size, at) for at in range(r)]), math.factorial(r)) if r <= 8 else None
    return Tensor(x.dtype, (rows, r))


def _piece_count(pieces: int) -> range:
    if pieces > MAX_PIECES:
        raise UnknownValueError
    return range(pieces)


def _pieces(context: Context, x: Tensor, dim: int, sizes: Shape) -> Tensors:
    numbers = [size for size in sizes if isinstance(size, int)]
    if x.values is None or len(numbers) < len(sizes):
        return [resized(x, dim, size) for size in sizes]
    return [slice_(context, x, dim, start, end, 1) for start, end in pairwise(accumulate(numbers, initial=0))]


def _even_pieces(context: Context, x: Tensor, dim: int, step: Size, pieces: int) -> Tensors:
    """The last piece takes what is left."""
    sizes = [step for _ in _piece_count(pieces - 1)]
    return _pieces(context, x, dim, (*sizes, minus(size_at(x, dim), times(step, pieces - 1))))


@rule("split unsafe_split split_copy", is_view=True)
def split_evenly(context: Context, x: Tensor, step: Size, /, dim: int) -> Tensors | Several:
    size = size_at(x, dim)
    test = either(reaches(step, 1), both(equals(step, 0), equals(size, 0)))
    require(
        context,
        test,
        "cannot split a size of {} into pieces of {}",
        size,
        step,
        reason="expects pieces that are not empty",
    )
    pieces = 1 if size == 0 and step is not None else context.simplify(larger(divided_up(size, step), 1))
    return _even_pieces(context, x, dim, step, pieces) if isinstance(pieces, int) else Several(resized(x, dim, None))


@rule("split split_with_sizes unsafe_split_with_sizes split_with_sizes_copy", is_view=True)
def split(context: Context, x: Tensor, sizes: Maybe[Shape], /, dim: int) -> Tensors | Several:
    if isinstance(sizes, Unknown):
        return Several(resized(x, dim, None))
    agree(context, total(*checked(context, sizes)), size_at(x, dim), f"a size of {{}} in dimension {dim}")
    return _pieces(context, x, dim, sizes)


@rule("chunk unsafe_chunk prim::ConstantChunk", is_view=True)
def chunk(context: Context, x: Tensor, /, chunks: int, dim: int) -> Tensors | Several:
    """How many pieces there are depends on the size: 5 elements in 4 chunks make 3."""
    positive(context, chunks, "number of chunks")
    size = size_at(x, dim)
    if chunks == 1 or size == 0:
        return [like(x) for _ in _piece_count(chunks)]
    step = context.simplify(divided_up(size, chunks))
    if decided(context, either(equals(size, 0), exceeds(size, times(step, chunks - 1))), f"gives all {chunks} chunks"):
        return _even_pieces(context, x, dim, step, chunks)
    return split_evenly(context, x, step, dim)


@rule("tensor_split", is_view=True)
def split_by_tensor(context: Context, x: Tensor, /, tensor_indices_or_sections: Tensor, dim: int) -> Tensors:
    numbers = known(integers(tensor_indices_or_sections))
    if tensor_indices_or_sections.shape == ():
        return split_in_sections(context, x, numbers[0], dim)
    return split_at(context, x, tuple(numbers), dim)


@rule("tensor_split", is_view=True)
def split_in_sections(context: Context, x: Tensor, /, sections: int, dim: int) -> Tensors:
    positive(context, sections, "number of sections")
    size = size_at(x, dim)
    return _pieces(context, x, dim, tuple([divided_up(minus(size, at), sections) for at in _piece_count(sections)]))


@rule("tensor_split", is_view=True)
def split_at(context: Context, x: Tensor, /, indices: Shape, dim: int) -> Tensors:
    bounds: list[Maybe[Integer | None]] = [0, *[UNKNOWN if index is None else index for index in indices], None]
    return [like(x) if x.shape is None else slice_(context, x, dim, start, end, 1) for start, end in pairwise(bounds)]


def _split_along(name: str, dim: int) -> None:
    @rule(name, is_view=True)
    def in_sections(context: Context, x: Tensor, /, sections: int) -> Tensors:
        at = 0 if x.rank == 1 else dim
        share(context, size_at(x, at), sections, "a size")
        return split_in_sections(context, x, sections, at)

    @rule(name, is_view=True)
    def at_indices(context: Context, x: Tensor, /, indices: Shape) -> Tensors:
        return split_at(context, x, indices, 0 if x.rank == 1 else dim)


for _dim, _name in enumerate(["vsplit", "hsplit", "dsplit"]):
    _split_along(_name, _dim)


@rule("unbind unbind_copy", is_view=True)
def unbind(context: Context, x: Tensor, /, dim: int) -> Tensors | Several:
    size = context.simplify(size_at(x, dim))
    if not isinstance(size, int) or size > MAX_PIECES:
        return Several(select(context, x, dim, None))
    return [select(context, x, dim, at) for at in range(size)]


@rule("repeat", keeps_dtype=True)
def repeat(context: Context, x: Tensor, repeats: Shape, /) -> Tensor:
    if x.shape is None:
        return Tensor(x.dtype, (None,) * len(repeats))
    if len(repeats) < len(x.shape):
        raise RejectedError(f"expects at most {count(len(repeats), 'dimension')}, got {format_shape(x.shape)}")
    shape = (1,) * (len(repeats) - len(x.shape)) + x.shape
    result = checked(context, tuple([times(*pair) for pair in zip(shape, checked(context, repeats), strict=True)]))
    if x.values is None or (sizes := small(shape)) is None or (goal := small(result)) is None:
        return spread_over(x, x.dtype, result)
    rows = zip(goal, sizes, strides_of(sizes), strict=True)
    return Tensor(
        x.dtype, result, picked(x.values, [[at % old * step for at in range(new)] for new, old, step in rows])
    )


@rule("tile", keeps_dtype=True)
def tile(context: Context, x: Tensor, repeats: Shape, /) -> Tensor:
    return repeat(context, x, (1,) * (known(x.rank) - len(repeats)) + repeats)


def _repeated(context: Context, repeats: Tensor, output_size: Maybe[Integer | None], size: Size) -> Size:
    """The sum of the counts, of which a single one stands for `size` equal ones."""
    counts = checked(context, tuple([as_integer(value) for value in repeats.values or [None]]))
    found = None if None in counts else times(size, counts[0]) if len(counts) == 1 else total(*counts)
    if isinstance(output_size, Unknown):
        return found
    if output_size is not None:
        return agree(context, output_size, found, "repeats that add up to {}")
    return 0 if repeats.values == () else context.fresh() if None in counts else found


@rule("repeat_interleave", keeps_dtype=True)
def repeat_elements(
    context: Context, x: Tensor, repeats: Tensor, /, dim: int | None, output_size: Maybe[Integer | None] = None
) -> Tensor:
    if dim is None:
        x, dim = ravel(x), 0
    size, counts = size_at(x, dim), repeats.numel
    require(context, either(equals(counts, 1), equals(counts, size)), "expects 1 or {} counts, got {}", size, counts)
    result = resized(x, dim, _repeated(context, repeats, output_size, size))
    return shuffled(x, result.shape) if min(integers(repeats) or [0]) > 0 else result


@rule("repeat_interleave")
def repeat_indices(context: Context, repeats: Tensor, /, output_size: Maybe[Integer | None] = None) -> Tensor:
    return Tensor(repeats.dtype, (_repeated(context, repeats, output_size, 1),))


@rule("flip")
def flip(x: Tensor, dims: Maybe[Ints], /) -> Tensor:
    if x.values is None or not (shape := small(x.shape)) or isinstance(dims, Unknown):
        return shuffled(x, x.shape)
    for at in [axis(dim, len(shape)) for dim in dims]:
        x = Tensor(x.dtype, shape, taken(x, at, range(shape[at])[::-1]))
    return reshaped(x, shape)


@rule("channel_shuffle native_channel_shuffle")
def shuffle_channels(context: Context, x: Tensor, groups: Size, /) -> Tensor:
    share(context, size_at(x, 1), groups, "channels")
    return like(x)


@rule("roll fliplr flipud fft_fftshift fft_ifftshift")
def shuffle(x: Tensor, /) -> Tensor:
    return shuffled(x, x.shape)


@rule("rot90", keeps_dtype=True)
def rotate(context: Context, x: Tensor, /, k: int, dims: Ints) -> Tensor:
    agree(context, 2, len(dims), "{} dimensions to rotate in")
    return like(transpose(x, dims[0], dims[1]) if k % 2 else x)


@rule("diag_embed", keeps_dtype=True)
def embed_diagonal(x: Tensor, /, offset: Size, dim1: int, dim2: int) -> Tensor:
    *batch, size = ranked_from(x, 1)
    rank = len(batch) + 2
    for at in sorted([axis(dim1, rank), axis(dim2, rank)]):
        batch.insert(at, total(size, larger(offset, minus(0, offset))))
    return Tensor(x.dtype, tuple(batch))


@rule("diagflat", keeps_dtype=True)
def flat_diagonal(x: Tensor, offset: Size, /) -> Tensor:
    return embed_diagonal(ravel(x), offset, 0, 1)


@rule("diag", keeps_dtype=True)
def diag(x: Tensor, offset: Size, /) -> Tensor:
    return flat_diagonal(x, offset) if len(ranked(x, 1, 2)) == 1 else diagonal(x, offset, 0, 1)
