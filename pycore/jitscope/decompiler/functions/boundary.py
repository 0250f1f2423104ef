"""A call from Python into TorchScript copies containers, makes floats of ints and names the fields of tuples."""

from __future__ import annotations

import ast

from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, call, code
from jitscope.decompiler.scope import Scope
from jitscope.decompiler.unit import Unit
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Value

_FRESH = ("aten::slice", "aten::list", "aten::copy", "aten::add", "aten::mul", "aten::sorted", "aten::keys")


def convert_arguments(scope: Scope, *, is_called: bool) -> Body:
    """`is_called` tells that the model's own code calls the method too, and then nothing is copied."""
    body: Body = []
    for value in scope.graph.inputs[1:]:
        is_changed = _is_changeable(scope.unit, value.type) and _may_change(scope.graph, value, set())
        given = scope.values[value]
        converted = _converted(scope.unit, given, value.type, copies=is_changed and not is_called)
        if is_changed and is_called:
            scope.unit.warn(
                f"{shorten(scope.place)} may change its caller's {shorten(value.name)}, where the file changes a copy"
            )
        elif converted is not given:
            body.append(trees.assign(scope.define(value), converted))
    return body


def _is_changeable(unit: Unit, type_: t.Type) -> bool:
    is_container = type_.kind in ("List", "Dict") and type_ in unit.changed_types
    return is_container or any([_is_changeable(unit, arg) for arg in type_.args])


def _may_change(graph: Graph, parameter: Value, seen: set[Value]) -> bool:
    """Whether a container, or one inside it, may be changed or kept."""
    if parameter in seen:
        return False
    seen.add(parameter)
    aliases, count = {parameter}, 0
    while count < len(aliases):
        count = len(aliases)
        for node in graph.walk():
            given = [*node.inputs, *[value for block in node.blocks for value in block.outputs]]
            if aliases.isdisjoint(given):
                continue
            if node.schema is not None and node.schema.is_mutating and node.inputs[0].type.args:
                if node.inputs[0] in aliases:
                    return True
                aliases.add(node.inputs[0])
            elif node.callee is not None:
                callee = node.callee.shared_graph
                pairs = zip(reversed(node.inputs), reversed(callee.inputs), strict=False)
                if any([_may_change(callee, formal, seen) for value, formal in pairs if value in aliases]):
                    return True
            elif node.kind in ("prim::SetAttr", "prim::CallMethod", "prim::awaitable"):
                return True
            if node.kind not in _FRESH or any([arg.args for arg in node.inputs[0].type.args]):
                made = [*node.outputs, *[value for block in node.blocks for value in block.inputs]]
                aliases.update([value for value in made if value.type.args or value.type is t.ANY])
    return False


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
    if type_.kind == "List":
        return code("[_0 for _1 in _2]", inner, item, value)
    return code("dict(zip(_3, [_0 for _1 in _2.values()], strict=True))", inner, item, value, keys)
