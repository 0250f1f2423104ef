"""Calls of real operators. Every file in this folder is found by itself, and lists its functions in `SOURCES`:

def shuffles(examiner):
    examiner.attempt("pixel_shuffle", torch.randn(2, 8, 3, 5), 2)

SOURCES = [shuffles]
"""

import pkgutil
import random
import warnings
from importlib import import_module

import torch
import torchvision  # noqa: F401 (registers its operators)
from examiner import Examiner
from jitscope.operators.rules.registry import ENTRIES
from recorded_calls import all_rules

REPLAYS = 12


def examine(files=None):
    """Makes the calls of the named files, or of all."""
    all_rules()
    examiner = Examiner()
    torch.set_num_threads(1)  # The samples are tiny, and threads that wait for a busy core make them far slower.
    files = files or [module.name for module in pkgutil.iter_modules(__path__)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for source in [*[s for name in files for s in import_module(f"samples.{name}").SOURCES], relatives]:
            torch.manual_seed(0)
            source(examiner)
    return examiner


def relatives(examiner):
    """Tries calls that were seen on every operator that has the same rule, on its in-place and `out=` forms too."""
    rng = random.Random(0)
    seen = {function: list(calls) for function, calls in examiner.seen.items()}
    for name, entries in ENTRIES.items():
        for entry in entries:
            calls = seen.get(entry.function, [])
            own = [call for call in calls if call[0] == name]
            for _, args, kwargs in rng.sample(own or calls, min(len(own or calls), 4 if own else 3 * REPLAYS)):
                if own or not examiner.counts[name] >= REPLAYS:
                    examiner.attempt(name, *args, **kwargs)
                    in_place = name.replace("::__", "::__i") if name.endswith("__") else f"{name}_"
                    if args and isinstance(args[0], torch.Tensor):
                        examiner.attempt(in_place, *args, **kwargs)
