"""The line of the decompiled code for a node of the model, or for a module."""

from __future__ import annotations

from contextlib import suppress

from jitscope.decompiler.program import Program
from jitscope.diagnostics import CompileError
from jitscope.ir.function import Function
from jitscope.ir.graph import Node


class Links:
    def __init__(self, program: Program) -> None:
        self.of_node: dict[Node, int] = {}
        self.of_path: dict[str, int] = {}
        """Where the module is constructed, or else where its class is defined."""
        self.paths_at: dict[int, set[str]] = {}
        for number, line in enumerate(program.lines, 1):
            pending = list(line.marks)
            for mark in pending:
                node, paths, merged = program.marks[mark]
                pending += merged
                if node is not None and node.template is not None:
                    self.of_node.setdefault(node.template, number)
                self.paths_at.setdefault(number, set()).update(paths)
                if not line.text.startswith("    def "):
                    self.of_path.update({path: number for path in paths if path or path not in self.of_path})
        for method, written in program.alike:
            with suppress(CompileError):
                if method.shared_graph is not written.shared_graph:
                    pairs = zip(_nodes(method), _nodes(written), strict=True)
                    self.of_node.update({own: self.of_node[other] for own, other in pairs if other in self.of_node})


def _nodes(function: Function) -> list[Node]:
    return [node.template or node for node in function.shared_graph.walk() if node.kind != "prim::Constant"]
