"""`jitscope ir` and `code`, and what all commands share."""

import gc
import os
import re
import shlex
import subprocess
import sys
import zipfile

import jitscope
import pytest
from jitscope.cli import main

SOURCE = """\
def double(x):
    return x * 2

def gate(x):
    return torch.sigmoid(double(x))
"""


@pytest.fixture
def source(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    return "net.py"


def test_the_commands_of_the_manual_run(run, root, model):
    commands = re.findall(r"^jitscope (.*)$", (root / "docs/cli.md").read_text(), re.MULTILINE)
    plain, inlined, simplified, code = [run(*shlex.split(command)).stdout for command in commands]
    assert plain.strip() == str(jitscope.load(model).graph).strip()
    assert "prim::CallMethod" in plain
    assert "aten::conv2d" in inlined
    assert "prim::CallMethod" not in inlined
    assert "float32[1,10] = aten::linear" in simplified
    assert code.startswith("def forward(self")
    assert re.search(r"^  return ", code, re.MULTILINE)


def test_a_function_is_found_by_name(run, source):
    assert run("code", source, "--function", "double").stdout == "def double(x):\n    return x * 2\n"
    assert "aten::mul" in run("ir", source, "--function", "gate", "--inline").stdout


def test_a_function_is_found_by_the_end_of_its_name(run, model):
    name = next(name for name in jitscope.load(model).functions if name.endswith(".Linear.forward"))
    result = run("ir", model, "--function", "Linear.forward")
    assert result.stdout.strip() == str(jitscope.load(model).functions[name].graph).strip()


def test_an_ending_that_several_names_have_lists_them(run, model):
    result = run("ir", model, "--function", "Conv2d.forward")
    assert result.returncode == 1
    assert result.stderr.count("Conv2d.forward") > 2


def test_a_misspelt_function_gets_a_suggestion(run, model):
    result = run("ir", model, "--function", "forwrd")
    assert (result.returncode, result.stdout) == (1, "")
    assert "Did you mean 'forward'?" in result.stderr


@pytest.mark.parametrize("words", [[], ["draw"], ["ir"], ["site"], ["view", "--port", "70000"], ["ir", "x", "--inl"]])
def test_bad_usage_exits_with_2(run, words):
    result = run(*words)
    assert (result.returncode, result.stdout) == (2, "")
    assert "usage: jitscope" in result.stderr


@pytest.mark.parametrize("command", ["ir", "code", "summary", "view"])
def test_a_missing_file_exits_with_1(run, command):
    result = run(command, "absent.pt")
    assert (result.returncode, result.stdout) == (1, "")
    assert "absent.pt" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_checkpoint_says_that_it_has_no_graph(run, root):
    result = run("ir", root / "tests/fixtures/formats/training_protocol2.pt")
    assert result.returncode == 1
    assert "no graph" in result.stderr


def test_one_of_several_models_is_chosen_by_member(run, model, tmp_path):
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        archive.write(model, "first.pt")
        archive.write(model, "second.pt")
    refused = run("ir", "both.zip")
    assert refused.returncode == 1
    assert all(word in refused.stderr for word in ("first.pt", "second.pt", "--member"))
    assert run("ir", "both.zip", "--member", "second.pt").stdout.startswith("graph(")


@pytest.mark.parametrize("callee", ["print", "missing"])
def test_escape_codes_in_a_file_do_not_reach_the_terminal(run, model, tmp_path, callee):
    line = f'    {callee}("\x1b]0;title\x07\x9b2J\u202e")\n    return '.encode()
    with zipfile.ZipFile(model) as plain, zipfile.ZipFile(tmp_path / "loud.pt", "w") as loud:
        for name in plain.namelist():
            content = plain.read(name)
            loud.writestr(name, content.replace(b"    return ", line) if name.endswith(".py") else content)
    for result in (run("code", "loud.pt"), run("ir", "loud.pt")):
        assert "]0;title" in result.stdout + result.stderr
        assert not re.search("[\x1b\x07\x9b\u202e]", result.stdout + result.stderr)


def test_a_terminal_without_unicode_gets_escapes(run, tmp_path):
    (tmp_path / "net.py").write_text('def f(x):\n    return "é"\n', encoding="utf-8")
    assert '"\\xe9"' in run("code", "net.py", env={**os.environ, "PYTHONIOENCODING": "ascii"}).stdout


def test_a_closed_pipe_is_no_error(model):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "jitscope", "ir", model], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_ir_imports_no_layer_that_it_does_not_use(run, model):
    imported = run("ir", model, "--inline", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "jitscope.frontend" in imported
    assert not re.search(r"\b(rich|jitscope\.view|jitscope\.analysis|http)\b", imported)


@pytest.mark.parametrize("function", ["forward", "absent"])
def test_the_command_pauses_the_collector_and_gives_it_back(model, monkeypatch, function):
    states, load = [], jitscope.load
    monkeypatch.setattr(jitscope, "load", lambda *args, **named: states.append(gc.isenabled()) or load(*args, **named))
    threshold = gc.get_threshold()
    main(["code", str(model), "--function", function])
    assert (states, gc.isenabled(), gc.get_threshold()) == ([False], True, threshold)
