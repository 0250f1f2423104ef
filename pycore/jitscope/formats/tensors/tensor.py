"""Saved tensors. Their dtype and shape cost nothing; their data is read when it is asked for."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Iterator, Sequence
from math import prod
from struct import pack
from typing import Any, Literal, NamedTuple

from jitscope import dtypes, limits
from jitscope.diagnostics import Error
from jitscope.dtypes import DType
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.guard import reading

_UNSIGNED: dict[int, Literal["B", "H", "I", "Q"]] = {1: "B", 2: "H", 4: "I", 8: "Q"}
_LARGEST_SIZE = 1 << 63
_SAMPLE_RUNS = 32


class Storage:
    """The bytes that tensors are views of. `data` is None where the file holds none."""

    __slots__ = ("data", "device", "dtype", "is_big_endian", "name")

    def __init__(
        self, name: str, data: Blob | None, dtype: DType, device: str = "cpu", *, is_big_endian: bool = False
    ) -> None:
        self.name = name
        self.data = data
        self.dtype = dtype
        self.device = device
        self.is_big_endian = is_big_endian


class Quantization(NamedTuple):
    """Each value is `(stored - zero_point) * scale`. With an `axis`, there is one of each for every channel."""

    scale: float | Tensor | list[float]
    zero_point: float | Tensor | list[float]
    axis: int | None = None


class Tensor:
    """A view of a storage. Quantized values read as the real numbers that they stand for."""

    __slots__ = (
        "dtype",
        "element_type",
        "is_conjugate",
        "is_negative",
        "is_parameter",
        "offset",
        "quantization",
        "requires_grad",
        "shape",
        "storage",
        "strides",
    )
    layout = "strided"

    def __init__(
        self,
        storage: Storage,
        shape: Sequence[int],
        strides: Sequence[int] | None = None,
        offset: int = 0,
        dtype: DType | None = None,
    ) -> None:
        self.storage = storage
        self.element_type = dtype or storage.dtype
        self.dtype = self.element_type.name
        self.shape = _sizes(shape)
        self.strides = contiguous_strides(self.shape) if strides is None else _sizes(strides)
        self.offset = offset
        self.quantization: Quantization | None = None
        self.requires_grad = self.is_parameter = self.is_conjugate = self.is_negative = False
        if len(self.strides) != len(self.shape) or type(offset) is not int or not 0 <= offset < _LARGEST_SIZE:
            raise Error(f"a tensor of {storage.name} is damaged: its shape, strides and offset do not fit together")
        self.check_storage()

    def __repr__(self) -> str:
        return f"<Tensor {self.dtype}{list(self.shape)}>"

    def check_storage(self) -> None:
        data, span = self.storage.data, self._span()
        if data is not None and span and (needed := self.element_type.nbytes(self.offset + span)) > data.size:
            raise Error(
                f"a {self.dtype}{list(self.shape)} tensor claims {needed:,} bytes, "
                f"but its storage ({self.storage.name}) holds {data.size:,}"
            )

    @property
    def numel(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.element_type.nbytes(prod(self.shape))

    @property
    def device(self) -> str:
        return self.storage.device

    @property
    def has_data(self) -> bool:
        """False for a meta tensor, of which a file holds only the dtype and shape."""
        return self.storage.data is not None

    @property
    def key(self) -> Hashable:
        """Equal for tied weights: the same view of the same storage."""
        return (self.storage, self.dtype, self.offset, self.shape, self.strides)

    @property
    def repeats_too_much(self) -> bool:
        return self.numel - self._span() > limits.REPEATED_VALUES

    def channels(self) -> tuple[list[float], list[float], int]:
        """Of a quantized tensor: each channel's scale and zero point, and how many values in a row share a channel."""
        assert self.quantization is not None
        scale, zero_point, axis = self.quantization
        scales, zero_points = _per_channel(scale), _per_channel(zero_point)
        count = 1 if axis is None else self.shape[axis]
        if len(scales) < count or len(zero_points) < count:
            raise Error("a quantized tensor is damaged: it has fewer scales or zero points than channels")
        return scales[:count], zero_points[:count], self.numel if axis is None else prod(self.shape[axis:][1:])

    def int_repr(self) -> Tensor:
        """The integers that a quantized tensor stores."""
        plain = Tensor(self.storage, self.shape, self.strides, self.offset, self.element_type)
        plain.dtype = self.element_type.integer or self.dtype
        return plain

    def tolist(self) -> Any:
        """Nested lists of numbers, or one number if the tensor has no dimensions."""
        with reading("a tensor"):
            values = self.flat()
            if not values and prod(self.shape[: self.shape.index(0)]) > limits.REPEATED_VALUES:
                raise self.too_many()
            for axis in range(len(self.shape) - 1, 0, -1):
                size = self.shape[axis]
                values = [values[row * size : (row + 1) * size] for row in range(prod(self.shape[:axis]))]
            return values if self.shape else values[0]

    def flat(self, count: int | None = None) -> list[Any]:
        """The values in row-major order: all of them, or the first `count`."""
        with reading("a tensor"):
            shape = self.shape if count is None else _leading(self.shape, count)
            return self._values(shape, self.strides, 0)[:count]

    def sample(self, count: int) -> list[Any]:
        """All the values if there are at most `count`. Otherwise about that many, from runs spread evenly."""
        if self.numel <= count:
            return self.flat()
        is_dense = self._span() == self.numel and 0 not in self.strides and self.element_type.per_byte == 1
        if not is_dense or (self.quantization is not None and self.strides != contiguous_strides(self.shape)):
            return self.flat(count)
        run, values = max(1, count // _SAMPLE_RUNS), []
        with reading("a tensor"):
            for index in range(min(count, _SAMPLE_RUNS)):
                values += self._values((run,), (1,), (self.numel - run) * index // (_SAMPLE_RUNS - 1))
        return values

    def npy(self) -> bytes:
        """A NumPy file. Types that NumPy lacks become float32 or complex64, which hold them exactly."""
        header = f"{{'descr': '{self._numpy_type}', 'fortran_order': False, 'shape': {self.shape}, }}"
        header += " " * (-(len(header) + 11) % 64) + "\n"
        return b"".join([b"\x93NUMPY\x01\x00", pack("<H", len(header)), header.encode(), *self._numpy_bytes()])

    @property
    def _numpy_type(self) -> str:
        dtype = self.element_type
        if self.quantization is not None or (self.dtype.startswith(("bfloat", "float8")) and dtype.number >= 0):
            return "<f4"
        if self.dtype == "complex32":
            return "<c8"
        return "<" + (dtype.numpy or f"{'u' if dtype.code.isupper() else 'i'}{dtype.size}")

    def _numpy_bytes(self) -> Iterator[bytes]:
        from jitscope.formats.tensors.streaming import value_bytes, value_type

        dtype, wanted = value_type(self), dtypes.BY_NUMPY[self._numpy_type[1:]]
        for piece in value_bytes(self):
            if dtype.name == "bfloat16":
                yield dtypes.widen_bfloat16(piece)
            else:
                yield piece if dtype.size == wanted.size else pack_values(wanted, dtypes.decode(dtype, piece))

    def __array__(self, dtype: object = None, copy: bool | None = None) -> Any:
        """For `numpy.asarray`, which gets the types that `npy` writes."""
        if copy is False:
            raise ValueError("a saved tensor is read from its file, which always makes a copy")
        numpy = sys.modules["numpy"]  # Its caller has imported it, and jitscope does not depend on it.
        if self.repeats_too_much:
            raise self.too_many()
        if not self.has_data:
            raise self._no_values()
        array = numpy.empty(self.numel, self._numpy_type)
        target, at = array.view("u1"), 0
        for piece in self._numpy_bytes():
            target[at : at + len(piece)] = numpy.frombuffer(piece, "u1")
            at += len(piece)
        return array.reshape(self.shape).astype(array.dtype if dtype is None else dtype, copy=False)

    def _span(self) -> int:
        return span_of(self.shape, self.strides)

    def _no_values(self) -> Error:
        return Error(f"the file holds no values for this {self.dtype}{list(self.shape)} tensor, only its shape")

    def too_many(self) -> Error:
        return Error(
            f"a {self.dtype}{list(self.shape)} tensor has more than the limit of "
            f"{limits.REPEATED_VALUES:,} values beyond those that the file stores"
        )

    def _values(self, shape: tuple[int, ...], strides: tuple[int, ...], start: int) -> list[Any]:
        values = dtypes.decode(self.element_type, self._gather(shape, strides, start))
        if self.is_conjugate:
            values = [value.conjugate() for value in values]
        if self.is_negative:
            values = [-value for value in values]
        if self.quantization is None:
            return values
        scales, zero_points, run = self.channels()
        if (channels := len(scales)) == 1:
            return [(value - zero_points[0]) * scales[0] for value in values]
        for index, value in enumerate(values):
            channel = (start + index) // run % channels
            values[index] = (value - zero_points[channel]) * scales[channel]
        return values

    def _gather(self, shape: tuple[int, ...], strides: tuple[int, ...], start: int) -> bytes:
        """The little-endian elements of a view that begins `start` elements into this one, in row-major order."""
        count, span = prod(shape), span_of(shape, strides)
        if count - span > limits.REPEATED_VALUES:
            raise self.too_many()
        if count == 0:
            return b""
        data = self.elements(self.offset + start, span)
        axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size > 1]
        if tuple([stride for _, stride in axes]) == contiguous_strides([size for size, _ in axes]):
            return data
        width = self.element_type.size
        if width == 16:
            width, axes = 8, [*[(size, 2 * stride) for size, stride in axes], (2, 1)]
        view = memoryview(data).cast(_UNSIGNED[width])
        length, step = axes.pop()
        rows = [0]
        for size, stride in axes:
            rows = [row + index * stride for row in rows for index in range(size)]
        gathered = bytearray()
        for row in rows:
            gathered += (
                view[row : row + length * step : step].tobytes() if step else bytes(view[row : row + 1]) * length
            )
        return bytes(gathered)

    def elements(self, first: int, count: int) -> bytes:
        """A run of the storage, little-endian."""
        blob, size = self.storage.data, self.element_type.size
        if blob is None:
            raise self._no_values()
        if (per_byte := self.element_type.per_byte) > 1:
            begin, bits = first // per_byte, 8 // per_byte
            packed = blob.read(begin, self.element_type.nbytes(first + count) - begin)
            spread = bytes([byte >> shift & (1 << bits) - 1 for byte in packed for shift in range(0, 8, bits)])
            return spread[first % per_byte :][:count]
        data = blob.read(first * size, count * size)
        return dtypes.swap_bytes(self.element_type, data) if self.storage.is_big_endian else data


class View:
    """Makes many tensors of one shape, which is checked only for the first."""

    __slots__ = ("_arguments", "_first", "_needed", "_requires_grad")

    def __init__(self, shape: Sequence[int], strides: Sequence[int], offset: int, requires_grad: bool) -> None:
        self._arguments = shape, strides, offset
        self._requires_grad = requires_grad
        self._first: Tensor | None = None
        self._needed = 0

    def of(self, storage: Storage) -> Tensor:
        first, data = self._first, storage.data
        if first is None or first.element_type is not storage.dtype or data is None or data.size < self._needed:
            tensor = self._first = Tensor(storage, *self._arguments)
            self._needed = storage.dtype.nbytes(tensor.offset + tensor._span())
        else:
            tensor = Tensor.__new__(Tensor)
            tensor.storage, tensor.element_type, tensor.dtype = storage, first.element_type, first.dtype
            tensor.shape, tensor.strides, tensor.offset = first.shape, first.strides, first.offset
            tensor.quantization = None
            tensor.is_parameter = tensor.is_conjugate = tensor.is_negative = False
        tensor.requires_grad = self._requires_grad
        return tensor


class SparseTensor(Tensor):
    """`parts` are the index tensors of the layout, then the values. It reads as the dense tensor."""

    __slots__ = ("layout", "parts")

    def __init__(self, layout: str, shape: Sequence[int], parts: Sequence[Tensor]) -> None:
        if any([part.layout != "strided" for part in parts]):
            raise Error("a sparse tensor is damaged: its parts are sparse too")
        values = parts[-1]
        super().__init__(Storage(values.storage.name, None, values.element_type, values.device), shape)
        self.layout = layout
        self.parts = tuple(parts)

    @property
    def nbytes(self) -> int:
        return sum([part.nbytes for part in self.parts])

    @property
    def has_data(self) -> bool:
        return self.parts[-1].has_data

    @property
    def repeats_too_much(self) -> bool:
        return self.numel > limits.REPEATED_VALUES

    @property
    def part_names(self) -> tuple[str, ...]:
        if self.layout == "sparse_coo":
            return "indices", "values"
        by_rows = self.layout in ("sparse_csr", "sparse_bsr")
        return ("crow_indices", "col_indices", "values") if by_rows else ("ccol_indices", "row_indices", "values")

    def entries(self) -> dict[int, list[bytes]]:
        """The stored elements, by row-major position."""
        places, values, size = self._places(), self.parts[-1], self.element_type.size
        data = values._gather(values.shape, values.strides, 0)
        found: dict[int, list[bytes]] = {}
        for index, place in enumerate(places):
            if not 0 <= place < self.numel:
                raise Error("a sparse tensor is damaged: an index lies outside its shape")
            found.setdefault(place, []).append(data[index * size : (index + 1) * size])
        return found

    def sample(self, count: int) -> list[Any]:
        """A tensor too large to read whole is sampled among its stored values alone."""
        return self.flat() if self.numel <= count else self.parts[-1].sample(count)

    def flat(self, count: int | None = None) -> list[Any]:
        wanted = self.numel if count is None else min(count, self.numel)
        if wanted > limits.REPEATED_VALUES:
            raise self.too_many()
        with reading("a sparse tensor"):
            dense = dtypes.decode(self.element_type, bytes(self.element_type.size)) * wanted
            for place, value in zip(self._places(), self.parts[-1].flat(), strict=True):
                if place < wanted:
                    dense[place] = dense[place] + value if dense[place] else value
            return dense

    def _places(self) -> list[int]:
        """The row-major position of each stored value."""
        values = self.parts[-1]
        if values.numel > limits.REPEATED_VALUES:
            raise self.too_many()
        if values.numel == 0:
            return []
        if self.layout == "sparse_coo":
            starts = [0] * values.shape[0]
            for stride, indices in zip(self.strides, self.parts[0].tolist(), strict=False):
                starts = [start + index * stride for start, index in zip(starts, indices, strict=True)]
            inside = list(range(prod(values.shape[1:])))
        else:
            starts, inside = self._compressed_places()
        return [start + place for start in starts for place in inside]

    def _compressed_places(self) -> tuple[list[int], list[int]]:
        compressed, plain, values = self.parts
        rank = len(plain.shape) - 1
        is_blocked = self.layout in ("sparse_bsr", "sparse_bsc")
        height, width = values.shape[rank + 1 : rank + 3] if is_blocked else (1, 1)
        row_stride, column_stride = self.strides[rank : rank + 2]
        inside = [row * row_stride + place for row in range(height) for place in range(width * column_stride)]
        major, minor = height * row_stride, width * column_stride
        if self.layout in ("sparse_csc", "sparse_bsc"):
            major, minor = minor, major
        bounds, indices, starts = compressed.flat(), plain.flat(), []
        lines, stored = compressed.shape[-1], plain.shape[-1]
        for batch in range(len(bounds) // lines):
            base, line = batch * prod(self.shape[rank:]), 0
            for entry in range(stored):
                while bounds[batch * lines + line + 1] <= entry:
                    line += 1
                starts.append(base + line * major + indices[batch * stored + entry] * minor)
        return starts, inside


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= size or 1
    return tuple(strides[::-1])


def _sizes(sizes: Sequence[int]) -> tuple[int, ...]:
    if len(sizes) > limits.TENSOR_RANK:
        raise Error(f"a tensor has {len(sizes):,} dimensions, more than the limit of {limits.TENSOR_RANK}")
    for size in sizes:
        if type(size) is not int or not 0 <= size < _LARGEST_SIZE:
            raise Error("a tensor is damaged: a size or stride is not a whole number between 0 and 2**63")
    return tuple(sizes)


def span_of(shape: Sequence[int], strides: Sequence[int]) -> int:
    """The elements of the storage from a view's first to its last."""
    if 0 in shape:
        return 0
    span = 1
    for axis, size in enumerate(shape):
        span += (size - 1) * strides[axis]
    return span


def _leading(shape: tuple[int, ...], count: int) -> tuple[int, ...]:
    """The smallest corner of a shape that starts with the same `count` values."""
    if 0 in shape:
        return shape
    return tuple([min(size, -(-count // prod(shape[axis + 1 :]))) for axis, size in enumerate(shape)])


def _per_channel(factor: float | Tensor | list[float]) -> list[Any]:
    if isinstance(factor, Tensor):
        return factor.flat()
    return factor if isinstance(factor, list) else [factor]


def pack_values(dtype: DType, values: list[Any]) -> bytes:
    if dtype.halves == 2:
        values = [half for value in values for half in (value.real, value.imag)]
    return pack(f"<{len(values)}{dtype.code}", *values)
