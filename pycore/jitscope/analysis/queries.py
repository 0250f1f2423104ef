"""Constants, casts, and the questions that code asks about a value or about the state of PyTorch."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from jitscope.analysis.evaluator import Env, Evaluator, Handler
from jitscope.analysis.facts import DynamicFact
from jitscope.analysis.graph import Guard
from jitscope.analysis.operands import UNSET, Constant, Weight
from jitscope.analysis.operators import fold, kinds, make, scalar, storages_in
from jitscope.analysis.state import type_of
from jitscope.analysis.values import (
    Container,
    Dynamic,
    Saved,
    TensorValue,
)
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Several
from jitscope.ir.subtyping import alternatives, can_be_none, is_subtype
from jitscope.operators.rules import RejectedError, find_rule

if TYPE_CHECKING:
    from jitscope.ir.graph import Node


_CHECKS: Final = kinds(
    "_assert_async _assert_scalar _assert_tensor_metadata sym_constrain_range sym_constrain_range_for_size"
)


def load_constant(ev: Evaluator, node: Node, env: Env) -> None:
    output = node.outputs[0]
    env[output] = ev.saved.load(node.attributes.get("value"), output.type, "", "constant")


def uninitialized(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = UNSET


def cast(ev: Evaluator, node: Node, env: Env) -> None:
    value, output = env[node.inputs[0]], node.outputs[0]
    if value is None and node.kind == "aten::_unwrap_optional":
        raise ev.reject(node, [value], "needs a value, got None")
    if value is None and not can_be_none(output.type) and output.type not in (types.NONE, types.ANY):
        value = UNSET  # Only code that cannot run casts None to something else.
    elif type(value) is Dynamic and value.type is not output.type and value.choice is None:
        cases = ev.cases(value)
        is_optional = value.type.kind == "Optional" and not can_be_none(output.type)
        if is_optional and value.inner is not UNKNOWN and value.inner is not UNSET:
            value = ev.value(value.inner, output.type, value.source)
        elif is_optional and cases is not None and len(left := [case for case in cases if case is not None]) == 1:
            value = left[0]
        else:
            fact = DynamicFact(value.now, None, value.inner, value.packed)
            optional, value = value, ev.value(fact, output.type, value.source)
            if is_optional and type(value) is not Dynamic:
                optional.inner = ev.fact(value)  # Each later cast must give the same object.
    env[output] = value


def _may_be_none(value: Any) -> bool | None:
    """True or False if it is certain."""
    if type(value) is Dynamic and (can_be_none(value.type) or value.type in (types.ANY, types.UNKNOWN)):
        return None
    return value is None


def _is_identical(a: Any, b: Any) -> bool | None:
    if a is None or b is None:
        return _may_be_none(b if a is None else a)
    if type(a) is TensorValue and type(b) is TensorValue:
        are_related = a.family is not None and a.family is b.family
        return True if a is b else None if are_related or (a.is_foreign and b.is_foreign) else False
    if type(a) in (Container, Saved) and a is b:
        return True
    return False if type(a) is Saved and type(b) is Saved else None


def compare_identity(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    is_same = _is_identical(*args)
    if is_same is None:
        ev.has_seen_state = False
        env[node.outputs[0]] = fold(ev, node, args, [ev.plain(arg) for arg in args])
    else:
        env[node.outputs[0]] = is_same == (node.kind == "aten::__is__")


def is_instance(ev: Evaluator, node: Node, env: Env) -> None:
    value, wanted = env[node.inputs[0]], node.attributes["types"]
    actual = type_of(value)
    if actual is None and type(value) is Dynamic and value.type.kind in ("Optional", "Union"):
        options = [option for option in alternatives([value.type]) if "Any" not in option.text]
        options = options if len(options) == len(alternatives([value.type])) else []
    else:
        options = [] if actual is None else [actual]
    answers = {any([is_subtype(option, type_) for type_ in wanted]) for option in options}
    is_open = len(answers) != 1 or (types.NUMBER in options)
    env[node.outputs[0]] = scalar(ev, node, [value], UNKNOWN if is_open else answers.pop(), False)


def enum_part(ev: Evaluator, node: Node, env: Env) -> None:
    member = env[node.inputs[0]]
    part = getattr(member, "name" if node.kind == "prim::EnumName" else "value", UNKNOWN)
    env[node.outputs[0]] = scalar(ev, node, [member], part, False)


def requires_grad(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    source = ev.operand(tensor)
    known = getattr(source.value, "requires_grad", UNKNOWN) if isinstance(source, Weight) else UNKNOWN
    # Inputs are plain tensors, so a gradient can start only at a weight or where the code asks for one.
    has_plain_inputs = ev.is_first_call or ev.activation.function.qualified_name.startswith("__torch__.torch.nn.")
    if known is UNKNOWN and has_plain_inputs and not (ev.has_asked_for_gradients or ev.saved.has_gradients):
        known = False
    env[node.outputs[0]] = scalar(ev, node, [tensor], known, False)


def get_grad_mode(ev: Evaluator, node: Node, env: Env) -> None:
    mode = ev.change(ev.is_grad_enabled).fact
    env[node.outputs[0]] = scalar(ev, node, [], mode if isinstance(mode, bool) else UNKNOWN, False)


def set_grad_mode(ev: Evaluator, node: Node, env: Env) -> None:
    ev.write(ev.is_grad_enabled, (env[node.inputs[0]], True))


def never(ev: Evaluator, node: Node, env: Env) -> None:
    env[node.outputs[0]] = False


def check(ev: Evaluator, node: Node, env: Env) -> None:
    args = [env[value] for value in node.inputs]
    message = next((arg for arg in args if type(arg) is str), node.kind)
    is_assertion = node.kind in ("aten::_assert_async", "aten::_assert_scalar")
    if is_assertion and args[0] is False:
        raise ev.reject(node, args, f"fails a check: {message}")
    if is_assertion and args[0] is not True:
        ev.log.guards.append(Guard(node, ev.activation, "raise", message, ev.operand(args[0]), False))
    env.update([(output, None) for output in node.outputs])


def constant_chunk(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    args = [tensor, node.attributes["chunks"], node.attributes["dim"]]
    rule = find_rule(node.kind, None)
    assert rule is not None
    try:
        parts = rule([ev.plain(arg) for arg in args])[0][0]
    except RejectedError as error:
        raise ev.reject(node, args, str(error)) from None
    if not isinstance(parts, list) or len(parts) != len(node.outputs):
        parts = [parts.item if isinstance(parts, Several) else UNKNOWN] * len(node.outputs)
    step = ev.emit(node, args)
    for output, part in zip(node.outputs, parts, strict=True):
        env[output] = make(ev, step, output, part, storages_in([tensor]), False)


def size(ev: Evaluator, node: Node, env: Env) -> None:
    """This and the next two are half of the nodes of a traced transformer, so their common case skips the rules."""
    tensor, axis = env[node.inputs[0]], env[node.inputs[-1]]
    if type(axis) is int and type(tensor) is TensorValue and not tensor.is_state:
        shape = tensor.state[0].shape
        if shape and -len(shape) <= axis < len(shape) and shape[axis] is not None:
            env[node.outputs[0]] = shape[axis]
            return
    ev.default(ev, node, env)


def number_to_tensor(ev: Evaluator, node: Node, env: Env) -> None:
    number = env[node.inputs[0]]
    if type(number) is int:
        env[node.outputs[0]] = TensorValue(AbstractTensor("int64", (), (number,)), Constant(number, "int64"), ev.time)
    else:
        ev.default(ev, node, env)


def to_int(ev: Evaluator, node: Node, env: Env) -> None:
    tensor = env[node.inputs[0]]
    values = tensor.state[0].values if type(tensor) is TensorValue and not tensor.is_state else None
    if values is not None and len(values) == 1 and type(values[0]) is int:
        env[node.outputs[0]] = values[0]
    else:
        ev.default(ev, node, env)


HANDLERS: dict[str, Handler] = {
    "aten::size": size,
    "prim::NumToTensor": number_to_tensor,
    "aten::Int": to_int,
    "prim::Constant": load_constant,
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
    "aten::is_grad_enabled": get_grad_mode,
    "aten::set_grad_enabled": set_grad_mode,
    "aten::is_autocast_enabled": never,
    "aten::is_autocast_cpu_enabled": never,
    **dict.fromkeys(_CHECKS, check),
}
