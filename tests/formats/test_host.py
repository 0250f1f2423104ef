"""A library leaves the garbage collector of the program that imports it as it is."""

import gc

import jitscope
from targets import FIXTURES


def test_the_collector_is_left_alone(monkeypatch):
    calls = []
    for name in ("disable", "enable", "freeze", "set_threshold", "collect"):
        monkeypatch.setattr(gc, name, lambda *_, name=name: calls.append(name))
    for name in ("script.pt", "net.pt2"):
        model = jitscope.load(FIXTURES / name)
        assert "aten::" in str(model.inlined_graph)
        jitscope.summarize(model)
    assert "aten::relu" in str(jitscope.compile("def f(x):\n    return x.relu()\n").graph)
    assert calls == []
