"""The Python spelling of each operator does what the operator does, on the calls recorded for the shape rules."""

import json
import lzma
import math
from collections import Counter
from pathlib import Path

import pytest
from jitscope.decompiler.functions.translate import translate
from jitscope.decompiler.helpers import HELPERS
from jitscope.decompiler.python.printer import print_body
from jitscope.decompiler.unit import Unit
from jitscope.ir import types as t
from jitscope.ir.graph import Graph, Node, constant
from jitscope.ir.subtyping import is_subtype
from jitscope.ir.values import Device, type_of
from jitscope.operators.table import overloads
from jitscope.readers.audit.risks import judge_operator
from rebuilding import assert_same, outcome

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")

FAMILIES = sorted((Path(__file__).parents[1] / "fixtures" / "shapes").glob("*.jsonl.xz"))
CALLS_OF_AN_OVERLOAD = 3


def tensor_of(dtype, shape, values):
    dtype = getattr(torch, dtype)
    if values is not None:
        return torch.tensor([complex(*v["complex"]) if isinstance(v, dict) else v for v in values], dtype=dtype).view(
            shape
        )
    return torch.rand(shape).to(dtype)


def operand(graph, tensors, recorded, type_):
    """The value in the graph, and a function that picks it from the tensors. LookupError for what has no value."""
    if isinstance(recorded, dict) and "tensor" in recorded:
        at = len(tensors)
        tensors.append(tensor_of(*recorded["tensor"]))
        return graph.add_input(t.TENSOR), lambda given: given[at]
    if isinstance(recorded, list):
        listed = type_.args[0] if type_.kind == "Optional" else type_
        items = [operand(graph, tensors, item, listed.args[0]) for item in recorded]
        graph.nodes.append(node := Node("prim::ListConstruct", [value for value, _ in items]))
        return node.add_output(listed), lambda given: [pick(given) for _, pick in items]
    value = Device(recorded["device"]) if isinstance(recorded, dict) else recorded
    graph.nodes.append(node := constant(value, type_of(value)))
    return node.outputs[0], lambda _: torch.device(value) if isinstance(value, Device) else value


def compare(kind, overload, recorded):
    """None if the call cannot be tried. Otherwise its spelling, and whether that agrees."""
    graph, tensors = Graph(), []
    try:
        schema = next(each for each in overloads(kind) if each.overload == overload)
        operands = [
            operand(graph, tensors, *pair) for pair in zip(recorded, [a.type for a in schema.arguments], strict=True)
        ]
    except (LookupError, StopIteration, RuntimeError, TypeError, ValueError):
        return None
    fits = [is_subtype(value.type, formal.type) for (value, _), formal in zip(operands, schema.arguments, strict=True)]
    if judge_operator(kind, ()) or "mkldnn" in kind or not all(fits):
        return None
    node = Node(kind, [value for value, _ in operands])
    node.schema = schema
    packing = Node("prim::TupleConstruct", [node.add_output(result.type) for result in schema.returns])
    graph.nodes += [node, packing]
    graph.outputs = [packing.add_output(t.tuple_of([result.type for result in schema.returns]))]
    source = "\n".join(
        line.text for line in print_body([translate(Unit(knows_frozen=True), "spelled", graph).definition])
    )
    if "torch.ops." in source or "eps=-" in source:  # `F.batch_norm` refuses a negative `eps`.
        return None

    def original(*given):
        pairs = [(formal, pick(given)) for formal, (_, pick) in zip(schema.arguments, operands, strict=True)]
        operator = getattr(getattr(torch.ops.aten, kind.removeprefix("aten::")), overload or "default")
        result = operator(
            *[v for f, v in pairs if not f.is_keyword_only], **{f.name: v for f, v in pairs if f.is_keyword_only}
        )
        return result if len(schema.returns) > 1 else (result,) * len(schema.returns)

    want = outcome(original, tensors)
    if want[1] is None:
        return None
    names = {"torch": torch, "F": torch.nn.functional, "Tensor": torch.Tensor, "nn": torch.nn, "math": math}
    exec("from __future__ import annotations\n" + "\n".join([*HELPERS.values(), source]), names)
    try:
        assert_same(want, outcome(names["spelled"], tensors))
    except (AssertionError, TypeError, ValueError):
        return source, False
    return source, True


@pytest.fixture
def checked_kernels():
    """Some recorded calls have weights of the wrong size. oneDNN reads past their end; other kernels raise."""
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        yield


@pytest.mark.parametrize("path", FAMILIES, ids=lambda path: path.name.partition(".")[0])
def test_spellings(path, filled_memory, checked_kernels):
    torch.manual_seed(0)
    tried, wrong = Counter(), {}
    for line in lzma.decompress(path.read_bytes()).splitlines():
        kind, overload, recorded, results, *_ = json.loads(line)
        is_wanted = kind.startswith("aten::") and results is not None and tried[kind, overload] < CALLS_OF_AN_OVERLOAD
        if is_wanted and (compared := compare(kind, overload, recorded)):
            tried[kind, overload] += 1
            if not compared[1]:
                wrong[f"{kind}.{overload}"] = " ".join(compared[0].split(":\n")[-1].split())
    print(f"{tried.total()} calls of {len(tried)} overloads")
    assert not wrong, "\n".join(f"{name}: {code}" for name, code in wrong.items())
