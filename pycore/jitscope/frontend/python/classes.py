"""Classes of a Python source file: plain ones, data classes, interfaces, named tuples and enums."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from jitscope.frontend.constructs.annotations import parse_type
from jitscope.frontend.constructs.callables import Raised, TypeName
from jitscope.frontend.core.functions import evaluate_constant
from jitscope.frontend.core.sugar import Sugar, Unusable
from jitscope.frontend.python.functions import PythonFunction
from jitscope.frontend.python.names import IS_A_MODULE
from jitscope.ir import types as t
from jitscope.ir.function import Function
from jitscope.ir.types import ClassType, EnumType, Members, NamedTupleType
from jitscope.ir.values import type_of

if TYPE_CHECKING:
    from jitscope.frontend.python.module import PythonUnit

_ENUMS = ("enum.Enum", "enum.IntEnum", "enum.StrEnum", "Enum")


def is_module_class(unit: PythonUnit, node: ast.ClassDef) -> bool:
    for base in node.bases:
        path, meaning = unit.path_of(base), unit.meaning_of(base)
        if (
            path.startswith(("torch.nn.", "nn.", "torch.jit.ScriptModule"))
            or getattr(meaning, "reason", "") == IS_A_MODULE
        ):
            return True
    return False


def define_class(unit: PythonUnit, node: ast.ClassDef) -> Sugar:
    bases = [path for path in [unit.path_of(base) for base in node.bases] if path != "object"]
    name = f"__torch__.{node.name}"
    if "torch.jit.interface" in unit.decorators(node):
        return _class(unit, node, is_interface=True, is_module=is_module_class(unit, node))
    if is_module_class(unit, node):
        for method in _methods(node):
            if method.name == "forward":
                unit.add_function(f"{node.name}.forward", method).refusal = IS_A_MODULE
        return Unusable(IS_A_MODULE)
    if any([base in _ENUMS for base in bases]):
        return TypeName(_enum(unit, name, node))
    if bases in (["typing.NamedTuple"], ["NamedTuple"]):
        fields = _fields(node)
        types = {field: parse_type(unit.builder, item.annotation) for field, item in fields.items()}
        defaults = {field: evaluate_constant(unit.builder, item.value) for field, item in fields.items() if item.value}
        return TypeName(NamedTupleType(name, types, defaults))
    if any([isinstance(unit.meaning_of(base), Raised) for base in node.bases]):
        return Raised(f"__main__.{node.name}")
    if bases:
        return Unusable(f"'{node.name}' has a base class, and TorchScript classes cannot inherit")
    return _class(unit, node)


def named_tuple_from_call(unit: PythonUnit, node: ast.Call) -> Sugar | None:
    """`namedtuple("Pair", ["a", "b"])`, whose items are tensors, or `NamedTuple("Pair", [("a", int)])`."""
    match unit.path_of(node.func), node.args:
        case "collections.namedtuple", [ast.Constant(value=str(name)), listed]:
            names = evaluate_constant(unit.builder, listed)
            names = names.replace(",", " ").split() if isinstance(names, str) else names
            if isinstance(names, list | tuple):
                return TypeName(NamedTupleType(f"__torch__.{name}", {str(field): t.TENSOR for field in names}, {}))
        case "typing.NamedTuple", [ast.Constant(value=str(name)), ast.List(elts=pairs) | ast.Tuple(elts=pairs)]:
            types = {}
            for pair in pairs:
                match pair:
                    case ast.Tuple(elts=[ast.Constant(value=str(field)), annotation]):
                        types[field] = parse_type(unit.builder, annotation)
                    case _:
                        raise unit.builder.error("expected a name and a type", pair)
            return TypeName(NamedTupleType(f"__torch__.{name}", types, {}))
    return None


def _methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    return [item for item in node.body if isinstance(item, ast.FunctionDef)]


def _fields(node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    return {
        item.target.id: item
        for item in node.body
        if isinstance(item, ast.AnnAssign) and isinstance(item.target, ast.Name)
    }


def _enum(unit: PythonUnit, name: str, node: ast.ClassDef) -> EnumType:
    members: dict[str, object] = {}
    value: object = 0
    for item in node.body:
        if isinstance(item, ast.Assign) and isinstance(item.targets[0], ast.Name):
            is_auto = isinstance(item.value, ast.Call) and unit.path_of(item.value.func) == "enum.auto"
            value = value + 1 if is_auto and isinstance(value, int) else evaluate_constant(unit.builder, item.value)
            members[item.targets[0].id] = value
    types = {type_of(member) for member in members.values()}
    if len(types) != 1 or not types <= {t.INT, t.FLOAT, t.STR}:
        raise unit.builder.error("the values of an enum must be all ints, all floats or all strings", node)
    return EnumType(name, types.pop(), members)


def _class(unit: PythonUnit, node: ast.ClassDef, *, is_interface: bool = False, is_module: bool = False) -> Sugar:
    methods: dict[str, PythonFunction] = {}
    properties: dict[str, tuple[Function, Function | None]] = {}

    def declare(_: ClassType, members: Members) -> None:
        members.methods, members.properties = dict(methods), properties
        if "__init__" in methods and not is_interface:
            methods["__init__"].compile()  # That is what declares the attributes.

    class_ = ClassType(f"__torch__.{node.name}", declare, is_interface=is_interface, is_module=is_module)
    sugar = TypeName(class_)
    definitions = _methods(node)
    if "dataclasses.dataclass" in unit.decorators(node) and "__init__" not in [item.name for item in definitions]:
        definitions.insert(0, _data_class_init(node))
    for item in definitions:
        marks = unit.decorators(item)
        if "torch.jit.ignore" in marks or "torch.jit.unused" in marks:
            continue
        if "staticmethod" in marks or "classmethod" in marks:
            function = sugar.static_methods[item.name] = unit.add_function(f"{node.name}.{item.name}", item)
            if "classmethod" in marks and item.args.args:
                function.bound[item.args.args.pop(0).arg] = sugar
            continue
        suffix = "_getter" if "property" in marks else "_setter" if f"{item.name}.setter" in marks else ""
        name = f"__{item.name}{suffix}" if suffix else item.name
        methods[name] = unit.add_function(f"{node.name}.{name}", item, class_, is_listed=not is_interface)
        if is_interface and item.returns is None and item.type_comment is None:
            raise unit.builder.error("a method of an interface needs a return type", item)
        if suffix and f"__{item.name}_getter" in methods:
            properties[item.name] = methods[f"__{item.name}_getter"], methods.get(f"__{item.name}_setter")
    return sugar


def _data_class_init(node: ast.ClassDef) -> ast.FunctionDef:
    fields = _fields(node)
    lines = [f"self.{name} = {name}" for name in fields] or ["pass"]
    if "__post_init__" in [item.name for item in _methods(node)]:
        lines.append("self.__post_init__()")
    init = ast.parse(f"def __init__({', '.join(['self', *fields])}): {'; '.join(lines)}").body[0]
    assert isinstance(init, ast.FunctionDef)
    for part in ast.walk(init):
        if isinstance(part, ast.expr | ast.stmt | ast.arg):
            part.col_offset, part.end_col_offset = node.col_offset, node.end_col_offset
    for formal, field in zip(init.args.args[1:], fields.values(), strict=True):
        formal.annotation = field.annotation
    init.args.defaults = [field.value for field in fields.values()]  # type: ignore[misc]
    return init
