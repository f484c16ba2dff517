"""BLEU and chrF, by sacrebleu. A reply's score is that of its sentence, and a run's is that of the whole corpus."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field

from harness.errors import CallError, InputError
from harness.plugins import parse_options
from harness.records import Item
from harness.scorers.base import scorer

BOUNDS = (0.0, 100.0)
LONGEST = 1_000_000
"""Characters in a reply. sacrebleu needs up to 300 bytes for each."""

Tokenizer = Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"]

_HAN = re.compile("[\u3400-\u9fff]")
# Kana, Thai, Lao, Tibetan, Burmese and Khmer, which the tokenizer for Chinese leaves in one piece.
_OTHER_UNSPACED = re.compile("[\u3040-\u30ff\u0e00-\u109f\u1780-\u17ff]")
_LEAST_SHARE = 0.1


class TranslationMetric:
    """One of sacrebleu's metrics. A corpus's score is a function of the sums of its sentences' counts."""

    def __init__(self, name: str, options: tuple[tuple[str, Any], ...]) -> None:
        from sacrebleu import BLEU, CHRF

        self._name = name
        kind: Any = BLEU if name == "bleu" else CHRF
        try:
            self._corpus = kind(**dict(options))
        except (RuntimeError, ImportError):
            tokenizer = dict(options)["tokenize"]
            raise InputError(
                f"The tokenizer {tokenizer} is not installed. "
                f'Run `pip install "sacrebleu[{tokenizer[:2]}]"`, or use tokenize=char.'
            ) from None
        self._sentence = kind(**dict(options), effective_order=True) if kind is BLEU else self._corpus

    # sacrebleu gives counts only through these private methods, on which its own paired tests rest too.
    def counts(self, reply: str, references: Sequence[str]) -> list[int]:
        return list(self._corpus._extract_corpus_statistics([reply], [[each] for each in references])[0])

    def unmatched(self, counts: Sequence[int]) -> list[int]:
        """The counts of a reply of the same length that shares nothing with the references."""
        # BLEU's are two lengths, four matches and four totals. In chrF's, every third is a match.
        matches = range(2, 6) if self._name == "bleu" else range(2, len(counts), 3)
        return [0 if place in matches else number for place, number in enumerate(counts)]

    def of_corpus(self, counts: Sequence[float]) -> float:
        return _within_bounds(self._corpus._compute_score_from_stats(list(map(round, counts))).score)

    def of_sentence(self, counts: Sequence[int]) -> float:
        return _within_bounds(self._sentence._compute_score_from_stats(list(counts)).score)

    def signature(self, references: set[int]) -> str:
        """`references` holds how many each item has."""
        self._corpus.num_refs = min(references) if len(references) == 1 else -1
        return str(self._corpus.get_signature())


_overlap = cache(TranslationMetric)


def overlap(name: str, options: Mapping[str, Any], references: Iterable[str]) -> TranslationMetric:
    """Unless the options name BLEU's tokenizer, it is the one that suits the references' script."""
    if name == "bleu" and not options.get("tokenize"):
        options = {**options, "tokenize": _tokenizer("".join(references))}
    return _overlap(name, tuple(sorted(options.items())))


def _tokenizer(text: str) -> Tokenizer:
    """sacrebleu's usual one splits at spaces, so it would take a Chinese sentence for one word."""
    han, others = (len(script.findall(text)) for script in (_HAN, _OTHER_UNSPACED))
    if han + others <= _LEAST_SHARE * len(text):
        return "13a"
    return "char" if others > _LEAST_SHARE * han else "zh"


def _within_bounds(score: float) -> float:
    # A perfect BLEU comes out a rounding error above 100.
    return min(float(score), BOUNDS[1])


def _sentence(name: str, item: Item[Any], output: str, **options: Any) -> float:
    if len(output) > LONGEST:
        raise CallError(
            f"{name} reads replies of up to {LONGEST:,} characters. Set max_tokens to bound them."
        )
    references = [target for target in item.targets if target.strip()]
    metric = overlap(name, options, references)
    return metric.of_sentence(metric.counts(output, references))


def _check_tokenizer(item: Item, *, tokenize: Tokenizer | None) -> None:
    if tokenize:
        overlap("bleu", {"tokenize": tokenize}, ())


@scorer(bounds=BOUNDS, needs=("target",), check=_check_tokenizer, inline=True)
def bleu(item: Item, output: str, *, tokenize: Tokenizer | None = None, lowercase: bool = False) -> float:
    """BLEU against the targets, from 0 to 100. A run's figure is corpus BLEU."""
    return _sentence("bleu", item, output, tokenize=tokenize, lowercase=lowercase)


@scorer(bounds=BOUNDS, needs=("target",), inline=True)
def chrf(
    item: Item, output: str, *, word_order: Annotated[int, Field(ge=0, le=6)] = 0, lowercase: bool = False
) -> float:
    """chrF against the targets, from 0 to 100; word_order=2 is chrF++. A run's figure is corpus chrF."""
    return _sentence("chrf", item, output, word_order=word_order, lowercase=lowercase)


OVERLAPS = ("bleu", "chrf")


def options_in(spec: str) -> dict[str, Any]:
    """Of a scorer or a metric such as `bleu:tokenize=zh`."""
    name, _, text = spec.partition(":")
    return parse_options(name, text, bleu if name == "bleu" else chrf)


def spelt(name: str, options: Mapping[str, Any]) -> str:
    """The one way to write it, without the options that are at their defaults."""
    given = ",".join(f"{key}={str(value).lower()}" for key, value in sorted(options.items()) if value)
    return f"{name}:{given}" if given else name
