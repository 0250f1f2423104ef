"""A zip reader that reads only the directory on opening, and of each entry only its name.

`zipfile` refuses what PyTorch's C++ API saves under a file name that is not UTF-8, as names on Windows are: the name
goes into every entry, flagged as UTF-8. docs/formats.md also gives what its directory would cost.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from struct import Struct, unpack_from
from zlib import crc32

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, InMemory, Part
from jitscope.formats.bytes.inflate import Inflated, inflate, inflate_start
from jitscope.formats.guard import MalformedError, reading, size_text

_END = Struct("<12xIIH")
_END64 = Struct("<4s36xQQ")
_LENGTHS = Struct("<I24xHHH")
_ENTRY = Struct("<8xHH4xIIIHH10xI")
_LOCAL = Struct("<4s22xHH")
_ENTRY_MAGIC = 0x02014B50
_ENTRY_SIZE = 46
_IN_ZIP64 = 0xFFFFFFFF
_STORED, _DEFLATED = 0, 8
_OTHER_METHODS = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "xz", 98: "PPMd"}
_KEPT_OPEN = 4
_SMALL = 1 << 20
_SMALL_HEAD = 1 << 12
_IN_A_ROW = (
    "this file is several archives in a row, as one shard (.distcp) of a torch.distributed.checkpoint is. "
    "It is only a part, and the names of its tensors are in the .metadata beside it: open the whole folder"
)


class Folder:
    """Named records. Names use `/`, whatever system wrote them, and directories are left out."""

    def __init__(self) -> None:
        self._log: list[list[str]] = [[]]
        """A cell that subfolders share, so that `send_warnings_to` redirects their warnings too."""

    @property
    def warnings(self) -> list[str]:
        return self._log[0]

    def send_warnings_to(self, warnings: list[str]) -> None:
        self._log[0] = warnings

    def names(self) -> Iterable[str]:
        raise NotImplementedError

    def __contains__(self, name: str) -> bool:
        raise NotImplementedError

    def blob(self, name: str) -> Blob:
        """A record, unread. Its `size` costs nothing."""
        raise NotImplementedError

    def read(self, name: str, limit: int = limits.RECORD_BYTES) -> bytes:
        blob = self.blob(name)
        data = blob.whole(name, limit)
        # PyTorch does not compare checksums, and can be told to write zeros for them.
        if isinstance(blob, ZipMember) and blob.checksum and crc32(data) != blob.checksum:
            warning = f"{name} does not match its checksum: it was damaged or edited after it was saved"
            if warning not in self.warnings[-100:]:
                self.warnings.append(warning)
        return data

    def in_stored_order(self, names: list[str]) -> list[str]:
        """Reading in this order never goes back, which is costly inside compressed data."""
        return names

    def lookalikes(self) -> list[tuple[str, Blob]]:
        """The records that share a name but for its case, which PyTorch ignores."""
        return []

    def within(self, prefix: str) -> Folder:
        """The records whose names begin with `prefix`, without it."""
        return _Subfolder(self, prefix) if prefix else self


class _Subfolder(Folder):
    def __init__(self, parent: Folder, prefix: str) -> None:
        self._log = parent._log
        self._parent = parent
        self._prefix = prefix

    def names(self) -> Iterable[str]:
        prefix, skip = self._prefix, len(self._prefix)
        return [name[skip:] for name in self._parent.names() if name.startswith(prefix)]

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._parent

    def blob(self, name: str) -> Blob:
        whole_name = self._prefix + name
        if whole_name not in self._parent:
            raise missing(name)
        return self._parent.blob(whole_name)

    def lookalikes(self) -> list[tuple[str, Blob]]:
        prefix, skip = self._prefix.lower(), len(self._prefix)
        return [(name[skip:], blob) for name, blob in self._parent.lookalikes() if name.lower().startswith(prefix)]


def missing(name: str) -> Error:
    return Error(f"the archive is incomplete: it has no record {name[:200]}")


class Zip(Folder):
    def __init__(self, file: Blob) -> None:
        super().__init__()
        self._file = file
        self._opened: dict[int, Blob] = {}
        self._shadowed: list[tuple[str, int]] = []
        with reading("the zip directory"):
            start, size = _find_directory(file)
            self._directory = Part(file, start, size).whole("the zip directory", limits.RECORD_BYTES)
            self._places = self._index()

    def names(self) -> Iterable[str]:
        return self._places.keys()

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def blob(self, name: str) -> Blob:
        place = self._places.get(name)
        if place is None:
            raise missing(name)
        return self._member(name, place)

    def lookalikes(self) -> list[tuple[str, Blob]]:
        if not self._shadowed and len({name.lower() for name in self._places}) == len(self._places):
            return []
        records = [*self._shadowed, *self._places.items()]
        counts = Counter([name.lower() for name, _ in records])
        return [(name, self._member(name, place)) for name, place in records if counts[name.lower()] > 1]

    def _member(self, name: str, place: int) -> Blob:
        flags, method, checksum, packed, size, name_size, extra_size, offset = _ENTRY.unpack_from(
            self._directory, place
        )
        if _IN_ZIP64 in (size, packed, offset):
            start = place + _ENTRY_SIZE + name_size
            size, packed, offset = _widen([size, packed, offset], self._directory[start : start + extra_size])
        if flags & 1:
            raise Error(f"{name} is encrypted: unzip it with its password first")
        if method not in (_STORED, _DEFLATED):
            method_name = _OTHER_METHODS.get(method, f"method {method}")
            raise Error(f"{name} is compressed with {method_name}, which jitscope does not read: unzip it first")
        # Deflate shrinks nothing by more than 1,032 to 1.
        if packed > self._file.size or size > (packed if method == _STORED else packed * 1032):
            raise Error(f"{name} is damaged: it claims {size_text(size)}, more than the archive holds")
        return ZipMember(self._file, name, offset, size, packed if method else None, checksum, self._opened)

    def in_stored_order(self, names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: _ENTRY.unpack_from(self._directory, self._places[name])[-1])

    def _index(self) -> dict[str, int]:
        places: dict[str, int] = {}
        directory, place, lengths = self._directory, 0, _LENGTHS.unpack_from
        last = len(directory) - _ENTRY_SIZE
        for _ in range(limits.ZIP_ENTRIES + 1):
            if place > last:
                return places
            magic, name_size, extra_size, comment_size = lengths(directory, place)
            if magic != _ENTRY_MAGIC:
                raise MalformedError("an entry has no signature")
            end = place + _ENTRY_SIZE + name_size
            name = directory[place + _ENTRY_SIZE : end].replace(b"\\", b"/").decode("utf-8", "backslashreplace")
            if name[-1:] != "/":
                if name in places:
                    self._shadowed.append((name, places[name]))
                if name in places and len(self.warnings) < 10:
                    self.warnings.append(f"the archive holds {name} twice: PyTorch may read the other one")
                places[name] = place
            place = end + extra_size + comment_size
        raise Error(f"the archive has more than the limit of {limits.ZIP_ENTRIES:,} entries")


class ZipMember(Blob):
    """A record of a zip. Its local header, which says where the data starts, is read with the first data."""

    __slots__ = ("_file", "_header", "_name", "_opened", "checksum", "packed_size")

    def __init__(
        self,
        file: Blob,
        name: str,
        header: int,
        size: int,
        packed_size: int | None,
        checksum: int,
        opened: dict[int, Blob],
    ) -> None:
        self.size = size
        self.packed_size = packed_size
        """None unless the record is deflated."""
        self.checksum = checksum
        self._file = file
        self._name = name
        self._header = header
        self._opened = opened
        """The zip's LRU cache of partly read members, by header offset: small, as each holds inflated pages."""

    def _read(self, offset: int, count: int) -> bytes:
        content = self._opened.pop(self._header, None) or self._open()
        if count < self.size:
            self._opened[self._header] = content
            for header in list(self._opened)[:-_KEPT_OPEN]:
                self._opened.pop(header, None)
        return content.read(offset, count)

    def head(self, count: int) -> bytes:
        count = min(count, self.size)
        if self.packed_size is None or count > _SMALL_HEAD:
            return self.read(0, count)
        packed = self._file.read(self._start(), min(self.packed_size, 2 * _SMALL_HEAD))
        start = inflate_start(packed, count, self._name) if count else b""
        return start if len(start) == count else self.read(0, count)

    def _start(self) -> int:
        magic, name_size, extra_size = _LOCAL.unpack(self._file.read(self._header, _LOCAL.size))
        if magic != b"PK\x03\x04":
            raise Error(f"the archive is damaged: {self._name} is not where the directory says")
        return int(self._header + _LOCAL.size + name_size + extra_size)

    def _open(self) -> Blob:
        start = self._start()
        if self.packed_size is None:
            return Part(self._file, start, self.size)
        if max(self.size, self.packed_size) <= _SMALL:
            return InMemory(inflate(self._file.read(start, self.packed_size), self.size, self._name))
        return Inflated(Part(self._file, start, self.packed_size), self.size, self._name)


def _find_directory(file: Blob) -> tuple[int, int]:
    """Its start and size."""
    for reach in (1 << 10, (1 << 16) + 128):
        base = max(0, file.size - reach)
        tail = file.read(base, file.size - base)
        at = tail.rfind(b"PK\x05\x06", 0, len(tail) - _END.size + 4)
        if at >= 0:
            break
    else:
        raise _truncated(file)
    size, start, comment_size = _END.unpack_from(tail, at)
    end = base + at
    if end >= 76 and file.read(end - 20, 4) == b"PK\x06\x07":
        magic, size64, start64 = _END64.unpack(file.read(end - 76, _END64.size))
        if magic == b"PK\x06\x06":
            size, start, end = size64, start64, end - 76
    if _follows_another(file, end - size - start):
        raise Error(_IN_A_ROW)
    if start + size <= end and (size == 0 or file.read(start, 4) == b"PK\x01\x02"):
        return start, size
    if base + at + _END.size + comment_size < file.size or (
        end > size + start and file.read(end - size - start, 2) == b"PK"
    ):
        raise _truncated(file)  # This end record belongs to a zip stored inside the file.
    if start + size > end:
        raise Error("the zip archive is incomplete: bytes are missing from its start or middle")
    raise MalformedError("it is not where the end of the file says. Was the file transferred as text?")


def _follows_another(file: Blob, start: int) -> bool:
    """Whether one zip ends at `start` and the next begins."""
    seam = file.read(start - _END.size, _END.size + 4) if start >= _END.size else b""
    return seam.startswith(b"PK\x05\x06") and seam.endswith(b"PK\x03\x04")


def _truncated(file: Blob) -> Error:
    return Error(
        f"the file is truncated: it starts as a zip archive but ends after {file.size:,} bytes with no directory. "
        "The download or copy is probably incomplete"
    )


def _widen(fields: list[int], extra: bytes) -> list[int]:
    """Replaces each field that overflowed 32 bits by its zip64 value."""
    place, count = 0, fields.count(_IN_ZIP64)
    while place + 4 + 8 * count <= len(extra):
        tag, size = unpack_from("<HH", extra, place)
        place += 4
        if tag == 1:
            wide = list(unpack_from(f"<{count}Q", extra, place))
            return [wide.pop(0) if field == _IN_ZIP64 else field for field in fields]
        place += size
    raise Error("the zip directory is damaged: an entry lacks its zip64 sizes")
