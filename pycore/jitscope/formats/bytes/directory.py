"""A folder on disk, with the interface of an archive."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from typing import Final

from jitscope import limits
from jitscope.diagnostics import Error, shorten
from jitscope.formats.bytes.blobs import Blob, open_blob
from jitscope.formats.bytes.zip import Folder

_KEPT_OPEN: Final = 16


def is_inside(name: str) -> bool:
    """Whether a name that comes from a file stays within its folder, on every system."""
    return not ({"", ".", ".."} & set(name.split("/")) or {"\\", ":", "\0"} & set(name))


class Directory(Folder):
    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = os.path.abspath(path)
        self._opened: dict[str, Blob] = {}

    def names(self) -> Iterable[str]:
        return self._names

    def top_names(self) -> list[str]:
        return self._list(1)

    @cached_property
    def _names(self) -> list[str]:
        return self._list(limits.FOLDER_DEPTH)

    def _list(self, depth: int) -> list[str]:
        """Hidden folders, such as `.git`, are left out."""
        names: list[str] = []
        pending, room = [""], limits.BUNDLE_MEMBERS
        for prefix in pending:
            try:
                with os.scandir(os.path.join(self.path, prefix)) as entries:
                    for entry in entries:
                        if (room := room - 1) < 0:
                            raise Error(f"the folder has more than the limit of {limits.BUNDLE_MEMBERS:,} files")
                        if os.path.isfile(entry):
                            names.append(prefix + entry.name)
                        elif os.path.isdir(entry) and entry.name[0] != "." and prefix.count("/") + 1 < depth:
                            pending.append(f"{prefix}{entry.name}/")
            except OSError as error:
                if not prefix:
                    raise Error(f"cannot read the folder: {error.strerror}") from error
                self.warnings.append(f"skipped {prefix}: {error.strerror}")
        return sorted(names)

    def __contains__(self, name: str) -> bool:
        return os.path.isfile(os.path.join(self.path, name))

    def blob(self, name: str) -> Blob:
        if name not in self:
            raise Error(f"the folder has no file {shorten(name)}")
        return _Member(os.path.join(self.path, name), self._opened)


class _Member(Blob):
    """Only a few files are open at a time, since a checkpoint may have more shards than a process may open."""

    __slots__ = ("_opened", "_path", "_stamp")

    def __init__(self, path: str, opened: dict[str, Blob]) -> None:
        self._path = path
        self._opened = opened
        self._stamp = self._read_stamp()
        self.size = self._stamp[0]

    def _read_stamp(self) -> tuple[int, int]:
        try:
            status = os.stat(self._path)
        except OSError as error:
            raise Error(f"cannot read {os.path.basename(self._path)}: {error.strerror}") from error
        return status.st_size, status.st_mtime_ns

    def _read(self, offset: int, count: int) -> bytes:
        file = self._opened.pop(self._path, None)
        if file is None:
            if self._read_stamp() != self._stamp:
                raise Error(f"{os.path.basename(self._path)} has changed since it was opened: open it again")
            file = open_blob(self._path)
        self._opened[self._path] = file
        for path in list(self._opened)[:-_KEPT_OPEN]:
            self._opened.pop(path, None)
        return file.read(offset, count)
