"""Which saved attributes some method changes, found with as little compiling as possible."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import Error
from jitscope.ir.types import ClassType, Type

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph, Node, Value
    from jitscope.model.model import Model
    from jitscope.model.modules import ModuleInfo

_ASSIGNMENT: Final = r"\.([^\s.()]+) [-+*/]?= "
_SETATTR: Final = r'setattr\((.*?), "(.*?)",'
_CONSTRUCTORS: Final = ("__init__", "__setstate__", "__getstate__")
_IMMUTABLE: Final = frozenset(
    ["int", "float", "complex", "bool", "str", "Scalar", "NoneType", "Device", "Enum", "Optional", "Tuple", "Union"]
)
_UNFOLLOWED: Final = frozenset(["prim::SetAttr", "prim::fork", "prim::awaitable"])
_DEEPEST_CALL: Final = 32


class Writes:
    def __init__(self, model: Model, tree: ModuleInfo | None) -> None:
        self._model = model
        self._functions: dict[ClassType, list[Function]] = {}
        self._own: dict[ClassType, set[str]] = {}
        self._foreign: set[str] = set()
        """Names assigned on something other than `self`. That may be any object."""
        self._mutated: dict[tuple[ClassType, str], bool] = {}
        self._mutating: dict[tuple[Graph, int], bool] = {}
        self._has_read_everything = False
        for module in tree.walk() if tree else ():
            if module.instance is not None:
                self._scan_class(module.instance.type)

    def is_assigned(self, owner: ClassType, name: str) -> bool:
        self._reach(owner)
        return name in self._own[owner] or name in self._foreign

    def is_mutated(self, owner: ClassType, name: str) -> bool:
        """Whether some method may change, in place, the list, dict or tensor that the attribute holds."""
        if (owner, name) not in self._mutated:
            self._reach(owner)
            own = re.escape(name)
            through_another = re.compile(rf'(?<!\bself)\.{own}\b|(?<!\(self), "{own}"\)')
            readers = [function for function in self._functions[owner] if name in _text(function)]
            for functions in self._functions.values():
                readers += [f for f in functions if name in _text(f) and through_another.search(_text(f))]
            self._mutated[owner, name] = any([self._mutates_attribute(function, name) for function in readers])
        return self._mutated[owner, name]

    def _reach(self, owner: ClassType) -> None:
        self._scan_class(owner)
        if not owner.is_module and not self._has_read_everything:
            # A module is only ever handed to methods and hooks, but any function can take a plain object.
            self._has_read_everything = True
            for function in self._model.functions.values():
                if function.owner is not None:
                    self._scan_class(function.owner)
                else:
                    self._functions[owner].append(function)
                    self._scan(function, self._foreign)

    def _scan_class(self, owner: ClassType) -> None:
        if owner in self._own:
            return
        own = self._own[owner] = set()
        members = owner.members
        functions = [*members.methods.values(), *members.pre_hooks, *members.hooks]
        self._functions[owner] = [function for function in functions if function.name not in _CONSTRUCTORS]
        for function in self._functions[owner]:
            self._scan(function, own)

    def _scan(self, function: Function, own: set[str]) -> None:
        text = _text(function)
        for match in re.finditer(_ASSIGNMENT, text):
            (own if text.endswith(" self", 0, match.start()) else self._foreign).add(match[1])
        if "setattr(" in text:
            for receiver, name in re.findall(_SETATTR, text):
                (own if receiver == "self" else self._foreign).add(name)

    def _mutates_attribute(self, function: Function, name: str) -> bool:
        try:
            graph = function.shared_graph
            nodes = _all_nodes(graph)
            reads = {n.outputs[0] for n in nodes if n.kind == "prim::GetAttr" and n.attributes["name"] == name}
            return bool(reads) and (self._mutates(nodes, reads, 0) or not reads.isdisjoint(graph.outputs))
        except Error:
            return True

    def _mutates(self, nodes: list[Node], held: set[Value], depth: int) -> bool:
        """Adds to `held` whatever may share memory with it, and tells whether any of that is written."""
        count = 0
        while count != len(held):
            count = len(held)
            for node in nodes:
                for block in node.blocks:
                    # A loop's values come after its counter and its conditions, so all are matched from the end.
                    for passed in (block.outputs, node.inputs[2:]):
                        for received in (node.outputs, block.inputs[1:]):
                            pairs = zip(reversed(passed), reversed(received), strict=False)
                            held.update([to for from_, to in pairs if from_ in held])
                places = [index for index, value in enumerate(node.inputs) if value in held]
                if not places or node.blocks:
                    continue
                if any([self._writes_input(node, index, depth) for index in places]):
                    return True
                schema = node.schema
                reached = list(node.outputs)
                if schema is not None and schema.is_mutating and node.inputs[0].type.kind in ("List", "Dict"):
                    reached.append(node.inputs[0])
                elif schema is not None and not any([r.aliases or r.type.is_generic for r in schema.returns]):
                    continue
                parts = {part for index in places for part in _mutable_parts(node.inputs[index].type)}
                held.update([value for value in reached if _may_share(parts, value.type)])
        return False

    def _writes_input(self, node: Node, index: int, depth: int) -> bool:
        if node.is_unknown or node.kind in _UNFOLLOWED:
            return True
        if node.kind not in ("prim::CallMethod", "prim::CallFunction"):
            arguments = node.schema.arguments if node.schema else []
            return index < len(arguments) and arguments[index].is_written
        if node.callee is None or depth > _DEEPEST_CALL:
            return True
        graph = node.callee.shared_graph
        key = (graph, index - (node.kind == "prim::CallFunction"))
        if key not in self._mutating:
            self._mutating[key] = self._mutates(_all_nodes(graph), {graph.inputs[key[1]]}, depth + 1)
        return self._mutating[key]


def _text(function: Function) -> str:
    return function.span.text if function.span else ""


def _all_nodes(graph: Graph) -> list[Node]:
    nodes = list(graph.walk())
    for node in nodes:
        if "Subgraph" in node.attributes:
            nodes.extend(node.attributes["Subgraph"].walk())
    return nodes


def _mutable_parts(type_: Type) -> set[Type]:
    parts = {part for arg in type_.args for part in _mutable_parts(arg)}
    return parts if type_.kind in _IMMUTABLE else {type_, *parts}


def _may_share(parts: set[Type], type_: Type) -> bool:
    """Two values share nothing unless some mutable type occurs in both, or one can hold anything."""
    others = _mutable_parts(type_)
    is_open = any([part.kind in ("Class", "Interface", "Any", "Unknown") for part in parts | others])
    return bool(parts and others) and (is_open or not parts.isdisjoint(others))
