"""A table takes a tensor of positions exactly if it has a row for the largest."""

import random

import jitscope
import pytest

SOURCE = """
def f(x, table):
    n = x.size(0)
    i = torch.arange(n)
    {}
    return torch.embedding(table, {})
"""
LARGEST_OF_100 = {
    "i // 3": 33,
    "i % 70": 69,
    "i % 700": 99,
    "i.clamp(5, 80)": 80,
    "i.clamp(max=800)": 99,
    "n - i": 100,
    "-i + 120": 120,
    "i.flip(0).roll(1)": 99,
    "i.repeat_interleave(2)": 99,
    "i.add_(2)": 101,
    "i[:, None] - i[None, :70] + 69": 168,
    "torch.cat([i, i + 5])": 104,
    "torch.stack([i * 2, i])": 198,
    "torch.meshgrid(i, i[:70])[1]": 69,
    "torch.randperm(n)": 99,
    "x.argsort()": 99,
}


def is_taken(source, length, rows):
    try:
        jitscope.summarize(jitscope.compile(source), [f"float32[{length}]", f"float32[{rows},2]"])
    except jitscope.Error as error:
        if "indices" not in str(error):
            raise
        return False
    return True


@pytest.mark.parametrize(("indices", "largest"), LARGEST_OF_100.items())
def test_the_largest_index_is_followed(indices, largest):
    assert [is_taken(SOURCE.format("", indices), 100, rows) for rows in (largest, largest + 1)] == [False, True]


def test_one_hot_needs_a_class_for_each():
    unit = jitscope.compile("def f(x):\n    return torch.nn.functional.one_hot(torch.arange(x.size(0)), 70)\n")
    assert jitscope.summarize(unit, ["float32[70]"]).outputs == [[70, 70]]
    with pytest.raises(jitscope.Error, match="classes below 70"):
        jitscope.summarize(unit, ["float32[71]"])


STEPS = [
    *[f"i = i {sign} {number}" for sign in ("+", "-", "*", "//", "%") for number in (3, -2, 50, "n")],
    *[f"i = {call}" for call in ("-i", "7 - i", "i.clamp(9, 60)", "i.clamp(min=20)", "i.clamp(60, 9)", "i.abs()")],
    *[f"i = i{part}" for part in ("[..., 5:]", "[..., ::2]", "[..., :3]", ".flip(-1)", ".roll(4)", ".argsort()")],
    *["i = torch.cat([i, i * 2], -1)", "i = torch.cat([i, i[..., :0] + 500], -1)", "i = i.repeat_interleave(2, -1)"],
    *["i = i.flatten()[:70, None] - torch.arange(n)", "i = i - i", "i = i + i.flip(-1)", "i = i.flatten()"],
    *["i += 4", "i *= -1", "i[..., -1] = 0", "i[..., 1:].zero_()", "i.clamp_(max=30)", "i.masked_fill_(i > 9, 0)"],
]


def test_no_chain_of_steps_refuses_indices_that_pytorch_takes():
    torch = pytest.importorskip("torch")
    chance, tried, followed = random.Random(0), 0, 0
    for _ in range(1500):
        steps, names = chance.choices(STEPS, k=chance.randint(1, 4)), {"torch": torch, "n": 90, "i": torch.arange(90)}
        try:
            exec("\n".join(steps), names)
            low, high = [int(end) for end in names["i"].aminmax()]
        except (IndexError, RuntimeError):
            continue  # Nothing is left of it.
        source = SOURCE.format("\n    ".join(steps), f"i - {low}")
        assert is_taken(source, 90, high - low + 1), steps
        tried, followed = tried + 1, followed + (high > low and not is_taken(source, 90, high - low))
    assert followed > tried / 4 > 300
