"""What the names of `torch`, `math` and other modules mean in TorchScript. Nothing is ever imported."""

from __future__ import annotations

import builtins
import math

from jitscope import dtypes
from jitscope.diagnostics import CompileError, Span, did_you_mean
from jitscope.frontend.constructs.callables import Operator, Raised
from jitscope.frontend.constructs.forms import BUILTINS, SCRIPT_FORMS
from jitscope.frontend.constructs.invocation import call_operator, is_operator
from jitscope.frontend.core.builder import Builder
from jitscope.frontend.core.sugar import Arguments, Literal, Sugar, Sugared
from jitscope.frontend.library.classes import PUBLIC_NAMES
from jitscope.frontend.library.functional import FUNCTIONAL
from jitscope.frontend.saved.definitions import Namespaces, library_member
from jitscope.ir import types as t
from jitscope.ir.graph import Value
from jitscope.operators import table

IS_A_MODULE = "an nn.Module has to be built first. Give its file to jitscope.load, which does that without running it"

# PyTorch's enums, in the order of their values. A comma joins aliases.
_NUMBERED = (
    "strided sparse_coo sparse_csr _mkldnn sparse_csc sparse_bsr sparse_bsc jagged",
    "contiguous_format,legacy_contiguous_format preserve_format channels_last channels_last_3d",
    "per_tensor_affine per_channel_affine per_tensor_symmetric per_channel_symmetric per_channel_affine_float_qparams",
)
_CONSTANTS: dict[str, object] = {
    **{f"torch.{name}": dtype.number for name, dtype in (dtypes.BY_NAME | dtypes.BY_ALIAS).items()},
    **{
        f"torch.{name}": number
        for family in _NUMBERED
        for number, names in enumerate(family.split())
        for name in names.split(",")
    },
    **{
        f"{module}.{name}": getattr(math, name)
        for module in ("torch", "math", "cmath")
        for name in ("pi", "e", "inf", "nan")
    },
    "math.tau": math.tau,
    "torch.newaxis": None,
    "sys.maxsize": (1 << 63) - 1,
    "torch.backends.cudnn.enabled": True,
}
_OPERATOR_PREFIXES = {
    **dict.fromkeys(["torch", "math", "cmath", "torch._VF", "torch._C._nn", "torch.nn.functional"], ""),
    **dict.fromkeys(["torch.functional", "torch.nn.modules.utils", "torch.autograd", "torch.nn.init"], ""),
    **{f"torch.{name}": f"{name}_" for name in ("linalg", "fft", "special")},
}
_MODULES = ("torch.cuda", "torch.cpu", "torch.random")
"""These share their names with operators."""
_OPERATORS = {
    "math.remainder": "aten::mathremainder",
    "cmath.phase": "aten::angle",
    "cmath.rect": "aten::polar",
    "warnings.warn": "aten::warn",
    "torch._C._get_tracing_state": "aten::_get_tracing_state",
    "torch._C._infer_size": "aten::_infer_size",
    "torch.nn.modules.utils._list_with_default": "aten::list_with_default",
    "torch.jit.wait": "aten::wait",
    "torch.jit._wait": "aten::wait",
    "torch.jit.is_scripting": "aten::is_scripting",
    "torch.jit._unwrap_optional": "aten::_unwrap_optional",
    "torch.jit._awaitable_wait": "prim::awaitable_wait",
    "torch.jit._awaitable_nowait": "prim::awaitable_nowait",
    "torch.backends.cudnn.is_acceptable": "aten::cudnn_is_acceptable",
    "torch._C._get_cpu_capability": "aten::_get_cpu_capability",
    **{f"torch.random.{name}": f"aten::{name}" for name in ("seed", "manual_seed")},
    **{f"torch.cuda.{name}": f"cuda::_{name}" for name in ("current_device", "set_device")},
    **{
        f"torch.cuda.{name}": f"cuda::{name}"
        for name in "synchronize device_count device_index current_stream default_stream set_stream".split()
    },
    **{f"torch.overrides.has_torch_function{kind}": "aten::has_torch_function" for kind in ("", "_unary", "_variadic")},
}
_FORMS: dict[str, Sugar] = {
    "torch.ops": Namespaces(),
    "torch.jit.annotate": SCRIPT_FORMS["annotate"],
    "torch.jit.fork": SCRIPT_FORMS["fork"],
    "torch.jit._fork": SCRIPT_FORMS["fork"],
    "torch.jit._awaitable": SCRIPT_FORMS["awaitable"],
    "torch.jit.isinstance": BUILTINS["isinstance"],
    "collections.OrderedDict": BUILTINS["dict"],
}
_TENSOR_TYPES = {
    f"torch.{dtypes.BY_NAME[name].storage}Tensor": dtypes.BY_NAME[name]
    for name in "uint8 int8 int16 int32 int64 float16 float32 float64 bool".split()
}


def resolve_path(path: str) -> Sugar:
    if path in _CONSTANTS:
        return Literal(_CONSTANTS[path])
    if path in _TENSOR_TYPES:
        return _TensorType(path)
    module, _, name = path.rpartition(".")
    found = library_member(f"__torch__.{PUBLIC_NAMES[path]}") if path in PUBLIC_NAMES else _FORMS.get(path)
    if module == "builtins":
        found = BUILTINS.get(name) or builtin_exception(name)
    if found is not None:
        return found
    if module == "torch.nn.functional" and name in FUNCTIONAL:
        return Operator(f"functional::{name}", path=path)
    kind = _OPERATORS.get(path)
    if kind is None and module in _OPERATOR_PREFIXES and path not in _OPERATOR_PREFIXES and path not in _MODULES:
        kind = f"aten::{_OPERATOR_PREFIXES[module]}{name}"
    return Operator(kind, path=path) if kind is not None and is_operator(kind) else Imported(path)


def builtin_exception(name: str) -> Sugar | None:
    found = getattr(builtins, name, None)
    is_exception = isinstance(found, type) and issubclass(found, Exception)
    return Raised(f"builtins.{name}") if is_exception else None


class Imported(Sugar):
    """A module, or something in one that has no meaning as a value. It may still name a type or a decorator."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.description = path

    def path(self) -> str:
        return self._path

    def attribute(self, b: Builder, name: str, span: Span) -> Sugared:
        return resolve_path(f"{self._path}.{name}")

    def value(self, b: Builder, span: Span) -> Value:
        raise self._refusal(span)

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        raise self._refusal(span)

    def _refusal(self, span: Span) -> CompileError:
        module, _, name = self._path.rpartition(".")
        if module == "torch.nn" and name[:1].isupper():
            return CompileError(
                f"TorchScript cannot create {self._path}: make it in the __init__ of an nn.Module", span
            )
        if module not in _OPERATOR_PREFIXES:
            return CompileError(f"{self._path} is not part of TorchScript, and imports are never run", span)
        prefix = _OPERATOR_PREFIXES[module]
        known = [other.removeprefix(prefix) for other in table.names_in("aten") if other.startswith(prefix)]
        known += [*FUNCTIONAL] if module == "torch.nn.functional" else []
        return CompileError(f"TorchScript has no {self._path}{did_you_mean(name, known)}", span)


class _TensorType(Imported):
    """`torch.LongTensor`: ints give the sizes of an empty tensor, and anything else gives its values."""

    def call(self, b: Builder, arguments: Arguments, span: Span) -> Sugared:
        values, dtype = arguments.positional, {"dtype": b.constant(_TENSOR_TYPES[self._path].number, span)}
        if not values:
            return call_operator(b, "aten::tensor", Arguments([b.make_list(t.INT, [], span)], dtype), span)
        if all([value.type is t.INT for value in values]):
            return call_operator(b, "aten::empty", Arguments([b.make_list(t.INT, values, span)], dtype), span)
        return call_operator(b, "aten::tensor", Arguments(values, dtype), span)
