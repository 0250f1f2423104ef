"""Making classes and their objects, and telling the class of a value."""

from __future__ import annotations

import ast
from typing import Final

from jitscope.ir.values import Device
from jitscope.readers.eager.python import calls, expressions, statements, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    Bound,
    Class,
    Closure,
    ElementType,
    Frame,
    Names,
    Native,
    Object,
    Opaque,
    Term,
    Traced,
    find,
)

_MOST_BASES: Final = 64
_TYPE_NAMES: Final[dict[type, str]] = {
    **{kind: kind.__name__ for kind in (bool, int, float, complex, str, list, tuple, dict, set, range, slice)},
    type(None): "NoneType",
    Names: "dict",
    Class: "type",
    **dict.fromkeys([Closure, Bound, Native], "function"),
}


def make_class(vm: Machine, frame: Frame, node: ast.ClassDef) -> Class:
    bases = [expressions.evaluate(vm, frame, base) for base in node.bases]
    frame.at = node
    cls = derive(vm, node.name, bases, frame.file.name)
    outer = vm.user
    parent = None if frame.parent is None and frame.function is None else frame
    body = Frame(cls.attributes, parent, frame.file, frame.source, node, defining=cls)
    if frame.source is not None:
        cls.span, vm.user = vm.span(), body
    elif node.name == "Module":
        cls.is_module = True
    try:
        statements.run(vm, body, node.body)
    finally:
        vm.user = outer
    if cls.unknown_base and not cls.is_module and "forward" in cls.attributes:
        module = vm.library("torch.nn", "Module")
        cls.mro[-1:], cls.is_module = module.mro, True
        vm.warn(f"the base class {cls.unknown_base} is not read, so it is taken as a plain nn.Module")
    hook = next(
        (base.attributes["__init_subclass__"] for base in cls.mro[1:] if "__init_subclass__" in base.attributes), None
    )
    if type(hook) is Closure:
        calls.call(vm, hook, [cls])
    return cls


def derive(vm: Machine, name: str, bases: list[Term], module: str = "") -> Class:
    cls = Class(name, module, vm.new(Names()))
    for base in bases:
        if type(base) not in (Class, Opaque):
            raise vm.error("TypeError", f"a class cannot derive from a {text.type_name(base)}")
        is_marker = base.name.startswith(("typing", "abc."))
        cls.unknown_base = cls.unknown_base or (
            base.unknown_base if type(base) is Class else base.name * (not is_marker)
        )
    known = [base for base in bases if type(base) is Class] or [vm.builtin("object")]
    cls.mro = [cls, *_linearize(vm, [*[list(base.mro) for base in known], known])]
    cls.is_module = any([base.is_module for base in known])
    return cls


def _linearize(vm: Machine, orders: list[list[Class]]) -> list[Class]:
    """Python's C3 order."""
    merged: list[Class] = []
    while orders := [order for order in orders if order]:
        vm.spend(len(orders) ** 2)
        heads = [order[0] for order in orders if not any([order[0] in other[1:] for other in orders])]
        if not heads or len(merged) >= _MOST_BASES:
            raise vm.error("TypeError", f"these base classes have no consistent order, or are more than {_MOST_BASES}")
        merged.append(heads[0])
        orders = [order[1:] if order[0] is heads[0] else order for order in orders]
    return merged


def instantiate(vm: Machine, cls: Class, args: list[Term], keywords: dict[str, Term]) -> Term:
    if cls.construct is not None:
        return calls.run_native(vm, Native(cls.name, cls.construct), args, keywords)
    new = find(cls, "__new__")
    made = allocate(vm, cls) if new is MISSING else calls.call(vm, new, [cls, *args], keywords)
    if type(made) is Object and cls in made.cls.mro:
        calls.call(vm, find(made.cls, "__init__"), [made, *args], keywords)
    return made


def allocate(vm: Machine, cls: Class) -> Object:
    vm.spend(10)
    made = Object(cls, vm.new(Names()), made_at=vm.span() if cls.is_module else None)
    for base in cls.mro:
        if base.construct is not None and base.name in ("dict", "list", "tuple"):
            made.payload = base.construct(vm)
    return made


def class_of(vm: Machine, value: Term) -> Class:
    kind, cls = type(value), None
    if kind is Object:
        cls = value.cls
    elif kind is Opaque:
        raise vm.unsupported(f"the class of {value.name} is not known, because its package is not read")
    elif kind is Traced and value.type.kind == "Tensor":
        cls = vm.library("torch.nn", "Parameter") if value.is_parameter else vm.library("torch", "Tensor")
    elif kind is Device or kind is ElementType or (kind is Traced and value.type.kind == "Device"):
        cls = vm.library("torch", "dtype" if kind is ElementType else "device")
    elif kind is Traced and value.type.kind not in ("int", "float", "bool", "str"):
        raise vm.unsupported("the class of this value is known only when the model runs")
    found: Class = cls or vm.builtin(value.type.kind if kind is Traced else _TYPE_NAMES.get(kind, "object"))
    return found


def is_instance(vm: Machine, value: Term, wanted: Term) -> bool:
    if type(value) is Opaque and not value.is_result:
        return False
    return is_subclass(vm, class_of(vm, value), wanted)


def is_subclass(vm: Machine, cls: Term, wanted: Term, depth: int = 0) -> bool:
    if type(wanted) is tuple:
        depth = vm.descend(depth)
        return any([is_subclass(vm, cls, option, depth) for option in wanted])
    if type(wanted) is Opaque or type(cls) is Opaque:
        return type(cls) is Class and cls.unknown_base == wanted.name
    if type(wanted) is not Class or type(cls) is not Class:
        raise vm.error("TypeError", "only a class, or a tuple of classes, can be tested for")
    if wanted in cls.mro:
        return True
    check = wanted.attributes.get("__subclasshook__")
    return check is not None and calls.call(vm, check, [cls]) is True
