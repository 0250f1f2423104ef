"""The boxes of branches, loops and other nodes with blocks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.ir.graph import constant_value, is_constant
from jitscope.view.graph.arguments import exact_rows
from jitscope.view.graph.boxes import Box, Row, terminal
from jitscope.view.graph.captions import TIMES, variable_name
from jitscope.view.graph.carried import name_carried
from jitscope.view.graph.headers import condition_text, loop_text
from jitscope.view.graph.terms import NOTHING, Constant, Signal, Term

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.view.graph.builder import Builder
    from jitscope.view.graph.wiring import Wired


def control_box(builder: Builder, node: Node, wired: Wired, path: str) -> Box:
    if node.kind == "prim::If":
        box, names = _if(builder, node, wired, path), ["condition"]
    elif node.kind == "prim::Loop":
        box, names = _loop(builder, node, wired, path), ["trip count", "while"]
    else:
        box, names = _wrapper(builder, node, wired, path), []
    if builder.is_exact:
        box.title, box.rows = node.kind, exact_rows(names, wired.operands[: len(names) or None], path)
        inner = [child for block in node.blocks for child in block.walk()]
        box.holds = len([child for child in inner if child.kind not in ("prim::Constant", "prim::GetAttr")])
        box.parameters = 0  # Those inside calls are not known until they open.
    box.describe = None if not names else _add_subtitle if builder.is_exact else _add_title
    return box


def hand_over(
    builder: Builder, children: list[Box], results: list[tuple[Signal, Term]], path: str
) -> dict[Signal, Signal | None]:
    """Pairs a group's outputs with its results. A result that is no plain edge gets a box, which joins `children`."""
    aliases: dict[Signal, Signal | None] = {}
    for output, result in results:
        if isinstance(result, Signal) or result is NOTHING:
            aliases[output] = result if isinstance(result, Signal) else None
        else:
            inner = aliases[output] = Signal(output.name)
            children.append(builder.result(output.name or "result", result, path, [inner]))
    return aliases


def _if(builder: Builder, node: Node, wired: Wired, path: str) -> Box:
    branches = [_branch(builder, node, wired, 0, path)]
    inner = None if builder.is_exact else _lone_if(builder, node, wired)
    if inner is None:
        branches.append(_branch(builder, node, wired, 1, path))
    else:
        branches += _adopt_branches(builder, wired, builder.box(inner, path))
    box = Box("if", kind=node.kind, path=path)
    box.reads = builder.reads(wired.operands)
    return box.enclose(branches)


def _lone_if(builder: Builder, node: Node, wired: Wired) -> Node | None:
    """The `if` that is all that an `else` does, and so an `elif`."""
    drawn = [inner for inner in node.blocks[1].nodes if inner in builder.wiring.wired]
    if len(drawn) != 1 or drawn[0].kind != "prim::If":
        return None
    call = drawn[0].call
    while call is not None and call is not node.call and call.kind == "helper":
        call = call.caller
    is_passed_on = [port.sides[1] for port in wired.ports] == [
        port.output for port in builder.wiring.wired[drawn[0]].ports
    ]
    return drawn[0] if call is node.call and is_passed_on else None


def _adopt_branches(builder: Builder, wired: Wired, inner: Box) -> list[Box]:
    outputs = [port.output for port in wired.ports]
    branches = inner.children or []
    for branch in branches:
        if branch.aliases is not None:
            branch.aliases = dict(zip(outputs, branch.aliases.values(), strict=True))
        branch.makes = outputs
    first = branches[0]
    assert inner.wired is not None
    first.key, first.node, first.wired, first.describe = "elif", inner.node, inner.wired, _add_title
    first.reads = list(dict.fromkeys([*builder.reads(inner.wired.operands), *first.reads]))
    return branches


def _branch(builder: Builder, node: Node, wired: Wired, side: int, path: str) -> Box:
    title = ("then", "else")[side]
    box = Box("branch", title, key=title, path=path)
    if node.attributes.get("first_call") is (side == 0):
        box.badge = "first call"
    results = [(port.output, port.sides[side]) for port in wired.ports]
    children = builder.body(node.blocks[side], node.call, path)
    if not children:
        box.holds = int(builder.is_exact)
        box.reads, box.makes = builder.reads([term for _, term in results]), [output for output, _ in results]
        box.rows = [row for to, term in results if term is not NOTHING for row in builder.rows(to.name, term, path)]
        box.subtitle = "" if box.rows else "unchanged" if box.reads else "does nothing"
        return box
    box.aliases = hand_over(builder, children, results, path)
    box.reads = [term for _, term in results if isinstance(term, Signal)]
    return box.enclose(children)


def _loop(builder: Builder, node: Node, wired: Wired, path: str) -> Box:
    box, is_exact = Box("loop", kind=node.kind, path=path), builder.is_exact
    body = builder.body(node.blocks[0], node.call, path)
    starts, ends, lists = [], [], 0
    for port in wired.ports:
        (initial, following), inner, name = port.sides, port.inner, port.output.name or "value"
        # Links of the first release call some carried lists "value".
        is_list = port.output.value is not None and port.output.value.type.kind == "List"
        lists += is_list
        former = "" if not is_list else "value" if lists == 1 else f"value~{lists}"
        if inner is not None:
            if not is_exact:
                name = _carried_name(inner, port.output, initial)
            start = terminal("input", str(inner) if is_exact else name, builder.reads([initial]), [inner])
            start.subtitle, start.former_name = "carried", former and f"input-{former}"
            starts.append(start if initial is NOTHING else builder.show(start, initial, path, "carried, from"))
        ends.append(builder.result(f"next {name}", following, path, [port.output]))
        ends[-1].former_name = former and f"output-next {former}"
    if starts:
        box.rows = [Row("carries", ", ".join([start.title for start in starts]))]
    (index,), (again,) = wired.block_inputs, wired.block_results
    if is_exact or not isinstance(again, Constant):
        ends.insert(0 if is_exact else len(ends), builder.result("go on if", again, path))
    read = {signal for other in body + ends for signal in other.reads}
    starts = [start for start in starts if is_exact or start.reads or start.rows or start.makes[0] in read]
    if is_exact or index in read:
        starts.insert(0, terminal("input", index.name or ("value" if is_exact else "index"), makes=[index]))
        starts[0].title, starts[0].subtitle = index.name or "index", "counter"
    if "trips" in node.attributes:
        box.badge = f"{TIMES} {node.attributes['trips']}"
    box.reads = builder.reads(wired.operands)
    return box.enclose(starts + body + ends)


def _carried_name(inner: Signal, output: Signal, initial: Term) -> str:
    name = inner.name or output.name or str(inner)
    if isinstance(initial, Signal) and initial.value is not None and name.rstrip("0123456789") == initial.value.name:
        # Saving numbers each new value of a variable.
        name = initial.value.name
        inner.name = variable_name(name)
    return name


def _wrapper(builder: Builder, node: Node, wired: Wired, path: str) -> Box:
    """An exported program's `map` or `no_grad`, whose blocks take the last of the node's inputs."""
    children: list[Box] = []
    inputs = iter(wired.block_inputs)
    for block in node.blocks:
        given = [NOTHING] * len(block.inputs) + wired.operands
        starts = [(next(inputs), term) for term in given[len(given) - len(block.inputs) :]]
        children[:0] = [terminal("input", str(signal), builder.reads([term]), [signal]) for signal, term in starts]
        children += builder.body(block, None, path)
    children.append(terminal("output", "results", builder.reads(wired.block_results), wired.results))
    box = Box("call", key=node.kind.rpartition(":")[2].lower(), kind=node.kind, path=path)
    box.reads = builder.reads(wired.operands)
    return box.enclose(children)


def header(box: Box) -> str:
    """The statement as its author wrote it. This reads debug records, so it waits until the box is seen."""
    assert box.node is not None and box.wired is not None
    terms = box.wired.operands
    if box.node.template is None:
        terms = [Constant(constant_value(v)) if is_constant(v) else Signal(v.name) for v in box.node.inputs[:2]]
    span = box.node.own_span
    return loop_text(span, *terms[:2]) if box.role == "loop" else condition_text(span, terms[0])


def _add_title(box: Box) -> None:
    name_carried(box)
    box.title = header(box) if box.role == "loop" else f"{box.key} {header(box)}"


def _add_subtitle(box: Box) -> None:
    name_carried(box)
    box.subtitle = header(box)
