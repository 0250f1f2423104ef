"""What a file holds besides modules and weights: a checkpoint's epoch and settings, and extra files."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple

from jitscope.diagnostics import shorten
from jitscope.formats.tensors.tensor import Tensor
from jitscope.readers.checkpoint import Checkpoint

if TYPE_CHECKING:
    from jitscope.model.model import Model


class ValueChange(NamedTuple):
    """A side that lacks the value has None."""

    name: str
    old: str | None
    new: str | None


def changed_values(old: Model, new: Model) -> list[ValueChange]:
    """Only files of one kind are compared: that a safetensors file has no epoch is no news."""
    if isinstance(old, Checkpoint) != isinstance(new, Checkpoint):
        return []
    before, after = _values(old), _values(new)
    changes = []
    for name in {**before, **after}:
        first, second = before.get(name), after.get(name)
        if first is None or second is None:
            if old.format == new.format:
                changes.append(ValueChange(name, first and first[1], second and second[1]))
        elif first[0] != second[0]:
            changes.append(ValueChange(name, first[1], second[1] if second[1] != first[1] else "other content"))
    return changes


def _values(model: Model) -> dict[str, tuple[object, str]]:
    """By name, something that is equal for equal values, and a text."""
    found = {f"extra file {name}": _file(read) for name, read in model.extra_files.items()}
    if isinstance(model, Checkpoint):
        from jitscope.diff.values import digest

        weights = {id(tensor) for tensor in model.state_dict().values()}
        for entry in model.tree.walk():
            value = entry.value
            if isinstance(value, Tensor):
                if id(value) not in weights:
                    found[entry.path] = digest(value), shorten(entry.text)
            elif entry.kind == "value" and "_metadata" not in entry.path.split("."):
                found[entry.path] = value if isinstance(value, str | bytes) else entry.text, shorten(entry.text)
    return found


def _file(read: Callable[[], bytes]) -> tuple[object, str]:
    data = read()
    return sha256(data).digest(), f"{len(data):,} bytes"
