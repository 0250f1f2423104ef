"""Saved code as a unit: its global names, and its classes and functions, each read when first named."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from jitscope.diagnostics import CompileError, Source, Span
from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.callables import FunctionName, Operator, TypeName
from jitscope.frontend.constructs.forms import SCRIPT_FORMS
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.functions import ScriptFunction, evaluate_constant, new_builder
from jitscope.frontend.core.sugar import Literal, Sugar, Sugared, Unusable
from jitscope.frontend.core.unit import Unit
from jitscope.frontend.library.classes import LIBRARY
from jitscope.frontend.saved.twins import Twins
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.types import ClassType, EnumType, Members, NamedTupleType, Type
from jitscope.ir.values import type_of
from jitscope.nesting import deep_recursion
from jitscope.operators import table
from jitscope.syntax import outline
from jitscope.syntax.parser import parse_expression, parse_function

_INNER_NAMESPACES = {"autograd": "aten"}
_QUALIFIED = re.compile(r"__torch__[\w.]+")
# Before 1.6 these modules kept their packed weights in a tensor. Today's operators take an object.
_OLD_PACKED = re.compile(r"__torch__\.torch\.nn\.(?:intrinsic\.)?quantized\..*\.(?:(Linear)\w*|Conv(?:ReLU)?([23]d))")


class Operators(Sugar):
    """`torch` in saved code, or `ops.namespace`."""

    def __init__(self, namespace: str) -> None:
        self.description = f"the namespace {namespace}"
        self._namespace = namespace
        self._operators: dict[str, Sugar] = {}

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        found = self._operators.get(name)
        if found is None:
            inner = _INNER_NAMESPACES.get(name) if self._namespace == "aten" else None
            found = self._operators[name] = Operators(inner) if inner else Operator(f"{self._namespace}::{name}")
        return found

    def path(self) -> str:
        return "torch"


class Namespaces(Sugar):
    """`ops`."""

    description = "torch.ops"

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        return Operators(name)


class _Constants(Sugar):
    description = "the table of constants"

    def __init__(self, read: Callable[[], Sequence[object]]) -> None:
        self._read = read

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        constants = self._read()
        if not re.fullmatch(r"c[0-9]{1,9}", name) or int(name[1:]) >= len(constants):
            raise CompileError(f"the archive has {len(constants)} constants, and {name} is not one of them", span)
        return Literal(constants[int(name[1:])])


class SavedFunction(ScriptFunction):
    unit: SavedUnit
    span: Span

    def header(self) -> ast.FunctionDef:
        return parse_function(outline.header(self.span), header_only=True)

    def definition(self) -> ast.FunctionDef:
        return parse_function(self.span)

    def prepare(self, b: Builder) -> None:
        b.upgrades = self.owner is not None

    @property
    def shared_graph(self) -> Graph:
        return self.unit.twins.first_of(self).graph

    def own_span(self, span: Span) -> Span:
        return self.unit.twins.translate(self, span)


class SavedUnit(Unit):
    is_saved = True

    def __init__(
        self,
        read_source: Callable[[str], Source | None],
        read_constants: Callable[[], Sequence[object]] = tuple,
        version: int | None = None,
    ) -> None:
        super().__init__()
        self.version = version
        self.twins = Twins(self.span_of)
        self._read_source = read_source
        self._files: dict[str, dict[str, outline.Definition]] = {}
        self._types: dict[str, Type] = {}
        self._annotations: dict[str, Type] = {}
        self._values: dict[str, object] = {}
        self._open_types: set[str] = set()
        self._globals: dict[str, Sugar] = {
            **SCRIPT_FORMS,
            "torch": Operators("aten"),
            "ops": Namespaces(),
            "CONSTANTS": _Constants(read_constants),
            "inf": Literal(math.inf),
            "nan": Literal(math.nan),
            "infj": Literal(complex(0, math.inf)),
            "nanj": Literal(complex(0, math.nan)),
        }

    def definitions(self, qualifier: str) -> dict[str, outline.Definition]:
        if qualifier not in self._files:
            source = self._read_source(qualifier)
            self._files[qualifier] = {} if source is None else outline.definitions(source)
        return self._files[qualifier]

    def _definition(self, name: str) -> outline.Definition | None:
        qualifier, _, local = name.rpartition(".")
        return self.definitions(qualifier).get(local)

    def span_of(self, name: str) -> Span | None:
        definition = self._definition(name)
        return definition and definition.span

    def lookup(self, name: str) -> Sugar | None:
        found = self._globals.get(name)
        if found is None and name.startswith("__torch__."):
            found = self._globals[name] = self._load(name)
        return found

    def _load(self, name: str) -> Sugar:
        definition = self._definition(name)
        if definition is not None and not definition.is_class:
            return FunctionName(SavedFunction(self, name, definition.span))
        type_ = self.type_named(name)
        if type_ is not None:
            return TypeName(type_)
        # The lexer takes `__torch__.Mode.FAST` and `__torch__.Cache.__new__` as one name each.
        outer, _, member = name.rpartition(".")
        type_ = self.type_named(outer)
        found = None if type_ is None else TypeName(type_).member(member)
        return found or Unusable(f"the archive has no code for {name}")

    def type_named(self, name: str) -> Type | None:
        if name in self._types:
            return self._types[name]
        definition = self._definition(name)
        if definition is not None and definition.is_class:
            self._types[name] = self._define(name, definition)
        elif name.startswith(table.NATIVE_PREFIX) and name.count(".") == 4:
            self._types[name] = table.native_class(name)
            if not table.is_known_class(name):
                self.warn(f"unknown C++ class {name}: the types of its methods are inferred from their use")
        return self._types.get(name)

    def functions_in(self, qualifier: str) -> Iterator[Function]:
        for local, definition in self.definitions(qualifier).items():
            if not definition.is_class or definition.base in ("", "Module"):
                found = self.lookup(f"{qualifier}.{local}")
                if isinstance(found, FunctionName):
                    yield found.function
                elif isinstance(found, TypeName) and isinstance(found.type, ClassType):
                    members = found.type.members
                    yield from [*members.methods.values(), *members.hooks, *members.pre_hooks]

    def _define(self, name: str, definition: outline.Definition) -> Type:
        base, span = definition.base, definition.span
        if base in ("", "Module", "Interface", "ModuleInterface"):
            return ClassType(
                name,
                lambda class_, members: self._declare(class_, members, span),
                is_module="Module" in base,
                is_interface="Interface" in base,
            )
        if base not in ("NamedTuple", "Enum"):
            raise CompileError(f"a saved class cannot inherit from {base}", span)
        if name in self._open_types or len(self._open_types) > t.MAX_TYPE_DEPTH:
            raise CompileError(f"{name} holds itself, or is nested too deeply", span)
        self._open_types.add(name)
        try:
            fields = outline.class_body(span)[0]
            values = {field.name: self._constant(field.value) for field in fields if field.value}
            if base == "Enum":
                return EnumType(name, type_of(next(iter(values.values()), 0)), values)
            return NamedTupleType(name, {f.name: self._annotation(f.annotation or span) for f in fields}, values)
        finally:
            self._open_types.remove(name)

    def _annotation(self, span: Span) -> Type:
        text = span.text
        type_ = self._annotations.get(text)
        if type_ is None:
            type_ = self.type_named(text) if _QUALIFIED.fullmatch(text) else None
            with deep_recursion():
                type_ = type_ or parse_type(new_builder(self, span.source), parse_expression(span))
            self._annotations[text] = type_
        return type_

    def _constant(self, span: Span) -> object:
        text = span.text
        if text not in self._values:
            with deep_recursion():
                self._values[text] = evaluate_constant(new_builder(self, span.source), parse_expression(span))
        return self._values[text]

    def _declare(self, class_: ClassType, members: Members, span: Span) -> None:
        fields, methods = outline.class_body(span)
        lists: dict[str, list[str]] = {}
        for name, annotation, value in fields:
            if annotation is not None and value is None:
                members.attributes[name] = self.attribute_type(class_, name, annotation)
            elif annotation is not None and value is not None:
                with suppress(CompileError):  # Saved code inlines every use of a constant, so it is not needed.
                    members.constants[name] = self._constant(value)
            elif value is not None and name != "__annotations__":
                lists[name] = outline.listed_names(value)
        members.parameters = lists.get("__parameters__", [])
        members.buffers = lists.get("__buffers__", [])
        members.methods = {
            name: SavedFunction(self, f"{class_.name}.{name}", at, class_) for name, at in methods.items()
        }
        members.pre_hooks, members.hooks = [
            [members.methods[name] for name in lists.get(key, []) if name in members.methods]
            for key in ("__forward_pre_hooks__", "__forward_hooks__")
        ]
        for hook in members.pre_hooks + members.hooks:
            members.methods.pop(hook.name, None)

    def attribute_type(self, class_: ClassType, name: str, annotation: Span) -> Type:
        try:
            type_ = self._annotation(annotation)
        except CompileError as error:
            self.warn(f"the type of {class_.name}.{name} is unknown: {error.message}", annotation)
            return t.UNKNOWN
        if name == "_packed_params" and type_ is t.TENSOR and (match := _OLD_PACKED.fullmatch(class_.name)):
            return table.native_class(f"{table.NATIVE_PREFIX}quantized.{match[1] or 'Conv' + match[2]}PackedParamsBase")
        return type_


@cache
def _prelude_unit() -> SavedUnit:
    return SavedUnit({f"__torch__.{module}": Source("<built-in>", text) for module, text in LIBRARY.items()}.get)


def library_member(name: str) -> Sugar | None:
    """One of the few classes and functions of PyTorch that user code calls as compiled Python."""
    return _prelude_unit().lookup(name)


def prelude_function(text: str) -> Function:
    name = text[len("def ") : text.index("(")]
    return SavedFunction(_prelude_unit(), name, Span(Source("<built-in>", text), 0, len(text)))
