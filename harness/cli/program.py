"""What surrounds every command: notices, errors, output and the exit status."""

import gc
import json
import logging
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.process import INTERRUPTED, json_stream, printing, prompt_interrupts, say_interrupted
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.analysis.result import Result

GATE_STATUS = {"passed": 0, "refused": 1, "undecided": 4}
BAD_INPUT, FAILED_CALLS = 2, 3

_LONGEST_WORD = 1000
_COMMAND = re.compile(r"(?<=`)harness [^`]+(?=`)|(?<=: )harness .+$")
"""One that a notice names, or ends with."""
# At Python's default, a fifth of a provider call's CPU goes to collections that walk Inspect and the SDKs.
_OBJECTS_A_COLLECTION = 30_000


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        for command in (cmd, *getattr(cmd, "commands", {}).values()):
            for param in command.params:
                if param.metavar in ("FILE", "PATH") or isinstance(param, click.Argument):
                    param.callback = _refuse_empty
        super().add_command(cmd, name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = shlex.join(["harness", *args])
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _say_if_repeated(ctx, command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        logger, handler = logging.getLogger("harness"), _Notices()
        logger.addHandler(handler)
        logger.propagate = False
        try:
            return super().invoke(ctx)
        except HarnessError as error:
            _say(f"Error: {error}")
            ctx.exit(BAD_INPUT)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = error.filename or "the system refused"
            _say(f"Error: {place}: {error.strerror or error}. Mend that, and repeat the command.")
            ctx.exit(BAD_INPUT)
        except MemoryError:
            _say("Error: out of memory. What is done is kept. Use a smaller file, or allow more memory.")
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            say_interrupted(ctx)
            ctx.exit(INTERRUPTED)
        finally:
            logger.removeHandler(handler)
            logger.propagate = True


def _say_if_repeated(ctx: click.Context, command: click.Command, args: list[str]) -> None:
    """Click keeps only the last value of a flag that takes one."""
    parser = command.make_parser(click.Context(command, ctx, resilient_parsing=True))
    _, rest, given = parser.parse_args(list(args))
    for param, times in Counter(given).items():
        if times > 1 and isinstance(param, click.Option) and not (param.multiple or param.is_flag):
            several = param.name == "scorer" and any(each.name == "measures" for each in command.params)
            remedy = " To grade by several, use --measure NAME=SCORER." if several else ""
            _say(f"{param.opts[0]} is given {times} times, and only the last counts.{remedy}")
    if rest and (subcommand := getattr(command, "commands", {}).get(rest[0])):
        _say_if_repeated(ctx, subcommand, rest[1:])


def _refuse_empty(ctx: click.Context, param: click.Parameter, value: Any) -> Any:
    """An unset shell variable must not pass for the default, or for the current folder."""
    if "" in (value if isinstance(value, tuple) else [value]):
        raise click.BadParameter("it is empty. Give a name, or leave it out.")
    return value


class _Notices(logging.Handler):
    """Says each notice once, though a file may be read more often."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            _say(message)


def _logs_folder() -> Path:
    from harness.store.folder import Logs

    ctx = click.get_current_context(silent=True)
    return Path((ctx and ctx.meta.get("logs")) or Logs.default())


def _say(message: str) -> None:
    from harness.analysis.commands import with_logs
    from harness.render.blocks import clip, visible

    message = _COMMAND.sub(lambda command: with_logs(command[0], _logs_folder()), message)
    short = re.sub(r"\S+", lambda word: clip(word[0], _LONGEST_WORD), message)
    with printing(sys.stderr):
        print(visible(short), file=sys.stderr)


@cache
def _freeze_imports() -> None:
    """Spare the collector our modules, which it takes a fifth of a short command to take apart at exit.

    Only once, before any of the user's code is loaded: its open files must still be closed at exit.
    """
    gc.freeze()


@contextmanager
def working() -> Iterator[None]:
    """Tell the workflows which command this is, and show their progress on standard error."""
    from harness.render.progress import progress_bar
    from harness.workflows.context import INVOCATION, Invocation

    _freeze_imports()
    with prompt_interrupts(), progress_bar() as progress:
        token = INVOCATION.set(Invocation(click.get_current_context().meta["command"], progress))
        try:
            yield
        finally:
            INVOCATION.reset(token)


def output(result: "Result", as_json: bool) -> None:
    _freeze_imports()
    result.kept_in(logs := _logs_folder())
    if as_json:
        with printing(json_stream()):
            print(json.dumps(result.to_dict(), indent=2, allow_nan=False), file=json_stream(), flush=True)
    else:
        from harness.render import present, terminal
        from harness.render.blocks import for_folder

        with printing(sys.stdout):
            terminal.write(for_folder(present(result), logs))


def finish(result: "Result", as_json: bool) -> None:
    """Print a new result, and exit as its gate or its failed calls demand."""
    output(result, as_json)
    gate = getattr(result, "gate", None)
    activity = getattr(result, "activity", None)
    if gate:
        sys.exit(GATE_STATUS[gate.outcome])
    if activity and (activity.failed or activity.stopped == "budget"):
        sys.exit(FAILED_CALLS)
