"""Cuts the one flat graph of an exported program into a method for each call of a module."""

from __future__ import annotations

from collections import Counter
from itertools import groupby

from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Call, Graph, Node, Value, constant, constant_value
from jitscope.ir.rewrite import count_uses
from jitscope.ir.schema import Argument, Schema
from jitscope.ir.values import Instance


class _Method(Function):
    has_recorded_shapes = True

    def __init__(self, owner: t.ClassType, path: tuple[str, ...]) -> None:
        super().__init__(f"{owner.name}.forward{len(owner.members.methods) or ''}", owner)
        owner.members.methods[self.name] = self
        self.path = path
        self._graph = Graph()
        self._graph.add_input(owner, "self")
        self.values: dict[Value, Value] = {}
        self.free: list[Value] = []
        """The values of the flat graph that are its arguments."""

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def inlined_graph(self) -> Graph:
        raise NotImplementedError("an outlined method exists only to be decompiled")

    @property
    def schema(self) -> Schema:
        arguments = [Argument(value.name, value.type) for value in self._graph.inputs]
        return Schema(self.name, arguments, [Argument("", value.type) for value in self._graph.outputs])


def outline(root: Instance) -> Instance:
    """A copy of the tree of modules, in which each has the code that ran in it."""
    flat = root.type.members.methods["forward"].graph
    outliner = _Outliner(flat, _without_methods(root))
    method = _Method(outliner.root.type, ())
    method.values = {value: method.graph.add_input(value.type, value.name) for value in flat.inputs[1:]}
    outliner.nodes(flat.nodes, method, method.graph)
    method.graph.outputs = [outliner.value(value, method, method.graph) for value in flat.outputs]
    return outliner.root


def _without_methods(module: Instance) -> Instance:
    copy = Instance(t.ClassType(module.type.name, is_module=True), {})
    members, old = copy.type.members, module.type.members
    members.parameters, members.buffers = old.parameters, old.buffers
    for name, value in module.attributes.items():
        child = _without_methods(value) if isinstance(value, Instance) and value.type.is_module else None
        copy.attributes[name], members.attributes[name] = (
            (child, child.type) if child else (value, old.attributes[name])
        )
    return copy


def _path_of(value: Value) -> tuple[str, ...] | None:
    """Of a weight or a module, from the root."""
    names = []
    while value.node is not None and value.node.kind == "prim::GetAttr":
        names.append(value.node.attributes["name"])
        value = value.node.inputs[0]
    return tuple(names[::-1]) if isinstance(value.type, t.ClassType) and value.type.is_module else None


class _Outliner:
    def __init__(self, flat: Graph, root: Instance) -> None:
        self.root = root
        self._uses = count_uses(flat)

    def value(self, old: Value, method: _Method, block: Block) -> Value:
        if old.node is not None and old.node.kind == "prim::Constant":
            held = constant_value(old)
            if not isinstance(held, list):
                return self._add(block, constant(held, old.type), old.node).outputs[0]
            items = [self._add(block, constant(item, old.type.args[0]), old.node).outputs[0] for item in held]
            return self._add(block, Node("prim::ListConstruct", items), old.node).add_output(old.type)
        path = _path_of(old)
        if path is not None and path[:-1] != method.path:
            path = self._tied_in(method.path, path)
        if path is not None and path[: len(method.path)] == method.path:
            return self._attribute(path, method, block, old.node)
        if old not in method.values:
            method.free.append(old)
            method.values[old] = method.graph.add_input(old.type, old.name)
        return method.values[old]

    def _tied_in(self, module: tuple[str, ...], path: tuple[str, ...]) -> tuple[str, ...]:
        """A tied weight is read under one of its names. This gives the module's own name for it, if it has one."""
        owner, weight = self._find(module), self._find(path)
        if isinstance(owner, Instance) and isinstance(weight, Tensor):
            for name, held in owner.attributes.items():
                if isinstance(held, Tensor) and held.key == weight.key:
                    return (*module, name)
        return path

    def _find(self, path: tuple[str, ...]) -> object:
        found: object = self.root
        for name in path:
            found = found.attributes.get(name) if isinstance(found, Instance) else None
        return found

    def _add(self, block: Block, node: Node, template: Node | None) -> Node:
        node.template = template
        block.nodes.append(node)
        return node

    def _attribute(self, path: tuple[str, ...], method: _Method, block: Block, template: Node | None) -> Value:
        value = method.graph.inputs[0]
        for name in path[len(method.path) :]:
            assert isinstance(value.type, t.ClassType)
            node = self._add(block, Node("prim::GetAttr", [value]), template)
            node.attributes["name"] = name
            value = node.add_output(value.type.members.attributes[name])
        return value

    def nodes(self, nodes: list[Node], method: _Method, block: Block) -> None:
        def inner_call(node: Node) -> Call | None:
            for call in node.call.chain() if node.call else ():
                path = tuple(call.path.split("."))
                if len(path) > len(method.path) and path[: len(method.path)] == method.path:
                    return call
            return None

        for call, run in groupby([n for n in nodes if n.kind not in ("prim::Constant", "prim::GetAttr")], inner_call):
            if call is not None:
                self._call(tuple(call.path.split(".")), list(run), method, block)
            else:
                for node in run:
                    self._copy(node, method, block)

    def _copy(self, node: Node, method: _Method, block: Block) -> None:
        copy = Node(node.kind, [self.value(value, method, block) for value in node.inputs], node.span)
        copy.attributes, copy.schema, copy.is_unknown = node.attributes, node.schema, node.is_unknown
        copy.blocks = [Block() for _ in node.blocks]
        for old, new in zip(node.blocks, copy.blocks, strict=True):
            method.values.update({value: new.add_input(value.type) for value in old.inputs})
            self.nodes(old.nodes, method, new)
            new.outputs = [self.value(value, method, new) for value in old.outputs]
        method.values.update({value: copy.add_output(value.type) for value in node.outputs})
        self._add(block, copy, node)

    def _call(self, path: tuple[str, ...], run: list[Node], caller: _Method, block: Block) -> None:
        module = self._attribute(path, caller, block, None)
        assert isinstance(module.type, t.ClassType)
        callee = _Method(module.type, path)
        graph = callee.graph
        self.nodes(run, callee, graph)
        within = Graph()
        within.nodes = run
        inside = Counter(count_uses(within))
        leaving = [value for node in run for value in node.outputs if self._uses.get(value, 0) > inside[value]]
        results = [callee.values[value] for value in leaving]
        if len(results) != 1:
            packing = Node("prim::TupleConstruct", results) if results else constant(None, t.NONE)
            packed = (
                packing.add_output(t.tuple_of([value.type for value in results])) if results else packing.outputs[0]
            )
            graph.nodes.append(packing)
            results = [packed]
        graph.outputs = results
        call = Node("prim::CallMethod", [module, *[self.value(value, caller, block) for value in callee.free]])
        call.attributes["name"], call.callee = callee.name, callee
        outputs = [self._add(block, call, None).add_output(results[0].type)]
        if len(leaving) > 1:
            unpack = self._add(block, Node("prim::TupleUnpack", outputs), None)
            outputs = [unpack.add_output(value.type) for value in leaving]
        caller.values.update(zip(leaving, outputs, strict=False))
