"""Works out which modules of the standard library the page can import, and which of them it needs at the start."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from sitebuild.bytecode import unpack
from sitebuild.tools import CACHE, WEB, digest, find_node, run

_TOOL = WEB / "tools" / "used-library.mjs"


def module_name(path: str) -> str:
    return path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def used_library(early: set[str], imports: set[str], micropip: bytes) -> list[dict[str, bytes]]:
    """The sources that Pyodide, micropip and `early` load, those that `imports` add, and those that any of them may."""
    files = unpack(WEB / "node_modules" / "pyodide" / "python_stdlib.zip")
    inputs = {
        "imports.json": json.dumps([sorted(early), sorted(imports)]).encode(),
        "micropip.zip": micropip,
        "used_library.py": _TOOL.with_name("used_library.py").read_bytes(),
    }
    cached = CACHE / f"library-{digest({**files, **inputs})}.json"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            for name, content in inputs.items():
                Path(folder, name).write_bytes(content)
            run(find_node(), _TOOL, folder)
            Path(folder, "used.json").replace(cached)
    return [_select(files, set(modules)) for modules in json.loads(cached.read_bytes())]


def _select(files: Mapping[str, bytes], modules: set[str]) -> dict[str, bytes]:
    return {path: content for path, content in files.items() if path.endswith(".py") and module_name(path) in modules}
