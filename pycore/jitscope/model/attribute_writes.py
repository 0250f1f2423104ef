"""Which saved attributes some method changes, found with as little parsing and compiling as possible."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.diagnostics import Error
from jitscope.frontend.saved.definitions import SavedFunction
from jitscope.model.attribute_uses import ANY_NAME, Receiver, Uses, uses_of

if TYPE_CHECKING:
    from collections.abc import Iterable

    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph, Node, Value
    from jitscope.ir.types import ClassType, Members, Type
    from jitscope.model.model import Model
    from jitscope.model.modules import ModuleInfo

_SERIALIZERS: Final = ("__setstate__", "__getstate__")
_MOST_SEARCHES: Final = 64
"""Each name costs a search of all the code that is not yet parsed. Past this many, it is all parsed."""
_IMMUTABLE: Final = frozenset(
    ["int", "float", "complex", "bool", "str", "Scalar", "NoneType", "Device", "Enum", "Optional", "Tuple", "Union"]
)
_UNFOLLOWED: Final = frozenset(["prim::SetAttr", "prim::fork", "prim::awaitable"])
_SHALLOW_COPIES: Final = frozenset(["aten::copy", "aten::list", "aten::dict", "aten::slice", "aten::add", "aten::mul"])
_CALLS: Final = ("prim::CallMethod", "prim::CallFunction")
_DEEPEST_CALL: Final = 32


class _Effect(NamedTuple):
    """What a callee may do with one argument, or with an alias of it."""

    writes: bool
    returns: bool


class _Index:
    """The functions that read or assign each attribute. Saved code is parsed only once it mentions a name asked for."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self._twins: dict[Function, list[Function]] = defaultdict(list)
        for function in functions:
            if function.name not in _SERIALIZERS:
                first = function.unit.twins.first_of(function) if isinstance(function, SavedFunction) else function
                self._twins[first].append(function)
        self._pending = {function: _text(function) for function in self._twins}
        self._unparsable: dict[Function, str] = {}
        self._searched: set[str] = set()
        self._readers: dict[tuple[Receiver, str | None], list[Function]] = defaultdict(list)
        self._assigned: set[tuple[Receiver, str | None]] = set()

    def is_assigned(self, owner: ClassType, name: str) -> bool:
        self._search(name)
        return not self._assigned.isdisjoint(_keys(owner, name))

    def readers(self, owner: ClassType, name: str) -> list[Function]:
        self._search(name)
        return [function for key in _keys(owner, name) for function in self._readers.get(key, ())]

    def _search(self, name: str) -> None:
        if name in self._searched:
            return
        self._searched.add(name)
        for function, text in list(self._pending.items()):
            if len(self._searched) > _MOST_SEARCHES or _may_mention(function, text, name):
                del self._pending[function]
                try:
                    self._add(function, uses_of(function))
                except Error:
                    self._unparsable[function] = text
        # PyTorch may run what jitscope cannot parse, so such code may assign any name that it mentions.
        if any([name in text for text in self._unparsable.values()]):
            self._assigned.add(("any", name))

    def _add(self, first: Function, uses: Uses) -> None:
        # The `self` of `__init__` is a new object, never a saved one.
        twins = [] if first.name == "__init__" else self._twins[first]
        owners: list[Receiver] = [twin.owner for twin in twins if twin.owner is not None]
        for receiver, name in uses.read:
            for each in owners if receiver == "self" else [receiver]:
                self._readers[each, name].append(first)
        for receiver, name in uses.assigned:
            self._assigned.update([(each, name) for each in (owners if receiver == "self" else [receiver])])


def _keys(owner: ClassType, name: str) -> list[tuple[Receiver, str | None]]:
    return [(owner, name), ("any", name), (owner, ANY_NAME), ("any", ANY_NAME)]


def _may_mention(function: Function, text: str, name: str) -> bool:
    """Saved code spells a name out, unless it is in a string with escapes or is computed for `setattr`."""
    return not isinstance(function, SavedFunction) or name in text or "\\" in text or "setattr" in text


class AttributeWrites:
    """Answers for all objects of a class together, and errs towards "yes"."""

    def __init__(self, model: Model, tree: ModuleInfo | None) -> None:
        self._model = model
        self._tree = tree
        self._mutated: dict[tuple[Function, str], bool] = {}
        self._effects: dict[tuple[Graph, int], _Effect] = {}

    def is_assigned(self, owner: ClassType, name: str) -> bool:
        return self._index(owner).is_assigned(owner, name)

    def is_mutated(self, owner: ClassType, name: str) -> bool:
        """Whether some method may change, in place, the list, dict or tensor that the attribute holds."""
        for function in self._index(owner).readers(owner, name):
            if (function, name) not in self._mutated:
                self._mutated[function, name] = self._mutates_attribute(function, name)
            if self._mutated[function, name]:
                return True
        return False

    def _index(self, owner: ClassType) -> _Index:
        # A module is only ever passed to methods and hooks, but any function can take a plain object.
        return self._of_modules if owner in self._module_classes else self._of_all

    @cached_property
    def _module_classes(self) -> dict[ClassType, Members]:
        instances = [module.instance for module in self._tree.walk()] if self._tree else []
        return {instance.type: instance.type.members for instance in instances if instance is not None}

    @cached_property
    def _of_modules(self) -> _Index:
        classes = self._module_classes.values()
        return _Index([f for each in classes for f in (*each.methods.values(), *each.pre_hooks, *each.hooks)])

    @cached_property
    def _of_all(self) -> _Index:
        return _Index(self._model.functions.values())

    def _mutates_attribute(self, function: Function, name: str) -> bool:
        try:
            graph = function.shared_graph
            nodes = _all_nodes(graph)
            reads = {n.outputs[0] for n in nodes if n.kind == "prim::GetAttr" and n.attributes["name"] == name}
            return bool(reads) and (self._mutates(nodes, reads, 0) or not reads.isdisjoint(graph.outputs))
        except Error:
            return True

    def _mutates(self, nodes: list[Node], held: set[Value], depth: int) -> bool:
        """Grows `held` to a fixpoint with all that may alias it, and tells whether any of that is written."""
        count = 0
        while count != len(held):
            count = len(held)
            for node in nodes:
                for block in node.blocks:
                    # Loop-carried values follow the counter and the condition, so the lists are aligned at their ends.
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
                elif not self._may_return_input(node, places, depth):
                    continue
                parts = {part for index in places for part in _mutable_parts(node.inputs[index].type)}
                if node.kind in _SHALLOW_COPIES and node.inputs[0].type.kind in ("List", "Dict"):
                    parts = {part for item in node.inputs[0].type.args for part in _mutable_parts(item)}
                held.update([value for value in reached if _may_alias(parts, value.type)])
        return False

    def _may_return_input(self, node: Node, places: list[int], depth: int) -> bool:
        if node.kind in _CALLS:
            return any([self._effect(node, index, depth).returns for index in places])
        return node.schema is None or any([result.aliases or result.type.is_generic for result in node.schema.returns])

    def _writes_input(self, node: Node, index: int, depth: int) -> bool:
        if node.is_unknown or node.kind in _UNFOLLOWED:
            return True
        if node.kind not in _CALLS:
            arguments = node.schema.arguments if node.schema else []
            return index < len(arguments) and arguments[index].is_written
        return self._effect(node, index, depth).writes

    def _effect(self, node: Node, index: int, depth: int) -> _Effect:
        if node.callee is None or depth > _DEEPEST_CALL:
            return _Effect(writes=True, returns=True)
        graph = node.callee.shared_graph
        key = (graph, index - (node.kind == "prim::CallFunction"))
        if key not in self._effects:
            held = {graph.inputs[key[1]]}
            writes = self._mutates(_all_nodes(graph), held, depth + 1)
            self._effects[key] = _Effect(writes, not held.isdisjoint(graph.outputs))
        return self._effects[key]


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


def _may_alias(parts: set[Type], type_: Type) -> bool:
    """Two values cannot alias unless some mutable type occurs in both, or one can hold anything."""
    others = _mutable_parts(type_)
    is_open = any([part.kind in ("Class", "Interface", "Any", "Unknown") for part in parts | others])
    return bool(parts and others) and (is_open or not parts.isdisjoint(others))
