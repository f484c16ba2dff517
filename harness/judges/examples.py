"""Labelled cases that a prompted judge is shown before the one that it judges."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError, unknown
from harness.judges.config import JudgeConfig, LabelledExample
from harness.records import SHARES, Source
from harness.store.tables import Row, parse_score, parse_winner
from harness.store.tables.chats import read_output, read_question
from harness.store.tables.columns import DEFAULTS
from harness.store.tables.rows import OpenTable

TAGS = "<example><example_question><example_reference><example_answer><example_answer_a><example_answer_b><people>"

_OPENING = (
    "First, here is how people judged some other cases. Apply the same standard to the case after them."
)
_SIDES = {"baseline": "a", "candidate": "b"}
_PICKS = {0.0: "Answer A is better.", 0.5: "Neither answer is better.", 1.0: "Answer B is better."}
_COLUMNS = ("id", "target", "output", "output_a", "output_b", "human", "label", "note", "shown_first")


def read_examples(config: JudgeConfig, place: Path) -> list[LabelledExample]:
    """From the tables that a judge's file names, each as `FILE` or `FILE#ID,ID`."""
    found = []
    for name in config.examples:
        file, _, wanted = name.partition("#")
        path = next(filter(Path.is_file, (place.parent / file, Path(file))), None)
        if path is None:
            raise InputError(
                f'{place}: there is no file of examples "{file}", beside it or in this folder. Make one with: '
                "harness export ENTRY --only disagreed --out FILE"
            )
        table = OpenTable(path, DEFAULTS, ["input"], _COLUMNS)
        outputs = ["output_a", "output_b"] if "output_a" in table.columns else ["output"]
        label = "label" if "label" in table.columns and "human" not in table.columns else "human"
        table.require(*outputs, label)
        rows, ids = list(table), [id.strip() for id in wanted.split(",") if id.strip()]
        known = [row.text("id") for row in rows]
        if missing := [id for id in ids if id not in known]:
            raise InputError(f"{place}: {path}: {unknown('id', missing[0], known)}")
        rows = [row for row in rows if not ids or row.text("id") in ids]
        found += [_example(table.path, row, outputs, label, config.scale) for row in rows]
    return found


def _example(
    path: str, row: Row, outputs: Sequence[str], column: str, scale: tuple[float, float] | None
) -> LabelledExample:
    text = row.filled(column)
    if len(outputs) == 2:
        label = SHARES[parse_winner(_SIDES.get(text.lower(), text), row.place)]
    elif not 0 <= (label := parse_score(text, row.place)) <= 1:
        if not (scale and scale[0] <= label <= scale[1]):
            raise InputError(f'{row.place}: "{text}" is no label. Give pass, fail or a grade from 0 to 1.')
        raise InputError(
            f'{row.place}: give the label from 0 to 1, as an audit exports it: "{text}" on this judge\'s scale '
            f"is {(label - scale[0]) / (scale[1] - scale[0]):g}."
        )
    texts, note = [read_output(path, row, name) or "" for name in outputs], row.optional("note")
    if note and len(outputs) == 2 and (first := row.optional("shown_first")):
        # The note may name a side, so the judge gets the answers in the order that its writer saw.
        note += " (Left, first and 1 mean answer A.)"
        if parse_winner(first, row.place) == "b":
            texts, label = texts[::-1], 1 - label
    return LabelledExample(
        id=row.text("id"),
        question=read_question(row),
        target=row.optional("target"),
        outputs=texts,
        label=label,
        note=note,
    )


def shown(examples: Sequence[LabelledExample], config: JudgeConfig, defused: Callable[[str], str]) -> str:
    """The start of a prompt. It holds no marker, so a judge that repeats it gives no verdict."""
    blocks = [_OPENING]
    for index, example in enumerate(examples):
        outputs, label = example.outputs, example.label
        # Winners take the two slots in turn, or the judge would learn to favour one. A note may name a slot.
        if len(outputs) == 2 and not example.note and label == 1 - index % 2:
            outputs, label = outputs[::-1], 1 - label
        sides = ["_a", "_b"] if len(outputs) == 2 else [""]
        fields = {
            "example_question": example.question,
            "example_reference": example.target if config.reference else None,
            **{f"example_answer{side}": output for side, output in zip(sides, outputs, strict=True)},
        }
        lines = [f"<{tag}>\n{defused(text)}\n</{tag}>" for tag, text in fields.items() if text is not None]
        said = _PICKS[label] if len(outputs) == 2 else _graded(label, config.scale)
        note = f" {defused(example.note)}" if example.note else ""
        blocks.append("\n".join(["<example>", *lines, f"<people>{said}{note}</people>", "</example>"]))
    return "\n\n".join(blocks)


def _graded(label: float, scale: tuple[float, float] | None) -> str:
    if scale is None:
        return "The answer passes." if label >= 0.5 else "The answer fails."
    low, high = scale
    return f"The answer earns {low + label * (high - low):.3g} on the scale from {low:g} to {high:g}."


class SeenCases:
    """The cases that a judge, or any member of a jury, was shown with their labels."""

    _SHORTEST = 40
    """A question and replies with fewer characters could be in a prompt by chance."""

    def __init__(self, judge: Source) -> None:
        definitions = list(_definitions(judge))
        self._examples = [
            _parts(each["id"], each["question"], each["outputs"])
            for definition in definitions
            for each in definition.get("examples", ())
        ]
        texts = (definition.get(key) for definition in definitions for key in ("prompt", "instructions"))
        self._prompts = _plain(" ".join(text for text in texts if isinstance(text, str)))

    def __bool__(self) -> bool:
        return bool(self._examples or self._prompts)

    def has(self, id: str, question: str, outputs: Sequence[str]) -> bool:
        """An example that shares two of its id, its question and its replies, or a copy of it in the prompt."""
        parts = _parts(id, question, outputs)
        if any(sum(a == b for a, b in zip(parts, each, strict=True)) >= 2 for each in self._examples):
            return True
        texts = [parts[1], *parts[2]]
        return sum(map(len, texts)) >= self._SHORTEST and all(text in self._prompts for text in texts)


def _definitions(judge: Source) -> Iterator[dict[str, Any]]:
    yield judge.definition
    for member in judge.members:
        yield from _definitions(member)


def _parts(id: str, question: str, outputs: Sequence[str]) -> tuple[str, str, list[str]]:
    return id, _plain(question), sorted(map(_plain, outputs))


def _plain(text: str) -> str:
    return " ".join(text.split())
