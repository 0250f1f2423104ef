# mypy: ignore-errors
"""Pooling over one, two or three dimensions."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Unknown
from jitscope.operators.rules.convolution import slide
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Ints, Maybe, Pair, Tensor, checked, per_dimension, ranked, with_indices


def _with_sizes(x: Tensor, rank: int, sizes: Maybe[Shape]) -> Pair:
    sizes = (None,) if isinstance(sizes, Unknown) else checked(sizes)
    return with_indices(Tensor(x.dtype, ranked(x, rank + 1, rank + 2)[:-rank] + per_dimension(sizes, rank)))


def _pooling(rank: int) -> None:
    quantized = f"quantized::max_pool{rank}d" if rank < 3 else ""

    @rule(
        f"max_pool{rank}d max_pool{rank}d_with_indices avg_pool{rank}d quantized_max_pool{rank}d {quantized}",
        keeps_dtype=True,
    )
    def sliding(
        x: Tensor, /, kernel_size: Shape, stride: Shape, padding: Ints, ceil_mode: bool, dilation: Ints = (1,)
    ) -> Pair:
        sizes = ranked(x, rank + 1, rank + 2)[-rank:]
        steps = tuple([step for step in stride or kernel_size if step is not None])
        if len(steps) < len(stride or kernel_size):
            return _with_sizes(x, rank, (None,))
        return _with_sizes(x, rank, slide(sizes, kernel_size, steps, padding, dilation, ceil_mode))

    @rule(f"adaptive_max_pool{rank}d", keeps_dtype=True)
    @rule(f"fractional_max_pool{rank}d max_unpool{rank}d" if rank > 1 else "", keeps_dtype=True)
    def to_size(x: Tensor, /, output_size: Maybe[Shape]) -> Pair:
        return _with_sizes(x, rank, output_size)

    @rule(f"adaptive_avg_pool{rank}d", keeps_dtype=True)
    @rule(f"_adaptive_avg_pool{rank}d" if rank > 1 else "", keeps_dtype=True)
    def average_to_size(x: Tensor, /, output_size: Maybe[Shape]) -> Tensor:
        # Pooling to 1 x 1 is a plain mean, which takes any rank.
        may_be_mean = isinstance(output_size, Unknown) or all([size in (1, None) for size in output_size])
        if rank == 2 and may_be_mean and x.shape is not None and len(x.shape) >= rank:
            sizes = (None,) if isinstance(output_size, Unknown) else output_size
            return Tensor(x.dtype, x.shape[:-rank] + per_dimension(sizes, rank))
        return _with_sizes(x, rank, output_size)[0]


for _rank in (1, 2, 3):
    _pooling(_rank)
