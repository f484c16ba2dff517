"""Having Inspect run one of its tasks. Importing this module imports Inspect."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, redirect_stdout
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inspect_ai import Epochs, Task, eval_async, task_with
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.log import EvalLog, EvalSample, read_eval_log, write_eval_log
from inspect_ai.solver import TaskState
from inspect_ai.util import display_type, registry_create, registry_info

from harness.bridges import inspect_log
from harness.bridges.inspect_names import split_task, task_file
from harness.bridges.inspect_samples import is_settled
from harness.errors import HarnessError, InputError, ServiceError, unknown
from harness.models.inspect import InspectModel, fingerprint_all
from harness.models.keys import hide_keys, scrub
from harness.models.provider import inspect_config
from harness.plugins import describe_error, load_file
from harness.records import PRIMARY
from harness.runner.budget import Limits

Key = tuple[str, int]
"""A sample's id and epoch."""


def load_task(spec: object) -> Task:
    try:
        task = _named(spec) if isinstance(spec, str | Path) else spec() if callable(spec) else spec
    except HarnessError:
        raise
    except Exception as error:
        raise InputError(f"{spec} could not be loaded: {scrub(describe_error(error))}") from None
    if not isinstance(task, Task):
        raise InputError(f"{spec} gives no Inspect task. Return a Task from its function.")
    if not task.scorer:
        raise InputError(
            f"The Inspect task {task.name} has no scorer, so nothing could be compared. Add one."
        )
    return task


def scorer_names(task: Task) -> list[str]:
    return [registry_info(scorer).name.rpartition("/")[2] for scorer in task.scorer or []]


def measure_names(task: Task) -> list[str] | None:
    """None if only its first scores can tell, as a scorer that is not Inspect's own may give several values."""
    names = scorer_names(task)
    are_own = all(registry_info(scorer).name.startswith("inspect_ai/") for scorer in task.scorer or [])
    if not are_own or len(set(names)) < len(names):
        return None
    return names if len(names) > 1 else [PRIMARY]


def _named(spec: str | Path) -> object:
    home, name, _ = split_task(spec)
    if not (file := task_file(home)):
        return registry_create("task", home)
    # As in Inspect, a task finds its data and modules beside its own file.
    folder = file.resolve().parent
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    with chdir(folder):
        module = load_file(Path(file.name))
        tasks = {
            registry_info(value).name.rpartition("/")[2]: value
            for value in vars(module).values()
            if hasattr(value, "__registry_info__")
            and registry_info(value).type == "task"
            and value.__module__ == module.__name__
        }
        if name and name not in tasks:
            raise InputError(f"{file}: {unknown('task', name, tasks)}")
        if not name and len(tasks) != 1:
            raise InputError(
                f"{file} has {len(tasks)} tasks. Choose one: {'  '.join(f'{file}@{n}' for n in tasks)}"
            )
        return tasks[name or next(iter(tasks))]()


@dataclass(frozen=True)
class Evaluation:
    """A task with all that the command adds to it, but for the model."""

    task: Task
    epochs: int
    limit: int | None
    settings: Mapping[str, Any]
    limits: Limits

    @property
    def dataset(self) -> list[Sample]:
        """Numbered as Inspect would, but once: it is later given only those that are left to do."""
        numbered = enumerate(self.task.dataset, 1)
        return [s if s.id is not None else s.model_copy(update={"id": n}) for n, s in numbered]

    def fingerprint(self) -> str:
        """All that could change a sample's result. The limit cannot, so raising it pays only for the rest."""
        parts = {key: value for key, value in vars(self.task).items() if key not in ("dataset", "model")}
        dataset = {str(sample.id): sample for sample in self.dataset}
        return fingerprint_all([parts, dataset, self.epochs, dict(self.settings)])

    def unsent(self, model: InspectModel) -> dict[str, list[str]]:
        # Building a request settles Inspect's display for the whole process.
        with _unseen():
            return model.unsent(self.settings)

    async def complete(
        self, model: InspectModel, folder: Path, tick: Callable[[int], None]
    ) -> tuple[EvalLog, int]:
        """One log of all the samples, and how many of them the folder's earlier logs had settled."""
        wanted = self.dataset[: self.limit]
        keys = [(str(sample.id), epoch + 1) for sample in wanted for epoch in range(self.epochs)]
        logs = list(_earlier_logs(folder))
        done = {key for key, sample in _merge(logs).items() if is_settled(sample)}.intersection(keys)
        open_ids = {id for id, _ in set(keys) - done}
        tick(len(keys) - len(open_ids) * self.epochs)
        if pending := [sample for sample in wanted if str(sample.id) in open_ids]:
            logs.append(await self._evaluate(model, pending, folder, tick))
        merged = _merge(logs)
        dataset = logs[-1].eval.dataset.model_copy(update={"sample_ids": [s.id for s in wanted]})
        whole = {
            "eval": logs[-1].eval.model_copy(update={"dataset": dataset}),
            "samples": [merged[key] for key in keys if key in merged],
            "status": "success" if merged.keys() >= set(keys) else "started",
            "results": None,
            "error": None,
        }
        return logs[-1].model_copy(update=whole), len(done)

    async def _evaluate(
        self, model: InspectModel, samples: list[Sample], folder: Path, tick: Callable[[int], None]
    ) -> EvalLog:
        async def finished(state: TaskState) -> None:
            tick(1)
            if self.task.cleanup:
                await self.task.cleanup(state)

        opened, dataset = model.open(self.limits.retries), self.task.dataset
        # The model is set on the task, because one that the task names would win over any other.
        task = task_with(
            copy(self.task),
            model=opened,
            dataset=MemoryDataset(samples, dataset.name, dataset.location),
            epochs=Epochs(self.epochs, self.task.epochs_reducer),
            cleanup=finished,
        )
        config = inspect_config(model.source.name, self.settings).model_dump(exclude_unset=True)
        if "reasoning_summary" not in self.settings:
            del config["reasoning_summary"]
        config |= {
            "max_retries": self.limits.retries,
            "attempt_timeout": max(1, round(self.limits.timeout)),
            "max_connections": self.limits.concurrency,
        }
        try:
            with _unseen():
                [log] = await eval_async(
                    task, opened, log_dir=str(folder.resolve()), log_format="eval", log_samples=True,
                    fail_on_error=False, ctl_server=False, log_level="critical", **config,
                )  # fmt: skip
        except Exception as error:
            raise InputError(
                f"Inspect could not run {task.name}: {scrub(str(getattr(error, 'message', error)))}"
            ) from None
        finally:
            await opened.api.aclose()
        log = await asyncio.to_thread(_without_key, inspect_log.load(Path(log.location)), model.key)
        if log.status == "cancelled":
            raise asyncio.CancelledError
        if model.fatal:
            raise model.fatal
        if log.error and not log.samples:
            raise ServiceError(f"Inspect could not run {task.name}: {scrub(log.error.message)}")
        return log


def _earlier_logs(folder: Path) -> Iterator[EvalLog]:
    for path in sorted(folder.glob("*.eval")):
        try:
            yield inspect_log.load(path)
        except InputError:
            logging.getLogger("harness").warning("%s is damaged, so its samples are asked again.", path)


def _merge(logs: Sequence[EvalLog]) -> dict[Key, EvalSample]:
    """The first settled attempt at each sample, or else the last. A second try never replaces a score."""
    merged: dict[Key, EvalSample] = {}
    for sample in (sample for log in logs for sample in log.samples or []):
        key = str(sample.id), sample.epoch
        if key not in merged or not is_settled(merged[key]):
            merged[key] = sample
    return merged


def _without_key(log: EvalLog, key: str) -> EvalLog:
    """Some servers quote the key in an error, which Inspect then logs."""
    errors = (sample.error.traceback for sample in log.samples or [] if sample.error)
    if not key or not any(key in error for error in errors):
        return log
    # Not every occurrence of `key`: a placeholder such as "x" is part of the items and the log's own fields too.
    clean = EvalLog.model_validate_json(hide_keys(read_eval_log(log.location).model_dump_json()))
    write_eval_log(clean, log.location)
    return clean


@contextmanager
def _unseen() -> Iterator[None]:
    """Standard output belongs to the result, also when a solver or tool prints."""
    before, root = os.environ.get("INSPECT_DISPLAY"), logging.getLogger()
    level, handlers = root.level, list(root.handlers)
    os.environ["INSPECT_DISPLAY"] = "none"
    try:
        display_type()  # Asking settles it. Until then, eval_async ignores the variable.
        with redirect_stdout(sys.stderr):
            yield
    finally:
        # Left as Inspect sets it, the root logger would swallow every later notice.
        root.setLevel(level)
        root.handlers[:] = handlers
        del os.environ["INSPECT_DISPLAY"]
        os.environ.update({} if before is None else {"INSPECT_DISPLAY": before})
