"""The tensors that a model's methods may read, told from their syntax and the objects that were built.

A graph shows one mode and one form of input, so it cannot tell that a weight is unused. This errs the other way:
`self.x` reaches that attribute of its own object, `other.x` that of every object, and an object that is handed to other
code, or asked for its members, reaches all that it holds.
"""

from __future__ import annotations

import ast
from functools import cache
from typing import Final, NamedTuple

from jitscope.diagnostics import Error
from jitscope.readers.eager.python.files import File
from jitscope.readers.eager.python.machine import LimitError, Machine, Raised
from jitscope.readers.eager.python.values import Bound, Class, Closure, Descriptor, Namespace, Object, Term, Traced
from jitscope.readers.eager.running import interpreting
from jitscope.readers.eager.tracing.modules import children

_EVERYTHING: Final = "*"
_EVERYTHING_BELOW: Final = "**"
_REFLECTIVE: Final = {
    **dict.fromkeys("children named_children _modules _parameters __dict__ __getattr__".split(), _EVERYTHING),
    **dict.fromkeys(
        "modules named_modules parameters named_parameters state_dict get_submodule get_parameter apply".split(),
        _EVERYTHING_BELOW,
    ),
}
_SETTING_UP: Final = ("_", "init_", "initialize", "reset_", "load", "configure_optimizers")


class _Mentions(NamedTuple):
    own: set[str]
    """The attributes of the receiver."""
    others: set[str]
    names: set[str]


def _mentions(function: ast.AST, receiver: str) -> _Mentions:
    found = _Mentions(set(), set(), set())
    subjects: set[ast.AST] = set()
    for node in ast.walk(function):
        match node:
            case ast.Attribute(value=subject, attr=name):
                pass
            case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[subject, key, *_]):
                name = str(key.value) if isinstance(key, ast.Constant) else _EVERYTHING
            case ast.Call(func=ast.Name(id="vars"), args=[subject]):
                name = _EVERYTHING
            case ast.Call(func=ast.Name(id="super" | "type" | "isinstance")):
                subjects.update(node.args)
                continue
            case ast.Name():
                found.names.add(node.id)
                found.own.update([_EVERYTHING] if node.id == receiver and node not in subjects else [])
                continue
            case _:
                continue
        subjects.add(subject)
        match subject:
            case ast.Name(id=owner) | ast.Call(func=ast.Name(id="super" as owner)) if owner in (receiver, "super"):
                names = found.own if receiver else found.others
            case _:
                names = found.others
        names.add(_REFLECTIVE.get(name, name))
    return found


def _locals(function: ast.AST) -> set[str]:
    nodes = list(ast.walk(function))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}


class _Search:
    def __init__(self, vm: Machine) -> None:
        self._vm = vm
        self.tensors: list[Traced] = []
        self._pending: list[tuple[Term, Object | None]] = []
        """Values, each with the object whose method it is."""
        self._seen: dict[tuple[int, Object | None], Term] = {}
        self._asked: dict[Object, set[str]] = {}
        self._asked_of_all: set[str] = set()
        self._mentions, self._locals = cache(_mentions), cache(_locals)

    def run(self, root: Object) -> None:
        self._visit(root, None)
        written = [name for cls in root.cls.mro if cls.span is not None for name in cls.attributes]
        self._ask(root, {name for name in written if not name.startswith(_SETTING_UP)})
        while self._pending:
            self._vm.spend(1)
            value, receiver = self._pending.pop()
            if (id(value), receiver) not in self._seen:
                self._seen[id(value), receiver] = value
                self._visit(value, receiver)

    def _visit(self, value: Term, receiver: Object | None) -> None:
        kind = type(value)
        if kind is Traced:
            self.tensors.append(value)
        elif kind is Object and value not in self._asked:
            self._asked[value] = set()
            special = {name for cls in value.cls.mro[:-1] for name in cls.attributes if name.startswith("__")}
            self._ask(value, {"forward", "_hooks", *special - {"__init__"}, *self._asked_of_all})
            self._pending.append((value.payload, None))
        elif kind is Bound:
            self._pending.append((value.receiver, None))
            self._pending.append((value.function, value.receiver if type(value.receiver) is Object else None))
        elif kind is Descriptor:
            self._pending.append((value.function, None if value.kind in ("staticmethod", "classmethod") else receiver))
        elif kind is Class and value.span is not None and not value.is_module:
            self._pending += [(member, None) for cls in value.mro if cls.span for member in cls.attributes.values()]
        elif kind is Closure:
            self._function(value, receiver)
        elif isinstance(value, list | tuple | set | dict):
            self._pending += [(item, None) for item in (value.values() if isinstance(value, dict) else value)]

    def _ask(self, owner: Object, names: set[str]) -> None:
        if owner not in self._asked:
            self._visit(owner, None)
        self._vm.spend(1 + len(names) // 8)
        names = names - self._asked[owner]
        self._asked[owner] |= names
        if _EVERYTHING_BELOW in names:
            for _, child in children(owner):
                self._ask(child, {_EVERYTHING_BELOW})
        if names & {_EVERYTHING, _EVERYTHING_BELOW} or (names and owner.cls.unknown_base):
            self._pending += [(value, None) for value in owner.attributes.values()]
            names |= {name for cls in owner.cls.mro if cls.span is not None for name in cls.attributes} - {"__init__"}
        for name in names:
            held = owner.attributes.get(name)
            self._pending.append((held, owner if type(held) is Descriptor else None))
            self._pending += [(cls.attributes[name], owner) for cls in owner.cls.mro if name in cls.attributes]

    def _function(self, function: Closure, receiver: Object | None) -> None:
        formals = function.node.args.posonlyargs + function.node.args.args
        is_method = receiver is not None and bool(formals)
        found = self._mentions(function.node, formals[0].arg if is_method else "")
        if receiver is not None:
            self._ask(receiver, found.own if is_method else {_EVERYTHING})
        self._pending += [(default, None) for default in function.defaults.values()]
        scope = function.parent
        while scope is not None:
            self._pending += [(scope.variables[name], None) for name in found.names if name in scope.variables]
            scope = scope.parent
        # The library picks operators by computed names, and never a member of a module that it was merely given.
        self._ask_all(found.others if function.file.source else found.others - {_EVERYTHING, _EVERYTHING_BELOW})
        self._vm.spend(len(found.names))
        if function.file.source is not None:
            local = self._locals(function.node)
            self._pending += [(self._global(function.file, name), None) for name in sorted(found.names - local)]

    def _global(self, file: File, name: str) -> Term:
        """Code that cannot be read may do anything with a module that it is given."""
        try:
            value = file.lookup(self._vm, name)
        except LimitError:
            raise
        except (Raised, Error):
            self._ask_all({_EVERYTHING})
            return None
        if type(value) is Namespace and value.file is not None and value.file.source is not None:
            self._ask_all({_EVERYTHING})
        return value

    def _ask_all(self, names: set[str]) -> None:
        if names := names - self._asked_of_all:
            self._asked_of_all |= names
            for owner in list(self._asked):
                self._ask(owner, names)


def reachable(vm: Machine, root: Object) -> list[Traced]:
    search = _Search(vm)
    with interpreting(vm):
        search.run(root)
    return search.tensors
