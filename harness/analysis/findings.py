"""From paired items to a finding: the estimates, the checks, and what the verdict rule makes of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

from harness import stats
from harness.analysis import looks, reasons
from harness.analysis.comparison import FailureCheck, Finding, LabelCheck, LengthCheck, Rule, Side, WinRate
from harness.analysis.correction import check_labels
from harness.analysis.length import check_length
from harness.analysis.metrics import Bounds, Cell, average
from harness.analysis.order import check_order
from harness.analysis.pairing import Pair, clusters, differences
from harness.analysis.result import rescale
from harness.analysis.sequential import Course
from harness.analysis.verdict import Evidence, decide
from harness.errors import InputError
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
    course: Course | None = None
    """Set if a run could stop early, so that no interval for a fixed number of items is valid."""


def find(pairs: Sequence[Pair], setting: Setting) -> Finding:
    """For items of one kind."""
    kind, rule = pairs[0].kind, setting.rule
    bounds = (0.0, 1.0) if kind == "pairwise" else setting.bounds
    finding = _measure(pairs, setting, bounds)
    raw = finding.raw_difference
    checks: dict[str, object] = {}
    labels = length = None
    if raw and bounds:
        labels = _labels(pairs, (finding.baseline, finding.candidate), bounds, setting)
        length = _length(pairs, raw, bounds[1] - bounds[0], setting.course) if kind != "rule" else None
    elif raw and setting.labels:
        raise InputError(
            "Labels can correct only scores with a known range. Rescale the scores to run from 0 to 1."
        )
    if labels and labels.difference:
        checks |= {"difference": labels.difference, "p_value": labels.p_value}
        checks["failures"] = finding.failures and _failures_beside(labels.difference, pairs)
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


def _labels(
    pairs: Sequence[Pair], sides: tuple[Side, Side], bounds: Bounds, setting: Setting
) -> LabelCheck | None:
    given = _scored(pairs), setting.labels, sides, bounds, setting.rule.level
    return looks.labels_at_any_size(*given, setting.course) if setting.course else check_labels(*given)


def _length(pairs: Sequence[Pair], raw: Estimate, span: float, course: Course | None) -> LengthCheck | None:
    return (
        looks.length_at_look(pairs, raw, span, course) if course else check_length(_scored(pairs), raw, span)
    )


def find_overall(pairs: Sequence[Pair], setting: Setting, kinds: dict[Kind, Finding]) -> Finding:
    """For a task that mixes kinds of item, given the finding for each kind."""
    finding = _measure(pairs, setting, setting.bounds)
    parts = [(part, part.raw_difference.n) for part in kinds.values() if part.raw_difference]
    if any(part.difference != part.raw_difference for part, _ in parts):
        pooled = _combine([(part.difference, n) for part, n in parts if part.difference], setting)
        failures = finding.failures and _failures_beside(pooled.difference, pairs)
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
        difference = _combine([(estimate, n) for estimate, n in controlled if estimate], setting).difference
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


def _measure(pairs: Sequence[Pair], setting: Setting, bounds: Bounds | None) -> Finding:
    """The raw figures, with the verdict still to be decided."""
    scored = _scored(pairs)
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
    span = (bounds[0] - bounds[1], bounds[1] - bounds[0]) if bounds else None
    return stats.difference(values, span, clusters(pairs), level=rule.level, method=rule.method)


def _bootstrap(pairs: Sequence[Pair], level: float) -> Estimate | None:
    groups = clusters(pairs)
    if len(set(groups) if groups else pairs) < 2:
        return None
    return stats.bootstrap(
        differences(pairs), 10_000 if len(pairs) < 5000 else 1000, clusters=groups, level=level
    )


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
    verdict, code = decide(
        Evidence(
            difference=finding.difference,
            corrected=bool(finding.labels and finding.labels.difference),
            kappa=finding.labels.kappa if finding.labels else None,
            slot_decides=bool(finding.order and finding.order.slot_decides),
            failures=finding.failures if rule.missing == "worst" else None,
            length=finding.length,
            margin=rule.margin,
        )
    )
    unsettled = finding.length.difference if code == "too_few" and finding.length else finding.difference
    needed = _items_needed(unsettled, rule.margin) if unsettled and verdict == "inconclusive" else None
    finding = finding.model_copy(update={"verdict": verdict, "items_needed": needed})
    found = [reasons.explain(finding, code, rule), *reasons.caveats(finding, rule, judged)]
    return finding.model_copy(update={"reasons": found})


def _items_needed(estimate: Estimate, margin: float | None) -> int:
    """To show the gap seen. With none seen: to reach the margin, or else to show half the gap still open."""
    reach = (estimate.high - estimate.low) / 2
    gap = abs(round(estimate.value, 9)) or margin or reach / 2
    # Read off the interval, so that clusters, labels and length control all count.
    variance = estimate.n * (reach / _z(estimate.level)) ** 2
    needed = stats.items_needed(gap, variance, level=estimate.level) if variance else 0
    return max(needed, estimate.n + 1)


def _failures_beside(estimate: Estimate, pairs: Sequence[Pair]) -> FailureCheck:
    """The reach of the failures around an estimate that was made on the scored items."""
    share = sum(pair.difference is not None for pair in pairs) / len(pairs)
    seen = math.fsum(differences(pairs))
    worst = math.fsum(pair.candidate.low - pair.baseline.high for pair in pairs) - seen
    best = math.fsum(pair.candidate.high - pair.baseline.low for pair in pairs) - seen
    return FailureCheck(
        items=sum(pair.failed for pair in pairs),
        pessimistic=rescale(estimate, share, worst / len(pairs)),
        optimistic=rescale(estimate, share, best / len(pairs)),
    )


def _combine(parts: Sequence[tuple[Estimate, int]], setting: Setting) -> Paired:
    """The mean of independent estimates, weighted by their items. Their distances to each limit add in squares."""
    total, level = sum(n for _, n in parts), parts[0][0].level
    value = sum(e.value * n for e, n in parts) / total
    # Squares suit intervals that rest on the normal curve. Confidence sequences do not, so theirs add in full.
    add = math.fsum if setting.course else lambda distances: math.hypot(*distances)
    below = add([(e.value - e.low) * n for e, n in parts]) / total
    above = add([(e.high - e.value) * n for e, n in parts]) / total
    reach = below if value > 0 else above
    p_value = 2 * NormalDist().cdf(-_z(level) * abs(value) / reach) if reach else float(not value)
    return Paired(Estimate(value, value - below, value + above, level, "stratified", total), p_value)


def _z(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)
