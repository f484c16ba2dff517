"""Where did the figures come from? These are caveats, which never decide."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from harness.analysis.checks.base import CheckResult, Evidence
from harness.analysis.compare.result import Activity
from harness.analysis.metrics import Metric, extremes
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import RunPair, reordered_items
from harness.analysis.result import Reason
from harness.analysis.units import count
from harness.records import Header, Source
from harness.store.format_1 import as_defined
from harness.store.runs import Run

_SECONDS_IN = {"day": 86400, "hour": 3600, "minute": 60}


def check(evidence: Evidence) -> CheckResult | None:
    if not evidence.is_whole:
        return None
    runs = evidence.setting.pairing.runs
    found = _caveats(*runs.both, judges_of(runs, evidence.pairs))
    if Metric.parse(evidence.rule.metric).reads_replies:
        found = [reason for reason in found if reason.code not in ("graders", "scales")]
    headers = [log.header for log in (*runs.both, runs.judging) if log]
    unsent = dict.fromkeys(note for header in headers for note in header.notes_on_unsent)
    found += [Reason(code="not_sent", message=note) for note in unsent]
    return CheckResult(code="provenance", caveats=[*found, *evidence.setting.caveats])


def is_simulated(runs: Iterable[Run], graders: Iterable[Source]) -> bool:
    """Whether a mock wrote or rechecked a run's replies, or is one of the graders."""
    own = (source for run in runs for source in (run.header.system, run.header.recheck) if source)
    return any(source.simulated for source in (*own, *graders))


def judges_of(runs: RunPair, pairs: Pairs) -> list[Source]:
    headers: list[Header] = [run.header for run in runs.both] if "rubric" in pairs.kinds else []
    headers += [runs.judging.header] if runs.judging else []
    return list({header.judge.name: header.judge for header in headers if header.judge}.values())


def reuse(activity: Activity | None) -> list[Reason]:
    """A reply is reused if nothing that can be seen from here has changed."""
    if not (activity and activity.old_replies):
        return []
    age = "of unknown age"
    if activity.oldest:
        made = datetime.fromisoformat(activity.oldest)
        seconds = (datetime.now(UTC) - made).total_seconds()
        ages = (count(int(seconds // size), unit) for unit, size in _SECONDS_IN.items() if seconds >= size)
        age = f"the oldest {next(ages, 'under a minute')} old ({made:%Y-%m-%d %H:%M} UTC)"
    replies = "1 reply" if activity.old_replies == 1 else f"{activity.old_replies:,} replies"
    message = (
        f"This reuses {replies}, {age}. If something has changed that cannot be seen from here, such "
        "as the model behind a name or a service that a function calls, use --fresh."
    )
    return [Reason(code="reused", message=message)]


def self_grading(systems: Sequence[Source], judges: Sequence[Source]) -> list[Reason]:
    def names(source: Source) -> set[str]:
        return set() if source.simulated else {model.rpartition("/")[2].lower() for model in source.models}

    return [
        Reason(
            code="self_grading",
            message=f"The judge {judge.name} grades its own model's replies ({system.name}), and may favour them.",
        )
        for judge in judges
        for system in systems
        if names(judge) & names(system)
    ]


def _caveats(baseline: Run, candidate: Run, judges: Sequence[Source]) -> list[Reason]:
    runs = baseline, candidate
    found = self_grading([run.header.system for run in runs], judges)
    graders = [[as_defined(s) for s in (*run.header.scorers, run.header.judge) if s] for run in runs]
    if (all(graders) and graders[0] != graders[1]) or (baseline.judge() is None) != (
        candidate.judge() is None
    ):
        message = (
            "The runs were graded differently, which may be all that differs. `harness score` regrades one."
        )
        found.append(Reason(code="graders", message=message))
    if reordered_items(baseline, candidate):
        message = "The runs showed the choices in different orders, which may be all that differs."
        found.append(Reason(code="shuffled", message=message))
    if baseline.header.bounds != candidate.header.bounds:
        ranges = [f"{run.name}'s {_range(run)}" for run in runs]
        message = f"The scores may be on different scales: {' and '.join(ranges)}."
        found.append(Reason(code="scales", message=message))
    return found + [
        Reason(code="imported", message=f"{r.name}: {note}") for r in runs for note in r.header.notes
    ]


def _range(run: Run) -> str:
    low, high = extremes([run])
    return f"run from {low:g} to {high:g}"
