import textwrap

import pytest
from jitscope.readers.source import read_source

PRELUDE = "import math\nimport torch\nimport torch.nn as nn\nimport torch.nn.functional as F\n"


@pytest.fixture
def read():
    """Reads a text that has the usual imports in front of it, on lines 1 to 4."""
    return lambda text, build=None: read_source(PRELUDE + textwrap.dedent(text).lstrip("\n"), "model.py", build=build)
