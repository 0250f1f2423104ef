"""Names the files that people mistake for PyTorch models, and says what to do with each."""

from __future__ import annotations

import json
import re

from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import size_text

_NETRON = "jitscope opens PyTorch files only; Netron opens this kind"
_UNPACK = "Unpack it first: jitscope looks inside zip, gzip and tar only"
_STATEMENT = r"^[ \t]*+(def\b|@\w|class +\w+ *[(:]|from +[\w.]+ +import\b|import +[\w.]+( +as +\w+)? *([,;#]|$))"
_GGML = "a GGML model (llama.cpp, before GGUF)"

_SIGNATURES: list[tuple[int, bytes, str, str]] = [
    (0, b"GGUF", "a GGUF model (llama.cpp)", _NETRON),
    *[(0, magic, _GGML, "") for magic in (b"lmgg", b"fmgg", b"tjgg")],
    (0, b"\x89HDF\r\n\x1a\n", "an HDF5 file, such as a Keras model", _NETRON),
    (512, b"\x89HDF\r\n\x1a\n", "an HDF5 file, such as MATLAB data", _NETRON),
    (4, b"TFL3", "a TensorFlow Lite model", _NETRON),
    (4, b"ORTM", "an ONNX Runtime model (.ort)", _NETRON),
    (4, b"ET1", "an ExecuTorch program (.pte)", "Open the .pt2 file that it was made from"),
    (0, b"ptrt", "a TensorRT engine", ""),
    (0, b"ftrt", "a TensorRT engine", ""),
    (0, b"\x93NUMPY", "a NumPy array (.npy)", _NETRON),
    (0, b"\x04\0\0\0\x01\0\0\0\x03\0\0\0V 1", "a Lua Torch7 file (.t7)", ""),
    (0, b"\x03\0\0\0\x01\0\0\0", "a Lua Torch7 file (.t7)", ""),
    (0, b"BZh", "a bzip2 archive", _UNPACK),
    (0, b"\xfd7zXZ\0", "an xz archive", _UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (0, b"PK\x07\x08", "one part of a split zip archive", "Join the parts first"),
    (0, b"\0\x05\x16\x07", "the metadata that macOS keeps beside a file", "Open the file without ._ in its name"),
    (0, b"%PDF-", "a PDF document", ""),
    (0, b"\x89PNG", "a PNG image", ""),
    (0, b"\xff\xd8\xff", "a JPEG image", ""),
    (0, b"GIF8", "a GIF image", ""),
    (0, b"PAR1", "a Parquet table", ""),
    (0, b"SQLite format 3", "an SQLite database", ""),
    (0, b"\x7fELF", "a compiled program or library (ELF), such as AOTInductor makes", ""),
    (0, b"\xcf\xfa\xed\xfe", "a compiled program or library (Mach-O)", ""),
    (0, b"MZ\x90", "a Windows program or library", ""),
]


def describe(head: bytes) -> tuple[str, str] | None:
    """What a file is, and advice, from its first kilobyte or more."""
    for offset, magic, what, advice in _SIGNATURES:
        if head.startswith(magic, offset):
            return what, advice
    # A protocol buffer has no signature: these are the fields that each kind of model starts with.
    if re.match(rb"\x08[\x01-\x20](\x12[\x00-\x7f]|\x1a[\x00-\x7f]|\x28|\x32|\x3a|\x42[\x02-\x20])", head):
        is_saved_model = re.match(rb"\x08\x01\x12[\x00-\x7f]\x0a", head)
        return "a TensorFlow SavedModel" if is_saved_model else "an ONNX model", _NETRON
    if re.match(rb"\x08\x01\x12[\x80-\xff]", head):
        return "a TensorFlow SavedModel", _NETRON
    if head and not head.strip(b"\0"):
        return "filled with zeros at its start", "The download or copy is probably incomplete"
    return _describe_text(head.decode(json.detect_encoding(head), "ignore").replace("\r", "\n").lstrip())


def _describe_text(text: str) -> tuple[str, str] | None:
    if text.startswith(("version https://git-lfs", "version https://hawser")):
        size = re.search(r"^size (\d{1,18})$", text, re.MULTILINE)
        what = "a Git LFS pointer" + (f" to a file of {size_text(int(size[1]))}" if size else "")
        return what, "Fetch the real file with `git lfs pull`, or with the site's download button"
    if text.startswith("/annex/objects/"):
        return "a git-annex pointer", "Fetch the real file with `git annex get`"
    if text.startswith("<") and re.search(r"<(!doctype html|html|head|body|script|meta)\b", text, re.IGNORECASE):
        return "a web page (HTML)", "The link led to a page about the file, or to a sign-in: download the raw file"
    if re.match(r"<[?A-Za-z!]", text):
        if "<Error>" in text:
            return "a server's error message (XML)", "The download failed: try it again"
        return ("an OpenVINO model (XML)", _NETRON) if "<net " in text else ("an XML or HTML document", "")
    if re.match(r'\{\s*["}]|\[\s*[{"\d]', text):
        if '"weight_map"' in text or '"total_size"' in text:
            return "the JSON index of a sharded checkpoint", "Open its folder, which holds the shards too"
        if re.match(r'\{\s*"format":\s*"jitscope', text):
            return "a graph that jitscope exported", "Show it with `jitscope view`, or drop it on the page"
        if said := re.match(r'\{\s*"(?:error|message|detail)":\s*"((?:[^"\\]|\\.){1,200})', text):
            return f"a server's error message in JSON ({said[1]!r})", "The download failed"
        if re.search(r'"(architectures|model_type)"\s*:', text):
            return "a Hugging Face model's settings (JSON text)", "Open its folder, which holds the weights too"
        return "a Jupyter notebook" if '"cells"' in text else "JSON text", ""
    if text.startswith("7767517"):
        return "an ncnn model", _NETRON
    return None


def is_prose(text: str, path: str) -> bool:
    """A README quotes Python, and has lines that start with "from" or "class", but not the form of a program."""
    if path.endswith(".py"):
        return False
    before_strings = re.split("\"{3}|'{3}", text, maxsplit=1)[0]
    if re.search(r"\A---\s*$|^ {0,3}(```|~~~)|^(={3,}|\.\. [\w-]+::.*)$", before_strings, re.MULTILINE):
        return True
    first = re.search(r"^[ \t]*+[^#\s].*", before_strings, re.MULTILINE)
    is_sentence = first is not None and re.match(
        r"\s*(!?\[|[*-] |[A-Z][\w'-]*,? (?!(if|and|or|is|in) )\w[^=]*$)", first[0]
    )
    return bool(is_sentence) or not re.search(_STATEMENT, text, re.MULTILINE)


def describe_folder(folder: Folder) -> tuple[str, str] | None:
    names = {name.rpartition("/")[2] for name in folder.names()}
    if "model.weights.h5" in names:
        return "a Keras model", _NETRON
    if "saved_model.pb" in names:
        return "a TensorFlow SavedModel", _NETRON
    if names and all([name.endswith(".npy") for name in names]):
        return "a NumPy archive (.npz)", _NETRON
    return None


def refusal(what: str, advice: str) -> str:
    return f"this file is {what}, not a PyTorch model" + (f". {advice}" if advice else "")
