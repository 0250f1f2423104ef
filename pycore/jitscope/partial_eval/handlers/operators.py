"""Operators on tensors: shape rules, aliasing and writes in place."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, Final

from jitscope.faults import own_fault
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, PackedParams, Several
from jitscope.ir.graph import is_constant
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.operators.rules.constants import with_constant_operand
from jitscope.operators.rules.dtypes import Number
from jitscope.operators.scalars import NotEvaluable
from jitscope.operators.table import overloads
from jitscope.partial_eval.domain.facts import DynamicFact, TensorFact, escape, outline
from jitscope.partial_eval.domain.values import (
    CONSTANT_TYPES,
    Container,
    Contents,
    Dynamic,
    Literal,
    TensorState,
    TensorValue,
    may_alias,
    members,
)
from jitscope.partial_eval.handlers.scalars import evaluate, fold, is_concrete, is_scalar_type, scalar
from jitscope.partial_eval.residual import Cost
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.abstract import Size
    from jitscope.ir.graph import Node, StorageId, Value
    from jitscope.ir.schema import Schema
    from jitscope.ir.types import Type
    from jitscope.operators.rules import Rule
    from jitscope.partial_eval.evaluator import Env, Evaluator


def kinds(names: str) -> frozenset[str]:
    return frozenset([name if "::" in name else f"aten::{name}" for name in names.split()])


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
"""A returned list of up to this many tensors is followed item by item."""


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


def apply(ev: Evaluator, node: Node, args: list[Any], env: Env) -> None:
    if node.is_unknown or node.blocks:
        ev.notes.missing_rules[node.kind] = None
        ev.opaque(node, args, env, f"{node.kind}, which has no rule")
        return
    plan, outputs = _plan(node.kind, node.schema), node.outputs
    known = ev.know.all_known(args)
    flops: Size = 0
    if plan.gradient_flag is not None and args[plan.gradient_flag] is not False:
        ev.modes.has_asked_for_gradients = True
    if plan.rule is not None:
        for index in plan.numbers:
            if known.value[index] is UNKNOWN:
                known.value[index] = _number(node.inputs[index].type)
        results, flops = run_rule(ev, node, plan.rule, args, known.value)
    elif not plan.has_tensors and not plan.written and len(outputs) == 1 and is_scalar_type(outputs[0].type):
        env[outputs[0]] = fold(ev, node, args, known)
        return
    else:
        results = _without_rule(ev, node, plan, args, known.value)
    if len(results) != len(outputs):
        results = [UNKNOWN] * len(outputs)
    if known.is_state:
        results = [AbstractTensor(r.dtype, r.shape) if type(r) is AbstractTensor else r for r in results]

    if len(outputs) == 1:
        result = results[0]
        if type(result) is AbstractTensor:
            if result.shape == () and node.kind in _SIZE_ARITHMETIC and _fold_size(ev, node, args, result, env):
                return
        elif not plan.written and outputs[0].type is not types.NONE and is_scalar_type(outputs[0].type):
            env[outputs[0]] = scalar(ev, node, args, result, is_state=known.is_state)
            return
    if known.is_state:
        results = [
            UNKNOWN if type(result) in CONSTANT_TYPES or isinstance(result, Formula) else result for result in results
        ]

    has_effect = bool(plan.written) or not outputs or outputs[0].type is types.NONE
    operand = ev.materialize.read_only if plan.rule is not None else ev.materialize.operand
    residual = ev.residual.copy(node, [operand(arg) for arg in args], "effect" if has_effect else "operator")
    residual.flops = flops
    if flops is None:
        ev.residual.lack("operators whose input shapes are not known")
    elif flops != 0:
        ev.residual.log.costs.append(Cost(ev.residual.call.path, flops))
    if plan.written:
        _write(ev, residual, plan, args, results, env)
        return
    storages = storages_in([args[index] for index in plan.viewed]) if plan.viewed else ()
    for output, result in zip(outputs, results, strict=True):
        value = env[output] = make(ev, residual, output, result, storages)
        if node.kind in _MAY_RETURN_SELF and type(value) is TensorValue and type(args[0]) is TensorValue:
            may_alias(value, args[0])
            value.is_wildcard = args[0].is_wildcard


def run_rule(ev: Evaluator, node: Node, rule: Rule, args: list[Any], known: list[object]) -> tuple[list[object], Size]:
    ev.sizes.place = (node, ev.residual.call)
    if (
        len(args) > 1
        and type(args[1]) is TensorValue
        and is_constant(node.inputs[1])
        and not ev.residual.call.function.has_recorded_shapes
    ):
        known = with_constant_operand(rule.schema, known)
    if ev.modes.autocast is not None and not rule.schema.is_mutating:
        from jitscope.operators.rules.autocast import autocast_arguments, script_arguments

        function = ev.residual.call.function
        if function.has_recorded_shapes or function.is_dynamically_typed:
            known = autocast_arguments(node.kind, known, "cpu", ev.modes.autocast)
        else:
            known = script_arguments(node.kind, known, ev.modes.autocast)
    try:
        return rule(known, ev.sizes)
    except RejectedError as error:
        if not ev.know.path.is_later_call:
            raise ev.reject(node, args, str(error)) from None
    except Exception as error:
        ev.warn(own_fault(error, f"The results of {node.kind} are unknown"))
    return [], None if rule.entry.has_cost else 0


def _number(type_: Type) -> object:
    """An unknown number whose type still tells the dtype of a result."""
    dtype = {"int": "int64", "float": "float64", "bool": "bool"}.get(type_.kind)
    return UNKNOWN if dtype is None else Number(dtype, ())


def _without_rule(ev: Evaluator, node: Node, plan: Plan, args: list[Any], known: list[object]) -> list[object]:
    outputs = node.outputs
    if not plan.has_tensors and not plan.written and len(outputs) > 1 and is_concrete(known):
        try:
            results = evaluate(node, known)
            return list(results) if isinstance(results, tuple) else []
        except NotEvaluable:
            pass
    if any([not is_scalar_type(output.type) for output in outputs]):
        ev.notes.missing_rules[node.kind] = None
        ev.residual.lack(f"{node.kind}, which has no rule")
        for arg in args if plan.viewed or not plan.has_tensors else ():
            escape(ev.know.fact(arg, is_stored=True))
    for index in plan.written:
        escape(ev.know.fact(args[index]))
    return []


def _fold_size(ev: Evaluator, node: Node, args: list[Any], result: AbstractTensor, env: Env) -> bool:
    """Treats arithmetic on sizes that a trace keeps in tensors as it treats that on numbers."""
    tensors = [arg for arg in args if type(arg) is TensorValue]
    if not all([tensor.is_size for tensor in tensors]):
        return False
    is_in_place = node.kind.endswith("_")
    if is_in_place and (not tensors or tensors[0].is_shared or tensors[0].born < max(1, ev.residual.log.region)):
        return False
    if is_in_place:
        storages = tensors[0].storages
    else:
        storages = storages_in(tensors[:1]) if node.kind in ("aten::to", "aten::detach") else ev.heap.allocate()
    source: Value | Literal
    if result.values is not None and type(result.values[0]) in (bool, int, float):
        source = Literal(result.values[0], result.dtype)
    else:
        schema = _out_of_place(node.schema) if is_in_place else node.schema
        if schema is None:
            return False
        source = ev.compute(node, args)
        source.known, source.storages = result, storages
        if is_in_place and source.node is not None:
            source.node.kind, source.node.schema = schema.name, schema
    if is_in_place:
        ev.heap.write(tensors[0], TensorState(result, source, source))
        env[node.outputs[0]] = tensors[0]
    else:
        made = env[node.outputs[0]] = TensorValue(result, source, ev.heap.time, storages)
        made.is_size, made.is_shared = True, node.kind in ("aten::to", "aten::detach")
    return True


def _out_of_place(schema: Schema | None) -> Schema | None:
    if schema is None:
        return None
    wanted = [argument.type for argument in schema.arguments]
    return next((s for s in overloads(schema.name[:-1]) if [a.type for a in s.arguments] == wanted), None)


def storages_in(values: list[Any]) -> tuple[StorageId, ...]:
    """Those of the tensors among the values, which an operator is about to view or write."""
    found: tuple[StorageId, ...] = ()
    for value in values:
        if type(value) is TensorValue:
            value.is_shared = True
            found += value.storages
        elif type(value) is TensorFact:
            found += value.storages
        elif type(value) is Container:
            items, rest, _ = value.state
            found += storages_in([rest] if items is None else members(items))
    return found


def make(ev: Evaluator, residual: Node, declared: Value, result: object, storages: tuple[StorageId, ...]) -> object:
    """Gives an operator one more output, which is a view of `storages` if there are any."""
    name = declared.name or residual.kind.partition("::")[2]
    if type(result) is AbstractTensor:
        tensor = ev.bind.tensor(result, residual.add_output(declared.type, name), storages)
        tensor.is_shared = bool(storages)
        return tensor
    infos = result if isinstance(result, list) and all([type(item) is AbstractTensor for item in result]) else None
    if infos and len(infos) <= _MOST_SPREAD and not residual.writes:
        whole = residual.add_output(declared.type, name)
        whole.known = infos
        items = [ev.bind.tensor(info, ev.bind.part(whole, i, types.TENSOR), storages) for i, info in enumerate(infos)]
        for index, item in enumerate(items):
            item.is_shared = True
            ev.materialize.operand(item).name = f"{name}[{index}]"
        identity = ev.heap.allocate()
        return Container("list", declared.type, Contents(items, UNKNOWN, None), ev.heap.time, identity)
    fact = DynamicFact(formula=result) if isinstance(result, Formula) else result
    value = ev.output(
        residual, declared, fact if isinstance(fact, DynamicFact) or type(fact) in CONSTANT_TYPES else UNKNOWN
    )
    source = residual.outputs[-1]
    if type(value) is TensorValue and storages:
        value.storages = source.storages = storages
        value.is_shared = True
    elif type(value) is Dynamic and isinstance(result, PackedParams):
        value.packed = result
    elif type(value) is Container and declared.type is types.TENSOR_LIST:
        ev.heap.spend(len(infos or ()))
        each = result.item if isinstance(result, Several) else AbstractTensor()
        *facts, rest = [
            ev.know.fact(TensorValue(info, source, ev.heap.time, storages or ev.heap.allocate()))
            for info in [*(infos or ()), each]
        ]
        value.state = Contents(None if infos is None else facts, rest, source)
        source.known = outline(ev.know.fact(value))
    return value


def _write(ev: Evaluator, residual: Node, plan: Plan, args: list[Any], results: list[object], env: Env) -> None:
    """Records what an operator changes in place."""
    node, schema = residual.template, residual.schema
    assert node is not None and schema is not None
    written = [args[index] for index in plan.written]
    residual.writes = storages_in(written) + tuple(
        [s for arg in written if type(arg) is Container for s in arg.storages]
    )
    for output, declared, result in zip(node.outputs, schema.returns, results, strict=False):
        places = [i for i in plan.written if set(declared.aliases) & set(schema.arguments[i].aliases)]
        target = args[places[0]] if places else None
        if type(target) is not TensorValue:
            env[output] = make(ev, residual, output, result, storages_in([target]))
            continue
        before = residual.inputs[places[0]]
        source = residual.add_output(output.type, output.name or ("" if before.saved else before.name))
        info = source.known = result if type(result) is AbstractTensor else AbstractTensor()
        source.storages = target.storages
        _overwrite(ev, target, info, source, plan.may_reshape)
        env[output] = target
    ev.heap.tick()


def _overwrite(ev: Evaluator, target: TensorValue, info: AbstractTensor, source: Value, may_reshape: bool) -> None:
    before = ev.know.info(target)
    ev.heap.write(target, TensorState(info, source, target.state.definition))
    target.is_size = False
    if not may_reshape or (before.numel is not None and before.shape == info.shape):
        return
    target.changed = ev.heap.tick()
    for alias in ev.heap.live_aliases(target):
        ev.heap.write(alias, alias.state._replace(info=AbstractTensor(alias.state.info.dtype)))
        alias.changed = ev.heap.time
