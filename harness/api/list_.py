"""`harness list`: every run in the logs folder."""

import logging
from typing import Unpack

from harness.errors import HarnessError
from harness.workflows.context import Context, Options
from harness.workflows.results import RunList
from harness.workflows.summaries import listed_summary


def list_runs(**options: Unpack[Options]) -> RunList:
    context = Context(options)
    found = []
    for path in context.logs.run_paths():
        try:
            found.append(listed_summary(context, path))
        except HarnessError as error:
            logging.getLogger("harness").warning("%s", error)
    return RunList(runs=sorted(filter(None, found), key=lambda run: run.created))
