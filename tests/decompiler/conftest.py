import sys
from pathlib import Path

# The random programs are those of the compiler's tests.
sys.path.append(str(Path(__file__).parents[1] / "compiler"))
