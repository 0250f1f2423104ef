"""`jitscope diff`, by itself and as git's diff driver."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jitscope.cli import main

ROOT = Path(__file__).parents[2]
FILES = ROOT / "tests" / "fixtures" / "diff"
BASE, TRACED, TUNED = [str(FILES / name) for name in ("base.pt", "base_traced.pt", "tuned.pt")]


def test_the_exit_status(capsys):
    assert main(["diff", BASE, TUNED]) == 0
    assert main(["diff", BASE, TUNED, "--strict"]) == 3
    assert main(["diff", BASE, TRACED, "--strict"]) == 0
    assert "No differences." in capsys.readouterr().out
    assert main(["diff", BASE, "missing.pt"]) == 1
    assert re.search("the new file: .*missing.pt", capsys.readouterr().err)
    with pytest.raises(SystemExit, match="2"):
        main(["diff", BASE])


def test_json_has_a_version(capsys):
    main(["diff", BASE, TUNED, "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["version"], found["same"], found["modules"]["changed"]) == (1, False, ["head"])


def test_the_manual_shows_the_real_output(capsys):
    main(["diff", TRACED, TUNED])
    assert capsys.readouterr().out in (ROOT / "docs" / "diff.md").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_recipe_of_the_manual_makes_it_the_driver_of_git(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment.update(PATH=path, GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")

    def run(commands):
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=environment, capture_output=True, check=True)
        return done.stdout.decode()

    manual = (ROOT / "docs" / "diff.md").read_text(encoding="utf-8")
    run("git init -q; git config user.name test; git config user.email test@example.invalid")
    run(re.search(r"```sh\n(git config.*?)```", manual, re.DOTALL)[1])
    shutil.copy(BASE, tmp_path / "-my model.pt")
    (tmp_path / "bad.pt").write_bytes(b"\0\1")
    assert "Added: TorchScript" in run("git add .; git commit -qm one; git show --ext-diff")

    shutil.copy(TUNED, tmp_path / "-my model.pt")
    (tmp_path / "bad.pt").write_bytes(b"\0\2")
    shown = run("git diff")
    assert "diff --jitscope a/-my model.pt b/-my model.pt" in shown
    assert "weight [3,4] → [5,4]" in shown
    assert "Not compared: the old file" in shown
    shown = run("git checkout -q .; git mv ./-my\\ model.pt net.pt; git diff --cached")
    assert "a/-my model.pt b/net.pt" in shown
    assert "Deleted: TorchScript" in run("git commit -qm two; git rm -q net.pt; git diff --cached")
