"""What generated code may import or call besides its own definitions. Each is written out only if it is used."""

from __future__ import annotations

from typing import Final

from jitscope import dtypes

IMPORTS: Final = {
    "math": (0, "import math"),
    "warnings": (0, "import warnings"),
    "OrderedDict": (0, "from collections import OrderedDict"),
    "Enum": (0, "from enum import Enum"),
    "Path": (0, "from pathlib import Path"),
    "Any": (0, "from typing import Any"),
    "NamedTuple": (0, "from typing import NamedTuple"),
    "torch": (1, "import torch"),
    "F": (1, "import torch.nn.functional as F"),
    "load_file": (1, "from safetensors.torch import load_file"),
    "Tensor": (1, "from torch import Tensor"),
    "nn": (1, "from torch import nn"),
}
"""By the name that each defines: its section, and its line."""

LIBRARIES: Final = {"torchvision": "torchvision", "image": "torchvision", "torchaudio": "torchaudio"}
"""The package that registers each namespace of operators. A file cannot cause any other import."""

ENUMERATIONS: Final = {
    "dtype": [dtype.name for dtype in dtypes.BY_NUMBER],
    "layout": ["strided", "sparse_coo", "sparse_csr", "_mkldnn", "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged"],
    "memory_format": ["contiguous_format", "preserve_format", "channels_last", "channels_last_3d"],
    "qscheme": [
        "per_tensor_affine",
        "per_channel_affine",
        "per_tensor_symmetric",
        "per_channel_symmetric",
        "per_channel_affine_float_qparams",
    ],
}
"""TorchScript has a number for each of these objects of `torch`: its place in the list."""


def _conversions(kind: str, names: list[str]) -> dict[str, str]:
    table = f"{kind.upper()}S"
    rows = [", ".join([f'"{name}"' for name in names[at : at + 5]]) for at in range(0, len(names), 5)]
    return {
        table: f"# TorchScript has a number for each {kind}: its place in this list.\n{table} = [\n"
        + "".join([f"    {row},\n" for row in rows])
        + "]",
        f"{kind}_of": f"def {kind}_of(number: Any) -> Any:\n"
        f"    return getattr(torch, {table}[number]) if isinstance(number, int) else number",
        f"{kind}_number": f"def {kind}_number(value: Any) -> int:\n"
        f'    return {table}.index(str(value).removeprefix("torch."))',
    }


_DEFINITIONS = '''
def unsupported(reason: str) -> Any:
    """Marks a place that could not be decompiled, or that is disabled."""
    raise NotImplementedError(reason)


def divide(a: float, b: float) -> float:
    """As TorchScript divides numbers: by zero it gives an infinity or NaN."""
    return a / b if b else a * math.copysign(math.inf, b)


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else math.nan


def log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf if x == 0 else math.nan


def to_text(value: Any) -> str:
    """As TorchScript prints it."""
    if isinstance(value, float):
        return f"{value:.0f}." if abs(value) < 1e10 and value.is_integer() else f"{value:.17g}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_text(key)}: {to_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(to_text(item) for item in value) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(to_text(item) for item in value) + "," * (len(value) == 1) + ")"
    return str(value)


def fill(pattern: str, *values: Any) -> str:
    """`str.format` as TorchScript has it, where only `{}` is special."""
    first, *pieces = pattern.split("{}")
    return first + "".join(to_text(values[index]) + piece for index, piece in enumerate(pieces))


def checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return value


def as_parameter(value: Tensor | None) -> nn.Parameter | None:
    is_ready = value is None or isinstance(value, nn.Parameter)
    return value if is_ready else nn.Parameter(value, requires_grad=value.requires_grad)


def restore(kind: type, attributes: dict[str, Any]) -> Any:
    """An object as it was saved, without running its constructor."""
    instance = object.__new__(kind)
    vars(instance).update(attributes)
    return instance


def stft(x: Tensor, n_fft: int, return_complex: bool | None = None, **settings: Any) -> Tensor:
    """As older releases had it: of a real signal, each value is a pair of real numbers unless asked otherwise."""
    spectrum = torch.stft(x, n_fft, return_complex=True, **settings)
    is_complex = x.is_complex() if return_complex is None else return_complex
    return spectrum if is_complex else torch.view_as_real(spectrum)


def as_complex(x: Tensor) -> Tensor:
    return x if x.is_complex() else torch.view_as_complex(x.contiguous())


def run_packed(function: Any, x: Tensor, packed: tuple[Any, ...]) -> Tensor:
    """A layer that was optimized for mobile devices, with the bounds of its result."""
    *args, low, high = packed
    y = function(x, *args)
    return y if low is None and high is None else y.clamp(low, high)


def completed(value: Any) -> torch.futures.Future:
    future = torch.futures.Future()
    future.set_result(value)
    return future


class Await:
    """A call that is made when its result is first needed."""

    def __init__(self, function: Any, *args: Any) -> None:
        self.function, self.args = function, args

    def wait(self) -> Any:
        if self.function is not None:
            self.function, self.args = None, (self.function(*self.args),)
        return self.args[0]


CONSTANTS: dict[str, Tensor] = {}  # load() fills it.
'''

HELPERS: Final = {
    **{name: text for kind, names in ENUMERATIONS.items() for name, text in _conversions(kind, names).items()},
    **{
        text.removeprefix("def ").removeprefix("class ").partition("(")[0].partition(":")[0]: text
        for text in _DEFINITIONS.strip().split("\n\n\n")
    },
}

EXCEPTIONS: Final = frozenset(
    "ArithmeticError AssertionError AttributeError Exception IndexError KeyError LookupError NotImplementedError "
    "OverflowError RuntimeError TypeError ValueError ZeroDivisionError".split()
)

_BUILTINS = (
    "abs all any bin bool chr complex dict divmod enumerate float getattr hash hex id int isinstance len list max min "
    "object oct ord print property range round setattr sorted str sum super tuple type vars zip"
)
RESERVED: Final = frozenset([*IMPORTS, *HELPERS, *EXCEPTIONS, *LIBRARIES.values(), *_BUILTINS.split(), "annotations"])
"""No class or function from a file gets one of these names."""
