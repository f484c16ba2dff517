"""A leaderboard: who leads, the table, and the leads that the checks did not let stand."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile

from harness.analysis.filters import ItemFilter
from harness.analysis.leaderboard.ranks import leader, stands_out
from harness.analysis.leaderboard.result import Leaderboard, RankedPair, Standing
from harness.analysis.result import Remedy, side
from harness.analysis.units import AMOUNT, PLAIN, RATE, Units, count
from harness.render.blocks import Block, Facts, Headline, Linked, Paragraph, Spans, Table, joined, next_step
from harness.render.present.base import SIMULATED, present, recorded
from harness.render.present.spending import activity_blocks

_NAMES_SHOWN = 4
_MEASURES_SHOWN = 4
_TASTES = {1: "favours length", -1: "favours brevity", 0: "shows no clear taste"}
_CAUSES = {
    "failures": "failed or missing items could account for the lead",
    "length": "length could account for the lead",
    "formatting": "Markdown could account for the lead",
    "repeated": "the lead rests on one reply to many questions",
    "jury": "a member of the jury names the other winner",
    "position": "the judge picks by position",
    "agreement": "the labels speak against the judge",
    "labels": "the labels do not confirm the lead",
    "wording": "doubtful scores could account for the lead",
    "too_few": "too few items for the lead to survive the checks",
}
_APART = {
    "length": "its lengths overlap too little with the others' to tell merit from length",
    "formatting": "its use of Markdown overlaps too little with the others' to tell merit from formatting",
    "repeated": "its score rests on one reply to many questions",
}


@present.register
def _(result: Leaderboard) -> list[Block]:
    blocks: list[Block] = [
        _headline(result),
        *_cheapest(result),
        _table(result),
        Facts([*_separated(result), *_checks(result), *_circumstances(result)]),
    ]
    blocks += [Paragraph(reason.message) for reason in result.reasons]
    return [*blocks, *_next(result), *recorded(result.entry), *activity_blocks(result.activity)]


def _next(result: Leaderboard) -> list[Paragraph]:
    """The items of the highest pair that is not separated."""
    unsettled = (pair for pair in _among_ranked(result) if pair.verdict not in ("better", "worse"))
    if not (pair := next(unsettled, None)) or not result.entry or result.basis == "votes":
        return []
    wanted = ItemFilter(only="differ", pair=(pair.baseline, pair.candidate))
    command = shlex.join(["harness", "show", result.entry, *wanted.flags()])
    message = "Read where the highest pair that is not separated differs"
    return next_step(Remedy(action="view", message=message, command=command))


def system_name(row: Standing, measure: str | None = None) -> str:
    return Linked(row.name, ItemFilter(measure=measure, pair=(row.name,)))


def outcome(pair: RankedPair) -> str:
    if pair.verdict in ("better", "worse"):
        return "separated" if pair.verdict == "better" else "separated, the other way"
    return "not separated" + f" ({pair.reason.replace('_', ' ')})" * (pair.reason != "noise")


def _pair_link(text: str, pair: RankedPair) -> str:
    return Linked(text, ItemFilter(pair=(pair.baseline, pair.candidate)))


def _separated(result: Leaderboard) -> Iterator[tuple[str, str]]:
    """Whom each system beats. Where that is every ranked system from some row down, only that row is named."""
    beaten: dict[str, dict[str, RankedPair]] = defaultdict(dict)
    for pair in result.pairs:
        if pair.verdict in ("better", "worse"):
            names = pair.candidate, pair.baseline
            winner, loser = names if pair.verdict == "better" else reversed(names)
            beaten[winner][loser] = pair
    ranked = [row.name for row in result.leaderboard if not row.apart]
    winners = [row.name for row in result.leaderboard if beaten[row.name]]
    for name in winners:
        own = beaten[name]
        tail = list(takewhile(own.__contains__, reversed(ranked)))[::-1]
        tail = tail if len(tail) > _NAMES_SHOWN else []
        singly = own.keys() - tail
        named = [_pair_link(row.name, own[row.name]) for row in result.leaderboard if row.name in singly]
        named += [_pair_link(f"all {len(tail):,} from {first} down", own[first]) for first in tail[:1]]
        yield "separated" * (name == winners[0]), Spans(f"{name} beats ", joined(named))


def _among_ranked(result: Leaderboard) -> list[RankedPair]:
    apart = {row.name for row in result.leaderboard if row.apart}
    return [pair for pair in result.pairs if apart.isdisjoint((pair.baseline, pair.candidate))]


def _headline(result: Leaderboard) -> Headline:
    rows, pairs = [row for row in result.leaderboard if not row.apart], _among_ranked(result)
    apart = [row for row in result.leaderboard if row.apart]
    separated = sum(pair.verdict in ("better", "worse") for pair in pairs)
    tally = f"Separated: {separated:,} of {count(len(pairs), 'pair')}."
    tally += f" Set apart: {_listed([row.name for row in apart])}." * bool(apart)
    if len(rows) == 1:
        return Headline(
            "no leader", f"Only {rows[0].name} is left to rank on {result.task}. {tally}", "caution"
        )
    if winner := next((row for row in rows if row.rank == (1, 1)), None):
        text = f"{winner.name} beats every other {'ranked ' * bool(apart)}system on {result.task}"
        if not leader(result.leaderboard):
            rivals = [row.name for row in apart if row.rank[0] == 1]
            return Headline(
                "no leader", f"{text}, but cannot be compared with {_listed(rivals)}. {tally}", "caution"
            )
        return Headline("leader", f"{text}. {tally}", "good")
    hopefuls = [row.name for row in rows if row.rank[0] == 1]
    text = (
        f"Any of {_listed(hopefuls)} could be first{' of the ranked systems' * bool(apart)}"
        if len(hopefuls) > 1
        else "No system beats all the others"
    )
    held = any(row.widened for row in rows) or any(pair.verdict == "withheld" for pair in pairs)
    return Headline("no leader", f"{text} on {result.task}. {tally}", "caution" if held else "neutral")


def _cheapest(result: Leaderboard) -> list[Headline]:
    if not (found := result.cheapest):
        return []
    units, text = Units.of(result.bounds), f"{found.name}, at {AMOUNT.value(found.cost)} an item"
    if found.name != found.top and found.top_cost:
        text += f" ({found.top}: {AMOUNT.value(found.top_cost)})"
    loss = f"could be up to {units.gap(found.could_lose)} worse" if found.could_lose else "is no worse"
    if found.margin:
        text += (
            f", is the cheapest that is shown to be within {units.gap(found.margin)} of the best: it {loss}."
        )
    elif not found.could_lose:
        text += ", is the cheapest that is not worse than the best, as it beats every other system."
    else:
        text += (
            f", is the cheapest that is not shown to be worse than the best. That does not make it as good: it {loss}. "
            "--margin names the cheapest that is shown to be close."
        )
    return [Headline("cheapest", text, "good" if found.margin or not found.could_lose else "neutral")]


def _table(result: Leaderboard) -> Table:
    columns: dict[str, Callable[[Standing], str]] = {"rank": _rank, "system": system_name}
    if result.basis != "win_rates":
        metric = "score" if result.rule.metric == "mean" else result.rule.metric
        units = Units.of(result.bounds)
        columns["rating" if result.basis == "votes" else metric] = lambda row: units.score(row.score)
    rates = {"wins": "raw", "at equal length": "length_controlled", "by labels": "label_corrected"}
    for title, key in rates.items():
        if any(getattr(row.win_rate, key, None) for row in result.leaderboard):
            columns[title] = _rate(key, result.baseline)
    if any(row.cost for row in result.leaderboard):
        columns["cost an item"] = lambda row: AMOUNT.value(row.cost.value) if row.cost else "unknown"
    if any(row.could_lose is not None for row in result.leaderboard):
        loss = Units.of(result.bounds).number
        columns["could lose"] = lambda row: "unknown" if row.could_lose is None else loss(row.could_lose)
    for name, bounds in list(result.measure_bounds.items())[:_MEASURES_SHOWN]:
        # A measure may have the name of one of the table's own columns.
        columns[name + " " * (name in columns or name == "scored")] = _measure(name, Units.of(bounds))
    if result.basis == "votes":
        columns["votes"] = lambda row: f"{row.total:,}"
    else:
        columns["scored"] = lambda row: f"{row.scored:,}/{row.total:,}"
    rows = [[cell(row) for cell in columns.values()] for row in result.leaderboard]
    return Table(list(columns), rows, numeric=range(2, len(columns)))


def _measure(name: str, units: Units) -> Callable[[Standing], str]:
    return lambda row: units.value(own.value) if (own := row.measures.get(name)) else ""


def _rank(row: Standing) -> str:
    best, worst = row.rank
    return "-" if row.apart else (str(best) if best == worst else f"{best}-{worst}") + "*" * row.widened


def _rate(key: str, baseline: str | None) -> Callable[[Standing], str]:
    def cell(row: Standing) -> str:
        rate = getattr(row.win_rate, key, None)
        if rate is None:
            return ""
        mark = "~" if row.extrapolated and key == "length_controlled" else ""
        return "50.0%" if row.name == baseline else mark + RATE.score(rate)

    return cell


def _checks(result: Leaderboard) -> Iterator[tuple[str, str]]:
    level = result.rule.level
    yield (
        "ranks",
        f"the ranges hold together at {100 * level:g}% (Holm over all pairs); each interval holds alone",
    )
    if any(row.could_lose is not None for row in result.leaderboard):
        yield (
            "could lose",
            f"the most that it could be behind the best; these hold together at {100 * level:g}%",
        )
    if hidden := list(result.measure_bounds)[_MEASURES_SHOWN:]:
        yield "measures", f"left out of the table: {', '.join(hidden)}"
    for row in result.leaderboard:
        if corrected := row.corrected_score:
            score = Units.of(result.bounds).score(corrected)
            yield "top score", f"{row.name}: {score}, corrected for being the highest of several"
        if row.apart:
            yield "set apart", f"{row.name}: {_APART.get(row.apart, f'by the {row.apart} check')}"
    held: dict[str, list[RankedPair]] = defaultdict(list)
    for pair in _among_ranked(result):
        if pair.reason not in ("significant", "noise") and (
            pair.verdict == "withheld" or stands_out(pair, level)
        ):
            held[pair.reason].append(pair)
    if any(row.widened for row in result.leaderboard):
        yield "* widened", "the test alone would give a narrower range, but the checks held back some leads"
    for code, pairs in held.items():
        graded = any(pair.difference for pair in pairs)
        cause = (
            _CAUSES.get(code, "this check holds back the lead")
            if graded
            else "no item could be graded for both"
        )
        names = _listed([_pair_link(f"{pair.candidate} vs {pair.baseline}", pair) for pair in pairs])
        yield code.replace("_", " "), Spans(f"{cause}: ", names)


def _circumstances(result: Leaderboard) -> Iterator[tuple[str, str]]:
    if result.basis == "votes":
        yield "ratings", "Bradley-Terry, in log odds: a lead of 0.4 wins 60% of battles, and 1.0 wins 73%"
    if result.signature:
        yield "metric", f"{result.rule.metric}: {result.signature}"
    if result.baseline:
        share = (
            "" if result.basis == "win_rates" else "; in the score, a judged item counts as its share of wins"
        )
        yield "wins", f"against {result.baseline}, a tie counting half{share}"
    if any(row.extrapolated for row in result.leaderboard):
        yield "~", "an extrapolation: few of its answers are as long, or as short, as the baseline's"
    if slope := result.length_slope:
        taste = _TASTES[side(slope)]
        yield "joint fit", f"the judge {taste}: slope {PLAIN.difference(slope)} on the log ratio of lengths"
    if result.judges:
        yield "judge", ", ".join(result.judges)
    if result.simulated:
        yield "simulation", SIMULATED


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return Spans(joined(names[:_NAMES_SHOWN]), f" and {more:,} more" * (more > 0))
