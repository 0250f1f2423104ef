"""Reads the NumPy arrays and scalars that training checkpoints often hold, from their inert objects."""

from __future__ import annotations

from typing import Any

from jitscope import dtypes
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import InMemory
from jitscope.formats.guard import MALFORMED, expect
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.tensors.tensor import Storage, Tensor, contiguous_strides


def from_numpy(pickled: Any) -> object:
    """A `Tensor` for an array and a number for a scalar. Anything else, such as an array of objects, is unchanged."""
    try:
        match pickled.name.rpartition(".")[2]:
            case "scalar":
                return _array(pickled.args[0], pickled.args[1], (), is_fortran=False).tolist()
            case "_reconstruct":
                _, shape, dtype, is_fortran, data = pickled.state
                return _array(dtype, data, shape, is_fortran=is_fortran is True)
            case "_frombuffer":
                data, dtype, shape, order = pickled.args
                return _array(dtype, data, shape, is_fortran=order == "F")
    except (*MALFORMED, Error):
        pass
    return pickled


def _array(dtype: Any, data: bytes | str, shape: tuple[int, ...], *, is_fortran: bool) -> Tensor:
    code = expect(expect(dtype, PickledObject).args[0], str)[:4]
    raw = data.encode() if isinstance(data, str) else expect(data, bytes)  # Python 2 wrote bytes as strings.
    storage = Storage("a NumPy array", InMemory(raw), dtypes.BY_NUMPY[code], is_big_endian=dtype.state[1] == ">")
    tensor = Tensor(storage, shape)
    return Tensor(storage, shape, contiguous_strides(tensor.shape[::-1])[::-1]) if is_fortran else tensor
