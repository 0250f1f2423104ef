"""`jitscope.simplify` and `jitscope ir --simplified`."""

import re

import jitscope
import pytest

IMAGE = "float32[1,3,32,32]"
BRANCHES = """\
def f(x, wide: bool):
    if wide:
        x = torch.cat([x, x], 1)
    if bool(x.sum() > 0):
        x = x.relu()
    return x @ x.t()
"""


def test_the_report_of_the_manual_runs_and_prints_what_the_manual_shows(root, model, monkeypatch, capsys):
    section = (root / "docs/python.md").read_text().partition("## A report over a model")[2]
    code, shown = re.findall(r"```\w*\n(.*?)```", section, re.DOTALL)[:2]
    assert len(code.splitlines()) <= 10
    monkeypatch.chdir(model.parent)
    exec(code, {})
    assert capsys.readouterr().out == shown


def test_operators_have_shapes_costs_and_modules(model):
    loaded = jitscope.load(model)
    operators = list(jitscope.simplify(loaded, [IMAGE]).operators())
    stem = operators[0]
    assert (stem.kind, stem.module) == ("aten::conv2d", "stem")
    assert [(value.dtype, value.shape) for value in stem.inputs[:2]] == [
        ("float32", (1, 3, 32, 32)),
        ("float32", loaded.state_dict()["stem.weight"].shape),
    ]
    _, _, height, width = stem.outputs[0].shape
    assert stem.flops == 2 * height * width * loaded.state_dict()["stem.weight"].numel
    assert sum(node.flops for node in operators) == jitscope.summarize(loaded, [IMAGE]).flops


def test_the_command_prints_the_same_graph(run, model):
    printed = run("ir", model, "--simplified", "--input", IMAGE)
    assert (printed.returncode, printed.stderr) == (0, "")
    assert printed.stdout == str(jitscope.simplify(jitscope.load(model), IMAGE))
    assert "float32[1,10]" in printed.stdout
    assert "prim::CallMethod" not in printed.stdout
    assert run("ir", model, "--input", IMAGE).stdout == printed.stdout


def test_a_path_picks_one_of_the_modules_that_share_a_class(root):
    graph = jitscope.simplify(jitscope.load(root / "tests/fixtures/analysis/net.pt"), function="blocks.1")
    assert {node.module for node in graph.operators()} == {
        "blocks.1",
        "blocks.1.conv",
        "blocks.1.norm",
        "blocks.1.relu",
    }


@pytest.mark.parametrize(("wide", "columns"), [("true", 6), ("false", 3)])
def test_inputs_decide_branches_and_the_others_stay(wide, columns):
    graph = jitscope.simplify(jitscope.compile(BRANCHES), ["float32[2,3]", wide])
    shapes = {node.kind: node.outputs[0].shape for node in graph.operators()}
    assert ("aten::cat" in shapes) == (wide == "true")
    assert (shapes["aten::relu"], shapes["aten::matmul"]) == ((2, columns), (2, 2))
    assert [node.kind for node in graph.nodes].count("prim::If") == 1


def test_a_trace_uses_its_recorded_inputs(root):
    graph = jitscope.simplify(jitscope.load(root / "tests/fixtures/picture/tower.pt"))
    assert sum(node.flops for node in graph.operators()) == 2800


def test_an_exported_program_has_symbolic_sizes_until_inputs_are_given(root):
    loaded = jitscope.load(root / "tests/fixtures/formats/net.pt2")
    recorded = next(jitscope.simplify(loaded).operators())
    assert (recorded.module, [str(size) for size in recorded.outputs[0].shape]) == ("body.0", ["N", "2", "2", "2"])
    given = next(jitscope.simplify(loaded, ["float32[3,1,4,4]"]).operators())
    assert (given.outputs[0].shape, given.flops) == ((3, 2, 2, 2), 2 * 24 * 9)


def test_inputs_that_the_model_rejects_are_an_error(run, model):
    result = run("ir", model, "--simplified", "--input", "float32[1,4,32,32]")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr == run("summary", model, "--input", "float32[1,4,32,32]").stderr
    with pytest.raises(jitscope.Error, match="described by a text"):
        jitscope.simplify(jitscope.load(model), [(1, 3, 32, 32)])


def test_a_function_that_always_raises_warns_once():
    unit = jitscope.compile('def f(x) -> Tensor:\n    raise ValueError("never")')
    jitscope.simplify(unit)
    jitscope.simplify(unit)
    [warning] = unit.warnings
    assert "does not return" in warning
    assert "never" in warning


def test_a_checkpoint_has_no_graph_to_simplify(root):
    with pytest.raises(jitscope.Error, match="no graph"):
        jitscope.simplify(jitscope.load(root / "tests/fixtures/analysis/checkpoint.pt"))
