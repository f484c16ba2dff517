"""Raters' notes in a table. A note may say "left" or "Answer 2", of sides that were shuffled."""

from collections.abc import Iterable

from harness.records import Label

_SIDES = {"baseline": "a", "candidate": "b"}


def note_cells(labels: Iterable[Label]) -> dict[str, str | None]:
    """One item's `note`, and `shown_first`: which of `output_a` and `output_b` its writers had on the left."""
    noted = [label for label in labels if label.note]
    first = next((label.shown_first for label in noted if label.shown_first), None)
    exchanged = "(Written with the two answers the other way round:) "
    notes = (f"{exchanged * (label.shown_first not in (None, first))}{label.note}" for label in noted)
    return {"note": "\n".join(dict.fromkeys(notes)), "shown_first": _SIDES[first] if first else None}
