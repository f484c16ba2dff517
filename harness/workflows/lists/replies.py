"""An item's replies as a list shows them: for each system, the sample that shows why the item is there."""

from collections.abc import Iterator, Sequence

from harness.analysis.filters import ItemFilter
from harness.analysis.pairs import outcome
from harness.records import Score
from harness.workflows.lists.members import Member, judgments_of, marks_of_sample
from harness.workflows.lists.result import ListedReply
from harness.workflows.lists.search import Search, text_of


def replies(member: Member, measure: str, wanted: ItemFilter) -> Iterator[ListedReply]:
    id, sides = member.id, member.sides
    for side, (run, name, cell) in enumerate(zip(sides.runs, sides.names, member.cells, strict=False)):
        reply = ListedReply(name=name, run=run.id, measure=measure, value=cell.value, samples=cell.total)
        if id not in run.items:
            yield reply
            continue
        scores = [_score(member, side, n) for n in range(cell.total)] if cell.total > 1 else [cell.value]
        index = _telling_sample(member, side, scores, wanted) if cell.total > 1 else 0
        grade = None if sides.amount else run.grade(id, index, sides.keys[side])
        yield reply.model_copy(
            update={
                "sample": run.sample(id, index),
                "scores": [score for score in scores if score is not None],
                "score": scores[index],
                "extracted": grade.extracted if isinstance(grade, Score) else None,
                "error": grade.error if grade and grade.status != "ok" else None,
            }
        )


def _score(member: Member, side: int, index: int) -> float | None:
    id, sides = member.id, member.sides
    run = sides.runs[side]
    if sides.amount:
        sample = run.sample(id, index)
        return sides.amount(run, sample) if sample and sample.status == "ok" else None
    if member.kind != "pairwise":
        summary = run.items[id].sample(index)
        return summary.on(sides.keys[side]).score if summary else None
    if not (judging := sides.judging or (sides.elsewhere[side] if sides.elsewhere else None)):
        return None
    share = outcome(judging.pairs.get((id, index), {}))
    return 1 - share if share is not None and sides.judging and side == 0 else share


def _telling_sample(member: Member, side: int, scores: Sequence[float | None], wanted: ItemFilter) -> int:
    """One that the filter asks for, or else the winner's best and the loser's worst. One run shows its worst."""
    id, run, key = member.id, member.sides.runs[side], member.sides.keys[side]
    search, (own, *other) = (
        Search(wanted.search),
        [each.value or 0 for each in member.cells[:: -1 if side else 1]],
    )
    direction = (other[0] > own) - (other[0] < own) if other else -1 if member.sides.amount else 1

    def rank(index: int) -> tuple[bool, bool, bool, float]:
        marks, score = set(marks_of_sample(run, key, id, index)), scores[index]
        is_asked = bool(marks & set(wanted.conditions())) or (wanted.only == "failed" and score is None)
        sample = run.sample(id, index) if search.terms else None
        is_sought = bool(sample and search.within(text_of(sample)))
        return not is_asked, not is_sought, score is None, direction * (score or 0)

    return min(range(len(scores)), key=rank)


def judge_errors(member: Member) -> str:
    """Why the first pairwise judgment that failed did so."""
    for judging, judgment in judgments_of(
        member.id, member.sides, member.cells[0].total if member.cells else 0
    ):
        if judgment.status != "ok":
            return f"The judge failed ({judgment.status}): {judging.judgment(judgment).error}"
    return ""
