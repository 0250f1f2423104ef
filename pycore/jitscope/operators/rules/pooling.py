"""Pooling over one, two or three dimensions."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Unknown, product
from jitscope.operators.rules.convolution import slide
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, checked, holds, not_empty, positive, require, same_shape
from jitscope.operators.rules.size_arithmetic import both, either, equals, reaches, times, total
from jitscope.operators.rules.support import (
    Maybe,
    Pair,
    Tensor,
    per_dimension,
    ranked,
    same_dtype,
    size_at,
    with_indices,
)
from jitscope.sizes import Context, Formula


def _with_sizes(context: Context, x: Tensor, rank: int, sizes: Maybe[Shape]) -> Pair:
    sizes = (None,) if isinstance(sizes, Unknown) else checked(context, sizes)
    return with_indices(Tensor(x.dtype, ranked(x, rank + 1, rank + 2)[:-rank] + per_dimension(sizes, rank)))


def _pooling(rank: int) -> None:
    quantized = f"quantized::max_pool{rank}d" if rank < 3 else ""

    @rule(f"mkldnn_max_pool{rank}d" if rank > 1 else "", keeps_dtype=True)
    @rule(f"max_pool{rank}d max_pool{rank}d_with_indices quantized_max_pool{rank}d {quantized}", keeps_dtype=True)
    def sliding(
        context: Context,
        x: Tensor,
        /,
        kernel_size: Shape,
        stride: Shape,
        padding: Shape,
        ceil_mode: bool,
        dilation: Shape = (1,),
    ) -> Pair:
        shape = ranked(x, rank + 1, rank + 2)
        not_empty(context, shape[-rank:])
        for kernel, pad in dict.fromkeys(
            zip(per_dimension(kernel_size, rank), per_dimension(padding, rank), strict=True)
        ):
            positive(context, kernel, "kernel size")
            require(
                context, reaches(kernel, times(2, pad)), "expects a padding of at most half of {}, got {}", kernel, pad
            )
        sizes = slide(context, shape[-rank:], kernel_size, stride or kernel_size, padding, dilation, ceil_mode)
        return with_indices(Tensor(x.dtype, shape[:-rank] + sizes))

    @rule(f"avg_pool{rank}d", keeps_dtype=True)
    def average(
        context: Context, x: Tensor, /, kernel_size: Shape, stride: Shape, padding: Shape, ceil_mode: bool
    ) -> Pair:
        for at, kernel in enumerate(per_dimension(kernel_size, rank), -rank) if rank == 3 else ():
            size = ranked(x, 4, 5)[at]
            require(
                context, reaches(size, kernel), "expects a size of at least {} before padding, got {}", kernel, size
            )
        return sliding(context, x, kernel_size, stride, padding, ceil_mode)

    @rule(f"fractional_max_pool{rank}d" if rank > 1 else "", keeps_dtype=True)
    def fractional(
        context: Context, x: Tensor, /, kernel_size: Maybe[Shape], output_size: Maybe[Shape], random_samples: Tensor
    ) -> Pair:
        same_dtype(x, random_samples)
        batch, channels, _ = ranked(random_samples, 3, what="samples")
        if x.shape is not None and len(x.shape) > rank:
            images = product(x.shape[: -rank - 1])
            require(context, reaches(batch, images), "expects a batch of at most {}, got {}", batch, images)
            agree(context, channels, x.shape[-rank - 1], "{} channels")
        result = _with_sizes(context, x, rank, output_size)
        if not isinstance(kernel_size, Unknown):
            for at, kernel in enumerate(per_dimension(kernel_size, rank), -rank):
                least, size = total(size_at(result[0], at), kernel, -1 if rank == 2 else 0), size_at(x, at)
                require(context, reaches(size, least), "expects a size of at least {}, got {}", least, size)
        return result

    @rule(f"max_unpool{rank}d" if rank > 1 else "", keeps_dtype=True)
    def unpool(context: Context, x: Tensor, /, indices: Tensor, output_size: Maybe[Shape]) -> Pair:
        same_shape(context, x.shape, indices.shape, "an index for each element")
        return _with_sizes(context, x, rank, output_size)

    @rule(f"adaptive_max_pool{rank}d", keeps_dtype=True)
    def to_size(context: Context, x: Tensor, /, output_size: Maybe[Shape]) -> Pair:
        not_empty(context, (x.shape or ())[-rank:])
        return _with_sizes(context, x, rank, output_size)

    @rule(f"adaptive_avg_pool{rank}d", keeps_dtype=True)
    @rule("mkldnn_adaptive_avg_pool2d" if rank == 2 else "", keeps_dtype=True)
    @rule(f"_adaptive_avg_pool{rank}d" if rank > 1 else "", keeps_dtype=True)
    def average_to_size(context: Context, x: Tensor, /, output_size: Maybe[Shape]) -> Tensor:
        for size in (x.shape or ())[-rank:]:
            if isinstance(size, Formula) and isinstance(output_size, tuple):
                is_mean = both(*[equals(goal, 1) for goal in output_size])
                require(context, either(reaches(size, 1), is_mean), "expects input that is not empty, got {}", x.shape)
        # Pooling to 1 x 1 is a plain mean, which takes any rank.
        may_be_mean = isinstance(output_size, Unknown) or all(
            [holds(context, equals(size, 1)) is not False for size in output_size]
        )
        if rank == 2 and may_be_mean and x.shape is not None and len(x.shape) >= rank:
            sizes = (None,) if isinstance(output_size, Unknown) else output_size
            return Tensor(x.dtype, x.shape[:-rank] + per_dimension(sizes, rank))
        return _with_sizes(context, x, rank, output_size)[0]


for _rank in (1, 2, 3):
    _pooling(_rank)
