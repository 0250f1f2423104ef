"""Requests about the hazards of the open model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final
from weakref import WeakKeyDictionary

from jitscope import limits
from jitscope.analysis.findings.report import Report

if TYPE_CHECKING:
    from jitscope.analysis.findings.finding import Place
    from jitscope.view.protocol.findings import HazardPlace, Hazards
    from jitscope.view.protocol.graph import BoxId
    from jitscope.view.protocol.session import ViewKey
    from jitscope.view.session.opened import OpenModel
    from jitscope.view.session.session import Session

_MOST_PLACES: Final = 50
_STEP: Final = 8 * limits.MIB

_reports: WeakKeyDictionary[OpenModel, Report] = WeakKeyDictionary()


def answer_hazards(session: Session, *, reads: bool = False) -> Hazards:
    """With `reads`, a few more weights are read first. The page asks again until that is finished or cancelled."""
    report = _report(session)
    if reads:
        report.scan.advance(_STEP)
    return {
        "hazards": [
            {
                "code": finding.code,
                "message": finding.message,
                "advice": finding.advice,
                "places": [_place(place) for place in finding.places[:_MOST_PLACES]],
                "unlisted": max(0, len(finding.places) - _MOST_PLACES),
            }
            for finding in report.findings
        ],
        "skipped": report.skipped,
        "bytesRead": report.scan.done,
        "bytesToRead": report.scan.total,
        "isFinished": report.scan.is_finished,
    }


def answer_hazard_box(session: Session, *, view: ViewKey, message: str, place: int) -> BoxId | None:
    """The box of one place of the hazard with this message, if the drawing has one."""
    places = next((finding.places for finding in _report(session).findings if finding.message == message), [])
    wanted = places[place].node if 0 <= place < len(places) else None
    if wanted is None:
        return None
    for box in session.opened.view(view).picture.walk():
        if box.node is not None and (box.node.template, box.node.module) == (wanted.template, wanted.module):
            return box.id
    return None


def _report(session: Session) -> Report:
    opened = session.opened
    if opened not in _reports:
        _reports[opened] = Report(opened.model)
    return _reports[opened]


def _place(place: Place) -> HazardPlace:
    line, node = place.line(), place.node
    names = [place.module, node.kind.partition("::")[2] if node else ""]
    described: HazardPlace = {
        "label": place.tensor or " ".join(filter(None, names)),
        "line": f"{line.file}:{line.number}" if line else "",
        "text": line.text if line else "",
        "module": place.module,
        "tensor": "" if node else place.tensor,
    }
    if node is not None and node.call is not None:
        described["function"] = node.call.chain()[0].function.qualified_name
    return described
