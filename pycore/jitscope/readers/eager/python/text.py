"""Values as text. Widths and lengths are paid for before the text is made."""

from __future__ import annotations

import re
from typing import Final

from jitscope.readers.eager.python import calls
from jitscope.readers.eager.python.machine import Machine
from jitscope.readers.eager.python.values import (
    MISSING,
    SCALARS,
    Class,
    Closure,
    ElementType,
    Object,
    Opaque,
    Term,
    Traced,
    find,
    plain,
)

_BRACKETS: Final[dict[type, str]] = {list: "[]", tuple: "()", set: "{}"}
_FIELD: Final = re.compile(r"\{\{|\}\}|\{(\w*)(?:!([rsa]))?(?::([^{}]*))?\}")


def type_name(value: Term) -> str:
    if type(value) is Traced:
        return value.type.annotation
    return value.cls.name if type(value) is Object else "function" if type(value) is Closure else type(value).__name__


def show(vm: Machine, value: Term, *, quoted: bool = True, depth: int = 0) -> str:
    depth, kind = vm.descend(depth), type(value)
    if isinstance(value, str):
        vm.spend(len(value) // 8)
        return repr(str(value)) if quoted else str(value)
    if kind in SCALARS or kind is range:
        return repr(value)
    if kind in _BRACKETS:
        inner = join(vm, ", ", [show(vm, item, depth=depth) for item in value])
        return f"{_BRACKETS[kind][0]}{inner}{',' * (kind is tuple and len(value) == 1)}{_BRACKETS[kind][1]}"
    if isinstance(value, dict):
        pairs = [f"{show(vm, key, depth=depth)}: {show(vm, item, depth=depth)}" for key, item in value.items()]
        return f"{{{join(vm, ', ', pairs)}}}"
    if kind is Object:
        for name in ("__repr__",) if quoted else ("__str__", "__repr__"):
            if find(value.cls, name) is not MISSING and type(shown := calls.special(vm, value, name)) is str:
                return shown
        return (
            f"{value.cls.name}(…)" if value.payload is MISSING else show(vm, value.payload, quoted=quoted, depth=depth)
        )
    if kind is Class:
        return f"<class '{value.module}.{value.name}'>".replace("'builtins.", "'")
    if kind is ElementType:
        return f"torch.{value.name}"
    return "?" if kind is Traced else f"<{value.name if kind in (Opaque, Closure) else type_name(value)}>"


def join(vm: Machine, separator: str, parts: list[Term]) -> str:
    if not all([isinstance(part, str) for part in parts]):
        raise vm.error("TypeError", "only strings can be joined")
    vm.spend((sum([len(part) for part in parts]) + len(separator) * len(parts)) // 8)
    return separator.join(parts)


def _pay_for_widths(vm: Machine, pattern: str) -> None:
    vm.spend(len(pattern) // 8 + sum([int(digits[:12]) for digits in re.findall(r"\d+", pattern)]) // 8)


def formatted(vm: Machine, value: Term, spec: Term = "") -> str:
    if type(spec) is not str or not spec or type(value) not in SCALARS:
        return show(vm, value, quoted=False)
    _pay_for_widths(vm, spec)
    return str(vm.host(format, value, spec))


def percent(vm: Machine, pattern: str, operand: Term) -> str:
    values = operand if type(operand) is tuple else (operand,)
    if "*" in pattern or "%(" in pattern:
        raise vm.unsupported("this format is not followed")
    for field in re.findall(r"%[^a-zA-Z%]*", pattern):
        _pay_for_widths(vm, field)
    if any([type(value) is Traced for value in values]):
        return pattern
    shown = tuple([value if type(value) in SCALARS else show(vm, value, quoted=False) for value in values])
    vm.spend((len(pattern) + sum([len(value) for value in shown if type(value) is str])) // 2)
    return str(vm.host(str.__mod__, pattern, shown))


def format_fields(vm: Machine, pattern: str, /, *args: Term, **keywords: Term) -> str:
    """`str.format`, whose own version would follow `{0.attribute}` into the host."""
    named = {str(position): value for position, value in enumerate(args)} | keywords
    parts, end, automatic = [], 0, 0
    for match in _FIELD.finditer(pattern):
        parts.append(pattern[end : match.start()])
        end = match.end()
        if match[1] is None:
            parts.append(match[0][0])
            continue
        name, automatic = match[1] or str(automatic), automatic + (not match[1])
        if name not in named:
            raise vm.error("IndexError", f"the format has no value for {{{name}}}")
        value = show(vm, named[name]) if match[2] == "r" else plain(named[name])
        parts.append(formatted(vm, value, match[3] or ""))
    return join(vm, "", [*parts, pattern[end:]])
