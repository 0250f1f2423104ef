"""The limits and checks around `tarfile`."""

import io
import tarfile

import hostile
import jitscope
import pytest
from jitscope import limits
from targets import tarred

MODEL = hostile.checkpoint(b"K\7")


def load(data):
    return jitscope.load(io.BytesIO(data))


def header(kind, size):
    info = tarfile.TarInfo("a")
    info.type, info.size = kind, size
    return info.tobuf(tarfile.GNU_FORMAT)


def pax(body):
    return header(tarfile.XHDTYPE, len(body)) + body + bytes(-len(body) % 512) + TAR


TAR = tarred({"m.pt": MODEL})
REFUSED = {
    "a huge header": (header(tarfile.XHDTYPE, 1 << 40), "tar header takes more"),
    "a long name": (tarred({"a" * 70_000: MODEL}, tarfile.GNU_FORMAT), "tar header takes more"),
    "a chain of headers": (header(tarfile.GNUTYPE_LONGNAME, 0) * 5000 + TAR, "tar header takes more"),
    "a negative size": (header(tarfile.REGTYPE, 0) + header(tarfile.REGTYPE, -512) + TAR, "truncated|damaged"),
    "a damaged header": (header(tarfile.REGTYPE, 0) + b"x" + TAR[1:], "header at byte 512 is not valid"),
    "a cut header": (header(tarfile.REGTYPE, 0) + TAR[:100], "truncated"),
    "a cut member": (TAR[:600], "truncated"),
    "a run of digits": (pax(b"60009 a=" + b"1" * 60_000 + b"\n"), "run of 100 digits"),
    "overlapping records": (pax(b"2 " * 30_000 + b"="), "overlap"),
    "a padded length": (pax(b"0000000002 " * 5000 + b"="), "no length"),
    "a sparse member": (header(tarfile.GNUTYPE_SPARSE, 0), "sparse file"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused(name):
    data, phrase = REFUSED[name]
    with pytest.raises(jitscope.Error, match=phrase):
        load(data)


@pytest.mark.parametrize(
    ("limit", "value", "phrase"), [("BUNDLE_MEMBERS", 5, "members"), ("NAME_BYTES", 3000, "headers")]
)
def test_the_large_limits_when_lowered(monkeypatch, limit, value, phrase):
    data = tarred({f"{'a' * 200}{index}": b"" for index in range(9)} | {"m.pt": MODEL})
    assert load(data).tree.value == 7
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(jitscope.Error, match=f"tar archive.*{phrase}"):
        load(data)


def test_the_closing_blocks_may_be_absent():
    assert load(TAR[: 512 + -(-len(MODEL) // 512) * 512]).tree.value == 7
