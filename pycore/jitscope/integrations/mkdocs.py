"""The MkDocs plugin: a fenced block whose language is `jitscope` becomes a graph."""

from __future__ import annotations

import re
import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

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

# Every fence, comment and span of code is matched, so that an example of this syntax inside one is left as it is.
_BLOCK = re.compile(
    r"""^(?P<margin>(?:[ \t>]|[-*+][ ]|\d+\.[ ])*) (?P<fence>`{3,}|~{3,}) (?P<info>[^\n`]*)\n
        (?P<body>.*?) ^[ \t>]*(?P=fence)[`~]*[ \t]*$
      | `[^`\n]+` | <!--.*?-->""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)
_INFO = re.compile(r"\s*\{?\s*\.?jitscope(?![^\s{}])\s*\{?(?P<options>.*?)\}?\s*")
_OPTION = re.compile(r"([a-z-]+):[ \t]+(\S.*)")
_QUOTED = r"'[^']*'|\"[^\"]*\""
_PLACEHOLDER = re.compile(r"(<p>)?jitscope(?P<key>[0-9a-f]{32})(?(1)</p>)")


class GraphPlugin(BasePlugin[LegacyConfig]):  # type: ignore[no-untyped-call]
    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        self._pages: dict[str, bytes] = {}
        self._elements: dict[str, str] = {}

    def on_page_markdown(self, markdown: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        """Leaves a word for each graph, since Markdown would rewrite HTML inside a quotation or a list."""

        def replace(match: re.Match[str]) -> str:
            info = _INFO.fullmatch(match["info"] or "")
            if info is None:
                return match[0]
            margin, key = match["margin"], uuid4().hex
            body = re.sub(rf"(?m)^(?:[ \t]*>){{{margin.count('>')}}}", "", match["body"])
            try:
                self._elements[key] = self._graph(info["options"], textwrap.dedent(body), page, config)
            except Error as error:
                raise PluginError(printable(f"jitscope: {page.file.src_uri}: {error}")) from None
            blank = re.sub(r"[^>\t]", " ", margin)
            return f"{blank}\n{margin}jitscope{key}\n{blank}"

        return _BLOCK.sub(replace, markdown)

    def on_page_content(self, html: str, /, *, page: Page, config: MkDocsConfig, files: Files) -> str:
        return _PLACEHOLDER.sub(lambda match: self._elements.get(match["key"], match[0]), html)

    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self._pages:
            for path, content in {SCRIPT: element_script(), **self._pages}.items():
                write_file(content, str(Path(config.site_dir, "assets", path)))

    def _graph(self, info: str, body: str, page: Page, config: MkDocsConfig) -> str:
        options, source = _split(body)
        options = _attributes(info) | options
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
        return f"<div>{script}{element(get_relative_url(f'assets/{graph.path}', page.url), graph)}</div>"


def _attributes(info: str) -> dict[str, str]:
    """The `name="value"` words after the language of a block."""
    try:
        return {name: value for name, _, value in [word.partition("=") for word in shlex.split(info)]}
    except ValueError:
        raise Error(f"a quotation is not closed in `{info}`") from None


def _split(body: str) -> tuple[dict[str, str], str]:
    """The `name: value` lines that open a block, and the text after them."""
    lines = body.lstrip("\n").split("\n")
    options: dict[str, str] = {}
    while lines and (option := _OPTION.fullmatch(lines[0].rstrip())):
        options[option[1]] = option[2][1:-1] if re.fullmatch(_QUOTED, option[2]) else option[2]
        del lines[0]
    return options, "\n".join(lines)
