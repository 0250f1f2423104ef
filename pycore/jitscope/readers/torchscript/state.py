"""Gives the inert objects of a pickle their classes."""

from __future__ import annotations

from jitscope.diagnostics import Error
from jitscope.formats.pickle.objects import PickledObject
from jitscope.frontend.saved.definitions import SavedUnit
from jitscope.ir.types import ClassType, EnumType
from jitscope.ir.values import EnumValue, Instance
from jitscope.nesting import deep_recursion
from jitscope.readers.torchscript.set_state import SetState

_NESTED = (PickledObject, list, tuple, dict)


class StateReader:
    def __init__(self, unit: SavedUnit) -> None:
        self._unit = unit
        self._set_state = SetState()
        self._restored: dict[int, tuple[object, object]] = {}
        """By the `id` of the saved value, which is kept alive so that its `id` is not reused."""
        self._open: set[int] = set()

    def restore(self, value: object) -> object:
        with deep_recursion():
            return self._value(value)

    def _value(self, value: object) -> object:
        if not isinstance(value, _NESTED):
            return value
        key = id(value)
        if key not in self._restored:
            if key in self._open:
                raise Error("the saved state holds itself, which PyTorch never writes")
            self._open.add(key)
            self._restored[key] = value, self._nested(value)
            self._open.remove(key)
        return self._restored[key][1]

    def _nested(self, value: PickledObject | list[object] | tuple[object, ...] | dict[object, object]) -> object:
        if isinstance(value, PickledObject):
            return self._object(value)
        if isinstance(value, dict):
            return {key: self._value(item) for key, item in value.items()}
        items = [self._value(item) for item in value]
        return items if isinstance(value, list) else tuple(items)

    def _object(self, pickled: PickledObject) -> object:
        type_ = self._unit.type_named(pickled.name)
        if isinstance(type_, EnumType):
            for name, member in type_.members.items():
                if (member,) == tuple(pickled.args):
                    return EnumValue(type_, name)
            raise Error(f"the saved state holds a value that {type_.name} does not have")
        state = self._value(pickled.state)
        if not isinstance(type_, ClassType):
            self._unit.warn(f"the archive has no code for the class {pickled.name}")
            return Instance(ClassType(pickled.name, is_native=True), {}, state)
        instance = Instance(type_, {}, state)
        self.initialize(instance)
        return instance

    def initialize(self, instance: Instance) -> None:
        """Turn what was saved of an object into its attributes."""
        type_, state = instance.type, instance.state
        if "__setstate__" in type_.members.methods:
            try:
                self._set_state.restore(instance)
            except Error as error:
                self._unit.warn(
                    f"some attributes of {type_.name} are unknown, as its __setstate__ was cut short: {error}"
                )
        elif not type_.is_native:
            if not isinstance(state, dict):
                raise Error(f"the saved state of {type_.name} is not a table of attributes")
            instance.attributes = {name: item for name, item in state.items() if isinstance(name, str)}
            instance.state = None
