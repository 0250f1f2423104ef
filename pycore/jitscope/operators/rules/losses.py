"""Loss functions. A `reduction` of 0 keeps a loss for each element; the mean and the sum have no dimensions."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Unknown
from jitscope.operators.rules.dtypes import DType, promote, to_float, to_real
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Maybe, Pair, Tensor, agree, at_least, broadcast, replaced


def _loss(dtype: DType, shape: Shape | None, reduction: Maybe[int]) -> Tensor:
    if isinstance(reduction, Unknown):
        return Tensor(dtype)
    return Tensor(dtype, shape if reduction == 0 else ())


def _common(*tensors: Tensor) -> DType:
    """The losses differ in how they mix dtypes, so the result is known only if there is no mix."""
    return to_real(to_float(tensors[0].dtype)) if len({x.dtype for x in tensors}) == 1 else None


@rule(
    """mse_loss l1_loss smooth_l1_loss huber_loss soft_margin_loss binary_cross_entropy kl_div poisson_nll_loss
    binary_cross_entropy_with_logits hinge_embedding_loss"""
)
def elementwise(x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(_common(x, target), broadcast([x, target]), reduction)


@rule("margin_ranking_loss")
def ranking(a: Tensor, b: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(to_float(promote([a, b, target])), broadcast([a, b, target]), reduction)


@rule("cosine_embedding_loss")
def cosine(a: Tensor, b: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    shape = broadcast([a, b])
    return _loss(_common(a, b), broadcast([Tensor(None, shape and shape[:-1]), target]), reduction)


@rule("triplet_margin_loss")
def triplet(anchor: Tensor, positive: Tensor, negative: Tensor, /, reduction: Maybe[int]) -> Tensor:
    shape = broadcast([anchor, positive, negative])
    return _loss(_common(anchor, positive, negative), shape and shape[:-1], reduction)


@rule("cross_entropy_loss nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward")
def classification(x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Pair:
    shape = None
    if x.shape is not None:
        shape = replaced(x.shape, 1) if len(at_least(x, 1)) > 1 else ()
        if shape and target.shape:
            agree(shape[0], target.shape[0], "{} targets, one for each row")
    return _loss(x.dtype, shape, reduction), Tensor(x.dtype, ())


@rule("multilabel_margin_loss")
def multilabel(x: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(x.dtype, x.shape and x.shape[:-1], reduction)


@rule("multi_margin_loss")
def margin(x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(x.dtype, None if target.shape is None else target.shape and (target.numel,), reduction)


@rule("ctc_loss")
def temporal(x: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(x.dtype, x.shape and x.shape[1:-1], reduction)
