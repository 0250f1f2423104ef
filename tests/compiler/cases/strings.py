from typing import List

import torch
from torch import Tensor


def literals():
    """A docstring is not a statement."""
    return "", "a\tb\n", 'quote " and \\', "café 模型", "adjacent parts", r"\d+", "# [%x] = (y)"


def methods(s: str):
    return s.upper(), s.strip(), s.split(","), s.startswith("a"), s.replace("a", "b"), s.find("x")


def joining(parts: List[str], s: str):
    return ", ".join(parts), s + "!", "a" in s, len(s), s < "m", ord(s), chr(65)


def formatting(n: int, x: Tensor):
    return "{} and {}".format(n, x), f"n={n} shape={x.shape}", "%d of %s" % (n, "ten")


def printing(n: int, x: Tensor):
    print()
    print("n is", n, x)


def folded():
    return "a" + "b", "abc" == "abc", "{}-{}".format(1, "x"), "A".lower()


def größe(länge: int):
    breite = länge * 2
    return breite
