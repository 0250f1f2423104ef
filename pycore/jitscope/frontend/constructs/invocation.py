"""Emits a call of an operator or a function: picks the overload, converts the arguments, fills in defaults."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.diagnostics import CompileError, Span, did_you_mean
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments
from jitscope.frontend.library import prelude
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Value, constant
from jitscope.ir.rewrite import copy_nodes
from jitscope.ir.schema import Schema
from jitscope.ir.types import ClassType, NamedTupleType, Type
from jitscope.operators import table
from jitscope.operators.conversion import EMPTY_LIST, Conversion, plan_conversion
from jitscope.operators.matching import Actuals, Match, Mismatch, choose

_OVERLOADS_SHOWN = 3
_ON_ANY_CONTAINER = frozenset(
    [f"aten::{name}" for name in "len keys values items get pop append extend _set_item __contains__ list dict".split()]
)
"""That a value goes to one of these does not tell whether it is a tensor, a string, a list or a dict."""


def convert(b: Builder, value: Value, wanted: Type, span: Span) -> Value:
    """`value` after any implicit conversion towards `wanted`. The caller checks the resulting type."""
    if value.type is wanted:
        return value
    return _apply(b, value, plan_conversion(EMPTY_LIST if value in b.empty_lists else value.type, wanted), span)


def _apply(b: Builder, value: Value, conversion: Conversion, span: Span) -> Value:
    match conversion.how:
        case "keep":
            return value
        case "infer":
            b.infer_type(value, conversion.type)
            return value
        case "empty" | "repeat":
            return b.make_list(conversion.type.args[0], [value] * conversion.count, span)
        case "list":
            return b.make_list(conversion.type.args[0], b.items_of(value, span), span)
        case "tuple":
            pairs = zip(b.items_of(value, span), conversion.parts, strict=True)
            return b.make_tuple([_apply(b, item, part, span) for item, part in pairs], span)
    return operator(b, conversion.how, span, value)


def _actuals(b: Builder, arguments: Arguments, receiver: Value | None) -> tuple[list[Value], Actuals]:
    values, named = arguments
    if receiver is not None or named:
        values = [*([] if receiver is None else [receiver]), *values, *named.values()]
    empty = b.empty_lists
    types = [EMPTY_LIST if v in empty else v.type for v in values] if empty else [v.type for v in values]
    return values, Actuals(tuple(types), tuple(named), receiver is not None)


def _inputs(b: Builder, match: Match, values: list[Value], span: Span) -> list[Value]:
    if match.is_direct:
        return list(values)
    inputs = []
    for indices, conversions, packed_as, default, default_type in match.operands:
        if packed_as is not None:
            items = [_apply(b, values[i], conversion, span) for i, conversion in zip(indices, conversions, strict=True)]
            inputs.append(b.make_list(packed_as.args[0], items, span))
            continue
        if indices:
            value = values[indices[0]]
        else:
            value = b.constant(list(default) if isinstance(default, list) else default, None, default_type)
        inputs.append(value if conversions[0].how == "keep" else _apply(b, value, conversions[0], span))
    return inputs


def bind(b: Builder, schema: Schema, arguments: Arguments, span: Span, receiver: Value | None = None) -> list[Value]:
    """One value for each formal argument of a function."""
    values, actuals = _actuals(b, arguments, receiver)
    if not actuals.names and list(actuals.types) == [formal.type for formal in schema.arguments]:
        return list(values)
    # A method's first argument is its object whatever it is called, so it goes by position.
    match = choose([schema], actuals._replace(has_receiver=False))
    if not isinstance(match, Match):
        raise CompileError(f"cannot call '{schema.name}': {match[0].reason}\n  {schema.signature}", span)
    return _inputs(b, match, values, span)


def call_function(b: Builder, function: Function, arguments: Arguments, span: Span) -> Value:
    schema = _schema_for_call(function, span)
    inputs = bind(b, schema, arguments, span)
    name = constant(None, t.FUNCTION)
    name.attributes["name"], name.callee = function.name, function
    b.nodes.append(name)
    node = b.node("prim::CallFunction", [name.outputs[0], *inputs], span)
    node.callee = function
    return node.add_output(schema.result_type)


def call_method(b: Builder, receiver: Value, name: str, arguments: Arguments, span: Span) -> Value:
    class_ = receiver.type
    assert isinstance(class_, ClassType)
    method = class_.members.methods[name]
    schema = _schema_for_call(method, span)
    node = b.node("prim::CallMethod", bind(b, schema, arguments, span, receiver), span)
    node.attributes["name"] = name
    if class_.kind == "Class":
        node.callee = method
    return node.add_output(schema.result_type)


def call_native_method(b: Builder, receiver: Value, name: str, arguments: Arguments, span: Span) -> Value:
    """A method of a C++ class, or of a value whose type is not known."""
    qualified = f"{receiver.type}::{name}"
    values, actuals = _actuals(b, arguments, receiver)
    match = choose(table.overloads(qualified), actuals._replace(has_receiver=False))
    if isinstance(match, Match):
        result = b.emit("prim::CallMethod", _inputs(b, match, values, span), match.schema.result_type, span)
    else:
        result = unknown(b, "prim::CallMethod", values, f"unknown method '{name}' of {receiver.type}", span)
    assert result.node is not None
    result.node.attributes["name"] = name
    return result


def has_method(type_: Type, name: str) -> bool:
    return isinstance(type_, ClassType) and name in type_.members.methods


def _schema_for_call(function: Function, span: Span) -> Schema:
    try:
        return function.schema
    except CompileError as error:
        if error.span is None:
            error.span = span
        raise


def inline(b: Builder, function: Function, inputs: list[Value], span: Span) -> Value:
    """The body of one of the compiler's own functions, as if the user had written it at `span`."""
    body = function.graph
    mapping = dict(zip(body.inputs, inputs, strict=True))
    start = len(b.nodes)
    b.nodes += copy_nodes(body.nodes, mapping)
    pending = b.nodes[start:]
    for node in pending:
        node.span = span
        pending += [inner for block in node.blocks for inner in block.nodes]
    return mapping[body.outputs[0]]


def operator(b: Builder, kind: str, span: Span, *values: Value) -> Value:
    return call_operator(b, kind, Arguments(list(values)), span)


def call_operator(b: Builder, kind: str, arguments: Arguments, span: Span, receiver: Value | None = None) -> Value:
    values, actuals = _actuals(b, arguments, receiver)
    if t.UNKNOWN in actuals.types and len(table.overloads(kind)) > 1:
        if not b.guesses_overloads or (kind in _ON_ANY_CONTAINER and actuals.types[0] is t.UNKNOWN):
            return _of_unknown_overload(b, kind, values, span)
        b.has_guessed = True
    key = (kind, actuals, b.upgrades)
    match = b.unit.matches.get(key)
    if match is None:
        match = b.unit.matches[key] = _choose_operator(b, kind, actuals)
    if not isinstance(match, Match):
        if b.unit.is_saved:
            known = "overload of" if match else "operator"
            return unknown(b, kind, values, f"unknown {known} {kind}", span)
        raise CompileError(_explain(kind, actuals, match), span)
    inputs, schema = _inputs(b, match, values, span), match.schema
    written_in_script = prelude.function_for(schema)
    if written_in_script is not None:
        return inline(b, written_in_script, inputs, span)
    node = b.node(kind, inputs, span)
    node.schema = schema
    if len(match.results) == 1:
        return node.add_output(match.results[0])
    results = [node.add_output(type_) for type_ in match.results]
    fields = {result.name: value.type for result, value in zip(schema.returns, results, strict=True)}
    is_named = "" not in fields and 0 < len(fields) == len(results)
    return b.make_tuple(results, span, NamedTupleType("", fields, {}) if is_named else None)


def _choose_operator(b: Builder, kind: str, actuals: Actuals) -> Match | list[Mismatch]:
    current = table.overloads(kind)
    if b.upgrades and b.unit.version is not None:
        current = [prelude.upgrader(schema, b.unit.version) or schema for schema in current]
    match = choose(current, actuals, casts=False) if len(current) > 1 else []
    if not isinstance(match, Match):
        match = choose([*current, *prelude.overloads(kind)], actuals)
    if not isinstance(match, Match) and b.unit.is_saved:
        older = choose(table.old_overloads(kind), actuals)
        return older if isinstance(older, Match) else match + older
    return match


def unknown(b: Builder, kind: str, inputs: list[Value], what: str, span: Span) -> Value:
    """A node with no schema. The type of its result is inferred from its first use."""
    b.unit.warn(f"{what}: its result types are inferred from their use", span)
    node = b.node(kind, list(inputs), span)
    node.is_unknown = True
    return node.add_output(t.UNKNOWN)


def _of_unknown_overload(b: Builder, kind: str, inputs: list[Value], span: Span) -> Value:
    result = unknown(b, kind, inputs, f"{kind} of a value of unknown type", span)
    types = {schema.result_type for schema in table.overloads(kind)}
    if len(types) == 1 and not (type_ := types.pop()).is_generic and type_.kind != "Tuple":
        result.type = type_
    return result


def is_operator(kind: str) -> bool:
    return bool(table.overloads(kind) or prelude.overloads(kind))


def _explain(kind: str, actuals: Actuals, mismatches: Sequence[Mismatch]) -> str:
    if not mismatches:
        namespace, _, name = kind.partition("::")
        return f"there is no operator {kind}{did_you_mean(name, table.names_in(namespace))}"
    labels = [""] * (len(actuals.types) - len(actuals.names)) + [f"{name}=" for name in actuals.names]
    given = ", ".join([label + type_.annotation for label, type_ in zip(labels, actuals.types, strict=True)])
    nearest = sorted(mismatches, key=lambda mismatch: -mismatch.progress)[:_OVERLOADS_SHOWN]
    lines = [f"{kind} cannot take ({given})", f"The nearest of {len(mismatches)} overloads:"][: len(mismatches)]
    for mismatch in nearest:
        lines += [f"  {mismatch.schema}", f"    {mismatch.reason}"]
    if any([type_.kind == "Optional" for type_ in actuals.types]):
        lines.append("An Optional must be checked first, as in `if x is not None:`.")
    if kind == "aten::append" and actuals.types[0] is t.TENSOR_LIST:
        lines.append("An empty list holds tensors unless it is annotated, as in `xs: List[int] = []`.")
    return "\n".join(lines)
