"""The one function of an exported program."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.schema import Argument, Schema
from jitscope.ir.types import ClassType
from jitscope.nesting import deep_recursion


class ExportedFunction(Function):
    has_recorded_shapes = True

    def __init__(self, owner: ClassType, build: Callable[[Function], Graph]) -> None:
        super().__init__(f"{owner.name}.forward", owner)
        self._build = build

    @cached_property
    def graph(self) -> Graph:
        with deep_recursion():
            return self._build(self)

    @property
    def inlined_graph(self) -> Graph:
        return self.graph

    @property
    def schema(self) -> Schema:
        arguments = [Argument(value.name, value.type) for value in self.graph.inputs]
        return Schema(self.name, arguments, [Argument("", value.type) for value in self.graph.outputs])
