"""What the writer streams is read back, by jitscope and by the safetensors library."""

import io
import itertools
import random
import struct
import tracemalloc
from pathlib import Path

import jitscope
import pytest
from jitscope import dtypes
from jitscope.formats.bytes.blobs import Blob, InMemory
from jitscope.formats.safetensors_writer import SafetensorsWriter
from jitscope.formats.tensors import streaming
from jitscope.formats.tensors.tensor import Storage, Tensor

FIXTURES = Path(__file__).parents[1] / "fixtures/formats"


def test_every_saved_tensor_reads_back():
    saved = jitscope.load(FIXTURES / "tensors.pt").state_dict()
    writer = SafetensorsWriter(saved, {"note": "é"})
    data = b"".join(writer)
    assert len(data) == writer.size
    read = jitscope.load(io.BytesIO(data)).state_dict()
    assert list(read) == [name for name, tensor in saved.items() if tensor.has_data]
    for name, tensor in read.items():
        expected = saved[name].flat()
        if saved[name].dtype == "complex128":
            expected = [half for value in expected for half in (value.real, value.imag)]
        assert tensor.flat() == pytest.approx(expected, rel=1e-6, nan_ok=True), name
        assert (name in writer.notes) == (tensor.dtype != saved[name].dtype or saved[name].layout != "strided")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "complex128"])
def test_any_strides_in_small_tiles(dtype, monkeypatch):
    for name, value in {"_PIECE": 5, "_TILE_BYTES": 100, "_WINDOW_BYTES": 40}.items():
        monkeypatch.setattr(streaming, name, value)
    chance, kind = random.Random(0), dtypes.BY_NAME[dtype]
    data = chance.randbytes(1000 * kind.size)
    for _ in range(100):
        shape = [chance.randint(1, 6) for _ in range(chance.randint(0, 4))]
        strides = [chance.choice([0, 1, 1, 2, 6, 36]) for _ in shape]
        indices = itertools.product(*map(range, shape))
        places = [3 + sum(i * s for i, s in zip(index, strides, strict=True)) for index in indices]
        tensor = Tensor(Storage("x", InMemory(data), kind), shape, strides, 3)
        expected = b"".join(data[place * kind.size :][: kind.size] for place in places)
        assert b"".join(streaming.value_bytes(tensor)) == expected


class Zeros(Blob):
    def __init__(self, size):
        self.size = size

    def _read(self, offset, count):
        return bytes(count)


@pytest.mark.parametrize("strides", [None, (1, 1024)])
def test_memory_does_not_grow_with_the_tensor(strides, monkeypatch):
    monkeypatch.setattr(streaming, "_TILE_BYTES", 1 << 21)
    tensor = Tensor(Storage("x", Zeros(1 << 25), dtypes.BY_NAME["float64"]), (1024, 4096), strides)
    tracemalloc.start()
    written = sum(map(len, SafetensorsWriter({"x": tensor})))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert written > 1 << 25
    assert peak < 1 << 24


def test_an_expanded_tensor_cannot_fill_the_disk():
    tensor = Tensor(Storage("x", InMemory(struct.pack("f", 1)), dtypes.BY_NAME["float32"]), (1 << 40,), (0,))
    with pytest.raises(jitscope.Error, match=r"huge cannot be written.*limit"):
        SafetensorsWriter({"huge": tensor})


@pytest.mark.filterwarnings("ignore")
def test_the_library_reads_what_pytorch_saved_for_every_dtype(tmp_path):
    torch, library = pytest.importorskip("torch"), pytest.importorskip("safetensors.torch")
    torch.manual_seed(0)
    saved, expected = {}, {}
    real = torch.randn(6, 8) * 3
    for dtype in dtypes.BY_NUMBER:
        kind = getattr(torch, dtype.name)
        if dtype.integer:
            saved[dtype.name] = torch.quantize_per_tensor(real, 0.037, 2, kind)
            if dtype.per_byte == 1:
                for axis, size in enumerate(real.shape):
                    scales, zeros = torch.rand(size).double() / 9, torch.arange(size)
                    saved[f"{dtype.name}/{axis}"] = torch.quantize_per_channel(real, scales, zeros, axis, kind)
        elif dtype.category != dtypes.OTHER or dtype.name.startswith("bits"):
            raw = torch.randint(2 if dtype.name == "bool" else 120, (6, 8 * dtype.size), dtype=torch.uint8)
            saved[dtype.name], saved[f"{dtype.name}.T"] = raw.view(kind), raw.clone().view(kind).t()
    pairs = torch.randn(3, 4, dtype=torch.complex64)
    saved |= {
        "conj": pairs.conj(),
        "neg": pairs.clone().conj().imag,
        "scalar": torch.tensor(3),
        "empty": torch.ones(0, 3),
    }
    saved |= {"coo": real.relu().to_sparse(), "bsr": real.relu().to_sparse_bsr(2), "csc": real.relu().to_sparse_csc()}
    for kind in (torch.bfloat16, torch.float32, torch.int8):
        saved[f"twice {kind}"] = torch.sparse_coo_tensor([[1, 1, 2]], torch.tensor([100.3, 70.1, 2]).to(kind), (4,))
    saved["channels_last"] = torch.randn(2, 3, 4, 5).to(memory_format=torch.channels_last)
    for name, tensor in saved.items():
        if tensor.is_quantized:
            tensor = tensor.dequantize()
        elif tensor.dtype == torch.complex128:
            tensor = torch.view_as_real(tensor)
        elif tensor.dtype == torch.complex32:
            tensor = tensor.to(torch.complex64)
        elif name.startswith("bits"):
            tensor = tensor.view(torch.uint16 if tensor.itemsize == 2 else torch.uint8)
        expected[name] = tensor.to_dense().resolve_conj().resolve_neg()
    file = io.BytesIO()
    torch.save(saved, file)
    path = tmp_path / "all.safetensors"
    path.write_bytes(b"".join(SafetensorsWriter(jitscope.load(file).state_dict())))
    found = library.load_file(path)
    assert found.keys() == expected.keys()

    def facts(tensor):
        flat = tensor if tensor.itemsize == 1 else tensor.contiguous().reshape(-1)
        return tensor.dtype, tensor.shape, flat.view(torch.uint8).tolist()

    assert [name for name, tensor in expected.items() if facts(found[name]) != facts(tensor)] == []
