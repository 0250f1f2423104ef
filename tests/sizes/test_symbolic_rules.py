"""What rules say of named sizes, written down as a person would check it."""

import random
import sys
from pathlib import Path

import pytest
from jitscope.ir.abstract import UNKNOWN, AbstractTensor
from jitscope.operators.rules import RejectedError, convolution, find_rule
from jitscope.operators.rules.extremes import from_integers
from jitscope.sizes import Context, parse, parse_condition, substitute

sys.path.append(str(Path(__file__).parents[1] / "shapes"))
from rule_schemas import schema_of

N, H, W, T = map(parse, "NHWT")
END = 2**63 - 1


def f(sizes, dtype="float32"):
    return AbstractTensor(dtype, tuple(map(parse, sizes.split(","))))


class Run:
    def __init__(self):
        self.context, self.flops = Context(), 0

    def __call__(self, operator, *args):
        name, _, overload = operator.partition(".")
        name = name if "::" in name else f"aten::{name}"
        schema = schema_of(name, overload)
        rest = [argument.default for argument in schema.arguments[len(args) :]]
        results, flops = find_rule(name, schema)([*args, *rest], self.context)
        self.flops += flops
        return results[0]

    @property
    def required(self):
        return [str(one.condition) for one in self.context.requirements]


@pytest.fixture
def run():
    return Run()


@pytest.mark.parametrize(
    ("operator", "args", "expected", "required"),
    [
        ("conv2d", [f("N,C,H,W"), f("8,3,3,3")], "[N,8,H-2,W-2]", ["C == 3", "H >= 3", "W >= 3"]),
        ("avg_pool2d", [f("N,8,H,W"), [H, W]], "[N,8,1,1]", []),
        ("max_pool1d", [f("N,8,T"), [3], [2], [0], [1], True], "[N,8,T//2]", ["T >= 2"]),
        ("view", [f("N,T,12,64"), [N, -1, 768]], "[N,T,768]", []),
        ("view", [f("N,T"), [N, -1, 4]], "[N,T//4,4]", ["T % 4 == 0"]),
        ("view", [f("N,6"), [2, 6]], "[2,6]", ["N == 2"]),
        ("pixel_shuffle", [f("N,C,H,W"), 2], "[N,C//4,2*H,2*W]", ["C % 4 == 0"]),
        ("add.Tensor", [f("N,C"), f("8")], "[N,8]", ["C in (1, 8)"]),
        ("add.Tensor", [f("A"), f("B")], "[max(A,B)]", ["A == 1 or A == B or B == 1"]),
        ("slice.Tensor", [f("T"), 0, 1, END], "[T-1]", []),
        ("slice.Tensor", [f("T"), 0, -3, END], "[min(T,3)]", []),
        ("slice.Tensor", [f("512"), 0, 0, T], "[min(T,512)]", []),
        ("select.int", [f("N,T"), 1, -4], "[N]", ["T >= 4"]),
        ("cat", [[f("N,T"), f("B,5")], 1], "[B,T+5]", ["B == N"]),
        ("upsample_nearest2d.vec", [f("N,3,H,W"), None, [0.5, 1.5]], "[N,3,H//2,W+W//2]", ["H >= 2"]),
        ("upsample_nearest1d.vec", [f("N,3,T"), None, [0.3]], "[N,3,?]", []),
        ("unfold", [f("T"), 0, 400, 160], "[(T-240)//160,400]", ["T >= 400"]),
    ],
)
def test_shapes_and_requirements(run, operator, args, expected, required):
    assert (str(run(operator, *args)).removeprefix("float32"), run.required) == (expected, required)


def test_a_classifier_has_short_sizes_and_a_cost(run):
    x = f("N,3,H,W")
    for _ in range(5):
        x = run("conv2d", x, f("3,3,3,3"), None, [2], [1])
    assert str(x) == "float32[N,3,(H+31)//32,(W+31)//32]"
    assert substitute(run.flops, {"N": 1, "H": 32, "W": 32}) == 162 * (256 + 64 + 16 + 4 + 1)
    run("linear", run("flatten.using_ints", run("mean.dim", x, [3]), 1), f("10,21"))
    assert run.required == ["193 <= H <= 224"]


def test_skip_connections_teach_divisibility(run):
    levels = [f("N,1,H")]
    for _ in range(3):
        levels.append(run("max_pool1d", levels[-1], [2]))
    x = levels.pop()
    while levels:
        x = run("cat", [levels.pop(), run("upsample_nearest1d.vec", x, None, [2.0])], 1)
    assert str(x) == "float32[N,4,H]"
    assert run.context.decide(parse_condition("H % 8 == 0 and H >= 8"))


def test_a_table_of_positions_limits_the_length(run):
    x = run("add.Tensor", f("N,T,8"), run("slice.Tensor", f("1,512,8"), 1, 0, T))
    assert (str(x), run.required) == ("float32[N,T,8]", ["T <= 512"])
    positions = run("add.Scalar", run("unsqueeze", run("arange", T), 0), 2)
    run("embedding", f("100,8"), positions)
    assert run.required[1:] == ["T <= 98"]
    run("zero_", positions)
    run("embedding", f("10,8"), positions)
    assert len(run.required) == 2


def looked_up(positions, rows=16):
    try:
        return Run()("embedding", f(f"{rows},4"), positions) is not None
    except RejectedError:
        return False


@pytest.mark.parametrize("length", [3, 16, 17, 64, 65, 299])
def test_the_range_of_an_index_is_followed_at_any_length(run, length):
    saved = from_integers("int64", (1, 512), range(512))
    counted = run("cumsum", run("to.dtype", run("ones", [30, length]), 4), 1)
    for positions in [
        run("arange", length),
        run("expand", run("slice.Tensor", saved, 1, 0, length), [30, -1]),
        run("sub.Scalar", run("select.int", run("narrow", saved, 1, 2, length), 0, 0), 2),
        run("t", run("repeat", run("to.dtype", run("arange", length), 3), [30, 1])),
        run("sub.Scalar", counted, 1),
    ]:
        assert looked_up(positions) == (length <= 16), positions


def test_extremes_are_those_of_the_values(run):
    """Against the same steps on a tensor that is small enough to keep its values."""
    rng = random.Random(0)
    steps = [("slice.Tensor", dim, *cut) for dim in (0, -1) for cut in [(1, END, 1), (0, -2, 2), (-3, END, 1)]]
    steps += [("add.Scalar", 3), ("mul.Scalar", -2), ("unsqueeze", 0), ("unsqueeze", -1), ("transpose.int", 0, -1)]
    steps += [("view", [-1]), ("repeat", [2, 1, 1]), ("repeat", [1, 1, 2]), ("select.int", 0, -1), ("cumsum", -1)]
    compared = 0
    for _ in range(600):
        start = rng.choice([lambda size: run("arange", size), lambda size: run("ones", [2, size], 4)])
        named, plain, symbolic = start(T), start(6), Run()
        for operator, *args in rng.choices(steps, k=4):
            try:
                plain, named = run(operator, plain, *args), symbolic(operator, named, *args)
            except RejectedError:
                break
            if named.extremes and plain.values:
                ends = sorted(substitute(end, {"T": 6}) for end in named.extremes[:2])
                assert ends == [min(plain.values), max(plain.values)], (operator, args, plain, named.extremes)
                compared += 1
    assert compared > 800


def test_a_trace_does_its_size_arithmetic_on_formulas(run):
    size = run("prim::NumToTensor.Scalar", run("size.int", f("N,H"), 1))
    assert run("Int.Tensor", run("floor_divide.Scalar", run("add.Scalar", size, 1), 2)) == (H + 1) // 2
    real = run("to.dtype", size, 6)
    assert run("Int.Tensor", run("floor", run("mul.Scalar", real, 0.5))) == H // 2
    assert run("Int.Tensor", run("ceil", run("div.Scalar", size, 7))) == (H + 6) // 7
    assert run("Int.Tensor", run("floor", run("mul.Scalar", real, 0.3))) is UNKNOWN
    assert run("Int.Tensor", run("mul.Scalar", run("div.Scalar", size, 49), 49)) is UNKNOWN
    assert run("item", real) is UNKNOWN


def arithmetic(size, steps):
    run = Run()
    value = run("prim::NumToTensor.Scalar", size)
    for operator, *args in steps:
        value = run(operator, value, *[value if arg is None else arg for arg in args])
    return run("Int.Tensor", value)


def test_size_arithmetic_on_formulas_gives_what_it_does_on_numbers():
    rng = random.Random(0)
    binary = "add sub rsub mul div floor_divide remainder fmod".split()
    choices = [(f"{name}.Scalar", number) for name in binary for number in (2, 7, -3, 0.5, 2.0, 1.5, 0.3)]
    choices += [(name,) for name in "floor ceil trunc neg abs relu".split()] * 2
    choices += [("to.dtype", 6), ("to.dtype", 4), ("to.dtype", 7), ("mul.Tensor", None), ("clamp", -2, 9)] * 2
    compared = 0
    for _ in range(400):
        steps = rng.choices(choices, k=rng.randint(1, 4))
        if (formula := arithmetic(H, steps)) is not UNKNOWN:
            for size in (1, 2, 7, 49, 225):
                if (number := arithmetic(size, steps)) is not UNKNOWN:
                    assert substitute(formula, {"H": size}) == number, (steps, size, formula)
                    compared += 1
    assert compared > 700


def test_a_size_that_depends_on_data_gets_a_name_only_in_a_context(run):
    kept = run("torchvision::nms", f("100,4"), f("100"), 0.5)
    assert str(run("index.Tensor", f("100,4"), [kept])) == "float32[n1,4]"
    assert kept.numel.depends_on_data and run.context.bounds(kept.numel) == (1, 100)
    assert str(find_rule("aten::nonzero", schema_of("aten::nonzero", ""))([f("N")])[0][0]) == "int64[?,1]"


def test_a_packed_sequence_has_at_least_one_row(run):
    data = run("_pack_padded_sequence", f("T,N,4"), f("N", "int64"), False)
    assert (str(data), run.context.bounds(data.shape[0])) == ("float32[n1,4]", (1, None))


def test_an_open_question_is_passed_on(run):
    assert run("squeeze", f("N,8,1")).shape is None
    assert list(map(str, run.context.questions)) == ["N == 1"]
    run.context.require(parse_condition("N >= 2"), "assumed")
    assert str(run("squeeze", f("N,8,1"))) == "float32[N,8]"


def test_a_contradiction_is_a_rejection_that_records_nothing(run):
    run("view", f("H"), [2])
    with pytest.raises(RejectedError, match="expects a size of at least 3 for its window, got H"):
        run("conv2d", f("N,C,H,W"), f("8,3,3,3"))
    assert [(str(one.condition), one.reason) for one in run.context.requirements] == [
        ("H == 2", "expects a number of elements that fits the new shape")
    ]


def test_a_fault_in_a_rule_is_not_taken_for_an_unknown_result(run, monkeypatch):
    monkeypatch.setattr(convolution, "slide", lambda *_: [][0])
    with pytest.raises(IndexError):
        run("conv2d", f("1,3,8,8"), f("8,3,3,3"))
