"""Gives each operator that has several names its usual one."""

from __future__ import annotations

from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Node
from jitscope.operators.matching import Actuals, Match, choose
from jitscope.operators.table import overloads

_WITH_IN_PLACE = (
    "absolute:abs clip:clamp arccos:acos arcsin:asin arctan:atan arctan2:atan2 arccosh:acosh arcsinh:asinh "
    "arctanh:atanh fix:trunc negative:neg subtract:sub greater_equal:ge greater:gt less_equal:le less:lt "
    "not_equal:ne divide:div multiply:mul true_divide:div swapdims:transpose swapaxes:transpose"
)
_OTHERS = (
    "det:linalg_det matrix_power:linalg_matrix_power matrix_exp:linalg_matrix_exp ger:outer linalg_matmul:matmul "
    "inverse:linalg_inv concat:cat concatenate:cat row_stack:vstack moveaxis:movedim special_expit:sigmoid "
    "special_gammaln:lgamma orgqr:linalg_householder_product adjoint:mH"
)
_SPECIAL = "erf erfc erfinv exp2 expm1 logit logsumexp log1p round digamma i0 sinc xlogy log_softmax softmax"

_USUAL_NAMES = {
    f"aten::{alias}{suffix}": f"aten::{usual}{suffix}"
    for pairs, suffixes in ((_WITH_IN_PLACE, ("", "_")), (_OTHERS, ("",)))
    for alias, usual in [pair.split(":") for pair in pairs.split()]
    for suffix in suffixes
} | {f"aten::special_{name}": f"aten::{name}" for name in _SPECIAL.split()}
_USUAL_NAMES |= {
    "aten::special_psi": "aten::digamma",
    "aten::special_multigammaln": "aten::mvlgamma",
    "aten::special_gammainc": "aten::igamma",
    "aten::special_gammaincc": "aten::igammac",
}
_IDENTITY_TESTS = {"aten::__is__": "aten::eq", "aten::__isnot__": "aten::ne"}


def normalize_operators(graph: Graph) -> None:
    for node in graph.walk():
        kind = node.kind
        if kind in _USUAL_NAMES:
            _rename(node, _USUAL_NAMES[kind])
        elif kind in _IDENTITY_TESTS and [value.type for value in node.inputs] == [t.BOOL, t.BOOL]:
            _rename(node, _IDENTITY_TESTS[kind])
        elif kind == "aten::rsub" and node.schema is not None and node.schema.overload == "Tensor":
            node.inputs[:2] = node.inputs[1], node.inputs[0]
            _rename(node, "aten::sub")


def _rename(node: Node, kind: str) -> None:
    node.kind = kind
    for schema in overloads(kind):
        if len(schema.arguments) == len(node.inputs):
            names = tuple([formal.name for formal in schema.arguments])
            match = choose([schema], Actuals(tuple([value.type for value in node.inputs]), names))
            if isinstance(match, Match) and match.is_direct:
                node.schema = schema
                return
