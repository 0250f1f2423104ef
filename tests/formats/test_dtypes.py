"""The table of dtypes, against itself and against PyTorch."""

import struct

import pytest
from jitscope import dtypes


def test_each_row_is_at_its_number():
    assert [dtype.number for dtype in dtypes.BY_NUMBER] == list(range(46))


@pytest.mark.parametrize("field", ["name", "storage", "safetensors", "pt2", "numpy", "alias", "method"])
def test_no_two_rows_share_a_name(field):
    names = [getattr(dtype, field) for dtype in dtypes.BY_NUMBER if getattr(dtype, field)]
    assert len(names) == len(set(names))


def test_sizes_fit_the_codes():
    for dtype in dtypes.BY_NUMBER:
        assert struct.calcsize(f"<{dtype.code}") * dtype.halves == dtype.size
    assert [dtypes.BY_NAME[name].nbytes(5) for name in ("complex64", "quint4x2", "quint2x4")] == [40, 3, 2]


@pytest.mark.filterwarnings("ignore")
def test_the_table_is_pytorchs():
    torch = pytest.importorskip("torch")
    from safetensors.torch import save
    from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_DTYPE

    for row in dtypes.BY_NUMBER:
        dtype = getattr(torch, row.name)
        assert torch.ops.prim.dtype(torch.empty(0, dtype=dtype, device="cpu")) == row.number
        assert dtype.itemsize == row.size
        assert dtype.is_floating_point == (row.category == dtypes.FLOATING)
        assert dtype.is_complex == (row.category == dtypes.COMPLEX)
        assert _TORCH_TO_SERIALIZE_DTYPE.get(dtype) == row.pt2
        assert getattr(torch, row.alias or row.name) is dtype
        assert getattr(torch, row.real or row.name) is dtype.to_real()
        if row.method:
            assert getattr(torch.empty(0), row.method)().dtype is dtype
        if row.numpy:
            assert torch.empty(0, dtype=dtype).numpy().dtype.str[1:] == row.numpy
        if row.safetensors:
            assert f'"dtype":"{row.safetensors}"'.encode() in save({"t": torch.empty(2, dtype=dtype)})
