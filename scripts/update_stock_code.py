"""Adds the digests of the installed PyTorch's longer functions to the decompiler's table. It needs PyTorch.

Those of other releases stay, so run it with each release that the table should know.
"""

import io
import typing
from pathlib import Path

import jitscope
import torch
from jitscope.decompiler.stock import describe
from jitscope.model.model import Model
from torch import nn
from torch.nn.functional import interpolate

TABLE = Path(__file__).resolve().parents[1] / "pycore/jitscope/decompiler/stock.txt"
FUNCTIONS = (
    "multi_head_attention_forward normalize grid_sample affine_grid local_response_norm lp_pool1d lp_pool2d "
    "embedding_bag gumbel_softmax cross_entropy nll_loss mse_loss l1_loss smooth_l1_loss binary_cross_entropy "
    "binary_cross_entropy_with_logits kl_div max_unpool1d max_unpool2d max_unpool3d dropout1d dropout2d dropout3d"
).split()


class Resizing(nn.Module):  # type: ignore[misc]
    """Each type of size compiles another overload."""

    def forward(self, x: torch.Tensor, n: int, factor: float) -> list[torch.Tensor]:
        return [interpolate(x, n), interpolate(x, [n]), interpolate(x, None, factor), interpolate(x, None, [factor])]


def main() -> None:
    lines = set(TABLE.read_text().splitlines())
    for scripted in [Resizing(), *[getattr(nn.functional, name) for name in FUNCTIONS]]:
        compiled = torch.jit.script(scripted)
        functions = _load(compiled if isinstance(scripted, nn.Module) else _caller(compiled)).functions.values()
        lines |= {describe(each) for each in functions if each.name in (*FUNCTIONS, "interpolate", "_interpolate")}
    for batch_first in (False, True):
        model = _load(torch.jit.script(nn.MultiheadAttention(4, 2, batch_first=batch_first)))
        assert model.entry is not None
        lines.add(describe(model.entry))
    TABLE.write_text("".join([f"{line}\n" for line in sorted(lines)]))


def _load(compiled: object) -> Model:
    saved = io.BytesIO()
    torch.jit.save(compiled, saved)
    saved.seek(0)
    return jitscope.load(saved)


def _caller(function: torch.jit.ScriptFunction) -> torch.jit.ScriptFunction:
    """A function that is saved by itself becomes a `forward`, so another must call it."""
    formals = function.schema.arguments
    parameters = ", ".join([f"{formal.name}: {formal.type.annotation_str}" for formal in formals])
    names = ", ".join([formal.name for formal in formals])
    unit = torch.jit.CompilationUnit()
    unit.define(
        f"def call({parameters}):\n    return callee({names})\n",
        {**vars(typing), "Tensor": torch.Tensor, "callee": function}.get,
    )
    return unit.call


if __name__ == "__main__":
    main()
