"""Calls of real operators: PyTorch's OpInfo samples, and our own for what those do not reach."""

import contextlib
import itertools
import random

import torch
import torchvision  # noqa: F401 (registers its operators)
from jitscope.ir.types import ClassType
from jitscope.ir.values import Instance
from jitscope.operators.rules.registry import ENTRIES
from rule_comparison import counted_flops
from torch import nn, randn, tensor
from torch.ao.nn.quantized import dynamic

SAMPLES_PER_DTYPE = {torch.float32: 60, torch.int64: 8, torch.bool: 3, torch.complex64: 5, torch.bfloat16: 3}
REPLAYS = 12


def op_info(examiner):
    from torch.testing._internal.common_methods_invocations import op_db

    rng = random.Random(0)
    for info in op_db:
        for dtype, most in SAMPLES_PER_DTYPE.items():
            if dtype not in info.supported_dtypes("cpu"):
                continue
            # `info.sample_inputs` would inspect the whole call stack for each operator, which takes minutes.
            found = list(itertools.islice(info.sample_inputs_func(info, "cpu", dtype, False), 4 * most))
            for sample in rng.sample(found, min(most, len(found))):
                # A few samples need a GPU, or autograd.
                with contextlib.suppress(RuntimeError, AssertionError):
                    examiner.watch(info.op, sample.input, *sample.args, **sample.kwargs)


def relatives(examiner):
    """Tries calls that were seen on every operator that has the same rule, on its in-place and `out=` forms too."""
    rng = random.Random(0)
    seen = {function: list(calls) for function, calls in examiner.seen.items()}
    for name, entries in ENTRIES.items():
        for entry in entries:
            calls = seen.get(entry.function, [])
            own = [call for call in calls if call[0] == name]
            for _, args, kwargs in rng.sample(own or calls, min(len(own or calls), 4 if own else 3 * REPLAYS)):
                if own or not examiner.calls[name] >= REPLAYS:
                    examiner.attempt(name, *args, **kwargs)
                    in_place = name.replace("::__", "::__i") if name.endswith("__") else f"{name}_"
                    if args and isinstance(args[0], torch.Tensor):
                        examiner.attempt(in_place, *args, **kwargs)


def promotion(examiner):
    """Every pair of dtypes, as tensors with and without dimensions and as plain numbers."""
    names = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
    kinds = [getattr(torch, name) for name in names.split()]
    operands = [tensor(data).to(dtype) for dtype in kinds for data in (3, [2, 7])] + [True, 2, 2.5, 1j]
    pairs = list(itertools.product(operands, repeat=2))
    rng = random.Random(0)
    for a, b in pairs:
        examiner.attempt("add", a, b)
    binary = [name for name, entries in ENTRIES.items() if entries[0].function.__name__ in ("binary", "scaled")]
    for name in [*binary, "div", "max", "dist", "result_type", "l1_loss", "mse_loss", "cosine_similarity", "kron"]:
        for a, b in rng.sample(pairs, 40):
            examiner.attempt(name, a, b)
    for a, b in rng.sample(pairs, 150):
        examiner.attempt("where", tensor([True, False]), a, b)
        examiner.attempt("clamp", a, b)
        examiner.attempt("cat", [a, b])
        examiner.attempt("mul_", torch.as_tensor(a), b)


def size_arithmetic(examiner):
    rng = random.Random(0)
    numbers = [-7, -1, 0, 2, 3, 224, 1333, 0.1, 0.5, 2.0, -3.5, 800.0, 1 / 3]
    for _ in range(60):
        a, b = tensor(rng.choice(numbers)), rng.choice(numbers)
        names = "add sub rsub mul div floor_divide remainder fmod pow lt eq __lshift__ __rshift__"
        for name in names.split():
            examiner.attempt(name, a, rng.choice([b, tensor(b)]))
        for mode in ("floor", "trunc"):
            examiner.attempt("div", a, tensor(b), rounding_mode=mode)
        for name in ["floor", "ceil", "round", "trunc", "sqrt", "reciprocal", "neg", "abs", "sign"]:
            examiner.attempt(name, a)
        examiner.attempt("to", a, torch.int32)
        examiner.attempt("arange", b, rng.choice(numbers), rng.choice([1, 2, 0.3]))


def queries(examiner):
    names = [name for name, entries in ENTRIES.items() if entries[0].function.__name__ == "ask"]
    quantized = torch.quantize_per_tensor(randn(2, 3), 0.1, 0, torch.quint8)
    by_channel = torch.quantize_per_channel(randn(2, 3), tensor([0.1, 0.2]), tensor([0, 0]), 0, torch.qint8)
    for x in [
        tensor(3),
        tensor([2.5]),
        tensor(True),
        tensor(1j),
        tensor([4, 5]),
        randn(2, 0, 3),
        quantized,
        by_channel,
    ]:
        for name in [
            *names,
            "size",
            "sym_size",
            "_shape_as_tensor",
            "prim::data",
            "prim::abs",
            "cpu",
            "dequantize",
            "int_repr",
        ]:
            examiner.attempt(name, x)
        for name in ("size", "sym_size", "stride", "sym_stride", "_dim_arange"):
            examiner.attempt(name, x, -1)
        for name in ("is_same_size", "equal", "type_as", "to"):
            examiner.attempt(name, x, tensor([4, 5]))
    examiner.attempt("dequantize", [quantized, by_channel])
    examiner.attempt("_assert_tensor_metadata", randn(2), [2])
    for a, b in [([2, 1, 3], [4, 1]), ([], [5]), ([1, 0], [3, 1])]:
        examiner.attempt("Size", a)
        examiner.attempt("broadcast_shapes", a, b)
        examiner.attempt("_infer_size", a, b)
    for pair in itertools.product([torch.bool, torch.uint8, torch.int8, torch.float16, torch.bfloat16], repeat=2):
        examiner.attempt("promote_types", *pair)
    examiner.attempt("_assert_async", tensor(True))
    for name in ["Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"]:
        examiner.attempt(f"_cast_{name}", tensor([1.5, 100.1]))
    for value in (3, 2.5, True):
        examiner.attempt("prim::NumToTensor", value)
    for data, dtype in itertools.product([3, 2.5, True, tensor([1, 2])], [None, torch.float64]):
        examiner.attempt("tensor", data, dtype=dtype)
        examiner.attempt("as_tensor", data, dtype=dtype)


def scripted_forms(examiner):
    """Nodes that only the TorchScript interpreter can run."""
    unit = torch.jit.CompilationUnit("""
def to_list(x: Tensor):
    return torch.jit.annotate(List[List[int]], x.tolist())
def from_ints(x: List[List[int]]):
    return torch.tensor(x)
def from_floats(x: List[float]):
    return torch.tensor(x)
""")
    chunks = torch._C._create_function_from_graph(
        "chunks",
        torch.parse_ir("""graph(%x : Tensor):
  %a : Tensor, %b : Tensor = prim::ConstantChunk[chunks=2, dim=1](%x)
  %r : Tensor[] = prim::ListConstruct(%a, %b)
  return (%r)"""),
    )
    for x in (torch.arange(6).view(2, 3), torch.arange(4).view(1, 4)):
        examiner.compare("prim::tolist", None, [x], unit.to_list(x))
        examiner.compare("prim::ConstantChunk", None, [x, 2, 1], chunks(x))
        examiner.compare("aten::tensor", "", [x.tolist(), None, None, False], unit.from_ints(x.tolist()))
        examiner.compare("aten::as_tensor", "list", [x.tolist(), None, None], torch.as_tensor(x.tolist()))
    examiner.compare("aten::tensor", "", [[0.1, 2.0], None, None, False], unit.from_floats([0.1, 2.0]))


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


def transformers(examiner):
    for batch, length, width, heads in [(2, 5, 8, 2), (3, 7, 16, 4)]:
        x = randn(batch, length, width)
        layer = nn.TransformerEncoderLayer(width, heads, 24, 0.0, batch_first=True).requires_grad_(False)
        a = layer.self_attn
        weights = (width, heads, a.in_proj_weight, a.in_proj_bias, a.out_proj.weight, a.out_proj.bias)
        rest = [p for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2) for p in part.parameters()]
        for need, average in itertools.product((True, False), repeat=2):
            flops = counted_flops(a, x, x, x)
            examiner.attempt("_native_multi_head_attention", x, x, x, *weights, None, need, average, flops=flops)
        flops = counted_flops(layer, x)
        examiner.attempt("_transformer_encoder_layer_fwd", x, *weights, False, False, 1e-5, *rest, flops=flops)
        mask = torch.arange(length) < torch.arange(2, batch + 2)[:, None]
        examiner.attempt("_nested_tensor_from_mask_left_aligned", x, mask)
        nested = examiner.attempt("_nested_tensor_from_mask", x, mask)
        examiner.attempt("prim::is_nested", nested)
        examiner.attempt("_transformer_encoder_layer_fwd", nested, *weights, False, False, 1e-5, *rest, flops=flops)
        for name in ("to_padded_tensor", "nested_to_padded_tensor"):
            examiner.attempt(name, nested, 0.0, list(x.shape))
        q = randn(batch, heads, length, width)
        examiner.attempt("_scaled_dot_product_flash_attention_for_cpu", q, q, q)


def recurrent(examiner):
    def run(module, *inputs, reference=None):
        examiner.watch(module, *inputs, flops=counted_flops(reference or module, *inputs))

    for layers, both_ways, batch_first in [(1, False, False), (2, True, True), (3, False, True)]:
        settings = {"num_layers": layers, "bidirectional": both_ways, "batch_first": batch_first}
        x = randn(3, 3, 4) if layers == 3 else randn(5, 6, 4)
        lengths = tensor([3, 2, 2, 1, 1, 1][: x.shape[not batch_first]])
        sequence = nn.utils.rnn.pack_padded_sequence(x, lengths, batch_first)
        examiner.watch(nn.utils.rnn.pack_padded_sequence, x, lengths, batch_first)
        examiner.watch(nn.utils.rnn.pad_packed_sequence, sequence, batch_first, total_length=None if both_ways else 7)
        examiner.watch(nn.utils.rnn.pad_sequence, [randn(layers, 2), randn(2, 2)], batch_first)
        plain = [nn.LSTM(4, 7, proj_size=2, **settings), nn.RNN(4, 7, **settings)]
        for data in (x, sequence):
            for module in [*plain, nn.RNN(4, 7, nonlinearity="relu", **settings)]:
                run(module, data)
            for kind in ("LSTM", "GRU"):
                module = getattr(nn, kind)(4, 7, **settings)
                run(module, data)
                for dtype in (torch.qint8, torch.float16):
                    run(getattr(dynamic, kind)(4, 7, dtype=dtype, **settings), data, reference=module)
        for kind, extra in [("LSTM", {}), ("GRU", {}), ("RNN", {}), ("RNN", {"nonlinearity": "relu"})]:
            module = getattr(nn, f"{kind}Cell")(4, 2 + layers, **extra)
            run(module, x[0])
            run(getattr(dynamic, f"{kind}Cell")(4, 2 + layers, **extra), x[0], reference=module)


def quantized(examiner):
    def call(name, *args, **kwargs):
        return examiner.attempt(f"quantized::{name}", *args, **kwargs)

    def quantize(x, dtype=torch.quint8):
        return torch.quantize_per_tensor(x, 0.1, 0, dtype)

    for n, c, step in [(2, 4, 1), (1, 8, 2)]:
        out, vector = (0.1, 0), torch.ones(c)
        for rank in (1, 2, 3):
            x, weight = randn(n, c, *[7, 6, 5][:rank]), randn(c, c // 2, *[3, 2, 1][:rank])
            q, w, ones, zeros, stride = (
                quantize(x),
                quantize(weight, torch.qint8),
                [1] * rank,
                [0] * rank,
                [step] * rank,
            )
            flops = counted_flops(getattr(torch, f"conv{rank}d"), x, weight, None, stride, ones, ones, 2)
            packed = call(f"conv{rank}d_prepack", w, vector, stride, ones, ones, 2)
            call("conv_prepack", w, None, stride, ones, ones, 2)
            call(f"conv{rank}d", q, packed, *out, flops=flops)
            call(f"conv{rank}d_relu", q, packed, *out, flops=flops)
            call(f"conv{rank}d_dynamic", x, packed, True, flops=flops)
            call(f"conv{max(rank, 2)}d_unpack", packed)
            flops = counted_flops(getattr(torch, f"conv_transpose{rank}d"), x, weight, None, stride, zeros, zeros, 1)
            packed = call(f"conv_transpose{rank}d_prepack", w, None, stride, zeros, [step - 1] * rank, ones, 1)
            call(f"conv_transpose{rank}d", q, packed, *out, flops=flops)
            call(f"conv_transpose{rank}d_dynamic", x, packed, True, flops=flops)
            for name in ("batch_norm", "batch_norm_relu", f"batch_norm{rank}d", f"batch_norm{rank}d_relu"):
                call(name, q, vector, vector, vector, vector, 1e-5, *out)
            examiner.attempt("quantized_batch_norm", q, vector, vector, vector, vector, 1e-5, *out)
            for name in (f"quantized_max_pool{rank}d", f"quantized::max_pool{rank}d"):
                examiner.attempt(name, q, [2] * rank, stride, zeros, ones, step == 2)
        x, weight = randn(n, c, 6), randn(5, 6)
        q, flops = quantize(x), counted_flops(nn.functional.linear, x, weight)
        packed, half = (
            call("linear_prepack", quantize(weight, torch.qint8), randn(5)),
            call("linear_prepack_fp16", weight),
        )
        for name in ("linear", "linear_relu"):
            call(name, q, packed, *out, flops=flops)
            call(f"{name}_dynamic", x, packed, flops=flops)
            call(f"{name}_dynamic_fp16", x, half, flops=flops)
        call("linear_unpack", packed)
        call("linear_unpack_fp16", half)
        call("make_quantized_cell_params_dynamic", packed, packed, randn(5), randn(5))
        call("make_quantized_cell_params_fp16", half, half)
        call("matmul", q, quantize(weight.T), *out, flops=flops)
        for name in ("add", "add_relu", "mul", "mul_relu"):
            call(name, q, q, *out)
            call(name, q, 2.0)
            call(name, 2.0, q)
            call(name[:3] + "_scalar" + name[3:], q, 2.0)
        for name in ("celu", "elu", "hardswish", "sigmoid", "dropout"):
            call(name, q, *out)
        for name in ("cat", "cat_relu"):
            call(name, [q, q], step, *out)
        call("group_norm", q, 2, vector, vector, 1e-5, *out)
        call("instance_norm", q, vector, vector, 1e-5, *out)
        call("layer_norm", q, [6], randn(6), randn(6), 1e-5, *out)
        call("leaky_relu", q, 0.1, False, *out)
        call("prelu", q, quantize(vector), *out)
        call("softmax", q, 1, *out)
        call("relu6", q)
        call("clamp", q, 0, 1)
        call("threshold", q, 0, 1)
        rows = torch.ops.quantized.embedding_bag_byte_prepack(randn(c, 6))
        call("embedding_bag_byte_rowwise_offsets", rows, tensor([0, 1, 2]), tensor([0, 2]))
        for name, dtype in [("byte", torch.quint8), ("4bit", torch.quint4x2)]:
            table = call("embedding_bag_prepack", torch.quantize_per_channel(randn(c, 6), vector, vector * 0, 0, dtype))
            indices = tensor([0, 1, 2, 1])
            call(f"embedding_{name}", table, indices)
            call(f"embedding_{name}", table, indices.view(2, 2))
            call(f"embedding_bag_{name}", table, indices, tensor([0, 2, 4]), include_last_offset=step == 2)


SOURCES = [
    op_info,
    promotion,
    size_arithmetic,
    queries,
    scripted_forms,
    assorted,
    elsewhere,
    vision,
    transformers,
    recurrent,
    quantized,
    relatives,
]
