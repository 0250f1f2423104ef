"""Reads the `.ir` files that PyTorch's graphs are recorded in."""

import re


def recorded(path):
    _, *parts = re.split(r"^== (.*)\n", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))
