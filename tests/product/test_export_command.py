"""`jitscope export`. What its pages do in a browser is tested in web/tests/e2e."""

import json
import os
import re
import shlex
import shutil
import struct
import subprocess
from xml.etree import ElementTree

import jitscope
import pytest
from jitscope.integrations.dot import to_dot
from jitscope.integrations.export import export

pytestmark = pytest.mark.usefixtures("built_page")

BRANCHES = """\
def pick(x, flag: bool):
    if flag:
        y = torch.relu(x)  # a private remark
    else:
        y = torch.tanh(x)
    return torch.neg(y)
"""


def test_the_commands_of_the_manual_run(run, root, model, tmp_path):
    pytest.importorskip("playwright")
    for command in re.findall(r"^jitscope (.*)$", (root / "docs/export.md").read_text(), re.MULTILINE):
        result = run(*shlex.split(command))
        assert result.returncode == 0, result.stderr
    assert json.loads((tmp_path / "model.json").read_text())["version"] == 1
    assert (tmp_path / "model.html").stat().st_size < 1_500_000
    assert "subgraph cluster_" in (tmp_path / "model.dot").read_text()
    assert "conv2d" in "".join(ElementTree.parse(tmp_path / "model.svg").getroot().itertext()).lower()
    png = (tmp_path / "model.png").read_bytes()
    assert png.startswith(b"\x89PNG")
    assert min(struct.unpack(">II", png[16:24])) > 100


def test_depth_decides_which_groups_are_open(run, root, tmp_path):
    clusters = []
    for depth in ("0", "1", "all"):
        run("export", root / "web/src/examples/transformer.pt", "-o", "graph.dot", "--depth", depth)
        clusters.append((tmp_path / "graph.dot").read_text().count("subgraph"))
    assert 0 == clusters[0] < clusters[1] < clusters[2]


def test_dot_edges_pass_through_both_branches(run, tmp_path):
    (tmp_path / "net.py").write_text(BRANCHES)
    run("export", "net.py", "-o", "graph.dot", "--depth", "all")
    text = (tmp_path / "graph.dot").read_text()
    titles = dict(re.findall(r'(n\d+) \[label="(\w+)[^\n]*\n', text.split(" -> ")[0]))
    edges = {(titles[start], titles[end]) for start, end in re.findall(r"(n\d+) -> (n\d+)", text)}
    assert {("x", "relu"), ("x", "tanh"), ("relu", "neg"), ("tanh", "neg")} <= edges


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_names_stay_text_in_dot():
    name = '<b>x</b> &lt; \\N "]; n9 [URL="x'
    box = {"id": "a", "role": "operator", "title": name + "\x1b", "inputs": [], "outputs": []}
    group = {"id": "", "boxes": [box], "values": [], "inputs": [], "outputs": []}
    text = to_dot({"title": name, "groups": [group], "open": []})
    svg = subprocess.run(["dot", "-Tsvg"], input=text.encode(), capture_output=True, check=True).stdout
    assert [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")] == [name + "\\x1b"]


def test_source_and_paths_are_kept_only_on_request(run, tmp_path):
    (tmp_path / "net.py").write_text(BRANCHES)
    run("export", tmp_path / "net.py", "-o", "plain.json")
    run("export", tmp_path / "net.py", "-o", "full.json", "--include-source")
    plain = (tmp_path / "plain.json").read_text()
    assert "private remark" not in plain
    assert tmp_path.name not in plain
    assert "private remark" in (tmp_path / "full.json").read_text()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.json", ["--input", "float32[1,5,32,32]"], "5"),
        ("out.html", ["--input", "flaot32[1]"], "flaot32"),
        ("out.dot", ["--method", "backward"], "backward"),
        ("out.png", [], "playwright"),
    ],
)
def test_a_failed_export_leaves_the_file_as_it_was(run, model, tmp_path, name, options, cause):
    (tmp_path / name).write_text("earlier")
    result = run("export", model, "-o", name, *options, env={**os.environ, "JITSCOPE_BROWSER": str(tmp_path / "none")})
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert (tmp_path / name).read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {name, "model.pt"}


def test_an_unknown_suffix_is_bad_usage(run, model):
    assert run("export", model, "-o", "out.pdf").returncode == 2


def test_a_checkpoint_exports_its_contents_but_no_picture(run, root):
    checkpoint = root / "tests/fixtures/formats/training_protocol2.pt"
    assert run("export", checkpoint, "-o", "out.html").returncode == 0
    assert "holds no graph" in run("export", checkpoint, "-o", "out.dot").stderr


def test_documentation_can_open_at_a_module_that_runs(model):
    loaded = jitscope.load(model)
    for module in ("block2", "block2.conv1"):
        whole = json.loads(export(loaded, ".json", name="net"))
        assert json.loads(export(loaded, ".json", name="net", module=module)) == {**whole, "module": module}
    with pytest.raises(jitscope.Error, match="runs no module 'stem'"):
        export(loaded, ".json", name="net", function="block2", module="stem")


@pytest.fixture
def transformer(root):
    return root / "tests/fixtures/picture/transformer_traced.pt"


@pytest.mark.parametrize(
    ("module", "titles"),
    [
        ("second.mlp", ["Linear  mlp.0", "mlp.1  Gelu"]),
        ("first.attn.qkv", ["Linear  qkv"]),
    ],
)
def test_a_module_is_drawn_alone_with_the_shapes_that_it_has_in_the_model(run, transformer, tmp_path, module, titles):
    result = run(
        "export", transformer, "-o", "block.dot", "--module", module, "--input", "float32[7,3,8]", "--input", "?"
    )
    assert result.returncode == 0, result.stderr
    text = (tmp_path / "block.dot").read_text()
    assert re.findall(r'n\d+ \[label="([^"\\]+)', text.split(" -> ")[0])[1:] == [*titles, "output"]
    assert "7\N{MULTIPLICATION SIGN}3\N{MULTIPLICATION SIGN}8" in text


def test_a_list_of_modules_is_drawn_as_its_items(run, root, tmp_path):
    run("export", root / "tests/fixtures/picture/tower.pt", "-o", "blocks.dot", "--module", "blocks", "--depth", "0")
    text = (tmp_path / "blocks.dot").read_text()
    assert ("blocks.0 … 7" in text, "blocks.8" in text, "stem" in text, "head" in text) == (True, True, False, False)


def test_a_picture_for_a_paper(run, transformer, tmp_path):
    pytest.importorskip("playwright")
    words = ["--module", "first.attn", "--direction", "right", "--background", "transparent", "--colouring", "flops"]
    result = run("export", transformer, "-o", "block.svg", *words)
    assert result.returncode == 0, result.stderr
    picture = ElementTree.parse(tmp_path / "block.svg").getroot()
    assert float(picture.get("width")) > 2 * float(picture.get("height"))
    assert picture.findall("{*}rect") == picture.findall(".//*[@data-action]") == []
    texts = [text.text for text in picture.findall(".//{*}text")]
    assert "query: 2\N{MULTIPLICATION SIGN}2\N{MULTIPLICATION SIGN}5\N{MULTIPLICATION SIGN}4" in texts
    assert not {"mlp", "dropout"} & set(texts)
    assert texts[-2] == "0"
    assert texts[-1].endswith("FLOPs")


def test_only_a_picture_has_a_background(run, transformer):
    result = run("export", transformer, "-o", "graph.json", "--background", "white")
    assert (result.returncode, "only .svg and .png have a background" in result.stderr) == (1, True)


def test_a_loop_of_links_is_no_fault_of_ours(run, model, tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    result = run("export", model, "-o", "loop/graph.dot")
    assert (result.returncode, "cannot write" in result.stderr, "Traceback" in result.stderr) == (1, True, False)
