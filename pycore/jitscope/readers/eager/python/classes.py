"""Making classes and their objects, and telling the class of a value."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Final

from jitscope.ir.values import Device
from jitscope.readers.eager.python import calls, containers, expressions, statements, text
from jitscope.readers.eager.python.machine import Machine, refill
from jitscope.readers.eager.python.values import (
    MISSING,
    Bound,
    Class,
    Closure,
    Descriptor,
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


def make_class(vm: Machine, frame: Frame, node: ast.ClassDef) -> Term:
    bases = [expressions.evaluate(vm, frame, base) for base in node.bases]
    options = {each.arg: expressions.evaluate(vm, frame, each.value) for each in node.keywords if each.arg}
    frame.at = node
    cls = derive(vm, node.name, bases, frame.file.name)
    metaclass = options.pop("metaclass", cls.metaclass)
    outer = vm.user
    parent = None if frame.parent is None and frame.function is None else frame
    body = Frame(cls.attributes, parent, frame.file, frame.source, node, defining=cls)
    if frame.source is not None:
        cls.span, vm.user = vm.span(), body
        cls.attributes["__doc__"] = ast.get_docstring(node, clean=False)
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
    if type(metaclass) is Opaque:
        vm.warn(f"the metaclass {metaclass.name} is not read, so it is taken to change nothing")
    elif metaclass is not None and metaclass is not vm.builtin("type"):
        # As in CPython, the cell leads `type.__new__` to the class that the methods' `super()` refers to.
        namespace = vm.new({**cls.attributes, "__classcell__": cls})
        return calls.call(vm, metaclass, [node.name, tuple(bases), namespace], options)
    _announce(vm, cls, options)
    return cls


def finish_class(vm: Machine, metaclass: Term, name: Term, bases: Term, namespace: Term, options: Term) -> Class:
    """`type.__new__`."""
    if type(metaclass) is not Class:
        raise vm.error("TypeError", "a metaclass must be a class")
    attributes = {key: item for key, item in containers.entries(vm, namespace) if type(key) is str}
    cell = attributes.pop("__classcell__", None)
    cls = derive(vm, text.show(vm, name, quoted=False), containers.items(vm, bases))
    if type(cell) is Class and cell not in cls.mro and cell.span is not None:
        if not (cell.unknown_base and cell.is_module):
            cell.mro, cell.is_module = [cell, *cls.mro[1:]], cls.is_module
        cell.name, cls = cls.name, cell
    vm.touch(cls.attributes)
    refill(cls.attributes, attributes)
    cls.metaclass = None if metaclass is vm.builtin("type") else metaclass
    _announce(vm, cls, options)
    return cls


def _announce(vm: Machine, cls: Class, options: dict[str, Term]) -> None:
    hook = next(
        (base.attributes["__init_subclass__"] for base in cls.mro[1:] if "__init_subclass__" in base.attributes), None
    )
    hook = hook.function if type(hook) is Descriptor else hook
    if type(hook) is Closure:
        calls.call(vm, hook, [cls], options)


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
    cls.metaclass = max([base.metaclass for base in known], key=lambda meta: len(meta.mro) if meta else 0)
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
    if cls.metaclass is not None:
        return calls.call(vm, find(cls.metaclass, "__call__"), [cls, *args], keywords)
    return construct(vm, cls, args, keywords)


def construct(vm: Machine, cls: Term, args: Sequence[Term], keywords: dict[str, Term]) -> Term:
    """`type.__call__`."""
    if type(cls) is not Class:
        raise vm.error("TypeError", "an object needs a class")
    if cls.construct is not None:
        return calls.run_native(vm, Native(cls.name, cls.construct), list(args), keywords)
    new = find(cls, "__new__")
    made = allocate(vm, cls) if new is MISSING else calls.call(vm, new, [cls, *args], keywords)
    if type(made) in (Object, Class) and cls in (actual := class_of(vm, made)).mro:
        calls.call(vm, find(actual, "__init__"), [made, *args], keywords)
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
    elif kind is Class:
        cls = value.metaclass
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
