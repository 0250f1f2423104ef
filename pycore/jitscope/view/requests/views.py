"""Requests about one drawing of one function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.view.inspector import details
from jitscope.view.session import search

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import BoxId, Group
    from jitscope.view.protocol.session import CallStep, Costs, Details, Drawing, Language, SearchEntry, ViewKey
    from jitscope.view.session.session import Session


def answer_draw(session: Session, *, view: ViewKey, memory: bool = False) -> Drawing:
    """With `memory`, its boxes and those of later groups have their live memory."""
    drawn = session.opened.view(view)
    if memory:
        drawn.add_memory()
    return drawn.drawing()


def answer_groups(session: Session, *, view: ViewKey, ids: list[BoxId]) -> list[Group]:
    return session.opened.view(view).picture.groups(ids)


def answer_costs(session: Session, *, view: ViewKey) -> Costs:
    return session.opened.view(view).costs()


def answer_prepare(session: Session, *, view: ViewKey) -> bool:
    """Gets a few more boxes ready for a search or an opening. The answer is whether to ask again."""
    return session.opened.view(view).picture.prepare_more()


def answer_index(session: Session, *, view: ViewKey) -> list[SearchEntry]:
    return search.index(session.opened.view(view))


def answer_box(session: Session, *, view: ViewKey, id: BoxId) -> Details:
    drawn = session.opened.view(view)
    return details.of_box(drawn, drawn.box(id))


def answer_module(session: Session, *, view: ViewKey, path: str) -> Details:
    return details.of_module(session.opened.view(view), path)


def answer_locate(session: Session, *, view: ViewKey, id: BoxId) -> list[CallStep]:
    """Innermost call first. The id "" gives the function itself."""
    drawn = session.opened.view(view)
    return drawn.places.locate(drawn.box(id))


def answer_boxes_at(session: Session, *, view: ViewKey, language: Language, source: str, line: int) -> list[BoxId]:
    return session.opened.view(view).places.boxes_at(language, source, line)
