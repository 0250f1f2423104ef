"""Opens the examples as the page does, and prints as JSON what Python answers and what it imports to draw them.

It runs in a process of its own, with the package on its path.
"""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

from jitscope.view.session.session import Session

_EXAMPLE = re.compile(r'id: "(\w+)",[^{}]*?\burl: \w+,\s*inputs: (\[.*\]|null),\n')


class Recording:
    def __init__(self, example: str | None, opening: dict[str, Any]) -> None:
        self.example = example
        self.exchanges: list[tuple[dict[str, Any], object]] = []
        self._session = Session()
        self.opened = self.ask(**opening)

    def ask(self, op: str, **params: Any) -> Any:
        reply = json.loads(self._session.handle(json.dumps({"op": op, **params})))
        if "error" in reply:
            raise SystemExit(f"The example {self.example or ''} fails on {op}: {reply['error']}")
        params.pop("path", None)
        self.exchanges.append(({"op": op, **params}, reply))
        return reply["ok"]

    def draw(self, inputs: list[str] | None) -> None:
        self.view = {"function": self.opened["overview"]["entry"], "exact": False, "inputs": inputs}
        self.ask("functions")
        self.graph = self.ask("draw", view=self.view, memory=False)["graph"]

    def explore(self) -> None:
        """What the panels show at once, and all that a link may open."""
        ids = [""]
        groups = self.graph["groups"][:1]
        while groups:
            boxes = [box for group in groups for box in group["boxes"]]
            ids += [box["id"] for box in boxes]
            # The page adds a box for each value that crosses a group's border, and a link's camera may rest on one.
            ids += [f"{g['id']}/#{role}{n}" for g in groups for role in ("input", "output") for n in g[f"{role}s"]]
            groups = self.ask("groups", view=self.view, ids=[box["id"] for box in boxes if "holds" in box])
        self.ask("resolve", view=self.view, ids=ids)
        for op in ("costs", "signature"):
            self.ask(op, view=self.view)
        for op in ("file", "audit"):
            self.ask(op)


def main(source: Path) -> None:
    recordings = []
    inputs = dict(_EXAMPLE.findall((source / "app" / "examples.ts").read_text(encoding="utf-8")))
    for file in sorted((source / "examples").glob("*.pt")):
        recordings.append(Recording(file.stem, {"op": "open", "path": str(file), "name": file.name}))
        recordings[-1].draw(json.loads(inputs[file.stem]))
    modules = sorted(sys.modules)
    for file in sorted((source / "examples").glob("*.txt")):
        recordings.append(Recording(None, {"op": "readText", "build": "", "text": file.read_text(encoding="utf-8")}))
        recordings[-1].draw(None)
    for recording in recordings:
        recording.explore()
    answers = [{"example": each.example, "exchanges": each.exchanges} for each in recordings]
    json.dump({"modules": modules, "answers": answers}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
