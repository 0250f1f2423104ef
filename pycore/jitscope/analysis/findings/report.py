"""Runs every check, and gives the findings as text or as data."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, get_args

from jitscope import limits
from jitscope.analysis.findings.batch import find_fixed_batch
from jitscope.analysis.findings.devices import find_fixed_devices, find_saved_devices
from jitscope.analysis.findings.finding import Code, Finding, Place, counted, place_of
from jitscope.analysis.findings.finite import WeightScan
from jitscope.analysis.findings.runs import public_methods, usual_run, weights_of
from jitscope.analysis.findings.support import find_needs, find_old_format
from jitscope.analysis.findings.training import find_training
from jitscope.analysis.findings.unused import find_unused
from jitscope.diagnostics import Error
from jitscope.model.lookup import find_function

if TYPE_CHECKING:
    from jitscope.model.model import Model
    from jitscope.partial_eval.evaluation import Evaluation

FORMAT_VERSION: Final = 1
_PLACES_SHOWN: Final = 3
_STEP: Final = 8 * limits.MIB


class Report:
    """What `jitscope check` shows. `str()` gives its text and `to_dict()` its JSON."""

    def __init__(self, model: Model, function: str | None = None) -> None:
        """Checks all but the values of the weights, which `scan` reads."""
        self._skipped: list[str] = []
        runs = self._runs(model, function)
        self._skipped += [warning for run in runs for warning in run.warnings if "stopped early" in warning]
        weights = weights_of(model, runs)
        self.scan = WeightScan(weights)
        unsupported = find_old_format(model) + find_needs(model, runs, self._skipped)
        explained = {place.node for finding in unsupported for place in finding.places}
        self._findings = [
            *unsupported,
            *[
                _failure(run)
                for run in runs
                if run.failure and run.failure.node not in explained and _should_return(run)
            ],
            *find_training(runs),
            *[finding for run in runs for finding in find_fixed_batch(model, run)],
            *find_fixed_devices(runs),
            *find_saved_devices(weights),
            *find_unused(model, self._skipped),
        ]

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings + self.scan.findings(), key=lambda finding: get_args(Code).index(finding.code))

    @property
    def skipped(self) -> list[str]:
        """What could not be checked, a sentence each."""
        return list(dict.fromkeys(self._skipped + self.scan.skipped))

    def to_dict(self) -> dict[str, object]:
        findings = [
            {
                "code": finding.code,
                "message": finding.message,
                "advice": finding.advice,
                "where": finding.where,
                "places": [_place(place) for place in finding.places],
            }
            for finding in self.findings
        ]
        return {"version": FORMAT_VERSION, "findings": findings, "skipped": self.skipped}

    def __str__(self) -> str:
        findings, lines = self.findings, []
        for finding in findings:
            lines.append(f"{finding.code}: {finding.message}")
            for place in finding.places[:_PLACES_SHOWN]:
                line = place.line()
                lines += [f"  at {place}"] if str(place) else []
                lines += [f"       {line.text}"] if line and line.text else []
            if len(finding.places) > _PLACES_SHOWN:
                lines.append(f"  and {len(finding.places) - _PLACES_SHOWN:,} more")
            lines += [f"  {finding.advice}", ""]
        lines += [f"Not checked: {reason}" for reason in self.skipped]
        return "\n".join([*lines, f"{counted(len(findings), 'finding')}." if findings else "No findings."])

    def __repr__(self) -> str:
        return str(self)

    def _runs(self, model: Model, function: str | None) -> list[Evaluation]:
        if function is not None:
            return [usual_run(model, find_function(model, function))]
        runs = []
        for target in public_methods(model):
            try:
                runs.append(usual_run(model, target))
            except Error as error:
                if model.root is None:
                    raise
                self._skipped.append(f"{target.function.qualified_name} does not compile: {str(error).splitlines()[0]}")
        return runs


def check(model: Model, *, function: str | None = None, progress: Callable[[int, int], None] | None = None) -> Report:
    """`progress` is given the bytes of weights read so far, and their total."""
    report = Report(model, function)
    while not report.scan.is_finished:
        report.scan.advance(_STEP)
        if progress is not None:
            progress(report.scan.done, report.scan.total)
    return report


def _should_return(run: Evaluation) -> bool:
    """A method whose whole body is a `raise` is a stub, as `torch.jit.unused` leaves."""
    return run.function.name == "forward" or any([node.role == "operator" for node in run.graph.operators()])


def _failure(run: Evaluation) -> Finding:
    assert run.failure is not None
    when = "on the inputs that the file records" if run.input_source == "recorded" else "whatever its inputs"
    message = f"{run.function.name} fails {when}: {run.failure.message.rstrip('.')}."
    return Finding("always-fails", message, "Mend the code, and save the model again.", [place_of(run.failure.node)])


def _place(place: Place) -> dict[str, object]:
    line = place.line()
    return {
        "module": place.module,
        "tensor": place.tensor or None,
        "operator": place.node.kind if place.node else None,
        "file": line and line.file,
        "line": line and line.number,
        "text": (line and line.text) or None,
    }
