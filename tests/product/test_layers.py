"""Imports point only to layers above, and the part that runs in the browser needs only what it has there."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "pycore" / "jitscope"

LAYERS = [
    "version",
    "diagnostics",
    "faults",
    "limits",
    "nesting",
    "dtypes",
    "sizes",
    "ir",
    "syntax",
    "formats",
    "operators",
    "nn",
    "passes",
    "frontend",
    "model",
    "readers",
    "partial_eval",
    "analysis",
    "decompiler",
    "diff",
    "view",
    "integrations",
    "__init__",
    "cli",
    "__main__",
]


def imports():
    """The layer and file of every import, with the module that it names."""
    for path in sorted(PACKAGE.rglob("*.py")):
        file = path.relative_to(PACKAGE).as_posix()
        layer = file.split("/")[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((layer, file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import, which this test would not follow"
                yield from ((layer, file, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.fixture(scope="module")
def all_imports():
    return list(imports())


def test_imports_point_only_to_layers_above(all_imports):
    downward = set()
    for layer, file, name in all_imports:
        package, target, *_ = [*name.split("."), ""]
        if package == "jitscope" and LAYERS.index(target if target in LAYERS else "__init__") > LAYERS.index(layer):
            downward.add((file, name))
    assert downward == set()


def test_the_compiler_needs_only_the_standard_library(all_imports, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from sitebuild.runtime import OUTSIDE_THE_BROWSER

    shipped = sys.stdlib_module_names | {"jitscope"}
    in_browser = [(file, name) for _, file, name in all_imports if file.split("/")[0] not in OUTSIDE_THE_BROWSER]
    assert [(file, name) for file, name in in_browser if name.split(".")[0] not in shipped] == []
