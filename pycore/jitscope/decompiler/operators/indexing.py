"""Chains of `select`, `slice` and `unsqueeze`, and indexing by tensors, as subscripts."""

from __future__ import annotations

import ast
from typing import Final, NamedTuple

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import code, is_literal
from jitscope.decompiler.scope import Scope
from jitscope.ir import types as t
from jitscope.ir.graph import Node, Value, constant_value

_NO_END: Final = (1 << 63) - 1
_MOST_DIMENSIONS: Final = 8
VIEWS: Final = ("aten::select", "aten::slice", "aten::unsqueeze")


class View(NamedTuple):
    base: ast.expr
    items: list[ast.expr]
    rank: int
    """How many dimensions of the result the items account for. After `...`, the last one indexed, from the end."""

    @property
    def tree(self) -> ast.expr:
        return trees.subscript(self.base, self.items[0] if len(self.items) == 1 else trees.tuple_of(self.items))


def slice_of(start: ast.expr, end: ast.expr, step: ast.expr) -> ast.Slice:
    is_forward = isinstance(step, ast.Constant) and isinstance(step.value, int) and step.value > 0
    return ast.Slice(
        None if is_literal(start, None) or (is_forward and is_literal(start, 0)) else start,
        None if is_literal(end, None) or (is_forward and is_literal(end, _NO_END)) else end,
        None if is_literal(step, 1) else step,
    )


def extend_view(scope: Scope, node: Node, earlier: View | None) -> View | None:
    """`earlier` is the view that the operand is, if that may be merged into this one."""
    if node.inputs[0].type is not t.TENSOR or node.inputs[1].type is not t.INT:
        return None
    tensor, dimension, *rest = [scope.operand(value) for value in node.inputs]
    if (
        not isinstance(dimension, ast.Constant)
        or not isinstance(at := dimension.value, int)
        or abs(at) > _MOST_DIMENSIONS
    ):
        return None
    if earlier and not (0 <= earlier.rank <= at or (earlier.rank < at < 0 and node.kind != "aten::unsqueeze")):
        earlier = None
    item: ast.expr
    if node.kind == "aten::unsqueeze":
        if earlier is None and not _leads_to_a_slice(scope, node, at):
            return None
        item = code("None")
    else:
        item = rest[0] if node.kind == "aten::select" else slice_of(*rest)
    if at < 0:
        base, items = (earlier.base, earlier.items[:at]) if earlier else (tensor, [code("...")])
        return View(base, [*items, item, *[ast.Slice()] * (-at - 1)], at)
    base, items, rank = earlier or View(tensor, [], 0)
    return View(base, [*items, *[ast.Slice()] * (at - rank), item], at + (node.kind != "aten::select"))


def _leads_to_a_slice(scope: Scope, node: Node, at: int) -> bool:
    """Then the author wrote `None` in a subscript."""
    while at >= 0 and node.kind == "aten::unsqueeze":
        user, *others = scope.users.get(node.outputs[0], [None])
        if others or user is None or user.kind not in VIEWS or constant_value(user.inputs[1]) != at + 1:
            return False
        node, at = user, at + 1
    return at >= 0


def indexed_by_tensors(scope: Scope, tensor: Value, indices: Value) -> ast.expr | None:
    listed = scope.values[indices]
    if not isinstance(listed, ast.List) or indices.node is None or not listed.elts:
        return None
    if not all(
        [item.type in (t.TENSOR, t.NONE) or is_literal(scope.values[item], None) for item in indices.node.inputs]
    ):
        return None
    items = list(listed.elts)
    while len(items) > 1 and is_literal(items[-1], None):
        items.pop()
    return View(scope.operand(tensor), [ast.Slice() if is_literal(i, None) else i for i in items], -1).tree
