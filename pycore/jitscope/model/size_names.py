"""The letters that people use for the sizes of an input. They are a guess from its layout, and only names."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import count

from jitscope.dtypes import BY_NAME, INTEGER


def usual_names(dtype: str | None, is_fixed: Sequence[bool]) -> str:
    """One letter for each dimension."""
    rank = len(is_fixed)
    is_tokens = dtype in BY_NAME and BY_NAME[dtype].category <= INTEGER and dtype != "uint8"
    if rank <= 2:
        return ("", "T" if is_tokens else "N", "BT" if is_tokens else "NL")[rank]
    if rank == 3:
        return (
            "CHW"
            if is_fixed[0] and not is_fixed[2] and not is_fixed[1]
            else "NCL"
            if is_fixed[1] and not is_fixed[2]
            else "BTE"
        )
    if rank == 4:
        return "NHWC" if is_fixed[3] and not is_fixed[1] and not is_fixed[2] else "NCHW"
    return "NC" + "D" * (rank - 4) + "HW"


def unused(letter: str, taken: Collection[str]) -> str:
    return letter if letter not in taken else next(name for n in count(2) if (name := f"{letter}{n}") not in taken)
