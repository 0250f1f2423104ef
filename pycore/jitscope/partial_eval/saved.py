"""Turns what a file holds, and the inputs that a user describes, into abstract values."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from jitscope.diagnostics import Error, shorten
from jitscope.dtypes import BY_NUMBER, INTEGER
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.ir.describe import item_type
from jitscope.ir.graph import SavedItem
from jitscope.ir.types import ClassType, Type
from jitscope.ir.values import EnumValue, Instance
from jitscope.model.attribute_writes import AttributeWrites
from jitscope.model.modules import dotted, module_tree, role_of
from jitscope.operators.rules.extremes import from_integers
from jitscope.partial_eval.domain.facts import as_state
from jitscope.partial_eval.domain.heap import StoppedError
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    Container,
    Contents,
    Dynamic,
    Literal,
    SavedObject,
    Slot,
    TensorValue,
    TupleValue,
    may_alias,
)

if TYPE_CHECKING:
    from jitscope.ir.graph import Value
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluator import Evaluator

_LONGEST_SPELLED_OUT: Final = 64
_MOST_INDICES: Final = 8192
"""An integer tensor of up to this many elements is read, because it may hold sizes or positions."""
_COUNTING_DTYPES: Final = frozenset([dtype.name for dtype in BY_NUMBER if dtype.category <= INTEGER])
_HELD_AS: Final[dict[str, type | tuple[type, ...]]] = {
    "Tensor": Tensor,
    "List": list,
    "Dict": dict,
    "int": int,
    "bool": int,
    "float": (int, float),
    "Scalar": (int, float, complex),
    "complex": (int, float, complex),
    "str": str,
    "Device": str,
    "Enum": EnumValue,
}


class _Place(NamedTuple):
    """Where the file holds a value. See `SavedItem` and `SavedObject`."""

    name: str
    route: str | None
    role: str

    def inner(self, key: object) -> _Place:
        route = None if self.route is None else dotted(self.route, key)
        return _Place(self.name and f"{self.name}.{key}", route, self.role)


_IN_CODE: Final = _Place("", None, "constant")


class SavedState:
    def __init__(self, model: Model, ev: Evaluator) -> None:
        self._ev = ev
        tree = module_tree(model) if model.root is not None else None
        self._writes = AttributeWrites(model, tree)
        self._modules = {m.instance: m for m in (tree.walk() if tree else ()) if m.same_as is None}
        self._loaded: dict[int, Any] = {}
        self.slots: list[Slot] = []
        self.is_forgotten = False
        """Code that was not followed has run, and may have written any attribute that can change."""

    @cached_property
    def has_gradients(self) -> bool:
        tensors = [info.value for module in self._modules.values() for info in module.tensors]
        return any([isinstance(tensor, Tensor) and tensor.requires_grad for tensor in tensors])

    def saved_object(self, instance: Instance, path: str, route: str | None) -> SavedObject:
        saved: SavedObject | None = self._loaded.get(id(instance))
        if saved is None:
            module = self._modules.get(instance)
            saved = self._loaded[id(instance)] = SavedObject(instance, module.path if module else path, route, module)
        return saved

    def attribute(self, owner: SavedObject, name: str, type_: Type) -> object:
        """The value of an attribute, or its `Slot` if it can change."""
        if name in owner.attributes:
            return owner.attributes[name]
        instance = owner.instance
        held = instance.attributes.get(name, UNKNOWN)
        place = _Place(
            dotted(owner.path, name), None if owner.route is None else dotted(owner.route, name), "attribute"
        )
        value: object
        if isinstance(held, Instance) and (held.type.is_module or held.type.is_native):
            # Quantized layers all have a setter for their packed weights, which are shown by name in any case.
            value = owner.attributes[name] = self._load(held, type_, place)
            return value
        is_state = self._writes.is_assigned(instance.type, name)
        if isinstance(held, Tensor):
            _check(held, type_, place)
            is_countable = held.dtype in _COUNTING_DTYPES and held.numel <= _MOST_INDICES and not is_state
            has_values = is_countable and not self._writes.is_mutated(instance.type, name)
            value = self._tensor(held, _Place(place.name, place.route, role_of(instance, name)), has_values)
        else:
            is_state = is_state or (isinstance(held, list | dict) and self._writes.is_mutated(instance.type, name))
            value = self._load(held, type_, place)
        if is_state:
            fact = UNKNOWN if self.is_forgotten else as_state(self._ev.know.fact(value, is_stored=True))
            value = Slot(fact, is_value=False)
            self.slots.append(value)
        owner.attributes[name] = value
        return value

    def slot(self, owner: SavedObject, name: str, type_: Type) -> Slot:
        current = self.attribute(owner, name, type_)
        if isinstance(current, Slot):
            return current
        slot = owner.attributes[name] = Slot(current, is_value=True)
        self.slots.append(slot)
        return slot

    def constant(self, held: object, type_: Type) -> object:
        """A constant of the code, or a result that was worked out."""
        return self._load(held, type_, _IN_CODE)

    def given(self, described: object, source: Value) -> object:
        """An input as `parse_input` describes it."""
        bind = self._ev.bind
        with self._ev.residual.in_prologue():
            if described is UNKNOWN:
                return bind.unknown(source)
            source.known = described
            if isinstance(described, AbstractTensor):
                tensor = bind.tensor(described, self._cast(source, types.TENSOR), self._ev.heap.allocate_lasting())
                tensor.born, source.storages = 0, tensor.storages
                return tensor
            if not isinstance(described, list | tuple | dict):
                return described if type(described) in CONSTANT_TYPES else bind.symbolic(described, source)
            type_ = _narrow(source.type, described)
            fields = type_.members.attributes if isinstance(type_, ClassType) else None
            whole = self._cast(source, type_)
        items = {}
        for key, item in described.items() if isinstance(described, dict) else enumerate(described):
            with self._ev.residual.in_prologue():
                declared = item_type(type_, key) if fields is None else fields[str(key)]
                part = bind.part(whole, key, declared, f"{source.name}[{key!r}]")
            items[key] = self.given(item, part)
        value = self._assemble(described, items, type_, is_lasting=True)
        if isinstance(value, Container):
            value.kind = value.kind if fields is None else "object"
            value.is_shared, value.definition, value.name = True, whole, source.name
            source.storages = whole.storages = value.storages
        return value

    def _cast(self, value: Value, type_: Type) -> Value:
        if value.type is type_:
            return value
        return self._ev.residual.synthesize("prim::unchecked_cast", [value]).add_output(type_, value.name)

    def _load(self, held: object, type_: Type, place: _Place, depth: int = 0) -> object:
        _check(held, type_, place)
        if type(held) in CONSTANT_TYPES:
            return float(held) if type(held) is int and type_ is types.FLOAT else held
        if isinstance(held, Tensor):
            has_values = place.role == "constant" and (not held.shape or held.dtype in _COUNTING_DTYPES)
            return self._tensor(held, place, has_values and held.numel <= _MOST_INDICES)
        if isinstance(held, Instance):
            return (
                self._native(held, place) if held.type.is_native else self.saved_object(held, place.name, place.route)
            )
        if not isinstance(held, list | tuple | dict) or depth > types.MAX_TYPE_DEPTH:
            return self._unknown(held, type_, place)
        if place.name and id(held) in self._loaded:
            return self._loaded[id(held)]
        type_ = _narrow(type_, held)
        if isinstance(held, dict) and not all([type(key) in CONSTANT_TYPES for key in held]):
            return self._unknown(held, type_, place)
        if place.name:
            self._loaded[id(held)] = self._unknown(held, type_, place)  # It may hold itself.
        items = {}
        for key, item in held.items() if isinstance(held, dict) else enumerate(held):
            is_plain = type(item) is int and type_ is types.INT_LIST
            items[key] = item if is_plain else self._load(item, item_type(type_, key), place.inner(key), depth + 1)
        value = self._assemble(held, items, type_, is_lasting=bool(place.name))
        if place.name:
            self._loaded[id(held)] = value
            if isinstance(value, Container):
                value.is_shared = True
                if len(held) > _LONGEST_SPELLED_OUT:
                    value.definition = self._source(held, type_, place)
        return value

    def _source(self, held: object, type_: Type, place: _Place) -> Value:
        return self._ev.materialize.saved(SavedItem(place.name, place.role, held), place.route, type_)

    def _unknown(self, held: object, type_: Type, place: _Place) -> object:
        with self._ev.residual.in_prologue():
            return self._ev.bind.unknown(self._source(held, type_, place))

    def _assemble(self, like: object, items: dict[Any, object], type_: Type, *, is_lasting: bool) -> object:
        if isinstance(like, tuple):
            return TupleValue(type_, list(items.values()))
        heap = self._ev.heap
        kind = "list" if isinstance(like, list) else "dict"
        contents = Contents(list(items.values()) if kind == "list" else items, UNKNOWN, None)
        storages = heap.allocate_lasting() if is_lasting else heap.allocate()
        return Container(kind, type_, contents, 0 if is_lasting else heap.time, storages)

    def _tensor(self, tensor: Tensor, place: _Place, has_values: bool) -> TensorValue:
        first: TensorValue | None = self._loaded.get(id(tensor))
        if first is not None and place.role == "constant":
            return first
        storages = first.storages if first else self._ev.heap.allocate_lasting()
        info = first.state.info if first else _describe(tensor, has_values)
        if place.role == "constant" and not tensor.shape and info.values is not None:
            made = TensorValue(info, Literal(info.values[0], tensor.dtype), 0, storages)
        else:
            made = self._ev.bind.tensor(info, self._source(tensor, types.TENSOR, place), storages)
            made.born = 0
        if first is None:
            self._loaded[id(tensor)] = made
        else:
            may_alias(made, first)  # A tied weight keeps each of its names, but is one object.
        return made

    def _native(self, instance: Instance, place: _Place) -> Dynamic:
        from jitscope.operators.rules.packed import read_packed

        packed = read_packed(instance)
        value = Dynamic(
            instance.type, self._source(instance, instance.type, place._replace(role="packed" if packed else "object"))
        )
        value.packed, value.source.known = packed, packed or UNKNOWN
        return value


def _check(held: object, type_: Type, place: _Place) -> None:
    """Nothing else makes a file's saved values agree with the types that its code declares for them."""
    if place.name and held is not UNKNOWN and not _fits(held, type_):
        found = held.type.annotation if isinstance(held, Instance) else type(held).__name__
        raise StoppedError(f"{shorten(place.name)} is declared as {shorten(type_.annotation)} but holds {found}")


def _fits(held: object, type_: Type) -> bool:
    """Looks at the outermost level only."""
    kind = type_.kind
    if kind in ("Optional", "Union"):
        return (held is None and kind == "Optional") or any([_fits(held, option) for option in type_.args])
    if kind == "Tuple":
        return isinstance(held, tuple) and len(held) == len(type_.args)
    if kind in ("Class", "Interface"):
        return isinstance(held, Instance)
    # A traced module declares the bias that it lacks as a tensor.
    return isinstance(held, _HELD_AS.get(kind, object)) or (held is None and kind == "Tensor")


def _narrow(type_: Type, held: list[Any] | tuple[Any, ...] | dict[Any, Any]) -> Type:
    """The type of a container that is held under a wider type."""
    kind = "List" if isinstance(held, list) else "Dict" if isinstance(held, dict) else "Tuple"
    kinds = (kind, "Class") if kind == "Dict" else (kind,)  # An object is described as a dict.
    options = [option for option in (type_, *type_.args) if option.kind in kinds]
    if type_.kind in kinds or (len(options) == 1 and type_.kind in ("Optional", "Union")):
        return options[0]
    if kind == "Tuple":
        return types.tuple_of([types.ANY] * len(held))
    return types.list_of(types.ANY) if kind == "List" else types.dict_of(types.ANY, types.ANY)


def _describe(tensor: Tensor, has_values: bool) -> AbstractTensor:
    if has_values and not tensor.dtype.startswith(("complex", "q")):
        with suppress(Error):
            values: list[Any] = tensor.flat()
            if tensor.shape and tensor.dtype != "bool":
                return from_integers(tensor.dtype, tensor.shape, values)
            return AbstractTensor(tensor.dtype, tensor.shape, values)
    return AbstractTensor(tensor.dtype, tensor.shape)
