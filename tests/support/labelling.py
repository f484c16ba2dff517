"""A simulated service and rater, for which the truth is written in each reply."""

import csv
import re
import zlib
from pathlib import Path

from tests.support.cli import harness, harness_json, table


class Service:
    """Serves two systems and a judge. `better(n)` is the system whose reply to item n is the good one.

    The judge "fair" picks the good reply, and any other judge the candidate's. Each `edition` words them anew.
    """

    def __init__(self, better):
        self.better, self.edition = better, 0

    def __call__(self, request):
        if request.model not in ("old", "new"):
            liked = "good" if request.model == "fair" else "by new"
            if "[[PASS]]" in request.prompt:
                return (
                    "[[PASS]]"
                    if liked in request.prompt.partition("<answer>")[2].partition("</")[0]
                    else "[[FAIL]]"
                )
            first = request.prompt.partition("<answer_a>")[2].partition("</answer_a>")[0]
            return "[[A]]" if liked in first else "[[B]]"
        number = int(re.search(r"\d+", request.prompt)[0])
        return (
            f"{'good' if self.better(number) == request.model else 'poor'} by {request.model}, {self.edition}"
        )


def mostly(winner, share=0.9):
    other = {"old": "new", "new": "old"}[winner]
    return lambda number: winner if zlib.crc32(str(number).encode()) % 100 < 100 * share else other


def label(*flags, name="sheet.csv", items=None):
    """Label the latest verdict's sheet by the truth, and give the verdict that follows."""
    Path(name).unlink(missing_ok=True)
    harness("label", "--out", name, *(["--items", items] if items else []), *flags)
    fill(name)
    return harness_json("label", "--read", name, *flags)


def fill(name):
    with Path(name).open(newline="") as file:
        rows = list(csv.DictReader(file))
    table(name, [row | {"label": "left" if "good" in row["left"] else "right"} for row in rows])
    return rows
