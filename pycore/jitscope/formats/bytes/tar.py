"""A tar reader that reads only the headers: ustar, with the long names and large sizes of pax and GNU."""

from __future__ import annotations

from collections.abc import Iterable

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, Part
from jitscope.formats.bytes.zip import Folder, missing
from jitscope.formats.guard import reading

BLOCK = 512
_LONGEST_EXTENSION = 1 << 16


def is_tar(head: bytes) -> bool:
    """Whether the first block is a header with the right checksum."""
    stated = head[148:156].strip(b"\0 ")
    return len(head) >= BLOCK and stated.lstrip(b"0") == b"%o" % sum(head[:148] + b" " * 8 + head[156:BLOCK])


class Tar(Folder):
    def __init__(self, file: Blob) -> None:
        super().__init__()
        self._members: dict[str, Blob] = {}
        with reading("the tar archive"):
            self._index(file)

    def names(self) -> Iterable[str]:
        return self._members.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def blob(self, name: str) -> Blob:
        if name not in self._members:
            raise missing(name)
        return self._members[name]

    def _index(self, file: Blob) -> None:
        place, room = 0, limits.NAME_BYTES
        overrides: dict[bytes, bytes] = {}
        for _ in range(limits.BUNDLE_MEMBERS):
            header = Part(file, place, BLOCK).head(BLOCK) if place < file.size else b""
            if not header.strip(b"\0"):
                return
            if not is_tar(header):
                raise ValueError(f"the header at byte {place} has a wrong checksum")
            kind = header[156:157]
            size = int(overrides[b"size"]) if b"size" in overrides else _number(header[124:136])
            content = Part(file, place + BLOCK, size)
            place += BLOCK + -(-size // BLOCK) * BLOCK
            if kind in b"xL":
                text = content.whole("a tar header", _LONGEST_EXTENSION)
                room -= len(text)
                if room < 0:
                    raise Error("the tar archive's headers are larger than the limit allows")
                overrides |= _pax_fields(text) if kind == b"x" else {b"path": text.rstrip(b"\0")}
                continue
            name = (overrides.get(b"path") or _name(header)).decode(errors="replace").removeprefix("./")
            if kind in b"0\x007":
                self._members[name] = content
            overrides = {}
        raise Error(f"the tar archive has more than the limit of {limits.BUNDLE_MEMBERS:,} members")


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    folder = header[345:500].partition(b"\0")[0] if header[257:263] == b"ustar\0" else b""
    return folder + b"/" + name if folder else name


def _number(field: bytes) -> int:
    return int.from_bytes(field[1:], "big") if field[0] == 0x80 else int(field.strip(b"\0 ") or b"0", 8)


def _pax_fields(text: bytes) -> dict[bytes, bytes]:
    """Each line is its own length, a space, and `key=value`."""
    fields = {}
    for key in (b"path", b"size"):
        _, found, rest = text.partition(b" " + key + b"=")
        if found:
            fields[key] = rest.partition(b"\n")[0]
    return fields
