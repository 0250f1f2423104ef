"""Loss functions. A `reduction` of 0 keeps a loss for each element; the mean and the sum have no dimensions."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size, Unknown, product
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.dtypes import DType, promote, to_float, to_real
from jitscope.operators.rules.elements import integers
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, broadcast, fits, has_one_each, require, same_shape
from jitscope.operators.rules.size_arithmetic import exceeds
from jitscope.operators.rules.support import Maybe, Pair, RejectedError, Tensor, ranked, ranked_from, replaced, size_at
from jitscope.sizes import Context


def _loss(dtype: DType, shape: Shape | None, reduction: Maybe[int]) -> Tensor:
    if isinstance(reduction, Unknown):
        return Tensor(dtype)
    return Tensor(dtype, shape if reduction == 0 else ())


def _common(*tensors: Tensor) -> DType:
    """The losses differ in how they mix dtypes, so the result is known only if there is no mix."""
    return to_real(to_float(tensors[0].dtype)) if len({x.dtype for x in tensors}) == 1 else None


@rule("binary_cross_entropy")
def weighted(
    context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int], weight: Tensor | None = None
) -> Tensor:
    return _weighted(context, x, target, reduction, [weight])


@rule("soft_margin_loss")
def into_input(context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    fits(context, target, x.shape)
    return _weighted(context, x, target, reduction, [])


@rule("binary_cross_entropy_with_logits")
def into_target(
    context: Context,
    x: Tensor,
    target: Tensor,
    /,
    reduction: Maybe[int],
    weight: Tensor | None,
    pos_weight: Tensor | None,
) -> Tensor:
    fits(context, x, target.shape)
    return _weighted(context, x, target, reduction, [weight, pos_weight])


def _weighted(
    context: Context, x: Tensor, target: Tensor, reduction: Maybe[int], factors: list[Tensor | None]
) -> Tensor:
    shape = broadcast(context, [x, target])
    for factor in factors:
        if factor is not None:
            fits(context, factor, shape)
    return _loss(_common(x, target), shape, reduction)


@rule("mse_loss l1_loss smooth_l1_loss huber_loss kl_div poisson_nll_loss hinge_embedding_loss")
def elementwise(context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _weighted(context, x, target, reduction, [])


def _same_rank(*tensors: Tensor) -> None:
    ranks = {x.rank for x in tensors} - {None}
    if len(ranks) > 1:
        raise RejectedError(f"expects tensors of the same rank, got {' and '.join(map(str, tensors))}")


@rule("margin_ranking_loss")
def ranking(context: Context, a: Tensor, b: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    return _loss(to_float(promote([a, b, target])), broadcast(context, [a, b, target]), reduction)


@rule("cosine_embedding_loss")
def cosine(context: Context, a: Tensor, b: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    _same_rank(a, b)
    if a.shape:
        ranked(target, len(a.shape) - 1, what="target")
    shape = broadcast(context, [a, b])
    return _loss(_common(a, b), broadcast(context, [Tensor(None, shape and shape[:-1]), target]), reduction)


@rule("triplet_margin_loss")
def triplet(context: Context, anchor: Tensor, positive: Tensor, negative: Tensor, /, reduction: Maybe[int]) -> Tensor:
    _same_rank(anchor, positive, negative)
    shape = broadcast(context, [anchor, positive, negative])
    return _loss(_common(anchor, positive, negative), shape and shape[:-1], reduction)


def _check_target(context: Context, x: Tensor, target: Tensor) -> None:
    """A target holds a probability for each class, or else the index of one."""
    if x.rank is None or target.rank is None or target.dtype is None or 0 in (target.shape or ()):
        return
    if not dtypes.is_integral(target.dtype):
        if target.rank != x.rank:
            raise RejectedError(f"expects int64 classes, or probabilities in the shape of its input, got {target}")
    elif x.rank > 1:
        ranked(target, x.rank - 1, what="target")
    else:
        agree(context, 1, product(ranked(target, 0, 1, what="target")), "{} target")


@rule("cross_entropy_loss nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward")
def classification(
    context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int], weight: Tensor | None, ignore_index: Size
) -> Pair:
    shape = None
    if x.shape is not None:
        shape = replaced(x.shape, 1) if len(ranked_from(x, 1)) > 1 else ()
        has_one_each(context, weight, x.shape[1 if shape else 0], "a weight for each of {} classes")
        for label in set(integers(target) or ()) - {ignore_index} if isinstance(ignore_index, int) else ():
            classes = x.shape[1 if shape else 0]
            require(context, exceeds(classes, label), "expects more than {} classes, got {}", label, classes)
        _check_target(context, x, target)
        if shape and target.shape:
            agree(context, shape[0], target.shape[0], "{} targets, one for each row")
            same_shape(
                context, x.shape if target.rank == x.rank else shape, target.shape, "a target for each prediction"
            )
        elif target.shape and dtypes.category(target.dtype) == dtypes.FLOATING:
            same_shape(context, x.shape, target.shape, "a probability for each class")
    is_soft = dtypes.category(target.dtype) == dtypes.FLOATING
    dtype = promote([x, target]) if is_soft and target.dtype != x.dtype else x.dtype
    return _loss(dtype, shape, reduction), Tensor(x.dtype, ())


@rule("multilabel_margin_loss")
def multilabel(context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int]) -> Tensor:
    if x.shape is not None and target.shape is not None:
        same_shape(context, x.shape or (1,), target.shape or (1,))
    return _loss(x.dtype, x.shape and x.shape[:-1], reduction)


@rule("multi_margin_loss")
def margin(context: Context, x: Tensor, target: Tensor, /, reduction: Maybe[int], weight: Tensor | None) -> Tensor:
    if x.shape is not None:
        agree(context, product(x.shape[:-1]), target.numel, "{} targets, one for each row")
        has_one_each(context, weight, size_at(x, -1), "a weight for each of {} classes")
    return _loss(x.dtype, None if target.shape is None else target.shape and (target.numel,), reduction)


@rule("ctc_loss")
def temporal(
    context: Context,
    x: Tensor,
    targets: Tensor,
    input_lengths: object,
    target_lengths: object,
    /,
    reduction: Maybe[int],
) -> Tensor:
    if x.shape is not None:
        batch = product(x.shape[1:-1])
        for lengths in (input_lengths, target_lengths):
            given = (
                lengths.numel if isinstance(lengths, Tensor) else len(lengths) if isinstance(lengths, list) else None
            )
            agree(context, batch, given, "{} lengths, one for each sequence")
        if targets.rank == 2:
            agree(context, batch, size_at(targets, 0), "{} rows of targets")
    return _loss(x.dtype, x.shape and x.shape[1:-1], reduction)
