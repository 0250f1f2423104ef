"""torch.export programs, from PyTorch 2.1 on."""

import io
import json

import hostile
import jitscope
import pytest
from jitscope.ir.graph import constant_value
from jitscope.ir.verifier import verify
from jitscope.readers.audit.findings import audit
from jitscope.readers.exported.symbols import expression_text
from targets import FIXTURES, records, zipped


def nodes(block, kind):
    return [node for node in block.walk() if node.kind == kind]


def operators(block):
    return [node.kind.removeprefix("aten::") for node in block.walk() if node.kind.startswith("aten::")]


@pytest.fixture(scope="module")
def net():
    return jitscope.load(FIXTURES / "net.pt2")


def test_graph_with_defaults_filled_in(net):
    verify(net.graph)
    assert operators(net.graph) == ["conv2d", "batch_norm", "relu", "mean", "linear", "linear", "mul", "add"]
    (conv,) = nodes(net.graph, "aten::conv2d")
    assert [constant_value(value) for value in conv.inputs[3:]] == [[1, 1], [0, 0], [1, 1], 1]
    assert conv.span.origin().file == "torch/nn/modules/conv.py"
    assert nodes(net.graph, "aten::mean")[0].span.origin().span.text == "y = self.body(x).mean((2, 3))"


def test_weights_are_those_of_the_same_model_scripted(net):
    scripted = jitscope.load(FIXTURES / "script.pt").state_dict()
    assert len(net.state_dict()) == 9
    assert all(tensor.tolist() == scripted[name].tolist() for name, tensor in net.state_dict().items())
    assert net.root.attributes["scale"].tolist() == [2, 3]
    assert net.root.type.members.buffers == ["shift"]
    assert net.root.attributes["head"].type.name == "torch.nn.modules.linear.Linear"


def test_module_calls(net):
    assert [call.path for call in nodes(net.graph, "aten::relu")[0].call.chain()] == ["body", "body.2"]
    (first,), (second,) = [node.call.chain() for node in nodes(net.graph, "aten::linear")]
    assert first.path == second.path == "head"
    assert first is not second


def test_symbolic_shapes_and_structured_results():
    model = jitscope.load(FIXTURES / "symbolic.pt2")
    x, _, _, factor = model.example_inputs("forward")
    (cast,) = nodes(model.graph, "aten::to")
    assert str(cast.outputs[0].known) == f"float16[2*{x.shape[0]},2]"
    assert constant_value(cast.inputs[1]) == 5
    assert factor == 2
    assert nodes(model.graph, "sym::mul")[0].schema.overload == "int"
    result = model.graph.outputs[0].node
    assert [constant_value(key) for key in result.inputs[::2]] == ["rows", "picked", "top", "found"]


def test_subgraphs_are_blocks():
    graph = jitscope.load(FIXTURES / "control.pt2").graph
    verify(graph)
    assert [(node.kind, [operators(block) for block in node.blocks]) for node in graph.nodes if node.blocks] == [
        ("prim::If", [["linear"], ["cos"]]),
        ("prim::Loop", [["lt", "add", "sin"]]),
        ("higher_order::wrap_with_set_grad_enabled", [["tanh"]]),
        ("higher_order::map_impl", [["add"]]),
    ]


def test_an_updated_buffer_is_written_not_returned():
    graph = jitscope.load(FIXTURES / "counter.pt2").graph
    assert [node.attributes["name"] for node in nodes(graph, "prim::SetAttr")] == ["count"]
    assert [value.name for value in graph.outputs] == ["add_1"]


@pytest.mark.parametrize("version", ["2.1", "2.3", "2.6", "2.8"])
def test_older_releases(version):
    model = jitscope.load(FIXTURES / f"era_{version}.pt2")
    verify(model.graph)
    assert model.warnings == audit(model).flagged == audit(model).unread == []
    assert model.state_dict()["body.0.bias"].tolist() == [0.5, 0.5]
    assert model.state_dict()["shift"].tolist() == [1, 2]
    (branch,), (relu,) = nodes(model.graph, "prim::If"), nodes(model.graph, "aten::relu")
    assert [operators(block) for block in branch.blocks] == [["sin"], ["cos"]]
    assert [call.path for call in relu.call.chain()] == ["body", "body.1"]
    assert nodes(model.graph, "aten::add")[0].call is None
    batch = model.example_inputs("forward")[0].shape[0]
    assert branch.outputs[0].shape == (2 * batch, 1)
    assert model.extra_files["note.txt"]() == b"hello"


def test_unions_as_pytorch_2_2_writes_them(net):
    def tagged(value):
        is_union = len(value) == 1 and next(iter(value)).startswith("as_")
        return dict(zip(("$type", "$value"), value.popitem(), strict=True)) if is_union else value

    saved = json.loads(records("net.pt2")["models/model.json"], object_hook=tagged)
    data = zipped(records("net.pt2") | {"models/model.json": json.dumps(saved).encode()})
    assert str(jitscope.load(io.BytesIO(data)).graph) == str(net.graph)


def test_an_unknown_operator_costs_only_its_node():
    data = hostile.program(lambda graph: graph["nodes"][0].update(target="torch.ops.mine.blend.default"))
    model = jitscope.load(io.BytesIO(data))
    assert nodes(model.graph, "mine::blend")[0].is_unknown
    assert operators(model.graph) == ["add"]
    assert "mine::blend" in model.warnings[0]


@pytest.mark.parametrize(
    ("recorded", "text"),
    [
        ("Add(FloorDiv(Add(Symbol('s0', integer=True), Integer(-1)), Integer(2)), Integer(1))", "(s0 - 1)//2 + 1"),
        ("Mul(Integer(3), FloorDiv(Symbol('s0'), Integer(2)))", "3*(s0//2)"),
        ("Add(Symbol('a'), Mul(Integer(-1), Symbol('b')))", "a - b"),
        ("Max(Integer(1), Pow(Symbol('u0'), Integer(2)))", "max(1, u0**2)"),
        ("Integer(7)", 7),
        ("s0*s1 + 1", "s0*s1 + 1"),
    ],
)
def test_size_expressions(recorded, text):
    assert expression_text(recorded) == text
