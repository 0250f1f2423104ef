"""What loading a file in PyTorch would import or reach. `readers/audit/` finds it."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    kind: Literal["global", "operator", "code"]
    name: str
    where: tuple[str, ...]
    """The records that name it."""
    is_flagged: bool
    reason: str
    is_dangerous: bool = False
    """Known to reach outside the model, where the rest of the flagged ones are merely unknown."""


class Audit(NamedTuple):
    findings: list[Finding]
    """The dangerous ones first, then the other flagged ones."""
    unread: list[str]
    """Why each record that could not be scanned to its end was not."""
    is_source: bool = False

    @property
    def flagged(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_flagged]

    @property
    def verdict(self) -> str:
        flagged = self.flagged
        names = ", ".join([finding.name[:80] for finding in flagged[:3]])
        names += f" and {len(flagged) - 3:,} more" if len(flagged) > 3 else ""
        unread = " Parts of it could not be scanned." if self.unread else ""
        if not flagged and self.is_source:
            return "This is Python source, which runs when it is imported. jitscope ran none of it."
        if not flagged:
            return f"Nothing is flagged.{unread} That is no guarantee: load only files whose source you trust."
        if flagged[0].is_dangerous:
            return f"PyTorch would run code that can reach outside the model: {names}.{unread} jitscope ran none of it."
        return f"PyTorch would run code that jitscope cannot check: {names}.{unread} jitscope ran none of it."
