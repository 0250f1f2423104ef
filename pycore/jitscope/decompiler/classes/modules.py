"""Writes one class for each kind of module, children first, and the statements that load their state."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable
from typing import Final, Literal, NamedTuple

from jitscope.decompiler import weights
from jitscope.decompiler.classes.containers import (
    Structure,
    base_of,
    constant_property,
    is_indexed,
    is_inherited,
    main_method,
    structure_of,
)
from jitscope.decompiler.classes.layers import Recognized, recognize
from jitscope.decompiler.classes.sharing import Generalizer, Signature, shorten_calls
from jitscope.decompiler.classes.state import State, conform
from jitscope.decompiler.classes.survey import Survey, is_module, methods_of
from jitscope.decompiler.functions.prepare import Operand
from jitscope.decompiler.functions.translate import translate
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import Body, call, code, fingerprint, literal
from jitscope.decompiler.unit import Unit, Unsupported
from jitscope.diagnostics import CompileError, shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Node
from jitscope.ir.values import Instance
from jitscope.nn.layers import REQUIRED

_NOT_STATE: Final = ("training", "_is_full_backward_hook")
Role = Literal["module", "parameter", "buffer", "tensor", "value"]
"""A `tensor` is in no `state_dict()`. As a buffer that does not persist, it still follows `model.to(device)`."""


class Slot(NamedTuple):
    """A tensor that a module registers, or a value that `load` gives it."""

    module: Instance
    name: str
    role: Role
    value: object


class Modules:
    def __init__(self, unit: Unit, root: Instance) -> None:
        self._unit, self.root = unit, root
        self.survey = Survey(root)
        unit.written_attributes, unit.changed_types = self.survey.written, self.survey.changed_types
        unit.called = self.survey.called
        self.state = State(unit)
        self.classes: list[ast.ClassDef] = []
        self.slots: list[Slot] = []
        self.layers: dict[Instance, Recognized] = {}
        self.calls: dict[Instance, ast.expr] = {}
        self.signatures: dict[object, Signature] = {}
        self._structures: dict[object, tuple[int, Structure]] = {}
        self._keys: dict[object, int] = {}
        self._root_name = unit.names.claim(self._class_name(root))

    def write(self) -> None:
        paths = self.survey.paths
        heights: dict[Instance, int] = {}
        kinds: dict[Hashable, list[Instance]] = defaultdict(list)
        for module in reversed(paths):
            heights[module] = 1 + max([heights[child] for _, child in self._own_children(module)], default=0)
        for module in paths:
            if module is not self.root and (found := recognize(module, self.survey.outside_uses)):
                self.layers[module] = found
                self.calls[module] = self._marked(self._layer(found), [module])
                names = [weight.name for weight in found.layer.weights(found.settings)]
                self.slots += [self._slot(module, name) for name in names if "." not in name]
            else:
                kinds[self._kind(module), heights[module], module is self.root].append(module)
                for name in self._attributes(module):
                    self.state.count(module.attributes[name])
        for modules in sorted(kinds.values(), key=lambda found: heights[found[0]]):
            self._write_kind(modules)

    def _own_children(self, module: Instance) -> list[tuple[str, Instance]]:
        paths = self.survey.paths
        children = [(k, v) for k, v in module.attributes.items() if isinstance(v, Instance) and is_module(v)]
        return [(name, child) for name, child in children if paths[child] == (*paths[module], name)]

    def _attributes(self, module: Instance) -> list[str]:
        return [name for name in module.type.members.attributes if name in module.attributes and name not in _NOT_STATE]

    def _methods(self, module: Instance) -> list[Function]:
        own = [method for method in methods_of(module.type) if not is_inherited(module.type, method.name)]
        return [method for method in own if constant_property(method) is None]

    def _constant_properties(self, module: Instance) -> dict[str, ast.expr]:
        """They become attributes, so that modules which differ in them share a class."""
        return {
            self._unit.members.of(module.type, method.name): literal(node.attributes["value"])
            for method in methods_of(module.type)
            if (node := constant_property(method))
        }

    def _structure(self, function: Function) -> tuple[int, Structure]:
        """With a number that is equal for equal keys."""
        identity = _twin(function)
        if identity not in self._structures:
            structure = structure_of(function)
            self._structures[identity] = self._keys.setdefault(structure.key, len(self._keys)), structure
        return self._structures[identity]

    def _kind(self, module: Instance) -> Hashable:
        members = module.type.members
        methods = [(method.name, self._structure(method)[0]) for method in self._methods(module)]
        roles = [(name, self._slot(module, name).role) for name in self._attributes(module)]
        hooks = [hook.name for hook in members.pre_hooks], [hook.name for hook in members.hooks]
        shapes = [len(value.shape) for value in module.attributes.values() if isinstance(value, Tensor)]
        return (
            self._class_name(module),
            tuple(shapes),
            base_of(module.type),
            tuple(methods),
            tuple(roles),
            tuple(self._constant_properties(module)),
            *map(tuple, hooks),
        )

    def _slot(self, module: Instance, name: str) -> Slot:
        members, value = module.type.members, module.attributes[name]
        role: Role = "tensor" if isinstance(value, Tensor) else "module" if is_module(value) else "value"
        if isinstance(value, Tensor | None):
            role = "parameter" if name in members.parameters else "buffer" if name in members.buffers else role
        return Slot(module, name, role, value)

    def _class_name(self, module: Instance) -> str:
        # PyTorch 1.0 to 1.2 saved no classes, and a module has the name of its attribute.
        is_unnamed = module.type.short_name[:1].isdigit() and not module.type.members.methods
        name = "Weights" if is_unnamed else identifier(module.type.short_name, "Block")
        return "Model" if module is self.root and name in ("Module", "PlaceholderModule") else name

    def _marked(self, tree: trees.Tree, modules: list[Instance]) -> trees.Tree:
        return trees.marked(tree, self._unit.mark(paths=tuple([".".join(self.survey.paths[m]) for m in modules])))

    def _layer(self, found: Recognized) -> ast.expr:
        function = trees.attribute(code("nn"), found.layer.name)
        defaults = {
            name: None if value is REQUIRED else literal(value) for name, value in found.layer.arguments.items()
        }
        self.signatures[fingerprint(function)] = defaults
        named = {name: literal(value) for name, value in found.settings.items()}
        return call(
            function, [], named | ({} if found.dtype == "float32" else {"dtype": weights.dtype_of(found.dtype)})
        )

    def _initial(self, slot: Slot) -> ast.expr:
        """What the constructor gives an attribute. What it cannot give is left to `load`."""
        module, name, role, value = slot
        if isinstance(value, Instance) and role == "module":
            if self.survey.paths[value] == (*self.survey.paths[module], name):
                return self.calls[value]
            self.slots.append(slot)
            return code("nn.Identity()")
        if isinstance(value, Tensor) and weights.is_plain(value):
            self.slots.append(slot)
            if role != "parameter":
                return weights.empty(value)
            is_trained = value.dtype.startswith(("float", "bfloat", "complex")) and not self._is_frozen(value)
            return call("nn.Parameter", [weights.empty(value)], {} if is_trained else {"requires_grad": code("False")})
        try:
            value = conform(value, module.type.members.attributes.get(name, t.ANY))
            if (plain := self.state.plain(value)) is not None:
                return plain
            self.slots.append(slot._replace(value=value))
        except Unsupported as reason:
            self._unit.warn(f"{shorten(module.type.short_name)}.{shorten(name)} is None: {reason}")
        return code("None")

    def _is_frozen(self, tensor: Tensor) -> bool:
        return self._unit.knows_frozen and not tensor.requires_grad

    def _write_kind(self, modules: list[Instance]) -> None:
        first = modules[0]
        type_, base = first.type, base_of(first.type)
        methods, names = self._methods(first), self._attributes(first)
        rows = {name: [self._slot(module, name) for module in modules] for name in names}
        roles = {self._unit.members.of(type_, name): slots[0].role for name, slots in rows.items()}
        values = dict(zip(roles, [[self._initial(slot) for slot in slots] for slots in rows.values()], strict=True))
        numbers = [self._constant_properties(module) for module in modules]
        for name in numbers[0]:
            roles[name], values[name] = "value", [each[name] for each in numbers]
        is_bare = not methods and set(roles.values()) <= {"module"}
        is_stock = is_bare and ((base != "Module" and base in (type_.short_name, "ModuleList")) or not roles)
        if is_stock and first is not self.root:
            for at, module in enumerate(modules):
                children = {name: each[at] for name, each in values.items()}
                self.calls[module] = self._marked(call(f"nn.{base}", _children(type_, children)), [module])
            return
        for old, new in self._unit.members.changes(type_).items():
            if not old.startswith("__"):
                self._unit.warn(f"{shorten(type_.short_name)}.{shorten(old)} is named {new}: its own name is reserved")

        renamed = self._unit.members.changes(type_).values()
        space = Namespace([*type_.members.attributes, *type_.members.methods, *roles, *renamed])
        definitions = [self._method(modules, method, space, roles, values) for method in methods]
        if main_method(type_) != "forward":
            definitions.append(trees.assign(code("forward"), trees.name(main_method(type_))))
        generalizer = Generalizer(self.signatures, self._unit.names.taken)
        general = dict.fromkeys(values, code("None"))
        # A parameter is named for its first use, and the size of a tensor tells the least.
        for name in sorted(values, key=lambda name: {"value": 0, "module": 1}.get(roles[name], 2)):
            marks = self._unit.merge_marks([trees.mark_of(value) for value in values[name]])
            general[name] = trees.marked(generalizer.member(name, values[name]), marks)
        uses = trees.names_in(*[general[name] for name in sorted(general, key=lambda name: roles[name] != "module")])
        children = {name: general.pop(name) for name in list(general) if base != "Module" and roles[name] == "module"}
        body: Body = [ast.Expr(call("super().__init__", _children(type_, children)))]
        body += [_registration(name, roles[name], value) for name, value in general.items()]
        for kind, hooks in (("forward_pre", type_.members.pre_hooks), ("forward", type_.members.hooks)):
            for hook in hooks:
                method = trees.attribute(code("type(self)"), self._unit.members.of(type_, hook.name))
                body.append(ast.Expr(call(f"self.register_{kind}_hook", [method])))

        parameters = sorted(generalizer.parameters, key=lambda each: (each.default is not None, uses.index(each.name)))
        formals = [ast.arg("self"), *[ast.arg(parameter.name, parameter.annotation) for parameter in parameters]]
        constructor = trees.define(
            "__init__", formals, [p.default for p in parameters if p.default], body, code("None")
        )
        name = self._root_name if first is self.root else self._unit.names.claim(self._class_name(first))
        self.signatures[fingerprint(trees.name(name))] = {parameter.name: parameter.default for parameter in parameters}
        is_needed = len(body) > 1 or children or first is self.root
        members: Body = [shorten_calls(constructor, self.signatures)] * bool(is_needed)
        self.classes.append(
            self._marked(ast.ClassDef(name, [code(f"nn.{base}")], [], members + definitions, []), modules)
        )
        for at, module in enumerate(modules):
            arguments = {parameter.name: parameter.values[at] for parameter in parameters}
            self.calls[module] = self._marked(call(trees.name(name), [], arguments), [module])

    def _method(
        self,
        modules: list[Instance],
        method: Function,
        space: Namespace,
        roles: dict[str, Role],
        values: dict[str, list[ast.expr]],
    ) -> ast.stmt:
        """Adds an attribute for each constant in which the modules differ, and for each large one."""
        own = [next(each for each in methods_of(module.type) if each.name == method.name) for module in modules]
        structures = [self._structure(each)[1] for each in own]
        settings: dict[Operand, str] = {}
        by_numbers: dict[object, str] = {}
        columns = zip(*[structure.values for structure in structures], strict=True)
        for operand, numbers in zip(structures[0].numbers, columns, strict=True):
            if len({repr(number) for number in numbers}) > 1:
                if repr(numbers) not in by_numbers:
                    name = by_numbers[repr(numbers)] = space.claim(_label(*operand))
                    roles[name], values[name] = "value", [literal(number) for number in numbers]
                settings[operand] = by_numbers[repr(numbers)]
        name = self._unit.members.of(modules[0].type, method.name)
        definition, constants = translate(
            self._unit, name, method, settings=settings, is_entry=modules[0] is self.root, attributes=space
        )
        self._unit.alike += [(each, method) for each in own[1:]]
        for constant, label in constants.items():
            large = structures[0].large
            held = [each.large[large.index(constant)] if constant in large else constant for each in structures]
            roles[label] = "tensor" if all([isinstance(each, Tensor) for each in held]) else "value"
            values[label] = [self._initial(Slot(m, label, roles[label], v)) for m, v in zip(modules, held, strict=True)]
        return self._marked(definition, modules)


def _twin(function: Function) -> object:
    try:
        return function.shared_graph
    except CompileError:
        return function


def _label(node: Node, at: int) -> str:
    if node.schema is None:
        return "size" if node.kind == "prim::ListConstruct" else "setting"
    name = node.schema.arguments[at].name
    return f"{identifier(node.kind.partition('::')[2]).strip('_')}_{name}"


def _children(type_: t.ClassType, children: dict[str, ast.expr]) -> list[ast.expr]:
    """The arguments of a container's constructor."""
    base = base_of(type_)
    if not children:
        return []
    if is_indexed(type_):
        return list(children.values()) if base == "Sequential" else [trees.list_of(children.values())]
    table = ast.Dict([literal(name) for name in children], list(children.values()))
    return [call("OrderedDict", [table]) if base == "Sequential" else table]


def _registration(name: str, role: Role, value: ast.expr) -> ast.stmt:
    if role in ("buffer", "tensor"):
        named = {"persistent": code("False")} if role == "tensor" else {}
        return ast.Expr(call("self.register_buffer", [literal(name), value], named))
    if role == "parameter" and trees.is_literal(value, None):
        return ast.Expr(call("self.register_parameter", [literal(name), value]))
    return trees.assign(trees.attribute(code("self"), name), value)
