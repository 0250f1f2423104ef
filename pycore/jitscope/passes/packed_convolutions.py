"""Drops the settings that a quantized convolution was given before PyTorch 1.6. Its packed weight holds them."""

from __future__ import annotations

from jitscope.ir.graph import Graph
from jitscope.operators.table import overloads

KINDS = frozenset([f"quantized::conv{rank}d{fused}" for rank in (2, 3) for fused in ("", "_relu")])


def drop_convolution_settings(graph: Graph) -> None:
    for node in graph.walk():
        if node.kind in KINDS and len(node.inputs) == 8:
            del node.inputs[2:6]  # stride, padding, dilation, groups
            node.schema = next(schema for schema in overloads(node.kind) if len(schema.arguments) == 4)
