"""Batch, instance, group, layer and weight normalization."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, positive, require, same_shape
from jitscope.operators.rules.size_arithmetic import equals, is_multiple
from jitscope.operators.rules.support import Maybe, Tensor, Triple, like, ranked_from, replaced
from jitscope.sizes import Context


def _with_channels(context: Context, x: Tensor, *vectors: Tensor | None) -> Tensor:
    if x.shape in (None, (0,), (None,)):
        return like(x)
    shape = ranked_from(x, 2)
    channels = shape[1]
    for given in vectors:
        if given is not None and given.shape != (channels,):
            channels = agree(context, given.numel, channels, "{} channels")
    return Tensor(x.dtype, replaced(shape, 1, channels))


@rule("batch_norm instance_norm")
def per_channel(
    context: Context,
    x: Tensor,
    /,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
) -> Tensor:
    """The weights for an empty input are not looked at."""
    return (
        _with_channels(context, x)
        if 0 in (x.shape or ())
        else _with_channels(context, x, weight, bias, running_mean, running_var)
    )


def _statistic(x: Tensor, shape: Shape | None) -> Tensor:
    """In half precision the dtype of a mean depends on the device and on the weights."""
    return Tensor(x.dtype if x.dtype in ("float32", "float64") else None, shape)


@rule("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def batch_norm_with_statistics(
    context: Context,
    x: Tensor,
    /,
    weight: Tensor | None,
    running_mean: Tensor | None = None,
    training: Maybe[bool] = False,
) -> Triple:
    result = per_channel(context, x, weight, None, running_mean)
    channels = result.shape[1] if result.shape and len(result.shape) > 1 else None
    size = None if isinstance(training, Unknown) or result.shape is None else channels if training else 0
    return result, _statistic(x, (size,)), _statistic(x, (size,))


@rule("_batch_norm_impl_index _batch_norm_no_update _batch_norm_with_update _native_batch_norm_legit_functional")
def batch_norm_with_scratch(
    context: Context, x: Tensor, /, weight: Tensor | None, running_mean: Tensor | None
) -> Tensor:
    return per_channel(context, x, weight, None, running_mean)


@rule("group_norm")
def group_norm(context: Context, x: Tensor, /, num_groups: Size, weight: Tensor | None, bias: Tensor | None) -> Tensor:
    result = _with_channels(context, x, weight, bias)
    channels = result.shape[1] if result.shape and len(result.shape) > 1 else None
    complaint = "expects channels that divide into {} groups, got {}"
    require(
        context,
        is_multiple(channels, positive(context, num_groups, "number of groups")),
        complaint,
        num_groups,
        channels,
    )
    return result


@rule("native_group_norm")
def group_norm_with_statistics(context: Context, x: Tensor, /, weight: Tensor | None, group: Size) -> Triple:
    shape = (x.shape[0] if x.shape else None, group)
    return (
        group_norm(context, x, group, None if 0 in (x.shape or ()) else weight, None),
        _statistic(x, shape),
        _statistic(x, shape),
    )


@rule("layer_norm rms_norm _fused_rms_norm")
def layer_norm(
    context: Context,
    x: Tensor,
    /,
    normalized_shape: Maybe[Shape],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
) -> Tensor:
    if x.shape is None or isinstance(normalized_shape, Unknown) or not normalized_shape:
        return like(x)
    for given in (weight, bias):
        if given is not None and given.shape != normalized_shape:
            same_shape(context, normalized_shape, given.shape, "weights of the shape that it normalizes")
    tail = x.shape[-len(normalized_shape) :]
    if tail == normalized_shape:
        return like(x)
    pairs = list(zip(normalized_shape, tail, strict=False))
    for test in (len(tail) == len(normalized_shape), *[equals(*pair) for pair in pairs]):
        require(context, test, "expects input that ends in {}, got {}", normalized_shape, x.shape)
    return Tensor(x.dtype, (*x.shape[: -len(tail)], *[got if size is None else size for size, got in pairs]))


@rule("native_layer_norm")
def layer_norm_with_statistics(
    context: Context, x: Tensor, /, normalized_shape: Maybe[Shape], weight: Tensor | None, bias: Tensor | None
) -> Triple:
    shape = None
    if x.shape is not None and not isinstance(normalized_shape, Unknown):
        shape = x.shape[: -len(normalized_shape)] + (1,) * len(normalized_shape)
    return layer_norm(context, x, normalized_shape, weight, bias), _statistic(x, shape), _statistic(x, shape)


@rule("_weight_norm")
def weight_norm(direction: Tensor, /) -> Tensor:
    return like(direction)


@rule("_weight_norm_interface")
def weight_norm_with_norms(direction: Tensor, magnitude: Tensor, /) -> tuple[Tensor, Tensor]:
    return like(direction), _statistic(magnitude, magnitude.shape)
