"""Packs a page and all that it needs into one HTML file. `web/src/onefile/unpack.ts` undoes it."""

from __future__ import annotations

import base64
import gzip
import html
import json
from pathlib import PurePosixPath

from jitscope.integrations.files import built

_TYPES = {".js": "text/javascript", ".wasm": "application/wasm", ".txt": "text/plain;charset=utf-8"}


def application_page() -> str:
    """The whole application, Python included, and the viewer that it packs when it saves a comparison."""
    template = "export/template.json"
    places = [template, *json.loads(built(template).read_bytes())["parts"].values()]
    return _pack("single", {place: built(place).read_bytes() for place in places})


def graph_page(graph_json: bytes, *, title: str) -> str:
    """The viewer with one precompiled graph, and no Python."""
    page = _pack("export", {"graph.json": graph_json})
    return page.replace("<title>jitscope</title>", f"<title>{html.escape(title)}</title>", 1)


def _pack(kind: str, extra_parts: dict[str, bytes]) -> str:
    template = json.loads(built(f"{kind}/template.json").read_bytes())
    parts = {name: built(place).read_bytes() for name, place in template["parts"].items()} | extra_parts
    page: str = template["html"]
    return page.replace("<!-- parts -->", "\n".join(_tag(name, content) for name, content in parts.items()))


def _tag(name: str, content: bytes) -> str:
    mime = _TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")
    packed = base64.b64encode(gzip.compress(content, compresslevel=6, mtime=0)).decode()
    return f'<script type="application/gzip" data-name="{name}" data-mime="{mime}">{packed}</script>'
