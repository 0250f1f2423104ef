"""A tar archive as a folder. `tarfile` reads its headers, within limits, and the members stay unread."""

from __future__ import annotations

import re
import tarfile
from collections.abc import Iterable
from typing import IO, cast

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, Part
from jitscope.formats.bytes.zip import Folder, missing
from jitscope.formats.guard import MalformedError, reading, size_text

_MEMBER_HEADER_BYTES = 1 << 16
_PAX_TYPES = (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_PAX_RECORD = re.compile(rb"(\d{1,9}) [^=]+=")
_LONG_NUMBER = re.compile(rb"(?<!\d)\d{100}")


def is_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
    except tarfile.HeaderError:
        return False
    return True


class _Headers:
    """The file that `tarfile` reads. On its own it would read a header of any size, and a chain of any length."""

    def __init__(self, file: Blob) -> None:
        self._file = file
        self._place = 0
        self._is_pax_next = False
        self.room = _MEMBER_HEADER_BYTES

    def tell(self) -> int:
        return self._place

    def seek(self, place: int) -> None:
        self._place = place

    def read(self, count: int) -> bytes:
        self.room -= count
        if self.room < 0:
            raise Error(f"a tar header takes more than the limit of {size_text(_MEMBER_HEADER_BYTES)}")
        if self._place == self._file.size and count == tarfile.BLOCKSIZE:
            return b""  # The blocks of zeros at the end may be left out.
        data = Part(self._file, self._place, count).head(count)
        self._place += count
        if self._is_pax_next:
            _check_pax(data)
        self._is_pax_next = not self._is_pax_next and data[156:157] in _PAX_TYPES
        return data


def _check_pax(data: bytes) -> None:
    """Before Python 3.11.10 and 3.12.6, `tarfile` takes quadratic time on overlapping records and on runs of digits."""
    if _LONG_NUMBER.search(data):
        raise MalformedError("a pax header has a run of 100 digits")
    place = 0
    while record := _PAX_RECORD.match(data, place):
        place += int(record[1])
        if place <= record.end():
            raise MalformedError("the records of a pax header overlap")
    if data[place : place + 1].strip(b"\0"):
        raise MalformedError("a pax header has a record with no length or key")


class Tar(Folder):
    def __init__(self, file: Blob) -> None:
        super().__init__()
        self._members: dict[str, Blob | None] = {}
        """None for a sparse member."""
        with reading("the tar archive"):
            try:
                self._index(file)
            except (tarfile.TarError, ValueError) as error:
                raise MalformedError(str(error)) from error

    def names(self) -> Iterable[str]:
        return self._members.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def blob(self, name: str) -> Blob:
        if name not in self._members:
            raise missing(name)
        blob = self._members[name]
        if blob is None:
            raise Error(f"{name} is stored as a sparse file, which jitscope does not read: unpack it first")
        return blob

    def _index(self, file: Blob) -> None:
        headers, room = _Headers(file), limits.NAME_BYTES
        archive = tarfile.TarFile(fileobj=cast("IO[bytes]", headers), encoding="utf-8", errors="backslashreplace")
        for _ in range(limits.BUNDLE_MEMBERS + 1):
            # Global headers would pile up, and be copied into every later member.
            archive.pax_headers = {}
            headers.room = _MEMBER_HEADER_BYTES
            member = archive.next()
            if member is None:
                # `tarfile` takes a damaged header for the end of the archive.
                if file.read(archive.offset, min(tarfile.BLOCKSIZE, file.size - archive.offset)).strip(b"\0"):
                    raise MalformedError(f"the header at byte {archive.offset} is not valid")
                return
            room -= max(0, _MEMBER_HEADER_BYTES - headers.room - tarfile.BLOCKSIZE)
            if room < 0:
                raise Error("the tar archive's headers are larger than the limit allows")
            if member.isfile():
                content = None if member.issparse() else Part(file, member.offset_data, member.size)
                self._members[member.name.removeprefix("./")] = content
        raise Error(f"the tar archive has more than the limit of {limits.BUNDLE_MEMBERS:,} members")
