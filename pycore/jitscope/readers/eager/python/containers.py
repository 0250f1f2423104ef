"""Iterating, indexing and unpacking."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import cast

from jitscope.ir import types as t
from jitscope.ir.values import Device
from jitscope.readers.eager.python import arithmetic, calls, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    Class,
    Counted,
    Cursor,
    Object,
    Opaque,
    Term,
    Traced,
    Undefined,
    find,
    has_spread,
    is_tensor,
    plain,
)
from jitscope.readers.eager.tracing import indexing, numbers, operators, sequences


def integer(vm: Machine, value: Term) -> int:
    value = numbers.known(vm, plain(value))
    if type(value) is Traced:
        raise vm.unsupported("this needs a number that is known only when the model runs")
    if type(value) is Opaque:
        raise vm.unsupported(f"this depends on {value.name}, whose package is not read")
    if type(value) not in (int, bool):
        raise vm.error("TypeError", f"an int is needed here, not {text.type_name(value)}")
    return int(value)


def key(vm: Machine, value: Term, depth: int = 0) -> Term:
    """Checks that the host can hash a value, and pays for it."""
    if type(value) is tuple:
        depth = vm.descend(depth)
        for item in value:
            key(vm, item, depth)
    elif type(value) is Traced and not is_tensor(value):
        raise vm.unsupported("this key is known only when the model runs")
    elif isinstance(value, list | dict | set | slice):
        raise vm.error("TypeError", f"unhashable type: '{text.type_name(value)}'")
    elif type(value) is Object and type(value.payload) is str:
        return value.payload
    elif type(value) is int and value.bit_length() > 60:
        vm.spend(1000)  # Large numbers are easily chosen to share one hash.
    return value


def cursor(vm: Machine, made: list[Term]) -> Term:
    return made if has_spread(made) else Cursor(iter(made))


def iterate(vm: Machine, value: Term, depth: int = 0) -> Iterator[Term] | Counted:
    if type(value) is Object:
        inner = calls.special(vm, value, "__iter__")
        if inner is not MISSING:
            return iterate(vm, inner, vm.descend(depth))
        if value.payload is MISSING and find(value.cls, "__getitem__") is not MISSING:
            return iter([get_item(vm, value, index) for index in range(integer(vm, length(vm, value)))])
        value = plain(value)
    kind = type(value)
    if kind in (list, tuple):
        vm.spend(len(value) // 32)
        return sequences.counted(vm, value) if has_spread(value) else iter(value)
    if kind in (range, str, Device):
        return iter(cast("Iterable[Term]", value))
    if isinstance(value, dict | set):
        vm.spend(len(value))
        # The host orders a set of strings anew in each process, and a model must read the same each time.
        return iter(sorted(value, key=lambda item: text.show(vm, item).zfill(20)) if kind is set else list(value))
    if kind is Cursor or kind is Counted:
        found: Iterator[Term] | Counted = value.items if kind is Cursor else value
        return found
    if kind is Class and type(members := value.attributes.get("__members__")) is dict:
        return iter(list(members.values()))
    if is_tensor(value):
        return indexing.rows(vm, value)
    if kind is Opaque:
        raise vm.unsupported(f"the items of {value.name} are not known, because its package is not read")
    if kind is Traced:
        raise vm.unsupported("the items of this value are known only when the model runs")
    raise vm.error("TypeError", f"'{text.type_name(value)}' object is not iterable")


def spread(vm: Machine, value: Term) -> list[Term]:
    """A new list of the items, in which a `Spread` may stand for several."""
    if type(value) in (list, tuple):
        vm.spend(len(value))
        return list(value)
    found = iterate(vm, value)
    if isinstance(found, Counted):
        return sequences.gather(vm, found)
    made: list[Term] = []
    while len(made) % 4096 == 0 and (batch := list(islice(found, 4096))):
        vm.spend(len(batch))
        made += batch
    return made


def items(vm: Machine, value: Term) -> list[Term]:
    found = spread(vm, value)
    if has_spread(found):
        raise vm.unsupported("the number of these items is known only when the model runs")
    return found


def entries(vm: Machine, mapping: Term) -> list[tuple[Term, Term]]:
    if isinstance(plain(mapping), dict):
        vm.spend(len(plain(mapping)))
        return list(plain(mapping).items())
    return [(key(vm, name), get_item(vm, mapping, name)) for name in items(vm, calls.method(vm, mapping, "keys"))]


def make_dict(vm: Machine, source: Term = (), /, **keywords: Term) -> dict[Term, Term]:
    is_mapping = isinstance(plain(source), dict) or (type(source) is Object and find(source.cls, "keys") is not MISSING)
    pairs = entries(vm, source) if is_mapping else [unpack(vm, pair, 2, None) for pair in items(vm, source)]
    return vm.new({key(vm, pair[0]): pair[1] for pair in pairs} | keywords)


def make_set(vm: Machine, source: Term = ()) -> set[Term]:
    return vm.new({key(vm, item) for item in items(vm, source)})


def unpack(vm: Machine, value: Term, count: int, star: int | None) -> list[Term]:
    if star is None and is_tensor(value):
        return indexing.unbind(vm, value, count)
    if type(value) is Opaque:
        return [value] * count
    found = spread(vm, value)
    if has_spread(found):
        return sequences.unpack(vm, found, count, star)
    if len(found) != count if star is None else len(found) < count - 1:
        raise vm.error("ValueError", f"expected {count - (star is not None)} values to unpack, got {len(found)}")
    if star is None:
        return found
    end = len(found) - (count - star - 1)
    return [*found[:star], vm.new(found[star:end]), *found[end:]]


def length(vm: Machine, value: Term) -> Term:
    if (answer := calls.special(vm, value, "__len__")) is not MISSING:
        return answer
    value = plain(value)
    if is_tensor(value):
        return indexing.size(vm, value, 0)
    if type(value) in (list, tuple):
        vm.spend(len(value) // 32)
        return sequences.counted(vm, value).length if has_spread(value) else len(value)
    if type(value) is Traced and value.type is t.STR:
        return operators.apply(vm, "aten::len", [value])
    if isinstance(value, dict | set | str | bytes | range):
        return vm.host(len, value)
    if type(value) is Counted or type(value) is Opaque:
        return value.length if type(value) is Counted else value
    raise vm.error("TypeError", f"'{text.type_name(value)}' object has no len()")


def contains(vm: Machine, container: Term, item: Term) -> Term:
    if (answer := calls.special(vm, container, "__contains__", item)) is not MISSING:
        return arithmetic.truth(vm, answer)
    container = plain(container)
    if isinstance(container, dict | set) and (type(item) is not Traced or is_tensor(item)):
        return key(vm, item) in container
    if type(container) is str:
        vm.spend(len(container) // 8)
        return vm.host(operator.contains, container, plain(item))
    holds: Term = False
    for option in items(vm, container):
        holds = arithmetic.either(vm, holds, option is item or arithmetic.truth(vm, arithmetic.equal(vm, item, option)))
        if holds is True:
            break
    return holds


def _position(vm: Machine, index: Term) -> int | slice:
    if type(index) is not slice:
        return integer(vm, index)
    return slice(*[None if part is None else integer(vm, part) for part in (index.start, index.stop, index.step)])


def get_item(vm: Machine, owner: Term, index: Term) -> Term:
    if type(owner) is Traced:
        return indexing.get_item(vm, owner, index)
    if (item := calls.special(vm, owner, "__getitem__", index)) is not MISSING:
        return item
    held = plain(owner)
    if isinstance(held, dict):
        item = held.get(key(vm, index), MISSING)
        if item is MISSING and (item := calls.special(vm, owner, "__missing__", index)) is MISSING:
            raise vm.error("KeyError", text.show(vm, index))
    elif type(held) in (list, tuple) and (has_spread(held[:64] + held[-64:]) or sequences.is_traced_index(vm, index)):
        item = sequences.get_item(vm, held, index)
    elif isinstance(held, list | tuple | str | range):
        item = vm.host(operator.getitem, held, _position(vm, index))
        if type(index) is slice and type(item) is not range:
            vm.spend(len(vm.new(item)))
    elif type(owner) is Class:
        members = owner.attributes.get("__members__")
        item = get_item(vm, members, index) if type(members) is dict else owner
    elif type(owner) is Counted and type(index) is int and index >= 0:
        item = owner.item(index)
    elif type(owner) is Opaque:
        item = owner
    else:
        raise vm.error("TypeError", f"'{text.type_name(owner)}' object is not subscriptable")
    if type(item) is Undefined:
        raise vm.unsupported(f"this item {item.reason}")
    return item


def set_item(vm: Machine, owner: Term, index: Term, value: Term) -> None:
    """Deletes the item if `value` is MISSING."""
    if is_tensor(owner) and value is not MISSING:
        indexing.set_item(vm, owner, index, value)
        return
    method = ("__delitem__", index) if value is MISSING else ("__setitem__", index, value)
    if type(owner) is Opaque or calls.special(vm, owner, *method) is not MISSING:
        return
    owner = plain(owner)
    if not isinstance(owner, dict | list):
        raise vm.error("TypeError", f"the items of '{text.type_name(owner)}' cannot be changed")
    vm.touch(owner)
    if isinstance(owner, list):
        items(vm, owner)
    place = key(vm, index) if isinstance(owner, dict) else _position(vm, index)
    if value is MISSING:
        vm.host(operator.delitem, owner, place)
    else:
        vm.host(operator.setitem, owner, place, items(vm, value) if type(place) is slice else value)
