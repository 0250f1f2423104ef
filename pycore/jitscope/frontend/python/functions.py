"""Functions of a Python source file."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.invocation import bind, operator
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.functions import ScriptFunction
from jitscope.frontend.core.sugar import Arguments, Sugar, Sugared
from jitscope.frontend.core.unit import Unit
from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Node
from jitscope.ir.schema import Schema
from jitscope.ir.types import ClassType
from jitscope.nesting import MAX_NESTING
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
        """Why it cannot be compiled, if its enclosing class already rules that out."""
        self._has_sound_callees = False

    @property
    def graph(self) -> Graph:
        """As in PyTorch, a function compiles only if all that it calls does, and none of those calls it back."""
        path: list[tuple[PythonFunction, Iterator[Node]]] = [(self, self._own_graph().walk())]
        while path and not self._has_sound_callees:
            node = next(path[-1][1], None)
            if node is None:
                path.pop()[0]._has_sound_callees = True
            elif (
                node.kind != "prim::Constant"
                and isinstance(callee := node.callee, PythonFunction)
                and not callee._has_sound_callees
            ):
                if any([callee is caller for caller, _ in path]):
                    raise CompileError(f"'{callee.name}' calls itself, and TorchScript has no recursion", node.span)
                if len(path) > MAX_NESTING:
                    raise CompileError(f"calls are nested more than {MAX_NESTING} deep", node.span)
                path.append((callee, callee._own_graph().walk()))
        return self._own_graph()

    def _own_graph(self) -> Graph:
        return self._graph or self.compile()

    def compile(self) -> Graph:
        if self.owner is not None:
            self.owner.members  # noqa: B018 - this compiles __init__, which declares the attributes
        return self._graph or super().compile()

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
