"""What each diagnosis found, in words, and what it could have missed."""

from collections.abc import Iterator, Sequence
from statistics import median

from harness.analysis.diagnose.checkpoints import FEWEST_FOR_NOISE
from harness.analysis.diagnose.observations import significant
from harness.analysis.diagnose.result import (
    Checkpoints,
    Contamination,
    CorpusRead,
    Slice,
    Slices,
    Variant,
    Variants,
)
from harness.analysis.result import Reason
from harness.analysis.units import PLAIN, Units, count
from harness.store.runs import Run

Words = Iterator[tuple[str, str]]
"""Each is a code and a message."""


def reasons(words: Words) -> list[Reason]:
    return [Reason(code=code, message=message) for code, message in words]


def run_limits(runs: Sequence[Run]) -> Words:
    if any(run.header.sequential for run in runs):
        yield (
            "sequential",
            "A run could stop early, and these intervals do not allow for that: they may be too narrow.",
        )


def wording_limits(runs: Sequence[Run]) -> Words:
    if len({tuple(run.header.system.models) for run in runs} - {()}) > 1:
        yield (
            "models",
            "The runs name different models, so a gap may come from the model and not the wording.",
        )


def unusual(part: Slices) -> list[tuple[Slice, float]]:
    """The slices that differ from the rest, with their gaps, in the order of their findings."""
    found = [(row, row.gap.value) for row in part.slices if row.differs_from_rest and row.gap]
    return sorted(found, key=lambda each: (each[0].gap_p_adjusted, each[1]))


def slice_findings(part: Slices) -> Words:
    units, compared = Units.of(part.bounds), len(part.systems) == 2
    for row, gap in unusual(part):
        if compared:
            figure = f"{part.systems[1]} minus {part.systems[0]} is {units.difference(row.estimate)}"
        else:
            figure = f"{part.systems[0]} scores {units.score(row.estimate)}"
        is_usual = 2 * row.items > part.items and not row.differs_from_zero
        size = f"{units.gap(gap)} {'higher' if (gap > 0) != is_usual else 'lower'}"
        # Most items are like that, so the finding is about the others.
        yield (
            "slice",
            f"The items where {row.field} is not {row.value} are {size} than the others, where {figure}."
            if is_usual
            else f"Where {row.field} is {row.value}, {figure}: {size} than elsewhere.",
        )
    for each in part.predictors:
        if each.predicts and not compared:
            odds = PLAIN.score(each.odds_ratio)
            yield "predictor", f"{each.field} ({each.feature}) multiplies the odds of failing by {odds}."


def slice_limits(part: Slices, judged: bool) -> Words:
    widths = [(row.gap.high - row.gap.low) / 2 for row in part.slices if row.gap]
    if widths:
        typical = Units.of(part.bounds).gap(median(widths))
        yield (
            "power",
            f"A typical slice's gap is known to within {typical}. One of twice that could be missed.",
        )
    if untested := len(part.slices) - len(widths):
        yield (
            "untested",
            f"{count(untested, 'slice')} had too few scored items or clusters to set against the rest.",
        )
    yield (
        "fields",
        "Only the recorded fields were tried, one at a time. A field may stand in for the real cause.",
    )
    if part.failed:
        yield (
            "failures",
            f"Scores are missing for {part.failed:,} of {count(part.items, 'item')}. "
            "A gap between slices may come from which ones failed.",
        )
    if judged:
        yield (
            "judge",
            "These are a judge's own grades, with no control for length and no correction by labels.",
        )


def context_findings(part: Variants) -> Words:
    units = Units.of(part.bounds)
    for each in part.variants:
        if each.differs:
            change = units.difference(each.difference)
            yield "context", f'The same items score {change} as "{each.name}" against "{part.reference}".'
        if each.fails_differently:
            yield (
                "failures",
                f'Scores are missing for {count(each.failed, "item")} as "{each.name}", '
                f'but for {each.reference_failed:,} as "{part.reference}".',
            )


def context_limits(part: Variants, level: float) -> Words:
    for each in part.variants:
        yield from _variant_limits(each, Units.of(part.bounds), level)
    yield (
        "wording",
        "A gap shows that the wording matters, not why. A system that sees a test in every wording, "
        "or changes in ways that the score does not measure, shows no gap.",
    )


def _variant_limits(each: Variant, units: Units, level: float) -> Words:
    if each.difference is None:
        yield "untested", f'"{each.name}" has too few scored items to compare.'
    elif not each.differs and significant(each.p_adjusted, level):
        yield (
            "failures",
            f'The gap of {units.difference(each.difference)} for "{each.name}" could come from the failures '
            "alone. Repeat the runs to try them again, or use --missing drop or zero.",
        )
    elif not each.differs:
        largest = units.gap(max(-each.difference.low, each.difference.high))
        yield "power", f'A gap of up to {largest} for "{each.name}" is not ruled out.'
    if not each.paired:
        yield (
            "unpaired",
            "The fresh items have ids of their own, so a gap may only mean that they are harder.",
        )
    elif each.unmatched:
        yield "unmatched", f'Left out for "{each.name}": {count(each.unmatched, "item")} in one wording only.'


def contamination_findings(part: Contamination, level: float) -> Words:
    units, scores, fresh = Units.of(part.bounds), part.scores, part.rewording
    if part.corpus and (found := len(part.corpus.overlapping)):
        yield "overlap", f"The corpus overlaps {found:,} of {count(part.items, 'item')}."
    if scores and scores.gap and scores.gap.value > 0 and significant(scores.p_value, level):
        yield "inflated", f"The overlapping items score {units.difference(scores.gap)} against the rest."
    if fresh and fresh.differs and fresh.difference and fresh.difference.value < 0:
        yield (
            "rewording",
            f"Freshly worded items score {units.difference(fresh.difference)} against the originals.",
        )
    if copies := sum(len(group) - 1 for group in part.duplicates):
        yield (
            "duplicates",
            f"The task repeats a question in {count(copies, 'item')}. "
            "Remove the copies, or give each group one cluster, so that intervals count it once.",
        )


def contamination_limits(part: Contamination, level: float) -> Words:
    if part.corpus:
        yield from _corpus_limits(part.corpus)
    else:
        yield "no_corpus", "No corpus was searched. Give one with --corpus."
    if part.scores:
        yield "confounded", "Items that are found in a corpus may also be easier or harder than the rest."
    if part.rewording:
        yield from _variant_limits(part.rewording, Units.of(part.bounds), level)
        yield (
            "wording",
            "A rewording can change an item's difficulty, and a remembered answer can survive it.",
        )
    else:
        yield "no_rewording", "No freshly worded items were compared. Give a run on them with --reworded."


def _corpus_limits(corpus: CorpusRead) -> Words:
    yield "corpus", "Paraphrases, translations and any training text outside this corpus would be missed."
    if corpus.partial:
        yield (
            "partial",
            f"Some text of {count(corpus.partial, 'more item')} is in the corpus, but under "
            f"{corpus.threshold:.0%} of each. --threshold 0 lists them.",
        )
    if corpus.too_short:
        yield (
            "too_short",
            f"Not looked for: {count(corpus.too_short, 'item')} with too few words to be distinct.",
        )
    if corpus.unread:
        yield (
            "unread",
            f"Not searched: {count(len(corpus.unread), 'file')} not in text, such as {corpus.unread[0]}.",
        )


def checkpoint_findings(part: Checkpoints) -> Words:
    if part.diverged:
        best, lowest = part.selected, part.lowest_loss
        yield (
            "divergence",
            f"The loss and the metric diverge. The metric picks checkpoint {best.name} ({best.metric:g}); "
            f"the lowest loss picks {lowest.name}, whose metric is {lowest.metric:g}.",
        )


def checkpoint_limits(part: Checkpoints, items: int | None) -> Words:
    size = f", here by roughly {part.optimism:.2g}" if part.optimism else ""
    yield (
        "optimistic",
        f"{part.selected.metric:g} is optimistic: the best of several noisy scores is flattered{size}. "
        f"Measure checkpoint {part.selected.name} again on items that played no part in choosing it.",
    )
    if part.noise is None:
        yield (
            "untested",
            f"Divergence was not tested: telling it from noise takes {FEWEST_FOR_NOISE} checkpoints "
            "whose metric varies, or --items.",
        )
    else:
        source = (
            f"{count(items, 'item')}" if items else "the curve's roughness; --items gives a firmer figure"
        )
        yield "power", f"A drop of a few times the noise ({part.noise:.2g}, from {source}) would be missed."
    if part.failed:
        yield "failures", f"The loss or the metric is missing for {count(part.failed, 'checkpoint')}."
