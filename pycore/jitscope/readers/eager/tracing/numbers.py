"""Python's operators, where an operand is a tensor or a number that only the real run knows."""

from __future__ import annotations

from typing import Final

from jitscope.ir import types as t
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import NUMBERS, Spread, Term, Traced, is_tensor
from jitscope.readers.eager.tracing import control, operators
from jitscope.readers.eager.tracing.trace import tracing

_OPERATORS: Final = {
    "truediv": "div",
    "mod": "remainder",
    **{n: f"__{n}__" for n in ("and", "or", "xor", "lshift", "rshift")},
}
_MIRRORED: Final = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
_FUNCTIONS: Final = {"int": "Int", "float": "Float", "trunc": "Int"}


def elements(tensor: Traced) -> list[Term] | None:
    """The values of a small tensor that was made while the model was built, if they are known."""
    values = tensor.numbers if tensor.numbers is not None else tensor.info.values
    is_known = tensor.value is None and values is not None and all([type(value) in NUMBERS for value in values])
    return list(values or ()) if is_known else None


def known(vm: Machine, value: Term) -> Term:
    """The number in a tensor of one known element, or else the value as it is."""
    values = elements(value) if is_tensor(value) else None
    return values[0] if values is not None and len(values) == 1 else value


def binary(vm: Machine, name: str, left: Term, right: Term) -> Term:
    def run(operator: str, *args: Term) -> Term:
        return operators.apply(vm, f"aten::{operator}", list(args))

    operator = _OPERATORS.get(name, name)
    if not is_tensor(left) and not is_tensor(right):
        if name == "pow" and type(left) is Traced and left.type is t.INT and type(right) is int and right >= 0:
            # TorchScript's power of two ints is a float.
            return run("mul", left, left) if right == 2 else run("Int", run("pow", left, right))
        if name == "pow" and type(left) is int and type(right) is Traced and _is_count(right):
            control.assume(vm, run("ge", right, 0), "a negative power of an int")
            return run("Int", run("pow", left, right))
        return run(operator, left, right)
    if name == "floordiv":
        return run("floor_divide", left if is_tensor(left) else run("tensor", left), right)
    if is_tensor(left) or name in ("pow", "mod", "matmul"):
        result = run(operator, left, right)
    elif name == "truediv":
        result = run("mul", run("reciprocal", right), left)
    else:
        result = run("rsub" if name == "sub" else operator, right, left)
    return result


def _is_count(number: Traced) -> bool:
    """Whether it is an int that its author is unlikely to mean as negative."""
    node = number.value and number.value.node
    return number.type is t.INT and not (node and node.kind in ("aten::neg", "aten::sub"))


def in_place(vm: Machine, name: str, tensor: Traced, other: Term) -> Term:
    if name == "matmul":
        return binary(vm, name, tensor, other)
    operator = "floor_divide" if name == "floordiv" else _OPERATORS.get(name, name)
    return operators.apply(vm, f"aten::__i{name}__" if operator[0] == "_" else f"aten::{operator}_", [tensor, other])


def compare(vm: Machine, name: str, left: Term, right: Term) -> Term:
    if is_tensor(right) and not is_tensor(left):
        name, left, right = _MIRRORED[name], right, left
    if is_tensor(left) and left.numbers is not None and len(left.numbers) == 1 and type(right) in (int, float):
        order = (left.numbers[0] > right) - (left.numbers[0] < right)
        return name in (("eq", "le", "ge"), ("ne", "gt", "ge"), ("ne", "lt", "le"))[order]
    return operators.apply(vm, f"aten::{name}", [left, right])


def is_none(vm: Machine, value: Traced) -> Traced:
    trace = tracing(vm)
    return Traced(t.BOOL, trace.operator("aten::__is__", "", [trace.lower(value), trace.constant(None)], t.BOOL))


def truth(vm: Machine, value: Traced) -> bool | Traced:
    if type(number := known(vm, value)) is not Traced:
        return bool(number)
    if value.type is t.BOOL or value.type is t.DEVICE:
        return value.type is t.DEVICE or value
    if value.type.kind == "Optional" or value.type is t.STR:
        raise vm.unsupported("the truth of this is not followed")
    operands = [value, 0] if value.type is t.NUMBER else [value]
    holds: bool | Traced = operators.apply(vm, "aten::ne" if value.type is t.NUMBER else "aten::Bool", operands)
    return holds


def function(vm: Machine, name: str, args: list[Term]) -> Term:
    """`int`, `float`, `round`, or a function of `math`."""
    if name in _FUNCTIONS and type(args[0]) is Traced and args[0].type.kind == _FUNCTIONS[name].lower():
        return args[0]
    if name not in _FUNCTIONS:
        args = [operators.apply(vm, "aten::Float", [arg]) if is_tensor(arg) else arg for arg in args]
    if name == "log2":
        name, args = "log", [*args, 2]
    result = operators.apply(vm, f"aten::{_FUNCTIONS.get(name, name)}", args)
    return operators.apply(vm, "aten::Int", [result]) if name == "round" and len(args) == 1 else result


def repeated(vm: Machine, items: list[Term] | tuple[Term, ...], count: Traced) -> list[Term]:
    trace = tracing(vm)
    whole = trace.list_of(list(items), None)
    made = trace.operator("aten::mul", "left_t", [whole, trace.lower(function(vm, "int", [count]))], whole.type)
    return [Spread(Traced(whole.type, made))]
