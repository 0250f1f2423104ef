"""Lists, tuples and ranges whose length only the real run knows."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import reduce

from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.graph import Value
from jitscope.readers.eager.python import arithmetic, containers
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import Counted, Cursor, Spread, Term, Traced
from jitscope.readers.eager.tracing import control, merging, numbers, operators
from jitscope.readers.eager.tracing.trace import lift, tracing


def item_info(items: Sequence[Term]) -> AbstractTensor:
    traced = [item.items if type(item) is Spread else item for item in items]
    infos = [item.info for item in traced if type(item) is Traced]
    return reduce(merging.common, infos) if infos else AbstractTensor()


def _index(vm: Machine, index: Term) -> Value:
    index = numbers.function(vm, "int", [index]) if type(index) is Traced else containers.integer(vm, index)
    return tracing(vm).lower(index)


def _item(vm: Machine, whole: Value, index: Term, info: AbstractTensor) -> Term:
    type_ = whole.type.args[0]
    if type_.kind in ("Tuple", "Dict", "Union", "Any"):
        raise vm.unsupported("an item of this list is known only when the model runs")
    return lift(vm, tracing(vm).operator("aten::__getitem__", "t", [whole, _index(vm, index)], type_), type_, info)


def counted(vm: Machine, items: Sequence[Term]) -> Counted:
    trace = tracing(vm)
    whole, info = trace.list_of(list(items), None), item_info(items)
    return Counted(Traced(t.INT, trace.operator("aten::len", "t", [whole], t.INT)), lambda i: _item(vm, whole, i, info))


def is_traced_index(vm: Machine, index: Term) -> bool:
    parts = (index.start, index.stop, index.step) if type(index) is slice else (index,)
    return any([type(numbers.known(vm, part)) is Traced for part in parts])


def get_item(vm: Machine, items: list[Term] | tuple[Term, ...], index: Term) -> Term:
    if type(index) is int and -len(items) <= index < len(items):
        passed = items[: index + 1] if index >= 0 else items[index:]
        if Spread not in map(type, passed):
            return items[index]
    trace = tracing(vm)
    whole = trace.list_of(list(items), None)
    if type(index) is not slice:
        return _item(vm, whole, index, item_info(items))
    parts = (index.start, index.stop, 1 if index.step is None else index.step)
    bounds = [trace.constant(None) if part is None else _index(vm, part) for part in parts]
    part = trace.operator("aten::slice", "t", [whole, *bounds], whole.type)
    return vm.new(type(items)([Spread(Traced(whole.type, part, item_info(items)))]))


def unpack(vm: Machine, items: list[Term], count: int, star: int | None) -> list[Term]:
    if star is not None:
        after = count - star - 1
        places = [*range(star), slice(star, -after or None), *range(-after, 0)]
        return [get_item(vm, items, place) for place in places]
    trace = tracing(vm)
    whole, info = trace.list_of(items, None), item_info(items)
    node = trace.emit("prim::ListUnpack", [whole], *[whole.type.args[0]] * count)
    return [lift(vm, value, value.type, info) for value in node.outputs]


def gather(vm: Machine, source: Counted) -> list[Term]:
    made: list[Term] = vm.new([])

    def add(item: Term) -> None:
        vm.touch(made)
        made.append(item)

    control.for_each(vm, source, add)
    return list(made)


def traced_range(vm: Machine, args: tuple[Term, ...]) -> Counted:
    bounds: list[Term] = [
        numbers.function(vm, "int", [arg]) if type(arg) is Traced else containers.integer(vm, arg) for arg in args
    ]
    if len(bounds) == 1:
        return Counted(bounds[0], lambda index: index)
    start, stop, step = [*bounds, 1][:3]
    length = operators.apply(vm, "aten::__range_length", [start, stop, step])
    return Counted(length, lambda index: operators.apply(vm, "aten::__derive_index", [index, start, step]))


def traced_zip(vm: Machine, sources: list[Iterator[Term] | Counted]) -> Term:
    lengths = [source.length for source in sources if isinstance(source, Counted)]
    length = reduce(lambda a, b: operators.apply(vm, "prim::min", [a, b]), lengths)
    if len(lengths) == len(sources):
        return Counted(length, lambda i: tuple([s.item(i) for s in sources if isinstance(s, Counted)]))
    columns = [s if isinstance(s, Counted) else containers.items(vm, Cursor(s)) for s in sources]
    count = min([len(column) for column in columns if isinstance(column, list)])
    control.assume(vm, arithmetic.compare(vm, ast.GtE, length, count), f"zip is taken to give {count} items")
    rows = [tuple([c.item(i) if isinstance(c, Counted) else c[i] for c in columns]) for i in range(count)]
    return containers.cursor(vm, rows)
