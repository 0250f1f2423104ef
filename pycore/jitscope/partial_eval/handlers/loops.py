"""Loops. One is unrolled, for exact shapes and costs, and is then kept as a loop.

The kept body comes from a second evaluation, repeated to a fixpoint at which what it assumes holds for every
iteration. That alone serves for a loop whose length is not known.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Final, TypeAlias

from jitscope.ir import types
from jitscope.ir.abstract import Size, product
from jitscope.ir.graph import Block, Node, Value
from jitscope.operators.rules.size_arithmetic import larger, reaches
from jitscope.partial_eval.assumptions import assuming, carry_over
from jitscope.partial_eval.domain.facts import fingerprint, join, prefer, share
from jitscope.partial_eval.domain.values import UNSET, Cell, Dynamic, Slot
from jitscope.partial_eval.evaluator import Env, Evaluator, Handler, RaisedError
from jitscope.partial_eval.handlers.branches import Outcome, cell_value, decide, outcome
from jitscope.partial_eval.residual import Cost, Log, awaited
from jitscope.sizes import Formula, negate

MOST_UNROLLING: Final = 400_000
"""The work after which no loop is followed iteration by iteration."""
MOST_TRIPS: Final = 4096
UNBOUNDED: Final = (1 << 63) - 1
_LONGEST_CHAIN: Final = 12

Key: TypeAlias = Cell | int
"""A cell that the loop changes, or the position of a carried value."""


@dataclass(slots=True)
class Unrolled:
    """A loop followed to its end, with its writes still in place."""

    log: Log
    values: list[object]
    trips: int = 0
    modules: set[tuple[str, ...]] = field(default_factory=set)
    """The different sequences of modules that iterations call."""


@dataclass(slots=True)
class Pass:
    """One evaluation of the body that stands for any iteration, after its writes have been rolled back."""

    log: Log
    index: Value
    again: Value
    always_continues: bool = False
    raised: RaisedError | None = None
    inputs: dict[Key, Value] = field(default_factory=dict)
    after: dict[Key, Outcome] = field(default_factory=dict)


def run_loop(ev: Evaluator, node: Node, env: Env) -> None:
    limit, condition, *initial = [env[value] for value in node.inputs]
    mark, steered = ev.heap.mark(), ev.notes.steered_loops
    unrolled = _unroll(ev, node, env, limit, condition, initial)
    exact: dict[Key, object] | None = None
    if unrolled is not None:
        if ev.notes.steered_loops == steered and _is_better_flat(unrolled):
            ev.residual.log.merge(unrolled.log)
            env.update(zip(node.outputs, unrolled.values, strict=True))
            return
        exact = {cell: ev.know.cell_fact(cell) for cell in ev.heap.written_since(mark)}
        exact.update(enumerate(ev.know.facts(unrolled.values)))
    ev.heap.roll_back(mark)

    before: dict[Key, Outcome] = {position: outcome(ev, value) for position, value in enumerate(initial)}
    for carried in before.values():
        share(carried.fact)
    count = ev.know.known(limit)
    trips: Size = count.value if isinstance(count.value, int | Formula) and not count.is_state else None
    starts = reaches(trips, 1) if decide(ev, condition) is True else None
    is_entered = starts is not None and ev.sizes.decide(starts) is True
    with assuming(ev.sizes, starts) as required:
        last, general = _fixpoint(ev, node, env, before)
    if unrolled is None:
        carry_over(ev.sizes, required, starts)
    residual = ev.emit(node, [limit, condition])
    body = Block()
    body.inputs, body.nodes, body.outputs = [last.index], last.log.nodes, [last.again]
    residual.blocks = [body]
    is_counted = starts is not None and last.always_continues and trips != UNBOUNDED
    _account(ev, residual, last, unrolled, ev.sizes.simplify(larger(trips, 0)) if is_counted else None)

    ev.heap.tick()
    for key, fact in general.items():
        if exact is not None:
            fact = exact.get(key, before[key].fact)
            fact = prefer(fact, general[key]) if ev.notes.steered_loops != steered else fact
        elif is_entered and key in last.after:
            fact = last.after[key].fact
        if isinstance(key, Slot):
            ev.bind.adopt(key, fact, None)
            continue
        output = _carry(ev, residual, last, key, before[key])
        if isinstance(key, int):
            output.name = node.outputs[key].name
            env[node.outputs[key]] = ev.bind.value(fact, output, is_fresh=True)
        else:
            ev.bind.adopt(key, fact, output)

    if unrolled is None and last.raised is not None and starts is not None:
        # What is assumed at the top of the body holds for the first iteration too, so that one raises.
        ev.sizes.place = (node, ev.residual.call)
        if not ev.sizes.require(negate(starts), f"or else {last.raised.message}"):
            raise last.raised


def _is_better_flat(unrolled: Unrolled) -> bool:
    """It runs once, picks a module by its index, or only does a little arithmetic on numbers."""
    if unrolled.trips <= 1 or len(unrolled.modules) > 1:
        return True
    lengths: dict[Value, int] = {}
    block = Block()
    block.nodes = unrolled.log.nodes
    for node in block.walk():
        if node.role == "guard" or "raises" in node.attributes:
            continue
        if node.role != "bookkeeping" and (node.kind != "prim::If" or any([v.storages for v in node.outputs])):
            return False
        length = 1 + sum([lengths.get(value, 0) for value in node.inputs])
        if length > _LONGEST_CHAIN and node.template is not None:
            return False
        lengths.update(dict.fromkeys(node.outputs, length))
    return True


def _unroll(
    ev: Evaluator, node: Node, env: Env, limit: object, condition: object, values: list[object]
) -> Unrolled | None:
    """Runs each iteration. Gives None if the length of the loop is not known, or is too great."""
    body, outer = node.blocks[0], ev.residual.log
    unrolled = Unrolled(Log(outer.region), values)
    start = ev.heap.work
    allowance = (MOST_UNROLLING - start) * 3 // 4
    try:
        with ev.residual.within(unrolled.log) as log:
            limit = _steer(ev, limit)
            while True:
                goes_on = decide(ev, _steer(ev, condition))
                if goes_on is False or (type(limit) is int and unrolled.trips >= limit):
                    return unrolled
                if goes_on is None or type(limit) is not int:
                    return None
                expected = ev.heap.work - start
                if unrolled.trips and limit != UNBOUNDED and _never_breaks(node):
                    expected = expected * limit // unrolled.trips
                if unrolled.trips and (expected > allowance or unrolled.trips >= MOST_TRIPS):
                    ev.warn(
                        "A loop is too long to follow iteration by iteration, so sizes that it changes are unknown."
                    )
                    return None
                env.update(zip(body.inputs, [unrolled.trips, *unrolled.values], strict=True))
                calls = len(log.calls)
                condition, *unrolled.values = ev.run(body, env)
                unrolled.modules.add(tuple([call.module for call in log.calls[calls:]]))
                unrolled.trips += 1
    except RaisedError:
        outer.merge(unrolled.log)
        raise


def _steer(ev: Evaluator, value: object) -> object:
    if type(value) is Dynamic and isinstance((known := ev.know.known(value)).value, int):
        ev.notes.steered_loops += known.is_state
        return known.value
    return value


def _never_breaks(node: Node) -> bool:
    again = node.blocks[0].outputs[0].node
    return again is not None and again.kind == "prim::Constant"


def _fixpoint(ev: Evaluator, node: Node, env: Env, before: dict[Key, Outcome]) -> tuple[Pass, dict[Key, object]]:
    """Widens what is assumed at the top of the body until an iteration preserves it. Adds changed cells to `before`."""
    general = {key: carried.fact for key, carried in before.items()}
    start = ev.heap.tick()
    while True:
        last = _run_pass(ev, node, env, general)
        is_stable = True
        for key, change in last.after.items():
            if key not in general:
                assert isinstance(key, Cell)
                if key.born >= start:
                    continue  # Left over from an earlier pass.
                before[key] = outcome(ev, key)
                general[key] = before[key].fact
                is_stable = False
            assumed = fingerprint(general[key], start)
            general[key] = join(general[key], change.fact)
            is_stable = is_stable and fingerprint(general[key], start) == assumed
        if is_stable:
            return last, general


def _run_pass(ev: Evaluator, node: Node, env: Env, general: dict[Key, object]) -> Pass:
    body, mark = node.blocks[0], ev.heap.mark()
    current = Pass(Log(mark.time), Value(types.INT, None, body.inputs[0].name), ev.residual.constant(False))
    try:
        with ev.residual.within(current.log):
            env[body.inputs[0]] = Dynamic(types.INT, current.index)
            for key, fact in general.items():
                if isinstance(key, int):
                    declared = body.inputs[key + 1]
                    current.inputs[key] = Value(awaited(declared.type), None, declared.name)
                    env[declared] = ev.bind.value(fact, current.inputs[key], is_fresh=True)
                elif isinstance(key, Slot):
                    ev.bind.adopt(key, fact, None)
                else:
                    current.inputs[key] = cell_value(key)
                    ev.bind.adopt(key, fact, current.inputs[key])
            again, *values = ev.run(body, env)
            current.again, current.always_continues = ev.materialize.operand(again), decide(ev, again) is True
            current.after.update([(position, outcome(ev, value)) for position, value in enumerate(values)])
            current.after.update([(cell, outcome(ev, cell)) for cell in ev.heap.written_since(mark)])
    except RaisedError as raised:
        current.raised = raised  # The body ends in the node that raises, and hands nothing on.
    finally:
        ev.heap.roll_back(mark)
    return current


def _account(ev: Evaluator, residual: Node, last: Pass, unrolled: Unrolled | None, trips: Size) -> None:
    log = ev.residual.log
    if unrolled is not None:
        residual.attributes["trips"], residual.flops = unrolled.trips, unrolled.log.flops
        log.costs += unrolled.log.costs
        log.calls += unrolled.log.calls
    elif trips is not None:
        residual.attributes["trips"], residual.flops = trips, product([last.log.flops, trips])
        log.costs += [cost._replace(flops=product([cost.flops, trips])) for cost in last.log.costs]
        log.calls += last.log.calls
    else:
        log.costs += last.log.costs
        log.calls += last.log.uncertain_calls()
        if last.log.costs:
            residual.flops = None
            gap = "a loop of unknown length, of which one iteration is counted"
            log.costs += [Cost(path, 0, gap) for path in dict.fromkeys([cost.path for cost in last.log.costs])]


def _carry(ev: Evaluator, residual: Node, last: Pass, key: Key, initial: Outcome) -> Value:
    body, inner = residual.blocks[0], last.inputs[key]
    following = last.after.get(key) or outcome(ev, UNSET)
    assert initial.operand is not None and following.operand is not None
    share(following.fact)
    residual.inputs.append(initial.operand)
    body.inputs.append(inner)
    body.outputs.append(following.operand)
    return residual.add_output(inner.type, inner.name)


HANDLERS: dict[str, Handler] = {"prim::Loop": run_loop}
