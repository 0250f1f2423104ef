"""Finds tensors that surely have a floating dtype and a dimension.

A trace saves the `0.5` of `x * 0.5` as a float64 tensor. Only with such an `x` does a number give the same dtype.
"""

from __future__ import annotations

from typing import Final

from jitscope.dtypes import BY_NUMBER, FLOATING
from jitscope.ir.graph import Node, Value, constant_value


def _kinds(names: str) -> frozenset[str]:
    return frozenset([f"aten::{name}" for name in names.split()])


_LAYERS: Final = _kinds(
    "_convolution conv1d conv2d conv3d layer_norm batch_norm group_norm scaled_dot_product_attention"
)
_ARITHMETIC: Final = _kinds("add add_ sub rsub mul mul_ div div_ pow")
_KEEP_SHAPE: Final = _kinds(
    "neg abs sqrt rsqrt exp log tanh sigmoid relu gelu silu softmax cos sin erf dropout contiguous clone to type_as"
)
_KEEP_DTYPE: Final = _kinds("view reshape expand select squeeze mean sum matmul linear")
_HAVE_DIMENSIONS: Final = _kinds("unsqueeze slice cat stack bmm linear")
_REARRANGE: Final = _kinds("transpose permute")


class Floating:
    def __init__(self) -> None:
        self._floating: set[Value] = set()
        self._ranked: set[Value] = set()

    def __contains__(self, value: Value) -> bool:
        return value in self._floating and value in self._ranked

    def note(self, node: Node) -> None:
        if len(node.outputs) != 1 or not node.inputs:
            return
        kind, first = node.kind, node.inputs[0]
        if kind == "prim::CallMethod" and node.callee and node.callee.owner and node.callee.owner.is_module:
            source = node.callee.shared_graph.outputs[0].node
            is_floating = is_ranked = source is not None and source.kind in (*_LAYERS, "aten::linear")
        else:
            operands = node.inputs[: 2 if kind in _ARITHMETIC else 1]
            if kind in ("aten::cat", "aten::stack") and first.node is not None:
                operands = first.node.inputs if first.node.kind == "prim::ListConstruct" else []
            is_floating = self._is_floating(node, not self._floating.isdisjoint(operands))
            is_ranked = self._is_ranked(node, not self._ranked.isdisjoint(operands))
        self._floating.update(node.outputs * is_floating)
        self._ranked.update(node.outputs * is_ranked)

    def _is_floating(self, node: Node, is_given: bool) -> bool:
        if node.kind in ("aten::to", "aten::type_as"):
            formals = node.schema.arguments if node.schema else []
            numbers = [constant_value(v) for f, v in zip(formals, node.inputs, strict=False) if f.name == "dtype"]
            return any([dtype.category == FLOATING and [dtype.number] == numbers for dtype in BY_NUMBER])
        keeps = _ARITHMETIC | _KEEP_SHAPE | _KEEP_DTYPE | _HAVE_DIMENSIONS | _REARRANGE
        return node.kind in _LAYERS or node.kind == "aten::linear" or (is_given and node.kind in keeps)

    def _is_ranked(self, node: Node, is_given: bool) -> bool:
        kind, second = node.kind, node.inputs[1] if len(node.inputs) > 1 else None
        is_listed = bool(second and second.node and second.node.kind == "prim::ListConstruct" and second.node.inputs)
        if kind in ("aten::view", "aten::reshape", "aten::expand", "aten::permute"):
            return is_listed
        if kind in ("aten::mean", "aten::sum"):
            return is_listed and constant_value(node.inputs[2]) is True
        if kind == "aten::transpose":
            return is_given or any([constant_value(value) not in (None, 0, -1) for value in node.inputs[1:]])
        if kind == "aten::matmul":
            sources = [value.node for value in node.inputs[:2] if value.node and value.node.kind == "aten::transpose"]
            return any([{constant_value(v) for v in each.inputs[1:]} & {1, 2, 3, -2, -3} for each in sources])
        return kind in _LAYERS or kind in _HAVE_DIMENSIONS or (is_given and kind in _ARITHMETIC | _KEEP_SHAPE)
