"""How verdicts in the ledger stand to each other and to their plans."""

from collections.abc import Iterable

from harness.records import PRIMARY
from harness.store.ledger import Entry


def superseding(entries: Iterable[Entry]) -> dict[str, Entry]:
    """For each verdict that is superseded, by its id: the newest one on the same question.

    That is a correction of it, or a verdict on the same logs in the same direction, by the same metric, measure
    and judge. `entries` come oldest first.
    """
    groups: dict[str, str] = {}
    """For each entry's id and each question, the id of the first entry that asked it."""
    newest: dict[str, Entry] = {}
    verdicts = [entry for entry in entries if entry.kind == "verdict"]
    for entry in verdicts:
        question = _question(entry)
        group = groups.get(follows(entry) or "") or groups.get(question, entry.id)
        groups[entry.id] = groups[question] = group
        newest[group] = entry
    return {entry.id: later for entry in verdicts if (later := newest[groups[entry.id]]) is not entry}


def last_correction(entry: Entry, entries: Iterable[Entry]) -> Entry:
    """The newest of an entry, its corrections and theirs."""
    ids = {entry.id}
    for each in entries:
        if follows(each) in ids:
            ids.add((entry := each).id)
    return entry


def follows(entry: Entry) -> str | None:
    """The id of the verdict that this one corrects."""
    id = entry.result.get("follows")
    return id if entry.kind == "verdict" and isinstance(id, str) else None


def is_off_plan(entry: Entry) -> bool:
    """Whether a verdict departs from the plan that was registered for its items."""
    plan = entry.result.get("registration")
    return entry.kind == "verdict" and isinstance(plan, dict) and not plan.get("kept")


def _question(entry: Entry) -> str:
    result = entry.result
    try:
        runs = result["baseline"]["run"], result["candidate"]["run"]
        measure = result["rule"]["metric"], next(iter(result.get("measures") or [PRIMARY]))
    except (KeyError, TypeError):
        return entry.hash
    # The same command gives runs of the same ids on every machine, whatever their replies are.
    begun = [evidence.started for evidence in entry.evidence[:2]]
    return repr([runs, begun, measure, result.get("judges"), result.get("judging")])
