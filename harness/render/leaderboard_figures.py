"""The plots of a leaderboard, and its table of pairs."""

from harness.analysis.filters import ItemFilter
from harness.analysis.leaderboard.result import Leaderboard, RankedPair, Standing
from harness.analysis.units import RATE, Units, as_wins, count, p_text
from harness.render.blocks import Block, Figure, Heading, Linked, Paragraph, Rest, Table
from harness.render.figures import against_cost
from harness.render.plots import Axis, Forest, Interval
from harness.render.present.leaderboard import outcome, system_name

_PAIRS_SHOWN = 15


def plots(result: Leaderboard) -> list[Block]:
    units = _units(result)
    rows = [
        Interval(system_name(row), row.score, "50% by definition", "plain", _rank(row))
        if result.basis == "win_rates" and row.name == result.baseline
        else Interval(system_name(row), row.score, units.score(row.score), "neutral", _rank(row))
        for row in result.leaderboard
        if row.score
    ]
    title = {"scores": "score", "win_rates": "raw win rate", "votes": "rating in log odds"}[result.basis]
    title = title if result.rule.metric == "mean" else result.rule.metric
    plot = Forest(rows, Axis(title, units.percent), 0.5 if result.basis == "win_rates" else None)
    caption = (
        "A range of ranks comes from the corrected tests of pairs, not from the overlap of these intervals."
    )
    priced = [(system_name(row, "cost"), row.cost, row.score) for row in result.leaderboard]
    return [Figure("Leaderboard", caption, plot), *against_cost(priced, plot.axis)] if rows else []


def measures(result: Leaderboard) -> list[Block]:
    figures: list[Block] = []
    for name, bounds in result.measure_bounds.items():
        units = Units.of(bounds)
        rows = [
            Interval(system_name(row, name), own, units.score(own))
            for row in result.leaderboard
            if (own := row.measures.get(name))
        ]
        caption = "Each interval holds alone, and no difference on this measure is tested."
        figures += [Figure(name, caption, Forest(rows, Axis(name, units.percent)))] * bool(rows)
    return [Heading("Other measures"), *figures] if figures else []


def pairs(result: Leaderboard) -> list[Block]:
    """Neighbours first, as their order is the most in doubt."""
    units, place = _units(result), {row.name: n for n, row in enumerate(result.leaderboard)}

    def cells(pair: RankedPair) -> list[str]:
        opens = ItemFilter(pair=(pair.baseline, pair.candidate))
        p_value = "" if pair.p_adjusted is None or pair.verdict == "withheld" else p_text(pair.p_adjusted)
        names = Linked(f"{pair.candidate} against {pair.baseline}", opens)
        gap = (
            as_wins(pair.difference)
            if pair.by_preference and pair.difference
            else units.difference(pair.difference)
        )
        return [names, outcome(pair), gap, p_value]

    def table(shown: list[RankedPair]) -> Table:
        return Table(["pair", "", "difference", "corrected p"], list(map(cells, shown)), numeric=[2, 3])

    ordered = sorted(result.pairs, key=lambda p: (place[p.baseline] - place[p.candidate], place[p.candidate]))
    blocks: list[Block] = [Heading("Pairs"), table(ordered[:_PAIRS_SHOWN])]
    if others := ordered[_PAIRS_SHOWN:]:
        blocks.append(Rest(count(len(others), "more pair"), [table(others)]))
    return [
        *blocks,
        Paragraph("Neighbours first. Each p allows for all the pairs; the intervals do not.", quiet=True),
    ]


def _units(result: Leaderboard) -> Units:
    return {"scores": Units.of(result.bounds), "win_rates": RATE, "votes": Units(percent=False)}[result.basis]


def _rank(row: Standing) -> str:
    best, worst = row.rank
    return "set apart" if row.apart else f"rank {best}" if best == worst else f"rank {best}–{worst}"
