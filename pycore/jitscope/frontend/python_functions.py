"""Functions of a Python source file."""

from __future__ import annotations

import ast

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.builder import Builder
from jitscope.frontend.functions import ScriptFunction
from jitscope.frontend.invocation import bind, operator
from jitscope.frontend.sugar import Arguments, Sugar, Sugared
from jitscope.frontend.unit import Unit
from jitscope.ir import types as t
from jitscope.ir.schema import Schema
from jitscope.ir.types import ClassType
from jitscope.syntax.python import parse_annotation, parse_signature


class PythonFunction(ScriptFunction):
    span: Span

    def __init__(
        self, unit: Unit, name: str, node: ast.FunctionDef, span: Span, owner: ClassType | None = None
    ) -> None:
        super().__init__(unit, name, span, owner)
        self.node = node
        self.bound: dict[str, Sugar] = {}
        """Names that are no arguments in the graph: the `cls` of a class method."""
        self.refusal = ""
        """Why it cannot be compiled, if that is known from where it stands."""

    def header(self) -> ast.FunctionDef:
        node = self.node
        if self.refusal:
            raise CompileError(self.refusal, self.span)
        if node.type_comment is not None:
            self._apply_type_comments(node, node.type_comment)
            node.type_comment = None
        return node

    def definition(self) -> ast.FunctionDef:
        return self.header()

    def prepare(self, b: Builder) -> None:
        b.scope.variables.update(self.bound)
        if self.name == "__init__":
            b.defining = self.owner

    def _apply_type_comments(self, node: ast.FunctionDef, comment: str) -> None:
        signature = parse_signature(comment, self.span)
        formals = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
        types = signature.argtypes
        if len(types) == 1 and isinstance(types[0], ast.Constant) and types[0].value is ...:
            for formal in formals:
                if formal.type_comment is not None:
                    formal.annotation = parse_annotation(formal.type_comment, self.span)
        else:
            formals = formals[self.owner is not None :]
            if len(types) != len(formals):
                raise CompileError(f"the type comment has {len(types)} types for {len(formals)} arguments", self.span)
            for formal, annotation in zip(formals, types, strict=True):
                formal.annotation = annotation
        node.returns = signature.returns


class LeftToPython(Sugar):
    """A function marked `@torch.jit.ignore` or `@torch.jit.unused`. Only its signature is read."""

    def __init__(self, function: PythonFunction, is_unused: bool) -> None:
        self.description = f"the function '{function.name}'"
        self._function = function
        self._is_unused = is_unused

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        formals, result = self._function.declared()
        inputs = bind(b, Schema(self._function.name, formals, []), arguments, span)
        if self._is_unused:
            message = b.constant("This Python function is annotated to be ignored and cannot be run", span)
            operator(b, "prim::RaiseException", span, message)
            return b.emit("prim::Uninitialized", [], result or t.TENSOR, span)
        node = b.node("prim::PythonOp", inputs, span)
        node.attributes["name"], node.is_unknown = self._function.name, True
        return node.add_output(result or t.TENSOR)
