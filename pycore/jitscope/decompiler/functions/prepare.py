"""Copies a graph, undoing what scripting and tracing did to the author's code.

Arithmetic on sizes that a trace did in tensors is done in ints again, a call of `torch.nn.functional` that comes down
to an operator becomes that operator, a fork runs in line, and a loop with a counter of its own is counted again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, Final, TypeAlias

from jitscope.decompiler.functions.floating import Floating
from jitscope.decompiler.functions.library import public_name
from jitscope.decompiler.operators.primitives import is_count
from jitscope.decompiler.reduction import Irreducible, Term, reduce
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Graph, Node, Value, constant, constant_value, is_constant
from jitscope.ir.rewrite import count_uses, replace_uses
from jitscope.ir.values import type_of
from jitscope.operators.table import overloads
from jitscope.passes.dead_code import eliminate_dead_code
from jitscope.passes.loops import UNBOUNDED

_LIBRARY: Final = ("__torch__.torch.nn.functional.", "__torch__.torch.functional.")
_MOST_SPLICED: Final = 3
_IN_MESSAGES: Final = ("aten::format", "aten::dim", "aten::len", "prim::Constant")
_ON_SIZES: Final = {
    "aten::add": "aten::add",
    "aten::sub": "aten::sub",
    "aten::rsub": "aten::sub",
    "aten::mul": "aten::mul",
    "aten::neg": "aten::neg",
    "aten::floor_divide": "aten::floordiv",
    "aten::remainder": "aten::remainder",
}
_TAKES_NUMBER: Final = frozenset(
    f"aten::{name}{suffix}"
    for name in "add sub mul div floor_divide remainder eq ne lt le gt ge".split()
    for suffix in ("", "_")
)


Operand: TypeAlias = tuple[Node, int]


def prepare(graph: Graph, settings: Mapping[Operand, str], gathering: Node | None) -> Graph:
    """Each node of the copy has the one that it stands for as its `template`.

    `settings` has the attributes of `self` that are read in place of some constants. The list that `gathering` makes of
    the parameters becomes the one parameter.
    """
    copy = Graph()
    _Copier(graph, settings).block(graph, copy)
    if gathering is not None:
        listed = next(node for node in copy.nodes if node.inputs == copy.inputs[1:] and node.kind == gathering.kind)
        copy.nodes.remove(listed)
        del copy.inputs[1:]
        replace_uses(copy, {listed.outputs[0]: copy.add_input(listed.outputs[0].type)})
    recovered: dict[Value, Value] = {}
    if any([node.kind.startswith("higher_order::") for node in copy.walk()]):
        return copy  # The passes know no other blocks than those of TorchScript.
    eliminate_dead_code(copy)
    _sink_messages(copy)
    loops = [node for node in copy.walk() if node.kind == "prim::Loop"]
    if loops:
        uses = Counter(count_uses(copy))
        for loop in loops:
            _recover_counter(loop, uses, recovered)
        replace_uses(copy, recovered)
        eliminate_dead_code(copy)
    return copy


class _Copier:
    def __init__(self, graph: Graph, settings: Mapping[Operand, str]) -> None:
        self._settings, self._self = settings, graph.inputs[:1]
        self._uses = Counter(count_uses(graph))
        self._written = {
            node.inputs[0] for node in graph.walk() if node.schema and node.schema.is_mutating and node.inputs
        }
        self._waits = Counter([node.inputs[0] for node in graph.walk() if node.kind == "aten::wait"])
        self._values: dict[Value, Value] = {}
        self._sizes: dict[Value, Value] = {}
        """The int that each tensor of one number holds."""
        self._floating = Floating()
        self._nodes: list[Node] = []
        self._origin: Node | None = None

    def block(self, block: Block, copy: Block) -> None:
        outer, self._nodes = self._nodes, copy.nodes
        self._values.update({value: copy.add_input(value.type, value.name) for value in block.inputs})
        copy.outputs = self._inline(block)
        self._nodes = outer

    def _inline(self, block: Block) -> list[Value]:
        for node in block.nodes:
            self._origin = node.template or node
            inputs = [self._operand(node, at) for at in range(len(node.inputs))]
            outputs = self._replacement(node, inputs) or self._copy(node, inputs).outputs
            for old, new in zip(node.outputs, outputs, strict=True):
                self._values[old] = new
                if new.node is not None and (not new.name or new.name.startswith("_")):
                    new.name = old.name
        return [self._values[value] for value in block.outputs]

    def _operand(self, node: Node, at: int) -> Value:
        if (node, at) not in self._settings:
            return self._values[node.inputs[at]]
        setting = self._add(Node("prim::Setting", [self._values[self._self[0]]]))
        setting.attributes["name"] = self._settings[node, at]
        return setting.add_output(node.inputs[at].type)

    def _add(self, node: Node) -> Node:
        node.template = self._origin
        self._nodes.append(node)
        return node

    def _constant(self, value: object, type_: t.Type | None = None) -> Value:
        return self._add(constant(value, type_ or type_of(value))).outputs[0]

    def _copy(self, node: Node, inputs: list[Value]) -> Node:
        copy = Node(node.kind, inputs, node.span)
        copy.attributes, copy.schema, copy.callee = dict(node.attributes), node.schema, node.callee
        copy.is_unknown = node.is_unknown
        for value in node.outputs:
            copy.add_output(value.type)
        self._add(copy)
        copy.blocks = [Block() for _ in node.blocks]
        for block, inner in zip(node.blocks, copy.blocks, strict=True):
            self.block(block, inner)
        self._note(node, copy)
        return copy

    def _note(self, node: Node, copy: Node) -> None:
        kind, inputs = copy.kind, copy.inputs
        if kind == "prim::NumToTensor" and inputs[0].type is t.INT and node.outputs[0] not in self._written:
            self._sizes[copy.outputs[0]] = inputs[0]
            if not node.outputs[0].name.startswith("_") and inputs[0].node is not None:
                inputs[0].name = node.outputs[0].name
        self._floating.note(copy)

    def _replacement(self, node: Node, inputs: list[Value]) -> list[Value] | None:
        if node.kind == "prim::CallFunction" and node.callee and node.callee.qualified_name.startswith(_LIBRARY):
            return self._library_call(node, inputs)
        if node.kind == "prim::fork":
            body: Graph = node.attributes["Subgraph"]
            self._uses.update(count_uses(body))
            self._values.update(zip(body.inputs, inputs, strict=True))
            (result,) = self._inline(body)
            if self._waits[node.outputs[0]] == self._uses[node.outputs[0]]:
                self._waits[node.outputs[0]] = -1
                return [result]
            return [self._add(Node("prim::completed", [result])).add_output(node.outputs[0].type)]
        if node.kind == "aten::wait" and self._waits[node.inputs[0]] < 0:
            return inputs
        if not inputs or not node.kind.startswith("aten::"):
            return None
        if node.kind in ("aten::Int", "aten::ScalarImplicit", "aten::IntImplicit") and (size := self._size(inputs[0])):
            return [size]
        if inputs[0] in self._sizes or (inputs[1:] and inputs[1] in self._sizes):
            size = self._size_arithmetic(node, inputs) if node.outputs[0] not in self._written else None
            if size is not None:
                tensor = self._add(Node("prim::NumToTensor", [size])).add_output(t.TENSOR)
                self._sizes[tensor], size.name = size, size.name or node.outputs[0].name
                return [tensor]
        if node.kind in _TAKES_NUMBER and inputs[0].type is t.TENSOR and inputs[1].type is t.TENSOR:
            number = _number_in(inputs[1])
            if isinstance(number, float) and inputs[0] in self._floating:
                inputs[1] = self._constant(number)
            else:
                inputs[1] = self._size(inputs[1]) or inputs[1]
        if node.kind == "aten::fill_" and (number := _filling(inputs[1])) is not None:
            inputs[1] = self._constant(number)
        return None

    def _size(self, value: Value) -> Value | None:
        if value.type is t.INT:
            return value
        return self._constant(number) if type(number := _number_in(value)) is int else self._sizes.get(value)

    def _size_arithmetic(self, node: Node, inputs: list[Value]) -> Value | None:
        if node.kind == "aten::detach":
            return self._sizes[inputs[0]]
        kind, extra = _ON_SIZES.get(node.kind), [constant_value(value) for value in inputs[2:]]
        if node.kind == "aten::div" and extra in (["floor"], ["trunc"]):
            is_floor = extra == ["floor"] or (
                is_count(self._sizes.get(inputs[0], inputs[0])) and (_number_in(inputs[1]) or 0) > 0
            )
            kind, extra = "aten::floordiv" if is_floor else "aten::__round_to_zero_floordiv", []
        operands = [size for value in inputs[:2] if (size := self._size(value))]
        if kind is None or extra not in ([], [1]) or len(operands) != len(inputs[:2]):
            return None
        result = self._add(Node(kind, operands[::-1] if node.kind == "aten::rsub" else operands))
        result.schema = next(s for s in overloads(kind) if all([a.type is t.INT for a in s.arguments]))
        return result.add_output(t.INT)

    def _library_call(self, node: Node, inputs: list[Value]) -> list[Value] | None:
        assert node.callee is not None
        given: dict[Term, Value] = {}

        def argument(value: Value, is_private: bool) -> object:
            if is_constant(value) and not isinstance(constant_value(value), Tensor | list):
                return constant_value(value)
            if is_private and value.node is not None and value.node.kind == "prim::ListConstruct":
                return [argument(item, False) for item in value.node.inputs]
            term = Term(value.type)
            given[term] = value
            return term

        args = [argument(new, self._uses[old] == 1) for old, new in zip(node.inputs[1:], inputs[1:], strict=True)]
        start = len(self._nodes)
        try:
            result, effects = reduce(node.callee, args)
            if effects not in ([], [result]):
                raise Irreducible
            return [self._splice(result, node.outputs[0].type, given, {})]
        except Irreducible:
            del self._nodes[start:]
        name = public_name(node.callee, args)
        if name is None:
            return None
        public = self._copy(node, inputs)
        public.attributes["public"] = name
        return public.outputs

    def _splice(self, value: Any, type_: t.Type, given: dict[Term, Value], made: dict[int, Node | None]) -> Value:
        """`made` has the node for each list of arguments, which the outputs of one operator share."""
        if isinstance(value, list | tuple):
            type_ = type_.args[0] if type_.kind == "Optional" else type_
            if type_.kind != ("List" if isinstance(value, list) else "Tuple"):
                raise Irreducible
            types = type_.args if isinstance(value, tuple) else type_.args * len(value)
            items = [self._splice(item, inner, given, made) for item, inner in zip(value, types, strict=True)]
            return self._add(Node(f"prim::{type_.kind}Construct", items)).add_output(type_)
        if not isinstance(value, Term):
            return self._constant(value)
        if value.node is None:
            if value not in given:
                raise Irreducible
            return given[value]
        node = made.setdefault(id(value.args), None)
        if node is None:
            if len(made) > _MOST_SPLICED:
                raise Irreducible
            pairs = zip(value.args, value.node.inputs, strict=True)
            node = made[id(value.args)] = self._copy(
                value.node, [self._splice(a, v.type, given, made) for a, v in pairs]
            )
        return node.outputs[value.index]


def _number_in(value: Value) -> int | float | None:
    """The Python number that a trace saved as a tensor."""
    held = constant_value(value)
    if isinstance(held, Tensor) and not held.shape and held.dtype in ("int64", "float64") and held.has_data:
        number: int | float = held.flat()[0]
        return number
    return None


def _filling(value: Value) -> int | float | None:
    """The number that a trace assigned to a subscript. `fill_` checks a number's range, so it must fit any dtype."""
    held = constant_value(value)
    if isinstance(held, Tensor) and not held.shape and held.dtype in ("float32", "float64", "int64") and held.has_data:
        number: int | float = held.flat()[0]
        return number if 0 <= number < 128 else None
    return None


def _sink_messages(graph: Graph) -> None:
    """`torch._assert` builds its message before it tests. An `assert` builds it only if it fails."""
    uses = count_uses(graph)
    for block in [graph, *[inner for node in graph.walk() for inner in node.blocks]]:
        kept: list[Node] = []
        for node in block.nodes:
            for side in node.blocks if node.kind == "prim::If" else ():
                if any([each.kind == "prim::RaiseException" for each in side.nodes]):
                    inside, sunk = Counter([value for each in side.nodes for value in each.inputs]), []
                    while kept and kept[-1].kind in _IN_MESSAGES:
                        if inside[kept[-1].outputs[0]] != uses.get(kept[-1].outputs[0]):
                            break
                        inside.update(kept[-1].inputs)
                        sunk.append(kept.pop())
                    side.nodes[:0] = sunk[::-1]
            kept.append(node)
        block.nodes[:] = kept


def _operands(value: Value, kind: str) -> list[Value]:
    return value.node.inputs if value.node is not None and value.node.kind == kind else []


def _recover_counter(loop: Node, uses: Counter[Value], replaced: dict[Value, Value]) -> None:
    """The inverse of `passes.loops`."""
    body = loop.blocks[0]
    both = _operands(body.outputs[0], "aten::__and__")
    compared = _operands(both[0], "aten::lt") if both else []
    if constant_value(loop.inputs[0]) != UNBOUNDED or not compared or compared[0] not in body.outputs[1:]:
        return
    following, count = compared
    step = _operands(following, "aten::add")
    if len(step) != 2 or step[0] not in body.inputs[1:] or constant_value(step[1]) != 1 or count.type is not t.INT:
        return
    at = body.inputs.index(step[0])
    is_inside = count in body.inputs or any([count in node.outputs for node in body.walk()])
    entry = _operands(loop.inputs[1], "aten::gt")
    is_entered = (entry[:1] == [count] and constant_value(entry[1]) == 0) or (
        is_constant(count) and constant_value(loop.inputs[1]) is (constant_value(count) > 0)
    )
    is_counter = body.outputs[at] is following and constant_value(loop.inputs[at + 1]) == 0 and step[0].type is t.INT
    if is_inside or not is_entered or not is_counter or uses[loop.outputs[at - 1]]:
        return
    replaced[step[0]], body.inputs[0].name = body.inputs[0], step[0].name
    loop.inputs[0], body.outputs[0] = count, both[1]
    loop.attributes["is_counted"] = True
    del loop.inputs[at + 1], loop.outputs[at - 1], body.inputs[at], body.outputs[at]
