"""What the Sphinx directive and the MkDocs plugin share: one graph, compiled while the documentation is built."""

from __future__ import annotations

import hashlib
import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from jitscope.diagnostics import Error, did_you_mean
from jitscope.integrations.export import page_of, prepare
from jitscope.integrations.files import built
from jitscope.integrations.outline import outline
from jitscope.readers.open import load
from jitscope.readers.source import read_source

OPTIONS = ("method", "module", "inputs", "depth", "theme", "height", "member", "build", "include-source", "title")
SCRIPT = "jitscope/jitscope.js"
PAGES = "jitscope/graph-*.html"

_ELEMENT_OPTIONS = ("module", "theme", "height")
_FORMS = {
    "depth": (r"\d+|all", "a whole number or 'all'"),
    "theme": (r"light|dark|auto", "light, dark or auto"),
    "height": (r"\d+(\.\d+)?(px|r?em|vh)?", "a length such as 480 or 30em"),
    "include-source": (r"true|false|", "true or false"),
}


class CompiledGraph(NamedTuple):
    path: str
    """Where the page belongs, beside `SCRIPT`."""
    page: bytes
    """An exported page rather than JSON, which documentation that is opened from disk could not fetch."""
    attributes: dict[str, str]
    outline: str
    caption: str


def compile_graph(subject: Path | str, options: Mapping[str, str]) -> CompiledGraph:
    """Compiles a model file, or else source text."""
    _check(options)
    if isinstance(subject, Path):
        model, name = load(subject, member=options.get("member"), build=options.get("build")), subject.name
    else:
        model, name = read_source(subject, build=options.get("build")), "source"
    inputs, depth = options.get("inputs"), options.get("depth")
    stored = prepare(
        model,
        name=name,
        function=options.get("method"),
        module=options.get("module"),
        inputs=[spec.strip() for spec in inputs.split(";")] if inputs else [],
        depth=float(depth.replace("all", "inf")) if depth else None,
        include_source=options.get("include-source", "false") != "false",
    )
    page = page_of(stored)
    attributes = {key: options[key] for key in _ELEMENT_OPTIONS if key in options}
    path = PAGES.replace("*", hashlib.sha256(page).hexdigest()[:12])
    caption = options.get("title", "")
    text = outline(stored["views"][0]["drawing"]["graph"]) if stored["views"] else name
    return CompiledGraph(path, page, {"title": caption or f"Graph of {name}", **attributes}, text, caption)


def element(src: str, graph: CompiledGraph) -> str:
    """Its content shows where the element's script does not run."""
    written = " ".join(f'{key}="{html.escape(value)}"' for key, value in {"src": src, **graph.attributes}.items())
    caption = f'<p class="jitscope-title"><strong>{html.escape(graph.caption)}</strong></p>' if graph.caption else ""
    return f"{caption}<jitscope-graph {written}><pre>{html.escape(graph.outline)}</pre></jitscope-graph>"


def element_script() -> bytes:
    return built("site/jitscope.js").read_bytes()


def _check(options: Mapping[str, str]) -> None:
    for key, value in options.items():
        if key not in OPTIONS:
            raise Error(f"there is no option '{key}'{did_you_mean(key, OPTIONS)}")
        if key in _FORMS and not re.fullmatch(_FORMS[key][0], value):
            raise Error(f"{key} must be {_FORMS[key][1]}, not '{value}'")
