"""Makes boxes of the IR, one for each node but constants and attribute reads, which sit on the nodes that use them.

A call is compiled and unfolded only when it is opened.
"""

from __future__ import annotations

from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.analysis.headers import condition_text, loop_text
from jitscope.analysis.operands import Constant, Wire
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.graph import Block, Graph, Node, Value, constant_value, is_constant
from jitscope.ir.types import TENSOR
from jitscope.ir.values import Instance
from jitscope.view.graph.boxes import Box, Row, Signal, error_box, terminal
from jitscope.view.graph.captions import module_title, name_operator, relative, tensor_text, type_text

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.modules import ModuleInfo

_CALLS: Final = ("prim::CallMethod", "prim::CallFunction")

# The edges alone would let a box drift out of its `with` block, or effects change places.
_UNORDERED: Final = {"with": False}
_ORDERS: Final = {
    **{kind: {"with": True} for kind in ("prim::Enter", "prim::Exit")},
    **{kind: {**_UNORDERED, "effects": True} for kind in ("prim::SetAttr", "prim::Print", "prim::RaiseException")},
}


class _Known(NamedTuple):
    """A constant, or something saved in the file under a dotted `name`."""

    value: object
    name: str | None = None


_Scope = dict[Value, Signal | _Known]


def exact_boxes(function: Function, module: ModuleInfo | None) -> Box:
    graph, path = function.graph, module.path if module is not None else ""
    scope: _Scope = {}
    inputs = []
    for value in graph.inputs:
        if value is graph.inputs[0] and function.owner is not None and module is not None and module.instance:
            scope[value] = _Known(module.instance, path)
            continue
        signal = scope[value] = Signal(value.name)
        inputs.append(terminal("input", value.name or "input", makes=[signal]))
        inputs[-1].subtitle = type_text(value.type.annotation)
    unfolder = _Unfolder(module)
    body = unfolder.body(graph, scope, path)
    outputs = [_result("output", scope[value], path) for value in graph.outputs]
    for box, value in zip(outputs, graph.outputs, strict=True):
        box.subtitle = box.subtitle or type_text(value.type.annotation)
    root = Box("call", path=path).enclose(inputs + body + outputs)
    root.holds = 0
    return root


class _Unfolder:
    def __init__(self, module: ModuleInfo | None) -> None:
        modules = list(module.walk()) if module is not None else []
        self._parameters = {info.path: info.parameters for info in modules}

    def body(self, block: Block, scope: _Scope, path: str) -> list[Box]:
        boxes = []
        for node in block.nodes:
            known = _fold(node, scope)
            if known is not None:
                scope[node.outputs[0]] = known
                continue
            operands = [scope[value] for value in node.inputs]
            if node.blocks:
                box = self._control(node, scope, path)
            else:
                box = self._call(node, operands, path) or _operator(node, operands, path)
                box.reads = _signals(operands)
                box.makes = _define(node.outputs, scope)
                # Later readers of a list or tensor depend on the write, even though they name the old value.
                for value in _written(node):
                    if isinstance(scope[value], Signal):
                        if [output.type for output in node.outputs] != [value.type]:
                            box.makes = [*box.makes, _signal(value)]
                        scope[value] = box.makes[-1]
            box.source, box.node, box.span = node, node, node.span
            box.touches = _ORDERS.get(node.kind, _UNORDERED)
            boxes.append(box)
        return boxes

    def _call(self, node: Node, operands: list[Signal | _Known], path: str) -> Box | None:
        subgraph = node.attributes.get("Subgraph")
        if isinstance(subgraph, Graph):
            box = Box("fork", node.kind.rpartition(":")[2], kind=node.kind, path=path)
            return _fold_up(box, partial(self._unfold_call, subgraph, operands))
        if node.kind not in _CALLS:
            return None
        callee, receiver = node.callee, operands[0]
        box = Box("call", kind=node.kind, path=path)
        if node.kind == "prim::CallFunction":
            operands = operands[1:]
            owner = operands[0] if operands else None
            if isinstance(owner, _Known) and isinstance(owner.value, Instance) and callee is not None:
                members = owner.value.type.members
                if callee in members.pre_hooks + members.hooks:
                    box.role, box.subtitle, box.path = "hook", "hook", owner.name or path
        elif isinstance(receiver, _Known) and isinstance(receiver.value, Instance):
            members, name = receiver.value.type.members, node.attributes["name"]
            callee = members.methods.get(name, callee)
            if receiver.value.type.is_module and receiver.name is not None and receiver.name != path:
                title = module_title(receiver.name, path)
                box.role, box.path, box.key = "module", receiver.name, relative(receiver.name, path)
                box.title = title if name == "forward" else f"{title}.{name}()"
                box.subtitle = receiver.value.type.short_name
                box.parameters = self._parameters.get(receiver.name, 0)
        if callee is None:
            return None
        box.callee = callee
        if box.role != "module":
            box.title = box.key = callee.name
            box.subtitle = box.subtitle or ("function" if node.kind == "prim::CallFunction" else "method")
        box.rows = [row for row in _rows([], operands, path) if row.tensor is not None]
        return _fold_up(box, partial(self._unfold_call, callee, operands))

    def _unfold_call(self, callee: Function | Graph, operands: list[Signal | _Known], box: Box) -> None:
        try:
            graph = callee if isinstance(callee, Graph) else callee.graph
        except Error as error:
            box.children, box.aliases = [error_box(f"{box.title} does not compile", str(error))], {}
            return
        scope: _Scope = {value: _Known(None) for value in graph.inputs}
        scope.update(zip(graph.inputs, operands, strict=False))
        box.children = self.body(graph, scope, box.path)
        box.aliases = _hand_over(box.children, list(box.makes), [scope[value] for value in graph.outputs], box.path)

    def _control(self, node: Node, scope: _Scope, path: str) -> Box:
        inner = [child for block in node.blocks for child in block.walk()]
        used = [value for child in [node, *inner] for value in child.inputs]
        used += [value for child in [node, *inner] for block in child.blocks for value in block.outputs]
        outer = {value: scope[value] for value in used if value in scope}
        changed = [value for child in inner for value in _written(child) if isinstance(outer.get(value), Signal)]
        changed = list(dict.fromkeys(changed))

        role, names, unfold = {
            "prim::If": ("if", ["condition"], self._unfold_if),
            "prim::Loop": ("loop", ["trip count", "while"], self._unfold_loop),
        }.get(node.kind, ("call", [], self._unfold_blocks))
        box = Box(role, node.kind, key=node.kind.rpartition(":")[2].lower(), kind=node.kind, path=path)
        box.reads = _signals(list(outer.values()))
        box.makes = _define([*node.outputs, *changed], scope)
        box.rows = _rows(names, [outer[value] for value in node.inputs[: len(names) or None]], path)
        box.describe = _add_header if names else None
        _fold_up(box, partial(unfold, node, outer, changed, list(box.makes)))
        box.holds = len([child for child in inner if child.kind not in ("prim::Constant", "prim::GetAttr")])
        return box

    def _unfold_if(self, node: Node, outer: _Scope, changed: list[Value], made: list[Signal], box: Box) -> None:
        box.children = []
        for title, block in zip(("then", "else"), node.blocks, strict=False):
            scope = dict(outer)
            children = self.body(block, scope, box.path)
            results = [scope[value] for value in [*block.outputs, *changed]]
            branch = Box("branch", title, key=title, path=box.path)
            branch.reads = _signals(results)
            if children:
                branch.aliases = _hand_over(children, made, results, box.path)
                branch.enclose(children)
            else:
                branch.makes = made
                branch.rows = _rows([signal.name for signal in made], results, box.path)
                branch.subtitle = "" if branch.rows else "unchanged" if results else "does nothing"
            box.children.append(branch)

    def _unfold_loop(self, node: Node, outer: _Scope, changed: list[Value], made: list[Signal], box: Box) -> None:
        block, scope = node.blocks[0], dict(outer)
        starts = []
        for value, initial in zip(block.inputs, [None, *node.inputs[2:]], strict=True):
            start = terminal("input", value.name or "value", makes=_define([value], scope))
            start.subtitle = "counter" if initial is None else "carried"
            if initial is not None:
                start.reads, start.rows = _signals([outer[initial]]), _rows(["from"], [outer[initial]], box.path)
            starts.append(start)
        body = self.body(block, scope, box.path)
        ends = [_result("go on if", scope[block.outputs[0]], box.path)]
        for value, signal in zip([*block.outputs[1:], *changed], made, strict=True):
            ends.append(_result(f"next {signal.name or 'value'}", scope[value], box.path, signal))
        box.children = starts + body + ends

    def _unfold_blocks(self, node: Node, outer: _Scope, changed: list[Value], made: list[Signal], box: Box) -> None:
        """An exported program's `map` or `no_grad`, whose block takes the last of the node's inputs."""
        scope = dict(outer)
        box.children = []
        for block in node.blocks:
            for value, given in zip_longest(block.inputs[::-1], node.inputs[::-1][: len(block.inputs)]):
                reads = _signals([outer[given]] if given is not None else [])
                box.children.insert(0, terminal("input", value.name or "value", reads, _define([value], scope)))
            box.children += self.body(block, scope, box.path)
        results = [scope[value] for value in node.blocks[-1].outputs]
        end = terminal("output", "results", _signals([*results, *[scope[value] for value in changed]]), made)
        box.children.append(end)


def _fold_up(box: Box, unfold: partial[None]) -> Box:
    box.children, box.unfold, box.holds = [], unfold, 0
    return box


def _fold(node: Node, scope: _Scope) -> _Known | None:
    if node.kind == "prim::Constant":
        return _Known(node.attributes.get("value", node.attributes.get("name")))
    if node.kind == "prim::GetAttr":
        owner, name = scope[node.inputs[0]], node.attributes["name"]
        if isinstance(owner, _Known) and isinstance(owner.value, Instance) and name in owner.value.attributes:
            return _Known(owner.value.attributes[name], f"{owner.name}.{name}" if owner.name else name)
    return None


def _written(node: Node) -> list[Value]:
    if node.schema is None or not node.schema.is_mutating:
        return []
    return [value for value, argument in zip(node.inputs, node.schema.arguments, strict=False) if argument.is_written]


def _signal(value: Value) -> Signal:
    return Signal(value.name, "" if value.type is TENSOR else type_text(value.type.annotation))


def _define(values: list[Value], scope: _Scope) -> list[Signal]:
    signals = [_signal(value) for value in values]
    scope.update(zip(values, signals, strict=True))
    return signals


def _signals(operands: list[Signal | _Known]) -> list[Signal]:
    return list(dict.fromkeys([operand for operand in operands if isinstance(operand, Signal)]))


def _hand_over(
    children: list[Box], made: list[Signal], results: list[Signal | _Known], path: str
) -> dict[Signal, Signal | None]:
    """Pairs a group's outputs with its results. A result that is no edge gets a box, which joins `children`."""
    aliases: dict[Signal, Signal | None] = {}
    for signal, result in zip(made, results, strict=False):
        aliases[signal] = result if isinstance(result, Signal) else Signal(signal.name)
        if isinstance(result, _Known):
            children.append(_result(signal.name or "result", result, path, aliases[signal]))
    return aliases


def _result(title: str, operand: Signal | _Known, path: str, makes: Signal | None = None) -> Box:
    box = terminal("output", title, _signals([operand]), [makes] if makes is not None else [])
    for row in _rows([], [operand], path):
        if row.tensor is None:
            box.subtitle = f"= {row.text}"
        else:
            box.rows = [row]
    return box


def _operator(node: Node, operands: list[Signal | _Known], path: str) -> Box:
    box = Box("operator", key=node.kind.rpartition(":")[2], kind=node.kind, path=path)
    name_operator(box, is_unknown=node.is_unknown)
    box.title = node.kind
    box.subtitle = str(node.attributes.get("name", ""))
    names = [argument.name for argument in node.schema.arguments] if node.schema is not None else []
    box.rows = _rows(names, operands, path)
    if node.kind == "prim::ListConstruct" and not _signals(operands) and all([r.tensor is None for r in box.rows]):
        box.rows = [Row("", f"[{', '.join([row.text for row in box.rows])}]")]
    box.parameters = sum(
        [row.value.numel for row in box.rows if isinstance(row.value, Tensor) and row.value.is_parameter]
    )
    return box


def _rows(names: list[str], operands: list[Signal | _Known], path: str) -> list[Row]:
    rows = []
    for index, operand in enumerate(operands):
        if isinstance(operand, Signal):
            continue
        value, dotted = operand
        name = names[index] if index < len(names) else ""
        if isinstance(value, Tensor):
            shown = relative(dotted, path) if dotted else name or "constant"
            rows.append(Row(shown, tensor_text(value.dtype, value.shape), dotted or "", value))
        elif dotted is not None:
            rows.append(Row(name, "self" if dotted == path else f"self.{relative(dotted, path)}", None, value))
        else:
            rows.append(Row(name, str(Constant(value)), None, value))
    return sorted(rows, key=lambda row: row.tensor is None)


def _add_header(box: Box) -> None:
    """The statement as its author wrote it. This reads debug records, so it waits until the box is seen."""
    assert box.node is not None
    operands = [
        Constant(constant_value(value)) if is_constant(value) else Wire(0, value.name, value.type)
        for value in box.node.inputs[:2]
    ]
    box.subtitle = loop_text(box.span, *operands) if box.role == "loop" else condition_text(box.span, operands[0])
