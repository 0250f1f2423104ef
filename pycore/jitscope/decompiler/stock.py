"""Tells PyTorch's own code by a digest of its graph, for what is too long to judge by `reduction`.

`scripts/update_stock_code.py` writes `stock.txt`. Code of a release that it has not seen is decompiled like any other.
"""

from __future__ import annotations

import os
import re
from functools import cache
from hashlib import sha256
from typing import Final

from jitscope.ir.function import Function

_MANGLE: Final = re.compile(r"___torch_mangle_\d+\.")


@cache
def _digests() -> frozenset[str]:
    path = os.path.join(os.path.dirname(__file__), "stock.txt")
    return frozenset(__spec__.loader.get_data(path).decode().splitlines())  # type: ignore[union-attr]


def describe(function: Function) -> str:
    """Its name and a digest of its graph, and of all that it calls. The names of variables do not count."""
    digest, functions = sha256(), [function]
    for each in functions:
        graph = each.shared_graph
        places = {value: at for at, value in enumerate(graph.inputs)}
        parts: list[object] = [_MANGLE.sub("", each.schema.signature)]
        for node in graph.walk():
            inner = [value for block in node.blocks for value in block.inputs]
            places.update({value: len(places) + at for at, value in enumerate([*node.outputs, *inner])})
            if node.callee is not None and node.callee not in functions:
                functions.append(node.callee)
            parts += [node.kind, [places[value] for value in node.inputs], functions.index(node.callee or each)]
            parts += [_MANGLE.sub("", repr(node.attributes)), [len(block.nodes) for block in node.blocks]]
        for block in [graph, *[block for node in graph.walk() for block in node.blocks]]:
            parts.append([places[value] for value in block.outputs])
        digest.update(repr(parts).encode(errors="replace"))
    return f"{function.name} {digest.hexdigest()[:32]}"


def is_stock(function: Function) -> bool:
    return any([line.startswith(f"{function.name} ") for line in _digests()]) and describe(function) in _digests()
