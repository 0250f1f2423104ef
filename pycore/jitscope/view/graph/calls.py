"""The boxes of calls: groups of inlined nodes in the simplified picture, and call nodes in the exact one."""

from __future__ import annotations

import re
from functools import partial
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.ir.graph import Graph
from jitscope.ir.values import Instance
from jitscope.nesting import deep_recursion
from jitscope.view.graph.arguments import exact_rows
from jitscope.view.graph.boxes import Box, Row, error_box
from jitscope.view.graph.captions import module_title, relative
from jitscope.view.graph.control import hand_over
from jitscope.view.graph.formulas import whole_formula
from jitscope.view.graph.terms import Term, Weight
from jitscope.view.graph.wiring import Wiring

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Call, Node
    from jitscope.model.modules import ModuleInfo
    from jitscope.view.graph.builder import Builder

_CONTAINERS: Final = ("Sequential", "ModuleList", "ModuleDict", "Module")


class Group:
    """Neighbouring nodes that lie in one call."""

    __slots__ = ("call", "items")

    def __init__(self, call: Call) -> None:
        self.call = call
        self.items: list[Node | Group] = []


def nest(nodes: list[Node], around: Call | None) -> list[Node | Group]:
    """Groups the nodes of a block by the calls that begin within it. PyTorch's own helpers make no group."""
    top: list[Node | Group] = []
    groups: dict[Call | None, list[Node | Group]] = {around: top}
    for node in nodes:
        begun = []
        call = node.call
        while call is not None and call.caller is not None and call not in groups:
            begun.append(call)
            call = call.caller
        items = groups.get(call, top)
        for call in reversed(begun):
            if call.kind != "helper":
                group = Group(call)
                items.append(group)
                items = group.items
            groups[call] = items
        items.append(node)
    return top


def without_lone_helpers(items: list[Node | Group]) -> list[Node | Group]:
    """Opens a private method that is all that its caller does, as `_forward_impl` often is."""
    while len(items) == 1 and isinstance(only := items[0], Group):
        if only.call.kind != "method" or not only.call.function.name.startswith("_"):
            break
        items = only.items
    return items


def group_box(builder: Builder, group: Group) -> Box:
    call = group.call
    assert call.caller is not None
    name, within, module = call.function.name, call.caller.path, builder.modules.get(call.path)
    children = builder.sequence(group.items, call.path)
    only = children[0]
    if call.kind == "fork":
        box = Box("fork", "fork", kind="prim::fork", path=call.path)
        box.subtitle = "runs in parallel"
    elif call.kind != "module" or module is None:
        name = "module" if call.kind == "module" else name
        box = Box("hook" if call.kind == "hook" else "call", name, key=name, path=call.path)
        box.subtitle = call.kind
        if call.kind == "hook" and module is not None and module.instance is not None:
            is_before = name in [hook.name for hook in module.instance.type.members.pre_hooks]
            box.subtitle = f"hook {'before' if is_before else 'after'} {module.path or 'forward'}"
    elif len(children) == 1 and only.role == "operator" and only.node is not None and not only.node.is_state_access:
        # The module is just this operator. PyTorch's own classes name it better than `_convolution` does.
        if _is_stock(module) and not only.subtitle:
            only.title = module.class_name
        only.subtitle = module_title(only.path, within)
        only.key = relative(only.path, within) or only.key
        return only
    else:
        box = _module_box(call.path, within, name, module.class_name)
        if not module.children and _is_stock(module):
            box.category = "layer"
    box.call, box.describe = call, _describe
    return box.enclose(children)


def _describe(box: Box) -> None:
    if formula := whole_formula(box):
        box.rows = [Row("", formula)]


def _module_box(path: str, within: str, method: str, class_name: str) -> Box:
    title = module_title(path, within)
    is_forward = re.fullmatch(r"forward(__\d+)?", method)  # Saving numbers the overloads.
    box = Box("module", title if is_forward else f"{title}.{method}()", key=relative(path, within), path=path)
    box.subtitle = class_name
    return box


def _is_stock(module: ModuleInfo) -> bool:
    """Whether it is one of PyTorch's own layers."""
    return module.qualified_class.startswith("torch.") and module.class_name not in _CONTAINERS


def closed_call(builder: Builder, node: Node, operands: list[Term], path: str) -> Box | None:
    """A node that calls code which the exact picture can open. None for any other node."""
    subgraph = node.attributes.get("Subgraph")
    if isinstance(subgraph, Graph):
        return _closed(
            builder, Box("fork", node.kind.rpartition(":")[2], kind=node.kind, path=path), subgraph, operands
        )
    if node.kind not in ("prim::CallMethod", "prim::CallFunction"):
        return None
    is_method = node.kind == "prim::CallMethod"
    operands = operands if is_method else operands[1:]
    receiver = operands[0] if operands and isinstance(operands[0], Weight) else None
    instance = receiver.value if receiver is not None and isinstance(receiver.value, Instance) else None
    callee = node.callee
    if is_method and instance is not None:
        callee = instance.type.members.methods.get(node.attributes["name"], callee)
    if callee is None:
        return None
    box = Box("call", callee.name, key=callee.name, path=path)
    box.subtitle = "method" if is_method else "function"
    if receiver is not None and instance is not None:
        members = instance.type.members
        if not is_method and callee in members.pre_hooks + members.hooks:
            box.role, box.subtitle, box.path = "hook", "hook", receiver.name or path
        elif is_method and instance.type.is_module and receiver.role != "constant" and receiver.name != path:
            box = _module_box(receiver.name, path, node.attributes["name"], instance.type.short_name)
            box.parameters = builder.modules[receiver.name].parameters if receiver.name in builder.modules else 0
    box.kind, box.callee = node.kind, callee
    box.rows = [row for row in exact_rows([], operands, path) if row.tensor is not None]
    return _closed(builder, box, callee, operands)


def _closed(builder: Builder, box: Box, callee: Function | Graph, operands: list[Term]) -> Box:
    box.children, box.holds, box.unfold = [], 0, partial(_unfold, builder, callee, operands)
    return box


def _unfold(caller: Builder, callee: Function | Graph, operands: list[Term], box: Box) -> None:
    try:
        graph = callee if isinstance(callee, Graph) else callee.graph
    except Error as error:
        box.children, box.aliases = [error_box(f"{box.title} does not compile", str(error))], {}
        return
    with deep_recursion():
        builder = caller.for_callee(Wiring.exact(graph, operands))
        box.children = builder.body(graph, None, box.path)
    box.aliases = hand_over(builder, box.children, list(zip(box.makes, builder.wiring.results, strict=False)), box.path)
