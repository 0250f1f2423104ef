"""The one function of an exported program."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from jitscope.ir.function import Function
from jitscope.ir.graph import Graph, Node, Value
from jitscope.ir.schema import Argument, Schema
from jitscope.ir.types import ClassType
from jitscope.ir.values import TensorSpec
from jitscope.nesting import deep_recursion
from jitscope.readers.exported.metadata import ModuleCall


class Recorded:
    """A graph, and what the file records about it that the IR has no place for."""

    def __init__(self) -> None:
        self.graph = Graph()
        self.specs: dict[Value, TensorSpec] = {}
        self.sizes: dict[Value, int | str] = {}
        self.modules: dict[Node, tuple[ModuleCall, ...]] = {}
        self.examples: list[object] = []


class ExportedFunction(Function):
    def __init__(self, owner: ClassType, build: Callable[[], Recorded]) -> None:
        super().__init__(f"{owner.name}.forward", owner)
        self._build = build

    @cached_property
    def recorded(self) -> Recorded:
        with deep_recursion():
            return self._build()

    @property
    def graph(self) -> Graph:
        return self.recorded.graph

    @property
    def inlined_graph(self) -> Graph:
        return self.graph

    @property
    def schema(self) -> Schema:
        arguments = [Argument(value.name, value.type) for value in self.graph.inputs]
        return Schema(self.name, arguments, [Argument("", value.type) for value in self.graph.outputs])

    @property
    def specs(self) -> dict[Value, TensorSpec]:
        return self.recorded.specs

    @property
    def sizes(self) -> dict[Value, int | str]:
        """The recorded values of symbolic integers."""
        return self.recorded.sizes

    @property
    def modules(self) -> dict[Node, tuple[ModuleCall, ...]]:
        """The calls that each node ran within, outermost first and without the root."""
        return self.recorded.modules
