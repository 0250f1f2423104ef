"""A checkpoint's contents as a tree, whose entries are made as they are visited."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.pickle.objects import Global, PickledObject
from jitscope.formats.tensors.arrays import from_numpy
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.formats.tensors.ties import Totals, count_once

_CONTAINERS = (dict, list, tuple, set, PickledObject)
_MODULE_STATE = ("_parameters", "_buffers", "_modules")
_LONGEST_TEXT = 200


class _Parts(NamedTuple):
    keys: Sequence[object]
    values: list[Any]
    in_state: int
    """How many of the first values `state_dict()` looks at."""


class _Ancestor:
    """Stands for a reference to a container from inside itself."""


class Tree:
    """One pass cuts the cycles and lists the parts of each container. A shared container is listed once."""

    def __init__(self, value: object) -> None:
        self.parts: dict[int, _Parts] = {}
        self._arrays: dict[int, object] = {}
        self._value = value
        top = [value]
        open_: set[int] = set()
        pending: list[tuple[int, list[Any], Iterator[tuple[int, Any]]]] = [(0, top, enumerate(top))]
        while pending:
            key, siblings, rest = pending[-1]
            for index, item in rest:
                if type(item) is PickledObject and item.name.startswith("numpy."):
                    item = siblings[index] = self._array(item)
                if type(item) not in _CONTAINERS:
                    continue
                if id(item) in open_:
                    siblings[index] = _Ancestor()
                elif id(item) not in self.parts:
                    parts = self.parts[id(item)] = _parts_of(item)
                    open_.add(id(item))
                    pending.append((id(item), parts.values, enumerate(parts.values)))
                    break
            else:
                open_.discard(key)
                pending.pop()
        self.root = Entry(self, "", top[0], None)

    def _array(self, pickled: PickledObject) -> object:
        if id(pickled) not in self._arrays:
            self._arrays[id(pickled)] = from_numpy(pickled)
        return self._arrays[id(pickled)]

    def state_dict(self) -> dict[str, Tensor]:
        """As PyTorch's for a module. NumPy arrays are left out."""
        arrays = {id(array) for array in self._arrays.values()}
        found: dict[str, Tensor] = {}
        pending, room = [("", self.root.value)], limits.NAME_BYTES
        while pending:
            name, value = pending.pop()
            if isinstance(value, Tensor):
                if id(value) not in arrays:
                    found[name] = value
            elif (parts := self.parts.get(id(value))) is not None:
                prefix = f"{name}." if name else ""
                for index in range(parts.in_state - 1, -1, -1):
                    item = parts.values[index]
                    if type(item) in _CONTAINERS or isinstance(item, Tensor):
                        pending.append((prefix + _key_text(parts.keys[index]), item))
                        room -= len(pending[-1][0]) + 16
                        if room < 0:
                            raise Error("the names of the checkpoint's tensors are longer than the limit allows")
        return found


class Entry:
    __slots__ = ("_parts", "_tree", "name", "parent", "value")

    def __init__(self, tree: Tree, name: str, value: object, parent: Entry | None) -> None:
        self._tree = tree
        self._parts = tree.parts.get(id(value))
        self.name = name
        self.value = value
        self.parent = parent

    @property
    def path(self) -> str:
        names, entry = [], self
        while entry.parent is not None:
            names.append(entry.name)
            entry = entry.parent
        return ".".join(reversed(names))

    @property
    def kind(self) -> Literal["tensor", "container", "object", "value"]:
        if isinstance(self.value, Tensor):
            return "tensor"
        if self._parts is None:
            return "value"
        return "object" if isinstance(self.value, PickledObject) else "container"

    @property
    def text(self) -> str:
        """One short line. A short list of plain values shows them."""
        value = self.value
        if isinstance(value, list | tuple) and len(value) <= 8 and all([type(v) not in _CONTAINERS for v in value]):
            inside = ", ".join([_describe(item) for item in value])
            if len(inside) <= 80:
                return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
        return _describe(value)

    @property
    def count(self) -> int:
        return 0 if self._parts is None else len(self._parts.values)

    def children(self, start: int = 0, stop: int | None = None) -> list[Entry]:
        return [self._child(index) for index in range(self.count)[start:stop]]

    def _child(self, index: int) -> Entry:
        assert self._parts is not None
        return Entry(self._tree, _key_text(self._parts.keys[index]), self._parts.values[index], self)

    def walk(self) -> Iterator[Entry]:
        """This entry and all below it, depth first."""
        yield self
        pending = [(self, iter(range(self.count)))]
        for _ in range(2 * (limits.PICKLE_STEPS + limits.PICKLE_SHARING)):
            parent, rest = pending[-1]
            index = next(rest, None)
            if index is not None:
                entry = parent._child(index)
                yield entry
                if entry.count:
                    pending.append((entry, iter(range(entry.count))))
            elif len(pending) > 1:
                pending.pop()
            else:
                return
        raise Error("the checkpoint's shared parts unfold to more values than the limit allows")

    @property
    def totals(self) -> Totals:
        """Of the tensors at and below this entry. Tied weights count once."""
        tensors, seen, pending = [], set(), [self.value]
        while pending:
            value = pending.pop()
            if isinstance(value, Tensor):
                tensors.append(value)
            elif id(value) in self._tree.parts and id(value) not in seen:
                seen.add(id(value))
                pending += self._tree.parts[id(value)].values
        return count_once(tensors)


def _parts_of(value: Any) -> _Parts:
    if type(value) is dict:
        return _Parts(list(value), list(value.values()), len(value))
    if type(value) is not PickledObject:
        return _Parts(range(len(value)), list(value), len(value))
    # A GraphModule is rebuilt by a function, which gets its attributes.
    state = value.args[0] if value.name.startswith("torch.fx.graph_module.") and value.args else value.state
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict and type(state[0]) in (dict, type(None)):
        state = {**(state[0] or {}), **state[1]}  # An object with slots.
    if type(state) is dict and all([type(state.get(name)) is dict for name in _MODULE_STATE]):
        return _module_parts(state)
    pairs = [*(value.entries or {}).items(), *enumerate(value.items or ())]
    if type(state) is dict:
        # A dict subclass with attribute access pickles each value twice: as an item and in its state.
        pairs += [(key, item) for key, item in state.items() if key not in (value.entries or ())]
    elif state is not None:
        pairs.append(("state", state))
    if value.name != "collections.defaultdict":
        pairs += [(f"argument {index}" if pairs else index, item) for index, item in enumerate(value.args)]
    return _Parts([key for key, _ in pairs], [item for _, item in pairs], len(pairs))


def _module_parts(state: dict[Any, Any]) -> _Parts:
    """What `state_dict()` gives comes first, then the other attributes, without PyTorch's empty tables of hooks."""
    skipped = state.get("_non_persistent_buffers_set")
    skipped = skipped if type(skipped) is set else set()
    members = [pair for name in _MODULE_STATE for pair in state[name].items()]
    saved = [pair for pair in members if pair[0] not in skipped]
    pairs = saved + [pair for pair in members if pair[0] in skipped]
    for key, item in state.items():
        is_unused = type(key) is str and key.startswith("_") and not item
        if not is_unused and key not in (*_MODULE_STATE, "_non_persistent_buffers_set"):
            pairs.append((key, item))
    return _Parts([key for key, _ in pairs], [item for _, item in pairs], len(saved))


def _key_text(key: object) -> str:
    if isinstance(key, str):
        return key
    if isinstance(key, tuple):
        return f"({', '.join([_describe(part) for part in key])}{',' * (len(key) == 1)})"
    return _describe(key)


def _describe(value: object) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype}[{','.join(map(str, value.shape))}]"
    if isinstance(value, PickledObject | Global):
        return value.name[:_LONGEST_TEXT]
    if isinstance(value, Storage):
        return f"storage of {value.dtype.name}"
    if isinstance(value, _Ancestor):
        return "(refers back to a container of this entry)"
    if isinstance(value, _CONTAINERS):
        return type(value).__name__
    if isinstance(value, str | bytes) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]!r}… ({len(value):,} {'characters' if isinstance(value, str) else 'bytes'})"
    return repr(value)[: 4 * _LONGEST_TEXT]
