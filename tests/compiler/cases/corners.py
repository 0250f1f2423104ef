import math
from collections import namedtuple
from typing import Any, Dict, List, NamedTuple, Optional, Tuple, Union

import torch
import torch as th
from torch import Tensor
from torch import relu as rectify

Pair = Tuple[int, int]
Point = namedtuple("Point", ["x", "y"])
squash = torch.tanh


class Options(NamedTuple):
    mode: str = "sum"
    scale: Optional[float] = None


class Failure(Exception):
    pass


@torch.jit.script
class Stack:
    def __init__(self):
        self.items: List[int] = []
        self.top = torch.jit.annotate(Optional[int], None)

    def __iadd__(self, n: int):
        self.items.append(n)
        return self

    def __delitem__(self, i: int):
        del self.items[i]

    def __neg__(self) -> int:
        return -len(self.items)


@torch.jit.unused
def python_only(x: torch.Tensor) -> torch.Tensor:
    return x.numpy()


def helper(x: Tensor) -> Tensor:
    return x + 1


def aliases(x: Tensor, p: Pair):
    return th.sigmoid(x), rectify(x), squash(x), p[0], Point(x, x).y


def named_defaults(x: Tensor):
    return Options(), Options(scale=2.0), {"k": Options()}


def callee_compiled_twice_in_a_condition(x: Tensor):
    if helper(x).any():
        return x[helper(x)]
    return x[0, helper(x)]


def flag_is_not_fused(c: bool, x: Tensor):
    if c:
        flag = True
    else:
        flag = False
    if flag:
        x = x + 1
    return x


def conjunction_is_fused(c: bool, x: Tensor):
    if c and True:
        x = x + 1
    return x


def dead_writes(x: Tensor, n: int):
    local = torch.zeros(n)
    local.add_(1)
    xs = [n]
    xs.append(2)
    kept = x.clone()
    kept[0].mul_(2)
    x.view(-1).zero_()
    return kept


def write_before_a_later_round(n: int):
    xs = [0]
    total = 0
    for _ in range(n):
        total += len(xs)
        xs.append(1)
    return total


def no_grad(x: Tensor):
    with torch.no_grad():
        y = x * 2
    return y


def tracing(x: Tensor):
    if torch.jit.is_tracing():
        x = x + 1
    return x


def unused_function(x: Tensor, flag: bool):
    if flag:
        x = python_only(x)
    return x


def object_operators(n: int):
    stack = Stack()
    stack += n
    del stack[0]
    stack.top = n
    return -stack, stack.top


def slice_objects(x: Tensor, xs: List[int]):
    s = slice(1, 3)
    return x[s], x[:, slice(None, None, 2)], xs[slice(2)]


def tuple_arithmetic(a: Tuple[int, float], b: Tuple[str]):
    return a + b, tuple(a), a[::-1]


def unrolled(items: Tuple[int, float], others: Tuple[str, bool]):
    out: List[str] = []
    for i, item in enumerate(items):
        out.append(str(item) + str(i))
    for item, other in zip(items, others):
        print(item, other)
    return out, [str(part) for part in items]


def union_containers():
    a: Union[List[int], int] = [1]
    b: Optional[List[str]] = []
    c: Union[Dict[str, int], None, int] = {"a": 1}
    d: List[Union[int, str]] = [1, "a"]
    return a, b, c, d, [1, "a"], {"a": 1, "b": None}


def any_result(n: int) -> Any:
    if n > 0:
        return n
    return "none"


def number_union(v: Union[int, float, complex], w: Union[int, float, complex, str]):
    if isinstance(v, int):
        return v
    if isinstance(w, (int, float)):
        return 1
    return 0


def refinement_in_a_while(o: Optional[int], n: int):
    while o is None or o < n:
        n -= 1
        if n == 3:
            continue
        o = n
    return o


def generator_argument(xs: List[int]):
    return sum(n * n for n in xs), any(n > 0 for n in xs)


def casts_and_types(x: Tensor):
    return x.type(torch.float), x.half(), x.to(dtype=torch.bfloat16), x.real, x.is_leaf, x.H, x.device.index


def bools_as_numbers(x: Tensor, flag: bool):
    return x + flag, torch.full([1], True), flag is True, flag + 1


def scalar_stores(x: Tensor, flag: bool):
    x[0] = x.item()
    x[1] = flag
    x[2] = 1j
    return x


def several_exception_arguments(n: int):
    if n == 0:
        raise ValueError("bad", n)
    if n == 1:
        raise RuntimeError()
    if n == 2:
        raise AssertionError("two")
    assert n < 9, n
    return n


def folded_arithmetic():
    return (
        (7.5 // 2, -7.5 % 2, 1 / 0, 2**-1, (-8) ** 0.5, 1 << 63, 9223372036854775807 + 1, -5 >> 1, 5 ^ 3),
        (math.log(0.0), math.sqrt(-1.0), math.exp(1000.0), math.log(8, 2), round(2.5), round(-0.5), math.fmod(-7, 3)),
        (divmod(-7, 2), divmod(7.5, -2.0), divmod(7, 2.0), math.factorial(5), math.ceil(2.1), math.modf(1.5)),
        (max(1, 2.5), min(1, 2.5), abs(-2.5), float("1e3"), int("12"), int(True), bool(0.0), hex(-255), bin(5), oct(8)),
        (1j * 2, complex(1, -2), abs(3 + 4j), str(1.0), str(True), str(None), str((1, "a")), 1e10, 1e-7, hash(5)),
    )


def folded_strings():
    return (
        ("abc".center(6), "abc".center(6, "*"), "ab".center(5), "a".ljust(3), "5".zfill(3), "a\tb".expandtabs(4)),
        ("hello".find("l"), "hello".rfind("l"), "hello".count("l"), "hello".find("o", 0, -2), "hello".endswith("lo")),
        (" a ".strip(), "a-b".partition("-"), "aXb".swapcase(), "a b".title(), "a b".capitalize()),
        ("aa".replace("a", "b"), "a_1".isidentifier()),
        ("abc"[1], "abc"[-1], "abc"[::-1], len("é"), ord("a"), chr(97), "12".isdigit(), "".isalpha()),
    )


def devices():
    return torch.device("cuda", 1), torch.device("cuda:1").index, torch.device("cpu").type, torch.device("cpu").index


def loop_keeps_an_optional(xs: List[int]):
    last: Optional[int] = None
    for n in xs:
        if n > 3:
            break
        last = n
    return last


def comprehension_over_dict(d: Dict[str, Tensor]):
    return {key: value.sum() for key, value in d.items()}, dict(d), dict(zip(["a"], [1]))


def mixed_targets(xs: List[int], x: Tensor):
    a, b = xs
    xs[0], x[0] = b, x[1]
    return a


def empty_list_as_argument(x: Tensor):
    return x.sum([]), torch.zeros([]), torch.max_pool2d(x, [2], [])


def fork_with_keywords(x: Tensor):
    future = torch.jit.fork(helper, x=x)
    torch.jit.fork(helper, x)
    return future.wait(), {"f": future}


def returns_none_or_value(xs: List[Tensor]):
    for x in xs:
        if x.dim() == 0:
            return x
    return None


def size_and_input_keyword(x: Tensor):
    return torch.Size([1, 2]), torch.relu(input=x), torch.cat((x, x), dim=1), x.size()[1:], x.new_zeros(x.shape)
