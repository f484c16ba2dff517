from typing import Any

import click

from harness.cli import options
from harness.cli.program import output, working


@click.command("import")
@click.argument("source")
@options.metric
@options.level
@options.reading
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Store a table of scores, production traces, or another tool's results, as runs.

    SOURCE may be chats in OpenAI's format, OpenTelemetry GenAI spans, an Inspect log, lm-evaluation-harness
    samples (or their results file or folder), promptfoo's output, or AlpacaEval's annotations. Where it holds
    several runs, SOURCE#NAME chooses one.
    """
    from harness.api.import_ import import_runs

    with working():
        result = import_runs(**arguments)
    output(result, as_json)
