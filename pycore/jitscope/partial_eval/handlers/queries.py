"""Constants, casts, and the questions that code asks about a value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from jitscope.dtypes import BY_NAME, BY_NUMBER
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Several
from jitscope.ir.subtyping import alternatives, can_be_none, is_subtype
from jitscope.ir.values import type_of
from jitscope.operators.rules import RejectedError, find_rule
from jitscope.partial_eval.assumptions import condition_of
from jitscope.partial_eval.domain.facts import DynamicFact
from jitscope.partial_eval.domain.values import (
    UNSET,
    Container,
    Dynamic,
    Literal,
    SavedObject,
    TensorValue,
    TupleValue,
)
from jitscope.partial_eval.handlers.operators import kinds, make, storages_in
from jitscope.partial_eval.handlers.scalars import fold, scalar
from jitscope.partial_eval.residual import awaited

if TYPE_CHECKING:
    from jitscope.ir.graph import Node, Value
    from jitscope.partial_eval.evaluator import Env, Evaluator, Handler

_CHECKS: Final = kinds(
    "_assert_async _assert_scalar _assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size"
)


def load_constant(ev: Evaluator, node: Node, env: Env) -> None:
    output = node.outputs[0]
    env[output] = ev.saved.constant(node.attributes.get("value"), output.type)


def uninitialized(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = UNSET


def cast(ev: Evaluator, node: Node, env: Env) -> None:
    value, output = env[node.inputs[0]], node.outputs[0]
    if value is None and node.kind == "aten::_unwrap_optional":
        raise ev.reject(node, [value], "needs a value, got None")
    if value is None and not can_be_none(output.type) and output.type not in (types.NONE, types.ANY):
        value = UNSET  # Only code that cannot run casts None to something else.
    elif type(value) is Dynamic and value.type is not output.type and value.choice is None:
        cases = ev.know.cases(value)
        is_optional = value.type.kind == "Optional" and not can_be_none(output.type)
        if is_optional and value.inner is not UNKNOWN and value.inner is not UNSET:
            value = ev.bind.value(value.inner, _recast(ev, value, output))
        elif is_optional and cases is not None and len(left := [case for case in cases if case is not None]) == 1:
            value = left[0]
        else:
            fact = DynamicFact(value.first_call, None, value.inner, value.packed, value.formula)
            optional, value = value, ev.bind.value(fact, _recast(ev, value, output))
            if is_optional and type(value) is not Dynamic:
                optional.inner = ev.know.fact(value)  # Each later cast must give the same object.
    env[output] = value


def _recast(ev: Evaluator, value: Dynamic, declared: Value) -> Value:
    return ev.residual.synthesize("prim::unchecked_cast", [value.source]).add_output(
        awaited(declared.type), value.source.name
    )


def _may_be_none(value: object) -> bool | None:
    """True or False if it is certain."""
    if type(value) is Dynamic and (can_be_none(value.type) or value.type in (types.ANY, types.UNKNOWN)):
        return None
    return value is None


def _is_identical(a: object, b: object) -> bool | None:
    if a is None or b is None:
        return _may_be_none(b if a is None else a)
    if type(a) is TensorValue and type(b) is TensorValue:
        are_related = a.aliases is not None and a.aliases is b.aliases
        return True if a is b else None if are_related or (a.is_wildcard and b.is_wildcard) else False
    if type(a) in (Container, SavedObject) and a is b:
        return True
    return False if type(a) is SavedObject and type(b) is SavedObject else None


def compare_identity(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    is_same = _is_identical(*args)
    if is_same is None:
        env[node.outputs[0]] = fold(ev, node, args, ev.know.all_known(args))
    else:
        env[node.outputs[0]] = is_same == (node.kind == "aten::__is__")


def _runtime_type(value: object) -> types.Type | None:
    if isinstance(value, TensorValue):
        return types.TENSOR
    if isinstance(value, SavedObject):
        return value.instance.type
    if isinstance(value, Dynamic | Container | TupleValue):
        is_open = any([word in value.type.text for word in ("Any", "Unknown")])
        return None if is_open or value.type.kind in ("Optional", "Union", "Scalar", "Interface") else value.type
    return None if value is UNSET else type_of(value)


def is_instance(ev: Evaluator, node: Node, env: Env) -> None:
    value, wanted = env[node.inputs[0]], node.attributes["types"]
    actual = _runtime_type(value)
    if actual is None and type(value) is Dynamic and value.type.kind in ("Optional", "Union"):
        options = [option for option in alternatives([value.type]) if "Any" not in option.text]
        options = options if len(options) == len(alternatives([value.type])) else []
    else:
        options = [] if actual is None else [actual]
    answers = {any([is_subtype(option, type_) for type_ in wanted]) for option in options}
    is_open = len(answers) != 1 or (types.NUMBER in options)
    env[node.outputs[0]] = scalar(ev, node, [value], UNKNOWN if is_open else answers.pop())


def enum_part(ev: Evaluator, node: Node, env: Env) -> None:
    member = env[node.inputs[0]]
    part = getattr(member, "name" if node.kind == "prim::EnumName" else "value", UNKNOWN)
    env[node.outputs[0]] = scalar(ev, node, [member], part)


def requires_grad(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    saved = ev.materialize.operand(tensor).saved
    known = UNKNOWN if saved is None else getattr(saved.value, "requires_grad", UNKNOWN)
    # Inputs are plain tensors, so a gradient can start only at a weight or where the code asks for one.
    has_plain_inputs = ev.know.path.is_first_call or ev.residual.call.function.qualified_name.startswith(
        "__torch__.torch.nn."
    )
    if known is UNKNOWN and has_plain_inputs and not (ev.modes.has_asked_for_gradients or ev.saved.has_gradients):
        known = False
    env[node.outputs[0]] = scalar(ev, node, [tensor], known)


def check(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    message = next((arg for arg in args if type(arg) is str), node.kind)
    is_assertion = node.kind in ("aten::_assert_async", "aten::_assert_scalar")
    ev.sizes.place, condition = (node, ev.residual.call), condition_of(args[0])
    if is_assertion and (
        args[0] is False or (condition is not None and not ev.sizes.require(condition, f"checks: {message}"))
    ):
        raise ev.reject(node, args, f"fails a check: {message}")
    if node.kind == "aten::_assert_tensor_metadata" and type(args[0]) is TensorValue and len(args) > 3:
        found, number = ev.know.info(args[0]).dtype, args[3]
        if (
            found in BY_NAME
            and type(number) is int
            and number in range(len(BY_NUMBER))
            and BY_NAME[found].number != number
        ):
            raise ev.reject(node, args, f"expects {BY_NUMBER[number].name}, as when it was exported, got {found}")
    if is_assertion and args[0] is not True:
        ev.emit(node, args, "guard")
    env.update([(output, None) for output in node.outputs])


def constant_chunk(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    settings = [node.attributes["chunks"], node.attributes["dim"]]
    rule = find_rule(node.kind, None)
    assert rule is not None
    try:
        parts = rule([ev.know.known(tensor).value, *settings], ev.sizes)[0][0]
    except RejectedError as error:
        raise ev.reject(node, [tensor], str(error)) from None
    if not isinstance(parts, list) or len(parts) != len(node.outputs):
        parts = [parts.item if isinstance(parts, Several) else UNKNOWN] * len(node.outputs)
    residual = ev.emit(node, [tensor])
    for output, part in zip(node.outputs, parts, strict=True):
        env[output] = make(ev, residual, output, part, storages_in([tensor]))


def size(ev: Evaluator, node: Node, env: Env) -> None:
    """This and the next two are half of the nodes of a traced transformer, so their common case skips the rules."""
    tensor, axis = env[node.inputs[0]], env[node.inputs[-1]]
    if type(axis) is int and type(tensor) is TensorValue and not tensor.is_state:
        shape = tensor.state.info.shape
        if shape and -len(shape) <= axis < len(shape) and type(shape[axis]) is int:
            env[node.outputs[0]] = shape[axis]
            return
    ev.handlers.default(ev, node, env)


def number_to_tensor(ev: Evaluator, node: Node, env: Env) -> None:
    number = env[node.inputs[0]]
    if type(number) is int:
        info, storages = AbstractTensor("int64", (), (number,)), ev.heap.allocate()
        env[node.outputs[0]] = TensorValue(info, Literal(number, "int64"), ev.heap.time, storages)
    else:
        ev.handlers.default(ev, node, env)


def to_int(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    values = tensor.state.info.values if type(tensor) is TensorValue and not tensor.is_state else None
    if values is not None and len(values) == 1 and type(values[0]) is int:
        env[node.outputs[0]] = values[0]
    else:
        ev.handlers.default(ev, node, env)


HANDLERS: dict[str, Handler] = {
    "aten::size": size,
    "prim::NumToTensor": number_to_tensor,
    "aten::Int": to_int,
    "prim::Constant": load_constant,
    "prim::ConstantMKLDNNTensor": load_constant,
    "prim::Uninitialized": uninitialized,
    "prim::unchecked_cast": cast,
    "prim::unchecked_unwrap_optional": cast,
    "aten::_unwrap_optional": cast,
    "aten::__is__": compare_identity,
    "aten::__isnot__": compare_identity,
    "prim::isinstance": is_instance,
    "prim::EnumName": enum_part,
    "prim::EnumValue": enum_part,
    "prim::requires_grad": requires_grad,
    "prim::ConstantChunk": constant_chunk,
    **dict.fromkeys(_CHECKS, check),
}
