"""Folds operators on constants of immutable types, and the branches and loops that those decide."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, Value, constant, constant_value, is_constant
from jitscope.ir.rewrite import Mapping, replace_uses
from jitscope.ir.subtyping import is_mutable
from jitscope.ir.values import type_of
from jitscope.operators.interpreter import results_of
from jitscope.operators.scalars import NotEvaluable
from jitscope.passes.dead_code import eliminate_dead_code
from jitscope.passes.pooling import constant_key

# These have no schema, but can be folded.
_STRUCTURAL = frozenset(
    "prim::TupleConstruct prim::TupleUnpack prim::TupleIndex prim::isinstance prim::unchecked_cast "
    "prim::EnumName prim::EnumValue".split()
)


def fold_constants(graph: Graph) -> None:
    folder = _Folder()
    folder.block(graph)
    if folder.has_changed:
        replace_uses(graph, folder.invariants)
        eliminate_dead_code(graph)


class _Folder:
    def __init__(self) -> None:
        self.has_changed = False
        self.invariants: Mapping = {}
        """Loop-invariant carried values. They are found after their uses were visited, so are replaced last."""
        self._replaced: Mapping = {}

    def block(self, block: Block) -> None:
        nodes: list[Node] = []
        replaced = self._replaced
        for node in block.nodes:
            if replaced:
                node.inputs = [replaced.get(value, value) for value in node.inputs]
            if node.kind == "prim::If":
                self._if(node, nodes)
            elif node.kind == "prim::Loop":
                self._loop(node, nodes)
            else:
                for value in node.inputs:
                    if value.node is None or value.node.kind != "prim::Constant":
                        break
                else:
                    if node.kind != "prim::Constant":
                        self._fold(node, nodes)
                nodes.append(node)
        block.nodes = nodes
        block.outputs = [replaced.get(value, value) for value in block.outputs]

    def _replace(self, old: list[Value], new: list[Value]) -> None:
        self._replaced.update(zip(old, new, strict=True))
        self.has_changed = True

    def _fold(self, node: Node, nodes: list[Node]) -> None:
        schema = node.schema
        if node.kind not in _STRUCTURAL and (schema is None or schema.has_effects or schema.is_vararg):
            return
        if node.kind == "aten::device" and len(node.inputs) == 2:
            return  # PyTorch cannot run this overload at compile time.
        if any([is_mutable(value.type) for value in node.inputs + node.outputs]):
            return
        try:
            results = results_of(node, [constant_value(value) for value in node.inputs])
        except NotEvaluable:
            return
        for output, result in zip(node.outputs, results, strict=True):
            nodes.append(constant(result, output.type if result is None else type_of(result), node.span))
            nodes[-1].outputs[0].name = output.name
            self._replace([output], nodes[-1].outputs)

    def _if(self, node: Node, nodes: list[Node]) -> None:
        if is_constant(node.inputs[0]):
            taken = node.blocks[0 if constant_value(node.inputs[0]) else 1]
            self.block(taken)
            nodes += taken.nodes
            self._replace(node.outputs, taken.outputs)
            return
        then, else_ = node.blocks
        self.block(then)
        self.block(else_)
        for index in reversed(range(len(node.outputs))):
            same, other = then.outputs[index], else_.outputs[index]
            if same is not other:
                if not (is_constant(same) and is_constant(other) and constant_key(same) == constant_key(other)):
                    continue
                value = constant_value(same)
                nodes.append(constant(value, type_of(value) if value is None else same.type, node.span))
                same = nodes[-1].outputs[0]
            self._replace([node.outputs[index]], [same])
            del node.outputs[index], then.outputs[index], else_.outputs[index]
        nodes.append(node)

    def _loop(self, node: Node, nodes: list[Node]) -> None:
        count, enters = constant_value(node.inputs[0]), constant_value(node.inputs[1])
        if enters is False or (count is not None and count <= 0):
            self._replace(node.outputs, node.inputs[2:])
            return
        body = node.blocks[0]
        self.block(body)
        for index in reversed(range(len(node.outputs))):
            last = body.outputs[index + 1]
            while last in self.invariants:
                last = self.invariants[last]
            if last is body.inputs[index + 1]:
                initial = self.invariants[last] = node.inputs[index + 2]
                self._replace([node.outputs[index]], [initial])
                del node.outputs[index], node.inputs[index + 2], body.inputs[index + 1], body.outputs[index + 1]
        nodes.append(node)
