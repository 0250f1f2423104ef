"""A hypothesis strategy for well-typed TorchScript programs."""

from hypothesis import strategies as st

HEADER = """\
from typing import Any, Dict, List, Optional, Tuple, Union

import torch
from torch import Tensor


@torch.jit.script
class Tally:
    def __init__(self, start: int):
        self.count = start

    def bump(self, by: int = 1) -> int:
        self.count += by
        return self.count

    def __enter__(self) -> int:
        return self.count

    def __exit__(self, kind: Any, value: Any, traceback: Any):
        self.count = 0


def scale(x: Tensor, by: float = 2.0) -> Tensor:
    return x * by
"""

INT, FLOAT, BOOL, STR, TENSOR = "int", "float", "bool", "str", "Tensor"
INTS, TENSORS, TABLE, PAIR = "List[int]", "List[Tensor]", "Dict[str, int]", "Tuple[Tensor, int]"
MAYBE_INT, MAYBE_TENSOR, EITHER, TALLY = "Optional[int]", "Optional[Tensor]", "Union[int, str]", "Tally"

# In a pattern, <T> is any expression of type T and $T$ a variable of that type.
LEAVES = {
    INT: ["0", "1", "2", "-3", "7"],
    FLOAT: ["0.5", "2.0", "-1.25"],
    BOOL: ["True", "False"],
    STR: ['"a"', '"key"', '""'],
    TENSOR: ["torch.ones(2)"],
    INTS: ["[1, 2]"],
    TENSORS: ["[torch.zeros(1)]"],
    TABLE: ['{"a": 1}'],
    PAIR: ["(torch.zeros(1), 4)"],
    TALLY: ["Tally(0)"],
}
COMPOUNDS = {
    INT: [
        "(<int> + <int>)",
        "(<int> * <int>)",
        "(<int> - <int>)",
        "(<int> // 2)",
        "(<int> % 3)",
        "(-<int>)",
        "len(<List[int]>)",
        "len(<str>)",
        "<Tensor>.size(0)",
        "$List[int]$[<int>]",
        "$Dict[str, int]$[<str>]",
        "<Tuple[Tensor, int]>[1]",
        "max(<int>, <int>)",
        "int(<Tensor>)",
        "$Tally$.bump()",
        "$Tally$.count",
    ],
    FLOAT: ["(<float> * <int>)", "(<float> + <float>)", "(<int> / 4)", "float(<int>)", "abs(<float>)"],
    BOOL: [
        "(<int> > <int>)",
        "(<int> == <int>)",
        "(<float> >= <int>)",
        "(0 <= <int> <= <int>)",
        "(<bool> and <bool>)",
        "(<bool> or <bool>)",
        "(not <bool>)",
        "(<int> in <List[int]>)",
        "(<str> not in <Dict[str, int]>)",
        "bool(<Tensor>.any())",
        "(<str> != <str>)",
    ],
    STR: ["(<str> + <str>)", "str(<int>)", "<str>.upper()", '"{}".format(<int>)'],
    TENSOR: [
        "(<Tensor> + <Tensor>)",
        "(<Tensor> * <float>)",
        "(<int> - <Tensor>)",
        "torch.relu(<Tensor>)",
        "<Tensor>.add_(1)",
        "<Tensor>.view(<int>, -1)",
        "<Tensor>[<int>]",
        "<Tensor>[..., 1:<int>]",
        "$Tensor$[$Tensor$]",
        "torch.cat(<List[Tensor]>)",
        "$List[Tensor]$[0]",
        "scale(<Tensor>)",
        "<Tuple[Tensor, int]>[0]",
        "torch.jit.fork(scale, <Tensor>, by=<float>).wait()",
    ],
    INTS: ["[<int>, <int>]", "(<List[int]> + <List[int]>)", "<Tensor>.size()", "$List[int]$[1:]"],
    TENSORS: ["[<Tensor>, <Tensor>]", "<Tensor>.unbind()"],
    TABLE: ["{<str>: <int>}"],
    PAIR: ["(<Tensor>, <int>)"],
    TALLY: ["Tally(<int>)"],
}
SIMPLE_STATEMENTS = [
    "$int$ += <int>",
    "$Tensor$ *= <float>",
    "$Tensor$[<int>] = <Tensor>",
    "$Tensor$[0] += <int>",
    "$List[int]$.append(<int>)",
    "$List[Tensor]$.append(<Tensor>)",
    "$Dict[str, int]$[<str>] = <int>",
    "$Tally$.count = <int>",
    "$Tensor$, $int$ = <Tuple[Tensor, int]>",
    "$int$, $int$ = <int>, <int>",
    "<Tensor>.zero_()",
    "print(<int>)",
    "assert <int> != $int$",
    "pass",
]
# What a test of a variable of a wide type shows it to be when it holds, and when it does not.
NARROWING = {
    MAYBE_INT: [("{} is not None", INT, None), ("{} is None", None, INT)],
    MAYBE_TENSOR: [("{} is not None", TENSOR, None), ("{} is None", None, TENSOR)],
    EITHER: [("isinstance({}, int)", INT, STR), ("not isinstance({}, int)", STR, INT)],
}
WIDE_VALUES = {MAYBE_INT: ["None", "<int>"], MAYBE_TENSOR: ["None", "<Tensor>"], EITHER: ["<int>", "<str>"]}
ARGUMENTS = {
    "x": TENSOR,
    "a": INT,
    "b": INT,
    "f": FLOAT,
    "flag": BOOL,
    "s": STR,
    "xs": INTS,
    "ts": TENSORS,
    "table": TABLE,
    "tally": TALLY,
    "n": MAYBE_INT,
    "mask": MAYBE_TENSOR,
    "either": EITHER,
}


class Writer:
    """Writes one function. `scope` maps the variables that can be read to their types."""

    def __init__(self, random):
        self.random = random
        self.count = 0
        self.result = random.choice([INT, TENSOR, PAIR, INTS, BOOL])

    def fresh(self):
        self.count += 1
        return f"{self.random.choice('cmy')}{self.count}"

    def variable(self, scope, type_):
        return self.random.choice([name for name, found in scope.items() if found == type_])

    def fill(self, pattern, scope, depth):
        for type_ in [*LEAVES]:
            while f"<{type_}>" in pattern:
                pattern = pattern.replace(f"<{type_}>", self.expression(scope, type_, depth), 1)
            while f"${type_}$" in pattern:
                pattern = pattern.replace(f"${type_}$", self.variable(scope, type_), 1)
        return pattern

    def expression(self, scope, type_, depth):
        roll = self.random.randrange(12) if depth else 0
        if roll < 5:
            use_variable = type_ in scope.values() and self.random.randrange(4) < 3
            return self.variable(scope, type_) if use_variable else self.random.choice(LEAVES[type_])
        if roll == 5:
            test, if_true, if_false = self.condition(scope, depth - 1)
            sides = [self.expression(side, type_, depth - 1) for side in (if_true, if_false)]
            return f"({sides[0]} if {test} else {sides[1]})"
        if roll == 6 and type_ in (INTS, TENSORS):
            name = self.fresh()
            item = self.expression({**scope, name: INT}, type_[5:-1], depth - 1)
            return f"[{item} for {name} in {self.expression(scope, INTS, depth - 1)}]"
        return self.fill(self.random.choice(COMPOUNDS[type_]), scope, depth - 1)

    def condition(self, scope, depth):
        """A test, and the scopes in which it is true and false."""
        wide = [name for name, type_ in scope.items() if type_ in NARROWING]
        if not wide or self.random.randrange(3):
            return self.expression(scope, BOOL, depth + 1), scope, scope
        name = self.random.choice(wide)
        test, *types = self.random.choice(NARROWING[scope[name]])
        # A narrowed variable is left alone on the side where it is not known to hold a value.
        if_true, if_false = [{**scope, name: type_ or "hidden"} for type_ in types]
        test = test.format(name)
        if self.random.randrange(3) == 0:
            return f"({test} and {self.expression(if_true, BOOL, 1)})", if_true, {**scope, name: "hidden"}
        return test, if_true, if_false

    def block(self, scope, depth, in_loop, *, may_exit=True):
        scope = dict(scope)
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(scope, depth, in_loop)]
        exits = ["return " + self.expression(scope, self.result, 1), 'raise ValueError("no")']
        if may_exit and self.random.randrange(3) == 0:
            lines.append(self.random.choice(exits + ["break", "continue"] * 2 * in_loop))
        return ["    " + line for line in lines]

    def statement(self, scope, depth, in_loop):
        roll = self.random.randrange(14 if depth else 7)
        if roll < 3:
            return [self.fill(self.random.choice(SIMPLE_STATEMENTS), scope, 2)]
        if roll < 5:
            name = self.random.choice([name for name, type_ in scope.items() if type_ in LEAVES])
            return [f"{name} = {self.expression(scope, scope[name], 2)}"]
        if roll < 7:
            name, type_ = self.fresh(), self.random.choice([*LEAVES, *WIDE_VALUES])
            value = self.fill(self.random.choice(WIDE_VALUES.get(type_, [f"<{type_}>"])), scope, 2)
            scope[name] = type_
            return [f"{name}: {type_} = {value}" if type_ in WIDE_VALUES else f"{name} = {value}"]
        if roll < 11:
            return self.branch(scope, depth - 1, in_loop)
        if roll < 13:
            return self.loop(scope, depth - 1)
        return [f"with {self.variable(scope, TALLY)}:", *self.block(scope, 0, in_loop, may_exit=False)]

    def branch(self, scope, depth, in_loop):
        test, if_true, if_false = self.condition(scope, 1)
        lines = [f"if {test}:", *self.block(if_true, depth, in_loop)]
        if self.random.randrange(2):
            lines += ["else:", *self.block(if_false, depth, in_loop)]
        # What is known of a tested variable afterwards depends on how the branches end.
        scope.update({name: "hidden" for name in scope if if_true[name] != scope[name]})
        return lines

    def loop(self, scope, depth):
        item, index = self.fresh(), self.fresh()
        header, bound = self.random.choice(
            [
                (f"for {item} in range(<int>):", {item: INT}),
                (f"for {item} in range(<int>, <int>, 2):", {item: INT}),
                (f"for {item} in <List[Tensor]>:", {item: TENSOR}),
                (f"for {item} in <Dict[str, int]>:", {item: STR}),
                (f"for {index}, {item} in enumerate(<List[int]>):", {item: INT, index: INT}),
                (f"for {index}, {item} in zip(<List[int]>, <Tensor>):", {item: TENSOR, index: INT}),
                ("while <bool>:", {}),
                ("while $int$ > <int>:", {}),
            ]
        )
        return [self.fill(header, scope, 1), *self.block(scope | bound, depth, True)]

    def function(self, name):
        scope = dict(ARGUMENTS)
        lines = [line for _ in range(self.random.randint(2, 5)) for line in self.statement(scope, 3, False)]
        lines.append("return " + self.expression(scope, self.result, 2))
        formals = ", ".join(f"{argument}: {type_}" for argument, type_ in ARGUMENTS.items())
        result = f" -> {self.result}" if self.random.randrange(2) else ""
        return "\n".join([f"def {name}({formals}){result}:", *["    " + line for line in lines]]) + "\n"


def program(random):
    return f"{HEADER}\n\n{Writer(random).function('main')}"


programs = st.randoms(use_true_random=True).map(program)
