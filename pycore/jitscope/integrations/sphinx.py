"""The `jitscope` directive. Add "jitscope.integrations.sphinx" to `extensions` in conf.py."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

from jitscope.diagnostics import Error
from jitscope.integrations.documents import OPTIONS, PAGES, SCRIPT, compile_graph, element, element_script
from jitscope.integrations.files import write_atomically
from jitscope.integrations.text import printable
from jitscope.version import __version__

if TYPE_CHECKING:
    from sphinx.application import Sphinx
    from sphinx.environment import BuildEnvironment

_logger = logging.getLogger(__name__)


class GraphNode(nodes.General, nodes.Element):
    """Holds an `error`, or else the `graph`, so that a page that has not changed is written without compiling."""


class GraphDirective(SphinxDirective):
    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = dict.fromkeys(OPTIONS, directives.unchanged)

    def run(self) -> list[nodes.Node]:
        try:
            graph = compile_graph(self._subject(), self.options)
        except Error as error:
            # Sphinx reports an exception as a crash of its own, so the build is failed later, by its status.
            self.env.note_reread()
            named = self.arguments[0] if self.arguments else "source"
            return [GraphNode(error=printable(f"{named}: {error}"), location=self.get_location())]
        _pages_of(self.env).setdefault(self.env.docname, set()).add(graph.path)
        # A label before the directive goes to the container, which every builder writes with its anchor.
        return [nodes.container("", GraphNode(graph=graph), classes=["jitscope"])]

    def _subject(self) -> Path | str:
        if bool(self.arguments) == bool(self.content):
            raise Error("give the jitscope directive either a file or source text")
        if not self.arguments:
            return "\n".join(self.content) + "\n"
        path = self.env.relfn2path(self.arguments[0])[1]
        self.env.note_dependency(path)
        return Path(path)


def _pages_of(env: BuildEnvironment) -> dict[str, set[str]]:
    """The graph pages of each document. The environment keeps them for the documents that a build does not read."""
    pages: dict[str, set[str]] = vars(env).setdefault("jitscope_pages", {})
    return pages


def _forget(app: Sphinx, env: BuildEnvironment, docname: str) -> None:
    _pages_of(env).pop(docname, None)


def _merge(app: Sphinx, env: BuildEnvironment, docnames: set[str], other: BuildEnvironment) -> None:
    _pages_of(env).update({name: pages for name, pages in _pages_of(other).items() if name in docnames})


def _remove_unused(app: Sphinx, exception: Exception | None) -> None:
    """An earlier page may hold source that is no longer meant to be published."""
    static = Path(app.outdir, "_static")
    used = {static / path for pages in _pages_of(app.env).values() for path in pages}
    for path in set(static.glob(PAGES)) - used if exception is None else ():
        path.unlink()


def _place_graphs(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for node in list(doctree.findall(GraphNode)):
        if "error" in node:
            _logger.error("%s", node["error"], location=node["location"])
            app.statuscode = 1
            node.replace_self(nodes.literal_block(text=node["error"], language="text"))
            continue
        graph = node["graph"]
        if app.builder.format != "html" or app.builder.name == "epub":
            node.replace_self(nodes.paragraph(text=f"[{graph.attributes['title']}: see the HTML version.]"))
            continue
        static = Path(app.outdir, "_static")
        (static / SCRIPT).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(static / SCRIPT, element_script())
        write_atomically(static / graph.path, graph.page)
        page = app.builder.get_target_uri(app.config.root_doc if app.builder.name == "singlehtml" else docname)
        script = f'<script defer src="{relative_uri(page, f"_static/{SCRIPT}")}"></script>'
        tag = element(relative_uri(page, f"_static/{graph.path}"), graph)
        node.replace_self(nodes.raw("", script + tag, format="html"))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_node(GraphNode)
    app.add_directive("jitscope", GraphDirective)
    app.connect("doctree-resolved", _place_graphs)
    app.connect("env-purge-doc", _forget)
    app.connect("env-merge-info", _merge)
    app.connect("build-finished", _remove_unused)
    return {"version": __version__, "env_version": 2, "parallel_read_safe": True, "parallel_write_safe": True}
