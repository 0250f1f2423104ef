"""The model that a TorchScript archive holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.function import Function
from jitscope.ir.values import Instance
from jitscope.model.model import Model

MAX_MODULE_PATHS = 1_000_000
"""Modules may be shared, so a small file can hold far more paths than modules."""


class Functions(Mapping[str, Function]):
    """Finding one function reads one file of code. Only listing them reads all."""

    def __init__(self, files: Callable[[], list[str]], read: Callable[[str], Iterable[Function]]) -> None:
        self._files = files
        self._read = read
        self._by_file: dict[str, dict[str, Function]] = {}

    def _in_file(self, file: str) -> dict[str, Function]:
        if file not in self._by_file:
            self._by_file[file] = {function.qualified_name: function for function in self._read(file)}
        return self._by_file[file]

    @cached_property
    def _all(self) -> dict[str, Function]:
        return {name: function for file in self._files() for name, function in self._in_file(file).items()}

    def __getitem__(self, name: str) -> Function:
        # A method's file is named by all but the last two parts of its name, a function's by all but one.
        for parts in (2, 1):
            found = self._in_file(name.rsplit(".", parts)[0]).get(name)
            if found is not None:
                return found
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


class ScriptModel(Model):
    root: Instance

    def __init__(
        self, format_: str, root: Instance, traced_inputs: Callable[[], dict[str, list[object]]] = dict
    ) -> None:
        super().__init__(format_)
        self.root = root
        self._traced_inputs = traced_inputs
        self.read_constants: Callable[[], Sequence[object]] = tuple
        """`CONSTANTS.c0` and so on, where freezing puts the weights."""

    def example_inputs(self, method: str) -> list[object] | None:
        return self._traced_inputs().get(method)

    def state_dict(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        pending = [("", self.root)]
        for _ in range(MAX_MODULE_PATHS):
            prefix, module = pending.pop()
            members = module.type.members
            for name in members.parameters + members.buffers:
                if isinstance(value := module.attributes.get(name), Tensor):
                    tensors[prefix + name] = value
            pending += [
                (f"{prefix}{name}.", child)
                for name, child in reversed(module.attributes.items())
                if isinstance(child, Instance) and child.type.is_module
            ]
            if not pending:
                return tensors
            if len(tensors) + len(pending) > MAX_MODULE_PATHS:
                break
        raise Error(f"the model's shared modules unfold to more than {MAX_MODULE_PATHS:,} names")

    def _main(self) -> Function:
        if self.entry is None:
            raise Error("this TorchScript file holds a module with no methods: it has saved state, but no graph")
        return self.entry
