"""JudgeBench's outputs: labelled pairs of answers, each with one judge's picks in both orders."""

import json
from pathlib import Path
from typing import Any

from harness.bridges.peer import Annotations, Imported, importer
from harness.store.tables import PairRow, parse_winner, table_name
from harness.store.tables.cells import Side
from harness.store.text import read_bytes

_KEYS = {"pair_id", "question", "response_A", "response_B", "label", "judgments"}
_SWAPPED: dict[Side | None, Side] = {"a": "b", "b": "a", "tie": "tie"}


def _pair(place: str, row: dict[str, Any]) -> PairRow:
    decisions = [(judgment or {}).get("decision") for judgment in row["judgments"]]
    picks = [parse_winner(decision, place) if decision else None for decision in decisions]
    is_once = len(picks) == 1
    return PairRow(
        place=place,
        id=str(row["pair_id"]),
        input=str(row["question"]),
        output_a=row["response_A"],
        output_b=row["response_B"],
        target=None,
        cluster=None,
        human=parse_winner(row["label"], place),
        recorded="preference" if is_once else "orders",
        a_first=None if is_once else picks[0],
        # The second judgment calls whichever answer it saw first A.
        b_first=None if is_once else _SWAPPED.get(picks[1]),
        preference={"a": 0.0, "tie": 0.5, "b": 1.0}.get(picks[0] or "") if is_once else None,
        metadata={"source": str(row["source"])} if row.get("source") else {},
        said=tuple(
            str(((each or {}).get("judgment") or {}).get("response") or "") for each in row["judgments"]
        ),
    )


@importer("JudgeBench")
def _import(path: Path, document: Any) -> Imported | None:
    if not isinstance(document, dict) or not document.keys() >= _KEYS:
        return None
    lines = enumerate(read_bytes(path).split(b"\n"), 1)
    rows = [_pair(f"{path}, line {number}", json.loads(line)) for number, line in lines if line.strip()]
    return Annotations("response_A", "response_B", table_name(path), rows, task="JudgeBench")
