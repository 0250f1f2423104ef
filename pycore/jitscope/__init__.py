"""Open a PyTorch model file, or compile TorchScript source, without PyTorch. `docs/python.md` lists what is public."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.diagnostics import CompileError, Error
from jitscope.version import __version__ as __version__

if TYPE_CHECKING:
    from collections.abc import Sequence
    from os import PathLike
    from typing import BinaryIO

    from jitscope.analysis.findings.report import Report
    from jitscope.analysis.signature import Signature
    from jitscope.analysis.summary import Summary
    from jitscope.diff.comparison import Comparison
    from jitscope.ir.graph import Graph
    from jitscope.model.model import Model

__all__ = ["CompileError", "Error", "check", "compare", "compile", "load", "signature", "simplify", "summarize"]

# Each function imports what it needs, so that a command pays only for the parts that it uses.


def load(file: str | PathLike[str] | BinaryIO, *, member: str | None = None) -> Model:
    """Open any supported file, told by its content. `member` picks one of several models in a bundle."""
    from jitscope.readers.open import load

    return _displayable(load(file, member=member))


def compile(text: str) -> Model:
    """Read Python source as `torch.jit.script` would, without running it."""
    from jitscope.readers.source import compile_source

    return _displayable(compile_source(text))


def summarize(model: Model, inputs: Sequence[str] | None = None, *, function: str | None = None) -> Summary:
    """Shapes, parameters and FLOPs, for inputs such as `"float32[1,3,224,224]"`."""
    from jitscope.analysis.summary import summarize

    return summarize(model, inputs, function=function)


def signature(model: Model, *, function: str | None = None) -> Signature:
    """What a function takes and returns, inferred from its code and weights, with an example that runs."""
    from jitscope.analysis.signature import infer_signature

    return infer_signature(model, function)


def simplify(model: Model, inputs: Sequence[str] | None = None, *, function: str | None = None) -> Graph:
    """The graph that is left once calls are inlined and all that the saved state and `inputs` decide is evaluated."""
    from jitscope.analysis.simplified import simplify

    return simplify(model, inputs, function=function)


def compare(old: Model, new: Model, inputs: Sequence[str] | None = None, *, function: str | None = None) -> Comparison:
    """What changed between two models: their weights, and what their modules compute."""
    from jitscope.diff.comparison import Comparison

    return Comparison(old, new, inputs, function=function)


def check(model: Model, *, function: str | None = None) -> Report:
    """The hazards that make a model unfit to ship. It reads every weight."""
    from jitscope.analysis.findings.report import check

    return check(model, function=function)


def _displayable(model: Model) -> Model:
    model.render_html = _render_html
    return model


def _render_html(model: Model) -> str:
    from jitscope.integrations.jupyter import to_html

    return to_html(model)
