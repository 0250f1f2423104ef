"""The words for a branch or a loop: the user's own source where the file has it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from jitscope.diagnostics import shorten
from jitscope.partial_eval.evaluation import origin_of
from jitscope.partial_eval.handlers.loops import UNBOUNDED
from jitscope.view.graph.terms import Constant, Term

if TYPE_CHECKING:
    from jitscope.diagnostics import Span

_LONGEST_HEADER: Final = 160
_LOOKAHEAD: Final = 2000
_TOKEN: Final = r"""#[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\\\n|\w+|\s|."""


def condition_text(span: Span | None, condition: Term) -> str:
    return _written_condition(_own_python(span)) or shorten(str(condition), _LONGEST_HEADER)


def loop_text(span: Span | None, limit: Term, condition: Term) -> str:
    written = _own_python(span)
    if written is not None:
        text = written.source.text[written.start : written.start + _LOOKAHEAD]
        if re.match(r"(for|while)\b", text):
            return _up_to(text, (":",))
        if text[:1] in "[{(" and (clause := _after(text[1:], "for")):
            return f"for {_up_to(clause, ())}"
    if isinstance(limit, Constant) and limit.value == UNBOUNDED:
        return shorten(f"while {condition}", _LONGEST_HEADER)
    return shorten(f"for _ in range({limit})", _LONGEST_HEADER)


def _own_python(span: Span | None) -> Span | None:
    origin = origin_of(span)
    return None if origin is None else origin.span


def _written_condition(span: Span | None) -> str | None:
    """The test of an `if` statement or of `a if test else b`. Other branches have no text that is theirs alone."""
    if span is None:
        return None
    text = span.source.text[span.start : span.start + _LOOKAHEAD]
    if keyword := re.match(r"(el)?if\b", text):
        test = _up_to(text[keyword.end() :], (":",))
    elif keyword := re.match(r"assert\b", text):
        test = _up_to(text[keyword.end() :], (",", "\n"))
    elif " else " in span.text and (clause := _after(span.text, "if")):
        test = _up_to(clause, ("else",))
    else:
        return None
    return test or None


def _tokens(text: str) -> list[tuple[str, int, int]]:
    """Each token, how many brackets are open after it, and where it ends."""
    found, depth = [], 0
    for match in re.finditer(_TOKEN, text[:_LOOKAHEAD]):
        depth += (match[0] in "([{") - (match[0] in ")]}")
        found.append((match[0], depth, match.end()))
    return found


def _after(text: str, word: str) -> str | None:
    return next((text[end:] for token, depth, end in _tokens(text) if token == word and depth == 0), None)


def _up_to(text: str, ends: tuple[str, ...]) -> str:
    """The text up to one of `ends` outside brackets, on one line and without comments."""
    kept = []
    for token, depth, _ in _tokens(text):
        if depth < 0 or (depth == 0 and token in ends):
            break
        kept.append(" " if token[0] in "#\\" else token)
    line = " ".join("".join(kept).split())
    return shorten(line.replace("( ", "(").replace(" )", ")"), _LONGEST_HEADER)
