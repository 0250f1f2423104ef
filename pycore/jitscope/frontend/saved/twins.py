"""Finds saved definitions that differ only in their mangled class names.

A trace gives each module a class of its own, so eighty equal layers are eighty copies of one text.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from jitscope.diagnostics import Span
from jitscope.ir.function import Function
from jitscope.nesting import MAX_NESTING, deep_recursion

_MANGLE = re.compile(r"___torch_mangle_\d+\.")
_NAME = re.compile(r'__torch__(?:\.[^\s.,:=()\[\]"]+)+')


class Twins:
    def __init__(self, span_of: Callable[[str], Span | None]) -> None:
        self._span_of = span_of
        self._forms: dict[str, object] = {}
        self._numbers: dict[object, int] = {}
        self._first_by_form: dict[object, Function] = {}
        self._first: dict[Function, Function] = {}

    def first_of(self, function: Function) -> Function:
        first = self._first.get(function)
        if first is None:
            with deep_recursion():
                form = self._form(function.owner.name if function.owner else function.qualified_name, 0)
            first = self._first[function] = self._first_by_form.setdefault((form, function.name), function)
        return first

    def _form(self, name: str, depth: int) -> object:
        """Equal for two definitions whose texts, and those of all that they name, are equal but for mangling."""
        form = self._forms.get(name)
        if form is None:
            form = self._forms[name] = name  # The form of a name that has no code, or that is met in a cycle.
            span = self._span_of(name)
            if span is not None and depth < MAX_NESTING:
                text = span.text
                named = [self._form(other, depth + 1) for other in _NAME.findall(text) if other != name]
                key = (_MANGLE.sub("", text), *named)
                form = self._forms[name] = self._numbers.setdefault(key, len(self._numbers))
        return form

    def translate(self, function: Function, span: Span) -> Span:
        theirs, ours = self.first_of(function).span, function.span
        if theirs is ours or theirs is None or ours is None or span.source is not theirs.source:
            return span
        return Span(ours.source, _move(span.start, theirs, ours), _move(span.end, theirs, ours))


def _move(offset: int, theirs: Span, ours: Span) -> int:
    mangling = _MANGLE.findall(theirs.source.text, theirs.start, offset)
    moved = ours.start + offset - theirs.start - sum(map(len, mangling))
    for match in _MANGLE.finditer(ours.source.text, ours.start, ours.end):
        if match.start() >= moved:
            break
        moved += len(match[0])
    return moved
