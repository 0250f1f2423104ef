"""Each function in `cases/` compiles to the graph that PyTorch makes of it. `scripts/update_cases.py` records those."""

from functools import cache
from pathlib import Path

import jitscope
import pytest
from graph_text import difference
from jitscope.ir.verifier import MalformedGraph, verify
from recorded_graphs import recorded

SOURCES = sorted((Path(__file__).parent / "cases").glob("*.py"))
CASES = [
    pytest.param(path, name, graph, id=f"{path.stem}.{name}")
    for path in SOURCES
    for name, graph in recorded(path.with_suffix(".ir")).items()
]
load = cache(jitscope.load)


@pytest.mark.parametrize(("path", "name", "expected"), CASES)
def test_the_graph_equals_pytorchs(path, name, expected):
    function = load(path).functions[name]
    assert difference(expected, str(function.graph)) == ""
    verify(function.inlined_graph)


@pytest.mark.parametrize("changed", ["x - y * 2", "y + x * 2", "x + y * 3", "x + y * 2.0", "x + y * 2, x"])
def test_the_comparison_sees_a_change(changed):
    first, second = [str(jitscope.compile(f"def f(x, y): return {body}").graph) for body in ("x + y * 2", changed)]
    assert difference(first, second)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda graph: graph.nodes.reverse(), "not in scope"),
        (lambda graph: graph.nodes.append(graph.nodes[0]), "defined twice"),
        (lambda graph: graph.nodes[-1].blocks[0].outputs.clear(), "0 values flow into 1"),
        (lambda graph: graph.nodes[-1].inputs.__setitem__(0, graph.inputs[0]), "Tensor flows into bool"),
    ],
)
def test_the_verifier_sees_damage(damage, problem):
    graph = jitscope.compile("def f(x, n: int): return x + 1 if n > 0 else x").graph
    damage(graph)
    with pytest.raises(MalformedGraph, match=problem):
        verify(graph)
