"""Saves all the weights of a model as one safetensors file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

from jitscope.integrations.files import write_atomically
from jitscope.model.model import Model
from jitscope.model.weights import weights_writer


def save_weights(model: Model, path: Path, progress: Callable[[int, int], None] | None = None) -> None:
    """What had to be changed goes to `model.warnings`. `progress` gets the bytes written, and those in all."""
    writer = weights_writer(model)

    def pieces() -> Iterator[bytes]:
        done = 0
        for piece in writer:
            yield piece
            done += len(piece)
            if progress is not None:
                progress(done, writer.size)

    write_atomically(path, pieces())
    model.warnings += writer.summarize_notes()
