"""Finding words in items and replies, however their case, quotes, dashes and spaces were typed."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from harness.records import Item, Message, Prompt, Sample
from harness.store.arrays import Samples
from harness.store.logged_items import targets_of
from harness.store.packed import Ints, Mask
from harness.store.runs import Run

_ALIKE = {"'": "‘’ʼ′", '"': "“”„", "-": "‐‑–—−"}
_HASH = re.compile("[0-9a-f]{12}")
_PLAIN = str.maketrans({mark: plain for plain, marks in _ALIKE.items() for mark in marks})


def _folded(text: str) -> str:
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text.translate(_PLAIN))
    return " ".join(plain.casefold().split())


class Search:
    """Words that must all occur, in any order. Words inside double quotes must occur together."""

    def __init__(self, text: str | None) -> None:
        terms = re.findall(r'"([^"]+)"|(\S+)', _folded(text or ""))
        self.terms = tuple(dict.fromkeys(quoted or word for quoted, word in terms))

    def within(self, text: str) -> set[str]:
        """The terms that a text holds."""
        folded = _folded(text)
        return {term for term in self.terms if term in folded}

    def matches(self, text: str) -> bool:
        return len(self.within(text)) == len(self.terms)

    def scan(self, run: Run, rows: Ints) -> Mask:
        """For the items in these rows and each term, whether it is in the id, question, choices, targets or samples."""
        found, samples = np.zeros((len(run.items), len(self.terms)), bool), Samples.of(run.items)
        own = np.isin(samples.item, rows)
        self._scan(run, Sample, samples.item[own], samples["offset"][own], found)
        left = rows[~found[rows].all(axis=1)]
        self._scan(run, Prompt, left, run.items.rows.column("offset", left), found)
        return found[rows]

    def _scan(self, run: Run, kind: type[Prompt | Sample], items: Ints, offsets: Ints, found: Mask) -> None:
        # Parsing takes most of the time, and a line of plain ASCII can hold a term only if it holds its letters.
        clues = [
            max(re.findall(rb"[a-z0-9]*", term.encode(errors="replace")), key=len) for term in self.terms
        ]
        order, marks = np.argsort(offsets), found.data
        with run.path.open("rb") as file:
            for item, offset in zip(items[order].data, offsets[order].data, strict=True):
                file.seek(offset)
                line = file.readline()
                if any(map(line.lower().__contains__, clues)) or not line.isascii() or b"\\u" in line:
                    record = run.parse(kind, line, offset)
                    terms = (
                        self.within(text_of(record))
                        if isinstance(record, Sample)
                        else self._in_item(record.item)
                    )
                    for term in terms:
                        marks[item, self.terms.index(term)] = True

    def _in_item(self, item: Item) -> set[str]:
        texts = item.question, *(item.choices or ()), *targets_of(item)
        # Any short number occurs in some of the hashes that stand in for ids.
        in_id = {term for term in self.within(item.id) if len(term) > 3 or not _HASH.fullmatch(item.id)}
        return self.within("\n".join(map(str, texts))) | in_id

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the terms stand in a text. If they stand together somewhere, only there."""
        if not self.terms:
            return iter(())
        together = _pattern([" ".join(self.terms)])
        pattern = together if together.search(text) else _pattern(self.terms)
        return (match.span() for match in pattern.finditer(text))


def _pattern(terms: Iterable[str]) -> re.Pattern[str]:
    def spelt(character: str) -> str:
        if character in _ALIKE:
            return f"[{character}{_ALIKE[character]}]"
        return r"\s+" if character == " " else re.escape(character)

    return re.compile("|".join("".join(map(spelt, term)) for term in terms), re.IGNORECASE)


def text_of(sample: Sample) -> str:
    """Its reply or its error, with the turns, tool calls and passages that came with it."""
    texts = [sample.output or sample.error or "", *(turn.text for turn in sample.trace or ())]
    if sample.tool_calls:
        texts.append(Message(role="assistant", content="", tool_calls=sample.tool_calls).text)
    return "\n".join([*texts, *map(str, sample.context or ())])
