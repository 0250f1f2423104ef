"""Fused, recurrent and quantized layers."""

import itertools

import torch
from examiner import counted_flops
from torch import nn, randn, tensor
from torch.ao.nn.quantized import dynamic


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
        for padded in (x, x[..., 0]):
            examiner.watch(nn.utils.rnn.pack_padded_sequence, padded, lengths, batch_first)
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


SOURCES = [transformers, recurrent, quantized]
