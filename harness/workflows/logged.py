"""A run, or a file of production traces, as the items for a new system and as its baseline.

Plain chats that are given only as a task are a table, whose closing turns are the targets. That is not so when they
are the baseline too, or are named by their run's id.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.analysis.pairs import RunPair
from harness.bridges.reading import read_traces
from harness.bridges.traces import Traces, as_run
from harness.errors import InputError
from harness.judges import load_judge
from harness.records import PRIMARY, Item, Prompt, Record, Sample
from harness.store.jsonl import is_log
from harness.store.runs import Run
from harness.store.tables import TableOptions, read_items, read_replies
from harness.tasks.items import Items
from harness.tasks.loading import load_task, names_task
from harness.tasks.task import JudgeSpec, Spec, System, Task
from harness.workflows.context import Context
from harness.workflows.importing import import_peer
from harness.workflows.opening import open_import

_REPLAY = "replay:"


def task_or_logged(
    context: Context,
    task: Any,
    options: TableOptions,
    data: str | Path | None,
    models: Sequence[Spec | System],
    *,
    scorer: Spec | None = None,
    judges: Sequence[JudgeSpec] = (),
    measures: Mapping[str, JudgeSpec] | None = None,
    variants: int = 1,
) -> tuple[Task, list[Spec | System]]:
    """The task, whose items may be those of a run or of traces, and the models, which may replay either.

    Each model makes `variants` systems. If there is one in all and the decision needs two, the log is the baseline.
    """
    source: Any = data or task
    is_replayed = any(_is_same_file(_replayed(model), source) for model in models)
    is_alone = len(models) * variants == 1 and not is_replayed
    run = _stored(context, str(source)) if isinstance(source, str | Path) else None
    if run is None and (traces := _traces(source, options)):
        lacks_baseline = is_alone and _needs_two(context, judges)
        wants_targets = bool(scorer or data or (measures and not judges))
        if lacks_baseline or not _is_table(source, options, traces, is_replayed, wants_targets):
            run = import_peer(context, as_run(Path(source), traces))
        elif traces.are_chats and (judges or measures):
            _tell(
                f"{source}: if those are logged replies, not right answers, put -m {_REPLAY}{source} first."
            )
    given = [_replaying(context, model, is_logged=run is not None) for model in models]
    if run is None:
        return load_task(task, options, data), given
    items = _questions(run)
    if data:
        loaded = load_task(task, options, items)
    else:
        # With no grader and no target, the replies wait for `compare --judge`.
        is_graded = scorer or judges or measures or all(item.targets or item.test for item in items)
        loaded = Task(name=run.header.task.name, items=items, scorer=None if is_graded else "pairwise")
    assert isinstance(loaded.items, Items)
    loaded.items.are_logged = True
    is_alone &= all(system.model for system in loaded.systems)
    if is_alone and (loaded.gate or loaded.guards or _needs_two(context, judges)):
        given.insert(0, f"{_REPLAY}{run.path}")
    elif not is_replayed:
        _tell(
            f"The items are those of run {run.id}. To have it as the baseline, put -m {_REPLAY}{run.id} first, "
            f"or afterwards: harness compare {run.id} NEW_RUN --judge MODEL"
        )
    looped = sum(any(turn.role == "tool" for turn in sample.trace or ()) for sample in run.records(Sample))
    if looped and any(isinstance(m, str) and not m.startswith(("py:", _REPLAY)) for m in models):
        _tell(
            f"{looped:,} of the logged replies came after tools had run. No tool is run here, so a model that "
            "calls one stops at the call. For a fair comparison, give a function that runs them."
        )
    return loaded, given


def _needs_two(context: Context, judges: Sequence[JudgeSpec]) -> bool:
    if context.rule.guards or (context.gate and not context.rule.at_least):
        return True
    return any(load_judge(judge, "rubric").kind == "pairwise" for judge in judges)


def _traces(source: object, options: TableOptions) -> Traces | None:
    if not isinstance(source, str | Path) or options.columns:
        return None
    try:
        return read_traces(Path(source), options)
    except InputError:
        if _holds_items(source, options):
            return None
        raise


def _stored(context: Context, name: str) -> Run | None:
    """A run by its log, or by the start of its id if no task has that name."""
    is_id = not names_task(name) and any(
        name and path.stem.startswith(name) for path in context.logs.run_paths()
    )
    return context.logs.find_run(name) if is_id or is_log(Path(name)) else None


def _is_table(
    path: str | Path, options: TableOptions, found: Traces, is_replayed: bool, wants_targets: bool
) -> bool:
    """Some files are both. Plain chats are a table, and so are rows with the columns of one."""
    if not found.are_chats:
        return found.has_task_columns and _holds_items(path, options)
    # An agent's logged tool calls become targets only for a grader that was named to check them.
    uses_tools = any(turn.tool_calls for trace in found.traces for turn in trace.turns)
    is_agents = uses_tools and not (wants_targets or found.end_with_user)
    if is_replayed or is_agents or any(trace.error for trace in found.traces):
        return False
    return _holds_items(path, options)


def _holds_items(path: str | Path, options: TableOptions) -> bool:
    with suppress(InputError):
        return bool(list(read_items(path, options)))
    return False


def _replayed(model: Spec | System) -> str:
    spec = model.model if isinstance(model, System) else model
    return spec.removeprefix(_REPLAY) if isinstance(spec, str) and spec.startswith(_REPLAY) else ""


def _is_same_file(name: str, source: object) -> bool:
    return bool(name) and isinstance(source, str | Path) and Path(name).resolve() == Path(source).resolve()


def _replaying(context: Context, model: Spec | System, *, is_logged: bool) -> Spec | System:
    """A replay of a run's id or of traces becomes that of its log. Any other model is left as it is."""
    if not (name := _replayed(model)):
        return model
    path, run = Path(name).expanduser(), _stored(context, name)
    if run is None and (is_logged or not _holds_replies(path, context.table)):
        traces = read_traces(path, context.table) if "output" not in context.table.columns else None
        run = import_peer(context, as_run(path, traces)) if traces else None
    if run is None:
        return model
    spec = f"{_REPLAY}{run.path}"
    return model.model_copy(update={"model": spec}) if isinstance(model, System) else spec


def _holds_replies(path: Path, options: TableOptions) -> bool:
    with suppress(InputError):
        return bool(read_replies(path, options))
    return False


def _questions(run: Run) -> list[Item]:
    """Its items as they stand. Nothing of a reply is in them."""
    items = [prompt.item for prompt in map(run.prompt, run.items) if prompt.item.question.strip()]
    if not items:
        raise InputError(f'Run {run.id} holds no questions to ask. Import it with an "input" column.')
    if lacking := len(run.items) - len(items):
        _tell(f"Items of run {run.id} that are left out, as their question was not recorded: {lacking:,}.")
    return items


def _tell(message: str) -> None:
    logging.getLogger("harness").warning(message)


def without_own_targets(context: Context, match: RunPair, *, regraded: bool = True) -> RunPair:
    """Chats that were run as a table have the logged replies as targets. A judge would favour those replies.

    The grades that were made with such targets are of no use, so the match must be about to be `regraded`.
    """
    sides = [_untargeted(context, run, other, regraded) for run, other in (match.both, match.both[::-1])]
    return replace(match, baseline=sides[0], candidate=sides[1])


def _untargeted(context: Context, run: Run, logged: Run, regraded: bool) -> Run:
    """A copy of `run` on the logged run's items, with no grades. It is itself if its targets are its own."""
    theirs, own_targets = (int(each.items.rows.column("has_target").sum()) for each in (logged, run))
    if not logged.header.system.is_recorded or theirs or not own_targets:
        return run
    if all(isinstance(logged.prompt(id).item.input, str) for id in logged.items):
        return run  # A table of scores, whose outputs may well all be the right answers.
    replies: dict[tuple[int | None, str], list[str]] = {}
    for id, item in logged.items.items():
        replies.setdefault((item.question, (logged.output(id, 0) or "").strip()), []).append(id)
    ids = {}
    for id, item in run.items.items():
        if same := replies.get((item.question, "".join(run.prompt(id).item.targets))):
            ids[id] = same.pop(same.index(id) if id in same else 0)
    # Otherwise they are right answers of the run's own, which the logged system gave for some items.
    is_same_file = run.header.task.name == logged.header.task.name and 2 * len(ids) > len(run.items)
    if not is_same_file and len(ids) < own_targets:
        return run
    if not regraded:
        raise InputError(
            f"{run.name} was graded with the logged replies as its targets, which favours {logged.name}. "
            "Add --judge MODEL, which grades both without them."
        )

    def records() -> Iterator[Record]:
        for id, item in run.items.items():
            old, new = run.prompt(id), ids.get(id, id)
            own = logged.prompt(new).item if id in ids else old.item.model_copy(update={"target": None})
            yield Prompt(item=own, kind="pairwise", messages=old.messages)
            samples = (run.sample(id, index) for index in range(item.count))
            yield from (sample.model_copy(update={"item": new}) for sample in samples if sample)

    _tell(f"The targets of {run.name} are the logged replies, so the judge is not shown them.")
    task = run.header.task
    task = task.model_copy(
        update={"definition": task.definition | {"untargeted": [run.id, run.size, logged.id]}}
    )
    ungraded: dict[str, Any] = {
        "scorers": [],
        "judge": None,
        "recheck": None,
        "measures": {},
        "primary": PRIMARY,
    }
    return open_import(
        context.logs, run.header.model_copy(update={"id": "", "task": task} | ungraded), records()
    )
