"""Pure operators whose results hold no tensor: constant folding, and what is left of them when that fails."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN
from jitscope.operators import scalars
from jitscope.partial_eval.domain.facts import DynamicFact
from jitscope.partial_eval.domain.values import CONSTANT_TYPES, Container, Contents, Dynamic, members
from jitscope.partial_eval.handlers import symbolic
from jitscope.sizes import Formula

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.ir.types import Type
    from jitscope.partial_eval.domain.knowledge import Known
    from jitscope.partial_eval.evaluator import Evaluator

_SCALAR_KINDS: Final = frozenset(
    ["int", "float", "complex", "bool", "str", "Scalar", "NoneType", "Device", "Enum", "QScheme"]
)


def is_scalar_type(type_: Type) -> bool:
    """Whether no tensor or object can hide in it."""
    if type_.kind in _SCALAR_KINDS:
        return True
    return type_.kind in ("List", "Optional", "Tuple") and all([is_scalar_type(arg) for arg in type_.args])


def evaluate(node: Node, args: list[object]) -> object:
    return scalars.evaluate(node.schema.name if node.schema else node.kind, node.schema, args)


def is_concrete(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        return all([type(item) in CONSTANT_TYPES or is_concrete(item) for item in members(value)])
    return type(value) in CONSTANT_TYPES


def fold(ev: Evaluator, node: Node, args: list[Any], known: Known) -> object:
    """A pure operator without tensors."""
    try:
        if is_concrete(known.value):
            result = evaluate(node, known.value)
            if isinstance(result, str | list):
                ev.heap.spend(len(result) // 32)
            return scalar(ev, node, args, result, is_state=known.is_state)
        operands = [_symbolic_form(ev, arg, value) for arg, value in zip(args, known.value, strict=True)]
        if any([symbolic.is_symbolic(operand) for operand in operands]):
            result = symbolic.evaluate(ev.sizes, node, operands)
            if result is not UNKNOWN:
                return scalar(ev, node, args, result, is_state=known.is_state)
        followed = [arg for arg in args if type(arg) is Dynamic and arg.cases is not None]
        if len({arg.basis or arg for arg in followed}) == 1 and not known.is_state:
            return _fold_cases(ev, node, args, known.value, followed[0])
    except scalars.NotEvaluable:
        pass
    return scalar(ev, node, args, UNKNOWN)


def _symbolic_form(ev: Evaluator, arg: object, known: object) -> object:
    """Rules take formulas, but not the conditions and ratios that scalar operators also follow."""
    if type(arg) is Container and isinstance(known, list):
        return [_symbolic_form(ev, item, each) for item, each in zip(ev.know.items(arg), known, strict=True)]
    return arg.formula if known is UNKNOWN and isinstance(arg, Dynamic | DynamicFact) else known


def _fold_cases(ev: Evaluator, node: Node, args: list[Any], known: list[object], first: Dynamic) -> object:
    """Works out an operator for each of the few values that its argument can have."""
    cases = []
    for index in range(len(first.cases or ())):
        given = [
            arg.cases[index] if type(arg) is Dynamic and arg.cases else k for arg, k in zip(args, known, strict=True)
        ]
        if not is_concrete(given):
            raise scalars.NotEvaluable
        cases.append(evaluate(node, given))
    if not all([type(case) in CONSTANT_TYPES for case in cases]):
        raise scalars.NotEvaluable
    value = Dynamic(node.outputs[0].type, ev.compute(node, args))
    value.basis, value.cases = first.basis or first, tuple(cases)
    left = ev.know.cases(value)
    return left[0] if left and len(left) == 1 else value


def scalar(ev: Evaluator, node: Node, args: list[Any], result: object, *, is_state: bool = False) -> object:
    """A result that holds no tensor: a constant where it is known, and a node where it is not."""
    type_ = node.outputs[0].type
    if not is_state and is_concrete(result):
        return result if type(result) is int and type_ is types.INT else ev.saved.constant(result, type_)
    source = ev.compute(node, args)
    if type(result) in CONSTANT_TYPES:
        return ev.bind.value(DynamicFact(result), source)
    if not isinstance(result, list) or type_.kind != "List":
        return _partly_known(ev, result, source, is_state)
    if is_state:
        facts = [item if type(item) in CONSTANT_TYPES else DynamicFact(formula=item) for item in result]
        source.storages = ev.heap.allocate()
        container = Container("list", type_, Contents(facts, UNKNOWN, source), ev.heap.time, source.storages)
        container.is_state = True
        return container
    items = [
        item
        if type(item) in CONSTANT_TYPES
        else _partly_known(ev, item, ev.bind.part(source, index, type_.args[0]), False)
        for index, item in enumerate(result)
    ]
    storages = ev.heap.allocate()
    return Container("list", type_, Contents(items, UNKNOWN, None), ev.heap.time, storages)


def _partly_known(ev: Evaluator, result: object, source: Value, is_state: bool) -> object:
    if is_state:
        return ev.bind.value(DynamicFact(result) if isinstance(result, Formula) else UNKNOWN, source)
    return (
        ev.bind.symbolic(result, source)
        if symbolic.is_symbolic(result) and not isinstance(result, list | tuple)
        else ev.bind.unknown(source)
    )
