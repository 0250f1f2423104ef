"""Text in source files, in the names of members and in pickles."""

import io
import random
import struct
import zipfile

import hostile
import jitscope
import pytest
from targets import FIXTURES, zipped


def load(data, member=None):
    return jitscope.load(io.BytesIO(data), member=member)


def returning(word, header=""):
    return f"{header}def f() -> str:\n    return '{word}'\n"


def graph(text):
    return str(jitscope.compile(text).graph)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_source(encoding, mark):
    model = load(returning("é模", mark).encode(encoding))
    assert str(model.graph) == graph(returning("é模"))
    assert model.warnings == []


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "café€"), ("gbk", "模型" * 900), ("shift_jis", "表")])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_declared_encoding(encoding, word, end):
    text = returning(word, f"# {word[:5]}\n# -*- coding: {encoding} -*-\n")
    assert str(load(text.replace("\n", end).encode(encoding)).graph) == graph(text)


def test_an_undeclared_encoding_is_warned_of():
    (warning,) = load(returning("café").encode("cp1252")).warnings
    assert warning.startswith("line 2 has a character that could not be decoded")


@pytest.mark.parametrize("encoding", ["klingon", "hex", "punycode", "idna", "utf-7", "unicode_escape", "utf-16"])
def test_a_wrong_declaration(encoding):
    with pytest.raises(jitscope.Error, match="`# coding:` comment of this file is wrong"):
        load(returning("a", f"# coding: {encoding}\n").encode())


def test_binary_data_is_not_taken_for_utf16():
    with pytest.raises(jitscope.Error, match="any other kind"):
        load(b"a\0b\0" + random.Random(0).randbytes(4000))


def test_an_archive_that_pytorch_loads_and_zipfile_refuses():
    path = FIXTURES / "code_page_name.pt"
    with pytest.raises((UnicodeDecodeError, zipfile.BadZipFile)):
        zipfile.ZipFile(path)
    model = jitscope.load(path)
    assert "aten::relu" in str(model.graph)
    assert model.warnings == []


def test_members_named_in_a_code_page_stay_apart():
    data = zipped({"AAAA.pt": hostile.checkpoint(b"K\1"), "BBBB.pt": hostile.checkpoint(b"K\2")})
    data = data.replace(b"AAAA", b"\xff\xfe\xfd\xfc").replace(b"BBBB", b"\xff\xfe\xfd\xfb")
    assert [load(data, rf"\xff\xfe\xfd\x{last}.pt").tree.value for last in ("fc", "fb")] == [1, 2]


def test_python2_strings_hold_text_and_arrays():
    dtype = b"cnumpy\ndtype\nU\2f4K\0K\1\x87R(K\3U\1<NNNtb"
    array = b"cnumpy.core.multiarray\n_reconstruct\n)R(K\1K\2\x85" + dtype + b"\x89U\x08" + struct.pack("<2f", 1, -2.5)
    (entry,) = load(hostile.checkpoint(b"}U\5" + "café".encode() + array + b"tbs")).tree.children()
    assert (entry.name, entry.value.tolist()) == ("café", [1, -2.5])
