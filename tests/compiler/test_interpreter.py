"""The interpreter of concrete values, alone and as default arguments use it."""

import jitscope
import pytest
from jitscope.operators import interpreter
from jitscope.operators.interpreter import OPAQUE, Interpreter
from jitscope.operators.scalars import NotEvaluable

SOURCE = """
class Total:
    def __init__(self):
        self.n = 0

    def add(self, k: int):
        self.n += k

def square(k: int) -> int:
    return k * k

def odd_squares(limit: int):
    if limit < 0:
        raise ValueError("negative")
    total = Total()
    for k in range(limit):
        if k > 7:
            break
        if k % 2 == 1:
            total.add(square(k))
    return total.n, [limit], {"limit": limit}
"""


def run(limit):
    return Interpreter().run(jitscope.compile(SOURCE).graph, [limit])[0]


@pytest.mark.parametrize(("limit", "total"), [(0, 0), (4, 10), (100, 84)])
def test_it_runs_branches_loops_calls_and_objects(limit, total):
    assert run(limit) == (total, [limit], {"limit": limit})


def test_a_raise_is_an_error():
    with pytest.raises(jitscope.Error, match="it raises 'negative'"):
        run(-1)


def test_an_opaque_condition_is_not_guessed():
    graph = jitscope.compile("def f(c: bool):\n    return 1 if c else 2").graph
    with pytest.raises(NotEvaluable):
        Interpreter().run(graph, [OPAQUE])


def test_an_endless_loop_is_cut_short(monkeypatch):
    monkeypatch.setattr(interpreter, "MAX_STEPS", 1000)
    graph = jitscope.compile("def f(n: int):\n    while n > 0:\n        n += 1\n    return n").graph
    with pytest.raises(jitscope.Error, match="too many steps"):
        Interpreter().run(graph, [1])


def default_of(text):
    source = f"def g() -> int:\n    return 1\ndef f(k: int = {text}):\n    return k"
    return jitscope.compile(source).functions["f"].schema.arguments[0].default


@pytest.mark.parametrize(("text", "value"), [("2 * 3 + 1", 7), ("(4, 5)[1]", 5), ("1 if 3 > 4 else 2", 2)])
def test_a_default_is_evaluated(text, value):
    assert default_of(text) == value


@pytest.mark.parametrize("text", ["g()", "len([k for k in range(9)])", "torch.ones(2).dim()", "1 // 0"])
def test_a_default_must_be_a_constant(text):
    with pytest.raises(jitscope.CompileError, match="this must be a constant"):
        default_of(text)
