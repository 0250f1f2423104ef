"""What an exported node records beside its operands: the modules that it ran in, and the Python that made it."""

from __future__ import annotations

import re
from typing import NamedTuple

from jitscope import limits
from jitscope.diagnostics import Error, Frame, Origin, Source, Span

_FRAME = r'File "([^"\n]*)", line (\d{1,9}), in ([^\n]*)(?:\n +(?!File ")([^\n]*))?'


class StackEntry(NamedTuple):
    key: str
    """Tells apart two calls of one module."""
    path: str
    class_name: str


def module_stack(recorded: str) -> tuple[StackEntry, ...]:
    """Outermost first. The root's path is empty."""
    calls = []
    for entry in recorded.split(";"):
        if entry.endswith(")") and ":(" in entry:  # Before PyTorch 2.3: `key:(path,class)`.
            entry = entry[:-1].replace(":(", ",", 1)
        # Commas within a key, as in `getattr(L['self'], '0')`, are followed by a space.
        parts = re.split(r",(?! )", entry)
        if len(parts) >= 3 and not entry.startswith("_empty_nn_module_stack"):
            calls.append(StackEntry(parts[0], _plain_path(",".join(parts[1:-1])), parts[-1]))
    if len(calls) > limits.MODULE_DEPTH:
        raise Error(f"modules are nested deeper than the limit of {limits.MODULE_DEPTH}")
    return tuple(calls)


def _plain_path(path: str) -> str:
    """Older releases record the expression that reached a module: `getattr(L['self'].body, '0')`."""
    if "['" not in path:
        return path
    path = re.sub(r"getattr\(|\b[LG]\['\w+'\]|\._modules", "", path)
    return re.sub(r", '([^']*)'\)|\['?([^]\[']*)'?\]", lambda step: f".{step[1] or step[2]}", path).lstrip(".")


def span_of(stack_trace: str) -> Span | None:
    """A span over a recorded stack trace, whose origin is the innermost line that a person wrote."""
    if 'File "' not in stack_trace:
        return None
    source = Source("stack trace", stack_trace)
    source.find_origin = _origin
    return Span(source, 0, len(stack_trace))


def _origin(span: Span) -> Origin | None:
    frames = re.findall(_FRAME, span.source.text)[::-1]
    frames = [frame for frame in frames if not frame[0].startswith("<eval_with_key>")]
    if not frames:
        return None
    stack = tuple([Frame(file, int(line), function) for file, line, function, _ in frames])
    file, line, code = stack[0].file, stack[0].line, frames[0][3]
    return Origin(file, line, 0, Span(Source(file, code, line), 0, len(code)) if code else None, stack)
