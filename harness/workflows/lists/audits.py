"""The cases of an audit, as one judge saw them. Those that are kept aside are in no list."""

from dataclasses import replace

from harness.analysis.audit.cases import PAIR_NAMES, SAMPLE_NAMES, UNREAD, JudgedCase, pick_name
from harness.analysis.filters import ItemFilter
from harness.analysis.metrics import Cell
from harness.analysis.pairs import distinct_names
from harness.analysis.trace import Trace
from harness.analysis.units import count
from harness.errors import InputError
from harness.records import Judgment, Label
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.workflows.auditing.recorded import RecordedJudge, recorded_audit
from harness.workflows.importing import PAIRS_TASK
from harness.workflows.lists.base import Lists
from harness.workflows.lists.listing import Listing, as_unknown_filter
from harness.workflows.lists.members import Mark, Member, Members, Sides, marks_of_judgments, marks_of_sample


class AuditItems(Lists):
    def __init__(self, logs: Logs, entry: Entry) -> None:
        self._audit = audit = recorded_audit(logs, entry)
        super().__init__(logs, {"judge": [judge.name for judge in audit.judges]})
        self._paired = audit.kind == "pairs"
        self._cases: dict[tuple[Sides, str], JudgedCase] = {}

    def chosen(self, wanted: ItemFilter) -> ItemFilter:
        with as_unknown_filter():
            return super().chosen(replace(wanted, judge=self._audit.judge(wanted.judge).name))

    def open(self, chosen: ItemFilter) -> Listing:
        judge, runs = self._audit.judge(chosen.judge), self._audit.runs
        if self._paired:
            # A table that names no systems lends the candidate its file's name, which is also its judge's.
            is_unnamed = (runs[0].header.task.name, runs[0].name) == (PAIRS_TASK, "baseline")
            shown = ["output_a", "output_b"] if is_unnamed else distinct_names(runs)
            sides = [Sides(runs, shown, judge.judging)]
        else:
            sides = [Sides([graded], [run.name]) for run, graded in zip(runs, judge.graded, strict=True)]
        self._cases |= {(sides[each.case.run], each.case.id): each for each in judge.readable}
        names = PAIR_NAMES if self._paired else SAMPLE_NAMES
        about = f"As {judge.name} judged them, its disagreements with people first."
        aside = sum(each.case.is_aside for each in judge.judged_cases)
        left_out = f"Not shown: the {count(aside, 'labelled case')} kept aside to test it on." * bool(aside)
        members = Members.of([self._member(each, sides[each.case.run]) for each in judge.readable])
        return Listing(
            members,
            {"only": ["disagreed", *["flipped"] * self._paired, "failed"], "pick": [*names.values(), UNREAD]},
            f"{about} {left_out}".strip(),
            "grade",
            [~members.marks.has(("only", "disagreed"))],
        )

    def _member(self, judged: JudgedCase, sides: Sides) -> tuple[Member, list[Mark]]:
        case, pick = judged.case, pick_name(judged.pick, self._paired)
        label = "none" if case.truth is None else pick_name(case.truth, self._paired)
        tags = {"disagreed": judged.is_disagreed, "flipped": judged.is_flipped, "failed": judged.pick is None}
        marks: list[Mark] = [("pick", pick), ("label", label), *[("label", "any")] * (label != "none")]
        marks += [("only", tag) for tag, holds in tags.items() if holds]
        if sides.judging:
            marks += marks_of_judgments(sides.judging.pairs.get((case.id, 0), {}))
            values = [None if judged.pick is None else 1 - judged.pick, judged.pick]
        else:
            marks += marks_of_sample(sides.runs[0], None, case.id, 0)
            values = [judged.answers[0].value]
        named = dict(zip(("baseline", "candidate"), sides.names, strict=False))
        remark = f"The judge: {named.get(pick, pick)}." + f" People: {named.get(label, label)}." * (
            label != "none"
        )
        cells = [Cell(value, 0, 1, value is not None, 1) for value in values]
        return Member(case.id, "pairwise" if self._paired else "rubric", sides, cells, remark), marks

    def labels(self, listing: Listing) -> dict[Sides, list[Label]]:
        """Where the labels came from a table, the audit's own record stands for them."""
        found = super().labels(listing)
        stored = {(sides, label.item) for sides, labels in found.items() for label in labels}
        for member in map(listing.members.at, range(len(listing.members))):
            key = member.sides, member.id
            if (value := self._cases[key].case.label) is not None and key not in stored:
                run = None if self._paired else member.sides.runs[0].id
                found.setdefault(member.sides, []).append(
                    Label(item=member.id, rater="human", run=run, value=value)
                )
        return found

    def unlisted(self, listing: Listing, id: str) -> Trace:
        raise InputError(f'"{id}" is not among the cases that may be read. {listing.about}')

    def trace(self, listing: Listing, number: int) -> Trace:
        """With what the other judges said too."""
        member = listing.member(number)
        own, place = (
            member.sides.judging or member.sides.runs[0],
            self._cases[member.sides, member.id].case.run,
        )
        others = (judge for judge in self._audit.judges if own not in (judge.judging, *judge.graded))
        said = {judge.name: _judgments(judge, place, member.id) for judge in others}
        return super().trace(listing, number).model_copy(update={"judges": said})


def _judgments(judge: RecordedJudge, run: int, id: str) -> list[Judgment]:
    if judge.judging:
        return judge.judging.judgments(id, 0)
    return [grade for grade in [judge.graded[run].grade(id, 0)] if isinstance(grade, Judgment)]
