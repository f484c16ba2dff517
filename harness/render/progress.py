"""Progress on standard error: a bar on a terminal, and otherwise a plain line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Report = Callable[[int, int, int], None]


@contextmanager
def progress_bar() -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield _throttled(_line, 15)
        return
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("items{task.description}"), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None, visible=False)

        def draw(done: int, total: int, failed: int) -> None:
            bar.update(task, completed=done, total=total, description=_failed(failed), visible=True)

        yield _throttled(draw, 0.1)


def _line(done: int, total: int, failed: int) -> None:
    print(f"{done:,}/{total:,} items{_failed(failed)}", file=sys.stderr)


def _failed(calls: int) -> str:
    return f", {calls:,} calls failed" if calls else ""


def _throttled(report: Report, seconds: float) -> Report:
    due = time.monotonic() + seconds

    def throttled(done: int, total: int, failed: int) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + seconds
            report(done, total, failed)

    return throttled
