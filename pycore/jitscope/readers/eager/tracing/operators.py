"""Calls of PyTorch's operators, with the arguments that its Python functions take.

Those are looser than TorchScript's: an int serves as a float, and whether `sum(1)` or `view(a, *rest)` fits depends on
values. So arguments are fitted to each schema here, as values, where `operators/matching.py` sees only types.
"""

from __future__ import annotations

import re
from functools import partial
from typing import Final

from jitscope.diagnostics import shorten
from jitscope.dtypes import BY_ALIAS, BY_NAME
from jitscope.faults import own_fault
from jitscope.ir import types as t
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.ir.graph import Node
from jitscope.ir.schema import NO_DEFAULT, Argument, Schema
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.values import Device, type_of
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.operators.rules.dtypes import Number
from jitscope.operators.table import overloads
from jitscope.readers.eager.python import classes, text
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    SCALARS,
    ElementType,
    Native,
    Opaque,
    Packing,
    Spread,
    Term,
    Traced,
    has_spread,
    is_tensor,
    plain,
)
from jitscope.readers.eager.tracing import vectors
from jitscope.readers.eager.tracing.trace import lift

PREFIXED: Final = {
    "torch.linalg": "linalg_",
    "torch.fft": "fft_",
    "torch.special": "special_",
    "torch.ops.aten": "",
    "torch._C._nn": "",
    "torch._VF": "",
}
"""Modules that are nothing but operators."""
_SYNONYMS: Final = {"input": "self", "axis": "dim", "keepdims": "keepdim", "x": "self", "a": "self", "shape": "size"}
_OPTIONS: Final = ("requires_grad", "names", "generator")
_CASTS: Final = {t.INT: "aten::Int", t.FLOAT: "aten::Float", t.BOOL: "aten::Bool", t.NUMBER: "aten::item"}
_NUMBER_DTYPES: Final = {t.INT: "int64", t.FLOAT: "float64", t.BOOL: "bool"}


def element_type(name: str) -> Term:
    row = BY_NAME.get(name) or BY_ALIAS.get(name)
    return ElementType(row.name, row.number) if row else MISSING


def named(kind: str) -> Term:
    name = kind.partition("::")[2]
    return Native(name, partial(_call, kind)) if name.isidentifier() and overloads(kind) else MISSING


def overload_names(name: str) -> list[str]:
    return [schema.overload or "default" for schema in overloads(f"aten::{name}")]


def _call(kind: str, vm: Machine, /, *args: Term, **keywords: Term) -> Term:
    return apply(vm, kind, list(args), keywords)


def stock_member(module: str, name: str) -> Term:
    if module in ("torch", "numpy") and (dtype := element_type(name)) is not MISSING:
        return dtype
    if name in ("save", "from_file"):
        return MISSING  # These deal with files, which are no part of a graph.
    if module.startswith("torch.ops.") and module not in PREFIXED:
        return named(f"{module.removeprefix('torch.ops.')}::{name}")
    if module in PREFIXED or module in ("torch", "torch.functional", "torch.nn.functional"):
        return named(f"aten::{PREFIXED.get(module, '')}{name}")
    return MISSING


def apply(vm: Machine, kind: str, args: list[Term], keywords: dict[str, Term] | None = None) -> Term:
    keywords = keywords or {}
    for is_loose in (False, True):
        for schema in overloads(kind):
            vm.steps += 1
            operands = _bind(vm, schema, args, keywords, is_loose)
            if operands is not None:
                return _run(vm, schema, [_finished(vm, operand) for operand in operands])
    given = [*args, *keywords.values()]
    for value in given:
        for item in value if type(value) in (list, tuple) else [value]:
            if type(item) is Opaque:
                return call_unknown(vm, Opaque(f"{kind.partition('::')[2]} of {item.name}"[:200]), args, keywords)
    shown = [text.type_name(arg) for arg in args] + [f"{name}={text.type_name(v)}" for name, v in keywords.items()]
    known = "".join([f"\n  {shorten(str(schema), 150)}" for schema in overloads(kind)[:3]])
    raise vm.error("TypeError", f"{kind.partition('::')[2]}() does not take ({', '.join(shown[:12])}). It has:{known}")


def _bind(
    vm: Machine, schema: Schema, args: list[Term], keywords: dict[str, Term], is_loose: bool
) -> list[Term] | None:
    formals = schema.arguments
    if schema.is_vararg or (
        schema.overload == "dtype" and schema.name == "aten::view" and type(args[-1]) is not ElementType
    ):
        return None
    names = [formal.name for formal in formals]
    given = {}
    for name, value in keywords.items():
        name = name if name in names else _SYNONYMS.get(name, name)
        if name in names or not (name in _OPTIONS or (name == "out" and value is None)):
            given[name] = value
    count = sum([not formal.is_keyword_only for formal in formals])
    takes_loose_sizes = count and formals[count - 1].type is t.INT_LIST and count <= 1 + (names[0] == "self")
    if takes_loose_sizes and len(args) >= count and type(plain(args[count - 1])) not in (list, tuple):
        args = [*args[: count - 1], args[count - 1 :]]
    if len(args) > count:
        return None
    operands = []
    for position, formal in enumerate(formals):
        value = args[position] if position < len(args) else given.pop(formal.name, MISSING)
        if value is MISSING and formal.default is NO_DEFAULT:
            return None
        is_default = value is MISSING
        operand = _fit(vm, formal.default if is_default else value, formal.type, formal, is_loose or is_default)
        if operand is MISSING:
            return None
        operands.append(operand)
    return None if given else operands


class _Cast:
    """A conversion that is emitted only once its overload is chosen."""

    def __init__(self, kind: str, value: Term) -> None:
        self.kind, self.value = kind, value


def _finished(vm: Machine, operand: Term) -> Term:
    if type(operand) is list:
        return [_finished(vm, item) for item in operand]
    return apply(vm, operand.kind, [operand.value]) if type(operand) is _Cast else operand


def _fit(vm: Machine, value: Term, wanted: t.Type, formal: Argument, is_loose: bool) -> Term:
    value = plain(value)
    if wanted.kind == "Optional":
        if value is None or (type(value) is Traced and is_subtype(value.type, wanted)):
            return value
        wanted = wanted.args[0]
    if wanted.kind == "List":
        return _fit_list(vm, value, wanted, formal, is_loose)
    kind = type(value)
    if is_loose and _is_native(wanted) and (value is None or kind is Opaque):
        return Traced(wanted, None)
    if kind is Traced:
        actual = value.type.args[0] if value.type.kind == "Optional" else value.type
        if is_subtype(actual, wanted) or wanted.kind == "Var":
            return value
        is_number = actual in _CASTS or (actual is t.TENSOR and value.info.rank in (0, None))
        is_lossy = actual is t.FLOAT and wanted is not t.NUMBER
        if is_loose and is_number and wanted in _CASTS and not is_lossy:
            return _Cast("aten::Int" if actual is t.BOOL and wanted is t.NUMBER else _CASTS[wanted], value)
        return MISSING
    if kind is ElementType:
        return value.number if wanted is t.INT and "dim" not in formal.name else MISSING
    if kind not in SCALARS and kind is not Device:
        return MISSING
    if is_subtype(type_of(value), wanted) or wanted.kind == "Var" or (kind is bool and wanted is t.NUMBER):
        return value
    if wanted is t.DEVICE and kind in (str, int):
        return Device(value if kind is str else f"cuda:{value}")
    if is_loose and kind in (int, bool) and wanted in (t.FLOAT, t.INT, t.BOOL) and abs(value) < 1 << 63:
        return float(value) if wanted is t.FLOAT else int(value) if wanted is t.INT else bool(value)
    return MISSING


def _is_native(type_: t.Type) -> bool:
    return isinstance(type_, t.ClassType) and type_.is_native


def _fit_list(vm: Machine, value: Term, wanted: t.Type, formal: Argument, is_loose: bool) -> Term:
    if type(value) is range:
        value = list(value[:1000])
    if type(value) not in (list, tuple):
        if formal.size is None:
            return MISSING
        value = [value] * formal.size
    vm.spend(len(value))
    fitted = []
    for item in value:
        if type(item) is Spread:
            fitted.append(item if is_subtype(item.items.type.args[0], wanted.args[0]) else MISSING)
        else:
            fitted.append(_fit(vm, item, wanted.args[0], formal, is_loose))
        if fitted[-1] is MISSING:
            return MISSING
    return fitted * formal.size if formal.size and len(fitted) == 1 and not has_spread(fitted) else fitted


def _abstract(operand: Term, formal: t.Type) -> object:
    if type(operand) is list:
        if len(operand) == 1 and type(operand[0]) is Spread and operand[0].items.type is t.TENSOR_LIST:
            return Several(operand[0].items.info)
        return UNKNOWN if has_spread(operand) else [_abstract(item, t.ANY) for item in operand]
    if type(operand) is not Traced:
        return operand
    if operand.packing is not None:
        return operand.packing.known
    if operand.type is t.TENSOR or (formal is t.TENSOR and operand.type is t.OPTIONAL_TENSOR):
        return operand.info
    return (
        Number(_NUMBER_DTYPES[operand.type], ()) if formal is t.NUMBER and operand.type in _NUMBER_DTYPES else UNKNOWN
    )


def _run(vm: Machine, schema: Schema, operands: list[Term]) -> Term:
    trace, node = vm.trace, None
    vm.spend(20)
    pairs = list(zip(operands, schema.arguments, strict=True))
    if any(
        [type(number) is int and abs(number) >= 1 << 63 for o in operands for number in (o if type(o) is list else [o])]
    ):
        raise vm.error("OverflowError", "this number does not fit in 64 bits")
    returned = [result.type for result in schema.returns if not _is_native(result.type)]
    if any([type_.is_generic or type_.kind in ("Dict", "Tuple", "Class") for type_ in returned]):
        raise vm.unsupported(f"{schema.name} is not followed with these arguments")
    if any([type(o) is Traced and _is_native(o.type) and o.value is None and o.packing is None for o in operands]):
        vm.warn(f"{schema.name} has no packed weights. Give the weights, and as the build the code that loads them")
    if trace is not None:
        node = trace.emit(schema.name, [trace.lower(operand, formal.type) for operand, formal in pairs])
        node.schema = schema
        for result in schema.returns:
            node.add_output(result.type)
    facts: list[object] = [UNKNOWN] * len(schema.returns)
    if (rule := find_rule(schema.name, schema)) is not None:
        try:
            facts = rule([_abstract(operand, formal.type) for operand, formal in pairs])[0]
        except RejectedError as error:
            raise vm.error("RuntimeError", f"{schema.name} {error}") from None
        except Exception as error:
            vm.warn(own_fault(error, f"The results of {schema.name} are unknown"))
    results = [_result(vm, node, position, schema.returns[position].type, fact) for position, fact in enumerate(facts)]
    if facts and isinstance(facts[0], PackedParams):
        results[0].packing = Packing(schema.name, operands, facts[0])
    if trace is None and len(results) == 1 and is_tensor(results[0]) and not schema.is_mutating:
        results[0].numbers = vectors.compute(schema.name.partition("::")[2], operands, results[0])
        vm.spend(len(results[0].numbers or ()))
    if schema.is_mutating and is_tensor(target := operands[0]) and schema.arguments[0].is_written:
        target.numbers = None
        if results and is_tensor(results[0]):
            if results[0].info.shape is not None and results[0].info.shape != target.info.shape and trace is None:
                target.info = results[0].info
            results[0] = target if trace is None else results[0]
    if len(results) > 1 and all([result.name for result in schema.returns]):
        made = classes.allocate(vm, vm.builtin("_Results"))
        made.payload = tuple(results)
        made.attributes.update(zip([result.name for result in schema.returns], results, strict=True))
        return made
    return results[0] if len(results) == 1 else tuple(results) or None


def _result(vm: Machine, node: Node | None, position: int, type_: t.Type, fact: object) -> Term:
    value = node.outputs[position] if node else None
    if type(fact) in SCALARS and fact is not None:
        return fact
    if isinstance(fact, list) and all([type(item) is int for item in fact]) and type_ is t.INT_LIST:
        return vm.new(fact)
    if isinstance(fact, list) and type_ is t.TENSOR_LIST:
        vm.spend(len(fact))
        unpacked = vm.trace.emit("prim::ListUnpack", [value], *[t.TENSOR] * len(fact)) if vm.trace and value else None
        return tuple([_result(vm, unpacked, index, t.TENSOR, item) for index, item in enumerate(fact)])
    info = fact.item if isinstance(fact, Several) else fact
    if not isinstance(info, AbstractTensor):
        info = AbstractTensor()
    elif node is not None:
        info = AbstractTensor(info.dtype, info.shape)  # The evaluator follows values, through branches and loops too.
    made = lift(vm, value, type_, info)
    return tuple(made) if type(made) is list else made


def call_unknown(vm: Machine, callee: Opaque, args: list[Term], keywords: dict[str, Term]) -> Term:
    """Given tensors, code that is not read becomes a box whose result is taken to be one tensor."""
    given = tensors_in(vm, [args, keywords])
    if vm.trace is None or not given:
        return Opaque(callee.name, is_result=True)
    name = re.sub(r"\W+", "_", callee.name).strip("_")
    node = vm.trace.emit(f"python::{name}", [vm.trace.lower(tensor) for tensor in given], t.TENSOR)
    node.is_unknown = True
    vm.warn(f"{callee.name} is not read. It is drawn as an unknown box, and any weights that it has are not counted")
    return Traced(t.TENSOR, node.outputs[0])


def tensors_in(vm: Machine, value: Term, depth: int = 0) -> list[Traced]:
    value = plain(value)
    if type(value) is Spread:
        return [value.items] if value.items.type is t.TENSOR_LIST else []
    if not isinstance(value, list | tuple | dict) or depth > 4:
        return [value] if is_tensor(value) else []
    vm.spend(len(value))
    items = value.values() if isinstance(value, dict) else value
    return [tensor for item in items for tensor in tensors_in(vm, item, depth + 1)]
