"""Operators, functions, methods and classes as things that can be called."""

from __future__ import annotations

from jitscope.diagnostics import CompileError, Span, did_you_mean
from jitscope.frontend.constructs.invocation import (
    bind,
    call_function,
    call_method,
    call_native_method,
    call_operator,
    has_method,
    operator,
)
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Builtin, Literal, Sugar, Sugared
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Value
from jitscope.ir.schema import NO_DEFAULT, Argument, Schema
from jitscope.ir.types import ClassType, EnumType, NamedTupleType, Type
from jitscope.ir.values import EnumValue


class Operator(Sugar):
    def __init__(self, kind: str, receiver: Value | None = None, path: str = "") -> None:
        self.kind = kind
        self._receiver = receiver
        self._path = path

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"the operator {self.kind}"

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        return call_operator(b, self.kind, arguments, span, self._receiver)

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        # `torch.ops.aten.add.Tensor` names an overload, but TorchScript still matches by the arguments.
        return self if self._receiver is None and not self._path else super().attribute(b, name, span)

    def path(self) -> str:
        return self._path


class FunctionName(Sugar):
    def __init__(self, function: Function) -> None:
        self.function = function
        self.description = f"the function '{function.name}'"

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        return call_function(b, self.function, arguments, span)


class Method(Sugar):
    def __init__(self, receiver: Value, name: str) -> None:
        self._receiver = receiver
        self._name = name

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"the method '{self._name}'"

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        call = call_method if has_method(self._receiver.type, self._name) else call_native_method
        return call(b, self._receiver, self._name, arguments, span)


class TypeName(Sugar):
    """A class, an interface, a named tuple or an enum."""

    def __init__(self, type_: Type, static_methods: dict[str, Function] | None = None) -> None:
        self.type = type_
        self.description = f"the class {type_.annotation}"
        self.static_methods = static_methods or {}

    def as_type(self) -> Type:
        return self.type

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        found = self.member(name)
        if found is None:
            known = self.type.members if isinstance(self.type, EnumType) else self.static_methods
            raise CompileError(f"{self.description} has no member '{name}'{did_you_mean(name, known)}", span)
        return found

    def member(self, name: str) -> Sugar | None:
        type_ = self.type
        if isinstance(type_, EnumType) and name in type_.members:
            return Literal(EnumValue(type_, name))
        if name in self.static_methods:
            return FunctionName(self.static_methods[name])
        return _Allocator(type_) if isinstance(type_, ClassType) and name == "__new__" else None

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        type_ = self.type
        if isinstance(type_, NamedTupleType):
            formals = [
                Argument(field, item, type_.defaults.get(field, NO_DEFAULT))
                for field, item in zip(type_.fields, type_.args, strict=True)
            ]
            schema = Schema(type_.name.rpartition(".")[2], formals, [Argument("", type_)])
            return b.make_tuple(bind(b, schema, arguments, span), span, type_)
        if not isinstance(type_, ClassType) or type_.kind != "Class":
            return super().call(b, arguments, span)
        if not type_.is_native and not has_method(type_, "__init__"):
            raise CompileError(f"{type_.name} has no __init__", span)
        instance = b.emit("prim::CreateObject", [], type_, span)
        Method(instance, "__init__").call(b, arguments, span)
        return instance


class _Allocator(Sugar):
    """`Class.__new__`, whose one argument is the class again."""

    def __init__(self, type_: ClassType) -> None:
        self.type = type_


def allocate(b: Builder, callee: Sugared, span: Span) -> Value | None:
    return b.emit("prim::CreateObject", [], callee.type, span) if isinstance(callee, _Allocator) else None


class Raised(Sugar):
    """An exception: its class, or an instance with its message."""

    description = "an exception"

    def __init__(self, qualified_name: str, message: Value | None = None, name: Value | None = None) -> None:
        self.qualified_name = qualified_name
        self.message = message
        self.name = name

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        values = arguments.positional
        if self.qualified_name != "builtins.AssertionError":
            message = values[0] if len(values) == 1 else b.make_tuple(values, span) if values else b.constant("", span)
            return Raised(self.qualified_name, message, b.constant(self.qualified_name, span))
        message = b.constant("AssertionError: ", span)
        for value in values:
            text = value if value.type is t.STR else operator(b, "aten::str", span, value)
            message = operator(b, "aten::add", span, message, text)
        return Raised(self.qualified_name, message)


def call(b: Builder, callee: Sugared, arguments: Arguments, span: Span) -> Sugared:
    if isinstance(callee, Sugar):
        return callee.call(b, arguments, span)
    type_ = callee.type
    name = "forward" if isinstance(type_, ClassType) and type_.is_module else "__call__"
    if not has_method(type_, name):
        raise CompileError(f"a value of type {type_.annotation} cannot be called", span)
    return call_method(b, callee, name, arguments, span)


def magic_or_operator(b: Builder, method: str, kind: str, arguments: Arguments, span: Span) -> Value:
    """The method of the first argument if that is an object, and else the operator."""
    values = arguments.positional
    if not values or values[0].type.kind != "Class":
        return call_operator(b, kind, arguments, span)
    if not has_method(values[0].type, method):
        raise CompileError(f"{values[0].type.annotation} has no {method} method", span)
    return call_method(b, values[0], method, Arguments(values[1:], arguments.named), span)


def magic(name: str, method: str, kind: str) -> Builtin:
    return Builtin(name, lambda b, arguments, span: magic_or_operator(b, method, kind, arguments, span))


def cast_to(b: Builder, type_: Type, arguments: Arguments, span: Span) -> Value:
    """`int(x)`, `float(x)`, `complex(x, y)`, `bool(x)` or `str(x)`."""
    if len(arguments.positional) == 1 and not arguments.named:
        value = arguments.positional[0]
        if value.type is type_:
            if not b.nodes or b.nodes[-1].blocks:
                # PyTorch emits a dead constant here. Later passes notice it only at the start or after a block.
                b.constant(0)
            return value
        if type_ is t.BOOL and value.type.kind in ("List", "Dict", "str"):
            return operator(b, "aten::gt", span, operator(b, "aten::len", span, value), b.constant(0))
    kind = "aten::str" if type_ is t.STR else f"aten::{type_.text.title()}"
    return magic_or_operator(b, f"__{type_.text}__", kind, arguments, span)
