"""An item's replies as a list shows them: for each system, the sample that shows why the item is there."""

from collections.abc import Iterator

from harness.analysis.filters import ItemFilter
from harness.analysis.pairs import outcome
from harness.records import Score
from harness.store.measures import BUILT_IN
from harness.workflows.lists.members import Member, marks_of_sample
from harness.workflows.lists.result import ListedReply
from harness.workflows.lists.search import Search


def replies(member: Member, measure: str, wanted: ItemFilter) -> Iterator[ListedReply]:
    id, sides = member.id, member.sides
    for side, (run, name, cell) in enumerate(zip(sides.runs, sides.names, member.cells, strict=False)):
        reply = ListedReply(name=name, run=run.id, measure=measure, value=cell.value, samples=cell.total)
        if id not in run.items:
            yield reply
            continue
        key, index = sides.keys[side], _telling_sample(member, side, wanted)
        shown: dict[str, object] = {"sample": run.sample(id, index)}
        if measure in run.measures or measure not in BUILT_IN:
            grade, samples = run.grade(id, index, key), run.items[id].samples[: cell.total]
            shown |= {
                "scores": [x for each in samples if each and (x := each.on(key).score) is not None],
                "score": grade and grade.value,
                "extracted": grade.extracted if isinstance(grade, Score) else None,
                "error": grade.error if grade and grade.status != "ok" else None,
            }
        yield reply.model_copy(update=shown)


def _telling_sample(member: Member, side: int, wanted: ItemFilter) -> int:
    """One that the filter asks for, or else the winner's best and the loser's worst. One run shows its worst."""
    id, sides = member.id, member.sides
    run, key = sides.runs[side], sides.keys[side]
    search, indices = Search(wanted.search), range(member.cells[side].total)
    if len(indices) < 2:
        return 0
    values = [cell.value or 0 for cell in member.cells]
    direction = (
        1 if len(values) == 1 else (values[side] < values[1 - side]) - (values[side] > values[1 - side])
    )

    def score(index: int) -> float | None:
        if member.kind == "pairwise" and sides.judging:
            share = outcome(sides.judging.pairs.get((id, index), {}))
            return None if share is None else share if side else 1 - share
        sample = run.items[id].sample(index)
        return sample.on(key).score if sample else None

    def rank(index: int) -> tuple[bool, bool, bool, float]:
        marks, value = set(marks_of_sample(run, key, id, index)), score(index)
        is_asked = bool(marks & set(wanted.conditions())) or (wanted.only == "failed" and value is None)
        is_sought = bool(search.terms and search.within(run.output(id, index) or ""))
        return not is_asked, not is_sought, value is None, direction * (value or 0)

    return min(indices, key=rank)


def judge_errors(member: Member) -> str:
    """Why the first pairwise judgment that failed did so."""
    if not (judging := member.sides.judging):
        return ""
    for index in range(member.cells[0].total):
        for judgment in judging.pairs.get((member.id, index), {}).values():
            if judgment.status != "ok":
                return f"The judge failed ({judgment.status}): {judging.judgment(judgment).error}"
    return ""
