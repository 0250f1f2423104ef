"""Files that are pickles one after another: `torch.save` before PyTorch 1.6, its tar era, and plain `pickle.dump`."""

from __future__ import annotations

from collections.abc import Callable
from itertools import accumulate, product
from struct import unpack
from typing import Any

from jitscope import dtypes, limits
from jitscope.diagnostics import Error, shorten
from jitscope.formats.bytes.blobs import Blob, InMemory, Part
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expect, reading, size_text
from jitscope.formats.pickle.builders import dtype_of
from jitscope.formats.pickle.objects import Global
from jitscope.formats.pickle.unpickle import PickleError, Unpickler
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.formats.torch.storages import parse_identifier

LOAD_FROM_BYTES = "torch.storage._load_from_bytes"
_FIRST_WINDOW = 1 << 19
_MOST_UNKNOWN_DTYPES = 3
_SMALL_PICKLE = 400
"""Headers, and what describes one storage, take about half of this."""


class Stream:
    """A place in a file. `globals` gathers what all of its pickles name."""

    def __init__(self, blob: Blob, name: str, globals_: dict[str, bool], *, is_nested: bool = False) -> None:
        self.blob = blob
        self.name = name
        self.place = 0
        self.globals = globals_
        self._is_nested = is_nested

    def unpickle(self, persistent: Callable[[Any], object] | None = None, *, is_large: bool = False) -> Any:
        """A pickle does not state its length, so this reads more of the file for as long as it falls short."""
        left = self.blob.size - self.place
        limit = limits.RECORD_BYTES if is_large and not self._is_nested else _SMALL_PICKLE
        window = min(limit, _FIRST_WINDOW)
        while True:
            reader = Unpickler(self.name, persistent)
            reader.globals = self.globals
            if not self._is_nested:
                allow_pickled_storages(reader)
            try:
                value = reader.load(self.blob.read(self.place, min(window, left)))
            except PickleError as error:
                if not error.is_truncated or window >= left:
                    raise
                if window >= limit:
                    problem = f"holds a pickle larger than the limit of {size_text(limit)}"
                    raise PickleError(f"{self.name} {problem}", self.globals) from None
                window = min(16 * window, limit)
            else:
                self.place += reader.end
                return value

    def take(self, size: int) -> Blob:
        part = Part(self.blob, self.place, size)
        self.place += size
        return part

    def integers(self, count: int) -> tuple[int, ...]:
        return unpack(f"<{count}q", self.take(8 * count).head(8 * count))


def allow_pickled_storages(reader: Unpickler) -> None:
    """Outside `torch.save`, a storage is pickled as a whole file of the old format."""

    def load(reader: Unpickler, args: tuple[Any, ...]) -> object:
        data = reader.spend(expect(args[0], bytes))
        value = read_old(Stream(InMemory(data), "a pickle within it", reader.globals, is_nested=True))
        reader.spend(range(min(len(data), _SMALL_PICKLE)))
        return value if isinstance(value, Storage) else NotImplemented

    reader.builders = {**reader.builders, LOAD_FROM_BYTES: load}


class _DeferredBlob(Blob):
    """A storage whose size the pickle states, and whose place is known only once the pickle has ended."""

    __slots__ = ("content",)

    def __init__(self, size: int) -> None:
        self.size = size
        self.content: Blob = InMemory(b"")

    def _read(self, offset: int, count: int) -> bytes:
        return self.content.read(offset, count)


def read_old(stream: Stream) -> Any:
    """A magic number, a version, facts about the system, the value, its storages' keys, then the storages."""
    with reading(stream.name):
        for _ in range(3):
            stream.unpickle()
        start = stream.place
        value, storages = _read_value(stream, {})
        if any([storage.dtype.number < 0 for storage in storages]):
            widths = _unknown_widths(stream, storages)
            stream.place = start
            value, storages = _read_value(stream, widths)
        for storage in storages:
            stream.take(8)  # The count again. Checking it would cost a read for each storage.
            if isinstance(storage.data, _DeferredBlob):
                storage.data.content = stream.take(storage.data.size)
    return value


def _read_value(stream: Stream, widths: dict[str, int]) -> tuple[Any, list[Storage]]:
    """The value, and its storages in the order of their data. An unknown dtype is a byte wide unless in `widths`."""
    storages: dict[str, Storage] = {}

    def resolve(identifier: Any) -> object:
        identifier = parse_identifier(identifier)
        if identifier[0] == "module":
            return expect(identifier[1], Global)
        _, type_, key, device, count, *view = identifier[:6]
        dtype = dtype_of(type_, (0, 0))
        if dtype.number < 0:
            dtype = dtypes.unknown(dtype.name, widths.get(dtype.name, 1), 1)
        if expect(key, str) not in storages:
            data = None if device == "meta" else _DeferredBlob(expect(count, int) * dtype.size)
            storages[key] = Storage(f"storage {key[:100]}", data, dtype, expect(device, str)[:100])
        return _view(storages[key], *view[0][1:]) if view and view[0] else storages[key]

    value = stream.unpickle(resolve, is_large=True)
    listed = [storages.pop(expect(key, str)) for key in stream.unpickle(is_large=True)]
    if any([storage.data for storage in storages.values()]):
        raise Error(f"{stream.name} is incomplete: it lacks the data of {len(storages):,} storages")
    return value, listed


def _unknown_widths(stream: Stream, storages: list[Storage]) -> dict[str, int]:
    """The file states counts and no widths. The right ones make the storages end with it, each after its count."""
    counts = [storage.data.size // storage.dtype.size if storage.data else 0 for storage in storages]
    pairs = list(zip([storage.dtype for storage in storages], counts, strict=True))
    names = sorted({dtype.name for dtype, count in pairs if count and dtype.number < 0})
    fitting = []
    for chosen in product((1, 2, 4, 8), repeat=len(names)) if len(names) <= _MOST_UNKNOWN_DTYPES else ():
        widths = dict(zip(names, chosen, strict=True))
        sizes = [8 + count * widths.get(dtype.name, dtype.size) for dtype, count in pairs]
        *places, end = accumulate(sizes, initial=stream.place)
        if end == stream.blob.size and [unpack("<q", stream.blob.read(at, 8))[0] for at in places] == counts:
            fitting.append(widths)
    if len(fitting) != 1:
        raise Error(
            f"jitscope does not know the dtype {shorten(', '.join(names))}, and the length of {stream.name} does not "
            "settle its width, which is needed to find the other tensors. If the file is whole, save it again in "
            "the zip format of PyTorch 1.6 and later"
        )
    return fitting[0]


def _view(storage: Storage, offset: int, count: int) -> Storage:
    size = storage.dtype.size
    data = Part(expect(storage.data, Blob), expect(offset, int) * size, expect(count, int) * size)
    return Storage(storage.name, data, storage.dtype, storage.device)


def read_tar(folder: Folder, globals_: dict[str, bool]) -> Any:
    """The format of PyTorch 0.1: storages and tensors are numbered in members of their own."""
    known: dict[int, Any] = {}

    def resolve(identifier: Any) -> object:
        return expect(identifier[0], Global) if isinstance(identifier, tuple) else known[int(identifier)]

    def count_of(stream: Stream) -> range:
        count = expect(stream.unpickle(), int)
        if count > limits.BUNDLE_MEMBERS:
            raise Error(f"the checkpoint has more than the limit of {limits.BUNDLE_MEMBERS:,} {stream.name}")
        return range(count)

    with reading("the checkpoint"):
        stream = Stream(folder.blob("storages"), "storages", globals_)
        for _ in count_of(stream):
            key, device, type_ = stream.unpickle()
            dtype = dtype_of(type_)
            data = stream.take(stream.integers(1)[0] * dtype.size)
            known[expect(key, int)] = Storage(f"storage {key}", data, dtype, expect(device, str)[:100])
        for key, whole, offset, count in stream.unpickle(is_large=True):
            known[expect(key, int)] = _view(known[expect(whole, int)], offset, count)
        stream = Stream(folder.blob("tensors"), "tensors", globals_)
        for _ in count_of(stream):
            key, storage, _ = stream.unpickle()
            rank = min(stream.integers(1)[0] & 0xFFFFFFFF, limits.TENSOR_RANK + 1)
            shape, strides, (offset,) = stream.integers(rank), stream.integers(rank), stream.integers(1)
            # In PyTorch 0.1 a tensor with no dimensions is empty, and may have no storage.
            empty = Storage("an empty tensor", InMemory(b""), dtype_of(Global("float32")))
            source = empty if storage is None else expect(known[expect(storage, int)], Storage)
            known[expect(key, int)] = Tensor(source, shape or (0,), strides or (1,), offset)
        return Stream(folder.blob("pickle"), "pickle", globals_).unpickle(resolve, is_large=True)
