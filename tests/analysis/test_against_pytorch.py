"""Simplified graphs, run with PyTorch's operators, must give what PyTorch gives. Skipped without PyTorch."""

from pathlib import Path

import jitscope
import pytest
from jitscope.analysis.simplify import simplify
from programs import ALIASED_CONTAINERS, SOURCE

torch = pytest.importorskip("torch")
replay = pytest.importorskip("replay")

FIXTURES = Path(__file__).parents[1] / "fixtures/analysis"
UNIT = jitscope.compile(SOURCE + ALIASED_CONTAINERS)
NAMES = [name for name in UNIT.functions if "." not in name]


def original(name):
    """The programs are plain Python too."""
    scope = {}
    exec("import torch\nfrom torch import Tensor\nfrom typing import *\n" + SOURCE + ALIASED_CONTAINERS, scope)
    return scope[name]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("has_inputs", [False, True])
def test_programs(name, has_inputs):
    torch.manual_seed(0)
    for n in (0, 1, 2, 3):
        x = torch.randn(2, 3)
        mine = x.clone()
        graph = simplify(UNIT, name, ["float32[2,3]", str(n)] if has_inputs else [])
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
    graph = simplify(jitscope.load(path), None, [replay.describe(x)] if has_inputs else [])
    replay.assert_same(replay.Replay(torch.jit.load(path)).run(graph, [x]), torch.jit.load(path)(x))


def test_one_graph_serves_every_later_state():
    path = FIXTURES / "stream.pt"
    model, real, mine = jitscope.load(path), torch.jit.load(path), torch.jit.load(path)
    graph = simplify(model)
    for call in range(4):
        x = torch.randn(1, 4)
        replay.assert_same(replay.Replay(mine).run(graph, [x]), real(x))
        if call == 1:
            real.disturb()
            mine.disturb()
    assert mine.calls == real.calls == 4
