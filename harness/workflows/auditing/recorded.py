"""What an audit in the ledger saw, read back from its evidence with no call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import AuditCase, JudgedCase, truth_of
from harness.analysis.audit.reading import (
    pair_cases,
    pair_judged_cases,
    sample_cases,
    sample_judged_cases,
)
from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.compare.labels import Given, mean_labels
from harness.errors import InputError, unknown
from harness.records import JudgingHeader, Source
from harness.store.binding import LabelFinder
from harness.store.earlier import REGRADED_FROM
from harness.store.evidence import CitedFile
from harness.store.folder import Logs
from harness.store.judgings import Judging
from harness.store.ledger import Entry
from harness.store.listed import PROBES_TASK
from harness.store.log import read_header
from harness.store.runs import Run
from harness.workflows.auditing.samples import GRADES_TASK
from harness.workflows.entries import cited_path
from harness.workflows.importing import recorded_judge


@dataclass(frozen=True)
class RecordedJudge:
    name: str
    judging: Judging | None
    """On pairs."""
    graded: Sequence[Run]
    """On samples: its grades, in a run for each of the audit's runs."""
    judged_cases: Sequence[JudgedCase]
    """Those that count in its figures, the ones kept aside among them. Its examples are not."""

    @property
    def readable(self) -> list[JudgedCase]:
        """All that a list or a trace may show."""
        return [each for each in self.judged_cases if not each.case.is_aside]


@dataclass(frozen=True)
class RecordedAudit:
    kind: Literal["pairs", "samples"]
    runs: Sequence[Run]
    """The baseline and the candidate, or a run for each system. A case is the first sample of its item."""
    judges: Sequence[RecordedJudge]
    default: str

    def judge(self, name: str | None = None) -> RecordedJudge:
        """By its name, or by its number from 1. With neither, the judge that the audit chose."""
        by_name = {judge.name: judge for judge in self.judges}
        by_number = {str(number): judge for number, judge in enumerate(self.judges, 1)}
        if found := (by_number | by_name).get(name or self.default):
            return found
        raise InputError(unknown("judge", str(name), by_name))


def recorded_audit(logs: Logs, entry: Entry) -> RecordedAudit:
    if entry.kind != "audit":
        raise InputError(f"Entry {entry.id} is no audit. `harness ledger` lists them all.")
    audit = Audit.model_validate(entry.result)
    files = [each for each in entry.evidence if not each.path.startswith("labels/")]
    for each in files:
        cited_path(logs, entry, each)
    read = _pairs if audit.kind == "pairs" else _samples
    runs, judges = read(logs, entry, audit, files)
    if entry.label_marks is None and not all(map(_has_its_figures, judges, audit.judges)):
        raise _incomplete(entry)
    judges = [
        replace(
            found, judged_cases=[each for each in found.judged_cases if each.case.id not in judge.examples]
        )
        for found, judge in zip(judges, audit.judges, strict=True)
    ]
    return RecordedAudit(
        audit.kind, runs, judges, audit.chosen or audit.recommendation.best or judges[0].name
    )


def _pairs(
    logs: Logs, entry: Entry, audit: Audit, files: Sequence[CitedFile]
) -> tuple[Sequence[Run], list[RecordedJudge]]:
    headers = [(each, read_header(logs.root / each.path)[0]) for each in files]
    sides = [Run.open(logs.root / e.path, e.bytes) for e, h in headers if not isinstance(h, JudgingHeader)]
    runs = sides[0], sides[-1]
    judgings = [
        logs.judging(logs.root / e.path, runs, e.bytes) for e, h in headers if isinstance(h, JudgingHeader)
    ]
    cases = _labelled(pair_cases(*runs, _old_labels(logs, entry, runs)), entry)
    judges = []
    for index, judge in enumerate(audit.judges):
        own = [each for each in judgings if each.header.judge.identity == judge.identity]
        # The first release kept no identities, but it listed the judgings in the judges' order.
        if not (own := own or (judgings[index:] if len(judgings) == len(audit.judges) else [])):
            raise _incomplete(entry)
        judges.append(RecordedJudge(judge.name, own[0], (), pair_judged_cases(cases, own[0])))
    return runs, judges


def _samples(
    logs: Logs, entry: Entry, audit: Audit, files: Sequence[CitedFile]
) -> tuple[Sequence[Run], list[RecordedJudge]]:
    opened = (Run.open(logs.root / each.path, each.bytes) for each in files)
    by_id = {run.id: run for run in opened if run.header.task.name != PROBES_TASK}

    def source(run: Run) -> Run:
        return by_id.get(run.header.task.definition.get(REGRADED_FROM, [""])[0], run)

    graded = []
    for judge in audit.judges:
        own = [run for run in by_id.values() if _is(judge, _grader(run))]
        # A verdict's judge that was also given live graded copies of the verdict's runs.
        copied = [source(run) for run in own if source(run) is not run]
        graded.append([run for run in own if run not in copied])
    if len({len(own) for own in graded}) > 1 or not graded[0]:
        raise _incomplete(entry)
    # An earlier release tied a table's labels to copies of its replies that had no grades, and listed those first.
    is_old = entry.label_marks is None
    runs = list(by_id.values())[: len(graded[0])] if is_old else list(map(source, graded[0]))
    cases = _labelled(sample_cases(runs, _old_labels(logs, entry, runs)), entry)
    return runs, [
        RecordedJudge(judge.name, None, own, sample_judged_cases(cases, own))
        for judge, own in zip(audit.judges, graded, strict=True)
    ]


def _grader(run: Run) -> Source | None:
    _, is_recorded, column = run.header.task.name.partition(GRADES_TASK)
    return run.header.judge or (recorded_judge([column]) if is_recorded else None)


def _is(judge: JudgeAudit, source: Source | None) -> bool:
    return source is not None and (
        source.identity == judge.identity if judge.identity else source.name == judge.name
    )


def _labelled(cases: Sequence[AuditCase], entry: Entry) -> Sequence[AuditCase]:
    """With the labels that the entry holds, whatever has been labelled or taken back since."""
    if entry.label_marks is None:
        return cases
    labels = (entry.label_marks.get(case.mark) for case in cases)
    return [
        replace(case, label=label, truth=truth_of(label, paired=entry.result["kind"] == "pairs"))
        for case, label in zip(cases, labels, strict=True)
    ]


def _old_labels(logs: Logs, entry: Entry, runs: Sequence[Run]) -> Given:
    """For an entry that holds no labels of its own: those in its evidence that are no newer than it."""
    if entry.label_marks is not None:
        return {}
    names = [(logs.root / e.path).stem.split("-") for e in entry.evidence if e.path.startswith("labels/")]
    given = [logs.labels(*name) for name in names if name[0] == "given"]
    if len(given) < len(names):
        labels = LabelFinder(logs, (runs[0], runs[-1]), given).find().labels
    else:
        labels = [label for file in given for label in file.current()]
    return mean_labels(x for x in labels if x.random and not x.measure and x.created <= entry.created)


def _has_its_figures(found: RecordedJudge, judge: JudgeAudit) -> bool:
    labelled = [each for each in found.judged_cases if each.case.truth is not None]
    counts = accuracy.matrix(labelled, bool(judge.pairs)).counts if labelled else None
    return counts == (judge.confusion and judge.confusion.counts)


def _incomplete(entry: Entry) -> InputError:
    return InputError(
        f"The logs and labels here no longer give the figures of audit {entry.id}, so its cases cannot be listed. "
        "Repeat the audit."
    )
