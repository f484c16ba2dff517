"""An item's choices, in the shapes that files give them, and what a whole-number target says of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from string import ascii_uppercase
from typing import Any

from harness.errors import InputError
from harness.records import digest
from harness.store.tables.cells import as_shown, quote
from harness.store.tables.columns import ChoiceIndex
from harness.store.text import notice

WHOLE = re.compile(r"[0-9]{1,4}(?:\.0)?")
_LABEL = re.compile(r"\(?([A-Za-z]|[0-9]{1,2})[).]?")
_OWN_LETTER = re.compile(
    r"\s*[(\[（]?([A-Za-z])(?:\s?[)\]）．、：]|\.(?![A-Za-z]\.)|:\s)\s*(\S.*)", re.DOTALL
)
_BEFORE_LETTER = re.compile(r"[,;\n]\s*(?=\(?[A-Za-z]\s?[).:])")
_JOINED = re.compile(r"(?:and|or|only)\b|[,&]")


@dataclass(frozen=True)
class Choices:
    texts: list[str]
    """An entry that is empty, or is not text, is ""."""
    labels: list[str] = field(default_factory=list)
    """The file's own name for each, if it has them."""
    right: list[str] = field(default_factory=list)
    """The texts that the file marks as right, if it does."""
    written: list[str] = field(default_factory=list)
    """The texts with their letters, if the file has those in front of them."""

    @property
    def is_plain(self) -> bool:
        return len(self.texts) > 1 and all(self.texts)

    def unlettered(self) -> "Choices":
        """Without the letter that each text starts with, as in "(A) red", since the prompt gives its own."""
        if not are_lettered(self.texts):
            return self
        own = {text: match for text in self.texts if (match := _OWN_LETTER.fullmatch(text))}
        return Choices(
            [own[text][2] for text in self.texts],
            self.labels or [own[text][1] for text in self.texts],
            [own[text][2] for text in self.right],
            self.written or self.texts,
        ).unlettered()

    def mixed(self, question: str) -> "Choices":
        """In an order that is fixed for each question, for a file that always puts the right one first."""
        return Choices(sorted(self.texts, key=lambda text: digest([question, text])), [], self.right)


def are_lettered(texts: Sequence[str]) -> bool:
    """Whether each starts with its own letter. Options such as "(a) and (b)" refer to something else."""
    found = list(takewhile(bool, map(_OWN_LETTER.fullmatch, texts)))
    letters = "".join(match[1] for match in found if match).upper()
    is_in_order = 1 < len(letters) == len(texts) and ascii_uppercase.startswith(letters)
    return is_in_order and not all(match and _JOINED.match(match[2]) for match in found)


def parse_choices(value: Any) -> Choices | None:
    """None if the value has no shape of choices."""
    if isinstance(value, str):
        listed = _BEFORE_LETTER.split(value)
        return Choices([part.strip() for part in (listed if are_lettered(listed) else value.split("|"))])
    if isinstance(value, list):
        if not value or not all(isinstance(entry, Mapping) for entry in value):
            return Choices(_texts(value))
        value = {key: [entry.get(key) for entry in value] for key in value[0]}
    if not isinstance(value, Mapping) or not value:
        return None
    if isinstance(texts := value.get("text", value.get("choices")), list):
        marks = next(
            (value[key] for key in ("label", "labels", "correct", "is_correct") if key in value), None
        )
        return _marked(texts, marks) if isinstance(marks, list) else Choices(_texts(texts))
    if all(_LABEL.fullmatch(str(key)) for key in value) and not _are_scored_numbers(value):
        labels = sorted(value, key=lambda key: str(key).rjust(4))
        return Choices(_texts([value[label] for label in labels]), list(map(str, labels)))
    return _marked(list(value), list(value.values())) if _are_marks(value.values()) else None


def _are_marks(values: Iterable[Any]) -> bool:
    marks = list(values)
    return 1 in marks and all(isinstance(mark, int | float) and mark in (0, 1) for mark in marks)


def _are_scored_numbers(value: Mapping[Any, Any]) -> bool:
    """As in {"4": 1, "7": 0}, whose keys are the options themselves."""
    return _are_marks(value.values()) and (len(value) > 2 or all(str(key).isdigit() for key in value))


def _marked(given: Sequence[Any], marks: Sequence[Any]) -> Choices:
    texts = _texts(given)
    if _are_marks(marks):
        return Choices(texts, right=[text for text, mark in zip(texts, marks, strict=False) if mark])
    return Choices(texts, list(map(str, marks)))


def _texts(values: Sequence[Any]) -> list[str]:
    texts = ["" if isinstance(value, list | dict) else as_shown(value) or "" for value in values]
    # A question with fewer choices than the others leaves the last ones empty.
    while texts and not texts[-1].strip() and not isinstance(values[len(texts) - 1], list | dict):
        texts.pop()
    return [text if text.strip() else "" for text in texts]


def is_listed_in(question: str, choices: Choices) -> bool:
    return all(
        re.search(rf"\b{letter}[.):]\s*{re.escape(text.strip()[:40])}", question) or f"\n{text}" in question
        for letter, text in zip("AB", choices.texts, strict=False)
    )


def letter_of(target: str, choices: Choices, index: ChoiceIndex) -> str | None:
    """The letter that a whole number stands for, if it is read as a position or as an option's text."""
    if not WHOLE.fullmatch(target):
        return None
    number = int(float(target))
    if index == "text":
        equal = (
            text.strip().strip("$*`").removesuffix(".") in (target, str(number), f"{number}.0")
            for text in choices.texts
        )
        position = next((position for position, is_equal in enumerate(equal) if is_equal), -1)
    else:
        position = number - index
    return ascii_uppercase[position] if 0 <= position < min(len(choices.texts), 26) else None


def infer_index(
    path: str,
    answers: Iterable[tuple[str, str, Choices]],
    usual: ChoiceIndex | None,
    *,
    is_native: bool,
    is_json: bool,
) -> ChoiceIndex | None:
    """What a table's whole-number targets are, from the (place, target, choices) of all its rows.

    A reading must fit every row, and the `usual` one comes first. None if no reading does.
    `is_native` says that the targets are JSON's numbers, and not its texts.
    """
    letters: dict[ChoiceIndex, list[str | None]] = {"text": [], 0: [], 1: []}
    example = ""
    for place, target, choices in answers:
        if not WHOLE.fullmatch(target):
            return None
        example = example or f"{place}: the target {quote(target)}"
        for index, found in letters.items():
            found.append(letter_of(target, choices, index))
    fitting = {index: found for index, found in letters.items() if found and all(found)}
    if not fitting or usual in fitting:
        return usual if fitting else None
    rivals = [index for index, found in fitting.items() if found != fitting.get("text")]
    if not rivals:
        return "text"
    if len(fitting) == 1:
        message = f"its targets are read as positions among the choices, counted from {rivals[0]}."
        notice(path, f"{message} To keep them as they are, add --choice-index text")
        return rivals[0]
    flags = " or ".join(f"--choice-index {index}" for index in rivals)
    if "text" not in fitting:
        raise InputError(
            f"{example} is a position, and no row shows whether they count from 0 or 1. Add {flags}."
        )
    # A CSV file's cells have no type, so there the commonest way to count is as likely as the text.
    if is_native or (not is_json and 0 in rivals and (1 in rivals or 1 not in fitting)):
        raise InputError(
            f"{example} could be an option's text or a position among the choices. "
            f"Add {flags} for a position, or --choice-index text."
        )
    notice(path, f"its targets are read as the options' text. If they are positions, add {flags}.")
    return "text"
