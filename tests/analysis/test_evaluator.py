"""The evaluator on small programs."""

import jitscope
import pytest
from jitscope.analysis.cost import Flops
from jitscope.partial_eval.domain import heap
from jitscope.view.graph.picture import Picture
from programs import ALIASED_CONTAINERS, SOURCE
from residuals import evaluate, nodes_of

PROGRAMS = jitscope.compile(SOURCE + ALIASED_CONTAINERS)


def run(source, *inputs):
    return evaluate(jitscope.compile(source), "f", list(inputs))


def boxes(graph):
    return list(Picture.simplified(graph, "").walk())


def kinds(graph):
    """Of the operators that are drawn."""
    return [box.kind for box in boxes(graph) if box.role == "operator"]


def only(graph, role):
    (box,) = [box for box in boxes(graph) if box.role == role]
    return box


def feeds(maker, user):
    return bool(set(maker.makes) & set(user.reads))


def cost(graph):
    return Flops(graph).total, Flops(graph).gaps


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
    assert shapes(evaluate(PROGRAMS, name, ["float32[2,3]", "2"])) == expected


def test_a_write_through_a_view_reaches_the_users_of_the_base():
    *_, fill, mul, _ = boxes(evaluate(PROGRAMS, "write_through_view", []))
    assert (fill.kind, mul.kind) == ("aten::fill_", "aten::mul")
    assert feeds(fill, mul)


@pytest.mark.parametrize("name", ["either_list", "list_in_a_list"])
def test_an_append_under_another_name_reaches_the_users_of_the_list(name):
    *_, append, cat, _ = boxes(evaluate(PROGRAMS, name, []))
    assert (append.kind, cat.kind) == ("aten::append", "aten::cat")
    assert feeds(append, cat)


def test_a_change_to_an_item_reaches_the_users_of_its_list():
    source = """
def f(found: List[Dict[str, Tensor]]):
    for i in range(len(found)):
        found[i]["boxes"] = found[i]["boxes"] * 2
    return found
"""
    _, loop, *_, result = boxes(run(source))
    assert (loop.role, result.id) == ("loop", "output")
    assert feeds(loop, result)


@pytest.mark.parametrize(
    ("declared", "change"),
    [
        ("List[Tensor]", "held[0].add_(1)"),
        ("List[Tensor]", "a, b = held; b.t().zero_()"),
        ("List[Tensor]", "held[1:][0].add_(1)"),
        ("Dict[str, Tensor]", "held.values()[0].add_(1)"),
        ("List[Tuple[int, Tensor]]", "held[0][1].add_(1)"),
        ("List[List[int]]", "a, b = held; b.append(1)"),
        ("Dict[str, List[int]]", "held.values()[0].append(1)"),
        ("Dict[str, Dict[str, int]]", "held.items()[0][1].clear()"),
        ("List[List[List[Tensor]]]", "held[0][0][0].add_(1)"),
    ],
)
def test_a_change_to_an_unknown_item_reaches_the_users_of_its_container(declared, change):
    *_, write, result = boxes(run(f"def f(held: {declared}):\n    {change}\n    return held\n"))
    assert write.node.writes
    assert feeds(write, result)


def test_a_change_to_a_copy_does_not_reach_the_users_of_the_original():
    source = "def f(held: List[Tensor], x):\n    copy = held[1:]\n    copy.append(x)\n    return held, copy\n"
    *_, write, original, copy = boxes(run(source))
    assert write.kind == "aten::append"
    assert (feeds(write, original), feeds(write, copy)) == (False, True)


def test_a_write_in_a_branch_reaches_the_result():
    drawn = boxes(evaluate(PROGRAMS, "write_in_branch", []))
    assert any(box.role == "if" and feeds(box, drawn[-1]) for box in drawn)


def test_a_write_stays_though_nothing_reads_it():
    assert kinds(evaluate(PROGRAMS, "write_to_input", [])) == ["aten::t", "aten::add_"]


def test_append_is_a_step_only_where_it_is_conditional():
    assert kinds(evaluate(PROGRAMS, "two_names_for_a_list", [])) == ["aten::stack"]
    branch = only(evaluate(PROGRAMS, "append_in_branch", []), "if")
    assert [step.kind for step in branch.children[0].children] == ["aten::add", "aten::append"]


BRANCH = "def f(x: Tensor, n: int):\n    if n > 2:  # why\n        x = x.t()\n    return x.relu()\n"


def test_a_known_condition_leaves_no_branch():
    assert kinds(run(BRANCH, "float32[2,3]", "1")) == ["aten::relu"]
    assert shapes(run(BRANCH, "float32[2,3]", "3")) == [(3, 2)]


def test_an_unknown_condition_merges_both_sides():
    graph = run(BRANCH, "float32[2,2]", "?")
    assert only(graph, "if").title == "if n > 2"
    assert shapes(graph) == [(2, 2)]
    assert shapes(run(BRANCH, "float32[2,3]", "?")) == [(None, None)]


def test_scalar_arithmetic_is_folded_into_its_user():
    source = "def f(x):\n    return x.view(x.size(0) // 2, -1)\n"
    assert only(run(source), "operator").rows[0].text == "[x.size(0) // 2, -1]"
    known = only(run(source, "float32[8,3]"), "operator")
    assert known.rows[0].text == "[x.size(0) // 2, -1]"
    assert str(known.wired.operands[1]) == "[4, -1]", "what the inspector shows"


GUARDED = """
import warnings
def f(x):
    if bool(x.isnan().any()):
        warnings.warn("not a number")
    assert x.dim() == 2, "need a matrix"
    return x.relu()
"""


def test_guards_stay_nodes_and_are_not_drawn():
    graph = run(GUARDED)
    assert kinds(graph) == ["aten::relu"]
    assert [node.kind for node in graph.graph.walk() if node.role == "guard"] == ["aten::warn", "prim::If"]
    assert nodes_of(graph, "aten::isnan")
    assert "need a matrix" in nodes_of(graph, "prim::RaiseException")[0].attributes["raises"]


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
    loop = only(graph, "loop")
    assert (loop.title, loop.node.attributes["trips"], loop.holds) == ("for i in range(n)", 10, 1)
    assert cost(graph) == (10 * 2 * 4**3, [])


def test_a_very_long_loop_is_costed_without_being_run():
    graph = run(POWER, "float32[4,4]", "1000000000000")
    assert (*cost(graph), shapes(graph)) == (10**12 * 2 * 4**3, [], [(4, 4)])


def test_a_loop_of_unknown_length_says_what_the_total_lacks():
    graph = run(POWER, "float32[4,4]", "?")
    assert (Flops(graph).total, shapes(graph)) == (2 * 4**3, [(4, 4)])
    assert "unknown length" in Flops(graph).gaps[0]


def test_a_loop_over_numbers_alone_is_folded():
    graph = run("def f(x):\n    n = 0\n    for i in range(4):\n        n += i\n    return x.repeat(n)\n", "int64[2]")
    assert (kinds(graph), shapes(graph)) == (["aten::repeat"], [(12,)])


def test_an_endless_loop_ends_the_evaluation():
    graph = run("def f(x):\n    n = 0\n    while n >= 0:\n        n = (n + 1) % 5\n        x = x + 1\n    return x\n")
    assert "trips" not in only(graph, "loop").node.attributes
    assert "too long to follow" in graph.warnings[0]


def test_exponential_calls_stop_early_and_say_so(monkeypatch):
    monkeypatch.setattr(heap, "MOST_WORK", 5000)
    levels = [f"def g{n + 1}(x):\n    return g{n}(g{n}(x))\n" for n in range(30)]
    graph = run("def g0(x):\n    return x + 1\n" + "".join(levels) + "def f(x):\n    return g30(x)\n")
    assert not graph.graph.outputs
    assert "stopped early" in graph.warnings[0]
    assert Flops(graph).gaps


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


def test_a_fault_in_a_rule_fails_a_test_and_is_owned_up_to_for_a_user(monkeypatch):
    def broken(*_):
        raise IndexError("oops")

    monkeypatch.setattr("jitscope.operators.rules.Rule.__call__", broken)
    source = "def f(x):\n    return x.relu()\n"
    with pytest.raises(IndexError):
        run(source, "float32[2]")
    monkeypatch.delenv("JITSCOPE_STRICT")
    graph = run(source, "float32[2]")
    assert shapes(graph) == [None]
    assert "fault in jitscope" in graph.warnings[0]
