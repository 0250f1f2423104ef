"""Takes the picture of an exported page in a headless browser, since layout and text widths are a browser's work."""

from __future__ import annotations

import base64
import os
import shutil
import tempfile
from pathlib import Path
from typing import Literal, TypedDict

from jitscope.diagnostics import Error

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge")
_USUAL_PLACES = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_PATIENCE_MS = 300_000

_TAKE_PICTURE = """async ([suffix, look]) => {
  await jitscopeViewer.drawn;
  const picture = suffix === ".svg" ? new Blob([await jitscopeViewer.svg(look)]) : await jitscopeViewer.png(look);
  const reader = new FileReader();
  reader.readAsDataURL(picture);
  await new Promise((resolve) => reader.addEventListener("loadend", resolve));
  return reader.result.split(",")[1];
}"""


class Look(TypedDict, total=False):
    """`PictureOptions` of `web/src/app/embed.tsx`."""

    background: Literal["canvas", "white", "transparent"]
    direction: Literal["down", "right"]
    colouring: Literal["kind", "parameters", "flops"]


def find_browser() -> str | None:
    found = [shutil.which(program) for program in _PROGRAMS + _USUAL_PLACES]
    return os.environ.get("JITSCOPE_BROWSER") or next(filter(None, found), None)


def take_picture(page_html: str, suffix: str, look: Look) -> bytes:
    try:
        from playwright import sync_api
    except ImportError:
        raise Error(
            f"{suffix} needs the `export` extra: run `pip install playwright`. .html, .json and .dot need nothing."
        ) from None

    with tempfile.TemporaryDirectory() as folder, sync_api.sync_playwright() as playwright:
        page_file = Path(folder, "graph.html")
        page_file.write_text(page_html, encoding="utf-8")
        try:
            # Where the machine has no browser of its own, Playwright looks for the one that it installs.
            browser = playwright.chromium.launch(executable_path=find_browser())
        except sync_api.Error as error:
            raise Error(
                f"{suffix} needs Chromium, Chrome or Edge. Install one, name it in JITSCOPE_BROWSER, "
                f"or run `playwright install chromium`. ({error.message.splitlines()[0]})"
            ) from None
        try:
            page = browser.new_page(color_scheme="light")
            page.goto(page_file.as_uri())
            page.wait_for_selector("html[data-state=drawn], html[data-state=error]", timeout=_PATIENCE_MS)
            return base64.b64decode(page.evaluate(_TAKE_PICTURE, [suffix, look]))
        except sync_api.Error as error:
            raise Error(f"the browser could not draw this graph: {error.message.splitlines()[0]}") from None
        finally:
            browser.close()
