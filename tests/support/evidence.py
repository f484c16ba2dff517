"""Planted evidence for the verdict rule, held in memory: intervals, runs, findings, and what a check is given."""

from dataclasses import replace
from statistics import NormalDist

import pytest

from harness.analysis.checks.base import Evidence, Setting
from harness.analysis.compare.findings import sampled_as
from harness.analysis.compare.result import Comparison, Figures, Finding, MeasureVerdict, Rule, Side
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.result import Reason
from harness.records import Item, JudgingHeader, Judgment, Prompt, RunHeader, Sample, Score, Source
from harness.stats import Estimate
from harness.store.binding import BoundLabels
from harness.store.jsonl import encode
from harness.store.judgings import Judging
from harness.store.picks import JudgmentSummary
from harness.store.runs import Run

either_leader = pytest.mark.parametrize("sign", [1, -1])


def interval(low, high, n=300, level=0.95):
    return Estimate((low + high) / 2, low, high, level, "score", n)


AHEAD, LEVEL, BEHIND = interval(0.05, 0.15), interval(-0.05, 0.15), interval(-0.15, -0.05)
TIGHT, FAR_AHEAD = interval(-0.01, 0.01), interval(0.8, 0.9)


def turned(estimate, sign):
    """With the systems exchanged, if `sign` is -1."""
    low, high = sorted((sign * estimate.low, sign * estimate.high))
    return replace(estimate, value=sign * estimate.value, low=low, high=high)


def with_p(p):
    """A gain of 0.1 whose normal interval has this two-sided p-value."""
    reach = 0.1 * NormalDist().inv_cdf(0.025) / NormalDist().inv_cdf(p / 2)
    return interval(0.1 - reach, 0.1 + reach)


def limits(estimate):
    return pytest.approx((estimate.low, estimate.high), abs=1e-4)


def codes(reasons):
    return [reason.code for reason in reasons]


def run_of(name, grades=(1, 0), kind="rule", replies=(), items=(), logs=None, **header):
    """A grade is a value, None for a failure, or its record's fields. So is a reply, with a text for a value.

    A list in a reply's place holds several samples. `kind` may be a list with one for each item, and `items`
    holds further fields of the first few. With `logs`, the run is stored there.
    """
    header = RunHeader(**{"id": name, "task": Source(name="task"), "system": Source(name=name)} | header)
    records = []
    for n, grade in enumerate(grades):
        own, reply = (
            kind if isinstance(kind, str) else kind[n],
            replies[n] if replies[n:] else f"{name} {n:03}",
        )
        item = Item(**{"id": f"q{n}", "input": f"Question {n}"} | (items[n] if items[n:] else {}))
        records.append(Prompt(item=item, kind=own))
        for index, each in enumerate(reply if isinstance(reply, list) else [reply]):
            records.append(Sample(item=item.id, sample=index, **_fields(each, "output")))
            if own != "pairwise":
                shape = Score if own == "rule" else Judgment
                records.append(shape(item=item.id, sample=index, **_fields(grade, "value")))
    if logs:
        (path := logs.run_path(header.id)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(map(encode, [header, *records])))
        return Run.open(path)
    run = Run(header)
    for record in records:
        run.add(record)
    return run


def _fields(given, name):
    return given if isinstance(given, dict) else {"status": "error"} if given is None else {name: given}


def judging_of(picks, judge=None):
    """For each pair, the picks with the baseline first and with the candidate first, such as "ab".

    a is the baseline, b the candidate, t a tie and x a failure. A single letter was judged once, in an unknown
    order. A jury's pair is a mapping from each member to its picks, of which the first member's count.
    """

    def summary(letter, members=None):
        winner = {"a": "baseline", "b": "candidate", "t": "tie"}.get(letter)
        return JudgmentSummary(0, "ok" if winner else "error", winner, None, members)

    judging = Judging(JudgingHeader(id="j", baseline="old", candidate="new", judge=judge or Source(name="j")))
    for n, pair in enumerate(picks):
        members = pair if isinstance(pair, dict) else {}
        own = next(iter(members.values()), pair)
        for place, order in enumerate(("baseline_first", "candidate_first") if own[1:] else [None]):
            each = {name: summary(given[place]) for name, given in members.items() if given[place:]}
            judging.pairs.set(f"q{n}", 0, order, summary(own[place], each or None))
    return judging


def judged(picks, judge=None, **labels):
    """Two runs and a pairwise judge's picks."""
    runs = (run_of(name, picks, "pairwise") for name in ("old", "new"))
    return RunPair(*runs, judging_of(picks, judge), labels=BoundLabels(**labels))


def graded(old=(1, 0), new=(1, 0), kind="rule", labels=None, **options):
    """Two runs with a grade for each reply."""
    runs = run_of("old", old, kind, **options), run_of("new", new, kind, **options)
    return RunPair(*runs, labels=labels or BoundLabels())


def figures(difference=AHEAD, **fields):
    sides = {
        key: Side(name=name, run=name, score=None, scored=300, total=300)
        for key, name in (("baseline", "old"), ("candidate", "new"))
    }
    return Figures(**sides | {"p_value": None, "raw_difference": difference} | fields, difference=difference)


def finding(verdict="better", difference=AHEAD, checks=(), code="planted", **fields):
    found = {"verdict": verdict, "reasons": [Reason(code=code, message="Planted.")], "checks": list(checks)}
    return Finding(**dict(figures(difference)) | found | fields)


def comparison(*arguments, rule=None, **fields):
    return Comparison(
        **dict(finding(*arguments)) | {"task": "task", "items": ""} | fields, rule=rule or Rule()
    )


def measure(verdict="better", difference=AHEAD, **fields):
    usual = {"reason": "planted", "baseline": None, "candidate": None, "p_value": None, "bounds": (0, 1)}
    return MeasureVerdict(verdict=verdict, difference=difference, **usual | fields)


def evidence(
    runs=None, difference=..., *, rule=None, setting=None, parts=None, checks=(), is_whole=True, **fields
):
    """What a check sees of these runs. Its `difference` is theirs unless one is planted, as are other figures."""
    runs, rule = runs or graded(), Rule(**rule or {})
    pairing = Pairing(runs, rule)
    pairs = pairing.pairs()
    kind = None if parts or pairs.kinds[1:] else pairs.kinds[0]
    sampled = sampled_as(pairs, Setting(pairing, ("old", "new"), rule, **setting or {}), kind)
    found = figures(sampled.gap(pairs.scored).difference if difference is ... else difference, **fields)
    return Evidence(**vars(sampled), figures=found, is_whole=is_whole, parts=parts or {}, checks=checks)
