"""Drops what the interpreter wrote in case it was needed: sizes, and the variables that leave a branch or a loop."""

from __future__ import annotations

from jitscope.ir.graph import Block, Graph, Node, Value


def clean(graph: Graph) -> None:
    """Tensor operators all stay, as the evaluator needs even an unused one to check its inputs."""
    live: set[Value] = set(graph.outputs)
    for innermost in {node.call for node in graph.walk()}:
        for call in innermost.chain() if innermost else ():
            live.update(call.inputs, call.outputs)
    count = -1
    while count != len(live):
        count = len(live)
        _mark(graph, live)
    _sweep(graph, live)


def _stays(node: Node, live: set[Value]) -> bool:
    if node.blocks or node.is_unknown or not node.outputs or not live.isdisjoint(node.outputs):
        return True
    if node.schema is None:
        return node.kind == "prim::ListUnpack" or (node.kind == "prim::TupleConstruct" and not node.inputs)
    return node.schema.is_mutating or any(["Tensor" in value.type.text for value in node.outputs])


def _carried(node: Node, live: set[Value]) -> list[bool]:
    pairs = zip(node.outputs, node.blocks[0].inputs[1:], strict=True)
    return [output in live or formal in live for output, formal in pairs]


def _mark(block: Block, live: set[Value]) -> None:
    for node in reversed(block.nodes):
        if not _stays(node, live):
            continue
        if node.kind == "prim::Loop":
            kept = _carried(node, live)
            live.update(_only(node.inputs, [True, True, *kept]), _only(node.blocks[0].outputs, [True, *kept]))
        else:
            live.update(node.inputs)
            for inner in node.blocks:
                live.update(_only(inner.outputs, [output in live for output in node.outputs]))
        for inner in node.blocks:
            _mark(inner, live)


def _only(values: list[Value], kept: list[bool]) -> list[Value]:
    return [value for value, is_kept in zip(values, kept, strict=True) if is_kept]


def _sweep(block: Block, live: set[Value]) -> None:
    block.nodes = [node for node in block.nodes if _stays(node, live)]
    for node in block.nodes:
        if not node.blocks:
            continue
        is_loop = node.kind == "prim::Loop"
        kept = _carried(node, live) if is_loop else [output in live for output in node.outputs]
        node.outputs = _only(node.outputs, kept)
        if is_loop:
            node.inputs = _only(node.inputs, [True, True, *kept])
            node.blocks[0].inputs = _only(node.blocks[0].inputs, [True, *kept])
        for inner in node.blocks:
            inner.outputs = _only(inner.outputs, [True, *kept] if is_loop else kept)
            _sweep(inner, live)
