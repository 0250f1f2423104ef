"""What the code looks like, and what a file cannot make it do. None of this needs PyTorch."""

import ast
import json
import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import jitscope
import pytest
from jitscope.cli import main
from jitscope.decompiler import output
from rebuilding import archive, pickled

FIXTURES = Path(__file__).parents[1] / "fixtures"
NET = FIXTURES / "analysis" / "net.pt"
MODELS = sorted(
    path
    for pattern in ("compiler/*.pt", "picture/*.pt*", "hazards/*.pt*", "formats/*.pt2", "formats/*.ff")
    for path in FIXTURES.glob(pattern)
)


def decompiled(signature, body, fields="", state=b"", others=""):
    method = f"  def forward(self: __torch__.Net, {signature}:\n{indent(dedent(body).strip(), '    ')}\n"
    result = jitscope.decompile(jitscope.load(archive(f"class Net(Module):\n{fields}{method}{others}", state)))
    compile(result.source, "model.py", "exec")
    return result


def forward_of(signature, body):
    source = decompiled(signature, body).source
    return dedent(source.partition("    def forward(")[2].partition("\n")[2].partition("\n\n")[0])


def test_every_fixture_gives_code_that_ruff_accepts(tmp_path):
    for index, path in enumerate(MODELS):
        source = jitscope.decompile(jitscope.load(path)).source
        assert source == jitscope.decompile(jitscope.load(path)).source
        assert "torch.jit" not in source
        (tmp_path / f"model_{index}.py").write_text(source, encoding="utf-8")
    pytest.importorskip("ruff")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select=E4,E7,E9,F,I", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (len(MODELS) > 50, done.returncode) == (True, 0), done.stdout


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("torch.add(x, torch.mul(x, 2))", "x + x * 2"),
        ("torch.mul(torch.add(x, 1), x)", "(x + 1) * x"),
        ("torch.add(x, x, alpha=2)", "torch.add(x, x, alpha=2)"),
        ("torch.slice(torch.slice(x, 0, 0, 9223372036854775807), 1, 0, 3)", "x[:, :3]"),
        ("torch.select(torch.select(x, 0, n), 1, -1)", "x[n, :, -1]"),
        ("torch.slice(x, -1, None, None, 2)", "x[..., ::2]"),
        ("torch.view(x, [int(ops.prim.NumToTensor(torch.size(x, 0))), -1])", "x.view(x.size(0), -1)"),
        ("torch.to(x, 5)", "x.to(torch.float16)"),
        ("torch.to(x, 0)", "x.to(torch.uint8)"),
        ("torch.to(x, n)", "x.to(dtype_of(n))"),
        ("torch.zeros([n], dtype=ops.prim.dtype(x), layout=None)", "torch.zeros(n, dtype=x.dtype)"),
        ("torch.relu_(x)", "F.relu(x, inplace=True)"),
        ("torch.max_pool2d(x, [2, 2], annotate(List[int], []), [0, 0], [1, 1])", "F.max_pool2d(x, 2)"),
        ("torch.kl_div(x, x)", "torch.kl_div(x, x, reduction=1)"),
        ("torch.mul(x, torch.div(1, n))", "x * divide(1, n)"),
        ("torch.mul(x, torch.pow(n, 2))", "x * float(n) ** 2"),
    ],
)
def test_spelling(expression, expected):
    assert forward_of("x: Tensor, n: int) -> Tensor", f"return {expression}") == f"return {expected}"


def test_exits_come_back_from_their_flags():
    saved = """
        _0 = uninitialized(int)
        _1, _2, _3 = False, _0, 0
        total = 0
        _4 = torch.gt(n, 0)
        while _4:
          if torch.gt(total, 10):
            _5, _6, _7, total0 = False, True, _3, total
          else:
            if torch.eq(_3, 7):
              _8, total1 = False, total
            else:
              _8, total1 = True, torch.add(total, _3)
            _5, _6, _7, total0 = _8, False, _0, total1
          _9 = torch.add(_3, 1)
          _4, _1, _2, _3, total = torch.__and__(torch.lt(_9, n), _5), _6, _7, _9, total0
        if _1:
          _10 = _2
        else:
          if torch.ne(total, 3):
            pass
          else:
            ops.prim.RaiseException("AssertionError: three")
          _10 = total
        return _10
    """
    expected = """
        total = 0
        for i in range(n):
            if total > 10:
                return i
            if i == 7:
                break
            total = total + i
        assert total != 3, "three"
        return total
    """
    assert forward_of("n: int) -> int", saved) == dedent(expected).strip()


def test_the_order_of_effects_is_kept():
    saved = "_0 = torch.mul(x, 2)\n_1 = torch.relu_(x)\nreturn torch.sub(_1, _0)"
    assert forward_of("x: Tensor) -> Tensor", saved) == "y = x * 2\nreturn F.relu(x, inplace=True) - y"


def called(source):
    return {ast.unparse(node.func) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)}


def test_strings_and_names_stay_text():
    text = '"); boom() #\n{0.__class__}\\ \x1b\u202e'
    quoted = json.dumps(text, ensure_ascii=False).replace("\\u001b", "\x1b")
    fields = '  __annotations__["a b"] = str\n'
    body = f'return torch.format({quoted[:-1]}{{}}", getattr(self, "a b"))'
    source = decompiled("F: Tensor) -> str", body, fields, pickled("a b") + pickled(text)).source
    assert "boom" not in called(source)
    assert not [name for name in called(source) if name.endswith(".format")]
    assert text in [node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant)]
    assert source.replace("\n", "").isprintable()


def test_a_parameter_cannot_hide_a_global():
    assert forward_of("F: Tensor) -> Tensor", "return torch.relu(F)") == "return F.relu(F2)"


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ('torch.save(x, "file")', "aten::save is disabled, as it writes a file"),
        ('x = ops.image.read_file("file")', "image::read_file is disabled"),
        ('_0 = ops.load_library.__call__("file")', "has no equal in Python"),
        ('_0 = ops.aten.__class__("file")', "has no equal in Python"),
    ],
)
def test_what_reaches_outside_is_disabled(statement, cause):
    source, warnings = decompiled("x: Tensor) -> Tensor", f"{statement}\nreturn x")
    assert [cause in warning for warning in warnings] == [True]
    assert "unsupported" in called(source)
    assert '"file"' not in source


def test_an_unknown_operator_imports_nothing():
    source, warnings = decompiled("x: Tensor) -> Tensor", "return ops.os.system(x)")
    assert "return torch.ops.os.system(x)" in source
    assert "import os" not in source
    assert warnings == ["os::system is not an operator of PyTorch: load its library before the model runs"]


IMPOSTOR = "class Impostor:\n  def numpy(self: __torch__.Impostor) -> int:\n    return 1\n"


def test_a_false_cast_reaches_no_method_of_python():
    body = "return (unchecked_cast(__torch__.Impostor, x)).numpy()"
    assert "checked(x, Impostor).numpy()" in decompiled("x: Tensor) -> int", body, others=IMPOSTOR).source


def test_false_state_reaches_no_method_of_python():
    state = pickled("held") + pickled("text")
    result = decompiled(
        "x: Tensor) -> int", "return (self.held).numpy()", "  held : __torch__.Impostor\n", state, IMPOSTOR
    )
    assert "self.held = None" in result.source
    assert result.warnings == ["Net.held is None: the saved value is no __torch__.Impostor"]


def test_special_attributes_are_renamed():
    source = decompiled(
        "x: Tensor) -> int", "return self.__dict__", "  __dict__ : int\n", pickled("__dict__") + b"K\x01"
    ).source
    assert "__dict__" not in source
    assert "return self.dict_" in source


def test_a_method_that_does_not_compile_raises_and_the_rest_stays():
    other = "  def other(self: __torch__.Net) -> int:\n    return 7\n"
    source, warnings = decompiled("x: Tensor) -> Tensor", "return missing", others=other)
    assert "return 7" in source
    assert warnings[0].startswith("Net.forward raises NotImplementedError: its code does not compile")


def test_a_shared_list_that_unfolds_exponentially_stays_small():
    doubling = b"]q\x00" + b"".join(b"0](h%ch%ceq%c" % (level, level, level + 1) for level in range(16))
    source = decompiled("x: Tensor) -> Tensor", "return x", "  held : Any\n", pickled("held") + doubling).source
    assert len(source) < 5000


def test_the_command_writes_two_files_and_spares_an_edited_one(tmp_path, capsys):
    folder = tmp_path / "new" / "net"
    command = ["decompile", str(NET), "-o", str(folder)]
    assert main(command) == main(command) == 0
    assert sorted(path.name for path in folder.iterdir()) == ["model.py", "weights.safetensors"]
    model = jitscope.load(NET)
    weights = jitscope.load(folder / "weights.safetensors").state_dict()
    assert {name: x.tolist() for name, x in weights.items()} == {
        name: x.tolist() for name, x in model.state_dict().items()
    }
    (folder / "model.py").write_text("edited")
    (folder / "weights.safetensors").unlink()
    assert main(command) == 1
    assert "model.py exists and has other contents" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("model.py", "edited")]


def test_a_failure_leaves_nothing(tmp_path, monkeypatch):
    def fail(writer):
        yield b"half"
        raise OSError("the disk is full")

    monkeypatch.setattr(output.SafetensorsWriter, "__iter__", fail)
    with pytest.raises(OSError, match="disk is full"):
        jitscope.decompile(jitscope.load(NET), tmp_path / "a" / "b")
    assert list(tmp_path.iterdir()) == []


def test_a_checkpoint_is_refused_with_its_cause():
    with pytest.raises(jitscope.Error, match="holds weights but no code"):
        jitscope.decompile(jitscope.load(FIXTURES / "analysis" / "checkpoint.pt"))
