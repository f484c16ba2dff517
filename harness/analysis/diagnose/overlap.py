"""Runs of words that items share with a corpus. Memory grows with the items, and not with the corpus."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.analysis.diagnose.result import CorpusRead, Overlap
from harness.records import Item
from harness.stats.inputs import Codes
from harness.store.packed import Mask

FEWEST_WORDS = 4
_SHORT_STEM = 8
_FEWEST_FOR_TEMPLATE = 5
_LONGEST_WORD = 1000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SIEVE_BITS = 24

# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_ASCII_GAPS = {code: " " for code in range(128) if not chr(code).isalnum()}
_LAST_GAP = re.compile(r".*\s|.*\W", re.DOTALL)
# Operators and decimal points stay, since "2 + 2" and "2 - 2" are different questions.
_TOKEN = re.compile(r"[\d.,]*\d!?|\w+|!=|[^\s.,;:!?\"'\u2018-\u201d\u3002]")

Hashes = NDArray[np.uint64]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> Hashes:
    words = text.lower().translate(_ASCII_GAPS).split() if text.isascii() else _WORD.findall(_fold(text))
    return np.fromiter(map(hash, words), np.int64, len(words)).view(np.uint64)


def _item_words(item: Item) -> Hashes:
    asked = item.input
    words = _words(asked if isinstance(asked, str) else " ".join(m.text for m in asked if m.role != "system"))
    # A stem such as "Which of these is true?" is no question without its choices.
    if item.choices and len(words) < _SHORT_STEM:
        return np.concatenate([words, _words(" ".join(item.choices))])
    return words


def _grams(words: Hashes, lengths: Sequence[int]) -> Iterator[tuple[int, Hashes]]:
    """For each length, the hash of the run of words that starts at each position."""
    hashes = words
    for length in range(2, max(lengths, default=0) + 1):
        hashes = hashes[:-1] * _MULTIPLIER + words[length - 1 :]
        if length in lengths:
            yield length, hashes


def _whole_words(chunks: Iterable[str]) -> Iterator[str]:
    """The same text, cut only between words."""
    rest = ""
    for chunk in chunks:
        text = rest + chunk
        gap = _LAST_GAP.match(text, max(0, len(text) - _LONGEST_WORD))
        cut = gap.end() if gap else 0 if len(text) < _LONGEST_WORD else len(text)
        yield text[:cut]
        rest = text[cut:]
    yield rest


class NgramSearch:
    """The items' n-grams, and where each was first seen. An item shorter than n is looked for whole."""

    def __init__(self, items: Sequence[Item], ngram: int) -> None:
        self.ids, self.ngram = [item.id for item in items], ngram
        self.files: list[str] = []
        self.words = 0
        texts = [_item_words(item) for item in items]
        words, sizes = np.concatenate(texts), np.array([len(text) for text in texts])
        self._owner = np.repeat(np.arange(len(items)), sizes)
        self._span = np.minimum(sizes, ngram)[self._owner]
        fits = np.arange(len(words)) + self._span <= np.cumsum(sizes)[self._owner]
        starts = np.flatnonzero(fits & (self._span >= FEWEST_WORDS))
        self._lengths: list[int] = np.unique(self._span[starts]).tolist()
        hashes = np.zeros(len(starts), np.uint64)
        for length, grams in _grams(words, self._lengths):
            chosen = self._span[starts] == length
            hashes[chosen] = grams[starts[chosen]]
        self._keys, keys = np.unique(hashes, return_inverse=True)
        template = self._in_most_items(keys, self._owner[starts], texts)
        self._own = self._covered(starts[~template]) & ~self._covered(starts[template])
        self._starts, self._key_at = starts[~template], keys[~template]
        self._seen_in = np.full(len(self._keys), -1)
        # Nearly every n-gram of a corpus is in no item, and one look-up here is enough to tell.
        self._sieve = np.zeros(1 << _SIEVE_BITS, dtype=bool)
        self._sieve[self._keys >> np.uint64(64 - _SIEVE_BITS)] = True

    def _in_most_items(self, keys: Codes, owners: Codes, texts: Sequence[Hashes]) -> Mask:
        """Instructions that most items repeat say nothing of which ones leaked."""
        distinct: dict[bytes, int] = {}
        question = np.array([distinct.setdefault(text.tobytes(), len(distinct)) for text in texts])
        uses = np.sort(keys * len(distinct) + question[owners])
        counts = np.bincount(uses[np.diff(uses, prepend=-1) > 0] // len(distinct))
        return counts[keys] >= max(_FEWEST_FOR_TEMPLATE, len(distinct) // 2 + 1)

    def _covered(self, starts: Codes) -> Mask:
        size = len(self._owner) + 1
        edges = np.bincount(starts, minlength=size) - np.bincount(starts + self._span[starts], minlength=size)
        return np.cumsum(edges)[:-1] > 0

    def scan(self, file: str, chunks: Iterable[str]) -> None:
        self.files.append(file)
        words = np.zeros(0, np.uint64)
        for text in _whole_words(chunks):
            new = _words(text)
            self.words += len(new)
            words = np.concatenate([words[1 - self.ngram :], new])
            for _, grams in _grams(words, self._lengths):
                likely = grams[self._sieve[grams >> np.uint64(64 - _SIEVE_BITS)]]
                places = np.searchsorted(self._keys, likely).clip(max=len(self._keys) - 1)
                first = places[(self._keys[places] == likely) & (self._seen_in[places] < 0)]
                self._seen_in[first] = len(self.files) - 1

    def sought(self) -> set[str]:
        """The items that have enough words of their own to be looked for."""
        return {self.ids[index] for index in np.unique(self._owner[self._own])}

    def result(self, threshold: float, unread: list[str]) -> CorpusRead:
        size, seen_in = len(self.ids), self._seen_in[self._key_at]
        matches = self._starts[seen_in >= 0]
        own = np.bincount(self._owner[self._own], minlength=size)
        shared = np.bincount(self._owner[self._own & self._covered(matches)], minlength=size)
        shares = shared / np.maximum(own, 1)
        first_file = np.full(size, len(self.files))
        np.minimum.at(first_file, self._owner[matches], seen_in[seen_in >= 0])
        overlapping = [
            Overlap(item=self.ids[index], share=shares[index], file=self.files[first_file[index]])
            for index in np.flatnonzero((shared > 0) & (shares >= threshold))
        ]
        return CorpusRead(
            files=len(self.files),
            unread=unread,
            words=self.words,
            ngram=self.ngram,
            threshold=threshold,
            overlapping=sorted(overlapping, key=lambda overlap: -overlap.share),
            partial=int((shared > 0).sum()) - len(overlapping),
            too_short=int((own == 0).sum()),
        )


def duplicates(items: Iterable[Item]) -> list[list[str]]:
    """Groups of items with one question and one set of choices, whatever their case, spacing and punctuation."""
    groups = defaultdict(list)
    for item in items:
        question, *choices = (
            " ".join(_TOKEN.findall(_fold(t))) for t in (item.question, *(item.choices or ()))
        )
        if question:
            groups[question, *sorted(choices)].append(item.id)
    return [ids for ids in groups.values() if len(ids) > 1]
