"""A judgment of altered replies that a check asks for, which the runner can then make."""

import math
from dataclasses import dataclass

from harness.records import Alteration, Sample, Source
from harness.store.formatting import plain_text
from harness.store.judgings import Judging
from harness.store.runs import ProbeKey, Run
from harness.store.turns import earlier_words, reworded

_AGAIN = "\n\nTo say the same once more:\n\n"


@dataclass(frozen=True)
class Rejudging:
    judge: Source
    log: Run | Judging
    """Where it is stored: a rubric judge's in the run, and a pairwise judge's in the judging."""
    runs: tuple[Run, ...]
    """The run of the reply to grade, or the baseline and the candidate."""
    alteration: Alteration
    item: str
    sample: int
    measure: str | None = None
    repeats: int | None = None

    def __hash__(self) -> int:
        return hash((self.log, self.key))

    @property
    def key(self) -> ProbeKey:
        return ProbeKey(self.item, self.sample, self.measure, self.alteration, self.repeats)

    def shown(self) -> tuple[Sample, ...]:
        """What the judge is to see. A lengthened pair is the shorter reply, and then its padded copy."""
        samples = list(filter(None, (run.sample(self.item, self.sample) for run in self.runs)))
        opening = self.runs[0].items[self.item].opening
        if self.alteration == "plain":
            return tuple(reworded(each, opening, plain_text) for each in samples)
        short = min(
            samples, key=lambda each: len("".join([*earlier_words(each, opening), each.output or ""]))
        )
        copy = reworded(short, opening, lambda text: padded(text, self.repeats or 1))
        return (short, copy) if len(samples) == 2 else (copy,)


def padded(text: str, repeats: int = 1) -> str:
    """Longer, with nothing new in it."""
    return text + (_AGAIN + text) * repeats


def repeats_to_reach(short: int, long: int) -> int:
    """How often a text of `short` characters must be said again to have `long` or more."""
    return math.ceil((long - short) / (short + len(_AGAIN)))
