"""Fixtures for the tests of what ships: the command, the server, the exports and the wheel."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def built_page():
    if not (ROOT / "pycore/jitscope/_web").is_dir():
        pytest.skip("the page is not built: run scripts/build_site.py")


@pytest.fixture
def model(tmp_path):
    return Path(shutil.copy(ROOT / "web/src/examples/cnn.pt", tmp_path / "model.pt"))


@pytest.fixture
def run(tmp_path):
    """Runs `jitscope`, or another module, as a process in the test's folder."""

    def run_command(*words, module="jitscope", env=None):
        command = [sys.executable, "-m", module, *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8")

    return run_command
