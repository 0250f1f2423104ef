"""What the page says of where a box comes from, and how a box is found again."""

import json
from pathlib import Path

import pytest
from jitscope.diagnostics import is_pytorch_file
from jitscope.view.session.session import Session

FIXTURES = Path(__file__).parents[1] / "fixtures/picture"
SCRIPT = (Path(__file__).parents[2] / "scripts/fixtures/papers.py").read_text().splitlines()
TRANSFORMERS = ["transformer_scripted.pt", "transformer_traced.pt", "transformer.pt2"]


class Page:
    def __init__(self, name=None, text=None):
        self.session = Session()
        opened = self.ask("compile", text=text) if text else self.ask("open", path=str(FIXTURES / name), name=name)
        self.view = {"function": opened.get("overview", opened)["entry"], "exact": False, "inputs": None}

    def ask(self, op, **params):
        answer = json.loads(self.session.handle(json.dumps({"op": op, **params})))
        assert "ok" in answer, answer
        return answer["ok"]

    def about(self, op, **params):
        return self.ask(op, view=self.view, **params)

    def made_by(self, id_):
        return next(step for step in self.about("locate", id=id_) if step["file"] and not step["isLibrary"])

    def moved(self, ids, **changes):
        answers = self.ask("resolve", view={**self.view, **changes}, source=self.view, ids=ids)
        return [(answer["id"], answer["isSame"]) for answer in answers]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("id_", "code"), [("relu", "x = F.relu(tokens)"), ("doubled", "return doubled(x)")])
def test_the_call_of_a_function_leads_to_its_line_and_back(id_, code, exact):
    page = Page("transformer_scripted.pt")
    page.view["exact"] = exact
    step = page.made_by(id_)
    assert step["code"] == SCRIPT[step["line"] - 1].strip() == code
    assert page.about("boxesAt", language="python", source=step["python"]["source"]["key"], line=step["line"]) == [id_]


@pytest.mark.parametrize(("name", "exact"), [*[(name, False) for name in TRANSFORMERS], (TRANSFORMERS[1], True)])
@pytest.mark.parametrize(
    ("id_", "code"),
    [
        ("second", "x = self.second(x, mask)"),
        ("first/attn", "x = x + self.attn(x, mask)"),
        ("first/mlp", "return self.mlp(x + torch.ones(x.size(1), 1))"),
    ],
)
def test_a_group_is_made_by_the_line_that_calls_its_module(name, exact, id_, code):
    page = Page(name)
    page.view["exact"] = exact
    step = page.made_by(id_)
    assert SCRIPT[step["line"] - 1].strip() == code
    place = step["python"]
    assert id_ in page.about("boxesAt", language="python", source=place["source"]["key"], line=place["range"]["line"])


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("/env/lib/python3.11/site-packages/torch/nn/functional.py", True),
        ("C:\\env\\Lib\\site-packages\\torch\\_tensor.py", True),
        ("/src/pytorch/torch/nn/modules/linear.py", True),
        ("torch/jit/_trace.py", True),
        ("/home/ada/torch/net.py", False),
        ("/home/ada/torch/nn/layers.py", False),
        ("/env/site-packages/keras/backend/torch/functional.py", False),
        ("/opt/torch/lib/site-packages/timm/layers/mlp.py", False),
    ],
)
def test_what_counts_as_pytorchs_code(file, expected):
    assert is_pytorch_file(file) is expected


def test_a_named_device_is_on_its_box_and_in_the_search():
    page = Page(
        text="def f(x):\n    return x.to('cuda:0') + torch.ones(2, device='cuda:1') + torch.ones(2, device='cpu')"
    )
    rows = [row for box in page.about("draw")["graph"]["groups"][0]["boxes"] for row in box.get("rows", [])]
    assert [row["text"] for row in rows if row["name"] == "device"] == ["cuda:0", "cuda:1"]
    assert [entry["title"] for entry in page.about("index") if "device=cuda:0" in entry["detail"]] == ["to"]


def test_no_result_of_a_group_is_called_input():
    page = Page(text="def g(x):\n    input = x.relu().sin()\n    return input\ndef f(x):\n    return -g(x)")
    page.view["function"] = "f"
    [group] = page.about("groups", ids=["g"])
    assert "name" not in group["values"][group["outputs"][0]]


@pytest.mark.parametrize(("id_", "expected"), [("first/mlp", "input"), ("first/mlp/1", "x")])
def test_the_one_input_of_a_module_has_the_name_of_its_parameter(id_, expected):
    [group] = Page("transformer_scripted.pt").about("groups", ids=[id_])
    assert [group["values"][value].get("name") for value in group["inputs"]] == [expected]


def test_an_id_from_before_a_fold_leads_to_the_operator_inside():
    ids = ["first/attn/view~2", "first/attn/~view/view~2", "first/attn/gone", "gone/attn", ""]
    assert [(each["id"], each["isSame"]) for each in Page(TRANSFORMERS[1]).about("resolve", ids=ids)] == [
        ("first/attn/~split/view~2", True),
        ("first/attn/~split/view~2", True),
        ("first/attn", False),
        ("", False),
        ("", True),
    ]


def test_an_id_leads_to_its_block_though_the_run_has_another_length_or_was_none():
    ids = ["blocks.0x9/others/blocks.8/mix", "blocks.0x3/blocks.2/mix", "blocks.5", "blocks.0x9"]
    assert [(each["id"], each["isSame"]) for each in Page("tower.pt").about("resolve", ids=ids)] == [
        ("blocks.8/mix", True),
        ("blocks.0x8/others/blocks.2/mix", True),
        ("blocks.0x8/others/blocks.5", True),
        ("", False),
    ]


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_each_operator_is_found_in_the_exact_picture_and_back(name):
    page = Page(name)
    boxes = [box for box in page.session.opened.view(page.view).picture.walk() if box.role == "operator"]
    there = page.moved([box.id for box in boxes], exact=True)
    page.view["exact"] = True
    exact = page.session.opened.view(page.view).picture
    assert [(exact.find(id_).kind, is_same) for id_, is_same in there] == [(box.kind, True) for box in boxes]
    assert page.moved([id_ for id_, _ in there], exact=False) == [(box.id, True) for box in boxes]


def test_an_operator_is_found_when_inputs_decide_the_branch_around_it():
    page = Page(text="def f(x):\n    x = x.relu() if x.dim() == 2 else x.sin()\n    return x.relu()")
    moved = page.moved(["if/then/relu", "relu", "if/else/sin", "input-x"], inputs=["float32[2,2]"])
    assert moved == [("relu", True), ("relu~2", True), ("", False), ("input-x", True)]


def test_a_loop_over_a_named_size_runs_that_many_times():
    page = Page(text="def f(x):\n    for _ in range(x.size(0)):\n        x = x.relu()\n    return x")
    page.view["inputs"] = ["float32[N,2]"]
    assert ["Iterations", "N"] in page.about("box", id="loop")["facts"]
