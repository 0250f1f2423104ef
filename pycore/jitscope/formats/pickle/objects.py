"""What stands in an unpickled value for the things that a real unpickler would import or build."""

from __future__ import annotations


class Global:
    """A class, function or constant that a pickle names, such as `torch.float32`. It is never looked up."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<Global {self.name}>"


class Python2String(str):
    """Python 2 pickled text and binary data alike. This is the text that `torch.load` reads, and its bytes."""

    raw: bytes

    def __new__(cls, raw: bytes) -> Python2String:
        text = super().__new__(cls, raw, "utf-8", "replace")
        text.raw = raw
        return text

    def __reduce__(self) -> tuple[type[Python2String], tuple[bytes]]:
        return Python2String, (self.raw,)


class PickledObject:
    """An object that a pickle would build by calling `name(*args)`.

    `state` is what its `__setstate__` would get: for most objects, a dict of attributes. `items` and `entries`
    are what would be appended to it and set in it. A TorchScript enum has its value as its only argument.
    """

    __slots__ = ("args", "entries", "items", "name", "state")

    def __init__(self, name: str, args: tuple[object, ...] = (), state: object = None) -> None:
        self.name = name
        self.args = args
        self.state = state
        self.items: list[object] | None = None
        self.entries: dict[object, object] | None = None

    def __repr__(self) -> str:
        return f"<PickledObject {self.name}>"
