"""`harness ledger verify`: is the ledger, and the data behind it, as it was written?

It cannot see the removal of the newest entries, an edit with every later hash recomputed, lines added to a file, a
change to a log that is unchecked, attempts made with another logs folder, or a wrong clock.
"""

from collections import defaultdict
from typing import Unpack

from harness.api.arguments import uses
from harness.errors import InputError
from harness.store.evidence import CitedFile, examine
from harness.workflows.context import Context, Options
from harness.workflows.results import Remark, Verification

_WORDS = {
    "changed": "has changed since it was recorded",
    "truncated": "is shorter than when it was recorded",
    "absent": "is not here",
    "other": "is another log of the same command, started elsewhere or at another time",
}


@uses()
def verify(**options: Unpack[Options]) -> Verification:
    """Check every entry's hash and parents, and every log and label file that the entries rest on.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> _ = harness.run(task, ["mock:seed=1", "mock:seed=2"])
    >>> harness.verify().sound
    True
    """
    logs = Context(options).logs
    ledger = logs.ledger
    if not ledger.path.is_file():
        raise InputError(f"There is no ledger at {ledger.path}. Name the folder that holds it with --logs.")
    entries, faults = ledger.read()
    problems = [Remark(code=fault.code, message=fault.message) for fault in (*faults, *ledger.gaps(entries))]
    citing: defaultdict[CitedFile, list[str]] = defaultdict(list)
    for entry in entries:
        for evidence in entry.evidence:
            citing[evidence].append(entry.id)
    amiss: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for evidence, ids in citing.items():
        if (state := examine(logs.root / evidence.path, evidence)) != "intact":
            amiss[evidence.path, state] += ids
    unchecked: list[Remark] = []
    for (path, code), ids in amiss.items():
        remark = Remark(code=code, message=f"{logs.root / path} {_WORDS[code]}.", entries=ids)
        (unchecked if code in ("absent", "other") else problems).append(remark)
    return Verification(
        sound=not problems,
        entries=len(entries),
        files=len({evidence.path for evidence in citing} - {path for path, _ in amiss}),
        problems=problems,
        unchecked=unchecked,
        heads=ledger.heads(),
    )
