"""The items of any two systems on a leaderboard, or of one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from harness.analysis.filters import ItemFilter
from harness.analysis.leaderboard.result import Leaderboard
from harness.analysis.pairs import Pairing, RunPair
from harness.errors import HarnessError, InputError
from harness.records import PRIMARY
from harness.store.evidence import CitedFile
from harness.store.ledger import Entry
from harness.store.log import read_header
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.workflows.context import Context
from harness.workflows.entries import cited_path
from harness.workflows.lists.base import Lists, named_systems
from harness.workflows.lists.listing import Listing, UnknownFilter
from harness.workflows.lists.members import Sides
from harness.workflows.lists.runs import amount_listing, run_listing
from harness.workflows.lists.verdicts import measure_listing, pair_listing


class LeaderboardItems(Lists):
    """Only the logs of the systems that are asked for are read."""

    def __init__(self, context: Context, entry: Entry, board: Leaderboard) -> None:
        self._prices = context.limits.prices
        self._entry, self._board = entry, board
        self._ids = {row.name: row.run or "" for row in board.leaderboard}
        primary = "primary" if PRIMARY in board.measure_bounds else PRIMARY
        measures = list(dict.fromkeys([primary, *board.measure_bounds, *BUILT_IN]))
        super().__init__(context.logs, {"pair": list(self._ids), "measure": measures})
        self._run = lru_cache(4)(self._read)
        # The evidence names each match in turn: its baseline unless that came before, its candidate, its judging.
        self._logs_of: dict[str, CitedFile] = {}
        self._matches: dict[str, tuple[CitedFile, CitedFile]] = {}
        baseline = last = ""
        for evidence in (each for each in entry.evidence if not each.path.startswith("labels/")):
            if evidence.path.startswith("judgings/"):
                self._matches[last] = self._logs_of[baseline], evidence
                continue
            self._logs_of[last := self._id_of(evidence)] = evidence
            baseline = last if not baseline or last not in self._ids.values() else baseline

    def _id_of(self, evidence: CitedFile) -> str:
        path = self.logs.root / evidence.path
        with suppress(HarnessError, OSError):
            return read_header(path)[0].id
        return path.stem

    def _read(self, path: str) -> Run:
        evidence = next(each for each in self._entry.evidence if each.path == path)
        return Run.open(cited_path(self.logs, self._entry, evidence), evidence.bytes)

    def chosen(self, wanted: ItemFilter) -> ItemFilter:
        """By default the top two, the leader as the candidate. A judged system stands beside the baseline."""
        pair = named_systems(wanted.pair, self._ids) or tuple(self._ids)[1::-1]
        is_primary = wanted.measure in (None, self.choices["measure"][0])
        if len(pair) == 1 and is_primary and self._board.baseline not in (None, *pair):
            pair = (str(self._board.baseline), *pair)
        return super().chosen(replace(wanted, pair=pair))

    def open(self, chosen: ItemFilter) -> Listing:
        names = chosen.pair
        if any(self._ids[name] not in self._logs_of for name in names):
            raise InputError(f"A log of entry {self._entry.id} is gone. Restore it, or repeat the command.")
        runs = [self._run(self._logs_of[self._ids[name]].path) for name in names]
        if (measure := str(chosen.measure)) == self.choices["measure"][0]:
            return self._pair(runs, names) if runs[1:] else run_listing(runs[0])
        if measure not in BUILT_IN and (lacking := [run.name for run in runs if measure not in run.measures]):
            raise UnknownFilter(f"{lacking[0]} has no measure {measure}. Choose another system.")
        if runs[1:]:
            pair = RunPair(runs[0], runs[1])
            return measure_listing(pair, (names[0], names[1]), self._board.rule, measure, self._prices)
        is_graded = measure in runs[0].measures
        return run_listing(runs[0], measure) if is_graded else amount_listing(runs[0], measure, self._prices)

    def _pair(self, runs: Sequence[Run], names: Sequence[str]) -> Listing:
        rule, (first, second) = self._board.rule, map(self._match, runs)
        if first and first.judging and second and second.judging:
            through = Pairing(first, rule), Pairing(second, rule)
            pairs = Pairing(RunPair(runs[0], runs[1]), rule, through=through).pairs()
            remark = (
                f"The judge set each against {self._board.baseline}: choose that as the baseline to read why."
            )
            return pair_listing(
                pairs, Sides(runs, names, elsewhere=[first.judging, second.judging]), remark=remark
            )
        match = second or self._match(runs[0], is_candidate=False) or RunPair(runs[0], runs[1])
        pairing = Pairing(match, rule)
        return pair_listing(pairing.pairs(), Sides(match.both, names, match.judging, pairing.keys))

    def _match(self, run: Run, *, is_candidate: bool = True) -> RunPair | None:
        """A run with the one that it was judged against, if it was."""
        if run.id not in self._matches:
            return None
        baseline, judged = self._matches[run.id]
        runs = (self._run(baseline.path), run) if is_candidate else (run, self._run(baseline.path))
        return RunPair(
            *runs, self.logs.judging(cited_path(self.logs, self._entry, judged), runs, judged.bytes)
        )
