"""`--examples`: questions with their answers, shown before each question."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import Item, digest
from harness.scorers.choice import right_letters
from harness.scorers.text import fold
from harness.store.tables.targets import boxes
from harness.tasks.items import ItemTable, Place, plain

_MOST_BY_DEFAULT = 50


@dataclass(frozen=True)
class Example:
    item: Item[Any]
    answer: str
    place: str


class Examples:
    """The first `shots` rows of a table. One that is the question itself gives way to the next."""

    def __init__(self, name: str | Path, rows: Sequence[Item[Any]], place: Place, shots: int | None) -> None:
        if shots is None and len(rows) > _MOST_BY_DEFAULT:
            raise InputError(f"{name} has {len(rows):,} examples. Say how many to show: --shots N.")
        if shots and shots > len(rows):
            raise InputError(
                f"--shots cannot be {shots}: {name} has only {len(rows):,} examples. Give fewer."
            )
        self.shots = shots or len(rows)
        self._kept: list[tuple[object, Example]] = []
        for index, item in enumerate(rows):
            try:
                self._kept.append(
                    (_question(item), Example(item, _answer(item), f"{name}, example {index + 1}"))
                )
            except InputError as error:
                raise InputError(f"{place(index)}: {error}") from None

    @property
    def all(self) -> list[Example]:
        """Every one that could be shown."""
        return [example for _, example in self._kept]

    @property
    def definition(self) -> dict[str, Any]:
        """What they add to a system's identity."""
        rows = [plain(example.item).model_dump(exclude_none=True) for example in self.all]
        return {"shots": self.shots, "examples": digest(rows)}

    def shown_with(self, item: Item[Any]) -> list[Example]:
        own = _question(item)
        return [example for key, example in self._kept if key != own][: self.shots]

    def notice_fewer(self, items: Sequence[Item[Any]]) -> None:
        if short := [item.id for item in items if len(self.shown_with(item)) < self.shots]:
            logging.getLogger("harness").warning(
                'An example is never shown with its own question, so %d of the items get fewer than %d, such as "%s".',
                len(short),
                self.shots,
                short[0],
            )


def needed_rows(table: ItemTable, shots: int | None) -> list[Item[Any]]:
    """The first `shots` rows, and a further question that can stand in for one. No later row is refused."""
    rows = iter(table.items())
    first = list(islice(rows, shots))
    questions = set(map(_question, first))
    with suppress(InputError):
        for item in rows:
            with suppress(InputError):
                _answer(item)
                first.append(item)
                questions.add(_question(item))
            # With one question more than is shown, there are enough whichever is left out.
            if len(questions) > (shots or 0):
                break
    return first


def _question(item: Item[Any]) -> object:
    """Ids are left out, since two tables may both number their rows."""
    return fold(item.question), frozenset(map(fold, item.choices or ()))


def _answer(item: Item[Any]) -> str:
    """Its first target, or a worked solution that boxes it. With choices, the letter that the prompt asks for."""
    if not item.targets:
        raise InputError('an example needs a "target", to show as its answer. Fill it in, or remove the row.')
    if item.turns:
        raise InputError(
            "an example has no replies to show between its turns. Write it as a chat, under input."
        )
    if (item.scorer or "").partition(":")[0] == "regex":
        raise InputError(
            "its target is an assertion or a pattern, and no answer to show. Give the examples a table of their "
            'own, with each answer under "target".'
        )
    if not item.choices:
        texts = (text for text in plain(item).metadata.values() if isinstance(text, str))
        return next((text for text in texts if boxes(text)[-1:] == item.targets[:1]), item.targets[0])
    return ", ".join(sorted(right_letters(item.model_copy(update={"target": item.targets[0]}))))
