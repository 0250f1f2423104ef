"""Batch, instance, group, layer and weight normalization."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown, format_shape
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Maybe, RejectedError, Tensor, Triple, agree, at_least, like, replaced


@rule("batch_norm instance_norm")
def per_channel(x: Tensor, /, weight: Tensor | None, running_mean: Tensor | None = None) -> Tensor:
    if x.shape in (None, (0,), (None,)):
        return like(x)
    shape = at_least(x, 2)
    channels = shape[1]
    for given in (weight, running_mean):
        if given is not None and x.numel != 0:
            channels = agree(given.numel, channels, "{} channels")
    return Tensor(x.dtype, replaced(shape, 1, channels))


def _statistic(x: Tensor, shape: Shape | None) -> Tensor:
    """In half precision the dtype of a mean depends on the device and on the weights."""
    return Tensor(x.dtype if x.dtype in ("float32", "float64") else None, shape)


@rule("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def batch_norm_with_statistics(
    x: Tensor, /, weight: Tensor | None, running_mean: Tensor | None = None, training: Maybe[bool] = False
) -> Triple:
    result = per_channel(x, weight, running_mean)
    size = None if isinstance(training, Unknown) or result.shape is None else result.shape[1] if training else 0
    return result, _statistic(x, (size,)), _statistic(x, (size,))


@rule("_batch_norm_impl_index _batch_norm_no_update _batch_norm_with_update _native_batch_norm_legit_functional")
def batch_norm_with_scratch(x: Tensor, /, weight: Tensor | None, running_mean: Tensor | None) -> Tensor:
    return per_channel(x, weight, running_mean)


@rule("group_norm")
def group_norm(x: Tensor, /, num_groups: Size, weight: Tensor | None) -> Tensor:
    result = per_channel(x, weight)
    channels = result.shape[1] if result.shape else None
    if channels is not None and num_groups and channels % num_groups:
        raise RejectedError(f"expects channels that divide into {num_groups} groups, got {channels}")
    return result


@rule("native_group_norm")
def group_norm_with_statistics(x: Tensor, /, weight: Tensor | None, group: Size) -> Triple:
    shape = (x.shape[0] if x.shape else None, group)
    return group_norm(x, group, weight), _statistic(x, shape), _statistic(x, shape)


@rule("layer_norm rms_norm _fused_rms_norm")
def layer_norm(x: Tensor, /, normalized_shape: Maybe[Shape]) -> Tensor:
    if x.shape is None or isinstance(normalized_shape, Unknown) or not normalized_shape:
        return like(x)
    tail = x.shape[-len(normalized_shape) :]
    if tail == normalized_shape:
        return like(x)
    pairs = list(zip(normalized_shape, tail, strict=False))
    if len(tail) < len(normalized_shape) or any([None not in pair and pair[0] != pair[1] for pair in pairs]):
        raise RejectedError(f"expects input that ends in {format_shape(normalized_shape)}, got {format_shape(x.shape)}")
    return Tensor(x.dtype, (*x.shape[: -len(tail)], *[got if size is None else size for size, got in pairs]))


@rule("native_layer_norm")
def layer_norm_with_statistics(x: Tensor, /, normalized_shape: Maybe[Shape]) -> Triple:
    shape = None
    if x.shape is not None and not isinstance(normalized_shape, Unknown):
        shape = x.shape[: -len(normalized_shape)] + (1,) * len(normalized_shape)
    return layer_norm(x, normalized_shape), _statistic(x, shape), _statistic(x, shape)


@rule("_weight_norm")
def weight_norm(direction: Tensor, /) -> Tensor:
    return like(direction)


@rule("_weight_norm_interface")
def weight_norm_with_norms(direction: Tensor, magnitude: Tensor, /) -> tuple[Tensor, Tensor]:
    return like(direction), _statistic(magnitude, magnitude.shape)
