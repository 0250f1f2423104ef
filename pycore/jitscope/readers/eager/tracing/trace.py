"""The graph that is being written, and how a value of the interpreter becomes a value in it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.graph import Block, Call, Graph, Node, Value, constant
from jitscope.ir.subtyping import is_subtype, join
from jitscope.ir.values import Device, type_of
from jitscope.operators.table import overloads
from jitscope.readers.eager.python import text
from jitscope.readers.eager.python.machine import LimitError, Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    SCALARS,
    ElementType,
    Object,
    Opaque,
    Spread,
    Term,
    Traced,
    Undefined,
    has_spread,
    is_measured,
)

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.readers.eager.tree import Tree

MOST_NODES: Final = 200_000


class Trace:
    def __init__(self, vm: Machine, tree: Tree, module: Object, function: Function) -> None:
        self.vm = vm
        self.tree = tree
        self.function = function
        self.graph = Graph()
        self.nodes = self.graph.nodes
        self.call: Call | None = None
        self.module = module
        """The one that is running."""
        self.prologue: list[Node] = []
        self.warnings: dict[str, None] = {}
        self.assigned: dict[str, None] = {}
        self._values: dict[object, Value] = {module: self.graph.add_input(tree.instances[module].type, "self")}
        self._out_of_scope: set[Value] = set()
        self._count = 0

    def emit(self, kind: str, inputs: list[Value], *types: t.Type) -> Node:
        self._count += 1
        if self._count > MOST_NODES:
            raise LimitError(f"the graph has more nodes than the limit of {MOST_NODES:,}", self.vm.span())
        self.vm.spend(5)
        node = Node(kind, inputs, self.vm.span())
        node.call = self.call
        for type_ in types:
            node.add_output(type_)
        self.nodes.append(node)
        return node

    def operator(self, kind: str, overload: str, inputs: list[Value], type_: t.Type) -> Value:
        """An operator on lists or dicts, whose schema is generic."""
        node = self.emit(kind, inputs, type_)
        node.schema = next(schema for schema in overloads(kind) if schema.overload == overload)
        return node.outputs[0]

    def close(self, block: Block) -> None:
        self._out_of_scope.update(block.inputs, [value for node in block.nodes for value in node.outputs])

    def is_visible(self, value: Value) -> bool:
        return value not in self._out_of_scope

    def constant(self, value: object, type_: t.Type | None = None) -> Value:
        if type(value) is int and not -(1 << 63) <= value < 1 << 63:
            raise self.vm.error("OverflowError", "this number does not fit in 64 bits")
        type_ = type_ or type_of(value)
        key = (type_, repr(value))
        if key not in self._values:
            self.prologue.append(constant(value, type_))
            self._values[key] = self.prologue[-1].outputs[0]
        return self._values[key]

    def lower(self, term: Term, wanted: t.Type | None = None, depth: int = 0) -> Value:
        kind, depth = type(term), self.vm.descend(depth)
        if kind is Traced:
            value = term.value or self._built(term)
            if value in self._out_of_scope:
                raise self.vm.unsupported(
                    "this was computed in a branch or a loop, and left it in a way that is not followed"
                )
            if wanted is not None and value.type.kind == "Optional" and not is_subtype(value.type, wanted):
                value = self.emit("prim::unchecked_cast", [value], value.type.args[0]).outputs[0]
            return value
        if kind in SCALARS or kind is Device or kind is ElementType:
            return self.constant(term.number if kind is ElementType else term)
        if kind is list or (kind is tuple and (has_spread(term) or (wanted and "[]" in wanted.text[-3:]))):
            listed = wanted.args[0] if wanted and wanted.kind == "Optional" else wanted
            is_known = listed is not None and listed.kind == "List" and not listed.is_generic
            return self.list_of(list(term), listed if is_known else None, depth)
        if kind is tuple:
            parts = [self.lower(item, None, depth) for item in term]
            return self.emit("prim::TupleConstruct", parts, t.tuple_of([part.type for part in parts])).outputs[0]
        if isinstance(term, dict):
            parts = [self.lower(part, None, depth) for pair in term.items() for part in pair]
            type_ = t.dict_of(*[join([part.type for part in parts[i::2]] or [t.STR]) for i in (0, 1)])
            return self.emit("prim::DictConstruct", parts, type_).outputs[0]
        if kind is Object and not term.cls.is_module:
            return self._record(term, depth)
        if kind is Opaque:
            raise self.vm.unsupported(f"this depends on {term.name}, whose package is not read")
        reason = term.reason if kind is Undefined else f"is a {text.type_name(term)}, which a graph cannot hold"
        raise self.vm.unsupported(f"this {reason}")

    def _record(self, record: Object, depth: int) -> Value:
        """A named tuple, or any other object that only carries results."""
        is_named = type(record.payload) is tuple and len(record.attributes) == len(record.payload)
        if record.payload is not MISSING and not is_named:
            return self.lower(record.payload, None, depth)
        parts = {str(name): self.lower(item, None, depth) for name, item in record.attributes.items()}
        type_ = t.NamedTupleType(record.cls.name, {name: part.type for name, part in parts.items()}, {})
        return self.emit("prim::TupleConstruct", list(parts.values()), type_).outputs[0]

    def list_of(self, items: list[Term], type_: t.Type | None, depth: int = 0) -> Value:
        if type_ in (None, t.INT_LIST) and items and all([type(item) is int and abs(item) < 1 << 63 for item in items]):
            return self.constant(items, t.INT_LIST)
        wanted = type_.args[0] if type_ else None
        parts = [self.lower(i.items) if type(i) is Spread else self.lower(i, wanted, depth) for i in items]
        kinds = [part.type.args[0] if type(i) is Spread else part.type for i, part in zip(items, parts, strict=True)]
        type_ = type_ or t.list_of(join(kinds or [t.TENSOR]))
        pieces: list[Value | list[Value]] = []
        for item, part in zip(items, parts, strict=True):
            if type(item) is Spread:
                is_same = part.type is type_
                pieces.append(part if is_same else self.emit("prim::unchecked_cast", [part], type_).outputs[0])
            elif pieces and isinstance(pieces[-1], list):
                pieces[-1].append(part)
            else:
                pieces.append([part])
        whole = None
        for piece in pieces or [[]]:
            value = self.emit("prim::ListConstruct", piece, type_).outputs[0] if isinstance(piece, list) else piece
            whole = value if whole is None else self.operator("aten::add", "t", [whole, value], type_)
        assert whole is not None
        return whole

    def _built(self, term: Traced) -> Value:
        """Something that was made with the model: a weight is read from its module, and the rest are constants."""
        holders = self.tree.holders.get(term, [])
        for owner, name in [place for place in holders if place[0] is self.module] + holders:
            if (value := self._attribute(owner, name)) is not None:
                return value
        if term not in self._values:
            if is_measured(term):
                self.prologue.append(constant(self.tree.tensor(term), t.TENSOR))
            elif term.packing is not None:
                self.prologue.append(constant(self.tree.packed(term), term.type))
            else:
                self.prologue.append(Node("python::unknown", [], self.vm.span()))
                self.prologue[-1].is_unknown = True
                self.prologue[-1].add_output(term.type)
            self._values[term] = self.prologue[-1].outputs[0]
        return self._values[term]

    def _attribute(self, owner: Object, name: str) -> Value | None:
        if (owner, name) not in self._values:
            parent = self.tree.parents.get(owner)
            held = self._values.get(owner) or (parent and self._attribute(*parent))
            if not held:
                return None
            node = Node("prim::GetAttr", [held])
            node.attributes["name"] = name
            self._values[owner, name] = node.add_output(self.tree.instances[owner].type.members.attributes[name], name)
            self.prologue.append(node)
        return self._values[owner, name]


def lift(vm: Machine, value: Value | None, type_: t.Type, info: AbstractTensor | None = None) -> Term:
    """The interpreter's form of a result."""
    if type_ is t.NONE:
        return None
    traced = Traced(type_, value, info or AbstractTensor())
    return vm.new([Spread(traced)]) if type_.kind == "List" else traced


def tracing(vm: Machine) -> Trace:
    if vm.trace is None:
        raise vm.unsupported("this depends on the values of a tensor, which are not computed while the model is built")
    return vm.trace
