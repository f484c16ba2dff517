"""The `harness` command. Each file here is one command, and holds no logic.

A command imports its workflow only when it runs, which keeps `--help` and shell completion fast.
"""

import click

from harness.cli import (
    agree,
    audit,
    compare,
    completion,
    demo,
    diagnose,
    export,
    history,
    import_,
    init,
    label,
    ledger,
    list_,
    plan,
    report,
    run,
    schema,
    score,
    show,
    view,
)
from harness.cli.program import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fair-harness")
def main() -> None:
    """Is the candidate really better than the baseline? Start with: harness demo"""


_WORK = demo, init, run, score, compare, label, audit, agree, plan, diagnose
_RECORDS = ledger, list_, history, show, view, report, import_, export
for _module in (*_WORK, *_RECORDS, schema, completion):
    main.add_command(_module.command)
