"""The evaluator on small programs."""

import jitscope
import pytest
from jitscope.analysis import heap
from jitscope.analysis.graph import If, Loop, Operator
from jitscope.analysis.operands import wires
from jitscope.analysis.simplify import simplify
from programs import ALIASED_CONTAINERS, SOURCE

PROGRAMS = jitscope.compile(SOURCE + ALIASED_CONTAINERS)


def run(source, *inputs):
    return simplify(jitscope.compile(source), "f", list(inputs))


def kinds(graph):
    return [step.kind for step in graph.walk() if isinstance(step, Operator)]


def only(graph, class_):
    (step,) = [step for step in graph.walk() if isinstance(step, class_)]
    return step


def shapes(graph):
    return [tensor.shape for tensor in graph.output_tensors]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("reshaped_in_place", [None, (1, 2, 3)]),
        ("reshaped_through_same_object", [None]),
        ("reshaped_in_a_list", [None]),
        ("small_tensor_written_through_view", [(None,)]),
        ("small_tensor_written_in_loop", [(None,)]),
        ("append_in_loop", [(2, 5)]),
        ("two_names_for_a_list", [(2, 2, 3)]),
        ("growing_in_a_loop", [(None, 3)]),
        ("swapped_in_a_loop", [(), (2, 3), (3,)]),
        ("either_list", [(None, 3)]),
        ("list_in_a_list", [(None, 3)]),
        ("object_in_a_loop", [(6, 3)]),
    ],
)
def test_claims_no_more_than_aliasing_allows(name, expected):
    assert shapes(simplify(PROGRAMS, name, ["float32[2,3]", "2"])) == expected


def test_a_write_through_a_view_reaches_the_users_of_the_base():
    *_, fill, mul = simplify(PROGRAMS, "write_through_view", []).steps
    assert (fill.kind, mul.kind) == ("aten::fill_", "aten::mul")
    assert fill.outputs[0] in wires(mul.operands[0])


@pytest.mark.parametrize("name", ["either_list", "list_in_a_list"])
def test_an_append_under_another_name_reaches_the_users_of_the_list(name):
    *_, append, cat = simplify(PROGRAMS, name, []).steps
    assert (append.kind, cat.kind) == ("aten::append", "aten::cat")
    assert append.outputs[0] in wires(cat.operands[0])


def test_a_change_to_an_item_reaches_the_users_of_its_list():
    source = """
def f(found: List[Dict[str, Tensor]]):
    for i in range(len(found)):
        found[i]["boxes"] = found[i]["boxes"] * 2
    return found
"""
    graph = run(source)
    assert set(only(graph, Loop).outputs) & set(wires(graph.result))


def test_a_write_in_a_branch_reaches_the_result():
    graph = simplify(PROGRAMS, "write_in_branch", [])
    assert set(only(graph, If).outputs) & set(wires(graph.result))


def test_a_write_stays_though_nothing_reads_it():
    assert kinds(simplify(PROGRAMS, "write_to_input", [])) == ["aten::t", "aten::add_"]


def test_append_is_a_step_only_where_it_is_conditional():
    assert kinds(simplify(PROGRAMS, "two_names_for_a_list", [])) == ["aten::stack"]
    branch = only(simplify(PROGRAMS, "append_in_branch", []), If)
    assert [step.kind for step in branch.then.steps] == ["aten::add", "aten::append"]


BRANCH = "def f(x: Tensor, n: int):\n    if n > 2:  # why\n        x = x.t()\n    return x.relu()\n"


def test_a_known_condition_leaves_no_branch():
    assert kinds(run(BRANCH, "float32[2,3]", "1")) == ["aten::relu"]
    assert shapes(run(BRANCH, "float32[2,3]", "3")) == [(3, 2)]


def test_an_unknown_condition_merges_both_sides():
    graph = run(BRANCH, "float32[2,2]", "?")
    assert only(graph, If).text == "n > 2"
    assert shapes(graph) == [(2, 2)]
    assert shapes(run(BRANCH, "float32[2,3]", "?")) == [(None, None)]


def test_scalar_arithmetic_is_folded_into_its_user():
    source = "def f(x):\n    return x.view(x.size(0) // 2, -1)\n"
    assert str(only(run(source), Operator).operands[1]) == "[x.size(0) // 2, -1]"
    assert str(only(run(source, "float32[8,3]"), Operator).operands[1]) == "[4, -1]"


GUARDED = """
import warnings
def f(x):
    if bool(x.isnan().any()):
        warnings.warn("not a number")
    assert x.dim() == 2, "need a matrix"
    return x.relu()
"""


def test_guards_and_what_only_feeds_them_are_set_aside():
    graph = run(GUARDED)
    assert kinds(graph) == ["aten::relu"]
    assert [guard.text for guard in graph.guards] == ["warns if bool(x.isnan().any())", "raises unless x.dim() == 2"]
    assert "need a matrix" in graph.guards[1].message


def test_a_guard_that_fires_is_a_failure_with_its_line():
    text = str(run(GUARDED, "float32[3]").failure)
    assert "need a matrix" in text
    assert "assert x.dim() == 2" in text


def test_a_raising_branch_with_an_effect_stays():
    graph = run("def f(x, n: int):\n    if n > 0:\n        x.zero_()\n        raise ValueError('no')\n    return x\n")
    assert kinds(graph) == ["aten::zero_", "prim::RaiseException"]


def test_a_choice_among_constants_decides_later_tests():
    source = """
def f(x, a: bool):
    why = "a" if a else ""
    if why == "":
        why = "b"
    return x.sin() if why == "" else x.cos()
"""
    assert kinds(run(source)) == ["aten::cos"]


POWER = "def f(x, n: int):\n    for i in range(n):\n        x = x @ x\n    return x\n"


def test_a_counted_loop_is_drawn_once_and_costed_in_full():
    graph = run(POWER, "float32[4,4]", "10")
    loop = only(graph, Loop)
    assert (loop.text, loop.trips, len(loop.steps)) == ("for i in range(n)", 10, 1)
    assert (graph.flops, graph.flops_gaps) == (10 * 2 * 4**3, [])


def test_a_very_long_loop_is_costed_without_being_run():
    graph = run(POWER, "float32[4,4]", "1000000000000")
    assert (graph.flops, graph.flops_gaps, shapes(graph)) == (10**12 * 2 * 4**3, [], [(4, 4)])


def test_a_loop_of_unknown_length_says_what_the_total_lacks():
    graph = run(POWER, "float32[4,4]", "?")
    assert (graph.flops, shapes(graph)) == (2 * 4**3, [(4, 4)])
    assert "unknown length" in graph.flops_gaps[0]


def test_a_loop_over_numbers_alone_is_folded():
    graph = run("def f(x):\n    n = 0\n    for i in range(4):\n        n += i\n    return x.repeat(n)\n", "int64[2]")
    assert (kinds(graph), shapes(graph)) == (["aten::repeat"], [(12,)])


def test_an_endless_loop_ends_the_evaluation():
    graph = run("def f(x):\n    n = 0\n    while n >= 0:\n        n = (n + 1) % 5\n        x = x + 1\n    return x\n")
    assert only(graph, Loop).trips is None
    assert "too long to follow" in graph.warnings[0]


def test_exponential_calls_stop_early_and_say_so(monkeypatch):
    monkeypatch.setattr(heap, "MOST_WORK", 5000)
    levels = [f"def g{n + 1}(x):\n    return g{n}(g{n}(x))\n" for n in range(30)]
    graph = run("def g0(x):\n    return x + 1\n" + "".join(levels) + "def f(x):\n    return g30(x)\n")
    assert graph.result is None
    assert "stopped early" in graph.warnings[0]
    assert graph.flops_gaps


def test_a_missing_rule_is_named_and_nothing_is_guessed():
    graph = run("def f(x):\n    return torch._cslt_compress(x)\n", "float32[3]")
    assert shapes(graph) == [None]
    assert "aten::_cslt_compress" in graph.warnings[0]


def test_defaults_apply_only_once_inputs_are_given():
    source = "def f(x, flip: bool = False):\n    return x.t() if flip else x\n"
    assert kinds(run(source)) == ["aten::t"]
    assert kinds(run(source, "float32[2,3]")) == []


def test_an_index_past_the_end_is_a_failure():
    assert "item 2 of a list that has 2" in run("def f(x):\n    return x.shape[2]\n", "float32[2,3]").failure.message
