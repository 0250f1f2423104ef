"""Setting variables, and taking values apart for the targets of an assignment or a loop."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.attributes import set_attribute
from jitscope.frontend.constructs.invocation import convert
from jitscope.frontend.constructs.subscripts import set_item
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.scopes import Reference
from jitscope.frontend.core.sugar import Sugar, Sugared
from jitscope.ir import types as t
from jitscope.ir.graph import Value
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import Type
from jitscope.operators import table

# PyTorch reads a variable through a load, which hides these nodes from compile-time tests.
_HIDDEN_BY_VARIABLES = frozenset("prim::Constant prim::TupleConstruct prim::unchecked_cast aten::is_scripting".split())


def set_variable(b: Builder, name: str, sugared: Sugared, span: Span, annotation: Type | None = None) -> None:
    scope = b.scope
    outer = None if scope.parent is None else scope.parent.lookup(name)
    if isinstance(sugared, Sugar):
        if not sugared.is_data:
            if outer is not None:
                raise CompileError(f"'{name}' is set in an outer block, so it cannot be {sugared.description}", span)
            scope.variables[name] = sugared
            return
        sugared = sugared.value(b, span)
    value = sugared
    if outer is not None:
        value = _fit_outer(b, name, value, outer, span, annotation)
    if annotation is not None:
        if value.type is t.UNKNOWN:
            b.infer_type(value, annotation)
        if not is_subtype(value.type, annotation):
            raise CompileError(f"'{name}' is declared as {annotation.annotation}, not {value.type.annotation}", span)
    if not value.name and not (name[0] == "_" and name[1:].isdigit()):
        value.name = name
    if (
        (annotation is not None and annotation is not value.type)
        or (value.node.kind in _HIDDEN_BY_VARIABLES if value.node else isinstance(value, Reference))
        or value in b.empty_lists
    ):
        value = b.reference(value if annotation is None else Value(annotation), value, value)
    scope.variables[name] = value
    scope.assigned.add(name)


def _fit_outer(b: Builder, name: str, value: Value, outer: Sugared, span: Span, annotation: Type | None) -> Value:
    if annotation is not None:
        raise CompileError(f"'{name}' is set in an outer block, and can only be annotated there", span)
    if isinstance(outer, Sugar):
        raise CompileError(f"'{name}' is {outer.description} in an outer block, and cannot change here", span)
    if outer.type is t.UNKNOWN:
        b.infer_type(outer, value.type)
    value = convert(b, value, outer.type, span)
    if not is_subtype(value.type, outer.type):
        raise CompileError(
            f"'{name}' is {outer.type.annotation} before this block, so it cannot become {value.type.annotation} in it",
            span,
        )
    return value


def assign(b: Builder, target: ast.expr, sugared: Sugared) -> None:
    span = b.span(target)
    match target:
        case ast.Name():
            set_variable(b, target.id, sugared, span)
        case ast.Tuple() | ast.List():
            _unpack(b, target.elts, sugared, span)
        case ast.Attribute():
            value = b.as_value(sugared, span)
            set_attribute(b, b.value(target.value), target.attr, value, span)
        case ast.Subscript():
            set_item(b, target, b.as_value(sugared, span))
        case _:
            raise CompileError("this cannot be assigned to", span)


def _unpack(b: Builder, targets: list[ast.expr], sugared: Sugared, span: Span) -> None:
    stars = [index for index, target in enumerate(targets) if isinstance(target, ast.Starred)]
    if len(stars) > 1:
        raise b.error("only one target can have a star", targets[stars[1]])
    items = items_of(b, b.as_value(sugared, span), None if stars else len(targets), span)
    wanted = len(targets) - len(stars)
    if len(items) < wanted or (len(items) > wanted and not stars):
        raise CompileError(f"{len(items)} values cannot be unpacked into {len(targets)} targets", span)
    remaining = iter(items)
    for target in targets:
        if isinstance(target, ast.Starred):
            assign(b, target.value, b.make_tuple([next(remaining) for _ in range(len(items) - wanted)], span))
        else:
            assign(b, target, next(remaining))


def items_of(b: Builder, value: Value, count: int | None, span: Span) -> list[Value]:
    """The items of a tuple; or of a list, whose length `count` must then tell."""
    type_ = value.type
    if type_ is t.UNKNOWN and count is not None:
        node = value.node
        if node is not None and node.outputs == [value] and not value.name and _may_have_several_results(node.kind):
            return [value, *[node.add_output(t.UNKNOWN) for _ in range(count - 1)]]
        node = b.node("prim::TupleUnpack", [value], span)
        return [node.add_output(t.UNKNOWN) for _ in range(count)]
    if type_.kind == "Tuple":
        return b.items_of(value, span)
    if type_.kind != "List":
        raise CompileError(f"a value of type {type_.annotation} cannot be unpacked", span)
    if count is None:
        raise CompileError("a list cannot be unpacked with a star, as its length is not known", span)
    node = b.node("prim::ListUnpack", [value], span)
    return [node.add_output(type_.args[0]) for _ in range(count)]


def _may_have_several_results(kind: str) -> bool:
    schemas = table.overloads(kind)
    return any([len(schema.returns) > 1 for schema in schemas]) if schemas else not kind.startswith("prim::")


def values_of(b: Builder, nodes: list[ast.expr]) -> list[Value]:
    """The values of arguments or of a literal's items, any of which may be a tuple with a star."""
    values = []
    for node in nodes:
        if type(node) is ast.Starred:
            values += items_of(b, b.value(node.value), None, b.span(node))
        else:
            values.append(b.value(node))
    return values
