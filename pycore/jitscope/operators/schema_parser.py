"""Reads a schema as PyTorch prints it: `aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor`."""

from __future__ import annotations

import re
from collections.abc import Callable

from jitscope.diagnostics import Error
from jitscope.ir import types as t
from jitscope.ir.schema import NO_DEFAULT, Argument, Schema
from jitscope.ir.subtyping import union_of
from jitscope.ir.types import Type
from jitscope.syntax.lexer import string_value

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|->|\.\.\.|-?[\w.]+(?:(?<=\de)[-+]\d+)?|\S')
_PLAIN = {
    **{plain.text: plain for plain in vars(t).values() if isinstance(plain, Type) and not plain.args},
    **dict.fromkeys(["SymInt", "int64_t", "ScalarType", "Layout", "MemoryFormat", "DeviceIndex"], t.INT),
    **dict.fromkeys(["None", "void"], t.NONE),
    "SymBool": t.BOOL,
    "SymFloat": t.FLOAT,
    "Dimname": t.STR,
}
_WRAPPERS: dict[str, Callable[[list[Type]], Type]] = {
    "Dict": lambda args: t.dict_of(args[0], args[1]),
    "Future": lambda args: t.future_of(args[0]),
    "Await": lambda args: t.await_of(args[0]),
    "RRef": lambda args: t.rref_of(args[0]),
    "Union": union_of,
}
_WORDS: dict[str, object] = {"None": None, "True": True, "False": False}
_MAX_LENGTH = 20_000


def parse_schema(text: str, find_class: Callable[[str], Type]) -> Schema:
    head, _, rest = text.partition("(")
    namespace, separator, local = head.rpartition("::")
    name, _, overload = local.partition(".")
    try:
        if len(text) > _MAX_LENGTH or text.count("(") > 200:
            raise ValueError
        parser = _Parser(rest, find_class)
        arguments, is_vararg = parser.arguments()
        returns, is_varret = parser.returns()
    except (IndexError, ValueError):
        raise Error(f"not an operator schema: {text[:200]}") from None
    return Schema(
        namespace + separator + name,
        arguments,
        returns,
        overload=overload,
        is_vararg=is_vararg,
        is_varret=is_varret,
        text=text,
    )


class _Parser:
    def __init__(self, text: str, find_class: Callable[[str], Type]) -> None:
        self._pending = ["", *reversed(_TOKEN.findall(text))]
        self._find_class = find_class

    def _accept(self, token: str) -> bool:
        if self._pending[-1] != token:
            return False
        self._pending.pop()
        return True

    def arguments(self) -> tuple[list[Argument], bool]:
        found: list[Argument] = []
        is_keyword_only = is_variadic = False
        while not self._accept(")"):
            if self._accept("*"):
                is_keyword_only = True
            elif self._accept("..."):
                is_variadic = True
            else:
                found.append(self._argument(is_keyword_only))
            self._accept(",")
        return found, is_variadic

    def returns(self) -> tuple[list[Argument], bool]:
        if not self._accept("->"):
            raise ValueError
        if self._accept("..."):
            return [], True
        if self._accept("("):
            return self.arguments()
        return [self._argument(False)], False

    def _argument(self, is_keyword_only: bool) -> Argument:
        argument = Argument("", t.NONE, is_keyword_only=is_keyword_only)
        argument.type = self._type(argument)
        if self._pending[-1].isidentifier():
            argument.name = self._pending.pop()
        if self._accept("="):
            argument.default = self._default(argument.type)
            if argument.size is not None and isinstance(argument.default, int | float):
                argument.default = [argument.default] * argument.size
        return argument

    def _types(self, argument: Argument) -> list[Type]:
        found = []
        while not self._accept(")"):
            found.append(self._type(Argument(argument.name, t.NONE, NO_DEFAULT)))
            self._accept(",")
        return found

    def _type(self, argument: Argument) -> Type:
        word = self._pending.pop()
        if word == "(":
            type_ = t.tuple_of(self._types(argument))
        elif word in _WRAPPERS and self._accept("("):
            type_ = _WRAPPERS[word](self._types(argument))
        elif word.startswith("__torch__."):
            type_ = self._find_class(word)
        elif word in _PLAIN or word.isidentifier():
            type_ = _PLAIN.get(word) or t.variable(word)
        else:
            raise ValueError
        while True:
            if self._accept("?"):
                type_ = t.optional_of(type_)
            elif self._accept("["):
                argument.size = None if self._pending[-1] == "]" else min(int(self._pending.pop()), 64)
                self._pending.pop()
                type_ = t.list_of(type_)
            elif self._accept("("):
                marks = list(iter(self._pending.pop, ")"))
                argument.aliases = tuple([mark for mark in marks if mark not in ("!", "|", "->")])
                argument.is_written |= "!" in marks
            else:
                return type_

    def _default(self, type_: Type) -> object:
        token = self._pending.pop()
        if token == "[":
            items = [item for item in iter(self._pending.pop, "]") if item != ","]
            while type_.args:
                type_ = type_.args[0]
            return [_scalar(item, type_) for item in items]
        return _scalar(token, type_.args[0] if type_.kind == "Optional" else type_)


def _scalar(token: str, type_: Type) -> object:
    if token in _WORDS:
        return _WORDS[token]
    if token.startswith('"'):
        return string_value(token)
    return int(token) if token.lstrip("-").isdigit() and type_ is not t.FLOAT else float(token)
