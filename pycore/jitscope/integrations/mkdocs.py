"""The MkDocs plugin: a fenced block whose language is `jitscope` becomes a graph."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from mkdocs.config.base import LegacyConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin
from mkdocs.utils import get_relative_url, write_file

from jitscope.diagnostics import Error
from jitscope.integrations.documents import SCRIPT, compile_graph, element, element_script
from jitscope.integrations.text import printable

if TYPE_CHECKING:
    from mkdocs.config.defaults import MkDocsConfig
    from mkdocs.structure.files import Files
    from mkdocs.structure.pages import Page

# Every fence is matched, so that an example of this syntax inside another fence is left as it is.
_FENCE = re.compile(
    r"^(?P<indent>[ \t]*)(?P<fence>`{3,}|~{3,})[ \t]*(?P<language>[^\n`]*)\n(?P<body>.*?)^[ \t]*(?P=fence)[`~]*[ \t]*$",
    re.MULTILINE | re.DOTALL,
)
_OPTION = re.compile(r"([a-z-]+):[ \t]+(\S.*)")


class GraphPlugin(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        self._pages: dict[str, bytes] = {}

    def on_page_markdown(self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        def replace(match: re.Match[str]) -> str:
            if match["language"].strip() != "jitscope":
                return match[0]
            try:
                return f"\n{match['indent']}{self._graph(textwrap.dedent(match['body']), page, config)}\n"
            except Error as error:
                raise PluginError(printable(f"jitscope: {page.file.src_uri}: {error}")) from None

        return _FENCE.sub(replace, markdown)

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self._pages:
            for path, content in {SCRIPT: element_script(), **self._pages}.items():
                write_file(content, str(Path(config.site_dir, "assets", path)))

    def _graph(self, body: str, page: Page, config: MkDocsConfig) -> str:
        options, source = _split(body)
        src = options.pop("src", None)
        if bool(src) == bool(source.strip()):
            raise Error("give a jitscope block either a line `src: FILE` or source text")
        folder = Path(config.docs_dir, page.file.src_uri).parent
        subject = source if src is None else Path(config.docs_dir, src[1:]) if src.startswith("/") else folder / src
        try:
            graph = compile_graph(subject, options)
        except Error as error:
            raise Error(f"{src or 'source'}: {error}") from None
        self._pages[graph.path] = graph.page
        script = f'<script defer src="{get_relative_url(f"assets/{SCRIPT}", page.url)}"></script>'
        return f"<div>{script}{element(get_relative_url(f'assets/{graph.path}', page.url), graph.attributes)}</div>"


def _split(body: str) -> tuple[dict[str, str], str]:
    """The `name: value` lines that open a block, and the text after them."""
    lines = body.lstrip("\n").split("\n")
    options: dict[str, str] = {}
    while lines and (option := _OPTION.fullmatch(lines[0].rstrip())):
        options[option[1]] = option[2]
        del lines[0]
    return options, "\n".join(lines)
