"""The classes and functions of a file of saved code, found without parsing their bodies.

PyTorch writes one statement to a line, never breaks a string across lines and indents by two,
so a definition starts wherever a line does with `class` or `def` at the right indent.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from jitscope.diagnostics import CompileError, Source, Span
from jitscope.syntax.lexer import string_value

_TOP_LEVEL = re.compile(r"\n(class|def) ([^\s(:]+)(?:\((\w*)\):)?")
_METHOD = re.compile(r"\n  def ([^\s(]+)")
_FIELD = re.compile(
    r"""  (?:__annotations__\[("(?:[^"\\]|\\.)*")\] = (.+)|([^\s:=]+) ?(?:: ([^=]*[^=\s]))? ?(?:= (.+))?)\s*"""
)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_HEADER_END = re.compile(r":[ \r]*\n")


class Definition(NamedTuple):
    is_class: bool
    base: str
    span: Span


class Field(NamedTuple):
    """A line of a class body: `name : annotation = value`."""

    name: str
    annotation: Span | None
    value: Span | None


def definitions(source: Source) -> dict[str, Definition]:
    # With a line break put first, a match starts at the offset of its keyword in the real text.
    matches = list(_TOP_LEVEL.finditer("\n" + source.text))
    ends = [match.start() for match in matches[1:]] + [len(source.text)]
    return {
        match[2]: Definition(match[1] == "class", match[3] or "", Span(source, match.start(), end))
        for match, end in zip(matches, ends, strict=False)
    }


def class_body(span: Span) -> tuple[list[Field], dict[str, Span]]:
    """The fields and the methods of a class."""
    source, start, end = span
    matches = list(_METHOD.finditer(source.text, start, end))
    ends = [match.start() + 1 for match in matches] + [end]
    methods = {match[1]: Span(source, match.start() + 3, stop) for match, stop in zip(matches, ends[1:], strict=True)}
    header, *lines = source.text[start : ends[0]].split("\n")
    offset = start + len(header) + 1
    fields = []
    for line in lines:
        if line.strip() not in ("", "pass"):
            fields.append(_field(source, line, offset))
        offset += len(line) + 1
    return fields, methods


def _field(source: Source, line: str, offset: int) -> Field:
    match = _FIELD.fullmatch(line)
    if match is None:
        raise CompileError("expected an attribute or a method", Span(source, offset, offset + len(line)))
    quoted, quoted_type, name, annotation, value = match.groups()
    if quoted:
        return Field(
            string_value(quoted),
            Span(source, offset + match.start(2), offset + match.start(2) + len(quoted_type)),
            None,
        )
    return Field(
        name,
        Span(source, offset + match.start(4), offset + match.end(4)) if annotation else None,
        Span(source, offset + match.start(5), offset + match.end(5)) if value else None,
    )


def header(function: Span) -> Span:
    """A function's `def` up to its colon, which is all that a caller needs to be parsed."""
    match = _HEADER_END.search(function.source.text, function.start, function.end)
    return Span(function.source, function.start, match.start() + 1) if match else function


def listed_names(span: Span) -> list[str]:
    """The strings of `["weight", "bias", ]`."""
    return [string_value(token) for token in _STRING.findall(span.source.text, span.start, span.end)]
