"""Archives that PyTorch wrote, by `scripts/fixtures/compiler.py`, beside the graphs that it loads from them."""

from pathlib import Path

import jitscope
import pytest
from compare import INLINED
from graph_text import difference
from jitscope.ir.verifier import verify
from recorded_graphs import recorded

FIXTURES = Path(__file__).parents[1] / "fixtures/compiler"


@pytest.mark.parametrize("name", ["everything", "blocks_traced", "frozen", "quantized"])
def test_every_graph_equals_pytorchs(name):
    model = jitscope.load(FIXTURES / f"{name}.pt")
    for function, expected in recorded(FIXTURES / f"{name}.ir").items():
        graph = model.inlined_graph if function == INLINED else model.functions[function].graph
        assert difference(expected, str(graph)) == "", function
        verify(graph)
    assert model.warnings == []


def test_setstate_decides_which_attribute_a_value_belongs_to():
    model = jitscope.load(FIXTURES / "everything.pt")
    assert model.state_dict()["table.rows"].tolist() == [[0, 1, 2], [3, 4, 5]]
    assert model.root.attributes["table"].attributes["size"] == 6


def test_a_scripted_node_leads_to_the_users_own_text():
    graph = jitscope.load(FIXTURES / "everything.pt").graph
    origin = next(node for node in graph.walk() if node.kind == "aten::div").span.origin()
    assert Path(origin.file).name == "compiler.py"
    assert origin.span.source.line_at(origin.span.start).strip() == "x = x / 2"


def test_a_traced_node_leads_to_its_stack():
    graph = jitscope.load(FIXTURES / "blocks_traced.pt").inlined_graph
    origin = next(node for node in graph.walk() if node.kind == "aten::gelu").span.origin()
    assert Path(origin.file).name == "activation.py"
    assert origin.stack[0] == (origin.file, origin.line, "forward")


def test_equal_blocks_compile_once_and_keep_their_own_places():
    model = jitscope.load(FIXTURES / "blocks_traced.pt")
    blocks = [model.root.attributes[str(index)].type.members.methods["forward"] for index in range(1, 12)]
    assert len({id(function.shared_graph) for function in blocks}) == 1
    for function in blocks:
        pairs = zip(function.shared_graph.walk(), function.graph.walk(), strict=True)
        assert all(function.own_span(shared.span) == own.span for shared, own in pairs if own.span)
