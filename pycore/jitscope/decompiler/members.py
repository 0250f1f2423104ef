"""The Python names of attributes and methods.

A name is kept unless Python or `nn.Module` gives it a meaning of its own, through which a file could reach anything.
"""

from __future__ import annotations

import re
from typing import Final

from jitscope.decompiler.python.names import Namespace, identifier, is_identifier, is_plain_attribute
from jitscope.diagnostics import CompileError
from jitscope.ir import types as t

_OF_MODULE: Final = frozenset(
    "T_destination add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches "
    "eval extra_repr float get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules "
    "mtia named_buffers named_children named_modules named_parameters parameters requires_grad_ set_extra_state "
    "set_submodule share_memory state_dict to to_empty train type xpu zero_grad _apply _buffers _call_impl "
    "_compiled_call_impl _get_name _load_from_state_dict _modules _named_members _non_persistent_buffers_set "
    "_parameters _replicate_for_data_parallel _save_to_state_dict _slow_forward _version _wrapped_call_impl".split()
)
_HOOKS: Final = re.compile(r"register_(buffer|parameter|module|\w*_hook)|_\w*(ward|state_dict)\w*_hook(s\w*)?")
_OF_CONTAINER: Final = frozenset("append extend insert pop".split())
_MAGIC: Final = frozenset(
    f"__{name}__"
    for name in "init enter exit len getitem setitem delitem contains bool int float str eq ne lt le gt ge neg invert "
    "add sub mul truediv floordiv mod pow matmul and or xor iadd isub imul itruediv call".split()
)
_ACCESSOR: Final = re.compile(r"__(\w+)_[gs]etter")


class MemberNames:
    def __init__(self) -> None:
        self._renamed: dict[t.Type, dict[str, str]] = {}

    def of(self, owner: t.Type, name: str) -> str:
        if owner not in self._renamed:
            self._renamed[owner] = _renamed(owner)
        return self._renamed[owner].get(name, name)

    def changes(self, owner: t.Type) -> dict[str, str]:
        self.of(owner, "")
        return self._renamed[owner]


def property_of(owner: t.Type | None, method: str) -> str | None:
    """The property whose getter or setter a method is, if it can be one in Python."""
    accessor = _ACCESSOR.fullmatch(method)
    if accessor is None or not isinstance(owner, t.ClassType):
        return None
    name, methods = accessor[1], owner.members.methods
    getter, setter = methods.get(f"__{name}_getter"), methods.get(f"__{name}_setter")
    taken = {*methods, *owner.members.attributes, *_OF_CONTAINER, "training", "forward"}
    if getter is None or name in taken or "property" in (name, *taken) or name[:2] == "__" or not is_identifier(name):
        return None
    # `nn.Module` keeps an assigned parameter or module without asking the setter.
    if owner.is_module and (setter is not None or _is_reserved(name)):
        return None
    try:
        counts = [len(each.schema.arguments) for each in (getter, setter) if each is not None]
    except CompileError:
        return None
    return name if counts in ([1], [1, 2]) else None


def _is_reserved(name: str) -> bool:
    return name in _OF_MODULE or bool(_HOOKS.fullmatch(name))


def _renamed(owner: t.Type) -> dict[str, str]:
    if isinstance(owner, t.EnumType | t.NamedTupleType):
        names = list(owner.members if isinstance(owner, t.EnumType) else owner.fields)
        unfit = [name for name in names if not is_plain_attribute(name) or name[0] == "_" or name == "mro"]
        space = Namespace([*names, "mro"])
        return {name: space.claim(identifier(identifier(name).lstrip("_"))) for name in unfit}
    if not isinstance(owner, t.ClassType):
        return {}
    members = owner.members
    methods = [*members.methods, *[hook.name for hook in members.pre_hooks + members.hooks]]

    def is_taken(name: str) -> bool:
        return owner.is_module and _is_reserved(name)

    def is_magic(name: str) -> bool:
        return name in _MAGIC and not (owner.is_module and name in ("__init__", "__call__", "__eq__", "__bool__"))

    unfit = [
        n for n in methods if is_taken(n) or (not is_magic(n) and (n.startswith("__") or not is_plain_attribute(n)))
    ]
    unfit += [
        n
        for n in members.attributes
        if (is_taken(n) and n != "_is_full_backward_hook") or n[:2] == "__" == n[-2:] or not n or "." in n
    ]
    accessors = {method: name for method in members.methods if (name := property_of(owner, method))}
    space = Namespace([*methods, *members.attributes, *accessors.values()])
    return {name: accessors.get(name) or space.claim(f"{identifier(name).strip('_')}_") for name in unfit}


def children_of(type_: t.ClassType) -> list[str]:
    attributes = type_.members.attributes
    return [name for name, held in attributes.items() if isinstance(held, t.ClassType) and held.is_module]


def is_container(type_: t.Type) -> bool:
    """Whether a module holds only modules and numbers, so that one of PyTorch's containers could be its base."""
    if not isinstance(type_, t.ClassType) or not type_.is_module or type_.kind != "Class":
        return False
    members, children = type_.members, children_of(type_)
    others = members.attributes.keys() - {*children, "training", "_is_full_backward_hook"}
    is_plain = all([members.attributes[name] in (t.INT, t.BOOL, t.FLOAT) for name in others])
    return is_plain and not (members.hooks or members.pre_hooks or _OF_CONTAINER & members.attributes.keys())


def is_numbered(type_: t.ClassType) -> bool:
    children = children_of(type_)
    return children == [str(index) for index in range(len(children))]
