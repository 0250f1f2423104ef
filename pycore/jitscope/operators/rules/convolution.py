# mypy: ignore-errors
"""Convolutions, and the operators that cut an image into a convolution's windows and back."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, format_shape
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import (
    Costed,
    Ints,
    RejectedError,
    Tensor,
    agree,
    at_least,
    divided,
    per_dimension,
    ranked,
    same_dtype,
    times,
    total,
)


def positions(size: Size, kernel: Size, stride: int, padding: int, dilation: int, ceil_mode: bool = False) -> Size:
    """In how many places a sliding window fits."""
    if stride <= 0:
        raise RejectedError(f"expects a positive stride, got {stride}")
    if size is None or kernel is None:
        return None
    reach = dilation * (kernel - 1) + 1
    found = (size + 2 * padding - reach + (stride - 1) * ceil_mode) // stride + 1
    if ceil_mode and (found - 1) * stride >= size + padding:
        found -= 1  # The last window must not start in the padding.
    if found < 1 and size:
        raise RejectedError(f"expects a size of at least {reach - 2 * padding} for its window, got {size}")
    return max(found, 0)


def slide(sizes: Shape, kernel: Shape, stride: Ints, padding: Ints, dilation: Ints, ceil_mode: bool = False) -> Shape:
    rank = len(sizes)
    kernel, stride = per_dimension(kernel, rank), per_dimension(stride, rank)
    padding, dilation = per_dimension(padding, rank), per_dimension(dilation, rank)
    return tuple([positions(sizes[d], kernel[d], stride[d], padding[d], dilation[d], ceil_mode) for d in range(rank)])


def convolve(
    x: Tensor,
    weight: Shape,
    stride: Ints,
    padding: Ints | str,
    dilation: Ints,
    groups: int,
    output_padding: Ints | None = None,
) -> tuple[Shape, Size]:
    """The shape and the FLOPs of a convolution, which is transposed if it has `output_padding`."""
    rank = len(weight) - 2
    shape = ranked(x, rank + 1, rank + 2)
    batch, channels, sizes, kernel = shape[: -rank - 1], shape[-rank - 1], shape[-rank:], weight[2:]
    if output_padding is None:
        agree(times(weight[1], groups), channels, "{} channels")
        if padding != "same":
            sizes = slide(sizes, kernel, stride, (0,) if isinstance(padding, str) else padding, dilation)
        return (*batch, weight[0], *sizes), times(2, *batch, *weight, *sizes)
    agree(weight[0], channels, "{} channels")
    settings = [per_dimension(s, rank) for s in (stride, (0,) if isinstance(padding, str) else padding, dilation)]
    grown = [
        total(times(total(size, -1), step), times(total(reach, -1), spacing), extra + 1 - 2 * pad)
        for size, reach, step, pad, spacing, extra in zip(
            sizes, kernel, *settings, per_dimension(output_padding, rank), strict=True
        )
    ]
    if any([size is not None and size < 0 for size in grown]):
        raise RejectedError(f"expects larger input: {format_shape(shape)} would give sizes {format_shape(grown)}")
    return (*batch, times(weight[1], groups), *grown), times(2, *batch, *weight, *sizes)


def _costed(x: Tensor, weight: Tensor, outcome: tuple[Shape, Size]) -> Costed:
    dtype = same_dtype(x, weight)
    # A complex convolution is done as three real ones.
    passes = None if dtype is None else 3 if dtype.startswith("complex") else 1
    return Costed(Tensor(dtype, outcome[0]), times(passes, outcome[1]))


def _convolutions(rank: int) -> None:
    @rule(f"conv{rank}d", has_cost=True, keeps_dtype=True)
    def padded(x: Tensor, weight: Tensor, /, stride: Ints, padding: Ints, dilation: Ints, groups: int) -> Costed:
        return _costed(
            x, weight, convolve(x, ranked(weight, rank + 2, what="weight"), stride, padding, dilation, groups)
        )

    @rule(f"conv{rank}d", has_cost=True, keeps_dtype=True)
    def by_mode(x: Tensor, weight: Tensor, /, stride: Ints, padding: str, dilation: Ints, groups: int) -> Costed:
        return _costed(
            x, weight, convolve(x, ranked(weight, rank + 2, what="weight"), stride, padding, dilation, groups)
        )

    @rule(f"conv_transpose{rank}d", has_cost=True, keeps_dtype=True)
    def transposed(
        x: Tensor, weight: Tensor, /, stride: Ints, padding: Ints, output_padding: Ints, groups: int, dilation: Ints
    ) -> Costed:
        filters = ranked(weight, rank + 2, what="weight")
        return _costed(x, weight, convolve(x, filters, stride, padding, dilation, groups, output_padding))


for _rank in (1, 2, 3):
    _convolutions(_rank)


def _batched(x: Tensor, weight: Tensor) -> tuple[Tensor, Shape]:
    filters = at_least(weight, 3) if x.shape is None or weight.shape is not None else (None,) * len(x.shape)
    return Tensor(x.dtype, ranked(x, len(filters))), filters


@rule("convolution _convolution", has_cost=True, keeps_dtype=True)
def general(
    x: Tensor,
    weight: Tensor,
    /,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    transposed: bool,
    output_padding: Ints,
    groups: int,
) -> Costed:
    extra = output_padding if transposed else None
    return _costed(x, weight, convolve(*_batched(x, weight), stride, padding, dilation, groups, extra))


@rule("_convolution_mode", has_cost=True, keeps_dtype=True)
def general_by_mode(x: Tensor, weight: Tensor, /, stride: Ints, padding: str, dilation: Ints, groups: int) -> Costed:
    return _costed(x, weight, convolve(*_batched(x, weight), stride, padding, dilation, groups))


@rule("conv_tbc", has_cost=True, keeps_dtype=True)
def time_first(x: Tensor, weight: Tensor, /, pad: int) -> Costed:
    (steps, batch, channels), (kernel, inputs, outputs) = ranked(x, 3), ranked(weight, 3, what="weight")
    agree(inputs, channels, "{} channels")
    shape = (positions(steps, kernel, 1, pad, 1), batch, outputs)
    return _costed(x, weight, (shape, times(2, kernel, inputs, *shape)))


@rule("im2col", keeps_dtype=True)
def to_columns(x: Tensor, /, kernel_size: Shape, dilation: Ints, padding: Ints, stride: Ints) -> Tensor:
    *batch, channels, height, width = ranked(x, 3, 4)
    places = slide((height, width), kernel_size, stride, padding, dilation)
    return Tensor(x.dtype, (*batch, times(channels, *per_dimension(kernel_size, 2)), times(*places)))


@rule("col2im", keeps_dtype=True)
def from_columns(x: Tensor, /, output_size: Shape, kernel_size: Shape) -> Tensor:
    *batch, rows, _ = ranked(x, 2, 3)
    channels = divided(rows, times(*per_dimension(kernel_size, 2)))
    return Tensor(x.dtype, (*batch, channels, *per_dimension(output_size, 2)))
