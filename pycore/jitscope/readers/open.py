"""Tells what a file is by its content, and hands it to the reader of that format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache, partial
from typing import IO, TYPE_CHECKING

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.bytes.zip import Folder, missing
from jitscope.formats.detect import HEAD, Found
from jitscope.formats.guard import expecting_damage
from jitscope.formats.locate import locate
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.pickle.unpickle import PickleError, Unpickler
from jitscope.model.model import Model

if TYPE_CHECKING:
    from jitscope.formats.torch.script import ScriptArchive
    from jitscope.model.audit import Audit
    from jitscope.readers.choices import Offer

File = str | os.PathLike[str] | IO[bytes]
Compiler = Callable[[Blob, str, str], Model]

_MOST_LISTED = 50
_BYTECODE_ONLY = (
    "this mobile model holds only bytecode, with no TorchScript code to compile. "
    "Save it with torch.jit.save or torch.jit.save_jit_module_to_flatbuffer, which keep the code"
)


class SeveralModelsError(Error):
    """A file holds more than one model. Pass one of `members` to `load` as `member`."""

    def __init__(self, members: list[str], problem: str = "") -> None:
        self.members = members
        listed = "".join([f"\n  {name}" for name in members[:_MOST_LISTED]])
        more = f"\n  and {len(members) - _MOST_LISTED:,} more" if len(members) > _MOST_LISTED else ""
        problem = problem or f"this file holds {len(members):,} models"
        super().__init__(f"{problem}. The members to choose from are:{listed}{more}")


def load(
    source: File,
    *,
    member: str | None = None,
    build: str | None = None,
    weights: File | None = None,
    offer: Offer | None = None,
) -> Model:
    """Opens a model file, given by its path or open for binary reading. `member` chooses among several in one file.

    For Python source, `build` is an expression that makes the module, and `weights` a checkpoint to join to it.
    Tensor data and code are read when they are first needed. Nothing in the file is imported or run.
    """
    saved = None if weights is None else load_weights(weights, member)
    model = _open(source, None if saved else member, partial(_compile, build=build, weights=saved, offer=offer))
    if model.find_risks is None or (saved is not None and model.find_risks is saved.find_risks):
        return model
    if build or saved:
        raise Error(f"a build and weights go with Python source, and this file is a {model.format}")
    if model.root is not None or pickled_module(model, at_top=True) is None:
        return model
    from jitscope.readers.eager.read import with_graph

    return with_graph(model)


def pickled_module(model: Model, *, at_top: bool = False) -> PickledObject | None:
    """The whole module that a checkpoint is or, as some trainers save it, holds in a dict."""
    from jitscope.readers.checkpoint import Checkpoint

    value = model._value if isinstance(model, Checkpoint) else None
    for each in value.values() if isinstance(value, dict) and not at_top else [value]:
        if isinstance(each, PickledObject):
            state = each.args[0] if each.name.startswith("torch.fx.") and each.args else each.state
            if isinstance(state, dict) and "_modules" in state:
                return each
    return None


def load_weights(file: File, member: str | None = None) -> Model:
    def refuse(*_: object) -> Model:
        raise Error("this file is Python source, not a checkpoint")

    try:
        return _open(file, member, refuse)
    except SeveralModelsError:
        raise
    except Error as error:
        raise Error(f"the weights: {error}") from None


def _open(source: File, member: str | None, compile_: Compiler) -> Model:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise TypeError(f"load takes a path or a binary file, not {type(source).__name__}; wrap bytes in io.BytesIO")
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    path = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    try:
        member, found = _choose(locate(source, member), member)
        if found.kind == "other" and _is_text_pickle(found.blob):
            found = found._replace(kind="pickle")
        if found.kind == "other":
            return _read_source(found.blob, path, compile_)
        model = _read_or_audit(found, os.path.basename(member or path))
    except PickleError as error:
        raise _with_imports(error) from None
    except MemoryError:
        raise Error("there is not enough memory to read this file") from None
    model.warnings[:0] = found.folder.warnings
    found.folder.send_warnings_to(model.warnings)
    model.find_risks = model.find_risks or cache(partial(_audit, found))
    return model


def _choose(models: dict[str, Found], member: str | None) -> tuple[str, Found]:
    names = list(models)
    if member is not None:
        if names == [""]:
            raise Error(f"this file is not a bundle of models, so it has no member {member!r}")
        names = [member] if member in models else [name for name in names if name.endswith(f"/{member}")]
        if not names:
            raise SeveralModelsError(list(models), f"this file holds no model named {member!r}")
    if len(names) > 1:
        raise SeveralModelsError(names)
    return names[0], models[names[0]]


def _read_or_audit(found: Found, name: str) -> Model:
    """PyTorch may run a file's payload before it meets whatever makes us refuse the file."""
    try:
        return _read(found, name)
    except PickleError:
        raise
    except Error as error:
        with expecting_damage():
            audit = _audit(found)
        if any([finding.is_dangerous for finding in audit.findings]):
            raise Error(f"{error}\nflagged: {audit.verdict}") from None
        raise


def _read(found: Found, name: str) -> Model:
    if found.kind == "model.json":
        from jitscope.readers.torchscript.legacy import read_legacy

        return read_legacy(found.folder)
    if found.kind == "exported":
        from jitscope.readers.exported.package import read_package

        return read_package(found.folder, found.part)
    if archive := _script_archive(found):
        from jitscope.readers.torchscript import read

        return read(archive)
    from jitscope.readers import checkpoint

    return checkpoint.read(found, name)


def _script_archive(found: Found) -> ScriptArchive | None:
    if found.kind == "script":
        return _zip_archive(found.folder)
    if found.kind == "flatbuffer":
        from jitscope.formats.torch.flatbuffer import FlatbufferArchive

        archive = FlatbufferArchive(found.blob)
        if not archive.qualifiers:
            raise Error(_BYTECODE_ONLY.replace("model", "flatbuffer", 1))
        return archive
    if found.kind == "package":
        from jitscope.formats.torch.package import PackagedScriptArchive, script_of

        if not found.part:
            raise Error("this torch.package holds no model: it has no pickle and no TorchScript")
        number = script_of(found.folder, found.part)
        return None if number is None else PackagedScriptArchive(found.folder, number)
    return None


def _zip_archive(folder: Folder) -> ScriptArchive:
    from jitscope.formats.torch.script import ZipScriptArchive

    if "data.pkl" not in folder:
        raise missing("data.pkl")
    archive = ZipScriptArchive(folder)
    if not archive.qualifiers:
        raise Error(_BYTECODE_ONLY) if archive.is_mobile else missing("of code")
    return archive


def _is_text_pickle(file: Blob) -> bool:
    """Protocols 0 and 1 have no signature, so only reading one tells. A broken one counts if it has made a call."""
    if file.size == 0 or file.head(1) not in b"c(]})":
        return False
    reader = Unpickler("the file")
    try:
        with expecting_damage():
            reader.load(file.head(limits.MIB))
    except PickleError as error:
        is_longer = error.is_truncated and file.size > limits.MIB and file.read(file.size - 1, 1) == b"."
        return is_longer or any(reader.globals.values())
    return True


def _read_source(file: Blob, path: str, compile_: Compiler) -> Model:
    from jitscope.formats.bytes.text import decode_source, is_text

    head = file.head(HEAD)
    if not head:
        raise Error("the file is empty: the download or copy probably failed")
    text = decode_source(file.head(limits.CODE_BYTES)) if is_text(head) else None
    # Python never starts as markup or JSON does, though a page about a model may well quote some.
    is_code = text is not None and not text.lstrip().startswith(("<", "{", "[", "version "))
    if is_code and text and re.search(r"^[ \t]*+(def|class|import|from|@)[ \t\w]", text, re.MULTILINE):
        from jitscope.formats.foreign import is_prose

        if not is_prose(text, path):
            return compile_(file, text, path)
    from jitscope.formats import foreign

    if known := foreign.describe(head):
        raise Error(foreign.refusal(*known))
    if text is None:
        if head in b"PK\x03\x04":
            raise Error(f"the file is truncated: it holds only {file.size} bytes")
        raise Error(f"this file is not a PyTorch model or any other kind that jitscope knows: it starts {head[:12]!r}")
    if path.endswith(".py"):
        return compile_(file, text, path)
    first_line = text.strip().partition("\n")[0][:80]
    raise Error(f"this file is plain text, not a PyTorch model or Python source: it starts {first_line!r}")


def _compile(
    file: Blob, text: str, path: str, *, build: str | None, weights: Model | None, offer: Offer | None
) -> Model:
    from jitscope.readers.source import read_source

    file.check_size("the source file", limits.CODE_BYTES)
    model = read_source(
        text, path or "<source>", path=path if os.path.isfile(path) else None, build=build, weights=weights, offer=offer
    )
    if (place := text.find("\ufffd")) >= 0:
        line = text.count("\n", 0, place) + 1
        model.warnings.append(
            f"line {line} has a character that could not be decoded, and reads as U+FFFD: "
            "save the file as UTF-8, or name its encoding in a `# coding:` comment"
        )
    return model


def _with_imports(error: PickleError) -> Error:
    """Breaking a pickle after its payload is a known way past scanners."""
    from jitscope.readers.audit.risks import imports_warning

    warning = imports_warning(
        {name: is_called for name, is_called in error.globals.items() if "__torch__" not in name[:9]}
    )
    return Error(f"{error}\n{warning}" if warning else str(error))


def _audit(found: Found) -> Audit:
    from jitscope.readers.audit.findings import audit_file

    return audit_file(found)
