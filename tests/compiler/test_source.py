"""Python source is read as `torch.jit.script` reads it, and never run."""

import jitscope
import pytest
from jitscope.frontend.library.functional import FUNCTIONAL
from jitscope.frontend.library.prelude import function_for, overloads


def kinds(graph):
    return [node.kind for node in graph.walk() if node.kind != "prim::Constant"]


def test_nothing_at_the_top_level_runs(tmp_path):
    marker = tmp_path / "ran"
    unit = jitscope.compile(f"import missing\nopen({str(marker)!r}, 'w')\ndef f(x): return -x\n")
    assert kinds(unit.graph) == ["aten::neg"]
    assert not marker.exists()


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("F.relu(x)", ["aten::relu"]),
        ("F.relu(x, inplace=True)", ["aten::relu_"]),
        ("F.softmax(x, dim=-1)", ["aten::softmax"]),
        ("F.conv2d(x, x)", ["aten::conv2d"]),
        ("F.linear(x, x)", ["aten::linear"]),
        ("F.dropout(x, 0.1, training=False)", ["aten::dropout"]),
        ("F.gelu(x, approximate='tanh')", ["aten::gelu"]),
        ("F.layer_norm(x, [4])", ["prim::ListConstruct", "aten::layer_norm"]),
        ("F.mse_loss(x, x, reduction='sum')", ["aten::mse_loss"]),
    ],
)
def test_functional_calls_become_their_operators(call, expected):
    assert kinds(jitscope.compile(f"import torch.nn.functional as F\ndef f(x): return {call}").graph) == expected


@pytest.mark.parametrize("name", FUNCTIONAL)
def test_every_functional_wrapper_compiles_to_known_operators(name):
    for schema in overloads(f"functional::{name}"):
        nodes = list(function_for(schema).graph.walk())
        assert any(node.kind.startswith("aten::") for node in nodes)
        assert not any(node.is_unknown for node in nodes)


def test_a_type_comment_is_a_signature():
    unit = jitscope.compile("def f(x, n):\n    # type: (Tensor, int) -> List[Tensor]\n    return [x] * n\n")
    assert str(unit.functions["f"].schema) == "f(Tensor x, int n) -> Tensor[]"


def test_data_classes_and_class_methods():
    unit = jitscope.compile(
        """
from dataclasses import dataclass

@dataclass
class Size:
    width: int
    height: int = 1

    @classmethod
    def square(cls, side: int):
        return cls(side, side)

def area(side: int):
    size = Size.square(side)
    return size.width * size.height
"""
    )
    assert list(unit.functions) == ["Size.__init__", "Size.square", "area"]
    assert kinds(unit.inlined_graph) == [
        "prim::CreateObject",
        *["prim::SetAttr"] * 2,
        *["prim::GetAttr"] * 2,
        "aten::mul",
    ]


def test_each_node_knows_its_line_and_column():
    assert "= aten::neg(%x) # <source>:3:11" in str(jitscope.compile("\ndef f(x):\n    return -x\n").graph)


def test_the_public_parts_of_a_graph():
    graph = jitscope.compile("def f(x, n: int):\n    return x * 2 if n > 0 else x\n").graph
    branch = graph.nodes[-1]
    assert [str(value.type) for value in graph.inputs] == ["Tensor", "int"]
    assert (branch.kind, branch.outputs, len(branch.blocks)) == ("prim::If", graph.outputs, 2)
    assert branch.blocks[0].nodes[0].inputs[0] is graph.inputs[0]
    assert {node.attributes["value"] for node in graph.nodes if node.kind == "prim::Constant"} == {0, 2}
