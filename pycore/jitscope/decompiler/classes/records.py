"""Script classes, named tuples and enums."""

from __future__ import annotations

import ast

from jitscope.decompiler.classes.survey import methods_of
from jitscope.decompiler.functions.translate import translate
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, code
from jitscope.decompiler.unit import Unit, items_of
from jitscope.ir import types as t


def write_type(unit: Unit, name: str, type_: t.Type) -> ast.ClassDef:
    body: Body = []
    bases = []
    if isinstance(type_, t.EnumType):
        bases = [code("Enum")]
        body = [trees.assign(trees.name(unit.members.of(type_, k)), _value(unit, v)) for k, v in type_.members.items()]
    elif isinstance(type_, t.NamedTupleType):
        bases = [code("NamedTuple")]
        for at, (field, held) in enumerate(zip(type_.fields, type_.args, strict=True)):
            has_default = set(type_.fields[at:]) <= type_.defaults.keys()
            default = _value(unit, type_.defaults[field]) if has_default else None
            body.append(ast.AnnAssign(trees.name(unit.members.of(type_, field)), unit.annotation(held), default, 1))
    elif isinstance(type_, t.ClassType):
        body = [
            translate(unit, unit.members.of(type_, each.name), each, is_entry=True).definition
            # A setter is defined on its property.
            for each in sorted(methods_of(type_), key=lambda each: each.name.endswith("_setter"))
        ]
    return ast.ClassDef(name, bases, [], body, [])


def _value(unit: Unit, value: object) -> ast.expr:
    items = items_of(value)
    return unit.plain_value(value) if items is None else unit.container(value, [_value(unit, item) for item in items])
