"""A saved TorchScript program, wherever it is kept: its code as text, and its state as inert objects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, partial

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import expect, reading, size_text
from jitscope.formats.pickle.objects import PickledObject
from jitscope.formats.torch.debug import DebugRecords
from jitscope.formats.torch.storages import Storages

_NEWEST_VERSION = 10


class ScriptArchive(ABC):
    """A qualifier is the dotted path of a file of code: class `__torch__.a.B` is in `__torch__.a`."""

    version: int
    """Decides which operators need their upgraders."""
    is_mobile = False
    container = ""
    """For people, where it is not a plain archive: "flatbuffer", "torch.package"."""

    @property
    @abstractmethod
    def qualifiers(self) -> list[str]: ...

    @abstractmethod
    def code(self, qualifier: str) -> str | None:
        """None if the archive has no such file. Not cached."""

    def code_name(self, qualifier: str) -> str:
        return f"code/{qualifier.replace('.', '/')}.py"

    def debug_records(self, qualifier: str, code: str) -> DebugRecords | None:
        """None if they were stripped. Not cached."""
        return None

    @property
    @abstractmethod
    def root(self) -> PickledObject:
        """The root module. An object's `state` is its dict of attributes, or what its `__getstate__` gave."""

    @property
    @abstractmethod
    def constants(self) -> Sequence[object]:
        """`CONSTANTS.c0` and so on."""

    @property
    def traced_inputs(self) -> dict[str, list[object]]:
        """The example arguments of each traced method. PyTorch saves the shapes of their tensors, but no values."""
        return {}

    @property
    def extra_files(self) -> dict[str, Callable[[], bytes]]:
        return {}


class ZipScriptArchive(ScriptArchive):
    """What `torch.jit.save` and `_save_for_lite_interpreter` write."""

    def __init__(self, folder: Folder, code_prefix: str = "code/") -> None:
        self._folder = folder
        self._storages = Storages(folder)
        self._code = folder.within(code_prefix)
        self._texts_read: set[str] = set()
        self._text_room = limits.ARCHIVE_TEXT_BYTES
        self._steps_left = limits.ARCHIVE_STEPS
        self.version = read_version(folder)
        self.is_mobile = "bytecode.pkl" in folder

    @cached_property
    def qualifiers(self) -> list[str]:
        return [name[:-3].replace("/", ".") for name in self._code.names() if name.endswith(".py")]

    def code(self, qualifier: str) -> str | None:
        data = self._read_text(f"{qualifier.replace('.', '/')}.py", limits.CODE_BYTES)
        return None if data is None else data.decode(errors="replace")

    def debug_records(self, qualifier: str, code: str) -> DebugRecords | None:
        if self._steps_left < 0:
            raise Error(f"the debug records have more than the limit of {limits.ARCHIVE_STEPS:,} instructions")
        name = f"{qualifier.replace('.', '/')}.py.debug_pkl"
        is_new = name not in self._texts_read
        data = self._read_text(name, limits.RECORD_BYTES)
        if not data:
            return None
        records = DebugRecords(f"code/{name}", data, code)
        self._steps_left -= records.steps if is_new else 0
        return records

    @cached_property
    def root(self) -> PickledObject:
        return root_object(self._storages.unpickle("data.pkl"), "data.pkl")

    @cached_property
    def constants(self) -> Sequence[object]:
        if "constants.pkl" not in self._folder:
            return ()
        with reading("constants.pkl"):
            return expect(self._storages.unpickle("constants.pkl"), tuple)

    @cached_property
    def traced_inputs(self) -> dict[str, list[object]]:
        if "traced_inputs.pkl" not in self._folder:
            return {}
        with reading("traced_inputs.pkl"):
            methods = expect(Storages(self._folder, has_data=False).unpickle("traced_inputs.pkl"), dict)
            return {expect(name, str): expect(inputs, list) for name, inputs in methods.items()}

    @cached_property
    def extra_files(self) -> dict[str, Callable[[], bytes]]:
        return extra_files(self._folder)

    def _read_text(self, name: str, limit: int) -> bytes | None:
        if name not in self._code:
            return None
        blob = self._code.blob(name)
        blob.check_size(f"code/{name}", limit)
        self._text_room -= 0 if name in self._texts_read else blob.size
        self._texts_read.add(name)
        if self._text_room < 0:
            limit_text = size_text(limits.ARCHIVE_TEXT_BYTES)
            raise Error(f"the archive's code and debug records take more than the limit of {limit_text}")
        return self._code.read(name, limit)


def root_object(value: object, name: str) -> PickledObject:
    if not isinstance(value, PickledObject):
        raise Error(f"{name} is damaged: it holds no module")
    return value


def extra_files(folder: Folder) -> dict[str, Callable[[], bytes]]:
    extra = folder.within("extra/")
    return {name: partial(extra.read, name) for name in extra.names()}


def read_version(folder: Folder) -> int:
    for name in (".data/version", "version"):
        if name in folder:
            number = folder.read(name, 100).strip()
            if not number.isdigit():
                raise Error(f"the archive's {name} record is damaged: it holds {number!r}, not a number")
            return int(number)
    # Zipping a folder again often drops `.data/`, where the later versions keep the record.
    folder.warnings.append(f"the archive has no version record: it is read as version {_NEWEST_VERSION}")
    return _NEWEST_VERSION
