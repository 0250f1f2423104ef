"""The schema table. `scripts/update_schemas.py` writes it; an operator's lines are parsed when it is first used.

Each line of `schemas.txt` is a name, a tab, flags, a tab and the rest of one schema. The lines of a
name stand together, in the order in which PyTorch tries them. The methods of a C++ class are named
`__torch__.torch.classes.ns.Class::method`. The flags are:

    o   only in old releases: tried last, and for saved code alone
    e   has effects that its schema does not show, so it is never removed or folded
"""

from __future__ import annotations

import os
import re
from functools import cache
from weakref import WeakValueDictionary

from jitscope.ir.schema import Schema
from jitscope.ir.types import ClassType
from jitscope.operators.schema_parser import parse_schema

NATIVE_PREFIX = "__torch__.torch.classes."

_native_classes: WeakValueDictionary[str, ClassType] = WeakValueDictionary()
_parsed: dict[str, tuple[list[Schema], list[Schema]]] = {}


@cache
def _table() -> bytes:
    # The loader reads from a zipped wheel too, and costs no import as `importlib.resources` would.
    path = os.path.join(os.path.dirname(__file__), "schemas.txt")
    return b"\n" + __spec__.loader.get_data(path).replace(b"\r", b"")  # type: ignore[no-any-return,union-attr]


def _lookup(name: str) -> tuple[list[Schema], list[Schema]]:
    found = _parsed.get(name)
    if found is not None:
        return found
    current: list[Schema] = []
    old: list[Schema] = []
    table, key = _table(), f"\n{name}\t".encode(errors="replace")
    start = table.find(key)
    while start >= 0 and table.startswith(key, start):
        end = table.index(b"\n", start + 1)
        flags, _, rest = table[start + len(key) : end].decode().partition("\t")
        schema = parse_schema(name + rest, native_class)
        schema.has_effects = "e" in flags
        (old if "o" in flags else current).append(schema)
        start = end
    if current or old:
        _parsed[name] = current, old
    return current, old


def overloads(name: str) -> list[Schema]:
    """The schemas in recent releases of PyTorch, for a name such as `aten::add`."""
    return _lookup(name)[0]


def old_overloads(name: str) -> list[Schema]:
    return _lookup(name)[1]


def names_in(namespace: str) -> list[str]:
    pattern = re.escape(f"\n{namespace}::".encode(errors="replace")) + rb"(\w+)\t(?!o)"
    return [name.decode() for name in dict.fromkeys(re.findall(pattern, _table()))]


def native_class(name: str) -> ClassType:
    return _native_classes.setdefault(name, ClassType(name, is_native=True))


def is_known_class(name: str) -> bool:
    return name.encode(errors="replace") in _table()
