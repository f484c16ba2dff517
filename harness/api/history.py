"""`harness history`: a task's measures by commit."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from harness.analysis.history.follow import follow
from harness.analysis.history.graders import Graders
from harness.analysis.history.result import History
from harness.analysis.history.series import UsedRun, split
from harness.api.arguments import uses
from harness.errors import HarnessError, InputError, unknown
from harness.records import RunHeader
from harness.store.earlier import REGRADED_FROM
from harness.store.log import files_read
from harness.store.runs import Run
from harness.store.tables import is_table, table_name
from harness.store.uses import DIRTY, Use, Uses
from harness.tasks.builtin import BENCHMARKS
from harness.tasks.loading import load_task, names_task
from harness.tasks.task import Task
from harness.workflows.commits import subjects
from harness.workflows.context import Context, Options


@uses("level", "missing", "length", "formatting", "prices")
def history(task: str | Path | Task | None = None, **options: Unpack[Options]) -> History:
    """Each system's measures by commit, with the changes that are more than chance. Without a task, of every task.

    >>> import harness
    >>> sums = harness.Task(name="sums", items=[harness.Item(input=f"{n} + 1?", target=n + 1) for n in range(200)])
    >>> for accuracy in (0.9, 0.5):
    ...     _ = harness.run(sums, f"mock:accuracy={accuracy}")
    >>> [change.verdict for change in harness.history("sums").changes]
    ['worse']
    """
    context = Context(options)
    paths = defaultdict(list)
    for path, header in reversed(context.logs.headers("runs", RunHeader)):
        paths[header.task.name].append(path)
    names = list(paths)
    if task is not None:
        name, defined = _find(context, task, paths)
        names = [name]
        if defined:
            length, formatting = options.get("length"), options.get("formatting")
            own: Options = {
                "length": length or defined.length,
                "formatting": formatting or defined.formatting,
            }
            context = Context(options | own)
    asked, own_code = defaultdict(list), dict[str, str]()
    for use in Uses(context.logs.root).read():
        asked[use.run].append(use)
        own_code |= use.own_code
    series = []
    for name in names:
        runs = {run.id: run for run in _opened(paths[name])}
        copies = _copies(runs)
        entries = [UsedRun(runs[id], use) for id in copies for use in _uses_of(runs[id], asked[id])]
        known = subjects((entry.use.commit or "").removesuffix(DIRTY) for entry in entries)
        graders = Graders({id: files_read(run.path)["grader"] for id, run in runs.items()}, own_code)
        series += [
            follow(
                _graded_as_latest(own, copies, graders), context.rule, context.limits.prices, graders, known
            )
            for own in split(_in_order(entries, list(known)))
        ]
    return History(series=series, level=context.rule.level)


def _find(context: Context, given: str | Path | Task, known: Collection[str]) -> tuple[str, Task | None]:
    """The name of a task that has runs, and its definition if that was given or is in a file."""
    task, name = None, given.name if isinstance(given, Task) else str(given)
    if isinstance(given, Task):
        task = given
    elif name not in known and is_table(name):
        name = table_name(name)
    elif name not in known and name not in BENCHMARKS and names_task(name):
        name = (task := load_task(given, context.table)).name
    elif name not in known and Path(name).stem in known:
        name = Path(name).stem
    if not known:
        raise InputError(
            f'{context.logs.root} has no runs of "{name}" or any other task. Run it, or give --logs.'
        )
    if name not in known:
        raise InputError(f"{unknown('task', name, known)} Only these have runs in {context.logs.root}.")
    return name, task


def _opened(paths: Sequence[Path]) -> Iterator[Run]:
    for path in paths:
        try:
            yield Run.open(path)
        except HarnessError as error:
            logging.getLogger("harness").warning("%s", error)


def _copies(runs: Mapping[str, Run]) -> dict[str, list[Run]]:
    """For each run that asked a system, its regraded copies."""

    def original(id: str, seen: tuple[str, ...] = ()) -> str:
        source = runs[id].header.task.definition.get(REGRADED_FROM, [None])[0]
        return original(source, (*seen, id)) if source in runs and source not in seen else id

    found: dict[str, list[Run]] = defaultdict(list)
    for id, run in runs.items():
        found[original(id)] += [run] * (original(id) != id)
    return found


def _uses_of(run: Run, recorded: Sequence[Use]) -> list[Use]:
    """Uses that are older than the log are of another with its id, which was deleted."""
    own = [use for use in recorded if use.created >= run.header.created]
    # With no record of its command, it counts as made beside the runs that were begun in the same second.
    created = run.header.created
    first = Use(run=run.id, commit=run.header.commit, created=created, command=created[:19])
    return own if any(not use.reused for use in own) else [first, *own]


def _in_order(entries: Sequence[UsedRun], commits: Sequence[str]) -> list[UsedRun]:
    """That of the commits, so that an old one may be run late. If git lacks any of them, that of the runs."""
    places = {commit: number for number, commit in enumerate(commits)}
    own = {entry: places.get((entry.use.commit or "").removesuffix(DIRTY)) for entry in entries}
    by_time = sorted(entries, key=lambda entry: entry.use.created)
    return by_time if None in own.values() else sorted(by_time, key=lambda entry: own[entry] or 0)


def _graded_as_latest(
    entries: Sequence[UsedRun], copies: Mapping[str, Sequence[Run]], graders: Graders
) -> list[UsedRun]:
    """A regraded copy takes a run's place if it has more of the latest run's graders, or further measures."""

    def gradings(run: Run) -> set[tuple[str, str]]:
        return {(name, graders.of(run, name)) for name in run.measures}

    wanted = gradings(entries[-1].run)

    def fit(run: Run) -> tuple[int, int]:
        return len(gradings(run) & wanted), len(run.measures)

    return [
        UsedRun(max([entry.run, *reversed(copies[entry.run.id])], key=fit), entry.use) for entry in entries
    ]
