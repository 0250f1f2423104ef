"""Gathers the licences of all that a build bundles."""

from __future__ import annotations

import json
from pathlib import Path

from sitebuild.tools import ROOT, WEB, BuildError

_RULE = "=" * 100

# Pyodide's npm package holds no licence, and uses this one under Node only.
_NOT_FROM_NPM = ("node_modules/pyodide", "node_modules/ws", "node_modules/@types/")


def collect_licenses(runtime: Path, *, with_python: bool) -> str:
    """Each distinct text once, under the names of all that it covers."""
    notices = [("jitscope", _read(ROOT / "LICENSE"))]
    for place, package in json.loads(_read(WEB / "package-lock.json"))["packages"].items():
        if place and not package.get("dev") and not package.get("optional") and not place.startswith(_NOT_FROM_NPM):
            name, version = place.rpartition("node_modules/")[2], package["version"]
            title = f"{name} {version} (source: https://www.npmjs.com/package/{name}/v/{version})"
            notices.append((title, _license_in(WEB / place)))
    if with_python:
        mozilla = _read(runtime / "micropip-LICENSE")
        notices.append(("Pyodide (source: https://github.com/pyodide/pyodide)", mozilla))
        notices.append(("micropip (source: https://github.com/pyodide/micropip)", mozilla))
        notices += [(f"{path.stem}, within Pyodide", _read(path)) for path in sorted((WEB / "licenses").glob("*.txt"))]

    covered: dict[str, list[str]] = {}
    for title, text in notices:
        covered.setdefault(text.strip(), []).append(title)
    return "\n".join("\n".join([_RULE, *titles, _RULE, "", text, ""]) for text, titles in covered.items())


def _license_in(folder: Path) -> str:
    for path in sorted(folder.iterdir()):
        if path.name.lower().startswith(("license", "licence", "copying")):
            return _read(path)
    raise BuildError(f"{folder} holds no licence, so it cannot be bundled.")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")
