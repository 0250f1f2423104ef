"""Formulas, conditions and contexts against Python's own integers, on seeded random expressions."""

import itertools
import random

import pytest
from jitscope import Error
from jitscope.sizes import (
    NO_CONTEXT,
    Context,
    UnknownValueError,
    bounds,
    maximum,
    names_in,
    negate,
    parse,
    parse_condition,
    substitute,
    symbol,
)

SYMBOLS = {"a": symbol("a"), "b": symbol("b"), "z": symbol("z", 0, 9)}
POINTS = [
    dict(zip("abz", point, strict=True))
    for point in itertools.product([1, 2, 3, 4, 6, 8, 13], [1, 2, 3, 4, 12], [0, 1, 2, 9])
]


def expression(rng, depth, names="aabz"):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(names) if rng.random() < 0.7 else str(rng.randint(-3, 8))
    a, b = expression(rng, depth - 1, names), expression(rng, depth - 1, names)
    divisor = rng.choice(["2", "2", "3", "4", "-2", "6", names[0], f"(2*{names[-2]} + 1)"])
    forms = [f"({a} + {b})", f"({a} - {b})", f"({a} * {b})", f"({a} // {divisor})", f"({a} % {divisor})"]
    return rng.choice([*forms, *forms, f"min({a}, {b})", f"max({a}, {b})"])


def comparison(rng, depth, names="aabz"):
    sign = rng.choice(["==", "==", "!=", ">=", "<"])
    text = f"{expression(rng, depth, names)} {sign} {expression(rng, depth - 1, names)}"
    return f"({text} {rng.choice(['and', 'or', 'or'])} {comparison(rng, depth, names)})" if rng.random() < 0.2 else text


def at_points(value, points=POINTS):
    code = compile(str(value), "", "eval")
    return [eval(code, {}, point) for point in points]


def test_a_formula_has_the_value_of_its_source_and_lies_within_its_bounds():
    rng = random.Random(0)
    for _ in range(500):
        text = expression(rng, 4)
        formula, expected = parse(text, SYMBOLS), at_points(text)
        assert at_points(formula) == expected, text
        assert [substitute(formula, point) for point in POINTS[::31]] == expected[::31], text
        low, high = bounds(formula)
        assert (low is None or low <= min(expected)) and (high is None or high >= max(expected)), text


def test_a_condition_holds_where_its_source_does():
    rng = random.Random(1)
    for _ in range(500):
        text = comparison(rng, 3, rng.choice(["aabz", "aa"]))
        condition, expected = parse_condition(text, SYMBOLS), at_points(text)
        assert at_points(condition) == expected, text
        assert at_points(negate(condition)) == [not holds for holds in expected], text
        assert [substitute(condition, point) for point in POINTS[::31]] == expected[::31], text


def test_a_context_concludes_only_what_its_requirements_imply():
    rng = random.Random(2)
    common = ["a % 2 == 0", "a % 3 == 1", "a % 4 == 0", "a == 2*b", "b == z", "a//2 == 2*(a//4)", "a >= 4", "b <= 3"]
    for _ in range(200):
        context, points = Context(), POINTS
        for _ in range(4):
            text = rng.choice(common) if rng.random() < 0.5 else comparison(rng, 2)
            left = list(itertools.compress(points, at_points(text, points)))
            if not context.require(parse_condition(text, SYMBOLS), ""):
                assert not left, (context.requirements, text)
                continue
            points = left
            recorded = " and ".join([f"({one.condition})" for one in context.requirements]) or "True"
            assert list(itertools.compress(POINTS, at_points(recorded))) == points, (recorded, text)
            size, question = expression(rng, 3), comparison(rng, 2)
            simplified = context.simplify(parse(size, SYMBOLS))
            assert at_points(simplified, points) == at_points(size, points), (recorded, size)
            answer = context.decide(parse_condition(question, SYMBOLS))
            assert answer is None or set(at_points(question, points)) <= {answer}, (recorded, question)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(((((H-1)//2+1-1)//2+1-1)//2+1-1)//2+1-1)//2+1", "(H + 31)//32"),
        ("(H - 3)//2 + 1", "(H - 1)//2"),
        ("(a*b*4)//(a*2)", "2*b"),
        ("(a*a - b*b)//(a + b)", "a - b"),
        ("N*(H - 2)*(W - 2)*6//(K*(H - 2)*4)", "3*N*(W - 2)//(2*K)"),
        ("432*N*H*W - 864*N*H - 864*N*W + 1888*N", "432*N*(H - 2)*(W - 2) + 160*N"),
        ("H + (7 - H % 7) % 7", "7*((H + 6)//7)"),
        ("H - H//4*4", "H % 4"),
        ("T*T*3 + T - T", "3*T**2"),
        ("min(T, T + 1, 512, max(T, 3))", "min(T, 512)"),
        ("(2*H + 1) % 2", "1"),
    ],
)
def test_formulas_are_short(text, expected):
    assert str(parse(text)) == expected
    assert parse(expected) == parse(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(H - 1)//32 + 1 >= 7", "H >= 193"),
        ("512*((H + 31)//32) == 3584", "193 <= H <= 224"),
        ("H*H + H//2 >= 50", "H >= 7"),
        ("min(T, 512) == T or min(T, 512) == 1 or T == 1", "T <= 512"),
        ("N*C*4 == N*12", "C == 3"),
        ("H % 8 == 0", "H % 8 == 0"),
        ("H == W", "H == W"),
        ("C == 3 or C == 1", "C in (1, 3)"),
        ("C != 3", "C != 3"),
        ("2*H == 7", "False"),
        ("(H//4 - W//8) % 7 == 7", "False"),
        ("H >= H//2", "True"),
        ("H - H//2 == (H + 1)//2", "True"),
    ],
)
def test_conditions_are_solved(text, expected):
    assert str(parse_condition(text)) == expected


def knowing(*texts):
    context = Context()
    for text in texts:
        assert context.require(parse_condition(text), text)
    return context


@pytest.mark.parametrize(
    ("facts", "size", "expected"),
    [
        (["T <= 512"], "min(T, 512)", "T"),
        ([], "H//4 + H//4 % 2", "2*((H + 4)//8)"),
        (["C == 3", "K == 2*C"], "K*N", "6*N"),
        (["H % 32 == 0"], "32*((H + 31)//32)", "H"),
        (["H % 32 == 0"], "2*((H + 31)//32)", "H//16"),
        (["H//2 == 2*(H//4)", "H % 2 == 0"], "4*(H//4)", "H"),
        (["H % 2 == 0"], "N*H*W//(H//2)", "2*N*W"),
        (["H >= 193", "H <= 224"], "(H + 31)//32", "7"),
        (["A == B or A == 1 or B == 1", "A >= 2", "B >= 2"], "max(A, B)", "A"),
        (["H >= 3", "W >= 3"], "max((H - 2)*(W - 2), 1)", "(H - 2)*(W - 2)"),
    ],
)
def test_a_context_simplifies(facts, size, expected):
    assert str(knowing(*facts).simplify(parse(size))) == expected


def test_a_contradiction_is_reported_and_a_branch_can_be_undone():
    context = knowing("H >= 8")
    mark = context.mark()
    context.place = "here"
    assert context.require(parse_condition("H % 4 == 0"), "why")
    assert context.require(parse_condition("H % 2 == 0"), "follows")
    assert not context.require(parse_condition("H == 10"), "never")
    assert [(str(c), reason, place) for c, reason, place in context.rollback(mark)] == [("H % 4 == 0", "why", "here")]
    assert context.decide(parse_condition("H % 2 == 0")) is None
    assert context.decide(parse_condition("H < 5")) is False


def test_fresh_names_are_new_and_marked():
    context = Context(["n1"])
    first, second = context.fresh(), context.fresh(1, 5)
    assert (names_in(first + second), bounds(first), bounds(second)) == ({"n2", "n3"}, (0, None), (1, 5))
    assert first.depends_on_data and not symbol("n1").depends_on_data
    assert NO_CONTEXT.fresh() is None


@pytest.mark.parametrize("step", ["x*x + 1", "x*3 + 1", "x*(x//3 + y)", "(x*y + 1)//(y + 2)", "max(x*y, 5) - y"])
def test_growth_ends_in_unknown(step):
    size = symbol("a")
    with pytest.raises(UnknownValueError):
        for at in range(200):
            size = eval(step, {"x": size, "y": symbol(f"y{at}"), "max": maximum})


@pytest.mark.parametrize(
    "text", ["", "a/2", "1.5", "f(a)", "a.b", "a//0", "9**99", "2**a", "min", "'a'", "-" * 5000 + "a", "(" * 250, "a\0"]
)
def test_what_is_no_size_is_refused(text):
    with pytest.raises(Error, match="cannot read"):
        parse(text)
