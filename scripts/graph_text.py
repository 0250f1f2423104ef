"""Compares two graphs in PyTorch's IR text.

Left out of the comparison: the names of values, comments, where constants stand and whether they are
pooled, tensor sizes and contents, and the numbers in mangled class names.
"""

from __future__ import annotations

import difflib
import re

_STRING = r'"(?:[^"\\]|\\.)*"'
_NOISE = re.compile(rf"({_STRING})| # .*|, scope: .*|___torch_mangle_\d+\.|\[warn_id=\d+\]")
_DTYPE = r"Float|Double|Half|BFloat16|Long|Int|Short|Char|Byte|Bool|Complex\w+|QU?Int\w+|Tensor"
_TENSOR_TYPE = re.compile(rf"\b(?:{_DTYPE})\([^()]*\)")
_CONSTANT = re.compile(r"\s*(%[^ ]+) : (.*?) = prim::Constant(?:\[\w+=(.*)\])?\(\)")
_NAME = re.compile(rf"{_STRING}|(%[^\s,()]+)")
_BYTE = re.compile(rb"\\([)-7]{3})|(\\.)")


def _decode(match: re.Match[bytes]) -> bytes:
    return match[2] or bytes([sum((digit - 48) * 8**power for power, digit in enumerate(match[1][::-1])) % 256])


def normal_form(text: str) -> list[str]:
    # A tensor constant may print over several lines.
    text = re.sub(
        r"(= prim::Constant\[value=)[^\n\]]*(?:\n(?! *%)[^\n]*?)*?\[ \w+Type\{[\d,]*\} \]\]", r"\1<Tensor>]", text
    )
    text = re.sub(r",\n\s+%", ", %", _NOISE.sub(lambda match: match[1] or "", text))
    names: dict[str, str] = {}
    count = 0

    def rename(match: re.Match[str]) -> str:
        nonlocal count
        if match[1] and match[1] not in names:
            names[match[1]], count = f"%{count}", count + 1
        return names[match[1]] if match[1] else match[0]

    lines = []
    for line in text.split("\n"):
        if line.startswith("with "):
            names.clear()
        head, equals, tail = line.partition(" = ")
        line = _TENSOR_TYPE.sub("Tensor", head) + equals + tail
        if constant := _CONSTANT.fullmatch(line):
            name, type_, value = constant.groups()
            is_opaque = value is not None and ("Tensor" in type_ or type_.startswith("__torch__"))
            spelled = _BYTE.sub(_decode, str(value).encode()).decode(errors="backslashreplace")
            names[name] = f"<{type_}>" if is_opaque else f"<{type_} {spelled}>"
        elif line:
            lines.append(_NAME.sub(rename, line))
    return lines


def difference(expected: str, found: str) -> str:
    """A diff, which is empty if the graphs are the same."""
    lines = difflib.unified_diff(normal_form(expected), normal_form(found), "PyTorch", "jitscope", lineterm="", n=2)
    return "\n".join(lines)
