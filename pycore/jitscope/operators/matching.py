"""Chooses among overloads. It sees only types, so a choice can be remembered and used again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jitscope.diagnostics import did_you_mean
from jitscope.ir import types as t
from jitscope.ir.schema import NO_DEFAULT, Argument, Schema
from jitscope.ir.subtyping import is_subtype, unify
from jitscope.ir.types import Type
from jitscope.ir.values import type_of
from jitscope.operators.conversion import EMPTY_LIST, Conversion, fits_as_list, plan_conversion

# PyTorch hides these from TorchScript: a dtype is an int there, and `out` would shadow `other`.
_HIDDEN = {("aten::view", "dtype"), ("aten::max", "unary_out"), ("aten::min", "unary_out")}


class Actuals(NamedTuple):
    """The types at a call: the receiver if there is one, the positional arguments, then those with `names`."""

    types: tuple[Type, ...]
    names: tuple[str, ...] = ()
    has_receiver: bool = False


class Operand(NamedTuple):
    """How to make one input of the node: from the actuals at `indices`, or from `default` if there are none."""

    indices: tuple[int, ...]
    conversions: tuple[Conversion, ...]
    packed_as: Type | None = None
    """Set where `zeros(2, 3)` stands for `zeros([2, 3])`."""
    default: object = None
    default_type: Type = t.NONE


class Match(NamedTuple):
    schema: Schema
    operands: list[Operand]
    results: list[Type]
    is_direct: bool
    """The actuals are the node's inputs just as they stand."""


class Mismatch(NamedTuple):
    schema: Schema
    reason: str
    progress: float
    """How much of the call matched. Errors list the closest overloads first."""


class _NoFit(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def choose(schemas: Sequence[Schema], actuals: Actuals, *, casts: bool = True) -> Match | list[Mismatch]:
    """The first overload that fits as it is, or else, with `casts`, the first that fits after conversions."""
    mismatches: list[Mismatch] = []
    for converts in [casts] if len(schemas) == 1 or not casts else [False, True]:
        mismatches = []
        for schema in schemas:
            if (schema.name, schema.overload) not in _HIDDEN:
                attempt = _Attempt(schema, actuals, converts)
                try:
                    return attempt.match()
                except _NoFit as failure:
                    mismatches.append(Mismatch(schema, failure.reason, attempt.progress()))
    return mismatches


def accepts_receiver(schemas: Sequence[Schema], receiver: Type) -> bool:
    """Whether the operator can be called as a method of `receiver`."""
    for schema in schemas:
        for argument in schema.arguments:
            if argument.name == "self":
                wanted = _instantiate(argument.type, receiver, {})
                if wanted is not None and is_subtype(receiver, wanted):
                    return True
    return False


class _Attempt:
    def __init__(self, schema: Schema, actuals: Actuals, casts: bool) -> None:
        self._schema = schema
        self._actuals = actuals
        self._casts = casts
        self._bindings: dict[Type, Type] = {}
        self._operands: list[Operand] = []
        self._positional = len(actuals.types) - len(actuals.names)
        self._next = int(actuals.has_receiver)
        self._receiver_is_free = actuals.has_receiver
        self._free_names = {name: self._positional + i for i, name in enumerate(actuals.names)}

    def progress(self) -> float:
        surplus = abs(len(self._schema.arguments) - len(self._actuals.types))
        return sum([len(operand.indices) for operand in self._operands]) - surplus / 100

    def match(self) -> Match:
        schema, types = self._schema, self._actuals.types
        for position, formal in enumerate(schema.arguments):
            self._operands.append(self._operand(position, formal))
        if self._receiver_is_free:
            raise _NoFit("it cannot be called as a method")
        if schema.is_vararg:
            rest = range(self._next, self._positional)
            self._operands += [Operand((i,), (Conversion("keep", types[i]),)) for i in rest]
        elif self._next < self._positional:
            skipped = int(self._actuals.has_receiver)
            taken, given = self._next - skipped, self._positional - skipped
            raise _NoFit(f"it takes at most {taken} positional argument{'s' * (taken != 1)}, not {given}")
        for name in self._free_names:
            names = [formal.name for formal in schema.arguments]
            if name in names:
                raise _NoFit(f"'{name}' is given twice")
            raise _NoFit(f"it has no argument '{name}'{did_you_mean(name, names)}")
        results = [_substitute(result.type, self._bindings) or t.UNKNOWN for result in schema.returns]
        is_direct = len(self._operands) == len(types) and all(
            [
                operand.indices == (i,) and operand.packed_as is None and operand.conversions[0].how == "keep"
                for i, operand in enumerate(self._operands)
            ]
        )
        return Match(schema, self._operands, results, is_direct)

    def _operand(self, position: int, formal: Argument) -> Operand:
        types = self._actuals.types
        if formal.name == "self" and self._receiver_is_free:
            self._receiver_is_free = False
            index = 0
        elif not formal.is_keyword_only and self._next < self._positional:
            index = self._next
            if self._casts and self._takes_loose_items(position, formal, types[index]):
                self._next = self._positional
                item = Argument(formal.name, formal.type.args[0])
                indices = tuple(range(index, self._positional))
                return Operand(indices, tuple([self._fit(item, types[i]) for i in indices]), formal.type)
            self._next += 1
        elif formal.name in self._free_names:
            index = self._free_names.pop(formal.name)
        elif formal.name == "self" and "input" in self._free_names and self._schema.name.startswith("aten::"):
            index = self._free_names.pop("input")
        elif formal.default is not NO_DEFAULT:
            type_ = _default_type(formal)
            return Operand((), (self._fit(formal, type_),), None, formal.default, type_)
        else:
            raise _NoFit(f"'{formal.name}' is missing")
        return Operand((index,), (self._fit(formal, types[index]),))

    def _takes_loose_items(self, position: int, formal: Argument, first: Type) -> bool:
        later = self._schema.arguments[position + 1 : position + 2]
        return (
            formal.type.kind == "List"
            and formal.size is None
            and formal.type.args[0].kind != "Var"
            and (not later or later[0].is_keyword_only)
            and first.kind != "List"
            and not fits_as_list(first, formal.type)
        )

    def _fit(self, formal: Argument, actual: Type) -> Conversion:
        wanted: Type | None = formal.type
        if actual is wanted:
            return Conversion("keep", actual)
        if formal.size is not None and actual in (t.INT, t.FLOAT):
            listed = formal.type.args[0] if formal.type.kind == "Optional" else formal.type
            if listed.args == (actual,):
                return Conversion("repeat", listed, count=formal.size)
        if formal.type.is_generic:
            wanted = _instantiate(formal.type, t.TENSOR_LIST if actual is EMPTY_LIST else actual, self._bindings)
        if wanted is not None:
            conversion = plan_conversion(actual, wanted, casts=self._casts)
            if is_subtype(conversion.type, wanted):
                return conversion
        shown = _substitute(formal.type, self._bindings) or formal.type
        raise _NoFit(f"'{formal.name}' must be {shown.annotation}, not {actual.annotation}")


def _default_type(formal: Argument) -> Type:
    declared = formal.type.args[0] if formal.type.kind == "Optional" else formal.type
    if isinstance(formal.default, list | dict) and declared.kind in ("List", "Dict") and not declared.is_generic:
        return declared
    return type_of(formal.default)


def _instantiate(formal: Type, actual: Type, bindings: dict[Type, Type]) -> Type | None:
    return _substitute(formal, bindings) if _bind(formal, actual, bindings) else None


def _bind(formal: Type, actual: Type, bindings: dict[Type, Type]) -> bool:
    """Bind the type variables in `formal` by unifying it with `actual`."""
    if not formal.is_generic:
        return True
    if formal.kind == "Var":
        if bindings.get(formal, t.UNKNOWN) is t.UNKNOWN:
            bindings[formal] = actual
        return unify(bindings[formal], actual) is not None
    if formal.kind == "Optional" and actual.kind != "Optional":
        return actual is t.NONE or _bind(formal.args[0], actual, bindings)
    if formal.kind == "List" and actual.kind == "Tuple" and actual.args:
        item: Type | None = actual.args[0]
        for other in actual.args[1:]:
            item = item and unify(item, other)
        return item is not None and _bind(formal.args[0], item, bindings)
    if formal.kind != actual.kind or len(formal.args) != len(actual.args):
        return False
    return all([_bind(inner, given, bindings) for inner, given in zip(formal.args, actual.args, strict=True)])


def _substitute(type_: Type, bindings: dict[Type, Type]) -> Type | None:
    if not type_.is_generic:
        return type_
    if type_.kind == "Var":
        return bindings.get(type_)
    args = [_substitute(arg, bindings) for arg in type_.args]
    known = [arg for arg in args if arg is not None]
    return t.with_args(type_, tuple(known)) if len(known) == len(args) else None
