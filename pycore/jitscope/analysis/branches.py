"""`if`: decided where it can be, set aside if it only raises or warns, and otherwise run both ways and joined."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jitscope.analysis.evaluator import Cost, Env, Evaluator, Handler, Log, RaisedError, formula
from jitscope.analysis.facts import join, prefer
from jitscope.analysis.graph import Branch, Guard, If, Operator, State, Step
from jitscope.analysis.heap import Change, is_static
from jitscope.analysis.operands import UNSET, Constant, Operand
from jitscope.analysis.values import CONSTANT_TYPES, Cell, Container, Dynamic, Record, TensorValue
from jitscope.ir import types

if TYPE_CHECKING:
    from jitscope.analysis.operands import Wire
    from jitscope.ir.graph import Block, Node, Value

Body = Callable[[], list[Any]]


class Side:
    """What came of running one side, after its writes have been taken back."""

    def __init__(self) -> None:
        self.log = Log()
        self.raised: RaisedError | None = None
        self.values: list[Any] = []
        self.facts: list[object] = []
        self.operands: list[Operand] = []
        self.changes: dict[Cell, Change] = {}
        self.writes: list[tuple[Cell, object, int]] = []

    def only_raises(self) -> bool:
        return self.raised is not None and not _has_effect(self.log.steps)


def decide(ev: Evaluator, condition: Any) -> bool | None:
    """The truth of a condition, if it is the same in every run."""
    if type(condition) is Dynamic:
        cases = ev.cases(condition)
        return bool(cases[0]) if cases is not None and len(cases) == 1 else None
    if type(condition) is TensorValue:
        values = ev.info(condition).values
        return bool(values[0]) if values and values[0] is not None else None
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
    side = Side()
    _run_side(ev, side, lambda: ev.run(node.blocks[0], env), True, True, None)
    if not side.only_raises():
        return True
    _set_aside(ev, node, side, Constant(True), True, None)
    owner = ev.activation.path or "The model"
    ev.warn(f"{owner} was saved in training mode, where it raises. That check is passed over, as after eval().")
    return False


def branch(ev: Evaluator, node: Node, env: Env, condition: Any, bodies: tuple[Body, Body], first: int = 0) -> None:
    """Runs both sides. If the `first` to be tried only raises, the other runs as plain code."""
    test = ev.operand(condition)
    now = ev.plain(condition)
    taken = now if isinstance(now, bool) else None
    second, start = 1 - first, ev.time + 1
    sides = [Side(), Side()]
    _run_side(ev, sides[first], bodies[first], condition, first == 0, taken)
    if sides[first].only_raises():
        _set_aside(ev, node, sides[first], test, first == 0, taken)
        env.update(zip(node.outputs, bodies[second](), strict=True))
        return
    _run_side(ev, sides[second], bodies[second], condition, second == 0, taken)
    if sides[second].only_raises() and sides[first].raised is None:
        _set_aside(ev, node, sides[second], test, second == 0, taken)
        ev.resume(start, sides[first].writes)
        ev.log.extend(sides[first].log)
        env.update(zip(node.outputs, sides[first].values, strict=True))
        return
    then, otherwise = sides
    step = If(node, ev.activation, test, Branch(then.log.steps, []), Branch(otherwise.log.steps, []))
    step.taken = taken
    _account(ev, step, sides)
    failure = otherwise.raised and then.raised if taken is None else sides[0 if taken else 1].raised
    if failure is not None:
        ev.log.steps.append(step)
        raise failure
    _merge(ev, step, sides, env, condition)
    if step.outputs or then.log.steps or otherwise.log.steps:
        ev.log.steps.append(step)


def _run_side(ev: Evaluator, side: Side, body: Body, condition: Any, truth: bool, taken: bool | None) -> None:
    outer = (ev.log, ev.region, ev.is_first_call, ev.is_later_call, ev.assumed)
    mark = ev.mark()
    ev.log, ev.region = side.log, mark.time
    if taken is not None and taken is not truth:
        ev.is_first_call, ev.is_later_call = False, True
    if type(condition) is Dynamic and condition.cases is not None:
        basis = condition.basis or condition
        left = ev.assumed.get(basis, range(len(condition.cases)))
        ev.assumed = {**ev.assumed, basis: [index for index in left if bool(condition.cases[index]) is truth]}
    try:
        side.values = body()
        side.facts = ev.facts(side.values)
        side.operands = [ev.operand(value) for value in side.values]
        side.changes = ev.changes(mark)
    except RaisedError as raised:
        side.raised = raised
    finally:
        side.writes, side.log.is_open = ev.suspend(mark), False
        ev.log, ev.region, ev.is_first_call, ev.is_later_call, ev.assumed = outer


def _has_effect(steps: list[Step]) -> bool:
    pending = list(steps)
    while pending:
        step = pending.pop()
        if (isinstance(step, State) and step.value is not None) or (isinstance(step, Operator) and step.has_effect):
            return True
        for body in step.bodies():
            pending.extend(body)
    return False


def _set_aside(ev: Evaluator, node: Node, side: Side, test: Operand, fires_when: bool, taken: bool | None) -> None:
    assert side.raised is not None
    if taken is fires_when:
        ev.log.extend(side.log)
        raise side.raised
    ev.log.guards.append(Guard(node, ev.activation, "raise", side.raised.message, test, fires_when))


def _account(ev: Evaluator, step: If, sides: list[Side]) -> None:
    """Passes on the guards, calls and costs of both sides."""
    log = ev.log
    for side, truth in zip(sides, (True, False), strict=True):
        for guard in side.log.guards:
            if guard.condition is None:
                guard.node, guard.activation = step.node, step.activation
                guard.condition, guard.fires_when = step.condition, truth
        log.guards += side.log.guards
        if step.taken is None:
            log.calls += side.log.uncertain_calls()
        elif step.taken is truth:
            log.calls += side.log.calls
    if step.taken is not None:
        counted = sides[0 if step.taken else 1].log
        log.costs += counted.costs
        step.flops = counted.flops
        return
    cheaper, dearer = sorted([side.log for side in sides], key=lambda side: side.counted_flops)
    costs = [*dearer.costs, *[cost for cost in cheaper.costs if cost.gap]]
    step.flops = None if any([cost.gap for cost in costs]) else dearer.counted_flops
    if cheaper.counted_flops != dearer.counted_flops:
        costs.append(Cost(step.path, 0, "a branch that is not decided, of which the costlier side is counted"))
    log.costs += costs


def _merge(ev: Evaluator, step: If, sides: list[Side], env: Env, condition: Any) -> None:
    assert step.node is not None
    declared = step.node.outputs
    then, otherwise = sides
    for side in sides:
        if side.raised is not None:
            side.values, side.facts = [UNSET] * len(declared), [UNSET] * len(declared)
            side.operands = [Constant(UNSET) for _ in declared]

    def combine(a: object, b: object) -> object:
        return join(a, b) if step.taken is None else prefer(a, b) if step.taken else prefer(b, a)

    # Every join comes before any cell takes its new state, which would make the other facts about it look stale.
    cells = []
    for cell in {**then.changes, **otherwise.changes}:
        a, b = [side.changes.get(cell) or ev.change(cell) for side in sides]
        cells.append((cell, combine(a.fact, b.fact), a.operand, b.operand))
    facts = [combine(a, b) for a, b in zip(then.facts, otherwise.facts, strict=True)]
    ev.tick()
    for cell, fact, first, second in cells:
        wire = None if first is None or second is None else _add_output(ev, step, cell_wire(ev, cell), first, second)
        ev.adopt(cell, fact, wire)
    is_plain = not then.log.steps and not otherwise.log.steps
    for index, (output, fact) in enumerate(zip(declared, facts, strict=True)):
        x, y = then.values[index], otherwise.values[index]
        operands = [then.operands[index], otherwise.operands[index]]
        if x is y or is_static(fact):
            env[output] = x if x is y else fact
        elif is_plain and (x is UNSET or y is UNSET) and not isinstance(y if x is UNSET else x, Container | Record):
            env[output] = y if x is UNSET else x
        elif x is True and y is False and type(condition) is Dynamic:
            env[output] = condition
        elif (
            _is_scalar(output)
            and (is_plain or _are_constants(operands))
            and (chosen := formula("prim::If", step.node, [step.condition, *operands]))
        ):
            env[output] = _follow(
                ev.value(fact, output.type, chosen), condition, then.facts[index], otherwise.facts[index]
            )
        else:
            wire = _add_output(ev, step, ev.wire(output.name, output.type), *operands)
            value = ev.value(fact, output.type, wire, is_fresh=True)
            env[output] = _follow(value, condition, then.facts[index], otherwise.facts[index])


def _follow(value: Any, condition: Any, a: object, b: object) -> Any:
    """Ties a choice between two constants to its condition, so that testing one decides the other."""
    are_constants = all([type(fact) in CONSTANT_TYPES and fact is not UNSET for fact in (a, b)])
    if are_constants and type(value) is Dynamic and type(condition) is Dynamic and condition.cases is not None:
        value.basis = condition.basis or condition
        value.cases = tuple([a if case else b for case in condition.cases])
    return value


def _is_scalar(output: Value) -> bool:
    type_ = output.type.args[0] if output.type.kind == "Optional" else output.type
    return type_.kind in ("int", "float", "bool", "str", "Scalar", "Device", "Enum")


def _are_constants(operands: list[Operand]) -> bool:
    return all([isinstance(operand, Constant) for operand in operands])


def _add_output(ev: Evaluator, step: If, wire: Wire, first: Operand, second: Operand) -> Wire:
    step.outputs.append(wire)
    step.then.results.append(first)
    step.otherwise.results.append(second)
    return wire


def cell_wire(ev: Evaluator, cell: Cell) -> Wire:
    """A wire for something that a branch or a loop changes in place."""
    if isinstance(cell, Container):
        return ev.wire(cell.name, cell.type)
    source = cell.state[1] if isinstance(cell, TensorValue) else None
    return ev.wire(getattr(source, "name", ""), types.TENSOR)


def run_raise(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    message, class_name = [*args, None, None][:2]
    kind = class_name.rpartition(".")[2] if isinstance(class_name, str) else "an exception"
    text = _message(ev, message)
    subject = ev.activation.path or ev.activation.function.name
    raise ev.fail(node, args, f"{subject} raises {kind}{': ' if text else ''}{text}")


def run_warn(ev: Evaluator, node: Node, env: Env) -> None:
    ev.log.guards.append(Guard(node, ev.activation, "warn", _message(ev, env[node.inputs[0]]), None, True))


def _message(ev: Evaluator, message: Any) -> str:
    """The text, with each part that is not known left as its placeholder."""
    known = ev.plain(message)
    if isinstance(known, str):
        return known.strip()
    pending = [ev.operand(message)]
    texts = []
    while pending:
        operand = pending.pop()
        if isinstance(operand, Constant) and isinstance(operand.value, str):
            texts.append(operand.value)
        elif getattr(operand, "kind", "") in ("aten::format", "aten::add"):
            pending.extend(reversed(getattr(operand, "operands", [])))
    return "".join(texts).strip()


HANDLERS: dict[str, Handler] = {"prim::If": run_if, "prim::RaiseException": run_raise, "aten::warn": run_warn}
