"""Writes `load`, which gives the model its weights, its other saved state and its mode."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise
from typing import Final

from jitscope.decompiler.classes.modules import Modules, Slot
from jitscope.decompiler.classes.state import is_incomplete
from jitscope.decompiler.operators.objects import member
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, call, code, literal
from jitscope.decompiler.unit import Unit, Unsupported
from jitscope.decompiler.weights import is_plain
from jitscope.diagnostics import shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir.values import Instance

WEIGHTS_FILE: Final = "weights.safetensors"
_COPY: Final = """
for name, tensor in [*model.named_parameters(), *model.named_buffers()]:
    tensor.detach().copy_(weights[name])
"""


class Loader:
    def __init__(self, unit: Unit, modules: Modules) -> None:
        self._unit, self._modules, self._state = unit, modules, modules.state
        self._places: dict[Instance, ast.expr] = {modules.root: code("model")}
        self._names: dict[Instance, str] = {modules.root: ""}
        self._parents: dict[Instance, Instance] = {}
        by_path = {path: module for module, path in modules.survey.paths.items()}
        for module, path in modules.survey.paths.items():
            if path:
                parent = self._parents[module] = by_path[path[:-1]]
                self._places[module], self._names[module] = self._place(parent, path[-1]), self._name(parent, path[-1])
        self._state.places.update(self._places.items())
        order = {module: at for at, module in enumerate(modules.survey.paths)}
        self._slots = sorted(modules.slots, key=lambda slot: order[slot.module])
        self._aliases: Body = []
        self._is_simple = True

    def _place(self, module: Instance, name: str) -> ast.expr:
        if name in module.type.members.attributes:
            return member(self._unit, self._places[module], module.type, name)
        return trees.attribute(self._places[module], name)

    def _name(self, module: Instance, name: str) -> str:
        return f"{self._names[module]}.{self._unit.members.of(module.type, name)}".removeprefix(".")

    def register(self) -> Body:
        """Stores the tensors that modules register. Gives the statements that tie them, for the root's constructor."""
        ties: Body = []
        firsts: dict[Hashable, Slot] = {}
        for slot in sorted(self._slots, key=lambda slot: slot.role != "parameter"):
            place, name, value = self._place(slot.module, slot.name), self._name(slot.module, slot.name), slot.value
            if slot.role == "module" and isinstance(value, Instance):
                ties.append(trees.assign(place, self._places[value]))
                self._is_simple = False
            elif isinstance(value, Tensor) and is_plain(value):
                stored = self._unit.weights.add(name, value)
                first = firsts.setdefault(value.key, slot)
                source = self._state.places.setdefault(value.key, place)
                if stored != name:
                    self._aliases.append(
                        trees.assign(code("weights[_0]", literal(name)), code("weights[_0]", literal(stored)))
                    )
                if first is not slot:
                    is_alike = (first.role == "parameter") == (slot.role == "parameter")
                    ties.append(trees.assign(place, source if is_alike else code("_0.detach()", source)))
                self._is_simple &= slot.role != "tensor"
        return [trees.substitute(tie, {"model": code("self")}) for tie in ties]

    def restore(self) -> None:
        """Builds all that the constructors left out."""
        statements = self._state.statements
        for module, name, role, value in self._slots:
            if role == "module" or (isinstance(value, Tensor) and is_plain(value)):
                continue
            try:
                tree = self._state.build(self._name(module, name), value)
            except Unsupported as reason:
                self._unit.warn(f"{shorten(self._name(module, name))} is None: {reason}")
                continue
            is_parameter = role == "parameter"
            statements.append(
                trees.assign(self._place(module, name), call("as_parameter", [tree]) if is_parameter else tree)
            )
        for module in reversed(self._places):
            if is_incomplete(module) and module not in self._modules.layers:
                try:
                    self._state.set_state(self._names[module], self._places[module], module)
                except Unsupported as reason:
                    self._unit.warn(f"{shorten(self._names[module] or 'the model')} lacks its saved state: {reason}")

    def constant(self, value: object, name: str) -> None:
        try:
            self._state.statements.append(
                trees.assign(code("CONSTANTS[_0]", literal(name)), self._state.build(name, value))
            )
        except Unsupported as reason:
            self._unit.warn(f"the constant {name} is left out: {reason}")

    def definition(self) -> ast.FunctionDef:
        self._warn_of_overlaps()
        construction = self._modules.calls[self._modules.root]
        assert isinstance(construction, ast.Call)
        body: Body = [
            ast.Expr(ast.Constant("The model with its weights, in the mode that it was saved in.")),
            trees.assign(code("model"), construction),
        ]
        if self._is_simple and not self._state.statements and not self._aliases:
            body.append(ast.Expr(code("model.load_state_dict(load_file(path))")))
        else:
            body += [trees.assign(code("weights"), code("load_file(path)")), *self._aliases]
            is_state = self._is_simple and not self._state.statements
            body += [ast.Expr(code("model.load_state_dict(weights)"))] if is_state else [trees.statement(_COPY)]
            body += self._state.statements
        body += [*self._modes(), ast.Return(code("model"))]
        path = ast.arg("path", code("str | Path"))
        return trees.define("load", [path], [code("WEIGHTS")], body, construction.func)

    def _modes(self) -> Body:
        statements: Body = []
        modes: dict[Instance | None, bool] = {}
        for module, place in self._places.items():
            inherited = modes.get(self._parents.get(module))
            mode = module.attributes.get("training", bool(inherited))
            if isinstance(mode, Tensor):  # As PyTorch 1.1 saved it.
                mode = mode.flat(1) != [0]
            layer = self._modules.layers.get(module)
            modes[module] = bool(mode if layer is None or layer.training is None else layer.training)
            if modes[module] != inherited:
                statements.append(ast.Expr(code("_0.train()" if modes[module] else "_0.eval()", place)))
        return statements

    def _warn_of_overlaps(self) -> None:
        extents = defaultdict(list)
        for name, tensor in self._unit.weights.tensors.items():
            if tensor.numel:
                last = sum([(size - 1) * stride for size, stride in zip(tensor.shape, tensor.strides, strict=True)])
                extents[tensor.storage].append((tensor.offset, tensor.offset + last, name))
        for found in extents.values():
            for (_, end, first), (start, _, second) in pairwise(sorted(found)):
                if start <= end:
                    self._unit.warn(f"{shorten(first)} and {shorten(second)} share memory in the file, but not here")
