"""A sheet's columns, what may be put in them, and the code that ties each row to its item."""

from typing import NamedTuple, Self

from harness.errors import InputError
from harness.records import digest
from harness.store.criteria import Criterion
from harness.store.tables import Row
from harness.store.tables.cells import NUMBER, WORDS, quote
from harness.workflows.labelling import Card, Choice, Queue

CRITERION = "label: "
"""Before a criterion's name, in the header."""

_SIDES: dict[str, Choice] = {
    "left": "left",
    "l": "left",
    "right": "right",
    "r": "right",
    "tie": "tie",
    "t": "tie",
}
_PASSES = WORDS | {"p": 1.0, "f": 0.0, "1": 1.0, "0": 0.0}


class Code(NamedTuple):
    """A row's `sheet` cell. It starts with a letter, so a spreadsheet leaves it alone, as it does not an id.

    Sheets of earlier releases have only the first part, or the first two.
    """

    draw: str
    mark: str = ""
    """A hash of the question and the replies."""
    subject: str = ""
    """The id of the verdict or the run."""
    sheet: str = ""
    """New for every sheet that is written."""
    item: str = ""
    """A hash of the item's id."""

    @classmethod
    def of(cls, row: Row) -> Self:
        parts = row.text("sheet").lower().split("-")
        if not (all(map(str.isalnum, parts)) and len(parts) in (1, 2, len(cls._fields))):
            raise InputError(
                f"{row.place}: its sheet cell is empty or was changed, so the row's item is unknown. "
                "Restore the cell, or remove the row."
            )
        return cls(*parts)

    def __str__(self) -> str:
        return "-".join(self)


def item_hash(id: str) -> str:
    return digest(id, 12)


def shown(card: Card) -> dict[str, str]:
    """The cells that a rater reads."""
    replies = card.replies
    names = ["left", "right"] if len(replies) > 1 else ["output"]
    asked = {"input": card.question, "reference": "\n".join(card.item.targets)}
    return asked | dict(zip(names, replies, strict=True))


def on_offer(queue: Queue) -> dict[str, list[str]]:
    """Each column of labels, and what goes in it."""
    whole = ["left", "right", "tie"] if queue.pair else ["pass", "fail"]
    return {"label": whole} | {
        CRITERION + each.name: [grade.lower() for grade in each.grades] for each in queue.criteria
    }


def is_filled(row: Row) -> bool:
    return any(row.optional(name) for name in ("label", *(x for x in row.cells if x.startswith(CRITERION))))


def to_side(text: str, place: str) -> Choice:
    if side := _SIDES.get(text.lower()):
        return side
    raise _not_on_offer(text, place, "left, right or tie")


def to_grade(text: str, place: str, criterion: Criterion | None) -> float:
    """From 0 to 1. A reply as a whole passes or fails."""
    if criterion is None or criterion.scale is None:
        if (value := _PASSES.get(text.lower().removesuffix(".0"))) is not None:
            return value
        raise _not_on_offer(text, place, "pass or fail")
    low, high = criterion.scale
    if NUMBER.fullmatch(text) and "%" not in text:
        number = float(text.replace(",", ".").replace("−", "-"))
        if low <= number <= high:
            return criterion.grades.get(f"{number:g}", (number - low) / (high - low))
    raise _not_on_offer(text, place, f"a grade from {low:g} to {high:g} for {criterion.name}")


def _not_on_offer(text: str, place: str, offered: str) -> InputError:
    return InputError(f"{place}: {quote(text)} is not on offer. Put {offered}, or leave it empty.")
