"""A residual graph as a list of steps: the operators that the result depends on, with their arguments by name.

Guards, packing and whatever has a known value leave no step. `spelling.py` then gives each its one spelling.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from operator import add, mul, neg, sub, truediv
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.diff.inventory import Inventory, Module, Weight, plain_name
from jitscope.diff.values import digest
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.schema import NO_DEFAULT
from jitscope.ir.values import EnumValue, Instance
from jitscope.model.modules import dotted

if TYPE_CHECKING:
    from jitscope.ir.graph import Block, Call, Node, SavedItem, Value
    from jitscope.partial_eval.evaluation import Evaluation

_PLAIN: Final = (type(None), bool, int, float, complex, str, EnumValue)
_PACKING: Final = ("prim::ListConstruct", "prim::TupleConstruct")
_CASTS: Final = ("prim::unchecked_cast", "prim::unchecked_unwrap_optional")
_FINDINGS: Final = ("raises", "trips", "first_call")
"""Attributes that evaluation adds."""
_ARITHMETIC: Final = {"aten::add": add, "aten::sub": sub, "aten::mul": mul}
_FOLDED: Final = (*_ARITHMETIC, "aten::append", "aten::__getitem__")
_REAL_ARITHMETIC: Final[dict[str, Callable[..., float]]] = {
    **_ARITHMETIC,
    **dict.fromkeys(["aten::lift_fresh_copy", "aten::detach_", "aten::detach"], float),
    "aten::div": truediv,
    "aten::neg": neg,
    "aten::pow": math.pow,
    "aten::sqrt": math.sqrt,
    "aten::rsub": lambda x, y: y - x,
    "aten::reciprocal": lambda x: 1 / x,
}
_MOST_UNROLLED: Final = 20_000
_DEEPEST: Final = 8
_MOST_ITEMS: Final = 10_000


class Step:
    __slots__ = ("arguments", "defaults", "kind", "module", "node", "value")

    def __init__(self, kind: str, module: Module, node: Node | None = None, value: Value | None = None) -> None:
        self.kind = kind
        """`conv2d`, `quantized::linear`, or `input` and `output`."""
        self.module = module
        self.node = node
        self.value = value
        """The parameter, for an input."""
        self.arguments: dict[str, Term] = {}
        self.defaults: dict[str, Term] = {}

    @property
    def origin(self) -> Node | Value | None:
        return self.node or self.value

    def __repr__(self) -> str:
        return f"<Step {self.kind} in {self.module.path or '(root)'}>"


class Result(NamedTuple):
    step: Step
    position: int


@dataclass(frozen=True, slots=True)
class Constant:
    """A tensor that is part of the code. Two are equal if they are stored alike."""

    digest: bytes
    tensor: Tensor = field(compare=False)


@dataclass(frozen=True, slots=True)
class Items:
    items: tuple[Term, ...]


Term = Hashable
"""A plain value, a `Result`, a `Weight`, a `Module`, a `Constant`, or `Items` of those."""


def leaves(term: Term) -> Iterator[Term]:
    pending = [term]
    while pending:
        term = pending.pop()
        if type(term) is Items:
            pending += reversed(term.items)
        else:
            yield term


def sources(step: Step) -> list[Result]:
    found: list[Result] = []
    for term in step.arguments.values():
        if type(term) is Result:
            found.append(term)
        elif type(term) is Items:
            found += [leaf for leaf in leaves(term) if type(leaf) is Result]
    return found


def live(steps: list[Step]) -> list[Step]:
    """Without those that nothing reads and that change nothing."""
    needed: set[Step] = set()
    pending = [step for step in steps if step.node is None or step.node.writes or step.node.role == "effect"]
    while pending:
        step = pending.pop()
        if step not in needed:
            needed.add(step)
            pending += [result.step for result in sources(step)]
    return [step for step in steps if step in needed]


class StepReader:
    def __init__(self, evaluation: Evaluation, inventory: Inventory, home: str, *, unrolls: bool) -> None:
        """`home` is the path that a free function's steps are filed under. A trace has its loops unrolled."""
        self._unrolls = unrolls
        self._inventory = inventory
        self._unrolled = 0
        self._home = home
        self._terms: dict[Value, Term] = {}
        self._defaults: dict[object, dict[str, Term]] = {}
        self._paths: dict[Call, str] = {}
        self.steps: list[Step] = []
        module = inventory.module(evaluation.module.path if evaluation.module else home)
        for position, value in enumerate(evaluation.parameters):
            step = Step("input", module, value=value)
            step.arguments["position"] = position
            self.steps.append(step)
            self._terms[value] = Result(step, 0)
        self._read(evaluation.graph, None)
        output = Step("output", module)
        returned = Items(tuple([self._term(value) for value in evaluation.graph.outputs]))
        output.arguments["value"] = Items(tuple(leaves(returned)))
        self.steps.append(output)

    def _read(self, block: Block, within: Result | None) -> None:
        for node in block.nodes:
            if node.role == "guard" and not node.outputs:
                continue
            if self._unrolls and self._fold_real(node):
                continue
            if len(node.outputs) == 1 and not node.writes and node.role != "effect" and self._is_no_step(node):
                continue
            if self._unrolls and (self._unroll(node, within) or self._fold(node, within)):
                continue
            step = Step(node.kind.removeprefix("aten::"), self._module_of(node), node)
            declared = node.schema.arguments if node.schema is not None else []
            for position, value in enumerate(node.inputs):
                name = declared[position].name if position < len(declared) else str(position)
                step.arguments[name] = self._term(value)
            if declared:
                if node.schema not in self._defaults:
                    given = [each for each in declared if each.default is not NO_DEFAULT]
                    self._defaults[node.schema] = {each.name: self._held(each.default, 0) for each in given}
                step.defaults = self._defaults[node.schema]
            if node.attributes:
                own = [(key, value) for key, value in node.attributes.items() if key not in _FINDINGS]
                step.arguments.update({key: self._held(value, 0) for key, value in own})
            if within is not None:
                step.arguments["within"] = within
            self.steps.append(step)
            self._read_blocks(step, node)
            for position, value in enumerate(node.outputs):
                self._terms[value] = Result(step, position)
            if node.writes and declared and declared[0].is_written and node.outputs and within is None:
                # A script goes on with the old name after `x.relu_()`, and a trace with the result.
                self._terms[node.inputs[0]] = Result(step, 0)

    def _module_of(self, node: Node) -> Module:
        if not self._unrolls or node.call is None:
            return self._inventory.module(node.module or self._home)
        if node.call not in self._paths:
            path = ""
            for call in node.call.chain():
                path = self._paths[call] = self._paths.get(call) or self._own_name(path, call)
        return self._inventory.module(self._paths[node.call] or self._home)

    def _own_name(self, caller: str, call: Call) -> str:
        """A trace calls a shared module by the last of its names. This is the one that it has under its caller."""
        modules, names = self._inventory.modules, call.path.split(".")
        if call.caller is not None and call.path == call.caller.path:
            return caller
        if caller and not call.path.startswith(f"{caller}.") and call.path in modules:
            for start in range(1, len(names)):
                twin = modules.get(".".join([caller, *names[start:]]))
                if twin is not None and self._inventory.could_be_one(twin, modules[call.path]):
                    return twin.path
        return call.path

    def _unroll(self, node: Node, within: Result | None) -> bool:
        trips = node.attributes.get("trips")
        if type(trips) is not int or self._unrolled + trips * len(node.blocks[0].nodes) > _MOST_UNROLLED:
            return False
        body = node.blocks[0]
        self._unrolled += trips * len(body.nodes)
        carried = [self._term(value) for value in node.inputs[2:]]
        for trip in range(trips):
            self._terms.update(zip(body.inputs, [trip, *carried], strict=True))
            self._read(body, within)
            carried = [self._term(value) for value in body.outputs[1:]]
        self._terms.update(zip(node.outputs, carried, strict=True))
        return True

    def _fold(self, node: Node, within: Result | None) -> bool:
        """What is known in each trip of a loop, though not in its body: sums of the counter, and lists being filled."""
        if node.kind not in _FOLDED or len(node.inputs) != 2 or len(node.outputs) != 1 or within is not None:
            return False
        first, second = [self._term(value) for value in node.inputs]
        term: Term
        if type(first) is int and type(second) is int and node.kind in _ARITHMETIC and abs(first) < _MOST_UNROLLED:
            term = _ARITHMETIC[node.kind](first, second)
        elif type(first) is Items and node.kind == "aten::append" and type(second) is Result:
            term = self._terms[node.inputs[0]] = Items((*first.items, second))
        elif type(first) is Items and type(second) is int and node.kind == "aten::__getitem__":
            if not -len(first.items) <= second < len(first.items):
                return False
            term = first.items[second]
        else:
            return False
        self._terms[node.outputs[0]] = term
        return True

    def _fold_real(self, node: Node) -> bool:
        """A trace works out `size ** -0.5` in float32 tensors of no dimensions, where a script has Python's number."""
        result = node.outputs[0].tensor if node.kind in _REAL_ARITHMETIC and node.schema is not None else None
        if node.schema is None or result is None or result.shape != () or result.dtype != "float32":
            return False
        given = {each.name: self._term(value) for each, value in zip(node.schema.arguments, node.inputs, strict=False)}
        if given.pop("alpha", 1) != 1 or not all([type(term) in (int, float) for term in given.values()]):
            return False
        try:
            self._terms[node.outputs[0]] = float(_REAL_ARITHMETIC[node.kind](*given.values()))
        except (ArithmeticError, ValueError):
            return False
        return True

    def _read_blocks(self, step: Step, node: Node) -> None:
        """A block's own values are results of its step too, at negative positions."""
        for number, block in enumerate(node.blocks):
            for position, value in enumerate(block.inputs):
                self._terms[value] = Result(step, -1 - len(node.blocks) - position)
            self._read(block, Result(step, -1 - number))
            step.arguments[f"block{number}"] = Items(tuple([self._term(value) for value in block.outputs]))

    def _is_no_step(self, node: Node) -> bool:
        """If so, its value has been given a term."""
        value = node.outputs[0]
        if value.saved is not None and not node.is_state_access:
            term = self._saved(value.saved)
        elif node.kind == "prim::Constant":
            term = self._held(node.attributes.get("value"), 0)
        elif node.kind == "prim::TensorLiteral":
            term = self._held(node.attributes["number"], 0)
        elif _is_plain(value.known, 0) or _is_number(value.tensor):
            term = self._held(value.known, 0)
        elif node.kind in _PACKING:
            term = Items(tuple([self._term(item) for item in node.inputs]))
            if not _is_shallow(term):
                return False
        elif node.kind in _CASTS:
            term = self._term(node.inputs[0])
        else:
            return False
        self._terms[value] = term
        return True

    def _term(self, value: Value) -> Term:
        if value in self._terms:
            return self._terms[value]
        return None if value.saved is None else self._saved(value.saved)

    def _saved(self, item: SavedItem) -> Term:
        weight = self._inventory.weights.get(plain_name(item.name))
        if weight is not None and weight.role != "attribute":
            return self._inventory.tied[weight.tensor.key]
        if isinstance(item.value, Instance) and item.value.type.is_module:
            return self._inventory.module(item.name)
        if isinstance(item.value, Instance) and item.value.type.is_native and item.name:
            return self._packed(item.name, item.value)
        return self._held(item.value, 0)

    def _packed(self, name: str, instance: Instance) -> Term:
        """Its weights are compared as weights, and the settings of a convolution here."""
        from jitscope.operators.rules.packed import read_packed

        packed = read_packed(instance)
        if packed is None:
            return self._held(instance, 0)
        weight: Weight | None = self._inventory.weights.get(plain_name(dotted(name, "weight")))
        return Items((weight, self._held(packed[2:], 0))) if packed.stride else weight

    def _held(self, value: object, depth: int) -> Term:
        if isinstance(value, _PLAIN):
            return "nan" if value != value else value
        if isinstance(value, AbstractTensor):
            return self._held(value.values[0], depth) if value.values else str(value)
        if isinstance(value, Tensor):
            weight = self._inventory.tied.get(value.key)
            if weight is not None and weight.role != "attribute":
                return weight
            is_number = not value.shape and value.has_data
            return self._held(value.tolist(), depth) if is_number else Constant(digest(value), value)
        if depth < _DEEPEST:
            if isinstance(value, Instance):
                value = list(value.attributes.values()) or [value.state]
            if isinstance(value, list | tuple | dict):
                items = value.items() if isinstance(value, dict) else value
                return Items(tuple([self._held(item, depth + 1) for item in items]))
        return type(value).__name__


def _is_plain(known: object, depth: int) -> bool:
    if isinstance(known, list | tuple):
        return len(known) > 0 and depth < _DEEPEST and all([_is_plain(item, depth + 1) for item in known])
    return isinstance(known, _PLAIN)


def _is_number(tensor: AbstractTensor | None) -> bool:
    values = tensor.values if tensor is not None and tensor.shape == () else None
    return values is not None and isinstance(values[0], int | float)


def _is_shallow(term: Items) -> bool:
    """Tuples of tuples can double at each level, or nest deeper than hashing them can go."""
    level: list[Term] = [term]
    for _ in range(_DEEPEST):
        level = [item for each in level if type(each) is Items for item in each.items]
        if len(level) > _MOST_ITEMS:
            return False
    return not level
