"""The stages between a graph and a `def`, in their order."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Final, NamedTuple

from jitscope.decompiler.classes.containers import gathering_of
from jitscope.decompiler.functions.boundary import convert_arguments
from jitscope.decompiler.functions.control import Control
from jitscope.decompiler.functions.inlining import Inliner
from jitscope.decompiler.functions.liveness import remove_dead_stores
from jitscope.decompiler.functions.naming import name_variables
from jitscope.decompiler.functions.prepare import Operand, prepare
from jitscope.decompiler.functions.rolling import roll_loops
from jitscope.decompiler.functions.tidy import tidy
from jitscope.decompiler.members import property_of
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import Body, code
from jitscope.decompiler.scope import Scope
from jitscope.decompiler.unit import Unit, Unsupported
from jitscope.diagnostics import CompileError, shorten
from jitscope.faults import own_fault
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.schema import NO_DEFAULT, Argument

_ASSIGNED: Final = re.compile(r"(?<![\w.])\w+(?=,| =)")
"""It finds the variables of saved code, also those that only ever hold a copy and so name no value of the graph."""
_DEEPEST_BLOCK: Final = 90
_DEEPEST_LOOP: Final = 19
"""Python's compiler stops at 100 levels of indentation, and at 20 loops and `with` blocks."""


class Translation(NamedTuple):
    definition: ast.FunctionDef
    constants: dict[object, str]
    """What it needs as attributes of its module, by their names."""


def translate(
    unit: Unit,
    name: str,
    source: Function | Graph,
    *,
    settings: Mapping[Operand, str] | None = None,
    is_entry: bool = False,
    attributes: Namespace | None = None,
) -> Translation:
    """`settings` names the attributes that replace some constants. An entry keeps the names of all its parameters."""
    owner = source.owner if isinstance(source, Function) else None
    place = f"{owner.short_name}.{name}" if owner else name
    decorators: list[ast.expr] = []
    if isinstance(source, Function) and property_of(owner, source.name):
        is_getter = source.name.endswith("_getter")
        decorators = [code("property") if is_getter else trees.attribute(trees.name(name), "setter")]
    try:
        done = _translate(unit, name, place, source, settings or {}, is_entry, attributes)
        done.definition.decorator_list = decorators
        return done
    except CompileError as error:
        reason = f"its code does not compile: {error.message}"
    except Unsupported as error:
        reason = str(error)
    except (AssertionError, LookupError, TypeError, ValueError) as error:
        reason = own_fault(error, "it could not be decompiled")
    failed = trees.define(name, [], [], [ast.Return(unit.unsupported(place, reason))], code("Any"))
    failed.args.vararg, failed.decorator_list = ast.arg("args", code("Any")), decorators
    return Translation(failed, {})


def _translate(
    unit: Unit,
    name: str,
    place: str,
    source: Function | Graph,
    settings: Mapping[Operand, str],
    is_entry: bool,
    attributes: Namespace | None,
) -> Translation:
    function = source if isinstance(source, Function) else None
    original = source.shared_graph if isinstance(source, Function) else source
    formals = function.schema.arguments if function else [Argument("", value.type) for value in original.inputs]
    owner = function.owner if function else None
    gathering = gathering_of(function) if function and not is_entry else None
    graph = prepare(original, settings, gathering)
    formals = [formals[0], Argument("", t.TENSOR)] if gathering else formals
    has_names = not (function and function.has_recorded_shapes)
    scope = Scope(unit, graph, place, attributes, has_names=has_names)
    if function is not None and function.span is not None:
        scope.names.update(_ASSIGNED.findall(function.span.text))
    for index, (value, formal) in enumerate(zip(graph.inputs, formals, strict=True)):
        own = "self" if owner and not index else identifier(formal.name) if is_entry else scope.authors_name(value)
        scope.values[value] = scope.variable(value.type, "self_" if own == "self" and (index or not owner) else own)
    parameters = list(scope.variables)
    if gathering:
        scope.variables[parameters[1]] = scope.variables[parameters[1]]._replace(name="tensors")

    is_root = is_entry and function is not None and owner is not None and owner.is_module
    body = convert_arguments(scope, is_called=function in unit.called) if is_root else []
    body += Control(scope).function()
    remove_dead_stores(unit, body)
    Inliner(scope, body).run(body)
    names = name_variables(body, parameters, scope.variables)
    body = [trees.substitute(statement, names) for statement in body]
    tidy(unit, body, returns_none=graph.outputs[0].type is t.NONE)
    roll_loops(unit, body, set(trees.names_in(*body, *names.values())))
    _check_depth(body, 0, 0)

    result = function.schema.result_type if function else graph.outputs[0].type
    definition = trees.define(name, [], [], body, unit.annotation(result))
    arguments = definition.args
    for index, (key, formal) in enumerate(zip(parameters, formals, strict=True)):
        arg = ast.arg(trees.names_in(names[key])[0], None if owner and not index else unit.annotation(formal.type))
        default = None if formal.default is NO_DEFAULT else scope.default(formal.default)
        default = default and unit.hoisted(default, arg.arg)
        if gathering and index:
            arguments.vararg = arg
            break
        arguments.args.append(arg)
        if default is None and formal.default is not NO_DEFAULT:
            unit.warn(f"{shorten(place)} needs its argument {arg.arg}, whose default is a large tensor")
        # Saved code does not mark keyword-only parameters, so one without a default may follow one with.
        arguments.defaults = [*arguments.defaults, default] if default else []
    return Translation(definition, scope.constants)


def _check_depth(body: Body, depth: int, loops: int) -> None:
    if depth > _DEEPEST_BLOCK or loops > _DEEPEST_LOOP:
        raise Unsupported("its blocks are nested deeper than Python allows")
    for statement in body:
        for inner in trees.bodies_of(statement):
            is_elif = (
                isinstance(statement, ast.If) and inner is statement.orelse and [type(s) for s in inner] == [ast.If]
            )
            _check_depth(inner, depth + (not is_elif), loops + (not isinstance(statement, ast.If)))
