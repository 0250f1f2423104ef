"""Run-time values that Python has no type for. Constants and saved state are made of these,
of tensors, and of plain None, bool, int, float, complex, str, list, tuple and dict."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from jitscope.ir import types as t
from jitscope.ir.subtyping import join
from jitscope.ir.types import ClassType, EnumType, NamedTupleType


class Device(str):
    """A device by its name: `cpu`, `cuda:0`."""

    __slots__ = ()


class EnumValue:
    __slots__ = ("name", "type", "value")

    def __init__(self, type_: EnumType, name: str) -> None:
        self.type = type_
        self.name = name
        self.value = type_.members[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EnumValue) and (self.type, self.name) == (other.type, other.name)

    def __hash__(self) -> int:
        return hash(self.name)


class Instance:
    """A saved module or object.

    An object of a C++ class has no attributes: `state` holds what its `__getstate__` gave.
    """

    __slots__ = ("attributes", "state", "type")

    def __init__(self, type_: ClassType, attributes: dict[str, object], state: object = None) -> None:
        self.type = type_
        self.attributes = attributes
        self.state = state


class NamedTupleValue(tuple[object, ...]):
    type: NamedTupleType

    def __new__(cls, type_: NamedTupleType, items: Iterable[object]) -> NamedTupleValue:
        value = super().__new__(cls, items)
        value.type = type_
        return value


class RandomGenerator(NamedTuple):
    device: str
    seed: int


_PLAIN_TYPES: dict[type, t.Type] = {
    type(None): t.NONE,
    bool: t.BOOL,
    int: t.INT,
    float: t.FLOAT,
    complex: t.COMPLEX,
    str: t.STR,
    Device: t.DEVICE,
    RandomGenerator: t.GENERATOR,
}


def type_of(value: object) -> t.Type:
    """The type of a constant. An empty container is one of tensors, and any other object is a tensor."""
    plain = _PLAIN_TYPES.get(type(value))
    if plain is not None:
        return plain
    if isinstance(value, EnumValue | Instance | NamedTupleValue):
        return value.type
    if isinstance(value, tuple):
        return t.tuple_of([type_of(item) for item in value])
    if isinstance(value, list):
        return t.list_of(join([type_of(item) for item in value] or [t.TENSOR]))
    if isinstance(value, dict):
        keys, items = [type_of(key) for key in value], [type_of(item) for item in value.values()]
        return t.dict_of(join(keys or [t.STR]), join(items or [t.TENSOR]))
    return t.TENSOR
