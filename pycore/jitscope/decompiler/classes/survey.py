"""Walks the tree of modules and all the code that it can reach, before any is written."""

from __future__ import annotations

from collections import defaultdict

from jitscope.diagnostics import CompileError
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Graph
from jitscope.ir.values import Instance


def methods_of(type_: t.ClassType) -> list[Function]:
    members = type_.members
    return list(dict.fromkeys([*members.methods.values(), *members.pre_hooks, *members.hooks]))


def is_module(value: object) -> bool:
    return isinstance(value, Instance) and value.type.is_module


class Survey:
    def __init__(self, root: Instance) -> None:
        self.paths: dict[Instance, tuple[str, ...]] = {}
        """The first path to each module, parents first."""
        self.written: set[str] = set()
        """The names of the attributes that any code sets."""
        self.outside_uses: dict[str, set[str]] = defaultdict(set)
        """By the short name of a class, the members that code outside it uses. One that is set has `=` before it."""
        self.changed_types: set[t.Type] = set()
        """The types of the containers that any code changes."""
        self.called: set[Function | None] = set()
        self._seen: set[object] = set()
        self._pending: list[Function | Graph] = []
        modules = [(root, tuple[str, ...]())]
        while modules:
            module, path = modules.pop()
            if module not in self.paths:
                self.paths[module] = path
                self._add_type(module.type)
                children = [
                    (v, (*path, k)) for k, v in module.attributes.items() if isinstance(v, Instance) and is_module(v)
                ]
                modules += children[::-1]
        while self._pending:
            source = self._pending.pop()
            try:
                self._read(source.shared_graph if isinstance(source, Function) else source, source)
            except CompileError:
                continue  # Its translation reports that.

    def _add_type(self, type_: t.Type) -> None:
        if type_ not in self._seen:
            self._seen.add(type_)
            if isinstance(type_, t.ClassType) and type_.kind == "Class":
                self._pending += methods_of(type_)
                for held in type_.members.attributes.values():
                    if not (isinstance(held, t.ClassType) and held.is_module):
                        self._add_type(held)
            for inner in type_.args:
                self._add_type(inner)

    def _read(self, graph: Graph, source: Function | Graph) -> None:
        if graph in self._seen:
            return
        self._seen.add(graph)
        own = graph.inputs[0] if isinstance(source, Function) and source.owner and graph.inputs else None
        for node in graph.walk():
            self.called.add(node.callee)
            if node.schema is not None and node.schema.is_mutating:
                self.changed_types.add(node.inputs[0].type)
            if node.kind == "prim::CallFunction" and node.callee is not None:
                self._pending.append(node.callee)
            elif "Subgraph" in node.attributes:
                self._pending.append(node.attributes["Subgraph"])
            elif node.kind == "prim::CreateObject":
                self._add_type(node.outputs[0].type)
            elif node.kind in ("prim::GetAttr", "prim::SetAttr", "prim::CallMethod"):
                name, owner = node.attributes["name"], node.inputs[0].type
                is_write = node.kind == "prim::SetAttr"
                self.written.update([name] * is_write)
                if node.inputs[0] is not own and isinstance(owner, t.ClassType):
                    self.outside_uses[owner.short_name].add("=" * is_write + name)
