"""Public replies with their published grades, as tables that a user might hold."""

import gzip
import json

from tests.support.cli import table


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return [json.loads(line) for line in file]


def bbh(reference, style, every=1, **fields):
    """BIG-Bench Hard's "direct" or "reasoned" replies: the table's name, and its rows."""
    rows = [
        {key: row[key] for key in ("id", "input", "target", "task")}
        | {"output": row[style], "score": int(row[f"{style}_correct"])}
        | {name: value(row) for name, value in fields.items()}
        for row in lines(reference / "graded-replies/bbh.jsonl.gz")[::every]
    ]
    return table(f"{style}.jsonl", rows), rows


def cruxeval(reference, model, problems=150):
    """Ten samples for each problem: the table's name, and each problem's passes."""
    results = json.loads((reference / f"cruxeval/{model}_temp0.8_output.json").read_text())
    asked = lines(reference / "cruxeval/cruxeval.jsonl")[:problems]
    passes = {each["id"]: results["raw_scored_generations"][each["id"]] for each in asked}
    rows = (
        {
            "id": each["id"],
            "input": each["code"],
            "target": each["output"],
            "output": text,
            "score": int(passed),
        }
        for each in asked
        for text, passed in zip(results["raw_generations"][each["id"]], passes[each["id"]], strict=True)
    )
    return table(f"{model}.jsonl", rows), passes


def alpaca_eval(reference, model, items=120):
    """AlpacaEval's pairs against its baseline: the file's name, and the model's share of each win."""
    rows = json.loads(gzip.decompress((reference / f"alpacaeval2/{model}/annotations.json.gz").read_bytes()))
    rows = sorted(rows, key=lambda row: row["instruction"])[:items]
    with open(f"{model}.json", "w") as file:  # noqa: PTH123
        json.dump(rows, file)
    return file.name, {row["instruction"]: row["preference"] - 1 for row in rows}
