"""Requests about how to call a function."""

from __future__ import annotations

from typing import TYPE_CHECKING

from jitscope.view.inspector import signature

if TYPE_CHECKING:
    from jitscope.view.protocol.session import ViewKey
    from jitscope.view.protocol.signature import CostPoint, SignatureDetails
    from jitscope.view.session.session import Session


def answer_signature(session: Session, *, view: ViewKey) -> SignatureDetails:
    opened = session.opened
    return signature.describe(opened.inferred(view["function"]), view.get("sizes", {}), opened.name)


def answer_cost_curve(session: Session, *, view: ViewKey, name: str) -> list[CostPoint]:
    """The cost at several values of one named size, with the others as they are."""
    return signature.cost_curve(session.opened.inferred(view["function"]), view.get("sizes", {}), name)
