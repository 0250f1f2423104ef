"""A named function, compiled when its graph is first asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from jitscope.diagnostics import Span
    from jitscope.ir.graph import Graph
    from jitscope.ir.schema import Schema
    from jitscope.ir.types import ClassType
    from jitscope.sizes import Condition


class Function(ABC):
    """A method, a hook or a free function. Its properties raise `CompileError` if it does not compile."""

    has_recorded_shapes = False
    """Whether the values of its graph say what they were for the inputs that the file recorded."""
    input_layout: tuple[list[object], dict[str, object]] | None = None
    """If callers nest what the graph takes flat: the positional and named arguments, with an index for each input."""
    input_conditions: Sequence[Condition] = ()
    """What the symbols in those shapes must meet, beyond their bounds. They are known once the graph is."""
    is_dynamically_typed = False
    """Whether the types of its parameters are only guesses, and its graph depends on the form of its arguments."""
    assumptions: Sequence[str] = ()
    """What its graph takes for granted, for the warnings of an evaluation."""

    def __init__(self, qualified_name: str, owner: ClassType | None = None, span: Span | None = None) -> None:
        self.qualified_name = qualified_name
        self.name = qualified_name.rpartition(".")[2]
        self.owner = owner
        self.span = span
        """The whole definition, in saved code or in the user's source."""

    def __repr__(self) -> str:
        return f"<Function {self.qualified_name}>"

    @property
    @abstractmethod
    def graph(self) -> Graph: ...

    @property
    @abstractmethod
    def inlined_graph(self) -> Graph: ...

    @property
    @abstractmethod
    def schema(self) -> Schema: ...

    @property
    def shared_graph(self) -> Graph:
        """`graph`, or that of a twin: a function with the same text whose classes differ in name alone.

        Eighty equal layers compile once this way. A reader of it must find methods through the object
        that they are called on, not through `node.callee`, and pass spans through `own_span`.
        """
        return self.graph

    def specialized(self, described: Sequence[object]) -> Function:
        """The function to evaluate for arguments of which this much is known."""
        return self

    def own_span(self, span: Span) -> Span:
        """The place in this function's own text that matches a span of `shared_graph`."""
        return span
