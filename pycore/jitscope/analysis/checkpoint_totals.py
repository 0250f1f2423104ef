"""What a checkpoint adds up to, by role and by dtype, and its plain values as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from math import isfinite, prod
from typing import Final

from jitscope import limits
from jitscope.analysis.report import format_bytes
from jitscope.diagnostics import Error
from jitscope.formats.tensors.tensor import Tensor
from jitscope.formats.tensors.ties import Seen, Totals
from jitscope.readers.checkpoint import Checkpoint
from jitscope.readers.sharded import describe_config
from jitscope.readers.tree import Entry, scalar_text

_LABELS: Final = {
    "parameter": "Parameters",
    "tensor": "Parameters",
    "buffer": "Buffers",
    "attribute": "Other",
    "optimizer": "Optimizer",
}
"""In the order in which a tied tensor is claimed."""
_LONGEST_ARRAY: Final = 100_000


def _add_up(labelled: Iterable[tuple[str, Tensor]]) -> dict[str, Totals]:
    sums: dict[str, list[int]] = {}
    counted = Seen()
    for label, tensor in labelled:
        if counted.is_new(tensor):
            total = sums.get(label) or sums.setdefault(label, [0, 0, 0])
            total[0] += 1
            total[1] += prod(tensor.shape)
            total[2] += tensor.nbytes
    return {label: Totals(*total) for label, total in sums.items()}


def by_dtype(root: Entry) -> dict[str, Totals]:
    """The largest first."""
    totals = _add_up((tensor.dtype, tensor) for tensor in root.tensors())
    return dict(sorted(totals.items(), key=lambda item: (-item[1].nbytes, item[0])))


def by_role(model: Checkpoint) -> dict[str, Totals]:
    tensors: dict[str, list[Tensor]] = {role: [] for role in _LABELS}
    for tensor, role in model.tensors_with_roles().values():
        tensors[role].append(tensor)
    return _add_up((label, tensor) for role, label in _LABELS.items() for tensor in tensors[role])


def facts(model: Checkpoint, dtypes: dict[str, Totals]) -> list[tuple[str, str]]:
    lines = [("Model", text)] if (text := describe_config(model.config)) else []
    lines += [(label, f"{total.elements:,} ({format_bytes(total.nbytes)})") for label, total in by_role(model).items()]
    return lines + [(dtype[:30], totals_text(total)) for dtype, total in dtypes.items()]


def totals_text(total: Totals) -> str:
    tensors = f"{total.tensors:,} tensor{'s' * (total.tensors != 1)}"
    return f"{tensors}, {total.elements:,} value{'s' * (total.elements != 1)}, {format_bytes(total.nbytes)}"


def as_json(model: Checkpoint) -> dict[str, object]:
    """The keys that a checkpoint adds to `summary --json`."""
    optimizer = by_role(model).get("Optimizer", Totals(0, 0, 0))
    dtypes = by_dtype(model.tree).items()
    return {
        "optimizer_state": optimizer.elements,
        "optimizer_bytes": optimizer.nbytes,
        "dtypes": {name: {"tensors": t.tensors, "values": t.elements, "bytes": t.nbytes} for name, t in dtypes},
        "config": model.config or None,
        "values": plain_values(model),
    }


def plain_values(model: Checkpoint) -> dict[str, object]:
    """All that is no weight, whole, by dotted path. A list of plain values is one value."""
    found: dict[str, object] = {}
    pending, room = [model.tree], limits.NAME_BYTES + limits.RECORD_BYTES
    while pending:
        entry = pending.pop()
        value, size = entry.value, 0
        if isinstance(value, Tensor):
            is_array = entry.is_array() and len(value.shape) == 1 and value.numel <= _LONGEST_ARRAY
            if not value.has_data or (value.shape and not is_array):
                continue
            held: object = [_plain(number) for number in value.flat()] if value.shape else _scalar(value)
            size = value.numel
        elif entry.kind == "value":
            held = _plain(value) if value is None or isinstance(value, int | float | str) else entry.whole_text
            size = len(held) if isinstance(held, str) else 0
        elif isinstance(value, list | tuple) and all([v is None or isinstance(v, int | float | str) for v in value]):
            held = [_plain(item) for item in value]
            size = sum([len(item) if isinstance(item, str) else 1 for item in value])
        else:
            pending += reversed(entry.without_matrices())
            continue
        path = entry.path
        found[path] = held
        if (room := room - size - len(path)) < 0:
            raise Error("the checkpoint's shared values unfold to more text than the limit allows")
    return found


def _scalar(tensor: Tensor) -> object:
    (value,) = tensor.flat()
    return _plain(float(scalar_text(tensor)) if isinstance(value, float) else value)


def _plain(value: object) -> object:
    """JSON has no NaN, infinity or complex number, so they are written as text."""
    return repr(value) if isinstance(value, complex) or (isinstance(value, float) and not isfinite(value)) else value
