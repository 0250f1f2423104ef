"""The attributes of tensors, and the primitives with which the library makes them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Final

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.values import Device
from jitscope.readers.eager.python import calls, containers, objects, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    NUMBERS,
    Bound,
    Descriptor,
    ElementType,
    Native,
    Opaque,
    Term,
    Traced,
    find,
    has_spread,
    is_tensor,
    plain,
)
from jitscope.readers.eager.tracing import indexing, numbers, operators

_PROPERTIES: Final = {"T": "numpy_T", "mT": "mT", "H": "matrix_H", "mH": "mH", "real": "real", "imag": "imag"}
_OF_DICTS: Final = ("items", "keys", "get", "pop", "update")
"""Operators that are no methods of a tensor."""


def attribute(vm: Machine, tensor: Traced, name: str) -> Term:
    if tensor.type is t.DEVICE:
        return objects.lookup(vm, Device("cpu"), name)
    if tensor.type is t.STR and name == "encode":
        return Native(name, lambda vm: tensor)  # TorchScript's strings are bytes already.
    if tensor.type not in (t.TENSOR, t.OPTIONAL_TENSOR):
        if name == "is_floating_point" or tensor.type not in t.NUMBERS:
            raise vm.unsupported(f"'{name}' of this value is known only when the model runs")
        return MISSING
    match name:
        case "shape":
            return indexing.size(vm, tensor)
        case "size":
            return Bound(Native(name, indexing.size), tensor)
        case "dtype":
            dtype = tensor.info.dtype
            return operators.element_type(dtype) if dtype else operators.apply(vm, "prim::dtype", [tensor])
        case "device":
            return Device("cpu") if vm.trace is None else operators.apply(vm, "prim::device", [tensor])
        case "requires_grad":
            return tensor.requires_grad
    if name in _PROPERTIES:
        return operators.apply(vm, f"aten::{_PROPERTIES[name]}", [tensor])
    found = find(vm.library("torch", "Tensor"), name)
    if type(found) is Descriptor:
        return calls.call(vm, found.function, [tensor])
    if found is MISSING and name not in _OF_DICTS:
        found = operators.named(f"aten::{name}")
    if found is MISSING and tensor.value is not None and tensor.value.node and tensor.value.node.is_unknown:
        raise vm.unsupported(f"'{name}' is asked of the result of code that is not read, which is taken to be a tensor")
    return found if found is MISSING or found is None or type(found) is bool else Bound(found, tensor)


def set_attribute(vm: Machine, tensor: Traced, name: str, value: Term) -> None:
    if name == "requires_grad" and vm.trace is None:
        tensor.requires_grad = value is True
    elif name == "data" and is_tensor(value):
        if vm.trace is not None:
            operators.apply(vm, "aten::copy_", [tensor, value])
        elif value.info.shape is not None:
            tensor.info, tensor.numbers = AbstractTensor(value.info.dtype, value.info.shape), None


def duplicate(tensor: Traced) -> Traced:
    return replace(tensor, saved=None, info=AbstractTensor(tensor.info.dtype, tensor.info.shape, tensor.info.values))


def _checked(vm: Machine, value: Term) -> Traced:
    if not is_tensor(value):
        if type(value) is Opaque:
            raise vm.unsupported(f"this tensor comes from {value.name}, whose package is not read")
        raise vm.error("TypeError", f"a tensor is needed here, not {text.type_name(value)}")
    tensor: Traced = value
    return tensor


def _parameter(vm: Machine, data: Term, requires_grad: Term) -> Traced:
    """Its values are dropped: training changes them."""
    tensor = _checked(vm, data)
    info = AbstractTensor(tensor.info.dtype, tensor.info.shape)
    return Traced(t.TENSOR, tensor.value, info, is_parameter=True, requires_grad=requires_grad is True)


def _retype(vm: Machine, tensor: Term, dtype: Term) -> None:
    if type(dtype) is ElementType:
        tensor.info = AbstractTensor(dtype.name, _checked(vm, tensor).info.shape)


def _elements(vm: Machine, tensor: Term) -> Term:
    return vm.new(numbers.elements(_checked(vm, tensor)))


def _with_numbers(vm: Machine, tensor: Term, values: Term) -> Term:
    items = containers.items(vm, values) if values is not None and vm.trace is None else [None]
    if is_tensor(tensor) and all([type(item) in (int, float, bool) for item in items]):
        tensor.numbers = items
    return tensor


def _from_nested(vm: Machine, data: Term, dtype: Term) -> Term:
    """A tensor of nested lists of plain numbers. None for anything else, which the operator takes."""
    shape: list[int] = []
    level = [data]
    while level and all([type(plain(item)) in (list, tuple, range) for item in level]):
        vm.descend(len(shape))
        rows = [containers.spread(vm, item) for item in level]
        if len({len(row) for row in rows}) > 1:
            raise vm.error("ValueError", "the rows of a tensor must be of one length")
        shape.append(len(rows[0]))
        level = [numbers.known(vm, item) for row in rows for item in row]
    kinds = {type(item) for item in level}
    if vm.trace is not None and len(shape) < 2 and type(data) is not range:
        return None
    if has_spread(level) or not (kinds <= set(NUMBERS) or vm.trace is None):
        return None
    inferred = "bool" if kinds == {bool} else "int64" if kinds and kinds <= {int, bool} else "float32"
    name = dtype.name if type(dtype) is ElementType else inferred
    if any([is_tensor(item) and item.info.shape != () for item in level]):
        return None
    is_exact = name == inferred and name != "float32" and all([abs(item) < 1 << 63 for item in level])
    made = Traced(t.TENSOR, None, AbstractTensor(name, tuple(shape), level if is_exact else None))
    if len(shape) < 2 and kinds <= {int, float} and name.startswith("float"):
        made.numbers = [vm.host(float, item) for item in level]
    return made


def _saved_names(vm: Machine) -> list[str] | None:
    vm.spend(len(vm.weights or ()))
    return None if vm.weights is None else vm.new(list(vm.weights))


def _saved_tensor(vm: Machine, name: Term) -> Traced:
    if type(name) is not str or vm.weights is None or name not in vm.weights:
        raise vm.error("KeyError", f"the weights have no {text.show(vm, name)}")
    vm.weights_taken.add(name)
    saved = vm.weights[name]
    return Traced(t.TENSOR, None, AbstractTensor(saved.dtype, saved.shape), saved=saved)


def _set_lazy(vm: Machine, tensor: Term, is_lazy: Term) -> None:
    _checked(vm, tensor).is_lazy = is_lazy is True


PRIMITIVES: Final[dict[str, Callable[..., Term]]] = {
    "_parameter": _parameter,
    "_retype": _retype,
    "_saved_names": _saved_names,
    "_saved_tensor": _saved_tensor,
    "_set_lazy": _set_lazy,
    "_is_lazy": lambda vm, tensor: _checked(vm, tensor).is_lazy,
    "_rank": lambda vm, tensor: _checked(vm, tensor).info.rank if type(tensor) is not Traced else tensor.info.rank,
    "_elements": _elements,
    "_with_numbers": _with_numbers,
    "_from_nested": _from_nested,
    "_device": lambda vm, name: Device(text.show(vm, name, quoted=False)),
    "_is_tracing": lambda vm: vm.trace is not None,
    "_least": lambda vm, a, b: operators.apply(vm, "prim::min", [a, b]),
    "_greatest": lambda vm, a, b: operators.apply(vm, "prim::max", [a, b]),
    "_magnitude": lambda vm, a: operators.apply(vm, "aten::abs" if is_tensor(a) else "prim::abs", [a]),
}
