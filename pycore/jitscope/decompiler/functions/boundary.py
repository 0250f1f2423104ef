"""A call from Python into TorchScript copies containers, makes floats of ints and names the fields of tuples."""

from __future__ import annotations

import ast

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, call, code
from jitscope.decompiler.scope import Scope
from jitscope.decompiler.unit import Unit
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Value

_READS = frozenset(
    "aten::__getitem__ aten::len aten::__contains__ aten::eq aten::ne aten::keys aten::values aten::items aten::get "
    "aten::slice aten::format aten::list aten::copy aten::__is__ aten::__isnot__ prim::ListUnpack".split()
)


def convert_arguments(scope: Scope, *, is_called: bool) -> Body:
    """`is_called` tells that the model's own code calls the method too, and then nothing is copied."""
    body: Body = []
    for value in scope.graph.inputs[1:]:
        copies = not _is_only_read(scope, value)
        given = scope.values[value]
        converted = _converted(scope.unit, given, value.type, copies=copies and not is_called)
        if copies and is_called and _is_written(scope, value):
            scope.unit.warn(
                f"{shorten(scope.place)} changes its caller's {shorten(value.name)}, where the file changes a copy"
            )
        if converted is not given:
            body.append(trees.assign(scope.define(value), converted))
    return body


def _is_only_read(scope: Scope, value: Value) -> bool:
    is_flat = not any([arg.args for arg in value.type.args])
    users = scope.users.get(value, [])
    return is_flat and (scope.accepts_tuple(value) or all([user and user.kind in _READS for user in users]))


def _is_written(scope: Scope, value: Value) -> bool:
    users = [user for user in scope.users.get(value, []) if user is not None]
    may_write = [user.kind.startswith("prim::Call") or bool(user.schema and user.schema.is_mutating) for user in users]
    return value.type.kind in ("List", "Dict") and value.type in scope.unit.changed_types and any(may_write)


def _converted(unit: Unit, value: ast.expr, type_: t.Type, *, copies: bool) -> ast.expr:
    if type_ is t.FLOAT:
        return call("float", [value])
    if type_.kind == "Optional":
        inner = _converted(unit, value, type_.args[0], copies=copies)
        return value if inner is value else code("None if _0 is None else _1", value, inner)
    if type_.kind == "Tuple":
        items = [trees.subscript(value, ast.Constant(at)) for at in range(len(type_.args))]
        parts = [_converted(unit, item, part, copies=copies) for item, part in zip(items, type_.args, strict=True)]
        if isinstance(type_, t.NamedTupleType):
            return call(unit.type_name(type_), [ast.Starred(value)] if parts == items else parts)
        return value if parts == items else trees.tuple_of(parts)
    if type_.kind not in ("List", "Dict"):
        return value
    item = trees.name(f"item{type_.depth}")
    inner = _converted(unit, item, type_.args[-1], copies=copies)
    keys = code("[float(key) for key in _0]", value) if type_.kind == "Dict" and type_.args[0] is t.FLOAT else value
    if inner is item and keys is value:
        return call(type_.kind.lower(), [value]) if copies and type_ in unit.changed_types else value
    if not copies and type_ in unit.changed_types:
        return value
    if type_.kind == "List":
        return code("[_0 for _1 in _2]", inner, item, value)
    return code("dict(zip(_3, [_0 for _1 in _2.values()], strict=True))", inner, item, value, keys)
