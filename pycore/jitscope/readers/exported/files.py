"""Where each version of the .pt2 archive keeps a program, its weights and its constants."""

from __future__ import annotations

from math import prod

from jitscope import dtypes
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.bytes.json_text import parse_json
from jitscope.formats.bytes.zip import Folder
from jitscope.formats.detect import find_models
from jitscope.formats.guard import expect
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.readers.checkpoint import read_value
from jitscope.readers.exported import schema
from jitscope.readers.exported.schema import Json
from jitscope.readers.exported.symbols import Symbols

OLD_PROGRAM = "serialized_exported_program.json"
"""Until PyTorch 2.7 the archive is flat, and holds one program."""
_OLD_GROUPS = {"weights": "serialized_state_dict", "constants": "serialized_constants"}


def program_name(folder: Folder, model: str) -> str:
    return OLD_PROGRAM if OLD_PROGRAM in folder else f"models/{model}.json"


class State:
    def __init__(self, folder: Folder, model: str) -> None:
        self._folder = folder
        self._model = model
        self._storages: dict[str, Storage] = {}
        self._is_big_endian = "byteorder" in folder and folder.read("byteorder") == b"big"
        self.globals: dict[str, bool] = {}

    def read(self, group: str) -> dict[str, object]:
        """The "weights" or the "constants", by dotted name."""
        old = _OLD_GROUPS[group]
        for name in (f"{old}.pt", f"{old}.json", f"data/{group}/{self._model}.pt"):
            if name in self._folder and self._folder.blob(name).size:
                saved = expect(self._load(self._folder.blob(name)) or {}, dict)
                return {expect(key, str): value for key, value in saved.items()}
        name = f"data/{group}/{self._model}_{group}_config.json"
        if name not in self._folder:
            return {}
        config = parse_json(self._folder.read(name), name)["config"]
        return {key: self._payload(f"data/{group}/{entry['path_name']}", entry) for key, entry in config.items()}

    def _load(self, blob: Blob) -> object:
        (found,) = find_models(blob).values()
        return read_value(found, self.globals)[1]

    def _payload(self, name: str, entry: Json) -> object:
        meta = entry.get("tensor_meta")
        if meta is None:
            return None  # An object of a C++ or Python class.
        if entry["use_pickle"]:
            saved = self._load(self._folder.blob(name))
            return saved if isinstance(saved, Tensor) else shape_only(meta)
        dtype = _dtype(meta, self._folder.blob(name).size)
        if name not in self._storages:
            blob = self._folder.blob(name)
            # A fake or meta tensor is written as an empty record.
            data = blob if blob.size or 0 in (schema.tensor_of(meta, Symbols({})).shape or ()) else None
            device = schema.device_name(meta["device"])
            self._storages[name] = Storage(name, data, dtype, device, is_big_endian=self._is_big_endian)
        shape, strides = _whole_sizes(meta["sizes"]), _whole_sizes(meta["strides"])
        (offset,) = _whole_sizes([meta["storage_offset"]])
        tensor = Tensor(self._storages[name], shape, strides, offset, dtype)
        tensor.requires_grad = bool(meta["requires_grad"])
        return tensor


def shape_only(meta: Json) -> Tensor:
    meta = meta.get("meta", meta)
    return Tensor(Storage("a tensor with no data", None, _dtype(meta)), _whole_sizes(meta["sizes"]))


def _dtype(meta: Json, nbytes: int = 0) -> dtypes.DType:
    name = schema.dtype_name(meta["dtype"])
    return dtypes.BY_NAME.get(name) or dtypes.unknown(name, nbytes, prod(_whole_sizes(meta["sizes"])))


def _whole_sizes(sizes: list[Json]) -> list[int]:
    return [expect(schema.size(size, Symbols({})), int) for size in sizes]
