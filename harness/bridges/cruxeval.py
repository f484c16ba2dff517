"""CRUXEval's results: for each problem, one model's generations and whether each passed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.bridges.peer import Imported, PeerRun, importer
from harness.records import Item, Prompt, Record, Sample, Score, Source
from harness.store.tables import table_name


def _records(id: str, outputs: list[str], passes: list[bool]) -> Iterator[Record]:
    yield Prompt(item=Item(id=id, input=""))
    # Where a grade is lacking, the file does not say for which generation.
    is_aligned = len(outputs) == len(passes)
    for index, passed in enumerate(passes):
        yield Sample(item=id, sample=index, output=outputs[index] if is_aligned else None)
        yield Score(item=id, sample=index, value={True: 1.0, False: 0.0}[passed])
    for index in range(len(passes), len(outputs)):
        yield Sample(item=id, sample=index, status="error", error="No score was recorded.")


@importer("CRUXEval")
def _import(path: Path, document: Any) -> Imported | None:
    if not isinstance(document, dict) or not document.keys() >= {"raw_generations", "raw_scored_generations"}:
        return None
    outputs, passes = document["raw_generations"], document["raw_scored_generations"]
    records = [
        each for id in outputs | passes for each in _records(id, outputs.get(id, []), passes.get(id, []))
    ]
    name = table_name(path)
    return [PeerRun("CRUXEval", Source(name=name), records, notes=[], keys=(name,))] if records else None
