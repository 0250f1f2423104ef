"""The one table of PyTorch's element types, and how to decode each from little-endian bytes."""

from __future__ import annotations

from functools import cache
from math import inf, nan
from struct import unpack
from typing import Any, Final, NamedTuple

BOOLEAN, INTEGER, FLOATING, COMPLEX, OTHER = range(5)
"""Categories, in the order of type promotion. `OTHER` is quantized, or bits that no arithmetic takes."""


class DType(NamedTuple):
    number: int
    """Its `c10::ScalarType`, which stands for it in TorchScript."""
    name: str
    size: int
    """Bytes of one element."""
    category: int
    code: str
    """The `struct` code of an element, or of each half of a complex one."""
    storage: str = ""
    """The `Float` of `torch.FloatStorage`."""
    safetensors: str = ""
    pt2: int | None = None
    """Its number in the JSON of `torch.export.save`."""
    numpy: str = ""
    """The `f4` of an array's type string, if NumPy has this type."""
    alias: str = ""
    """Its other name in `torch`, as in `torch.long`."""
    method: str = ""
    """The method of a tensor that TorchScript compiles to a cast, as in `x.long()`."""
    real: str = ""
    """Of a complex type, the type of each half."""
    integer: str = ""
    """Of a quantized type, the type of `int_repr()`."""
    per_byte: int = 1
    """Above 1 where a shape counts values of which several share a byte."""

    @property
    def halves(self) -> int:
        return 2 if self.category == COMPLEX else 1

    def nbytes(self, count: int) -> int:
        return -(-count * self.size // self.per_byte)


BY_NUMBER: Final = (
    DType(0, "uint8", 1, INTEGER, "B", "Byte", "U8", 1, "u1", method="byte"),
    DType(1, "int8", 1, INTEGER, "b", "Char", "I8", 2, "i1", method="char"),
    DType(2, "int16", 2, INTEGER, "h", "Short", "I16", 3, "i2", alias="short", method="short"),
    DType(3, "int32", 4, INTEGER, "i", "Int", "I32", 4, "i4", alias="int", method="int"),
    DType(4, "int64", 8, INTEGER, "q", "Long", "I64", 5, "i8", alias="long", method="long"),
    DType(5, "float16", 2, FLOATING, "e", "Half", "F16", 6, "f2", alias="half", method="half"),
    DType(6, "float32", 4, FLOATING, "f", "Float", "F32", 7, "f4", alias="float", method="float"),
    DType(7, "float64", 8, FLOATING, "d", "Double", "F64", 8, "f8", alias="double", method="double"),
    DType(8, "complex32", 4, COMPLEX, "e", "ComplexHalf", pt2=9, alias="chalf", real="float16"),
    DType(9, "complex64", 8, COMPLEX, "f", "ComplexFloat", "C64", 10, "c8", "cfloat", "cfloat", real="float32"),
    DType(10, "complex128", 16, COMPLEX, "d", "ComplexDouble", "", 11, "c16", "cdouble", "cdouble", real="float64"),
    DType(11, "bool", 1, BOOLEAN, "?", "Bool", "BOOL", 12, "b1"),
    DType(12, "qint8", 1, OTHER, "b", "QInt8", integer="int8"),
    DType(13, "quint8", 1, OTHER, "B", "QUInt8", integer="uint8"),
    DType(14, "qint32", 4, OTHER, "i", "QInt32", integer="int32"),
    DType(15, "bfloat16", 2, FLOATING, "H", "BFloat16", "BF16", 13),
    DType(16, "quint4x2", 1, OTHER, "B", "QUInt4x2", integer="uint8", per_byte=2),
    DType(17, "quint2x4", 1, OTHER, "B", "QUInt2x4", integer="uint8", per_byte=4),
    DType(18, "bits1x8", 1, OTHER, "B"),
    DType(19, "bits2x4", 1, OTHER, "B"),
    DType(20, "bits4x2", 1, OTHER, "B"),
    DType(21, "bits8", 1, OTHER, "B"),
    DType(22, "bits16", 2, OTHER, "H"),
    DType(23, "float8_e5m2", 1, FLOATING, "B", safetensors="F8_E5M2", pt2=30),
    DType(24, "float8_e4m3fn", 1, FLOATING, "B", safetensors="F8_E4M3", pt2=29),
    DType(25, "float8_e5m2fnuz", 1, FLOATING, "B", safetensors="F8_E5M2FNUZ", pt2=32),
    DType(26, "float8_e4m3fnuz", 1, FLOATING, "B", safetensors="F8_E4M3FNUZ", pt2=31),
    DType(27, "uint16", 2, INTEGER, "H", "UInt16", "U16", 28, "u2"),
    DType(28, "uint32", 4, INTEGER, "I", "UInt32", "U32", 34, "u4"),
    DType(29, "uint64", 8, INTEGER, "Q", "UInt64", "U64", 35, "u8"),
    *[DType(29 + bits, f"uint{bits}", 1, OTHER, "B") for bits in range(1, 8)],
    *[DType(36 + bits, f"int{bits}", 1, OTHER, "b") for bits in range(1, 8)],
    DType(44, "float8_e8m0fnu", 1, FLOATING, "B", safetensors="F8_E8M0", pt2=33),
    DType(45, "float4_e2m1fn_x2", 1, FLOATING, "B", safetensors="F4"),
)
BY_NAME: Final = {dtype.name: dtype for dtype in BY_NUMBER}
BY_ALIAS: Final = {dtype.alias: dtype for dtype in BY_NUMBER if dtype.alias}
BY_METHOD: Final = {dtype.method: dtype for dtype in BY_NUMBER if dtype.method}
BY_STORAGE: Final = {f"{dtype.storage or dtype.name.capitalize()}Storage": dtype for dtype in BY_NUMBER}
BY_SAFETENSORS: Final = {dtype.safetensors: dtype for dtype in BY_NUMBER if dtype.safetensors}
BY_PT2: Final = {dtype.pt2: dtype for dtype in BY_NUMBER if dtype.pt2 is not None}
BY_NUMPY: Final = {dtype.numpy: dtype for dtype in BY_NUMBER if dtype.numpy}


def unknown(name: str, nbytes: int, count: int) -> DType:
    """A type that is newer than this table. It reads as unsigned integers, as wide as `count` of them fill `nbytes`."""
    size = nbytes // count if count and nbytes in (2 * count, 4 * count, 8 * count) else 1
    return DType(-1, name[:100], size, OTHER, {1: "B", 2: "H", 4: "I", 8: "Q"}[size])


def decode(dtype: DType, data: bytes) -> list[Any]:
    count = len(data) // dtype.size
    if dtype.name.startswith("float8") and dtype.category == FLOATING:
        table = _float8_table(dtype.name)
        return [table[byte] for byte in data]
    if dtype.name == "bfloat16":
        return list(unpack(f"<{count}f", widen_bfloat16(data)))
    values = unpack(f"<{count * dtype.halves}{dtype.code}", data)
    return list(map(complex, values[0::2], values[1::2])) if dtype.halves == 2 else list(values)


def widen_bfloat16(data: bytes) -> bytes:
    """A bfloat16 is the upper half of a float32."""
    wide = bytearray(2 * len(data))
    wide[2::4], wide[3::4] = data[0::2], data[1::2]
    return bytes(wide)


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
