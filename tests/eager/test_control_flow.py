"""Python that only the real run can decide. One graph, written with nothing known, must serve every input."""

import textwrap

import jitscope
import pytest
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.verifier import verify

BODIES = {
    "branch": "if x.sum() > 0:\n  x = self.a(x)\nelse:\n  x = -x\nreturn x",
    "early return": "if x.sum() > 0:\n  return x\ny = self.a(x)\nif y.max() > 5:\n  return y\nreturn y * 2",
    "nested return": "if x.sum() > 0:\n  x = x + 1\n  if x.size(0) > 2:\n    return x\nreturn self.a(x)",
    "return in a loop": "for k in (1, 2, 3):\n  x = x + k\n  if x.mean() > 3:\n    return -x\nreturn x",
    "break": "for k in range(4):\n  if x.mean() > 2:\n    break\n  x = x + k\nreturn x",
    "continue": "for k in range(3):\n  if x.mean() > 0:\n    if k:\n      continue\n  x = x + 1\nreturn x",
    "while": "n = 0\nwhile x.abs().sum() < 90:\n  x = x * 2\n  n += 1\nreturn x + n",
    "while true": "while True:\n  x = x * 2\n  if x.abs().max() > 20:\n    break\nreturn x",
    "list in a branch": "ys = [x]\nif x.sum() > 0:\n  ys.append(x * 2)\nreturn torch.cat(ys)",
    "dict in a branch": "d = {'y': x}\nif x.sum() > 0:\n  d['y'] = x * 2\nreturn d",
    "steps": "ys = []\nfor t in range(x.size(0)):\n  ys.append(self.a(x[t]) * t)\nreturn torch.stack(ys)",
    "state": "h = None\nfor row in x:\n  h = self.cell(row[None], h)\nreturn h[0]",
    "total": "total = 0\nfor i, row in enumerate(x.unbind(0), 1):\n  total = total + row * i\nreturn total",
    "last": "for t in reversed(range(1, len(x), 1)):\n  y = x[t] - x[t - 1]\nreturn y",
    "nested loops": "ys = []\nfor row in x:\n  for v in row:\n    ys += [v * 2]\nreturn torch.stack(ys)",
    "comprehension": "return torch.stack([row * 2 for row in x if row.sum() > -99])",
    "sizes": "*lead, c = x.shape\nreturn x.reshape(*lead, 2, c // 2).sum(-1).view(x.shape[:-1] + (2,))",
    "size arithmetic": "n = x.size(0)\nreturn x[: max(n - 1, 1)] * math.sqrt(n)"
    " / int(n ** 0.5) + n ** 2 + math.ceil(n / 2)",
    "power of two": "n = 2 ** math.ceil(math.log2(x.size(0)))\nreturn x.new_ones(n - len(x) + 1) * 2 ** -len(x)",
    "ragged lists": "paths = []\nfor row in x:\n  path = [row.argmax().item()]\n  for v in row:\n    path.append(v)\n"
    "  paths.append((row, path[::-1]))\nreturn paths",
    "fork": "return torch.jit.wait(torch.jit.fork(self.a, x))",
    "boolean": "return x * 2 if x.size(0) > 2 and (x.sum() > 0 or not x.mean() < -9) else x",
    "optional": "y = x if x.sum() > 0 else None\nreturn x * 3 if y is None else y + 1",
    "guard": "assert x.size(-1) == 4, f'got {x.shape}'\nif x.size(0) > 99:\n  raise ValueError('long')\nreturn x",
    "indexing": "y = x.clone()\ny[y < 0] = 0\ny[..., 1] += 1\ny[0] = 2\n"
    "return y[:, None, [0, 2]], y[-1, ::2], y[..., None]",
    "chunks": "a, b = x.chunk(2, dim=-1)\n"
    "return torch.cat([p.exp() for p in (a * b).split(1, 1)], 1), x.max(1).indices",
    "scalars first": "return 1 - x, 2 / x, 2 ** x, 0 < x, ~(x == 0) & (x != 1), x // 2, x % 2,"
    " torch.where(x > 0, x, 0)",
    "any and all": "return x if any(row.sum() > 0 for row in x) or all(n > 3 for n in x.shape) else -x",
    "closure": "count = 0\ndef step(y):\n  nonlocal count\n  count += 1\n  return y + 1\n"
    "if x.sum() > 0:\n  x = step(x)\nreturn x * count",
    "casts": "return x.to(x.device).type_as(x).long().to(x.dtype) + torch.arange(x.size(1), device=x.device).float()",
}


def source(body):
    return f"""\
class Net(nn.Module):
  def __init__(self):
    super().__init__()
    self.a, self.cell = nn.Linear(4, 4), nn.LSTMCell(4, 3)
  def forward(self, x):
{textwrap.indent(body, "    ")}
"""


@pytest.mark.parametrize("name", BODIES)
def test_the_graph_is_well_formed_with_and_without_shapes(name, read):
    model = read(source(BODIES[name]))
    verify(model.graph)
    for inputs in (None, ["float32[N,4]"], ["float32[3,4]"]):
        verify(jitscope.simplify(model, inputs))
        assert "python::" not in str(jitscope.simplify(model, inputs))


@pytest.mark.parametrize("name", BODIES)
def test_the_graph_computes_what_the_python_does(name, read):
    torch = pytest.importorskip("torch")
    from against_torch import assert_same_values

    names = {"torch": torch, "nn": torch.nn, "math": __import__("math")}
    exec(source(BODIES[name]), names)
    model, real = read(source(BODIES[name])), names["Net"]().eval()
    for rows, shift in [(2, -3), (2, 3), (5, 0.5), (5, -1)]:
        x = torch.randn(rows, 4) + shift
        for described in ([], [AbstractTensor("float32", (None, None))]):
            assert_same_values(model, real, x, described=described)


def test_a_branch_on_values_stays_a_branch_and_one_on_sizes_is_decided(read):
    model = read(source("if x.size(0) > 2:\n  x = x.tanh()\nreturn x.relu() if x.sum() > 0 else x"))
    kinds = [node.kind for node in jitscope.simplify(model, ["float32[1,4]"]).walk()]
    assert (kinds.count("prim::If"), "aten::relu" in kinds, "aten::tanh" in kinds) == (1, True, False)


def test_a_loop_over_a_size_is_one_loop_whose_cost_counts_every_step(read):
    model = read(source(BODIES["steps"]))
    assert [node.kind for node in jitscope.simplify(model, ["float32[50,4]"]).walk()].count("aten::linear") == 1
    summary = jitscope.summarize(model, ["float32[50,4]"])
    assert (summary.outputs, summary.flops) == ([[50, 4]], 50 * 2 * 16)


def test_code_that_needs_a_size_as_a_number_gets_it_from_the_inputs(read):
    model = read(source("return {2: self.a, 3: torch.tanh}[x.size(0)](x)"))
    assert jitscope.summarize(model, ["float32[2,4]"]).flops == 64
    assert jitscope.summarize(model, ["float32[3,4]"]).flops == 0
    assert "python::not_followed" in str(model.graph)
    assert any("model.py:10: this key is known only" in warning for warning in jitscope.summarize(model).warnings)


def test_an_assignment_in_forward_is_undone_and_reported(read):
    model = read(source("self.seen = getattr(self, 'seen', 0) + 1\nreturn x.repeat(self.seen, 1)"))
    assert jitscope.summarize(model, ["float32[2,4]"]).outputs == [[2, 4]]
    summary = jitscope.summarize(model, ["float64[2,4]"])
    assert summary.outputs == [[2, 4]]
    assert "This is the first call after building: forward assigns seen." in summary.warnings
