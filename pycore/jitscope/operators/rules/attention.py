"""Attention, and the fused operators of the transformer layers' fast path."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.requirements import agree, broadcast_pair, fits, share
from jitscope.operators.rules.size_arithmetic import times, total
from jitscope.operators.rules.support import Costed, Maybe, Tensor, known, like, ranked, ranked_from
from jitscope.sizes import Context


@rule("scaled_dot_product_attention", has_cost=True, keeps_dtype=True)
def attend(
    context: Context, query: Tensor, key: Tensor, value: Tensor, /, attn_mask: Tensor | None, enable_gqa: bool = False
) -> Costed:
    q, k, v = ranked_from(query, 2), ranked_from(key, 2), ranked_from(value, 2)
    if enable_gqa and min(len(q), len(k), len(v)) > 2:
        for heads in (k[-3], v[-3]):
            share(context, q[-3], heads, "a number of query heads")
        k, v = (*k[:-3], q[-3], *k[-2:]), (*v[:-3], q[-3], *v[-2:])
    depth = agree(context, q[-1], k[-1], "keys with {} features, like the queries")
    keys = agree(context, k[-2], v[-2], "{} values, one for each key")
    scores = (*broadcast_pair(context, q[:-2], k[:-2]), q[-2], keys)
    if attn_mask is not None and attn_mask.shape is not None and len(attn_mask.shape) <= len(scores):
        fits(context, attn_mask, scores)
    shape = (*broadcast_pair(context, scores[:-2], v[:-2]), q[-2], v[-1])
    return Costed(Tensor(query.dtype, shape), total(times(2, depth, *scores), times(2, keys, *shape)))


@rule(
    prefixed("_scaled_dot_product_", "flash_attention flash_attention_for_cpu efficient_attention cudnn_attention"),
    has_cost=True,
    keeps_dtype=True,
)
def attention_kernel(context: Context, query: Tensor, key: Tensor, value: Tensor, /) -> Costed:
    """The further results are scratch space for the backward pass."""
    result, flops = attend(context, query, key, value, None, True)
    if query.dtype is not None and query.dtype.startswith("float8") and isinstance(result, Tensor):
        result = Tensor(None, result.shape)
    return Costed(result, flops)


def _self_attention(context: Context, x: Tensor, width: Size) -> tuple[Shape, Size]:
    """Four projections, the scores and the weighted sum. A nested tensor has no known rank, and gives up here."""
    known(x.shape)
    batch, length, features = ranked(x, 3)
    width = agree(context, width, features, "{} features")
    return (batch, length, width), total(times(8, batch, length, width, width), times(4, batch, length, length, width))


@rule("_native_multi_head_attention", has_cost=True, keeps_dtype=True)
def multi_head(
    context: Context,
    query: Tensor,
    /,
    embed_dim: Size,
    num_head: Size,
    need_weights: Maybe[bool],
    average_attn_weights: Maybe[bool],
) -> Costed:
    shape, flops = _self_attention(context, query, embed_dim)
    weights = Tensor()
    if need_weights is True and not isinstance(average_attn_weights, Unknown):
        heads = () if average_attn_weights else (num_head,)
        weights = Tensor(query.dtype, (shape[0], *heads, shape[1], shape[1]))
    return Costed((Tensor(query.dtype, shape), weights), flops)


@rule("_transformer_encoder_layer_fwd", has_cost=True, keeps_dtype=True)
def encoder_layer(context: Context, x: Tensor, /, embed_dim: Size, ffn_weight_1: Tensor) -> Costed:
    shape, flops = _self_attention(context, x, embed_dim)
    return Costed(Tensor(x.dtype, shape), total(flops, times(4, *shape[:2], ffn_weight_1.numel)))


@rule("_nested_tensor_from_mask")
def nest(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype)


@rule("to_padded_tensor nested_to_padded_tensor", keeps_dtype=True)
def unnest(x: Tensor, /, output_size: Shape | None) -> Tensor:
    return Tensor(x.dtype, output_size or None)


@rule("_masked_softmax")
def masked_softmax(x: Tensor, /) -> Tensor:
    return like(x)
