"""jitscope and Netron in one Chromium, served alike from loopback and timed by one stopwatch inside the page."""

from __future__ import annotations

import gzip
import importlib.util
import json
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from jitscope.integrations.browser import find_browser
from jitscope.integrations.files import site_files
from playwright.sync_api import BrowserContext, Page, sync_playwright

_SETTLE_MS = 1000
_EARLIER_VISITS = 2
_PACKET = 16384
_SLACK = 0.02
"""Seconds that a thread may oversleep without the line standing idle."""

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
globalThis.stored = async () => {
  await navigator.serviceWorker.ready;
  const cache = await caches.open(`jitscope-python-${location.href}`);
  while (!(await cache.keys()).length) await new Promise((resolve) => setTimeout(resolve, 100));
};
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
    settled: str
    """An expression that resolves once it has stored all that it keeps for later visits."""


class Site(ThreadingHTTPServer):
    """It compresses as a public host does. With `mbit`, all its connections share a line of that many Mbit/s."""

    def __init__(self, folder: Path, mbit: float | None) -> None:
        self.served: list[tuple[float, int]] = []
        """When each file was asked for, and its gzipped size."""
        self.refused = ""
        self.mbit = mbit
        self.packed = {path: gzip.compress(path.read_bytes(), 6) for path in folder.rglob("*") if path.is_file()}
        self._line = threading.Lock()
        self._free_at = 0.0
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=str(folder)))
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def wait_for_line(self, size: int) -> None:
        if self.mbit:
            with self._line:
                self._free_at = sent = max(self._free_at, time.time() - _SLACK) + 8 * size / (self.mbit * 1e6)
            time.sleep(max(0, sent - time.time()))


class _Handler(SimpleHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        path = Path(self.translate_path(self.path))
        path = path / "index.html" if path.is_dir() else path
        body = self.server.packed.get(path)
        if body is None or (self.server.refused and path.suffix == self.server.refused):
            return self.send_error(404)
        self.server.served.append((time.time(), len(body)))
        self.send_response(200)
        self.send_header("Content-Type", self.guess_type(path))
        self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=600")
        self.end_headers()
        with suppress(ConnectionError):
            for start in range(0, len(body), _PACKET):
                self.server.wait_for_line(len(body[start : start + _PACKET]))
                self.wfile.write(body[start : start + _PACKET])

    def log_message(self, format: str, *args: Any) -> None:
        pass


def jitscope_site(mbit: float | None = None) -> Site:
    return Site(site_files()["index.html"].parent, mbit)


def jitscope_viewer(site: Site) -> Viewer:
    return Viewer(site.url, "html[data-state=ready]", "html[data-state=drawn]", "stored()")


def netron_viewer(mbit: float | None = None) -> Viewer:
    package = importlib.util.find_spec("netron")
    if package is None or package.origin is None:
        raise SystemExit("Netron is missing: run `pip install netron`.")
    return Viewer(Site(Path(package.origin).parent, mbit).url, "body.welcome:not(.spinner)", "body.default", "0")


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


def _navigate(page: Page, viewer: Viewer) -> None:
    for name, selector in (("readyAt", viewer.ready), ("drawnAt", viewer.drawn)):
        page.add_init_script(f"globalThis.{name} = new Promise((r) => setTimeout(() => r(when({selector!r}))))")
    page.goto(viewer.url, wait_until="domcontentloaded")


def reach(page: Page, moment: str) -> tuple[float, float]:
    """Waits for `readyAt` or `drawnAt`, and gives its seconds since navigation and since the epoch."""
    after, origin = _evaluate(page, f"{moment}.then((time) => [time, performance.timeOrigin])")
    return after / 1000, (origin + after) / 1000


@contextmanager
def first_visit(viewer: Viewer) -> Iterator[Page]:
    with browser() as context:
        page = context.pages[0]
        # The browser's own start goes on for a while after its first tab appears.
        page.wait_for_timeout(_SETTLE_MS)
        _navigate(page, viewer)
        yield page


def choose_when_ready(viewer: Viewer, file: Path, patience: int) -> tuple[float, float]:
    """On a first visit, the seconds from navigation until it is ready, and from the choice to the picture."""
    with first_visit(viewer) as page:
        ready = reach(page, "readyAt")[0]
        return ready, open_file(page, viewer, file, patience) or float("inf")


@contextmanager
def visit(context: BrowserContext, viewer: Viewer, *, rests: bool = True) -> Iterator[tuple[Page, float]]:
    """A new tab that is ready, and the seconds that it took to become so."""
    with closing(context.new_page()) as page:
        _navigate(page, viewer)
        seconds = _evaluate(page, "readyAt") / 1000
        page.wait_for_timeout(_SETTLE_MS if rests else 0)
        yield page, seconds


def become_known(context: BrowserContext, viewer: Viewer) -> None:
    """Chromium keeps a script's compiled code only from its third load."""
    for _ in range(_EARLIER_VISITS):
        with visit(context, viewer) as (page, _):
            _evaluate(page, viewer.settled)


def time_event(page: Page, event: str, act: Callable[[], object], result: str, patience: int) -> float | None:
    """Seconds from the event that `act` causes to the frame that shows `result`, or None if patience ran out."""
    _evaluate(page, f"timeEvent(...{json.dumps([event, result, patience * 1000])})")
    act()
    taken = _evaluate(page, "taken")
    return None if taken is None else float(taken) / 1000


def open_file(page: Page, viewer: Viewer, file: Path, patience: int) -> float | None:
    return time_event(page, "change", lambda: page.set_input_files("input[type=file]", file), viewer.drawn, patience)
