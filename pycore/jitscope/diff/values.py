"""Compares the values of two tensors a tile at a time, so that memory does not grow with them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from hashlib import sha256
from math import dist, hypot, inf, isfinite, prod
from operator import sub
from typing import Final, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Quantization, SparseTensor, Tensor

_CHUNK_BYTES: Final = 1 << 20
_TILE_VALUES: Final = 1 << 15
_TILE_SPAN: Final = 1 << 20
"""A tile of a transposed tensor lies scattered over this many elements at most."""

Advance = Callable[[float], None]
"""Is told what share of a tensor has been gone through."""


class Difference(NamedTuple):
    largest: float
    """The largest absolute difference of two finite values."""
    distance: float
    """The Euclidean norm of new - old."""
    norm: float
    """That of old."""
    not_finite: int = 0
    """The places that differ and hold NaN or an infinity on either side. The figures above leave them out."""

    @property
    def relative(self) -> float | None:
        """None where the old values are all zero."""
        return self.distance / self.norm if self.norm and isfinite(self.distance / self.norm) else None


def difference(old: Tensor, new: Tensor, advance: Advance = lambda _: None) -> Difference | None:
    """None if the two, which have one shape, stand for the same numbers. NaN equals NaN."""
    if _is_stored_alike(old, new, advance):
        return None
    largest = distance = norm = 0.0
    not_finite = done = 0
    for before, after in _tiles(old, new):
        tile = _measure(before, after)
        largest, not_finite = max(largest, tile.largest), not_finite + tile.not_finite
        distance, norm = hypot(distance, tile.distance), hypot(norm, tile.norm)
        done += len(before)
        advance(done / max(1, old.numel))
    return Difference(largest, distance, norm, not_finite) if largest or not_finite else None


def digest(tensor: Tensor) -> bytes:
    """Equal for tensors that are stored alike."""
    found = sha256(repr(_layout(tensor)).encode())
    for part in tensor.parts if isinstance(tensor, SparseTensor) else (tensor,):
        for chunk in _chunks(part) if part.has_data else ():
            found.update(chunk)
    return found.digest()


def _measure(old: list[float], new: list[float]) -> Difference:
    if old and type(old[0]) is not complex and type(new[0]) is not complex:
        distance, norm = dist(old, new), hypot(*old)
        if isfinite(distance + norm):
            # Integers above 2**53 can differ though their floats do not.
            is_equal = not distance and old == new
            return Difference(0.0 if is_equal else float(max(map(abs, map(sub, old, new)))), distance, norm)
    gaps, sizes, not_finite = [0.0], [], 0
    for before, after in zip(old, new, strict=True):
        if (gap := abs(after - before)) < inf:
            gaps.append(gap)
            sizes.append(abs(before))
        elif before != after and (before == before or after == after):
            not_finite += 1
    return Difference(max(gaps), hypot(*gaps), hypot(*sizes), not_finite)


def _is_stored_alike(old: Tensor, new: Tensor, advance: Advance) -> bool:
    if _layout(old) != _layout(new):
        return False
    if isinstance(old, SparseTensor) and isinstance(new, SparseTensor):
        return all([_is_stored_alike(a, b, advance) for a, b in zip(old.parts, new.parts, strict=True)])
    done = 0
    for before, after in zip(_chunks(old), _chunks(new), strict=True):
        if before != after:
            return False
        done += len(before)
        advance(min(1.0, done / old.nbytes))
    return True


def _layout(tensor: Tensor) -> tuple[object, ...]:
    """All that decides which numbers the bytes stand for."""
    scheme = tensor.quantization
    return (
        tensor.dtype,
        tensor.shape,
        tensor.layout,
        [stride for size, stride in zip(tensor.shape, tensor.strides, strict=True) if size > 1],
        tensor.offset % tensor.element_type.per_byte,
        (tensor.is_conjugate, tensor.is_negative, tensor.storage.is_big_endian),
        scheme and (_factors(scheme.scale), _factors(scheme.zero_point), scheme.axis),
    )


def _factors(factor: float | Tensor | list[float]) -> list[float]:
    return factor.flat() if isinstance(factor, Tensor) else factor if isinstance(factor, list) else [factor]


def _chunks(tensor: Tensor) -> Iterator[bytes]:
    """The bytes of the storage from the tensor's first element to its last."""
    blob, dtype = tensor.storage.data, tensor.element_type
    if blob is None:
        raise Error("the file holds its shape, but no values")
    start = tensor.offset * dtype.size // dtype.per_byte
    end = dtype.nbytes(tensor.offset + _span(tensor.shape, tensor.strides)) if tensor.numel else start
    for offset in range(start, end, _CHUNK_BYTES):
        yield blob.read(offset, min(_CHUNK_BYTES, end - offset))


def _span(shape: tuple[int, ...], strides: tuple[int, ...]) -> int:
    return 1 + sum([(size - 1) * stride for size, stride in zip(shape, strides, strict=True)])


def _tiles(old: Tensor, new: Tensor) -> Iterator[tuple[list[float], list[float]]]:
    """The values at the same places of both. A tile is halved along its longest stretch of storage."""
    if old.layout != "strided" or new.layout != "strided" or not old.numel:
        yield old.flat(), new.flat()
        return
    if old.numel - max(_span(old.shape, old.strides), _span(new.shape, new.strides)) > limits.REPEATED_VALUES:
        raise Error(f"it repeats its stored values more than the limit of {limits.REPEATED_VALUES:,} times")
    sides = [(tensor, _with_lists(tensor.quantization)) for tensor in (old, new)]
    pending = [((0,) * len(old.shape), old.shape)]
    while pending:
        corner, shape = pending.pop()
        strides = max(old.strides, new.strides, key=lambda strides: _span(shape, strides))
        if prod(shape) <= _TILE_VALUES and _span(shape, strides) <= _TILE_SPAN:
            before, after = [_window(tensor, scheme, corner, shape).flat() for tensor, scheme in sides]
            yield before, after
            continue
        axis = max(range(len(shape)), key=lambda axis: ((shape[axis] - 1) * strides[axis], shape[axis]))
        half = shape[axis] // 2
        pending.append((_replaced(corner, axis, corner[axis] + half), _replaced(shape, axis, shape[axis] - half)))
        pending.append((corner, _replaced(shape, axis, half)))


def _replaced(numbers: tuple[int, ...], axis: int, number: int) -> tuple[int, ...]:
    return (*numbers[:axis], number, *numbers[axis + 1 :])


def _with_lists(scheme: Quantization | None) -> Quantization | None:
    return scheme and Quantization(_factors(scheme.scale), _factors(scheme.zero_point), scheme.axis)


def _window(tensor: Tensor, scheme: Quantization | None, corner: tuple[int, ...], shape: tuple[int, ...]) -> Tensor:
    offset = tensor.offset + sum([index * stride for index, stride in zip(corner, tensor.strides, strict=True)])
    window = Tensor(tensor.storage, shape, tensor.strides, offset, tensor.element_type)
    window.is_conjugate, window.is_negative, window.quantization = tensor.is_conjugate, tensor.is_negative, scheme
    if scheme is not None and scheme.axis is not None:
        channels = slice(corner[scheme.axis], corner[scheme.axis] + shape[scheme.axis])
        scales, zero_points = _factors(scheme.scale)[channels], _factors(scheme.zero_point)[channels]
        window.quantization = Quantization(scales, zero_points, scheme.axis)
    return window
