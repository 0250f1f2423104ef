"""What the Overview says of a function's inferred signature."""

from __future__ import annotations

from contextlib import suppress
from pathlib import PurePath
from typing import TYPE_CHECKING, Final

from jitscope.analysis.memory import Memory
from jitscope.analysis.signature.report import one_line, pretty, source_text
from jitscope.analysis.signature.signature import value_at
from jitscope.analysis.signature.snippets import python_lines, triton_config
from jitscope.diagnostics import Error

if TYPE_CHECKING:
    from jitscope.analysis.signature import Signature
    from jitscope.view.protocol.signature import CostPoint, SignatureDetails

_MOST_SOURCES: Final = 40
_POINTS: Final = 16
_MOST_SKIPPED: Final = 64
"""Values that break a requirement, passed over on the way to one point."""


def describe(signature: Signature, chosen: dict[str, int], file: str) -> SignatureDetails:
    call = signature.usual
    sizes = call.with_sizes(chosen) if call else {}
    details: SignatureDetails = {
        "line": str(signature),
        "sizes": [{"name": name, "value": value} for name, value in sizes.items()],
        "broken": [pretty(condition) for condition in call.broken_by(sizes)] if call else [],
        "flops": signature.leading_flops,
        "because": [source_text(source) for source in signature.sources[:_MOST_SOURCES]],
        "state": signature.state,
        "others": [{"line": one_line(signature, other), "example": other.example} for other in signature.others],
        "assumed": signature.assumed,
        "gaveUp": signature.gave_up,
        "python": "\n".join(python_lines(signature, sizes, file)) if call else "",
    }
    with suppress(Error):
        details["triton"] = triton_config(signature, PurePath(file).stem)
    return details


def cost_curve(signature: Signature, chosen: dict[str, int], name: str) -> list[CostPoint]:
    """From near zero to twice the chosen value, at values that the function takes."""
    call = signature.usual
    if call is None or name not in call.sizes:
        return []
    sizes = call.with_sizes(chosen)
    step = max(1, sizes[name] * 2 // _POINTS)
    values = set()
    for start in [sizes[name], *range(step, step * _POINTS + 1, step)]:
        tried = range(start, start + min(step, _MOST_SKIPPED))
        values.add(next((value for value in tried if not call.broken_by({**sizes, name: value})), 0))
    memory = Memory(call.evaluation, call.solution.provisional(sizes))
    points: list[CostPoint] = []
    for value in sorted(values - {0}):
        points.append({"size": value})
        if isinstance(flops := value_at(call.flops, {**sizes, name: value}), int):
            points[-1]["flops"] = float(flops)
        points[-1]["bytes"] = float(memory.peak_at(call.solution.provisional({**sizes, name: value})))
        if memory.gaps:
            points[-1]["isLowerBound"] = True
    return points
