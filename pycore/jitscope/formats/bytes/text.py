"""Source files as text, in the encoding that the standard library finds for them."""

from __future__ import annotations

import io
import json
import re
import tokenize

from jitscope.diagnostics import Error, shorten

_NOT_ASCII_TEXT = bytes([0, *range(128, 256)])
_PLAIN_CODE = "# x+A-\\u0041\n"


def decode_source(data: bytes) -> str:
    """The text, with `\\n` ending each line and U+FFFD for each byte that its encoding lacks.

    `importlib.util.decode_source` would refuse the whole file for one such byte in a comment.
    """
    encoding: str = json.detect_encoding(data)
    try:
        if encoding == "utf-8":
            lines = data[:1024].translate(None, _NOT_ASCII_TEXT).splitlines()
            encoding, _ = tokenize.detect_encoding(iter(lines).__next__)
            # Python also has codecs such as punycode, which take quadratic time or yield lone surrogates.
            if _PLAIN_CODE.encode().decode(encoding, "replace") != _PLAIN_CODE:
                raise LookupError(f"the file is not in {encoding}")
        return io.TextIOWrapper(io.BytesIO(data), encoding, "replace").read()
    except (SyntaxError, LookupError, UnicodeError) as error:
        raise Error(f"the `# coding:` comment of this file is wrong ({shorten(str(error))}): correct it") from error


def is_text(head: bytes) -> bool:
    """A stray control character is let through, so that the compiler can point at it."""
    text = decode_source(head)
    # Binary data that is read as UTF-16 has few control characters, but many for private use.
    unprintable = len(re.findall(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ue000-\uf8ff]", text))
    return unprintable * 100 + text.count("\ufffd") * 4 <= len(text)
