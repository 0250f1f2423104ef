"""Makes text from a model file fit to print: it must not be able to command a terminal."""

from __future__ import annotations

import re

# Control characters but newline and tab, and those that reorder or break the text around them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
