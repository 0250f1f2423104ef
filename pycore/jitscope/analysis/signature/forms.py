"""The forms that a function's arguments may take: containers and plain values, with a `Leaf` for each tensor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Final, TypeAlias

from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.describe import literal
from jitscope.ir.graph import constant_value, is_constant
from jitscope.ir.schema import NO_DEFAULT
from jitscope.ir.types import ClassType, EnumType
from jitscope.ir.values import Device, EnumValue
from jitscope.model.inputs import from_saved, parameters_of
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.ir.graph import Graph, Value
    from jitscope.ir.types import Type

_MOST_OPTIONS: Final = 8
_MOST_KEYS: Final = 64
_DEEPEST: Final = 6
_LIST_LENGTHS: Final = (1, 2, 3, 4, 5)
_USUAL: Final[dict[str, list[object]]] = {
    "int": [1, 2, 0],
    "Scalar": [1],
    "float": [1.0, 0.5],
    "complex": [1j],
    "bool": [False, True],
    "str": ["text"],
    "Device": [Device("cpu")],
    "NoneType": [None],
}
_COMPARISONS: Final = ("aten::eq", "aten::ne", "aten::__contains__", "aten::__getitem__", "aten::get", "aten::index")

Form: TypeAlias = list[object]
"""One value for each parameter."""


class Leaf:
    """A tensor among the arguments. `label` says where: `batch['ids']`."""

    __slots__ = ("label", "recorded")

    def __init__(self, label: str, recorded: AbstractTensor | None = None) -> None:
        self.label = label
        self.recorded = recorded


def mapped(value: object, change: Callable[[object], object]) -> object:
    """The same containers around changed items."""
    if isinstance(value, dict):
        return {key: mapped(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [mapped(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value)


def flattened(value: object) -> list[object]:
    found: list[object] = []
    mapped(value, found.append)
    return found


def leaves_of(form: Form) -> list[Leaf]:
    return [item for item in flattened(form) if isinstance(item, Leaf)]


def _recorded(value: object, label: str) -> object:
    if isinstance(value, dict):
        return {key: _recorded(item, f"{label}[{literal(key)}]") for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_recorded(item, f"{label}[{index}]") for index, item in enumerate(value)]
        return items if isinstance(value, list) else tuple(items)
    return Leaf(label, value) if isinstance(value, AbstractTensor) else 2 if isinstance(value, Formula) else value


class Forms:
    """`probe` gives the residual graph with nothing known. It is only asked for if a plain value or a key is needed."""

    def __init__(self, function: Function, recorded: list[object], probe: Callable[[], Graph]) -> None:
        self._probe = probe
        self.parameters = parameters_of(function)
        self.tested: set[str] = set()
        """The parameters whose options are the constants that the code compares them with."""
        self._options: list[list[object]] = []
        for index, parameter in enumerate(self.parameters):
            if index < len(recorded):
                options = [_recorded(recorded[index], parameter.name)]
            elif parameter.default is not NO_DEFAULT:
                options = [from_saved(parameter.default)]
            else:
                options = self._of_type(parameter.type, parameter.name, 0, index - len(self.parameters))
            self._options.append(options[:_MOST_OPTIONS])

    def candidates(self) -> Iterator[Form]:
        """The likeliest, then each that differs from it in one parameter, then all varied in step."""
        first = [options[0] for options in self._options]
        yield first
        for index, options in enumerate(self._options):
            for option in options[1:]:
                yield [*first[:index], option, *first[index + 1 :]]
        for step in range(1, _MOST_OPTIONS) if sum([len(options) > 1 for options in self._options]) > 1 else ():
            yield [options[min(step, len(options) - 1)] for options in self._options]

    def alternatives(self, form: Form) -> Iterator[Form]:
        """The same form with each other value that the code tests a parameter against."""
        for index, (parameter, options) in enumerate(zip(self.parameters, self._options, strict=True)):
            if parameter.name in self.tested:
                yield from [[*form[:index], option, *form[index + 1 :]] for option in options if option != form[index]]

    def _of_type(self, type_: Type, label: str, depth: int, position: int | None = None) -> list[object]:
        kind = type_.kind
        if kind in ("Tensor", "Any", "Unknown"):
            return [Leaf(label)]
        if isinstance(type_, EnumType):
            return [EnumValue(type_, name) for name in type_.members] or [UNKNOWN]
        if kind in _USUAL:
            tested = [] if position is None or kind not in ("int", "str") else self._compared_with(position, type_)
            self.tested.update([label] * bool(tested))
            return tested or _USUAL[kind]
        if depth > _DEEPEST:
            return [UNKNOWN]
        if kind in ("Optional", "Union"):
            inner = [option for arg in type_.args for option in self._of_type(arg, label, depth + 1, position)]
            # A function's only argument is there to be given.
            return inner if kind == "Union" else [*inner, None] if len(self.parameters) == 1 else [None, *inner]
        if kind == "List":
            return [[self._first(type_.args[0], f"{label}[{i}]", depth) for i in range(n)] for n in _LIST_LENGTHS]
        if kind == "Tuple":
            return [tuple([self._first(arg, f"{label}[{i}]", depth) for i, arg in enumerate(type_.args)])]
        if kind == "Dict":
            keys = self._keys.get(type_) or {self._first(type_.args[0], label, depth): None}
            keys = dict.fromkeys(list(keys)[:_MOST_KEYS])
            return _in_step({key: self._of_type(type_.args[1], f"{label}[{literal(key)}]", depth + 1) for key in keys})
        if isinstance(type_, ClassType) and kind == "Class" and not (type_.is_module or type_.is_native):
            fields = type_.members.attributes
            return _in_step(
                {name: self._of_type(field, f"{label}.{name}", depth + 1) for name, field in fields.items()}
            )
        return [UNKNOWN]

    def _first(self, type_: Type, label: str, depth: int) -> object:
        return self._of_type(type_, label, depth + 1)[0]

    @cached_property
    def _graph(self) -> Graph:
        return self._probe()

    @cached_property
    def _keys(self) -> dict[Type, dict[object, None]]:
        """The constant keys that are looked up in each type of dict, less those that the code has put there."""
        found: dict[Type, dict[object, None]] = {}
        written: set[tuple[Type, object]] = set()
        for node in self._graph.walk():
            if len(node.inputs) > 1 and node.inputs[0].type.kind == "Dict" and is_constant(node.inputs[1]):
                entry = (node.inputs[0].type, constant_value(node.inputs[1]))
                if node.kind == "aten::_set_item":
                    written.add(entry)
                elif node.kind in (*_COMPARISONS, "aten::pop") and entry not in written:
                    found.setdefault(entry[0], {})[entry[1]] = None
        return found

    def _compared_with(self, position: int, type_: Type) -> list[object]:
        same = {self._graph.inputs[position]}
        found: list[object] = []
        for _ in range(2):  # What leaves a branch is met before the branch's own nodes.
            for node in self._graph.walk():
                for block in node.blocks if node.kind == "prim::If" else ():
                    same.update([to for source, to in zip(block.outputs, node.outputs, strict=True) if source in same])
                if same.isdisjoint(node.inputs):
                    continue
                if node.kind == "prim::unchecked_cast":
                    same.update(node.outputs)
                elif node.kind in _COMPARISONS:
                    found += [constant for value in node.inputs for constant in _constants(value, node.kind)]
        return list(dict.fromkeys([value for value in found if type(value).__name__ == type_.kind]))


def _in_step(options: dict[object, list[object]]) -> list[object]:
    """Dicts of the first option for every key; then of the second, for every key and for each alone; and so on."""
    first = {key: each[0] for key, each in options.items()}
    found = [first]
    for step in range(1, min(_MOST_OPTIONS, max([len(each) for each in options.values()], default=1))):
        later = {key: each[min(step, len(each) - 1)] for key, each in options.items()}
        varied = [key for key, each in options.items() if step < len(each)]
        found += [later, *[{**first, key: later[key]} for key in varied if len(varied) > 1]]
    return list(found)


def _constants(value: Value, user: str) -> list[object]:
    """The value itself, the items that are searched, or the keys that are looked up."""
    node, is_lookup = value.node, user in ("aten::__getitem__", "aten::get")
    if node is not None and node.kind == "prim::DictConstruct":
        return [constant_value(key) for key in node.inputs[::2]]
    if node is not None and node.kind == "prim::ListConstruct":
        return [] if is_lookup else [constant_value(item) for item in node.inputs]
    held = constant_value(value) if value.saved is None else value.saved.value
    return (
        list(held) if isinstance(held, dict) else [] if is_lookup else list(held) if isinstance(held, list) else [held]
    )
