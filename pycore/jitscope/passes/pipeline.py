"""The passes between a function's first graph and the one that PyTorch calls `.graph`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from jitscope.ir.graph import Graph
from jitscope.passes import packed_convolutions
from jitscope.passes.closures import lift_closures
from jitscope.passes.constants import fold_constants
from jitscope.passes.dead_code import eliminate_dead_code
from jitscope.passes.exits import remove_exits
from jitscope.passes.fuse_ifs import fuse_ifs
from jitscope.passes.loops import canonicalize_loops
from jitscope.passes.normalize import normalize_operators
from jitscope.passes.output_order import order_outputs
from jitscope.passes.pooling import pool_constants
from jitscope.passes.tuples import lower_tuples
from jitscope.passes.type_identity import TypeIdentities
from jitscope.passes.warn_ids import number_warnings
from jitscope.passes.with_blocks import flatten_with_blocks

Pass = Callable[[Graph], None]

observers: list[Callable[[Pass, Graph], None]] = []
"""Each is called after every pass. The tests put the verifier here."""


def run_pipeline(graph: Graph, identities: TypeIdentities) -> None:
    # A pass that rewrites one kind of node is skipped where there is none. Traced code needs few of them.
    kinds = {node.kind for node in graph.walk()}
    has_branches = "prim::If" in kinds or "prim::Loop" in kinds
    passes: list[Pass] = [partial(remove_exits, identities=identities)]
    if has_branches:
        passes.append(fuse_ifs)  # Removing exits leaves pairs of ifs that test one flag.
    if "prim::With" in kinds:
        passes.append(flatten_with_blocks)
    if "prim::Loop" in kinds:
        passes.append(canonicalize_loops)  # Only now is it known which loops can end early.
    passes.append(normalize_operators)
    passes += _clean_up(kinds)
    if not kinds.isdisjoint(packed_convolutions.KINDS):
        passes.append(packed_convolutions.drop_convolution_settings)  # Last: PyTorch leaves the unused settings in.
    _run(graph, passes)


def _clean_up(kinds: set[str]) -> list[Pass]:
    passes: list[Pass] = []
    if "prim::Closure" in kinds:
        passes.append(_lift_closures)
    if "prim::TupleConstruct" in kinds:
        passes.append(lower_tuples)
    passes += [eliminate_dead_code, fold_constants, pool_constants]
    if "prim::If" in kinds or "prim::Loop" in kinds:
        passes.append(order_outputs)  # It sorts by first use, so it follows every pass that drops a use.
    if "aten::warn" in kinds:
        passes.append(number_warnings)
    return passes


def _lift_closures(graph: Graph) -> None:
    lift_closures(graph, lambda body: _run(body, _clean_up({node.kind for node in body.walk()})))


def _run(graph: Graph, passes: list[Pass]) -> None:
    for step in passes:
        step(graph)
        for observer in observers:
            observer(step, graph)
