"""Which classes of modules are PyTorch's containers, and which methods do the same, judged by their code."""

from __future__ import annotations

import re
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

from jitscope.decompiler.members import children_of, is_container, is_numbered, property_of
from jitscope.decompiler.weights import inline
from jitscope.diagnostics import CompileError
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Node, Value, constant_value, is_constant
from jitscope.ir.rewrite import count_uses
from jitscope.ir.values import Instance

_REPEATED_CALL: Final = re.compile(r"forward\d+")
_STRUCTURAL: Final = re.compile(r"dim.*|.*dtype|layout|memory_format|alpha|step|.*_dim")
_OF_DICT: Final = frozenset("clear items keys pop update values".split())
_bases: WeakKeyDictionary[t.Type, str] = WeakKeyDictionary()


class Structure(NamedTuple):
    """A function without its names, and without the constants that another of its kind may have otherwise."""

    key: tuple[object, ...]
    numbers: list[tuple[Node, int]]
    """Each such number, as the operand of a node."""
    large: list[object]
    """The large tensors and packed weights, in the order of their first use."""

    @property
    def values(self) -> list[object]:
        return [constant_value(node.inputs[at]) for node, at in self.numbers]


def gathering_of(function: Function) -> Node | None:
    """Recording turns a list of tensors into a parameter for each. This is the node that makes the list again."""
    graph = function.shared_graph
    parameters = graph.inputs[1:]
    is_unnamed = function.has_recorded_shapes or len(parameters) == 1
    is_unnamed = is_unnamed or any([value.name.startswith("argument_") for value in parameters])
    if not is_unnamed or function.owner is None or not function.name.startswith("forward"):
        return None
    listed = next((n for n in graph.nodes if n.kind == "prim::ListConstruct" and n.inputs == parameters), None)
    if listed is None or not parameters or any([value.type is not t.TENSOR for value in parameters]):
        return None
    uses, items = count_uses(graph), listed.outputs[0]
    joins = [node for node in graph.nodes if node.kind in ("aten::cat", "aten::stack") and node.inputs[0] is items]
    return listed if joins and all([uses.get(value) == 1 for value in (*parameters, items)]) else None


def constant_property(function: Function) -> Node | None:
    """The number that a getter only returns. Scripting writes a layer's settings, such as its width, into the code."""
    if not property_of(function.owner, function.name):
        return None
    try:
        graph = function.shared_graph
    except CompileError:
        return None
    is_number = len(graph.nodes) == 1 and type(constant_value(graph.outputs[0])) in (int, float)
    return graph.nodes[0] if is_number else None


def structure_of(function: Function) -> Structure:
    reader = _Reader()
    try:
        reader.gathering = gathering_of(function)
        reader.key += [
            repr(argument.default) for argument in function.schema.arguments if type(argument.default) is not object
        ]
        reader.block(function.shared_graph)
    except CompileError:
        reader.key.append(function)
    return Structure(tuple(reader.key), reader.numbers, list(reader.large))


class _Reader:
    def __init__(self) -> None:
        self.key: list[object] = []
        self.numbers: list[tuple[Node, int]] = []
        self.large: dict[object, int] = {}
        self.gathering: Node | None = None
        self._places: dict[Value, int] = {}

    def block(self, block: Block) -> None:
        self._define(block.inputs[:1] if self.gathering in block.nodes else block.inputs)
        for node in block.nodes:
            if node is self.gathering:
                self.key.append("gathering")
                self._define(node.outputs)
            elif node.kind != "prim::Constant":
                self._node(node)
        self.key.append(tuple([self._operand(value) for value in block.outputs]))

    def _define(self, values: list[Value]) -> None:
        for value in values:
            self._places[value] = len(self._places)
            is_module = isinstance(value.type, t.ClassType) and value.type.is_module
            self.key.append("module" if is_module else value.type)

    def _node(self, node: Node) -> None:
        self.key += [node.kind, node.schema, len(node.blocks)]
        owner, name = node.inputs[0].type if node.inputs else None, node.attributes.get("name")
        if isinstance(owner, t.ClassType) and owner.is_module and isinstance(name, str):
            is_forward = node.kind == "prim::CallMethod" and is_same_as_forward(owner, name)
            has_hooks = bool(owner.members.hooks or owner.members.pre_hooks)
            length = len(children_of(owner)) if name.isdecimal() and is_indexed(owner) else None
            self.key += ["forward" if is_forward else name, has_hooks, length]
            self.key += (
                [repr(a.default) for a in node.callee.schema.arguments if type(a.default) is not object]
                if node.callee
                else []
            )
        elif node.callee is not None:
            self.key.append(node.callee.name if node.callee.owner else node.callee.shared_graph)
        else:
            self.key += [tuple(value) if isinstance(value, list) else value for value in node.attributes.values()]
        for at, value in enumerate(node.inputs):
            if type(constant_value(value)) in (int, float) and _may_vary(node, at):
                self.numbers.append((node, at))
                self.key.append(value.type)
            else:
                self.key.append(self._operand(value))
        for block in node.blocks:
            self.block(block)
        self._define(node.outputs)

    def _operand(self, value: Value) -> object:
        if not is_constant(value):
            return self._places[value]
        held = constant_value(value)
        if isinstance(held, Tensor) and not held.shape and inline(held) is not None:
            return held.dtype, held.shape, repr(held.tolist())
        if isinstance(held, Tensor | Instance):
            return "large", self.large.setdefault(held, len(self.large))
        is_plain = not isinstance(held, list | tuple | dict) or all([type(item) in (int, float, bool) for item in held])
        return (value.type, repr(held)) if is_plain and not isinstance(held, dict) else value


def _may_vary(node: Node, at: int) -> bool:
    if node.schema is None or node.schema.is_vararg:
        return node.kind in ("prim::ListConstruct", "prim::CallFunction")
    is_on_tensors = any([formal.type is t.TENSOR for formal in node.schema.arguments])
    return is_on_tensors and not _STRUCTURAL.fullmatch(node.schema.arguments[at].name)


def main_method(type_: t.ClassType) -> str:
    """The one that calling the module runs. Scripting saves the overloads of `forward` under numbered names."""
    return (
        "forward__0" if "forward" not in type_.members.methods and "forward__0" in type_.members.methods else "forward"
    )


def is_same_as_forward(type_: t.ClassType, name: str) -> bool:
    """A trace saves each further call of a module as `forward1`, `forward2` and so on."""
    methods = type_.members.methods
    if name == main_method(type_):
        return True
    if name == "forward" or not _REPEATED_CALL.fullmatch(name) or not {name, "forward"} <= methods.keys():
        return name == "forward"
    first, other = structure_of(methods["forward"]), structure_of(methods[name])
    if (first.key, first.values, first.large) != (other.key, other.values, other.large):
        return False
    return len(methods["forward"].shared_graph.inputs) == len(methods[name].shared_graph.inputs)


def base_of(type_: t.Type) -> str:
    """`Sequential`, `ModuleList`, `ModuleDict` or `Module`."""
    if type_ not in _bases:
        _bases[type_] = "Module"  # A class may name itself.
        if isinstance(type_, t.ClassType) and is_container(type_):
            _bases[type_] = _container_base(type_)
    return _bases[type_]


def is_indexed(type_: t.Type) -> bool:
    return isinstance(type_, t.ClassType) and base_of(type_) in ("Sequential", "ModuleList") and is_numbered(type_)


def is_inherited(type_: t.ClassType, name: str) -> bool:
    """Whether the base class has a method that does the same."""
    base = base_of(type_)
    if name == "__len__":
        return base != "Module"
    return is_same_as_forward(type_, name) and (base == "Sequential" or name != main_method(type_))


def _container_base(type_: t.ClassType) -> str:
    methods, children = type_.members.methods, children_of(type_)
    try:
        if "__len__" in methods and constant_value(methods["__len__"].shared_graph.outputs[0]) != len(children):
            return "Module"
        if "__getitem__" in methods:
            return "Module"
        # A class of the author's own with one child, or none, was no `Sequential`.
        is_listed = type_.short_name == "Sequential" or (
            bool(children) and (is_numbered(type_) or "__len__" in methods)
        )
        if is_listed and "forward" in methods and _is_chain(methods["forward"], children):
            return "Sequential"
    except CompileError:
        return "Module"
    if is_numbered(type_) and (children or type_.short_name == "ModuleList"):
        return "ModuleList"
    return "ModuleDict" if type_.short_name == "ModuleDict" and _OF_DICT.isdisjoint(children) else "Module"


def _is_chain(forward: Function, children: list[str]) -> bool:
    graph = forward.shared_graph
    if len(graph.inputs) != 2:
        return False
    current, called = graph.inputs[1], []
    for node in graph.nodes:
        if node.kind == "prim::CallMethod":
            child, getter = node.inputs[0].type, node.inputs[0].node
            is_own = getter is not None and getter.kind == "prim::GetAttr" and getter.inputs[0] is graph.inputs[0]
            if getter is None or not is_own or not isinstance(child, t.ClassType) or node.inputs[1:2] != [current]:
                return False
            formals = node.callee.schema.arguments[2:] if node.callee else []
            extra = [constant_value(value) if is_constant(value) else value for value in node.inputs[2:]]
            if extra != [formal.default for formal in formals] or child.members.hooks or child.members.pre_hooks:
                return False
            if not is_same_as_forward(child, node.attributes["name"]):
                return False
            current = node.outputs[0]
            called.append(getter.attributes["name"])
        elif node.kind not in ("prim::GetAttr", "prim::Constant"):
            return False
    return called == children and graph.outputs == [current]
