"""Sphinx and MkDocs builds that must fail. Those that succeed are looked at in web/tests/e2e."""

import pytest

pytestmark = pytest.mark.usefixtures("built_page")

FAULTS = [
    ("cut.pt", "height", "400", "truncated"),
    ("absent.pt", "height", "400", "absent.pt"),
    ("model.pt", "module", "stagez", "no module 'stagez'"),
    ("model.pt", "theme", "blue", "light, dark or auto"),
]


@pytest.fixture
def docs(tmp_path, model):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "model.pt").write_bytes(model.read_bytes())
    (folder / "cut.pt").write_bytes(model.read_bytes()[:2000])
    (folder / "conf.py").write_text('extensions = ["jitscope.integrations.sphinx"]')
    (tmp_path / "mkdocs.yml").write_text("site_name: Test\nplugins: [jitscope]\n")
    return folder


@pytest.mark.parametrize(("file", "option", "value", "cause"), FAULTS)
def test_sphinx_fails_and_names_the_place(run, docs, file, option, value, cause):
    pytest.importorskip("sphinx")
    (docs / "index.rst").write_text(f"Title\n=====\n\n.. jitscope:: {file}\n   :{option}: {value}\n")
    result = run("-q", "docs", "out", module="sphinx")
    assert result.returncode != 0
    assert f"index.rst:4: ERROR: {file}" in result.stderr
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(("file", "option", "value", "cause"), FAULTS)
def test_mkdocs_fails_and_names_the_page(run, docs, file, option, value, cause):
    pytest.importorskip("mkdocs")
    (docs / "index.md").write_text(f"```jitscope\nsrc: {file}\n{option}: {value}\n```\n")
    result = run("build", module="mkdocs")
    assert result.returncode != 0
    assert f"index.md: {file}" in result.stderr
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_sphinx_fails_again_when_nothing_has_changed(run, docs):
    pytest.importorskip("sphinx")
    (docs / "index.rst").write_text(".. jitscope:: cut.pt\n")
    assert [run("-q", "docs", "out", module="sphinx").returncode for _ in range(2)] == [1, 1]


def test_mkdocs_leaves_a_quoted_example_alone(run, docs, tmp_path):
    pytest.importorskip("mkdocs")
    (docs / "index.md").write_text("````\n```jitscope\nsrc: absent.pt\n```\n````\n")
    assert run("build", module="mkdocs").returncode == 0
    assert "src: absent.pt" in (tmp_path / "site/index.html").read_text()


def test_sphinx_says_where_the_graph_is_in_a_format_without_one(run, docs, tmp_path):
    pytest.importorskip("sphinx")
    (docs / "index.rst").write_text(".. jitscope:: model.pt\n")
    assert run("-b", "text", "docs", "out", module="sphinx").returncode == 0
    assert "Graph of model.pt" in (tmp_path / "out/index.txt").read_text()
