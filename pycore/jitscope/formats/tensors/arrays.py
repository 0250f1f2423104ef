"""Reads the NumPy arrays and scalars that training checkpoints often hold, from their inert objects."""

from __future__ import annotations

from typing import Any

from jitscope import dtypes
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import InMemory
from jitscope.formats.guard import expect, reading
from jitscope.formats.pickle.objects import PickledObject, Python2String
from jitscope.formats.tensors.tensor import Storage, Tensor, contiguous_strides


def from_numpy(pickled: Any) -> object:
    """A `Tensor` for an array and a number for a scalar. Anything else, such as an array of objects, is unchanged."""
    try:
        with reading("a NumPy array"):
            match pickled.name.rpartition(".")[2], pickled.args, pickled.state:
                case "scalar", (dtype, data), _:
                    return _array(dtype, data, (), is_fortran=False).tolist()
                case "_reconstruct", _, (_, shape, dtype, is_fortran, data):
                    return _array(dtype, data, shape, is_fortran=is_fortran is True)
                case "_frombuffer", (data, dtype, shape, order), _:
                    return _array(dtype, data, shape, is_fortran=order == "F")
    except Error:
        pass
    return pickled


def _array(dtype: Any, data: bytes | str, shape: tuple[int, ...], *, is_fortran: bool) -> Tensor:
    code = expect(expect(dtype, PickledObject).args[0], str)[:4]
    if code not in dtypes.BY_NUMPY:
        raise Error(f"no tensor has the type {code}")
    if isinstance(data, str):
        data = data.raw if isinstance(data, Python2String) else data.encode()
    raw = expect(data, bytes)
    storage = Storage("a NumPy array", InMemory(raw), dtypes.BY_NUMPY[code], is_big_endian=dtype.state[1] == ">")
    tensor = Tensor(storage, shape)
    return Tensor(storage, shape, contiguous_strides(tensor.shape[::-1])[::-1]) if is_fortran else tensor
