"""What is known about a tensor without running anything: its dtype, its sizes and, if it is small, its values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, NamedTuple, TypeAlias

Size: TypeAlias = int | None
Shape: TypeAlias = tuple[Size, ...]
Element: TypeAlias = bool | int | float | None

MAX_VALUES: Final = 64
"""Tensors of up to this many elements may keep their values: traced models do size arithmetic in them."""

MAX_NUMBER: Final = 2**100
"""A larger size or cost is left unknown, so that a loop that squares a size cannot exhaust memory."""


class Unknown:
    """The type of `UNKNOWN`. It has no truth value, so that nothing can be decided on it by accident."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "?"

    def __bool__(self) -> bool:
        raise UnknownValueError


class UnknownValueError(Exception):
    """A decision needed a value that is not known."""


UNKNOWN: Final = Unknown()
"""Any value that is not known, be it a number, a string, a list or one item of a list."""


class Memory:
    """Counts the writes to the memory that a tensor with values shares with its views."""

    __slots__ = ("writes",)

    def __init__(self) -> None:
        self.writes = 0


class AbstractTensor:
    """A dtype (`"float32"`) and a shape. `None` stands for an unknown dtype, rank, size or element.

    The dtype and shape never change. The values are forgotten when the tensor, or a view of it, is written.
    """

    __slots__ = ("_values", "_writes", "dtype", "memories", "shape")

    def __init__(
        self, dtype: str | None = None, shape: Shape | None = None, values: Sequence[Element] | None = None
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self._values = None if values is None or len(values) > MAX_VALUES else tuple(values)
        self._writes = 0
        self.memories: tuple[Memory, ...] = () if self._values is None else (Memory(),)

    @property
    def values(self) -> tuple[Element, ...] | None:
        """The elements in row-major order."""
        if self._values is None or self._writes != self._count_writes():
            return None
        return self._values

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def numel(self) -> int | None:
        return None if self.shape is None else product(self.shape)

    def share_memory(self, *others: AbstractTensor) -> None:
        """Records that this newly made tensor may be a view of the others."""
        values = self.values
        shared = [memory for other in others for memory in other.memories]
        if shared:
            self.memories = tuple(dict.fromkeys(shared))
            self._values = values
            self._writes = self._count_writes()

    def forget_values(self) -> None:
        """Records a write: neither this tensor nor any view of it has known values any more."""
        for memory in self.memories:
            memory.writes += 1

    def _count_writes(self) -> int:
        writes = 0
        for memory in self.memories:
            writes += memory.writes
        return writes

    def same_as(self, other: AbstractTensor) -> bool:
        """Whether the same is known about both."""
        return self.dtype == other.dtype and self.shape == other.shape and self.values == other.values

    def __str__(self) -> str:
        """`float32[1,3,?,?]`; `Tensor` stands for an unknown dtype and `[...]` for an unknown rank."""
        if self.shape is None:
            return "Tensor" if self.dtype is None else f"{self.dtype}[...]"
        return f"{self.dtype or 'Tensor'}{format_shape(self.shape)}"

    def __repr__(self) -> str:
        return str(self) if self.values is None else f"{self}={list(self.values)}"


class Several:
    """A list of tensors whose length is not known. `item` holds for each of them."""

    __slots__ = ("item",)

    def __init__(self, item: AbstractTensor) -> None:
        self.item = item

    def __repr__(self) -> str:
        return f"[{self.item}, ...]"


class PackedParams(NamedTuple):
    """An object of a C++ class that holds weights, as the `quantized::` and `prepacked::` operators take it.

    `weights` holds one tensor for a convolution, a linear layer or an embedding table, and the input-hidden
    and hidden-hidden weights for a recurrent cell. The other fields describe a convolution.
    """

    weights: tuple[AbstractTensor, ...]
    bias: AbstractTensor | None = None
    stride: tuple[int, ...] = ()
    padding: tuple[int, ...] = ()
    dilation: tuple[int, ...] = ()
    output_padding: tuple[int, ...] = ()
    groups: int = 1
    is_transposed: bool = False


def format_shape(shape: Sequence[Size]) -> str:
    return f"[{','.join(['?' if size is None else str(size) for size in shape])}]"


def product(sizes: Sequence[Size]) -> Size:
    total = 1
    for size in sizes:
        if size is None:
            return 0 if 0 in sizes else None
        total *= size
    return total if abs(total) <= MAX_NUMBER else None


def join(a: AbstractTensor, b: AbstractTensor) -> AbstractTensor:
    """What is known about a tensor that is either of the two."""
    if a is b:
        return a
    shape = a.shape
    if shape is None or b.shape is None or len(shape) != len(b.shape):
        shape = None
    elif shape != b.shape:
        shape = tuple([x if x == y else None for x, y in zip(shape, b.shape, strict=True)])
    is_same = a.dtype == b.dtype and a.shape == b.shape and a.values == b.values
    joined = AbstractTensor(a.dtype if a.dtype == b.dtype else None, shape, a.values if is_same else None)
    joined.share_memory(a, b)
    return joined
