"""PyTorch's element types, and how to decode each from little-endian bytes."""

from __future__ import annotations

from functools import cache
from math import inf, nan
from struct import unpack
from typing import Any, NamedTuple


class DType(NamedTuple):
    name: str
    size: int
    """Bytes of one element."""
    code: str
    """The `struct` code of an element, or of each half of a complex one."""
    storage: str = ""
    """The `Float` of `torch.FloatStorage`."""

    @property
    def halves(self) -> int:
        return 2 if "complex" in self.name else 1


def _bytes(*names: str) -> list[DType]:
    return [DType(name, 1, "B") for name in names]


BY_NUMBER = [
    DType("uint8", 1, "B", "Byte"),
    DType("int8", 1, "b", "Char"),
    DType("int16", 2, "h", "Short"),
    DType("int32", 4, "i", "Int"),
    DType("int64", 8, "q", "Long"),
    DType("float16", 2, "e", "Half"),
    DType("float32", 4, "f", "Float"),
    DType("float64", 8, "d", "Double"),
    DType("complex32", 4, "e", "ComplexHalf"),
    DType("complex64", 8, "f", "ComplexFloat"),
    DType("complex128", 16, "d", "ComplexDouble"),
    DType("bool", 1, "?", "Bool"),
    DType("qint8", 1, "b", "QInt8"),
    DType("quint8", 1, "B", "QUInt8"),
    DType("qint32", 4, "i", "QInt32"),
    DType("bfloat16", 2, "H", "BFloat16"),
    DType("quint4x2", 1, "B", "QUInt4x2"),
    DType("quint2x4", 1, "B", "QUInt2x4"),
    *_bytes("bits1x8", "bits2x4", "bits4x2", "bits8"),
    DType("bits16", 2, "H"),
    *_bytes("float8_e5m2", "float8_e4m3fn", "float8_e5m2fnuz", "float8_e4m3fnuz"),
    DType("uint16", 2, "H", "UInt16"),
    DType("uint32", 4, "I", "UInt32"),
    DType("uint64", 8, "Q", "UInt64"),
    *_bytes(*[f"uint{bits}" for bits in range(1, 8)]),
    *[DType(f"int{bits}", 1, "b") for bits in range(1, 8)],
    *_bytes("float8_e8m0fnu", "float4_e2m1fn_x2"),
]
"""In the order of `c10::ScalarType`."""
BY_NAME = {dtype.name: dtype for dtype in BY_NUMBER}
BY_STORAGE = {f"{dtype.storage or dtype.name.capitalize()}Storage": dtype for dtype in BY_NUMBER}
PER_BYTE = {"quint4x2": 2, "quint2x4": 4}
"""Types whose shape counts values, of which several share a byte."""


def decode(dtype: DType, data: bytes) -> list[Any]:
    count = len(data) // dtype.size
    if dtype.name.startswith("float8"):
        table = _float8_table(dtype.name)
        return [table[byte] for byte in data]
    if dtype.name == "bfloat16":
        wide = bytearray(4 * count)
        wide[2::4], wide[3::4] = data[0::2], data[1::2]
        return list(unpack(f"<{count}f", wide))
    values = unpack(f"<{count * dtype.halves}{dtype.code}", data)
    return list(map(complex, values[0::2], values[1::2])) if dtype.halves == 2 else list(values)


def swap_bytes(dtype: DType, data: bytes) -> bytes:
    width = dtype.size // dtype.halves
    swapped = bytearray(len(data))
    for index in range(width):
        swapped[index::width] = data[width - 1 - index :: width]
    return bytes(swapped)


@cache
def _float8_table(name: str) -> list[float]:
    if name == "float8_e8m0fnu":
        return [2.0 ** (byte - 127) for byte in range(255)] + [nan]
    mantissa_bits = 2 if "e5m2" in name else 3
    bias = (15 if "e5m2" in name else 7) + name.endswith("fnuz")
    positive = []
    for byte in range(128):
        exponent, mantissa = divmod(byte, 1 << mantissa_bits)
        positive.append((mantissa / (1 << mantissa_bits) + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias))
    if name == "float8_e5m2":
        positive[124:] = [inf, nan, nan, nan]
    elif name == "float8_e4m3fn":
        positive[127] = nan
    table = positive + [-value for value in positive]
    if name.endswith("fnuz"):
        table[128] = nan
    return table
