"""Calls, attributes, tuples and the other nodes that have no schema."""

from __future__ import annotations

import ast
from typing import Final

from jitscope.decompiler.classes.containers import is_indexed, is_same_as_forward
from jitscope.decompiler.helpers import EXCEPTIONS
from jitscope.decompiler.members import property_of
from jitscope.decompiler.python import trees
from jitscope.decompiler.python.trees import call, code
from jitscope.decompiler.scope import Scope, known
from jitscope.decompiler.unit import Unit, Unsupported
from jitscope.diagnostics import shorten
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.graph import Node, Value, constant_value, is_constant
from jitscope.ir.schema import NO_DEFAULT
from jitscope.operators import table

_TESTS: Final = {
    "Tensor": "isinstance(_0, Tensor)",
    "int": "type(_0) is int",
    "float": "isinstance(_0, float)",
    "bool": "isinstance(_0, bool)",
    "complex": "isinstance(_0, complex)",
    "Scalar": "type(_0) in (int, float, complex)",
    "str": "isinstance(_0, str)",
    "NoneType": "_0 is None",
    "Device": "isinstance(_0, torch.device)",
    "Any": "True",
    "list": "isinstance(_0, list)",
    "tuple": "isinstance(_0, tuple)",
    "List": "isinstance(_0, list)",
    "Dict": "isinstance(_0, dict)",
    "Tuple": "isinstance(_0, tuple)",
}


def member(unit: Unit, owner: ast.expr, type_: t.Type, name: str) -> ast.expr:
    """An attribute that the file declares."""
    if not isinstance(type_, t.ClassType) or type_.is_native or name not in (*type_.members.attributes, "training"):
        raise Unsupported(f"the attribute {shorten(name)} belongs to a class whose code is not in the file")
    if name.isdecimal() and is_indexed(type_):
        return trees.subscript(owner, ast.Constant(int(name)))
    return trees.attribute(owner, unit.members.of(type_, name))


def spell_object_node(scope: Scope, node: Node) -> ast.expr | ast.stmt | None:
    unit, inputs = scope.unit, node.inputs
    if node.kind == "prim::CallFunction" and node.callee is not None:
        if "public" in node.attributes:
            return _call_public(scope, node, node.callee)
        if node.callee.owner is not None:
            return _call_method(scope, inputs[1:], node.callee.name, node.callee)
        function = unit.function_name(node.callee.shared_graph, node.callee.name, node.callee)
        return call(function, _without_defaults(scope, inputs[1:], node.callee))
    operands = [scope.operand(value) for value in inputs]
    match node.kind.removeprefix("prim::"):
        case "CallMethod":
            return _call_method(scope, inputs, node.attributes["name"], node.callee)
        case "GetAttr":
            return member(unit, operands[0], inputs[0].type, node.attributes["name"])
        case "Setting":
            return trees.attribute(operands[0], node.attributes["name"])
        case "SetAttr":
            target, owner = member(unit, operands[0], inputs[0].type, node.attributes["name"]), inputs[0].type
            if isinstance(owner, t.ClassType) and node.attributes["name"] in owner.members.parameters:
                return trees.assign(target, call("as_parameter", operands[1:]))
            return trees.assign(target, operands[1])
        case "ListConstruct":
            return trees.list_of(operands)
        case "DictConstruct":
            return ast.Dict(list(operands[::2]), operands[1::2])
        case "TupleConstruct":
            return construct_tuple(unit, node.outputs[0].type, operands)
        case "TupleIndex":
            if isinstance(record := inputs[0].type, t.NamedTupleType) and isinstance(at := known(inputs[1]), int):
                return trees.attribute(operands[0], unit.members.of(record, record.fields[at]))
            return trees.subscript(*operands)
        case "TupleSlice":
            bounds = [ast.Constant(node.attributes[key]) for key in ("beg", "end")]
            return trees.subscript(operands[0], ast.Slice(*bounds))
        case "TupleUnpack" | "ListUnpack":
            return operands[0]
        case "CreateObject" if is_script_class(created := node.outputs[0].type):
            assert isinstance(created, t.ClassType)
            return code("object.__new__(_0)", unit.type_name(created))
        case "ModuleContainerIndex" | "ModuleDictIndex":
            return code("_0[_1]" if is_indexed(inputs[0].type) else "_0._modules[str(_1)]", *operands)
        case "isinstance":
            return _any_of(
                [_is_instance(scope, operands[0], type_, inputs[0].type) for type_ in node.attributes["types"]]
            )
        case "Print":
            return call("print", operands)
        case "RaiseException":
            name = str(known(inputs[1])).removeprefix("builtins.") if len(inputs) > 1 else ""
            return _raise(scope, name if name in EXCEPTIONS - {"Exception"} else "RuntimeError", inputs[0])
        case "awaitable":
            return call("Await", [unit.function_name(node.attributes["Subgraph"], "awaited"), *operands])
        case "aten::warn":
            return call("warnings.warn", operands[:1], {"stacklevel": operands[1]})
    return None


def construct_tuple(unit: Unit, type_: t.Type, items: list[ast.expr]) -> ast.expr:
    return call(unit.type_name(type_), items) if isinstance(type_, t.NamedTupleType) else trees.tuple_of(items)


def is_script_class(type_: t.Type) -> bool:
    return isinstance(type_, t.ClassType) and type_.kind == "Class" and not type_.is_module and not type_.is_native


def holds_objects(type_: t.Type) -> bool:
    return isinstance(type_, t.ClassType | t.NamedTupleType | t.EnumType) or any([holds_objects(a) for a in type_.args])


def checked_cast(scope: Scope, node: Node) -> ast.expr | None:
    """TorchScript trusts a cast. Here a false one would let the file call any method of the value, by its own name."""
    source, target = node.inputs[0].type, node.outputs[0].type
    if source is target or source is t.optional_of(target) or target is t.optional_of(source) or source is t.NONE:
        return None
    if not holds_objects(target):
        return None
    if is_script_class(target) or isinstance(target, t.NamedTupleType | t.EnumType):
        return call("checked", [scope.operand(node.inputs[0]), scope.unit.annotation(target)])
    raise Unsupported(f"a cast from {shorten(source.annotation)} to {shorten(target.annotation)} cannot be checked")


def _raise(scope: Scope, name: str, value: Value) -> ast.stmt:
    """A failed `assert` is saved with its class in its message."""
    prefix, message = "AssertionError: ", scope.operand(value)
    parts = value.node.inputs if value.node is not None and value.node.kind == "aten::add" else []
    if parts and constant_value(parts[0]) == prefix and name == "RuntimeError":
        name, message = "AssertionError", scope.operand(parts[1])
    match message:
        case ast.Constant(str(text)) if text.startswith(prefix) and name == "RuntimeError":
            name, message = "AssertionError", ast.Constant(text.removeprefix(prefix))
    return ast.Raise(call(name, [] if trees.is_literal(message, "") else [message]))


def _without_defaults(scope: Scope, values: list[Value], callee: Function | None, skipped: int = 0) -> list[ast.expr]:
    formals = callee.schema.arguments[skipped:] if callee is not None else []
    count = len(values)
    while 0 < count <= len(formals) and is_constant(values[count - 1]):
        given, default = constant_value(values[count - 1]), formals[count - 1].default
        if type(given) is not type(default) or not isinstance(given, int | float | str | None) or given != default:
            break
        count -= 1
    return [scope.operand(value) for value in values[:count]]


def _call_public(scope: Scope, node: Node, callee: Function) -> ast.expr:
    args, named = [], {}
    for formal, value in zip(callee.schema.arguments, node.inputs[1:], strict=True):
        if formal.default is NO_DEFAULT:
            args.append(scope.operand(value))
        elif not trees.is_literal(scope.values[value], formal.default):
            named[formal.name] = scope.as_enumerated(value, "dtype") if formal.name == "dtype" else scope.operand(value)
    return call(trees.attribute(code("F"), node.attributes["public"]), args, named)


def _call_method(scope: Scope, inputs: list[Value], name: str, callee: Function | None) -> ast.expr | ast.stmt:
    owner, type_ = scope.operand(inputs[0]), inputs[0].type
    args = _without_defaults(scope, inputs[1:], callee, 1)
    if not isinstance(type_, t.ClassType):
        raise Unsupported(f"the method {shorten(name)} belongs to an object whose class is not in the file")
    if type_.is_native:
        if not table.overloads(f"{type_.name}::{name}") or name.startswith("_"):
            raise Unsupported(f"{shorten(type_.name)} is a C++ class, whose code is not in the file")
        return call(trees.attribute(owner, name), args)
    members = type_.members
    if type_.is_module and is_same_as_forward(type_, name):
        # Saved code calls the hooks itself.
        is_direct = members.hooks or members.pre_hooks or inputs[0] is scope.graph.inputs[0]
        return call(trees.attribute(owner, "forward") if is_direct else owner, args)
    if label := property_of(type_, name):
        place = trees.attribute(owner, label)
        return trees.assign(place, scope.operand(inputs[1])) if inputs[1:] else place
    if name == "__len__" and not args:
        return call("len", [owner])
    return call(trees.attribute(owner, scope.unit.members.of(type_, name)), args)


def _any_of(tests: list[ast.expr]) -> ast.expr:
    return tests[0] if len(tests) == 1 else ast.BoolOp(ast.Or(), tests)


def _is_instance(scope: Scope, value: ast.expr, type_: t.Type, declared: t.Type = t.ANY) -> ast.expr:
    """TorchScript also tests the types of a container's items."""
    if type_.kind in ("Optional", "Union"):
        return _any_of(
            [_is_instance(scope, value, part) for part in (*type_.args, *[t.NONE] * (type_.kind == "Optional"))]
        )
    if is_script_class(type_) or isinstance(type_, t.EnumType):
        return call("isinstance", [value, scope.unit.annotation(type_)])
    if type_.kind not in _TESTS:
        raise Unsupported(f"Python cannot test whether a value is a {shorten(type_.annotation)}")
    tests = [code(_TESTS[type_.kind], value)]
    if declared.kind in ("Optional", "Union") and [part.kind for part in declared.args].count(type_.kind) == 1:
        return tests[0]
    if type_.kind == "Tuple":
        tests.append(code("len(_0) == _1", value, ast.Constant(len(type_.args))))
        tests += [
            _is_instance(scope, trees.subscript(value, ast.Constant(at)), part) for at, part in enumerate(type_.args)
        ]
    elif type_.args:
        for items, part in zip([value, code("_0.values()", value)], type_.args, strict=False):
            item = trees.name(f"item{type_.depth}")
            tests.append(code("all([_0 for _1 in _2])", _is_instance(scope, item, part), item, items))
    return tests[0] if len(tests) == 1 else ast.BoolOp(ast.And(), tests)
