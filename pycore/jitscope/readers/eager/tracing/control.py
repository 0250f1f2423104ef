"""Branches and loops. What is decided is simply followed, and the rest becomes `prim::If` and `prim::Loop`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

from jitscope.diagnostics import Span
from jitscope.ir import types as t
from jitscope.ir.graph import Block, Value
from jitscope.operators.table import overloads
from jitscope.readers.eager.python import arithmetic, containers
from jitscope.readers.eager.python.machine import LimitError, Machine, Raised, Region, refill
from jitscope.readers.eager.python.values import MISSING, Counted, Exit, Term, Traced
from jitscope.readers.eager.tracing import merging
from jitscope.readers.eager.tracing.merging import Contents, Same, Template
from jitscope.readers.eager.tracing.trace import tracing

MOST_NESTED: Final = 40
_MOST_WIDENINGS: Final = 6
_FOREVER: Final = (1 << 63) - 1
_MISTAKES: Final = ("NameError", "AttributeError", "TypeError", "ImportError")
"""These may as well show a gap in the library, so they are reported and never drawn as a guard."""

Body = Callable[[Term], Exit | None]


class _Path(NamedTuple):
    """One run of some code into a block. Its changes have been undone."""

    block: Block
    result: Term
    raised: Raised | None
    changed: dict[int, Term]
    contents: Contents


def emit_raise(vm: Machine, raised: Raised) -> None:
    if raised.is_a(*_MISTAKES) and not raised.is_deliberate:
        raise raised.as_error()
    emit_failure(vm, raised.text, raised.span)


def emit_failure(vm: Machine, message: str, span: Span | None) -> None:
    trace = tracing(vm)
    node = trace.emit("prim::RaiseException", [trace.constant(message[:1000]), trace.constant(None)])
    node.schema, node.span = overloads(node.kind)[0], span


def _explore(vm: Machine, block: Block, run: Callable[[], Term]) -> _Path:
    trace = tracing(vm)
    if len(vm.regions) > MOST_NESTED:
        raise LimitError(f"undecided branches and loops are nested more than {MOST_NESTED} deep", vm.span())
    outer, trace.nodes = trace.nodes, block.nodes
    frame, at = vm.user, vm.user.at if vm.user else None
    region = Region({}, {})
    vm.regions.append(region)
    result = raised = None
    try:
        result = run()
    except Raised as error:
        emit_raise(vm, raised := error)
    finally:
        trace.nodes = outer
        vm.regions.pop()
        contents = {key: container.copy() for key, (container, _) in region.before.items()}
        for container, before in region.before.values():
            refill(container, before)
        if frame is not None:
            frame.at = at
    vm.regions[-1].fresh.update(region.fresh)
    return _Path(block, result, raised, {key: pair[0] for key, pair in region.before.items()}, contents)


def _set(vm: Machine, container: Term, contents: Term) -> None:
    vm.touch(container)
    refill(container, contents)


def _join_changes(vm: Machine, container: Term, a: Term, b: Term, sides: tuple[Contents, Contents]) -> Template:
    template = merging.join_contents(vm, a, b, sides)
    if isinstance(template, Same):
        raise vm.unsupported(f"a {type(container).__name__} that is changed here {merging.DIFFERS.reason}")
    return template


def _flatten_into(vm: Machine, block: Block, pairs: list[tuple[Template, Term]], contents: Contents) -> None:
    trace = tracing(vm)
    outer, trace.nodes = trace.nodes, block.nodes
    try:
        for template, value in pairs:
            merging.flatten(vm, template, value, contents, block.outputs)
    finally:
        trace.nodes = outer


def branch(vm: Machine, condition: bool | Traced, then: Callable[[], Term], otherwise: Callable[[], Term]) -> Term:
    if isinstance(condition, bool):
        return then() if condition else otherwise()
    trace = tracing(vm)
    test = trace.lower(condition)
    paths = [_explore(vm, Block(), then), _explore(vm, Block(), otherwise)]
    if paths[0].raised or paths[1].raised:
        return _guard(vm, test, paths)
    changed = paths[0].changed | paths[1].changed
    sides = (paths[0].contents, paths[1].contents)
    results = [path.result for path in paths]
    kinds = {result.kind for result in results if type(result) is Exit}
    if len(kinds) > 1:
        raise vm.unsupported(f"a branch on tensor values that may {' or '.join(sorted(kinds))} is not followed")
    if kinds:
        results = [(left.when, left.value) if left else (False, MISSING) for left in results]
    templates = [merging.join(vm, results[0], results[1], sides)]
    templates += [_join_changes(vm, each, each, each, sides) for each in changed.values()]
    for path, result in zip(paths, results, strict=True):
        _flatten_into(vm, path.block, list(zip(templates, [result, *changed.values()], strict=True)), path.contents)
        trace.close(path.block)
    node = trace.emit("prim::If", [test])
    node.blocks = [path.block for path in paths]
    result, *contents = [merging.fill(vm, template, node.add_output) for template in templates]
    for container, content in zip(changed.values(), contents, strict=True):
        _set(vm, container, content)
    if result is merging.DIFFERS or (kinds and result[1] is merging.DIFFERS):
        raise vm.unsupported(f"the result {merging.DIFFERS.reason}")
    return Exit(kinds.pop(), result[1], result[0]) if kinds else result


def _guard(vm: Machine, test: Value, paths: list[_Path]) -> Term:
    """The side that goes on is placed after the test."""
    trace = tracing(vm)
    survivor = paths[1] if paths[0].raised else paths[0]
    trace.emit("prim::If", [test]).blocks = [Block() if path is survivor else path.block for path in paths]
    trace.close(paths[survivor is paths[0]].block)
    trace.nodes += survivor.block.nodes
    if survivor.raised:
        raise survivor.raised
    for key, container in survivor.changed.items():
        _set(vm, container, survivor.contents[key])
    return survivor.result


def assume(vm: Machine, condition: Term, what: str) -> None:
    def fail() -> None:
        raise vm.error("NotImplementedError", f"jitscope does not follow this case: {what}")

    branch(vm, condition, lambda: None, fail)


def unless_left(vm: Machine, left: Exit, rest: Callable[[], Exit | None]) -> Exit | None:
    result: Exit | None = branch(vm, left.when, lambda: Exit(left.kind, left.value), rest)
    return result


def for_each(vm: Machine, iterable: Term, body: Body) -> Exit | None:
    source = containers.iterate(vm, iterable)
    if not isinstance(source, Counted):
        return _unrolled(vm, source, body)
    _loop(vm, source.length, True, lambda index: _goes_on(vm, body(source.item(index))))
    return None


def _unrolled(vm: Machine, items: Iterator[Term], body: Body) -> Exit | None:
    for item in items:
        vm.spend(1)
        left = body(item)
        if left is not None and left.kind != "continue":
            return left if left.when is True else unless_left(vm, left, lambda: _unrolled(vm, items, body))
    return None


def repeat(vm: Machine, test: Callable[[], bool | Traced], body: Callable[[], Exit | None]) -> Exit | None:
    def step(_: Term) -> Term:
        return branch(vm, _goes_on(vm, body()), test, lambda: False)

    while (condition := test()) is True:
        vm.spend(1)
        left = body()
        if left is not None and left.kind != "continue":
            if left.when is True:
                return left
            condition = branch(vm, _goes_on(vm, left), test, lambda: False)
            break
    if condition is not False:
        _loop(vm, _FOREVER, condition, step)
    return None


def _goes_on(vm: Machine, left: Exit | None) -> Term:
    if left is not None and left.kind == "return":
        raise vm.unsupported("a return from a loop whose length only the real run knows is not followed")
    return left is None or left.kind == "continue" or arithmetic.negate(vm, left.when)


def _loop(vm: Machine, trips: Term, condition: Term, step: Callable[[Term], Term], *, may_peel: bool = True) -> None:
    """The body is explored again and again, each time assuming less, until what it leaves fits what it assumed."""
    trace = tracing(vm)
    changed: dict[int, Term] = {}
    templates: dict[int, Template] = {}

    def run() -> Term:
        index = Traced(t.INT, block.add_input(t.INT))
        for key, template in templates.items():
            _set(vm, changed[key], merging.fill(vm, template, block.add_input))
        return step(index)

    for _ in range(_MOST_WIDENINGS):
        block = Block()
        path = _explore(vm, block, run)
        if may_peel and any([_loses_none(each, path.contents[key]) for key, each in path.changed.items()]):
            _peel(vm, trips, condition, step)
            return
        changed |= path.changed
        wider = {}
        for key, container in changed.items():
            assumed = merging.fill(vm, templates[key], _placeholder) if key in templates else container
            wider[key] = _join_changes(vm, container, assumed, container, ({}, path.contents))
        if path.raised or all([key in templates and merging.is_same(templates[key], wider[key]) for key in wider]):
            break
        templates = wider
    else:
        raise vm.unsupported("what this loop changes does not settle, so it is not followed")
    pairs = [(template, changed[key]) for key, template in templates.items()]
    entry = Block()
    entry.nodes, entry.outputs = trace.nodes, [trace.lower(trips), trace.lower(condition)]
    _flatten_into(vm, entry, pairs, {})
    if path.raised:
        block.outputs = [trace.constant(False), *block.inputs[1:]]
    else:
        block.outputs = [trace.lower(path.result)]
        _flatten_into(vm, block, pairs, path.contents)
        _append_in_place(vm, entry.outputs, block)
    trace.close(block)
    node = trace.emit("prim::Loop", entry.outputs)
    node.blocks = [block]
    for key, template in templates.items():
        _set(vm, changed[key], merging.fill(vm, template, node.add_output))


def _placeholder(type_: t.Type) -> Value:
    return Value(type_)


def _loses_none(before: Term, after: Term) -> bool:
    keys = list(before) if isinstance(before, dict) else range(len(before)) if type(before) is list else []
    return any([before[key] is None and key in _keys(after) and after[key] is not None for key in keys])


def _keys(container: Term) -> Term:
    return container if isinstance(container, dict) else range(len(container))


def _peel(vm: Machine, trips: Term, condition: Term, step: Callable[[Term], Term]) -> None:
    """A state that starts as None has its real form only after the first iteration, so that one stands apart."""
    assume(vm, arithmetic.both(vm, condition, arithmetic.compare(vm, ast.Gt, trips, 0)), "the loop never runs")
    condition = step(0)
    rest = arithmetic.binary(vm, ast.Sub, trips, 1)
    _loop(vm, rest, condition, lambda index: step(arithmetic.binary(vm, ast.Add, index, 1)), may_peel=False)


def _append_in_place(vm: Machine, entry: list[Value], block: Block) -> None:
    """Turns `carried + [item]` back into the `append` that was written, where the list was made for this loop."""
    for first, carried, last in zip(entry[2:], block.inputs[1:], block.outputs[1:], strict=True):
        node = last.node
        if node is None or node.kind != "aten::add" or node.inputs[0] is not carried or carried.type.kind != "List":
            continue
        more = node.inputs[1].node
        if first.node and more and first.node.kind == more.kind == "prim::ListConstruct" and len(more.inputs) == 1:
            node.kind, node.inputs = "aten::append", [carried, more.inputs[0]]
            node.schema = overloads(node.kind)[0]
