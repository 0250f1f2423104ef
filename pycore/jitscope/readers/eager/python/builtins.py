"""The built-in functions and types that cannot be written in the library, and the primitives that it stands on."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, cycle, repeat
from typing import TYPE_CHECKING, Final

from jitscope.readers.eager.python import arithmetic, classes, containers, objects, text
from jitscope.readers.eager.python.machine import Machine, Raised
from jitscope.readers.eager.python.values import (
    MISSING,
    SCALARS,
    Bound,
    Class,
    Closure,
    Counted,
    Cursor,
    Descriptor,
    Names,
    Namespace,
    Native,
    Object,
    Opaque,
    Super,
    Term,
    Traced,
    find,
    plain,
)
from jitscope.readers.eager.tracing import modules, numbers, operators, sequences, tensors

if TYPE_CHECKING:
    from jitscope.readers.eager.python.files import File

_REFUSED: Final = frozenset("eval exec compile open __import__ input globals breakpoint exit quit".split())
_MATH: Final[list[Callable[..., Term]]] = [
    *(math.sqrt, math.log, math.log2, math.log10, math.log1p, math.exp, math.expm1, math.floor, math.ceil, math.trunc),
    *(math.pow, math.fabs, math.fmod, math.gcd, math.isqrt, math.sin, math.cos, math.tan, math.tanh, math.asin),
    *(math.acos, math.atan, math.atan2, math.erf, math.hypot, math.isnan, math.isinf, math.isfinite, math.radians),
    *(math.degrees, math.copysign, math.lgamma, math.gamma, math.isclose, math.sinh, math.cosh),
]
_MATH_BY_NAME: Final = {function.__name__: function for function in _MATH}
_CONSTANTS: Final = {"pi": math.pi, "e": math.e, "tau": math.tau, "inf": math.inf, "nan": math.nan}


def lookup(vm: Machine, file: File, name: str) -> Term:
    """A name that the file itself does not bind. Only the library sees those that start with an underscore."""
    if name in ("__name__", "__doc__", "__file__"):
        return file.name if name == "__name__" else ""
    if name in _REFUSED:
        return Native(name, partial(_refuse, name))
    if file.source is not None and name.startswith("_"):
        return MISSING
    if file.source is None and name == "aten":
        return Namespace("torch.ops.aten", file)
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    if file.source is None and (primitive := tensors.PRIMITIVES.get(name) or modules.PRIMITIVES.get(name)):
        return Native(name, primitive)
    return MISSING if file.name == "builtins" and file.source is None else vm.builtin(name)


def _refuse(name: str, vm: Machine, /, *args: Term, **keywords: Term) -> None:
    raise vm.unsupported(f"{name}() is never run: jitscope only reads this file")


def stock_member(vm: Machine, module: str, name: str) -> Term:
    """What a module of the library has beyond its text."""
    if module in ("math", "numpy") and name in _CONSTANTS:
        return _CONSTANTS[name]
    if module == "math" and name in _MATH_BY_NAME:
        return Native(name, partial(_numeric, _MATH_BY_NAME[name]))
    found = operators.stock_member(module, name)
    return Opaque(f"{module}.{name}") if found is MISSING else found


def _numeric(function: Callable[..., Term], vm: Machine, /, *args: Term) -> Term:
    args = tuple([numbers.known(vm, plain(arg)) for arg in args])
    for arg in args:
        if type(arg) is Opaque:
            return arg
    if any([type(arg) is Traced for arg in args]):
        return numbers.function(vm, function.__name__, list(args))
    if not all([type(arg) in SCALARS for arg in args]):
        raise vm.error("TypeError", f"{function.__name__}() takes numbers, not {text.type_name(args[0])}")
    if any([type(arg) is str and len(arg) > 400 for arg in args]) or (
        function is round and args[1:] and not _is_small(args[1])
    ):
        raise vm.error("ValueError", f"the argument of {function.__name__}() is too long")
    return arithmetic.bounded(vm, vm.host(function, *args))


def _is_small(digits: Term) -> bool:
    return type(digits) is not int or abs(digits) < 400


def _range(vm: Machine, *args: Term) -> Term:
    args = tuple([numbers.known(vm, arg) for arg in args])
    if any([type(arg) is Traced for arg in args]):
        return sequences.traced_range(vm, args)
    return vm.host(range, *[containers.integer(vm, arg) for arg in args])


def _zip(vm: Machine, *iterables: Term, strict: Term = False) -> Term:
    sources = [containers.iterate(vm, iterable) for iterable in iterables]
    if any([isinstance(source, Counted) for source in sources]):
        return sequences.traced_zip(vm, sources)
    return containers.cursor(vm, containers.items(vm, Cursor(_paid(vm, sources))))


def _paid(vm: Machine, sources: list[Term]) -> Term:
    for row in zip(*sources, strict=False):
        vm.spend(len(row))
        yield row


def _enumerate(vm: Machine, iterable: Term, start: Term = 0) -> Term:
    source = containers.iterate(vm, iterable)
    if isinstance(source, Counted):
        return Counted(
            source.length, lambda i: (arithmetic.binary(vm, ast.Add, i, start) if start else i, source.item(i))
        )
    return containers.cursor(vm, list(enumerate(containers.items(vm, Cursor(source)), containers.integer(vm, start))))


def _reversed(vm: Machine, iterable: Term) -> Term:
    source = containers.iterate(vm, iterable)
    if isinstance(source, Counted):
        last = arithmetic.binary(vm, ast.Sub, source.length, 1)
        return Counted(source.length, lambda i: source.item(arithmetic.binary(vm, ast.Sub, last, i)))
    return containers.cursor(vm, containers.items(vm, Cursor(source))[::-1])


def _iter(vm: Machine, iterable: Term) -> Term:
    source = containers.iterate(vm, iterable)
    return source if isinstance(source, Counted) else Cursor(source)


def _next(vm: Machine, iterator: Term, default: Term = MISSING) -> Term:
    if type(iterator) is not Cursor:
        raise vm.unsupported("the next item of this is not known")
    item = next(iterator.items, default)
    if item is MISSING:
        raise vm.error("StopIteration", "")
    return item


def _getattr(vm: Machine, owner: Term, name: Term, default: Term = MISSING) -> Term:
    if type(name := plain(name)) is not str:
        raise vm.error("TypeError", "an attribute's name must be a string")
    if default is MISSING:
        return objects.get(vm, owner, name)
    try:
        value = objects.lookup(vm, owner, name)
    except Raised as raised:
        if not raised.is_a("AttributeError"):
            raise
        return default
    is_guess = type(value) is Opaque and type(owner) is Namespace and (owner.file is None or owner.file.source is None)
    return default if value is MISSING or is_guess else value


def _setattr(vm: Machine, owner: Term, name: Term, value: Term) -> None:
    (objects.put if type(name) is str else objects.store)(vm, owner, name, value)


def _type(vm: Machine, value: Term, bases: Term = None, attributes: Term = ()) -> Class:
    if bases is None:
        return classes.class_of(vm, value)
    cls = classes.derive(vm, text.show(vm, value, quoted=False), containers.items(vm, bases))
    cls.attributes.update(
        {name: item for name, item in containers.make_dict(vm, attributes).items() if type(name) is str}
    )
    return cls


def _callable(vm: Machine, value: Term) -> bool:
    if type(value) is Object:
        return find(value.cls, "__call__") is not MISSING
    return type(value) in (Closure, Bound, Native, Class, Opaque)


def _sort_order(vm: Machine, keys: Term, descending: Term) -> list[int]:
    def flat(key: Term, depth: int = 0) -> Term:
        depth, key = vm.descend(depth), plain(key)
        if type(key) not in SCALARS and type(key) not in (list, tuple):
            return 0 if depth > 1 else None
        return [flat(item, depth) for item in key] if type(key) in (list, tuple) else key

    plain_keys = [flat(key) for key in containers.items(vm, keys)]
    order = partial(sorted, key=plain_keys.__getitem__, reverse=arithmetic.decide(vm, descending))
    return list(vm.host(order, range(len(plain_keys))))


def _copy(vm: Machine, value: Term, memo: dict[int, Term] | None, depth: int = 0) -> Term:
    """`copy.deepcopy`, or `copy.copy` without a memo."""
    if memo is not None and id(value) in memo:
        return memo[id(value)][1]
    kind = type(value)
    vm.spend(1)

    def inner(item: Term) -> Term:
        vm.spend(1)
        return item if memo is None or type(item) in SCALARS else _copy(vm, item, memo, vm.descend(depth))

    if kind is tuple:
        return tuple([inner(item) for item in value])
    if kind is Bound:
        return Bound(value.function, inner(value.receiver))
    made: Term
    if kind is Traced:
        made = tensors.duplicate(value)
    elif kind is Object:
        made = Object(value.cls, vm.new(Names()), made_at=value.made_at)
    elif kind in (list, dict, set):
        made = vm.new(kind())
    else:
        return value
    if memo is not None:
        memo[id(value)] = (value, made)
    if kind is Object:
        made.attributes.update({name: inner(item) for name, item in value.attributes.items()})
        made.payload = _copy(vm, value.payload, memo, vm.descend(depth))
    elif kind is dict:
        made.update({name: inner(item) for name, item in value.items()})
    elif kind is not Traced:
        (made.extend if kind is list else made.update)([inner(item) for item in value])
    return made


def _parameters(vm: Machine, function: Term) -> list[tuple[str, int, tuple[Term, ...]]]:
    """Each name, with its kind as `inspect` numbers it, and its default if it has one."""
    if type(function) in (Class, Bound):
        inner = find(function, "__init__") if type(function) is Class else function.function
        return _parameters(vm, inner)[1:] if type(inner) is Closure else []
    if type(function) is not Closure:
        raise vm.unsupported("the parameters of this are not known")
    formals = function.node.args
    groups: list[Sequence[ast.arg | None]] = [
        formals.posonlyargs,
        formals.args,
        [formals.vararg],
        formals.kwonlyargs,
        [formals.kwarg],
    ]
    names = [(formal.arg, kind) for kind, group in enumerate(groups) for formal in group if formal]
    vm.spend(len(names))
    return [(name, kind, (function.defaults[name],) if name in function.defaults else ()) for name, kind in names]


def _allocate(vm: Machine, cls: Term, payload: Term = MISSING, *rest: Term) -> Object:
    if type(cls) is not Class:
        raise vm.error("TypeError", "an object needs a class")
    made = classes.allocate(vm, cls)
    if type(payload) in (tuple, str, int):
        made.payload = payload
    return made


def _builtin_type(vm: Machine, name: str, *bases: Class) -> Class:
    """Its methods come from `methods.py`."""
    cls = Class(name, "builtins", {}, construct=_TYPES.get(name))
    cls.mro = [cls, *[each for base in bases for each in base.mro]]
    return cls


def _super(vm: Machine, cls: Term, receiver: Term) -> Super:
    if type(cls) is not Class:
        raise vm.error("TypeError", "the first argument of super() must be a class")
    return Super(cls, receiver)


def _not_followed(vm: Machine, message: Term) -> None:
    raise vm.unsupported(text.show(vm, message, quoted=False))


def _locals(vm: Machine) -> dict[str, Term]:
    return containers.make_dict(vm, vm.user.variables if vm.user else {})


_TYPES: Final[dict[str, Callable[..., Term]]] = {
    "int": partial(_numeric, int),
    "float": partial(_numeric, float),
    "complex": partial(_numeric, complex),
    "bool": lambda vm, value=False: arithmetic.truth(vm, value),
    "str": lambda vm, value="": text.show(vm, value, quoted=False),
    "list": lambda vm, source=(): vm.new(containers.spread(vm, source)),
    "tuple": lambda vm, source=(): tuple(containers.spread(vm, source)),
    "dict": lambda vm, /, *args, **keywords: containers.make_dict(vm, *args[:1], **keywords),
    "set": lambda vm, source=(): containers.make_set(vm, source),
    "range": _range,
    "slice": lambda vm, *args: vm.host(slice, *args),
    "type": _type,
}
_RUNS: Final[dict[str, Callable[..., Term]]] = {
    "len": lambda vm, value: containers.length(vm, value),
    "round": partial(_numeric, round),
    "ord": partial(_numeric, ord),
    "chr": partial(_numeric, chr),
    "zip": _zip,
    "enumerate": _enumerate,
    "reversed": _reversed,
    "iter": _iter,
    "next": _next,
    "getattr": _getattr,
    "setattr": _setattr,
    "delattr": lambda vm, owner, name: objects.delete(vm, owner, name),
    "isinstance": lambda vm, value, wanted: classes.is_instance(vm, value, wanted),
    "issubclass": lambda vm, cls, wanted: classes.is_subclass(vm, cls, wanted),
    "callable": _callable,
    "repr": lambda vm, value: text.show(vm, value),
    "format": lambda vm, value, spec="": text.formatted(vm, value, spec),
    "super": _super,
    "locals": _locals,
    **{
        kind: partial(lambda kind, vm, function, setter=None: Descriptor(kind, function, setter), kind)
        for kind in ("property", "staticmethod", "classmethod")
    },
    "_builtin_type": _builtin_type,
    "_new": _allocate,
    "_finish_class": lambda vm, *args: classes.finish_class(vm, *args),
    "_construct": lambda vm, *args: classes.construct(vm, *args),
    "_own_attribute": lambda vm, owner, name: objects.own_attribute(vm, owner, name),
    "_set": lambda vm, owner, name, value: objects.store(vm, owner, name, value),
    "_payload": lambda vm, value: plain(value),
    "_sort_order": _sort_order,
    "_copy": lambda vm, value, is_deep: _copy(vm, value, {} if is_deep else None),
    "_parameters": lambda vm, function: vm.new(_parameters(vm, function)),
    "_is_traced": lambda vm, value: type(value) is Traced,
    "_is_opaque": lambda vm, value: type(value) is Opaque,
    "_is_method": lambda vm, value: type(value) in (Closure, Descriptor),
    "_opaque": lambda vm, name: Opaque(name, is_result=True),
    "_warn": lambda vm, message: vm.warn(message),
    "_refuse": _not_followed,
    "_imported": lambda vm, name: vm.importer.modules.get(text.show(vm, name, quoted=False)),
    "_warn_once": lambda vm, message: vm.warn(message, has_place=False),
    "_count": lambda vm, start, step: Cursor(count(containers.integer(vm, start), containers.integer(vm, step))),
    "_repeat": lambda vm, value: Cursor(repeat(value)),
    "_cycle": lambda vm, values: Cursor(cycle(containers.items(vm, values))),
}
_FUNCTIONS: Final = {name: Native(name.lstrip("_"), run) for name, run in _RUNS.items()}
