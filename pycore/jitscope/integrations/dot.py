"""A drawn graph in Graphviz's DOT language. Open groups become clusters, and closed ones boxes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

Json = Mapping[str, Any]

_TERMINALS = ("input", "output")


def to_dot(document: Json) -> str:
    """`document` is a whole `GraphDocument` of `web/src/protocol/graph.ts`."""
    writer = _Writer(document)
    writer.write_group("", [], "  ")
    head = [
        f"digraph {_quote(document['title'])} {{",
        '  graph [fontname="Helvetica", labeljust=l, style=rounded, color="#94a3b8"];',
        '  node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor="#eef2f7"];',
        '  edge [fontname="Helvetica", fontsize=9];',
    ]
    return "\n".join([*head, *writer.lines, *writer.edges, "}", ""])


class _Writer:
    def __init__(self, document: Json) -> None:
        self.groups = {group["id"]: group for group in document["groups"]}
        self.open = set(document["open"]) & set(self.groups)
        self.lines: list[str] = []
        # An edge inside a cluster would pull both of its ends into that cluster, so all edges come last.
        self.edges: list[str] = []

    def write_group(self, group_id: str, feeds: list[list[str]], indent: str) -> list[list[str]]:
        """Takes the nodes that make each input, and returns those that make each output. An `if` has several."""
        group = self.groups[group_id]
        makers = {value: list(nodes) for value, nodes in zip(group["inputs"], feeds, strict=False)}
        for box in group["boxes"]:
            inputs = [makers.get(value, []) for value in box["inputs"]]
            name = f"n{len(self.lines)}"
            if box["id"] in self.open and self.groups[box["id"]]["boxes"]:
                self.lines += [f"{indent}subgraph cluster_{name} {{", f"{indent}  label={_quote(_heading(box))};"]
                outputs = self.write_group(box["id"], inputs, indent + "  ")
                self.lines.append(f"{indent}}}")
            elif box.get("isOnEdge") and inputs:
                outputs = [inputs[0] for _ in box["outputs"]]
            else:
                self._write_node(name, box, indent)
                for value, nodes in dict(zip(box["inputs"], inputs, strict=True)).items():
                    label = _quote(_caption(group["values"][value]))
                    self.edges += [f"  {node} -> {name} [label={label}];" for node in dict.fromkeys(nodes)]
                outputs = [[name] for _ in box["outputs"]]
            for value, nodes in zip(box["outputs"], outputs, strict=False):
                makers.setdefault(value, []).extend(nodes)
        return [makers.get(value, []) for value in group["outputs"]]

    def _write_node(self, name: str, box: Json, indent: str) -> None:
        rows = [f"{row['name']}: {row['text']}" for row in box.get("rows", [])]
        shape = ", shape=ellipse" if box["role"] in _TERMINALS else ", peripheries=2" if "holds" in box else ""
        self.lines.append(f"{indent}{name} [label={_quote(_heading(box), *rows)}{shape}];")


def _caption(value: Json) -> str:
    return ": ".join(filter(None, [value.get("isNamed") and value["name"], value.get("label")]))


def _heading(box: Json) -> str:
    return "  ".join(box[key] for key in ("title", "subtitle", "badge") if box.get(key))


def _quote(*lines: str) -> str:
    """Graphviz gives meaning to backslashes and to HTML entities even between quotes."""
    plain = ["".join(char if char.isprintable() else ascii(char)[1:-1] for char in line) for line in lines]
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in plain]
    return '"' + "\\n".join(escaped) + '"'
