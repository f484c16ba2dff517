"""What surrounds every command: notices, errors, output and the exit status."""

import json
import logging
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from harness.cli.process import INTERRUPTED, json_stream, prompt_interrupts, say_interrupted
from harness.errors import HarnessError

if TYPE_CHECKING:
    from harness.analysis.result import Result

GATE_STATUS = {"passed": 0, "refused": 1, "undecided": 4}
BAD_INPUT, FAILED_CALLS = 2, 3


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["command"] = shlex.join(["harness", *args])
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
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
            _say(f"Error: {error.filename or 'the system refused'}: {error.strerror or error}.")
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


class _Notices(logging.Handler):
    """Says each notice once, though a file may be read more often."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            _say(message)


def _say(message: str) -> None:
    from harness.render.blocks import visible

    print(visible(message), file=sys.stderr)


@contextmanager
def working() -> Iterator[None]:
    """Tell the workflows which command this is, and show their progress on standard error."""
    from harness.render.progress import progress_bar
    from harness.workflows.context import INVOCATION, Invocation

    with prompt_interrupts(), progress_bar() as progress:
        token = INVOCATION.set(Invocation(click.get_current_context().meta["command"], progress))
        try:
            yield
        finally:
            INVOCATION.reset(token)


def output(result: "Result", as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), file=json_stream(), flush=True)
    else:
        from harness.render import present, terminal

        terminal.write(present(result))


def finish(result: "Result", as_json: bool) -> None:
    """Print a new result, and exit as its gate or its failed calls demand."""
    output(result, as_json)
    gate = getattr(getattr(result, "comparison", None) or result, "gate", None)
    activity = getattr(result, "activity", None)
    if gate:
        sys.exit(GATE_STATUS[gate.outcome])
    if activity and (activity.failed or activity.stopped == "budget"):
        sys.exit(FAILED_CALLS)
