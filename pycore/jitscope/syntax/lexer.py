"""Tokens of saved TorchScript."""

from __future__ import annotations

import re
from itertools import accumulate

_TOKEN = re.compile(
    r"""(
      __torch__(?:\.[^\s.,:=()\[\]"]+)+          # A qualified name may hold a hyphen: __torch__.my-model.Net
    | [^\W\d]\w*
    | [(),\[\]{}]
    | \n(?:[ \t\r]*(?:\#.*)?\n)*[ \t]*           # A line break takes blank lines and the next indent with it.
    | 0[xX][0-9a-fA-F]+ | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?j?
    | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*'
    | \.\.\. | -> | (?:\*\*|//|<<|>>|[-+*/%@&|^<>=!])=?
    | [^\s\#]
    )|\#.*""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\([)-7]{3}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
END = "\0"


def tokenize(text: str, start: int, end: int) -> tuple[list[str], list[int]]:
    """The tokens of `text[start:end]` and the offset of each. They end in a line break and `END`."""
    piece = text[start:end]
    if "#" in piece:
        matches = [match for match in _TOKEN.finditer(piece) if match[1]]
        tokens, offsets = [match[1] for match in matches], [start + match.start() for match in matches]
    else:
        parts = _TOKEN.split(piece)
        tokens, offsets = parts[1::2], list(accumulate(map(len, parts), initial=start))[1:-1:2]
    while tokens and tokens[-1][0] == "\n":
        del tokens[-1], offsets[-1]
    return [*tokens, "\n", END, END], [*offsets, end, end, end]


def string_value(token: str) -> str:
    """Escapes stand for bytes of UTF-8."""
    body = token[1:-1]
    if "\\" not in body:
        return body
    return _ESCAPE.sub(_unescape, body.encode("utf-8", "surrogateescape")).decode("utf-8", "surrogateescape")


def _unescape(match: re.Match[bytes]) -> bytes:
    body = match[1]
    if len(body) == 1:
        return bytes([_ESCAPED.get(body[0], body[0])])
    if body[0] == ord("x"):
        return bytes([int(body[1:], 16)])
    # Where `char` is signed, PyTorch writes a byte over 127 with digits below "0".
    return bytes([sum([(digit - 48) << shift for digit, shift in zip(body, (6, 3, 0), strict=True)]) % 256])
