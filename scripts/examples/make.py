"""Writes the start screen's example models to web/src/examples/. It needs PyTorch.

python scripts/examples/make.py
"""

import sys
from pathlib import Path

import models
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts" / "fixtures"))

from scrub import scrub  # noqa: E402


def main() -> None:
    torch.manual_seed(0)
    examples: dict[str, torch.nn.Module] = {
        "cnn": models.ConvNet(),
        "transformer": models.Transformer(),
        "decoder": models.Decoder(),
    }
    for name, module in examples.items():
        path = ROOT / "web" / "src" / "examples" / f"{name}.pt"
        torch.jit.script(module.eval()).save(path)
        scrub(path)


if __name__ == "__main__":
    main()
