"""Turns names from a file into identifiers that can mean nothing else."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Iterable

_LONGEST = 80


def is_identifier(text: str) -> bool:
    # Python normalizes identifiers, so two that differ here could be one there.
    return text.isidentifier() and not keyword.iskeyword(text) and unicodedata.is_normalized("NFKC", text)


def is_plain_attribute(text: str) -> bool:
    """Inside a class, Python would rename `__private`."""
    return is_identifier(text) and (not text.startswith("__") or text.endswith("__"))


def identifier(text: str, fallback: str = "value") -> str:
    """The nearest name with no special meaning to Python."""
    if not is_identifier(text) and not keyword.iskeyword(text):
        text = re.sub(r"[^A-Za-z0-9_]+", "_", text).strip("_")
    text = re.sub(r"^__+", "_", text[:_LONGEST])
    if not text.strip("_"):
        return fallback
    return f"{fallback}_{text}" if text[0].isdigit() else f"{text}_" if keyword.iskeyword(text) else text


class Namespace:
    """Hands out each name once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self._counts: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        found = wanted
        while found in self.taken:
            count = self._counts[wanted] = self._counts.get(wanted, 1) + 1
            found = f"{wanted}_{count}" if wanted[-1].isdigit() else f"{wanted}{count}"
        self.taken.add(found)
        return found
