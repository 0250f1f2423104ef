"""Files that hold values but no graph: `torch.save` in each era, plain pickles and safetensors."""

from __future__ import annotations

from functools import cached_property

from jitscope.diagnostics import Error
from jitscope.formats.detect import Found
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.torch import streams
from jitscope.formats.torch.storages import Storages
from jitscope.ir.function import Function
from jitscope.model.model import Model
from jitscope.readers.audit.risks import imports_warning, judge_global
from jitscope.readers.tree import Entry, Tree

_BUILD = "model = MyModel()  # the class that these weights belong to"
_EXPORT = """\
example = torch.randn(1, 3, 224, 224)  # an input that the model takes
torch.export.save(torch.export.export(model.eval(), (example,)), "model.pt2")
# or: torch.jit.trace(model.eval(), example).save("traced.pt")"""
_STATE_KEYS = ("state_dict", "model_state_dict", "model", "module", "net")


class Checkpoint(Model):
    def __init__(self, format_: str, value: object, file_name: str, *, is_dangerous: bool) -> None:
        super().__init__(format_)
        self._value = value
        self._file_name = file_name
        self._is_dangerous = is_dangerous

    @cached_property
    def _contents(self) -> Tree:
        return Tree(self._value)

    @property
    def tree(self) -> Entry:
        return self._contents.root

    def state_dict(self) -> dict[str, Tensor]:
        return self._contents.state_dict()

    @property
    def advice(self) -> str:
        holds = "a pickled Python object" if self._is_object else "tensors and values"
        return f"This file holds no graph, only {holds}. To get one, run this where the model's code is:"

    @property
    def export_code(self) -> str:
        name = repr(self._file_name or "checkpoint.pt")
        if self.format == "safetensors":
            lines = ["import safetensors.torch", _BUILD, f"model.load_state_dict(safetensors.torch.load_file({name}))"]
        elif self._is_object and not self._is_dangerous:
            lines = [f"model = torch.load({name}, weights_only=False)  # runs code from the file: only if you trust it"]
        else:
            nested = self._value if isinstance(self._value, dict) else {}
            key = next((f'["{key}"]' for key in _STATE_KEYS if isinstance(nested.get(key), dict)), "")
            lines = [_BUILD, f"model.load_state_dict(torch.load({name}, weights_only=True){key})"]
        return "\n".join(["import torch", *lines, _EXPORT])

    @property
    def _is_object(self) -> bool:
        return self.tree.kind == "object"

    def _main(self) -> Function:
        raise Error(f"{self.advice}\n\n{self.export_code}")


def read(found: Found, file_name: str) -> Checkpoint:
    globals_: dict[str, bool] = {}
    format_, value = read_value(found, globals_)
    is_dangerous = any([judge_global(name, is_called).is_dangerous for name, is_called in globals_.items()])
    model = Checkpoint(format_, value, file_name, is_dangerous=is_dangerous)
    if warning := imports_warning(globals_):
        model.warnings.append(warning)
    return model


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
            format_, name, reader = "PyTorch checkpoint", "data.pkl", Storages(folder).unpickler("data.pkl")
        case _:
            raise Error("it is not a file that torch.save wrote")
    reader.globals = globals_
    streams.allow_pickled_storages(reader)
    return format_, reader.load(folder.read(name))
