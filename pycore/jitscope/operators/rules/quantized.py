"""Quantized operators, and the prepacked ones of mobile models. They cost what the plain operators do."""

from __future__ import annotations

from jitscope.ir.abstract import PackedParams
from jitscope.operators.rules.convolution import convolve
from jitscope.operators.rules.dtypes import Cast, Number, chosen
from jitscope.operators.rules.indexing import embedding
from jitscope.operators.rules.joining import cat
from jitscope.operators.rules.normalization import group_norm, layer_norm, per_channel
from jitscope.operators.rules.products import matmul, project
from jitscope.operators.rules.registry import prefixed, rule
from jitscope.operators.rules.requirements import broadcast
from jitscope.operators.rules.size_arithmetic import total
from jitscope.operators.rules.support import Costed, Ints, Tensor, Tensors, like, ranked
from jitscope.sizes import Context


def _names(text: str) -> str:
    return prefixed("quantized::", text)


@rule("quantize_per_tensor quantize_per_channel quantize_per_tensor_dynamic")
def quantize(x: Tensor, /, dtype: Cast) -> Tensor:
    return Tensor(chosen(dtype, None), x.shape)


@rule("dequantize")
def dequantize(x: Tensor, /) -> Tensor:
    return Tensor("float32", x.shape)


@rule("dequantize")
def dequantize_each(tensors: Tensors, /) -> Tensors:
    return [dequantize(x) for x in tensors]


@rule("int_repr")
def as_integers(x: Tensor, /) -> Tensor:
    return Tensor(x.dtype[1:], x.shape) if x.dtype in ("qint8", "quint8", "qint32") else Tensor()


@rule(
    _names(
        """celu clamp elu hardswish leaky_relu prelu relu6 sigmoid softmax threshold dropout add_scalar add_scalar_relu
        mul_scalar mul_scalar_relu"""
    )
)
def same(x: Tensor, /) -> Tensor:
    return like(x)


@rule("quantized_batch_norm quantized::instance_norm")
@rule(_names(" ".join([f"batch_norm{rank} batch_norm{rank}_relu" for rank in ("", "1d", "2d", "3d")])))
def normalize(
    context: Context,
    x: Tensor,
    /,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None = None,
    var: Tensor | None = None,
) -> Tensor:
    return per_channel(context, x, weight, bias, mean, var)


@rule(_names("add add_relu mul mul_relu"))
def arithmetic(context: Context, a: Tensor, b: Tensor, /) -> Tensor:
    return Tensor(b.dtype if type(a) is Number else a.dtype, broadcast(context, [a, b]))


rule(_names("cat cat_relu"))(cat)
rule(_names("group_norm"))(group_norm)
rule(_names("layer_norm"))(layer_norm)
rule(_names("matmul"), has_cost=True, keeps_dtype=True)(matmul)


@rule(
    _names("linear linear_relu linear_dynamic linear_relu_dynamic linear_dynamic_fp16 linear_relu_dynamic_fp16")
    + " prepacked::linear_clamp_run",
    has_cost=True,
    keeps_dtype=True,
)
def linear(context: Context, x: Tensor, packed: PackedParams, /) -> Costed:
    shape, flops = project(context, x, packed.weights[0])
    return Costed(Tensor(x.dtype, shape), flops)


def _convolutions(rank: int) -> None:
    names = f"conv{rank}d conv{rank}d_relu conv{rank}d_dynamic conv_transpose{rank}d conv_transpose{rank}d_dynamic"
    mobile = "prepacked::conv2d_clamp_run prepacked::conv2d_transpose_clamp_run mkldnn_prepacked::conv2d_run"

    @rule(f"{_names(names)} {mobile if rank == 2 else ''}", has_cost=True, keeps_dtype=True)
    def convolution(context: Context, x: Tensor, packed: PackedParams, /) -> Costed:
        # A one-dimensional convolution is packed as a two-dimensional one of height 1.
        weight = ranked(packed.weights[0], rank + 2, max(rank, 2) + 2, what="weight")
        shape, flops = convolve(
            context,
            Tensor(x.dtype, ranked(x, rank + 2)),
            weight[:2] + weight[-rank:],
            packed.stride[-rank:],
            packed.padding[-rank:],
            packed.dilation[-rank:],
            packed.groups,
            packed.output_padding[-rank:] if packed.is_transposed else None,
        )
        return Costed(Tensor(x.dtype, shape), flops)


for _rank in (1, 2, 3):
    _convolutions(_rank)


@rule(_names("embedding_byte embedding_4bit"))
def look_up(context: Context, packed: PackedParams, indices: Tensor, /) -> Tensor:
    return embedding(context, Tensor("float32", packed.weights[0].shape), indices)


@rule(_names("embedding_bag_byte embedding_bag_4bit"))
def look_up_bags(packed: PackedParams, indices: Tensor, /, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    shape = ranked(indices, 1, 2, what="indices")
    bags = shape[0] if len(shape) == 2 or offsets is None else total(offsets.numel, -include_last_offset)
    return Tensor("float32", (bags, ranked(packed.weights[0], 2, what="weight")[1]))


@rule(_names("embedding_bag_byte_rowwise_offsets"))
def look_up_rows(table: Tensor, indices: Tensor, /, offsets: Tensor | None, include_last_offset: bool) -> Tensor:
    """Each row of the table ends in its scale and offset, of four bytes each."""
    rows, width = ranked(table, 2, what="weight")
    return look_up_bags(PackedParams((Tensor(None, (rows, total(width, -8))),)), indices, offsets, include_last_offset)


@rule(_names("linear_prepack linear_prepack_fp16 embedding_bag_prepack"))
@rule("prepacked::linear_clamp_prepack")
def pack(weight: Tensor, bias: Tensor | None = None, /) -> PackedParams:
    return PackedParams((like(weight),), bias)


@rule(_names("conv_prepack " + " ".join([f"conv{rank}d_prepack conv_transpose{rank}d_prepack" for rank in (1, 2, 3)])))
@rule("prepacked::conv2d_clamp_prepack prepacked::conv2d_transpose_clamp_prepack mkldnn_prepacked::conv2d_prepack")
def pack_convolution(
    weight: Tensor,
    bias: Tensor | None,
    /,
    stride: Ints,
    padding: Ints,
    dilation: Ints,
    groups: int,
    output_padding: Ints = (),
) -> PackedParams:
    return PackedParams((like(weight),), bias, stride, padding, dilation, output_padding, groups, bool(output_padding))


@rule(_names("linear_unpack linear_unpack_fp16 conv2d_unpack conv3d_unpack"))
def unpack(packed: PackedParams, /) -> tuple[Tensor, Tensor | None]:
    return like(packed.weights[0]), packed.bias and like(packed.bias)


@rule(_names("make_quantized_cell_params_dynamic make_quantized_cell_params_fp16"))
def pack_cell(first: PackedParams, second: PackedParams, /) -> PackedParams:
    return PackedParams(first.weights + second.weights)
