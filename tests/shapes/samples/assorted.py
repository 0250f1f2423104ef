"""Operators that OpInfo does not reach."""

import itertools

import torch
from examiner import counted_flops
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from torch import nn, randn, tensor


def assorted(examiner):
    call = examiner.attempt
    for n, c, h, w in [(2, 4, 6, 8), (1, 8, 5, 7), (3, 4, 9, 4)]:
        x, per_channel = randn(n, c, h, w), torch.ones(c)
        for rank, y in enumerate([x[..., 0], x, x[..., None].expand(n, c, h, w, 3)], 1):
            weight, ones, zeros = randn(c, c // 2, *[2] * rank), [1] * rank, [0] * rank
            for transposed in (False, True):
                settings = (y, weight, None, [2] * rank, ones, ones, transposed, zeros, 2)
                call("convolution", *settings)
                call("_convolution", *settings, False, False, True, True)
            for mode in ("same", "valid"):
                call("_convolution_mode", y, weight, None, ones, mode, ones, 2)
            call("__interpolate", y, None, 1.5, "nearest", None, None)
            call("__interpolate", y, None, [2.0] * rank, "nearest", None, None)
            call("__interpolate", y, [5] * rank, None, "nearest", None, None)
            for name in (f"reflection_pad{rank}d", f"replication_pad{rank}d", "_pad_circular"):
                call(name, y, [1, 2] * rank)
            call(f"max_pool{rank}d_with_indices", y, [2] * rank, [], ones, ones, True)
        steps = randn(h, n, c)
        call("conv_tbc", steps, randn(3, c, 5), randn(5), 1, flops=2 * h * n * c * 3 * 5)
        call("_upsample_lanczos2d_aa", x, [h + 1, 3], False, None)
        call("affine_grid_generator", randn(n, 2, 3), [n, c, h, w], False)
        call("affine_grid_generator", randn(n, 3, 4), [n, c, 2, h, w], False)
        call("_native_batch_norm_legit_no_training", x, per_channel, per_channel, per_channel, per_channel, 0.1, 1e-5)
        statistics = (per_channel.clone() for _ in range(4))
        call("_batch_norm_impl_index", x, *statistics, False, 0.1, 1e-5, False)
        call("_batch_norm_no_update", x, *[per_channel] * 4, 0.1, 1e-5)
        call("_native_batch_norm_legit_functional", x, *[per_channel] * 4, True, 0.1, 1e-5)
        call("_fused_rms_norm", x, [w], None, None)
        call("rrelu_with_noise", x, x.clone())
        call("native_group_norm", x, None, None, n, c, h * w, 2, 1e-5)
        call("native_dropout", x, 0.5, True)
        call("_prelu_kernel", x, randn(1, c, 1, 1))
        call("_masked_softmax", x, x > 0, 3, 2)
        for name in ("_weight_norm", "_weight_norm_interface"):
            call(name, x, randn(n, 1, 1, 1), 0)
        for dim in (-1, 0, 2):
            call("norm_except_dim", x, 2, dim)
        for name in ("_softmax", "_log_softmax"):
            call(name, x, 1, False)
        call("_reshape_alias", x, [n, c * h * w], [c * h * w, 1])
        call("_unique", x, True, True)
        call("_aminmax", x, 1, True)
        call("frobenius_norm", x, [1, 2], True)
        call("nuclear_norm", x, [1, 2], True)
        call("_cdist_forward", x, x, 2.0, None)
        call("_int_mm", torch.ones(h, c, dtype=torch.int8), torch.ones(c, w, dtype=torch.int8), flops=2 * h * c * w)
        call("chain_matmul", [randn(n, c), randn(c, h), randn(h, w)])
        call("_fft_r2c", x, [2, 3], 0, True)
        call("_fft_c2c", x.cfloat(), [3], 0, True)
        call("_fft_c2r", x.cfloat(), [3], 0, 2 * w - 2)
        call("copy_", x, randn(w))
        call("fill_diagonal_", randn(h, w), 1.0)
        call("requires_grad_", randn(h), False)
        call("embedding_renorm_", randn(h, w), tensor([0, 1]), 1.0, 2.0)
        call("_index_put_impl_", x, [tensor([0])], tensor(1.0))
        call("_unsafe_index_put", x, [tensor([0])], tensor(1.0))
        call("repeat_interleave", tensor([n, c]))
        call("randperm", h)
        call("range", 1, h, 2)
        call("_empty_affine_quantized", [n, c], dtype=torch.quint8)
        call("from_file", __file__, False, h, dtype=torch.uint8)
        call("view", x, torch.float16)
        call("view_copy", x, torch.int32)
        call("_to_copy", x, dtype=torch.int32)
        call("special_multigammaln", x.abs() + 2, 2)
        call("where", x[0, 0] > 0)
        call("split", x, [1, c - 1], 1)
        call("col2im", call("im2col", x, [2, 3], [1, 1], [1, 0], [2, 1]), [h, w], [2, 3], [1, 1], [1, 0], [2, 1])
        names = "hann_window hamming_window bartlett_window blackman_window kaiser_window fft_fftfreq"
        for name in names.split():
            call(name, h)
        call("fft_rfftfreq", w)
        for equation, operands in [("nchw,ndhw->ncd", [x, x]), ("...w,wk,kj", [x, randn(w, 3), randn(3, 2)])]:
            call("einsum", equation, operands)
        call("einsum", "ab,bc,cd->ad", [randn(n, c), randn(c, h), randn(h, w)], path=[1, 2, 0, 1])
        for indices in [
            [None, tensor([0, 1]), None, tensor([[0], [1]])],
            [x[..., 0, 0] > 0],
            [None, None, x[0, 0] > 0],
        ]:
            call("index", x, indices)
        labels = torch.zeros(n, h, w, dtype=torch.int64)
        for reduction in (0, 1):
            call("nll_loss2d", x, labels, None, reduction)
            call("nll_loss2d_forward", x, labels, None, reduction, -100)
            call("nll_loss", x[..., 0, 0], labels[:, 0, 0], None, reduction)
            call("nll_loss_forward", x[..., 0, 0], labels[:, 0, 0], None, reduction, -100)
        for center, length in itertools.product((True, False), (None, 40)):
            spectrum = call("stft", randn(n, 64), h + 4, 3, None, None, center, "reflect", False, None, True)
            call("istft", spectrum, h + 4, 3, None, None, center, False, None, length)
        call("stft", randn(64), 8 + w, None, None, None, False, None, False)
        scale, zero = torch.full((c,), 0.1), torch.zeros(c, dtype=torch.int32)
        call("fake_quantize_per_tensor_affine", x, 0.1, 0, 0, 255)
        call("fake_quantize_per_channel_affine", x, scale, zero, 1, 0, 255)
        call("_fake_quantize_learnable_per_tensor_affine", x, scale[:1], tensor([0.0]), 0, 255)
        call("_fake_quantize_learnable_per_channel_affine", x, scale, zero.float(), 1, 0, 255)
        observers = tensor([1]), tensor([1]), tensor(-1.0), tensor(1.0), tensor([0.1]), zero[:1]
        call("fused_moving_avg_obs_fake_quant", x, *observers, 0.01, 0, 255, 0)
        call("quantize_per_tensor", x, 0.1, 0, torch.quint8)
        call("quantize_per_channel", x, scale, zero, 1, torch.qint8)
        call("quantize_per_tensor_dynamic", x, torch.quint8, False)


def elsewhere(examiner):
    """Operators that need a GPU or an old release are held against the operators that do the same on this one."""
    compare = examiner.compare
    for n, c, step in [(2, 4, 1), (3, 6, 2)]:
        x, weight, square = randn(n, c, 7, 6), randn(c, c // 2, 3, 2), torch.eye(c).expand(n, c, c)
        compare("aten::cuda", "", [x], x.cpu())
        compare("aten::cholesky", "", [square, False], torch.linalg.cholesky(square))
        compare("aten::max_values", "", [x, [step], step == 1], x.amax(step, step == 1))
        compare("aten::min_values", "", [x, [step], step == 1], x.amin(step, step == 1))
        half, whole = torch.fft.rfft(x), torch.fft.fft(x)
        half_pairs, pairs = torch.view_as_real(half), torch.view_as_real(whole)
        compare("aten::rfft", "", [x, 1, False, True], half_pairs)
        compare("aten::rfft", "", [x, 1, False, False], pairs)
        compare("aten::irfft", "", [half_pairs, 1, False, True, []], torch.fft.irfft(half))
        compare("aten::irfft", "", [half_pairs, 1, False, True, [7]], torch.fft.irfft(half, 7))
        compare("aten::fft", "", [pairs, 1, False], torch.view_as_real(torch.fft.fft(whole)))
        compare("aten::ifft", "", [pairs, 1, False], torch.view_as_real(torch.fft.ifft(whole)))
        stride, pad, one, extra, matrix = [step, 1], [1, 0], [1, 1], [step - 1, 0], randn(5, 6)
        for name, context, function, arguments in [
            ("conv2d", "Conv2d", torch.conv2d, (weight, None, stride, pad, one, 2)),
            ("conv2d_transpose", "TransposeConv2d", transposed, (weight, None, stride, pad, extra, one, 2)),
            ("linear", "Linear", nn.functional.linear, (matrix, None)),
        ]:
            packed = Instance(ClassType(f"xnnpack.{context}OpContext"), {}, (*arguments, None, None))
            flops = counted_flops(function, x, *arguments)
            compare(f"prepacked::{name}_clamp_run", "", [x, packed], function(x, *arguments), flops)
        q, k = torch.empty(n, c, 5, 8, device="meta"), torch.empty(n, c, 7, 8, device="meta")
        examiner.attempt("_scaled_dot_product_flash_attention", q, k, k)
        examiner.attempt("_scaled_dot_product_efficient_attention", q, k, k, None, False)
        examiner.attempt("_scaled_dot_product_cudnn_attention", q, k, k, None, False)


def transposed(x, weight, bias, stride, padding, output_padding, dilation, groups):
    return torch.conv_transpose2d(x, weight, bias, stride, padding, output_padding, groups, dilation)


def vision(examiner):
    call = examiner.attempt
    for boxes, size in [(3, 2), (0, 3), (5, 1)]:
        x, regions = randn(2, 36, 8, 9), tensor([[0.0, 1, 1, 5, 5]]).repeat(boxes, 1)
        call("torchvision::nms", regions[:, 1:], randn(boxes), 0.5)
        call("torchvision::box_iou_rotated", regions, regions[:2])
        call("torchvision::roi_align", x, regions, 1.0, size, size + 1, 2, False)
        call("torchvision::roi_pool", x, regions, 1.0, size, size + 1)
        call("torchvision::ps_roi_align", x, regions, 1.0, size, size, 2)
        call("torchvision::ps_roi_pool", x, regions, 1.0, size, size)
        weight = randn(4, 18, 3, 3)
        sizes = torch.conv2d(x, weight, None, size, (1, 0), 1, 2).shape[2:]
        flops = counted_flops(torch.conv2d, x, weight, None, size, (1, 0), 1, 2)
        tensors = x, weight, randn(2, 18, *sizes), randn(2, 9, *sizes), randn(4)
        call("torchvision::deform_conv2d", *tensors, size, size, 1, 0, 1, 1, 2, 1, True, flops=flops)


SOURCES = [assorted, elsewhere, vision]
