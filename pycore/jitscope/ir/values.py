"""Run-time values that Python has no type for. Constants and saved state are made of these,
of tensors, and of plain None, bool, int, float, complex, str, list, tuple and dict."""

from __future__ import annotations

from typing import NamedTuple

from jitscope.ir.types import ClassType, EnumType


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


class TensorSpec(NamedTuple):
    """A dtype and shape that a file records for a value. A symbolic size is its expression's text."""

    dtype: str
    shape: tuple[int | str, ...]
