"""The oneDNN and cuDNN operators that optimizing for inference puts in. They stand for the plain ones."""

from __future__ import annotations

from jitscope.ir.abstract import Shape, Size
from jitscope.operators.rules.convolution import general
from jitscope.operators.rules.normalization import layer_norm
from jitscope.operators.rules.products import linear
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.support import Costed, Tensor, like
from jitscope.operators.rules.views import cast, reshape, transpose
from jitscope.sizes import Context

rule("to_mkldnn to_dense")(cast)
rule("_mkldnn_reshape", is_view=True)(reshape)
rule("_mkldnn_transpose", is_view=True)(transpose)
rule("mkldnn_linear", has_cost=True, keeps_dtype=True)(linear)
rule("prim::MKLDNNLayerNorm")(layer_norm)


@rule("mkldnn_reorder_conv2d_weight mkldnn_reorder_conv3d_weight")
@rule(prefixed("prim::MKLDNN", "Clamp HardSigmoid HardSwish HardTanh ScalarMul"))
def unchanged(x: Tensor, /) -> Tensor:
    return like(x)


@rule(
    "mkldnn_convolution prim::mkldnn_convolution cudnn_convolution cudnn_convolution_relu cudnn_convolution_add_relu",
    has_cost=True,
    keeps_dtype=True,
)
def convolution(
    context: Context,
    x: Tensor,
    weight: Tensor,
    /,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: Size,
    bias: Tensor | None = None,
) -> Costed:
    return general(context, x, weight, bias, stride, padding, dilation, False, (), groups)
