"""The partial evaluator's graph, as `jitscope.simplify` and `jitscope ir --simplified` give it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.diagnostics import Error
from jitscope.partial_eval.evaluate import evaluate

if TYPE_CHECKING:
    from collections.abc import Sequence

    from jitscope.ir.graph import Graph
    from jitscope.model.model import Model


def simplify(model: Model, inputs: Sequence[str] | None = None, *, function: str | None = None) -> Graph:
    """Raises `Error` if the model would reject `inputs`. Warnings go to `model.warnings`."""
    evaluation = evaluate(model, function, inputs)
    warnings = list(evaluation.warnings)
    if evaluation.failure is not None:
        if evaluation.input_source == "given":
            raise Error(str(evaluation.failure))
        warnings.append(f"The function does not return: {evaluation.failure}")
    model.warnings += [warning for warning in warnings if warning not in model.warnings]
    return evaluation.graph
