"""What every reader returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from jitscope.diagnostics import Error

if TYPE_CHECKING:
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph
    from jitscope.ir.values import Instance
    from jitscope.model.audit import Audit


class Model:
    """An opened file or a compiled text. Each format is a subclass."""

    def __init__(self, format_: str) -> None:
        self.format = format_
        self.warnings: list[str] = []
        """What was guessed or skipped. It grows as functions are compiled."""
        self.functions: Mapping[str, Function] = {}
        self.root: Instance | None = None
        """The root module with its saved state."""
        self.extra_files: Mapping[str, Callable[[], bytes]] = {}
        self.find_risks: Callable[[], Audit] | None = None
        self.file_name = ""
        """Set by `jitscope.load`, for the title of its graph."""
        self.render_html: Callable[[Model], str] | None = None
        """Set by `jitscope.load` and `jitscope.compile`, which can reach the layers that draw."""

    @property
    def entry(self) -> Function | None:
        """The function to show first: the root module's `forward`, or else its first method."""
        if self.root is None:
            return next(iter(self.functions.values()), None)
        methods = self.root.type.members.methods
        return methods.get("forward") or next(iter(methods.values()), None)

    @property
    def graph(self) -> Graph:
        return self._main().graph

    @property
    def inlined_graph(self) -> Graph:
        return self._main().inlined_graph

    def state_dict(self) -> dict[str, Tensor]:
        return {}

    def example_inputs(self, method: str) -> list[object] | None:
        """The arguments after `self` that a method of the root was traced or exported with."""
        return None

    def after_first_call(self, inputs: Sequence[str]) -> Model:
        """The model whose lazy layers have taken their sizes from these inputs of its entry. Most have none."""
        return self

    def _repr_html_(self) -> str | None:
        """How Jupyter shows a model. On None it shows the `repr`."""
        return self.render_html(self) if self.render_html else None

    def _main(self) -> Function:
        if self.entry is None:
            raise Error(f"this file ({self.format}) holds no graph")
        return self.entry
