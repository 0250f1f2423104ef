"""What changed in what two models compute."""

import itertools
from pathlib import Path

import jitscope
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def compare(old, new, *inputs):
    return jitscope.compare(*[jitscope.load(FIXTURES / "diff" / name) for name in (old, new)], *inputs)


def edits(old, new, head="def f(x: Tensor, y: Tensor, n: int):\n    "):
    found = jitscope.compare(jitscope.compile(head + old), jitscope.compile(head + new)).to_dict()
    return [f"{edit['status']} {edit['text']}" for listed in found["modules"]["edits"].values() for edit in listed]


@pytest.mark.parametrize(("old", "new"), [*itertools.permutations(["base.pt", "base_traced.pt", "base.pt2"], 2)])
def test_the_forms_of_one_model_are_the_same(old, new):
    found = compare(old, new)
    assert found.is_same, found
    assert found.to_dict()["old"]["flops"] == found.to_dict()["new"]["flops"] == 4848


@pytest.mark.parametrize("old", ["base.pt", "base_traced.pt", "base.pt2"])
def test_each_edit_is_found_in_its_own_module(old):
    modules = compare(old, "edited.pt").to_dict()["modules"]
    assert (modules["added"], modules["removed"]) == (["blocks.2"], [])
    assert {path: [edit["text"] for edit in listed] for path, listed in modules["edits"].items()} == {
        "blocks.0.act": ["relu", "gelu"],
        "blocks.1.norm": ["batch_norm: eps 1e-05 → 0.001"],
        "blocks.4": ["add reads norm's batch_norm instead of blocks.3's add"],
    }


def test_a_fine_tune_tells_parameters_from_buffers():
    found = compare("base.pt", "tuned.pt").to_dict()
    changed = {entry["name"]: entry for entry in found["tensors"]["changed"]}
    assert list(changed) == ["blocks.0.norm.running_var", "blocks.3.conv.weight", "head.weight", "head.bias"]
    assert [entry["role"] for entry in changed.values()] == ["buffer", "parameter", "parameter", "parameter"]
    assert changed["blocks.0.norm.running_var"]["max_difference"] == 0.5
    assert changed["blocks.3.conv.weight"]["relative_difference"] == pytest.approx(0.25)
    assert changed["head.weight"]["max_difference"] is None
    assert found["modules"]["changed"] == ["head"]
    assert (found["old"]["parameters"], found["new"]["parameters"]) == (267, 277)


def test_given_inputs_are_those_that_flops_are_counted_for():
    found = compare("base.pt", "tuned.pt", ["float32[1,2,6]"]).to_dict()
    assert (found["old"]["flops"], found["new"]["flops"]) == (2424, 2440)
    with pytest.raises(jitscope.Error, match="channels"):
        compare("base.pt", "tuned.pt", ["float32[1,3,6]"])


def test_a_model_and_its_checkpoint_are_compared_by_weights():
    found = compare("base.pt", "base.pth")
    assert found.to_dict()["tensors"]["equal"] == 32
    assert found.to_dict()["modules"]["removed"] == []
    assert "only weights are compared" in str(found)


def test_the_other_values_of_a_checkpoint():
    assert compare("base.pth", "tuned.pth").to_dict()["values"] == [{"name": "epoch", "old": "1", "new": "2"}]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("return x + y", "z = x + y\n    return z", []),
        ("return x.sum(1)", "return x.sum(1, keepdim=True)", ["changed sum: keepdim False → True"]),
        ("return x.relu()", "return x.relu().neg()", ["added neg"]),
        ("return x @ x", "return x @ y", ["changed matmul reads input y instead of input x"]),
        (
            "a, b = x.sort()\n    return a",
            "a, b = x.sort()\n    return b",
            ["changed output reads result 2 of sort instead of sort"],
        ),
        ("return x * torch.tensor(2)", "return x * torch.tensor(3)", ["changed mul: other 2 → 3"]),
        ("return x + 1 if n > 0 else y", "return x + 1 if n > 1 else y", ["changed gt: b 0 → 1"]),
        ("x.add_(1)\n    return y", "return y", ["removed add_(other=1)"]),
    ],
)
def test_edits_within_a_function(old, new, expected):
    assert edits(old, new) == expected


def test_every_function_of_a_text_is_compared():
    old = "def f(x: Tensor):\n    return x\ndef g(x: Tensor):\n    return x.sin()\n"
    assert edits(old, old.replace("sin", "cos") + "def h(x: Tensor):\n    return x\n", "") == [
        "added def h",
        "removed sin",
        "added cos",
    ]


@pytest.mark.parametrize(
    "name", ["compiler/everything.pt", "compiler/frozen.pt", "compiler/quantized.pt", "formats/control.pt2"]
)
def test_a_file_is_the_same_as_itself(name):
    found = jitscope.compare(jitscope.load(FIXTURES / name), jitscope.load(FIXTURES / name))
    assert found.is_same, (found, found.warnings)


def test_quantized_and_frozen_weights_against_pytorch(tmp_path):
    torch = pytest.importorskip("torch")

    def saved(model, name):
        model.save(tmp_path / name)
        return jitscope.load(tmp_path / name)

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(16, 8)).eval()
    quantized = torch.ao.quantization.quantize_dynamic(model)
    found = jitscope.compare(saved(torch.jit.script(model), "a.pt"), saved(torch.jit.script(quantized), "b.pt"))
    (changed,) = found.to_dict()["tensors"]["changed"]
    expected = (quantized[0].weight().dequantize() - model[0].weight).abs().max().item()
    assert (changed["name"], changed["max_difference"]) == ("0.weight", pytest.approx(expected, rel=1e-3))

    before = saved(torch.jit.freeze(torch.jit.script(model)), "c.pt")
    model[0].weight.data[0, 0] += 0.5
    after = saved(torch.jit.freeze(torch.jit.script(model)), "d.pt")
    assert "linear: weight differs by up to 0.5" in str(jitscope.compare(before, after))


@pytest.mark.parametrize(
    ("body", "edited"),
    [
        ("x * x.size(1) ** -0.5", "x * x.size(1) ** -0.25"),
        ("x / x.size(1) ** 0.5", "x / x.size(0) ** 0.5"),
        ("x * (2.5 / x.size(1))", "x * (2.4 / x.size(1))"),
        ("x * (1 - x.size(0) / x.size(1))", "x * (2 - x.size(0) / x.size(1))"),
        ("x * 2\n    y[:1, 2:] = 3", "x * 2\n    y[:1, 2:] = 4"),
    ],
)
def test_a_trace_equals_its_script_in_arithmetic_on_sizes_and_assigned_numbers(body, edited, tmp_path):
    torch = pytest.importorskip("torch")
    text = "def forward(x):\n    y = {}\n    return y\n"
    names = {"__name__": "traced"}
    exec(text.format(body), names)
    torch.jit.trace(names["forward"], torch.ones(2, 7)).save(str(tmp_path / "traced.pt"))
    for scripted, is_same in [(body, True), (edited, False)]:
        torch.jit.CompilationUnit(text.format(scripted)).forward.save(str(tmp_path / "scripted.pt"))
        found = jitscope.compare(jitscope.load(tmp_path / "scripted.pt"), jitscope.load(tmp_path / "traced.pt"))
        assert found.is_same == is_same, found


def test_a_trace_equals_its_script_in_shared_modules_norms_and_splits(tmp_path):
    torch = pytest.importorskip("torch")

    class Block(torch.nn.Module):
        def __init__(self, shared):
            super().__init__()
            self.own, self.shared = torch.nn.Linear(4, 4), shared

        def forward(self, x):
            first, second = self.shared(self.own(x)).split([1, 3], 1)
            return torch.cat([torch.nn.functional.normalize(second), first], 1)

    shared = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.SiLU())
    model = torch.nn.Sequential(*[Block(shared) for _ in range(3)])
    torch.jit.script(model).save(tmp_path / "scripted.pt")
    torch.jit.trace(model, torch.ones(2, 4)).save(tmp_path / "traced.pt")
    found = jitscope.compare(jitscope.load(tmp_path / "scripted.pt"), jitscope.load(tmp_path / "traced.pt"))
    assert found.is_same, found


SOURCE = """
from torch import nn

class Net(nn.Module):
    def __init__(self, order=(0, 1, 2)):
        super().__init__()
        layers = [nn.Linear(4, 4), nn.Tanh(), nn.LayerNorm(4)]
        self.body = nn.Sequential(*[layers[index] for index in order])

    def forward(self, x):
        return self.body(x)
"""


def test_sources_are_compared_by_structure_and_say_that_they_have_no_values(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    found = jitscope.compare(*[jitscope.load(tmp_path / "net.py", build=call) for call in ("Net()", "Net((0, 2))")])
    modules = found.to_dict()["modules"]
    assert (modules["removed"], modules["renamed"], modules["changed"]) == (["body.1"], [["body.2", "body.1"]], [])
    assert "not compared" in found.warnings[0]
