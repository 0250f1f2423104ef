"""Convolutions, and the operators that cut an image into a convolution's windows and back."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, format_shape
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, has_one_each, not_empty, positive, require, share
from jitscope.operators.rules.size_arithmetic import (
    divided,
    either,
    is_empty,
    larger,
    minus,
    reaches,
    smaller,
    times,
    total,
)
from jitscope.operators.rules.support import (
    Costed,
    Maybe,
    RejectedError,
    Tensor,
    per_dimension,
    ranked,
    ranked_from,
    same_dtype,
)
from jitscope.sizes import Context, Formula


def positions(
    context: Context, size: Size, kernel: Size, stride: Size, padding: Size, dilation: Size, ceil_mode: bool = False
) -> Size:
    """In how many places a sliding window fits."""
    if (
        type(size) is int
        and type(kernel) is int
        and type(stride) is int
        and type(padding) is int
        and type(dilation) is int
    ):
        span = size + 2 * padding - dilation * (kernel - 1) - 1
        if span >= 0 and stride > 0 and not ceil_mode:
            return span // stride + 1
    positive(context, stride, "stride")
    least = minus(total(times(dilation, minus(kernel, 1)), 1), times(2, padding))
    room = minus(size, least)
    if ceil_mode:
        # The last window must not start in the padding.
        room = smaller(total(room, stride, -1), total(size, padding, -1))
    if size != 0:
        require(context, reaches(room, 0), "expects a size of at least {} for its window, got {}", least, size)
    found = total(divided(room, stride), 1)
    return larger(found, 0) if size == 0 else found


def slide(
    context: Context,
    sizes: Shape,
    kernel: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    ceil_mode: bool = False,
) -> Shape:
    rank = len(sizes)
    kernel, stride = per_dimension(kernel, rank), per_dimension(stride, rank)
    padding, dilation = per_dimension(padding, rank), per_dimension(dilation, rank)
    return tuple(
        [positions(context, sizes[d], kernel[d], stride[d], padding[d], dilation[d], ceil_mode) for d in range(rank)]
    )


def convolve(
    context: Context,
    x: Tensor,
    weight: Shape,
    stride: Shape,
    padding: Shape | str,
    dilation: Shape,
    groups: Size,
    output_padding: Shape | None = None,
) -> tuple[Shape, Size]:
    """The shape and the FLOPs of a convolution, which is transposed if it has `output_padding`."""
    rank = len(weight) - 2
    if rank < 1:
        raise RejectedError(f"expects a weight with at least 3 dimensions, got {format_shape(weight)}")
    shape = ranked(x, rank + 1, rank + 2)
    batch, channels, sizes, kernel = shape[: -rank - 1], shape[-rank - 1], shape[-rank:], weight[2:]
    if groups != 1:
        share(context, weight[0], groups, "a number of filters")
    for size in sizes:
        if isinstance(size, Formula):
            test = either(reaches(size, 1), is_empty((*batch, channels)))
            require(context, test, "expects input that is not empty, got {}", shape)
    if output_padding is None:
        agree(context, times(weight[1], groups), channels, "{} channels")
        if padding != "same":
            sizes = slide(context, sizes, kernel, stride, (0,) if isinstance(padding, str) else padding, dilation)
        return (*batch, weight[0], *sizes), times(2, *batch, *weight, *sizes)
    agree(context, weight[0], channels, "{} channels")
    settings = [per_dimension(s, rank) for s in (stride, (0,) if isinstance(padding, str) else padding, dilation)]
    grown = tuple(
        [
            total(times(total(size, -1), step), times(total(reach, -1), spacing), extra, 1, times(-2, pad))
            for size, reach, step, pad, spacing, extra in zip(
                sizes, kernel, *settings, per_dimension(output_padding, rank), strict=True
            )
        ]
    )
    for size in grown:
        # Only some kernels refuse a size of 0.
        complaint = "expects larger input: {} would give sizes {}"
        require(context, reaches(size, 0), complaint, shape, grown, reason="expects input that gives an output")
    return (*batch, times(weight[1], groups), *grown), times(2, *batch, *weight, *sizes)


def _costed(
    context: Context, x: Tensor, weight: Tensor, bias: Tensor | None, outcome: tuple[Shape, Size], channels_at: int = 1
) -> Costed:
    dtype = same_dtype(x, weight)
    has_one_each(context, bias, outcome[0][channels_at], "a bias for each of {} channels")
    # A complex convolution is done as three real ones.
    passes = None if dtype is None else 3 if dtype.startswith("complex") else 1
    return Costed(Tensor(dtype, outcome[0]), times(passes, outcome[1]))


def _convolutions(rank: int) -> None:
    def apply(
        context: Context,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Shape,
        padding: Shape | str,
        dilation: Shape,
        groups: Size,
        output_padding: Shape | None = None,
    ) -> Costed:
        filters = ranked(weight, rank + 2, what="weight")
        return _costed(
            context,
            x,
            weight,
            bias,
            convolve(context, x, filters, stride, padding, dilation, groups, output_padding),
            -rank - 1,
        )

    @rule(f"conv{rank}d", has_cost=True, keeps_dtype=True)
    def padded(
        context: Context,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        /,
        stride: Shape,
        padding: Shape,
        dilation: Shape,
        groups: Size,
    ) -> Costed:
        return apply(context, x, weight, bias, stride, padding, dilation, groups)

    @rule(f"conv{rank}d", has_cost=True, keeps_dtype=True)
    def by_mode(
        context: Context,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        /,
        stride: Shape,
        padding: str,
        dilation: Shape,
        groups: Size,
    ) -> Costed:
        return apply(context, x, weight, bias, stride, padding, dilation, groups)

    @rule(f"conv_transpose{rank}d", has_cost=True, keeps_dtype=True)
    def transposed(
        context: Context,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        /,
        stride: Shape,
        padding: Shape,
        output_padding: Shape,
        groups: Size,
        dilation: Shape,
    ) -> Costed:
        return apply(context, x, weight, bias, stride, padding, dilation, groups, output_padding)


for _rank in (1, 2, 3):
    _convolutions(_rank)


def _batched(x: Tensor, weight: Tensor) -> tuple[Tensor, Shape]:
    filters = ranked_from(weight, 3) if x.shape is None or weight.shape is not None else (None,) * len(x.shape)
    return Tensor(x.dtype, ranked(x, len(filters))), filters


@rule("convolution _convolution", has_cost=True, keeps_dtype=True)
def general(
    context: Context,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    /,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    transposed: bool,
    output_padding: Shape,
    groups: Size,
) -> Costed:
    extra = output_padding if transposed else None
    return _costed(
        context, x, weight, bias, convolve(context, *_batched(x, weight), stride, padding, dilation, groups, extra)
    )


@rule("_convolution_mode", has_cost=True, keeps_dtype=True)
def general_by_mode(
    context: Context,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    /,
    stride: Shape,
    padding: str,
    dilation: Shape,
    groups: Size,
) -> Costed:
    return _costed(context, x, weight, bias, convolve(context, *_batched(x, weight), stride, padding, dilation, groups))


@rule("conv_tbc", has_cost=True, keeps_dtype=True)
def time_first(context: Context, x: Tensor, weight: Tensor, bias: Tensor, /, pad: Size) -> Costed:
    (steps, batch, channels), (kernel, inputs, outputs) = ranked(x, 3), ranked(weight, 3, what="weight")
    agree(context, inputs, channels, "{} channels")
    shape = (positions(context, steps, kernel, 1, pad, 1), batch, outputs)
    return _costed(context, x, weight, bias, (shape, times(2, kernel, inputs, *shape)), 2)


@rule("im2col", keeps_dtype=True)
def to_columns(
    context: Context, x: Tensor, /, kernel_size: Shape, dilation: Shape, padding: Shape, stride: Shape
) -> Tensor:
    *batch, channels, height, width = ranked(x, 3, 4)
    not_empty(context, (channels, height, width))
    places = slide(context, (height, width), kernel_size, stride, padding, dilation)
    return Tensor(x.dtype, (*batch, times(channels, *per_dimension(kernel_size, 2)), times(*places)))


@rule("col2im", keeps_dtype=True)
def from_columns(
    context: Context,
    x: Tensor,
    /,
    output_size: Shape,
    kernel_size: Shape,
    dilation: Maybe[Shape],
    padding: Maybe[Shape],
    stride: Maybe[Shape],
) -> Tensor:
    *batch, rows, columns = ranked(x, 2, 3)
    sizes = per_dimension(output_size, 2)
    channels = share(context, rows, times(*per_dimension(kernel_size, 2)), "a number of rows")
    if isinstance(stride, tuple) and isinstance(padding, tuple) and isinstance(dilation, tuple):
        agree(
            context,
            times(*slide(context, sizes, kernel_size, stride, padding, dilation)),
            columns,
            "{} columns, one for each window",
        )
    return Tensor(x.dtype, (*batch, channels, *sizes))
