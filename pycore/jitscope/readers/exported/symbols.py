"""Turns a symbolic size as SymPy records it, `Mul(Integer(2), Symbol('s0', integer=True))`, into a formula."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from jitscope.diagnostics import Error
from jitscope.model.size_names import unused
from jitscope.sizes import Formula, Integer, parse, symbol

_TOKEN = re.compile(
    r"(?P<call>\w+)\(|(?P<skip>\w+=\w+|[, ])|'(?P<text>[\w.+-]*)'|(?P<word>-?[\w.]+)|(?P<end>\))|.", re.S
)
_LONGEST = 20_000
_ATOM, _POWER, _PRODUCT, _SUM, _COMPARISON = range(5)
_INFIX = {
    "Add": (" + ", _SUM),
    "Mul": ("*", _PRODUCT),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), ("//", _PRODUCT)),
    **dict.fromkeys(("Rational", "IntTrueDiv", "FloatTrueDiv", "TrueDiv"), ("/", _PRODUCT)),
    **dict.fromkeys(("Mod", "PythonMod"), (" % ", _PRODUCT)),
    **dict.fromkeys(("Pow", "PowByNatural", "FloatPow"), ("**", _POWER)),
    "Equality": (" == ", _COMPARISON),
    "Unequality": (" != ", _COMPARISON),
    "GreaterThan": (" >= ", _COMPARISON),
    "LessThan": (" <= ", _COMPARISON),
    "StrictGreaterThan": (" > ", _COMPARISON),
    "StrictLessThan": (" < ", _COMPARISON),
}
_FUNCTIONS = {"Max": "max", "Min": "min", "Abs": "abs", "TruncToInt": "int", "ToFloat": "float"}
_FUNCTIONS |= {"FloorToInt": "floor", "CeilToInt": "ceil", "ceiling": "ceil"}

_Term = tuple[str, int]
"""Text, and how loosely it binds."""


class Symbols:
    """The symbols of one program, with the ranges that it records for them."""

    def __init__(self, ranges: dict[str, Any]) -> None:
        self._ranges = ranges
        self._held_by_others = {
            name
            for size, bounds in ranges.items()
            if type(lower := (bounds or {}).get("min_val")) is int and lower > 2
            for name in re.findall(r"\w+", size)
        }
        """The lower bound of a size such as `3*s0 + 2` is checked, and so holds for `s0` too."""
        self._symbols: dict[str, Formula] = {}
        self._names: set[str] = set()
        self._sizes: dict[str, Integer | None] = {}

    def size(self, recorded: str, letter: str) -> Integer | None:
        """None for an expression that is not arithmetic on whole numbers. A new symbol is named by the letter."""
        if recorded not in self._sizes:
            text = str(expression_text(recorded))
            try:
                symbols = {name: self._symbol(name, letter) for name in re.findall(r"\b[A-Za-z_]\w*\b(?!\()", text)}
                self._sizes[recorded] = parse(text, symbols)
            except Error:
                self._sizes[recorded] = None
        return self._sizes[recorded]

    def _symbol(self, name: str, letter: str) -> Formula:
        if name not in self._symbols:
            bounds = self._ranges.get(name) or {}
            lower, upper = [bound if type(bound) is int else None for bound in map(bounds.get, ("min_val", "max_val"))]
            # Export assumes that a size is at least 2, and then lets the program run on less.
            is_backed = not name.startswith("u")
            is_held = lower == 2 and name in self._held_by_others
            lower = 1 if is_backed and (lower is None or lower <= 2) and not is_held else lower
            shown = unused(letter if is_backed else "u", self._names)
            self._names.add(shown)
            self._symbols[name] = symbol(shown, lower, upper, depends_on_data=not is_backed)
        return self._symbols[name]


@lru_cache(maxsize=1024)
def expression_text(recorded: str) -> int | str:
    """Older files hold readable text already. That, and anything else not understood, is kept."""
    if len(recorded) > _LONGEST:
        return recorded[:200] + "…"
    calls: list[tuple[str, list[_Term]]] = [("", [])]
    for token in _TOKEN.finditer(recorded):
        if token.lastgroup == "call":
            calls.append((token["call"], []))
        elif token.lastgroup in ("text", "word"):
            calls[-1][1].append((token[token.lastgroup], _ATOM))
        elif token.lastgroup == "end" and len(calls) > 1:
            term = _apply(*calls.pop())
            calls[-1][1].append(term)
        elif token.lastgroup != "skip":
            return recorded
    if len(calls) > 1 or len(calls[0][1]) != 1:
        return recorded
    text = calls[0][1][0][0]
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else text


def _apply(name: str, terms: list[_Term]) -> _Term:
    if name in ("Symbol", "Integer", "Float", "Identity") and terms:
        return terms[0]
    if name not in _INFIX or len(terms) < 2:
        return f"{_FUNCTIONS.get(name, name)}({', '.join([text for text, _ in terms])})", _ATOM
    sign, level = _INFIX[name]
    parts = [f"({text})" if inner >= level and (inner, level) != (_SUM, _SUM) else text for text, inner in terms]
    if name == "Mul" and parts[0] == "-1":
        return "-" + sign.join(parts[1:]), level
    return sign.join(parts).replace(" + -", " - "), level


def is_plain(recorded: str) -> bool:
    """PyTorch reads these texts with `eval`. False unless this one is only arithmetic and calls of SymPy's classes."""
    bare = re.sub(r"\b(Symbol|Float)\('[\w.+-]*'|\b\d+\.\d*", "(", recorded)
    if not re.fullmatch(r"[A-Za-z0-9_ ,()=<>!&|~%*/+-]*", bare) or "__" in bare:
        return False
    return all([name[0].isupper() or name in ("floor", "ceiling", "sqrt") for name in re.findall(r"\b(\w+) *\(", bare)])
