"""Writes the classes of `torch.nn` that `nn/layers.py` describes, as text for the library."""

from __future__ import annotations

import re
from typing import Final

from jitscope.nn.layers import LAYERS, REQUIRED, Layer

_FAMILIES: Final = {
    r"Conv\dd": "_Convolution",
    r"ConvTranspose\dd": "_ConvTransposeNd",
    r"BatchNorm\dd": "_BatchNorm",
    r"InstanceNorm\dd": "_InstanceNorm",
    r"MaxPool\dd": "_MaxPoolNd",
    r"AvgPool\dd": "_AvgPoolNd",
    r"AdaptiveAvgPool\dd": "_AdaptiveAvgPoolNd",
    r"AdaptiveMaxPool\dd": "_AdaptiveMaxPoolNd",
    r"\w+Pad\dd": "_PadNd",
    r"Dropout.*|AlphaDropout": "_DropoutNd",
    r"(Layer|RMS)Norm": "_ShapedNorm",
    r"GELU": "_GELU",
    r"(Log)?Softmax": "_Softmax",
    r"\w+Cell": "RNNCellBase",
    r"RNN|GRU|LSTM": "RNNBase",
    r"Bilinear|Embedding|Upsample|MultiheadAttention": "_{}",
}
"""The base class in `library/nn.txt` that prepares a layer's settings, or has its `forward`."""
_BY_TABLE: Final = ("_Layer", "_PadNd", "_DropoutNd", "_ShapedNorm", "_AvgPoolNd")
"""Those whose `forward` is just the operator."""


def layer_definitions() -> str:
    return "".join([_definition(layer) for layer in LAYERS.values() if layer.name != "Identity"])


def _definition(layer: Layer) -> str:
    family = next((base for pattern, base in _FAMILIES.items() if re.fullmatch(pattern, layer.name)), "_Layer")
    formals = [name if default is REQUIRED else f"{name}={default!r}" for name, default in layer.arguments.items()]
    settings = ", ".join([f"{name!r}: {name}" for name in layer.arguments])
    operator = layer.operator.partition("::")[2]
    extras = "_weight=None, _freeze=False, " * (layer.name == "Embedding")
    text = f"""class {layer.name}({family.format(layer.name)}):
    _rank, _operator = {layer.rank}, {operator!r}
    def __init__(self, {"".join([formal + ", " for formal in formals])}{extras}device=None, dtype=None):
        _Layer._configure(self, {layer.name!r}, {{{settings}}}, dtype)
"""
    if family not in _BY_TABLE:
        return text
    operands = [f"self.{name}" if name.isidentifier() and name != "input" else name for name in layer.operands]
    callee = (
        f"(aten.{operator}_ if self.inplace else aten.{operator})"
        if "inplace" in layer.arguments
        else f"aten.{operator}"
    )
    return f"{text}    def forward(self, input):\n        return {callee}({', '.join(operands)})\n"
