"""A checkpoint's contents as a tree, whose entries are made as they are visited."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import cached_property
from math import isfinite
from typing import Any, Literal, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error
from jitscope.formats.pickle.objects import Global, PickledObject
from jitscope.formats.tensors.arrays import from_numpy
from jitscope.formats.tensors.tensor import Storage, Tensor
from jitscope.formats.tensors.ties import Totals, count_once
from jitscope.readers.pickled_modules import module_members
from jitscope.readers.plain_values import Written, written

_CONTAINERS = (dict, list, tuple, set, PickledObject)
_OPTIMIZER_NAME = re.compile(
    r"(^|\.)(exp_avg(_sq)?|max_exp_avg_sq|momentum_buffer|(last_)?optimizers?_states?(_dict)?|param_groups)(\.|$)"
    r"|^optim(izers?)?\.(\d+\.)?state\.|(^|\.)opt(im(izers?)?)?\.(?!.*(weight|bias|running_\w+|_tracked)$).*\."
).search
_RANDOM_STATE_NAME = re.compile(r"(^|[._])(rng|random)_states?([._]|$)").search
_LONGEST_TEXT = 200
_SHORT_LIST = 20


class _Parts(NamedTuple):
    keys: Sequence[object]
    values: list[Any]
    in_state: int
    """How many of the first values `state_dict()` looks at."""
    buffers: frozenset[object] | None = None
    """Set for a module, and only for one."""
    is_optimizer: bool = False


class Named(NamedTuple):
    tensor: Tensor
    role: str
    """As in `TensorInfo`."""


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
                if type(item) is PickledObject:
                    item = siblings[index] = written(item) or item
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

    @cached_property
    def _array_ids(self) -> set[int]:
        return set(map(id, self._arrays.values()))

    def is_array(self, value: object) -> bool:
        """Whether a tensor stands for a NumPy array."""
        return id(value) in self._array_ids

    @cached_property
    def named(self) -> dict[str, Named]:
        return self.named_tensors(self.root.value)

    def named_tensors(self, value: object, *, with_arrays: bool = False) -> dict[str, Named]:
        """By the names that PyTorch's `state_dict()` gives. Where two paths join to one name, the later gets `#2`."""
        arrays = set() if with_arrays else self._array_ids
        found: dict[str, Named] = {}
        repeats: dict[str, int] = {}
        pending, room = [("", value, "tensor")], limits.NAME_BYTES
        while pending:
            name, value, role = pending.pop()
            if isinstance(value, Tensor):
                if id(value) not in arrays:
                    while name in found:
                        repeats[name] = repeats.get(name, 1) + 1
                        name = f"{name}#{repeats[name]}"
                    found[name] = Named(value, _role_by_name(name) if role == "tensor" else role)
            elif (parts := self.parts.get(id(value))) is not None:
                prefix = f"{name}." if name else ""
                role = "optimizer" if parts.is_optimizer else role
                for index in range(parts.in_state - 1, -1, -1):
                    item, key, own = parts.values[index], parts.keys[index], role
                    if type(item) in _CONTAINERS or isinstance(item, Tensor):
                        if parts.buffers is not None and role != "optimizer":
                            own = "buffer" if key in parts.buffers else "parameter"
                        pending.append((prefix + (key if type(key) is str else _key_text(key)), item, own))
                        room -= len(pending[-1][0]) + 16
                        if room < 0:
                            raise Error("the names of the checkpoint's tensors are longer than the limit allows")
        return found


class Entry:
    __slots__ = ("_parts", "_tree", "key", "name", "parent", "value")

    def __init__(self, tree: Tree, key: object, value: object, parent: Entry | None) -> None:
        self._tree = tree
        self._parts = tree.parts.get(id(value))
        self.key = key
        self.name = key if type(key) is str else _key_text(key)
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
        if (
            isinstance(value, list | tuple)
            and len(value) <= _SHORT_LIST
            and all([type(v) not in _CONTAINERS for v in value])
        ):
            inside = ", ".join([_describe(item) for item in value])
            if len(inside) <= 80:
                return f"[{inside}]" if isinstance(value, list) else f"({inside}{',' * (len(value) == 1)})"
        if type(value) is list and len(value) > _SHORT_LIST and all([type(item) in (int, float) for item in value]):
            return f"{len(value):,} numbers: {value[0]:.6g} … {value[-1]:.6g}" if _fits_float(value) else "list"
        return _describe(value)

    @property
    def whole_text(self) -> str:
        """As `text`, but a string or bytes is not cut."""
        return repr(self.value) if isinstance(self.value, str | bytes) else self.text

    @property
    def is_module(self) -> bool:
        return self._parts is not None and self._parts.buffers is not None

    @property
    def is_optimizer(self) -> bool:
        return self._parts is not None and (self._parts.is_optimizer or bool(_OPTIMIZER_NAME(self.name)))

    def tensor_names(self) -> list[str]:
        return list(self._tree.named_tensors(self.value) if self.parent else self._tree.named)

    def own_tensors(self) -> dict[str, Tensor]:
        """Those directly in a dict, under text keys. NumPy arrays are left out."""
        items = self.value.entries if isinstance(self.value, PickledObject) else self.value
        arrays = self._tree._array_ids
        pairs = items.items() if isinstance(items, dict) else ()
        return {
            key: item
            for key, item in pairs
            if isinstance(key, str) and isinstance(item, Tensor) and id(item) not in arrays
        }

    @property
    def is_sequence(self) -> bool:
        return isinstance(self.value, list | tuple) or (
            isinstance(self.value, PickledObject) and bool(self.value.items)
        )

    def values(self) -> list[Any]:
        """Those of its children. A `deque` has its items, without the arguments that made it."""
        values = self._parts.values if self._parts else []
        return values[: len(self.value.items)] if isinstance(self.value, PickledObject) and self.value.items else values

    def listed(self, most_plain: int, most: int) -> list[Entry]:
        """The first children, without the plain values past `most_plain`."""
        chosen: list[Entry] = []
        for index, value in enumerate(self._parts.values if self._parts else ()):
            if len(chosen) >= most:
                break
            if isinstance(value, Tensor) or type(value) in _CONTAINERS or (most_plain := most_plain - 1) >= 0:
                chosen.append(self._child(index))
        return chosen

    def without_matrices(self) -> list[Entry]:
        """The children, but for the tensors of two or more dimensions."""
        values = enumerate(self._parts.values if self._parts else ())
        return [self._child(index) for index, value in values if not isinstance(value, Tensor) or len(value.shape) < 2]

    def is_array(self) -> bool:
        return self._tree.is_array(self.value)

    def non_tensors(self) -> list[Entry]:
        return [self._child(index) for index, value in enumerate(self.values()) if not isinstance(value, Tensor)]

    def containers(self) -> list[Entry]:
        values = self._parts.values if self._parts else []
        return [self._child(index) for index, value in enumerate(values) if type(value) in _CONTAINERS]

    @property
    def count(self) -> int:
        return 0 if self._parts is None else len(self._parts.values)

    def children(self, start: int = 0, stop: int | None = None) -> list[Entry]:
        return [self._child(index) for index in range(self.count)[start:stop]]

    def _child(self, index: int) -> Entry:
        assert self._parts is not None
        return Entry(self._tree, self._parts.keys[index], self._parts.values[index], self)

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
        return count_once(self.tensors())

    def tensors(self) -> list[Tensor]:
        tensors, seen, pending = [], set(), [self.value]
        while pending:
            value = pending.pop()
            if isinstance(value, Tensor):
                tensors.append(value)
            elif id(value) in self._tree.parts and id(value) not in seen:
                seen.add(id(value))
                pending += self._tree.parts[id(value)].values
        return tensors


def _parts_of(value: Any) -> _Parts:
    if type(value) is dict:
        return _Parts(list(value), list(value.values()), len(value), None, _is_optimizer(value))
    if type(value) is not PickledObject:
        return _Parts(range(len(value)), list(value), len(value))
    # A GraphModule is rebuilt by a function, which gets its attributes.
    state = value.args[0] if value.name.startswith("torch.fx.graph_module.") and value.args else value.state
    if type(state) is tuple and len(state) == 2 and type(state[1]) is dict and type(state[0]) in (dict, type(None)):
        state = {**(state[0] or {}), **state[1]}  # An object with slots.
    if members := module_members(value, state):
        pairs = members.saved + members.others
        return _Parts([key for key, _ in pairs], [item for _, item in pairs], len(members.saved), members.buffers)
    pairs = [*(value.entries or {}).items(), *enumerate(value.items or ())]
    if type(state) is dict:
        # A dict subclass with attribute access pickles each value twice: as an item and in its state.
        pairs += [(key, item) for key, item in state.items() if key not in (value.entries or ())]
    elif state is not None:
        pairs.append(("state", state))
    if value.name != "collections.defaultdict":
        pairs += [(f"argument {index}" if pairs else index, item) for index, item in enumerate(value.args)]
    return _Parts([key for key, _ in pairs], [item for _, item in pairs], len(pairs), None, _is_optimizer(state))


def _fits_float(numbers: list[Any]) -> bool:
    return all([type(number) is float or abs(number) < 1 << 64 for number in (numbers[0], numbers[-1])])


def _is_optimizer(state: object) -> bool:
    return type(state) is dict and "param_groups" in state and ("state" in state or "defaults" in state)


def _role_by_name(name: str) -> str:
    """For flat names, and for the trainers that wrap an optimizer's state in their own."""
    if not ("state" in name or "opt" in name or "exp_avg" in name or "momentum_" in name or "param_groups" in name):
        return "tensor"
    if _OPTIMIZER_NAME(name):
        return "optimizer"
    return "attribute" if _RANDOM_STATE_NAME(name) else "tensor"


def scalar_text(tensor: Tensor) -> str:
    """The shortest text that reads back as the one value of a tensor."""
    (value,) = tensor.flat()
    if tensor.dtype == "float32" and isfinite(value):
        candidates = [float(f"{value:.{digits}g}") for digits in range(6, 10)]
        value = next(short for short in candidates if array("f", [short])[0] == value)
    return repr(value)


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
    if isinstance(value, Written):
        return value.text
    if isinstance(value, Storage):
        return f"storage of {value.dtype.name}"
    if isinstance(value, _Ancestor):
        return "(refers back to a container of this entry)"
    if isinstance(value, _CONTAINERS):
        return type(value).__name__
    if isinstance(value, str | bytes) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]!r}… ({len(value):,} {'characters' if isinstance(value, str) else 'bytes'})"
    return repr(value)
