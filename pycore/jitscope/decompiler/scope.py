"""The Python expression for each value of one graph."""

from __future__ import annotations

import ast
import re
from typing import Final, NamedTuple

from jitscope.decompiler import weights
from jitscope.decompiler.helpers import ENUMERATIONS
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import Namespace, identifier
from jitscope.decompiler.python.trees import call, code
from jitscope.decompiler.unit import Unit, items_of
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Node, Value, constant_value, is_constant
from jitscope.ir.values import Instance

_ENUMERATED: Final = {"prim::dtype": "dtype", "prim::layout": "layout", "aten::qscheme": "qscheme"}
_ENUMERATED_TOO: Final = {"aten::result_type": "dtype", "aten::promote_types": "dtype"}
_GENERATED: Final = re.compile(r"_\d*|argument_\d+|_argument_\d+|")
_READS_A_SEQUENCE: Final = ("prim::ListUnpack", "aten::__getitem__", "aten::len", "aten::slice", "aten::list")


class Variable(NamedTuple):
    name: str
    """The author's, or empty."""
    hint: str
    """What to call it if the author did not."""
    type: t.Type


class Scope:
    """Until they are named, variables are `%0`, `%1` and so on, which is no identifier."""

    def __init__(self, unit: Unit, graph: Graph, place: str, attributes: Namespace | None, *, has_names: bool) -> None:
        """`attributes` has the names that are taken in the module, if the graph is a method of one."""
        self.unit = unit
        self.graph = graph
        self.place = place
        self.values: dict[Value, ast.expr] = {}
        self.variables: dict[str, Variable] = {}
        self.constants: dict[object, str] = {}
        """Large constants, by the names of the buffers that hold them."""
        self.users: dict[Value, list[Node | None]] = {value: [None] for value in graph.outputs}
        """None stands for the end of a block."""
        self.enumerated: dict[Value, str] = {}
        """Values that are a `torch.dtype` or the like here, where TorchScript has a number."""
        self.tuples: set[Value] = set()
        """Lists that are tuples here, as no user can tell."""
        self._attributes, self._has_names = attributes, has_names
        self.names = {value.name for value in graph.inputs}
        nodes = list(graph.walk())
        for node in nodes:
            self.names.update([value.name for value in node.outputs])
            for value in node.inputs:
                self.users.setdefault(value, []).append(node)
            for block in node.blocks:
                self.names.update([value.name for value in block.inputs])
                for value in block.outputs:
                    self.users.setdefault(value, []).append(None)
            if kind := _ENUMERATED.get(node.kind) or _ENUMERATED_TOO.get(node.kind):
                self.enumerated[node.outputs[0]] = kind

    def authors_name(self, value: Value) -> str:
        """Saving numbers the later values of a variable: `x`, `x0`, `x1`."""
        name = value.name
        stems = [name[:end] for end in range(len(name.rstrip("0123456789")), len(name))]
        name = next((stem for stem in stems if stem in self.names), name)
        is_generated = _GENERATED.fullmatch(name) or name.rstrip("0123456789") == "input"
        return "" if is_generated or not self._has_names else identifier(name)

    def variable(self, type_: t.Type, name: str = "", hint: str = "") -> ast.Name:
        key = f"%{len(self.variables)}"
        self.variables[key] = Variable(name, hint, type_)
        return trees.name(key)

    def define(self, value: Value, hint: str = "") -> ast.Name:
        is_attribute = value.node is not None and value.node.kind == "prim::GetAttr"
        name = self.authors_name(value)
        variable = self.variable(value.type, "" if is_attribute else name, name or hint)
        self.values[value] = variable
        return variable

    def operand(self, value: Value) -> ast.expr:
        """With the meaning that it has in TorchScript."""
        kind = self.enumerated.get(value)
        return call(f"{kind}_number", [self.values[value]]) if kind else self.values[value]

    def as_enumerated(self, value: Value, kind: str) -> ast.expr:
        """A number as the `torch.dtype` or the like that it stands for."""
        tree = self.values[value]
        if self.enumerated.get(value) == kind or trees.is_literal(tree, None):
            return tree
        if isinstance(tree, ast.Constant) and type(tree.value) is int and 0 <= tree.value < len(ENUMERATIONS[kind]):
            return code(f"torch.{ENUMERATIONS[kind][tree.value]}")
        return call(f"{kind}_of", [self.operand(value)])

    def accepts_tuple(self, value: Value) -> bool:
        """Whether a list is only read, by code that a tuple would serve as well."""
        for user in self.users.get(value, ()):
            if user is None:
                return False
            if user.kind not in _READS_A_SEQUENCE:
                schema = user.schema
                if schema is None or not any([formal.type is t.TENSOR for formal in schema.arguments + schema.returns]):
                    return False
                if any([f.is_written and v is value for f, v in zip(schema.arguments, user.inputs, strict=False)]):
                    return False
        return True

    def sequence(self, value: Value, tree: ast.expr) -> ast.expr:
        """For a list that Python gives as a tuple."""
        if not self.accepts_tuple(value):
            return call("list", [tree])
        self.tuples.add(value)
        return tree

    def constant(self, value: object, label: str) -> ast.expr:
        items = items_of(value)
        if items is not None:
            return self.unit.container(value, [self.constant(item, label) for item in items])
        if not isinstance(value, Tensor | Instance):
            return self.unit.plain_value(value)
        # Only a tensor of no dimensions works with those of any device.
        if (
            isinstance(value, Tensor)
            and not (value.shape and self._attributes)
            and (small := weights.inline(value)) is not None
        ):
            return small
        if self._attributes is None:
            name = self.unit.constants.setdefault(value, f"{label}_{len(self.unit.constants)}")
            return code("CONSTANTS[_0]", ast.Constant(name))
        if value not in self.constants:
            self.constants[value] = self._attributes.claim(label)
        return trees.attribute(self.values[self.graph.inputs[0]], self.constants[value])

    def default(self, value: object) -> ast.expr | None:
        """None if it needs the weights, which are not there when the function is defined."""
        items = items_of(value)
        if items is not None:
            parts = [part for item in items if (part := self.default(item))]
            return self.unit.container(value, parts) if len(parts) == len(items) else None
        if isinstance(value, Tensor):
            return weights.inline(value)
        return None if isinstance(value, Instance) else self.unit.plain_value(value)


def known(value: Value) -> object:
    """The constant, or the list of constants, that a value is. Otherwise the value itself."""
    if is_constant(value):
        return constant_value(value)
    if value.node is not None and value.node.kind == "prim::ListConstruct":
        return [constant_value(item) if is_constant(item) else item for item in value.node.inputs]
    return value
