"""Requests that find boxes again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.view.graph.counterparts import Counterparts, Found, by_name

if TYPE_CHECKING:
    from jitscope.view.protocol.graph import BoxId, Resolved
    from jitscope.view.protocol.session import ViewKey
    from jitscope.view.session.session import Session


def answer_resolve(
    session: Session, *, view: ViewKey, ids: list[BoxId], source: ViewKey | None = None
) -> list[Resolved]:
    """Today's id in `view` for each id of a link, or of the drawing `source` of the same function."""
    origin, target = session.opened.view(source or view), session.opened.view(view)
    if origin is target or origin.function is not target.function:
        found = [by_name(target.picture, id_) for id_ in ids]
    else:
        counterparts = Counterparts(target.function, origin.picture, target.picture)
        named = [by_name(origin.picture, id_) for id_ in ids]
        moved = [(counterparts.find(box), is_same) for box, is_same in named]
        found = [Found(each.box, each.is_same and is_same) for each, is_same in moved]
    return [{"id": box.id, "isSame": is_same} for box, is_same in found]
