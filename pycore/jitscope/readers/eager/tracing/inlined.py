"""A function whose nodes lie in the graph of another."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.diagnostics import Span
from jitscope.ir.function import Function
from jitscope.readers.eager.python.values import Closure, Object, Term

if TYPE_CHECKING:
    from jitscope.ir.graph import Graph
    from jitscope.ir.schema import Schema
    from jitscope.readers.eager.tracing.trace import Trace


def span_of(function: Term) -> Span | None:
    if type(function) is not Closure or function.file.source is None:
        return None
    return Span(function.file.source, function.node.col_offset, function.node.end_col_offset or 0)


class InlinedFunction(Function):
    """It gives a group its name and its place in the source."""

    def __init__(self, function: Term, trace: Trace, module: Object) -> None:
        is_closure = type(function) is Closure
        owner = trace.tree.instances[module].type if not is_closure or function.owner else None
        name = function.name if is_closure else "forward"
        super().__init__(f"{owner.name}.{name}" if owner else name, owner, span_of(function))
        self._within = trace.function

    @property
    def graph(self) -> Graph:
        return self._within.graph

    @property
    def inlined_graph(self) -> Graph:
        return self._within.graph

    @property
    def schema(self) -> Schema:
        return self._within.schema
