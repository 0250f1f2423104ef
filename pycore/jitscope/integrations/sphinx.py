"""The `jitscope` directive. Add "jitscope.integrations.sphinx" to `extensions` in conf.py."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.errors import SphinxError
from sphinx.util.docutils import SphinxDirective
from sphinx.util.osutil import relative_uri

import jitscope
from jitscope.integrations.documents import OPTIONS, SCRIPT, compile_graph, element, element_script
from jitscope.integrations.files import write_atomically
from jitscope.integrations.text import printable

if TYPE_CHECKING:
    from sphinx.application import Sphinx


class GraphError(SphinxError):
    category = "jitscope error"


class GraphNode(nodes.General, nodes.Element):
    """Holds the compiled graph, so that a page that has not changed can be written again without compiling."""


class GraphDirective(SphinxDirective):
    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = dict.fromkeys(OPTIONS, directives.unchanged)

    def run(self) -> list[nodes.Node]:
        if bool(self.arguments) == bool(self.content):
            raise GraphError(f"{self.get_location()}: give the jitscope directive either a file or source text")
        subject: Path | str = "\n".join(self.content) + "\n"
        if self.arguments:
            subject = Path(self.env.relfn2path(self.arguments[0])[1])
            self.env.note_dependency(str(subject))
        try:
            return [GraphNode(graph=compile_graph(subject, self.options))]
        except jitscope.Error as error:
            named = f"{self.arguments[0]}: " if self.arguments else ""
            raise GraphError(printable(f"{self.get_location()}: {named}{error}")) from None


def _place_graphs(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for node in list(doctree.findall(GraphNode)):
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
        tag = element(relative_uri(page, f"_static/{graph.path}"), graph.attributes)
        node.replace_self(nodes.raw("", script + tag, format="html"))


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_node(GraphNode)
    app.add_directive("jitscope", GraphDirective)
    app.connect("doctree-resolved", _place_graphs)
    return {"version": jitscope.__version__, "parallel_read_safe": True, "parallel_write_safe": True}
