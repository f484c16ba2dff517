"""Sheets as a rater and a spreadsheet treat them, on pairs whose better reply says so."""

import csv
import re
import zlib
from pathlib import Path

import openpyxl

from harness.store.folder import Logs
from harness.workflows.labelling import labels_on
from tests.support.cli import harness_json, table


def candidate_wins(id):
    return zlib.crc32(id.encode()) % 3 == 0


def verdict(ids, question="Question {n}"):
    """Compare pairs in which a judge always prefers the candidate."""
    rows = (
        {
            "id": id,
            "input": question.format(n=n),
            "output_a": "plain " + ("good", "poor")[candidate_wins(id)],
            "output_b": "fancy " + ("poor", "good")[candidate_wins(id)],
            "a_first": "b",
            "b_first": "b",
        }
        for n, id in enumerate(ids)
    )
    return harness_json("compare", "--pairs", table("pairs.jsonl", rows))


def rightly(row):
    return "left" if "good" in row["left"] else "right"


def wrongly(row):
    return "right" if "good" in row["left"] else "left"


def rows_of(name):
    if name.endswith(".xlsx"):
        header, *rows = openpyxl.load_workbook(name).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    with Path(name).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def save(name, rows):
    if not name.endswith(".xlsx"):
        return table(name, rows)
    book, rows = openpyxl.Workbook(), list(rows)
    for row in (rows[0].keys(), *(row.values() for row in rows)):
        book.active.append(list(row))
    book.save(name)
    return name


def filled(name, choose=rightly, to=None):
    return save(to or name, [row | {"label": choose(row)} for row in rows_of(name)])


def as_excel_saves(id):
    """An id of a CSV file that was opened and saved, in the General format."""
    if re.fullmatch(r"\d+(\.\d+)?(e\d+)?", id):
        return f"{float(id):.5E}" if float(id) >= 1e11 else f"{float(id):.11g}"
    return re.sub(r"^1-(\d+)$", r"\1-Jan", id)


def stored(result):
    """The current labels of a verdict or a run, given as JSON."""
    ids = [result["id"]] if "id" in result else [result[side]["run"] for side in ("baseline", "candidate")]
    return labels_on(Logs(), list(map(Logs().find_run, ids)))
