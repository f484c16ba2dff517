"""Keeping hold of the process while users' code runs in it: its standard output, and Ctrl-C."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from typing import TextIO

import click

INTERRUPTED = 130

_PATIENCE_SECONDS = 1.5
_SHOW_CURSOR = "\x1b[?25h"
_ON_INTERRUPT = "Interrupted. What is done is kept, and the same command goes on from there."


def reserve_stdout(ctx: click.Context, param: click.Parameter, as_json: bool) -> bool:
    """Under --json, whatever else is printed goes to standard error."""
    if as_json and not ctx.resilient_parsing:
        ctx.meta["stdout"] = _take_stdout() if sys.stdout is sys.__stdout__ else sys.stdout
        ctx.find_root().with_resource(redirect_stdout(sys.stderr))
    return as_json


@cache
def _take_stdout() -> TextIO:
    # For good, and by descriptor: child processes print too, and so may an abandoned thread at exit.
    taken = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return taken


def json_stream() -> TextIO:
    return click.get_current_context().meta.get("stdout") or sys.stdout


@contextmanager
def printing(stream: TextIO) -> Iterator[None]:
    """A reader that has left, as `head` does, neither stops the work nor changes the exit status."""
    try:
        yield
    except BrokenPipeError:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def say_interrupted(ctx: click.Context) -> None:
    if not ctx.meta.get("interrupted"):
        ctx.meta["interrupted"] = True
        print(_ON_INTERRUPT, file=sys.stderr, flush=True)


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """Have Ctrl-C stop the work in good order, or else by force: the logs are safe from a kill."""
    from harness.workflows.blocking import cancel_workflow

    ctx, interrupted = click.get_current_context(), threading.Event()

    def force() -> None:
        print(_SHOW_CURSOR * sys.stderr.isatty(), end="", file=sys.stderr, flush=True)
        say_interrupted(ctx)
        os._exit(INTERRUPTED)

    def interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        timer = threading.Timer(_PATIENCE_SECONDS, force)
        timer.daemon = True
        timer.start()
        if not cancel_workflow():
            raise KeyboardInterrupt

    ours = threading.current_thread() is threading.main_thread()
    if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if interrupted.is_set():
            raise KeyboardInterrupt
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
