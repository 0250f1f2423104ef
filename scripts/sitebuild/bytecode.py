"""Compiles the `.py` files of a zip to the `.pyc` of Pyodide's Python, which then starts three times as fast."""

from __future__ import annotations

import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path

from sitebuild.tools import CACHE, WEB, BuildError, digest, find_node, find_uv, run

PYTHON = "3.14"
"""The version inside the Pyodide of web/package.json. Bytecode differs between versions."""

_PYODIDE_BUILD = "pyodide-build==0.39.2"


def pack(files: Mapping[str, bytes]) -> bytes:
    """A zip that depends on its content alone, so that an unchanged asset keeps its hashed name."""
    cached = CACHE / f"packed-{digest(files)}.zip"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            archive = Path(folder, "packed.zip")
            archive.write_bytes(_zip(files, zipfile.ZIP_DEFLATED))
            archive.replace(cached)
    return cached.read_bytes()


def _zip(files: Mapping[str, bytes], method: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            archive.writestr(zipfile.ZipInfo(name), files[name], method, 9)
    return buffer.getvalue()


def unpack(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()}


def compile_files(files: Mapping[str, bytes], optimize: int = 0) -> dict[str, bytes]:
    """The same files, with each `.py` replaced by a `.pyc`. An `optimize` of 2 drops docstrings, as `-OO` does.

    Tracebacks keep their lines but not their columns, which compress badly.
    """
    cached = CACHE / f"pyc-{PYTHON}-{optimize}-lines-{digest(files)}.zip"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            archive = Path(folder, "sources.zip")
            archive.write_bytes(_zip(files, zipfile.ZIP_STORED))
            _choose_compiler()(archive, optimize)
            archive.replace(cached)
    return unpack(cached)


def with_pyodide_build(archive: Path, optimize: int) -> None:
    # With a fixed date, a `.pyc` records a hash of its source instead of the time of the build.
    settings = {"SOURCE_DATE_EPOCH": "315532800", "PYTHONOPTIMIZE": str(optimize), "PYTHONNODEBUGRANGES": "1"}
    run(*_pyodide_build(), "pyodide", "py-compile", archive, "--silent", "--compression-level", "0", env=settings)


def with_pyodide_in_node(archive: Path, optimize: int) -> None:
    run(find_node(), WEB / "tools" / "py-compile.mjs", archive, str(optimize))


def _pyodide_build() -> list[str]:
    python = os.environ.get("JITSCOPE_BUILD_PYTHON", PYTHON)
    tool = [find_uv(), "tool", "run", "--quiet", "--no-config", "--python", python]
    return [*tool, "--with", _PYODIDE_BUILD, "--from", "pyodide-cli"]


@cache
def _choose_compiler() -> Callable[[Path, int], None]:
    """pyodide-build has to run on the target's Python, which uv finds or downloads. Some networks stop that."""
    try:
        run(*_pyodide_build(), "python", "-c", "", env={"UV_HTTP_RETRIES": "0"})
    except BuildError:
        print(f"pyodide-build cannot get Python {PYTHON} here, so Pyodide compiles under Node", file=sys.stderr)
        return with_pyodide_in_node
    return with_pyodide_build
