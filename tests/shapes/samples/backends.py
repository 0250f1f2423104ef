"""Operators of optimized, mixed-precision and mixture-of-experts models, and gradients."""

import itertools

import torch
from examiner import counted_flops
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from torch import nn, randn, tensor


def optimized(examiner):
    """oneDNN tensors are noted as their dense twins. cuDNN's operators are held against the plain ones."""
    compare, aten = examiner.compare, torch.ops.aten
    for n, c, step in [(2, 4, 1), (3, 6, 2)]:
        x, weight, bias, matrix = randn(n, c, 7, 6), randn(c, c // 2, 3, 2), randn(c), randn(c, 6)
        stride, pad, one, volume = [step, 1], [1, 0], [1, 1], randn(n, c, 5, 4, 6)

        def opaque(name, *arguments, flops=0):
            given = [item.to_mkldnn() if isinstance(item, torch.Tensor) else item for item in arguments]
            compare(f"aten::{name}", "", list(arguments), getattr(aten, name)(*given).to_dense(), flops)

        y, flops = (
            torch.conv2d(x, weight, bias, stride, pad, one, 2),
            counted_flops(torch.conv2d, x, weight, bias, stride, pad, one, 2),
        )
        compare("aten::to_mkldnn", "", [x, None], x.to_mkldnn().to_dense())
        compare("aten::to_dense", "", [x, torch.bfloat16, None], x.to_mkldnn().to_dense(torch.bfloat16))
        opaque("_mkldnn_reshape", x, [n, -1])
        opaque("_mkldnn_transpose", x, 0, step)
        opaque("mkldnn_linear", x, matrix, bias, flops=counted_flops(nn.functional.linear, x, matrix))
        opaque("mkldnn_convolution", x, weight, bias, pad, stride, one, 2, flops=flops)
        opaque("mkldnn_max_pool2d", x, [3, 2], stride, pad, one, step == 2)
        opaque("mkldnn_max_pool3d", volume, [2] * 3, [step] * 3, [0] * 3, [1] * 3, False)
        opaque("mkldnn_adaptive_avg_pool2d", x, [1, 3])
        opaque("mkldnn_reorder_conv2d_weight", weight, pad, stride, one, 2, None)
        opaque("mkldnn_reorder_conv3d_weight", volume, [0] * 3, [1] * 3, [1] * 3, 1, None)
        compare("prim::mkldnn_convolution", "", [x, weight, bias, stride, pad, one, 2], y, flops)
        compare("aten::cudnn_convolution", "", [x, weight, pad, stride, one, 2, False, False, True], y, flops)
        compare("aten::cudnn_convolution_relu", "", [x, weight, bias, stride, pad, one, 2], y.relu(), flops)
        compare("aten::cudnn_convolution_add_relu", "", [x, weight, y, 1, bias, stride, pad, one, 2], y + y, flops)
        for name in ("Clamp", "HardSigmoid", "HardSwish", "HardTanh"):
            compare(f"prim::MKLDNN{name}", "", [x], nn.functional.hardswish(x))
        compare("prim::MKLDNNScalarMul", "", [x, 2.0], x * 2)
        compare("prim::MKLDNNLayerNorm", "", [x, [6], None, None, 1e-5, True], torch.layer_norm(x, [6]))
        settings = (weight, bias, stride, pad, one, 2)
        for operator, context, state in [
            ("prepacked::linear_clamp", "xnnpack.Linear", (matrix, bias, None, None)),
            ("prepacked::conv2d_clamp", "xnnpack.Conv2d", (*settings, None, None)),
            ("prepacked::conv2d_transpose_clamp", "xnnpack.TransposeConv2d", (*settings[:4], [0, 0], one, 2, 0, 6)),
            ("mkldnn_prepacked::conv2d", "mkldnn.Conv", (*settings, list(x.shape), "none")),
        ]:
            packed = Instance(ClassType(f"{context}OpContext"), {}, state)
            compare(f"{operator}_prepack", "", list(state), packed)
        compare("mkldnn_prepacked::conv2d_run", "", [x, packed], y, flops)


def precision(examiner):
    for dtype, on_cpu in itertools.product(
        [torch.float32, torch.float64, torch.float16, torch.bfloat16], [True, False]
    ):
        x = randn(2, 3).to(dtype)
        examiner.attempt("_autocast_to_reduced_precision", x, not on_cpu, on_cpu, torch.float16, torch.bfloat16)
        examiner.attempt("_autocast_to_full_precision", x, not on_cpu, on_cpu)
    for m, k, n in [(16, 8, 24), (32, 16, 8)]:
        a, b, ends = randn(m, k).bfloat16(), randn(k, n).bfloat16(), lambda size: tensor([size // 2, size]).int()
        # Each row or column lies in one group, so the groups together cost one plain product.
        flops = counted_flops(torch.mm, a, b)
        examiner.attempt("_grouped_mm", a, torch.stack([b, b]), ends(m), flops=flops)
        examiner.attempt("_grouped_mm", a, b, ends(k * 2).clamp(max=k), flops=flops)
        examiner.attempt("_grouped_mm", torch.stack([a, a]), b, tensor([8, n]).int(), flops=flops)
        examiner.attempt("_grouped_mm", torch.stack([a, a]), torch.stack([b, b]), flops=2 * flops)
        narrow, scale = torch.float8_e4m3fn, tensor(1.0)
        for dtype in (None, torch.bfloat16):
            examiner.attempt("_scaled_mm", a.to(narrow), b.T.contiguous().to(narrow).T, scale, scale, None, None, dtype)


def gradients(examiner):
    x, y = randn(5, 3, requires_grad=True), randn(2, dtype=torch.float64, requires_grad=True)
    for inputs in ([x], [x, y]):
        energy = x.square().sum() + y.sum()
        found = list(torch.autograd.grad([energy], inputs))
        examiner.compare("aten::grad", "", [[energy], inputs, None, None, False, False], found, None)
    examiner.compare("aten::grad", "", [[x.sum()], [x, y], None, None, False, True], [torch.ones_like(x), None], None)


def truth_of_bytes(examiner):
    for name, dims, dtype in itertools.product(["any", "all"], [[], [0]], [torch.uint8, torch.float32]):
        examiner.attempt(name, tensor([[0, 2, 1], [1, 1, 3]], dtype=dtype), dims, False)


SOURCES = [optimized, precision, gradients, truth_of_bytes]
