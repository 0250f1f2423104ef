"""Shows a model in a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

from jitscope.diagnostics import Error
from jitscope.integrations.export import page_of, prepare
from jitscope.integrations.outline import outline
from jitscope.model.model import Model

# A frame prefers the colour scheme of its element, so it follows the notebook's own switch with no script.
# A notebook that is not trusted drops this and the frame, which leaves the outline in sight.
_STYLE: Final = """<style>
iframe.jitscope + .jitscope-outline { display: none }
[data-jp-theme-light="true"] iframe.jitscope, .vscode-light iframe.jitscope { color-scheme: light }
[data-jp-theme-light="false"] iframe.jitscope, .vscode-dark iframe.jitscope { color-scheme: dark }
</style>"""


@dataclass(frozen=True)
class Shown:
    """A graph that shows itself when it ends a cell."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html


def show(
    model: Model,
    *,
    function: str | None = None,
    module: str | None = None,
    inputs: Sequence[str] = (),
    height: int = 560,
) -> Shown:
    """The exported page in a frame. It is saved with the notebook, and needs no kernel and no network afterwards."""
    name = _name(model)
    stored = prepare(model, name=name, function=function, module=module, inputs=inputs)
    text = outline(stored["views"][0]["drawing"]["graph"]) if stored["views"] else model.format
    # With no origin of its own, the frame cannot reach the notebook or its kernel.
    return Shown(
        f'<iframe class="jitscope" title="Graph of {html.escape(name)}" sandbox="allow-scripts allow-downloads" '
        f'width="100%" height="{int(height)}" style="border: 1px solid #8886; border-radius: 6px" '
        f'srcdoc="{html.escape(page_of(stored).decode())}"></iframe>'
        f'<div class="jitscope-outline"><pre>{html.escape(f"{name}: {text}")}</pre>'
        f"<p>Trust this notebook, or run the cell again, to see the graph itself.</p></div>{_STYLE}"
    )


def to_html(model: Model) -> str:
    """What a model shows by itself. An error is shown too, since the cell has not asked for a picture."""
    try:
        return show(model).html
    except Error as error:
        return f"<pre>{html.escape(f'{_name(model)}: {error}')}</pre>"


def _name(model: Model) -> str:
    return model.file_name or model.format
