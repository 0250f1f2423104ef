"""Which types fit where, and what two types have in common."""

from __future__ import annotations

from collections.abc import Iterable

from jitscope.ir import types as t
from jitscope.ir.types import ClassType, NamedTupleType, Type

# The order in which PyTorch lists the members of a union.
_UNION_ORDER = (
    "Any Enum AnyEnumType Tensor Storage Tuple List Dict Scalar float complex Future Await RRef int NoneType str "
    "Generator bool Var Device Stream Function Class PyObject Capsule Interface QScheme list tuple AnyClassType Unknown"
).split()
_FAMILIES = {t.ANY_LIST: "List", t.ANY_TUPLE: "Tuple", t.ANY_CLASS: "Class", t.ANY_ENUM: "Enum"}


def is_subtype(a: Type, b: Type) -> bool:
    if a is b or b is t.ANY or a is t.UNKNOWN or b is t.UNKNOWN:
        return True
    if b.kind in ("Optional", "Union"):
        allowed = _flatten([b])
        return all([any([is_subtype(part, other) for other in allowed]) for part in _flatten([a])])
    if a.kind == "Union":
        return all([is_subtype(part, b) for part in a.args])
    if b is t.NUMBER:
        return a in t.NUMBERS
    if b.kind == "Tuple":
        if a.kind != "Tuple" or len(a.args) != len(b.args):
            return False
        if isinstance(b, NamedTupleType) and not (isinstance(a, NamedTupleType) and a.fields == b.fields):
            return False
        return all([is_subtype(x, y) for x, y in zip(a.args, b.args, strict=True)])
    if b.kind in ("Future", "Await"):
        return a.kind == b.kind and is_subtype(a.args[0], b.args[0])
    if b.kind == "Interface":
        return isinstance(a, ClassType) and isinstance(b, ClassType) and _implements(a, b)
    return _FAMILIES.get(b) == a.kind


def _implements(class_: ClassType, interface: ClassType) -> bool:
    if interface.is_module and not class_.is_module:
        return False
    for name, wanted in interface.members.methods.items():
        method = class_.members.methods.get(name)
        if method is None or len(method.schema.arguments) != len(wanted.schema.arguments):
            return False
        # A signature may name the interface itself, which must not start the same question again.
        pairs = [
            (asked.type, taken.type)
            for asked, taken in zip(wanted.schema.arguments[1:], method.schema.arguments[1:], strict=True)
        ]
        pairs.append((method.schema.result_type, wanted.schema.result_type))
        if not all([(x, y) == (class_, interface) or is_subtype(x, y) for x, y in pairs]):
            return False
    return True


def _flatten(types: Iterable[Type]) -> list[Type]:
    flat: list[Type] = []
    for type_ in types:
        if type_.kind == "Optional":
            flat += [*_flatten(type_.args), t.NONE]
        elif type_.kind == "Union":
            flat += type_.args
        else:
            flat += t.NUMBERS if type_ is t.NUMBER else [type_]
    return flat


def alternatives(types: Iterable[Type]) -> list[Type]:
    """The distinct plain types that a value of any of `types` can have, in a union's order."""
    kept: list[Type] = []
    for type_ in dict.fromkeys(_flatten(types)):
        for index, other in enumerate(kept):
            common = None if t.NONE in (type_, other) else unify(other, type_)
            if common is not None:
                kept[index] = common
                break
        else:
            kept.append(type_)
    return sorted(kept, key=lambda part: (_UNION_ORDER.index(part.kind), part.inner_text))


def union_of(types: Iterable[Type]) -> Type:
    parts = alternatives(types)
    present = [part for part in parts if part is not t.NONE]
    if len(parts) == 1:
        return parts[0]
    if tuple(parts) == t.NUMBERS:
        return t.NUMBER
    if len(present) == len(parts) or (len(present) > 1 and tuple(present) != t.NUMBERS):
        return t.exact_union(parts)
    return t.optional_of(present[0] if len(present) == 1 else t.NUMBER)


def can_be_none(type_: Type) -> bool:
    return type_.kind == "Optional" or (type_.kind == "Union" and t.NONE in type_.args)


def without_none(type_: Type) -> Type:
    if type_.kind == "Optional":
        return type_.args[0]
    return union_of([part for part in type_.args if part is not t.NONE]) if can_be_none(type_) else type_


def unify(a: Type, b: Type, *, as_union: bool = False) -> Type | None:
    """The type of a value that is either an `a` or a `b`. Only `as_union` makes up a new union for it."""
    if b is t.UNKNOWN:
        return a
    if is_subtype(a, b):
        return b
    if is_subtype(b, a):
        return a
    if a is t.NONE or b is t.NONE:
        return t.optional_of(b if a is t.NONE else a)
    if "Optional" in (a.kind, b.kind):
        inner = unify(a.args[0], b) if a.kind == "Optional" else unify(b.args[0], a)
        if inner is not None:
            return t.optional_of(inner)
    elif a.kind == b.kind and a.kind in ("Tuple", "Future") and len(a.args) == len(b.args):
        parts = [unify(x, y, as_union=as_union and a.kind == "Tuple") for x, y in zip(a.args, b.args, strict=True)]
        known = [part for part in parts if part is not None]
        if len(known) == len(parts):
            return t.tuple_of(known) if a.kind == "Tuple" else t.future_of(known[0])
    return union_of([a, b]) if as_union else None


def join(types: Iterable[Type]) -> Type:
    """The type that holds each of `types`, of which there is at least one: a union if nothing else does."""
    joined, *rest = types
    for type_ in rest:
        if type_ is not joined:
            joined = unify(joined, type_, as_union=True) or joined
    return joined


def is_mutable(type_: Type) -> bool:
    if type_.kind in ("Optional", "Union", "Tuple", "Future", "Await"):
        return any([is_mutable(arg) for arg in type_.args])
    return type_.kind in ("Tensor", "List", "Dict", "Class", "Any", "Unknown")
