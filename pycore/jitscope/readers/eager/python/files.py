"""Source files and imports. A top-level statement runs only once a name that it binds or changes is needed."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable
from functools import cache
from typing import Final

from jitscope.diagnostics import Source
from jitscope.readers.eager.python import builtins, objects, statements
from jitscope.readers.eager.python.machine import MOST_CALL_DEPTH, LimitError, Machine
from jitscope.readers.eager.python.outline import Outline
from jitscope.readers.eager.python.values import MISSING, Frame, Imported, Namespace, Opaque, Term
from jitscope.readers.eager.tracing import operators
from jitscope.syntax.python import parse_module

_LIBRARY: Final = {
    "builtins": "builtins",
    "torch": "torch",
    "torch.nn": "nn",
    "torch.nn.functional": "functional",
    **dict.fromkeys(
        ["torch.ao", "torch.quantization", "torch.nn.quantized", "torchvision.models.quantization"], "quantization"
    ),
    "torchvision": "vision",
    "numpy": "numpy",
    "re": "re",
    "einops": "einops",
    **dict.fromkeys(
        "abc argparse collections contextlib copy dataclasses enum functools inspect itertools keyword logging math "
        "numbers operator os random sys types typing typing_extensions warnings".split(),
        "standard",
    ),
    **dict.fromkeys(["timm", "lightning", "pytorch_lightning", "safetensors", "packaging"], "ecosystem"),
}
"""The file under `library/` that defines each module. It also serves the modules inside that one."""


class File:
    def __init__(self, name: str, outline: Outline, source: Source | None, *, is_package: bool = False) -> None:
        self.name = name
        self.outline = outline
        self.source = source
        self.package = name if is_package else name.rpartition(".")[0]
        self.assigned: dict[str, Term] = {}
        """What functions have assigned through `global`."""
        self._bound: dict[int, dict[str, Term]] = {}
        self._running: list[int] = []
        self._final: dict[str, Term] = {}

    def lookup(self, vm: Machine, name: str) -> Term:
        """The value that the name has at the statement that is running, or else at the end of the file."""
        if name in self.assigned:
            return self.assigned[name]
        if self._running and self.source is not None:
            return self._find(vm, name, self._running[-1])
        if name in self._final:
            return self._final[name]
        value = self._find(vm, name, len(self.outline.body))
        if not self._running:
            self._final[name] = value
        return value

    def _find(self, vm: Machine, name: str, position: int) -> Term:
        value = MISSING
        for index in self.outline.statements_for(name, position):
            vm.spend(1)
            value = self._run(vm, index).get(name, value)
        value = self._bound.get(position, {}).get(name, value)
        if type(value) is Imported:
            return resolve(vm, value)
        guess = MISSING
        for index in reversed(self.outline.star_imports) if value is MISSING else ():
            module = self._run(vm, index).get("*") if index < position else None
            if type(module) is Namespace and (module.name, name) not in vm.importer.searching:
                vm.importer.searching.add((module.name, name))
                try:
                    value = member(vm, module, name)
                finally:
                    vm.importer.searching.discard((module.name, name))
                # The library answers for any name, and has operators that are named as built-in functions are.
                is_stock = module.file is not None and module.file.source is None
                if is_stock and builtins.lookup(vm, self, name) is not MISSING:
                    value = MISSING
                if type(value) is Opaque and not value.is_result:
                    guess = value if guess is MISSING else guess
                elif value is not MISSING:
                    return value
                value = MISSING
        return guess if value is MISSING else value

    def _run(self, vm: Machine, index: int) -> dict[str, Term]:
        if index in self._bound:
            return self._bound[index]
        if vm.depth >= MOST_CALL_DEPTH:
            raise LimitError(f"definitions depend on one another more than {MOST_CALL_DEPTH} deep", vm.span())
        frame = Frame({}, None, self, self.source)
        self._bound[index] = frame.variables
        self._running.append(index)
        # In the real program this ran on import, long before the `forward` that is being traced.
        outer = vm.trace, vm.regions, vm.user, vm.optional_imports
        vm.trace, vm.regions, vm.user, vm.optional_imports = None, [], frame if self.source else vm.user, 0
        vm.depth += 1
        try:
            statements.run(vm, frame, [self.outline.body[index]])
        except BaseException:
            del self._bound[index]
            raise
        finally:
            vm.depth -= 1
            vm.trace, vm.regions, vm.user, vm.optional_imports = outer
            self._running.pop()
        return frame.variables


@cache
def _library_outline(stem: str) -> Outline:
    from jitscope.readers.eager.layers import layer_definitions

    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "library", f"{stem}.txt")
    text = __spec__.loader.get_data(path).decode()  # type: ignore[union-attr]
    return Outline(ast.parse(layer_definitions() + text if stem == "nn" else text).body)


class Importer:
    """`find_source` gives the text of a module of the model's own package, and whether it is a package itself."""

    def __init__(self, find_source: Callable[[str], tuple[Source | None, bool] | None]) -> None:
        self._find_source = find_source
        self._library: dict[str, File] = {}
        self.modules: dict[str, Namespace | None] = {}
        self.searching: set[tuple[str, str]] = set()

    def library(self, module: str) -> File:
        stem = _LIBRARY[module]
        if stem not in self._library:
            self._library[stem] = File(module, _library_outline(stem), None)
        return self._library[stem]

    def own(self, vm: Machine, name: str) -> Namespace | None:
        if name not in self.modules:
            vm.spend(200)
            found = self._find_source(name)
            source, is_package = found or (None, False)
            file = File(name, Outline(parse_module(source).body), source, is_package=is_package) if source else None
            self.modules[name] = Namespace(name, file) if found else None
        return self.modules[name]

    def stock(self, name: str) -> Namespace | None:
        known = name
        while known and known not in _LIBRARY:
            known = known.rpartition(".")[0]
        return Namespace(name, self.library(known)) if known else None


def import_module(vm: Machine, file: File, name: str, level: int = 0) -> Term:
    importer = vm.importer
    if level:
        parts = file.package.split(".") if file.package else []
        inside = ".".join([*parts[: len(parts) - level + 1], *filter(None, [name])])
        found = importer.own(vm, inside) if level <= max(len(parts), 1) else None
    else:
        found = importer.stock(name)
        is_inside = name.partition(".")[0] == file.name.partition(".")[0] != "torch" and bool(file.package)
        if file.source is not None and (found is None or is_inside):
            found = importer.own(vm, name) or (importer.own(vm, f"{file.package}.{name}") if file.package else None)
    if found is None and vm.optional_imports:
        vm.warn(f"{name} is taken as not installed")
        raise vm.error("ModuleNotFoundError", f"No module named '{name}'")
    return found or Opaque("." * level + name)


def resolve(vm: Machine, imported: Imported) -> Term:
    module, name = imported.module, imported.name
    key = (module.name, f"import {name}")
    if key in vm.importer.searching:
        # `from . import x` in a package's `__init__.py` leads back to itself, and means the submodule.
        return vm.importer.own(vm, f"{module.name}.{name}".lstrip(".")) or MISSING
    vm.importer.searching.add(key)
    try:
        return objects.get(vm, module, name)
    finally:
        vm.importer.searching.discard(key)


def member(vm: Machine, module: Namespace, name: str) -> Term:
    file = module.file
    if file is not None and file.source is None:
        return _stock_member(vm, module, file, name)
    value = MISSING if file is None else file.lookup(vm, name)
    if value is MISSING:
        return vm.importer.own(vm, f"{module.name}.{name}".lstrip(".")) or MISSING
    return value


def _stock_member(vm: Machine, module: Namespace, file: File, name: str) -> Term:
    """One file serves several modules. A name that it defines as `linalg__norm` is `norm` in `linalg` alone."""
    full = f"{module.name}.{name}"
    value = file.lookup(vm, f"{module.name.rpartition('.')[2]}__{name}")
    if value is not MISSING:
        return value
    if full in _LIBRARY or full in _INNER_MODULES or module.name in ("torch.nn.modules", "torch.ops"):
        is_class = module.name == "torch.nn.modules" and name[:1].isupper()
        return file.lookup(vm, name) if is_class else vm.importer.stock(full)
    if module.name not in operators.PREFIXED and not module.name.startswith("torch.ops."):
        value = file.lookup(vm, name)
    return value if value is not MISSING else builtins.stock_member(vm, module.name, name)


_INNER_MODULES: Final = frozenset(
    [
        *[f"torch.{name}" for name in "_C _C._nn _VF amp autograd backends compiler cuda cuda.amp distributed".split()],
        *[
            f"torch.{name}"
            for name in "fft functional futures fx jit linalg onnx ops ops.aten special utils utils.checkpoint".split()
        ],
        *[f"torch.nn.{name}" for name in "init modules parameter utils utils.rnn utils.parametrizations".split()],
        *"torch.nn.parallel torch.nn.utils.parametrize torch.distributions.normal".split(),
        *"torch.backends.mps torch.distributions collections.abc numpy.random".split(),
        *"torch.ao torch.ao.quantization torch.quantization torch.ao.nn torch.ao.nn.quantized".split(),
        *"torchvision.models torchvision.models.resnet torchvision.models.vgg torchvision.ops".split(),
        *"torch.nn.quantized safetensors.torch packaging.version".split(),
        *"einops.layers einops.layers.torch timm.layers timm.models timm.models.layers lightning.pytorch".split(),
    ]
)
