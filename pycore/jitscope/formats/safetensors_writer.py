"""Writes safetensors as a stream, so that memory does not grow with the tensors.

What the format lacks is written as the nearest thing that it has, and `notes` says so for each tensor:

| Tensor | Written as |
|---|---|
| Quantized | float32, as `dequantize()` gives it |
| complex32 | complex64 |
| complex128 | float64 with a last dimension of 2, as `view_as_real` gives it |
| `bits*`, `uint1` to `int7` | The integers that hold them |
| Sparse | Dense, or past `limits.REPEATED_VALUES` its parts: `NAME.indices`, `NAME.values` and so on |
| Meta | Nothing |
| Tied | A copy under each name |
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from math import prod
from typing import Final, NamedTuple

from jitscope import dtypes
from jitscope.diagnostics import Error, shorten
from jitscope.dtypes import DType
from jitscope.formats.tensors.streaming import value_bytes, value_type
from jitscope.formats.tensors.tensor import SparseTensor, Tensor, pack_values

NOTES_KEY: Final = "jitscope.notes"
"""In `__metadata__`, if there are notes: JSON with a `version`, and the `notes` by name."""
_NOTES_VERSION: Final = 1


class _Record(NamedTuple):
    name: str
    tensor: Tensor
    dtype: DType
    shape: tuple[int, ...]

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.size


class SafetensorsWriter:
    """Iterate over it for the bytes of the file. What cannot be written raises `Error` here, before any is read."""

    def __init__(self, tensors: Mapping[str, Tensor], metadata: Mapping[str, str] | None = None) -> None:
        self.notes: dict[str, str] = {}
        """By name, how each tensor that is not written as it is was changed."""
        self._records: dict[str, _Record] = {}
        for name, tensor in tensors.items():
            self._add(name, tensor)
        # With the widest elements first, each tensor is aligned and no padding is needed, which the format forbids.
        self._order = sorted(self._records.values(), key=lambda record: -record.dtype.size)
        self._header = self._make_header({"format": "pt", **(metadata or {})})
        self.count = len(self._records)
        self.size = len(self._header) + sum([record.nbytes for record in self._order])
        """Of the whole file, in bytes."""

    def __iter__(self) -> Iterator[bytes]:
        yield self._header
        for _, tensor, dtype, _ in self._order:
            for piece in value_bytes(tensor):
                is_widened = tensor.dtype == "complex32"
                yield pack_values(dtype, dtypes.decode(tensor.element_type, piece)) if is_widened else piece

    def summarize_notes(self) -> list[str]:
        """A line for each kind of change."""
        names: dict[str, list[str]] = {}
        for name, note in self.notes.items():
            names.setdefault(note, []).append(name)
        return [
            shorten(first) + (f" and {len(rest):,} more" if rest else "") + f": {note}"
            for note, (first, *rest) in names.items()
        ]

    def _add(self, name: str, tensor: Tensor) -> None:
        if not tensor.has_data:
            self.notes[name] = "left out: the file holds only its dtype and shape"
            return
        if isinstance(tensor, SparseTensor) and tensor.repeats_too_much:
            self.notes[name] = f"{tensor.layout} {list(tensor.shape)}, written as its parts"
            for part_name, part in zip(tensor.part_names, tensor.parts, strict=True):
                self._add(f"{name}.{part_name}", part)
            return
        if tensor.repeats_too_much:
            raise Error(f"{shorten(name)} cannot be written: {tensor.too_many()}")
        if name in self._records or name == "__metadata__":
            raise Error(f"a tensor cannot be written as {shorten(name)!r}: that name is taken")
        dtype, shape = value_type(tensor), tensor.shape
        if dtype.name == "complex128":
            dtype, shape = dtypes.BY_NAME["float64"], (*shape, 2)
        elif dtype.name == "complex32":
            dtype = dtypes.BY_NAME["complex64"]
        elif not dtype.safetensors or (dtype.safetensors == "F4" and not shape):
            dtype = dtypes.BY_NAME[f"{'u' if dtype.code.isupper() else ''}int{8 * dtype.size}"]
        if tensor.layout != "strided":
            self.notes[name] = f"{tensor.layout} {tensor.dtype}, written as dense {dtype.name}"
        elif dtype.name != tensor.dtype:
            how = " pairs" if shape != tensor.shape else " real values" if tensor.quantization else ""
            self.notes[name] = f"{tensor.dtype}, written as {dtype.name}{how}"
        self._records[name] = _Record(name, tensor, dtype, shape)

    def _make_header(self, metadata: dict[str, str]) -> bytes:
        if self.notes:
            metadata[NOTES_KEY] = json.dumps({"version": _NOTES_VERSION, "notes": self.notes})
        header: dict[str, object] = {"__metadata__": metadata, **dict.fromkeys(self._records)}
        end = 0
        for record in self._order:
            start, end, code = end, end + record.nbytes, record.dtype.safetensors
            shape = (
                [*record.shape[:-1], 2 * record.shape[-1]] if code == "F4" else record.shape
            )  # PyTorch counts pairs.
            header[record.name] = {"dtype": code, "shape": shape, "data_offsets": [start, end]}
        text = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        text += b" " * (-len(text) % 8)
        return len(text).to_bytes(8, "little") + text
