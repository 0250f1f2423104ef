"""What is known about a tensor without running anything: its dtype, its sizes and, if it is small, its values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, TypeAlias

from jitscope.sizes import MAX_NUMBER as MAX_NUMBER
from jitscope.sizes import Formula
from jitscope.sizes import UnknownValueError as UnknownValueError


@dataclass(frozen=True, slots=True)
class Ratio:
    """A float that is a formula over a positive number. In a tensor of floats, every formula has this form."""

    numerator: Formula
    denominator: int = 1

    def __repr__(self) -> str:
        return f"({self.numerator})/{self.denominator}"


Size: TypeAlias = int | Formula | None
Shape: TypeAlias = tuple[Size, ...]
Element: TypeAlias = bool | int | float | Formula | Ratio | None

MAX_VALUES: Final = 64
"""Tensors of up to this many elements may keep their values: traced models do size arithmetic in them."""


class Unknown:
    """The type of `UNKNOWN`. It has no truth value, so that nothing can be decided on it by accident."""

    __slots__ = ()

    def __repr__(self) -> str:
        return "?"

    def __bool__(self) -> bool:
        raise UnknownValueError


UNKNOWN: Final = Unknown()
"""Any value that is not known, be it a number, a string, a list or one item of a list."""


class Extremes(NamedTuple):
    """The smallest and the largest value of a tensor that is not empty, in either order.

    With an `axis`, which is counted from the end, the values go from `first` to `last` in equal steps along it, and
    are the same along the other dimensions.
    """

    first: Size
    last: Size
    axis: int | None = None
    step: Size = 0


class WriteCounter:
    """Counts the writes to the memory that a tensor with values shares with its views."""

    __slots__ = ("writes",)

    def __init__(self) -> None:
        self.writes = 0


class AbstractTensor:
    """A dtype (`"float32"`) and a shape. `None` stands for an unknown dtype, rank, size or element.

    The dtype and shape never change. The values are forgotten when the tensor, or a view of it, is written.
    """

    __slots__ = ("_extremes", "_values", "_writes", "counters", "dtype", "shape")

    def __init__(
        self,
        dtype: str | None = None,
        shape: Shape | None = None,
        values: Sequence[Element] | None = None,
        extremes: Extremes | None = None,
    ) -> None:
        self.dtype = dtype
        self.shape = shape
        self._values = None if values is None or len(values) > MAX_VALUES else tuple(values)
        self._extremes = extremes
        self._writes = 0
        self.counters: tuple[WriteCounter, ...] = () if self._values is None and extremes is None else (WriteCounter(),)

    @property
    def values(self) -> tuple[Element, ...] | None:
        """The elements in row-major order."""
        if self._values is None or self._writes != self._count_writes():
            return None
        return self._values

    @property
    def extremes(self) -> Extremes | None:
        """What is kept of whole numbers, such as `arange(T)`, when the values are not."""
        if self._extremes is None or self._writes != self._count_writes():
            return None
        return self._extremes

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def numel(self) -> Size:
        return None if self.shape is None else product(self.shape)

    def share_memory(self, *others: AbstractTensor) -> None:
        """Records that this newly made tensor may be a view of the others."""
        values, extremes = self.values, self.extremes
        shared = [counter for other in others for counter in other.counters]
        if shared:
            self.counters = tuple(dict.fromkeys(shared))
            self._values, self._extremes = values, extremes
            self._writes = self._count_writes()

    def forget_values(self) -> None:
        """Records a write: neither this tensor nor any view of it has known values any more."""
        for counter in self.counters:
            counter.writes += 1

    def _count_writes(self) -> int:
        writes = 0
        for counter in self.counters:
            writes += counter.writes
        return writes

    def same_as(self, other: AbstractTensor) -> bool:
        """Whether the same is known about both."""
        is_alike = self.dtype == other.dtype and self.shape == other.shape
        return is_alike and self.values == other.values and self.extremes == other.extremes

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
    return f"[{','.join(['?' if size is None else str(size).replace(' ', '') for size in shape])}]"


def product(sizes: Sequence[Size]) -> Size:
    number = 1
    formulas: tuple[Formula, ...] = ()
    for size in sizes:
        if isinstance(size, int):
            number *= size
        elif size is None:
            return 0 if 0 in sizes else None
        else:
            formulas += (size,)
    if not formulas:
        return number if abs(number) <= MAX_NUMBER else None
    try:
        return math.prod(formulas, start=number)
    except UnknownValueError:
        return None


def join(a: AbstractTensor, b: AbstractTensor) -> AbstractTensor:
    """What is known about a tensor that is either of the two."""
    if a is b:
        return a
    shape = a.shape
    if shape is None or b.shape is None or len(shape) != len(b.shape):
        shape = None
    elif shape != b.shape:
        shape = tuple([x if x == y else None for x, y in zip(shape, b.shape, strict=True)])
    values, extremes = (a.values, a.extremes) if a.same_as(b) else (None, None)
    joined = AbstractTensor(a.dtype if a.dtype == b.dtype else None, shape, values, extremes)
    joined.share_memory(a, b)
    return joined
