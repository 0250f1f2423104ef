"""What is known of a value, as short text for people."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from jitscope.diagnostics import shorten
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.ir.types import NamedTupleType, Type
from jitscope.ir.values import Device, EnumValue

MOST_ITEMS: Final = 12
_LONGEST_STRING: Final = 81
_LONGEST_LINE: Final = 80
_MOST_WHOLE: Final = 64
_LONGEST_WHOLE: Final = 4000
_DEEPEST: Final = 4


def describe(known: object, type_: Type = types.ANY, depth: int = 0, *, is_whole: bool = False) -> str:
    """`[float32[1,3], 2]`, with the type in place of whatever is not known. It fits a line unless `is_whole`."""
    if type_.kind == "Optional" and known is not UNKNOWN:
        type_ = type_.args[0]
    if known is UNKNOWN or isinstance(known, PackedParams) or depth > _DEEPEST:
        return "?" if type_ is types.ANY else type_.annotation
    if isinstance(known, AbstractTensor):
        return str(known)
    if isinstance(known, Several):
        return f"[? x {known.item}]"
    if not isinstance(known, list | tuple | dict):
        return shorten(literal(known))
    keys: Sequence[object] = list(known) if isinstance(known, dict) else ()
    values = list(known.values()) if isinstance(known, dict) else known
    items = [
        describe(item, item_type(type_, index), depth + 1, is_whole=is_whole)
        for index, item in enumerate(values[: _MOST_WHOLE if is_whole else MOST_ITEMS])
    ]
    kind = "dict" if isinstance(known, dict) else "list" if isinstance(known, list) else "tuple"
    if is_whole and kind == "list" and len(known) > 2 and len(items) == len(known) and len(set(items)) == 1:
        return f"[{len(items)} x {items[0]}]"
    keys = type_.fields if isinstance(type_, NamedTupleType) else keys
    return bracket(kind, items, len(known), keys, _LONGEST_WHOLE if is_whole else _LONGEST_LINE)


def item_type(type_: Type, key: object) -> Type:
    """The type of one item of a list, a dict or a tuple."""
    if type_.kind in ("List", "Dict"):
        return type_.args[-1]
    is_declared = type_.kind == "Tuple" and isinstance(key, int) and key < len(type_.args)
    return type_.args[key] if is_declared and isinstance(key, int) else types.ANY


def bracket(kind: str, items: list[str], count: int, keys: Sequence[object] = (), length: int = _LONGEST_LINE) -> str:
    """The first items of a container that has `count`."""
    if kind == "dict":
        items = [f"{literal(key)}: {item}" for key, item in zip(keys, items, strict=False)]
    elif keys:
        items = [f"{key}={item}" for key, item in zip(keys, items, strict=False)]
    text = ", ".join([*items, "…"] if count > len(items) else items)
    if kind in ("list", "dict"):
        return shorten(f"[{text}]" if kind == "list" else f"{{{text}}}", length)
    return shorten(f"({text},)" if count == 1 and kind == "tuple" else f"({text})", length)


def literal(value: object) -> str:
    if isinstance(value, list | tuple):
        kind = "list" if isinstance(value, list) else "tuple"
        return bracket(kind, [literal(item) for item in value[:MOST_ITEMS]], len(value))
    if isinstance(value, EnumValue):
        return f"{value.type.name.rpartition('.')[2]}.{value.name}"
    if isinstance(value, Device):
        return str(value)
    return repr(value[:_LONGEST_STRING] if isinstance(value, str) else value)
