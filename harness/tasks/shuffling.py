"""`--shuffle`: each item's choices in an order that follows from a seed and the item's id."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from harness.errors import InputError
from harness.records import Item, digest
from harness.scorers import LETTERS, label_choices
from harness.scorers.choice import right_letters
from harness.scorers.text import bare
from harness.store.tables.choices import are_lettered
from harness.tasks.items import Place

_OF_THE_OTHERS = re.compile(
    r"\b(?:all|none|both|neither|either|any|one|two|some|each) (?:of )?(?:the |these |those )?(?:\w+ )?"
    r"(?:above|below|these|those|them|foregoing|preceding|following|others?|options|choices|answers|listed)\b"
    r"|^\W*(?:all|none|both|neither)(?: are \w+| is \w+)?\W*$"
    r"|\b(?:anteriores|ci-dessus|oben genannten|precedenti|acima)\b|以上|上述|上記",
    re.IGNORECASE,
)
"""An option such as "All of the above", whose meaning rests on its place."""


def shuffled_items(
    items: Sequence[Item[Any]], seed: int, place: Place, *, quietly: bool = False
) -> list[Item[Any]]:
    found: list[Item[Any]] = []
    fixed: list[str] = []
    for index, item in enumerate(items):
        try:
            is_fixed = bool(item.choices) and _names_letters(item)
            found.append(_shuffled(item, item.choices, seed) if item.choices and not is_fixed else item)
        except InputError as error:
            raise InputError(f"{place(index)}: {error}") from None
        fixed += [item.id] * is_fixed
    if fixed and not quietly:
        logging.getLogger("harness").warning(
            'Not shuffled, since their text refers to choices by letter: %d of the items, such as "%s".',
            len(fixed),
            fixed[0],
        )
    return found


def _names_letters(item: Item[Any]) -> bool:
    """Whether an option is like "A and B" or "(A) red", or the question lists the options or points to one."""
    choices = item.choices or []
    label_choices(choices)
    if are_lettered(choices):
        return True
    letter = rf"(?<![\w'])\(?[A-{LETTERS[len(choices) - 1]}]\)?(?![\w'])"
    label = rf"(?:{letter}|\(?\b[1-{min(len(choices), 9)}]\b)"
    pointer = rf"\b(?:option|choice)s? (?-i:{label}|\([a-z]\))"
    listed = rf"{letter}\s*(?:[,&+/]|(?:and|or|nor|but not|y|et|und)\b)\s*{letter}|[A-Z][和与、][A-Z]"
    alone = rf"^(?:only |not )?{letter} (?:only|alone|is \w+)\W*$|^(?:only|not) {letter}\W*$"
    in_option = re.compile(
        rf"{pointer}|{listed}|{alone}|\b(?:both|neither|answers?) {label}\W*(?:$|and|nor)", re.I
    )
    lists_options = all(
        re.search(rf"\b{own}\W{{1,4}}{re.escape(text.strip())}", item.question, re.IGNORECASE)
        for own, text in zip(LETTERS, choices[:2], strict=False)
    )
    return (
        lists_options or bool(re.search(pointer, item.question, re.I)) or any(map(in_option.search, choices))
    )


def _shuffled(item: Item[Any], choices: Sequence[str], seed: int) -> Item[Any]:
    """An option that speaks of the others stays in its place, and none of them crosses it."""
    keys, stretch = [], 0
    for index, text in enumerate(choices):
        stays = _OF_THE_OTHERS.search(text) is not None
        keys.append((stretch + stays, digest([seed, item.id, index])))
        stretch += 2 * stays
    order = sorted(range(len(choices)), key=keys.__getitem__)
    moved = item.model_copy(update={"choices": [choices[old] for old in order]})
    letters = {LETTERS[old]: LETTERS[new] for new, old in enumerate(order)}
    targets = [_followed(target, item, moved, letters) for target in item.targets]
    if not targets:
        return moved
    return moved.model_copy(update={"target": targets[0] if isinstance(item.target, str) else targets})


def _followed(target: str, before: Item[Any], after: Item[Any], letters: dict[str, str]) -> str:
    """The target that stands for the same options afterwards, written as it was where that can be."""
    marks = re.split(r"(\b[A-Za-z]\b|(?<![a-z])[A-Z](?![a-z]))", target)
    named, between = [mark.upper() for mark in marks[1::2]], "".join(marks[::2])
    is_text = len(target.strip(" ().")) > 1 or target.islower()
    if (
        named
        and letters.keys() >= set(named)
        and re.fullmatch(r"(?:[\W_]|and)*", between)
        and not (is_text and bare(target) in map(bare, before.choices or ()))
    ):
        marks[1::2] = sorted(letters[letter] for letter in named)
        return "".join(marks)
    old, same = (right_letters(item.model_copy(update={"target": target})) for item in (before, after))
    new = {letters[letter] for letter in old}
    return target if same == new else ",".join(sorted(new))
