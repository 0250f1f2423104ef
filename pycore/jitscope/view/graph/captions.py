"""The words on boxes and edges, and the category that colours an operator."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Final

from jitscope.dtypes import BY_NUMBER

if TYPE_CHECKING:
    from jitscope.ir.abstract import Size
    from jitscope.view.graph.boxes import Box
    from jitscope.view.protocol.graph import Category

TIMES: Final = "\N{MULTIPLICATION SIGN}"

# The first pattern that matches the whole of an operator's name, less its outer underscores, decides.
_CATEGORIES: Final[dict[Category, str]] = {
    "attention": r".*attention.*|transformer_.*",
    "layer": r""".*conv(?!ert).* | .*linear(_.*)? | .*embedding.* | .*(lstm|gru|rnn).* | matmul | [bs]?mm
        | (add|badd|addb)[bm]m | einsum""",
    "normalization": r".*_norm.* | batch_norm.* | normalize",
    "pooling": r".*pool.* | upsample.* | interpolate | grid_sample.* | .*roi_align | pixel_(un)?shuffle",
    "activation": r"""(leaky_|[pr])?relu6? | [gsc]?elu | silu | mish | glu | (hard|log_)?sigmoid | (hard)?tanh
        | hardswish | hardshrink | threshold | .*soft.*""",
    "shape": r"""view.* | reshape.* | (un)?flatten | (un)?squeeze | permute | t | transpose | numpy_T | m[TH]
        | contiguous | expand.* | repeat.* | tile | cat | concat.* | [hvd]?stack | (unsafe_)?(chunk|split).* | unbind
        | slice | select | narrow | index | index_select | gather | .*pad.* | roll | flip | unfold | as_strided
        | movedim | swapaxes | meshgrid | broadcast_.* | channel_shuffle""",
    "state": r"""SetAttr | append | extend | insert | pop | clear | remove | update | setdefault | set_item | Delete
        | copy | index_put.* | fill | zero""",
    "control": r"RaiseException | Print | warn | wait | awaitable.* | fork | Call.* | PythonOp | Enter | Exit",
    "data": r"""to | to_copy | type_as | clone | detach | alias | lift_fresh.* | (as_|scalar_)?tensor | arange | eye
        | (new_)?(zeros|ones|empty|full).* | linspace | rand.* | .*dropout | .*quantize.* | (sym_)?size | dim | len
        | numel | item | tolist | getitem | Int | Float | Bool | list | dict | keys | values | items | format | str
        | .*Implicit | is | isnot | contains | assert.*""",
}
_TITLES: Final = {"prim::RaiseException": "raise", "prim::Print": "print", "aten::_set_item": "set item"}
_LONGEST_PATH: Final = 36
_PLAIN_SPACES: Final = ("aten", "prim")


@lru_cache(maxsize=4096)
def category_of(kind: str) -> Category:
    space, _, name = kind.partition("::")
    for category, pattern in _CATEGORIES.items():
        if re.fullmatch(pattern, name.strip("_")[:80], re.VERBOSE):
            return category
    return "data" if space == "prim" else "arithmetic"


def name_operator(box: Box, *, is_unknown: bool) -> None:
    space, _, name = box.kind.partition("::")
    box.title = _TITLES.get(
        box.kind, name.removeprefix("__").removesuffix("__") if space in _PLAIN_SPACES else box.kind
    )
    box.category = "unknown" if is_unknown else category_of(box.kind)
    if is_unknown:
        box.badge = "unknown"


def tensor_text(dtype: str | None, shape: Sequence[Size] | None) -> str:
    """The sizes, after the dtype unless that is the usual float32."""
    if shape is None:
        return "" if dtype in (None, "float32") else str(dtype)
    sizes = TIMES.join(["?" if size is None else str(size) for size in shape]) or "scalar"
    return sizes if dtype in (None, "float32") else f"{dtype} {sizes}"


def type_text(annotation: str) -> str:
    """A type with its classes under their short names."""
    return re.sub(r"\b(\w+\.)+(?=\w)", "", annotation) if "." in annotation else annotation


def dtype_name(number: int) -> str:
    return BY_NUMBER[number].name if 0 <= number < len(BY_NUMBER) else str(number)


def variable_name(name: str) -> str:
    """A variable's name, or nothing if saving or tracing made it up."""
    return "" if name.lstrip("_").isdigit() or name.startswith("argument_") else name


def relative(name: str, path: str) -> str:
    """A dotted name as the module at `path` would write it."""
    return name.removeprefix(f"{path}.") if path else name


def module_title(path: str, within: str) -> str:
    """A bare number says little, so it keeps the name of its container: `layer1.0`."""
    name = relative(path, within)
    if name.isdigit():
        name = ".".join(path.split(".")[-2:])
    half = _LONGEST_PATH // 2
    return (name or "self") if len(name) <= _LONGEST_PATH else f"{name[:half]}…{name[1 - half :]}"
