"""Shows a model in a notebook."""

from __future__ import annotations

import html

from jitscope.diagnostics import Error
from jitscope.integrations.export import export
from jitscope.model.model import Model


def to_html(model: Model) -> str:
    """The exported page in a frame. It is saved with the notebook, and needs no kernel and no network afterwards."""
    try:
        page = export(model, ".html", name=model.format).decode()
    except Error as error:
        return f"<pre>{html.escape(f'{model.format}: {error}')}</pre>"
    # With no origin of its own, the frame cannot reach the notebook or its kernel.
    return (
        '<iframe title="Graph of a PyTorch model" sandbox="allow-scripts allow-downloads" width="100%" height="560" '
        f'style="border: 1px solid #8886; border-radius: 6px" srcdoc="{html.escape(page)}"></iframe>'
    )
