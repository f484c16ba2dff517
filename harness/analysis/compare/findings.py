"""From paired items to a finding: the estimates, the checks, and what the verdict rule makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness import stats
from harness.analysis import looks, reasons
from harness.analysis.checks.features import check_length
from harness.analysis.checks.order import check_order
from harness.analysis.compare.correction import check_labels
from harness.analysis.compare.result import (
    FailureCheck,
    Finding,
    LabelCheck,
    LengthCheck,
    Rule,
    Side,
    WinRate,
)
from harness.analysis.metrics import Bounds, Cell, average
from harness.analysis.pairs import Pair, clusters, differences
from harness.analysis.pooling import combine, critical, extend
from harness.analysis.result import rescale
from harness.analysis.sequential import DispatchOrder
from harness.analysis.verdict import Evidence, decide
from harness.records import Kind, Label
from harness.stats import Estimate, Paired
from harness.store.judgings import Judging


@dataclass(frozen=True)
class Setting:
    """What the findings of one comparison have in common."""

    names: tuple[str, str]
    runs: tuple[str, str]
    bounds: Bounds | None
    rule: Rule
    judging: Judging | None
    labels: Sequence[Label]
    course: DispatchOrder | None = None
    """Set if a run could stop early, so that no interval for a fixed number of items is valid."""


def find(pairs: Sequence[Pair], setting: Setting) -> Finding:
    """For items of one kind."""
    kind, rule = pairs[0].kind, setting.rule
    bounds = (0.0, 1.0) if kind == "pairwise" else setting.bounds
    finding = _measure(pairs, setting, bounds)
    raw = finding.raw_difference
    checks: dict[str, object] = {}
    labels = length = None
    span = _span(pairs, bounds)
    if raw:
        labels = _labels(pairs, (finding.baseline, finding.candidate), bounds, setting)
        length = _length(pairs, raw, span, setting.course) if kind != "rule" else None
    if labels and labels.difference:
        checks |= {"difference": labels.difference, "p_value": labels.p_value}
        checks["failures"] = finding.failures and _failures_beside(
            labels.difference, pairs, span, pairs if labels.preferences else ()
        )
    if kind == "pairwise" and setting.judging:
        ids = {pair.id for pair in pairs}
        judged = (orders for (id, _), orders in setting.judging.pairs.items() if id in ids)
        course = setting.course
        checks["order"] = (
            looks.order_at_any_size(judged, rule.level, course) if course else check_order(judged, rule.level)
        )
        rates = (raw, length and length.difference, labels and labels.difference)
        shares = [rescale(rate, 0.5, 0.5) if isinstance(rate, Estimate) else None for rate in rates]
        checks["win_rate"] = WinRate(raw=shares[0], length_controlled=shares[1], label_corrected=shares[2])
    return _conclude(
        finding.model_copy(update=checks | {"labels": labels, "length": length}), rule, kind != "rule"
    )


def _scored(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if pair.difference is not None]


def _span(pairs: Sequence[Pair], bounds: Bounds | None) -> float:
    """The largest difference that an item could show. Without bounds, the scores seen stand in for them."""
    ends = bounds or [x for p in pairs for cell in (p.baseline, p.candidate) for x in (cell.low, cell.high)]
    return max(ends) - min(ends) or abs(ends[0]) or 1.0


def _labels(
    pairs: Sequence[Pair], sides: tuple[Side, Side], bounds: Bounds | None, setting: Setting
) -> LabelCheck | None:
    given = pairs, setting.labels, sides, bounds, setting.rule.level
    return looks.labels_at_any_size(*given, setting.course) if setting.course else check_labels(*given)


def _length(
    pairs: Sequence[Pair], raw: Estimate, span: float, course: DispatchOrder | None
) -> LengthCheck | None:
    return (
        looks.length_at_look(pairs, raw, span, course) if course else check_length(_scored(pairs), raw, span)
    )


def find_overall(pairs: Sequence[Pair], setting: Setting, kinds: dict[Kind, Finding]) -> Finding:
    """For a task that mixes kinds of item, given the finding for each kind."""
    finding = _measure(pairs, setting, setting.bounds)
    parts = [(part, part.raw_difference.n) for part in kinds.values() if part.raw_difference]
    independent = not setting.course and not _share_clusters(pairs)
    if any(part.difference != part.raw_difference for part, _ in parts):
        pooled = combine([(part.difference, n) for part, n in parts if part.difference], independent)
        preferred = [pair for pair in pairs if kinds[pair.kind].by_preference]
        span = max(_span(pairs, setting.bounds), 1)
        failures = finding.failures and _failures_beside(pooled.difference, pairs, span, preferred)
        finding = finding.model_copy(update=vars(pooled) | {"failures": failures})
    # A kind too small for a verdict of its own could still tip the whole by its length alone.
    lengths = [p.length if p.difference == p.raw_difference else None for p, _ in parts]
    if any(
        length and length.difference != p.difference for length, (p, _) in zip(lengths, parts, strict=True)
    ):
        controlled = [
            (c.difference if c else p.difference, n) for c, (p, n) in zip(lengths, parts, strict=True)
        ]
        largest = max(filter(None, lengths), key=lambda length: (abs(length.favours), length.difference.n))
        difference = combine(
            [(estimate, n) for estimate, n in controlled if estimate], independent
        ).difference
        length = LengthCheck(
            ratio=largest.ratio, difference=difference, slope=largest.slope, favours=largest.favours
        )
        finding = finding.model_copy(update={"length": length})
    judged = any(kind != "rule" and part.difference == part.raw_difference for kind, part in kinds.items())
    finding = _conclude(finding, setting.rule, judged)
    withheld = [
        part.reasons[0].model_copy(update={"message": f"On the {kind} items: {part.reasons[0].message}"})
        for kind, part in kinds.items()
        if part.verdict == "withheld"
    ]
    return (
        finding.model_copy(update={"verdict": "withheld", "reasons": withheld, "items_needed": None})
        if withheld
        else finding
    )


def _share_clusters(pairs: Sequence[Pair]) -> bool:
    """Whether any cluster holds items of two kinds."""
    members = {(pair.cluster, pair.kind) for pair in pairs if pair.cluster}
    return len(members) > len({cluster for cluster, _ in members})


def _measure(pairs: Sequence[Pair], setting: Setting, bounds: Bounds | None) -> Finding:
    """The raw figures, with the verdict still to be decided."""
    scored = _scored(pairs)
    # `--missing zero` makes a tie of a pair that nobody graded, and such ties alone are no evidence.
    if not any(pair.baseline.scored or pair.candidate.scored or pair.difference for pair in scored):
        scored = []
    raw = _test(differences(scored), scored, bounds, setting)
    values = [pair.baseline.value or 0 for pair in scored], [pair.candidate.value or 0 for pair in scored]
    binary = {*values[0], *values[1]} <= {0, 1} and all(pair.kind != "pairwise" for pair in scored)
    cross_check = raw and not setting.course
    failures = None
    if raw and (failed := sum(pair.failed for pair in pairs)):
        worst = _test([pair.candidate.low - pair.baseline.high for pair in pairs], pairs, bounds, setting)
        best = _test([pair.candidate.high - pair.baseline.low for pair in pairs], pairs, bounds, setting)
        if worst and best:
            failures = FailureCheck(items=failed, pessimistic=worst.difference, optimistic=best.difference)
    return Finding(
        verdict="withheld",
        reasons=[],
        baseline=_side(0, [pair.baseline for pair in pairs], pairs, setting, bounds),
        candidate=_side(1, [pair.candidate for pair in pairs], pairs, setting, bounds),
        difference=raw.difference if raw else None,
        p_value=raw.p_value if raw else None,
        raw_difference=raw.difference if raw else None,
        bounds=bounds,
        clusters=len(set(groups)) if (groups := clusters(scored)) else None,
        mcnemar=stats.mcnemar(*values) if cross_check and binary else None,
        bootstrap=_bootstrap(scored, setting.rule.level) if cross_check else None,
        failures=failures,
    )


def _test(
    values: Sequence[float], pairs: Sequence[Pair], bounds: Bounds | None, setting: Setting
) -> Paired | None:
    if not values:
        return None
    rule = setting.rule
    if setting.course and bounds:
        by_item = {pair.id: value for pair, value in zip(pairs, values, strict=True)}
        return setting.course.difference(by_item, bounds[1] - bounds[0], rule.level)
    # Where no item differs, t would claim to know that none ever will.
    span = _span(pairs, bounds)
    limits = (-span, span) if bounds or (len(values) > 1 and not any(values)) else None
    return stats.difference(values, limits, clusters(pairs), level=rule.level, method=rule.method)


def _bootstrap(pairs: Sequence[Pair], level: float) -> Estimate | None:
    groups = clusters(pairs)
    resamples = 10_000 if len(pairs) < 5000 else 1000
    # A cross-check with too few resamples in its tails is left out: it must not stop the verdict.
    if len(set(groups) if groups else pairs) < 2 or resamples * (1 - level) < 10:
        return None
    return stats.bootstrap(differences(pairs), resamples, clusters=groups, level=level)


def _side(
    index: int, cells: Sequence[Cell], pairs: Sequence[Pair], setting: Setting, bounds: Bounds | None
) -> Side:
    scored = [pair for pair, cell in zip(pairs, cells, strict=True) if cell.value is not None]
    values = {pair.id: cell.value for pair, cell in zip(pairs, cells, strict=True) if cell.value is not None}
    course, level = setting.course, setting.rule.level
    return Side(
        name=setting.names[index],
        run=setting.runs[index],
        score=course.mean(values, bounds, level)
        if course
        else average(list(values.values()), bounds, clusters(scored), level),
        scored=sum(cell.scored for cell in cells),
        total=sum(cell.total for cell in cells),
    )


def _conclude(finding: Finding, rule: Rule, judged: bool) -> Finding:
    # A margin is in the scores' units, so it says nothing of preferences.
    margin = None if finding.by_preference else rule.margin
    verdict, code = decide(
        Evidence(
            difference=finding.difference,
            corrected=bool(finding.labels and finding.labels.difference),
            kappa=finding.labels.kappa if finding.labels else None,
            slot_decides=bool(finding.order and finding.order.slot_decides),
            failures=finding.failures if rule.missing == "worst" else None,
            length=finding.length,
            margin=margin,
        )
    )
    unsettled = finding.length.difference if code == "too_few" and finding.length else finding.difference
    needed = None
    if unsettled and verdict == "inconclusive":
        needed = _items_needed(unsettled, margin if code == "noise" else None)
    finding = finding.model_copy(update={"verdict": verdict, "items_needed": needed})
    found = [reasons.explain(finding, code, rule), *reasons.caveats(finding, rule, judged)]
    return finding.model_copy(update={"reasons": found})


def _items_needed(estimate: Estimate, margin: float | None) -> int:
    """To show the gap seen, or that it is within the margin if that is sooner; else half the gap still open."""
    reach = (estimate.high - estimate.low) / 2
    seen = abs(round(estimate.value, 9))
    gap = max(seen, (margin or 0) - seen) or reach / 2
    # Read off the interval, so that clusters, labels and length control all count.
    variance = estimate.n * (reach / critical(estimate.level)) ** 2
    needed = stats.items_needed(gap, variance, level=estimate.level) if variance else 0
    return max(needed, estimate.n + 1)


def _failures_beside(
    estimate: Estimate, pairs: Sequence[Pair], span: float, preferred: Sequence[Pair]
) -> FailureCheck:
    """The reach of the failures around an estimate that was made on the scored items.

    Among the `preferred` pairs, which labels decide by preference, a failure is a whole loss or win.
    """
    whole = {pair.id for pair in preferred if pair.failed}
    covered = [pair.difference is not None and pair.id not in whole for pair in pairs]
    worst = [-1 if p.id in whole else p.candidate.low - p.baseline.high - (p.difference or 0) for p in pairs]
    best = [1 if p.id in whole else p.candidate.high - p.baseline.low - (p.difference or 0) for p in pairs]
    span = max(span, float(bool(preferred)), -estimate.low, estimate.high)
    return FailureCheck(
        items=sum(pair.failed for pair in pairs),
        pessimistic=extend(estimate, pairs, covered, worst, span).difference,
        optimistic=extend(estimate, pairs, covered, best, span).difference,
    )
