"""Open a PyTorch model file, or compile TorchScript source, without PyTorch. `docs/python.md` lists what is public."""

from __future__ import annotations

import os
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
    from jitscope.decompiler.output import Decompiled
    from jitscope.diff.comparison import Comparison
    from jitscope.integrations.jupyter import Shown
    from jitscope.ir.graph import Graph
    from jitscope.model.model import Model

__all__ = [
    "CompileError",
    "Error",
    "check",
    "compare",
    "compile",
    "decompile",
    "load",
    "save_weights",
    "show",
    "signature",
    "simplify",
    "summarize",
]

# Each function imports what it needs, so that a command pays only for the parts that it uses.


def load(
    file: str | PathLike[str] | BinaryIO,
    *,
    member: str | None = None,
    build: str | None = None,
    weights: str | PathLike[str] | BinaryIO | None = None,
) -> Model:
    """Open any supported file or folder, told by its content. `member` picks one of several models in a bundle.

    For the source of an `nn.Module`, `build` is an expression that makes it, and `weights` a checkpoint to join to it.
    """
    from jitscope.readers.open import load

    model = load(file, member=member, build=build, weights=weights)
    path = file if isinstance(file, str | os.PathLike) else getattr(file, "name", "")
    model.file_name = "" if isinstance(path, int) else os.path.basename(os.fsdecode(path))
    return _displayable(model)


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


def save_weights(model: Model, file: str | PathLike[str]) -> None:
    """Write all the weights as safetensors, which PyTorch loads without running anything."""
    from pathlib import Path

    from jitscope.integrations.weights import save_weights

    save_weights(model, Path(file))


def decompile(model: Model, directory: str | PathLike[str] | None = None) -> Decompiled:
    """The model as PyTorch source. With `directory`, it writes `model.py` and `weights.safetensors` there."""
    from jitscope.decompiler.output import decompile

    return decompile(model, directory)


def show(
    model: Model,
    inputs: Sequence[str] | None = None,
    *,
    function: str | None = None,
    module: str | None = None,
    height: int = 560,
) -> Shown:
    """The graph for a notebook, with the shapes that `inputs` give. It opens on `module` if one is named."""
    from jitscope.integrations.jupyter import show

    return show(model, function=function, module=module, inputs=inputs or (), height=height)


def _displayable(model: Model) -> Model:
    model.render_html = _render_html
    return model


def _render_html(model: Model) -> str:
    from jitscope.integrations.jupyter import to_html

    return to_html(model)
