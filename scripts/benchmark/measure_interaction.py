"""How soon the page answers once a model is drawn, and how smoothly it moves."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Page
from tables import heading, row
from viewers import become_known, browser, jitscope_site, jitscope_viewer, open_file, time_event, visit

_CLOSED = '[data-node][aria-expanded="false"]'
_AT_REST = '[role=tree][aria-busy="false"]'
_GROUPS_OPENED = 8
_MODULE = Path(__file__).parents[2] / "tests/fixtures/eager/fashion_cnn.txt"
_ACTIVATIONS = ("gelu", "silu", "mish")

# One wheel event in each frame, for two seconds. A zoom turns round every thirty frames.
_FRAMES_PER_SECOND = """async (isZoom) => {
  const graph = document.querySelector(".jv-viewport");
  const { x, y, width, height } = graph.getBoundingClientRect();
  const at = { clientX: x + width / 2, clientY: y + height / 2, bubbles: true, cancelable: true, ctrlKey: isZoom };
  const start = await new Promise(requestAnimationFrame);
  for (let frames = 1; ; frames++) {
    const deltaY = isZoom ? (frames % 60 < 30 ? 3 : -3) : 30;
    graph.dispatchEvent(new WheelEvent("wheel", { ...at, deltaY }));
    const elapsed = (await new Promise(requestAnimationFrame)) - start;
    if (elapsed > 2000) return (1000 * frames) / elapsed;
  }
}"""


def _wide_group(folder: Path) -> Path:
    """A call of 200 operators with residual edges, in a function too large to be opened at first."""
    body = "    y = torch.relu(x)\n    y = y @ w\n    y = y.tanh()\n    x = x + y\n" * 50
    helpers = "".join(f"def {name}(x, w):\n{body}    return x\n" for name in "abc")
    path = folder / "200_operators.py"
    path.write_text(f"{helpers}def forward(x, w):\n    return a(b(c(x, w), w), w)\n", encoding="utf-8")
    return path


def _slowest_group(page: Page, patience: int) -> float:
    times = [0.0]
    for _ in range(_GROUPS_OPENED):
        if page.locator(_CLOSED).count():
            box = page.locator(_CLOSED).last
            opened = f'{_AT_REST} [data-node={json.dumps(box.get_attribute("data-node"))}][aria-expanded="true"]'
            click = partial(box.locator("[data-action]").dispatch_event, "click")
            times.append(time_event(page, "click", click, opened, patience) or patience)
    return max(times)


def _search(page: Page, patience: int) -> float:
    """The first one, which has to wait for the index."""
    field = page.locator("[data-search]")
    return time_event(page, "focusin", lambda: field.fill("a"), "[role=listbox] [role=option]", patience) or patience


def _explore(page: Page, patience: int) -> dict[str, float]:
    figures = {"group": 1000 * _slowest_group(page, patience), "search": 1000 * _search(page, patience)}
    page.keyboard.press("Escape")
    figures["all"] = 1000 * (time_event(page, "keydown", lambda: page.keyboard.press("]"), _AT_REST, patience) or 0)
    page.wait_for_timeout(500)
    return figures | {"pan": page.evaluate(_FRAMES_PER_SECOND, False), "zoom": page.evaluate(_FRAMES_PER_SECOND, True)}


def _playground_edit(page: Page, patience: int) -> float:
    page.get_by_role("button", name="Playground").click()
    page.wait_for_selector("html[data-state=drawn]")
    page.get_by_role("textbox", name="Playground").press("Control+End")
    page.keyboard.press("End")
    edit = partial(page.keyboard.insert_text, "\ndef edited(x):\n    return x.erf()")
    return time_event(page, "beforeinput", edit, '[data-kind="aten::erf"]', patience) or patience


def _module_edit(page: Page, patience: int) -> float:
    """A training script is pasted, and then pasted again with another activation, which reads it all anew."""
    page.get_by_role("button", name="Playground").click()
    page.wait_for_selector("html[data-state=drawn]")
    source, times = _MODULE.read_text(encoding="utf-8"), []
    for name in ("relu6", *_ACTIVATIONS):
        page.get_by_role("textbox", name="Playground").press("Control+A")
        edit = partial(page.keyboard.insert_text, source.replace("F.relu", f"F.{name}"))
        times.append(time_event(page, "beforeinput", edit, f'[data-kind="aten::{name}"]', patience) or patience)
        page.wait_for_timeout(1000)
    return median(times[1:])


def measure(args: Namespace) -> None:
    viewer = jitscope_viewer(jitscope_site())
    heading("File", "Slowest group, ms", "First search, ms", "All groups, ms", "Pan, frames/s", "Zoom, frames/s")
    with browser() as context, TemporaryDirectory() as folder:
        become_known(context, viewer)
        for file in [*args.files, _wide_group(Path(folder))]:
            runs = defaultdict(list)
            for _ in range(args.runs):
                with visit(context, viewer) as (page, _):
                    open_file(page, viewer, file, args.patience)
                    page.wait_for_timeout(1000)
                    for name, figure in _explore(page, args.patience).items():
                        runs[name].append(figure)
            row(file.name, *[round(median(figures)) for figures in runs.values()])
        print()
        for label, edit in (("A playground edit", _playground_edit), ("An edit of a module's source", _module_edit)):
            edits = []
            for _ in range(args.runs):
                with visit(context, viewer) as (page, _):
                    edits.append(edit(page, args.patience))
            print(f"{label}: {1000 * median(edits):.0f} ms")
