"""The table of rules, and how a rule says which arguments it wants.

A rule is a plain function. Parameters before `/` take the operator's arguments by position, and the others take
them by name; one that the overload lacks gets its default. Arguments that a rule does not name are not looked at.
An operator may have several rules: the first whose parameters suit the overload is used.

A rule that checks sizes takes `context` as its first parameter, and records there what it requires of formulas.

A rule returns a tuple for several results. Those that the overload lacks are dropped, and missing ones are unknown.

A parameter's annotation says what it is given (`arguments.py`). If an argument is unknown and the annotation has
no way to say so, the rule is not called and its results are unknown. A rule gives up by raising `UnknownValueError`,
and refuses a call by raising `RejectedError`. Any other exception is a fault in the rule.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, NamedTuple, TypeVar

_F = TypeVar("_F", bound=Callable[..., object])

_FAMILIES = """
    queries views slicing pointwise creation joining indexing products convolution normalization pooling reductions
    attention resampling recurrent quantized vision spectral losses linalg backends autocast
"""
FAMILIES: Final = _FAMILIES.split()
"""The modules that hold rules, imported in this order, commonest first, until one has the operator."""


class Registration(NamedTuple):
    function: Callable[..., object]
    keeps_dtype: bool
    is_view: bool
    has_cost: bool


ENTRIES: Final[dict[str, list[Registration]]] = {}


def prefixed(prefix: str, names: str) -> str:
    return " ".join([prefix + name for name in names.split()])


def rule(names: str, *, keeps_dtype: bool = False, is_view: bool = False, has_cost: bool = False) -> Callable[[_F], _F]:
    """Makes a function the rule of the named operators, which are in `aten::` unless they say otherwise.

    `keeps_dtype`: the first result has the first argument's dtype, even if the rule gives up.
    `is_view`: results may share memory with arguments, whether or not the schema says so. Implies `keeps_dtype`.
    `has_cost`: the rule returns `Costed`, and the FLOPs are unknown if it gives up.
    """

    def register(function: _F) -> _F:
        entry = Registration(function, keeps_dtype or is_view, is_view, has_cost)
        for name in names.split():
            ENTRIES.setdefault(name if "::" in name else f"aten::{name}", []).append(entry)
        return function

    return register
