"""Mobile flatbuffers (`PTMF`). Those that `torch.jit.save_jit_module_to_flatbuffer` writes carry saved code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from struct import calcsize, unpack
from typing import Any

from jitscope import dtypes, limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob, Part
from jitscope.formats.guard import MalformedError, expect, reading
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.pickle.structure import check_structure
from jitscope.formats.tensors.tensor import Quantization, Storage, Tensor
from jitscope.formats.torch.script import ScriptArchive, root_object
from jitscope.ir.values import Device

_WHAT = "the flatbuffer"
# The fields of the root table, by slot.
_BYTECODE_VERSION, _EXTRA_FILES, _STATE, _VALUES = 0, 1, 3, 4
_STORAGES, _TYPES, _SOURCES, _CONSTANTS, _VERSION = range(6, 11)
# The members of the union of values.
_INT, _BOOL, _DOUBLE, _COMPLEX, _TENSOR, _STRING, _LIST, _TUPLE, _DICT, _OBJECT = range(1, 11)
_INTS, _DOUBLES, _BOOLS, _DEVICE, _ENUM, _FUNCTION = range(11, 17)
_SCALARS = {_INT: "q", _BOOL: "?", _DOUBLE: "d"}
_PLAIN_LISTS = {_INTS: "q", _DOUBLES: "d", _BOOLS: "?"}
_CLASS_WITH_FIELDS = 1


class _Buffer:
    """Offsets may overlap, so that a small file reads as a huge one. Every read is charged for."""

    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        self._room = limits.PICKLE_STEPS

    def numbers(self, place: int, code: str, count: int = 1) -> tuple[Any, ...]:
        self._spend(count + 4)
        return unpack(f"<{count}{code}", self.blob.read(place, count * calcsize(code)))

    def text(self, part: Blob) -> str:
        self._spend(part.size // 16)
        return part.whole("a string", limits.CODE_BYTES).decode(errors="replace")

    def follow(self, place: int) -> int:
        return place + int(self.numbers(place, "I")[0])

    def _spend(self, count: int) -> None:
        self._room -= count
        if self._room < 0:
            raise Error(f"{_WHAT} takes more than the limit of {limits.PICKLE_STEPS:,} steps to read")


class _Table:
    """Fields are found by slot number. One that is left out has its default: zero, or empty."""

    def __init__(self, buffer: _Buffer, place: int) -> None:
        self._buffer = buffer
        self._place = place
        layout = place - buffer.numbers(place, "i")[0]
        self._offsets = buffer.numbers(layout + 4, "H", min(16, max(0, buffer.numbers(layout, "H")[0] // 2 - 2)))

    def _field(self, slot: int) -> int | None:
        return self._place + self._offsets[slot] if slot < len(self._offsets) and self._offsets[slot] else None

    def number(self, slot: int, code: str = "I") -> Any:
        field = self._field(slot)
        return 0 if field is None else self._buffer.numbers(field, code)[0]

    def target(self, slot: int) -> int | None:
        field = self._field(slot)
        return None if field is None else self._buffer.follow(field)

    def table(self, slot: int) -> _Table | None:
        place = self.target(slot)
        return None if place is None else _Table(self._buffer, place)

    def _vector(self, slot: int) -> tuple[int, int]:
        place = self.target(slot)
        return (0, 0) if place is None else (place + 4, self._buffer.numbers(place, "I")[0])

    def numbers(self, slot: int, code: str = "I") -> tuple[Any, ...]:
        start, count = self._vector(slot)
        return self._buffer.numbers(start, code, count)

    def data(self, slot: int) -> Blob:
        return Part(self._buffer.blob, *self._vector(slot))

    def text(self, slot: int) -> str:
        return self._buffer.text(self.data(slot))

    def _targets(self, slot: int) -> list[int]:
        start, _ = self._vector(slot)
        return [start + 4 * index + offset for index, offset in enumerate(self.numbers(slot))]

    def tables(self, slot: int) -> list[_Table]:
        return [_Table(self._buffer, place) for place in self._targets(slot)]

    def texts(self, slot: int) -> list[str]:
        buffer = self._buffer
        return [buffer.text(Part(buffer.blob, at + 4, buffer.numbers(at, "I")[0])) for at in self._targets(slot)]


class FlatbufferArchive(ScriptArchive):
    is_mobile = True
    container = "flatbuffer"

    def __init__(self, blob: Blob) -> None:
        self._buffer = _Buffer(blob)
        with reading(_WHAT):
            self._module = _Table(self._buffer, self._buffer.follow(0))
            # The oldest version whose operators suffice. A zip archive of the same model never says less than 3.
            self.version = max(3, self._module.number(_VERSION) or self._module.number(_BYTECODE_VERSION))
            self._sources = {file.text(0): file.data(1) for file in self._module.tables(_SOURCES)}
            self._data = [storage.data(0) for storage in self._module.tables(_STORAGES)]
        if sum([source.size for source in self._sources.values()]) > min(blob.size, limits.ARCHIVE_TEXT_BYTES):
            raise Error(f"{_WHAT} claims more code than it holds, or than the limit allows")
        self._storages: dict[int, Storage] = {}

    @cached_property
    def qualifiers(self) -> list[str]:
        return list(self._sources)

    def code(self, qualifier: str) -> str | None:
        source = self._sources.get(qualifier)
        return None if source is None else source.whole(qualifier, limits.CODE_BYTES).decode(errors="replace")

    @cached_property
    def root(self) -> PickledObject:
        return root_object(self._saved[0], _WHAT)

    @cached_property
    def constants(self) -> Sequence[object]:
        return self._saved[1:]

    @cached_property
    def extra_files(self) -> dict[str, Callable[[], bytes]]:
        with reading(_WHAT):
            files = {file.text(0): file.data(1) for file in self._module.tables(_EXTRA_FILES)}
        return {name: partial(data.whole, name, limits.RECORD_BYTES) for name, data in files.items()}

    def bytecode_operators(self) -> list[str]:
        """Those that the mobile interpreter would call, which need not be those of the saved code."""
        with reading(_WHAT):
            functions = [value.table(1) for value in self._module.tables(_VALUES) if value.number(0, "B") == _FUNCTION]
            return [operator.text(0) for function in functions if function for operator in function.tables(2)]

    @cached_property
    def _saved(self) -> list[Any]:
        """The root module, then the constants. A value refers only to those before it."""
        values: list[Any] = []
        saved: list[Any] = []
        try:
            with reading(_WHAT):
                types = [(type_.text(0), type_.number(1, "B"), type_.texts(2)) for type_ in self._module.tables(_TYPES)]
                for table in self._module.tables(_VALUES):
                    values.append(self._value(table, values, types))
                saved += [values[index] for index in (self._module.number(_STATE), *self._module.numbers(_CONSTANTS))]
                check_structure(saved, check_sharing=True)
                return saved[:]
        finally:
            # Containers are freed before their parts, one by one: freeing a nested one recurses through C.
            saved.clear()
            while values:
                values.pop()

    def _value(self, holder: _Table, earlier: list[Any], types: list[tuple[str, int, list[str]]]) -> object:
        kind, place = holder.number(0, "B"), holder.target(1)
        if place is None or kind == 0:
            return None
        if kind in _SCALARS:
            return self._buffer.numbers(place, _SCALARS[kind])[0]
        if kind == _COMPLEX:
            return complex(*self._buffer.numbers(place, "d", 2))
        table = _Table(self._buffer, place)
        if kind in _PLAIN_LISTS:
            return list(table.numbers(0, _PLAIN_LISTS[kind]))
        if kind == _TENSOR:
            return self._tensor(table, table.table(6))
        if kind in (_STRING, _DEVICE):
            return table.text(0) if kind == _STRING else Device(table.text(0))
        if kind == _ENUM:
            return PickledObject(table.text(0), (earlier[table.number(1)],))
        if kind == _OBJECT:
            name, style, fields = types[table.number(0)]
            if style != _CLASS_WITH_FIELDS:
                return PickledObject(name, (), earlier[table.number(1)])
            return PickledObject(
                name, (), dict(zip(fields, [earlier[index] for index in table.numbers(2)], strict=True))
            )
        if kind == _FUNCTION:
            return None
        items = [earlier[index] for index in table.numbers(0)]
        if kind in (_LIST, _TUPLE):
            return items if kind == _LIST else tuple(items)
        if kind != _DICT or tuple in map(type, items):
            raise MalformedError("it holds a value of an unknown kind")
        return dict(zip(items, [earlier[index] for index in table.numbers(1)], strict=True))

    def _tensor(self, table: _Table, scheme: _Table | None = None) -> Tensor:
        index, dtype = table.number(0), dtypes.BY_NUMBER[table.number(1, "B")]
        storage = self._storages.setdefault(index, Storage(f"storage {index}", self._data[index], dtype))
        tensor = Tensor(storage, table.numbers(3, "i"), table.numbers(4, "i"), table.number(2, "i"), dtype)
        tensor.requires_grad = bool(table.number(5, "B"))
        if scheme is not None and (scales := scheme.table(3)) is not None:
            zero_points = self._tensor(expect(scheme.table(4), _Table))
            tensor.quantization = Quantization(self._tensor(scales), zero_points, scheme.number(5, "i"))
        elif scheme is not None:
            tensor.quantization = Quantization(scheme.number(1, "d"), scheme.number(2, "i"))
        return tensor
