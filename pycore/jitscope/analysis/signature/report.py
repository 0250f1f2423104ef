"""A signature as a person would write it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from jitscope.analysis.report import Section, escaped
from jitscope.analysis.signature.snippets import python_lines
from jitscope.diagnostics import shorten
from jitscope.ir.describe import describe
from jitscope.ir.schema import NO_DEFAULT
from jitscope.model.inputs import parameters_of
from jitscope.sizes.conditions import Within

if TYPE_CHECKING:
    from jitscope.analysis.signature.signature import Call, Signature
    from jitscope.sizes import Condition

_LONGEST: Final = 300
_MOST_SOURCES: Final = 12


def one_line(signature: Signature, call: Call) -> str:
    """`input_ids: int64[B, T ≤ 512] → float32[B, T, 768]`. Parameters that keep their defaults are left out."""
    parameters = parameters_of(signature.target.function)
    given = [
        f"{p.name}: {text}"
        for p, text in zip(parameters, call.inputs, strict=True)
        if p.default is NO_DEFAULT or "[" in text
    ]
    inputs, left = _spaced(", ".join(given) or "()"), []
    for condition in call.solution.requires:
        name = _bounded_name(condition)
        inputs, count = (
            re.subn(rf"(?<=[\[ ]){name}(?=[],])", pretty(condition), inputs, count=1) if name else (inputs, 0)
        )
        left += [] if count else [pretty(condition)]
    line = f"{inputs} → {shorten(_spaced(call.result), _LONGEST)}"
    return (
        f"{line}, where {shorten(' and '.join([f'({text})' if ' or ' in text else text for text in left]), _LONGEST)}"
        if left
        else line
    )


def pretty(condition: Condition) -> str:
    return str(condition).replace("<=", "≤").replace(">=", "≥").replace("!=", "≠")


def _bounded_name(condition: Condition) -> str | None:
    return condition.subject.name if isinstance(condition, Within) and len(condition.values) == 1 else None


def _spaced(text: str) -> str:
    return re.sub(r",(?=\S)", ", ", text)


def example_text(call: Call) -> str:
    (returned,) = call.evaluation.graph.outputs
    return shorten(
        f"{', '.join(call.example) or '()'} → {describe(call.example_result, returned.type, is_whole=True)}", _LONGEST
    )


def flops_text(signature: Signature) -> str:
    count = signature.usual.example_flops if signature.usual else None
    at_example = "" if count is None else f"{count:,} for the example"
    return (
        ", and ".join(filter(None, [signature.leading_flops and f"about {signature.leading_flops}", at_example]))
        or "not known"
    )


def source_text(source: dict[str, str]) -> str:
    reason = (
        source["reason"]
        if source["reason"].startswith(("or else", "the "))
        else f"{source['module']} {source['reason']}"
    )
    return shorten(f"{source['requires']}: {reason.strip()}", _LONGEST) + (
        f" ({source['place']})" if source["place"] else ""
    )


def build_report(signature: Signature, file: str) -> list[Section]:
    sections = [Section("Signature", [str(signature)])]
    if (call := signature.usual) is not None:
        sources = [source_text(source) for source in signature.sources]
        if len(sources) > _MOST_SOURCES:
            sources[_MOST_SOURCES:] = [f"and {len(sources) - _MOST_SOURCES} more"]
        sections += [
            Section("Example", [example_text(call)]),
            Section("FLOPs", [flops_text(signature)]),
            Section("Because", sources),
            Section("Keeps", signature.state),
            Section("Also takes", [one_line(signature, other) for other in signature.others]),
            Section("Assumed", signature.assumed),
            Section("Python", python_lines(signature, call.sizes, file)),
        ]
    sections.append(Section("Gave up", signature.gave_up.splitlines()))
    return [escaped(section) for section in sections if section.body]
