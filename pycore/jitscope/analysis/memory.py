"""The bytes of live activations in inference: their peak, in all and by module, and the largest tensor."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate
from math import prod
from typing import TYPE_CHECKING, Final, NamedTuple

from jitscope.analysis.lifetimes import Lifetimes
from jitscope.dtypes import BY_NAME
from jitscope.ir.abstract import AbstractTensor
from jitscope.sizes import Formula, UnknownValueError, substitute

if TYPE_CHECKING:
    from jitscope.ir.graph import Node
    from jitscope.partial_eval.evaluation import Evaluation

LEFT_OUT: Final = "weights, kernels' scratch memory and the allocator's overhead"


class Largest(NamedTuple):
    nbytes: int
    tensor: AbstractTensor
    node: Node | None
    """None for an input."""

    @property
    def maker(self) -> str:
        if self.node is None:
            return "the caller"
        return " in ".join(filter(None, [self.node.kind.partition("::")[2], self.node.module]))


class _Sizes:
    """Shapes and byte counts for one value of each name."""

    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = values
        self._numbers: dict[Formula, object] = {}

    def shape(self, tensor: AbstractTensor) -> tuple[int, ...] | None:
        sizes = [self._number(size) if type(size) is Formula else size for size in tensor.shape or ()]
        numbers = [size for size in sizes if isinstance(size, int) and size >= 0]
        return tuple(numbers) if tensor.shape is not None and len(numbers) == len(sizes) else None

    def nbytes(self, tensor: AbstractTensor) -> int | None:
        shape, dtype = self.shape(tensor), BY_NAME.get(tensor.dtype or "")
        return None if shape is None or dtype is None else dtype.nbytes(prod(shape))

    def _number(self, size: Formula) -> object:
        if size not in self._numbers:
            try:
                self._numbers[size] = substitute(size, self._values)
            except UnknownValueError:
                self._numbers[size] = None
        return self._numbers[size]


class Memory:
    """A tensor is live from the operator that makes it to the last that uses it or a view of it. The caller holds
    the inputs throughout. `sizes` gives the names in a symbolic evaluation their values.
    """

    def __init__(self, evaluation: Evaluation, sizes: Mapping[str, int] | None = None) -> None:
        self._sizes = _Sizes(sizes or {})
        self._lifetimes = Lifetimes(evaluation.graph, self._sizes.shape)
        allocations = self._lifetimes.allocations
        counts = self._count(self._sizes)
        self._live = self._sweep(counts)
        self.peak = max(self._live)
        """Of the tensors whose size is known, so a lower bound if there are `gaps`."""
        at_peak = self._lifetimes.steps[self._live.index(self.peak)]
        self.peak_module = at_peak.module if at_peak else ""
        self.input_bytes = sum([count or 0 for count, each in zip(counts, allocations, strict=True) if not each.node])
        self.largest: Largest | None = None
        if any(counts):
            most = max([count or 0 for count in counts])
            one = allocations[counts.index(most)]
            self.largest = Largest(most, AbstractTensor(one.tensor.dtype, self._sizes.shape(one.tensor)), one.node)
        self.gaps: list[str] = []
        """What `peak` lacks beside `LEFT_OUT`."""
        if unknown := counts.count(None):
            self.gaps.append(f"{unknown:,} of {len(counts):,} tensors, whose sizes are not known")
        if not evaluation.graph.outputs:
            self.gaps.append("all that was not reached")

    def peak_at(self, sizes: Mapping[str, int]) -> int:
        """The peak for other values of the names. Each operator is taken to copy, or not, as it does for the first."""
        return max(self._sweep(self._count(_Sizes(sizes))))

    @cached_property
    def by_node(self) -> dict[Node, int]:
        """All that is live while a node runs, its results included. For an `if` or a loop, the most within it."""
        live = {node: nbytes for node, nbytes in zip(self._lifetimes.steps, self._live, strict=True) if node}
        for node in live:
            for block in node.blocks:
                live[node] = max([live[node], *[live.get(inner, 0) for inner in block.nodes]])
        return live

    @cached_property
    def by_module(self) -> dict[str, int]:
        """By dotted path: the most that is live, in the whole model, while that module or one below it runs."""
        peaks = {"": self.peak}
        for node, nbytes in self.by_node.items():
            path = node.module
            while peaks.get(path, -1) < nbytes:
                peaks[path] = nbytes
                path = path.rpartition(".")[0]
        return peaks

    def to_dict(self) -> dict[str, object]:
        largest = self.largest
        return {
            "peak_bytes": self.peak,
            "peak_module": self.peak_module,
            "input_bytes": self.input_bytes,
            "largest": largest
            and {
                "bytes": largest.nbytes,
                "tensor": str(largest.tensor),
                "from": largest.maker,
            },
            "by_module": self.by_module,
            "gaps": self.gaps,
        }

    def _count(self, sizes: _Sizes) -> list[int | None]:
        tensors = [allocation.tensor for allocation in self._lifetimes.allocations]
        distinct = {(tensor.dtype, tensor.shape): tensor for tensor in tensors}
        counts = {key: sizes.nbytes(tensor) for key, tensor in distinct.items()}
        return [counts[tensor.dtype, tensor.shape] for tensor in tensors]

    def _sweep(self, counts: list[int | None]) -> list[int]:
        changes = [0] * (len(self._lifetimes.steps) + 1)
        for allocation, count in zip(self._lifetimes.allocations, counts, strict=True):
            changes[allocation.first] += count or 0
            changes[allocation.last + 1] -= count or 0
        return list(accumulate(changes[:-1]))
