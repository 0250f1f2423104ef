# mypy: ignore-errors
"""Interpolation, sampling grids, padding and pixel shuffles."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown, format_shape
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Maybe,
    RejectedError,
    Tensor,
    agree,
    at_least,
    checked,
    count,
    divided,
    known,
    per_dimension,
    ranked,
    times,
    total,
)


def _interpolated(x: Tensor, rank: int, sizes: Maybe[Shape | None], scales: Maybe[list[float] | None]) -> Tensor:
    shape = ranked(x, rank + 2)
    result: Shape = (None,) * rank
    if isinstance(sizes, tuple):
        result = per_dimension(sizes, rank)
    elif isinstance(scales, list):
        pairs = zip(shape[2:], per_dimension(tuple(scales), rank), strict=True)
        result = tuple([None if size is None else int(size * scale) for size, scale in pairs])
    if any([size is not None and size <= 0 for size in result]):
        raise RejectedError(f"cannot resize {format_shape(shape)} to sizes {format_shape(result)}")
    return Tensor(x.dtype, shape[:2] + result)


def _upsampling(rank: int, names: str) -> None:
    @rule(f"{names} upsample_nearest{rank}d _upsample_nearest_exact{rank}d")
    def upsample(
        x: Tensor, /, output_size: Maybe[Shape | None], scale_factors: Maybe[list[float] | None] = None
    ) -> Tensor:
        return _interpolated(x, rank, output_size, scale_factors)


_upsampling(1, "upsample_linear1d")
_upsampling(
    2, "upsample_bilinear2d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa _upsample_lanczos2d_aa"
)
_upsampling(3, "upsample_trilinear3d")


@rule("__interpolate", keeps_dtype=True)
def interpolate_by_list(x: Tensor, /, size: Maybe[Shape | None], scale_factor: Maybe[list[float] | None]) -> Tensor:
    return _interpolated(x, len(ranked(x, 3, 4, 5)) - 2, size, scale_factor)


@rule("__interpolate", keeps_dtype=True)
def interpolate(x: Tensor, /, size: Maybe[Shape | None], scale_factor: Maybe[float | None]) -> Tensor:
    return interpolate_by_list(x, size, [scale_factor] if isinstance(scale_factor, int | float) else None)


@rule("grid_sampler grid_sampler_2d grid_sampler_3d", keeps_dtype=True)
def sample(x: Tensor, grid: Tensor, /) -> Tensor:
    rank = len(ranked(grid if x.shape is None else x, 4, 5))
    shape, points = ranked(x, rank), ranked(grid, rank, what="grid")
    agree(rank - 2, points[-1], "a grid with {} coordinates")
    return Tensor(x.dtype, (agree(shape[0], points[0], "a grid with a batch of {}"), shape[1], *points[1:-1]))


@rule("affine_grid_generator", keeps_dtype=True)
def affine_grid(theta: Tensor, size: Shape, /) -> Tensor:
    return Tensor(theta.dtype, (size[0], *size[2:], len(size) - 2))


@rule("constant_pad_nd replication_pad1d replication_pad2d replication_pad3d _pad_circular", keeps_dtype=True)
def pad(x: Tensor, padding: Maybe[Shape], /) -> Tensor:
    shape = list(known(x.shape))
    if isinstance(padding, Unknown):
        return Tensor(x.dtype, (None,) * len(shape))
    if len(padding) % 2 or len(padding) > 2 * len(shape):
        raise RejectedError(f"cannot pad {format_shape(shape)} with {count(len(padding), 'number')}")
    for at in range(len(padding) // 2):
        shape[-1 - at] = total(shape[-1 - at], *padding[2 * at : 2 * at + 2])
    return Tensor(x.dtype, checked(tuple(shape)))


@rule("reflection_pad1d reflection_pad2d reflection_pad3d", keeps_dtype=True)
def reflect(x: Tensor, padding: Maybe[Shape], /) -> Tensor:
    result = pad(x, padding)
    for at, amount in enumerate(() if isinstance(padding, Unknown) else padding):
        size = known(x.shape)[-1 - at // 2]
        if size is not None and amount is not None and amount >= size:
            raise RejectedError(f"expects a size above its reflected padding of {amount}, got {size}")
    return result


@rule("pad", keeps_dtype=True)
def pad_by_mode(x: Tensor, padding: Maybe[Shape], /, mode: Maybe[str]) -> Tensor:
    return reflect(x, padding) if mode == "reflect" else pad(x, padding)


def _share(size: Size, parts: Size, what: str) -> Size:
    if size is not None and parts and size % parts:
        raise RejectedError(f"expects {what} divisible by {parts}, got {size}")
    return divided(size, parts)


@rule("pixel_shuffle", keeps_dtype=True)
def pixel_shuffle(x: Tensor, factor: Size, /) -> Tensor:
    *batch, channels, height, width = at_least(x, 3)
    channels = _share(channels, times(factor, factor), "channels")
    return Tensor(x.dtype, (*batch, channels, times(height, factor), times(width, factor)))


@rule("pixel_unshuffle", keeps_dtype=True)
def pixel_unshuffle(x: Tensor, factor: Size, /) -> Tensor:
    *batch, channels, height, width = at_least(x, 3)
    sizes = _share(height, factor, "a height"), _share(width, factor, "a width")
    return Tensor(x.dtype, (*batch, times(channels, factor, factor), *sizes))
