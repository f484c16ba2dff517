"""Finds our columns in a file that has a shape of its own: nested, or under the names that published sets use."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from harness.store.tables.choices import is_listed_in, parse_choices
from harness.store.tables.columns import ALIASES, TableOptions, candidates, canonical, normalise
from harness.store.tables.grid import RawTable
from harness.store.tables.paths import Several, steps_of, structured, value_at
from harness.store.text import notice

HEAD_ROWS = 200
"""How many rows are looked at to tell whether a path leads anywhere."""

Record = dict[str, Any]

_SIDES = ("output_{n}", "response_{x}", "response_{n}", "answer_{x}", "answer_{n}", "completion_{x}")
_ONE_HOT = "winner_model_a,winner_model_b,winner_tie"
_NEEDED = {
    "input": (
        *("question.stem", "question_stem", "body.messages", "body.instructions,body.input", "body.input"),
        *("messages", "conversations", "problem", "instruction"),
    ),
    "output": (
        *("response.body.choices.0.message.content", "response.body.choices.0.text", "response.body.output"),
        *("choices.0.turns.0", "response", "reply", "generation", "prediction", "model_output", "model_response"),
    ),
    "output_a": tuple(name.format(n=1, x="a") for name in _SIDES),
    "output_b": tuple(name.format(n=2, x="b") for name in _SIDES),
    "model_a": ("model_1",),
    "model_b": ("model_2",),
    "winner": ("g1_winner,g2_winner", _ONE_HOT),
}  # fmt: skip
"""Tried in order for a column that a table must have."""
_IDS = ("custom_id", "question_id", "pair_id", "instance_id", "item_id", "doc_id")
_CHOICES = ("question.choices", "options", "endings", "answer_choices", "mc1_targets", "target_scores")
_TESTS = ("test_setup_code,test_list", "test_imports,test_list", "test_list")
_TARGETS = ("answerkey", "answer_key", "answers.text", "__expected", "__expected1")
_CLOSED_INPUTS = ("ctx", "goal", "sentence", "query", "text")
_CLOSED_TARGETS = ("label", "gold", "answer_index", "answer_idx", "correct", "correct_option", "cop")
"""These two are too loose to be trusted, except beside choices or tests."""
_ASKING = {
    "turns": ("turns", "user_turns"),
    "tools": ("tools", "body.tools", "functions"),
    "image": ("image", "images"),
}
_PREFERRED = {"output_a": "chosen", "output_b": "rejected", "human": "chosen"}
_NUMBERED = re.compile(r"(choice|option|ending|sol|op|answer(?=_?[a-e]$))_?([a-j]|[0-9]{1,2})")
_IMAGE = re.compile(r"data:|https?://|\.[a-z]{3,4}['}\s]*$", re.IGNORECASE)
_WRONG = re.compile(r"(incorrect_answer|wrong_answer|distractor)_?[0-9]")


@dataclass(frozen=True)
class Layout:
    source: RawTable
    """With one more column for each path that is mapped."""
    options: TableOptions
    """With the columns that were found, as if the user had mapped them."""
    head: list[Record]
    parts: dict[str, list[str]]
    """For each column that was made of paths, those paths."""
    found: dict[str, str]


def lay_out(
    path: str, source: RawTable, options: TableOptions, required: Sequence[str], wanted: Collection[str]
) -> Layout:
    head, source = _peek(source)
    if required and (nest := _nest(head, source.names, options, required[0])):
        notice(path, f"each entry of {'.'.join(nest)} is read as a row.")
        head, source = _peek(RawTable([], _unnested(source.records, nest)))
        source = replace(source, names=list(dict.fromkeys(name for record in head for name in record)))
        columns = {ours: _within(theirs, nest) for ours, theirs in options.columns.items()}
        options = replace(options, columns=columns)
    search = _Search(source.names, head, options, wanted)
    search.run(required)
    options = replace(options, columns={**options.columns, **search.asking, **search.found})
    # A column such as functions may not be meant for the model, so its use is announced.
    renamed = {ours: theirs for ours in _ASKING if (theirs := search.asking.get(ours)) and theirs != ours}
    parts = {
        normalise(theirs): paths
        for ours, theirs in options.columns.items()
        if canonical(ours) in wanted and not search.column(theirs) and (paths := search.paths(theirs))
    }
    if parts:
        head = [_with_paths(record, parts) for record in head]
        records = ((place, _with_paths(record, parts)) for place, record in source.records)
        source = replace(source, names=[*source.names, *parts], records=records)
    return Layout(source, options, head, parts, search.found | renamed)


def _is_asking(ours: str, cell: Any) -> bool:
    """A number of turns, the names of tools and a container's image are only metadata."""
    entries = cell if isinstance(cell, list) else [cell]
    if ours == "turns":
        said = (
            isinstance(e, str) or (isinstance(e, dict) and "content" in e and e.get("role", "user") == "user")
            for e in entries
        )
        return (bool(cell) and all(said)) if isinstance(cell, list) else str(cell).startswith(('["', "[“"))
    if ours == "tools":
        is_text = isinstance(cell, str) and (cell.startswith("[{") or cell.endswith(".json"))
        return is_text or any(map(_is_tool, entries))
    return any(_IMAGE.search(str(entry)[:2000]) for entry in entries if entry)


def _is_tool(entry: Any) -> bool:
    """A hammer with a name and a price is not."""
    keys = entry.keys() if isinstance(entry, dict) else set()
    has_schema = not keys.isdisjoint({"parameters", "input_schema", "inputSchema"})
    return "function" in keys or ("name" in keys and (has_schema or keys <= {"name", "description", "type"}))


def _peek(source: RawTable) -> tuple[list[Record], RawTable]:
    top = list(islice(source.records, HEAD_ROWS))
    return [record for _, record in top], replace(source, records=chain(top, source.records))


def _value(record: Record, paths: Sequence[str]) -> Any:
    values = [value_at(record, path) for path in paths]
    return values[0] if len(values) == 1 else Several(values)


def _with_paths(record: Record, parts: Mapping[str, Sequence[str]]) -> Record:
    return record | {name: _value(record, paths) for name, paths in parts.items()}


def _entries(value: Any) -> list[Record]:
    is_table = isinstance(value, list) and all(isinstance(entry, dict) for entry in value)
    return [{normalise(str(key)): cell for key, cell in entry.items()} for entry in value] if is_table else []


def _nest(head: list[Record], names: Sequence[str], options: TableOptions, ours: str) -> list[str]:
    """The lists within lists whose entries are the real rows, as SQuAD's questions are within paragraphs."""
    mapped = [theirs for name, theirs in options.columns.items() if canonical(name) == ours]
    if not head or ours != "input" or candidates(ours, names, options) or _has_position(mapped):
        return []
    keys = {canonical(steps_of(theirs)[-1]) for theirs in mapped} or {ours, *ALIASES[ours]}

    def below(record: Record) -> list[str]:
        for name, value in record.items():
            for entry in _entries(value)[:1]:
                if "role" not in entry and keys.intersection(map(canonical, entry)):
                    return [name]
                if deeper := below(entry):
                    return [name, *deeper]
        return []

    return below(head[0])


def _has_position(paths: Sequence[str]) -> bool:
    return any(step.lstrip("-").isdigit() for path in paths for step in steps_of(path))


def _unnested(records: Iterator[tuple[str, Record]], nest: Sequence[str]) -> Iterator[tuple[str, Record]]:
    """Each inner entry, with the fields of all that hold it."""
    if not nest:
        yield from records
        return
    for place, record in records:
        outer = {name: cell for name, cell in record.items() if name != nest[0]}
        entries = enumerate(_entries(record.get(nest[0])), 1)
        yield from _unnested(((f"{place}, {nest[0]} {n}", outer | entry) for n, entry in entries), nest[1:])


def _within(path: str, nest: Sequence[str]) -> str:
    """A path from the top of the file, as a path from the unnested row."""
    steps = steps_of(path)
    passed = [index for index, step in enumerate(steps[:-1]) if normalise(step) in nest]
    return ".".join(steps[passed[-1] + 1 :]) if passed else path


class _Search:
    """Looks for the columns that are under none of their usual names, and that the user has not mapped."""

    def __init__(
        self, names: Sequence[str], head: list[Record], options: TableOptions, wanted: Collection[str]
    ) -> None:
        self.names, self.head, self.options, self.wanted = names, head, options, wanted
        self.mapped = {canonical(ours): theirs for ours, theirs in options.columns.items()}
        self.taken = {canonical(self.mapped[ours]) for ours in wanted if ours in self.mapped}
        self.found: dict[str, str] = {}
        self.asking: dict[str, str] = {}
        """The columns of turns, tools and images. "" leaves a column of that name as metadata."""

    def column(self, theirs: str) -> str | None:
        return next((name for name in self.names if canonical(name) == canonical(theirs)), None)

    def paths(self, theirs: str) -> list[str]:
        """The columns and paths that a mapping lists; none unless they all lead somewhere."""
        parts = [self.column(part) or normalise(part) for part in theirs.split(",")]
        return parts if all(part in self.names or self.first(part) is not None for part in parts) else []

    def first(self, path: str) -> Any:
        if "." not in path and "[" not in path and path not in self.names:
            return None
        values = (_value(record, [path]) for record in self.head)
        return next((value for value in values if value is not None and value != ""), None)

    def value(self, ours: str) -> Any:
        """The first value of one of our columns."""
        theirs = self.found.get(ours) or self.mapped.get(ours) or ""
        paths = self.paths(theirs) or candidates(ours, self.names, self.options)
        return self.first(paths[0]) if paths else None

    def has(self, ours: str) -> bool:
        is_path = ours in self.mapped and self.paths(self.mapped[ours])
        return bool(ours in self.found or is_path or candidates(ours, self.names, self.options))

    def take(self, ours: str, spellings: Sequence[str], *, instead: bool = False) -> None:
        """The first of the spellings that the file has, and that no template or other mapping uses."""
        if ours not in self.wanted or ours in self.found or (ours in self.mapped and not self.mapped[ours]):
            return
        if self.paths(self.mapped.get(ours, "")) or (self.has(ours) and not instead):
            return
        for paths in filter(None, map(self.paths, spellings)):
            used = self.taken | (self.options.variables if ours in ("choices", "target") else set())
            if used.isdisjoint(map(canonical, paths)) and (ours != "choices" or self._are_choices(paths)):
                self.found[ours] = ",".join(paths)
                return

    def run(self, required: Sequence[str]) -> None:
        self.take("test", _TESTS)
        # An object is no question, so the text is within it.
        self.take("input", _NEEDED["input"][:1], instead=True)
        # In Alpaca's shape, the input only adds to the instruction, and is often empty.
        if "input" in self.names and any(record.get("input") == "" for record in self.head):
            self.take("input", ["instruction,input"] if "input" in required else (), instead=True)
        self._take_asking()
        for ours in required:
            self.take(ours, _NEEDED.get(ours, ()))
        if self.paths(turns := self.asking.get("turns") or self.mapped.get("turns", "")) and not self.has(
            "input"
        ):
            self.asking["input"] = next(filter(self.paths, (f"{turns}.0", turns))).partition(",")[0]
        if "output_a" in required and self.paths("chosen,rejected") and not any(map(self.has, _PREFERRED)):
            for ours, theirs in _PREFERRED.items():
                self.take(ours, [theirs])
        self.take("choices", [*_CHOICES, *self._numbered()])
        if self.has("choices") or self.has("test"):
            self.take("input", _CLOSED_INPUTS)
        self.take("target", _TARGETS if "choices" in self.wanted else ())
        if self.has("choices") and "choices" in self.wanted:
            self.take("target", _CLOSED_TARGETS, instead=self.value("target") is None)
        # Only such a table takes further names, so that a column which was metadata in any other stays so.
        is_foreign = any(ours in self.found | self.asking or self._is_path(ours) for ours in required)
        if is_foreign:
            self.take("target", ["solution"] if "\\boxed" in str(self.first("solution")) else ())
            self.take("human", ["label", _ONE_HOT] if "output_a" in required else ())
        if "body." in self.found.get("output", self.mapped.get("output", "")):
            # A batch's `id` is that of the request.
            self.take("id", ["custom_id"], instead=True)
        if "input" in required:
            self.take("id", [name for name in _IDS if is_foreign and self._is_distinct(name)])
        elif "input" in self.wanted and ("id" in required or is_foreign or not self.has("input")):
            self.take("id", _IDS)

    def _take_asking(self) -> None:
        """Not a column that a template or another mapping uses, nor one that holds something else."""
        used = self.options.variables | {canonical(steps_of(theirs)[0]) for theirs in self.taken}
        for ours, spellings in _ASKING.items():
            if ours in self.wanted and ours not in self.mapped:
                columns = (self.column(name) or name for name in spellings if name not in used)
                self.asking[ours] = next((each for each in columns if self._holds(ours, each)), "")

    def _holds(self, ours: str, column: str) -> bool:
        if self.first(column) is None:
            return False
        cells = (structured(_value(record, [column])) for record in self.head)
        return any(_is_asking(ours, cell) for cell in cells)

    def _is_path(self, ours: str) -> bool:
        return ours in self.mapped and not self.column(self.mapped[ours]) and self.has(ours)

    def _is_distinct(self, name: str) -> bool:
        ids = [record.get(self.column(name) or "") for record in self.head]
        return all(id not in (None, "") for id in ids) and len(set(map(repr, ids))) == len(ids)

    def _numbered(self) -> Iterator[str]:
        """Columns such as option_a and option_b, or a right answer with its wrong ones."""
        families: dict[str, dict[str, str]] = {}
        for name in self.names:
            if match := _NUMBERED.fullmatch(canonical(name)):
                families.setdefault(match[1], {})[match[2].rjust(2)] = name
        for stem, family in families.items():
            # Two columns of answers are a pair of replies.
            if len(family) > (2 if stem == "answer" else 1):
                yield ",".join(family[key] for key in sorted(family))
        wrong = [name for name in self.names if _WRONG.fullmatch(canonical(name))]
        if len(wrong) > 1 and (right := candidates("target", self.names, self.options)):
            self.taken.discard(canonical(right[0]))
            yield ",".join([right[0], *wrong])

    def _are_choices(self, paths: Sequence[str]) -> bool:
        """Not if they are settings called "options", nor if the question itself lists them under letters."""
        rows = (parse_choices(structured(_value(record, paths))) for record in self.head)
        if (choices := next((each for each in rows if each and each.is_plain), None)) is None:
            return False
        return str(self.value("target")).isdigit() or not is_listed_in(str(self.value("input")), choices)
