"""The dtypes that operators give under autocast: written down, and for the CPU held against PyTorch."""

import sys
import warnings
from pathlib import Path

import pytest
from jitscope.ir.abstract import AbstractTensor
from jitscope.operators.rules import RejectedError
from jitscope.operators.rules.autocast import SCRIPT_POLICIES, autocast_arguments
from recorded_calls import decode


@pytest.mark.parametrize(
    ("name", "device", "given", "expected"),
    [
        ("linear", "cpu", ["float32", "float32"], ["bfloat16", "bfloat16"]),
        ("linear", "cuda", ["float64", None], ["float64", None]),
        ("softmax", "cuda", ["bfloat16"], ["float32"]),
        ("softmax", "cpu", ["bfloat16"], ["bfloat16"]),
        ("mse_loss", "cpu", ["bfloat16", "int64"], ["float32", "int64"]),
        ("dot", "cuda", ["bfloat16", "float32"], ["float32", "float32"]),
        ("addmm_", "cpu", ["float32"], ["float32"]),
        ("lstm", "cpu", ["float32"], [None]),
    ],
)
def test_arguments_are_cast(name, device, given, expected):
    found = autocast_arguments(f"aten::{name}", [AbstractTensor(dtype, (2,)) for dtype in given], device, "bfloat16")
    assert [(x.dtype, x.shape) for x in found] == [(dtype, (2,)) for dtype in expected]


def test_torchscript_casts_the_operators_that_its_own_pass_does():
    torch = pytest.importorskip("torch")
    casts = {"aten::_autocast_to_reduced_precision": "lower", "aten::_autocast_to_full_precision": "full"}
    found = {}
    for schema in torch._C._jit_get_all_schemas():
        if not schema.name.startswith("aten::") or schema.name in (*casts, "aten::binary_cross_entropy"):
            continue
        graph = torch._C.Graph()
        operands = [
            graph.insertConstant(None)
            if formal.name == "dtype" and "Optional" in str(formal.type)
            else graph.addInput().setType(formal.type)
            for formal in schema.arguments
        ]
        if any(str(operand.type()) == "Tensor" for operand in operands):
            graph.insertNode(graph.create(schema.name, operands, len(schema.returns)))
            with torch.autocast("cpu"):
                torch._C._jit_pass_autocast(graph)
            found.update((schema.name, casts[node.kind()]) for node in graph.nodes() if node.kind() in casts)
    assert found == SCRIPT_POLICIES


def in_dtype(value, dtype):
    if isinstance(value, list):
        return [in_dtype(item, dtype) for item in value]
    is_float = isinstance(value, AbstractTensor) and value.dtype == "float32"
    return AbstractTensor(dtype, value.shape) if is_float else value


def test_the_cpu_casts_as_pytorch_does():
    torch = pytest.importorskip("torch")
    sys.path.append(str(Path(__file__).parents[1] / "sizes"))
    from symbolic_calls import FAMILIES, samples, tensors_in
    from test_formulas_in_torch import overload_of, run

    faults, compared = {}, 0
    for call in [call for family in FAMILIES for call in samples(family, 8)]:
        for dtype in ("float32", "bfloat16") if (overload := overload_of(call)) else ():
            arguments = in_dtype(decode(call.arguments), dtype)
            with warnings.catch_warnings(), torch.autocast("cpu", torch.bfloat16):
                warnings.simplefilter("ignore")
                truth = run(overload, arguments)
            if (
                isinstance(truth, list)
                and (real := tensors_in(truth))
                and any(x.dtype == dtype for x in tensors_in(arguments))
            ):
                try:
                    said = tensors_in(call.rule(autocast_arguments(call.name, arguments, "cpu", "bfloat16"))[0])
                except RejectedError as error:
                    faults[call.name] = f"{arguments} was rejected: {error}"
                    continue
                compared += 1
                if said and said[0].dtype not in (None, real[0].dtype):
                    faults[call.name] = f"{dtype} gives {said[0].dtype}, not {real[0].dtype}"
    assert not faults, "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    assert compared > 3000
