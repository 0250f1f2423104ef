"""What is said of source that does not compile."""

import jitscope
import pytest


def error_of(text):
    with pytest.raises(jitscope.CompileError) as caught:
        for function in jitscope.compile(text).functions.values():
            str(function.inlined_graph)
    return caught.value


def test_an_error_shows_its_file_line_and_a_caret(tmp_path):
    path = tmp_path / "net.py"
    path.write_text("def f(value):\n    return torch.relu(valeu)\n")
    with pytest.raises(jitscope.CompileError) as caught:
        str(jitscope.load(path).graph)
    assert (caught.value.line, caught.value.column) == (2, 23)
    assert str(caught.value).splitlines() == [
        f"{path}:2:23: 'valeu' is not defined here. Did you mean 'value'?",
        "  2 |     return torch.relu(valeu)",
        "    |                       ^^^^^",
    ]


def test_a_column_counts_characters_not_bytes():
    assert error_of('def f():\n    return "éé", missing\n').column == 18


def test_the_nearest_overloads_are_listed_with_why_each_failed():
    message = str(error_of('def f(x):\n    return torch.sum(x, "all")\n'))
    assert "aten::sum cannot take (Tensor, str)" in message
    assert "The nearest of" in message
    assert message.count("aten::sum") == 4
    assert "'dim'" in message


@pytest.mark.parametrize(
    ("body", "line", "phrase"),
    [
        ("return torch.rellu(x)", 2, "Did you mean 'relu'?"),
        ("return x.sqeeze()", 2, "Did you mean 'squeeze'?"),
        ("return F.sofmax(x, 1)", 2, "Did you mean 'softmax'?"),
        ("return torch.sum(x, dims=0)", 2, "dims"),
        ("return mask + 1", 2, "if x is not None"),
        ("return mask.sum()", 2, "check first that it is not None"),
        ("xs = []\n    xs.append(n)", 3, "An empty list holds tensors"),
        ("if n:\n        y = x\n    return y", 2, "'y' is not set when this condition is false"),
        (
            "if n:\n        y = x\n    else:\n        y = n\n    return y",
            2,
            "Tensor in one branch and int in the other",
        ),
        ("for i in range(n):\n        n = 0.5", 3, "is int before this block"),
        ("if n:\n        return x\n    return n", 4, "an earlier return gives Tensor"),
        ("a, b = x, x, x", 2, "3 values cannot be unpacked into 2"),
        ("return (x, n)[n]", 2, "its index must be a constant"),
        ("del x\n    return x", 3, "'x' is not defined"),
        ("return f(x, n, mask)", 2, "no recursion"),
        ("return lambda: x", 2, "no lambdas"),
        ("try:\n        pass\n    finally:\n        pass", 2, "no `try`"),
        ("return f'{n:3}'", 2, "f-string"),
        ("return x.tolist()", 2, "tolist() needs a type"),
        ("return 1 << (", 2, "syntax error"),
        ("return 99999999999999999999", 2, "64 bits"),
        ("return torch.nn.ReLU()(x)", 2, "in the __init__ of an nn.Module"),
    ],
)
def test_a_fault_is_named_at_its_line(body, line, phrase):
    error = error_of(f"def f(x, n: int, mask: Optional[Tensor]):\n    {body}\n")
    assert (error.line, phrase in str(error)) == (line, True), str(error)


def test_a_module_in_source_is_told_how_to_be_read():
    error = error_of("from torch import nn\nclass Net(nn.Module):\n    def forward(self, x):\n        return x\n")
    assert "Give its file to jitscope.load" in str(error)


def test_one_bad_function_costs_only_itself_and_its_callers():
    unit = jitscope.compile("def bad(x): return y\ndef caller(x): return bad(x)\ndef good(x): return -x\n")
    assert [node.kind for node in unit.functions["good"].graph.nodes] == ["aten::neg"]
    with pytest.raises(jitscope.CompileError, match="'y' is not defined"):
        str(unit.functions["caller"].graph)


def doubling_calls():
    helpers = [f"def f{i}(x) -> Tensor: return f{i - 1}(f{i - 1}(x))" for i in range(1, 40)]
    return "\n".join(["def f0(x) -> Tensor: return x + 1", *reversed(helpers)])


@pytest.mark.parametrize(
    ("make", "phrase"),
    [
        (lambda: "def f(x): return " + " + ".join(["x"] * 2000), "nested more than 300 deep"),
        (lambda: "def f(n: int):\n if n == 0: pass\n" + " elif n == 1: pass\n" * 2000, "nested more than 300 deep"),
        (lambda: "def f(n: int):\n" + " if n == 1: return 1\n print(n)\n" * 400 + " return 0", "early exits"),
        (lambda: "def f(t):\n" + " t = (t, t)\n" * 60, "characters long"),
        (lambda: "def f(t):\n" + " t = [t]\n" * 100, "nested more than 64 deep"),
        (lambda: "".join(f"def f{i}(x): return f{i + 1}(x)\n" for i in range(200)), "without a return type"),
        (doubling_calls, "more than 1,000,000 nodes"),
    ],
)
def test_code_past_a_limit_is_refused(make, phrase):
    text = make()
    with pytest.raises(jitscope.CompileError, match=phrase):
        unit = jitscope.compile(text)
        str((unit.functions.get("f39") or next(iter(unit.functions.values()))).inlined_graph)


@pytest.mark.parametrize("settings", ["N = 1\nN += 1", "N = 1\nif debug:\n    N = 2", "N = M + 1\nM = N + 1"])
def test_a_default_cannot_be_a_global_whose_value_takes_a_run(settings):
    assert "not known without running the file" in str(error_of(f"{settings}\ndef f(n: int = N):\n    return n\n"))
