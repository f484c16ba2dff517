"""Ranking three or more systems, and recording the leaderboard."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Literal

from harness.analysis.compare.result import Activity, Rule
from harness.analysis.leaderboard.ratings import rank_votes
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.leaderboard.standings import rank_runs
from harness.analysis.pairs import RunPair, check_comparable
from harness.analysis.result import Reason
from harness.errors import InputError
from harness.records import JudgingHeader, Record, Sample, Source, digest
from harness.store import jsonl
from harness.store.binding import LabelFile
from harness.store.log import Log
from harness.store.tables import Votes, read_votes, table_name
from harness.workflows.context import Context
from harness.workflows.entries import record


def rank(
    context: Context,
    matches: Sequence[RunPair],
    activity: Activity | None = None,
    caveats: Sequence[Reason] = (),
) -> Leaderboard:
    """Each match sets a candidate against the first system. Either all have a judging, or none has."""
    check_rankable(matches)
    _check_one_judge(matches)
    matches = [match.with_labels(context.logs) for match in matches]
    evidence = {source.path: source for match in matches for source in match.evidence}
    return _record(
        context,
        rank_runs(
            matches, context.rule, activity, caveats, context.logs.ledger, prices=context.limits.prices
        ),
        list(evidence.values()),
    )


def rate(context: Context, path: str | Path) -> Leaderboard:
    """Bradley-Terry ratings from a table of votes."""
    for name in ("metric", "margin", "method", "missing", "length", "formatting"):
        if getattr(context.rule, name) != getattr(Rule(), name):
            raise InputError(f"--{name} does not apply to votes. Leave it out.")
    votes = read_votes(path, context.table)
    try:
        result = rank_votes(votes, table_name(path), context.rule)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return _record(context, result, [_keep(context, votes)])


def check_rankable(matches: Sequence[RunPair]) -> None:
    """Refuse systems that cannot stand on one leaderboard."""
    for first, second in combinations([matches[0].baseline, *(match.candidate for match in matches)], 2):
        if first.id == second.id:
            raise InputError(f"{first.name} is given twice. Give each system once.")
        check_comparable(first, second)
    if len({match.baseline.id for match in matches}) > 1:
        _check_one_baseline(matches)


def _check_one_baseline(matches: Sequence[RunPair]) -> None:
    seen: dict[tuple[str, int], tuple[str, str]] = {}
    for match in matches:
        for sample in (s for s in match.baseline.records(Sample) if s.output is not None):
            answer = digest(" ".join((sample.output or "").split()))
            earlier, source = seen.setdefault((sample.item, sample.sample), (answer, match.candidate.name))
            if earlier != answer:
                raise InputError(
                    f'The baseline\'s answer (output_a) to item "{sample.item}" differs between {source} and '
                    f"{match.candidate.name}. Win rates compare only against one baseline: give each file the same."
                )


def _check_one_judge(matches: Sequence[RunPair]) -> None:
    def judge(match: RunPair) -> object:
        source = match.judging.header.judge if match.judging else None
        # A recorded judge is defined by its judgments, which differ from file to file.
        return source.name if source and source.is_recorded else source

    for match in matches[1:]:
        if judge(match) != judge(matches[0]):
            raise InputError(
                f"{matches[0].candidate.name} and {match.candidate.name} were not judged by the same judge. "
                "Add --judge to have one judge them all."
            )


class _StoredVotes(Record):
    """A table of votes as it was read, by column."""

    type: Literal["votes"] = "votes"
    columns: dict[str, list[str] | None]


def _keep(context: Context, votes: Votes) -> Log:
    """A copy in the logs folder, so that the entry has its evidence."""
    id = digest(vars(votes))
    path = context.logs.root / "judgings" / "votes" / f"{id}.jsonl"
    context.logs.prepare()
    if not path.exists():
        header = JudgingHeader(id=id, baseline="model_a", candidate="model_b", judge=Source(name="votes"))
        jsonl.create(path, [header, _StoredVotes(columns=vars(votes))])
    return Log(path, path.stat().st_size)


def _record(context: Context, result: Leaderboard, evidence: Sequence[Log | LabelFile]) -> Leaderboard:
    summary = f"{len(result.leaderboard)} systems on {result.task}"
    return record(context, "leaderboard", summary, result, evidence)
