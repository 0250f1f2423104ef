"""`check` finds the weights of a model's source that no code can read."""

import json
from pathlib import Path

import jitscope
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures/eager"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
NET = """
def helper(module, x): return module.spare(x)
class Block(nn.Module):
    def __init__(self): self.used, self.spare = nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False)
    def forward(self, x): return self.used(x)
class Net(nn.Module):
    def __init__(self):
        self.block, self.spare = Block(), nn.Linear(2, 2, bias=False)
        nn.init.zeros_(self.spare.weight)
        {setup}
    def reset_parameters(self): nn.init.zeros_(self.spare.weight)
    def forward(self, x, flag=False):
        x = self.block(x)
        {code}
        return x
    {method}
"""
BOTH, INNER, OUTER = ["block.spare.weight", "spare.weight"], ["block.spare.weight"], ["spare.weight"]


def unused(model):
    report = jitscope.check(model)
    assert not any("Unused" in reason for reason in report.skipped)
    return sorted(place.tensor for each in report.findings if each.code == "unused-weights" for place in each.places)


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({}, BOTH),
        ({"code": "if self.training: x = self.spare(x)"}, INNER),
        ({"code": "if flag: x = x @ self.spare.weight"}, INNER),
        ({"code": "x = getattr(self, 'spare')(x)"}, INNER),
        ({"code": "x = getattr(self, 'spa' + 're')(x)"}, INNER),
        ({"code": "for child in self.children(): x = child(x)"}, INNER),
        ({"code": "if flag: x = helper(self.block, x)"}, []),
        ({"code": "if flag: x = sum(p.sum() for p in self.block.parameters())"}, []),
        ({"code": "if flag: x = sum(p.sum() for p in self.parameters())"}, []),
        ({"method": "def penalty(self): return self.spare.weight.sum()"}, INNER),
        ({"method": "def _never(self): return self.spare.weight.sum()"}, BOTH),
        ({"setup": "self.steps = [self.block.spare]", "code": "if flag: x = self.steps[0](x)"}, OUTER),
        ({"setup": "self.all = nn.Sequential(self.spare)", "code": "x = self.all(x)"}, INNER),
        ({"setup": "self.spare.weight = self.block.used.weight"}, INNER),
        ({"setup": "self.f = lambda x: self.spare(x)", "code": "x = self.f(x)"}, []),
        ({"setup": "self.block.register_forward_hook(lambda m, args, y: m.spare(y))"}, []),
    ],
)
def test_a_weight_is_unused_only_if_no_mode_or_input_can_read_it(parts, expected, read):
    assert unused(read(NET.format(**{"setup": "", "code": "", "method": "", **parts}), "Net()")) == expected


@pytest.mark.parametrize("name", EXPECTED)
def test_no_weight_that_a_graph_reads_is_called_unused(name):
    model = jitscope.load(FIXTURES / f"{name}.txt", build=EXPECTED[name]["build"])
    graph = jitscope.simplify(model, EXPECTED[name]["inputs"])
    read = {value.saved.name for node in graph.walk() for value in node.inputs if value.saved}
    assert read & model.state_dict().keys()
    assert read.isdisjoint(unused(model))
