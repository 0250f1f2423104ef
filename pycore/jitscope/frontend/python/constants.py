"""Global constants. A function's body cannot read one, but Python evaluates its defaults, so those can."""

from __future__ import annotations

import ast
from collections import Counter

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.functions import evaluate_constant
from jitscope.frontend.core.sugar import Literal, Unusable
from jitscope.ir.graph import Value


class GlobalVariable(Unusable):
    def __init__(self, name: str, node: ast.expr | None) -> None:
        """`node` is None where the text does not settle the value."""
        super().__init__(f"'{name}' is a global variable, which TorchScript cannot read: pass it as an argument")
        self._name = name
        self._node = node
        self._constant: Literal | None = None

    def value(self, b: Builder, span: Span) -> Value:
        if not b.is_constant_expression:
            return super().value(b, span)
        if self._constant is None:
            node, self._node = self._node, None
            if node is None:
                raise CompileError(f"the value of '{self._name}' is not known without running the file", span)
            self._constant = Literal(evaluate_constant(b, node))
        return self._constant.value(b, span)


def rebound_globals(module: ast.Module) -> set[str]:
    """The globals that more than one statement may set."""
    counts = Counter([name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names])
    pending: list[ast.AST] = list(module.body)
    for node in pending:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            counts[node.id] += 1
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef):
            pending += ast.iter_child_nodes(node)
    return {name for name, count in counts.items() if count > 1}
