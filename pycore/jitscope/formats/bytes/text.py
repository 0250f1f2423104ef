"""Decodes text files as editors on any system save them."""

from __future__ import annotations

import re

_MARKS = [
    (b"\xff\xfe\0\0", "utf-32"),
    (b"\0\0\xfe\xff", "utf-32"),
    (b"\xef\xbb\xbf", "utf-8-sig"),
    (b"\xff\xfe", "utf-16"),
    (b"\xfe\xff", "utf-16"),
]


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Code is mostly ASCII, so UTF-16 without a mark has zeros in every other byte.
    even, odd = data[0:200:2], data[1:200:2]
    if odd.count(0) * 2 > len(odd) and even.count(0) * 8 < len(even):
        return "utf-16-le"
    if even.count(0) * 2 > len(even) and odd.count(0) * 8 < len(odd):
        return "utf-16-be"
    return "utf-8"


def decode_text(data: bytes, errors: str = "replace") -> str:
    """The text, with `\\n` ending each line."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = (encoding == "utf-8" and _decode_declared(data)) or data.decode(encoding, errors)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode_declared(data: bytes) -> str | None:
    """By Python's `# coding: latin-1` comment."""
    declared = re.match(rb"(?:[^\n]*\n)??[ \t]*#[^\n]*?coding[:=][ \t]*([-\w.]+)", data[:400])
    try:
        return data.decode(declared[1].decode()).encode().decode() if declared else None
    except (LookupError, ValueError):
        return None


def is_text(head: bytes) -> bool:
    """A stray control character is let through, so that the compiler can point at it."""
    text = decode_text(head)
    controls = len(re.findall(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]", text))
    return controls * 100 + text.count("\ufffd") * 4 <= len(text)
