"""From paired items to a finding: the estimates, then the checks, then what the verdict rule makes of them."""

from collections.abc import Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from harness import stats
from harness.analysis.cells import Cells
from harness.analysis.checks.base import CheckResult, Evidence, Sampled, Setting
from harness.analysis.checks.every import CHECKS
from harness.analysis.compare import wording
from harness.analysis.compare.labels import hold_against_labels
from harness.analysis.compare.result import Figures, Finding, Rule, Side, WinRate
from harness.analysis.corpus.base import interval_of
from harness.analysis.metrics import Bounds, Case, Metric, average
from harness.analysis.pair_values import Pairs
from harness.analysis.result import Reason, rescale
from harness.analysis.verdict import CLAIMS, Decision, decide
from harness.errors import InputError
from harness.records import Kind
from harness.stats import Estimate
from harness.stats.sampling import critical

_SAID_FOR_THE_WHOLE = ("formatting", "raters", "kappa", "selection")
"""Caveats that only one kind of item can show, by code."""

_SCORES: WeakKeyDictionary[Cells, dict[object, Estimate | None]] = WeakKeyDictionary()


def find(pairs: Pairs, setting: Setting) -> tuple[Finding, dict[Kind, Finding]]:
    """The finding on the whole, and on each kind of item if there are several."""
    pairing, rule = setting.pairing, setting.rule
    if not pairs:
        raise InputError(f"{' or '.join(setting.names)} stopped before any result. Repeat its run.")
    by_kind = {kind: pairs.where(pairs.are(kind)) for kind in pairs.kinds}
    if pairing.runs.given_labels:
        Metric.parse(rule.metric).require_mean("A correction by labels")
    if pairing.sequential:
        require_sequence((0, 1) if by_kind.keys() == {"pairwise"} else pairing.declared_bounds, rule)

    if len(by_kind) == 1:
        return _conclude(sampled_as(pairs, setting, pairs.kinds[0]), {}, is_whole=True), {}
    parts = {
        kind: _conclude(sampled_as(own, setting, kind), {}, is_whole=False) for kind, own in by_kind.items()
    }
    return _conclude(sampled_as(pairs, setting, None), parts, is_whole=True), parts


def labels_settle(pairs: Pairs, setting: Setting) -> bool:
    """Whether the labels name a winner on each kind of item among these. No check is made, so it is quick."""
    found = (
        _figures(sampled_as(pairs.where(pairs.are(kind)), setting, kind), {}).labels for kind in pairs.kinds
    )
    return all(labels and labels.settled for labels in found)


def sampled_as(pairs: Pairs, setting: Setting, kind: Kind | None) -> Sampled:
    pairing = setting.pairing
    bounds = (0.0, 1.0) if kind == "pairwise" else pairing.declared_bounds
    return Sampled(pairs, setting, kind, bounds, pairing.order(kind) if pairing.sequential else None)


def require_sequence(bounds: Bounds | None, rule: Rule) -> None:
    """Refuse what leaves a run that can stop early without a valid interval."""
    if bounds is None:
        raise InputError(
            "Stopping early needs scores with a known range. Give the scorer bounds, or run without --stop-early."
        )
    if rule.method != "score":
        raise InputError(
            f"A {rule.method} interval is not valid for a run that can stop early. "
            "Leave out --method, or run without --stop-early."
        )


def _conclude(sampled: Sampled, parts: Mapping[Kind, Finding], *, is_whole: bool) -> Finding:
    figures = _figures(sampled, parts)
    evidence = Evidence(**vars(sampled), figures=figures, is_whole=is_whole, parts=parts)
    inherited = withheld_kinds(parts)
    checks = list(inherited)
    for check in CHECKS:
        checks += filter(None, [check(replace(evidence, checks=tuple(checks)))])
    margin = figures.margin(sampled.rule)
    decision = decide(figures.difference, checks, margin)
    claimed = decision.verdict in CLAIMS
    reasons = [Reason(code=decision.code, message=_message(decision, figures, sampled.rule))]
    reasons += [Reason(code=check.code, message=check.objection or "") for check in inherited[1:]]
    reasons += [r for part in parts.values() for r in part.reasons[1:] if r.code in _SAID_FOR_THE_WHOLE]
    reasons += [
        r for check in checks for r in (*(check.caveats_on_a_claim if claimed else ()), *check.caveats)
    ]
    needed = None
    if decision.verdict == "inconclusive" and (unsettled := decision.interval or figures.difference):
        needed = items_needed(unsettled, None if decision.interval else margin)
    measured = {name: value for check in checks for name, value in check.figures.items()}
    return Finding(
        **dict(figures) | measured,
        verdict=decision.verdict,
        reasons=reasons,
        items_needed=needed,
        checks=[c.stored() for c in checks if c.intervals or c.objection or c.facts or c.provisional],
    )


def withheld_kinds(parts: Mapping[Kind, Finding]) -> list[CheckResult]:
    """A kind of item that is withheld withholds the whole."""
    return [
        CheckResult(
            code=check.code,
            objection=f"On the {kind} items: {part.reasons[0].message}",
            remedy=check.remedy,
            faults_the_judge=check.faults_the_judge,
            sets_apart=check.sets_apart,
        )
        for kind, part in parts.items()
        if (check := part.withheld_by)
    ]


def _message(decision: Decision, figures: Figures, rule: Rule) -> str:
    if not isinstance(check := decision.check, CheckResult):
        return wording.by_the_interval(figures, decision.code, rule)
    usual = wording.but(
        figures, f"by the {check.code} check it {wording.result(figures, decision.interval)}."
    )
    return check.objection or check.shortfall or usual


def _figures(sampled: Sampled, parts: Mapping[Kind, Finding]) -> Figures:
    scored = sampled.scored
    # `--missing zero` makes a tie of a pair that nobody graded, and such ties alone are no evidence.
    if not (any(cells["scored"].any() for cells in scored.sides) or scored.differences.any()):
        scored = scored.where(slice(0))
    raw = tested = sampled.gap(scored)
    sides = _side(0, sampled), _side(1, sampled)
    takes_labels = not (parts or sampled.setting.pairing.corpus)
    labels = hold_against_labels(sampled, sides, raw.difference) if raw and takes_labels else None
    if labels and labels.difference and labels.p_value is not None:
        tested = stats.Paired(labels.difference, labels.p_value)
    elif any(part.is_corrected for part in parts.values()):
        tested = sampled.pooled(parts, lambda part: part.difference)
    win_rate = None
    if sampled.kind == "pairwise" and not sampled.setting.pairing.through:
        win_rate = WinRate(
            raw=rescale(raw.difference, 0.5, 0.5) if raw else None,
            label_corrected=rescale(labels.difference, 0.5, 0.5) if labels and labels.difference else None,
        )
    return Figures(
        baseline=sides[0],
        candidate=sides[1],
        difference=tested.difference if tested else None,
        p_value=tested.p_value if tested else None,
        raw_difference=raw.difference if raw else None,
        bounds=sampled.bounds,
        clusters=None if scored.clusters is None else scored.units,
        win_rate=win_rate,
        labels=labels,
    )


def score_of(index: int, sampled: Sampled, case: Case = "found") -> Estimate | None:
    """One system's own score. In the cases "low" and "high", its failed items count too."""
    setting, level = sampled.setting, sampled.rule.level
    pairs = sampled.pairs
    pairs = pairs if case in ("low", "high") else pairs.where(pairs.sides[index].has_value)
    cells = pairs.sides[index]
    if (corpus := setting.pairing.corpus) and pairs:
        return interval_of(
            corpus.figure(index, cells.by_id(pairs.ids), case), sampled.bounds, pairs.clusters, level
        )
    if sampled.order:
        values = dict(zip(pairs.ids, cells.under(case).tolist(), strict=True))
        return sampled.order.mean(values, sampled.bounds, level)
    return average(cells.under(case), sampled.bounds, pairs.clusters, level)


def _side(index: int, sampled: Sampled) -> Side:
    setting, cells = sampled.setting, sampled.pairs.sides[index]
    if sampled.order or setting.pairing.corpus or not setting.matches:
        score = score_of(index, sampled)
    else:
        # On a leaderboard a system has the same cells against every other, if they share their items.
        key = sampled.bounds, sampled.rule.level, hash(sampled.pairs.cluster.tobytes())
        if key not in (known := _SCORES.setdefault(cells, {})):
            known[key] = score_of(index, sampled)
        score = known[key]
    return Side(
        name=setting.names[index],
        run=setting.pairing.runs.both[index].id,
        score=score,
        scored=int(cells["scored"].sum()),
        total=int(cells["total"].sum()),
    )


def items_needed(estimate: Estimate, margin: float | None) -> int:
    """To show the gap seen, or that it is within the margin if that is sooner; else half the gap still open."""
    reach = (estimate.high - estimate.low) / 2
    seen = abs(round(estimate.value, 9))
    gap = max(seen, (margin or 0) - seen) or reach / 2
    # Read off the interval, so that clusters, labels and the checks all count.
    variance = estimate.n * (reach / critical(estimate.level)) ** 2
    needed = stats.items_needed(gap, variance, level=estimate.level) if variance else 0
    return max(needed, estimate.n + 1)
