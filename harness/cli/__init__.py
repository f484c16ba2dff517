"""The `harness` command. Each file here is one command, and holds no logic.

A command imports its workflow only when it runs, which keeps `--help` and shell completion fast.
"""

import click

from harness.cli import compare, demo, export, import_, init, ledger, list_, run, score, show
from harness.cli.program import Program


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="fair-harness")
def main() -> None:
    """Is the candidate really better than the baseline? Start with: harness demo"""


for _module in (demo, init, run, score, compare, ledger, list_, show, import_, export):
    main.add_command(_module.command)
