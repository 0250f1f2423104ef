"""Turns any bytes into a TorchScript program that compiles, and its inputs. Each byte makes one choice.

Mutated text seldom gets past the compiler. These programs alias, mutate, branch and raise, with odd numbers.
"""

from __future__ import annotations

import random
import re
from collections.abc import Sequence

_HEADER = """\
class Cell:
    def __init__(self, value: Tensor):
        self.value = value
        self.count = 0

    def push(self, x: Tensor) -> Tensor:
        self.value = self.value + x
        self.count += 1
        return self.value

    def tick(self) -> int:
        self.count += 1
        return self.count

def helper(x: Tensor, xs: List[Tensor], k: int) -> Tensor:
    if k > len(xs):
        return x
    xs.append(x)
    return xs[k]

def main(a: Tensor, p: List[Tensor], n: int, o: Optional[Tensor], flag: bool):
    b, q, k, r, s = torch.ones(2, 3), [a], 1, 0.5, "k"
    sizes, table, nest, cell = [2, 3], {"k": a}, [p], Cell(a)
"""
_FOOTER = "    return a, b, p, q, k, r, s, sizes, table, nest, cell.value, o\n"
_GRAMMAR = {
    "t": "a; b",
    "l": "p; q",
    "dim": "0; 1; -1; 0; 1; 2; -3; k",
    "int": """1; 2; k; n; 0; 3; -1; 70; 4611686018427387904; len(<list>); <t>.dim(); <t>.size(<dim>); <t>.numel();
        (<int> + <int>); (<int> * <int>); (<int> // <int>); (<int> % <int>); (<int> << <int>); (-<int>); int(<float>);
        int(<t>.sum()); <ints>[<int>]; cell.count; len(table); len(s); max(<ints>); min(<int>, <int>); ord(<str>);
        (<int> if <bool> else <int>); sizes.index(<int>); len(list(range(<int>, <int>, <int>)))""",
    "float": """r; 0.5; 2.0; 1e308; float("nan"); float("inf"); float(<int>); (<float> * <float>); (<int> / <int>);
        (<float> ** <float>); float(<t>.mean()); (<float> // <float>); float(<str>)""",
    "bool": """flag; n > 1; True; False; <int> == <int>; <int> < <int>; <float> > <float>; (not <bool>);
        bool(<t>.sum() > 0); (<bool> and <bool>); (<bool> or <bool>); <str> in table; <ints> == <ints>; <t> is <t>;
        <t>.dtype == torch.float32; <int> in <ints>; <t>.is_cuda""",
    "str": """s; "k"; "j"; ""; str(<int>); (<str> + <str>); "{} {}".format(<int>, <ints>); <str>[<int>:]; str(<t>);
        <str>.upper()""",
    "ints": """sizes; [<int>, <int>]; <t>.size(); [-1]; [<int>]; <ints>[<int>:]; (<ints> + <ints>); sorted(<ints>);
        (<ints> * <int>); [i * 2 for i in <ints>]; list(range(<int>))""",
    "list": """<l>; <l>; [<tensor>, <tensor>]; <l>[<int>:]; <l>[::<int>]; (<list> + <list>); nest[<int>]; <l>.copy();
        <t>.split(<int>, <dim>); <t>.chunk(<int>); <t>.unbind(<dim>); [e + 1 for e in <list>]; list(table.values());
        (<l> if <bool> else <l>); (<l> * <int>)""",
    "tensor": """<t>; <t>; <t>.relu(); (<tensor> + <tensor>); (<tensor> * <float>); <tensor>.view(<ints>); <t>.clone();
        <tensor>.unsqueeze(<dim>); <tensor>.sum(<dim>); <tensor>.transpose(<dim>, <dim>); (<t> @ <tensor>.t());
        <t>[<int>]; <t>[..., <int>:<int>]; <t>[<t> > 0]; <t>.expand(<ints>); <t>.repeat(<ints>); <t>.long();
        torch.cat(<list>, <dim>); torch.stack(<list>); torch.zeros(<ints>); torch.arange(<int>); torch.tensor(<ints>);
        torch.tensor(<float>); <list>[<int>]; table[<str>]; table.get(<str>, <t>); cell.value; cell.push(<tensor>);
        Cell(<tensor>).push(<t>); helper(<tensor>, <list>, <int>); (<t> if o is None else o); <t>.max(<dim>)[1];
        (<tensor> if <bool> else <tensor>); torch.jit.wait(torch.jit.fork(helper, <t>, <l>, <int>)); <t>.nonzero();
        torch.conv1d(<t>, torch.ones(4, <int>, 1), None, <int>); torch.dropout(<tensor>, <float>, <bool>)""",
    "simple": """<t> = <tensor>; <t> = <tensor>; <t> = <tensor>; <l> = <list>; k = <int>; r = <float>; s = <str>;
        sizes = <ints>; <t> += <tensor>; <tensor>.mul_(<int>); <t>.unsqueeze_(<dim>); <t>[<int>] = <tensor>;
        <l>.append(<tensor>); <list>[<int>] = <tensor>; <t> = <l>.pop(); <l>.insert(<int>, <t>); <l>.extend(<list>);
        <l>.clear(); <l>.reverse(); del <l>[<int>]; <l> += <list>; a, b = <list>; a, b = b, a; nest.append(<list>);
        nest[<int>].append(<t>); table[<str>] = <tensor>; <t> = table.pop(<str>); table.update({<str>: <t>});
        sizes.append(<int>); sizes[<int>] = <int>; sizes.sort(); cell.value = <tensor>; cell = Cell(<t>); k -= 1;
        o = <tensor> if flag else None; assert <bool>, <str>;
        print(<t>, <ints>); k += <int>; torch.add(<t>, <t>, out=<t>)""",
    # A loop that never ends uses up the evaluator's whole budget, which takes long. So few of them are made.
    "more": "cell.tick() < 9; " * 15 + "True",
    "branch": "if <bool>:; if <bool>:; if o is not None:",
    "loop": """for _ in range(<int>):; for _ in range(n):; while <more> and <bool>:; for b in <list>:;
        for k in <ints>:; for k, b in enumerate(<l>):; for a, b in zip(p, q):; for s, a in table.items():""",
    "shape": """float32[2,3]; float32[2,3]; float32[?,3]; float32[1,3,4]; float32[3,3]; int64[2]; float32[]; Tensor;
        float32[...]; bool[2,3]; float32[0,3]; float16[?,?]; float32[4294967296,4294967296]""",
}
_CHOICES = {name: [choice.strip() for choice in text.split(";")] for name, text in _GRAMMAR.items()}
_INPUTS = [
    ["<shape>", "<shape>", ""],
    ["[<shape>, <shape>]", "[<shape>]", "", "[]"],
    ["2", "", "?", "0", "-1", "1000000"],
    ["None", "<shape>", ""],
    ["true", "false", ""],
]
_MOST_DEPTH = 3
_MOST_STATEMENTS = 12


class _Maker:
    def __init__(self, data: bytes) -> None:
        self.bytes = list(reversed(data))

    def pick(self, count: int) -> int:
        return self.bytes.pop() % count if self.bytes else 0

    def expand(self, choices: Sequence[str], depth: int = 0) -> str:
        """The first choices of each kind are the simplest, and end the expansion."""
        text = choices[self.pick(len(choices) if depth < _MOST_DEPTH else 2) if depth < 2 * _MOST_DEPTH else 0]
        return re.sub(r"<(\w+)>", lambda found: self.expand(_CHOICES[found[1]], depth + 1), text)

    def block(self, depth: int, count: int, is_in_loop: bool) -> list[str]:
        lines = []
        for _ in range(count):
            kind = self.pick(8) if depth < _MOST_DEPTH else 0
            if kind == 6:
                lines += [self.expand(_CHOICES["branch"]), *self.block(depth + 1, 1 + self.pick(2), is_in_loop)]
                exits = ["pass", "pass", "raise ValueError(s)", _FOOTER.strip(), *["break", "continue"] * is_in_loop]
                lines.append(f"    {self.expand(exits)}")
                lines += ["else:", *self.block(depth + 1, 1, is_in_loop)] if self.pick(2) else []
            elif kind == 7:
                lines += [self.expand(_CHOICES["loop"]), *self.block(depth + 1, 1 + self.pick(3), True)]
            else:
                lines.append(self.expand(_CHOICES["simple"]))
        return [f"    {line}" for line in lines]


def program(data: bytes) -> tuple[str, list[str]]:
    maker = _Maker(data)
    inputs = [maker.expand(choices) for choices in _INPUTS]
    lines = maker.block(0, 1 + maker.pick(_MOST_STATEMENTS), False)
    return _HEADER + "".join([f"{line}\n" for line in lines]) + _FOOTER, inputs


def seeds() -> list[bytes]:
    return [random.Random(seed).randbytes(200) for seed in range(8)]
