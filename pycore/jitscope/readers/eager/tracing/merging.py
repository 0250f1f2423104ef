"""Joins what two paths leave behind. A template is the structure that they share, with a hole for each difference."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Final, NamedTuple

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.graph import Value
from jitscope.ir.subtyping import is_subtype, unify
from jitscope.ir.values import Device, type_of
from jitscope.readers.eager.python import calls
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    NUMBERS,
    SCALARS,
    ElementType,
    Names,
    Object,
    Spread,
    Term,
    Traced,
    Undefined,
    has_spread,
)
from jitscope.readers.eager.tracing import operators, sequences
from jitscope.readers.eager.tracing.trace import tracing

DIFFERS: Final = Undefined("differs between paths that only the real run chooses, in a way that is not followed")

Contents = Mapping[int, Term]
"""What each changed container held at the end of one path, by its `id`."""


class Same(NamedTuple):
    value: Term


class Hole(NamedTuple):
    type: t.Type
    info: AbstractTensor
    sequence: Callable[[list[Term]], Term] | None = None
    """`list` or `tuple`, where it stands for all the items of one."""


class Parts(NamedTuple):
    kind: Term
    """`list`, `tuple`, `dict`, `Names`, or an object of the class."""
    parts: dict[Term, Template]


Template = Same | Hole | Parts
_PAYLOAD: Final = object()


def common(a: AbstractTensor, b: AbstractTensor) -> AbstractTensor:
    shape = None
    if a.shape is not None and b.shape is not None and len(a.shape) == len(b.shape):
        shape = tuple([x if x == y else None for x, y in zip(a.shape, b.shape, strict=True)])
    return AbstractTensor(a.dtype if a.dtype == b.dtype else None, shape)


def _type(value: Term) -> t.Type | None:
    if type(value) is Traced:
        return value.type
    if type(value) is Spread:
        return value.items.type.args[0]
    return t.INT if type(value) is ElementType else type_of(value) if type(value) in (*SCALARS, Device) else None


def _common_type(values: list[Term], *, promotes: bool) -> t.Type | None:
    joined: t.Type | None = t.UNKNOWN
    for type_ in {_type(value): None for value in values}:
        if joined is None or type_ is None:
            return None
        pair = {joined, type_}
        is_promoted = promotes and len(pair) == 2 and pair <= {t.TENSOR, t.INT, t.FLOAT, t.NUMBER}
        widest = t.TENSOR if t.TENSOR in pair else t.FLOAT
        joined = type_ if joined is t.UNKNOWN else widest if is_promoted else unify(joined, type_)
    return joined


def _is_settled(vm: Machine, value: Term, sides: tuple[Contents, Contents], depth: int = 0) -> bool:
    """Whether a graph can hold it as it is now."""
    if type(value) not in (list, tuple):
        return _type(value) is not None
    depth = vm.descend(depth)
    is_changed = any([id(value) in side for side in sides])
    return not is_changed and all([_is_settled(vm, item, sides, depth) for item in value])


def _parts(value: Term, contents: Contents) -> dict[Term, Term] | None:
    if type(value) is Object and not value.cls.is_module:
        return {**contents.get(id(value.attributes), value.attributes), _PAYLOAD: value.payload}
    held = contents.get(id(value), value)
    if type(value) in (list, tuple):
        return dict(enumerate(held))
    return dict(held) if isinstance(value, dict) else None


def join(vm: Machine, a: Term, b: Term, sides: tuple[Contents, Contents], depth: int = 0) -> Template:
    """MISSING is a value that is never read on that path."""
    if a is b or (type(a) is type(b) and type(a) in (*SCALARS, ElementType) and a == b):
        return Same(a)
    return join_contents(vm, a, b, sides, depth)


def join_contents(vm: Machine, a: Term, b: Term, sides: tuple[Contents, Contents], depth: int = 0) -> Template:
    if depth > 12:
        return Same(DIFFERS)
    vm.spend(1)
    present = [value for value in (a, b) if value is not MISSING]
    like = present[0]
    found = [{} if value is MISSING else _parts(value, side) for value, side in zip((a, b), sides, strict=True)]
    first, second = found
    if first is None or second is None:
        if len(present) == 1 and (type(like) is not Traced or like.value is None):
            return Same(like)
        type_ = _common_type(present, promotes=True)
        info = sequences.item_info(present) if not any([type(value) in NUMBERS for value in present]) else None
        return Same(DIFFERS) if type_ is None else Hole(type_, info or AbstractTensor())
    vm.spend(len(first) + len(second))
    kinds = {value.cls if type(value) is Object else type(value) for value in present}
    is_aligned = len(present) == 1 or first.keys() == second.keys()
    if kinds <= {list, tuple}:
        items = [*first.values(), *second.values()]
        if not is_aligned or has_spread(items):
            type_ = _common_type(items, promotes=False)
            if type_ is None and all([_is_settled(vm, item, sides) for item in items]):
                type_ = t.ANY
            return Same(DIFFERS) if type_ is None else Hole(t.list_of(type_), sequences.item_info(items), type(like))
    elif len(kinds) > 1 or not (is_aligned or type(like) is Names):
        return Same(DIFFERS)
    parts = {
        key: join(vm, first.get(key, MISSING), second.get(key, MISSING), sides, depth + 1) for key in first | second
    }
    return Parts(like if type(like) is Object else type(like), parts)


def fill(vm: Machine, template: Template, make: Callable[[t.Type], Value | None]) -> Term:
    """A value of that structure. `make` gives what stands in each hole."""
    if isinstance(template, Same):
        return template.value
    if isinstance(template, Hole):
        traced = Traced(template.type, make(template.type), template.info)
        return vm.new(template.sequence([Spread(traced)])) if template.sequence else traced
    parts = {key: fill(vm, part, make) for key, part in template.parts.items()}
    if type(template.kind) is Object:
        payload = parts.pop(_PAYLOAD)
        return Object(template.kind.cls, vm.new(Names(parts)), payload)
    return vm.new(template.kind(parts.values() if template.kind in (list, tuple) else parts))


def flatten(vm: Machine, template: Template, value: Term, contents: Contents, found: list[Value]) -> None:
    """Adds what a value has in each hole."""
    trace = tracing(vm)
    if isinstance(template, Parts):
        parts = _parts(value, contents) or {}
        for key, part in template.parts.items():
            flatten(vm, part, parts.get(key, MISSING), contents, found)
    elif isinstance(template, Hole):
        wanted = template.type
        if value is MISSING:
            found.append(trace.emit("prim::Uninitialized", [], wanted).outputs[0])
        elif template.sequence:
            found.append(trace.list_of(list(contents.get(id(value), value)), wanted))
        elif is_subtype(_type(value) or t.ANY, wanted):
            found.append(trace.lower(value))
        elif wanted is t.FLOAT:
            found.append(trace.lower(calls.call(vm, vm.builtin("float"), [value])))
        elif wanted is t.TENSOR:
            found.append(trace.lower(operators.apply(vm, "aten::scalar_tensor", [value])))
        else:
            raise vm.unsupported(f"a value {DIFFERS.reason}")


def is_same(a: Template, b: Template) -> bool:
    if isinstance(a, Parts) and isinstance(b, Parts):
        return a.parts.keys() == b.parts.keys() and all([is_same(part, b.parts[key]) for key, part in a.parts.items()])
    if isinstance(a, Hole) and isinstance(b, Hole):
        return (a.type, a.info.dtype, a.info.shape) == (b.type, b.info.dtype, b.info.shape)
    return isinstance(a, Same) and isinstance(b, Same) and (a.value is b.value or type(a.value) in SCALARS)
