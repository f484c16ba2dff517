from typing import Any

import click

from harness.cli import options
from harness.cli.program import finish, working


@click.command("run")
@click.argument("task", nargs=-1, required=True)
@click.option(
    "-m", "--model", "models", multiple=True, metavar="MODEL", help="A system. The first is the baseline."
)
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    metavar="TEXT|FILE",
    help="A prompt template. Give two to compare them.",
)
@click.option(
    "--system-prompt",
    "system_prompts",
    multiple=True,
    metavar="TEXT|FILE",
    help="The same, for the system message.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=options.assignments,
    help="A model setting, such as temperature=0.",
)
@click.option("--scorer", metavar="SCORER", help="Grades by rule.  [default: by each item's target]")
@click.option(
    "--judge", multiple=True, metavar="JUDGE", help="Grades by opinion: a judge's name, or any MODEL."
)
@options.measure
@click.option("--samples", type=int, help="Samples for each item.  [default: 1]")
@click.option("--limit", type=int, help="Use only the first N items.")
@click.option("--data", metavar="FILE", help="A table that replaces the task's items.")
@click.option(
    "--examples", metavar="FILE", help="A table of questions with answers, to show before each question."
)
@click.option("--shots", type=int, metavar="N", help="Show the first N of those examples.  [default: all]")
@click.option("--shuffle", type=int, metavar="SEED", help="Put each item's choices in another order.")
@click.option("--stop-early", is_flag=True, help="Stop once the verdict between two systems is certain.")
@click.option("--dry-run", is_flag=True, help="Show the first prompt and the number of calls, and make none.")
@options.recheck
@options.allow_code
@options.deciding
@options.calling
@options.reading
@options.common
def command(as_json: bool, **arguments: Any) -> None:
    """Run systems on a task, and compare them.

    TASK is a table of items, a .yaml or .py file, a name in tasks/, a built-in (gsm8k, humaneval), or an
    Inspect task. Several make a suite, with one gate.

    \b
    MODEL is one of:
      PROVIDER/NAME                    any Inspect provider
      NAME@http://127.0.0.1:8000/v1    an OpenAI-compatible endpoint
      replay:FILE                      recorded replies
      py:module:function               your own application
      mock:accuracy=0.85,seed=1        a simulation

    The same command resumes, and tries its failures again.
    """
    from harness.api.run import run

    with working():
        result = run(**arguments)
    finish(result, as_json)
