"""`if`: decided where it can be, a guard if one side only raises, and otherwise run both ways and joined."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from jitscope.ir import types
from jitscope.ir.describe import describe
from jitscope.ir.graph import Block, Node, Value, constant_value
from jitscope.partial_eval.assumptions import assuming, carry_over, condition_of, holds_if, refine
from jitscope.partial_eval.domain.facts import join, prefer, share
from jitscope.partial_eval.domain.knowledge import Path
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    UNSET,
    Cell,
    Container,
    Dynamic,
    Slot,
    TensorValue,
    is_static,
)
from jitscope.partial_eval.evaluator import Env, Evaluator, Handler, RaisedError
from jitscope.partial_eval.residual import Cost, Log, awaited
from jitscope.sizes import Condition, Formula, Requirement, Truth, negate

if TYPE_CHECKING:
    from jitscope.partial_eval.domain.heap import Snapshot

_BRACKETS = {"prim::ListConstruct": "[{}]", "prim::TupleConstruct": "({})"}
_SPELLED = frozenset(["aten::format", "aten::percentFormat", "aten::add", "aten::str", *_BRACKETS])
_DEEPEST_MESSAGE = 16

Body = Callable[[], list[object]]


class Outcome(NamedTuple):
    """A value, or the state of a cell, as a branch or an iteration leaves it. A slot has no operand."""

    fact: object
    operand: Value | None


@dataclass(slots=True)
class Side:
    """What came of running one side, after its writes have been rolled back."""

    log: Log
    premise: Truth | None
    """When it runs, if that is a matter of symbolic sizes, or of the first call after loading."""
    required: list[Requirement] = field(default_factory=list)
    raised: RaisedError | None = None
    values: list[object] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    changes: dict[Cell, Outcome] = field(default_factory=dict)
    writes: list[Snapshot] = field(default_factory=list)

    def block(self) -> Block:
        block = Block()
        block.nodes = self.log.nodes
        return block

    def only_raises(self) -> bool:
        return self.raised is not None and not any([node.role == "effect" for node in self.block().walk()])


def outcome(ev: Evaluator, value: object) -> Outcome:
    if isinstance(value, Slot):
        return Outcome(ev.know.cell_fact(value), None)
    return Outcome(ev.know.fact(value), ev.materialize.operand(value))


def decide(ev: Evaluator, condition: object) -> bool | None:
    """The truth of a condition, if it is the same in every run."""
    if type(condition) is Dynamic:
        if (test := condition_of(condition)) is not None and (decided := ev.sizes.decide(test)) is not None:
            return decided
        cases = ev.know.cases(condition)
        return bool(cases[0]) if cases is not None and len(cases) == 1 else None
    if type(condition) is TensorValue:
        values = ev.know.info(condition).values
        return bool(values[0]) if values and type(values[0]) in (bool, int, float) else None
    return condition is not UNSET and bool(condition)


def run_if(ev: Evaluator, node: Node, env: Env) -> None:
    condition = env[node.inputs[0]]
    decision = condition if type(condition) is bool else decide(ev, condition)
    then, otherwise = node.blocks
    if decision is None:
        first = 1 if _raises(otherwise) else 0
        branch(ev, node, env, condition, (lambda: ev.run(then, env), lambda: ev.run(otherwise, env)), first)
        return
    if decision and _is_training_flag(node.inputs[0]) and _raises(then):
        decision = _assume_evaluation_mode(ev, node, env)
    block = then if decision else otherwise
    if block.nodes or block.outputs:
        env.update(zip(node.outputs, ev.run(block, env), strict=True))


def _raises(block: Block) -> bool:
    return any([node.kind == "prim::RaiseException" for node in block.nodes])


def _is_training_flag(value: Value) -> bool:
    return value.node is not None and value.node.kind == "prim::GetAttr" and value.node.attributes["name"] == "training"


def _assume_evaluation_mode(ev: Evaluator, node: Node, env: Env) -> bool:
    """Code that refuses to train is meant to run after `eval()`, whichever mode it was saved in."""
    if not _run_side(ev, lambda: ev.run(node.blocks[0], env), True, True, None).only_raises():
        return True
    owner = ev.residual.call.path or "The model"
    ev.warn(f"{owner} was saved in training mode, where it raises. That check is passed over, as after eval().")
    return False


def branch(ev: Evaluator, node: Node, env: Env, condition: object, bodies: tuple[Body, Body], first: int = 0) -> None:
    """Runs both sides. If the `first` to be tried only raises, the other runs as plain code."""
    test = ev.materialize.operand(condition)
    known = ev.know.known(condition).value
    taken = known if isinstance(known, bool) else None
    second, start = 1 - first, ev.heap.time + 1
    tried = _run_side(ev, bodies[first], condition, first == 0, taken)
    if tried.only_raises():
        _guard(ev, node, tried, test, first == 0)
        env.update(zip(node.outputs, bodies[second](), strict=True))
        return
    other = _run_side(ev, bodies[second], condition, second == 0, taken)
    if other.only_raises() and tried.raised is None:
        _guard(ev, node, other, test, second == 0)
        carry_over(ev.sizes, tried.required, True)
        ev.heap.resume(start, tried.writes)
        ev.residual.log.merge(tried.log)
        env.update(zip(node.outputs, tried.values, strict=True))
        return
    then, otherwise = (other, tried) if first else (tried, other)
    failure = otherwise.raised and then.raised if taken is None else (then if taken else otherwise).raised
    cells = {} if failure else _changed_cells(ev, then, otherwise)
    residual = _emit_if(ev, node, test, then.block(), otherwise.block())
    if taken is not None:
        residual.attributes["first_call"] = taken
    _account(ev, residual, then, otherwise, taken)
    if failure is not None:
        raise failure
    for side in (then, otherwise):
        if side.raised is None:
            carry_over(ev.sizes, side.required, side.premise)
        elif side.premise is not None:
            ev.sizes.require(negate(side.premise), f"or else {side.raised.message}")
    _merge(ev, residual, (then, otherwise), cells, env, condition)


def _run_side(ev: Evaluator, body: Body, condition: object, truth: bool, taken: bool | None) -> Side:
    outer = path = ev.know.path
    if taken is not None and taken is not truth:
        path = Path(False, True, path.cases)
    if type(condition) is Dynamic and condition.cases is not None:
        basis = condition.basis or condition
        left = path.cases.get(basis, range(len(condition.cases)))
        path = path._replace(cases={**path.cases, basis: [i for i in left if bool(condition.cases[i]) is truth]})
    mark = ev.heap.mark()
    test = condition_of(condition)
    side = Side(
        Log(mark.time), taken is truth if taken is not None else test if truth or test is None else negate(test)
    )
    ev.know.path = path
    try:
        with ev.residual.within(side.log), assuming(ev.sizes, side.premise) as side.required:
            side.values = body()
            ev.heap.spend(len(side.values))
            side.outcomes = [outcome(ev, value) for value in side.values]
            side.changes = {cell: outcome(ev, cell) for cell in ev.heap.written_since(mark)}
    except RaisedError as raised:
        side.raised = raised
    finally:
        side.writes, ev.know.path = ev.heap.suspend(mark), outer
    return side


def _emit_if(ev: Evaluator, node: Node, test: Value, then: Block, otherwise: Block) -> Node:
    residual = ev.residual.copy(node, [test])
    residual.kind, residual.attributes, residual.blocks = "prim::If", {}, [then, otherwise]
    return residual


def _guard(ev: Evaluator, node: Node, side: Side, test: Value, fires_when: bool) -> None:
    assert side.raised is not None
    ev.sizes.place = (node, ev.residual.call)
    if side.premise is not None and not ev.sizes.require(negate(side.premise), f"or else {side.raised.message}"):
        ev.residual.log.merge(side.log)
        raise side.raised
    blocks = (side.block(), Block()) if fires_when else (Block(), side.block())
    _emit_if(ev, node, test, *blocks).role = "guard"


def _account(ev: Evaluator, residual: Node, then: Side, otherwise: Side, taken: bool | None) -> None:
    """Passes on the calls and costs of both sides."""
    log = ev.residual.log
    if taken is not None:
        counted = (then if taken else otherwise).log
        log.calls += counted.calls
        log.costs += counted.costs
        residual.flops = counted.flops
        return
    log.calls += then.log.uncertain_calls() + otherwise.log.uncertain_calls()
    for side, other in ((then, otherwise), (otherwise, then)):
        # Each side's sizes were shortened under its premise, so one formula may serve both.
        if other.premise is not None and holds_if(ev.sizes, other.premise, side.log.flops, other.log.flops):
            log.costs += side.log.costs
            residual.flops = side.log.flops
            return
    cheaper, dearer = sorted([then.log, otherwise.log], key=lambda side: side.magnitude)
    costs = [*dearer.costs, *[cost for cost in cheaper.costs if cost.gap]]
    residual.flops = None if any([cost.gap for cost in costs]) else dearer.counted_flops
    if cheaper.counted_flops != dearer.counted_flops:
        costs.append(Cost(residual.module, 0, "a branch that is not decided, of which the costlier side is counted"))
    log.costs += costs


def _changed_cells(ev: Evaluator, then: Side, otherwise: Side) -> dict[Cell, tuple[Outcome, Outcome]]:
    return {
        cell: (then.changes.get(cell) or outcome(ev, cell), otherwise.changes.get(cell) or outcome(ev, cell))
        for cell in {**then.changes, **otherwise.changes}
    }


def _merge(
    ev: Evaluator,
    residual: Node,
    sides: tuple[Side, Side],
    cells: dict[Cell, tuple[Outcome, Outcome]],
    env: Env,
    condition: object,
) -> None:
    assert residual.template is not None
    declared, taken = residual.template.outputs, residual.attributes.get("first_call")
    for side in sides:
        if side.raised is not None:
            side.values, side.outcomes = [UNSET] * len(declared), [outcome(ev, UNSET)] * len(declared)
    then, otherwise = sides
    pairs = list(zip(then.outcomes, otherwise.outcomes, strict=True))

    def combine(a: Outcome, b: Outcome) -> object:
        if taken is not None:
            return prefer(a.fact, b.fact) if taken else prefer(b.fact, a.fact)
        joined = join(a.fact, b.fact)
        return refine(ev.sizes, then.premise, joined, a.fact, b.fact) if isinstance(then.premise, Condition) else joined

    # Every join comes before any cell takes its new state, which would make the other facts about it look stale.
    cell_facts = [combine(a, b) for a, b in cells.values()]
    facts = [combine(a, b) for a, b in pairs]
    ev.heap.tick()
    for (cell, (a, b)), fact in zip(cells.items(), cell_facts, strict=True):
        ev.bind.adopt(cell, fact, None if isinstance(cell, Slot) else _add_output(residual, cell_value(cell), a, b))
    for output, fact, (a, b), x, y in zip(declared, facts, pairs, then.values, otherwise.values, strict=True):
        alone = y if x is UNSET else x if y is UNSET else None
        if x is y or is_static(fact):
            env[output] = x if x is y else fact
        elif x is True and y is False and type(condition) is Dynamic:
            env[output] = condition
        elif isinstance(alone, TensorValue | Dynamic) and _is_older(alone, sides):
            env[output] = alone
        else:
            source = _add_output(residual, Value(awaited(output.type), None, output.name), a, b)
            value = env[output] = ev.bind.value(fact, source, is_fresh=True)
            if type(value) is Dynamic:
                _correlate(value, alone, condition, a.fact, b.fact)


def _is_older(value: TensorValue | Dynamic, sides: tuple[Side, Side]) -> bool:
    """Whether it was defined before the branch, and so needs no output to leave it."""
    if isinstance(value, TensorValue):
        return value.born < min([side.log.region for side in sides])
    return not any([value.source.node in side.log.nodes for side in sides])


def _correlate(value: Dynamic, alone: object, condition: object, a: object, b: object) -> None:
    """Ties a result to what decides it, so that testing one decides the other."""
    if type(alone) is Dynamic:
        value.basis, value.cases, value.choice = alone.basis or alone, alone.cases, alone.choice
        return
    are_constants = all([type(fact) in CONSTANT_TYPES and fact is not UNSET for fact in (a, b)])
    if are_constants and type(condition) is Dynamic and condition.cases is not None:
        value.basis = condition.basis or condition
        value.cases = tuple([a if case else b for case in condition.cases])


def _add_output(residual: Node, output: Value, *outcomes: Outcome) -> Value:
    output.node = residual
    residual.outputs.append(output)
    for block, (fact, operand) in zip(residual.blocks, outcomes, strict=True):
        assert operand is not None
        block.outputs.append(operand)
        share(fact)
    return output


def cell_value(cell: Cell) -> Value:
    """A value for something that a branch or a loop changes in place."""
    if isinstance(cell, Container):
        return Value(awaited(cell.type), None, cell.name)
    source = cell.state.source
    return Value(types.TENSOR, None, source.name if isinstance(source, Value) else "")


def run_raise(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    message, class_name = [*args, None, None][:2]
    kind = class_name.rpartition(".")[2] if isinstance(class_name, str) else "an exception"
    text = _message(ev, message)
    subject = ev.residual.call.path or ev.residual.call.function.name
    raise ev.fail(node, args, f"{subject} raises {kind}{': ' if text else ''}{text}")


def run_warn(ev: Evaluator, node: Node, env: Env) -> None:
    ev.emit(node, [env[value] for value in node.inputs], "guard")


def _message(ev: Evaluator, message: object) -> str:
    known = ev.know.known(message).value
    return (known if isinstance(known, str) else _spell(ev, ev.materialize.operand(message), 0)).strip()


def _spell(ev: Evaluator, value: Value, depth: int) -> str:
    """A string that is put together while the model runs, with `?` for each part that is not known."""
    ev.heap.spend(1)
    node = value.node
    if node is not None and node.kind == "prim::Constant":
        return text if isinstance(text := constant_value(value), str) else describe(text)
    if node is None or node.kind not in _SPELLED or depth > _DEEPEST_MESSAGE or isinstance(value.known, Formula):
        return describe(value.known)
    if node.kind == "aten::add" and value.type is not types.STR:
        return "?"
    parts = [_spell(ev, part, depth + 1) for part in node.inputs]
    if node.kind == "aten::format":
        fillings = iter(parts[1:])
        return re.sub(r"\{\}", lambda _: next(fillings, "?"), parts[0])
    if node.kind == "aten::percentFormat":
        packed = node.inputs[-1].node
        is_packed = len(parts) == 2 and packed is not None and packed.kind == "prim::TupleConstruct"
        fillings = iter([_spell(ev, part, depth + 1) for part in packed.inputs] if packed and is_packed else parts[1:])
        return re.sub(r"%[-+ #.\d]{0,9}[a-zA-Z%]", lambda at: "%" if at[0] == "%%" else next(fillings, "?"), parts[0])
    brackets = _BRACKETS.get(node.kind)
    return brackets.format(", ".join(parts)) if brackets else "".join(parts)


HANDLERS: dict[str, Handler] = {"prim::If": run_if, "prim::RaiseException": run_raise, "aten::warn": run_warn}
