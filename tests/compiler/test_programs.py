"""Random well-typed programs compile and verify and, where PyTorch is installed, equal its graphs.

JITSCOPE_PROGRAMS=5000 pytest -s tests/compiler/test_programs.py
"""

import os
from collections import Counter

import jitscope
import pytest
from compare import graphs_of_source
from graph_text import difference
from hypothesis import HealthCheck, Phase, given, settings
from jitscope.ir.verifier import verify
from program_writer import programs

SEEDED = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("JITSCOPE_PROGRAMS", "100")),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@SEEDED
@given(programs)
def test_programs_compile_and_verify(text):
    graph = jitscope.compile(text).functions["main"].inlined_graph
    verify(graph)
    assert "prim::CallMethod" not in [node.kind for node in graph.walk()]


def test_programs_equal_pytorch(tmp_path):
    pytest.importorskip("torch")
    outcomes = Counter()

    @SEEDED
    @given(programs)
    def compare(text):
        # Python and PyTorch both remember a file's text by its name.
        path = tmp_path / f"program_{outcomes.total()}.py"
        path.write_text(text, encoding="utf-8")
        expected = graphs_of_source(path)["main"]
        if "INTERNAL ASSERT FAILED" in str(expected):
            outcomes["PyTorch fails one of its own assertions"] += 1
            return
        problem = difference(str(expected), str(jitscope.load(path).functions["main"].graph))
        outcomes["different" if problem else "equal"] += 1
        if problem:
            print(f"{path}\n{problem}")

    compare()
    print(dict(outcomes))
    assert outcomes["different"] == 0
    assert outcomes["equal"] > 0.9 * outcomes.total()
