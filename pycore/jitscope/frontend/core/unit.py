"""What a function is compiled within: an archive's saved code, or a Python source file."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from jitscope.diagnostics import Span
from jitscope.operators.matching import Match, Mismatch

if TYPE_CHECKING:
    from jitscope.frontend.core.sugar import Sugar


class Unit(ABC):
    is_saved = False
    """PyTorch has compiled all saved code, so a call in it that matches no schema is unknown, not an error."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.version: int | None = None
        """Of the archive. Operators whose meaning has changed since are replaced by their upgraders."""
        self.matches: dict[object, Match | list[Mismatch]] = {}
        self.compiling = 0
        """The depth of nested compilations: a callee with no return type is compiled inside its caller."""
        self._warned: set[str] = set()

    @abstractmethod
    def lookup(self, name: str) -> Sugar | None:
        """What a name means where no variable has it."""

    def names(self) -> Iterable[str]:
        return ()

    def warn(self, message: str, span: Span | None = None) -> None:
        """Each message is given once, with the first place that called for it."""
        if message not in self._warned:
            self._warned.add(message)
            self.warnings.append(f"{message} ({span.source.name}:{span.line})" if span else message)
