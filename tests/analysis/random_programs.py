"""Random programs that alias and mutate tensors and lists under branches and loops. They are plain Python too."""

import random

HEADER = """def f(x: Tensor, n: int):
    a, b, c = x.clone(), x[:1] + 1, torch.tensor([1, 2])
    p, q = [a], [b, x + 2]
    nest = [p]
    d = {"k": a}
    o: Optional[Tensor] = None
    k = 1
"""
FOOTER = (
    '    return a, b, c, p, q, d["k"], k, torch.zeros(k % 7, len(p), len(q), len(d), len(nest[-1]), int(c[0]) % 5)\n'
)
STATEMENTS = """
{t} = {t} + 1
{t} = {t}
{t} = torch.cat([{t}.flatten(), {t}.flatten()])[:9]
{t} = {t}.view(-1)
{t} = {t}.contiguous()
{t} = {l}[-1]
{t} = d["k"]
{t} = nest[0][0]
{t}.add_(1)
{t}.unsqueeze_(0)
{t}.view(-1)[:1].fill_(k)
{l}[0].mul_(2)
{l}[0].unsqueeze_(0)
{l}.append({t})
{l}[0] = {t}
{l} = {l}
{l} = {l}[:2] + [{t}]
{l} = nest[-1]
{l}.reverse()
nest.append({l})
nest[0].append({t})
d["k"] = {t}
d["j"] = {t}
o = {t}
{t} = {t} if o is None else o
c.add_(1)
c[0:1].mul_(2)
c = c + 1
k = k + 1
k = len({l})
k = {t}.dim()
k = int(c[0])
""".strip().splitlines()
CONDITIONS = ["n > 1", "k % 2 == 0", "bool({t}.sum() > 2)", "len({l}) > 2", "{t}.dim() > 2", "bool(c[0] > 1)"]
LOOPS = ["for _ in range(n):", "for _ in range(2):", "for _ in range(int(x[0, 0] > 0) + 1):"]


def program(seed, *, aliases_lists=True):
    chance = random.Random(seed)
    statements = [s for s in STATEMENTS if aliases_lists or not ("nest" in s or s == "{l} = {l}")]

    def fill(text):
        while "{t}" in text or "{l}" in text:
            text = text.replace("{t}", chance.choice("ab"), 1).replace("{l}", chance.choice("pq"), 1)
        return text

    def block(indent, count, is_in_loop):
        lines = []
        for _ in range(count):
            kind = chance.random() if len(indent) < 16 else 1
            inner = indent + "    "
            if kind < 0.2:
                lines += [f"{indent}if {fill(chance.choice(CONDITIONS))}:", *block(inner, 2, is_in_loop)]
                if is_in_loop and chance.random() < 0.3:
                    lines.append(inner + chance.choice(["break", "continue"]))
                if chance.random() < 0.5:
                    lines += [f"{indent}else:", *block(inner, 2, is_in_loop)]
            elif kind < 0.32:
                lines += [indent + chance.choice(LOOPS), *block(inner, 3, True)]
            else:
                lines.append(indent + fill(chance.choice(statements)))
        return lines

    header = HEADER if aliases_lists else HEADER.replace("nest = [p]", "nest = [[a]]")
    return header + "\n".join(block("    ", 6, False)) + "\n" + FOOTER
