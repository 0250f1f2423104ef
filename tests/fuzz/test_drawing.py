"""A short, seeded run of the fuzz targets that reach the evaluator and the picture. Nothing may be raised."""

import random

import exploring
import jitscope
import model_edits
import program_maker
import pytest
from jitscope.view.session import search


@pytest.mark.parametrize("seed", range(60))
def test_generated_programs_are_drawn(seed):
    text, inputs = program_maker.program(random.Random(seed).randbytes(200))
    print(text, inputs)
    assert jitscope.compile(text).functions["main"].graph
    assert exploring.source(text, inputs) > 0


@pytest.mark.parametrize(("position", "name"), list(enumerate(model_edits.MODELS)), ids=list(model_edits.MODELS))
def test_edited_models_are_drawn_or_refused(position, name):
    rng = random.Random(name)
    assert exploring.file(*model_edits.edited_model(bytes([position]))) > 0
    for edits in (1, 1, 2, 3):
        exploring.file(*model_edits.edited_model(bytes([position]) + rng.randbytes(4 * edits)))


def test_a_fault_behind_the_session_is_noticed(monkeypatch):
    monkeypatch.setattr(search, "index", lambda view: [][0])
    with pytest.raises(exploring.InternalError, match="IndexError"):
        exploring.source("def main(x):\n    return x + 1\n", ["float32[2]"])
