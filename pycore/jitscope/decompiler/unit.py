"""What all parts of one decompiled file share: its global names, its weights, its marks and its warnings."""

from __future__ import annotations

import ast
from typing import NamedTuple

from jitscope.decompiler.helpers import RESERVED
from jitscope.decompiler.members import MemberNames
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import call, code, literal
from jitscope.decompiler.weights import Weights
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph, Node
from jitscope.ir.values import Device, EnumValue, NamedTupleValue, RandomGenerator

_PLAIN_ANNOTATIONS = {
    t.TENSOR: "Tensor",
    t.INT: "int",
    t.FLOAT: "float",
    t.BOOL: "bool",
    t.STR: "str",
    t.COMPLEX: "complex",
    t.NUMBER: "int | float",
    t.NONE: "None",
    t.DEVICE: "torch.device",
    t.GENERATOR: "torch.Generator",
}


class Unsupported(Exception):
    """Something has no equal in Python. The message says what."""


class Mark(NamedTuple):
    """What a piece of code stands for: a node, the modules at some paths, or both."""

    node: Node | None = None
    paths: tuple[str, ...] = ()
    merged: tuple[int, ...] = ()
    """The marks of the statements that a loop replaces."""


class Pending(NamedTuple):
    name: str
    graph: Graph
    function: Function | None


class Unit:
    def __init__(self, *, knows_frozen: bool) -> None:
        self.knows_frozen = knows_frozen
        """Whether the file tells which parameters are not trained."""
        self.names = Namespace([*RESERVED, "WEIGHTS", "load", "model", "weights", "self", "path", "name", "tensor"])
        self.members = MemberNames()
        self.weights = Weights()
        self.warnings: dict[str, None] = {}
        self.marks: list[Mark] = [Mark()]
        self.libraries: set[str] = set()
        self.written_attributes: set[str] = set()
        """The names of those that any code sets."""
        self.changed_types: set[t.Type] = set()
        """Those of the containers that any code changes."""
        self.called: set[Function | None] = set()
        self.alike: list[tuple[Function, Function]] = []
        """A method, and the one of the same structure whose code stands for it."""
        self.functions: list[Pending] = []
        self.types: list[tuple[str, t.Type]] = []
        """These two grow as code names them, and are written out in turn."""
        self.constants: dict[object, str] = {}
        """The large constants of code outside modules, by their keys in `CONSTANTS`."""
        self.defaults: dict[object, tuple[str, ast.expr]] = {}
        """The default values that are no literals, with their global names."""
        self._global_names: dict[object, str] = {}

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def mark(self, node: Node | None = None, paths: tuple[str, ...] = ()) -> int:
        self.marks.append(Mark(node, paths))
        return len(self.marks) - 1

    def merge_marks(self, marks: list[int]) -> int:
        self.marks.append(Mark(merged=tuple([mark for mark in marks if mark])))
        return len(self.marks) - 1

    def unsupported(self, place: str, reason: str) -> ast.expr:
        self.warn(f"{shorten(place)} raises NotImplementedError: {reason}")
        return call("unsupported", [ast.Constant(reason)])

    def function_name(self, graph: Graph, wanted: str, function: Function | None = None) -> ast.expr:
        if graph not in self._global_names:
            self._global_names[graph] = self.names.claim(identifier(wanted, "function"))
            self.functions.append(Pending(self._global_names[graph], graph, function))
        return trees.name(self._global_names[graph])

    def hoisted(self, default: ast.expr, parameter: str) -> ast.expr:
        if not any([isinstance(node, ast.Call | ast.List | ast.Dict) for node in trees.walk(default)]):
            return default
        key = trees.fingerprint(default)
        if key not in self.defaults:
            self.defaults[key] = self.names.claim(identifier(f"DEFAULT_{parameter.upper()}")), default
        return trees.name(self.defaults[key][0])

    def type_name(self, type_: t.ClassType | t.EnumType | t.NamedTupleType) -> ast.expr:
        if type_ not in self._global_names:
            self._global_names[type_] = self.names.claim(identifier(type_.name.rpartition(".")[2], "Record"))
            self.types.append((self._global_names[type_], type_))
        return trees.name(self._global_names[type_])

    def annotation(self, type_: t.Type) -> ast.expr:
        if isinstance(type_, t.ClassType):
            if type_.is_module or type_.is_native or type_.kind == "Interface":
                return code("nn.Module" if type_.is_module else "Any")
            return self.type_name(type_)
        if isinstance(type_, t.EnumType | t.NamedTupleType):
            return self.type_name(type_)
        parts = [self.annotation(arg) for arg in type_.args]
        if type_.kind in ("List", "Dict", "Tuple"):
            return trees.subscript(code(type_.kind.lower()), parts[0] if len(parts) == 1 else trees.tuple_of(parts))
        if type_.kind in ("Optional", "Union"):
            union, *others = parts if type_.kind == "Union" else [*parts, code("None")]
            for other in others:
                union = code("_0 | _1", union, other)
            return union
        return code(_PLAIN_ANNOTATIONS.get(type_, "Any"))

    def plain_value(self, value: object) -> ast.expr:
        """Of a constant that holds no other value."""
        if isinstance(value, Device):
            return call("torch.device", [literal(value)])
        if isinstance(value, EnumValue):
            return trees.attribute(self.type_name(value.type), self.members.of(value.type, value.name))
        if isinstance(value, RandomGenerator):
            return code("torch.Generator(_0).manual_seed(_1)", literal(value.device), literal(value.seed))
        if value is None or isinstance(value, bool | int | float | complex | str):
            return literal(value)
        raise Unsupported(f"a value of the kind {type(value).__name__} cannot be written as Python")

    def container(self, value: object, items: list[ast.expr]) -> ast.expr:
        """A list, tuple or dict like `value`. The `items` of a dict are its keys and values in turn."""
        if isinstance(value, NamedTupleValue):
            return call(self.type_name(value.type), items)
        if isinstance(value, dict):
            return ast.Dict(list(items[::2]), items[1::2])
        return trees.list_of(items) if isinstance(value, list) else trees.tuple_of(items)


def items_of(value: object) -> list[object] | None:
    if isinstance(value, dict):
        return [part for pair in value.items() for part in pair]
    return list(value) if isinstance(value, list | tuple) and not isinstance(value, RandomGenerator) else None
