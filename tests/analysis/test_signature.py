"""Inferred inputs."""

import json
import random
from pathlib import Path

import jitscope
import pytest
from jitscope.analysis.signature import search
from jitscope.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXPECTED = {
    "analysis/net.pt": ("x: float32[N, 3, H ≥ 3, W ≥ 3] → float32[N, 5]", ["float32[1,3,224,224]"]),
    "analysis/net_traced.pt": ("x: float32[N, 3, H ≥ 3, W ≥ 3] → float32[N, 5]", ["float32[2,3,9,9]"]),
    "calling/positions.pt": ("tokens: int64[B, T ≤ 80] → float32[B, T, 4]", ["int64[1,64]"]),
    "calling/unet.pt": (
        "x: float32[N, 3, H, W] → float32[N, 1, H, W], where H % 4 == 0 and W % 4 == 0",
        ["float32[1,3,224,224]"],
    ),
    "calling/tagger.pt": (
        "words: int64[T, B], mask: bool[T, B] → {'tags': float32[T, B, 2]}",
        ["int64[64,1]", "bool[64,1]"],
    ),
    "calling/derived.pt2": (
        "x: float32[3 ≤ N ≤ 6, 2], y: float32[2*N, 2] → float32[2*N]",
        ["float32[3,2]", "float32[6,2]"],
    ),
    "calling/fixed.pt2": ("x: float32[4, 2], y: float32[8, 2] → float32[8]", ["float32[4,2]", "float32[8,2]"]),
}


def infer(source):
    return jitscope.signature(jitscope.compile(source))


@pytest.mark.parametrize("name", EXPECTED)
def test_signatures(name):
    signature = jitscope.signature(jitscope.load(FIXTURES / name))
    assert (str(signature), signature.example) == EXPECTED[name]


def test_the_example_gives_one_result_for_each_sample():
    assert jitscope.signature(jitscope.load(FIXTURES / "calling/lenet.pt")).example == ["float32[1,1,28,28]"]


@pytest.mark.parametrize("name", [*EXPECTED, "calling/lenet.pt", "calling/baked.pt"])
def test_the_formulas_agree_with_a_summary_at_any_sizes(name):
    model, choose = jitscope.load(FIXTURES / name), random.Random(0)
    signature = jitscope.signature(model)
    found = signature.to_dict()
    for trial in range(12):
        sizes = {
            key: choose.choice([size, size, choose.randint(1, 99)]) if trial else size
            for key, size in found["sizes"].items()
        }
        inputs = signature.usual.inputs_at(sizes)
        if not all(eval(condition, dict(sizes)) for condition in found["requires"]):
            with pytest.raises(jitscope.Error):
                jitscope.summarize(model, inputs)
            continue
        summary = jitscope.summarize(model, inputs)
        assert summary.outputs == [[eval(str(size), dict(sizes)) for size in shape] for shape in found["outputs"]]
        assert summary.flops == eval(found["flops"], dict(sizes))


def test_the_models_own_checks_are_requirements_with_their_place():
    found = infer("""
def f(x):
    assert x.dim() == 2
    if x.size(1) % 4 != 0 or x.size(1) > 64:
        raise ValueError("not in fours")
    return x[:, ::4]
""").to_dict()
    assert (sorted(found["requires"]), found["outputs"]) == (["L % 4 == 0", "L <= 64"], [["N", "L//4"]])
    assert "not in fours" in found["sources"][0]["reason"]
    assert found["sources"][0]["place"].endswith(":4")


def test_both_sides_of_a_branch_on_a_size_meet_in_one_formula():
    found = infer("""
def f(x):
    assert x.dim() == 2
    if x.size(1) % 8 != 0:
        x = torch.nn.functional.pad(x, [0, 8 - x.size(1) % 8])
    return x.view(x.size(0), -1, 8)
""").to_dict()
    assert found["requires"] == []
    assert [eval(found["outputs"][0][1], {"L": length}) for length in (1, 8, 9, 16)] == [1, 1, 2, 2]


def test_plain_values_and_keys_come_from_the_code():
    signature = infer("""
def f(batch: Dict[str, Tensor], rate: int):
    if rate not in [16000, 8000]:
        raise ValueError("rate")
    return batch["audio"].view(-1) @ torch.ones(rate // 100) + batch["gain"].item()
""")
    assert [text.split(", ")[0] for text in signature.example] == ["{'audio': float32[1,160]", "16000"]
    assert signature.to_dict()["other_forms"][0]["example"][1] == "8000"


def test_a_loop_over_a_named_size_is_costed():
    found = infer("""
def f(x):
    h = torch.zeros(x.size(1), 4)
    for t in range(x.size(0)):
        h = torch.mm(h + x[t].view(x.size(1), 4), torch.ones(4, 4))
    return h
""").to_dict()
    a, b = found["sizes"]
    assert eval(found["flops"], {a: 5, b: 3}) == 5 * 2 * 3 * 4 * 4


def test_what_is_not_derived_is_marked():
    assumed = " ".join(infer("def f(x, y, n: int):\n    return x + y * n\n").to_dict()["assumed"])
    assert all(words in assumed for words in ("value of n", "other ranks", "taken to be equal", "dtype float32"))
    assert jitscope.signature(jitscope.load(FIXTURES / "analysis/net.pt")).to_dict()["assumed"] == []


def test_a_rank_that_depends_on_a_size_is_not_stated_for_all_sizes():
    signature = infer("def f(x):\n    assert x.dim() == 2\n    return x.squeeze()\n")
    assert signature.to_dict()["outputs"] == [None]
    assert "N >= 2" in " ".join(signature.assumed)


def test_state_is_named():
    assert jitscope.signature(jitscope.load(FIXTURES / "analysis/stream.pt")).to_dict()["state"] == ["context", "calls"]


def test_a_search_that_finds_nothing_says_why():
    found = infer("def f(x):\n    assert x.dim() == 9, 'nine'\n    return x\n").to_dict()
    assert (found["example"], found["outputs"]) == (None, [None])
    assert "nine" in found["gave_up"]


def test_the_search_is_bounded(monkeypatch):
    monkeypatch.setattr(search, "MOST_ATTEMPTS", 2)
    assert "limit" in infer("def f(x):\n    assert x.dim() == 4\n    return x\n").gave_up


def test_the_command_gives_json_and_a_triton_configuration(capsys):
    path = str(FIXTURES / "analysis/net.pt")
    assert main(["signature", path, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["version"] == 1
    assert main(["signature", path, "--triton"]) == 0
    assert '{ name: "x__0" data_type: TYPE_FP32 dims: [ -1, 3, -1, -1 ] }' in capsys.readouterr().out
    assert main(["signature", str(FIXTURES / "calling/tagger.pt"), "--triton"]) == 1


@pytest.mark.parametrize("name", [*EXPECTED, "calling/lenet.pt", "calling/constants.pt2", "calling/even.pt2"])
def test_the_printed_python_runs(name, capsys):
    pytest.importorskip("torch")
    assert main(["signature", str(FIXTURES / name), "--python"]) == 0
    scope = {}
    exec(capsys.readouterr().out, scope)
    assert len(scope["result"]) > 0


def test_the_keys_of_a_dict_may_take_different_members_of_a_union():
    signature = infer(
        "def f(row: Dict[str, Union[Tensor, List[str]]]):\n"
        "    values, words = row['values'], row['words']\n"
        "    assert isinstance(values, Tensor)\n"
        "    assert isinstance(words, List[str])\n"
        "    return values.relu() * len(words)\n"
    )
    assert "'words': ['text']" in str(signature)
    assert "'values': float32[" in str(signature)
