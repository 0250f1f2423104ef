"""What a `for` can run over."""

from __future__ import annotations

from abc import ABC, abstractmethod

from jitscope.diagnostics import CompileError, Span
from jitscope.frontend.constructs.callables import TypeName
from jitscope.frontend.constructs.invocation import operator
from jitscope.frontend.constructs.subscripts import get_item
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Sugar, Sugared
from jitscope.ir import types as t
from jitscope.ir.graph import Value, constant_value
from jitscope.ir.types import EnumType
from jitscope.ir.values import EnumValue


class Iterable(Sugar, ABC):
    description = "an iterator"
    unrolled: int | None = None
    """The length, if the items differ in type, so that the body must be compiled once for each."""

    @abstractmethod
    def lengths(self, b: Builder, span: Span) -> list[Value]:
        """The least of these is the trip count."""

    @abstractmethod
    def item(self, b: Builder, index: Value, span: Span) -> Value: ...

    def length(self, b: Builder, span: Span) -> Value:
        return self.lengths(b, span)[0]


class Range(Iterable):
    description = "a range"

    def __init__(self, b: Builder, bounds: list[Value], span: Span, unrolled: int | None = None) -> None:
        for bound in bounds:
            if bound.type is t.UNKNOWN:
                b.infer_type(bound, t.INT)
            if bound.type is not t.INT:
                raise CompileError(f"range takes ints, not {bound.type.annotation}", span)
        if not 1 <= len(bounds) <= 3:
            raise CompileError(f"range takes 1 to 3 arguments, not {len(bounds)}", span)
        self._bounds = [*bounds, b.constant(1, span)] if len(bounds) == 2 else bounds
        self.unrolled = unrolled

    def lengths(self, b: Builder, span: Span) -> list[Value]:
        return self._bounds if len(self._bounds) == 1 else [operator(b, "aten::__range_length", span, *self._bounds)]

    def item(self, b: Builder, index: Value, span: Span) -> Value:
        if len(self._bounds) == 1:
            return index
        return operator(b, "aten::__derive_index", span, index, self._bounds[0], self._bounds[2])


class Zip(Iterable):
    def __init__(self, parts: list[Iterable], span: Span) -> None:
        counts = [part.unrolled for part in parts if part.unrolled is not None]
        if 0 < len(counts) < len(parts):
            raise CompileError("a tuple can only be zipped with other tuples, as its loop is unrolled", span)
        self._parts = parts
        self.unrolled = min(counts, default=None)

    def lengths(self, b: Builder, span: Span) -> list[Value]:
        return [length for part in self._parts for length in part.lengths(b, span)]

    def length(self, b: Builder, span: Span) -> Value:
        return operator(b, "prim::min", span, b.make_list(t.INT, self.lengths(b, span), span))

    def item(self, b: Builder, index: Value, span: Span) -> Value:
        return b.make_tuple([part.item(b, index, span) for part in self._parts], span)


class _Sequence(Iterable):
    def __init__(self, value: Value) -> None:
        self._value = value

    def lengths(self, b: Builder, span: Span) -> list[Value]:
        return [operator(b, "aten::len", span, self._value)]

    def item(self, b: Builder, index: Value, span: Span) -> Value:
        return get_item(b, self._value, index, span)


class _Items(Iterable):
    def __init__(self, items: list[Value]) -> None:
        self._items = items
        self.unrolled = len(items)

    def lengths(self, b: Builder, span: Span) -> list[Value]:
        return [b.constant(self.unrolled, span)]

    def item(self, b: Builder, index: Value, span: Span) -> Value:
        position: int = constant_value(index)
        return self._items[position]


def iterate(b: Builder, sugared: Sugared, span: Span) -> Iterable:
    if isinstance(sugared, Iterable):
        return sugared
    if isinstance(sugared, TypeName) and isinstance(enum := sugared.type, EnumType):
        return _Sequence(b.constant([EnumValue(enum, name) for name in enum.members], span))
    value = b.as_value(sugared, span)
    match value.type.kind:
        case "List" | "str" | "Tensor":
            return _Sequence(value)
        case "Dict":
            return _Sequence(operator(b, "aten::keys", span, value))
        case "Tuple":
            return _Items(b.items_of(value, span))
    raise CompileError(f"a value of type {value.type.annotation} cannot be looped over", span)
