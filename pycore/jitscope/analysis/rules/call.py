"""Finds the rule of an operator and applies it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from jitscope.ir.schema import Schema

Rule: TypeAlias = Callable[[Sequence[object]], tuple[list[object], int | None]]

_RULES: dict[str, Rule] = {}


def find_rule(kind: str, schema: Schema) -> Rule | None:
    return _RULES.get(kind)
