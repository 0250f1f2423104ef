"""A module that was built from source, or rebuilt from a pickle, as a `Model`."""

from __future__ import annotations

from collections.abc import Sequence

from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.abstract import AbstractTensor
from jitscope.ir.function import Function
from jitscope.model.inputs import bind_inputs
from jitscope.model.model import Model
from jitscope.model.modules import dotted
from jitscope.readers.eager.function import EagerFunction
from jitscope.readers.eager.python import calls
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import SCALARS, Closure, Object, Opaque, Term, Traced, find, is_measured
from jitscope.readers.eager.reach import reachable
from jitscope.readers.eager.running import interpreting
from jitscope.readers.eager.tree import Tree
from jitscope.readers.eager.weights import listed


class EagerModel(Model):
    def __init__(self, format_: str, vm: Machine, tree: Tree) -> None:
        super().__init__(format_)
        self._vm, self._tree = vm, tree
        self.root = tree.freeze()
        self.warnings += vm.warnings
        for problem, names in (
            ("These come from packages that are not read, so any weights in them are not counted", tree.unread),
            ("The shapes of these buffers cannot be told without running the code", tree.unmeasured),
        ):
            if names:
                self.warnings.append(f"{problem}: {listed(names, 5)}")
        functions: dict[str, Function] = {}
        for module, path in tree.paths.items():
            for name, closure in _methods(module, is_root=not path).items():
                function = EagerFunction(vm, tree, module, name, closure, dotted(tree.root.cls.name, path).rstrip("."))
                tree.instances[module].type.members.methods[name] = function
                if closure.file.source is not None or not path:
                    functions[function.qualified_name] = function
        self.functions = functions

    def state_dict(self) -> dict[str, Tensor]:
        return {name: self._tree.tensor(term) for name, term in self._tree.state.items()}

    def after_first_call(self, inputs: Sequence[str]) -> Model:
        if self.entry is None or not any([term.is_lazy for term in self._tree.state.values()]):
            return self
        vm = self._vm
        try:
            described = bind_inputs(self.entry, list(inputs))
            with interpreting(vm):
                root = calls.call(vm, vm.library("copy", "deepcopy"), [self._tree.root])
                calls.call(vm, root, [_as_term(value) for value in described])
            model = EagerModel(self.format, vm, Tree(root))
        except Error:
            return self  # Its graph says what is wrong, or that the lazy weights are not counted.
        model.find_risks = self.find_risks
        return model

    def reachable_tensors(self) -> set[Tensor]:
        """Those that the code of a public method may read, in any mode and for any input."""
        return {self._tree.tensor(term) for term in reachable(self._vm, self._tree.root) if is_measured(term)}


def _as_term(described: object) -> Term:
    if isinstance(described, dict):
        return {key: _as_term(item) for key, item in described.items()}
    if isinstance(described, list | tuple):
        return type(described)([_as_term(item) for item in described])
    if isinstance(described, AbstractTensor):
        sizes = described.shape and tuple([size if type(size) is int else None for size in described.shape])
        return Traced(t.TENSOR, None, AbstractTensor(described.dtype, sizes))
    return described if type(described) in SCALARS else Opaque("an input that is not given")


def _methods(module: Object, *, is_root: bool) -> dict[str, Closure]:
    """`forward`, and of the root also the user's public methods that take an input."""
    names = [name for cls in module.cls.mro if cls.span is not None and is_root for name in cls.attributes]
    found = {}
    for name in ["forward", *names]:
        function = _unwrapped(find(module.cls, name))
        if type(function) is not Closure or (
            function.owner and function.owner.name == "Module" and not function.file.source
        ):
            continue
        formals = function.node.args
        if name == "forward" or (len(formals.args) > 1 and not name.startswith(("_", "init", "load", "save", "train"))):
            found[name] = function
    return found


def _unwrapped(function: Term) -> Term:
    for _ in range(16):
        function = function.attributes.get("__wrapped__", function) if type(function) is Closure else function
    return function
