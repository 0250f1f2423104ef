"""Forms that PyTorch's compiler treats in a way of their own."""

from typing import Dict, List, Optional, Tuple, Union

import torch
from torch.autograd.profiler import record_function

STEPS = 2**2 - 1
RATE: float = STEPS / 4
SIZE = (STEPS, STEPS + 1)
MODE = "mean"


def constructors_of_each_type(n: int):
    return (
        torch.ByteTensor([1]),
        torch.CharTensor(n),
        torch.ShortTensor(n, 2),
        torch.IntTensor([[1], [n]]),
        torch.HalfTensor(),
        torch.DoubleTensor([0.5]),
        torch.BoolTensor([True]),
    )


def constructor_of_floats(n: int):
    return torch.FloatTensor([n]), torch.LongTensor((n, 2)), torch.FloatTensor(2.5)


def dict_with_keywords(n: int, other: Dict[str, int]):
    return dict({"a": 1}), dict({"a": 1}, b=n, c=2), dict(other, b=n), dict([("a", 1)], b=n)


def annotated_dict_with_keywords(n: int):
    table: Dict[str, int] = dict({"a": 1}, b=n)
    return table


def nones(n: int):
    a: List[Optional[int]] = [None for _ in range(n)]
    b: List[Union[int, str, None]] = [None for _ in range(n)]
    c: Dict[int, Optional[str]] = {i: None for i in range(n)}
    d: List[Optional[int]] = [i for i in range(n)]
    e = [None for _ in range(n)]
    return a, b, c, d, e


def nones_in_literals(n: int):
    a: List[Optional[int]] = [None, n]
    b: Dict[str, Optional[int]] = {"a": None}
    c: Dict[str, Optional[int]] = dict([("a", None)])
    return a, b, c


def entries_updated(a: Dict[str, torch.Tensor], b: Dict[int, List[int]], c: List[torch.Tensor], d: List[List[int]]):
    a["x"] += 1
    a["x"] -= a["y"]
    a["x"] /= 2
    b[0] += [1]
    c[0] *= 2
    d[0] += [1]


def entry_under_a_tensor(a: Dict[torch.Tensor, torch.Tensor], key):
    a[key] += 1


def profiled(x):
    with record_function("outer", "text") as scope, torch.profiler.record_function("inner"):
        x = x + 1
    return x, scope.name


def with_autocast(x):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        x = x @ x
    with torch.cpu.amp.autocast(enabled=False):
        x = x @ x
    with torch.cuda.amp.autocast():
        x = x @ x
    return x


def on_devices(x):
    torch.cuda.synchronize(x.device)
    torch.cuda.synchronize(0)
    torch.cuda.set_device(0)
    return torch.cuda.current_device()


def on_streams(x):
    stream = torch.cuda.current_stream(x.device)
    stream.wait_stream(torch.cuda.default_stream(0))
    return stream.query()


def tensor_items_by_name(x):
    return x.__getitem__(x)


def tensor_methods_by_name(x, y):
    return x.__and__(y), x.__lshift__(2)


def in_scopes(x):
    with torch.cuda.device(0), torch.cuda.stream(torch.cuda.Stream()), torch.jit.strict_fusion():
        x = x + 1
    return x, torch.cuda.Event()


def seeded():
    torch.random.manual_seed(1)


def global_defaults(x, steps: int = STEPS, rate: float = RATE * 2, size: Tuple[int, int] = SIZE, mode: str = MODE):
    return x * steps * rate, size, mode


def global_defaults_filled_in(x):
    return global_defaults(x)
