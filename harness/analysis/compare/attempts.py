"""What the ledger asks of a new verdict: the attempts before it, and the plan that binds it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

from harness import stats
from harness.analysis.compare.result import Adherence, Attempt, Comparison, Rule
from harness.analysis.pairs import RunPair
from harness.analysis.registration import Registration, departures, governing, plans_for
from harness.analysis.sequential import shared_level
from harness.store.arrays import items_hash
from harness.store.folder import Logs
from harness.store.ledger import Entry, Ledger


class _Try(NamedTuple):
    runs: tuple[str, str]
    judging: str | None
    p_value: float | None

    @classmethod
    def of(cls, entry: Entry) -> Self:
        result = entry.result
        ids = result["baseline"]["run"], result["candidate"]["run"], result["judging"]
        baseline, candidate, *judging = result["attempt"].get("logs") or ids
        return cls((baseline, candidate), next(iter(judging), None), result["p_value"])


class Attempts:
    """One comparison among those in the ledger. `rule` is what it must meet: stricter, under a plan.

    A correction is the same attempt as the verdict that it `follows`, and stands to the plan as that did.
    """

    def __init__(self, logs: Logs, runs: RunPair, asked: Rule, follows: Comparison | None = None) -> None:
        ledger, (baseline, candidate) = logs.ledger, runs.both
        self._logs = [log.header.lineage for log in runs.logs]
        self._this = _Try((self._logs[0], self._logs[1]), self._logs[2] if runs.judging else None, None)
        # Not the run's id, which --fresh or a new grader would change, and so restart the count.
        self._system = baseline.header.system.identity
        self.rule = asked
        self.adherence: Adherence | None = None
        items = items_hash(baseline.items)
        self._number: int | None = None
        self._earlier: list[_Try]
        if follows and follows.registration and follows.attempt:
            self.adherence, self._number, self._earlier = follows.registration, follows.attempt.number, []
            self._shares = max(follows.registration.attempts, self._number)
        elif not follows and (plans := plans_for(_registrations(ledger), baseline)):
            plan, is_late = governing(plans, logs, candidate)
            self._earlier = _tries_under(ledger, plan, items, is_late)
            number = len(_p_values([*self._earlier, self._this]))
            self._shares = max(plan.attempts, number)
            level = shared_level(max(asked.level, plan.rule.level), self._shares)
            self.rule = asked.model_copy(update={"level": level})
            departed = departures(plan, runs.both, asked, number, is_late=is_late)
            self.adherence = Adherence(
                entry=plan.entry or "",
                kept=not departed,
                departures=departed,
                attempts=plan.attempts,
                falsified_if=plan.falsified_if,
                other_plans=len(plans) - 1,
            )
        else:
            self._earlier = [
                _Try.of(entry)
                for entry in ledger.entries(self._system)
                if entry.kind == "verdict"
                and entry.result["items"] == items
                and entry.result["attempt"]["baseline"] == self._system
            ]

    def attempt(self, p_value: float | None) -> Attempt:
        p_values = _p_values([*self._earlier, self._this._replace(p_value=p_value)])
        adjusted = None
        if p_value is not None:
            # Holm's method needs every p-value, and a plan's later attempts have none yet.
            adjusted = min(1.0, p_value * self._shares) if self.adherence else stats.holm(p_values)[-1]
        number = self._number or len(p_values)
        return Attempt(number=number, p_adjusted=adjusted, baseline=self._system, logs=self._logs)


def _registrations(ledger: Ledger) -> list[Registration]:
    return [
        Registration.model_validate(entry.result | {"entry": entry.id})
        for entry in ledger.entries('"falsified_if"')
        if entry.kind == "registration"
    ]


def _tries_under(ledger: Ledger, plan: Registration, items: str, late: bool) -> list[_Try]:
    """Against any baseline. A verdict that names no plan came before it, or from a branch without it."""

    def counts(entry: Entry) -> bool:
        if named := entry.result.get("registration"):
            return bool(named["entry"] == plan.entry)
        return entry.result["items"] in (items, plan.items.hash) and (late or entry.created > plan.created)

    found = ledger.entries(items, plan.items.hash, plan.entry or "")
    return [_Try.of(entry) for entry in found if entry.kind == "verdict" and counts(entry)]


def _p_values(tries: Sequence[_Try]) -> list[float]:
    """The latest of each distinct attempt, ending with that of the last try.

    Judging two runs once is part of the attempt that made them. Each further judging is another.
    """
    judgings: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    latest: dict[object, float] = {}
    for runs, judging, p_value in tries:
        key = runs, judgings[runs].setdefault(judging, len(judgings[runs])) if judging else 0
        latest.pop(key, None)
        latest[key] = 1.0 if p_value is None else p_value
    return list(latest.values())
