"""Which logs a list of runs shows."""

from contextlib import suppress
from pathlib import Path

from harness.errors import HarnessError
from harness.records import RunHeader
from harness.store.log import read_header

UNGRADED_TASK = "imported samples"
"""Of an audit's copy of a table's replies, which each judge grades into a run of its own."""
PROBES_TASK = "audit probes"
"""Of an audit's altered copies of replies."""


def is_listed(path: Path) -> bool:
    """False for a log that an audit keeps only for its judges. One that cannot be read is listed, with its fault."""
    with suppress(HarnessError, OSError):
        header = read_header(path)[0]
        if isinstance(header, RunHeader) and header.system.is_recorded:
            return header.task.name != PROBES_TASK and (
                header.task.name != UNGRADED_TASK or bool(header.judge)
            )
    return True
