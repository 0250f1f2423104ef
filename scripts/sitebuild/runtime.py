"""What Pyodide loads: the standard library, micropip, the compiler's wheel, and parts that wait for their first use."""

from __future__ import annotations

import ast
import base64
import hashlib
import json
import sys
import tempfile
import tomllib
from itertools import accumulate
from pathlib import Path

from sitebuild.bytecode import PYTHON, compile_files, pack, unpack
from sitebuild.library import module_name, used_library
from sitebuild.tools import CACHE, PACKAGE, ROOT, WEB, Files, find_uv, read_folder, run

_MICROPIP = "0.11.1"
_RECORD = Path(__file__).with_name("record.py")

OUTSIDE_THE_BROWSER = ("cli", "integrations", "_web", "__main__.py")


def build_runtime(folder: Path) -> None:
    """Writes the archives, the examples' answers and the one licence that is in no npm package, for Vite to pick up."""
    micropip = _micropip()
    sources = {
        f"jitscope/{name}": data
        for name, data in read_folder(PACKAGE).items()
        if name.split("/")[0] not in OUTSIDE_THE_BROWSER
    }
    recorded = json.loads(run(sys.executable, "-BP", _RECORD, WEB / "src", env={"PYTHONPATH": str(PACKAGE.parent)}))
    needed = set(recorded["modules"])
    parts = _split(compile_files(sources), needed)
    wheel = _wheel(parts.pop(""))
    starting = {path.name: path.read_bytes() for path in (WEB / "src" / "engine").glob("*.py")}
    imports = _outside_imports(sources | starting)
    # `from a import b` names `a.b`, which is needed if the module `a` is.
    early = {name for name in imports if {name, name.rpartition(".")[0]} & needed} | _outside_imports(starting)
    first, *later = used_library(early, imports, pack(micropip))
    parts["library"], parts["library.rare"] = map(_compile_library, later)

    files = {
        "stdlib.zip": pack(_compile_library(first)),
        "micropip.zip": pack(compile_files(micropip)),
        "micropip-LICENSE": micropip[f"micropip-{_MICROPIP}.dist-info/licenses/LICENSE"],
        "jitscope.whl": pack(wheel),
        "wheel-name.txt": f"jitscope-{_version()}-{_tag()}.whl".encode(),
        "answers.json": json.dumps(recorded["answers"], separators=(",", ":")).encode(),
        **{f"parts/{name}.zip": pack(content) for name, content in parts.items()},
    }
    (folder / "parts").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    index = {module_name(path): name for name in parts for path in parts[name] if path.endswith(".pyc")}
    (folder / "parts.txt").write_text(json.dumps(index), encoding="utf-8")


def _split(files: Files, needed: set[str]) -> dict[str, Files]:
    """The part "" holds what the examples' first pictures import. Each outermost package that they do not is a part."""
    packages = {module_name(path) for path in files if path.endswith("/__init__.pyc")}
    parts: dict[str, Files] = {}
    for path, content in files.items():
        around = accumulate(path.split("/")[:-1], "{}.{}".format)
        name = next((package for package in around if package in packages and package not in needed), "")
        # Which rules are imported depends on a model's operators, and other models have others.
        if not name and path.endswith(".pyc") and module_name(path) not in needed and "/operators/" not in path:
            name = "jitscope.rest"
        parts.setdefault(name, {})[path] = content
    return parts


def _outside_imports(sources: Files) -> set[str]:
    names: set[str] = set()
    waiting: list[ast.AST] = [ast.parse(source) for path, source in sources.items() if path.endswith(".py")]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.expr):
            waiting += ast.iter_child_nodes(node)
    return {name for name in names if name.split(".")[0] in sys.stdlib_module_names}


def _compile_library(files: Files) -> Files:
    # Pyodide reads its own docstrings as it starts. The others are a fifth of the download.
    pyodide = {name: data for name, data in files.items() if name.startswith(("pyodide/", "_pyodide/"))}
    return compile_files(pyodide) | compile_files({name: files[name] for name in files.keys() - pyodide}, optimize=2)


def _micropip() -> dict[str, bytes]:
    """Pyodide's npm package comes without micropip, so it is taken from PyPI."""
    cached = CACHE / f"micropip-{_MICROPIP}.zip"
    if not cached.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            install = [find_uv(), "pip", "install", "--python-version", PYTHON, "--no-deps", "--target", folder]
            run(*install, f"micropip=={_MICROPIP}")
            cached.write_bytes(pack(read_folder(Path(folder))))
    return unpack(cached)


def _version() -> str:
    return str(tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"])


def _tag() -> str:
    return f"cp{PYTHON.replace('.', '')}-none-any"


def _wheel(files: Files) -> Files:
    """What a first picture needs. The wheel that pip installs contains this one, so hatchling cannot build it."""
    info = f"jitscope-{_version()}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: jitscope\nVersion: {_version()}\n".encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: jitscope\nRoot-Is-Purelib: true\nTag: {_tag()}\n".encode()
    records = [f"{name},sha256={_record_hash(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*records, f"{info}/RECORD,,\n"]).encode()
    return files


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
