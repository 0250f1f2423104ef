"""The attributes that one function reads and assigns, from its syntax tree or, if it has no code, from its IR."""

from __future__ import annotations

import ast
from contextlib import suppress
from typing import TYPE_CHECKING, Final, Literal, NamedTuple, TypeAlias

from jitscope.diagnostics import CompileError
from jitscope.frontend.core.functions import ScriptFunction

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph
    from jitscope.ir.types import Type

Receiver: TypeAlias = "Type | Literal['self', 'any']"
"""Whose attribute it is. Syntax tells only `self` from any other object, where the IR gives the class."""

ANY_NAME: Final = None
_LONGEST_PARSED: Final = 100_000
"""A longer function is compiled to be drawn anyway, and a second parse would add half to the time for that."""


class Uses(NamedTuple):
    read: set[tuple[Receiver, str | None]]
    assigned: set[tuple[Receiver, str | None]]


def uses_of(function: Function) -> Uses:
    """Code is parsed but not compiled, unless it is a long trace. Raises `Error` if it does not parse."""
    if function.is_dynamically_typed:
        return Uses(set(), set())  # Its graphs are those of the first call, and hold no assignment.
    if isinstance(function, ScriptFunction):
        if function.span is not None and function.span.end - function.span.start > _LONGEST_PARSED:
            with suppress(CompileError):
                return _in_code_graph(function.graph, is_method=function.owner is not None)
        return _in_syntax(function.definition(), is_method=function.owner is not None)
    return _in_graph(function.graph)


def _in_graph(graph: Graph) -> Uses:
    uses = Uses(set(), set())
    for node in graph.walk():
        if node.kind in ("prim::GetAttr", "prim::SetAttr"):
            found = uses.read if node.kind == "prim::GetAttr" else uses.assigned
            found.add((node.inputs[0].type, node.attributes["name"]))
    return uses


def _in_code_graph(graph: Graph, *, is_method: bool) -> Uses:
    """Receivers are told apart as in syntax, so that the answer holds for the function's twins too."""
    uses, graphs = Uses(set(), set()), [graph]
    for each in graphs:
        for node in each.walk():
            if node.kind in ("prim::GetAttr", "prim::SetAttr"):
                found = uses.read if node.kind == "prim::GetAttr" else uses.assigned
                found.add(
                    ("self" if is_method and node.inputs[0] is graph.inputs[0] else "any", node.attributes["name"])
                )
            elif "Subgraph" in node.attributes:
                graphs.append(node.attributes["Subgraph"])
    return uses


def _in_syntax(definition: ast.FunctionDef, *, is_method: bool) -> Uses:
    read: list[tuple[ast.expr, str | None]] = []
    assigned: list[tuple[ast.expr, str | None]] = []
    # The parser of saved code marks no expression as a store, so targets are taken from their statements.
    targets: list[ast.expr | None] = []
    bound: set[str] = set()
    for statement in definition.body:
        for node in ast.walk(statement):
            match node:
                case ast.Attribute():
                    read.append((node.value, node.attr))
                case ast.Call(func=ast.Name(id="getattr" | "setattr" as form), args=[subject, name, *_]):
                    text = name.value if isinstance(name, ast.Constant) and isinstance(name.value, str) else ANY_NAME
                    (read if form == "getattr" else assigned).append((subject, text))
                case ast.Assign():
                    targets += node.targets
                case ast.AugAssign() | ast.AnnAssign() | ast.For() | ast.comprehension():
                    targets.append(node.target)
                case ast.withitem():
                    targets.append(node.optional_vars)
                case ast.arg():
                    bound.add(node.arg)
    while targets:
        match target := targets.pop():
            case ast.Attribute():
                assigned.append((target.value, target.attr))
            case ast.Tuple() | ast.List():
                targets += target.elts
            case ast.Starred():
                targets.append(target.value)
            case ast.Name():
                bound.add(target.id)

    formals = definition.args.posonlyargs + definition.args.args
    self_name = formals[0].arg if is_method and formals and formals[0].arg not in bound else None

    def receiver(subject: ast.expr) -> Receiver:
        return "self" if isinstance(subject, ast.Name) and subject.id == self_name else "any"

    return Uses(*[{(receiver(subject), name) for subject, name in found} for found in (read, assigned)])
