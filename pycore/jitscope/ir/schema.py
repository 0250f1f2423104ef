"""Signatures of operators and functions."""

from __future__ import annotations

from typing import Final

from jitscope.ir.types import Type, tuple_of

NO_DEFAULT: Final = object()


class Argument:
    __slots__ = ("aliases", "default", "is_keyword_only", "is_written", "name", "size", "type")

    def __init__(
        self,
        name: str,
        type_: Type,
        default: object = NO_DEFAULT,
        *,
        is_keyword_only: bool = False,
        size: int | None = None,
        aliases: tuple[str, ...] = (),
        is_written: bool = False,
    ) -> None:
        self.name = name
        self.type = type_
        self.default = default
        self.is_keyword_only = is_keyword_only
        self.size = size
        """The 2 of `int[2]`: one number stands for a list of that many."""
        self.aliases = aliases
        """The alias sets of `Tensor(a -> *)`: values that share a set may share memory."""
        self.is_written = is_written


class Schema:
    __slots__ = (
        "arguments",
        "has_effects",
        "is_mutating",
        "is_vararg",
        "is_varret",
        "name",
        "overload",
        "returns",
        "text",
    )

    def __init__(
        self,
        name: str,
        arguments: list[Argument],
        returns: list[Argument],
        *,
        overload: str = "",
        is_vararg: bool = False,
        is_varret: bool = False,
        text: str = "",
    ) -> None:
        self.name = name
        self.overload = overload
        self.arguments = arguments
        self.returns = returns
        self.is_vararg = is_vararg
        self.is_varret = is_varret
        self.is_mutating = any([argument.is_written for argument in arguments])
        self.has_effects = False
        """It prints, raises, saves or changes global state: more than its arguments show."""
        self.text = text

    def __str__(self) -> str:
        """As PyTorch prints it: `forward(Net self, Tensor x, int n=2) -> Tensor`."""
        if self.text:
            return self.text
        arguments = self._arguments([f"{a.type} {a.name}" for a in self.arguments], "=")
        result = self.result_type
        return f"{self.name}({arguments}) -> {f'({result})' if result.kind == 'Tuple' else result}"

    def __repr__(self) -> str:
        return f"<Schema {self}>"

    @property
    def result_type(self) -> Type:
        return self.returns[0].type if len(self.returns) == 1 else tuple_of([r.type for r in self.returns])

    @property
    def signature(self) -> str:
        """As Python would declare it: `forward(self, x: Tensor, n: int = 2) -> Tensor`."""
        declared = [
            "self" if a.name == "self" and a.type.kind == "Class" else f"{a.name}: {a.type.annotation}"
            for a in self.arguments
        ]
        return f"{self.name}({self._arguments(declared, ' = ')}) -> {self.result_type.annotation}"

    def _arguments(self, declared: list[str], equals: str) -> str:
        parts: list[str] = []
        for argument, text in zip(self.arguments, declared, strict=True):
            if argument.is_keyword_only and "*" not in parts:
                parts.append("*")
            parts.append(text if argument.default is NO_DEFAULT else f"{text}{equals}{argument.default!r}")
        return ", ".join(parts)
