"""Deciding a recorded verdict again, with the labels given since."""

import logging
from typing import Unpack

from harness.analysis.compare.result import Activity, Comparison
from harness.analysis.compare.succession import last_correction
from harness.records import FORMAT
from harness.store.folder import Logs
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
        return result.model_copy(update={"entry": logs.ledger.append(new).id}).kept_in(logs.root)
