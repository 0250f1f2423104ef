"""Layers that take their width from their first input."""

from pathlib import Path

import jitscope
import pytest
from jitscope.readers.source import read_source
from jitscope.view.session.opened import OpenModel

NET = "nn.Sequential(nn.LazyConv2d(6, 3, groups=2), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(10))"


def parameters(side):
    return 6 * 2 * 9 + 6 + 2 * 6 + 10 * 6 * (side - 2) ** 2 + 10


def test_a_summary_counts_the_weights_that_its_inputs_give(read):
    model = read("", NET)
    for side in (8, 5):
        summary = jitscope.summarize(model, [f"float32[2,4,{side},{side}]"])
        assert (summary.outputs, summary.parameters, summary.warnings) == ([[2, 10]], parameters(side), [])


def test_the_picture_shows_the_weights_that_its_inputs_give(read):
    model = read("", NET)
    key = {"function": model.entry.qualified_name, "exact": False, "inputs": ["float32[2,4,8,8]"]}
    view = OpenModel(model, "model.py").view(key)
    assert view.tree.parameters == parameters(8)
    assert "aten::empty" not in str(view.evaluation.graph)


def test_the_graph_serves_any_size_and_says_what_is_not_counted(read):
    summary = jitscope.summarize(read("", NET), ["float32[N,4,8,8]"], function="forward")
    assert summary.outputs == [[None, 10]]
    assert ["lazy layers" in warning for warning in summary.warnings] == [True]


def test_an_input_in_the_build_fixes_the_sizes(read):
    model = read("", f"(net := {NET}, net(torch.zeros(1, 4, 8, 8)))[0]")
    assert jitscope.summarize(model).parameters == parameters(8)
    with pytest.raises(jitscope.Error, match="expects 216 input features, got 294"):
        jitscope.summarize(model, ["float32[1,4,9,9]"])


def test_a_checkpoint_fixes_the_sizes():
    weights = jitscope.load(Path(__file__).parents[1] / "fixtures/eager/stock_layers.pt")
    name, weight = next((name, each) for name, each in weights.state_dict().items() if len(each.shape) == 2)
    layers = f"{{{name.removesuffix('.weight')!r}: nn.LazyLinear({weight.shape[0]})}}"
    model = read_source("", build=f"nn.Sequential({layers})", weights=weights)
    assert model.state_dict()[name] is weight
    assert not any("Misshapen" in warning for warning in model.warnings)


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        ("LazyLinear(4, bias=False)", (2, 5, 3)),
        *[(f"LazyConv{n}d(6, 3, groups=2)", (2, 4, *[5] * n)) for n in (1, 2, 3)],
        ("LazyConv2d(6, 3)", (4, 5, 5)),
        *[(f"LazyConvTranspose{n}d(6, 3, 2, groups=2)", (2, 4, *[3] * n)) for n in (1, 2, 3)],
        *[(f"Lazy{kind}Norm{n}d()", (2, 4, *[3] * n)) for n in (1, 2, 3) for kind in ("Batch", "Instance")],
        ("LazyInstanceNorm1d(1e-5, 0.1, False)", (2, 4, 3)),
    ],
)
def test_a_lazy_layer_becomes_what_pytorchs_does(build, shape, read):
    torch = pytest.importorskip("torch")
    from against_torch import assert_same_values, assert_same_weights, spelled

    real, x = eval(f"torch.nn.{build}").eval(), torch.randn(shape)
    real(x)
    model = read("", f"nn.{build}").after_first_call([spelled(x)])
    assert_same_weights(model, real)
    assert_same_values(model, real, x)
