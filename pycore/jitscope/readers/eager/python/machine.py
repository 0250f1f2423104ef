"""The state of the interpreter: its limits, where it is, and the changes that it may have to take back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Final, NamedTuple, TypeVar

from jitscope.diagnostics import CompileError, Span, shorten
from jitscope.readers.eager.python.values import Class, Frame, Object, Term

if TYPE_CHECKING:
    from jitscope.formats.tensors.tensor import Tensor
    from jitscope.readers.eager.python.files import Importer
    from jitscope.readers.eager.tracing.trace import Trace

MOST_STEPS: Final = 5_000_000
"""For building a model, and again for each `forward`. Making or copying an item, or 8 characters, is a step too."""
MOST_CALL_DEPTH: Final = 120
MOST_VALUE_DEPTH: Final = 48
MOST_INTEGER_BITS: Final = 1024

_HOST_ERRORS: Final = (TypeError, ValueError, KeyError, IndexError, ZeroDivisionError, OverflowError)
_T = TypeVar("_T")


class LimitError(CompileError):
    """Unlike other errors, it is never a reason to try another way."""


class NotFollowedError(CompileError):
    """The code may well be right. Knowing more of its inputs may help."""


class Raised(Exception):
    """An exception of the interpreted program."""

    def __init__(self, exception: Object, message: str, span: Span | None) -> None:
        self.exception = exception
        self.text = f"{exception.cls.name}: {message}" if message else exception.cls.name
        self.span = span
        self.is_deliberate = False
        """It comes from a `raise` statement of the user's."""

    def is_a(self, *names: str) -> bool:
        return any([cls.name in names for cls in self.exception.cls.mro])

    def as_error(self) -> CompileError:
        return CompileError(shorten(self.text, 1000), self.span)


class Region(NamedTuple):
    """A stretch of interpretation whose changes to lists and dicts can be undone. Both are keyed by `id`."""

    before: dict[int, tuple[Term, Term]]
    """Each container that was changed, with a copy from before."""
    fresh: dict[int, Term]


class Machine:
    def __init__(self, importer: Importer) -> None:
        self.importer = importer
        self.steps = self.depth = 0
        self.user: Frame | None = None
        """The innermost frame of the user's own code."""
        self.trace: Trace | None = None
        """None while the model is built."""
        self.regions: list[Region] = []
        self.types: dict[str, Class] = {}
        self.handling: list[Raised] = []
        self.optional_imports = 0
        """How many `try` statements around this place expect an import to fail."""
        self.warnings: dict[str, None] = {}
        self.weights: Mapping[str, Tensor] | None = None
        """Those that were given with the source, for code that loads them itself."""
        self.weights_taken: set[str] = set()

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise LimitError(f"reading this takes more than the limit of {MOST_STEPS:,} steps", self.span())

    def descend(self, depth: int) -> int:
        """One level further into a value."""
        self.spend(1)
        if depth >= MOST_VALUE_DEPTH:
            raise LimitError(f"a value is nested deeper than the limit of {MOST_VALUE_DEPTH}", self.span())
        return depth + 1

    def span(self) -> Span | None:
        frame = self.user
        if frame is None or frame.source is None or frame.at is None:
            return None
        return Span(frame.source, frame.at.col_offset, frame.at.end_col_offset or 0)

    def unsupported(self, message: str) -> CompileError:
        return NotFollowedError(shorten(message, 1000), self.span())

    def error(self, kind: str, message: str) -> Raised:
        span = self.span()
        return Raised(Object(self.builtin(kind), {"args": (message,)}), message, span)

    def warn(self, message: str, *, has_place: bool = True) -> None:
        span = self.span() if has_place else None
        place = f"{span.source.name}:{span.line}: " if span else ""
        (self.trace.warnings if self.trace else self.warnings)[place + shorten(message, 400)] = None

    def builtin(self, name: str) -> Term:
        return self.library("builtins", name)

    def library(self, module: str, name: str) -> Term:
        return self.importer.library(module).lookup(self, name)

    def host(self, function: Callable[..., Term], *args: Term) -> Term:
        """Applies one of the host's operations to plain values. Its complaint becomes the program's exception."""
        try:
            return function(*args)
        except _HOST_ERRORS as error:
            kind = next(kind for kind in _HOST_ERRORS if isinstance(error, kind))
            raise self.error(kind.__name__, shorten(str(error), 200)) from None

    def new(self, container: _T) -> _T:
        """Every list, dict and set is announced when it is made: changes to it need no undoing in that region."""
        if self.regions:
            self.regions[-1].fresh[id(container)] = container
        return container

    def touch(self, container: Term) -> None:
        """Comes before each change to a list, a dict or a set."""
        if self.regions:
            before, fresh = self.regions[-1]
            if id(container) not in fresh and id(container) not in before:
                self.spend(len(container))
                before[id(container)] = (container, container.copy())


def refill(container: Term, contents: Term) -> None:
    container.clear()
    if type(container) is list:
        container.extend(contents)
    else:
        container.update(contents)
