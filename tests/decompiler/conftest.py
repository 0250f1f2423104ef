import sys
from pathlib import Path

import pytest

# The random programs are those of the compiler's tests.
sys.path.append(str(Path(__file__).parents[1] / "compiler"))


@pytest.fixture
def filled_memory():
    """With this, memory that an operator leaves unset is the same on every run."""
    import torch

    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)
