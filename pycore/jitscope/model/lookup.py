"""The one lookup from a name to a function, and to the module that is its `self`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final, NamedTuple, NoReturn

from jitscope.diagnostics import Error, did_you_mean, shorten
from jitscope.model.modules import ModuleInfo, dotted, module_tree

if TYPE_CHECKING:
    from collections.abc import Mapping

    from jitscope.ir.function import Function
    from jitscope.model.model import Model

_MOST_LISTED: Final = 12


class Target(NamedTuple):
    function: Function
    module: ModuleInfo | None
    """The function's `self`. None for a free function, and for a method of a class that no saved module has."""


class AmbiguousNameError(Error):
    def __init__(self, name: str, matches: list[Function]) -> None:
        names = [function.qualified_name for function in matches]
        super().__init__(f"'{shorten(name)}' is the end of {len(names)} names. Give more of one:{_listed(names)}")
        self.matches = matches


def find_function(model: Model, name: Function | str | None = None, module: str | None = None) -> Target:
    """The first of these that `name` is: a method of `module` (by default the root), a qualified name, a module's
    path with or without a method after it, or an ending that only one qualified name has.

    Modules may share a class. `self` is then the one that was named, or else the first in the tree.
    """
    tree = module_tree(model) if model.root is not None else None
    owner = tree if module is None else _find_module(tree, module)
    if name is None:
        function = _main_method(owner) if module and owner else _entry(model)
    elif isinstance(name, str):
        function, owner = _find_by_name(model, name, tree, owner)
    else:
        function = name
    if tree is None:
        return Target(function, None)
    if owner is None or not _is_self(owner, function):
        owner = next((each for each in tree.walk() if _is_self(each, function)), None)
    return Target(function, tree.find(owner.same_as) if owner and owner.same_as is not None else owner)


def _is_self(module: ModuleInfo, function: Function) -> bool:
    return module.instance is not None and module.instance.type is function.owner


def _methods(module: ModuleInfo | None) -> Mapping[str, Function]:
    return module.instance.type.members.methods if module and module.instance else {}


def _find_module(tree: ModuleInfo | None, path: str) -> ModuleInfo:
    found = tree.find(path) if tree else None
    if found is None:
        paths = [module.path for module in tree.walk()] if tree else []
        raise Error(f"there is no module '{shorten(path)}'{did_you_mean(path, paths)}")
    return found


def _main_method(module: ModuleInfo) -> Function:
    methods = _methods(module)
    if not methods:
        children = [child.path for child in module.children]
        hint = f". Name one of its submodules:{_listed(children)}" if children else ""
        raise Error(f"the module '{shorten(module.path)}' has no method{hint}")
    return methods.get("forward") or next(iter(methods.values()))


def _entry(model: Model) -> Function:
    if model.entry is None and model.root is not None and model.functions:
        raise Error(f"the root module has no method. Name one of the file's functions:{_listed([*model.functions])}")
    if model.entry is None:
        _refuse(model)
    return model.entry


def _refuse(model: Model) -> NoReturn:
    _ = model.graph  # Each format raises its own account of why it has none.
    raise AssertionError


def _find_by_name(model: Model, name: str, tree: ModuleInfo | None, owner: ModuleInfo | None) -> Target:
    if name in _methods(owner):
        return Target(_methods(owner)[name], owner)
    if model.entry is not None and model.entry.qualified_name == name:
        return Target(model.entry, owner)
    for key in (name, f"__torch__.{name}"):
        if key in model.functions:
            return Target(model.functions[key], owner)

    functions = model.functions.items()
    matches = [function for _, function in functions if function.qualified_name == name]
    matches = matches or [function for key, function in functions if key.endswith(f".{name}")]
    path, _, method = name.rpartition(".")
    named = tree.find(name) if tree else None
    for module, key in ((tree.find(path) if tree else None, method), (named, "forward")):
        if function := _methods(module).get(key):
            if len(matches) == 1 and matches[0] is not function:
                _warn_once(model, f"'{name}' is taken as a module's path. For {matches[0].qualified_name}, write that.")
            return Target(function, module)
    if len(matches) > 1:
        raise AmbiguousNameError(name, matches)
    if matches:
        return Target(matches[0], owner)
    if named is not None:
        return Target(_main_method(named), named)
    if model.entry is None and not model.functions:
        _refuse(model)
    raise Error(f"there is no function '{shorten(name)}'{_suggestion(model, name, tree, owner)}")


def _warn_once(model: Model, warning: str) -> None:
    if warning not in model.warnings:
        model.warnings.append(warning)


def _suggestion(model: Model, name: str, tree: ModuleInfo | None, owner: ModuleInfo | None) -> str:
    parts = name.count(".") + 1
    known = [*_methods(owner), *[".".join(key.split(".")[-parts:]) for key in model.functions]]
    for module in tree.walk() if tree else ():
        for method in _methods(module):
            known += [module.path] * (method == "forward") + [dotted(module.path, method)]
    return did_you_mean(name, known) or f". The file has:{_listed([*(_methods(owner) or model.functions)])}"


def _listed(names: list[str]) -> str:
    more = [f"and {len(names) - _MOST_LISTED} more"] if len(names) > _MOST_LISTED else []
    return "".join([f"\n  {shorten(line, 200)}" for line in names[:_MOST_LISTED] + more])
