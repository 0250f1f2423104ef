"""Unpickles a record of a PyTorch zip archive, whose tensors keep their data in records beside it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from jitscope.formats.bytes.zip import Folder
from jitscope.formats.guard import MalformedError, expect, reading
from jitscope.formats.pickle.builders import dtype_of
from jitscope.formats.pickle.objects import Global
from jitscope.formats.pickle.unpickle import Unpickler
from jitscope.formats.tensors.tensor import Storage, Tensor


class Storages:
    """The storages of one archive. A record is one `Storage` however many pickles name it."""

    def __init__(self, folder: Folder, *, has_data: bool = True, takes_any_dtype: bool = False) -> None:
        self.folder = folder
        self._has_data = has_data
        self._takes_any_dtype = takes_any_dtype
        self.is_big_endian = "byteorder" in folder and folder.read("byteorder").strip() == b"big"
        self._known: dict[tuple[str, str], Storage] = {}

    def resolve(self, identifier: Any, prefix: str) -> object:
        """The storage for a persistent id: `("storage", torch.FloatStorage, key, device, size)`."""
        if type(identifier) is str:
            identifier = parse_identifier(identifier)
        if type(identifier) is not tuple or len(identifier) < 5 or identifier[0] != "storage":
            return NotImplemented
        name = prefix + expect(identifier[2], str)[:1000]
        try:
            dtype = dtype_of(identifier[1])
        except MalformedError:
            if not self._takes_any_dtype:
                raise
            dtype = dtype_of(identifier[1], (self.folder.blob(name).size, expect(identifier[4], int)))
        storage = self._known.get((name, dtype.name))
        if storage is None:
            device = expect(identifier[3], str)[:100]
            has_no_data = not self._has_data or device == "meta" or (identifier[4] == 0 and name not in self.folder)
            data = None if has_no_data else self.folder.blob(name)
            storage = Storage(name, data, dtype, device, is_big_endian=self.is_big_endian)
            self._known[name, dtype.name] = storage
        return storage

    def unpickler(self, name: str, prefix: str | None = None) -> Unpickler:
        """For `data.pkl`, storages are looked for in `data/` unless `prefix` says otherwise."""
        where = name.removesuffix(".pkl") + "/" if prefix is None else prefix
        return Unpickler(name, lambda identifier: self.resolve(identifier, where))

    def unpickle(self, name: str, prefix: str | None = None) -> Any:
        return self.unpickler(name, prefix).load(self.folder.read(name))


def parse_identifier(identifier: Any) -> Any:
    """Protocol 0 can write a persistent id only as text, so it holds the `repr` of the tuple."""
    if type(identifier) is str:
        import re

        pattern = r"\('(storage|module)', <class '([\w.<>]+)'>(?:, '(\w+)', '([\w:]+)', (\d+))?"
        if parts := re.match(pattern, identifier[:1000]):
            return parts[1], Global(parts[2]), parts[3], parts[4], int(parts[5] or 0)
    return identifier


def unpickle_attributes(folder: Folder, tensor_table: Sequence[Tensor]) -> list[Any]:
    """The values in `attributes.pkl` of a `model.json` archive, which refer to tensors by number."""
    with reading("attributes.pkl"):
        return list(Unpickler("attributes.pkl", None, tensor_table).load(folder.read("attributes.pkl")))
