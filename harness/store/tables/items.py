"""Tables of items."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from harness.errors import InputError
from harness.records import Item, Message
from harness.shapes import are_calls
from harness.store.tables import assertions
from harness.store.tables.asking import ASKING, last_reference, read_asked, read_row_tools
from harness.store.tables.cells import Formatted, as_shown, plain, quote
from harness.store.tables.chats import as_question, split_reply
from harness.store.tables.choices import WHOLE, Choices, infer_index, letter_of, parse_choices
from harness.store.tables.columns import DEFAULTS, ChoiceIndex, TableOptions, as_flags, canonical
from harness.store.tables.hints import flags_into, likely
from harness.store.tables.paths import structured
from harness.store.tables.rows import OpenTable, Row
from harness.store.tables.sources import is_grid
from harness.store.tables.targets import THOUSANDS, boxes, decimal_comma, list_mark, read_target, with_point
from harness.store.text import notice

OPTIONAL = ("id", "target", "choices", "cluster", "scorer", "test", "entry_point", "metadata", *ASKING)

Target = str | list[str] | None


def read_items(path: str | Path, options: TableOptions = DEFAULTS) -> Iterator[tuple[str, Item]]:
    """Each item with its place. With no id column, ids are left empty."""
    reader = _Reader(str(path), options)
    left_out = 0
    for row in reader.table:
        if reader.respelt(row) == "":
            left_out += 1
        else:
            yield row.place, reader.item(row)
    if left_out:
        notice(path, f"rows left out, as --value gives them no target: {left_out:,}.")


def choice_index_of(path: str | Path, options: TableOptions) -> ChoiceIndex | None:
    """What a table's whole-number targets are taken for; None if it has others too."""
    return _Reader(str(path), options).index


class _Reader:
    """Builds items. What only the whole table can tell is found when a row first needs it."""

    def __init__(self, path: str, options: TableOptions) -> None:
        self.path, self.options = path, options
        self.table = table = self._open()
        self.letters = _choice_columns(table)
        self.choice_columns = self.letters or table.parts("choices")
        self.target_column = table.columns.get("target", "")
        is_promptfoo = assertions.COLUMN.fullmatch(self.target_column)
        self.expected = list(filter(assertions.COLUMN.fullmatch, table.names)) if is_promptfoo else []
        self.used = {*self.choice_columns, *self.expected, *table.parts("input"), *table.parts("target")}
        self.used |= {*table.parts("turns"), *table.parts("tools")}
        self.folder = Path(path).parent
        # A function or a grader may read these columns for itself.
        has_input = not table.columns["input"].startswith(table.columns.get("turns", "turns"))
        beside = ["image", "tools", *["turns"] * has_input, *["choices"] * table.was_found("choices")]
        self.also_metadata = [name for name in beside if name in table.columns and not table.parts(name)]
        found = [
            name for name in ("target", "choices", "test") if options.as_written and table.was_found(name)
        ]
        self.kept = [column for name in found for column in table.parts(name) or [table.columns[name]]]
        self.printed = [name for name in table.others() if canonical(name) in options.printed]
        self._has_said_no_target = any(ours.lower() == "target" for ours in options.columns)

    def _open(self) -> OpenTable:
        return OpenTable(self.path, self.options, ["input"], OPTIONAL)

    def respelt(self, row: Row) -> str | None:
        """What --value makes of the row's target, if anything. "" leaves the row out."""
        if not (self.options.values and self.target_column) or self.expected:
            return None
        target = read_target(row) or ""
        return self.options.value_for(target) if isinstance(target, str) else None

    def _target(self, row: Row) -> Target:
        if row.value("target") == [] and self._expects_calls:
            return "[]"
        if self.target_column == "reference" and (last := last_reference(row)) is not None:
            notice(self.path, 'its "reference" has an entry for each turn. The last is the target.')
            return last.strip() or None
        return read_target(row) if (given := self.respelt(row)) is None else given or None

    @cached_property
    def _expects_calls(self) -> bool:
        """In any other table, an empty list of answers is a question that has none."""
        if self.options.expects_calls or "tools" in self.table.columns:
            return True
        return any(are_calls(row.value("target")) for row in self._open())

    def _answers(self) -> Iterator[tuple[Row, str, Choices]]:
        """Each target that has choices, from a further pass over the table."""
        for row in self._open():
            if (target := self._target(row)) and (choices := self._choices(row)):
                yield from (
                    (row, each, choices) for each in ([target] if isinstance(target, str) else target)
                )

    def item(self, row: Row) -> Item:
        id = row.filled("id") if "id" in row.columns else ""
        metadata = row.metadata(without=self.used) | {name: plain(row.cells.get(name)) for name in self.kept}
        for name in self.printed:
            if name in metadata and isinstance(cell := row.cells.get(name), Formatted):
                metadata[name] = cell.shown()
        scorer, test = row.optional("scorer"), _test(row, metadata)
        if self.expected:
            cells = ((as_shown(row.cells.get(name)) or "").strip() for name in self.expected)
            text, own = assertions.as_target(list(filter(None, cells)), row.place)
            target: Target = text
            scorer = own or scorer
        else:
            target = self._target(row)
            if isinstance(target, str) and not (scorer or test):
                self._notice_odd(target, row)
        asked, turns = read_asked(row, self.folder)
        if not turns:
            asked, target = self._without_gold_reply(asked, target)
        for name in self.also_metadata:
            if (cell := row.optional(name)) and ";base64," not in cell:
                metadata.setdefault(row.columns[name], plain(row.value(name)))
        if choices := self._choices(row):
            choices, target = self._among(choices, target, row, as_question(asked))
        elif isinstance(target, str) and not (scorer or test or _is_json(target, row)):
            target = self._final_answer(target, row, metadata)
        if not (target or test or self._first_targets):
            self._suggest_target(metadata)
        fields = {
            "id": id,
            "input": asked,
            "target": target,
            "choices": choices and choices.texts,
            "cluster": row.optional("cluster"),
            "scorer": scorer,
            "test": test,
            "entry_point": row.optional("entry_point"),
            "turns": turns,
            "tools": read_row_tools(row, self.folder),
            "metadata": metadata,
        }
        return Item.model_validate({name: value for name, value in fields.items() if value})

    def _without_gold_reply(
        self, asked: str | list[Message], target: Target
    ) -> tuple[str | list[Message], Target]:
        before, reply = split_reply(asked)
        if reply is None:
            return asked, target
        if not isinstance(asked, str) and (calls := asked[-1].tool_calls):
            notice(self.path, "a chat's closing tool calls are not sent. Without a target, they are it.")
            expected = [call.model_dump(exclude={"id"}) for call in calls]
            return before, target or json.dumps(expected, ensure_ascii=False)
        if not target:
            notice(self.path, "a chat's closing assistant turn is its target, and is not sent.")
            return before, reply.strip() or None
        if (
            any(
                each.strip() in reply
                for each in ([target] if isinstance(target, str) else target)
                if len(each) > 1
            )
            or reply.strip() == target
        ):
            notice(self.path, "a chat's closing assistant turn holds its target, so it is not sent.")
            return before, target
        notice(
            self.path,
            "a chat's closing assistant turn is sent, as the start of the reply. If it is the answer, remove it.",
        )
        return asked, target

    def _choices(self, row: Row) -> Choices | None:
        if len(self.choice_columns) > 1:
            cells = [row.cells.get(letter) for letter in self.letters] or row.value("choices")
            # A cell may hold a list itself, as that of the wrong answers beside the right one.
            flat = [entry for cell in cells for entry in (cell if isinstance(cell, list) else [cell])]
            choices = parse_choices([(as_shown(cell) or "").strip() for cell in flat])
        elif row.optional("choices") is None:
            return None
        elif (choices := parse_choices(structured(row.value("choices")))) is None or len(choices.texts) == 1:
            raise InputError(
                f"{row.place}: {quote(row.text('choices'))} is not a list of choices. Write two or more, as "
                f'["red", "blue"] or red|blue.{flags_into("choices", row.columns["choices"], row.value("choices"))}'
            )
        if choices and not all(choices.texts):
            raise InputError(
                f"{row.place}: one of the choices is empty, or is not text. Fill it in, or remove it."
            )
        if not (choices and choices.texts):
            return None
        if self.options.as_written or self.target_column in self.choice_columns:
            return choices
        if (choices := choices.unlettered()).written:
            notice(
                self.path, "the letters in front of its options are removed, since the prompt adds its own."
            )
        return choices

    def _among(self, choices: Choices, target: Target, row: Row, question: str) -> tuple[Choices, Target]:
        """The choices as they are shown, and the target with any label or position turned into its letter."""
        targets = [target] if isinstance(target, str) else target or []
        if self.target_column in self.choice_columns or (choices.right and not targets):
            notice(self.path, "the choices are put in a mixed order, lest the right one always come first.")
            choices, right = choices.mixed(question), choices.right or targets
            found = [
                letter for letter, text in zip(ascii_uppercase, choices.texts, strict=False) if text in right
            ]
        else:
            found = [self._letter(each, choices, row) for each in targets]
        return choices, found if isinstance(target, list) or len(found) > 1 else next(iter(found), None)

    def _letter(self, target: str, choices: Choices, row: Row) -> str:
        if target in choices.written:
            return ascii_uppercase[choices.written.index(target)]
        if _is_label(target, choices) and target in choices.texts[:26] and self._are_texts:
            return ascii_uppercase[choices.texts.index(target)]
        if target in choices.labels[:26] and self.options.choice_index != "text":
            return ascii_uppercase[choices.labels.index(target)]
        if not WHOLE.fullmatch(target):
            return target
        if (index := self.index) is None or index == "text":
            if (
                self.options.choice_index is None
                and not self.options.as_written
                and not letter_of(target, choices, "text")
            ):
                message = f"the target {quote(target)} is no option's text. If it is a position,"
                notice(self.path, f"{message} add --choice-index 0 or --choice-index 1", topic="position")
            return target
        if letter := letter_of(target, choices, index):
            return letter
        raise InputError(
            f"{row.place}: there is no choice {target} among {len(choices.texts)} that are counted from {index}. "
            f"Mend the target, or give --choice-index {1 - index}."
        )

    @cached_property
    def _are_texts(self) -> bool:
        """Whether every target is an option's text, so that "B" is hepatitis B and no letter."""
        if self.options.as_written:
            return False
        kinds = {(each in choices.texts, _is_label(each, choices)) for _, each, choices in self._answers()}
        return (True, False) in kinds and all(is_text for is_text, _ in kinds)

    @cached_property
    def index(self) -> ChoiceIndex | None:
        if self.options.choice_index is not None or self.options.as_written:
            return self.options.choice_index
        answers, is_native = [], False
        for row, target, choices in self._answers():
            cell = row.value("target")
            is_native |= isinstance(cell[0] if cell and isinstance(cell, list) else cell, int | float)
            if target not in choices.labels:
                answers.append((row.place, target, choices))
        usual = self.options.usual_index
        return infer_index(self.path, answers, usual, is_native=is_native, is_json=not is_grid(self.path))

    def _final_answer(self, target: str, row: Row, metadata: dict[str, Any]) -> Target:
        where = row.place.removeprefix(f"{self.path}, ")
        if boxed := boxes(target):
            notice(self.path, f"a target is what the last \\boxed{{}} in {quote(self.target_column)} holds.")
            metadata.setdefault(self.target_column or "solution", target)
            if (every := ", ".join(dict.fromkeys(boxed))) == boxed[-1]:
                return every
            message = f"{where} has several boxes. In such a row the last is right, and so are all together:"
            remedy = "To accept only one of the two, leave one box."
            notice(self.path, f"{message} {quote(boxed[-1])} or {quote(every)}. {remedy}", topic="boxes")
            return [boxed[-1], every]
        if self.target_column == "solution" and len(target) > 100:
            message = f"{where} has no \\boxed{{}} answer, so its target is the whole solution."
            notice(self.path, f"{message} Only a --judge can grade such a row.", topic="unboxed")
        if THOUSANDS.fullmatch(target) and self._decimal_comma:
            return with_point(target, row.place, self._decimal_comma)
        if self.table.separator == ";" and "," in target and THOUSANDS.fullmatch(target):
            message = f"the comma in a target such as {quote(target)} is taken to mark thousands."
            notice(self.path, f"{message} If it marks decimals, write a point.", topic="thousands")
        if not self.expected and target.startswith(
            ("contains:", "icontains:", "starts-with:", "regex:", "llm-rubric:")
        ):
            message = f"the target {quote(target)} is taken literally. If it is an assertion of promptfoo's,"
            notice(self.path, f"{message} name its column __expected.", topic="assertion")
        return target

    @cached_property
    def _decimal_comma(self) -> str | None:
        targets = (self._target(row) for row in self._open() if not row.optional("scorer"))
        return decimal_comma(target for target in targets if isinstance(target, str))

    @cached_property
    def _first_targets(self) -> list[str]:
        """Those that are filled in among the first rows, as text."""
        return [text for row in self.table.head if (text := row.optional("target"))]

    def _notice_odd(self, target: str, row: Row) -> None:
        """Of a target that is taken literally, and may stand for none, for several or for a part of it."""
        if _is_json(target, row):
            if not (self.options.as_written or are_calls(value := row.value("target")) or value == []):
                flags = flags_into("target", self.target_column, value)
                notice(self.path, f"a target that is an object is expected whole.{flags}", topic="object")
            return
        if target == "-1" and self._are_classes and self.options.value_for("-1") is None:
            message = "the target -1 counts as a class. If it marks a row that has no label, leave those out:"
            notice(self.path, f"{message} --value=-1=")
        mark = None if "[" in self.target_column else list_mark(target)
        if mark == "" or (mark and mark == self._usual_mark):
            flag = as_flags({"target": f"{self.target_column}[{mark}]"})
            message = f"a target such as {quote(target)} is read as one answer. If it lists several"
            notice(self.path, f"{message} that are each right, add {flag}", topic="listed")

    @cached_property
    def _usual_mark(self) -> str | None:
        """A semicolon in a few targets is just punctuation."""
        marks = list(map(list_mark, self._first_targets))
        return next((mark for mark in ";|" if 2 * marks.count(mark) > len(marks)), None)

    @cached_property
    def _are_classes(self) -> bool:
        """Whether the targets beside -1 are class numbers, counted from 0."""
        others = {text for text in self._first_targets if text != "-1"}
        are_few = "label" in self.target_column or 5 * len(others) <= len(self._first_targets)
        return are_few and others >= {"0", "1"} and all(map(WHOLE.fullmatch, others))

    def _suggest_target(self, metadata: dict[str, Any]) -> None:
        if not self._has_said_no_target and (column := likely("target", metadata)):
            flag = as_flags({"target": column})
            notice(self.path, f"has no target. If {quote(column)} holds the right answers, add {flag}")
        self._has_said_no_target = True


def _is_json(target: str, row: Row) -> bool:
    """Whether the target was made of an object, or of a list of them."""
    return isinstance(row.value("target"), list | dict) and target.startswith(("{", "["))


def _is_label(target: str, choices: Choices) -> bool:
    return target in choices.labels or target in list(ascii_uppercase[: len(choices.texts)])


def _choice_columns(table: OpenTable) -> list[str]:
    """Columns A, B, C and so on. With only a and b they are as likely to be a template's variables."""
    others = table.others()
    letters = list(takewhile(others.__contains__, ascii_lowercase))
    return letters if len(letters) > 2 and "choices" not in table.columns else []


def _test(row: Row, metadata: dict[str, Any]) -> str | None:
    """A list is the test's lines. It stays in the metadata too, since a prompt may have to show one."""
    value = structured(row.value("test"))
    if isinstance(value, list):
        parts = [structured(part) for part in value]
        lines = [line for part in parts for line in (part if isinstance(part, list) else [part]) if line]
        if all(isinstance(line, str) for line in lines):
            if "," not in (column := row.columns["test"]):
                metadata[column] = value
            return "\n".join(lines) or None
    test = row.raw("test")
    return test if test and test.strip() else None
