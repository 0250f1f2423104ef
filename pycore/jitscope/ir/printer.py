"""A graph as PyTorch's IR text."""

from __future__ import annotations

from typing import NamedTuple

from jitscope.diagnostics import Span
from jitscope.ir.abstract import UNKNOWN
from jitscope.ir.describe import describe
from jitscope.ir.graph import Block, Graph, Node, Value
from jitscope.ir.literals import spell_attribute
from jitscope.nesting import deep_recursion


class Listing(NamedTuple):
    text: str
    lines: dict[Node, int]
    """The line of each node, from 1."""
    names: dict[Value, str]


def print_graph(graph: Graph, *, origins: bool = True) -> Listing:
    printer = _Printer(origins, is_evaluated=graph.is_evaluated)
    with deep_recursion():
        printer.graph(graph, "")
    return Listing("\n".join(printer.text) + "\n", printer.lines, printer.names)


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join([c if c.isprintable() else "?" for c in text])


class _Printer:
    def __init__(self, origins: bool, *, is_evaluated: bool) -> None:
        self.text: list[str] = []
        self.lines: dict[Node, int] = {}
        self.names: dict[Value, str] = {}
        self._origins = origins
        self._is_evaluated = is_evaluated
        self._comments: dict[Span, str] = {}
        self._taken: dict[str, int] = {}
        self._subgraphs: list[tuple[str, Graph]] = []

    def graph(self, graph: Graph, prefix: str) -> None:
        self._subgraphs = []
        subgraphs = self._subgraphs
        self._taken = {}
        inputs = ",\n      ".join([self._declare(value) for value in graph.inputs])
        self.text += f"{prefix}graph({inputs}):".split("\n")
        self._nodes(graph, "  ")
        self.text.append(f"  return ({self._operands(graph.outputs)})")
        for name, subgraph in subgraphs:
            self.graph(subgraph, f"with {name} = ")

    def _nodes(self, block: Block, indent: str) -> None:
        for node in block.nodes:
            operands = self._operands(node.inputs)
            outputs = ", ".join([self._declare(value) for value in node.outputs])
            self.text.append(f"{indent}{outputs} = {self._head(node)}({operands}){self._comment(node)}")
            self.lines[node] = len(self.text)
            for index, inner in enumerate(node.blocks):
                self.text.append(f"{indent}  block{index}({', '.join([self._declare(v) for v in inner.inputs])}):")
                self._nodes(inner, indent + "    ")
                self.text.append(f"{indent}    -> ({self._operands(inner.outputs)})")

    def _declare(self, value: Value) -> str:
        name = value.name
        if name.isidentifier():
            count = self._taken[name] = self._taken.get(name, -1) + 1
            name = f"%{name}.{count}" if count else f"%{name}"
        else:
            name = f"%{len(self.names)}"
        self.names[value] = name
        is_described = self._is_evaluated and value.known is not UNKNOWN
        return f"{name} : {describe(value.known, value.type) if is_described else value.type.text}"

    def _operands(self, values: list[Value]) -> str:
        return ", ".join([self.names.get(value, "%undefined") for value in values])

    def _head(self, node: Node) -> str:
        kind = node.kind
        if not node.attributes:
            return kind
        parts = []
        for name, value in node.attributes.items():
            if isinstance(value, Graph):
                kind = f"{kind}_{len(self._subgraphs)}"
                self._subgraphs.append((kind, value))
            elif name == "types":
                parts.append(f"types=[{', '.join([type_.text for type_ in value])}]")
            else:
                parts.append(f"{name}={spell_attribute(value, node.outputs[0].type if name == 'value' else None)}")
        return f"{kind}[{', '.join(parts)}]" if parts else kind

    def _comment(self, node: Node) -> str:
        origin = self._origin(node.own_span) if self._origins else ""
        if not self._is_evaluated:
            return origin and f" # {origin}"
        notes = [_printable(node.module), "guard" * (node.role == "guard"), origin]
        return f" # {' '.join(filter(None, notes))}" if any(notes) else ""

    def _origin(self, span: Span | None) -> str:
        if span is None:
            return ""
        comment = self._comments.get(span)
        if comment is None:
            origin = span.origin()
            comment = self._comments[span] = "" if origin is None else _printable(str(origin))
        return comment
