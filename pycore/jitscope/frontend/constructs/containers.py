"""Lists, tuples and dicts: literals, comprehensions and their constructors."""

from __future__ import annotations

import ast
from collections.abc import Callable

from jitscope.diagnostics import Span
from jitscope.frontend.constructs.annotations import dict_type
from jitscope.frontend.constructs.invocation import call_operator, operator
from jitscope.frontend.constructs.iterables import iterate
from jitscope.frontend.constructs.loops import for_each
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Sugared
from jitscope.frontend.core.variables import assign, items_of, values_of
from jitscope.ir import types as t
from jitscope.ir.graph import Value
from jitscope.ir.subtyping import alternatives, can_be_none, is_subtype, join
from jitscope.ir.types import Type

_DEFAULTS = {"List": t.TENSOR_LIST, "Dict": t.dict_of(t.STR, t.TENSOR)}


def _container_type(b: Builder, kind: str, columns: list[list[Type]], hint: Type | None, node: ast.expr) -> Type:
    """The type of a list or dict. `columns` holds the types of its items, or of its keys and its values."""
    found = [join(column) for column in columns if column]
    if hint is None or hint is t.ANY:
        if not found:
            return _DEFAULTS[kind]
        return t.list_of(found[0]) if kind == "List" else dict_type(b, found[0], found[1], node)
    options = [option for option in alternatives([hint]) if option.kind == kind]
    fitting = [
        option
        for option in options
        if all([is_subtype(type_, arg) for column, arg in zip(columns, option.args, strict=True) for type_ in column])
    ]
    if not fitting:
        holding = f" of {' to '.join([type_.annotation for type_ in found])}" if found else ""
        raise b.error(f"expected {hint.annotation}, not a {kind.lower()}{holding}", node)
    if len(fitting) > 1 and not found:
        raise b.error(f"an empty {kind.lower()} fits more than one member of {hint.annotation}", node)
    return fitting[0]


def _widen(b: Builder, value: Value, hint: Type | None, span: Span) -> Value:
    return b.cast(value, hint, span) if hint is not None and hint.kind in ("Optional", "Union") else value


def tuple_literal(b: Builder, node: ast.Tuple, hint: Type | None) -> Value:
    items = values_of(b, node.elts)
    if hint is not None and hint.kind == "Tuple":
        for item, type_ in zip(items, hint.args, strict=False):
            if item.type is t.UNKNOWN:
                b.infer_type(item, type_)
    return b.make_tuple(items, b.span(node))


def list_literal(b: Builder, node: ast.List, hint: Type | None) -> Value:
    items, span = values_of(b, node.elts), b.span(node)
    types = [item.type for item in items]
    if hint is None and types and types[0] is not t.UNKNOWN and types.count(types[0]) == len(types):
        return b.make_list(types[0], items, span)
    type_ = _container_type(b, "List", [types], hint, node)
    if type_.args[0] is t.UNKNOWN:
        type_ = t.TENSOR_LIST
    for item in items:
        if item.type is t.UNKNOWN:
            b.infer_type(item, type_.args[0])
    result = b.emit("prim::ListConstruct", items, type_, span)
    if not items and hint is None:
        b.empty_lists.add(result)
    return _widen(b, result, hint, span)


def dict_literal(b: Builder, node: ast.Dict, hint: Type | None) -> Value:
    operands = []
    for key, value in zip(node.keys, node.values, strict=True):
        if key is None:
            raise b.error("TorchScript cannot unpack a dict with `**`", value)
        operands += [b.value(key), b.value(value)]
    types = [operand.type for operand in operands]
    type_ = _container_type(b, "Dict", [types[::2], types[1::2]], hint, node)
    return _widen(b, b.emit("prim::DictConstruct", operands, type_, b.span(node)), hint, b.span(node))


def _collect(
    b: Builder,
    kind: str,
    source: Callable[[], Sugared],
    entry: Callable[[Value], list[Value]],
    hint: Type | None,
    node: ast.expr,
) -> Value:
    """A new list or dict, with an entry for each item of `source`."""
    span = b.span(node)
    result = b.emit(f"prim::{kind}Construct", [], _DEFAULTS[kind], span)
    columns: list[list[Type]] = [[] for _ in result.type.args]
    if hint is not None and hint.kind == kind:
        result.type = hint

    def body(item: Value) -> None:
        values = entry(item)
        for column, value in zip(columns, values, strict=True):
            column[:] = dict.fromkeys([*column, value.type])
        result.type = _container_type(b, kind, columns, hint, node)
        if kind == "List":
            call_operator(b, "aten::append", Arguments(values), span, result)
        else:
            operator(b, "aten::_set_item", span, result, *values)

    b.enter(b.scope.block)  # A comprehension has its own scope.
    for_each(b, iterate(b, source(), span), body, span)
    b.leave()
    return _widen(b, result, hint, span)


def comprehension(b: Builder, node: ast.ListComp | ast.GeneratorExp | ast.DictComp, hint: Type | None) -> Value:
    clause = node.generators[0]
    if len(node.generators) > 1 or clause.ifs:
        extra = "`if`" if clause.ifs else "second `for`"
        raise b.error(f"a comprehension in TorchScript can have no {extra}: write it as a loop", node)

    def entry(item: Value) -> list[Value]:
        assign(b, clause.target, item)
        values = [b.value(node.key), b.value(node.value)] if isinstance(node, ast.DictComp) else [b.value(node.elt)]
        written = node.value if isinstance(node, ast.DictComp) else node.elt
        is_none = isinstance(written, ast.Constant) and written.value is None
        if is_none and hint is not None and hint.kind == kind and can_be_none(hint.args[-1]):
            values[-1] = b.constant(None, b.span(written), hint.args[-1])
        return values

    kind = "Dict" if isinstance(node, ast.DictComp) else "List"
    return _collect(b, kind, lambda: b.sugared(clause.iter), entry, hint, node)


def _at_most_one(b: Builder, node: ast.Call, name: str) -> None:
    if len(node.args) > 1 or (node.keywords and name != "dict"):
        raise b.error(f"{name}() takes at most one argument", node)


def list_call(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    _at_most_one(b, node, "list")
    if not node.args:
        return b.emit("prim::ListConstruct", [], _container_type(b, "List", [[]], hint, node), b.span(node))
    source = b.sugared(node.args[0])
    if isinstance(source, Value) and source.type.kind in ("List", "str"):
        return operator(b, "aten::list", b.span(node), source)
    return _collect(b, "List", lambda: source, lambda item: [item], None, node)


def tuple_call(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    _at_most_one(b, node, "tuple")
    span = b.span(node)
    return b.make_tuple(items_of(b, b.value(node.args[0]), None, span) if node.args else [], span)


def dict_call(b: Builder, node: ast.Call, hint: Type | None) -> Value:
    _at_most_one(b, node, "dict")
    span = b.span(node)

    def pair(item: Value) -> list[Value]:
        if item.type.kind != "Tuple" or len(item.type.args) != 2:
            raise b.error(f"dict() takes pairs of key and value, not {item.type.annotation}", node)
        return b.items_of(item, span)

    def keywords() -> list[Value]:
        return [b.make_tuple([b.constant(word.arg, span), b.value(word.value)], span) for word in node.keywords]

    if not node.args and not node.keywords:
        type_ = _container_type(b, "Dict", [[], []], hint, node)
        return _widen(b, b.emit("prim::DictConstruct", [], type_, span), hint, span)
    first = node.args[0] if node.args else ast.List(elts=[])
    if node.keywords and isinstance(first, ast.List):
        pairs = [*values_of(b, first.elts), *keywords()]
        listed = b.make_list(join([item.type for item in pairs]), pairs, span)
        return _collect(b, "Dict", lambda: listed, pair, hint, node)
    source = b.sugared(node.args[0], hint if isinstance(node.args[0], ast.Dict) else None)
    if isinstance(source, Value) and source.type.kind == "Dict":
        result = operator(b, "aten::dict", span, source)
    else:
        result = _collect(b, "Dict", lambda: source, pair, hint, node)
    for item in keywords():
        operator(b, "aten::_set_item", span, result, *pair(item))
    return result
