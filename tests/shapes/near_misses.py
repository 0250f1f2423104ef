"""Calls that differ from a sample in one place. PyTorch refuses many of them, and the rest have lopsided sizes."""

import json
import os
import signal
import tempfile

import torch
from examiner import REFUSALS, Examiner, copied, encode, positional
from recorded_calls import Call

_SECONDS = 60
_DTYPES = [torch.float32, torch.float64, torch.int64, torch.bool]


def altered(value, rng):
    if isinstance(value, torch.Tensor):
        if rng.random() < 0.15:
            return value.to(rng.choice(_DTYPES))
        shape = altered(list(value.shape), rng)
        # Repeating the old elements keeps indices in range.
        elements = value.reshape(-1)
        return elements[torch.arange(torch.Size(shape).numel()) % len(elements)].reshape(shape)
    if isinstance(value, list | tuple):
        at, way = rng.randrange(len(value) or 1), rng.random()
        if not value or way < 0.15:
            return [*value[:at], *(value[at : at + 1] or [2]), *value[at:]]
        return [*value[:at], *([] if way < 0.3 else [altered(value[at], rng)]), *value[at + 1 :]]
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return rng.choice([value + 1, value + 1, value + 2, value + 5, value - 1, 2 * value, 1, 0, -1])
    return rng.choice([-value, 2 * value + 0.5]) if isinstance(value, float) else value


def altered_argument(argument, value, rng):
    if value is not None and isinstance(argument.type, torch.OptionalType) and rng.random() < 0.4:
        return None
    if argument.name.endswith("dtype"):
        return rng.choice(_DTYPES)
    if value is None:
        return {"Optional[int]": 1, "Optional[bool]": True, "Optional[List[int]]": [1]}.get(str(argument.type))
    return altered(value, rng)


def near_miss(original, rng):
    overload, args, kwargs, flops = original
    schema = overload._schema
    given = copied(positional(overload, args, kwargs))
    try:
        at = rng.randrange(len(given))
        given[at] = altered_argument(schema.arguments[at], given[at], rng)
    except REFUSALS:
        return []
    count = sum(not argument.kwarg_only for argument in schema.arguments)
    named = dict(zip([argument.name for argument in schema.arguments[count:]], given[count:], strict=True))
    arguments, examiner = encode(given), Examiner()
    try:
        examiner.call(overload, given[:count], named, flops)
    except REFUSALS:
        return [Call(schema.name, schema.overload_name, arguments, None, None)]
    # A cost that was given with the sample does not hold for other sizes.
    return examiner.calls if flops is None else [call._replace(flops=None) for call in examiner.calls]


def near_misses(originals, count, rng):
    """Made in another process, since PyTorch's internal operators may crash on arguments that they do not check."""
    with tempfile.TemporaryFile("w+", buffering=1) as lines:
        if not (child := os.fork()):
            try:
                signal.alarm(_SECONDS)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # Kernels print their own complaints.
                with torch.inference_mode():
                    for _ in range(count):
                        for call in near_miss(rng.choice(originals), rng):
                            lines.write(json.dumps(call) + "\n")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        lines.seek(0)
        return [Call(*json.loads(line)) for line in lines]
