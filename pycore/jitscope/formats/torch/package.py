"""`torch.package` archives: pickles beside Python source, with any TorchScript kept under `.data/ts_code/`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expect, reading
from jitscope.formats.pickle.objects import Global, PickledObject
from jitscope.formats.pickle.unpickle import Unpickler
from jitscope.formats.torch.script import ZipScriptArchive, root_object
from jitscope.formats.torch.storages import Storages

SCRIPTS = ".data/ts_code/"
_UNPACKAGE = b"unpackage_script_module"
_SMALL_PICKLE = 300


def pickle_names(folder: Folder) -> list[str]:
    """Resources may have any name, so those that do not look like source are told by their first byte."""
    names = [name for name in folder.names() if not name.startswith(".data/") and not name.endswith(".py")]
    return [name for name in names if name.endswith(".pkl") or folder.blob(name).head(1) == b"\x80"]


def package_parts(folder: Folder) -> list[str]:
    """Each pickle, and each TorchScript module that is not simply the whole of one."""
    names = pickle_names(folder)
    whole = {script_of(folder, name) for name in names}
    scripts = [name[:-9] for name in folder.within(SCRIPTS).names() if name.endswith("/data.pkl")]
    return [*names, *[SCRIPTS + number for number in scripts if number not in whole]] or [""]


def script_of(folder: Folder, part: str) -> str | None:
    """The number of the TorchScript module that a part is, if it is one."""
    if part.startswith(SCRIPTS):
        return part.removeprefix(SCRIPTS)
    if folder.blob(part).size > _SMALL_PICKLE or _UNPACKAGE not in folder.read(part):
        return None
    value = unpickler(folder, part).load(folder.read(part))
    if isinstance(value, PickledObject) and value.name.endswith(_UNPACKAGE.decode()) and len(value.args) == 1:
        return value.args[0] if isinstance(value.args[0], str) else None
    return None


def unpickler(folder: Folder, name: str) -> Unpickler:
    storages = Storages(folder, takes_any_dtype=True)

    def resolve(identifier: Any) -> object:
        if identifier[0] == "reduce_package":
            function, args = identifier[-2:]
            return reader.call(expect(function, Global), args)
        kind, type_, key, device, count = identifier
        key = key if isinstance(key, str) else expect(key, int)
        return storages.resolve((kind, type_, f"{key}.storage", device, count), ".data/")

    reader = Unpickler(name, resolve)
    return reader


class PackagedScriptArchive(ZipScriptArchive):
    """The modules of one package share their code and their storages."""

    container = "torch.package"

    def __init__(self, folder: Folder, number: str) -> None:
        super().__init__(folder, SCRIPTS + "code/")
        self._prefix = f"{SCRIPTS}{number}/"

    @cached_property
    def root(self) -> PickledObject:
        name = self._prefix + "data.pkl"
        return root_object(self._storages.unpickle(name, ".data/"), name)

    @cached_property
    def constants(self) -> Sequence[object]:
        name = self._prefix + "constants.pkl"
        with reading(name):
            return expect(self._storages.unpickle(name, ".data/"), tuple)
