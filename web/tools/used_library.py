"""Starts as the page does and notes what was imported. Then it follows the imports that wait inside functions."""

import ast
import importlib
import importlib.util
import json
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

_IMPORTED_FROM_C = ("_pylong", "_strptime", "copyreg", "encodings")
# A library's own tests, command lines and interactive help.
_NEVER_CALLED = ("_test", "test", "_main", "main", "_Helper", "register_readline")


async def find_used() -> str:
    sys.path.append("micropip.zip")
    with zipfile.ZipFile("empty-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("empty-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: empty\nVersion: 1\n")
        wheel.writestr("empty-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    await importlib.import_module("micropip").install(f"emfs:{Path.cwd()}/empty-1-py3-none-any.whl", deps=False)
    loaded = []
    for names in json.loads(Path("imports.json").read_text()):
        for name in names:
            # `from a import b` may or may not name a module.
            parent, _, last = name.rpartition(".")
            __import__(parent or name, fromlist=[last] if parent else [])
        loaded.append(set(sys.modules))
    first, second = loaded

    library = zipfile.ZipFile(next(path for path in sys.path if path.endswith(".zip")))
    paths = {path[:-3].removesuffix("/__init__").replace("/", "."): path for path in library.namelist()}
    reached: set[str] = set()
    waiting = [*second, *[name for name in paths if name.split(".")[0] in _IMPORTED_FROM_C]]
    while waiting:
        name = waiting.pop()
        if name in paths and name not in reached and paths[name].endswith(".py"):
            reached.add(name)
            package = paths[name].rpartition("/")[0].replace("/", ".")
            waiting += [package, *_imports(ast.parse(library.read(paths[name])), package)]
    return json.dumps([sorted(first), sorted(second - first), sorted(reached - second)])


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from [module, *[f"{module}.{alias.name}" for alias in node.names]]
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            waiting += node.orelse
        elif not isinstance(node, ast.expr) and getattr(node, "name", "") not in _NEVER_CALLED:
            waiting += ast.iter_child_nodes(node)
