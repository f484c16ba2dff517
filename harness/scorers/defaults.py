"""The scorer that an item gets when none is named, and the kind of answer that a target calls for."""

import re
from typing import Any, Literal

from harness.records import Item
from harness.scorers.answers import Passage, grade_answer, plain
from harness.scorers.base import Grade, scorer
from harness.scorers.choice import check_choices, choice, is_lettered
from harness.scorers.mathematics import has_words, is_mathematics, mathematics_reader
from harness.scorers.numeric import NumberReader, target_number
from harness.scorers.objects import compare_json, is_json
from harness.scorers.phrases import PhraseReader
from harness.scorers.text import exact, excerpt
from harness.scorers.tool_calls import expects_calls

# 007 and +4412345 are identifiers, 3e4 may be one, and 2.50 is as good a number as 2.5.
_PLAIN = re.compile(
    r"[-−]?[$€£]?(?!0\d)(?:\d+(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d+?|(?<=\d))"
    r"(?:/[1-9]\d*|(?<=\.\d)\d*e[-+]?\d+|e[-+]\d+| ?%)?",
    re.IGNORECASE,
)


def default_scorer(item: Item[Any]) -> str | None:
    """The name of the built-in that suits an item, or None for an open question."""
    if item.test:
        return "code"
    if expects_calls(item):
        return "tool_calls"
    targets = [target.strip() for target in item.targets if target.strip()]
    if item.choices:
        return "choice"
    if not targets:
        return None
    return "numeric" if all(map(_is_number, targets)) else "short_answer"


def _check(item: Item) -> None:
    if item.choices:
        check_choices(item)


@scorer(needs=("target",), check=_check, inline=True)
def short_answer(item: Item, output: str, *, match: Literal["exact", "contains"] | None = None) -> Grade:
    """The reply's answer, compared as what the target is: a choice, a number, mathematics, JSON or text.

    `match` replaces doubt about text by a rule: the reply is a target, or its answer contains one.
    """
    if match == "exact" and default_scorer(item) in ("short_answer", "tool_calls"):
        return exact(item, output)
    if item.choices or is_lettered(item):
        return choice(item, output)
    kinds: dict[str, list[str]] = {}
    for target in filter(str.strip, item.targets):
        kinds.setdefault(_kind(target), []).append(target)
    grades = [_graded(kind, targets, item, output, match) for kind, targets in kinds.items()]
    # Any target will do: a sure match comes first, and a sure miss last.
    return max(grades, key=lambda grade: (grade.value, grade.doubtful != bool(grade.value)))


def _kind(target: str) -> str:
    if is_json(target):
        return "json"
    # 042 is a number padded to AIME's three digits, but a postcode, +4412 or 1990s is text.
    number = None if re.match(r"\+|0\d{3}|\d+e\d|\d+0s$", target) else target_number(target)
    if number and not number.spelled:
        return "number"
    return (
        "mathematics" if is_mathematics(target) and not plain(target).replace(" ", "").isalpha() else "text"
    )


def _graded(kind: str, targets: list[str], item: Item, output: str, match: str | None) -> Grade:
    if kind == "json" and "\\boxed" in output and all(map(is_mathematics, targets)):
        kind = "mathematics"
    if kind == "json" and (grade := compare_json(targets, output)):
        return grade
    as_text = PhraseReader(targets, item.question, trusts=match == "contains")
    as_mathematics = mathematics_reader(targets)
    as_number = NumberReader(list(filter(None, map(target_number, targets))), item.question)

    def read(passage: Passage) -> Grade | None:
        if passage.text.replace(", ", ",") in (target.replace(", ", ",") for target in targets):
            return Grade(1.0, excerpt(passage.text))
        if kind == "mathematics":
            return as_mathematics(passage)
        # In a box, a target such as "1,2" or "2k" may be mathematics after all.
        is_boxed = passage.form == "boxed" and all(map(_could_be_mathematics, targets))
        if is_boxed and (grade := as_mathematics(passage)) and (grade.value or kind != "number"):
            return grade
        return as_number(passage) if kind == "number" else as_text(passage)

    return grade_answer(output, read)


def _could_be_mathematics(target: str) -> bool:
    return bool(re.search(r"\d, ?-?\d{1,2}\b|\d[a-z]\b|[a-z] ?[-+=] ?[a-z]|\d!|_", target)) and not has_words(
        target
    )


def _is_number(target: str) -> bool:
    ending = target.rpartition("####")[2].strip()
    return len(ending) < 100 and bool(_PLAIN.fullmatch(ending) and target_number(ending))
