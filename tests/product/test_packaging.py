"""A wheel built here works outside the checkout, with no Node."""

import shutil
import subprocess
import sys
import urllib.request
import venv
import zipfile

import pytest

pytestmark = pytest.mark.usefixtures("built_page")


@pytest.fixture(autouse=True)
def build_scripts(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "scripts")


def test_an_installed_wheel_serves_and_writes_the_site(root, model, tmp_path):
    pytest.importorskip("hatchling")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=root, check=True)
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(tmp_path / "venv", symlinks=True)
    programs = tmp_path / "venv" / "bin"
    install = [sys.executable, "-m", "uv", "pip", "install", "--no-deps", "--python", programs / "python", wheel]
    subprocess.run(install, check=True)

    alone = {"cwd": tmp_path, "env": {"PATH": str(programs)}}
    for words in (["site", "site"], ["site", "--single-file", "one.html"], ["export", model, "-o", "graph.html"]):
        subprocess.run(["jitscope", *words], check=True, **alone)
    assert len(list((tmp_path / "site/assets").glob("*.wasm"))) == 1

    command = ["jitscope", "view", model, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **alone) as server:
        try:
            with urllib.request.urlopen(server.stdout.readline().strip()) as page:
                assert b'type="file"' in page.read()
        finally:
            server.terminate()


def test_pyodide_under_node_compiles_as_pyodide_build_does(root, tmp_path):
    from sitebuild.bytecode import pack, unpack, with_pyodide_in_node

    archive = tmp_path / "sources.zip"
    archive.write_bytes(pack({"a/b.py": b'"""Long words."""\nanswer = "kept"', "a/data.txt": b"data"}))
    with_pyodide_in_node(archive, 2)
    files = unpack(archive)
    assert sorted(files) == ["a/b.pyc", "a/data.txt"]
    assert b"kept" in files["a/b.pyc"]
    assert b"Long words" not in files["a/b.pyc"]
    (shipped,) = (root / "pycore/jitscope/_web/site/assets").glob("*.whl")
    with zipfile.ZipFile(shipped) as wheel:
        # The magic number of the Python version, and how the file is tied to its source.
        assert wheel.read("jitscope/__init__.pyc")[:8] == files["a/b.pyc"][:8]


@pytest.mark.parametrize(("present", "missing"), [([], "Python 3.11"), (["python3"], "Node.js")])
def test_the_start_script_names_a_missing_tool(root, tmp_path, present, missing):
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    for name in present:
        (tmp_path / name).symlink_to(sys.executable)
    result = subprocess.run([root / "scripts/start"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert missing in result.stderr


def test_the_lock_file_names_no_registry(root):
    assert '"resolved"' not in (root / "web/package-lock.json").read_text()
