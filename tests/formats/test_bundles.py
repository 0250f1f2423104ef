"""One model, however it is packed, and a name for what is not a model."""

import codecs
import gzip
import io
import random
import tarfile
import zipfile
import zlib

import jitscope
import pytest
from jitscope.formats.bytes.blobs import InMemory
from jitscope.formats.bytes.inflate import GZIP, Inflated
from jitscope.ir.printer import print_graph
from jitscope.readers.open import SeveralModelsError
from targets import FIXTURES, SOURCE, records, tarred, zipped

MODEL = (FIXTURES / "script.pt").read_bytes()
LITTER = {"__MACOSX/._model.pt": b"\0\5\x16\7", ".DS_Store": b"\0\0\0\1Bud1", "labels.pkl": b"\x80\x02]."}


def load(data, member=None):
    return jitscope.load(io.BytesIO(data), member=member)


def facts(model):
    state = {name: (tensor.dtype, tensor.tolist()) for name, tensor in model.state_dict().items()}
    return print_graph(model.inlined_graph, origins=False).text, state


def unzipped(prefix, separator="/"):
    return {(prefix + name).replace("/", separator): data for name, data in records("script.pt").items()}


PACKED = {
    "zip": lambda: zipped({"model.pt": MODEL} | LITTER, zipfile.ZIP_DEFLATED),
    "mar": lambda: zipped({"MAR-INF/MANIFEST.json": b"{}", "handler.py": SOURCE, "m.pt": MODEL}),
    "gzip": lambda: gzip.compress(MODEL),
    "gzip in two streams": lambda: gzip.compress(MODEL[:999]) + gzip.compress(MODEL[999:]),
    "pax tar": lambda: tarred({"é/" * 90 + "model.pt": MODEL}),
    "GNU tar.gz": lambda: gzip.compress(tarred({"a/" * 90 + "model.pt": MODEL} | LITTER, tarfile.GNU_FORMAT)),
    "tar in zip": lambda: zipped({"a.tar": tarred({"model.pt": MODEL})}, zipfile.ZIP_DEFLATED),
    "zipped again on macOS": lambda: zipped({"a/": b""} | LITTER | unzipped("a/b/"), zipfile.ZIP_DEFLATED),
    "zipped again on Windows": lambda: zipped(unzipped("a/", "\\")),
    "zipped again with no folder": lambda: zipped(unzipped("")),
    "unzipped into a tar": lambda: tarred(unzipped("./a/")),
    "flatbuffer": (FIXTURES / "script.ff").read_bytes,
    "torch.package": (FIXTURES / "package.pt").read_bytes,
}


@pytest.mark.parametrize("how", PACKED)
def test_packing_changes_nothing(how):
    model = load(PACKED[how]())
    assert facts(model) == facts(load(MODEL))
    assert model.warnings == []


def test_flatbuffer_state_and_extra_files():
    flat, plain = jitscope.load(FIXTURES / "stateful.ff"), jitscope.load(FIXTURES / "stateful.pt")
    assert facts(flat) == facts(plain)
    for name in ("sizes", "rates", "flags", "table", "where", "z"):
        assert flat.root.attributes[name] == plain.root.attributes[name]
    assert flat.extra_files["note.txt"]() == plain.extra_files["note.txt"]() == b"hello"


def test_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 2)
    data = zipped(unzipped("a/"), zipfile.ZIP_DEFLATED)
    assert b"PK\x06\x06" in data
    assert facts(load(data)) == facts(load(MODEL))


def test_several_models_are_named_and_chosen():
    data = zipped({"old/a.pt": MODEL, "b.pt": (FIXTURES / "tensors.pt").read_bytes()})
    with pytest.raises(SeveralModelsError, match=r"(?s)2 models.*old/a\.pt.*b\.pt") as raised:
        load(data)
    assert raised.value.members == ["old/a.pt", "b.pt"]
    assert load(data, "b.pt").format == "PyTorch checkpoint"
    assert load(data, "a.pt").format == load(MODEL).format
    with pytest.raises(SeveralModelsError, match=r"no model named 'c\.pt'"):
        load(data, "c.pt")
    with pytest.raises(jitscope.Error, match="not a bundle"):
        load(MODEL, "a.pt")


def test_a_package_offers_each_pickle():
    data = (FIXTURES / "package_of_two.pt").read_bytes()
    assert facts(load(data, "script.pkl")) == facts(load(MODEL))
    assert load(data, "eager.pkl").state_dict()["bias"].tolist() == load(MODEL).state_dict()["head.bias"].tolist()


def test_a_broken_member_costs_only_itself():
    assert "skipped bad.pt: the file is truncated" in load(zipped({"bad.pt": MODEL[:900], "a.pt": MODEL})).warnings[0]


def test_a_wrong_checksum_is_reported():
    model = load(zipped(unzipped("a/")).replace(b"hello", b"jello"))
    assert model.extra_files["note.txt"]() == b"jello"
    assert "checksum" in model.warnings[-1]


class CountingFile(io.RawIOBase):
    def __init__(self, data):
        self.inner, self.bytes_read = io.BytesIO(data), 0
        self.seek, self.tell, self.seekable = self.inner.seek, self.inner.tell, self.inner.seekable

    def read(self, count):
        self.bytes_read += count
        return self.inner.read(count)


def test_opening_reads_no_large_record():
    file = CountingFile(zipped({"a/data/999": bytes(20 << 20)} | unzipped("a/")))
    assert facts(jitscope.load(file)) == facts(load(MODEL))
    assert file.bytes_read < 300_000


def test_data_can_be_read_after_the_callers_file_is_closed():
    with open(FIXTURES / "tensors.pt", "rb") as file:
        model = jitscope.load(file)
    assert model.state_dict()["scalar"].tolist() == 1.5


def test_a_file_that_was_saved_again_is_not_misread(tmp_path):
    path = tmp_path / "model.pt"
    path.write_bytes(zipped(records("tensors.pt") | {"data/0": bytes(1 << 20)}))
    model = jitscope.load(path)
    path.write_bytes(bytes(2 << 20))
    with pytest.raises(jitscope.Error, match="has changed"):
        model.state_dict()["float16"].storage.data.read(500_000, 1)


def test_a_cut_archive_is_not_mistaken_for_the_zip_within_it():
    data = (FIXTURES / "net.pt2").read_bytes()
    inner_end = data.index(b"PK\x05\x06") + 22
    for size in (inner_end, inner_end + 100):
        with pytest.raises(jitscope.Error, match="truncated"):
            load(data[:size])


def test_source_that_starts_like_a_pickle():
    assert list(load(b"class A:\n  def __init__(self): pass # Done.").functions) == ["A.__init__"]


def test_inflated_data_is_read_in_any_order():
    random_ = random.Random(0)
    data = b"".join(index.to_bytes(4) * 256 for index in range(14_000))
    blob = Inflated(InMemory(zlib.compress(data, 1, GZIP)), 0, "it", GZIP)
    blob.measure(lambda count: None)
    assert blob.size == len(data)
    for start in [random_.randrange(len(data) - 5000) for _ in range(25)] + [(1 << 20) - 9, len(data) - 5000]:
        assert blob.read(start, 5000) == data[start : start + 5000]


TEXT = SOURCE.decode()
SAVED_AS = {
    "BOM": codecs.BOM_UTF8 + SOURCE,
    "CRLF": SOURCE.replace(b"\n", b"\r\n"),
    "CR": SOURCE.replace(b"\n", b"\r"),
    "tabs": SOURCE.replace(b"    ", b"\t"),
    "indented": b"".join(b"    " + line for line in SOURCE.splitlines(keepends=True)),
    "UTF-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": TEXT.encode("utf-16-be"),
    "Windows-1252": (TEXT + "# café").encode("cp1252"),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_source_as_editors_save_it(how):
    graphs = [load(data).functions["main"].graph for data in (SAVED_AS[how], SOURCE)]
    assert print_graph(graphs[0], origins=False).text == print_graph(graphs[1], origins=False).text


def without(*prefixes):
    return zipped({name: data for name, data in unzipped("").items() if not name.startswith(prefixes)})


REFUSED = {
    "empty": b"",
    "truncated": MODEL[:5000],
    "ends early": gzip.compress(MODEL)[:2000],
    "bytes are missing": MODEL[:100] + MODEL[200:],
    "LFS pointer to a file of 2 KiB": b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 2048\n",
    "web page": b"\xef\xbb\xbf\n<!DOCTYPE html><html><pre>\nimport torch\n",
    "server's error": b'<?xml version="1.0"?><Error><Code>AccessDenied</Code></Error>',
    "ONNX": b"\x08\x07\x12\x07pytorch\x1a\x032.1:\x10",
    "GGUF": b"GGUF\3\0\0\0",
    "HDF5": b"\x89HDF\r\n\x1a\n\0\0",
    "Keras": zipped({"config.json": b"{}", "model.weights.h5": b""}),
    "sharded": b'{"metadata": {"total_size": 1}, "weight_map": {}}',
    "plain text.*Entry not found": b"Entry not found",
    "zeros": bytes(4096),
    "null bytes": SOURCE.replace(b"stop", b"st\0p"),
    "any other kind": bytes(range(1, 200)),
    r"no PyTorch model: it has a\.onnx \(an ONNX model\)": zipped({"a.onnx": b"\x08\x07\x12\x07pytorch"}),
    r"no record data\.pkl": without("data.pkl"),
    "no record of code": without("code/"),
    "only bytecode": zipped({"data.pkl": b"", "constants.pkl": b"", "bytecode.pkl": b"", "version": b"6"}),
    "flatbuffer holds only bytecode": b"\x0c\0\0\0PTMF\x04\0\x04\0\x04\0\0\0",
    r"only compiled code \(AOTInductor\)": zipped({"m/archive_format": b"pt2", "m/data/aotinductor/model/a.so": b""}),
}


@pytest.mark.parametrize("says", REFUSED)
def test_a_refusal_names_the_cause(says):
    with pytest.raises(jitscope.Error, match=says):
        load(REFUSED[says])


def test_a_path_that_cannot_be_read(tmp_path):
    for path, says in ((tmp_path, "folder holds no PyTorch model: it is empty"), (tmp_path / "absent", "cannot read")):
        with pytest.raises(jitscope.Error, match=says):
            jitscope.load(path)
