"""Every command, and the documentation tools, take the same names for a function."""

import json
from pathlib import Path

import jitscope
import pytest
from jitscope.cli import main
from jitscope.integrations.export import export
from jitscope.model.lookup import find_function

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
NET = FIXTURES / "analysis/net.pt"
NORM = "__torch__.torch.nn.modules.batchnorm.BatchNorm2d"

NAMES = [
    ("forward", "__torch__.Net.forward", ""),
    ("__torch__.Net.forward", "__torch__.Net.forward", ""),
    ("Residual.forward", "__torch__.Residual.forward", "blocks.0"),
    ("blocks.0", "__torch__.Residual.forward", "blocks.0"),
    ("blocks.1", "__torch__.Residual.forward", "blocks.1"),
    ("blocks.1.forward", "__torch__.Residual.forward", "blocks.1"),
    ("blocks.1.norm._check_input_dim", f"{NORM}._check_input_dim", "blocks.1.norm"),
    ("_check_input_dim", f"{NORM}._check_input_dim", "blocks.0.norm"),
    ("functional.relu", "__torch__.torch.nn.functional.relu", None),
]


@pytest.fixture
def command(capsys, tmp_path):
    """The exit status, stdout and stderr. `export` gives its file in place of stdout."""

    def run(name, *words, file=NET):
        out = tmp_path / "out.json"
        status = main([name, str(file), *words, *(["-o", str(out)] if name == "export" else [])])
        printed = capsys.readouterr()
        return status, out.read_text() if name == "export" and not status else printed.out, printed.err

    return run


@pytest.mark.parametrize(("name", "qualified", "path"), NAMES)
def test_a_name_means_the_same_everywhere(command, name, qualified, path):
    model = jitscope.load(NET)
    function, module = find_function(model, name)
    assert (function.qualified_name, module and module.path) == (qualified, path)
    assert command("ir", "--function", name)[1].strip() == str(function.graph).strip()
    assert command("code", "--function", name)[1].split() == function.span.text.split()
    assert json.loads(command("summary", "--function", name, "--json")[1])["function"] == qualified
    for stored in (
        command("export", "--function", name)[1],
        command("export", "--method", name)[1],
        export(model, ".json", name="net", function=name),
    ):
        [view] = json.loads(stored)["views"]
        assert (view["entry"]["name"], view["entry"].get("module")) == (qualified, path or None)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Conv2d.forward", "is the end of 2 names"),
        ("block.1", "Did you mean 'blocks.1'?"),
        ("blocks.1.forwrd", "Did you mean 'blocks.1.forward'?"),
        ("zzz", "The file has:\n  forward"),
    ],
)
def test_a_bad_name_gets_the_same_message_everywhere(command, name, message):
    [(status, out, err)] = {command(each, "--function", name) for each in ("ir", "code", "summary", "export")}
    assert (status, out) == (1, "")
    assert message in err


def test_documentation_draws_the_first_match_of_an_ambiguous_ending_and_says_so():
    stored = json.loads(export(jitscope.load(NET), ".json", name="net", function="Conv2d.forward"))
    assert stored["views"][0]["entry"]["module"] == "stem"
    assert "is the end of 2 names" in stored["file"]["warnings"][0]


def test_a_path_that_is_also_the_end_of_a_name_means_the_module_and_says_so():
    model = jitscope.load(NET)
    model.root.attributes["relu"] = model.root.attributes.pop("pool")
    assert find_function(model, "stem").module.path == "stem"
    assert model.warnings == []
    assert find_function(model, "relu").module.path == "relu"
    [warning] = model.warnings
    assert "__torch__.torch.nn.functional.relu" in warning


def test_a_container_with_no_method_lists_its_submodules():
    with pytest.raises(jitscope.Error, match=r"'blocks' has no method.*\n  blocks\.0\n"):
        find_function(jitscope.load(FIXTURES / "picture/tower.pt"), "blocks")


def test_a_module_can_be_given_apart_from_its_method():
    model = jitscope.load(NET)
    target = find_function(model, "blocks.1")
    for name in (None, "forward", target.function, target.function.qualified_name):
        assert find_function(model, name, "blocks.1") == target
    with pytest.raises(jitscope.Error, match=r"no module 'block\.1'\. Did you mean 'blocks\.1'"):
        find_function(model, None, "block.1")


def test_source_and_exported_programs_have_names_too():
    source = jitscope.compile("class A:\n    def get(self):\n        return 1\n\ndef f(x):\n    return x\n")
    assert [find_function(source, name).function.qualified_name for name in (None, "get")] == ["f", "A.get"]
    exported = jitscope.load(FIXTURES / "formats/net.pt2")
    assert find_function(exported, "forward").function is exported.entry


@pytest.mark.parametrize("name", [None, "forward"])
def test_a_checkpoint_says_that_it_has_no_graph(name):
    with pytest.raises(jitscope.Error, match="no graph"):
        find_function(jitscope.load(FIXTURES / "analysis/checkpoint.pt"), name)
