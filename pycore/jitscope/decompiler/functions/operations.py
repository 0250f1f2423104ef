"""One node without blocks to a statement, or to an expression that is written wherever the value is used."""

from __future__ import annotations

import ast
from typing import Final

from jitscope.decompiler.operators.indexing import VIEWS, View, extend_view, indexed_by_tensors
from jitscope.decompiler.operators.objects import checked_cast, is_script_class, spell_object_node
from jitscope.decompiler.operators.primitives import spell_primitive
from jitscope.decompiler.operators.retired import spell_retired
from jitscope.decompiler.operators.tensors import spell_by_ops, spell_tensor_operator
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.names import identifier
from jitscope.decompiler.python.trees import Body, call, code, is_literal
from jitscope.decompiler.scope import Scope
from jitscope.decompiler.unit import Unsupported
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.graph import Node, Value, constant_value
from jitscope.readers.audit.risks import judge_operator

UNSET: Final = ast.Constant(None)
"""What `prim::Uninitialized` gives: no path that has it reads it."""
CASTS: Final = ("prim::unchecked_cast", "prim::unchecked_unwrap_optional", "aten::_unwrap_optional")
_AUGMENTED: Final = {"aten::add_": ast.Add, "aten::sub_": ast.Sub, "aten::mul_": ast.Mult, "aten::div_": ast.Div}
_EXPORT_CHECKS: Final = ("aten::_assert_tensor_metadata", "aten::sym_constrain_range_for_size")


class Operations:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._views: dict[Value, View] = {}
        self._unbuilt: set[Value] = set()
        """Objects that are made by the call of their `__init__`."""

    def write(self, node: Node, body: Body) -> None:
        scope = self._scope
        try:
            if self._is_substituted(node, body):
                return
            result = self._spell(node)
        except Unsupported as reason:
            result = scope.unit.unsupported(scope.place, str(reason))
        result = trees.marked(result, scope.unit.mark(node))
        if isinstance(result, ast.stmt) or _gives_back_container(node):
            body.append(result if isinstance(result, ast.stmt) else ast.Expr(result))
            for value in node.outputs:
                scope.values[value] = code("None") if value.type is t.NONE else scope.values[node.inputs[0]]
        elif self._can_float(node, result):
            scope.values[node.outputs[0]] = result
        elif len(node.outputs) == 1 and node.outputs[0].type is t.NONE:
            body.append(ast.Expr(result))
            scope.values[node.outputs[0]] = code("None")
        elif not node.outputs:
            body.append(ast.Expr(result))
        else:
            targets = [scope.define(value, _hint(node, at)) for at, value in enumerate(node.outputs)]
            is_single = len(targets) == 1 and not node.kind.endswith("Unpack")
            body.append(trees.assign(targets[0] if is_single else trees.tuple_of(targets), result))

    def _is_substituted(self, node: Node, body: Body) -> bool:
        scope = self._scope
        if node.kind == "prim::Constant":
            value = node.outputs[0]
            is_function = value.type is t.FUNCTION
            tree = UNSET if is_function else scope.constant(constant_value(value), self._label(value))
            if isinstance(tree, ast.List | ast.Dict) and not scope.accepts_tuple(value):
                body.append(trees.assign(scope.define(value), tree))
            else:
                scope.values[value] = tree
        elif node.kind == "prim::Uninitialized":
            scope.values[node.outputs[0]] = UNSET
        elif node.kind in CASTS:
            if (check := checked_cast(scope, node)) is not None:
                body.append(trees.assign(scope.define(node.outputs[0]), check))
            else:
                scope.values[node.outputs[0]] = scope.operand(node.inputs[0])
        elif node.kind == "prim::CreateObject" and self._is_constructed(node.outputs[0]):
            self._unbuilt.add(node.outputs[0])
        elif node.kind == "prim::CallMethod" and node.inputs[0] in self._unbuilt:
            created = node.inputs[0]
            self._unbuilt.remove(created)
            assert isinstance(created.type, t.ClassType)
            scope.values[node.outputs[0]] = code("None")
            if is_no_grad(created.type) and all([u and u.kind != "prim::GetAttr" for u in scope.users[created]]):
                made = code("torch.no_grad()")
            else:
                made = call(scope.unit.type_name(created.type), [scope.operand(value) for value in node.inputs[1:]])
            variable = scope.define(created, identifier(created.type.short_name.lower()))
            body.append(trees.assign(variable, trees.marked(made, scope.unit.mark(node))))
        else:
            return node.kind in _EXPORT_CHECKS
        return True

    def _is_constructed(self, value: Value) -> bool:
        first = next((user for user in self._scope.users.get(value, []) if user), None)
        is_call = first is not None and first.kind == "prim::CallMethod" and first.attributes["name"] == "__init__"
        return is_call and is_script_class(value.type) and first is not None and first.inputs.count(value) == 1

    def _label(self, value: Value) -> str:
        """A name for a constant, from the argument that it is."""
        user = self._scope.users.get(value, [None])[0]
        if user is None or user.schema is None or user.schema.is_vararg:
            return "constant"
        role = user.schema.arguments[user.inputs.index(value)].name
        return (
            f"{identifier(user.kind.partition('::')[2]).strip('_')}_{role}"
            if role in ("weight", "bias")
            else "constant"
        )

    def _spell(self, node: Node) -> ast.expr | ast.stmt:
        scope = self._scope
        kind = node.schema.name if node.kind.startswith("sym::") and node.schema else node.kind
        risk = judge_operator(kind, ())
        if risk is not None and risk.is_dangerous:
            raise Unsupported(
                f"{shorten(kind)} is disabled, as it {risk.reason.removesuffix(' when PyTorch runs this code')}"
            )
        if node.is_unknown and any([value.type is not t.UNKNOWN and _holds_code(value.type) for value in node.outputs]):
            raise Unsupported(f"the unknown operator {shorten(kind)} is said to return an object of the file's own")
        result = spell_object_node(scope, node) or spell_retired(scope, node, kind) or self._subscript(node, kind)
        if result is None and kind.startswith(("aten::", "prim::")) and not node.is_unknown:
            result = spell_primitive(scope, node, kind.partition("::")[2])
        if result is not None:
            return result
        has_tensor = any(["Tensor" in value.type.text for value in (*node.inputs, *node.outputs)])
        return (
            spell_tensor_operator
            if has_tensor or (node.outputs[:1] and node.outputs[0] in scope.enumerated)
            else spell_by_ops
        )(scope, node, kind)

    def _subscript(self, node: Node, kind: str) -> ast.expr | ast.stmt | None:
        scope, inputs = self._scope, node.inputs
        if not inputs or inputs[0].type is not t.TENSOR or node.schema is None:
            return None
        target = scope.values[inputs[0]]
        if kind in VIEWS and (view := extend_view(scope, node, self._views.get(inputs[0]))) is not None:
            self._views[node.outputs[0]] = view
            return view.tree
        # With an index of no dimensions Python gives a view, where TorchScript gives a copy.
        if (
            kind == "aten::index"
            and len(inputs) == 2
            and not any([_writes(user, node.outputs[0]) for user in scope.users.get(node.outputs[0], [])])
        ):
            return indexed_by_tensors(scope, inputs[0], inputs[1])
        is_used = bool(node.outputs) and node.outputs[0] in scope.users
        is_accumulating = kind == "aten::index_put_" and not is_literal(scope.values[inputs[3]], False)
        if kind == "aten::index_put_" and not is_accumulating and isinstance(target, ast.Name):
            place = indexed_by_tensors(scope, inputs[0], inputs[1])
            return place and trees.assign(place, scope.operand(inputs[2]))
        if kind == "aten::copy_" and inputs[0] in self._views and isinstance(target, ast.Subscript) and not is_used:
            return trees.assign(target, scope.operand(inputs[1]))
        is_plain = len(inputs) == 2 or (len(inputs) == 3 and is_literal(scope.values[inputs[2]], 1))
        is_place = isinstance(target, ast.Name) or (isinstance(target, ast.Subscript) and not is_used)
        if kind in _AUGMENTED and is_plain and is_place:
            assert isinstance(target, ast.Name | ast.Subscript)
            return ast.AugAssign(target, _AUGMENTED[kind](), scope.operand(inputs[1]))
        return None

    def _can_float(self, node: Node, tree: ast.expr) -> bool:
        """Whether it has the same value wherever it is used, and costs nothing."""
        scope = self._scope
        if len(node.outputs) != 1 or (isinstance(tree, ast.Call) and getattr(tree.func, "id", "") == "unsupported"):
            return False
        value = node.outputs[0]
        users = scope.users.get(value, [])
        if isinstance(tree, ast.Constant):
            return True
        if node.kind in ("prim::GetAttr", "prim::Setting"):
            return node.attributes["name"] not in scope.unit.written_attributes
        if scope.authors_name(value):
            return False
        if node.kind == "prim::ListConstruct":
            is_constant = all([isinstance(scope.values[item], ast.Constant) for item in node.inputs])
            return scope.accepts_tuple(value) and (len(users) == 1 or is_constant)
        if node.kind == "prim::TupleConstruct":
            return len(users) == 1
        if value in self._views:
            user = users[0] if len(users) == 1 else None
            if user is not None and user.inputs[0] is value and user.kind in (*VIEWS, "aten::copy_", *_AUGMENTED):
                return True
            del self._views[value]
        return False


def is_no_grad(type_: t.ClassType) -> bool:
    if not type_.name.startswith("__torch__.torch.autograd.grad_mode."):
        return False
    methods = type_.members.methods
    switches = [
        [
            constant_value(node.inputs[0])
            for node in methods[name].shared_graph.walk()
            if node.kind == "aten::set_grad_enabled"
        ]
        for name in ("__enter__", "__exit__")
        if name in methods
    ]
    return switches == [[False], [None]]


def _holds_code(type_: t.Type) -> bool:
    return (isinstance(type_, t.ClassType) and not type_.is_native) or any([_holds_code(arg) for arg in type_.args])


def _writes(node: Node | None, value: Value) -> bool:
    return node is not None and node.schema is not None and node.schema.is_mutating and node.inputs[0] is value


def _gives_back_container(node: Node) -> bool:
    return node.kind in ("aten::append", "aten::add_", "aten::mul_") and node.inputs[0].type.kind == "List"


def _hint(node: Node, index: int) -> str:
    if node.schema is not None and len(node.outputs) > 1 and index < len(node.schema.returns):
        return node.schema.returns[index].name
    return {"aten::size": "size", "aten::len": "length", "prim::dtype": "dtype", "prim::device": "device"}.get(
        node.kind, ""
    )
