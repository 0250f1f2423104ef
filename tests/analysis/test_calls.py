"""Inputs are taken or refused as PyTorch does, with the dtypes and shapes that it gives."""

import json
import subprocess
import sys
from pathlib import Path

import jitscope
import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures/calling"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())


@pytest.mark.parametrize(("name", "inputs", "expected"), ANSWERS, ids=lambda value: str(value)[:40])
def test_a_call_has_the_answer_that_pytorch_gave(name, inputs, expected):
    model = jitscope.load(FIXTURES / name)
    if expected is None:
        with pytest.raises(jitscope.Error, match="It takes|as when it was exported" if name.endswith(".pt2") else None):
            jitscope.summarize(model, inputs)
    else:
        found = jitscope.summarize(model, inputs).to_dict()
        assert [list(pair) for pair in zip(found["output_dtypes"], found["outputs"], strict=True)] == expected


def test_a_refusal_gives_the_ranges_that_the_program_takes():
    with pytest.raises(jitscope.Error, match=r"takes x: float32\[N,2\], y: float32\[N,2\], where N >= 3 and N <= 6"):
        jitscope.summarize(jitscope.load(FIXTURES / "shared.pt2"), ["float32[4,2]", "float32[5,2]"])


def summary_of(source, *inputs):
    return jitscope.summarize(jitscope.compile(source), list(inputs))


def test_the_models_own_message_is_filled_in():
    source = 'def f(x, n: int):\n    raise ValueError("got {}D input of {}, and {}".format(x.dim(), x.size(), n))\n'
    with pytest.raises(jitscope.Error, match=r"got 2D input of \[2, 3\], and \?"):
        summary_of(source, "float32[2,3]", "?")


@pytest.mark.parametrize(
    "message", ['"got %d and (%s, 5)" % (x.dim(), str(x.size()))', '"got {} and {}".format(x.dim(), (x.size(), 5))']
)
def test_other_ways_to_put_a_message_together(message):
    with pytest.raises(jitscope.Error, match=r"ValueError: got 2 and \(\[2, 3\], 5\)"):
        summary_of(f"def f(x):\n    raise ValueError({message})\n", "float32[2,3]")


def test_a_named_tuple_is_given_by_position_or_by_name():
    source = "class Pair(NamedTuple):\n    x: Tensor\n    n: int\ndef f(pair: Pair):\n    return pair.x[: pair.n]\n"
    for text in ("(float32[5], 2)", '{"n": 2, "x": float32[5]}'):
        assert summary_of(source, text).outputs == [[2]]


def test_a_summary_shows_the_structure_of_the_result():
    source = "def f(x):\n    return {'logits': x, 'score': x.sum(1)}, [x, x]\n"
    assert "({'logits': float32[2,3], 'score': float32[2]}, [float32[2,3], float32[2,3]])" in str(
        summary_of(source, "float32[2,3]")
    )
    assert "List[Tensor]" in str(summary_of("def f(x):\n    return x.unbind(0)\n"))


def test_an_object_is_given_as_a_dict_of_its_attributes():
    source = """
class Batch:
    def __init__(self, pixels: Tensor, sizes: List[int]):
        self.pixels = pixels
        self.sizes = sizes
def f(batch: Batch):
    return batch.pixels[:, : batch.sizes[0]]
"""
    assert summary_of(source, '{"pixels": float32[1,9], "sizes": [5]}').outputs == [[1, 5]]
    with pytest.raises(jitscope.Error, match=r'such as \{"pixels"'):
        summary_of(source, '{"pixel": float32[1,9]}')


@pytest.mark.parametrize(
    "text",
    [
        "1,3,16,16",
        "float32(1,3,16,16)",
        "(1, 3, 16, 16)",
        "1x3x16x16",
        "1 3 16 16",
        "torch.randn(1, 3, 16, 16)",
        "x:1*3*16*16",
        "float32:1,3,16,16",
    ],
)
def test_a_shape_in_another_notation_gets_the_right_form(text):
    with pytest.raises(jitscope.Error, match=r"float32\[1,3,16,16\]"):
        summary_of("def f(x):\n    return x\n", text)


@pytest.mark.parametrize(
    ("call", "inputs", "expected"),
    [
        ("_grouped_mm(a, b, c)", ["bfloat16[32,16]", "bfloat16[4,16,8]", "int32[4]"], ("bfloat16", [32, 8])),
        (
            "_scaled_mm(a, b, c, c, out_dtype=torch.float16)",
            ["float8_e4m3fn[32,16]", "float8_e4m3fn[16,8]", "float32[]"],
            ("float16", [32, 8]),
        ),
    ],
)
def test_the_products_of_experts_and_of_float8(call, inputs, expected):
    found = summary_of(f"def f(a, b, c):\n    return torch.{call}\n", *inputs).to_dict()
    assert (found["output_dtypes"][0], found["outputs"][0], found["flops"]) == (*expected, 2 * 32 * 16 * 8)


def test_the_manual_names_the_products_that_count_no_flops():
    manual = (Path(jitscope.__file__).parents[2] / "docs/shape-rules.md").read_text(encoding="utf-8")
    calls = {"mv": "a[0], a[0, 0]", "dot": "a[0, 0], a[0, 0]", "addbmm": "a[0], a, a", "bilinear": "a[0], a[0], a"}
    for name, operands in calls.items():
        assert summary_of(f"def f(a):\n    return torch.{name}({operands})\n", "float32[3,3,3]").flops == 0
        assert f"`{name}`" in manual.partition("## FLOPs")[2]
    assert "skips its fused CPU kernels" in manual


def test_named_sizes_give_formulas():
    found = summary_of("def f(x):\n    return x.view(x.size(0), -1, 4)[:, 1:]\n", "int64[B, 4*T]").to_dict()
    assert (found["outputs"], found["symbolic_outputs"]) == ([[None, None, 4]], [["B", "T - 1", 4]])


def test_a_size_that_depends_on_data_has_a_name():
    found = summary_of("def f(x):\n    kept = x[x > 0]\n    return kept, kept.repeat(2)\n", "float32[9]").to_dict()
    assert found["symbolic_outputs"] == [["n1"], ["2*n1"]]


def test_a_dash_is_standard_input():
    command = [sys.executable, "-m", "jitscope", "summary", "-", "--json"]
    done = subprocess.run(command, input=(FIXTURES / "baked.pt").read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout)["outputs"] == [[3, 4]]


def test_a_dash_is_either_side_of_a_diff():
    command = [sys.executable, "-m", "jitscope", "diff", "--strict", FIXTURES / "lenet.pt", "-"]
    piped = [(FIXTURES / name).read_bytes() for name in ("lenet.pt", "unet.pt")]
    assert [subprocess.run(command, input=data, capture_output=True).returncode for data in piped] == [0, 3]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_closed_standard_error_leaves_the_output_alone():
    done = subprocess.run(["sh", "-c", '"$0" -m jitscope ir absent 2>&-', sys.executable], capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_a_closed_standard_output_is_an_error():
    script = '"$0" -m jitscope ir "$1" >&-'
    done = subprocess.run(["sh", "-c", script, sys.executable, FIXTURES / "baked.pt"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "jitscope: standard output is closed\n")
