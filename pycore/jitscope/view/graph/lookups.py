"""Writes a size that the code looks up as the code does, so that `view(x.size(0), -1)` differs from `view(2, -1)`.

With inputs, both are the same numbers in the residual graph. The code that it came from still tells them apart.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.ir.graph import constant_value, is_constant
from jitscope.view.graph.captions import variable_name
from jitscope.view.graph.terms import Constant, Expression, Signal, Term

if TYPE_CHECKING:
    from jitscope.ir.graph import Call, Node, Value

_LOOKUPS: Final = ("aten::size", "aten::sym_size", "aten::numel", "aten::sym_numel")
_ARITHMETIC: Final = frozenset(
    "add sub mul div floordiv floor_divide remainder neg Int NumToTensor ScalarImplicit __getitem__ len".split()
)
_DEEPEST: Final = 8
_LONGEST: Final = 32


def written_sizes(node: Node, index: int, sizes: object) -> str | None:
    """The operand `index`, whose value is the list `sizes`. None if the code holds just these numbers."""
    if node.template is None or len(node.template.inputs) != len(node.inputs) or not isinstance(sizes, list):
        return None
    value, call = _passed(node.template.inputs[index], node.call)
    maker = value.node
    if maker is None or maker.kind != "prim::ListConstruct" or len(maker.inputs) != len(sizes):
        return _text(value, call) or (f"computed {sizes}" if _is_computed(value, call) else None)
    texts = [
        _text(item, call) or (f"computed {size}" if _is_computed(item, call) else None)
        for item, size in zip(maker.inputs, sizes, strict=True)
    ]
    items = [text or str(size) for text, size in zip(texts, sizes, strict=True)]
    return f"[{', '.join(items)}]" if any(texts) else None


def _passed(value: Value, call: Call | None) -> tuple[Value, Call | None]:
    """A parameter of an inlined function is what its caller gave."""
    while value.node is None and call is not None and call.site is not None and call.caller is not None:
        formals = call.function.shared_graph.inputs
        if value not in formals or len(call.site.inputs) < len(formals) or call.function is call.caller.function:
            break
        value, call = call.site.inputs[formals.index(value) - len(formals)], call.caller
    return value, call


def _text(value: Value, call: Call | None) -> str | None:
    """None unless it is a short expression that looks up a size."""
    term = None if is_constant(value) else _term(value, call, _DEEPEST)
    text = str(term) if isinstance(term, Expression) else ""
    return text if ("size(" in text or "numel(" in text) and len(text) <= _LONGEST else None


def _term(value: Value, call: Call | None, depth: int) -> Term | None:
    value, call = _passed(value, call)
    node = value.node
    if node is None or not depth:
        return None
    name = node.kind.partition("::")[2]
    if name == "Constant":
        return Constant(number) if isinstance(number := constant_value(value), int) else None
    if name == "GetAttr":
        return Signal(str(node.attributes["name"]))
    if name == "ListUnpack":
        whole = _term(node.inputs[0], call, depth - 1)
        return whole and Expression("aten::__getitem__", [whole, Constant(node.outputs.index(value))], 1)
    is_lookup = node.kind in _LOOKUPS
    if not is_lookup and name not in _ARITHMETIC:
        return None
    operands: list[Term] = [Signal(variable_name(node.inputs[0].name) or "tensor")] if is_lookup else []
    for operand in node.inputs[is_lookup:2]:
        if (term := _term(operand, call, depth - 1)) is None:
            return None
        operands.append(term)
    if name == "Int":
        return operands[0]
    return Expression(node.kind.replace("sym_", ""), operands, 1)


def _is_computed(value: Value, call: Call | None) -> bool:
    """Whether the size of some tensor goes into it, as far as a short search sees."""
    pending = [(value, call)]
    for _ in range(_DEEPEST**2):
        if not pending:
            break
        value, call = _passed(*pending.pop(0))
        if value.node is not None:
            if value.node.kind in _LOOKUPS:
                return True
            pending += [(operand, call) for operand in value.node.inputs]
    return False
