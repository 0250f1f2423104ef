"""Interpolation, sampling grids, padding and pixel shuffles."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown, format_shape
from jitscope.operators.rules.element_functions import scaled_size
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, checked, not_empty, require, same_shape, share
from jitscope.operators.rules.size_arithmetic import either, exceeds, reaches, smaller, times, total
from jitscope.operators.rules.support import (
    Maybe,
    RejectedError,
    Tensor,
    count,
    known,
    per_dimension,
    ranked,
    ranked_from,
)
from jitscope.sizes import Context


def _interpolated(
    context: Context, x: Tensor, rank: int, sizes: Maybe[Shape | None], scales: Maybe[list[float] | None]
) -> Tensor:
    shape = ranked(x, rank + 2)
    result: Shape = (None,) * rank
    if isinstance(sizes, tuple):
        result = per_dimension(sizes, rank)
    elif isinstance(scales, list):
        pairs = zip(shape[2:], per_dimension(tuple(scales), rank), strict=True)
        result = tuple([scaled_size(size, scale) for size, scale in pairs])
    for size in (*shape[2:], *result):
        require(
            context, reaches(size, 1), "cannot resize {} to sizes {}", shape, result, reason="expects sizes above 0"
        )
    return Tensor(x.dtype, shape[:2] + result)


def _upsampling(rank: int, names: str) -> None:
    @rule(f"{names} upsample_nearest{rank}d _upsample_nearest_exact{rank}d")
    def upsample(
        context: Context,
        x: Tensor,
        /,
        output_size: Maybe[Shape | None],
        scale_factors: Maybe[list[float] | None] = None,
    ) -> Tensor:
        return _interpolated(context, x, rank, output_size, scale_factors)


_upsampling(1, "upsample_linear1d")
_upsampling(
    2, "upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_lanczos2d_aa"
)
_upsampling(3, "upsample_trilinear3d")


@rule("__interpolate", keeps_dtype=True)
def interpolate_by_list(
    context: Context, x: Tensor, /, size: Maybe[Shape | None], scale_factor: Maybe[list[float] | None]
) -> Tensor:
    """Unlike the upsampling operators it may be given both, and then the size wins."""
    return _interpolated(context, x, len(ranked(x, 3, 4, 5)) - 2, size, scale_factor if size is None else None)


@rule("__interpolate", keeps_dtype=True)
def interpolate(context: Context, x: Tensor, /, size: Maybe[Shape | None], scale_factor: Maybe[float | None]) -> Tensor:
    return interpolate_by_list(context, x, size, [scale_factor] if isinstance(scale_factor, int | float) else None)


@rule("grid_sampler grid_sampler_2d grid_sampler_3d", keeps_dtype=True)
def sample(context: Context, x: Tensor, grid: Tensor, /) -> Tensor:
    rank = len(ranked(grid if x.shape is None else x, 4, 5))
    shape, points = ranked(x, rank), ranked(grid, rank, what="grid")
    agree(context, rank - 2, points[-1], "a grid with {} coordinates")
    return Tensor(x.dtype, (agree(context, shape[0], points[0], "a grid with a batch of {}"), shape[1], *points[1:-1]))


@rule("affine_grid_generator", keeps_dtype=True)
def affine_grid(context: Context, theta: Tensor, size: Shape, /) -> Tensor:
    rank = len(ranked(Tensor(None, size), 4, 5, what="output")) - 2
    batch = known(same_shape(context, (size[0], rank, rank + 1), theta.shape, "one matrix for each image"))[0]
    return Tensor(theta.dtype, (batch, *size[2:], rank))


def _padded(context: Context, x: Tensor, padding: Maybe[Shape], mode: Maybe[str]) -> Tensor:
    shape = list(known(x.shape))
    if isinstance(padding, Unknown):
        return Tensor(x.dtype, (None,) * len(shape))
    if len(padding) % 2 or len(padding) > 2 * len(shape):
        raise RejectedError(f"cannot pad {format_shape(shape)} with {count(len(padding), 'number')}")
    if mode in ("reflect", "replicate", "circular"):
        ranked(x, len(padding) // 2 + 1, len(padding) // 2 + 2)
    for at in range(len(padding) // 2):
        size, amounts = shape[-1 - at], padding[2 * at : 2 * at + 2]
        shape[-1 - at] = context.simplify(total(size, *amounts))
        if mode == "constant":
            kept = total(size, *[smaller(amount, 0) for amount in amounts])
            require(
                context,
                reaches(kept, 0),
                "expects a size of at least what it crops, got {} and padding {}",
                size,
                amounts,
            )
        for amount in amounts:
            if mode == "reflect":
                require(
                    context,
                    exceeds(size, amount),
                    "expects a size above its reflected padding of {}, got {}",
                    amount,
                    size,
                )
            elif mode == "circular":
                require(
                    context,
                    reaches(size, amount),
                    "expects a size of at least its circular padding of {}, got {}",
                    amount,
                    size,
                )
    if mode in ("reflect", "replicate") and padding:
        sizes = tuple(shape[-(len(padding) // 2) :])
        not_empty(context, sizes if mode == "replicate" else (), "a result")
        require(
            context,
            either(*[reaches(size, 1) for size in sizes]),
            "expects a result that is not empty, got sizes {}",
            sizes,
        )
    return Tensor(x.dtype, checked(context, tuple(shape)))


def _padding(names: str, mode: str) -> None:
    @rule(names, keeps_dtype=True)
    def pad_in_mode(context: Context, x: Tensor, padding: Maybe[Shape], /) -> Tensor:
        return _padded(context, x, padding, mode)


_padding("constant_pad_nd", "constant")
_padding("reflection_pad1d reflection_pad2d reflection_pad3d", "reflect")
_padding("replication_pad1d replication_pad2d replication_pad3d", "replicate")
_padding("_pad_circular", "circular")


@rule("pad", keeps_dtype=True)
def pad_by_mode(context: Context, x: Tensor, padding: Maybe[Shape], /, mode: Maybe[str]) -> Tensor:
    return _padded(context, x, padding, mode)


@rule("pixel_shuffle", keeps_dtype=True)
def pixel_shuffle(context: Context, x: Tensor, factor: Size, /) -> Tensor:
    *batch, channels, height, width = ranked_from(x, 3)
    channels = share(context, channels, times(factor, factor), "channels")
    return Tensor(x.dtype, (*batch, channels, times(height, factor), times(width, factor)))


@rule("pixel_unshuffle", keeps_dtype=True)
def pixel_unshuffle(context: Context, x: Tensor, factor: Size, /) -> Tensor:
    *batch, channels, height, width = ranked_from(x, 3)
    sizes = share(context, height, factor, "a height"), share(context, width, factor, "a width")
    return Tensor(x.dtype, (*batch, times(channels, factor, factor), *sizes))
