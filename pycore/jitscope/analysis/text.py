"""The simplified graph as lines of text, one step to a line."""

from __future__ import annotations

from jitscope.analysis.graph import Call, If, Loop, Operator, SimplifiedGraph, State, Step
from jitscope.analysis.operands import Operand, Pack, Weight, Wire


def format_graph(graph: SimplifiedGraph) -> str:
    lines = [f"{graph.function.name}({', '.join([f'{name}: {describe(value)}' for name, value in graph.inputs])})"]
    _add_steps(graph.steps, "  ", lines)
    if graph.result is not None:
        lines.append(f"  return {graph.result}")
    return "\n".join(lines)


def describe(operand: Operand) -> str:
    """Like `str`, but with what is known of each wire in place of its name."""
    if isinstance(operand, Pack):
        return str(Pack(operand.kind, [Weight(describe(item), "", None, None) for item in operand.items], operand.keys))
    return operand.label if isinstance(operand, Wire) else str(operand)


def _add_steps(steps: list[Step], indent: str, lines: list[str]) -> None:
    for step in steps:
        made = ", ".join([f"{wire}: {wire.label}" for wire in step.outputs])
        start, inner = f"{indent}{made} = " if made else indent, indent + "  "
        if isinstance(step, Operator):
            lines.append(f"{start}{step.kind}({', '.join([str(operand) for operand in step.operands])})")
        elif isinstance(step, State):
            lines.append(
                f"{start}read {step.name}" if step.value is None else f"{start}write {step.name} = {step.value}"
            )
        elif isinstance(step, Call):
            names = [step.module.path if step.module else "", step.callee.name if step.callee else ""]
            lines.append(f"{start}{step.kind} {'.'.join([name for name in names if name])}".rstrip())
            _add_steps(step.steps, inner, lines)
        elif isinstance(step, If):
            for header, branch in ((f"{start}if {step.text}", step.then), (f"{indent}else", step.otherwise)):
                lines.append(header)
                _add_steps(branch.steps, inner, lines)
                lines += [f"{inner}-> {', '.join([str(result) for result in branch.results])}"] if made else []
        elif isinstance(step, Loop):
            lines.append(f"{start}{step.text}{'' if step.trips is None else f' ({step.trips} times)'}")
            lines += [f"{inner}{c.inner}: {c.inner.label} <- {c.initial}, then {c.following}" for c in step.carried]
            _add_steps(step.steps, inner, lines)
