"""Turns what a file holds, and the inputs that a user describes, into values of the evaluator."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.facts import as_state
from jitscope.analysis.heap import Heap
from jitscope.analysis.operands import Constant, Weight
from jitscope.analysis.values import CONSTANT_TYPES, Container, Contents, Dynamic, Record, Saved, Slot, TensorValue
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types
from jitscope.ir.abstract import MAX_VALUES, UNKNOWN, AbstractTensor
from jitscope.ir.types import Type
from jitscope.ir.values import EnumValue, Instance
from jitscope.model.attribute_writes import Writes
from jitscope.model.modules import dotted, module_tree, role_of

if TYPE_CHECKING:
    from jitscope.model.model import Model

_LONGEST_SPELLED_OUT: Final = 64
_COUNTING_DTYPES: Final = frozenset(["bool", "uint8", "int8", "int16", "int32", "int64"])


class SavedState:
    def __init__(self, model: Model, heap: Heap) -> None:
        self.heap = heap
        self.tree = module_tree(model) if model.root is not None else None
        self.writes = Writes(model, self.tree)
        self.modules = {m.instance: m for m in (self.tree.walk() if self.tree else ()) if m.same_as is None}
        self.slots: list[Slot] = []
        self.is_forgotten = False
        """Code that was not followed has run, and may have written any attribute that can change."""
        self._known: dict[int, Any] = {}

    @cached_property
    def has_gradients(self) -> bool:
        tensors = [info.value for module in self.modules.values() for info in module.tensors]
        return any([isinstance(tensor, Tensor) and tensor.requires_grad for tensor in tensors])

    def object(self, instance: Instance, path: str) -> Saved:
        saved: Saved | None = self._known.get(id(instance))
        if saved is None:
            module = self.modules.get(instance)
            saved = self._known[id(instance)] = Saved(instance, module.path if module else path, module)
        return saved

    def attribute(self, owner: Saved, name: str, type_: Type) -> Any:
        """The value of an attribute, or its `Slot` if it can change."""
        if name in owner.attributes:
            return owner.attributes[name]
        instance = owner.instance
        held = instance.attributes.get(name, UNKNOWN)
        path = dotted(owner.path, name)
        if isinstance(held, Instance) and (held.type.is_module or held.type.is_native):
            # Quantized layers all have a setter for their packed weights, which are shown by name in any case.
            value = owner.attributes[name] = self.load(held, type_, path, "attribute")
            return value
        is_state = self.writes.is_assigned(instance.type, name)
        if isinstance(held, Tensor):
            is_countable = held.dtype in _COUNTING_DTYPES and held.numel <= MAX_VALUES and not is_state
            has_values = is_countable and not self.writes.is_mutated(instance.type, name)
            value = self._tensor(held, path, role_of(instance, name), has_values)
        else:
            is_state = is_state or (isinstance(held, list | dict) and self.writes.is_mutated(instance.type, name))
            value = self.load(held, type_, path, "attribute")
        if is_state:
            value = Slot(UNKNOWN if self.is_forgotten else as_state(self.heap.fact(value, is_stored=True)), False)
            self.slots.append(value)
        owner.attributes[name] = value
        return value

    def slot(self, owner: Saved, name: str, type_: Type) -> Slot:
        current = self.attribute(owner, name, type_)
        if isinstance(current, Slot):
            return current
        slot = owner.attributes[name] = Slot(current, True)
        self.slots.append(slot)
        return slot

    def load(self, held: Any, type_: Type, name: str, role: str, depth: int = 0) -> Any:
        """A value of the file. An attribute has a `name`; a constant of the code has none."""
        if type(held) in CONSTANT_TYPES:
            return held
        if isinstance(held, Tensor):
            has_values = role == "constant" and (not held.shape or held.dtype in _COUNTING_DTYPES)
            return self._tensor(held, name, role, has_values and held.numel <= MAX_VALUES)
        if isinstance(held, Instance):
            return self._native(held, name) if held.type.is_native else self.object(held, name)
        if not isinstance(held, list | tuple | dict) or depth > types.MAX_TYPE_DEPTH:
            return self.heap.unknown(type_, Weight(name, role, held, None))
        if name and id(held) in self._known:
            return self._known[id(held)]
        type_ = _narrow(type_, held)
        if name:
            self._known[id(held)] = self.heap.unknown(type_, Weight(name, role, held, None))  # It may hold itself.
        items = held.items() if isinstance(held, dict) else enumerate(held)
        if isinstance(held, dict) and not all([type(key) in CONSTANT_TYPES for key in held]):
            return self.heap.unknown(type_, Weight(name, role, held, None))
        loaded = {
            key: item
            if type(item) in CONSTANT_TYPES
            else self.load(item, _item_type(type_, key), name and f"{name}.{key}", role, depth + 1)
            for key, item in items
        }
        value = self._assemble(held, loaded, type_, 0 if name else self.heap.time)
        if name:
            self._known[id(held)] = value
            if isinstance(value, Container):
                value.is_shared = True
                value.saved = Weight(name, role, held, None) if len(held) > _LONGEST_SPELLED_OUT else None
        return value

    def given(self, described: Any, type_: Type, name: str) -> Any:
        """An input as `parse_input` describes it."""
        heap = self.heap
        if described is UNKNOWN:
            return heap.unknown(type_, heap.wire(name, type_))
        if isinstance(described, AbstractTensor):
            return TensorValue(described, heap.wire(name, types.TENSOR, described), 0)
        if not isinstance(described, list | tuple | dict):
            return described
        type_ = _narrow(type_, described)
        items = described.items() if isinstance(described, dict) else enumerate(described)
        loaded = {key: self.given(item, _item_type(type_, key), f"{name}[{key!r}]") for key, item in items}
        value = self._assemble(described, loaded, type_, 0)
        if isinstance(value, Container):
            value.is_shared = True
        return value

    def _assemble(self, like: Any, items: dict[Any, Any], type_: Type, born: int) -> Record | Container:
        if isinstance(like, tuple):
            return Record(type_, list(items.values()))
        if isinstance(like, list):
            return Container("list", type_, Contents(list(items.values()), UNKNOWN, None), born)
        return Container("dict", type_, Contents(items, UNKNOWN, None), born)

    def _tensor(self, tensor: Tensor, name: str, role: str, has_values: bool) -> TensorValue:
        value: TensorValue | None = self._known.get(id(tensor))
        if value is not None and isinstance(source := value.state[1], Weight) and source.name in (name, ""):
            return value
        info = AbstractTensor(tensor.dtype, tensor.shape, _read_values(tensor) if has_values else None)
        if role == "constant" and not tensor.shape and info.values is not None:
            made = TensorValue(info, Constant(info.values[0], tensor.dtype), 0)
        else:
            made = TensorValue(info, Weight(name, role, tensor, info), 0)
        if value is None:
            self._known[id(tensor)] = made
        elif role != "constant":
            # A tied weight keeps each of its names, but is one object.
            twin = self.heap.value(self.heap.fact(value), types.TENSOR, made.state[1])
            assert isinstance(twin, TensorValue)
            twin.born = 0
            return twin
        else:
            return value
        return made

    def _native(self, instance: Instance, name: str) -> Dynamic:
        from jitscope.operators.rules.packed import read_packed

        packed = read_packed(instance)
        weight = Weight(name, "packed" if packed else "object", instance, packed.weights[0] if packed else None)
        value = Dynamic(instance.type, weight)
        value.packed = packed
        return value


def type_of(value: Any) -> Type | None:
    """The type that a value has when the code runs, if that is known."""
    if isinstance(value, TensorValue):
        return types.TENSOR
    if isinstance(value, Saved):
        return value.instance.type
    if isinstance(value, Dynamic | Container | Record | EnumValue):
        is_open = any([word in value.type.text for word in ("Any", "Unknown")])
        return None if is_open or value.type.kind in ("Optional", "Union", "Scalar", "Interface") else value.type
    plain = {"NoneType": types.NONE, "bool": types.BOOL, "int": types.INT, "float": types.FLOAT, "str": types.STR}
    return {**plain, "complex": types.COMPLEX, "Device": types.DEVICE}.get(type(value).__name__)


def _narrow(type_: Type, held: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> Type:
    """The type of a container that is held under a wider type."""
    kind = "List" if isinstance(held, list) else "Dict" if isinstance(held, dict) else "Tuple"
    options = [option for option in (type_, *type_.args) if option.kind == kind]
    if type_.kind == kind or (len(options) == 1 and type_.kind in ("Optional", "Union")):
        return options[0]
    if kind == "Tuple":
        return types.tuple_of([types.ANY] * len(held))
    return types.list_of(types.ANY) if kind == "List" else types.dict_of(types.ANY, types.ANY)


def _item_type(type_: Type, key: Any) -> Type:
    if type_.kind != "Tuple":
        return type_.args[-1]
    item: Type = type_.args[key] if key < len(type_.args) else types.ANY
    return item


def _read_values(tensor: Tensor) -> list[Any] | None:
    if tensor.dtype.startswith(("complex", "q")):
        return None
    try:
        return tensor.flat()
    except Error:
        return None
