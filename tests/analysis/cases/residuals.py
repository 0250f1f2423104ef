"""Each function's docstring holds its inputs, one to a line. `residuals.ir` holds what is left of it."""

from typing import Dict, List, Optional

import torch
from torch import Tensor


def decided_branch(x: Tensor, n: int):
    """float32[2,3]
    3"""
    return x.t() if n > x.size(0) else x


def undecided_branch(x: Tensor, flag: bool):
    """float32[2,3]
    ?"""
    return (x.sin() if flag else x[:1]).relu()


def guard(x: Tensor):
    """float32[...]"""
    assert x.dim() == 2, "need a matrix"
    return x.relu()


def failure(x: Tensor):
    """float32[2,3]"""
    return x.relu() @ x


def counted_loop(x: Tensor):
    """float32[4,4]"""
    for _ in range(10):
        x = x @ x
    return x


def virtual_list(x: Tensor):
    """float32[2]"""
    parts = [x]
    parts.append(x.neg())
    return parts[1] + parts[0]


def list_with_two_names(x: Tensor, flag: bool):
    """float32[2]
    ?"""
    first, second = [x], [x, x]
    chosen = first if flag else second
    chosen.append(x)
    return torch.cat(first)


def write_through_view(x: Tensor):
    """float32[2,3]"""
    y = x.clone()
    y[0].zero_()
    return y


def structured_input(batch: Dict[str, Tensor], extra: List[int], mask: Optional[Tensor] = None):
    """{"ids": int64[1,4]}
    [2, 2]"""
    ids = batch["ids"].view(extra)
    return ids if mask is None else ids * mask
