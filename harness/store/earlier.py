"""Replies and judgments that earlier logs already hold, so that a new log need not pay for them again.

The cache would not do: it may be deleted, a kill loses its last moment, and it does not know which files a
user's function read.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Generic, Literal, TypeVar

from harness.errors import HarnessError
from harness.plugins.reads import are_unchanged
from harness.records import Alteration, Files, Judgment, Order, Probe, Prompt, RunHeader, Sample, Source
from harness.store.folder import Logs
from harness.store.judgings import Judging, TwoRuns
from harness.store.log import Log, Reader, files_read
from harness.store.measures import MeasureKey
from harness.store.runs import Run

L = TypeVar("L", bound=Log)

_MOST_LOGS = 8
"""Each is read whole when something is not found in a newer one."""

REGRADED_FROM = "regraded_from"
"""In the definition of a task, marks a run whose replies are copies."""


class _Search(Generic[L]):
    """Logs that are opened only as far as a search needs them. One whose files have changed is passed over."""

    def __init__(
        self, paths: Callable[[], Sequence[Path]], open: Callable[[Path], L], reader: Reader
    ) -> None:
        self._paths, self._open, self._reader = paths, open, reader
        self._opened: list[tuple[L, Files]] = []

    @cached_property
    def _unopened(self) -> Iterator[tuple[L, Files]]:
        def usable() -> Iterator[tuple[L, Files]]:
            for path in self._paths():
                with suppress(HarnessError, OSError):
                    if are_unchanged(hashes := files_read(path)[self._reader]):
                        yield self._open(path), Files(reader=self._reader, hashes=dict(hashes))

        return islice(usable(), _MOST_LOGS)

    def __iter__(self) -> Iterator[tuple[L, Files]]:
        yield from self._opened
        for found in self._unopened:
            self._opened.append(found)
            yield found


def _runs_like(logs: Logs, own: RunHeader) -> list[tuple[Path, RunHeader]]:
    return [
        (path, header)
        for path, header in logs.headers("runs", RunHeader)
        if header.id != own.id and (header.system, header.task.name) == (own.system, own.task.name)
    ]


def is_superseded(logs: Logs, run: RunHeader) -> bool:
    """Whether a later --fresh, under another command, has asked the same system again."""
    if not run.is_live or REGRADED_FROM in run.task.definition:
        return False
    later = (header for _, header in _runs_like(logs, run) if header.created > run.created)
    return any(header.fresh and REGRADED_FROM not in header.task.definition for header in later)


def was_run_before(logs: Logs, run: Run, time: str) -> bool:
    """Whether a run's results could be seen before a time, in its own log or in an earlier one.

    A new log of old replies, as after an upgrade or with another scorer, is as old as they are. A pilot's are few.
    """
    own, is_copy = run.header, 2 * run.reused > run.tally.replies
    if (run.last_reused if is_copy else own.created) < time:
        return True
    # A mock, and a function after an upgrade, are asked again, so their replies do not tell their age.
    others = [] if own.fresh else [each for each in logs.headers("runs", RunHeader) if _is_like(each[1], own)]
    start = max((header.created for _, header in others if header.fresh), default="")
    before = [(path, header) for path, header in others if start <= header.created < time]
    if any(header.id == own.origin for _, header in before):
        return True
    return any(_holds_replies(path, run) for path, _ in before[:_MOST_LOGS])


def _is_like(other: RunHeader, own: RunHeader) -> bool:
    """Format 1 hashed a function's source in another way, so there its name has to do."""
    is_function = "function" in own.system.definition.get("model", {})
    if (other.task.name, other.system.name) != (own.task.name, own.system.name) or other.id == own.id:
        return False
    return other.system.identity == own.system.identity or (other.format == 1 and is_function)


def _holds_replies(path: Path, run: Run) -> bool:
    """Whether a log has a reply to most of a run's items, and none that differs from the run's."""
    with suppress(HarnessError, OSError):
        old = Run.open(path).items
        both = [(old[id].reply_hash(0), item.reply_hash(0)) for id, item in run.items.items() if id in old]
        same = [first == second for first, second in both if first and second]
        return all(same) and 2 * len(same) > len(run.items)
    return False


class EarlierRuns:
    """The other runs of one system on a task of the same name. Each find comes with the files behind it."""

    def __init__(self, logs: Logs, header: RunHeader) -> None:
        self._logs, self._header = logs, header
        self._replies = _Search(
            lambda: [path for path, h in self._alike if REGRADED_FROM not in h.task.definition],
            Run.open,
            "system",
        )
        self._grades: dict[str, _Search[Run]] = {}

    @cached_property
    def _alike(self) -> list[tuple[Path, RunHeader]]:
        return [] if self._header.fresh else _runs_like(self._logs, self._header)

    def reply(
        self, asked: Prompt, index: int, whole_item: bool
    ) -> tuple[Sample, Files] | Literal["outdated"] | None:
        """To the same messages, or with `whole_item` to an item that is the same in every field too.

        "outdated" means that a --fresh run was to replace it and has not, so the cached one must not serve either.
        """

        def request(prompt: Prompt) -> object:
            item = prompt.item
            return (
                prompt.messages or item.input,
                item.turns,
                item.tools,
                item.model_dump() if whole_item else None,
            )

        id = asked.item.id
        for run, files in self._replies:
            if (
                id in run.items
                and index < run.expected(run.items[id])
                and request(run.prompt(id)) == request(asked)
            ):
                if (sample := run.sample(id, index)) and sample.status == "ok":
                    return sample.model_copy(update={"cached": True, "created": run.made(sample)}), files
                if run.header.fresh:
                    return "outdated"
        return None

    @cached_property
    def has_replies(self) -> bool:
        return any(True for _ in self._replies)

    def grade(self, own: Run, id: str, index: int, name: str, judge: Source) -> tuple[Judgment, Files] | None:
        """By the same rubric judge, for the same item and reply."""
        if name not in self._grades:
            paths = [path for path, header in self._alike if judge in _judges(header).values()]
            self._grades[name] = _Search(lambda: paths, Run.open, "grader")
        wanted = own.items[id].with_answers, own.items[id].reply_hash(index)
        for run, files in self._grades[name]:
            if (item := run.items.get(id)) and (item.with_answers, item.reply_hash(index)) == wanted:
                for measure in (key for key, source in _judges(run.header).items() if source == judge):
                    if isinstance(grade := run.grade(id, index, measure), Judgment) and grade.status == "ok":
                        return grade.model_copy(update={"cached": True}), files
        return None


def _judges(header: RunHeader) -> dict[MeasureKey | None, Source | None]:
    return {None: header.judge} | {MeasureKey(name): each.grader for name, each in header.measures.items()}


class EarlierJudgings:
    """The other judgings by one judge of the same two systems."""

    def __init__(self, logs: Logs, own: Judging, runs: TwoRuns) -> None:
        def paths() -> list[Path]:
            alike = [] if own.header.fresh else logs.judgings_like(runs)
            return [path for path, h in alike if h.id != own.id and h.judge == own.header.judge]

        self._judgings = _Search(paths, lambda path: logs.judging(path, runs), "grader")

    def judgment(
        self, id: str, index: int, order: Order, probe: Probe | Alteration | None
    ) -> tuple[Judgment, Files] | None:
        for judging, files in self._judgings:
            if not probe and (found := judging.answered(id, index, order, None)):
                return judging.judgment(found).model_copy(update={"cached": True}), files
        return None
