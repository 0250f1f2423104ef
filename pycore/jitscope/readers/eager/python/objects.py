"""Attributes. Each kind of value has its own table, so no name ever reaches the host's `getattr`."""

from __future__ import annotations

from jitscope.diagnostics import did_you_mean
from jitscope.dtypes import BY_NAME, COMPLEX, FLOATING
from jitscope.ir.values import Device
from jitscope.readers.eager.python import calls, classes, files, methods, text
from jitscope.readers.eager.python.machine import Machine, Raised
from jitscope.readers.eager.python.values import (
    MISSING,
    Bound,
    Class,
    Closure,
    Descriptor,
    ElementType,
    Namespace,
    Native,
    Object,
    Opaque,
    Super,
    Term,
    Traced,
    Undefined,
    find,
    is_module,
    plain,
)
from jitscope.readers.eager.tracing import operators, tensors


def get(vm: Machine, owner: Term, name: str) -> Term:
    value = lookup(vm, owner, name)
    if value is MISSING:
        raise _lacks(vm, owner, name)
    return value


def _lacks(vm: Machine, owner: Term, name: str) -> Raised:
    if type(owner) is Namespace:
        return vm.error("AttributeError", f"module '{owner.name}' has no attribute '{name}'")
    hint = did_you_mean(name, [*map(str, owner.attributes)][:200]) if type(owner) is Object else ""
    if type(owner) is Object and owner.cls.unknown_base:
        hint = f". It may come from the base class {owner.cls.unknown_base}, whose package is not read"
    return vm.error("AttributeError", f"'{text.type_name(owner)}' object has no attribute '{name}'{hint}")


def lookup(vm: Machine, owner: Term, name: str) -> Term:
    kind = type(owner)
    if kind is Object:
        return _of_object(vm, owner, name)
    if kind is Namespace:
        return files.member(vm, owner, name)
    if kind is Opaque:
        return Opaque(f"{owner.name}.{name}"[-200:], owner.is_result)
    if name == "__class__":
        return classes.class_of(vm, owner)
    if kind is Traced:
        return tensors.attribute(vm, owner, name)
    if kind is Class:
        return _of_class(vm, owner, name)
    if kind is Super:
        return _of_super(vm, owner, name)
    if kind is Bound:
        return owner.receiver if name == "__self__" else lookup(vm, owner.function, name)
    if kind is Closure:
        fixed = {"__name__": owner.name, "__qualname__": owner.name, "__module__": owner.file.name, "__doc__": None}
        return owner.attributes.get(name, fixed.get(name, MISSING))
    if kind is Native and name == "__name__":
        return owner.name
    if kind is Native and name in operators.overload_names(owner.name):
        return owner  # The arguments choose the overload.
    if kind is Descriptor and name == "setter":
        return Native(name, lambda _, function: Descriptor(owner.kind, owner.function, function))
    if kind is Device and name in ("type", "index"):
        return str(owner).partition(":")[0] if name == "type" else None
    if kind is ElementType:
        row = BY_NAME[owner.name]
        facts = {"is_floating_point": row.category == FLOATING, "is_complex": row.category == COMPLEX}
        return (facts | {"itemsize": row.size}).get(name, MISSING)
    return methods.lookup(vm, owner, name)


def _bound(vm: Machine, found: Term, receiver: Term, cls: Class) -> Term:
    """`receiver` is MISSING where the attribute is read from the class."""
    if type(found) is Closure or (type(found) is Native and found.name.startswith("__")):
        return found if receiver is MISSING else Bound(found, receiver)
    if type(found) is not Descriptor or (found.kind == "property" and receiver is MISSING):
        return found
    if found.kind == "property":
        return calls.call(vm, found.function, [receiver])
    return Bound(found.function, cls) if found.kind == "classmethod" else found.function


def own_attribute(vm: Machine, owner: Term, name: Term) -> Term:
    """`object.__getattribute__`, which does not fall back on `__getattr__`."""
    if type(name) is not str:
        raise vm.error("TypeError", "an attribute's name must be a string")
    value = _of_object(vm, owner, name, falls_back=False) if type(owner) is Object else lookup(vm, owner, name)
    if value is MISSING:
        raise _lacks(vm, owner, name)
    return value


def _of_object(vm: Machine, owner: Object, name: str, *, falls_back: bool = True) -> Term:
    value = owner.attributes.get(name, MISSING)
    if type(value) is Undefined:
        raise vm.unsupported(f"'{name}' {value.reason}")
    if type(value) is Descriptor and value.kind == "computed":
        return calls.call(vm, value.function, [owner])
    if value is not MISSING:
        return value
    if name in ("__class__", "__dict__", "__module__"):
        return {"__class__": owner.cls, "__dict__": owner.attributes, "__module__": owner.cls.module}[name]
    if (found := find(owner.cls, name)) is not MISSING:
        return _bound(vm, found, owner, owner.cls)
    if owner.payload is not MISSING and (found := methods.lookup(vm, owner.payload, name)) is not MISSING:
        return found
    return calls.special(vm, owner, "__getattr__", name) if falls_back else MISSING


def _of_class(vm: Machine, cls: Class, name: str) -> Term:
    fixed = {"__name__": cls.name, "__qualname__": cls.name, "__module__": cls.module, "__dict__": cls.attributes}
    if name in fixed or name == "__mro__":
        return fixed.get(name, tuple(cls.mro))
    found = find(cls, name)
    if found is MISSING and cls.metaclass is not None:
        if (found := find(cls.metaclass, name)) is not MISSING:
            return _bound(vm, found, cls, cls.metaclass)
        hook = find(cls.metaclass, "__getattr__")
        return MISSING if hook is MISSING else calls.call(vm, hook, [cls, name])
    if found is MISSING and cls.module == "torch" and cls.name == "Tensor":
        return Native(name, lambda vm, tensor, *args: calls.method(vm, tensor, name, *args))
    if found is MISSING and cls.construct is not None:
        return methods.unbound(cls.name, name)
    return _bound(vm, found, MISSING, cls)


def _of_super(vm: Machine, proxy: Super, name: str) -> Term:
    receiver = proxy.receiver
    is_subclass = type(receiver) is Class and proxy.after in receiver.mro
    cls = receiver if is_subclass else classes.class_of(vm, receiver)
    if proxy.after not in cls.mro:
        raise vm.error("TypeError", f"super() is used on an object that is no {proxy.after.name}")
    for base in cls.mro[cls.mro.index(proxy.after) + 1 :]:
        if name in base.attributes:
            if name == "__init_subclass__" and type(base.attributes[name]) is Closure:
                return Bound(base.attributes[name], cls)
            return _bound(vm, base.attributes[name], MISSING if is_subclass else receiver, cls)
        if base.construct is not None and (found := methods.lookup(vm, plain(receiver), name)) is not MISSING:
            return found
    if name == "__new__":
        return vm.builtin("_allocate")
    if name == "__init_subclass__":
        return vm.builtin("_nothing")
    if name == "__setattr__":
        return Bound(vm.builtin("_store"), receiver)
    return Opaque(f"{cls.unknown_base}.{name}") if cls.unknown_base else MISSING


def put(vm: Machine, owner: Term, name: str, value: Term) -> None:
    if type(owner) is Object:
        found = find(owner.cls, name)
        if type(found) is Descriptor and found.setter is not None:
            calls.call(vm, found.setter, [owner, value])
            return
        if calls.special(vm, owner, "__setattr__", name, value) is not MISSING:
            return
    store(vm, owner, name, value)


def store(vm: Machine, owner: Term, name: Term, value: Term) -> None:
    if type(name) is not str:
        raise vm.error("TypeError", "an attribute's name must be a string")
    if type(owner) is Object and name == "__dict__" and isinstance(value := plain(value), dict):
        owner.attributes = value
    elif type(owner) in (Object, Class, Closure):
        vm.touch(owner.attributes)
        if is_module(owner) and vm.trace is not None and owner in vm.trace.tree.paths:
            vm.trace.assigned[f"{vm.trace.tree.paths[owner]}.{name}".lstrip(".")] = None
        elif owner.attributes.get(name, MISSING) is None:
            del owner.attributes[name]  # A module is registered where it is assigned, not where None held its place.
        owner.attributes[name] = value
    elif type(owner) is Traced:
        tensors.set_attribute(vm, owner, name, value)
    elif type(owner) is Namespace and owner.file is not None and owner.file.source is not None:
        vm.touch(owner.file.assigned)
        owner.file.assigned[name] = value
    elif type(owner) not in (Opaque, Namespace):
        raise _lacks(vm, owner, name)


def delete(vm: Machine, owner: Term, name: Term) -> None:
    if type(owner) not in (Object, Class) or type(name) is not str or name not in owner.attributes:
        raise _lacks(vm, owner, text.show(vm, name, quoted=False))
    vm.touch(owner.attributes)
    del owner.attributes[name]
