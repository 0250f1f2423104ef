"""The methods of strings, lists, tuples, dicts and sets. Those that compare items are in the library."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from jitscope.readers.eager.python import containers, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import MISSING, SCALARS, Bound, Native, Term, plain

_OF_STRINGS: Final[list[Callable[..., Term]]] = [
    *(str.lower, str.upper, str.title, str.capitalize, str.strip, str.lstrip, str.rstrip, str.split, str.rsplit),
    *(str.startswith, str.endswith, str.find, str.rfind, str.index, str.count, str.partition, str.rpartition),
    *(str.removeprefix, str.removesuffix, str.isdigit, str.isalpha, str.isnumeric, str.isupper, str.islower),
    *(str.isascii, str.isidentifier, str.isalnum, str.splitlines, str.casefold, str.replace, str.zfill),
]


def _on_string(function: Callable[..., Term], vm: Machine, string: str, /, *args: Term) -> Term:
    args = tuple([plain(arg) for arg in args])
    parts = [part for arg in args for part in (arg if type(arg) is tuple else [arg])]
    if not all([type(part) in SCALARS for part in parts]):
        raise vm.error("TypeError", f"str.{function.__name__}() does not take these arguments")
    growth = sum([len(part) if type(part) is str else 1 for part in parts])
    vm.spend(
        len(string) * (1 + growth) // 8
        + (args[0] if function is str.zfill and args and type(args[0]) is int and args[0] > 0 else 0)
    )
    return vm.new(vm.host(function, string, *args))


def _encoded(vm: Machine, string: str) -> bytes:
    vm.spend(len(string) // 2)
    return string.encode(errors="replace")


def _changing(function: Callable[..., Term], *converters: Callable[[Machine, Term], Term]) -> Callable[..., Term]:
    """A method that changes its container. Each converter checks one leading argument."""

    def run(vm: Machine, container: Term, /, *args: Term) -> Term:
        checked = [convert(vm, arg) for convert, arg in zip(converters, args, strict=False)]
        if function in (list.pop, list.insert, list.reverse):
            containers.items(vm, container)
        vm.touch(container)
        return vm.host(function, container, *checked, *args[len(checked) :])

    return run


def _key(vm: Machine, value: Term) -> Term:
    return containers.key(vm, value)


def _integer(vm: Machine, value: Term) -> int:
    return containers.integer(vm, value)


def _copy(vm: Machine, container: Term) -> Term:
    vm.spend(len(container))
    return vm.new(container.copy())


def _update(vm: Machine, target: dict[Term, Term], source: Term = (), /, **keywords: Term) -> None:
    made = containers.make_dict(vm, source, **keywords)
    vm.touch(target)
    target.update(made)


def _get(vm: Machine, mapping: dict[Term, Term], key: Term, default: Term = None) -> Term:
    return containers.get_item(vm, mapping, key) if _key(vm, key) in mapping else default


_METHODS: Final[dict[str, dict[str, Callable[..., Term]]]] = {
    "str": {
        **{function.__name__: partial(_on_string, function) for function in _OF_STRINGS},
        "encode": _encoded,
        "join": lambda vm, string, parts: text.join(vm, string, containers.items(vm, parts)),
        "format": lambda vm, string, /, *args, **keywords: text.format_fields(vm, string, *args, **keywords),
    },
    "list": {
        "append": _changing(list.append),
        "extend": _changing(list.extend, lambda vm, more: containers.spread(vm, more)),
        "insert": _changing(list.insert, _integer),
        "pop": _changing(list.pop, _integer),
        "reverse": _changing(list.reverse),
        "clear": _changing(list.clear),
        "copy": _copy,
    },
    "dict": {
        "keys": lambda vm, mapping: vm.new(containers.items(vm, mapping)),
        "values": lambda vm, mapping: vm.new([item for _, item in containers.entries(vm, mapping)]),
        "items": lambda vm, mapping: vm.new(containers.entries(vm, mapping)),
        "get": _get,
        "pop": _changing(dict.pop, _key),
        "popitem": _changing(dict.popitem),
        "setdefault": _changing(dict.setdefault, _key),
        "update": _update,
        "clear": _changing(dict.clear),
        "copy": _copy,
        "__getitem__": lambda vm, mapping, key: containers.get_item(vm, mapping, key),
        "__setitem__": _changing(dict.__setitem__, _key),
        "__contains__": lambda vm, mapping, key: _key(vm, key) in mapping,
    },
    "set": {"add": _changing(set.add, _key), "discard": _changing(set.discard, _key), "copy": _copy},
    "float": {"is_integer": lambda vm, number: number.is_integer()},
    "int": {"bit_length": lambda vm, number: number.bit_length()},
}
_KINDS: Final = (str, list, tuple, dict, set, float, int)


def _kind_of(value: Term) -> str:
    return next((kind.__name__ for kind in _KINDS if isinstance(value, kind)), "")


def lookup(vm: Machine, owner: Term, name: str) -> Term:
    if type(owner) in (slice, range):
        return {"start": owner.start, "stop": owner.stop, "step": owner.step}.get(name, MISSING)
    kind = _kind_of(owner)
    if name in _METHODS.get(kind, ()):
        return Bound(Native(name, _METHODS[kind][name]), owner)
    function = vm.builtin(f"{'sequence' if kind in ('list', 'tuple') else kind}__{name}") if kind else MISSING
    return function if function is MISSING else Bound(function, owner)


def unbound(kind: str, name: str) -> Term:
    """A method as `str.lower` or `dict.__setitem__` names it."""

    def run(vm: Machine, owner: Term, /, *args: Term) -> Term:
        from jitscope.readers.eager.python.calls import call

        if _kind_of(plain(owner)) != kind:
            raise vm.error("TypeError", f"{kind}.{name}() needs a {kind}")
        return call(vm, lookup(vm, plain(owner), name), list(args))

    return Native(name, run) if name in _METHODS.get(kind, ()) else MISSING
