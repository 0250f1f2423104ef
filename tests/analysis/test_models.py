"""The evaluator and the summary on saved models. `measured.json` holds what PyTorch measured on a real run."""

import json
from pathlib import Path

import jitscope
import pytest
from jitscope.analysis.cost import Flops
from jitscope.analysis.report import build_report
from jitscope.cli import main
from jitscope.cli.summary import _show_in_colour
from jitscope.model.modules import module_tree
from jitscope.partial_eval.evaluation import origins_of
from residuals import evaluate, nodes_of

FIXTURES = Path(__file__).parents[1] / "fixtures/analysis"
MEASURED = json.loads((FIXTURES / "measured.json").read_text())


def load(name):
    return jitscope.load(FIXTURES / f"{name}.pt")


def calls(evaluation, kind):
    chains = [node.call.chain() for node in evaluation.graph.operators()]
    return list(dict.fromkeys(call for chain in chains for call in chain if call.kind == kind))


@pytest.mark.parametrize("name", MEASURED)
def test_summary_equals_a_real_run(name):
    expected = MEASURED[name]
    summary = jitscope.summarize(load(name), [expected["input"]])
    for key in ("outputs", "flops", "parameters", "buffers"):
        assert getattr(summary, key) == expected[key], key
    assert summary.flops_gaps == []


def test_a_trace_needs_no_inputs():
    summary = jitscope.summarize(load("net_traced"))
    assert (summary.outputs, summary.flops) == ([[2, 5]], MEASURED["net"]["flops"])
    assert [call["module"] for call in summary.calls[:3]] == ["stem", "blocks.0.conv", "blocks.0.norm"]


@pytest.mark.parametrize("inputs", [[], ["float32[?,3,9,9]"]])
def test_scripted_and_traced_simplify_to_the_same_operators(inputs):
    scripted, traced = [evaluate(load(name), None, inputs) for name in ("net", "net_traced")]
    assert all(node.role == "guard" for node in nodes_of(scripted, "prim::If"))
    assert [(step.module, step.kind) for step in scripted.graph.operators()] == [
        (step.module, step.kind.replace("_convolution", "conv2d")) for step in traced.graph.operators()
    ]


def test_an_operator_keeps_its_weights_and_its_way_back_to_the_users_line():
    convolution = list(evaluate(load("net")).graph.operators())[1]
    weight = convolution.inputs[1]
    assert (weight.saved.name, weight.saved.role, weight.shape) == ("blocks.0.conv.weight", "parameter", (4, 4, 3, 3))
    lines = [origin.span for origin in origins_of(convolution)]
    assert any("self.norm(self.conv(x))" in line.source.line_at(line.start) for line in lines)


def test_any_method_of_any_module_can_be_evaluated():
    graph = evaluate(load("net"), "blocks.1", ["float32[1,4,5,5]"])
    assert [call.module for call in graph.calls] == ["blocks.1.conv", "blocks.1.norm", "blocks.1.relu"]


@pytest.mark.parametrize("name", ["net", "net_traced"])
def test_rejected_inputs_give_the_reason_and_the_place(name):
    with pytest.raises(jitscope.Error, match="stem expects 3 channels, got 2") as caught:
        jitscope.summarize(load(name), ["float32[1,2,9,9]"])
    assert "analysis.py" in str(caught.value)


@pytest.mark.parametrize("inputs", [[], ["float32[1,4]"]])
def test_what_some_method_writes_decides_no_branch(inputs):
    graph = evaluate(load("stream"), None, inputs)
    found = {step.kind for step in graph.graph.operators()}
    assert {"aten::neg", "aten::abs", "aten::tanh", "aten::zeros", "aten::sin", "aten::cos"} <= found
    assert "aten::exp" not in found
    assert [node.attributes["name"] for node in nodes_of(graph, "prim::SetAttr")] == ["context", "context", "calls"]


def test_shapes_that_rest_on_state_say_so():
    (warning,) = jitscope.summarize(load("stream"), ["float32[1,4]"]).warnings
    assert "first call" in warning


def test_changes_to_state_stay_in_the_graph():
    graph = evaluate(load("stream"), "disturb")
    assert [node.kind for node in graph.graph.walk() if node.role != "bookkeeping" and not node.is_state_access] == [
        "aten::append",
        "aten::slice",
        "aten::fill_",
    ]
    assert nodes_of(graph, "prim::SetAttr")[-1].attributes["name"] == "child.level"


def test_hooks_of_the_root_and_of_submodules_run():
    hooks = calls(evaluate(load("hooks")), "hook")
    assert [(hook.path, hook.function.name) for hook in hooks] == [
        ("", "double_input"),
        ("0", "double_input"),
        ("0", "repeat_output"),
        ("", "repeat_output"),
    ]


def test_each_iteration_is_a_call_and_forks_are_groups():
    graph = evaluate(load("recurrent"), None, ["float32[5,3]"])
    assert [call.module for call in graph.calls] == ["cell"] * 5 + ["experts.0", "experts.1"]
    assert [loop.attributes["trips"] for loop in nodes_of(graph, "prim::Loop")] == [5]
    assert len(calls(graph, "fork")) == 2
    assert Flops(graph).by_module["experts"] == 2 * 5 * 3 * (2 + 4)


def test_attention_has_no_fast_path_to_decide():
    assert not nodes_of(evaluate(load("tied"), None, ["int64[2,5]"]), "prim::If")


def test_a_tied_weight_names_where_it_is_counted():
    assert module_tree(load("tied")).find("out").tensors[0].tied_to == "embed.weight"


def test_packed_weights_are_counted():
    summary = jitscope.summarize(load("quantized"), ["float32[3,8]"])
    assert (summary.outputs, summary.parameters, summary.flops) == ([[3, 4]], 8 * 4 + 4, 2 * 3 * 8 * 4)
    assert summary.to_dict()["parameter_bytes"] == 8 * 4 + 4 * 4


def test_an_exported_program_has_its_modules_and_symbolic_sizes():
    graph = evaluate(jitscope.load(FIXTURES.parent / "formats/net.pt2"))
    assert [call.module for call in graph.calls] == ["body.0", "body.1", "body.2", "body", "head", "head"]
    assert str(graph.result).startswith("float32[N,")


def test_the_command_prints_a_table(capsys):
    assert main(["summary", str(FIXTURES / "net.pt"), "--input", "float32[2,3,9,9]", "--depth", "1"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert ["stem", "Conv2d", "[2,4,4,4]", "112", "448", "B", "6,912", "2.4", "KiB"] in [line.split() for line in lines]
    assert not any(line.startswith("blocks.0") for line in lines)
    assert any("forward(self, x: Tensor) -> Tensor" in line for line in lines)


def test_a_total_that_lacks_something_says_so():
    assert "unknown because of" in str(jitscope.summarize(load("net")))


def test_the_json_still_holds_all_that_version_1_did(capsys):
    assert main(["summary", str(FIXTURES / "net_traced.pt"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    for key, value in json.loads((FIXTURES / "summary_v1.json").read_text()).items():
        assert printed[key] == value or key == "safety", key


def test_a_checkpoint_is_a_tree_with_no_graph(capsys):
    assert main(["summary", str(FIXTURES / "checkpoint.pt")]) == 0
    printed = capsys.readouterr().out
    assert "embed.weight" in printed
    assert "holds no graph" in printed
    assert main(["summary", str(FIXTURES / "checkpoint.pt"), "--input", "1"]) == 1


def test_names_from_the_file_are_neither_markup_nor_escape_codes(capsys):
    pytest.importorskip("rich")
    model = load("net")
    model.root.attributes["[bold]x\x1b[2J\n"] = model.root.attributes["pool"]
    assert _show_in_colour(build_report(jitscope.summarize(model).to_dict(), model, 1))
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "[bold]x" in printed
