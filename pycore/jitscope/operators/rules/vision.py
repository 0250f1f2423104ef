"""The operators of torchvision."""

from __future__ import annotations

from jitscope.ir.abstract import Size
from jitscope.operators.rules.convolution import convolve
from jitscope.operators.rules.registry import rule
from jitscope.operators.rules.support import Costed, Pair, Tensor, agree, divided, ranked, times


@rule("torchvision::nms")
def suppress(boxes: Tensor, scores: Tensor, /) -> Tensor:
    rows, coordinates = ranked(boxes, 2, what="boxes")
    agree(4, coordinates, "boxes with {} coordinates")
    agree(rows, ranked(scores, 1, what="scores")[0], "{} scores, one for each box")
    return Tensor("int64", (None,))


@rule("torchvision::roi_align torchvision::roi_pool")
def pool_regions(x: Tensor, regions: Tensor, /, pooled_height: Size, pooled_width: Size) -> Pair:
    shape = (ranked(regions, 2, what="regions")[0], ranked(x, 4)[1], pooled_height, pooled_width)
    return Tensor(x.dtype, shape), Tensor("int32", shape)


@rule("torchvision::ps_roi_align torchvision::ps_roi_pool")
def pool_regions_by_position(x: Tensor, regions: Tensor, /, pooled_height: Size, pooled_width: Size) -> Pair:
    channels = divided(ranked(x, 4)[1], times(pooled_height, pooled_width))
    return pool_regions(Tensor(x.dtype, (None, channels, None, None)), regions, pooled_height, pooled_width)


@rule("torchvision::box_iou_rotated")
def overlaps(a: Tensor, b: Tensor, /) -> Tensor:
    dtype = a.dtype if a.dtype == "float32" else None
    return Tensor(dtype, (ranked(a, 2, what="boxes")[0], ranked(b, 2, what="boxes")[0]))


@rule("torchvision::deform_conv2d", has_cost=True, keeps_dtype=True)
def deformable_convolution(
    x: Tensor,
    weight: Tensor,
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
    shape, flops = convolve(Tensor(x.dtype, ranked(x, 4)), ranked(weight, 4, what="weight"), *settings, groups)
    return Costed(Tensor(x.dtype, shape), flops)
