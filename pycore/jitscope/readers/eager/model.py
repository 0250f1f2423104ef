"""A module that was built from source, or rebuilt from a pickle, as a `Model`."""

from __future__ import annotations

from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.function import Function
from jitscope.model.model import Model
from jitscope.model.modules import dotted
from jitscope.readers.eager.function import EagerFunction
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import Closure, Object, Term, find
from jitscope.readers.eager.tree import Tree


class EagerModel(Model):
    def __init__(self, format_: str, vm: Machine, tree: Tree) -> None:
        super().__init__(format_)
        self._tree = tree
        self.root = tree.freeze()
        self.warnings += vm.warnings
        if tree.unread:
            self.warnings.append(
                f"These come from packages that are not read, so any weights in them are not counted: "
                f"{', '.join(tree.unread[:5])}{f' and {len(tree.unread) - 5} more' * (len(tree.unread) > 5)}"
            )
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
