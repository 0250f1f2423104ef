"""Residual graphs, run with PyTorch's operators, must give what PyTorch gives. Skipped without PyTorch."""

from pathlib import Path

import jitscope
import pytest
from programs import ALIASED_CONTAINERS, SOURCE
from random_programs import program
from residuals import evaluate

torch = pytest.importorskip("torch")
replay = pytest.importorskip("replay")

FIXTURES = Path(__file__).parents[1] / "fixtures/analysis"
UNIT = jitscope.compile(SOURCE + ALIASED_CONTAINERS)
NAMES = [name for name in UNIT.functions if "." not in name]


def original(name, source=SOURCE + ALIASED_CONTAINERS):
    """The programs are plain Python too."""
    scope = {}
    exec("import torch\nfrom torch import Tensor\nfrom typing import *\n" + source, scope)
    return scope[name]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("has_inputs", [False, True])
def test_programs(name, has_inputs):
    torch.manual_seed(0)
    for n in (0, 1, 2, 3):
        x = torch.randn(2, 3)
        mine = x.clone()
        graph = evaluate(UNIT, name, ["float32[2,3]", str(n)] if has_inputs else [])
        replay.assert_same(replay.Replay().run(graph, [mine, n]), original(name)(x, n))
        replay.assert_same(mine, x)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("net", (2, 3, 9, 9)),
        ("net_traced", (3, 3, 7, 7)),
        ("recurrent", (5, 3)),
        ("hooks", (1, 3)),
        ("quantized", (2, 8)),
    ],
)
@pytest.mark.parametrize("has_inputs", [False, True])
def test_models(name, shape, has_inputs):
    path, x = FIXTURES / f"{name}.pt", torch.rand(shape)
    graph = evaluate(jitscope.load(path), None, [replay.describe(x)] if has_inputs else [])
    replay.assert_same(replay.Replay(torch.jit.load(path)).run(graph, [x]), torch.jit.load(path)(x))


@pytest.mark.parametrize("seed", range(80))
def test_random_programs(seed):
    aliases_lists = seed % 2 == 1
    source = program(seed, aliases_lists=aliases_lists)
    torch.manual_seed(seed)
    x = torch.randn(2, 3)
    expected = original("f", source)(x.clone(), 3)
    for n in ("3", "?"):
        graph = evaluate(jitscope.compile(source), "f", ["float32[2,3]", n])
        claims = [*graph.output_tensors[:3], *graph.output_tensors[-2:]]
        assert all(map(replay.fits, claims, [*expected[:3], expected[5], expected[7]]))
        replay.assert_same(replay.Replay().run(graph, [x.clone(), 3]), expected)


def test_one_graph_serves_every_later_state():
    path = FIXTURES / "stream.pt"
    model, real, mine = jitscope.load(path), torch.jit.load(path), torch.jit.load(path)
    graph = evaluate(model)
    for call in range(4):
        x = torch.randn(1, 4)
        replay.assert_same(replay.Replay(mine).run(graph, [x]), real(x))
        if call == 1:
            real.disturb()
            mine.disturb()
    assert mine.calls == real.calls == 4
