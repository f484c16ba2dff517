"""Gathering what an audit needs to know of pairwise judges."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, get_args

from harness.analysis.audit.cases import AuditCase, Opinions
from harness.analysis.audit.reading import pair_cases, pair_judged_cases, pair_probe
from harness.analysis.dry_run import PlannedCalls
from harness.analysis.pairs import RunPair
from harness.analysis.spending import spending
from harness.errors import InputError
from harness.judges import Case, Judge
from harness.judges.parsing import explain_unread
from harness.records import Item, Probe, Sample
from harness.runner.judging import ORDERS
from harness.runner.schedule import together
from harness.runner.work import PendingJudging, Work
from harness.store.arrays import lacks_outputs
from harness.store.earlier import EarlierJudgings
from harness.store.judgings import Judging, TwoRuns
from harness.store.labels import Labels
from harness.store.tables import table_name
from harness.workflows.auditing.dry_run import Found, planned
from harness.workflows.auditing.request import (
    AuditData,
    AuditRequest,
    example_items,
    labels_of,
    probe_texts,
    random_labels,
)
from harness.workflows.context import Context
from harness.workflows.execute import execute
from harness.workflows.importing import import_pairs
from harness.workflows.judging import check_pairs, pending_judging
from harness.workflows.opening import judging_draft, locate


async def gather_tables(request: AuditRequest, paths: Sequence[str | Path]) -> AuditData:
    """Each table's recorded judgments are one judge's, named after its file."""
    matches = [import_pairs(request.imports, path) for path in paths]
    stems = [table_name(path) for path in paths]
    recorded = []
    for path, stem, match in zip(paths, stems, matches, strict=True):
        if match is not matches[0]:
            _check_same(paths[0], matches[0], path, match)
        if match.judging:
            recorded.append((stem if stems.count(stem) == 1 else str(path), match.judging))
        elif len(paths) > 1 and not match.given_labels:
            raise InputError(f"{path}: holds no judgments. Add a_first and b_first, or leave the file out.")
    files = list({file.path: file for match in matches for file in match.given_labels}.values())
    _check_labels_agree(files)
    return await _gather(request, replace(matches[0], given_labels=files), recorded, collected=False)


async def gather_verdict(request: AuditRequest, match: RunPair, entry_id: str) -> AuditData:
    recorded = [(match.judging.header.judge.name, match.judging)] if match.judging else []
    data = await _gather(request, match, recorded, collected=True)
    if any(case.label is None for case in data.cases) and not any(map(lacks_outputs, match.both)):
        data.queue = entry_id
    return data


async def _gather(
    request: AuditRequest, match: RunPair, recorded: Sequence[tuple[str, Judging]], *, collected: bool
) -> AuditData:
    context, judges = request.context, request.live_judges("pairwise")
    if not recorded and not judges:
        raise InputError(
            "There is no judge to audit. Add --judge JUDGE, or give each recorded judge a file of the pairs, with "
            "its picks in a_first and b_first (a, b or tie), or in preference (0 for a, 1 for b) if it saw one order."
        )
    labels = labels_of(request, match.both, match.given_labels, collected=collected)
    if not (cases := pair_cases(match.baseline, match.candidate, random_labels(labels.labels))):
        raise InputError("No item has a reply from both systems. Run them again first.")
    data = AuditData("pairs", cases, [match.baseline, match.candidate, *labels.files])
    probed = request.probed([case.id for case in cases])
    sources = [*(log.header.judge for _, log in recorded), *(judge.source for judge in judges)]
    examples = {each.identity: example_items(each, cases, match.both, paired=True) for each in sources}
    if request.is_dry_run:
        data.planned = [_planned(context, match, judge, cases, probed) for judge in judges]
        return data
    judgings = [pending_judging(context, match, judge) for judge in judges]
    # A verdict's own judge, if it is also given live, is audited once.
    recorded = [(name, log) for name, log in recorded if all(log.id != c.log.id for c in judgings)]
    live = [(judged.judge.source.name, judged.log) for judged in judgings]
    data.evidence += [log for _, log in recorded + live]
    if judgings:
        items = (match.candidate.prompt(case.id).item for case in cases)
        step = _Step(judgings, frozenset(probed))
        data.activities.append(await execute(context, items, len(cases), (), judgings, step=step))
    for number, (name, log) in enumerate(recorded + live):
        opinions = _opinions(request, name, log, cases, None if number < len(recorded) else probed)
        data.opinions_by_judge.append(opinions.without(examples[log.header.judge.identity]))
    return data


def _planned(
    context: Context, match: RunPair, judge: Judge, cases: Sequence[AuditCase], probed: Sequence[str]
) -> PlannedCalls:
    check_pairs(context, match, judge)
    header = locate(context, judging_draft(match.baseline.header, match.candidate.header, judge.source))
    path = context.logs.judging_path(header.id)
    log = context.logs.judging(path, match.both) if path.exists() else Judging(header)
    earlier = EarlierJudgings(context.logs, log, match.both)

    def asked() -> Iterator[tuple[Case, Found]]:
        for case in cases:
            item = match.candidate.prompt(case.id).item
            for (probe, samples), order in product(_shown(match.both, case.id, case.id in probed), ORDERS):
                key, shown = (case.id, 0, order, probe), samples if order == ORDERS[0] else samples[::-1]
                found: Found = "logged" if log.answered(*key) or earlier.judgment(*key) else "calls"
                yield Case(item, tuple(each.output or "" for each in shown), samples=shown), found

    return planned(context, judge, asked())


def _shown(runs: TwoRuns, id: str, is_probed: bool) -> list[tuple[Probe | None, tuple[Sample, Sample]]]:
    """An item's own pair, and those of its probes."""
    first, second = (run.sample(id, 0) for run in runs)
    assert first and second
    shown: list[tuple[Probe | None, tuple[Sample, Sample]]] = [(None, (first, second))]
    real = first if first.output else second
    for probe, texts in probe_texts(real.output or "").items() if is_probed else ():
        plain, altered = (real.model_copy(update={"output": text}) for text in texts)
        shown.append((probe, (plain, altered)))
    return shown


class _Step:
    """Each judge on one pair in both orders, and on its probes."""

    def __init__(self, judgings: Sequence[PendingJudging], probed: frozenset[str]) -> None:
        self._judgings, self._probed = judgings, probed

    async def __call__(self, work: Work, item: Item[Any]) -> None:
        runs = self._judgings[0].baseline, self._judgings[0].candidate
        shown = _shown(runs, item.id, item.id in self._probed)
        await together(
            [
                work.judge(judged, item, samples, order, probe)
                for probe, samples in shown
                for judged in self._judgings
                for order in ORDERS
            ]
        )


def _opinions(
    request: AuditRequest, name: str, log: Judging, cases: Sequence[AuditCase], probed: Sequence[str] | None
) -> Opinions:
    """`probed` is None for a judge that was not asked."""
    source = log.header.judge
    return Opinions(
        name,
        pair_judged_cases(cases, log),
        {probe: [pair_probe(log, id, probe) for id in probed] for probe in get_args(Probe) if probed},
        spending(log.tally, source, request.context.limits.prices) if source.models else None,
        source.simulated,
        _unread(log) if source.models else "",
        source.identity,
        is_recorded=source.is_recorded,
        is_live=probed is not None,
    )


def _unread(log: Judging) -> str:
    judgments = (judgment for orders in log.pairs.values() for judgment in orders.values())
    first = next((judgment for judgment in judgments if judgment.status == "unreadable"), None)
    return explain_unread(log.judgment(first).text, paired=True) if first else ""


def _check_same(first_path: str | Path, first: RunPair, path: str | Path, other: RunPair) -> None:
    for id in first.baseline.items.ids.joined(other.baseline.items.ids).names:
        if _pair(first, id) != _pair(other, id):
            raise InputError(
                f'{path}: pair "{id}" is not the same as in {first_path}, or only one of them has it. '
                "Judges are compared on the same pairs, so audit these files one at a time."
            )


def _pair(match: RunPair, id: str) -> tuple[object, ...] | None:
    if id not in match.baseline.items:
        return None
    return match.baseline.items[id].question, match.baseline.output(id, 0), match.candidate.output(id, 0)


def _check_labels_agree(files: Sequence[Labels]) -> None:
    seen: dict[str, float | None] = {}
    for label in (label for file in files for label in file.current()):
        if seen.setdefault(label.item, label.value) != label.value:
            raise InputError(f'The files give pair "{label.item}" different human labels. Keep one of them.')
