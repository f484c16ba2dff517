"""What a result establishes, what it cannot claim, and how to reproduce it."""

import shlex
from collections.abc import Iterator, Sequence

from harness.analysis.compare.result import Comparison, Finding, Rule
from harness.analysis.result import Result
from harness.analysis.units import Units, count
from harness.render.blocks import Block, Facts, Heading, Quote, Table
from harness.render.present.base import SIMULATED_NOTE
from harness.store.ledger import Entry
from harness.store.runs import Run

Fact = tuple[str, str]


def established(result: Comparison) -> str:
    candidate, baseline = result.candidate.name, result.baseline.name
    basis = f"On {result.task}"
    if result.is_corrected:
        basis += ", as corrected by labels"
    elif result.judges:
        basis += ", in the judge's opinion" + (", which labels confirm" if result.rests_on_labels else "")
    basis += f", by the measure {next(iter(result.measures))}" if len(result.measures) > 1 else ""
    basis += f", in {result.rule.metric}" if result.signature else ""
    if result.superseded_by:
        basis = f"Until entry {result.superseded_by.entry} superseded this: {basis[0].lower()}{basis[1:]}"
    margin = Units.of(result.bounds).gap(result.rule.margin or 0)
    return {
        "better": f"{basis}, {candidate} is better than {baseline}.",
        "worse": f"{basis}, {candidate} is worse than {baseline}.",
        "equivalent": f"{basis}, {candidate} and {baseline} differ by less than the margin of {margin}.",
        "inconclusive": "No winner. The evidence shows neither that the two differ nor that they are the same.",
        "withheld": "No winner. A check failed, so the figures below cannot be taken at face value.",
    }[result.verdict]


def limits(result: Result) -> list[Block]:
    rows = list(_comparison_limits(result)) if isinstance(result, Comparison) else []
    if getattr(result, "simulated", False):
        rows.insert(0, ("real models", SIMULATED_NOTE.text))
    rows.append(
        (
            "other items",
            "An interval allows for the chance in drawing items like these. It says nothing of other kinds of "
            "item, of wrong targets or labels, or of items that a model saw in training.",
        )
    )
    return [Heading("What this evaluation cannot claim"), Facts(rows)]


def _comparison_limits(result: Comparison) -> Iterator[Fact]:
    findings: Sequence[Finding] = [f for kind, f in result.kinds.items() if kind != "rule"] or [result]
    if result.verdict == "inconclusive":
        yield "no difference", "Finding none does not show that there is none. That claim needs a --margin."
    if result.verdict == "withheld":
        yield (
            "a winner",
            "Neither system can be called better, nor the two equal, until the check is settled.",
        )
    if result.judges and not all(finding.rests_on_labels for finding in findings):
        yield (
            "people's view",
            "Too few random labels stand behind the judge, so a taste for style or tone would pass for merit.",
        )
    if failures := result.failures:
        yield "failed items", f"{count(failures.items, 'item')} lack a grade, and may not be like the rest."
    if result.stopping and result.stopping.items < result.stopping.planned:
        yield "the gap's size", "The runs stopped early, and a gap seen at such a stop tends to be too large."
    if result.attempt and result.attempt.number > 1:
        yield (
            "a single test",
            f"This is attempt {result.attempt.number} on these items. The best of several looks better than it is.",
        )
    yield (
        "other settings",
        "Another prompt, other settings or a later version of a model may change the result.",
    )


def reproduction(entry: Entry, result: Result, runs: Sequence[Run]) -> list[Block]:
    blocks: list[Block] = [Heading("How to reproduce it")]
    if entry.command:
        blocks.append(Quote("The command that recorded it", entry.command, code=True))
    elif isinstance(result, Comparison) and not result.judges:
        blocks.append(Quote("It was recorded from Python. From the same logs", _again(result), code=True))
    rows = [("entry", entry.hash), ("recorded", entry.created)]
    if isinstance(rule := getattr(result, "rule", None), Rule):
        plain = (f"{name} {value}" for name, value in rule if isinstance(value, str | float))
        by_measure = (" ".join(rule.flags(name)) for name, value in rule if value and isinstance(value, dict))
        rows.append(("rule", ", ".join([*plain, *by_measure])))
    blocks.append(Facts([*rows, *provenance(runs)]))
    if entry.evidence:
        files = [[each.path, f"{each.bytes:,}", each.sha256] for each in entry.evidence]
        blocks.append(Table(["evidence", "first bytes", "SHA-256 of those bytes"], files, numeric=[1]))
    return blocks


def _again(result: Comparison) -> str:
    flags = [
        *result.rule.flags(),
        *(word for name, (i, o) in result.prices.items() for word in ("--price", f"{name}={i},{o}")),
        *(["--gate", result.gate.kind] if result.gate and result.gate.kind else []),
    ]
    return shlex.join(["harness", "compare", result.baseline.run, result.candidate.run, *flags])


def provenance(runs: Sequence[Run]) -> list[Fact]:
    """The runs' models, scorers, versions and commits, each stated once."""
    headers = [run.header for run in runs]
    rows = [
        (h.system.name, ", ".join(h.system.models))
        for h in headers
        if h.system.models not in ([], [h.system.name])
    ]
    rows += [("scorers", ", ".join(s.name for s in h.scorers)) for h in headers if h.scorers]
    rows += [(f"measure {name}", each.grader.name) for h in headers for name, each in h.measures.items()]
    rows += [
        ("versions", ", ".join(f"{name} {v}" for name, v in h.versions.items()))
        for h in headers
        if h.versions
    ]
    rows += [("git commit", header.commit) for header in headers if header.commit]
    return list(dict.fromkeys(rows))
