"""Emits the nodes for an exported node's operands: state, constants and lists."""

from __future__ import annotations

from jitscope import limits
from jitscope.diagnostics import Error, Span
from jitscope.formats.guard import MalformedError, expect
from jitscope.ir import types as t
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Graph, Node, Value, constant
from jitscope.ir.subtyping import join
from jitscope.ir.types import Type
from jitscope.ir.values import Device, type_of
from jitscope.readers.exported import schema
from jitscope.readers.exported.calls import CallStack
from jitscope.readers.exported.metadata import StackEntry
from jitscope.readers.exported.schema import Json, union
from jitscope.readers.exported.symbols import Symbols

_NAMED = {"as_tensor": t.TENSOR, "as_custom_obj": t.ANY, "as_token": t.ANY}
_SYMBOLIC = {"as_sym_int": t.INT, "as_sym_float": t.FLOAT, "as_sym_bool": t.BOOL}
_PLAIN: dict[str, type] = {"as_int": int, "as_bool": bool, "as_string": str, "as_operator": str}
_LISTS = {
    "as_ints": ("as_int", t.INT),
    "as_floats": ("as_float", t.FLOAT),
    "as_bools": ("as_bool", t.BOOL),
    "as_strings": ("as_string", t.STR),
    "as_int_lists": ("as_ints", t.INT_LIST),
    "as_float_lists": ("as_floats", t.list_of(t.FLOAT)),
    "as_tensors": ("as_tensor", t.TENSOR),
    "as_nested_tensors": ("as_tensors", t.TENSOR_LIST),
    "as_optional_tensors": ("as_optional_tensor", t.OPTIONAL_TENSOR),
    "as_sym_ints": ("as_sym_int", t.INT),
    "as_sym_floats": ("as_sym_float", t.FLOAT),
    "as_sym_bools": ("as_sym_bool", t.BOOL),
}
_PLAIN_LISTS = tuple(_LISTS)[:6]


class Program:
    """What all the scopes of one program share."""

    def __init__(self, function: Function, symbols: Symbols) -> None:
        self.graph = Graph()
        self.symbols = symbols
        self.calls = CallStack(function)
        self.node_count = 0


class Scope:
    """One graph or subgraph of the file: the block that it becomes, and what its names stand for."""

    def __init__(self, program: Program, graph: Json, block: Block, outer: Scope | None = None) -> None:
        self.program = program
        self.graph = graph
        self.block = block
        self.depth: int = 0 if outer is None else outer.depth + 1
        self.span: Span | None = None if outer is None else outer.span
        self.modules: tuple[StackEntry, ...] = () if outer is None else outer.modules
        self.names: dict[str, Value] = {}
        self.state: dict[str, str] = {}
        """The dotted name of each input that is state. It is read where it is used, as TorchScript does."""

    def add(self, node: Node) -> Node:
        self.program.node_count += 1
        if self.program.node_count > limits.EXPORTED_NODES:
            raise Error(f"the program has more than the limit of {limits.EXPORTED_NODES:,} nodes")
        self.block.nodes.append(node)
        self.program.calls.enter(node, self.modules)
        return node

    def emit(self, kind: str, inputs: list[Value]) -> Node:
        return self.add(Node(kind, inputs, self.span))

    def constant(self, value: object, type_: Type | None = None) -> Value:
        return self.add(constant(value, type_ or type_of(value), self.span)).outputs[0]

    def attribute(self, path: list[str]) -> Value:
        value = self.program.graph.inputs[0]
        for name in path:
            type_ = expect(value.type, t.ClassType).members.attributes[name]
            node = self.emit("prim::GetAttr", [value])
            node.attributes["name"] = name
            value = node.add_output(type_, name)
        return value

    def lookup(self, name: str) -> Value:
        if name in self.state:
            value = self.attribute(self.state[name].split("."))
            self._record(value, name)
            return value
        if name not in self.names:
            raise MalformedError(f"{name[:100]} is used before it is defined")
        return self.names[name]

    def define(self, name: str, value: Value) -> None:
        self.names[name] = value
        self._record(value, name)

    def _record(self, value: Value, name: str) -> None:
        if value.known is not UNKNOWN:
            return
        if value.type is t.TENSOR and (meta := self.graph["tensor_values"].get(name)):
            value.known = schema.tensor_of(meta, self.program.symbols)
        elif value.type is t.INT and (size := self.graph["sym_int_values"].get(name)):
            known = schema.size(size, self.program.symbols)
            value.known = UNKNOWN if known is None else known

    def operand(self, kind: str, content: Json, formal: Type | None = None) -> Value:
        if kind == "as_optional_tensor":
            kind, content = _optional_tensor(content)
        if (name := variable_name(kind, content)) is not None:
            return self.lookup(name)
        if kind in _LISTS and not content and formal is not None:
            # The file writes a list that is empty as one of tensors, whatever it is.
            declared = formal.args[0] if formal.kind == "Optional" else formal
            if declared.kind == "List" and not declared.is_generic:
                return self.constant([], declared)
        if kind in _LISTS and kind not in _PLAIN_LISTS:
            return self.emit("prim::ListConstruct", self.operands(kind, content)).add_output(
                declared_type(kind, content)
            )
        if kind == "as_string_to_argument":
            return self.dictionary({key: self.operand(*union(item)) for key, item in content.items()})
        return self.constant(literal(kind, content), declared_type(kind, content) if kind in _LISTS else None)

    def operands(self, kind: str, content: Json) -> list[Value]:
        """The items of a list, or else the one value."""
        return [self.operand(*item) for item in items(kind, content)]

    def dictionary(self, entries: dict[object, Value]) -> Value:
        keys = [self.constant(key) for key in entries]
        inputs = [value for pair in zip(keys, entries.values(), strict=True) for value in pair]
        key_type = join([key.type for key in keys] or [t.STR])
        item_type = join([value.type for value in entries.values()] or [t.TENSOR])
        return self.emit("prim::DictConstruct", inputs).add_output(t.dict_of(key_type, item_type))


def is_list(kind: str) -> bool:
    return kind in _LISTS


def items(kind: str, content: Json) -> list[tuple[str, Json]]:
    if kind not in _LISTS:
        return [(kind, content)]
    return [(_LISTS[kind][0], item) for item in expect(content, list)]


def _optional_tensor(content: Json) -> tuple[str, Json]:
    kind, inner = union(content)
    return kind, {"name": inner} if isinstance(inner, str) else inner


def variable_name(kind: str, content: Json) -> str | None:
    """The name of the value that an argument refers to. None for a literal or a list."""
    if kind == "as_optional_tensor":
        kind, content = _optional_tensor(content)
    if kind in _NAMED and "name" in content:
        return expect(content["name"], str)
    if kind in _SYMBOLIC:
        inner, name = union(content)
        return expect(name, str) if inner == "as_name" else None
    return None


def declared_type(kind: str, content: Json) -> Type:
    if kind == "as_optional_tensor":
        kind, content = _optional_tensor(content)
    if kind in _LISTS:
        return t.list_of(_LISTS[kind][1])
    return _NAMED.get(kind) or _SYMBOLIC.get(kind) or type_of(literal(kind, content))


def literal(kind: str, content: Json) -> object:
    if kind in _SYMBOLIC:
        kind, content = union(content)
    if kind in _PLAIN:
        return expect(content, _PLAIN[kind])
    if kind in _PLAIN_LISTS:
        return [literal(*item) for item in items(kind, content)]
    if kind in schema.OPERATOR_ENUMS:
        return schema.OPERATOR_ENUMS[kind].get(content, -1)
    match kind:
        case "as_none":
            return None
        case "as_float":
            return float(content)  # Infinities and NaN are written as strings.
        case "as_complex":
            return complex(float(content["real"]), float(content["imag"]))
        case "as_device":
            return Device(schema.device_name(content))
    return f"<{kind}>"
