"""The Overview's totals and inputs are those of the function that is shown."""

import json
from pathlib import Path

from jitscope.view.session.session import Session

ROOT = Path(__file__).resolve().parents[2]


def opened(path):
    handle = Session().handle

    def ask(op, **request):
        return json.loads(handle(json.dumps({"op": op, **request})))["ok"]

    return ask, ask("open", path=str(path), name=path.name)["overview"]["entry"]


def test_a_submodules_method_has_its_own_totals():
    ask, entry = opened(ROOT / "web/src/examples/cnn.pt")
    totals = {
        name: ask("costs", view={"function": name, "exact": False, "inputs": None}) for name in (entry, "classifier")
    }
    assert totals[entry]["parameters"] == 16_306
    assert (totals["classifier"]["parameters"], totals["classifier"]["bytes"]) == (24 * 10 + 10, 1000)


def test_a_guessed_flag_does_not_hide_a_branch(tmp_path):
    source = "def f(x, flag: bool):\n    if flag:\n        return x.relu()\n    return x.tanh()\n"
    (tmp_path / "f.py").write_text(source)
    ask, entry = opened(tmp_path / "f.py")
    names = json.dumps(ask("index", view={"function": entry, "exact": False, "inputs": None, "sizes": {}}))
    assert "relu" in names
    assert "tanh" in names


def test_memory_that_is_partly_unknown_is_plotted_as_a_lower_bound(tmp_path):
    (tmp_path / "f.py").write_text("def f(x):\n    return x.mm(torch.ones(4, 2)).nonzero()\n")
    ask, entry = opened(tmp_path / "f.py")
    view = {"function": entry, "exact": False, "inputs": None, "sizes": {}}
    [size] = ask("signature", view=view)["sizes"]
    last = ask("costCurve", view=view, name=size["name"])[-1]
    assert (last["bytes"], last["isLowerBound"]) == (4 * (last["size"] * (4 + 2) + 4 * 2), True)
