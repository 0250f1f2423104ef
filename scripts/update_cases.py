"""Write the IR that the installed PyTorch makes of each case in `tests/compiler/cases`, beside its source."""

from __future__ import annotations

import re
from pathlib import Path

from compare import graphs_of_source

CASES = Path(__file__).parent.parent / "tests/compiler/cases"
_COMMENT = re.compile(r"\) # \S+:\d+:\d+$", re.MULTILINE)


def main() -> None:
    for path in sorted(CASES.glob("*.py")):
        parts = []
        for name, graph in graphs_of_source(path).items():
            if isinstance(graph, Exception):
                raise SystemExit(f"{path.name}: PyTorch refuses {name}: {graph}")
            parts.append(f"== {name}\n{_COMMENT.sub(')', graph)}")
        path.with_suffix(".ir").write_text("\n".join(parts), encoding="utf-8")
        print(f"{path.name}: {len(parts)} graphs")


if __name__ == "__main__":
    main()
