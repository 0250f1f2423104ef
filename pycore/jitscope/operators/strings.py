"""Operators on strings. PyTorch's strings are bytes: lengths, indices and letter case all go by byte."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jitscope.ir.literals import spell

_WIDEST = 1 << 20


def _encode(value: Any) -> Any:
    if isinstance(value, list):
        return [_encode(item) for item in value]
    return value.encode(errors="surrogateescape") if isinstance(value, str) else value


def _decode(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)([_decode(item) for item in value])
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _method(name: str) -> Callable[..., Any]:
    return lambda text, *args: _decode(getattr(_encode(text), name)(*_encode(list(args))))


def _padding(name: str) -> Callable[..., Any]:
    def rule(text: str, width: int, *fill: str) -> Any:
        if width * (text.count("\t") if name == "expandtabs" else 1) > _WIDEST:
            raise OverflowError
        return _method(name)(text, width, *fill)

    return rule


def _search(name: str) -> Callable[..., Any]:
    """An end of -1, which is the default, means the end of the string."""

    def rule(items: Any, part: Any, start: int = 0, end: int = -1) -> Any:
        if isinstance(items, list):
            return getattr(items, name)(part)
        size = len(_encode(items))
        return _method(name)(items, part, start, max(0, size + end + 1) if end < 0 else end)

    return rule


def _replace(text: str, old: str, new: str, count: int) -> Any:
    if text.count(old) * len(new) > _WIDEST:
        raise OverflowError
    return _method("replace")(text, old, new, count)


def _join(separator: str, parts: list[str]) -> str:
    if sum(map(len, parts)) + len(separator) * len(parts) > _WIDEST:
        raise OverflowError
    return separator.join(parts)


def _center(text: str, width: int, fill: str) -> Any:
    size = len(_encode(text))
    spare = max(0, width - size)
    return _padding("ljust")(_padding("rjust")(text, size + spare // 2 + (spare % 2 and width % 2), fill), width, fill)


def _chr(code: int) -> Any:
    if not 0 <= code < 1114111:
        raise ValueError
    return _decode(bytes([code % 256]))


def index_of(items: Any, index: Any) -> Any:
    return _decode(bytes([_encode(items)[index]])) if isinstance(items, str) else items[index]


def slice_of(items: Any, start: int | None, stop: int | None, step: int) -> Any:
    return _decode(_encode(items)[start:stop:step]) if isinstance(items, str) else items[start:stop:step]


def to_text(value: object) -> str:
    """What `str(value)` gives."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, tuple):
        return f"({', '.join([to_text(item) for item in value])}{',' if len(value) == 1 else ''})"
    if isinstance(value, list):
        return f"[{', '.join([to_text(item) for item in value])}]"
    if value is None or isinstance(value, int | float | complex):
        return spell(value)
    raise TypeError


_PLAIN = (
    "upper lower capitalize title swapcase strip lstrip rstrip partition rpartition split rsplit splitlines "
    "isalnum isalpha isdigit isspace islower isupper istitle"
)

STRING_METHODS: dict[str, Callable[..., Any]] = {
    **{name: _method(name) for name in _PLAIN.split()},
    **{name: _padding(name) for name in ("ljust", "rjust", "zfill", "expandtabs")},
    **{name: _search(name) for name in "find rfind index rindex count startswith endswith".split()},
    "isdecimal": _method("isdigit"),
    "isnumeric": _method("isdigit"),
    "isidentifier": lambda text: text.isascii() and text.isalnum() and not text[0].isdigit(),
    "isprintable": lambda text: text.isascii() and text.isprintable(),
    "center": _center,
    "replace": _replace,
    "join": _join,
    "ord": lambda text: ord(_encode(text)),
    "chr": _chr,
}
