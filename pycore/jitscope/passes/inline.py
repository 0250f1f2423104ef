"""A copy of a graph with the body of each callee in place of its call, and nothing else changed."""

from __future__ import annotations

from jitscope.diagnostics import CompileError
from jitscope.ir.function import Function
from jitscope.ir.graph import Block, Call, Graph, Node, Value
from jitscope.ir.rewrite import Mapping, copy_head
from jitscope.ir.types import ClassType
from jitscope.nesting import MAX_NESTING, deep_recursion

MAX_INLINED_NODES = 1_000_000
"""Calls that double at each level reach any size from a small file, so the size is counted before copying."""


def inlined(graph: Graph) -> Graph:
    copy = Graph()
    mapping = {value: copy.add_input(value.type, value.name) for value in graph.inputs}
    with deep_recursion():
        _Inliner(graph).copy(graph, copy.nodes, mapping, None, 0)
    copy.outputs = [mapping[value] for value in graph.outputs]
    return copy


def _callee(node: Node) -> Function | None:
    return None if node.kind == "prim::Constant" else node.callee


def _check(size: int, depth: int, node: Node) -> None:
    if depth > MAX_NESTING:
        raise CompileError(f"calls and blocks are nested more than {MAX_NESTING} deep", node.span)
    if size > MAX_INLINED_NODES:
        raise CompileError(f"inlined, the graph would have more than {MAX_INLINED_NODES:,} nodes", node.span)


class _Measurer:
    def __init__(self) -> None:
        self._measures: dict[Function, tuple[int, int] | None] = {}

    def block(self, block: Block, depth: int) -> tuple[int, int]:
        """How many nodes the block will hold, and how many levels of blocks and calls lie below it."""
        size = height = 0
        for node in block.nodes:
            size += 1
            callee = _callee(node)
            if callee is None and not node.blocks:
                continue
            if depth < MAX_NESTING:
                parts = [self.call(node, callee, depth)] if callee else [self.block(b, depth + 1) for b in node.blocks]
                size += sum([part[0] for part in parts])
                height = max(height, *[part[1] + 1 for part in parts])
            _check(size, depth + max(height, 1), node)
        return size, height

    def call(self, node: Node, callee: Function, depth: int) -> tuple[int, int]:
        if callee not in self._measures:
            self._measures[callee] = None
            self._measures[callee] = self.block(callee.graph, depth + 1)
        measure = self._measures[callee]
        if measure is None:
            raise CompileError(f"'{callee.name}' calls itself, which TorchScript does not allow", node.span)
        return measure


class _Inliner:
    def __init__(self, graph: Graph) -> None:
        self._measurer = _Measurer()
        self._size = self._measurer.block(graph, 0)[0]

    def copy(self, block: Block, nodes: list[Node], mapping: Mapping, call: Call | None, depth: int) -> None:
        for node in block.nodes:
            callee = _callee(node)
            if callee is None and node.kind == "prim::CallMethod":
                callee = self._implementation(node, mapping[node.inputs[0]], depth)
            if callee is not None:
                body = callee.graph
                arguments = node.inputs[1:] if node.kind == "prim::CallFunction" else node.inputs
                inner = {formal: mapping[actual] for formal, actual in zip(body.inputs, arguments, strict=True)}
                self.copy(body, nodes, inner, Call(callee, node, call), depth + 1)
                mapping[node.outputs[0]] = inner[body.outputs[0]]
                continue
            copy = copy_head(node, mapping)
            copy.call = call
            if node.blocks:
                copy.blocks = [Block() for _ in node.blocks]
                for original, target in zip(node.blocks, copy.blocks, strict=True):
                    mapping.update({value: target.add_input(value.type, value.name) for value in original.inputs})
                    self.copy(original, target.nodes, mapping, call, depth + 1)
                    target.outputs = [mapping[value] for value in original.outputs]
            nodes.append(copy)

    def _implementation(self, node: Node, receiver: Value, depth: int) -> Function | None:
        """The method behind a call through an interface, where inlining has shown the object's class."""
        class_ = receiver.type
        if not isinstance(class_, ClassType) or class_.kind != "Class" or node.is_unknown:
            return None
        method = class_.members.methods.get(node.attributes["name"])
        if method is not None:
            size, height = self._measurer.call(node, method, depth)
            self._size += size
            _check(self._size, depth + height + 1, node)
        return method
