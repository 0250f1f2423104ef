"""The tensors that each family of layers holds, given its settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

Settings: TypeAlias = Mapping[str, Any]
"""The arguments of a layer's constructor by name, defaults included."""


class Weight(NamedTuple):
    name: str
    shape: tuple[int, ...]
    role: Literal["parameter", "buffer"] = "parameter"
    dtype: str = ""
    """Empty where it is the layer's floating type."""


def repeated(value: Any, count: int) -> tuple[Any, ...]:
    """A setting that may be given once for all dimensions."""
    return tuple(value) if isinstance(value, list | tuple) else (value,) * count


def _with_bias(s: Settings, shape: tuple[int, ...], size: int) -> list[Weight]:
    return [Weight("weight", shape), *[Weight("bias", (size,))] * bool(s["bias"])]


def none(s: Settings) -> list[Weight]:
    return []


def linear(s: Settings) -> list[Weight]:
    return _with_bias(s, (s["out_features"], s["in_features"]), s["out_features"])


def bilinear(s: Settings) -> list[Weight]:
    return _with_bias(s, (s["out_features"], s["in1_features"], s["in2_features"]), s["out_features"])


def convolution(rank: int, s: Settings) -> list[Weight]:
    shape = (s["out_channels"], s["in_channels"] // s["groups"], *repeated(s["kernel_size"], rank))
    return _with_bias(s, shape, s["out_channels"])


def transposed_convolution(rank: int, s: Settings) -> list[Weight]:
    shape = (s["in_channels"], s["out_channels"] // s["groups"], *repeated(s["kernel_size"], rank))
    return _with_bias(s, shape, s["out_channels"])


def _affine(shape: tuple[int, ...], is_affine: bool, has_bias: bool) -> list[Weight]:
    return [Weight("weight", shape), *[Weight("bias", shape)] * bool(has_bias)] if is_affine else []


def batch_norm(s: Settings) -> list[Weight]:
    shape = (s["num_features"],)
    statistics = [
        Weight("running_mean", shape, "buffer"),
        Weight("running_var", shape, "buffer"),
        Weight("num_batches_tracked", (), "buffer", "int64"),
    ]
    return _affine(shape, s["affine"], True) + statistics * bool(s["track_running_stats"])


def group_norm(s: Settings) -> list[Weight]:
    return _affine((s["num_channels"],), s["affine"], True)


def layer_norm(s: Settings) -> list[Weight]:
    return _affine(repeated(s["normalized_shape"], 1), s["elementwise_affine"], s.get("bias", False))


def embedding(s: Settings) -> list[Weight]:
    return [Weight("weight", (s["num_embeddings"], s["embedding_dim"]))]


def prelu(s: Settings) -> list[Weight]:
    return [Weight("weight", (s["num_parameters"],))]


def _gates(rows: int, inputs: int, states: int, has_bias: bool, suffix: str) -> list[Weight]:
    weights = [Weight(f"weight_ih{suffix}", (rows, inputs)), Weight(f"weight_hh{suffix}", (rows, states))]
    return weights + [Weight(f"bias_ih{suffix}", (rows,)), Weight(f"bias_hh{suffix}", (rows,))] * bool(has_bias)


def cell(gates: int, s: Settings) -> list[Weight]:
    return _gates(gates * s["hidden_size"], s["input_size"], s["hidden_size"], s["bias"], "")


def recurrent(gates: int, s: Settings) -> list[Weight]:
    """In the order of the operator's `params`."""
    directions = ["", "_reverse"] if s["bidirectional"] else [""]
    states = s.get("proj_size") or s["hidden_size"]
    weights = []
    for layer in range(s["num_layers"]):
        inputs = states * len(directions) if layer else s["input_size"]
        for direction in directions:
            weights += _gates(gates * s["hidden_size"], inputs, states, s["bias"], f"_l{layer}{direction}")
            if s.get("proj_size"):
                weights.append(Weight(f"weight_hr_l{layer}{direction}", (states, s["hidden_size"])))
    return weights


def attention(s: Settings) -> list[Weight]:
    size = s["embed_dim"]
    widths = {"q": size, "k": s["kdim"] or size, "v": s["vdim"] or size}
    if set(widths.values()) == {size}:
        weights = [Weight("in_proj_weight", (3 * size, size))]
    else:
        weights = [Weight(f"{name}_proj_weight", (size, width)) for name, width in widths.items()]
    weights += [Weight("in_proj_bias", (3 * size,))] * bool(s["bias"])
    weights += [Weight("bias_k", (1, 1, size)), Weight("bias_v", (1, 1, size))] * bool(s["add_bias_kv"])
    return [*weights, Weight("out_proj.weight", (size, size)), *[Weight("out_proj.bias", (size,))] * bool(s["bias"])]
