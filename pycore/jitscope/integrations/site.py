"""Copies the site into a folder that may hold other things, or an earlier release."""

from __future__ import annotations

import re
from pathlib import Path

from jitscope.diagnostics import Error
from jitscope.integrations.files import site_files, write_atomically

_MARK = b'<meta name="jitscope-release"'


def write_site(folder: Path) -> None:
    files = site_files()
    if folder.exists() and not folder.is_dir():
        raise Error(f"{folder} is a file, not a folder. For one file, use --single-file.")
    is_ours = _MARK in _read(folder / "index.html") or _MARK in _read(folder / "embed.html")
    if not is_ours:
        for name, path in files.items():
            if (folder / name).exists() and _read(folder / name) != path.read_bytes():
                raise Error(f"{folder / name} is not jitscope's, and would be overwritten. Choose a folder of its own.")
    # The service worker of a release lists its assets. Nothing else in the folder is ours to remove.
    earlier = re.findall(r"assets/[\w.-]+", _read(folder / "sw.js").decode(errors="replace")) if is_ours else []

    # Assets, then pages, then the service worker: a visitor during the copy never finds a file missing.
    for name in sorted(files, key=lambda name: (not name.startswith("assets/"), name == "sw.js")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, files[name].read_bytes())
    for name in set(earlier) - set(files):
        (folder / name).unlink(missing_ok=True)


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
