"""The library's `re`, with which models read the strings that describe their blocks, against Python's."""

import random
import re

import jitscope
import pytest

PATTERNS = r"""
(\d.*) \d+(?:\.\d+)* ^([a-z]+)_?(\d)?$ a|ab|abc (a)|(b) [^_\d]+ [a-c.]{2,3} (?P<key>[a-z])(\d{1,}) b*? a* \W|\s
a+?b (ab?){2} [-_]\w? \. x{,2}1
""".split()
CALLS = [
    "re.split(p, s)",
    "re.findall(p, s)",
    r"re.sub(p, '<>', s, count=2), re.sub(f'({p})', r'\1-', s), re.compile(p).sub(lambda m: m[0].upper(), s)",
    "[m and (m.span(), m.groups(), m.groupdict()) for m in (re.match(p, s), re.search(p, s), re.fullmatch(p, s))]",
]


def result(read, expression):
    text = f"import re\nclass Net(nn.Identity):\n def __init__(self): self.result = repr({expression})"
    return read(text).root.attributes["result"]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_matches_as_in_python(pattern, read):
    choose = random.Random(pattern)
    strings = ["", "abc", "k3", *["".join(choose.choices("aabbc_1.2x ", k=7)) for _ in range(6)]]
    expression = f"[({', '.join(CALLS)}) for p in [{pattern!r}] for s in {strings!r}]"
    assert result(read, expression) == repr(eval(expression, {"re": re}))


@pytest.mark.parametrize("call", [r"'(?=a)', 'a'", r"r'(a)\1', 'a'", "'a', 'A', re.I", "'(a', 'a'", r"r'\w', 'é'"])
def test_what_is_not_followed_is_an_error(call, read):
    with pytest.raises(jitscope.Error, match="regular expression"):
        result(read, f"re.match({call})")


def test_backtracking_counts_against_the_limit(read, monkeypatch):
    monkeypatch.setattr("jitscope.readers.eager.python.machine.MOST_STEPS", 100_000)
    with pytest.raises(jitscope.Error, match="limit"):
        result(read, "re.match('(a+)+b', 'a' * 60)")
