"""Transformers and detectors are drawn as their papers draw them."""

import math
import random

import jitscope
import pytest
from fixtures import released_boxes
from jitscope.view.graph.captions import TIMES
from view.test_picture import FIXTURES, check_wiring, draw, from_file, from_text, only, titles

TRANSFORMERS = ["transformer_scripted.pt", "transformer_traced.pt", "transformer.pt2"]
CORPUS = released_boxes.ROOT / released_boxes.CORPUS
PADDING = "    pad = pad.cumsum(0)\n" * 12
"""A picture of a few operators has no folds."""


def transformer(name):
    picture = draw(jitscope.load(FIXTURES / "picture" / name))
    check_wiring(picture)
    return picture


def padded(body, parameters="x, y", **options):
    return from_text(f"def f({parameters}, pad):\n{PADDING}    {body}\n    return out, pad", **options)


def folds(picture):
    return [box.title for box in picture.walk() if box.role == "fold"]


def named_inputs(picture, box):
    [group] = picture.groups([box.parent_id])
    [drawn] = [each for each in group["boxes"] if each["id"] == box.id]
    return [group["values"][value]["name"] for value in drawn["inputs"] if group["values"][value].get("isNamed")]


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_attention_is_its_layers_and_quiet_folds_that_open_to_their_operators(name):
    picture = transformer(name)
    boxes = picture.groups(["first/attn"])[0]["boxes"]
    assert [(box["title"], box.get("isQuiet", False), box.get("isOnEdge", False)) for box in boxes] == [
        ("Linear", False, False),
        ("split, view, transpose", True, False),
        ("scaled_dot_product_attention", False, False),
        ("transpose, view", True, False),
        ("Linear", False, False),
        ("dropout", True, True),
    ]
    unpacking = ["ListUnpack"] * ("scripted" in name)
    assert titles(picture, boxes[1]["id"]) == ["split", *unpacking, *["view", "transpose"] * 3]
    assert titles(picture, boxes[-1]["id"]) == ["Dropout"]
    assert named_inputs(picture, picture.find(boxes[2]["id"])) == ["query", "key", "value", "mask"]
    assert not [id_ for id_ in picture.document()["open"] if picture.find(id_).role == "fold"]


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the corpus")
@pytest.mark.parametrize("name", ["zoo/gpt2_small_traced.pt", "exported/gpt2_small.pt2"])
def test_the_attention_of_gpt2_has_six_boxes(name):
    assert len(titles(draw(jitscope.load(CORPUS / name)), "model/h.0x12/h.0/attn")) == 6


def test_attention_that_is_written_out_has_its_edges_named():
    picture = from_text(
        "def f(a, b, c, hidden):\n"
        "    scores = (a @ b.transpose(1, 2) / 8).masked_fill(hidden, -1e9)\n"
        "    return torch.dropout(scores.softmax(-1), 0.1, False) @ c"
    )
    assert named_inputs(picture, picture.find("matmul")) == ["query", "key"]
    assert named_inputs(picture, picture.find("masked_fill")) == ["mask"]
    assert named_inputs(picture, picture.find("matmul~2")) == ["value"]


def test_a_softmax_of_a_product_alone_is_no_attention():
    picture = from_text("def f(a, b):\n    return (a @ b).softmax(-1)")
    assert named_inputs(picture, picture.find("matmul")) == []


@pytest.mark.parametrize(
    ("arguments", "is_hidden"), [("0.5, False", True), ("0.0, True", True), ("0.5, True", False), ("0.5, on", False)]
)
def test_dropout_is_hidden_only_where_it_is_known_to_do_nothing(arguments, is_hidden):
    picture = from_text(f"def f(x, on: bool):\n    return torch.dropout(x.relu(), {arguments})")
    assert folds(picture) == ["dropout"] * is_hidden


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_module_that_is_one_formula_says_it(name):
    gelu = transformer(name).find("first/mlp/1")
    assert [row.text for row in gelu.rows] == ["0.5·x·(tanh(0.797885·(x + 0.044715·x³)) + 1)"]
    assert len(gelu.children) == 8


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("out = (x + 1) * torch.exp(-y)", ["(x + 1)·exp(-y)"]),
        ("out = 1 - x.sigmoid()", ["-sigmoid(x) + 1"]),
        ("out = torch.rsub(x.sin(), 1)", ["1 - sin(x)"]),
        ("out = (x * 2).clamp(max=6)", ["clamp(2·x, max=6)"]),
        ("out = (x * 2).add_(y)", ["2·x + y"]),
        ("out = x.add_(y) * 2", []),
        ("out = torch.add(x, y, alpha=2) * 2", []),
        ("out = torch.div(x, y, rounding_mode='floor') * 2", []),
        ("out = (x + y).relu()", []),
        ("z = x + y; out = (z * 2, z)", []),
        ("out = x.view(2, -1).t().contiguous()", ["view, t"]),
        ("out = x.view(-1).to(torch.int64)", []),
        ("z = x.view(2, -1); out = (z.t(), z)", []),
    ],
)
def test_what_folds(body, expected):
    assert folds(padded(body)) == expected


def test_a_formula_computes_what_the_code_does():
    chance, checked = random.Random(0), 0

    def expression(depth):
        if not depth:
            return chance.choice(["x", "y"])
        patterns = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "(-{})", "({} ** 2)", "({} * -3)", "({} - -2)"]
        return chance.choice(patterns).format(expression(depth - 1), expression(chance.randrange(depth)))

    for _ in range(100):
        code = f"{expression(3)} + y + x"
        picture = padded(f"out = {code}")
        if len(written := folds(picture)) == 1 and len(titles(picture)) == 18:
            python = written[0].replace("·", "*").replace("²", "**2")
            try:
                expected = eval(code, {"x": 0.37, "y": 1.9})
            except ZeroDivisionError:
                continue
            assert math.isclose(eval(python, {"x": 0.37, "y": 1.9}), expected, abs_tol=1e-9), code
            checked += 1
    assert checked > 80


def test_a_size_that_an_exported_program_reads_is_no_edge():
    picture = transformer("transformer.pt2")
    tokens = picture.find("input-tokens").makes[0]
    assert [box.id for box in picture.walk() if tokens in box.reads] == ["relu"]


@pytest.mark.parametrize("inputs", [None, ["float32[2,6]"]])
def test_a_size_that_is_looked_up_is_written_so(inputs):
    def row(sizes, before=""):
        picture = from_text(f"def f(x):\n    {before}return x.view({sizes})", inputs=inputs)
        return only(picture, kind="aten::view").rows[0].text

    assert row("2, -1") == "[2, -1]"
    assert row("x.size(0), -1") == row("x.shape[0], -1") == row("n, -1", "n, _ = x.shape; ") == "[x.size(0), -1]"
    assert row("-1, x.size(1) // 2") == "[-1, x.size(1) // 2]"


def test_a_trace_shows_which_sizes_it_looks_up():
    views = [box for box in transformer("transformer_traced.pt").walk() if box.kind == "aten::view"]
    assert views[0].rows[0].text.endswith(".size(0), -1, 2, 4]")
    assert views[0].makes[0].label == TIMES.join("2524")


def test_a_detectors_bookkeeping_is_quiet():
    picture = from_file("detector")
    assert (picture.find("loop").is_quiet, picture.find("loop~2").is_quiet) == (True, False)
    assert "loop" not in picture.document()["open"]


def test_the_exact_picture_of_a_detector_does_not_open_on_its_checks():
    opened = from_file("detector", exact=True).document()["open"]
    assert "loop~2" in opened
    assert not {"loop", "if"} & set(opened)


@pytest.mark.parametrize("exact", [False, True])
def test_carried_lists_have_the_names_of_their_python(exact):
    picture = from_file("detector", exact=exact)
    assert {"next scores", "next areas"} <= set(titles(picture, "split/loop"))
    assert "next features" in titles(picture, "loop~2")
    assert not [box.id for box in picture.walk() if box.title in ("value", "next value")]
