"""Files that hold values but no graph: `torch.save` in each era, plain pickles, safetensors, and sets of these."""

from __future__ import annotations

import os
import re
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from jitscope import dtypes
from jitscope.diagnostics import Error, shorten
from jitscope.formats import shards
from jitscope.formats.bytes.blobs import Blob
from jitscope.formats.detect import Found
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.torch import streams
from jitscope.formats.torch.storages import Storages
from jitscope.ir.function import Function
from jitscope.model.model import Model
from jitscope.readers import sharded
from jitscope.readers.advice import Recipe, Saved
from jitscope.readers.audit.risks import imports_warning
from jitscope.readers.tree import Entry, Named, Tree

if TYPE_CHECKING:
    from jitscope.model.audit import Audit


class Checkpoint(Model):
    def __init__(self, format_: str, value: object, saved: Saved) -> None:
        super().__init__(format_)
        self._value = value
        self._saved = saved
        self.config = saved.config
        """What the `config.json` of its folder holds."""
        self.lacking_classes: list[str] = []
        """Those of a pickled module that only its source can explain."""
        self.part = ""
        """Says so if the file is one shard of several."""
        self.paths: list[str] = []
        """If it lies in a folder on disk, the files that it is read from. The first leads to the others."""

    @cached_property
    def _contents(self) -> Tree:
        return Tree(self._value)

    @property
    def tree(self) -> Entry:
        return self._contents.root

    def tensors_with_roles(self) -> dict[str, Named]:
        return self._contents.named

    def state_dict(self) -> dict[str, Tensor]:
        return {name: named.tensor for name, named in self._contents.named.items()}

    def arrays(self) -> dict[str, Tensor]:
        """As `state_dict`, with the NumPy arrays too."""
        found = self._contents.named_tensors(self.tree.value, with_arrays=True)
        return {name: named.tensor for name, named in found.items()}

    @property
    def advice(self) -> str:
        return self.advice_for(self.export_code)

    def advice_for(self, code: str) -> str:
        holds = {"object": "a pickled Python object", "tensor": "one tensor"}.get(self.tree.kind, "tensors and values")
        names = ", ".join([shorten(name) for name in self.lacking_classes[:6]]) or "the model"
        how = (
            f" To draw it, open it together with the source of {names}: drop both files on the page, or pass it as "
            "--weights. Or run this where the model's code is:"
        )
        return f"This file holds no graph, only {holds}.{how if code else ''}"

    @cached_property
    def export_code(self) -> str:
        """For any reader: it names the file without the folders that lead to it."""
        path = self._saved.found.path
        return self._code(os.path.basename(os.path.abspath(path)) if path else "")

    @property
    def local_export_code(self) -> str:
        """For the folder that jitscope runs in."""
        return self._code(self._saved.found.path)

    def _code(self, path: str) -> str:
        return "" if self.part else Recipe(self._saved, self._contents, path or "checkpoint.pt").write()

    def _main(self) -> Function:
        code = self.local_export_code
        raise Error(f"{self.advice_for(code)}\n\n{code}".rstrip())


def read(found: Found, file_name: str) -> Checkpoint:
    found = found._replace(path=found.path or file_name)
    globals_: dict[str, bool] = {}
    parts: dict[str, Found] = {}
    files: list[str] = []
    value: object
    if found.kind == "sharded":
        value, parts = sharded.read_shards(found, lambda shard: read_value(shard, globals_)[1])
        files = list(parts)
        format_ = "safetensors" if parts[files[0]].kind == "safetensors" else "PyTorch checkpoint"
    elif found.kind == "distributed":
        format_, (value, files) = "torch.distributed.checkpoint", _read_distributed(found, globals_)
    else:
        format_, value = read_value(found, globals_)
    format_ += f" ({len(files):,} shard{'s' * (len(files) != 1)})" if files else ""
    is_described = found.home is not None and (found.is_main or bool(parts))
    config = sharded.read_config(found.home, found.folder.warnings) if found.home and is_described else None
    if config and type(value) is dict:
        value = {**value, config[0]: value.get(config[0], config[1])}
    protocol = max([_protocol(part) for part in parts.values() or [found]])
    model = Checkpoint(format_, value, Saved(found, globals_, protocol, parts, config[1] if config else {}))
    if os.path.isdir(found.path) and all([kind == "folder" for kind, _ in found.wrappers]):
        folder, first = os.path.split(found.member or found.part)
        names = [first, *files, *(config[:1] if config else [])]
        model.paths = [os.path.join(found.path, folder, name) for name in dict.fromkeys(names)]
    model.part = "" if files else _part_note(found.member or found.path)
    model.warnings += filter(None, [model.part, imports_warning(globals_), _dtype_warning(model, globals_)])
    model.find_risks = cache(partial(_audit, found, parts, globals_))
    return model


def _read_distributed(found: Found, globals_: dict[str, bool]) -> tuple[object, list[str]]:
    from jitscope.formats.torch.distributed import Metadata

    def load(file: Blob) -> object:
        return read_value(sharded.only_model(file), globals_)[1]

    folder = found.folder
    metadata = Metadata([folder.blob(name) for name in shards.metadata_files(found.part, folder)], globals_)
    return metadata.read(folder, load), metadata.shards


def _protocol(found: Found) -> int:
    is_zip = found.kind == "checkpoint" and "data.pkl" in found.folder
    head = (found.folder.blob("data.pkl") if is_zip else found.blob).head(2)
    return head[1] if len(head) == 2 and head[0] == 0x80 else 0


def _part_note(name: str) -> str:
    """Nothing in a shard says that it is one, so this goes by its name."""
    if name.endswith(".distcp"):
        return "this file is only a part: a shard of a torch.distributed.checkpoint. Open its folder for the whole"
    number, count = shards.shard_number(os.path.basename(name)) or (1, 1)
    return f"this file is only a part: shard {number} of {count}. Open its folder or its index for the whole" * (
        count > 1
    )


def _dtype_warning(model: Checkpoint, globals_: dict[str, bool]) -> str:
    names = [name[6:] for name, is_called in globals_.items() if not is_called and re.fullmatch(r"torch\.\w+", name)]
    if all([name in dtypes.BY_NAME or name in dtypes.BY_STORAGE for name in names]):
        return ""
    unknown = sorted({tensor.dtype for tensor in model.tree.tensors() if tensor.element_type.number < 0})
    consequence = "such tensors read as unsigned integers, whose width is guessed from their storage"
    return f"jitscope does not know the dtype {shorten(', '.join(unknown))}: {consequence}" if unknown else ""


def _audit(found: Found, parts: dict[str, Found], globals_: dict[str, bool]) -> Audit:
    from jitscope.readers.audit.findings import audit_checkpoint

    return audit_checkpoint(found, parts, globals_)


def read_value(found: Found, globals_: dict[str, bool]) -> tuple[str, object]:
    """The name of the format, and what was saved. `globals_` gains what the pickles name."""
    folder = found.folder
    match found.kind:
        case "safetensors":
            from jitscope.formats.safetensors import read_safetensors

            return "safetensors", read_safetensors(found.blob, folder.warnings)
        case "old checkpoint":
            value = streams.read_old(streams.Stream(found.blob, "the checkpoint", globals_))
            return "PyTorch checkpoint (before 1.6)", value
        case "tar checkpoint":
            return "PyTorch checkpoint (tar)", streams.read_tar(folder, globals_)
        case "pickle":
            return "Python pickle", streams.Stream(found.blob, "the file", globals_).unpickle(is_large=True)
        case "package":
            from jitscope.formats.torch.package import unpickler

            format_, name, reader = "torch.package", found.part, unpickler(folder, found.part)
        case "checkpoint":
            format_, name = "PyTorch checkpoint", "data.pkl"
            reader = Storages(folder, takes_any_dtype=True).unpickler(name)
        case _:
            raise Error("it is not a file that torch.save wrote")
    reader.globals = globals_
    streams.allow_pickled_storages(reader)
    return format_, reader.load(folder.read(name))
