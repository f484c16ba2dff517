"""`harness report`: recorded results as one HTML or Markdown file, or a leaderboard as LaTeX."""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack, cast

from harness.analysis.gate.suite import Suite
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.result import Remedy
from harness.analysis.units import count, one
from harness.api.arguments import DECIDING, READING, RULING, Named, entries_or_runs, uses
from harness.api.compare import compare
from harness.errors import HarnessError, InputError
from harness.render import account, html, latex, markdown, svg
from harness.render.blocks import Paragraph, Part, for_folder
from harness.render.parts import chapter, plot_files, run_part
from harness.render.rows import examples
from harness.store.ledger import Entry
from harness.workflows.context import Context, Options
from harness.workflows.entries import find_entry, recorded_comparison, recorded_result
from harness.workflows.importing import resolve_run
from harness.workflows.lists.runs import RunItems
from harness.workflows.lists.verdicts import VerdictItems
from harness.workflows.results import Runs, Written

_FORMATS = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex"}
_MAKE_ONE = "Make one by giving `harness compare` three or more systems."
_RULE_OPTIONS = (*RULING, "gate")


@uses(*DECIDING, *READING, "prices")
def report(
    *names: Named,
    out: str | Path = "report.html",
    plots: str | Path | None = None,
    whole_ledger: bool = False,
    **options: Unpack[Options],
) -> Written:
    """Write ledger entries or runs to `out`, an .html or .md file. With no names, the latest verdict.

    Two runs stand for their latest verdict; they are compared if they have none. `plots` is a folder in
    which each plot is also saved as SVG. A .tex file holds a leaderboard's table, by default the latest.

    >>> import harness
    >>> task = harness.Task(items=[{"input": f"{n} + {n}?", "target": 2 * n} for n in range(50)])
    >>> harness.report(harness.run(task, ["mock:seed=1", "mock:seed=2"]), out="report.md").files
    ['report.md']
    """
    file = Path(out)
    if file.suffix.lower() not in _FORMATS:
        raise InputError(
            f"{out}: cannot write this kind of report. End the name in .html or .md, or for a leaderboard in .tex."
        )
    if names and whole_ledger:
        raise InputError("Give either names or --all, not both.")
    context = Context(options)
    if _FORMATS[file.suffix.lower()] == "latex":
        if plots:
            raise InputError(
                "A LaTeX table has no plots. Leave out --plots, or write an .html or .md report."
            )
        boards = _leaderboards(context, entries_or_runs(*names), whole_ledger, options)
        _write(file, "\n".join(map(latex.table, boards)))
        return Written(files=[str(file)])
    decided = [each.suite or each.floors or each if isinstance(each, Runs) else each for each in names]
    parts = list(
        _named(context, entries_or_runs(*decided), options) if names else _recorded(context, whole_ledger)
    )
    if names in ((), ("latest",)) and not whole_ledger:
        parts[0] = _dated(context, parts[0])
    parts = [replace(part, blocks=for_folder(part.blocks, context.logs.root)) for part in parts]
    saved = {Path(plots, name): f for part in parts for name, f in plot_files(part).items()} if plots else {}
    if _FORMATS[file.suffix.lower()] == "html":
        text = html.document(parts)
    else:
        images = {id(f): Path(os.path.relpath(path, file.parent)).as_posix() for path, f in saved.items()}
        text = markdown.document(parts, images)
    _write(file, text)
    for path, figure in saved.items():
        _write(path, svg.as_file(figure))
    step = None if names or whole_ledger else _after_the_latest(context, file)
    return Written(files=[str(path) for path in (file, *saved)], remedy=step)


def _dated(context: Context, part: Part) -> Part:
    """A run that its budget stopped records nothing, and the result before it must not pass for its own."""
    if (run := context.logs.latest_run()) in (None, part.id):
        return part
    older = Paragraph(f"This is an OLDER result. Run {run} came after it, and recorded none.")
    return replace(part, blocks=[older, *part.blocks])


def _after_the_latest(context: Context, file: Path) -> Remedy | None:
    """What a report of the latest verdict leaves out."""
    if run := context.logs.latest_run():
        message, name = f"That verdict is older than run {run}. For the run", run
    elif len(context.logs.ledger.entries()) > 1:
        message, name = "That is the latest verdict. For every entry", "--all"
    else:
        return None
    out = file.with_stem(f"{file.stem}-{name.lstrip('-')}")
    return Remedy(
        action="report", message=message, command=shlex.join(["harness", "report", name, "--out", str(out)])
    )


def _chapter(context: Context, entry: Entry) -> Part:
    # Git keeps the ledger but not the runs, so a fresh clone must still get its report.
    try:
        items: VerdictItems | str | None = (
            VerdictItems(context.logs, entry) if entry.kind == "verdict" else None
        )
    except HarnessError as error:
        items = str(error)
    return chapter(entry, context.logs.ledger.entries(), items)


def _recorded(context: Context, whole_ledger: bool) -> Iterator[Part]:
    if not (entries := context.logs.ledger.entries()):
        raise InputError(
            f"{context.logs.root} has no verdict yet. Name a run, or make a verdict with `harness compare`."
        )
    latest = ([entry for entry in entries if entry.kind in ("verdict", "gate", "suite")] or entries)[-1:]
    return (_chapter(context, entry) for entry in (entries if whole_ledger else _with_tasks(context, latest)))


def _with_tasks(context: Context, entries: Iterable[Entry]) -> Iterator[Entry]:
    """A suite is followed by the result of each of its tasks, which holds the measures."""
    for entry in entries:
        yield entry
        if isinstance(result := recorded_result(entry), Suite):
            yield from (context.logs.ledger.find(row.entry) for row in result.tasks if row.entry)


def _named(context: Context, names: Sequence[str | Path], options: Options) -> Iterator[Part]:
    entries = {name: find_entry(context.logs, name) for name in names}
    others = [name for name in names if entries[name] is None]
    runs = [resolve_run(context, name) for name in others]
    yield from (_chapter(context, entry) for entry in _with_tasks(context, filter(None, entries.values())))
    if len(runs) == 1:
        items = RunItems(context, runs[0])
        part = run_part(items)
        yield replace(part, blocks=[*part.blocks, *account.limits(items.summary), *examples(items.listing())])
    elif runs:
        entry = None if _is_ruled(options) else _latest_verdict(context, [run.id for run in runs])
        yield _chapter(context, entry or _compared(context, others, options))


def _is_ruled(options: Options) -> bool:
    return any(options.get(name) not in (None, ()) for name in _RULE_OPTIONS)


def _compared(context: Context, runs: Sequence[str | Path], options: Options) -> Entry:
    used = cast(Options, {k: v for k, v in options.items() if k in ("logs", "prices", *DECIDING, *READING)})
    return context.logs.ledger.find(str(compare(*runs, **used).entry))


def _leaderboards(
    context: Context, names: Sequence[str | Path], whole_ledger: bool, options: Options
) -> list[Leaderboard]:
    """Runs stand for their latest leaderboard, and are ranked if they have none."""
    recorded = [_board(entry) for entry in context.logs.ledger.entries() if entry.kind == "leaderboard"]
    if not (names or recorded):
        raise InputError(f"{context.logs.root} has no leaderboard yet. {_MAKE_ONE}")
    if not names:
        return recorded if whole_ledger else recorded[-1:]
    entries = {name: find_entry(context.logs, name) for name in names}
    boards = [_board(entry) for entry in entries.values() if entry]
    if not (others := [name for name in names if entries[name] is None]):
        return boards
    ids = {resolve_run(context, name).id for name in others}
    if len(others) < 3:
        raise InputError(
            f"A LaTeX table is of a leaderboard, and {count(len(others), 'run')} make none. {_MAKE_ONE}"
        )
    same = [board for board in recorded if {row.run for row in board.leaderboard} == ids]
    return [
        *boards,
        same[-1] if same and not _is_ruled(options) else _board(_compared(context, others, options)),
    ]


def _board(entry: Entry) -> Leaderboard:
    if not isinstance(result := recorded_result(entry), Leaderboard):
        raise InputError(
            f"A LaTeX table is of a leaderboard, and entry {entry.id} is {one(entry.kind)}. {_MAKE_ONE}"
        )
    return result


def _latest_verdict(context: Context, ids: Sequence[str]) -> Entry | None:
    for entry in reversed(context.logs.ledger.entries()):
        if entry.kind == "verdict":
            found = recorded_comparison(entry)
            if [found.baseline.run, found.candidate.run] == ids:
                return entry
    return None


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
