"""Source is untrusted: it reaches nothing of the host, and it cannot take unbounded time or memory."""

import jitscope
import module_edits
import pytest
from jitscope.readers.eager.python import machine

EXHAUSTING = {
    "while True: pass": "steps",
    "x = [0] * 10**12": "steps",
    "x = list(range(10**15))": "steps",
    "x = 'ab' * 10**12": "steps",
    "x = 'a'\n  while True: x += x": "steps",
    "x = '%999999999999d' % 1": "steps",
    "x = f'{1:999999999999}'": "steps",
    "x = 'a'.zfill(10**12)": "steps",
    "x = ()\n  for _ in range(40): x = (x, x)\n  {x: 1}": "steps",
    "x = y = ()\n  for _ in range(40): x, y = (x, x), (y, y)\n  x == y[:1] + (y,) or str(x)": "steps",
    "nn.LSTM(1, 1, 10**12)": "steps",
    "list(torch.ones(10**12))": "steps",
    "x = []\n  x.append(x)\n  str(x)": "nested deeper",
    "9 ** 9 ** 9": "bits",
    "1 << 10**12": "bits",
    "x = 3\n  while True: x *= x": "bits",
    "make()": "calls are nested",
    "m = nn.ReLU()\n  for _ in range(200): m = nn.Sequential(m)\n  return m": "nested deeper",
}
ESCAPING = [
    "eval('1')",
    "exec('1')",
    "open('made', 'w')",
    "__import__('os')",
    "().__class__.__base__.__subclasses__()",
    "make.__globals__['x']",
    "len.run",
    "'{0.__class__.__mro__}'.format(1).missing",
    "getattr(torch.ones(1), 'info')",
    "_builtin_type('type')",
    "bool(os.system('touch made'))",
    "bool(torch.load('made'))",
    "bool(torch.save(1, 'made'))",
]


@pytest.mark.parametrize("body", EXHAUSTING)
def test_a_limit_stops_it(body, read, monkeypatch):
    monkeypatch.setattr(machine, "MOST_STEPS", 30_000)
    with pytest.raises(jitscope.Error, match=EXHAUSTING[body]):
        read(f"def make():\n  {body}\n  return nn.ReLU()", "make()")


@pytest.mark.parametrize("expression", ESCAPING)
def test_nothing_of_the_host_is_reached(expression, read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(jitscope.CompileError) as caught:
        read(f"import os\ndef make():\n  {expression}\n  return nn.ReLU()", "make()")
    assert (caught.value.line, list(tmp_path.iterdir())) == (7, [])


@pytest.mark.parametrize("batch", range(4))
def test_junk_is_read_or_refused(batch, monkeypatch):
    monkeypatch.setattr(machine, "MOST_STEPS", 200_000)
    for number in range(60):
        module_edits.read(bytes([batch, number]))
