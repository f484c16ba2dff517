"""Finding words in items and replies, however their case, quotes, dashes and spaces were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.records import Message, Prompt, Sample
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

    def scan(self, run: Run) -> dict[str, set[str]]:
        """By item, the terms in its id, question, choices and targets, and in its samples."""
        found: defaultdict[str, set[str]] = defaultdict(set)
        for item in (prompt.item for prompt in run.records(Prompt)):
            texts = item.question, *(item.choices or ()), *item.targets, item.metadata.get("target", "")
            terms = self.within("\n".join(map(str, texts)))
            # Any short number occurs in some of the hashes that stand in for ids.
            terms |= {term for term in self.within(item.id) if len(term) > 3 or not _HASH.fullmatch(item.id)}
            if terms:
                found[item.id] = terms
        # A later record of a sample replaces an earlier one.
        latest = {(each.item, each.sample): self.within(text_of(each)) or () for each in run.records(Sample)}
        for (id, _), said in latest.items():
            if said:
                found[id].update(said)
        return found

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
