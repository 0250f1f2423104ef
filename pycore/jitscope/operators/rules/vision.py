"""The operators of torchvision."""

from __future__ import annotations

from jitscope.ir.abstract import Size
from jitscope.operators.rules.convolution import convolve
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.requirements import agree, holds, same_shape, share
from jitscope.operators.rules.size_arithmetic import reaches, times
from jitscope.operators.rules.support import Costed, Pair, Tensor, ranked, replaced
from jitscope.sizes import Context


@rule("torchvision::nms")
def suppress(context: Context, boxes: Tensor, scores: Tensor, /) -> Tensor:
    rows, coordinates = ranked(boxes, 2, what="boxes")
    agree(context, 4, coordinates, "boxes with {} coordinates")
    rows = agree(context, rows, ranked(scores, 1, what="scores")[0], "{} scores, one for each box")
    return Tensor("int64", (context.fresh(1 if holds(context, reaches(rows, 1)) else 0, rows),))


@rule("torchvision::roi_align torchvision::roi_pool")
def pool_regions(context: Context, x: Tensor, regions: Tensor, /, pooled_height: Size, pooled_width: Size) -> Pair:
    rows, numbers = ranked(regions, 2, what="regions")
    agree(context, 5, numbers, "{} numbers for each region")
    shape = (rows, ranked(x, 4)[1], pooled_height, pooled_width)
    return Tensor(x.dtype, shape), Tensor("int32", shape)


@rule("torchvision::ps_roi_align torchvision::ps_roi_pool")
def pool_regions_by_position(
    context: Context, x: Tensor, regions: Tensor, /, pooled_height: Size, pooled_width: Size
) -> Pair:
    channels = share(context, ranked(x, 4)[1], times(pooled_height, pooled_width), "channels")
    return pool_regions(context, Tensor(x.dtype, (None, channels, None, None)), regions, pooled_height, pooled_width)


@rule("torchvision::box_iou_rotated")
def overlaps(a: Tensor, b: Tensor, /) -> Tensor:
    dtype = a.dtype if a.dtype == "float32" else None
    return Tensor(dtype, (ranked(a, 2, what="boxes")[0], ranked(b, 2, what="boxes")[0]))


@rule("torchvision::deform_conv2d", has_cost=True, keeps_dtype=True)
def deformable_convolution(
    context: Context,
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    /,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
) -> Costed:
    settings = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    shape, flops = convolve(context, Tensor(x.dtype, ranked(x, 4)), ranked(weight, 4, what="weight"), *settings, groups)
    same_shape(context, replaced(shape, 1, None), offset.shape, "offsets for each position of the result")
    return Costed(Tensor(x.dtype, shape), flops)
