"""Reads a tensor of any size and strides piece by piece, in row-major order and in bounded memory."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import Final, Literal

from jitscope import dtypes, limits
from jitscope.dtypes import DType
from jitscope.formats.guard import reading
from jitscope.formats.tensors.tensor import SparseTensor, Tensor, contiguous_strides, pack_values, span_of

_PIECE: Final = 1 << 18
"""Elements."""
_TILE_BYTES: Final = 16 * limits.MIB
"""A transposed tensor is read through once for each tile, so tiles are larger than pieces."""
_WINDOW_BYTES: Final = 2 * limits.MIB
_UNSIGNED: Final[dict[int, Literal["B", "H", "I", "Q"]]] = {1: "B", 2: "H", 4: "I", 8: "Q"}


def value_type(tensor: Tensor) -> DType:
    """The type of what `value_bytes` yields."""
    if tensor.quantization is not None:
        return dtypes.BY_NAME["float32"]
    return dtypes.BY_NAME.get(tensor.element_type.integer, tensor.element_type)


def value_bytes(tensor: Tensor) -> Iterator[bytes]:
    """The values, little-endian: dense if the tensor is sparse, and as `dequantize()` gives them if it is quantized."""
    dtype = tensor.element_type
    with reading("a tensor"):
        if isinstance(tensor, SparseTensor):
            yield from _dense(tensor)
        elif tensor.quantization is not None:
            yield from _dequantized(tensor)
        else:
            for piece in stored_bytes(tensor):
                if tensor.is_conjugate and dtype.halves == 2:
                    piece = _flip_signs(piece, dtype.size)
                if tensor.is_negative and dtype.category in (dtypes.FLOATING, dtypes.COMPLEX):
                    piece = _flip_signs(piece, dtype.size // dtype.halves)
                elif tensor.is_negative:
                    mask = (1 << 8 * dtype.size) - 1
                    piece = array(_UNSIGNED[dtype.size], [-v & mask for v in dtypes.decode(dtype, piece)]).tobytes()
                yield piece


def stored_bytes(tensor: Tensor) -> Iterator[bytes]:
    """The elements of a strided tensor as they are stored, little-endian. Those that share a byte get one each."""
    count, width = tensor.numel, tensor.element_type.size
    if tensor.repeats_too_much:
        raise tensor.too_many()
    axes = [(size, stride) for size, stride in zip(tensor.shape, tensor.strides, strict=True) if size != 1]
    shape, strides = [size for size, _ in axes], tuple([stride for _, stride in axes])
    if count == 0 or strides == contiguous_strides(shape):
        for start in range(0, count, _PIECE):
            yield tensor.elements(tensor.offset + start, min(_PIECE, count - start))
        return
    room = max(1, _TILE_BYTES // width)
    axis = next(axis for axis in range(len(shape)) if prod(shape[axis + 1 :]) <= room)
    rows = room // prod(shape[axis + 1 :])
    for outer in _offsets(shape[:axis], strides[:axis]):
        for row in range(0, shape[axis], rows):
            tile_shape = [min(rows, shape[axis] - row), *shape[axis + 1 :]]
            tile = memoryview(_tile(tensor, tile_shape, strides[axis:], tensor.offset + outer + row * strides[axis]))
            for start in range(0, len(tile), _PIECE * width):
                yield bytes(tile[start : start + _PIECE * width])


def _offsets(shape: Sequence[int], strides: Sequence[int]) -> Iterator[int]:
    steps = [
        range(0, size * stride, stride) if stride else [0] * size for size, stride in zip(shape, strides, strict=True)
    ]
    return map(sum, product(*steps))


def _tile(tensor: Tensor, shape: list[int], strides: tuple[int, ...], first: int) -> bytearray:
    """Halves the view along its widest axis until each part lies within one window of the storage."""
    width = tensor.element_type.size
    tile, places = bytearray(prod(shape) * width), contiguous_strides(shape)
    pending = [(shape, first, 0)]
    while pending:
        part, source, target = pending.pop()
        span = span_of(part, strides)
        if span == 1 or span * width <= _WINDOW_BYTES:
            _copy(tensor.elements(source, span), strides, memoryview(tile)[target * width :], places, part, width)
            continue
        extents = [(size - 1) * stride for size, stride in zip(part, strides, strict=True)]
        axis = extents.index(max(extents))
        half, before, after = part[axis] // 2, part[:axis], part[axis + 1 :]
        rest = [*before, part[axis] - half, *after]
        pending.append((rest, source + half * strides[axis], target + half * places[axis]))
        pending.append(([*before, half, *after], source, target))
    return tile


def _copy(
    data: bytes, strides: Sequence[int], tile: memoryview, places: Sequence[int], shape: Sequence[int], width: int
) -> None:
    """Python loops over every axis but the longest, which one strided assignment covers."""
    axes = list(zip(shape, strides, places, strict=True))
    if width == 16:
        width, axes = 8, [*[(size, 2 * stride, 2 * place) for size, stride, place in axes], (2, 1, 1)]
    code = _UNSIGNED[width]
    source, target = memoryview(data).cast(code), tile.cast(code)
    length, step, pitch = axes.pop(axes.index(max(axes)))
    sizes = [size for size, _, _ in axes]
    starts, ends = _offsets(sizes, [axis[1] for axis in axes]), _offsets(sizes, [axis[2] for axis in axes])
    for start, end in zip(starts, ends, strict=True):
        run = (
            source[start : start + length * step : step] if step else memoryview(array(code, [source[start]]) * length)
        )
        target[end : end + length * pitch : pitch] = run


def _flip_signs(data: bytes, step: int) -> bytes:
    """The sign of a little-endian float is the top bit of its last byte."""
    flipped = bytearray(data)
    flipped[step - 1 :: step] = data[step - 1 :: step].translate(bytes([*range(128, 256), *range(128)]))
    return bytes(flipped)


def _dequantized(tensor: Tensor) -> Iterator[bytes]:
    scales, zero_points, run = tensor.channels()
    assert tensor.quantization is not None
    if tensor.quantization.axis is None:
        scales = list(array("f", scales))  # PyTorch keeps a double, and multiplies by its float.
    dtype, done = tensor.element_type, 0
    for piece in stored_bytes(tensor):
        stored: Sequence[float] = dtypes.decode(dtype, piece)
        if dtype.size > 1:
            stored = array("f", stored)
        values = array("f")
        while len(values) < len(stored):
            channel, start = (done + len(values)) // run % len(scales), len(values)
            scale, zero = scales[channel], zero_points[channel]
            values.extend([(value - zero) * scale for value in stored[start : start + run - (done + start) % run]])
        done += len(stored)
        yield values.tobytes()


def _dense(tensor: SparseTensor) -> Iterator[bytes]:
    if tensor.repeats_too_much:
        raise tensor.too_many()
    dtype, entries = tensor.element_type, tensor.entries()
    places = sorted(entries, reverse=True)
    for start in range(0, tensor.numel, _PIECE):
        piece = bytearray(min(_PIECE, tensor.numel - start) * dtype.size)
        while places and places[-1] < start + _PIECE:
            place = places.pop()
            stored = entries[place]
            at = (place - start) * dtype.size
            piece[at : at + dtype.size] = stored[0] if len(stored) == 1 else _sum(dtype, stored)
        yield bytes(piece)


def _sum(dtype: DType, stored: list[bytes]) -> bytes:
    """An uncoalesced tensor may list one place several times."""
    total = sum(dtypes.decode(dtype, b"".join(stored)))
    if dtype.category == dtypes.INTEGER:
        return int(total & (1 << 8 * dtype.size) - 1).to_bytes(dtype.size, "little")
    if dtype.name == "bfloat16":
        bits = int.from_bytes(array("f", [total]), "little")
        return (bits + 0x7FFF + (bits >> 16 & 1) >> 16 & 0xFFFF).to_bytes(2, "little")
    return pack_values(dtype, [total])
