"""Removes the steps that nothing depends on, such as those that only fed a guard, and adds up FLOPs."""

from __future__ import annotations

from jitscope.analysis.graph import Call, If, Loop, Operator, SimplifiedGraph, State, Step
from jitscope.analysis.operands import Constant, Operand, Weight, Wire, wires


def prune(graph: SimplifiedGraph, returned: dict[Call, Operand]) -> None:
    steps: list[Step] = list(graph.steps)
    parents: dict[Step, Step] = {}
    makers: dict[Wire, tuple[Step, int]] = {}
    for step in steps:
        for index, wire in enumerate(step.outputs):
            makers[wire] = (step, index)
        if type(step) is Operator:
            continue
        if isinstance(step, Loop):
            makers.update([(carried.inner, (step, index)) for index, carried in enumerate(step.carried)])
        for body in step.bodies():
            steps += body
            parents.update(dict.fromkeys(body, step))

    live: set[Step] = set()
    ports: set[tuple[Step, int]] = set()
    needed: list[Operand] = [] if graph.result is None else [graph.result]

    def keep(step: Step | None) -> None:
        while step is not None and step not in live:
            live.add(step)
            if type(step) is Operator:
                needed.extend(step.operands)
            elif isinstance(step, If):
                needed.append(step.condition)
            elif isinstance(step, Loop):
                needed.extend([step.limit, step.condition, step.again])
            else:
                needed.extend(step.uses())
            step = parents.get(step)

    for step in steps:
        if isinstance(step, Call):
            if step in returned:
                needed.append(returned[step])
        elif _must_stay(step) or (graph.result is None and isinstance(step, Operator)):
            keep(step)
    while needed:
        operand = needed.pop()
        if type(operand) is Constant or type(operand) is Weight:
            continue
        for wire in [operand] if type(operand) is Wire else wires(operand):
            port = makers.get(wire)
            if port is None or port in ports:
                continue
            ports.add(port)
            step, index = port
            keep(step)
            if type(step) is Operator:
                continue
            if isinstance(step, If):
                needed += [step.then.results[index], step.otherwise.results[index]]
            elif isinstance(step, Loop):
                needed += [step.carried[index].initial, step.carried[index].following]

    for step in reversed(steps):
        if type(step) is not Operator and step in live:
            _sweep(step, live, ports)
    graph.steps = [step for step in graph.steps if step in live]


def _must_stay(step: Step) -> bool:
    """Work that costs something stays even if its result is unused, because the model does run it."""
    if isinstance(step, Operator):
        return step.has_effect or step.flops != 0 or bool(step.error)
    return isinstance(step, State) and step.value is not None


def _sweep(step: Step, live: set[Step], ports: set[tuple[Step, int]]) -> None:
    for body in step.bodies():
        body[:] = [inner for inner in body if inner in live]
    if isinstance(step, Call):
        costs = [inner.flops for inner in step.steps]
        step.flops = None if None in costs else sum([cost or 0 for cost in costs])
    elif isinstance(step, If | Loop):
        used = [index for index in range(len(step.outputs)) if (step, index) in ports]
        step.outputs = [step.outputs[index] for index in used]
        if isinstance(step, Loop):
            step.carried = [step.carried[index] for index in used]
        else:
            for results in (step.then.results, step.otherwise.results):
                results[:] = [results[index] for index in used]
