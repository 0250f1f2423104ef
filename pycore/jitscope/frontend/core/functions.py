"""A function written in TorchScript: its signature, and its graph when that is first asked for."""

from __future__ import annotations

import ast
from abc import abstractmethod
from contextlib import suppress

from jitscope.diagnostics import CompileError, Error, Source, Span
from jitscope.frontend.constructs.annotations import parse_formal_type, parse_type
from jitscope.frontend.constructs.statements import function_body
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.dispatch import DISPATCH
from jitscope.frontend.core.unit import Unit
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.schema import Argument, Schema
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import ClassType, Type
from jitscope.ir.values import Device, type_of
from jitscope.nesting import deep_recursion
from jitscope.operators.conversion import plan_conversion
from jitscope.operators.interpreter import Interpreter
from jitscope.operators.scalars import NotEvaluable
from jitscope.passes.inline import inlined
from jitscope.passes.pipeline import run_pipeline

MAX_INFERENCE_DEPTH = 40
"""Functions without a return type are compiled inside their callers, and each such level uses the C stack."""

_UNBOUNDED = ("prim::Loop", "prim::CallFunction", "prim::CallMethod", "prim::CreateObject")
"""Without these, a constant takes no longer to evaluate than to read."""


def new_builder(unit: Unit, source: Source) -> Builder:
    return Builder(unit, source, DISPATCH)


def evaluate_constant(b: Builder, node: ast.expr, hint: Type | None = None) -> object:
    """The value of a default argument, a class constant or a global."""
    if isinstance(node, ast.Constant) and (node.value is None or isinstance(node.value, str | float)):
        return node.value
    scratch = new_builder(b.unit, b.source)
    scratch.is_constant_expression = True
    result = scratch.value(node, hint if hint is not None and hint.kind in ("List", "Dict") else None)
    scratch.graph.outputs.append(result)
    graph = scratch.finish()
    if not any([step.kind in _UNBOUNDED for step in graph.walk()]):
        with suppress(NotEvaluable, Error):
            return Interpreter().run(graph, [])[0]
    raise b.error("this must be a constant", node)


class ScriptFunction(Function):
    def __init__(self, unit: Unit, qualified_name: str, span: Span, owner: ClassType | None = None) -> None:
        super().__init__(qualified_name, owner, span)
        self.unit = unit
        self.source = span.source
        self._signature: tuple[list[Argument], Type | None] | None = None
        self._schema: Schema | None = None
        self._graph: Graph | None = None
        self._inlined: Graph | None = None
        self._error: CompileError | None = None
        self._is_compiling = False

    @abstractmethod
    def header(self) -> ast.FunctionDef:
        """The definition, whose body may be left out."""

    @abstractmethod
    def definition(self) -> ast.FunctionDef: ...

    def prepare(self, b: Builder) -> None:
        """Called before the body is compiled."""

    @property
    def schema(self) -> Schema:
        if self._schema is None:
            arguments, result = self.declared()
            if result is None:
                self.compile()
            else:
                self._schema = Schema(self.name, arguments, [Argument("", result)])
        assert self._schema is not None
        return self._schema

    @property
    def graph(self) -> Graph:
        return self._graph or self.compile()

    @property
    def inlined_graph(self) -> Graph:
        if self._inlined is None:
            self._inlined = inlined(self.graph)
        return self._inlined

    def declared(self, node: ast.FunctionDef | None = None) -> tuple[list[Argument], Type | None]:
        if self._signature is None:
            node = node or self.header()
            b = new_builder(self.unit, self.source)
            with deep_recursion():
                result = None if node.returns is None else parse_type(b, node.returns)
                self._signature = self._arguments(b, node), result
        return self._signature

    def _arguments(self, b: Builder, node: ast.FunctionDef) -> list[Argument]:
        declared = node.args
        for starred in (declared.vararg, declared.kwarg):
            if starred is not None:
                raise b.error("a TorchScript function takes a fixed list of arguments, without `*` or `**`", starred)
        positional = declared.posonlyargs + declared.args
        defaults = [*[None] * (len(positional) - len(declared.defaults)), *declared.defaults, *declared.kw_defaults]
        if self.owner is not None and not positional:
            raise b.error("a method needs a first argument for its object", node)
        arguments: list[Argument] = []
        for formal, default in zip(positional + declared.kwonlyargs, defaults, strict=True):
            argument = Argument(formal.arg, t.TENSOR, is_keyword_only=len(arguments) >= len(positional))
            if self.owner is not None and not arguments:
                argument.type = self.owner
            elif formal.annotation is not None:
                argument.type, argument.size = parse_formal_type(b, formal.annotation)
            if default is not None:
                argument.default = _default(b, argument, default, formal.annotation is not None)
            arguments.append(argument)
        return arguments

    def compile(self) -> Graph:
        if self._error is not None:
            raise self._error
        if self._is_compiling:
            raise CompileError(f"'{self.name}' calls itself, and TorchScript has no recursion")
        if self.unit.compiling > MAX_INFERENCE_DEPTH:
            raise CompileError(f"more than {MAX_INFERENCE_DEPTH} functions without a return type call each other")
        self._is_compiling = True
        self.unit.compiling += 1
        try:
            with deep_recursion():
                self._graph = self._build()
        except CompileError as error:
            self._error = error
            raise
        except Error as error:
            self._error = CompileError(str(error), self.span)
            raise self._error from None
        except RecursionError:
            self._error = CompileError("the code is nested too deeply", self.span)
            raise self._error from None
        finally:
            self._is_compiling = False
            self.unit.compiling -= 1
        return self._graph

    def _build(self) -> Graph:
        b = new_builder(self.unit, self.source)
        try:
            return self._build_with(b)
        except CompileError:
            if not b.has_guessed:
                raise
        b = new_builder(self.unit, self.source)
        b.guesses_overloads = False
        return self._build_with(b)

    def _build_with(self, b: Builder) -> Graph:
        node = self.definition()
        arguments, declared = self.declared(node)
        for argument in arguments:
            b.scope.variables[argument.name] = b.graph.add_input(argument.type, argument.name)
        self.prepare(b)
        result = function_body(b, node, declared)
        graph = b.finish()
        run_pipeline(graph, b.identities)
        self._schema = self._schema or Schema(self.name, arguments, [Argument("", result)])
        return graph


def _default(b: Builder, argument: Argument, node: ast.expr, is_annotated: bool) -> object:
    value = evaluate_constant(b, node, argument.type)
    if b.unit.is_saved and argument.size is None:
        return value
    wanted = argument.type.args[0] if argument.type.kind == "Optional" and value is not None else argument.type
    if isinstance(value, int | float) and argument.size is not None:
        return [value] * argument.size
    if isinstance(value, list | dict):
        raise b.error("a list or dict as a default would be shared by all calls: use None or a tuple", node)
    if wanted is t.FLOAT and isinstance(value, int):
        return float(value)
    if wanted is t.DEVICE and isinstance(value, str):
        return Device(value)
    if wanted.kind == "List" and isinstance(value, tuple) and plan_conversion(type_of(value), wanted).type is wanted:
        return list(value)
    if not is_subtype(type_of(value), wanted):
        why = "" if is_annotated else ", as it has no annotation"
        raise b.error(
            f"'{argument.name}' is {argument.type.annotation}{why}, but its default is {type_of(value).annotation}",
            node,
        )
    return value
