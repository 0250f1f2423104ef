"""Turns an operator's arguments into what a rule's annotations ask for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeAlias

from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several, Shape, Size, UnknownValueError
from jitscope.ir.types import Type
from jitscope.ir.values import Instance
from jitscope.operators.rules import dtypes
from jitscope.operators.rules.elements import only_value, stored
from jitscope.sizes import Formula, Integer

Converter: TypeAlias = Callable[[object], object]


def _items(value: object) -> list[object] | tuple[object, ...]:
    if isinstance(value, (list, tuple)):
        return value
    raise UnknownValueError


def _tensor(value: object) -> AbstractTensor:
    if isinstance(value, AbstractTensor):
        return value
    return dtypes.wrap(value) if isinstance(value, int | float | complex | Formula) else AbstractTensor()


def _number(declared: str) -> Converter:
    """A number as an operand. Its declared type tells its dtype even if its value is unknown."""
    dtype = {"int": "int64", "float": "float64", "bool": "bool", "complex": "complex128"}.get(declared)

    def convert(value: object) -> AbstractTensor:
        number = value if isinstance(value, AbstractTensor) else dtypes.wrap(value)
        if dtype in (None, number.dtype):
            return number
        return dtypes.Number(dtype, (), [stored(only_value(number), dtype)])

    return convert


def _int(value: object) -> int:
    if type(value) is int:
        return value
    if isinstance(value, AbstractTensor) and value.values is not None and len(value.values) == 1:
        value = value.values[0]
    if isinstance(value, int):
        return value
    raise UnknownValueError


def _integer(value: object) -> Integer:
    if isinstance(value, (int, Formula)):
        return value
    raise UnknownValueError


def _size(value: object) -> Size:
    return value if isinstance(value, (int, Formula)) else None


def _ints(value: object) -> tuple[int, ...]:
    return (value,) if isinstance(value, int) else tuple([_int(item) for item in _items(value)])


def _shape(value: object) -> Shape:
    if isinstance(value, (list, tuple)):
        return tuple([item if isinstance(item, (int, Formula)) else None for item in value])
    return (_integer(value),)


def _plain(value: object) -> object:
    if isinstance(value, (int, float, str)):
        return value
    raise UnknownValueError


def _cast(value: object) -> object:
    if isinstance(value, int) and 0 <= value < len(dtypes.NAMES):
        return dtypes.NAMES[value]
    return value if value is None or isinstance(value, str) else UNKNOWN


def _packed(value: object) -> PackedParams:
    if isinstance(value, Instance):
        from jitscope.operators.rules.packed import read_packed

        value = read_packed(value)
    if isinstance(value, PackedParams):
        return value
    raise UnknownValueError


def _tensors_or_several(value: object) -> object:
    return value if isinstance(value, Several) else [_tensor(item) for item in _items(value)]


def _optional(convert: Converter) -> Converter:
    return lambda value: None if value is None else convert(value)


def _listed(convert: Converter) -> Converter:
    return lambda value: [convert(item) for item in _items(value)]


def _maybe(convert: Converter) -> Converter:
    def attempt(value: object) -> object:
        try:
            return convert(value)
        except UnknownValueError:
            return UNKNOWN

    return attempt


_NUMBERS: Final = ("int", "float", "bool", "complex", "Scalar")
_BY_ANNOTATION: Final[dict[str, tuple[Converter, tuple[str, ...]]]] = {
    "Tensor": (_tensor, ("Tensor", *_NUMBERS)),
    "Tensors": (_listed(_tensor), ("Tensor[]",)),
    "Tensors | Several": (_tensors_or_several, ("Tensor[]",)),
    "list[Tensor | None]": (_listed(_optional(_tensor)), ("Tensor[]", "Tensor?[]")),
    "int": (_int, ("int", "Tensor")),
    "Integer": (_integer, ("int",)),
    "Size": (_size, ("int",)),
    "Ints": (_ints, ("int", "int[]")),
    "Shape": (_shape, ("int", "int[]")),
    "bool": (_plain, ("bool", "int")),
    "float": (_plain, _NUMBERS),
    "list[float]": (_listed(_plain), ("float[]",)),
    "str": (_plain, ("str",)),
    "Cast": (_cast, ("int",)),
    "PackedParams": (_packed, ("Class", "Tensor")),
    "list[PackedParams]": (_listed(_packed), ("Class[]", "Tensor[]")),
}


def converter(annotation: str, type_: Type) -> Converter | None:
    """How to convert an argument of this type, or `None` if a parameter so annotated cannot take it."""
    if annotation == "object":
        return lambda value: value
    if annotation.startswith("Maybe["):
        inner = converter(annotation[len("Maybe[") : -1], type_)
        return inner and _maybe(inner)
    if annotation.endswith(" | None"):
        inner = converter(annotation.removesuffix(" | None"), type_)
        return inner and _optional(inner)
    if type_.kind == "Optional":
        type_ = type_.args[0]
    convert, accepted = _BY_ANNOTATION[annotation]
    is_class = "Class" in (type_.kind, *[arg.kind for arg in type_.args])
    text = ("Class[]" if type_.args else "Class") if is_class else type_.text
    if text not in accepted:
        return None
    return _number(text) if convert is _tensor and text != "Tensor" else convert
