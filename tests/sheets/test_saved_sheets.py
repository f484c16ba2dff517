"""A label lands on the item that its rater saw, whatever a spreadsheet did to the sheet."""

import pytest

from tests.support.cli import harness, harness_json, refusal
from tests.support.sheets import (
    as_excel_saves,
    candidate_wins,
    filled,
    rightly,
    rows_of,
    save,
    stored,
    verdict,
)

IDS = {
    "decimals": [f"1.{n}" for n in range(1, 61)],
    "zeros": [f"{n:0{width}}" for n in range(30) for width in (3, 4)],
    "twelve digits": [str(10**11 + 7 * n) for n in range(60)],
    "dates": [f"1-{n}" for n in range(1, 61)],
    "words": ["TRUE", "=1+1", "-x", "1e3", "1000", "nan", "Total", "mean"],
}


def written(ids, name="labels.csv", **more):
    result = verdict(ids, **more)
    harness("label", "--out", name, "--items", len(ids))
    return result, [row | {"label": rightly(row)} for row in rows_of(name)]


def landed(result):
    return {label.item: label.value for label in stored(result)}


def truth(ids):
    return {id: float(candidate_wins(id)) for id in ids}


@pytest.mark.parametrize("kind", IDS)
def test_ids_that_a_spreadsheet_changed_are_read_rightly(kind):
    # The questions are all alike, so neither they nor the replies tell the items apart.
    result, rows = written(IDS[kind], question="Which?")
    saved = sorted((row | {"id": as_excel_saves(row["id"])} for row in rows), key=lambda row: row["label"])
    harness("label", "--read", save("labels.csv", saved))
    assert landed(result) == truth(IDS[kind])


@pytest.mark.parametrize("kind", ["decimals", "twelve digits"])
def test_a_workbook_keeps_ids_as_text_and_is_read_even_if_they_became_numbers(kind):
    result, rows = written(IDS[kind], "labels.xlsx")
    assert sorted(row["id"] for row in rows) == sorted(IDS[kind])
    harness("label", "--read", save("labels.xlsx", (row | {"id": float(row["id"])} for row in rows)))
    assert landed(result) == truth(IDS[kind])


def test_rows_and_columns_may_be_removed_and_added():
    result, rows = written(IDS["decimals"])
    kept = [{"seen": "yes", "Label": row["label"], "sheet": row["sheet"]} for row in rows[::2]]
    harness("label", "--read", save("labels.csv", [*kept, {"seen": "so far", "Label": "30"}]))
    assert landed(result) == truth(row["id"] for row in rows[::2])


def test_a_sheet_with_only_some_columns_sorted_is_refused():
    result, rows = written(IDS["decimals"])
    moved = sorted(rows, key=lambda row: row["input"])
    save("labels.csv", (row | {"sheet": was["sheet"]} for row, was in zip(moved, rows, strict=True)))
    assert "labels.csv, row 2" in refusal("label", "--read", "labels.csv")
    assert not stored(result)


@pytest.mark.parametrize("cell", ["", "s12-3-4", "see me"])
def test_a_labelled_row_without_its_code_refuses_the_sheet(cell):
    result, rows = written(IDS["words"])
    save("labels.csv", [*rows[:3], rows[3] | {"sheet": cell}])
    assert "labels.csv, row 5" in refusal("label", "--read", "labels.csv")
    assert not stored(result)


def as_released(rows, parts):
    """With only the draw's key in the sheet column, or that and the replies' mark."""
    codes = ("-".join(row["sheet"].split("-")[:parts]) for row in rows)
    old = (r | {"id": as_excel_saves(r["id"]), "sheet": code} for r, code in zip(rows, codes, strict=True))
    return save("labels.csv", old)


@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("kind", ["decimals", "zeros", "twelve digits", "dates"])
def test_an_earlier_releases_sheet_is_read_by_its_texts(kind, parts):
    result, rows = written(IDS[kind])
    harness("label", "--read", as_released(rows, parts))
    assert landed(result) == truth(IDS[kind])


@pytest.mark.parametrize("parts", [1, 2])
def test_an_earlier_releases_sheet_is_refused_where_nothing_tells_its_items(parts):
    result, rows = written(IDS["twelve digits"], question="Which?")
    assert "labels.csv, row 2" in refusal("label", "--read", as_released(rows, parts))
    assert not stored(result)


def test_an_earlier_releases_sheet_must_be_told_which_judges_verdict_it_is_for():
    result, rows = written(IDS["decimals"])
    harness("compare", "--pairs", "pairs.jsonl", "--judge", "mock")
    assert result["entry"] in refusal("label", "--read", as_released(rows, 1))
    assert harness_json("label", result["entry"], "--read", "labels.csv")["follows"] == result["entry"]


def test_a_sheet_is_refused_for_another_verdict_that_is_named():
    verdict(IDS["words"])
    harness("label")
    other = verdict(IDS["dates"])
    assert "another verdict" in refusal("label", other["entry"], "--read", filled("labels.csv"))
