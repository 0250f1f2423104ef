"""The one table of `torch.nn` layers. The decompiler reads it from operator to layer, the eager reader in reverse."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cached_property, partial
from typing import Final

from jitscope.nn import weights
from jitscope.nn.weights import Settings, Weight

REQUIRED: Final = object()


def parse_parameters(text: str) -> dict[str, object]:
    """`a, b=1` as names with their defaults."""
    pairs = [part.strip().partition("=") for part in text.split(",") if part.strip()]
    return {name: ast.literal_eval(default) if default else REQUIRED for name, _, default in pairs}


class Layer:
    def __init__(
        self,
        name: str,
        signature: str,
        call: str = "",
        weights_of: Callable[[Settings], list[Weight]] = weights.none,
        rank: int = 0,
    ) -> None:
        self.name = name
        self._signature = signature
        operator, _, self._operands = call.removesuffix(")").partition("(")
        self.operator = operator and f"aten::{operator}"
        """Empty if it runs none, or several. With `inplace`, the name has a trailing underscore."""
        self.weights = weights_of
        """Its tensors in the order of `state_dict()`."""
        self.rank = rank
        """The 2 of `Conv2d`."""

    @cached_property
    def arguments(self) -> dict[str, object]:
        """Those of the constructor in order, each with its default or `REQUIRED`. `device` and `dtype` are left out."""
        return parse_parameters(self._signature)

    @cached_property
    def operands(self) -> list[str]:
        """Where each leading argument of the operator comes from. The others keep their defaults, or do not matter.

        Each is `input`, `training`, the name of a tensor (None if the layer lacks it), that of a setting, or a literal.
        A recurrent layer also has `hx`, its second input, and `params`, all its tensors.
        """
        return self._operands.split(", ") if self._operands else []


def _activation(name: str, operator: str, signature: str = "") -> Layer:
    settings = [part.partition("=")[0] for part in signature.split(", ") if part and not part.startswith("inplace")]
    return Layer(name, signature, f"{operator}({', '.join(['input', *settings])})")


def _spatial(n: int) -> list[Layer]:
    convolution = "in_channels, out_channels, kernel_size, stride=1, padding=0"
    pool = "kernel_size, stride=None, padding=0"
    statistics = "input, weight, bias, running_mean, running_var, training, momentum, eps"
    divisor = ", divisor_override" if n > 1 else ""
    rows = [
        Layer(
            f"Conv{n}d",
            f"{convolution}, dilation=1, groups=1, bias=True, padding_mode='zeros'",
            f"conv{n}d(input, weight, bias, stride, padding, dilation, groups)",
            partial(weights.convolution, n),
        ),
        Layer(
            f"ConvTranspose{n}d",
            f"{convolution}, output_padding=0, groups=1, bias=True, dilation=1, padding_mode='zeros'",
            f"conv_transpose{n}d(input, weight, bias, stride, padding, output_padding, groups, dilation)",
            partial(weights.transposed_convolution, n),
        ),
        Layer(
            f"BatchNorm{n}d",
            "num_features, eps=1e-5, momentum=0.1, affine=True, track_running_stats=True",
            f"batch_norm({statistics})",
            weights.batch_norm,
        ),
        Layer(
            f"InstanceNorm{n}d",
            "num_features, eps=1e-5, momentum=0.1, affine=False, track_running_stats=False",
            f"instance_norm({statistics})",
            weights.batch_norm,
        ),
        Layer(
            f"MaxPool{n}d",
            f"{pool}, dilation=1, return_indices=False, ceil_mode=False",
            f"max_pool{n}d(input, kernel_size, stride, padding, dilation, ceil_mode)",
        ),
        Layer(
            f"AvgPool{n}d",
            f"{pool}, ceil_mode=False, count_include_pad=True{divisor and divisor + '=None'}",
            f"avg_pool{n}d(input, kernel_size, stride, padding, ceil_mode, count_include_pad{divisor})",
        ),
        Layer(f"AdaptiveAvgPool{n}d", "output_size", f"adaptive_avg_pool{n}d(input, output_size)"),
        Layer(
            f"AdaptiveMaxPool{n}d", "output_size, return_indices=False", f"adaptive_max_pool{n}d(input, output_size)"
        ),
        Layer(f"Dropout{n}d", "p=0.5, inplace=False", "feature_dropout(input, p, training)"),
        Layer(f"ZeroPad{n}d", "padding", "pad(input, padding, 'constant', 0.0)"),
        Layer(f"ConstantPad{n}d", "padding, value", "pad(input, padding, 'constant', value)"),
        Layer(f"ReflectionPad{n}d", "padding", "pad(input, padding, 'reflect')"),
        Layer(f"ReplicationPad{n}d", "padding", "pad(input, padding, 'replicate')"),
        Layer(f"CircularPad{n}d", "padding", "pad(input, padding, 'circular')"),
    ]
    for row in rows:
        row.rank = n
    return rows


_CELL = "input_size, hidden_size, bias=True"
_CELL_CALL = "_cell(input, hx, weight_ih, weight_hh, bias_ih, bias_hh)"
_STACK = "bias=True, batch_first=False, dropout=0.0, bidirectional=False"
_STACK_CALL = "(input, hx, params, bias, num_layers, dropout, training, bidirectional, batch_first)"
_SIZES = "input_size, hidden_size, num_layers=1"

_ROWS = [
    Layer("Identity", ""),
    Layer("Linear", "in_features, out_features, bias=True", "linear(input, weight, bias)", weights.linear),
    Layer("Bilinear", "in1_features, in2_features, out_features, bias=True", "", weights.bilinear),
    *_spatial(1),
    *_spatial(2),
    *_spatial(3),
    Layer(
        "LayerNorm",
        "normalized_shape, eps=1e-5, elementwise_affine=True, bias=True",
        "layer_norm(input, normalized_shape, weight, bias, eps)",
        weights.layer_norm,
    ),
    Layer(
        "RMSNorm",
        "normalized_shape, eps=None, elementwise_affine=True",
        "rms_norm(input, normalized_shape, weight, eps)",
        weights.layer_norm,
    ),
    Layer(
        "GroupNorm",
        "num_groups, num_channels, eps=1e-5, affine=True",
        "group_norm(input, num_groups, weight, bias, eps)",
        weights.group_norm,
    ),
    Layer(
        "Embedding",
        "num_embeddings, embedding_dim, padding_idx=None, max_norm=None, norm_type=2.0, scale_grad_by_freq=False, "
        "sparse=False",
        "embedding(weight, input, padding_idx, scale_grad_by_freq, sparse)",
        weights.embedding,
    ),
    Layer("Dropout", "p=0.5, inplace=False", "dropout(input, p, training)"),
    Layer("AlphaDropout", "p=0.5, inplace=False", "alpha_dropout(input, p, training)"),
    Layer("PReLU", "num_parameters=1, init=0.25", "prelu(input, weight)", weights.prelu),
    *[
        _activation(name, name.lower(), "inplace=False")
        for name in ("ReLU", "ReLU6", "SiLU", "Mish", "SELU", "Hardswish", "Hardsigmoid")
    ],
    _activation("Sigmoid", "sigmoid"),
    _activation("Tanh", "tanh"),
    _activation("LogSigmoid", "log_sigmoid"),
    _activation("GELU", "gelu", "approximate='none'"),
    _activation("LeakyReLU", "leaky_relu", "negative_slope=0.01, inplace=False"),
    _activation("ELU", "elu", "alpha=1.0, inplace=False"),
    _activation("CELU", "celu", "alpha=1.0, inplace=False"),
    _activation("Hardtanh", "hardtanh", "min_val=-1.0, max_val=1.0, inplace=False"),
    _activation("Threshold", "threshold", "threshold, value, inplace=False"),
    _activation("Softplus", "softplus", "beta=1.0, threshold=20.0"),
    _activation("Hardshrink", "hardshrink", "lambd=0.5"),
    _activation("Softshrink", "softshrink", "lambd=0.5"),
    _activation("GLU", "glu", "dim=-1"),
    _activation("Softmax", "softmax", "dim=None"),
    _activation("LogSoftmax", "log_softmax", "dim=None"),
    _activation("Flatten", "flatten", "start_dim=1, end_dim=-1"),
    _activation("Unflatten", "unflatten", "dim, unflattened_size"),
    _activation("PixelShuffle", "pixel_shuffle", "upscale_factor"),
    _activation("PixelUnshuffle", "pixel_unshuffle", "downscale_factor"),
    _activation("ChannelShuffle", "channel_shuffle", "groups"),
    _activation("Unfold", "im2col", "kernel_size, dilation=1, padding=0, stride=1"),
    _activation("Fold", "col2im", "output_size, kernel_size, dilation=1, padding=0, stride=1"),
    Layer("Upsample", "size=None, scale_factor=None, mode='nearest', align_corners=None, recompute_scale_factor=None"),
    Layer("RNNCell", f"{_CELL}, nonlinearity='tanh'", f"rnn_tanh{_CELL_CALL}", partial(weights.cell, 1)),
    Layer("GRUCell", _CELL, f"gru{_CELL_CALL}", partial(weights.cell, 3)),
    Layer("LSTMCell", _CELL, f"lstm{_CELL_CALL}", partial(weights.cell, 4)),
    Layer("RNN", f"{_SIZES}, nonlinearity='tanh', {_STACK}", f"rnn_tanh{_STACK_CALL}", partial(weights.recurrent, 1)),
    Layer("GRU", f"{_SIZES}, {_STACK}", f"gru{_STACK_CALL}", partial(weights.recurrent, 3)),
    Layer("LSTM", f"{_SIZES}, {_STACK}, proj_size=0", f"lstm{_STACK_CALL}", partial(weights.recurrent, 4)),
    Layer(
        "MultiheadAttention",
        "embed_dim, num_heads, dropout=0.0, bias=True, add_bias_kv=False, add_zero_attn=False, kdim=None, vdim=None, "
        "batch_first=False",
        "",
        weights.attention,
    ),
]

LAYERS: Final = {layer.name: layer for layer in _ROWS}
