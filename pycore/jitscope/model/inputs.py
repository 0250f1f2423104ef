"""Inputs as people write them: `float32[1,3,?,?]`, `16000`, `None`, `[int64[2], int64[3]]`, `{"a": true}`.

A parsed input is an `AbstractTensor`, `UNKNOWN`, a plain value, or a list, tuple or dict of those.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error, did_you_mean, shorten
from jitscope.dtypes import BY_ALIAS, BY_NAME
from jitscope.formats.tensors.tensor import Tensor
from jitscope.ir import types
from jitscope.ir.abstract import UNKNOWN, AbstractTensor, Size
from jitscope.ir.schema import NO_DEFAULT, Argument
from jitscope.ir.types import ClassType, EnumType, Type
from jitscope.ir.values import Device, EnumValue
from jitscope.sizes import Formula, names_in, parse

if TYPE_CHECKING:
    from jitscope.ir.function import Function
    from jitscope.model.model import Model

_TOKEN: Final = r"""\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\.\.\.|[\w.+-]+|\S)"""
_WORDS: Final[dict[str, object]] = {
    "?": UNKNOWN,
    "true": True,
    "True": True,
    "false": False,
    "False": False,
    "None": None,
    "none": None,
    "null": None,
}
_CLOSERS: Final = {"[": "]", "(": ")", "{": "}"}
_EXAMPLES: Final = {
    "Tensor": "float32[1,3,224,224]",
    "int": "1",
    "float": "1.0",
    "Scalar": "1",
    "complex": "1j",
    "bool": "true",
    "str": '"text"',
    "Device": "cpu",
    "NoneType": "None",
}


class InputField(NamedTuple):
    """One parameter of a function, for a form. The texts are inputs that `parse_input` reads."""

    name: str
    type: str
    default: str | None
    recorded: str | None
    example: str


def parameters_of(function: Function) -> list[Argument]:
    """Those that a caller gives: all but the `self` of a method."""
    arguments = function.schema.arguments
    return arguments[1:] if arguments and arguments[0].type is function.owner else arguments


def recorded_inputs(model: Model, function: Function) -> list[object] | None:
    """What a method of the root module was traced or exported with."""
    if model.root is None or function.owner is not model.root.type:
        return None
    recorded = model.example_inputs(function.name)
    if not recorded:
        return None
    parameters = parameters_of(function)
    if len(recorded) > len(parameters):
        return None
    try:
        return [conform(from_saved(value), p.type) for value, p in zip(recorded, parameters, strict=False)]
    except Error:
        return None


def input_fields(model: Model, function: Function) -> list[InputField]:
    recorded = recorded_inputs(model, function) or []
    return [
        InputField(
            parameter.name,
            parameter.type.annotation,
            None if parameter.default is NO_DEFAULT else format_input(from_saved(parameter.default)),
            format_input(recorded[index]) if index < len(recorded) else None,
            _example(parameter.type),
        )
        for index, parameter in enumerate(parameters_of(function))
    ]


def bind_inputs(function: Function, texts: list[str]) -> list[object]:
    """The parsed value of each parameter that is given."""
    parameters = parameters_of(function)
    if len(texts) > len(parameters):
        count = f"{len(parameters)} input{'' if len(parameters) == 1 else 's'}"
        raise Error(f"{function.schema.signature} takes {count}, but got {len(texts)}")
    values = []
    for text, parameter in zip(texts, parameters, strict=False):
        try:
            is_typed = not function.is_dynamically_typed or _fits(text, parameter.type)
            values.append(parse_input(text, parameter.type if is_typed else None))
        except Error as error:
            raise Error(f"input '{parameter.name}': {error}") from None
    return values


def _fits(text: str, type_: Type) -> bool:
    """A bare shape such as `[1, 3]` counts, so that it gets the advice to add a dtype."""
    try:
        parse_input(text, type_)
    except Error:
        return type_ is types.TENSOR and bool(re.fullmatch(r"\s*\[[\d\s,]+\]\s*", text))
    return True


def parse_input(text: str, type_: Type | None = None) -> object:
    """Reads one input and, given the parameter's type, checks it. An empty text is an unknown value."""
    text = text.strip()
    if not text:
        return UNKNOWN
    wanted = type_.args[0] if type_ is not None and type_.kind == "Optional" else type_
    takes_bare_word = wanted is not None and wanted.kind in ("str", "Device", "Enum")
    is_keyword = text == "?" or (text == "None" and wanted is not type_)
    if takes_bare_word and text[0] not in "\"'" and not is_keyword:
        value: object = text
    else:
        value = _Parser(text).parse()
    return value if type_ is None else conform(value, type_)


def symbol_names(value: object) -> set[str]:
    """The names of all symbolic sizes in a parsed input."""
    if isinstance(value, AbstractTensor):
        value = value.shape or ()
    if isinstance(value, list | tuple | dict):
        return {name for item in (value.values() if isinstance(value, dict) else value) for name in symbol_names(item)}
    return set(names_in(value)) if isinstance(value, Formula) else set()


def format_input(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{format_input(key)}: {format_input(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        text = ", ".join([format_input(item) for item in value])
        return f"[{text}]" if isinstance(value, list) else f"({text}{',' * (len(value) == 1)})"
    if isinstance(value, AbstractTensor):
        return str(value)
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value.name if isinstance(value, EnumValue) else value).strip("()")


def conform(value: object, type_: Type) -> object:
    """The value as that type holds it: `1` becomes `1.0` for a float."""
    kind = type_.kind
    if value is UNKNOWN or kind in ("Any", "Unknown") or (value is None and kind in ("Optional", "NoneType")):
        return value
    if kind == "Optional":
        return conform(value, type_.args[0])
    if kind == "Union":
        # An int must stay one where the union also has float.
        for option in sorted(type_.args, key=lambda option: option is types.FLOAT):
            try:
                return conform(value, option)
            except Error:
                continue
    elif kind == "List" and isinstance(value, list | tuple):
        return [conform(item, type_.args[0]) for item in value]
    elif kind == "Tuple" and isinstance(value, list | tuple) and len(value) == len(type_.args):
        return tuple([conform(item, arg) for item, arg in zip(value, type_.args, strict=True)])
    elif isinstance(type_, types.NamedTupleType) and isinstance(value, dict) and value.keys() == {*type_.fields}:
        return conform([value[name] for name in type_.fields], type_)
    elif kind == "Dict" and isinstance(value, dict):
        return {conform(key, type_.args[0]): conform(item, type_.args[1]) for key, item in value.items()}
    elif isinstance(type_, ClassType) and _has_fields(type_) and isinstance(value, dict):
        fields = type_.members.attributes
        if value.keys() <= fields.keys():
            return {name: conform(value.get(name, UNKNOWN), field) for name, field in fields.items()}
    elif isinstance(type_, EnumType) and isinstance(value, str) and value.rpartition(".")[2] in type_.members:
        return EnumValue(type_, value.rpartition(".")[2])
    elif kind == "Device" and isinstance(value, str):
        return Device(value)
    elif kind == "float" and type(value) is int:
        return float(value)
    elif type(value).__name__ in {
        "Tensor": ("AbstractTensor",),
        "Scalar": ("int", "float"),
        "int": ("int", "Formula"),
    }.get(kind, (kind,)):
        return value
    example = _example(type_)
    if kind == "Tensor" and isinstance(value, list | tuple) and all([type(size) is int for size in value]):
        example = f"float32[{','.join([str(size) for size in value])}]"
    raise Error(f"expected {type_.annotation}, such as {shorten(example)}, but got {shorten(format_input(value))}")


def _has_fields(type_: ClassType) -> bool:
    """An object of a script class is written as a dict of its attributes."""
    return type_.kind == "Class" and not (type_.is_module or type_.is_native)


def _example(type_: Type, depth: int = 0) -> str:
    inner = [_example(arg, depth) for arg in type_.args]
    if isinstance(type_, ClassType) and _has_fields(type_) and depth < 3:
        return (
            "{"
            + ", ".join([f'"{name}": {_example(field, depth + 1)}' for name, field in type_.members.attributes.items()])
            + "}"
        )
    if isinstance(type_, EnumType):
        return repr(next(iter(type_.members), "?"))
    if type_.kind == "Dict":
        return f"{{{inner[0]}: {inner[1]}}}"
    if type_.kind in ("List", "Tuple"):
        return ("[{}]" if type_.kind == "List" else "({})").format(", ".join(inner))
    return inner[0] if type_.kind in ("Optional", "Union") else _EXAMPLES.get(type_.kind, "?")


def from_saved(value: object, depth: int = 0) -> object:
    if isinstance(value, Tensor | AbstractTensor):
        return AbstractTensor(value.dtype, value.shape)
    if depth < types.MAX_TYPE_DEPTH:
        if isinstance(value, dict):
            return {key: from_saved(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list | tuple):
            items = [from_saved(item, depth + 1) for item in value]
            return items if isinstance(value, list) else tuple(items)
    return value if value is None or isinstance(value, int | float | complex | str | EnumValue | Formula) else UNKNOWN


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens: list[str] = ["", *reversed(re.findall(_TOKEN, text))]

    def parse(self) -> object:
        value = self.value(0)
        if self.tokens[-1]:
            is_several = isinstance(value, AbstractTensor) and value.shape is not None
            hint = "Give each input by itself" if is_several else f"Write a tensor as {self.as_tensor()}"
            raise self.error(f"unexpected '{self.tokens[-1]}' after the value. {hint}")
        return value

    def as_tensor(self) -> str:
        """What a shape in some other notation would be in ours."""
        words = re.findall(r"[A-Za-z_]\w*|-?\d+|\?", re.sub(r"(?<=\d)x(?=\d)", ",", self.text))
        dtype = next((word for word in words if word in BY_NAME), "float32")
        sizes = ["?" if word in ("-1", "None") else word for word in words if re.fullmatch(r"-?\d+|None|[?A-Z]", word)]
        return f"{dtype}[{','.join(sizes)}]" if sizes else _EXAMPLES["Tensor"]

    def error(self, reason: str) -> Error:
        return Error(f"cannot read '{shorten(self.text)}': {shorten(reason, 200)}")

    def take(self) -> str:
        if not self.tokens[-1]:
            raise self.error("it ends too early")
        return self.tokens.pop()

    def skip(self, token: str) -> bool:
        return self.tokens[-1] == token and bool(self.tokens.pop())

    def has_more(self, closer: str, is_first: bool) -> bool:
        if not is_first and self.tokens[-1] != closer and not self.skip(","):
            raise self.error(f"expected ',' or '{closer}'")
        return not self.skip(closer)

    def value(self, depth: int) -> object:
        if depth > types.MAX_TYPE_DEPTH:
            raise self.error("it is nested too deeply")
        token = self.take()
        if token in _CLOSERS:
            return self.container(token, depth)
        if token in _WORDS:
            return _WORDS[token]
        if token[0] in "\"'" and len(token) > 1:
            return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), token[1:-1])
        for number_type in (int, float, complex):
            try:
                number = number_type(token)
            except ValueError:
                continue
            if isinstance(number, int) and not -(1 << 63) <= number < 1 << 63:
                raise self.error("the number does not fit in 64 bits")
            return number
        return self.tensor(token)

    def container(self, opener: str, depth: int) -> object:
        keys: list[object] = []
        items: list[object] = []
        while self.has_more(_CLOSERS[opener], is_first=not items):
            if opener == "{":
                keys.append(self.value(depth + 1))
                if not isinstance(keys[-1], str | int | float) or not self.skip(":"):
                    raise self.error('a dict is written {"key": value}, with a string or a number as each key')
            items.append(self.value(depth + 1))
        return dict(zip(keys, items, strict=True)) if opener == "{" else items if opener == "[" else tuple(items)

    def size(self) -> Size:
        tokens, depth = [self.take()], 0
        while (depth := depth + (tokens[-1] == "(") - (tokens[-1] == ")")) > 0 or self.tokens[-1] not in (",", "]", ""):
            tokens.append(self.take())
        text = " ".join(tokens)
        if text == "?":
            return None
        try:
            size = parse(text)
        except Error:
            size = -1
        if isinstance(size, int) and not 0 <= size < 10**18:
            raise self.error(f"'{text}' is not a size. Write a whole number, a name such as N, or ? for an unknown one")
        return size

    def tensor(self, word: str) -> AbstractTensor:
        name = word.removeprefix("torch.")
        name = BY_ALIAS[name].name if name in BY_ALIAS else name
        if name not in BY_NAME and name != "Tensor":
            hint = did_you_mean(name, BY_NAME) or f". Write a tensor as {self.as_tensor()} and a string in quotes"
            raise self.error(f"'{word}' is not a dtype or a value{hint}")
        dtype = None if name == "Tensor" else name
        if not self.skip("[") or (self.skip("...") and not self.has_more("]", is_first=True)):
            return AbstractTensor(dtype)
        sizes: list[Size] = []
        while self.has_more("]", is_first=not sizes):
            sizes.append(self.size())
        if len(sizes) > limits.TENSOR_RANK:
            raise self.error(f"a tensor has at most {limits.TENSOR_RANK} dimensions")
        return AbstractTensor(dtype, tuple(sizes))
