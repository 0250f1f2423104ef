"""Saved values that a constructor cannot make: they hold weights or objects, or are shared. `load` builds them."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Hashable
from typing import Final

from jitscope.decompiler.classes.survey import is_module
from jitscope.decompiler.operators.retired import packed_for_mobile
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import Body, call, code, literal
from jitscope.decompiler.unit import Unit, Unsupported, items_of
from jitscope.diagnostics import shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.values import EnumValue, Instance, NamedTupleValue
from jitscope.operators.rules.packed import read_packed

_PREPACKING: Final = {
    "Conv2dOpContext": "prepacked.conv2d_clamp_prepack",
    "TransposeConv2dOpContext": "prepacked.conv2d_transpose_clamp_prepack",
    "LinearOpContext": "prepacked.linear_clamp_prepack",
}


def _parts(value: object) -> list[object]:
    if isinstance(value, Instance):
        return [] if value.type.is_module else [*value.attributes.values(), value.state]
    return items_of(value) or []


def conform(value: object, type_: t.Type) -> object:
    """With its named tuples, which a pickle saves as plain ones.

    Code calls the methods of an object by the file's own names, so anything else in the place of one is refused.
    """
    if type_.kind == "Optional":
        return None if value is None else conform(value, type_.args[0])
    if isinstance(type_, t.ClassType | t.EnumType):
        is_native = isinstance(type_, t.ClassType) and type_.is_native
        if not is_native and not (
            isinstance(value, Instance | EnumValue) and (value.type is type_ or type_.kind == "Interface")
        ):
            raise Unsupported(f"the saved value is no {shorten(type_.annotation)}")
    elif isinstance(value, tuple) and type_.kind == "Tuple" and len(value) == len(type_.args) and _has_classes(type_):
        items = [conform(item, part) for item, part in zip(value, type_.args, strict=True)]
        return NamedTupleValue(type_, items) if isinstance(type_, t.NamedTupleType) else tuple(items)
    elif isinstance(value, list) and type_.kind == "List" and _has_classes(type_):
        return [conform(item, type_.args[0]) for item in value]
    elif isinstance(value, dict) and type_.kind == "Dict" and _has_classes(type_):
        return {key: conform(item, type_.args[1]) for key, item in value.items()}
    elif _has_classes(type_) and type_.kind != "Union":
        raise Unsupported(f"the saved value is no {shorten(type_.annotation)}")
    return value


def _has_classes(type_: t.Type) -> bool:
    return isinstance(type_, t.ClassType | t.NamedTupleType | t.EnumType) or any([_has_classes(a) for a in type_.args])


class State:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.statements: Body = []
        self.places: dict[Hashable, ast.expr] = {}
        """Where each module, and each tensor that a module registers, is found from `model`."""
        self._counts: Counter[int] = Counter()
        self._kept: list[object] = []
        self._variables: dict[int, ast.expr] = {}

    def count(self, value: object) -> None:
        """Takes note of an attribute's value, so that what several hold is known."""
        pending = [value]
        while pending:
            item = pending.pop()
            parts = _parts(item)
            is_flat_tuple = isinstance(item, tuple) and not any([_parts(part) for part in parts])
            if isinstance(item, list | dict | Instance | tuple):
                self._kept.append(item)
                self._counts[id(item)] += not is_flat_tuple
                pending += parts * (self._counts[id(item)] <= 1)

    def plain(self, value: object) -> ast.expr | None:
        """A value that can stand in a constructor."""
        if isinstance(value, Tensor | Instance) or self._counts[id(value)] > 1:
            return None
        items = items_of(value)
        if items is None:
            return self._unit.plain_value(value)
        parts = [part for item in items if (part := self.plain(item))]
        return self._unit.container(value, parts) if len(parts) == len(items) else None

    def build(self, name: str, value: object) -> ast.expr:
        """`name` is the dotted one that its tensors are stored under."""
        if isinstance(value, Tensor):
            return self.places.get(value.key) or self._unit.weights.read(name, value)
        if id(value) in self._variables:
            return self._variables[id(value)]
        if isinstance(value, Instance):
            tree = self._object(name, value)
        elif (items := items_of(value)) is not None:
            labels = [key for key in value for _ in "kv"] if isinstance(value, dict) else range(len(items))
            tree = self._unit.container(
                value, [self.build(f"{name}.{k}", i) for k, i in zip(labels, items, strict=True)]
            )
        else:
            return self._unit.plain_value(value)
        if self._counts[id(value)] > 1 and not is_module(value):
            variable = self._variables[id(value)] = trees.name(self._unit.names.claim("shared"))
            self.statements.append(trees.assign(variable, tree))
            return variable
        return tree

    def _object(self, name: str, value: Instance) -> ast.expr:
        type_ = value.type
        if type_.is_module:
            if value not in self.places:
                raise Unsupported("a module is held outside the tree of modules")
            return self.places[value]
        if type_.is_native:
            operator, args = _prepacking(value)
            labels = ["weight", "bias", *map(str, range(2, len(args)))]
            built = [self.build(f"{name}.{label}", arg) for label, arg in zip(labels, args, strict=False)]
            if operator.startswith("prepacked."):
                return packed_for_mobile(built)
            function = trees.attribute(
                trees.attribute(code("torch.ops"), operator.split(".")[0]), operator.split(".")[1]
            )
            return call(function, built)
        if is_incomplete(value):
            variable = trees.name(self._unit.names.claim("restored"))
            self.statements.append(trees.assign(variable, code("object.__new__(_0)", self._unit.type_name(type_))))
            self.set_state(name, variable, value)
            return variable
        declared = type_.members.attributes
        held = {key: conform(item, declared[key]) for key, item in value.attributes.items() if key in declared}
        keys: list[ast.expr | None] = [literal(self._unit.members.of(type_, key)) for key in held]
        fields = ast.Dict(keys, [self.build(f"{name}.{key}", item) for key, item in held.items()])
        return call("restore", [self._unit.type_name(type_), fields])

    def set_state(self, name: str, place: ast.expr, value: Instance) -> None:
        declared = value.type.members.methods["__setstate__"].schema.arguments[-1].type
        state = self.build(f"{name}.state".lstrip("."), conform(value.state, declared))
        method = trees.attribute(place, self._unit.members.of(value.type, "__setstate__"))
        self.statements.append(ast.Expr(call(method, [state])))


def is_incomplete(value: Instance) -> bool:
    """Whether its `__setstate__` computes attributes, which only PyTorch can."""
    members = value.type.members
    lacking = members.attributes.keys() - value.attributes.keys() - {"training", "_is_full_backward_hook"}
    return "__setstate__" in members.methods and any([members.attributes[name] is not t.NONE for name in lacking])


def _prepacking(value: Instance) -> tuple[str, list[object]]:
    """The operator that makes an object of a C++ class again, and its arguments."""
    kind, state = value.type.short_name, value.state
    if isinstance(state, str) and value.attributes and state.startswith(("quantized::", "prepacked::")):
        return state.replace("::", "."), list(value.attributes.values())
    packed = read_packed(value)
    match kind, state:
        case _, tuple() if kind in _PREPACKING and ".xnnpack." in value.type.name:
            return _PREPACKING[kind], list(state)
        case "LinearPackedParamsBase", (Tensor() as weight, bias):
            return f"quantized.linear_prepack{'' if weight.quantization else '_fp16'}", [weight, bias]
        case "EmbeddingPackedParamsBase", (_, [weight], _, _):
            return "quantized.embedding_bag_prepack", [weight]
        case "CellParamsBase", ("quantized_dynamic", [*biases], _, [*flags], [*layers]):
            return "quantized.make_quantized_cell_params_dynamic", [*layers, *biases, bool(flags and flags[0])]
        case "CellParamsBase", ("quantized_fp16", _, _, _, [*layers]):
            return "quantized.make_quantized_cell_params_fp16", layers
        case "CellParamsBase", ("quantized", [*tensors], _, _, _):
            raise Unsupported(
                f"a recurrent cell with {len(tensors)} tensors is quantized in a way that PyTorch has dropped"
            )
        case "Conv2dPackedParamsBase" | "Conv3dPackedParamsBase", _ if packed is not None:
            match state:
                case (Tensor() as weight, bias, *_) | ("2", [_, weight], [bias]) | (3, _, [_, weight, bias]):
                    extra = [list(packed.output_padding)] * packed.is_transposed
                    settings = [list(packed.stride), list(packed.padding), *extra, list(packed.dilation), packed.groups]
                    operator = f"conv{'_transpose' * packed.is_transposed}{len(packed.stride)}d_prepack"
                    return f"quantized.{operator}", [weight, bias, *settings]
    raise Unsupported(f"{shorten(value.type.name)} is a C++ class, whose code is not in the file")
