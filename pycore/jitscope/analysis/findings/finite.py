"""`not-finite`: weights that hold NaN or an infinity. It reads every weight, a piece at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Final

from jitscope import dtypes
from jitscope.analysis.findings.finding import Finding, Place, counted
from jitscope.analysis.findings.runs import Weight
from jitscope.diagnostics import Error
from jitscope.dtypes import DType
from jitscope.formats.tensors.streaming import stored_bytes
from jitscope.formats.tensors.tensor import SparseTensor

_BOUNDS: Final = ("min_val", "max_val", "min_vals", "max_vals")
"""An observer for quantization that has seen nothing yet holds infinities in these."""
_MASK_VALUES: Final = frozenset([0.0, 1.0, -math.inf])


class WeightScan:
    """Call `advance` until `is_finished`. To cancel it, stop calling."""

    def __init__(self, weights: Sequence[Weight]) -> None:
        firsts: dict[object, Weight] = {}
        for weight in weights:
            tensor = weight.tensor
            stored = tensor.parts[-1] if isinstance(tensor, SparseTensor) else tensor
            if stored.has_data and stored.element_type.category in (dtypes.FLOATING, dtypes.COMPLEX):
                firsts.setdefault(stored.key, weight._replace(tensor=stored))
        self.done = 0
        self.total = sum([weight.tensor.nbytes for weight in firsts.values()])
        """In bytes, as is `done`."""
        self.is_finished = not firsts
        self.skipped: list[str] = []
        self._found: dict[Place, tuple[int, int]] = {}
        self._steps = self._read(list(firsts.values()))

    def advance(self, nbytes: int) -> None:
        goal = self.done + nbytes
        while not self.is_finished and self.done < goal:
            self.is_finished = not next(self._steps, False)

    def findings(self) -> list[Finding]:
        """Of what has been read so far."""
        if not self._found:
            return []
        nans, infinities = [sum(counts) for counts in zip(*self._found.values(), strict=True)]
        parts = [counted(nans, "NaN")] * bool(nans) + [counted(infinities, "infinite value")] * bool(infinities)
        return [
            Finding(
                "not-finite",
                f"The weights hold {' and '.join(parts)}, in {counted(len(self._found), 'tensor')}.",
                "Training diverged, or a cast to a smaller type overflowed. Go back to an earlier checkpoint.",
                list(self._found),
            )
        ]

    def _read(self, weights: list[Weight]) -> Iterator[bool]:
        for tensor, place, is_parameter in weights:
            name, start, nans, infinities = place.tensor, self.done, 0, 0
            part = dtypes.BY_NAME[tensor.element_type.real or tensor.dtype]
            may_be_mask = not is_parameter and not name.endswith(("weight", "bias", "_mean", "_var"))
            try:
                for piece in stored_bytes(tensor):
                    if 1 in piece[part.size - 1 :: part.size].translate(_suspects(part)):
                        values = dtypes.decode(part, piece)
                        nans += sum(map(math.isnan, values))
                        infinities += sum(map(math.isinf, values))
                        may_be_mask = may_be_mask and _MASK_VALUES.issuperset(values)
                    self.done += len(piece)
                    yield True
            except Error as error:
                self.skipped.append(f"The values of {name} cannot be read: {error}")
            self.done = start + tensor.nbytes
            is_bound = not is_parameter and (not tensor.shape or name.endswith(_BOUNDS))
            if nans or (infinities and not may_be_mask and not is_bound):
                self._found[place] = nans, infinities


@cache
def _suspects(dtype: DType) -> bytes:
    """For `bytes.translate`: 1 for each most significant byte with which a value may be NaN or infinite.

    That byte holds most of the exponent, so nearly every piece is cleared without being decoded.
    """
    values = dtypes.decode(dtype, b"".join([b"\xff" * (dtype.size - 1) + bytes([top]) for top in range(256)]))
    return bytes([not math.isfinite(value) for value in values])
