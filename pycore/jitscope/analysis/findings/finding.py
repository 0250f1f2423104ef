"""A finding, and the places that it is about."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from jitscope.diagnostics import shorten
from jitscope.partial_eval.evaluation import origin_of, origins_of

if TYPE_CHECKING:
    from jitscope.diagnostics import Span
    from jitscope.ir.graph import Node

Code: TypeAlias = Literal[
    "unsupported",
    "always-fails",
    "not-finite",
    "training-mode",
    "fixed-batch",
    "fixed-device",
    "saved-on-device",
    "custom-operator",
    "unused-weights",
]
"""In the order of the report."""


class Line(NamedTuple):
    file: str
    number: int
    text: str = ""


class Place(NamedTuple):
    """A node of a residual graph, a span of code that no evaluation reached, a tensor, or just a module."""

    module: str = ""
    node: Node | None = None
    span: Span | None = None
    tensor: str = ""

    def line(self) -> Line | None:
        """The innermost line that is not PyTorch's own, or else the best that the file records."""
        span = self.node.own_span if self.node else self.span
        origins = origins_of(self.node) if self.node else [origin for origin in [origin_of(span)] if origin]
        lines = []
        for origin in origins:
            text = origin.span.source.line_at(origin.span.start).strip() if origin.span else ""
            lines += [Line(origin.file, origin.line, shorten(text, 160))]
            lines += [Line(frame.file, frame.line) for frame in origin.stack]
        own = [line for line in lines if not re.search(r"(^|[\\/])torch[\\/]", line.file)]
        if lines or span is None:
            return next(iter(own or lines), None)
        return Line(span.source.name, span.line, shorten(span.source.line_at(span.start).strip(), 160))

    def __str__(self) -> str:
        line = self.line()
        return ", ".join(filter(None, [self.tensor or self.module, line and f"{line.file}:{line.number}"]))


def place_of(node: Node) -> Place:
    return Place(node.module, node)


class Finding(NamedTuple):
    code: Code
    message: str
    advice: str
    places: Sequence[Place] = ()

    @property
    def where(self) -> str:
        return (str(self.places[0]) or "the root module") if self.places else "the file"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
