"""Sphinx and MkDocs builds that must succeed: each documented option, and each way to write a block."""

import base64
import gzip
import json
import re
import shutil

import pytest
from jitscope.integrations.documents import OPTIONS

pytestmark = pytest.mark.usefixtures("built_page")

MODULE = """\
from torch import nn

class Net(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.head = nn.Linear(3, classes)

    def forward(self, x):
        return self.head(x)
"""

# A file, a value, and what the element's attributes or the stored graph then hold.
CASES = {
    "method": ("net.pt", "first.forward", lambda tag, graph: graph["views"][0]["entry"]["label"] == "Layer.forward"),
    "module": ("net.pt", "first.attn", lambda tag, graph: 'module="first.attn"' in tag),
    "inputs": ("net.pt", "float32[7,3,8]; ?", lambda tag, graph: "[14,3,8]" in graph["views"][0]["drawing"]["result"]),
    "depth": (
        "net.pt",
        "1",
        lambda tag, graph: graph["views"][0]["drawing"]["graph"]["open"][:2] == ["first", "second"],
    ),
    "theme": ("net.pt", "dark", lambda tag, graph: 'theme="dark"' in tag),
    "height": ("net.pt", "30em", lambda tag, graph: 'height="30em"' in tag),
    "member": ("two.zip", "b.pt", lambda tag, graph: graph["views"][0]["entry"]["label"] == "Detector.forward"),
    "build": ("net.py", "Net(7)", lambda tag, graph: graph["views"][0]["costs"]["parameters"] == 3 * 7 + 7),
    "include-source": ("net.pt", "true", lambda tag, graph: "F.relu(tokens)" in json.dumps(graph)),
    "title": ("net.pt", "The <whole> net", lambda tag, graph: 'title="The &lt;whole&gt; net"' in tag),
}


@pytest.fixture
def docs(tmp_path, root):
    folder, fixtures = tmp_path / "docs", root / "tests/fixtures/picture"
    (tmp_path / "two").mkdir()
    folder.mkdir()
    for path in (folder / "net.pt", folder / "my net.pt", tmp_path / "two/a.pt"):
        shutil.copy(fixtures / "transformer_scripted.pt", path)
    shutil.copy(fixtures / "detector.pt", tmp_path / "two/b.pt")
    shutil.make_archive(folder / "two", "zip", tmp_path / "two")
    (folder / "net.py").write_text(MODULE)
    (folder / "conf.py").write_text('extensions = ["jitscope.integrations.sphinx"]')
    (tmp_path / "mkdocs.yml").write_text("site_name: Test\nplugins: [jitscope]\n")
    return folder


@pytest.fixture
def sphinx(run, docs, tmp_path):
    pytest.importorskip("sphinx")

    def build(text):
        (docs / "index.rst").write_text(f"Title\n=====\n\n{text}")
        result = run("-qW", "docs", "out", module="sphinx")
        assert result.returncode == 0, result.stderr
        return tmp_path / "out/index.html"

    return build


@pytest.fixture
def mkdocs(run, docs, tmp_path):
    pytest.importorskip("mkdocs")

    def build(text):
        (docs / "index.md").write_text(text)
        result = run("build", "--strict", module="mkdocs")
        assert result.returncode == 0, result.stderr
        return tmp_path / "site/index.html"

    return build


def graphs_in(page):
    found = []
    for tag, src in re.findall(r'(<jitscope-graph src="(.*?)".*?>)', page.read_text()):
        packed = re.search(r'data-name="graph.json"[^>]*>([^<]*)', (page.parent / src).read_text())[1]
        found.append((tag, json.loads(gzip.decompress(base64.b64decode(packed)))))
    return found


def check_options(page):
    graphs = graphs_in(page)
    for (option, (_, _, holds)), graph in zip(CASES.items(), graphs[1:], strict=True):
        assert holds(*graph), option
        assert not holds(*graphs[0]), option


def test_each_option_has_a_case_and_a_line_in_the_manual(root):
    documented = (root / "docs/embedding.md").read_text().partition("## Options in Sphinx and MkDocs")[2]
    assert set(CASES) == set(OPTIONS) <= set(re.findall(r"`([a-z-]+)`", documented))


def test_each_option_in_sphinx(sphinx):
    blocks = [f".. jitscope:: {file}\n   :{option}: {value}\n" for option, (file, value, _) in CASES.items()]
    check_options(sphinx("\n".join([".. jitscope:: net.pt\n   :depth: 0\n   :inputs: ?\n", *blocks])))


def test_each_option_in_mkdocs(mkdocs):
    blocks = [f"```jitscope\nsrc: {file}\n{option}: {value}\n```\n" for option, (file, value, _) in CASES.items()]
    check_options(mkdocs("\n".join(["```jitscope\nsrc: net.pt\ndepth: 0\ninputs: ?\n```\n", *blocks])))


def test_sphinx_removes_a_page_that_is_no_longer_used_and_keeps_those_of_other_documents(sphinx, docs, tmp_path):
    (docs / "other.rst").write_text(":orphan:\n\n.. jitscope:: two.zip\n   :member: b.pt\n")
    sphinx(".. jitscope:: net.pt\n   :include-source:\n")
    page = sphinx(".. jitscope:: net.pt\n")
    assert len(list(tmp_path.glob("out/_static/jitscope/graph-*"))) == 2
    assert ["sources" in graph for _, graph in graphs_in(page) + graphs_in(page.with_name("other.html"))] == [False] * 2


def test_a_label_before_the_directive_keeps_its_anchor(sphinx):
    page = sphinx(".. _the-net:\n\n.. jitscope:: net.pt\n\nSee :ref:`it <the-net>`.\n").read_text()
    assert 'href="#the-net"' in page
    assert re.search(r'id="the-net">\s*<script[^>]*></script><jitscope-graph', page)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        pytest.param('```jitscope\nsrc: "my net.pt"\n```\n', 1, id="quoted"),
        pytest.param("<!--\n```jitscope\nsrc: absent.pt\n```\n-->\n", 0, id="comment"),
        pytest.param('```jitscope title="Net"\nsrc: net.pt\n```\n', 1, id="title"),
        pytest.param("> ```jitscope\n> src: net.pt\n> ```\n", 1, id="blockquote"),
    ],
)
def test_a_block_alone_on_a_page_in_mkdocs(mkdocs, text, count):
    assert len(graphs_in(mkdocs(text))) == count


def test_the_ways_to_write_a_block_in_mkdocs(mkdocs):
    page = mkdocs(
        "A comment begins with `<!--`.\n\n"
        "```jitscope\nsrc: \"my net.pt\"\nheight: '300'\n```\n\n"
        "<!--\n```jitscope\nsrc: absent.pt\n```\n-->\n\n"
        '```jitscope title="A *net*"\nsrc: net.pt\n```\n\n'
        "> Quoted\n> ```jitscope\n> def gate(x, y):\n>\n>     return x * (x > y)\n> ```\n> Still quoted\n\n"
        "- Listed\n\n    ``` { .jitscope height=200 }\n    src: net.pt\n    ```\n\n"
        "```jitscopes\nsrc: another language\n```\n"
    )
    tags = [re.sub(r' src="[^"]*"', "", tag) for tag, _ in graphs_in(page)]
    assert tags == [
        '<jitscope-graph title="Graph of my net.pt" height="300">',
        '<jitscope-graph title="A *net*">',
        '<jitscope-graph title="Graph of source">',
        '<jitscope-graph title="Graph of net.pt" height="200">',
    ]
    text = page.read_text()
    assert "<strong>A *net*</strong>" in text
    assert re.search(r"<blockquote>\s*<p>Quoted</p>\s*<div>.*?</div>\s*<p>Still quoted</p>\s*</blockquote>", text, re.S)
    assert re.search(r"<p>Listed</p>\s*<div>.*?</div>\s*</li>", text, re.S)
