"""Deciding a recorded verdict again, with the labels given since."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.compare.succession import last_correction
from harness.errors import HarnessError
from harness.records import FORMAT
from harness.store.binding import LabelFinder
from harness.store.evidence import line_mark, line_marks
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.runs import Run
from harness.workflows.context import Context, Options
from harness.workflows.entries import draft, recorded_comparison
from harness.workflows.verdicts import recorded_runs, verdict


def settle(entry_id: str, **options: Unpack[Options]) -> Comparison:
    """Record the corrected verdict, which keeps the rule, gate, plan, prices, note and command of the one before.

    If nothing has changed since the entry or its last correction, that is returned and nothing is recorded.
    """
    logs = Logs(options.get("logs"))
    first = logs.ledger.find(entry_id)
    logs.prepare()
    with logs.ledger.lock:
        entries = logs.ledger.entries()
        entry = last_correction(first, entries)
        earlier = recorded_comparison(entry, entries)
        context = Context(
            options | {"gate": earlier.gate.kind if earlier.gate else None, "prices": earlier.prices}
        )
        context.rule = earlier.rule
        runs = recorded_runs(logs, entry, as_recorded=False).with_labels(logs)
        # What the first command knew of the replies is still true of them.
        cut_short = earlier.activity and earlier.activity.stopped == "budget"
        caveats = [reason for reason in earlier.reasons if reason.code == "reused"]
        activity = Activity(stopped="budget") if cut_short else None
        result = verdict(context, runs, activity, caveats, follows=earlier)
        new = draft(context, "verdict", entry.summary, result, runs.evidence)
        new = new.model_copy(update={"note": context.note or entry.note, "command": entry.command})
        if (entry.format, entry.note, set(entry.evidence)) == (FORMAT, new.note, set(new.evidence)):
            logging.getLogger("harness").warning("No label is new since entry %s, which stands.", entry.id)
            return earlier.kept_in(logs.root)
        return result.recorded_as(logs.ledger.append(new)).kept_in(logs.root)


def with_labels_since(logs: Logs, entry: Entry, result: Comparison, runs: Sequence[Run] = ()) -> Comparison:
    """A recorded verdict, with the count of labels that came after it, or from another clone.

    `runs` are its two, if they are open already. Without its logs, no label is known to be for its replies.
    """
    with suppress(HarnessError):
        if not result.superseded_by and (unseen := _not_in_evidence(logs, entry, _collected(logs))):
            found = LabelFinder(logs, runs or recorded_runs(logs, entry, as_recorded=False).both).find()
            since = sum(label.random and (label.rater, label.created) in unseen for label in found.labels)
            return result.model_copy(update={"labels_since": since})
    return result


def is_outdated(logs: Logs, entry: Entry) -> bool:
    """Whether a verdict lacks random labels that were collected for its runs. Quick enough for a whole ledger."""
    if entry.kind != "verdict":
        return False
    runs = [Path(each.path).stem for each in entry.evidence[:2]]
    names = {
        *runs,
        "-".join(runs),
        "-".join(reversed(runs)),
        *(Path(each.path).stem for each in entry.evidence),
    }
    own = [path for path in _collected(logs) if path.stem in names]
    if not _not_in_evidence(logs, entry, own):
        return False
    return with_labels_since(logs, entry, recorded_comparison(entry)).labels_since > 0


def _collected(logs: Logs) -> list[Path]:
    return [*logs.label_paths(), *logs.grade_paths()]


def _not_in_evidence(logs: Logs, entry: Entry, paths: Iterable[Path]) -> set[tuple[str, str]]:
    """The rater and the time of each label in these files that an entry does not cite."""
    cited = {logs.root / each.path: each for each in entry.evidence}
    unseen = set()
    for path in paths:
        own = cited.get(path)
        # An entry of format 1 cites only the start of a file.
        marks = set((own.lines or line_marks(path, own.bytes)).split()) if own else set()
        with suppress(HarnessError):
            lines = logs.labels(path.stem).lines()
            unseen |= {(label.rater, label.created) for line, label in lines if line_mark(line) not in marks}
    return unseen
