"""The implicit conversions of TorchScript, planned on types alone."""

from __future__ import annotations

from typing import NamedTuple

from jitscope.ir import types as t
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.types import Type

EMPTY_LIST = Type("List", "Tensor[]", (t.TENSOR,))
"""Stands for the type of a bare `[]`, which fits any list until it is stored somewhere."""

_CASTS = {
    (t.TENSOR, t.FLOAT): "aten::FloatImplicit",
    (t.TENSOR, t.COMPLEX): "aten::ComplexImplicit",
    (t.TENSOR, t.INT): "aten::IntImplicit",
    (t.TENSOR, t.NUMBER): "aten::ScalarImplicit",
    (t.NUMBER, t.FLOAT): "aten::Float",
    (t.NUMBER, t.COMPLEX): "aten::Complex",
    (t.NUMBER, t.INT): "aten::Int",
    (t.BOOL, t.FLOAT): "aten::Float",
    (t.BOOL, t.INT): "aten::Int",
    (t.BOOL, t.NUMBER): "aten::Int",
    (t.STR, t.DEVICE): "aten::device",
}


class Conversion(NamedTuple):
    """`how` is an operator's name, or one of:

    keep      the value as it is
    infer     a value of unknown type, which takes `type` from this use
    empty     a new empty list
    repeat    a list that holds the value `count` times
    list      a list of a tuple's items
    tuple     a tuple of a tuple's items, each converted by one of `parts`
    """

    how: str
    type: Type
    parts: tuple[Conversion, ...] = ()
    count: int = 0  # type: ignore[assignment]


def fits_as_list(actual: Type, wanted: Type) -> bool:
    if wanted.kind != "List":
        return False
    if actual.kind == "Tuple":
        return all([is_subtype(item, wanted.args[0]) for item in actual.args])
    return is_subtype(actual, wanted)


def plan_conversion(actual: Type, wanted: Type, *, casts: bool = True) -> Conversion:
    """The implicit conversion of `actual` towards `wanted`. The caller checks that the result is a subtype."""
    if actual is t.UNKNOWN:
        inner = wanted.args[0] if wanted.kind == "Optional" else wanted
        return Conversion("keep", actual) if inner is t.ANY else Conversion("infer", inner)
    if wanted.kind == "Optional" and actual.kind != "Optional" and actual is not t.NONE:
        wanted = wanted.args[0]
    if actual is EMPTY_LIST:
        return Conversion("empty", wanted) if wanted.kind == "List" else Conversion("keep", t.TENSOR_LIST)
    if actual.kind == "Tuple":
        if fits_as_list(actual, wanted):
            return Conversion("list", wanted)
        if wanted.kind == "Tuple" and len(actual.args) == len(wanted.args) and not is_subtype(actual, wanted):
            parts = [plan_conversion(a, w, casts=casts) for a, w in zip(actual.args, wanted.args, strict=True)]
            return Conversion("tuple", t.tuple_of([part.type for part in parts]), tuple(parts))
    if casts and (actual, wanted) in _CASTS:
        operator = _CASTS[actual, wanted]
        return Conversion(operator, t.INT if operator == "aten::Int" else wanted)
    return Conversion("keep", actual)
