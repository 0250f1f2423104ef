"""The places and the outside programs that a build uses."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WEB = ROOT / "web"
PACKAGE = ROOT / "pycore" / "jitscope"
CACHE = ROOT / "build" / "cache"

Files = dict[str, bytes]

_OLDEST_NODE = (20, 19)


class BuildError(Exception):
    """A build that cannot go on, with what to do about it."""


def run(*command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    """Runs a program and returns what it printed."""
    words = [str(word) for word in command]
    # A build front end isolates its own environment through PYTHONPATH, which other Pythons must not inherit.
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        words, cwd=cwd, env={**inherited, **(env or {})}, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode:
        raise BuildError(f"`{' '.join(words)}` failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def find_uv() -> str:
    found = shutil.which("uv", path=Path(sys.executable).parent) or shutil.which("uv")
    if found is None:
        raise BuildError("uv is missing. Install it with `pip install uv`, or use scripts/start, which does.")
    return found


def find_node(program: str = "node") -> str:
    found = shutil.which(program)
    if found is None:
        raise BuildError(
            f"`{program}` is missing. Building the page needs Node.js 20.19 or newer (https://nodejs.org). "
            "A wheel that is already built needs none."
        )
    return found


def install_web_packages() -> None:
    """Runs `npm ci`, unless the installed packages already come from this lock file."""
    version = run(find_node(), "--version").strip()
    if tuple(int(part) for part in version.lstrip("v").split(".")[:2]) < _OLDEST_NODE:
        raise BuildError(f"Node.js {version} is too old. Building the page needs 20.19 or newer.")
    installed = WEB / "node_modules" / ".package-lock.json"
    # `npm install` writes the two files within moments of each other, in either order.
    if not installed.exists() or installed.stat().st_mtime + 5 < (WEB / "package-lock.json").stat().st_mtime:
        print("Installing the page's packages with npm", file=sys.stderr)
        run(find_node("npm"), "ci", "--include=dev", "--no-audit", "--no-fund", cwd=WEB)


def digest(files: Mapping[str, bytes]) -> str:
    """A short hash of a set of files, names included."""
    total = hashlib.sha256()
    for name in sorted(files):
        total.update(name.encode() + b"\0" + hashlib.sha256(files[name]).digest())
    return total.hexdigest()[:16]


def read_folder(folder: Path) -> dict[str, bytes]:
    paths = [path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
