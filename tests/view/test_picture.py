"""The graph documents that the page draws."""

import json
from pathlib import Path

import jitscope
import pytest
from jitscope.model.modules import module_tree
from jitscope.partial_eval.evaluate import evaluate
from jitscope.view.graph import picture as picture_module
from jitscope.view.graph.captions import TIMES, category_of
from jitscope.view.graph.picture import Picture

FIXTURES = Path(__file__).parents[1] / "fixtures"


def draw(model, *, exact=False, function=None, inputs=None):
    if exact:
        return Picture.exact(model.functions[function] if function else model.entry, module_tree(model), "title")
    return Picture.simplified(evaluate(model, function, inputs), "title")


def from_file(name, **options):
    return draw(jitscope.load(FIXTURES / "picture" / f"{name}.pt"), **options)


def from_text(text, **options):
    picture = draw(jitscope.compile(text), function="f", **options)
    check_wiring(picture)
    return picture


def titles(picture, group=""):
    return [box["title"] for box in picture.groups([group])[0]["boxes"]]


def only(picture, **wanted):
    [box] = [box for box in picture.walk() if all(getattr(box, key) == value for key, value in wanted.items())]
    return box


def feeders(picture, box):
    return [other for other in picture.find(box.parent_id).children if set(other.makes) & set(box.reads)]


def first_screen_size(picture):
    return sum(len(group["boxes"]) for group in picture.document()["groups"])


def check_wiring(picture):
    """What the layout relies on: every value is made before it is read, and ports match across each border."""
    document = json.loads(json.dumps(picture.document(whole=True)))
    groups = {group["id"]: group for group in document["groups"]}
    ids = [box["id"] for group in groups.values() for box in group["boxes"]]
    assert len(ids) == len(set(ids))
    assert groups[""]["inputs"] == []
    assert set(document["open"]) <= set(groups)
    for group in groups.values():
        made = {-1, *group["inputs"]}
        for box in group["boxes"]:
            assert box["id"].rpartition("/")[0] == group["id"]
            assert set(box["inputs"]) <= made, box["id"]
            made.update(box["outputs"])
            if "holds" in box:
                inner = groups[box["id"]]
                assert (len(inner["inputs"]), len(inner["outputs"])) == (len(box["inputs"]), len(box["outputs"]))
        assert set(group["outputs"]) <= made, group["id"]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("name", ["tower", "flow", "names"])
def test_documents_are_well_wired(name, exact):
    check_wiring(from_file(name, exact=exact))


@pytest.mark.parametrize("exact", [False, True])
def test_the_blocks_of_an_exported_program_are_well_wired(exact):
    picture = draw(jitscope.load(FIXTURES / "formats/control.pt2"), exact=exact)
    check_wiring(picture)
    assert {"aten::sin", "aten::tanh"} <= {box.kind for box in picture.walk()}


def test_a_module_of_one_operator_is_one_box():
    box = from_file("tower").find("stem")
    assert (box.title, box.subtitle, box.kind, box.children) == ("Linear", "stem", "aten::linear", None)
    assert [row[:3] for row in box.rows] == [("weight", f"4{TIMES}2", "stem.weight"), ("bias", "4", "stem.bias")]
    assert (box.parameters, box.flops, box.makes[0].label) == (12, 2 * 5 * 2 * 4, f"5{TIMES}4")


def test_equal_blocks_are_one_run_and_a_block_with_another_constant_is_not_in_it():
    picture = from_file("tower")
    assert titles(picture) == ["x", "mask", "Linear", "blocks.0 … 7", "blocks.8", "Linear", "output"]
    run = only(picture, role="repeat")
    assert (run.badge, run.subtitle, run.parameters) == (f"{TIMES} 8", "Block", 8 * 28)
    assert picture.document()["open"] == [run.id, f"{run.id}/blocks.0"]
    assert len([box for box in picture.walk() if box.role == "module"]) == 9


def test_an_id_finds_its_box_in_a_picture_that_was_never_opened():
    box = only(from_file("tower"), path="blocks.5.mix")
    other = from_file("tower", inputs=["float32[9,2]", "float32[9,1]"])
    assert other.find(box.id).path == "blocks.5.mix"
    assert other.groups(["nowhere", "stem", "stem/deeper", "/", f"{box.parent_id}/"]) == []


def test_names_that_hold_the_marks_of_an_id_stay_apart():
    boxes = [box for box in from_file("names").walk() if box.role == "operator"]
    assert [box.subtitle for box in boxes] == ["<img src=x onerror=alert(1)>", "a/b", "a~b"]
    assert [box.parent_id for box in boxes] == ["", "", ""]


@pytest.mark.parametrize("exact", [False, True])
def test_weights_keep_their_names_inside_control_flow(exact):
    places = {row.tensor: box.id for box in from_file("flow", exact=exact).walk() for row in box.rows}
    assert places["gate"].startswith("if/then/")
    assert places["cell.weight"].startswith("loop/")
    assert places["side.weight"].startswith("fork/")


def test_control_flow_reads_as_its_source():
    picture = from_file("flow")
    assert only(picture, role="if").title == "if steps > 2"
    assert titles(picture, "if") == ["then", "else"]
    assert only(picture, role="loop").title == "for _ in range(steps)"
    assert {"h", "append", "next h"} <= set(titles(picture, "loop"))
    assert only(picture, role="hook").subtitle == "hook after last"
    assert only(picture, kind="prim::SetAttr").subtitle == "self.calls"


@pytest.mark.parametrize("exact", [False, True])
def test_the_reader_of_a_list_follows_the_loop_that_fills_it(exact):
    picture = from_file("flow", exact=exact)
    assert only(picture, role="loop") in feeders(picture, only(picture, kind="aten::stack"))


def test_the_exact_picture_has_a_box_for_each_node_but_constants_and_attributes():
    model = jitscope.load(FIXTURES / "picture/flow.pt")
    nodes = [node for node in model.graph.walk() if node.kind not in ("prim::Constant", "prim::GetAttr")]
    assert [box.node for box in draw(model, exact=True).walk() if box.node in nodes] == nodes


def test_a_chain_of_elifs_is_one_if():
    cases = "".join(f"    elif n == {n}:\n        y = x * {n}\n" for n in range(1, 30))
    picture = from_text(
        f"def f(x, n: int):\n    if n == 0:\n        y = -x\n{cases}    else:\n        y = x\n    return y"
    )
    branches = [box.title for box in picture.walk() if box.role == "branch"]
    assert branches == ["then", *[f"elif n == {n}" for n in range(1, 30)], "else"]
    assert len(titles(picture, "if")) <= 5


@pytest.mark.parametrize("exact", [False, True])
def test_a_long_chain_is_cut_into_pieces(exact):
    picture = from_text("def f(x):\n" + "    x = x.relu()\n" * 3000 + "    return x", exact=exact)
    assert max(len(group["boxes"]) for group in picture.document(whole=True)["groups"]) <= 50
    assert len([box for box in picture.walk() if box.kind == "aten::relu"]) == 3000
    assert 10 <= first_screen_size(picture) <= 60


def test_only_constants_that_say_something_are_written():
    picture = from_text("def f(x):\n    return torch.max_pool2d(x, [3, 3], [1, 1]).add(2).to(torch.int64)")
    rows = [[f"{row.name} {row.text}".strip() for row in box.rows] for box in picture.walk() if box.kind]
    assert rows == [[f"kernel 3{TIMES}3", f"stride 1{TIMES}1"], ["2"], ["dtype int64"]]


def test_inputs_that_do_not_fit_end_the_picture_at_the_operator_that_fails():
    picture = from_file("tower", inputs=["float32[5,3]", "float32[5,1]"])
    check_wiring(picture)
    assert [box.id for box in feeders(picture, only(picture, role="error"))] == ["stem"]


def test_a_function_that_does_not_compile_is_a_box_with_the_reason():
    [box] = Picture.failed("f", jitscope.CompileError("no such name")).walk()
    assert (box.role, box.title, box.rows[0].text) == ("error", "f does not compile", "no such name")


def test_calls_that_multiply_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr(picture_module, "MOST_BOXES", 300)
    text = "def g0(x):\n    return -x\n"
    text += "".join(f"def g{n}(x):\n    return g{n - 1}(g{n - 1}(x))\n" for n in range(1, 12))
    boxes = list(from_text(text + "def f(x):\n    return g11(x)", exact=True).walk())
    assert len(boxes) < 400
    assert "Not drawn" in [box.title for box in boxes]


@pytest.mark.parametrize(
    ("kind", "category"),
    [
        ("aten::_convolution", "layer"),
        ("quantized::linear_relu", "layer"),
        ("aten::upsample_bilinear2d", "pooling"),
        ("aten::relu_", "activation"),
        ("aten::batch_norm", "normalization"),
        ("aten::add_", "arithmetic"),
        ("prim::TupleConstruct", "data"),
    ],
)
def test_categories(kind, category):
    assert category_of(kind) == category
