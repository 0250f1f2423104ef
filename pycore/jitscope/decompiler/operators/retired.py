"""Operators that PyTorch has removed or changed, in terms of those that it has now."""

from __future__ import annotations

import ast
from typing import Final

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import call, code, is_literal
from jitscope.decompiler.scope import Scope
from jitscope.ir.graph import Node

_SIGNAL = "dim=list(range(-_1, 0)), norm='ortho' if _2 else 'backward'"
_PATTERNS: Final = {
    ("aten::fft", 3): f"torch.view_as_real(torch.fft.fftn(torch.view_as_complex(_0.contiguous()), {_SIGNAL}))",
    ("aten::ifft", 3): f"torch.view_as_real(torch.fft.ifftn(torch.view_as_complex(_0.contiguous()), {_SIGNAL}))",
    ("aten::rfft", 4): f"torch.view_as_real((torch.fft.rfftn if _3 else torch.fft.fftn)(_0, {_SIGNAL}))",
    ("aten::max_values", 3): "_0.amax(_1, keepdim=_2)",
    ("aten::min_values", 3): "_0.amin(_1, keepdim=_2)",
    ("aten::matrix_rank", 2): "torch.linalg.matrix_rank(_0, hermitian=_1)",
    ("aten::list_with_default", 2): "list(_0)",
    ("prepacked::conv2d_clamp_run", 2): "run_packed(F.conv2d, _0, _1)",
    ("prepacked::conv2d_transpose_clamp_run", 2): "run_packed(F.conv_transpose2d, _0, _1)",
    ("prepacked::linear_clamp_run", 2): "run_packed(F.linear, _0, _1)",
}


def packed_for_mobile(args: list[ast.expr]) -> ast.expr:
    """XNNPACK's packed weights as the arguments of the plain function, and then the bounds of its result."""
    if len(args) == 9:  # A transposed convolution takes its groups before its dilation.
        args = [*args[:5], args[6], args[5], *args[7:]]
    return trees.tuple_of(args)


def spell_retired(scope: Scope, node: Node, kind: str) -> ast.expr | None:
    if node.schema is None:
        return None
    operands = [scope.operand(value) for value in node.inputs]
    if kind.startswith("prepacked::") and kind.endswith("_clamp_prepack"):
        return packed_for_mobile(operands)
    if kind in ("aten::stft", "aten::istft"):
        x, n_fft, *rest = operands
        formals = node.schema.arguments[2:]
        named = {f.name: tree for f, tree in zip(formals, rest, strict=True) if not is_literal(tree, f.default)}
        if kind == "aten::istft":
            return call("torch.istft", [call("as_complex", [x]), n_fft], named)
        if "center" not in [formal.name for formal in formals]:
            named["center"] = code("False")
        return call("torch.stft" if is_literal(named.get("return_complex"), True) else "stft", [x, n_fft], named)
    pattern = _PATTERNS.get((kind, len(operands)))
    return code(pattern, *operands) if pattern else None
