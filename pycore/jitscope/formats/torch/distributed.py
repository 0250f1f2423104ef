"""`torch.distributed.checkpoint`: pickled metadata, and shards that are `torch.save` files one after another."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from itertools import combinations
from math import prod
from typing import Any, Final, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error, shorten
from jitscope.dtypes import DType
from jitscope.formats.bytes.blobs import Blob, Part
from jitscope.formats.bytes.directory import is_inside
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import MalformedError, expect, reading
from jitscope.formats.pickle.builders import dtype_of
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.shards import require
from jitscope.formats.tensors.streaming import value_bytes
from jitscope.formats.tensors.tensor import Storage, Tensor, contiguous_strides
from jitscope.formats.torch.streams import Stream

WHAT: Final = "the metadata of a torch.distributed.checkpoint"
_MOST_COMPARED: Final = 64


class _Place(NamedTuple):
    shard: str
    offset: int
    length: int


class Metadata:
    def __init__(self, files: list[Blob], globals_: dict[str, bool]) -> None:
        self._items: dict[str, dict[str, Any]] = {}
        self._paths: dict[str, tuple[object, ...]] = {}
        self._places: dict[str, dict[tuple[int, ...], _Place]] = {}
        """By an item's name, and then by where in it a chunk starts."""
        self._sizes: dict[tuple[str, tuple[int, ...]], tuple[int, ...]] = {}
        for file in files:
            saved = Stream(file, WHAT, globals_).unpickle(is_large=True)
            with reading(WHAT):
                self._add(_fields(saved))
        self.shards = sorted({place.shard for places in self._places.values() for place in places.values()})

    def _add(self, saved: dict[str, Any]) -> None:
        for name, item in saved["state_dict_metadata"].items():
            fields = self._items[expect(name, str)] = _fields(item)
            for chunk in map(_fields, fields.get("chunks", ())):
                self._sizes[name, _whole(chunk["offsets"])] = _whole(chunk["sizes"])
        if isinstance(saved.get("planner_data"), dict):
            self._paths.update(saved["planner_data"])
        for key, stored in saved["storage_data"].items():
            index, info = _fields(key), _fields(stored)
            if transforms := info.get("transform_descriptors"):
                raise Error(
                    f"this distributed checkpoint was saved through {shorten(expect(transforms[0], str))}, which "
                    "jitscope does not read. Convert it with torch.distributed.checkpoint.format_utils"
                )
            place = _Place(expect(info["relative_path"], str), *_whole((info["offset"], info["length"])))
            if not is_inside(place.shard):
                raise Error(f"{WHAT} names a file outside its folder: {shorten(place.shard)!r}")
            self._places.setdefault(index["fqn"], {})[_whole(index.get("offset") or ())] = place

    def read(self, folder: Folder, load: Callable[[Blob], object]) -> dict[object, object]:
        """The state dict as it was nested. `load` reads a `torch.save` file. A tensor's chunks are read on demand."""
        if self.shards:
            require(folder, self.shards, WHAT)
        blobs = {shard: folder.blob(shard) for shard in self.shards}
        root: dict[object, object] = {}
        made = {id(root)}
        recent: dict[_Chunk, Tensor | bytes] = {}
        with reading(WHAT):
            for name, fields in self._items.items():
                parts = {start: _part(blobs, place) for start, place in self._places.get(name, {}).items()}
                if "size" in fields:
                    chunks = [_Chunk(start, self._sizes[name, start], part) for start, part in parts.items()]
                    value: object = _tensor(name, fields, chunks, load, recent, folder.warnings)
                else:
                    value = load(parts[()])
                *above, last = self._paths.get(name) or (name,)
                if len(above) >= limits.NESTING:
                    raise Error(f"{WHAT} is nested deeper than the limit of {limits.NESTING}")
                holder = root
                for key in above:
                    if key not in holder:
                        holder[key] = {}
                        made.add(id(holder[key]))
                    if id(holder[key]) not in made:
                        raise MalformedError(f"{name} lies inside another item")
                    holder = expect(holder[key], dict)
                holder[last] = value
        return root


def _fields(value: object) -> dict[str, Any]:
    return expect(expect(value, PickledObject).state or {}, dict)


def _whole(numbers: Any) -> tuple[int, ...]:
    if not all([type(number) is int and number >= 0 for number in numbers]):
        raise MalformedError("a size or an offset is not a whole number")
    return tuple(numbers)


def _part(blobs: dict[str, Blob], place: _Place) -> Blob:
    try:
        return Part(blobs[place.shard], place.offset, place.length)
    except Error as error:
        raise Error(f"{place.shard}: {error}") from None


class _Chunk(NamedTuple):
    start: tuple[int, ...]
    shape: tuple[int, ...]
    file: Blob

    def overlaps(self, other: _Chunk) -> bool:
        sides = zip(self.start, self.shape, other.start, other.shape, strict=True)
        return all([a < b + n and b < a + m for a, m, b, n in sides])


def _tensor(
    name: str,
    fields: dict[str, Any],
    chunks: list[_Chunk],
    load: Callable[[Blob], object],
    recent: dict[_Chunk, Tensor | bytes],
    warnings: list[str],
) -> Tensor:
    properties = expect(fields["properties"], PickledObject).state
    dtype = dtype_of(properties["dtype"] if isinstance(properties, dict) else expect(properties, tuple)[0])
    shape, chunks = _whole(fields["size"]), [chunk for chunk in chunks if prod(chunk.shape)]
    for chunk in chunks:
        if any([start + size > whole for start, size, whole in zip(chunk.start, chunk.shape, shape, strict=True)]):
            raise MalformedError(f"a chunk of {name} lies outside it")
        if dtype.nbytes(prod(chunk.shape)) > chunk.file.size + limits.REPEATED_VALUES:
            raise MalformedError(f"a chunk of {name} is larger than its place in the shard")
    if len(chunks) <= _MOST_COMPARED and any([a.overlaps(b) for a, b in combinations(chunks, 2)]):
        raise MalformedError(f"the chunks of {name} overlap")
    is_whole = sum([prod(chunk.shape) for chunk in chunks]) == prod(shape)
    if not is_whole:
        warnings.append(f"the checkpoint holds only a part of {shorten(name)}, so its values cannot be read")
    data = _Assembled(shape, dtype, chunks, load, recent) if is_whole else None
    return Tensor(Storage(name[:200], data, dtype), shape)


class _Assembled(Blob):
    """The row-major bytes of a tensor that is stored as rectangular chunks."""

    __slots__ = ("_chunks", "_dtype", "_load", "_recent", "_shape")

    def __init__(
        self,
        shape: tuple[int, ...],
        dtype: DType,
        chunks: list[_Chunk],
        load: Callable[[Blob], object],
        recent: dict[_Chunk, Tensor | bytes],
    ) -> None:
        self.size = prod(shape) * dtype.size
        self._shape, self._dtype, self._chunks, self._load = shape, dtype, chunks, load
        self._recent = recent
        """The opened chunks of the tensor that was read last, shared by all of a checkpoint's tensors."""

    def _read(self, offset: int, count: int) -> bytes:
        width = self._dtype.size
        first, end = offset // width, -(-(offset + count) // width)
        data = bytearray((end - first) * width)
        if self._recent and next(iter(self._recent)) not in self._chunks:
            self._recent.clear()
        if sum([self._fill(data, chunk, first, end) for chunk in self._chunks]) != end - first:
            raise Error(f"{WHAT} is damaged: the chunks of a tensor overlap")
        return bytes(data[offset % width :][:count])

    def _fill(self, data: bytearray, chunk: _Chunk, first: int, end: int) -> int:
        """Copies the chunk's share of the elements from `first` to `end`, and returns how many they are."""
        strides, width = contiguous_strides(self._shape), self._dtype.size
        split = max([axis for axis, size in enumerate(chunk.shape) if size != self._shape[axis]], default=0)
        run, runs = prod(chunk.shape[split:]), range(prod(chunk.shape[:split]))
        base = sum([start * stride for start, stride in zip(chunk.start, strides, strict=True)])

        def place_of(number: int) -> int:
            place = base
            for axis in reversed(range(split)):
                number, index = divmod(number, chunk.shape[axis])
                place += index * strides[axis]
            return place

        wanted = runs[bisect_left(runs, first - run + 1, key=place_of) : bisect_left(runs, end, key=place_of)]
        if not wanted:
            return 0
        low = wanted[0] * run + max(0, first - place_of(wanted[0]))
        high = wanted[-1] * run + min(run, end - place_of(wanted[-1]))
        stored, at = self._elements(chunk, low, high), 0
        for place in map(place_of, wanted):
            start, stop = (max(place, first) - first) * width, (min(place + run, end) - first) * width
            data[start:stop] = stored[at : at + stop - start]
            at += stop - start
        return high - low

    def _elements(self, chunk: _Chunk, low: int, high: int) -> bytes:
        if chunk not in self._recent:
            saved = self._load(chunk.file)
            if not isinstance(saved, Tensor) or (saved.shape, saved.dtype) != (chunk.shape, self._dtype.name):
                raise Error("a shard does not hold what the metadata says: they may come from different checkpoints")
            is_plain = saved.layout == "strided" and not (saved.is_conjugate or saved.is_negative or saved.quantization)
            is_in_order = is_plain and saved.strides == contiguous_strides(saved.shape)
            if saved.quantization is not None:
                raise Error("jitscope cannot read the quantized tensors of a distributed checkpoint")
            self._recent[chunk] = saved if is_in_order else b"".join(value_bytes(saved))
        held, width = self._recent[chunk], self._dtype.size
        return (
            held[low * width : high * width]
            if isinstance(held, bytes)
            else held.elements(held.offset + low, high - low)
        )
