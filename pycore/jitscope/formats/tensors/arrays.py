"""Reads the NumPy arrays and scalars that training checkpoints often hold, from their inert records."""

from __future__ import annotations

from typing import Any

from jitscope import dtypes
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Memory
from jitscope.formats.guard import MALFORMED, expect
from jitscope.formats.pickle.records import Record
from jitscope.formats.tensors.tensor import Storage, Tensor, contiguous_strides


def from_numpy(record: Any) -> object:
    """A `Tensor` for an array and a number for a scalar. Anything else, such as an array of objects, is unchanged."""
    try:
        match record.name.rpartition(".")[2]:
            case "scalar":
                return _array(record.args[0], record.args[1], (), is_fortran=False).tolist()
            case "_reconstruct":
                _, shape, dtype, is_fortran, data = record.state
                return _array(dtype, data, shape, is_fortran=is_fortran is True)
            case "_frombuffer":
                data, dtype, shape, order = record.args
                return _array(dtype, data, shape, is_fortran=order == "F")
    except (*MALFORMED, Error):
        pass
    return record


def _array(dtype: Any, data: bytes | str, shape: tuple[int, ...], *, is_fortran: bool) -> Tensor:
    code = expect(expect(dtype, Record).args[0], str)[:4]
    raw = data.encode() if isinstance(data, str) else expect(data, bytes)  # Python 2 wrote bytes as strings.
    storage = Storage("a NumPy array", Memory(raw), dtypes.BY_NUMPY[code], is_big_endian=dtype.state[1] == ">")
    tensor = Tensor(storage, shape)
    return Tensor(storage, shape, contiguous_strides(tensor.shape[::-1])[::-1]) if is_fortran else tensor
