"""Constants as the IR's text spells them."""

from __future__ import annotations

import math
import re

from jitscope.ir.types import Type
from jitscope.ir.values import Device, EnumValue, Instance, RandomGenerator

_ESCAPES = {"\\": "\\\\", '"': '\\"', "'": "\\'"} | {
    c: "\\" + e for c, e in zip("\a\b\f\n\r\t\v", "abfnrtv", strict=True)
}
_NEEDS_ESCAPE = re.compile(r"""[^ !#-&(-\[\]-~]""")


def quote(text: str) -> str:
    """No control character survives, so the result is safe in a terminal."""
    return '"' + _NEEDS_ESCAPE.sub(_escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    char = match[0]
    if char in _ESCAPES:
        return _ESCAPES[char]
    if char.isprintable():
        return char
    # A byte that is not UTF-8 is carried through Python as a lone surrogate.
    errors = "surrogateescape" if "\udc80" <= char <= "\udcff" else "surrogatepass"
    return "".join([f"\\{byte:03o}" for byte in char.encode("utf-8", errors)])


def spell_float(number: float) -> str:
    if abs(number) < 1e10 and number == int(number):
        return f"{number:.0f}."
    return "-nan" if math.isnan(number) and math.copysign(1, number) < 0 else f"{number:.17g}"


def spell(value: object, type_: Type | None = None) -> str:
    """A value as it reads inside a tuple or a list. `type_` tells what an empty container would hold."""
    args = type_.args if type_ is not None else ()
    match value:
        case Device():
            return quote(value)[1:-1]
        case str():
            return quote(value)
        case None | bool() | int():
            return str(value)
        case float():
            return spell_float(value)
        case complex():
            sign = "-" if math.copysign(1, value.imag) < 0 else "+"
            return f"{spell_float(value.real)}{sign}{spell_float(abs(value.imag))}j"
        case RandomGenerator():
            return f"torch.Generator(device={quote(value.device)}, seed={value.seed})"
        case tuple():
            types = args if len(args) == len(value) else [None] * len(value)
            items = [spell(item, item_type) for item, item_type in zip(value, types, strict=True)]
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        case list():
            text = f"[{', '.join([spell(item, args[0] if args else None) for item in value])}]"
            is_clear = bool(value) and not (args and args[0].kind in ("Optional", "Union", "Any", "Scalar"))
            return text if is_clear or type_ is None else f"annotate({type_.annotation}, {text})"
        case dict():
            return "{" + ", ".join([f"{spell(key)}: {spell(item)}" for key, item in value.items()]) + "}"
        case EnumValue():
            return f"{value.type.name}.{value.name}"
        case Instance():
            return f"object({value.type.name})"
    return "<Tensor>"


def spell_attribute(value: object, type_: Type | None) -> str:
    """A value as it reads on its own, where a bool is a number and a device a string."""
    if isinstance(value, bool):
        return str(int(value))
    return quote(value) if isinstance(value, str) else spell(value, type_)
