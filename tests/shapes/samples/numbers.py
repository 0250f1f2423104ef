"""Type promotion, arithmetic on sizes, and questions about a tensor."""

import itertools
import random

import torch
from jitscope.operators.rules.registry import ENTRIES
from torch import randn, tensor


def promotion(examiner):
    """Every pair of dtypes, as tensors with and without dimensions and as plain numbers."""
    names = "bool uint8 int8 int32 int64 float16 bfloat16 float32 float64 complex64 complex128"
    kinds = [getattr(torch, name) for name in names.split()]
    operands = [tensor(data).to(dtype) for dtype in kinds for data in (3, [2, 7])] + [True, 2, 2.5, 1j]
    pairs = list(itertools.product(operands, repeat=2))
    rng = random.Random(0)
    for a, b in pairs:
        examiner.attempt("add", a, b)
    binary = [name for name, entries in ENTRIES.items() if entries[0].function.__name__ in ("binary", "scaled")]
    for name in [*binary, "div", "max", "dist", "result_type", "l1_loss", "mse_loss", "cosine_similarity", "kron"]:
        for a, b in rng.sample(pairs, 40):
            examiner.attempt(name, a, b)
    for a, b in rng.sample(pairs, 150):
        examiner.attempt("where", tensor([True, False]), a, b)
        examiner.attempt("clamp", a, b)
        examiner.attempt("cat", [a, b])
        examiner.attempt("mul_", torch.as_tensor(a), b)


def size_arithmetic(examiner):
    rng = random.Random(0)
    numbers = [-7, -1, 0, 2, 3, 224, 1333, 0.1, 0.5, 2.0, -3.5, 800.0, 1 / 3]
    for _ in range(60):
        a, b = tensor(rng.choice(numbers)), rng.choice(numbers)
        names = "add sub rsub mul div floor_divide remainder fmod pow lt eq __lshift__ __rshift__"
        for name in names.split():
            examiner.attempt(name, a, rng.choice([b, tensor(b)]))
        for mode in ("floor", "trunc"):
            examiner.attempt("div", a, tensor(b), rounding_mode=mode)
        for name in ["floor", "ceil", "round", "trunc", "sqrt", "reciprocal", "neg", "abs", "sign"]:
            examiner.attempt(name, a)
        examiner.attempt("to", a, torch.int32)
        examiner.attempt("arange", b, rng.choice(numbers), rng.choice([1, 2, 0.3]))


def queries(examiner):
    names = [name for name, entries in ENTRIES.items() if entries[0].function.__name__ == "ask"]
    quantized = torch.quantize_per_tensor(randn(2, 3), 0.1, 0, torch.quint8)
    by_channel = torch.quantize_per_channel(randn(2, 3), tensor([0.1, 0.2]), tensor([0, 0]), 0, torch.qint8)
    for x in [
        tensor(3),
        tensor([2.5]),
        tensor(True),
        tensor(1j),
        tensor([4, 5]),
        randn(2, 0, 3),
        quantized,
        by_channel,
    ]:
        for name in [
            *names,
            "size",
            "sym_size",
            "_shape_as_tensor",
            "prim::data",
            "prim::abs",
            "cpu",
            "dequantize",
            "int_repr",
        ]:
            examiner.attempt(name, x)
        for name in ("size", "sym_size", "stride", "sym_stride", "_dim_arange"):
            examiner.attempt(name, x, -1)
        for name in ("is_same_size", "equal", "type_as", "to"):
            examiner.attempt(name, x, tensor([4, 5]))
    examiner.attempt("dequantize", [quantized, by_channel])
    examiner.attempt("_assert_tensor_metadata", randn(2), [2])
    for a, b in [([2, 1, 3], [4, 1]), ([], [5]), ([1, 0], [3, 1])]:
        examiner.attempt("Size", a)
        examiner.attempt("broadcast_shapes", a, b)
        examiner.attempt("_infer_size", a, b)
    for pair in itertools.product([torch.bool, torch.uint8, torch.int8, torch.float16, torch.bfloat16], repeat=2):
        examiner.attempt("promote_types", *pair)
    examiner.attempt("_assert_async", tensor(True))
    for name in ("any", "all"):
        examiner.attempt(name, torch.ones(2, 3, dtype=torch.uint8), 1)
    for name in ["Byte", "Char", "Short", "Int", "Long", "Half", "Float", "Double"]:
        examiner.attempt(f"_cast_{name}", tensor([1.5, 100.1]))
    for value in (3, 2.5, True):
        examiner.attempt("prim::NumToTensor", value)
    for data, dtype in itertools.product([3, 2.5, True, tensor([1, 2])], [None, torch.float64]):
        examiner.attempt("tensor", data, dtype=dtype)
        examiner.attempt("as_tensor", data, dtype=dtype)


def scripted_forms(examiner):
    """Nodes that only the TorchScript interpreter can run."""
    unit = torch.jit.CompilationUnit("""
def to_list(x: Tensor):
    return torch.jit.annotate(List[List[int]], x.tolist())
def from_ints(x: List[List[int]]):
    return torch.tensor(x)
def from_floats(x: List[float]):
    return torch.tensor(x)
""")
    chunks = torch._C._create_function_from_graph(
        "chunks",
        torch.parse_ir("""graph(%x : Tensor):
  %a : Tensor, %b : Tensor = prim::ConstantChunk[chunks=2, dim=1](%x)
  %r : Tensor[] = prim::ListConstruct(%a, %b)
  return (%r)"""),
    )
    for x in (torch.arange(6).view(2, 3), torch.arange(4).view(1, 4)):
        examiner.compare("prim::tolist", None, [x], unit.to_list(x))
        examiner.compare("prim::ConstantChunk", None, [x, 2, 1], chunks(x))
        examiner.compare("aten::tensor", "", [x.tolist(), None, None, False], unit.from_ints(x.tolist()))
        examiner.compare("aten::as_tensor", "list", [x.tolist(), None, None], torch.as_tensor(x.tolist()))
    examiner.compare("aten::tensor", "", [[0.1, 2.0], None, None, False], unit.from_floats([0.1, 2.0]))


SOURCES = [promotion, size_arithmetic, queries, scripted_forms]
