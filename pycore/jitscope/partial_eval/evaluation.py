"""What partial evaluation gives: the residual graph, and the tallies that the graph alone cannot hold."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Literal, NamedTuple

from jitscope.diagnostics import Error, is_pytorch_file
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.graph import Node
from jitscope.sizes import Context

if TYPE_CHECKING:
    from jitscope.diagnostics import Origin, Span
    from jitscope.ir.abstract import AbstractTensor
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph, Value
    from jitscope.model.modules import ModuleInfo
    from jitscope.partial_eval.residual import Cost, ModuleCall


class Failure(NamedTuple):
    """Why the function cannot return: `layer1.0.conv1 expects 64 channels, got 32`."""

    message: str
    node: Node

    def __str__(self) -> str:
        """Shows the line that fails and, if that is PyTorch's, the nearest line of the user's that leads to it."""
        origins = origins_of(self.node)
        own = next((origin for origin in origins if not is_pytorch_file(origin.file)), None)
        lines = [self.message]
        for word, origin in [("at", origins[0] if origins else None), ("called from", own)]:
            if origin is None or (word != "at" and origin is origins[0]):
                continue
            lines.append(f"  {word} {origin.file}:{origin.line}")
            if origin.span is not None:
                lines.append(origin.span.excerpt())
        if origins and own is None:
            frame = next((frame for frame in origins[0].stack if not is_pytorch_file(frame.file)), None)
            lines += [f"  called from {frame.file}:{frame.line}"] if frame else []
        span = self.node.own_span
        if span is not None and (not origins or origins[0].span is None):
            lines += [f"  in the saved code, {span.source.name}:{span.line}", span.excerpt()]
        return "\n".join(lines)


@dataclass(slots=True)
class Evaluation:
    function: Function
    module: ModuleInfo | None
    """The module whose method this is."""
    tree: ModuleInfo | None
    """The root module."""
    graph: Graph
    """It has no outputs after a failure, where it ends at the node that fails, or if evaluation stopped early."""
    input_source: Literal["given", "recorded", "none"]
    result: object = UNKNOWN
    """What is known of the returned value."""
    output_tensors: list[AbstractTensor] = field(default_factory=list)
    calls: list[ModuleCall] = field(default_factory=list)
    """In the order in which they return."""
    costs: list[Cost] = field(default_factory=list)
    """Of each iteration of a loop, whose sizes may differ from one to the next."""
    warnings: list[str] = field(default_factory=list)
    failure: Failure | None = None
    sizes: Context = field(default_factory=Context)
    """What the run requires of symbolic sizes. Each place is a node of the code with its call, or None."""
    work: int = 0

    @property
    def parameters(self) -> list[Value]:
        """The inputs of the graph that a caller gives: all but a saved `self`."""
        return [value for value in self.graph.inputs if value.saved is None]

    @property
    def is_traced(self) -> bool:
        """Its first operator has a stack for its origin. A frozen trace, or one of a function, records no inputs."""
        origins = next((origins_of(node) for node in self.graph.operators()), [])
        return bool(origins and origins[0].stack)


def origins_of(node: Node) -> list[Origin]:
    """The user's Python for a node, then for each call that led to it. This reads debug records."""
    calls = node.call.chain()[::-1] if node.call is not None else []
    spans = [node.own_span, *[call.span for call in calls if call.caller and call.function is not call.caller.function]]
    return [origin for span in spans if (origin := origin_of(span)) is not None]


def place_of(place: object) -> tuple[str, str]:
    """The module's path and the user's `file:line` for the place of a requirement. Either may be empty."""
    if not isinstance(place, tuple):
        return "", ""
    template, call = place
    node = Node(template.kind, [], template.span)
    node.template, node.call = template, call
    origins = origins_of(node)
    lines = [(frame.file, frame.line) for origin in origins for frame in origin.stack or [origin]]
    file, line = next((each for each in lines if not is_pytorch_file(each[0])), lines[0] if lines else ("", 0))
    return call.path, file and f"{PureWindowsPath(file).name}:{line}"


def origin_of(span: Span | None) -> Origin | None:
    try:
        return None if span is None else span.origin()
    except Error:
        return None
