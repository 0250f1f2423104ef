"""Operators on tensors and scalars: shape rules, constant folding, aliasing and writes in place."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.evaluator import Cost, Env, Evaluator, formula
from jitscope.analysis.facts import DynamicFact, TensorFact, describe, lose, members
from jitscope.analysis.graph import Operator
from jitscope.analysis.heap import after
from jitscope.analysis.operands import Constant, Expression, Operand, Wire
from jitscope.analysis.values import (
    CONSTANT_TYPES,
    Container,
    Contents,
    Dynamic,
    Storage,
    TensorValue,
    relate,
    storages_of,
)
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.operators import scalars
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.operators.rules.dtypes import Number

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.ir.schema import Schema
    from jitscope.ir.types import Type


def kinds(names: str) -> frozenset[str]:
    return frozenset([name if "::" in name else f"aten::{name}" for name in names.split()])


_SCALAR_KINDS: Final = frozenset(
    ["int", "float", "complex", "bool", "str", "Scalar", "NoneType", "Device", "Enum", "QScheme"]
)
_MAY_RETURN_SELF: Final = kinds(
    "to type_as contiguous cpu cuda flatten as_tensor dropout feature_dropout alpha_dropout feature_alpha_dropout "
    "resolve_conj resolve_neg conj real positive atleast_1d atleast_2d atleast_3d dequantize sum_to_size"
)
_SIZE_ARITHMETIC: Final = kinds(
    "add sub rsub mul div floor_divide remainder neg floor ceil trunc pow min max eq ne lt le gt ge "
    "add_ sub_ mul_ div_ floor_divide_ to detach prim::NumToTensor"
)
"""What a trace does to sizes, in tensors of no dimensions."""
_RESHAPING: Final = kinds("squeeze_ unsqueeze_ t_ transpose_ swapaxes_ swapdims_ resize_ resize_as_ as_strided_ set_")
_MOST_SPREAD: Final = 256
"""An operator that returns a list of up to this many tensors gets a wire for each."""


class Plan:
    """What the evaluator needs to know about one overload."""

    __slots__ = ("gradient_flag", "has_tensors", "may_reshape", "numbers", "rule", "viewed", "written")

    def __init__(self, kind: str, schema: Schema | None) -> None:
        arguments = schema.arguments if schema else []
        self.rule = find_rule(schema.name if schema and kind.startswith("sym::") else kind, schema)
        self.has_tensors = schema is None or any(["Tensor" in a.type.text for a in (*arguments, *schema.returns)])
        self.written = [index for index, argument in enumerate(arguments) if argument.is_written]
        self.may_reshape = (
            self.rule is None or kind in _RESHAPING or any([arguments[i].is_keyword_only for i in self.written])
        )
        self.gradient_flag = next((i for i, argument in enumerate(arguments) if argument.name == "requires_grad"), None)
        self.numbers = [index for index, argument in enumerate(arguments) if argument.type is types.NUMBER]
        self.viewed = [index for index, argument in enumerate(arguments) if argument.aliases]
        if not self.viewed and (kind in _MAY_RETURN_SELF or (self.rule is not None and self.rule.entry.is_view)):
            self.viewed = [0]


_plan = lru_cache(maxsize=4096)(Plan)


def is_scalar_type(type_: Type) -> bool:
    """Whether no tensor or object can hide in it, so that it can be folded into a formula."""
    if type_.kind in _SCALAR_KINDS:
        return True
    return type_.kind in ("List", "Optional", "Tuple") and all([is_scalar_type(arg) for arg in type_.args])


def item_of(whole: Operand, index: int) -> Expression | None:
    return formula("aten::__getitem__", None, [whole, Constant(index)])


def label(ev: Evaluator, container: Container) -> None:
    if isinstance(wire := container.state.source, Wire):
        wire.contents = describe(ev.fact(container))


def apply(ev: Evaluator, node: Node, args: list[Any], env: Env) -> None:
    if node.is_unknown or node.blocks:
        ev.missing_rules[node.kind] = None
        ev.opaque(node, args, env, f"{node.kind}, which has no rule")
        return
    plan = _plan(node.kind, node.schema)
    outputs = node.outputs
    ev.has_seen_state = False
    known = [arg if type(arg) is int else ev.plain(arg) for arg in args]
    results: list[object]
    flops: int | None = 0
    if plan.gradient_flag is not None and args[plan.gradient_flag] is not False:
        ev.has_asked_for_gradients = True
    if plan.rule is not None:
        for index in plan.numbers:
            if known[index] is UNKNOWN:
                known[index] = _number(node.inputs[index].type)
        try:
            results, flops = plan.rule(known)
        except RejectedError as error:
            if not ev.is_later_call:
                raise ev.reject(node, args, str(error)) from None
            results, flops = [], None if plan.rule.entry.has_cost else 0
    elif not plan.has_tensors and not plan.written and len(outputs) == 1 and is_scalar_type(outputs[0].type):
        env[outputs[0]] = fold(ev, node, args, known)
        return
    else:
        results = _without_rule(ev, node, plan, args, known)
    if len(results) != len(outputs):
        results = [UNKNOWN] * len(outputs)
    if ev.has_seen_state:
        results = [AbstractTensor(r.dtype, r.shape) if type(r) is AbstractTensor else r for r in results]

    if len(outputs) == 1:
        result = results[0]
        if type(result) is AbstractTensor:
            if result.shape == () and node.kind in _SIZE_ARITHMETIC and _fold_size(ev, node, args, result, env):
                return
        elif not plan.written and outputs[0].type is not types.NONE and is_scalar_type(outputs[0].type):
            env[outputs[0]] = scalar(ev, node, args, result, ev.has_seen_state)
            return

    step = ev.emit(node, args, has_effect=bool(plan.written) or not outputs or outputs[0].type is types.NONE)
    step.flops = flops
    if flops:
        ev.log.costs.append(Cost(ev.activation.path, flops))
    elif flops is None:
        ev.lack("operators whose input shapes are not known")
    if plan.written:
        _write(ev, node, step, plan, args, results, env)
        return
    storages = storages_in([args[index] for index in plan.viewed]) if plan.viewed else ()
    for output, result in zip(outputs, results, strict=True):
        value = env[output] = make(ev, step, output, result, storages, len(outputs) == 1)
        if node.kind in _MAY_RETURN_SELF and type(value) is TensorValue and type(args[0]) is TensorValue:
            relate(value, args[0])
            value.is_foreign = args[0].is_foreign


def _number(type_: Type) -> object:
    """An unknown number whose type still tells the dtype of a result."""
    dtype = {"int": "int64", "float": "float64", "bool": "bool"}.get(type_.kind)
    return UNKNOWN if dtype is None else Number(dtype, ())


def _without_rule(ev: Evaluator, node: Node, plan: Plan, args: list[Any], known: list[object]) -> list[object]:
    outputs = node.outputs
    if not plan.has_tensors and not plan.written and len(outputs) > 1 and _is_known(known):
        try:
            results = _evaluate(node, known)
            return list(results) if isinstance(results, tuple) else []
        except scalars.NotEvaluable:
            pass
    if any([not is_scalar_type(output.type) for output in outputs]):
        ev.missing_rules[node.kind] = None
        ev.lack(f"{node.kind}, which has no rule")
        for arg in args if plan.viewed or not plan.has_tensors else ():
            lose(ev.fact(arg, is_stored=True))
    for index in plan.written:
        lose(ev.fact(args[index]))
    return []


def _evaluate(node: Node, args: list[object]) -> object:
    return scalars.evaluate(node.schema.name if node.schema else node.kind, node.schema, args)


def _is_known(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        return all([type(item) in CONSTANT_TYPES or _is_known(item) for item in members(value)])
    return type(value) in CONSTANT_TYPES


def fold(ev: Evaluator, node: Node, args: list[Any], known: list[object]) -> Any:
    """A pure operator without tensors."""
    try:
        if _is_known(known):
            result = _evaluate(node, known)
            if isinstance(result, str | list):
                ev.spend(len(result) // 32)
            if not ev.has_seen_state:
                return result if type(result) in CONSTANT_TYPES else _literal(ev, result, node.outputs[0].type)
            return scalar(ev, node, args, result, True)
        followed = [arg for arg in args if type(arg) is Dynamic and arg.cases is not None]
        if len({arg.basis or arg for arg in followed}) == 1:
            return _fold_cases(ev, node, args, known, followed[0])
    except scalars.NotEvaluable:
        pass
    return scalar(ev, node, args, UNKNOWN, False)


def _fold_cases(ev: Evaluator, node: Node, args: list[Any], known: list[object], first: Dynamic) -> Any:
    """Works out an operator for each of the few values that its argument can have."""
    cases = []
    for index in range(len(first.cases or ())):
        given = [
            arg.cases[index] if type(arg) is Dynamic and arg.cases else k for arg, k in zip(args, known, strict=True)
        ]
        if ev.has_seen_state or not _is_known(given):
            raise scalars.NotEvaluable
        cases.append(_evaluate(node, given))
    if not all([type(case) in CONSTANT_TYPES for case in cases]):
        raise scalars.NotEvaluable
    value = Dynamic(node.outputs[0].type, ev.source(node, args))
    value.basis, value.cases = first.basis or first, tuple(cases)
    left = ev.cases(value)
    return left[0] if left and len(left) == 1 else value


def scalar(ev: Evaluator, node: Node, args: list[Any], result: object, is_state: bool) -> Any:
    """A result that holds no tensor: a constant where it is known, and a formula where it is not."""
    type_ = node.outputs[0].type
    if not is_state and _is_known(result):
        return _literal(ev, result, type_)
    source = ev.source(node, args)
    if type(result) in CONSTANT_TYPES:
        return ev.value(DynamicFact(result), type_, source)
    if not isinstance(result, list) or type_.kind != "List":
        return ev.unknown(type_, source)
    parts = [item_of(source, index) for index in range(len(result))]
    if is_state or not all(parts):
        container = ev.unknown(type_, source)
        assert isinstance(container, Container)
        container.state = Contents(
            [item if type(item) in CONSTANT_TYPES else UNKNOWN for item in result], UNKNOWN, source
        )
        container.is_state = is_state
        return container
    items = [
        item if type(item) in CONSTANT_TYPES else ev.unknown(type_.args[0], part or source)
        for item, part in zip(result, parts, strict=True)
    ]
    return Container("list", type_, Contents(items, UNKNOWN, None), ev.time)


def _literal(ev: Evaluator, result: object, type_: Type) -> Any:
    if type(result) is int and type_ is types.FLOAT:
        return float(result)
    return result if type(result) in CONSTANT_TYPES else ev.saved.load(result, type_, "", "constant")


def _fold_size(ev: Evaluator, node: Node, args: list[Any], result: AbstractTensor, env: Env) -> bool:
    """Folds arithmetic on sizes that a trace keeps in tensors, so that it needs no step."""
    tensors = [arg for arg in args if type(arg) is TensorValue]
    for tensor in tensors:
        source = ev.operand(tensor)
        if not (isinstance(source, Constant) or (isinstance(source, Expression) and source.kind in _SIZE_ARITHMETIC)):
            return False
    is_in_place = node.kind.endswith("_")
    if is_in_place and (not tensors or tensors[0].storages or tensors[0].born < max(1, ev.region)):
        return False
    folded: Operand | None
    if result.values is not None and result.values[0] is not None:
        folded = Constant(result.values[0], result.dtype)
    else:
        folded = formula(node.kind.removesuffix("_"), node, [ev.operand(arg) for arg in args])
    if folded is None:
        return False
    if is_in_place:
        ev.write(tensors[0], (result, folded, ev.time))
        env[node.outputs[0]] = tensors[0]
    else:
        storages = storages_in(tensors[:1]) if node.kind in ("aten::to", "aten::detach") else ()
        env[node.outputs[0]] = TensorValue(result, folded, ev.time, storages)
    return True


def storages_in(values: list[Any]) -> tuple[Storage, ...]:
    found: tuple[Storage, ...] = ()
    for value in values:
        if type(value) is TensorValue:
            found += storages_of(value)
        elif type(value) is TensorFact:
            found += value.storages
        elif type(value) is Container:
            items, rest, _ = value.state
            found += storages_in([rest] if items is None else members(items))
    return found


def _tensor_list(result: object) -> list[AbstractTensor] | None:
    return result if isinstance(result, list) and all([type(item) is AbstractTensor for item in result]) else None


def make(
    ev: Evaluator, step: Operator, output: Value, result: object, storages: tuple[Storage, ...], may_spread: bool
) -> Any:
    """The value of one output of a step."""
    if type(result) is AbstractTensor:
        wire = ev.wire(output.name or step.kind.partition("::")[2], output.type, result)
        step.outputs.append(wire)
        return TensorValue(result, wire, ev.time, storages)
    infos = _tensor_list(result)
    if may_spread and infos and len(infos) <= _MOST_SPREAD:
        name = output.name or step.kind.partition("::")[2]
        step.outputs = [ev.wire(f"{name}[{index}]", types.TENSOR, info) for index, info in enumerate(infos)]
        items = [TensorValue(info, wire, ev.time, storages) for info, wire in zip(infos, step.outputs, strict=True)]
        return Container("list", output.type, Contents(items, UNKNOWN, None), ev.time)
    value = ev.output(step, output, result if type(result) in CONSTANT_TYPES and not ev.has_seen_state else UNKNOWN)
    if type(value) is TensorValue:
        value.storages = storages
    elif type(value) is Dynamic and isinstance(result, PackedParams):
        value.packed = result
    elif type(value) is Container and output.type is types.TENSOR_LIST:
        ev.spend(len(infos or ()))
        each = result.item if isinstance(result, Several) else AbstractTensor()
        *facts, rest = [
            ev.fact(TensorValue(info, step.outputs[-1], ev.time, storages)) for info in [*(infos or ()), each]
        ]
        value.state = value.state._replace(items=None if infos is None else facts, rest=rest)
        label(ev, value)
    return value


def _write(
    ev: Evaluator, node: Node, step: Operator, plan: Plan, args: list[Any], results: list[object], env: Env
) -> None:
    """Makes later users of whatever an operator changes in place depend on it."""
    assert node.schema is not None
    updated: dict[str, TensorValue] = {}
    for output, declared, result in zip(node.outputs, node.schema.returns, results, strict=False):
        places = [i for i in plan.written if set(declared.aliases) & set(node.schema.arguments[i].aliases)]
        target = args[places[0]] if places else None
        if type(target) is not TensorValue:
            env[output] = make(ev, step, output, result, storages_in([target]), False)
            continue
        info = result if type(result) is AbstractTensor else AbstractTensor()
        wire = ev.wire(output.name or getattr(target.state[1], "name", ""), output.type, info)
        step.outputs.append(wire)
        _overwrite(ev, target, info, wire, plan.may_reshape)
        env[output] = updated[declared.aliases[0]] = target
    if not step.outputs:
        step.outputs.append(ev.wire("", types.TENSOR))
    for storage in storages_in([args[index] for index in plan.written]):
        ev.write(storage, (ev.time + 1, step.outputs[0]))
    now = ev.tick()
    for target in updated.values():
        target.state = (*target.state[:2], now)


def _overwrite(ev: Evaluator, target: TensorValue, info: AbstractTensor, wire: Wire, may_reshape: bool) -> None:
    before = ev.info(target)
    ev.write(target, (info, wire, ev.time))
    if not may_reshape or (before.numel is not None and before.shape == info.shape):
        return
    target.changed = ev.tick()
    for member in ev.living_kin(target):
        ev.write(member, (AbstractTensor(member.state[0].dtype), after(ev.operand(member), [wire]), ev.time))
        member.changed = ev.time
