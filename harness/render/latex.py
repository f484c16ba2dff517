"""A leaderboard as a LaTeX table, which needs no package."""

import re
import unicodedata
from collections.abc import Callable, Iterator

from harness.analysis.leaderboard.ranks import leader
from harness.analysis.leaderboard.result import Leaderboard, Standing
from harness.analysis.metrics import Metric
from harness.analysis.units import RATE, Units
from harness.stats import Estimate

_ESCAPES = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    # After the end of a row, these would be read as its options.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_METRICS = {
    "mean": "Score",
    "macro-f1": "Macro-F1",
    "bleu": "BLEU",
    "chrf": "chrF",
    "chrf:word_order=2": "chrF++",
}
_RATES = {"raw": "Wins", "length_controlled": "At equal length", "label_corrected": "By labels"}
_CAUSES = {"repeated": "one reply to many questions"}

Column = Callable[[Standing], str]


def escape(text: str) -> str:
    """Text that prints as itself, on one line."""
    visible = "".join(" " if unicodedata.category(mark)[0] in "CZ" else mark for mark in text)
    escaped = "".join(_ESCAPES.get(mark, mark) for mark in " ".join(visible.split()))
    # Two hyphens would join into a dash.
    return re.sub("-(?=-)", "-{}", escaped)


def table(board: Leaderboard) -> str:
    first = leader(board.leaderboard)

    def name(row: Standing) -> str:
        return rf"\textbf{{{escape(row.name)}}}" if row is first else escape(row.name)

    columns = {"Rank": _rank, "System": name, **dict(_figures(board, first))}
    rows = [list(columns), *([cell(row) for cell in columns.values()] for row in board.leaderboard)]
    head, *body = ("    " + " & ".join(row) + r" \\" for row in rows)
    lines = [
        *([f"% harness ledger entry {escape(board.entry)}"] if board.entry else []),
        r"\begin{table}",
        r"  \centering",
        rf"  \begin{{tabular}}{{ll{'r' * (len(columns) - 2)}}}",
        *(r"    \hline", head, r"    \hline", *body, r"    \hline"),
        r"  \end{tabular}",
        rf"  \caption{{{' '.join(_caption(board, first))}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _rank(row: Standing) -> str:
    best, worst = row.rank
    return "--" if row.apart else str(best) if best == worst else f"{best}--{worst}"


def _figures(board: Leaderboard, first: Standing | None) -> Iterator[tuple[str, Column]]:
    def rate(key: str) -> Column:
        def cell(row: Standing) -> str:
            found = getattr(row.win_rate, key, None)
            if found and row.name == board.baseline:
                return RATE.number(found.value)
            mark = r"$\sim$" * (row.extrapolated and key == "length_controlled")
            return mark + _figure(found, RATE, row is first and board.basis == "win_rates" and key == "raw")

        return cell

    if board.basis != "win_rates":
        units = Units(percent=False) if board.basis == "votes" else Units.of(board.bounds)
        title = escape(_title(board)) + r" (\%)" * units.percent
        yield title, lambda row: _figure(row.score, units, row is first)
    for key, title in _RATES.items():
        if any(getattr(row.win_rate, key, None) for row in board.leaderboard):
            yield rf"{title} (\%)", rate(key)
    if board.basis == "votes":
        yield "Votes", lambda row: f"{row.total:,}"
    else:
        yield "Scored", lambda row: f"{row.scored:,}" + f"/{row.total:,}" * (row.scored < row.total)


def _title(board: Leaderboard) -> str:
    metric = Metric.parse(board.rule.metric)
    if metric.kind == "macro":
        return f"Macro average over {metric.detail}"
    usual = _METRICS.get(metric.name) or _METRICS.get(metric.kind, metric.name)
    return "Rating" if board.basis == "votes" else usual


def _figure(estimate: Estimate | None, units: Units, is_bold: bool) -> str:
    if estimate is None:
        return "--"
    value, low, high = (
        re.sub("^-", "$-$", units.number(x)) for x in (estimate.value, estimate.low, estimate.high)
    )
    return (rf"\textbf{{{value}}}" if is_bold else value) + f" [{low}, {high}]"


def _caption(board: Leaderboard, first: Standing | None) -> Iterator[str]:
    level = rf"{100 * board.rule.level:g}\%"
    yield f"Results on {escape(board.task)}, with {level} intervals."
    if board.simulated:
        yield "A simulation: these figures say nothing about real models."
    yield f"The ranges of ranks hold together at {level}, by paired tests with Holm's correction."
    yield "The system in bold beats every other." if first else "No system is shown to beat all the others."
    if board.basis == "votes":
        yield "Ratings are Bradley--Terry's, in log odds."
    if board.baseline:
        yield f"Wins are against {escape(board.baseline)}, a tie counting half."
    if board.judges:
        yield f"Judge: {escape(', '.join(board.judges))}."
    if any(row.extrapolated for row in board.leaderboard):
        yield r"$\sim$ marks an extrapolation."
    for row in board.leaderboard:
        if row.apart:
            cause = _CAUSES.get(row.apart, row.apart)
            yield f"{escape(row.name)} is not ranked, since {escape(cause)} could account for its gaps."
    if board.rule.missing != "worst" and any(row.scored < row.total for row in board.leaderboard):
        yield f"Failures {'are left out' if board.rule.missing == 'drop' else 'count as the lowest score'}."
    if board.signature:
        yield f"{escape(_title(board))}: {escape(board.signature)}."
