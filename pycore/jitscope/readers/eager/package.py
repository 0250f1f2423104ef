"""Finds the files that a model's source imports. Nothing outside its own package is ever opened."""

from __future__ import annotations

import os
from typing import Final

from jitscope.diagnostics import Error, Source
from jitscope.formats.bytes.text import decode_source

MOST_FILES: Final = 500
MOST_BYTES: Final = 8 << 20
"""Of all imported files together."""


class Package:
    """The folder of a file, and the folders above it for as long as they hold an `__init__.py`."""

    def __init__(self, path: str | None) -> None:
        self._root = os.path.dirname(os.path.realpath(path)) if path else None
        self._parts: list[str] = []
        self._files = self._bytes = 0
        self._beside = os.path.dirname(path or "")
        while self._root and _is_package(self._root) and _is_package(parent := os.path.dirname(self._root)):
            if parent == self._root:
                break
            self._parts.insert(0, os.path.basename(self._root))
            self._root = parent
        self._name = os.path.basename(self._root or "")
        stem = os.path.splitext(os.path.basename(path or "model"))[0].replace(".", "_")
        self.main = ".".join([self._name, *self._parts, stem] if self._root and _is_package(self._root) else [stem])
        """The module name of the file itself."""

    def find(self, module: str) -> tuple[Source | None, bool] | None:
        """A module's text and whether it is a package. The root may be named, as it is from outside, or left out."""
        parts = module.split(".") if module else []
        if self._root is None or not all([part.isidentifier() for part in parts[1:]]) or len(module) > 1000:
            return None
        for inner in [parts[1:]] * (parts[:1] == [self._name]) + [parts] * all([p.isidentifier() for p in parts[:1]]):
            base = os.path.join(self._root, *inner)
            if inner and self._holds(f"{base}.py"):
                return self._read(f"{base}.py"), False
            if self._holds(initializer := os.path.join(base, "__init__.py")):
                return self._read(initializer), True
            if os.path.isdir(base) and not (self._holds(os.path.join(base, f"{module}.py")) and not inner):
                return None, True
        return None

    def _holds(self, path: str) -> bool:
        return os.path.isfile(path) and os.path.realpath(path).startswith(os.path.join(self._root or "", ""))

    def _read(self, path: str) -> Source:
        try:
            with open(path, "rb") as file:
                data = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise Error(f"cannot read {path}: {error.strerror}") from None
        self._files, self._bytes = self._files + 1, self._bytes + len(data)
        if self._files > MOST_FILES or self._bytes > MOST_BYTES:
            raise Error(f"the imported files exceed the limit of {MOST_FILES} files or {MOST_BYTES >> 20} MiB")
        name = os.path.relpath(path, os.path.join(self._root or "", *self._parts))
        text = decode_source(data).replace("\r\n", "\n").replace("\r", "\n")
        return Source(os.path.normpath(os.path.join(self._beside, name)), text)


def _is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))
