"""Source texts, places in them, and the errors that point at those places."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

_LONGEST_EXCERPT = 160
# PyTorch's modules whose code a model can hold.
_IN_PYTORCH = r"""(^|/)torch/(
    nn/(modules|utils|attention|parallel|quantized|quantizable|intrinsic|qat)/ | nn/(functional|init|_reduction)\.py
    | (jit|fx|export|ao|amp|autograd|distributions|quantization|_dynamo|_export|_higher_order_ops|_subclasses)/
    | utils/(_contextlib|checkpoint)\.py | (functional|tensor|overrides|_tensor|_ops|_lowrank|_jit_internal)\.py)"""


class Source:
    """A text that code was read from: a user's file, or one file of an archive's saved code."""

    __slots__ = ("_line_starts", "find_origin", "first_line", "name", "text")

    def __init__(self, name: str, text: str, first_line: int = 1) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line
        self.find_origin: Callable[[Span], Origin | None] | None = None
        """Set on saved code only: leads from a place in it to the Python that it was made from."""
        self._line_starts: list[int] | None = None

    @property
    def line_starts(self) -> list[int]:
        if self._line_starts is None:
            starts = [0]
            for line in self.text.split("\n")[:-1]:
                starts.append(starts[-1] + len(line) + 1)
            self._line_starts = starts
        return self._line_starts

    def position(self, offset: int) -> tuple[int, int]:
        """The line (from `first_line`) and the column (from 0) of a character."""
        index = bisect_right(self.line_starts, offset) - 1
        return index + self.first_line, offset - self.line_starts[index]

    def line_at(self, offset: int) -> str:
        start = self.text.rfind("\n", 0, offset) + 1
        end = self.text.find("\n", offset)
        return self.text[start:] if end < 0 else self.text[start:end]


class Span(NamedTuple):
    """A range of characters in a source."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.source.position(self.start)[0]

    @property
    def column(self) -> int:
        return self.source.position(self.start)[1]

    def origin(self) -> Origin | None:
        """Where the user wrote this. The first call on an archive's file reads its debug records."""
        find = self.source.find_origin
        if find is None:
            return Origin(self.source.name, *self.source.position(self.start), span=self)
        origin = find(self)
        if origin is None and self.source.text[self.end - 1 : self.end] == ")":
            # The name of a called function has an empty record of its own. The call's is in force again at its end.
            return find(Span(self.source, self.end - 1, self.end))
        return origin

    def excerpt(self) -> str:
        """The line of the span with carets under it, cut to fit a terminal."""
        line, column = self.source.position(self.start)
        text = self.source.line_at(self.start).replace("\t", " ")
        skipped = max(0, column - _LONGEST_EXCERPT // 2) if len(text) > _LONGEST_EXCERPT else 0
        text, column = text[skipped : skipped + _LONGEST_EXCERPT], column - skipped
        carets = "^" * max(1, min(self.end - self.start, len(text) - column))
        return f"  {line} | {text}\n  {' ' * len(str(line))} | {' ' * column}{carets}"


class Frame(NamedTuple):
    """One call in the Python stack that a trace recorded."""

    file: str
    line: int
    function: str


class Origin(NamedTuple):
    """The place in the user's own Python that made a node."""

    file: str
    line: int
    column: int
    span: Span | None = None
    """The text itself. Scripted code has it; a trace records `stack` instead."""
    stack: tuple[Frame, ...] = ()
    """Innermost call first."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def is_pytorch_file(file: str) -> bool:
    """Whether a recorded path lies inside PyTorch itself. A folder named `torch` alone does not make it so."""
    path = file.replace("\\", "/")
    if installed := re.search(r".*(?:site|dist)-packages/(.*)", path):
        return installed[1].startswith("torch/")
    return path == "<string>" or re.search(_IN_PYTORCH, path, re.VERBOSE) is not None


class Error(Exception):
    """Bad input. No other exception leaves jitscope because of what a file or a text holds."""


class CompileError(Error):
    """Code that is not valid TorchScript. `line` and `column` count from 1."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.span = span

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column + 1 if self.span else None

    def __str__(self) -> str:
        if self.span is None:
            return self.message
        headline, _, detail = self.message.partition("\n")
        place = f"{self.span.source.name}:{self.line}:{self.column}"
        return f"{place}: {headline}\n{self.span.excerpt()}\n{detail}".rstrip()


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing if no known name is close."""
    from difflib import get_close_matches  # Slow to import, and only errors need it.

    close = get_close_matches(name[:100], sorted(set(known)), n=1, cutoff=0.7)
    return f". Did you mean '{close[0]}'?" if close else ""


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
