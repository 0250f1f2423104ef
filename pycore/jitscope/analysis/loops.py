"""Loops. One is followed iteration by iteration, for exact shapes and costs, and is then drawn once.

The drawn body comes from a second evaluation, repeated until what it assumes holds for every iteration. That
alone serves for a loop whose length is not known.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.branches import cell_wire, decide
from jitscope.analysis.evaluator import Cost, Env, Evaluator, Handler, Log, RaisedError
from jitscope.analysis.facts import join, prefer, signature
from jitscope.analysis.graph import Carried, Loop
from jitscope.analysis.heap import Change, Mark
from jitscope.analysis.operands import UNSET, Constant, Operand, Wire
from jitscope.analysis.values import Cell, Dynamic, Slot
from jitscope.ir import types

if TYPE_CHECKING:
    from jitscope.ir.graph import Node

MOST_COUNTING: Final = 400_000
"""The work after which no loop is followed iteration by iteration."""
MOST_TRIPS: Final = 4096
_UNBOUNDED: Final = (1 << 63) - 1


class Count:
    """A loop followed to its end, with its writes still in place."""

    def __init__(self, values: list[Any]) -> None:
        self.log = Log()
        self.values = values
        self.trips = 0
        self.modules: set[tuple[str, ...]] = set()
        """The different sequences of modules that iterations call."""


class Pass:
    """One evaluation of the body that stands for any iteration, after its writes have been taken back."""

    def __init__(self, index: Wire) -> None:
        self.log = Log()
        self.index = index
        self.inner: dict[Cell | int, Wire] = {}
        """The wire at the top of the body, for a changed cell or for the carried value at a position."""
        self.after: dict[Cell | int, Change] = {}
        self.again: Operand = Constant(False)
        self.always_continues = False


def run_loop(ev: Evaluator, node: Node, env: Env) -> None:
    limit, condition, *initial = [env[value] for value in node.inputs]
    mark, decisions = ev.mark(), ev.state_decisions
    count = _follow(ev, node, env, limit, condition, initial)
    exact: dict[Cell | int, object] | None = None
    if count is not None:
        # Drawn flat, a loop is easier to read if it computes no tensor, runs once, or picks a module by its index.
        is_better_flat = count.trips <= 1 or not count.log.steps or len(count.modules) > 1
        if is_better_flat and ev.state_decisions == decisions:
            ev.log.extend(count.log)
            env.update(zip(node.outputs, count.values, strict=True))
            return
        exact = {cell: change.fact for cell, change in ev.changes(mark).items()}
        exact.update(enumerate(ev.facts(count.values)))
    ev.undo(mark)

    before: dict[Cell | int, Change] = {i: Change(ev.fact(v), ev.operand(v)) for i, v in enumerate(initial)}
    last, general = _settle(ev, node, env, before)
    step = Loop(node, ev.activation, ev.operand(limit), ev.operand(condition), last.index)
    step.steps, step.again = last.log.steps, last.again
    ev.log.steps.append(step)
    is_entered = decide(ev, condition) is True and type(limit) is int and limit > 0
    _account(ev, step, last, count, limit if is_entered and last.always_continues and limit != _UNBOUNDED else None)

    ev.tick()
    for key, fact in general.items():
        if exact is not None:
            is_steered = ev.state_decisions != decisions
            fact = exact.get(key, before[key].fact)
            fact = prefer(fact, general[key]) if is_steered else fact
        elif is_entered and key in last.after:
            fact = last.after[key].fact
        _leave(ev, step, last, key, fact, before[key].operand, env)


def _follow(ev: Evaluator, node: Node, env: Env, limit: Any, condition: Any, values: list[Any]) -> Count | None:
    """Runs each iteration. Gives None if the length of the loop is not known, or is too great."""
    body = node.blocks[0]
    count = Count(values)
    log, ev.log = ev.log, count.log
    start = ev.work
    allowance = (MOST_COUNTING - start) * 3 // 4
    try:
        limit = _steer(ev, limit)
        while True:
            goes_on = decide(ev, _steer(ev, condition))
            if goes_on is False or (type(limit) is int and count.trips >= limit):
                return count
            if goes_on is None or type(limit) is not int:
                return None
            expected = ev.work - start
            if count.trips and limit != _UNBOUNDED and _never_breaks(node):
                expected = expected * limit // count.trips
            if count.trips and (expected > allowance or count.trips >= MOST_TRIPS):
                ev.warn("A loop is too long to follow iteration by iteration, so sizes that it changes are unknown.")
                return None
            env.update(zip(body.inputs, [count.trips, *count.values], strict=True))
            calls = len(count.log.calls)
            condition, *count.values = ev.run(body, env)
            count.modules.add(tuple([call.module for call in count.log.calls[calls:]]))
            count.trips += 1
    except RaisedError:
        log.extend(count.log)
        raise
    finally:
        ev.log, count.log.is_open = log, False


def _steer(ev: Evaluator, value: Any) -> Any:
    if type(value) is Dynamic and isinstance(now := ev.plain(value), int):
        ev.state_decisions += 1
        return now
    return value


def _never_breaks(node: Node) -> bool:
    again = node.blocks[0].outputs[0].node
    return again is not None and again.kind == "prim::Constant"


def _settle(
    ev: Evaluator, node: Node, env: Env, before: dict[Cell | int, Change]
) -> tuple[Pass, dict[Cell | int, object]]:
    """Widens what is assumed at the top of the body until an iteration preserves it. Adds changed cells to `before`."""
    general = {key: change.fact for key, change in before.items()}
    start = ev.tick()
    while True:
        last = _run_pass(ev, node, env, general, ev.mark())
        is_settled = True
        for key, change in last.after.items():
            if key not in general:
                assert isinstance(key, Cell)
                if key.born >= start:
                    continue  # Left over from an earlier pass.
                before[key] = ev.change(key)
                general[key] = before[key].fact
                is_settled = False
            assumed = signature(general[key], start)
            general[key] = join(general[key], change.fact)
            is_settled = is_settled and signature(general[key], start) == assumed
        if is_settled:
            return last, general


def _run_pass(ev: Evaluator, node: Node, env: Env, general: dict[Cell | int, object], mark: Mark) -> Pass:
    body = node.blocks[0]
    current = Pass(ev.wire(body.inputs[0].name, types.INT))
    outer = (ev.log, ev.region)
    ev.log, ev.region = current.log, mark.time
    try:
        env[body.inputs[0]] = Dynamic(types.INT, current.index)
        for key, fact in general.items():
            if isinstance(key, int):
                declared = body.inputs[key + 1]
                current.inner[key] = ev.wire(declared.name, declared.type)
                env[declared] = ev.value(fact, declared.type, current.inner[key], is_fresh=True)
            else:
                current.inner[key] = cell_wire(ev, key)
                ev.adopt(key, fact, current.inner[key])
        again, *values = ev.run(body, env)
        current.again, current.always_continues = ev.operand(again), decide(ev, again) is True
        current.after.update([(i, Change(ev.fact(value), ev.operand(value))) for i, value in enumerate(values)])
        current.after.update(ev.changes(mark).items())
    except RaisedError:
        pass  # The body ends in the step that raises, and hands nothing on.
    finally:
        ev.undo(mark)
        current.log.is_open = False
        ev.log, ev.region = outer
    return current


def _account(ev: Evaluator, step: Loop, last: Pass, count: Count | None, trips: int | None) -> None:
    log = ev.log
    log.guards += last.log.guards
    if count is not None:
        step.trips, step.flops = count.trips, count.log.flops
        log.costs += count.log.costs
        log.calls += count.log.calls
    elif trips is not None:
        each = last.log.flops
        step.trips, step.flops = trips, None if each is None else each * trips
        log.costs += [cost._replace(flops=cost.flops * trips) for cost in last.log.costs]
        log.calls += last.log.calls
    else:
        log.costs += last.log.costs
        log.calls += last.log.uncertain_calls()
        if last.log.costs:
            step.flops = None
            gap = "a loop of unknown length, of which one iteration is counted"
            log.costs += [Cost(path, 0, gap) for path in dict.fromkeys([cost.path for cost in last.log.costs])]


def _leave(
    ev: Evaluator, step: Loop, last: Pass, key: Cell | int, fact: object, initial: Operand | None, env: Env
) -> None:
    """Gives a carried value, or a cell that the loop changes, the value that it has afterwards."""
    assert step.node is not None
    if isinstance(key, Slot):
        ev.adopt(key, fact, None)
        return
    inner = last.inner[key]
    output = ev.wire(inner.name, inner.type)
    following = last.after[key].operand if key in last.after else None
    step.carried.append(Carried(initial or Constant(UNSET), inner, following or Constant(UNSET), output))
    step.outputs.append(output)
    if isinstance(key, int):
        declared = step.node.outputs[key]
        output.name = declared.name
        env[declared] = ev.value(fact, declared.type, output, is_fresh=True)
    else:
        ev.adopt(key, fact, output)


HANDLERS: dict[str, Handler] = {"prim::Loop": run_loop}
