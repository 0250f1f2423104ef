"""Things that an expression can stand for but a graph cannot hold: namespaces, functions, classes, ranges."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from jitscope.diagnostics import CompileError, Span
from jitscope.ir.graph import Value
from jitscope.ir.types import Type

if TYPE_CHECKING:
    from jitscope.frontend.core.builder import Builder


class Arguments(NamedTuple):
    positional: list[Value]
    named: dict[str, Value] = {}  # noqa: RUF012 - never written to


class Sugar:
    description = "this"
    is_data = False
    """It becomes a value as soon as it is stored."""

    def value(self, b: Builder, span: Span) -> Value:
        raise CompileError(f"{self.description} cannot be used as a value", span)

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        raise CompileError(f"{self.description} has no attribute '{name}'", span)

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        raise CompileError(f"{self.description} cannot be called", span)

    def as_type(self) -> Type | None:
        """The type that this names in an annotation."""
        return None

    def path(self) -> str:
        """The dotted name by which Python knows this, if it is not the user's own: `torch.Tensor`."""
        return ""


Sugared: TypeAlias = Value | Sugar
FormHandler: TypeAlias = Callable[["Builder", ast.Call, Type | None], Sugared]
CallHandler: TypeAlias = Callable[["Builder", Arguments, Span], Sugared]


class Form(Sugar):
    """A call that needs its arguments as syntax, or the type that its result should have."""

    def __init__(self, name: str, handler: FormHandler) -> None:
        self.name = name
        self.description = f"the function '{name}'"
        self.handler = handler

    def path(self) -> str:
        return self.name


class Builtin(Sugar):
    def __init__(self, name: str, handler: CallHandler) -> None:
        self.name = name
        self.description = f"the function '{name}'"
        self._handler = handler

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        return self._handler(b, arguments, span)

    def path(self) -> str:
        return self.name


class Literal(Sugar):
    """A named constant. Each use makes a node of its own."""

    is_data = True

    def __init__(self, constant: object) -> None:
        self.constant = constant

    def value(self, b: Builder, span: Span) -> Value:
        return b.constant(self.constant, span)


class Unusable(Sugar):
    """A name that is defined but that TorchScript cannot use. It is an error only where it is used."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def value(self, b: Builder, span: Span) -> Value:
        raise CompileError(self.reason, span)

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        return self

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        raise CompileError(self.reason, span)
