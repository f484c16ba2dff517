"""Finding words in items and replies, however their case, quotes, dashes and spaces were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.records import Prompt, Sample
from harness.store.runs import Run

_ALIKE = {"'": "‘’ʼ′", '"': "“”„", "-": "‐‑–—−"}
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

    def scan(self, run: Run) -> dict[str, set[str]]:
        """By item, the terms in its id, question, choices, targets, replies and errors."""
        found: defaultdict[str, set[str]] = defaultdict(set)
        for id, text in _texts(run):
            if terms := self.within(text):
                found[id] |= terms
        return found

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where the terms stand in a text. If they stand together somewhere, only there."""
        together = _pattern([" ".join(self.terms)])
        pattern = together if together.search(text) else _pattern(self.terms)
        return (match.span() for match in pattern.finditer(text) if self.terms)


def _pattern(terms: Iterable[str]) -> re.Pattern[str]:
    def spelt(character: str) -> str:
        if character in _ALIKE:
            return f"[{character}{_ALIKE[character]}]"
        return r"\s+" if character == " " else re.escape(character)

    return re.compile("|".join("".join(map(spelt, term)) for term in terms), re.IGNORECASE)


def _texts(run: Run) -> Iterator[tuple[str, str]]:
    for item in (prompt.item for prompt in run.records(Prompt)):
        yield item.id, "\n".join([item.id, item.question, *(item.choices or ()), *item.targets])
    for sample in run.records(Sample):
        yield sample.item, sample.output or sample.error or ""
