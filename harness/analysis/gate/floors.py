"""Does one system's whole interval lie above a given value?"""

from collections.abc import Callable, Mapping
from functools import partial

from pydantic import computed_field

from harness.analysis.checks.base import Setting
from harness.analysis.checks.failures import RETRY
from harness.analysis.compare.findings import sampled_as, score_of
from harness.analysis.compare.next_step import items_to_settle
from harness.analysis.compare.result import Rule, check_named
from harness.analysis.corpus.choosing import metric_for
from harness.analysis.doubts import remedy_for_doubt
from harness.analysis.filters import ItemFilter
from harness.analysis.gate.result import Floor, Gate
from harness.analysis.measures.base import Measured
from harness.analysis.measures.built_in import Amounts
from harness.analysis.measures.graded import setting_for
from harness.analysis.metrics import Bounds, Case
from harness.analysis.pair_values import Pairs
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.result import Reason, Remedy, Result, caveats, rescale, side
from harness.analysis.units import count, units_of
from harness.errors import InputError
from harness.models.prices import Price
from harness.records import Source
from harness.stats import Estimate
from harness.store.arrays import item_kinds
from harness.store.measures import BUILT_IN
from harness.store.runs import Run
from harness.store.summaries import RUBRIC


class Floors(Result):
    """The gate of one system."""

    name: str
    run: str
    task: str
    rule: Rule
    floors: dict[str, Floor]
    gate: Gate
    reasons: list[Reason] = []
    """Caveats."""
    remedy: Remedy | None = None
    simulated: bool = False
    entry: str | None = None
    """Its id in the ledger."""

    @property
    def step(self) -> Remedy | None:
        """The remedy, with a command."""
        for name, floor in self.floors.items():
            if self.remedy and floor.remedy == self.remedy:
                items, behind = floor.score.n if floor.score else 0, ItemFilter(measure=name, only="all")
                return self._with_command(self.remedy, self.entry or self.run, items, behind)
        return None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next(self) -> str | None:
        return self._in_words(self.step)


def require_reachable(name: str, least: float, bounds: Bounds | None) -> None:
    if bounds and not bounds[0] <= least < bounds[1]:
        example = f" Write {name}={least / 100:g} for {least:g}%." * (bounds == (0, 1) and 1 < least < 100)
        raise InputError(
            f"--at-least {name}={least:g} could never {'be met' if least >= bounds[1] else 'fail'}, as an interval "
            f"for {name} lies between {bounds[0]:g} and {bounds[1]:g}.{example or ' Give a value between them.'}"
        )


def floors_of(
    runs: RunPair, rule: Rule, system: str, prices: Mapping[str, Price] | None, first: int | None = None
) -> dict[str, Floor]:
    """Of the candidate, which is called `system`. An item that only the baseline has is the candidate's failure."""
    run, names, found = runs.candidate, (system, system), {}
    alone, lacks_items = RunPair(run, run), (run.items.ids.rows_of(runs.baseline.items.ids) < 0).any()
    for name, least in rule.at_least.items():
        if name not in (*run.measures, *BUILT_IN):
            continue  # Under way, and its grader has yet to give a grade.
        if name not in run.measures:
            amounts = Amounts(Pairing(alone, rule), name, rule.level, prices, first)
            found[name] = _floor(name, least, partial(amounts.score, 1), amounts.pairs, None, run, rule)
            continue
        both = runs if lacks_items and (name, run.measures[name]) in runs.baseline.measures.items() else alone
        if run.measures[name]:
            setting = setting_for(both, rule, name, names)
        else:
            own = rule.model_copy(update={"metric": metric_for(rule.metric, [run]).name})
            setting = Setting(Pairing(runs if runs.judging else both, own), names, own)
        pairs = setting.pairing.pairs(first)
        sampled = sampled_as(pairs, setting, pairs.kinds[0] if len(pairs.kinds) == 1 else None)
        found[name] = _floor(name, least, partial(score_of, 1, sampled), pairs, sampled.bounds, run, rule)
    return found


def after_checks(floor: Floor, measure: Measured) -> Floor:
    """A share of wins is a claim about two systems, so its floor must survive the checks and labels as a lead does."""
    kinds, figures = set(measure.pairs.kinds), measure.figures
    if "pairwise" not in kinds or floor.outcome == "undecided":
        return floor
    wanted = 1 if floor.outcome == "holds" else -1
    # Under half the wins, a floor that holds is a claim of no loss, which a judge's taste can fake without a lead.
    versions = [(None, figures.difference)] + [
        (check, each)
        for check in figures.checks
        if "lead" in check.claims or ("no_loss" in check.claims) == (wanted > 0)
        for each in check.intervals
    ]
    against = [
        check
        for check, each in (versions if kinds == {"pairwise"} else [])
        if each and side(rescale(each, 0.5, 0.5 - floor.at_least)) != wanted
    ]
    if figures.verdict == "withheld":
        against.insert(0, check_named(figures.checks, figures.reason))
    if not against:
        return floor
    cause, remedy = (
        (f"the {against[0].code} check", against[0].remedy) if against[0] else ("the verdict", None)
    )
    message = f"{floor.message} by the judge's picks, which {cause} does not bear out"
    return floor.model_copy(update={"outcome": "undecided", "message": message, "remedy": remedy})


def judge_of(run: Run, name: str) -> Source | None:
    """If a judge gave any of a measure's grades."""
    key = run.measures[name]
    return run.judge(key) if RUBRIC in item_kinds(run, key) else None


def caveats_on_floors(run: Run, rule: Rule) -> list[Reason]:
    judged = [name for name in rule.at_least if name in run.measures and judge_of(run, name)]
    amounts = [name for name in rule.at_least if name in BUILT_IN]
    return caveats(
        floor=judged
        and f"The floor on {', '.join(judged)} rests on a judge's grades, and a lenient judge would pass a poor "
        "system. `harness audit` measures a judge against people's labels.",
        floor_on_amount=amounts
        and f"Less is better on {', '.join(amounts)}, and a floor asks for more. --guard limits it against a baseline.",
    )


def _floor(
    name: str,
    least: float,
    score: Callable[[Case], Estimate | None],
    pairs: Pairs,
    bounds: Bounds | None,
    run: Run,
    rule: Rule,
) -> Floor:
    """It must hold with every failure at its worst, and with every doubtful score wrong."""
    require_reachable(name, least, bounds)
    found, units = score("found"), units_of(name, bounds)

    def floor(outcome: str, message: str, remedy: Remedy | None = None) -> Floor:
        fields = {"at_least": least, "score": found, "bounds": bounds}
        return Floor.model_validate({"outcome": outcome, "message": message, "remedy": remedy, **fields})

    failed = int(pairs.candidate.failed.sum())
    retry = Remedy(action="retry", message=RETRY)
    if found is None:
        remedy = retry if failed else Remedy(action="add_items", message="Add items.")
        return floor("undecided", f"too few items have a value of {name}", remedy)
    doubts: list[tuple[Estimate | None, Estimate | None, str, Remedy]] = []
    if failed and rule.missing == "worst":
        doubts.append((score("low"), score("high"), count(failed, "failed item"), retry))
    if doubtful := int(pairs.candidate["doubtful"].sum()):
        doubts.append(
            (
                score("wrong"),
                score("right"),
                count(doubtful, "doubtful score"),
                remedy_for_doubt([run], [run.measures.get(name)]),
            )
        )
    stands, limit = f"{name} is {units.score(found)}", units.value(least)
    if found.low <= least <= found.high:
        remedy = items_to_settle(f"the floor on {name}", rescale(found, 1, -least), found.n)
        return floor("undecided", f"{stands}, which could be below {limit}", remedy)
    is_above = found.low > least
    for low, high, cause, remedy in doubts:
        if not (low and low.low > least if is_above else high and high.high < least):
            return floor("undecided", f"{stands}, but {cause} could take it across {limit}", remedy)
    return (
        floor("holds", f"{stands}, above {limit}")
        if is_above
        else floor("broken", f"{stands}, below {limit}")
    )
