"""Operators, comparisons and truth."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from typing import Final

from jitscope.ir import types as t
from jitscope.readers.eager.python import calls, containers, text
from jitscope.readers.eager.python.machine import MOST_INTEGER_BITS, LimitError, Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    NUMBERS,
    SCALARS,
    Bound,
    Class,
    ElementType,
    Object,
    Opaque,
    Term,
    Traced,
    has_spread,
    is_tensor,
    plain,
)
from jitscope.readers.eager.tracing import numbers, operators

_BINARY: Final[dict[type, tuple[str, Callable[[Term, Term], Term]]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
    ast.Div: ("truediv", operator.truediv),
    ast.FloorDiv: ("floordiv", operator.floordiv),
    ast.Mod: ("mod", operator.mod),
    ast.Pow: ("pow", operator.pow),
    ast.MatMult: ("matmul", operator.matmul),
    ast.LShift: ("lshift", operator.lshift),
    ast.RShift: ("rshift", operator.rshift),
    ast.BitAnd: ("and", operator.and_),
    ast.BitOr: ("or", operator.or_),
    ast.BitXor: ("xor", operator.xor),
}
_ORDERS: Final[dict[type, tuple[str, Callable[[Term, Term], Term]]]] = {
    ast.Lt: ("lt", operator.lt),
    ast.LtE: ("le", operator.le),
    ast.Gt: ("gt", operator.gt),
    ast.GtE: ("ge", operator.ge),
}
_UNARY: Final[dict[type, tuple[str, Callable[[Term], Term]]]] = {
    ast.USub: ("neg", operator.neg),
    ast.UAdd: ("positive", operator.pos),
    ast.Invert: ("bitwise_not", operator.invert),
}


def binary(vm: Machine, op: type, left: Term, right: Term) -> Term:
    name, apply = _BINARY[op]
    kinds = (type(left), type(right))
    if kinds[0] in NUMBERS and kinds[1] in NUMBERS:
        is_huge = kinds[1] is int and kinds[0] in (int, bool) and right > MOST_INTEGER_BITS
        if is_huge and ((op is ast.Pow and abs(left) > 1) or op is ast.LShift):
            raise _too_large(vm)
        return bounded(vm, vm.host(apply, left, right))
    if Opaque in kinds:
        return operators.call_unknown(vm, left if kinds[0] is Opaque else right, [left, right], {})
    for owner, method, other in ((left, f"__{name}__", right), (right, f"__r{name}__", left)):
        if (result := calls.special(vm, owner, method, other)) is not MISSING:
            return result
    left, right = plain(left), plain(right)
    if op is ast.Mod and type(left) is str:
        return text.percent(vm, left, right)
    if op is ast.Mult and type(right) in (list, tuple, str):
        left, right = right, left
    if type(left) is not Traced and type(left) not in NUMBERS and not is_tensor(right):
        return _of_containers(vm, op, left, right)
    if Traced in (type(left), type(right)):
        return numbers.binary(vm, name, left, right)
    if type(right) in NUMBERS:
        return binary(vm, op, left, right)
    raise _mismatch(vm, name, left, right)


def _too_large(vm: Machine) -> LimitError:
    return LimitError(f"a number is longer than the limit of {MOST_INTEGER_BITS:,} bits", vm.span())


def bounded(vm: Machine, number: Term) -> Term:
    if type(number) is int and number.bit_length() > MOST_INTEGER_BITS:
        raise _too_large(vm)
    return number


def _mismatch(vm: Machine, name: str, left: Term, right: Term) -> Exception:
    return vm.error("TypeError", f"cannot apply '{name}' to {text.type_name(left)} and {text.type_name(right)}")


def _of_containers(vm: Machine, op: type, left: Term, right: Term) -> Term:
    kind = type(left)
    if op is ast.Mult and kind in (list, tuple, str):
        if type(right) is Traced and kind is not str:
            return vm.new(kind(numbers.repeated(vm, left, right)))
        count = containers.integer(vm, right)
        vm.spend(len(left) * max(count, 0) // (8 if kind is str else 1))
        return vm.new(vm.host(operator.mul, left, count))
    is_set_algebra = kind is set and op in (ast.BitOr, ast.BitAnd, ast.Sub, ast.BitXor)
    is_joined = (op is ast.Add and kind in (list, tuple, str)) or (op is ast.BitOr and kind is dict)
    if (is_joined or is_set_algebra) and type(right) is kind:
        vm.spend((len(left) + len(right)) // (8 if kind is str else 1))
        return vm.new(_BINARY[op][1](left, right))
    if op is ast.BitOr and (kind in (Class, tuple) or left is None) and (type(right) is Class or right is None):
        return tuple([vm.builtin("NoneType") if side is None else side for side in (left, right)])
    raise _mismatch(vm, _BINARY[op][0], left, right)


def in_place(vm: Machine, op: type, left: Term, right: Term) -> Term:
    name = _BINARY[op][0]
    if is_tensor(left):
        return numbers.in_place(vm, name, left, right)
    if type(left) is list and op is ast.Add:
        calls.method(vm, left, "extend", right)
        return left
    result = calls.special(vm, left, f"__i{name}__", right)
    return binary(vm, op, left, right) if result is MISSING else result


def unary(vm: Machine, op: type, operand: Term) -> Term:
    if op is ast.Not:
        return negate(vm, truth(vm, operand))
    name, apply = _UNARY[op]
    if type(operand) is Traced:
        return operand if op is ast.UAdd else operators.apply(vm, f"aten::{name}", [operand])
    if type(operand) not in NUMBERS and type(operand) is not Opaque:
        raise vm.error("TypeError", f"cannot apply '{name}' to {text.type_name(operand)}")
    return operand if type(operand) is Opaque else vm.host(apply, operand)


def truth(vm: Machine, value: Term) -> bool | Traced:
    kind = type(value)
    if kind is bool:
        return bool(value)
    if kind is Traced:
        return numbers.truth(vm, value)
    if kind is Opaque:
        raise vm.unsupported(f"this depends on {value.name}, whose package is not read")
    if kind is Object:
        for name in ("__bool__", "__len__"):
            if (answer := calls.special(vm, value, name)) is not MISSING:
                return truth(vm, answer) if type(answer) is not Object else True
        value = plain(value)
    if type(value) in (list, tuple) and len(value) < 64 and has_spread(value):
        return truth(vm, containers.length(vm, value))
    return bool(value)


def decide(vm: Machine, value: Term) -> bool:
    """The truth of a value, where no branch can stand for both answers."""
    answer = truth(vm, value)
    if not isinstance(answer, bool):
        raise vm.unsupported("this depends on a value that is known only when the model runs")
    return answer


def negate(vm: Machine, holds: bool | Traced) -> Term:
    return not holds if type(holds) is bool else operators.apply(vm, "aten::__not__", [holds])


def both(vm: Machine, first: Term, second: Term) -> Term:
    if first is False or second is False:
        return False
    return (
        second if first is True else first if second is True else operators.apply(vm, "aten::__and__", [first, second])
    )


def either(vm: Machine, first: Term, second: Term) -> Term:
    if first is True or second is True:
        return True
    return (
        second if first is False else first if second is False else operators.apply(vm, "aten::__or__", [first, second])
    )


def compare(vm: Machine, op: type, left: Term, right: Term, depth: int = 0) -> Term:
    if op in (ast.Is, ast.IsNot, ast.In, ast.NotIn):
        holds = _identical(vm, left, right) if op in (ast.Is, ast.IsNot) else containers.contains(vm, right, left)
        return holds if op in (ast.Is, ast.In) else negate(vm, holds)
    if op is ast.NotEq and type(left) is Traced and (type(right) is Traced or type(right) in NUMBERS):
        return numbers.compare(vm, "ne", left, right)
    if op in (ast.Eq, ast.NotEq):
        holds = equal(vm, left, right)
        return holds if op is ast.Eq else unary(vm, ast.Invert if is_tensor(holds) else ast.Not, holds)
    name, apply = _ORDERS[op]
    if (result := calls.special(vm, left, f"__{name}__", right)) is not MISSING:
        return result
    left, right = plain(left), plain(right)
    kinds = {type(left), type(right)}
    if Opaque in kinds:
        return left if type(left) is Opaque else right
    if Traced in kinds:
        return numbers.compare(vm, name, left, right)
    if kinds in ({list}, {tuple}):
        depth = vm.descend(depth)
        for a, b in zip(containers.items(vm, left), containers.items(vm, right), strict=False):
            if not decide(vm, equal(vm, a, b, depth)):
                return compare(vm, op, a, b, depth)
        return apply(len(left), len(right))
    if not kinds <= SCALARS and kinds != {set}:
        raise _mismatch(vm, name, left, right)
    vm.spend(len(left) // 8 if type(left) in (str, set) else 0)
    return vm.host(apply, left, right)


def _identical(vm: Machine, left: Term, right: Term) -> Term:
    if right is None and type(left) is Traced and left.type.kind == "Optional":
        return numbers.is_none(vm, left)
    return left is right or (type(left) is type(right) and type(left) in (int, ElementType) and left == right)


def equal(vm: Machine, left: Term, right: Term, depth: int = 0) -> Term:
    depth = vm.descend(depth)
    if (result := calls.special(vm, left, "__eq__", right)) is not MISSING:
        return result
    left, right = plain(left), plain(right)
    kind, kinds = type(left), (type(left), type(right))
    if Opaque in kinds:
        unknown = left if kind is Opaque else right
        return unknown if unknown.is_result or kinds[0] is not kinds[1] else left.name == right.name
    if Traced in kinds:
        traced, other = (left, right) if kind is Traced else (right, left)
        if other is None:
            return _identical(vm, traced, None)
        if traced.type is t.DEVICE:
            return True  # Everything is taken to lie on one device.
        is_comparable = type(other) in (Traced, ElementType, *NUMBERS) or (type(other) is str and traced.type is t.STR)
        return is_comparable and numbers.compare(vm, "eq", traced, other)
    if kind in (list, tuple) and kinds[1] is kind:
        if has_spread(left) or has_spread(right):
            return numbers.compare(vm, "eq", list(left), list(right))
        pairs = list(zip(left, right, strict=True)) if len(left) == len(right) else None
    elif isinstance(left, dict) and isinstance(right, dict):
        pairs = [(item, right[key]) for key, item in left.items()] if left.keys() == right.keys() else None
    elif kind is Bound and kinds[1] is Bound:
        return left.function is right.function and left.receiver is right.receiver
    elif kind is slice and kinds[1] is slice:
        pairs = [(left.start, right.start), (left.stop, right.stop), (left.step, right.step)]
    else:
        vm.spend(len(left) // 8 if kind in (str, set) else 0)
        return bool(left == right)
    holds: Term = pairs is not None
    for a, b in pairs or ():
        holds = both(vm, holds, a is b or truth(vm, equal(vm, a, b, depth)))
        if holds is False:
            break
    return holds
