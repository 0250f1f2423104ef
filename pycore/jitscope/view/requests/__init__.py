"""The requests that the page can make, with a module for each feature.

The request `extraFile` is answered by `answer_extra_file(session, *, name, position)`. That signature is the
request's type: `scripts/write_protocol.py` writes the page's TypeScript from it. A request names all that it depends
on but the open file, so it can be repeated after Python restarts, or answered from a snapshot.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Final

REQUESTS: Final = {
    "boxes": ("resolve",),
    "builds": ("readText", "readFiles"),
    "comparing": ("compare", "compareMore", "comparison", "boxChange", "rowChange", "tensorChange", "storedComparison"),
    "files": ("open", "compile", "file", "audit", "extraFile", "contents", "functions", "signatures"),
    "findings": ("hazards", "hazardBox"),
    "pytorch": ("pytorch", "pytorchLine", "pytorchBoxes", "pytorchZip"),
    "signatures": ("signature", "costCurve"),
    "weights": ("companions", "wholeValue", "weightsFile", "weights"),
    "tensors": ("tensor", "values", "npy"),
    "views": ("draw", "groups", "costs", "prepare", "index", "box", "module", "locate", "boxesAt"),
}
"""By the module that answers them, which is imported when the first of them arrives."""


def handler_name(op: str) -> str:
    return "answer_" + re.sub("[A-Z]", r"_\g<0>", op).lower()


@cache
def find_handler(op: str) -> Callable[..., object]:
    for module, ops in REQUESTS.items():
        if op in ops:
            handler: Callable[..., object] = getattr(import_module(f"{__name__}.{module}"), handler_name(op))
            return handler
    raise ValueError(f"there is no request named {op!r}")
