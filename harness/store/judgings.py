"""The log of one pairwise judge on two runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from harness.errors import InputError
from harness.records import Alteration, JudgingHeader, Judgment, MemberJudgment, Order, Probe
from harness.store import index
from harness.store.arrays import replies_hash
from harness.store.log import Line, Log, read_header
from harness.store.packed import Ids
from harness.store.picks import JudgmentSummary, Orders, PairJudgments
from harness.store.runs import Run
from harness.store.summaries import hex_of
from harness.store.tally import Tally

TwoRuns = tuple[Run, Run]

_OTHER: dict[str | None, str] = {
    "baseline": "candidate",
    "candidate": "baseline",
    "baseline_first": "candidate_first",
    "candidate_first": "baseline_first",
}


class Judging(Log):
    """With `runs`, a baseline and a candidate, it holds only the judgments made for their replies.

    Both orders are always asked, so a judgment serves whichever run is called the baseline. `made_for` are
    the runs that judgments without hashes are known to be of.
    """

    header: JudgingHeader

    def __init__(
        self,
        header: JudgingHeader,
        path: Path = Path(),
        start: int = 0,
        runs: TwoRuns | None = None,
        made_for: TwoRuns | None = None,
    ) -> None:
        super().__init__(path, start)
        self.header = header
        self._runs, self._made_for = runs, made_for
        self._reversed = bool(runs and header.baseline != header.candidate == runs[0].header.lineage)
        self.pairs = PairJudgments(runs[0].items.ids.shared() if runs else Ids())
        self.probes: dict[tuple[str, str], Orders] = {}
        self.tally = Tally()
        self.left_out: dict[tuple[str, int], list[int]] = {}
        """The offsets of judgments whose replies the runs do not hold, or not yet."""

    @classmethod
    def open(
        cls, path: Path, end: int | None = None, runs: TwoRuns | None = None, made_for: TwoRuns | None = None
    ) -> Self:
        header, start = read_header(path)
        if not isinstance(header, JudgingHeader):
            raise InputError(f"{path} holds a run, not judgments.")
        return cls(header, path, start, runs, made_for).load(end)

    def summary(self) -> dict[str, Any]:
        """Empty while some judgments wait for their replies, since those may have come by now."""
        return {} if self.left_out else {"pairs": self.pairs, "probes": self.probes, "tally": self.tally}

    def index_path(self) -> Path | None:
        return index.beside(self.path, "reversed" if self._reversed else "rows")

    def rests_on(self) -> object:
        return [runs and [replies_hash(run.items) for run in runs] for runs in (self._runs, self._made_for)]

    @property
    def id(self) -> str:
        return self.header.id

    def add(self, record: Line, offset: int = 0) -> None:
        if not isinstance(record, Judgment):
            raise InputError(f"{self.path} should hold only judgments. Restore it, or use --fresh.")
        if (judgment := self._applied(record)) is None:
            self.left_out.setdefault((record.item, record.sample), []).append(offset)
            return
        summary = JudgmentSummary.of(judgment, offset)
        if judgment.probe:
            self.probes.setdefault((judgment.item, judgment.probe), {})[judgment.order] = summary
        else:
            self.pairs.set(judgment.item, judgment.sample, judgment.order, summary)
        self.tally.add(judgment)

    def _applied(self, judgment: Judgment) -> Judgment | None:
        """As it reads for these runs; None if it was made for another question or other replies."""
        if self._runs is None:
            return judgment
        if judgment.replies is None and self._made_for:
            judgment = bound(judgment, self._made_for)
        items = [run.items[judgment.item] for run in self._runs if judgment.item in run.items]
        if judgment.question not in [hex_of(item.with_answers) for item in items]:
            return None
        here = [item.reply_hash(judgment.sample) for item in items]
        # Two equal replies fit either way round, and are then read as the log's other judgments are.
        for reverse in (self._reversed, not self._reversed):
            if judgment.replies == (here[::-1] if reverse else here):
                return _mirrored(judgment) if reverse else judgment
        return None

    def judgment(self, summary: JudgmentSummary) -> Judgment:
        record = self.read(Judgment, summary.offset)
        return self._applied(record) or record

    def answered(
        self, item: str, sample: int, order: Order, probe: Probe | Alteration | None
    ) -> JudgmentSummary | None:
        """The judgment of a pair in one order, unless it failed or was never asked for."""
        # A run may have taken the replies from the cache or an earlier log since this one was read.
        for offset in self.left_out.pop((item, sample), ()):
            self.add(self.read(Judgment, offset), offset)
        orders = self.probes.get((item, probe), {}) if probe else self.pairs.get((item, sample), {})
        return found if (found := orders.get(order)) and found.status == "ok" else None

    def first_error(self) -> str | None:
        judged = self.pairs.judged()
        failed = [[each for each in orders.values() if each.status != "ok"] for orders in judged.opinions]
        if first := min((each for own in failed for each in own), key=lambda each: each.offset, default=None):
            return f'item "{(judgment := self.judgment(first)).item}": {judgment.error}'
        return None

    def judgments(self, item: str, sample: int) -> list[Judgment]:
        orders = self.pairs.get((item, sample), {})
        return [self.judgment(orders[order]) for order in sorted(orders, key=str)]


def bound(judgment: Judgment, runs: Sequence[Run]) -> Judgment:
    """A judgment of these runs' replies, with their hashes. The judge was shown the last run's item."""
    if any(judgment.item not in run.items for run in runs):
        return judgment
    items = [run.items[judgment.item] for run in runs]
    replies = [item.reply_hash(judgment.sample) or "" for item in items]
    return judgment.model_copy(update={"question": hex_of(items[-1].with_answers), "replies": replies})


def _mirrored(judgment: Judgment) -> Judgment:
    if judgment.probe not in (None, "plain"):
        return judgment
    members = {name: each.model_copy(update=_turned(each)) for name, each in (judgment.members or {}).items()}
    update = {
        "order": _OTHER.get(judgment.order),
        "replies": (judgment.replies or [])[::-1],
        "members": members or None,
    }
    return judgment.model_copy(update=update | _turned(judgment))


def _turned(pick: Judgment | MemberJudgment) -> dict[str, object]:
    return {
        "winner": _OTHER.get(pick.winner, pick.winner),
        "value": None if pick.value is None else 1 - pick.value,
    }
