"""A seeded choice of PyTorch's own OpInfo samples."""

import contextlib
import itertools
import random

import torch

SAMPLES_PER_DTYPE = {torch.float32: 60, torch.int64: 8, torch.bool: 3, torch.complex64: 5, torch.bfloat16: 3}


def op_info(examiner):
    from torch.testing._internal.common_methods_invocations import op_db

    rng = random.Random(0)
    for info in op_db:
        for dtype, most in SAMPLES_PER_DTYPE.items():
            if dtype not in info.supported_dtypes("cpu"):
                continue
            # `info.sample_inputs` would inspect the whole call stack for each operator, which takes minutes.
            found = list(itertools.islice(info.sample_inputs_func(info, "cpu", dtype, False), 4 * most))
            for sample in rng.sample(found, min(most, len(found))):
                # A few samples need a GPU, or autograd.
                with contextlib.suppress(RuntimeError, AssertionError):
                    examiner.watch(info.op, sample.input, *sample.args, **sample.kwargs)


SOURCES = [op_info]
