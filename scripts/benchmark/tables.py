"""Results as the rows of a Markdown table, each printed as soon as it is known."""

from __future__ import annotations


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*titles: str) -> None:
    row(*titles)
    print("|" + "---|" * len(titles))
