"""TorchScript's types. Equal types are one object, so compare them with `is`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from jitscope.diagnostics import Error

if TYPE_CHECKING:
    from jitscope.ir.function import Function

MAX_TYPE_TEXT = 1_000_000
"""`t = (t, t)` doubles a type on each line, so size needs a bound as well as depth."""
MAX_TYPE_DEPTH = 64

_OPEN_PATTERNS = {"List": "{}[]", "Optional": "{}?", "Tuple": "({})", "Future": "Future[{}]", "RRef": "RRef[{}]"}


class Type:
    """`kind` is a plain type's name ("int") or its family ("List"); `args` are the types inside."""

    __slots__ = ("__weakref__", "args", "depth", "is_generic", "kind", "text")

    def __init__(self, kind: str, text: str, args: tuple[Type, ...] = ()) -> None:
        self.kind = kind
        self.text = text
        self.args = args
        self.depth: int = 1 + max([arg.depth for arg in args], default=0)
        self.is_generic: bool = kind == "Var" or any(arg.is_generic for arg in args)
        if self.depth > MAX_TYPE_DEPTH:
            raise Error(f"a type is nested more than {MAX_TYPE_DEPTH} deep")

    def __str__(self) -> str:
        """As the IR spells it: `Tensor?[]`."""
        return self.text

    @property
    def inner_text(self) -> str:
        """As the IR spells it inside a dict, union or await, where a named tuple is just its name."""
        if isinstance(self, NamedTupleType) and self.name:
            return self.name
        if self.kind in _OPEN_PATTERNS:
            pattern = "Future({})" if self.kind == "Future" else _OPEN_PATTERNS[self.kind]
            return pattern.format(", ".join([arg.inner_text for arg in self.args]))
        return self.text

    def __repr__(self) -> str:
        return f"<Type {self.text}>"

    @property
    def annotation(self) -> str:
        """As Python spells it: `List[Optional[Tensor]]`."""
        if self.kind == "Tuple" and not self.args:
            return "Tuple[()]"
        if self.args:
            return f"{self.kind}[{', '.join([arg.annotation for arg in self.args])}]"
        return "number" if self is NUMBER else self.text


def _default_text(field: str, defaults: dict[str, object]) -> str:
    if field not in defaults:
        return ""
    from jitscope.ir.literals import spell  # It needs the types.

    value = defaults[field]
    return f" = {spell(value)[1:-1] if type(value) is str else spell(value)}"


class NamedTupleType(Type):
    __slots__ = ("defaults", "fields", "name")

    def __init__(self, name: str, fields: dict[str, Type], defaults: dict[str, object]) -> None:
        _check_size(fields.values())
        text = ", ".join([f"{field} : {type_}{_default_text(field, defaults)}" for field, type_ in fields.items()])
        super().__init__("Tuple", f"NamedTuple({text})", tuple(fields.values()))
        self.name = name
        self.fields = tuple(fields)
        self.defaults = defaults

    @property
    def annotation(self) -> str:
        return self.name or super().annotation


class EnumType(Type):
    __slots__ = ("members", "name", "value_type")

    def __init__(self, name: str, value_type: Type, members: dict[str, object]) -> None:
        super().__init__("Enum", f"Enum<{name}>")
        self.name = name
        self.value_type = value_type
        self.members = members

    @property
    def annotation(self) -> str:
        return self.name


class Members:
    """What a class declares."""

    __slots__ = ("attributes", "buffers", "constants", "hooks", "methods", "parameters", "pre_hooks", "properties")

    def __init__(self) -> None:
        self.attributes: dict[str, Type] = {}
        self.constants: dict[str, object] = {}
        self.parameters: list[str] = []
        self.buffers: list[str] = []
        self.methods: dict[str, Function] = {}
        self.properties: dict[str, tuple[Function, Function | None]] = {}
        self.pre_hooks: list[Function] = []
        self.hooks: list[Function] = []


class ClassType(Type):
    """A class, module or interface. Its body is read when `members` is first asked for."""

    __slots__ = ("_declare", "_members", "is_module", "is_native", "name")

    def __init__(
        self,
        name: str,
        declare: Callable[[ClassType, Members], None] | None = None,
        *,
        is_module: bool = False,
        is_interface: bool = False,
        is_native: bool = False,
    ) -> None:
        if is_interface:
            super().__init__("Interface", f"InterfaceType<{name.rpartition('.')[2]}>")
        else:
            super().__init__("Class", name)
        self.name = name
        self.is_module = is_module
        self.is_native = is_native
        """A C++ class: the file holds no code for it."""
        self._declare = declare
        self._members: Members | None = None

    @property
    def members(self) -> Members:
        if self._members is None:
            self._members = Members()  # Set first: a class may mention itself.
            try:
                if self._declare is not None:
                    self._declare(self, self._members)
            except Error:
                self._members = None
                raise
        return self._members

    @property
    def annotation(self) -> str:
        return self.name

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


def _plain(name: str) -> Type:
    return Type(name, name)


TENSOR = _plain("Tensor")
INT = _plain("int")
FLOAT = _plain("float")
COMPLEX = _plain("complex")
BOOL = _plain("bool")
STR = _plain("str")
NUMBER = _plain("Scalar")
NONE = _plain("NoneType")
ANY = _plain("Any")
DEVICE = _plain("Device")
GENERATOR = _plain("Generator")
STREAM = _plain("Stream")
STORAGE = _plain("Storage")
QSCHEME = _plain("QScheme")
FUNCTION = _plain("Function")
CAPSULE = _plain("Capsule")
PY_OBJECT = _plain("PyObject")
ANY_LIST = _plain("list")
ANY_TUPLE = _plain("tuple")
ANY_CLASS = _plain("AnyClassType")
ANY_ENUM = _plain("AnyEnumType")
UNKNOWN = _plain("Unknown")
"""Not PyTorch's: what an unknown operator returns, until a use of the value tells its type."""

NUMBERS = (FLOAT, COMPLEX, INT)

_interned: WeakValueDictionary[tuple[object, ...], Type] = WeakValueDictionary()


def _check_size(args: Iterable[Type]) -> None:
    if sum([len(arg.text) for arg in args]) > MAX_TYPE_TEXT:
        raise Error(f"a type is more than {MAX_TYPE_TEXT:,} characters long")


def _spell(kind: str, args: tuple[Type, ...]) -> str:
    if kind in _OPEN_PATTERNS:
        return _OPEN_PATTERNS[kind].format(", ".join([arg.text for arg in args]))
    if kind == "Union" and all([number in args for number in NUMBERS]):
        # The numbers read as one Scalar at the end. PyTorch keeps the comma that followed them.
        parts = [f"{', ' * bool(place)}{arg.inner_text}" for place, arg in enumerate(args) if arg not in NUMBERS]
        return f"Union({''.join(parts)}, Scalar)"
    return f"{kind}({', '.join([arg.inner_text for arg in args])})"


def _compound(kind: str, args: tuple[Type, ...]) -> Type:
    # Keyed by identity numbers, so that the table keeps no class, and so no model, alive.
    key = (kind, *map(id, args))
    found = _interned.get(key)
    if found is None:
        _check_size(args)
        found = _interned[key] = Type(kind, _spell(kind, args), args)
    return found


def list_of(item: Type) -> Type:
    return _compound("List", (item,))


def dict_of(key: Type, value: Type) -> Type:
    return _compound("Dict", (key, value))


def tuple_of(items: Iterable[Type]) -> Type:
    return _compound("Tuple", tuple(items))


def future_of(item: Type) -> Type:
    return _compound("Future", (item,))


def await_of(item: Type) -> Type:
    return _compound("Await", (item,))


def rref_of(item: Type) -> Type:
    return _compound("RRef", (item,))


def optional_of(item: Type) -> Type:
    return item if item.kind == "Optional" else _compound("Optional", (item,))


def exact_union(items: Iterable[Type]) -> Type:
    """A union of types that are already flat, distinct and in order. Others use `subtyping.union_of`."""
    return _compound("Union", tuple(items))


def variable(name: str) -> Type:
    """A type variable of an operator's schema."""
    return _interned.setdefault(("Var", name), Type("Var", name))


def with_args(type_: Type, args: tuple[Type, ...]) -> Type:
    """The same family of type around other types."""
    if args == type_.args:
        return type_
    if type_.kind == "Optional":
        return optional_of(args[0])
    return _compound(type_.kind, args)


INT_LIST = list_of(INT)
TENSOR_LIST = list_of(TENSOR)
OPTIONAL_TENSOR = optional_of(TENSOR)
