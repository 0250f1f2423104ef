"""jitscope and Netron in one Chromium, served alike from loopback and timed by one stopwatch inside the page."""

from __future__ import annotations

import importlib.util
import json
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from jitscope.integrations.browser import find_browser
from jitscope.integrations.files import site_files
from playwright.sync_api import BrowserContext, Page, sync_playwright

_SETTLE_MS = 1000
_EARLIER_VISITS = 2
_EARLIER_STAY_MS = 5000

# `when(selector)` gives the time of the first painted frame in which something matches.
_STOPWATCH = """
globalThis.when = (selector) => new Promise((resolve) => {
  const check = () => {
    if (!document.querySelector(selector)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  };
  const observer = new MutationObserver(check);
  observer.observe(document, { subtree: true, childList: true, attributes: true });
  check();
});
globalThis.timeEvent = (type, selector, patience) => {
  globalThis.taken = new Promise((resolve) => addEventListener(type, (event) => {
    setTimeout(() => when(selector).then((end) => resolve(end - event.timeStamp)));
    setTimeout(() => resolve(null), patience);
  }, { capture: true, once: true }));
};
"""


class Viewer(NamedTuple):
    url: str
    ready: str
    drawn: str
    """Selectors that match once it takes a file, and once the picture is in the page."""


class Site(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        self.served: set[Path] = set()
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(SimpleHTTPRequestHandler):
    server: Site

    def log_message(self, format: str, *args: Any) -> None:
        path = Path(self.translate_path(self.path))
        self.server.served.add(path / "index.html" if path.is_dir() else path)


def jitscope_site() -> Site:
    return Site(site_files()["index.html"].parent)


def jitscope_viewer(site: Site) -> Viewer:
    return Viewer(site.url, "html[data-state=ready]", "html[data-state=drawn]")


def netron_viewer() -> Viewer:
    package = importlib.util.find_spec("netron")
    if package is None or package.origin is None:
        raise SystemExit("Netron is missing: run `pip install netron`, or pass --without-netron.")
    return Viewer(Site(Path(package.origin).parent).url, "body.welcome:not(.spinner)", "body.default")


@contextmanager
def browser() -> Iterator[BrowserContext]:
    """With a new profile on disk, since a private window keeps no compiled code between visits."""
    with ExitStack() as stack:
        profile = stack.enter_context(tempfile.TemporaryDirectory())
        context = stack.enter_context(sync_playwright()).chromium.launch_persistent_context(
            profile,
            executable_path=find_browser(),
            viewport={"width": 1440, "height": 900},
            # Playwright's own way to block requests would turn the cache off.
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        stack.callback(context.close)
        context.add_init_script(_STOPWATCH)
        # Without it, Netron waits for a click on its notice about cookies.
        context.add_cookies([{"name": "consent", "value": "1", "domain": "127.0.0.1", "path": "/"}])
        yield context


def _evaluate(page: Page, expression: str) -> Any:
    """Playwright's own way needs `eval`, which Netron's page does not have."""
    options = {"expression": expression, "awaitPromise": True, "returnByValue": True}
    return page.context.new_cdp_session(page).send("Runtime.evaluate", options)["result"].get("value")


@contextmanager
def visit(context: BrowserContext, viewer: Viewer) -> Iterator[tuple[Page, float]]:
    """A new tab that is ready and at rest, and the seconds that it took to become ready."""
    with closing(context.new_page()) as page:
        page.add_init_script(f"globalThis.readyAt = new Promise((r) => setTimeout(() => r(when({viewer.ready!r}))))")
        page.goto(viewer.url)
        seconds = _evaluate(page, "readyAt") / 1000
        page.wait_for_timeout(_SETTLE_MS)
        yield page, seconds


def become_known(context: BrowserContext, viewer: Viewer) -> None:
    """Chromium keeps a script's compiled code only from its third load, and WebAssembly's once it has run a while."""
    for _ in range(_EARLIER_VISITS):
        with visit(context, viewer) as (page, _):
            page.wait_for_timeout(_EARLIER_STAY_MS)


def time_event(page: Page, event: str, act: Callable[[], object], result: str, patience: int) -> float | None:
    """Seconds from the event that `act` causes to the frame that shows `result`, or None if patience ran out."""
    _evaluate(page, f"timeEvent(...{json.dumps([event, result, patience * 1000])})")
    act()
    taken = _evaluate(page, "taken")
    return None if taken is None else float(taken) / 1000


def open_file(page: Page, viewer: Viewer, file: Path, patience: int) -> float | None:
    return time_event(page, "change", lambda: page.set_input_files("input[type=file]", file), viewer.drawn, patience)
