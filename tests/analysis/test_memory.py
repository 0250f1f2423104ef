"""The peak of live activations."""

import sys
from pathlib import Path

import jitscope
import pytest
from jitscope.analysis.memory import Memory
from jitscope.partial_eval.evaluate import evaluate
from jitscope.view.requests.files import answer_open
from jitscope.view.requests.views import answer_draw
from jitscope.view.session.session import Session

ROOT = Path(__file__).parents[2]
X = "float32[2,4,8,8]"
UNIT = 2 * 4 * 8 * 8 * 4

# A body, and its peak in tensors of the size of `x`, which is one of them.
CASES = [
    ("return x", 1),
    ("return x.relu().relu().relu()", 3),
    ("return x.relu().relu_().mul_(2)", 2),
    ("y = x.relu()\n    return y.relu().relu() + y", 4),
    ("y = x.relu()[0]\n    return x.relu().relu() + y", 4),
    ("return x.reshape(8, -1).flatten().contiguous().to(torch.float32)", 1),
    ("return x.transpose(1, 2).contiguous()", 2),
    ("return x.transpose(1, 2).transpose(2, 1).contiguous()", 1),
    ("return x.transpose(1, 2).reshape(2, -1)", 2),
    ("return x.permute(2, 3, 0, 1).reshape(64, 8)", 1),
    ("return x.permute(0, 2, 3, 1).reshape(2, 8, 8, 2, 2)", 1),
    ("return x[:, :, :, :4].flatten()", 1.5),
    ("return x[:, :, :, ::2].flatten()", 1),
    ("return x[1].contiguous()", 1),
    ("return x[:1].expand(2, 4, 8, 8).contiguous()", 2),
    ("return x.transpose(1, 2).relu().transpose(1, 2).contiguous()", 2),
    ("return x.transpose(1, 2).softmax(-1).transpose(1, 2).contiguous()", 3),
    ("return x.contiguous(memory_format=torch.channels_last).permute(0, 2, 3, 1).contiguous()", 2),
    ("return x.double()", 3),
    ("return x.to(torch.float32, copy=True)", 2),
    ("return torch.dropout(x, 0.5, False)", 1),
    ("a, b = x.relu().chunk(2)\n    return a.relu() + b", 3),
    ("return torch.cat([x.relu(), x.tanh()])", 5),
    ("y = x.relu()\n    for _ in range(3):\n        y = y.tanh()\n    return y", 3),
    ("y = x.relu()\n    z = x.tanh()\n    for _ in range(3):\n        z = (z + y).relu().relu()\n    return z", 4),
    ("ys = []\n    for _ in range(3):\n        ys.append(x.relu())\n    return torch.stack(ys)", 7),
    ("if bool(x.numel() > flag):\n        y = x.relu()\n    else:\n        y = x.tanh().tanh()\n    return y", 3),
]


def source(body):
    return f"def f(x, flag: int):\n    {body}\n"


def memory(body, shape=X, sizes=None):
    return Memory(evaluate(jitscope.compile(source(body)), None, [shape, "?"]), sizes)


@pytest.mark.parametrize(("body", "units"), CASES)
def test_the_peak(body, units):
    found = memory(body)
    assert (found.peak / UNIT, found.gaps) == (units, [])


@pytest.fixture
def measure_memory(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "scripts")
    yield __import__("measure_memory")
    del sys.modules["measure_memory"]


@pytest.mark.parametrize(("body", "units"), CASES)
def test_pytorch_measures_the_same(body, units, measure_memory):
    import torch

    function = torch.jit.CompilationUnit(
        source(body).replace("torch.float32", "6").replace("torch.channels_last", "2")
    ).f
    assert measure_memory.measured_peak(lambda x: function(x, 10**6), [torch.ones(2, 4, 8, 8)]) / UNIT == units


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_small", "shufflenet_v2_x0_5", "swin_t"])
def test_a_published_model_is_within_15_percent_of_a_real_run(name, measure_memory, tmp_path):
    import torch

    model = getattr(pytest.importorskip("torchvision.models"), name)().eval()
    torch.jit.trace(model, torch.ones(1, 3, 96, 96), check_trace=False).save(tmp_path / "model.pt")
    ours, measured = measure_memory.compare(str(tmp_path / "model.pt"), ["float32[1,3,96,96]"])
    assert ours == pytest.approx(measured, rel=0.15)


def test_formulas_give_the_peak_at_any_sizes():
    body = "return (x @ x.transpose(1, 2)).softmax(-1) @ x.repeat(1, 1, 4)"
    symbolic = memory(body, "float32[B,T,8]", {"B": 2, "T": 4})
    for length in (4, 100):
        assert symbolic.peak_at({"B": 3, "T": length}) == memory(body, f"float32[3,{length},8]").peak


def test_what_is_not_known_is_left_out_and_said():
    found = memory("return x.relu().nonzero() + 1")
    assert (found.peak, found.gaps) == (2 * UNIT, ["2 of 4 tensors, whose sizes are not known"])


def test_the_largest_tensor_and_the_peak_of_each_module():
    found = Memory(
        evaluate(jitscope.load(ROOT / "tests/fixtures/hazards/sound.view.traced.pt"), None, ["float32[5,4]"])
    )
    assert (found.by_module, found.peak_module) == ({"": 140, "layer": 140}, "layer")
    assert (str(found.largest.tensor), found.largest.maker) == ("float32[5,4]", "the caller")


def test_boxes_get_their_memory_only_when_it_is_asked_for():
    session = Session()
    answer_open(session, path=str(ROOT / "tests/fixtures/hazards/sound.tied.traced.pt"), name="")
    view = {"function": "forward", "exact": False, "inputs": None}
    drawings = [answer_draw(session, view=view, memory=memory) for memory in (False, True)]
    boxes = [drawing["graph"]["groups"][0]["boxes"] for drawing in drawings]
    assert [[box.get("memory") for box in each] for each in boxes] == [[None] * 3, [None, 56, None]]
