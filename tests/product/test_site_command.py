"""`jitscope site` writes a whole release, and harms nothing that was in its folder."""

import re

import pytest

pytestmark = pytest.mark.usefixtures("built_page")


def test_assets_are_hashed_and_licences_listed(run, tmp_path):
    assert run("site", "a/b").returncode == 0
    site = tmp_path / "a/b"
    for asset in (site / "assets").iterdir():
        # GitHub Pages can hide a name that starts with an underscore or a dot.
        assert re.fullmatch(r"[a-zA-Z][\w.-]*-[\w-]{8}\.\w+", asset.name)
    licences = (site / "licenses.txt").read_text()
    for name in ("preact", "Pyodide", "CPython", "micropip", "Mozilla Public"):
        assert name in licences


def test_the_policy_is_the_one_in_the_manual(run, root, tmp_path):
    run("site", "site")
    manual = " ".join((root / "docs/hosting.md").read_text().split())
    for page in ("index.html", "embed.html"):
        policy = re.search(r'Content-Security-Policy" content="(.*?)"', (tmp_path / "site" / page).read_text())
        assert f"``` {policy[1]} ```" in manual


def test_an_upgrade_removes_old_assets_only(run, tmp_path):
    run("site", "site")
    site = tmp_path / "site"
    with (site / "sw.js").open("a") as worker:
        worker.write('"assets/old-12345678.js"')
    for name in ("assets/old-12345678.js", "assets/mine.css", "model.pt"):
        (site / name).write_text("x")
    assert run("site", "site").returncode == 0
    assert not (site / "assets/old-12345678.js").exists()
    assert (site / "assets/mine.css").exists()
    assert (site / "model.pt").exists()


def test_another_site_is_not_overwritten(run, tmp_path):
    (tmp_path / "index.html").write_text("my blog")
    result = run("site", ".")
    assert result.returncode == 1
    assert "would be overwritten" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my blog"]
