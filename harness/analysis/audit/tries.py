"""Which judge is chosen, which try each judge is on these labels, and which labels its trust rests on.

A look is a test that could make a judge trusted. Look n on the same labels has 1/n² of the error rate, and half of
that lies on the side of trust. At the 95% level, all looks together trust a judge by luck at most 4.1% of the time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import JudgedCase, Opinions, in_common, truth_of
from harness.analysis.audit.result import Audit, Basis, Try
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.records import digest
from harness.stats import Estimate

Marks = Mapping[str, float]
"""Labels, by the marks of their cases."""

_LEAST_SHARED = 0.1
_LEAST_EQUAL = 0.75


def has_same_labels(earlier: Marks, marks: Marks, paired: bool) -> bool:
    """Whether a tenth of these cases were labelled before, and mostly alike. Else they label something else."""

    def by_content(labels: Marks) -> dict[str, float | None]:
        return {mark.partition(".")[0]: truth_of(label, paired=paired) for mark, label in labels.items()}

    before, now = by_content(earlier), by_content(marks)
    if not (shared := before.keys() & now.keys()) or len(shared) < _LEAST_SHARED * len(now):
        return False
    equal = sum(before[mark] == now[mark] for mark in shared)
    # The same pairs with their sides exchanged have the opposite labels.
    opposite = sum(before[mark] == 1 - (now[mark] or 0) for mark in shared) if paired else 0
    return max(equal, opposite) >= _LEAST_EQUAL * len(shared)


def choose(opinions_by_judge: Sequence[Opinions], level: float) -> int:
    """The judge with the highest kappa on the open cases that count for all of them, or else the most accurate."""

    def merit(labelled: Sequence[JudgedCase]) -> tuple[float, float]:
        open_part = [each for each in labelled if not each.case.is_aside]
        kappa = kappa_of(open_part, level)
        return kappa.value if kappa else -1, sum(each.accuracy for each in open_part)

    merits = [merit(opinions.labelled) for opinions in in_common(opinions_by_judge)]
    return merits.index(max(merits))


def kappa_of(labelled: Sequence[JudgedCase], level: float) -> Estimate | None:
    """As a comparison would use the judge: of both orders together, where it has them."""
    both_orders = any(answer.slot for each in labelled for answer in each.answers)
    return accuracy.kappa(labelled, level, both_orders=both_orders)


@dataclass
class Tries:
    """The tries so far on one set of labels."""

    audits: Sequence[tuple[Audit, Marks]] = ()
    unnumbered: int = 0
    """Other judges, tried by a release that did not count."""
    tries: int = field(init=False)
    looks: int = field(init=False)

    def __post_init__(self) -> None:
        seen = [
            (judge.name, judge.tried) for audit, _ in self.audits for judge in audit.judges if judge.tried
        ]
        # Two branches of a ledger can each have given a number to another judge.
        self.tries = _highest({(tried.number, name) for name, tried in seen}, self.unnumbered)
        self.looks = _highest({(t.look, t.look_id) for _, t in seen if t.look}, self.unnumbered)

    def add(
        self, opinions_by_judge: Sequence[Opinions], chosen: int, level: float, *, is_clear: bool = False
    ) -> list[Try]:
        """The chosen judge takes the next look, and its rivals share the one after. A repeat takes none.

        `is_clear` says that it beats each of them by more than luck, so that choosing it does not flatter it.
        """
        is_later = self.tries > 0
        tried = [self._numbered(opinions, is_later) for opinions in opinions_by_judge]
        rivals = [index for index in range(len(tried)) if index != chosen]
        for group in ([chosen], rivals):
            new = [n for n in group if not tried[n].look and not opinions_by_judge[n].has_failures]
            number, look_id = self.looks + 1, digest([opinions_by_judge[n].who for n in new], 8)
            for index in new:
                is_picked = index == chosen and self.tries > (len(tried) if is_clear else 1)
                part: Basis = "kept_aside" if is_picked or tried[index].is_tuned else "all"
                if part == "all" or _is_promising(opinions_by_judge[index], level):
                    look = {"look": number, "look_id": look_id, "share": 1 / (number**2 * len(new))}
                    tried[index], self.looks = tried[index].model_copy(update=look | {"part": part}), number
        return [
            _measured(opinions, tried[index], index == chosen, self.tries > 1, level)
            for index, opinions in enumerate(opinions_by_judge)
        ]

    def _numbered(self, opinions: Opinions, is_later: bool) -> Try:
        """A judge is an earlier try again if that try's labels and its answers to them still stand."""
        answers = _answers(opinions, {each.case.mark for each in opinions.labelled})
        for audit, marks in reversed(self.audits):
            for judge in audit.judges:
                if not (old := judge.tried) or old.who != opinions.who:
                    continue
                if old.answers == answers and not judge.failed:
                    return old
                is_resumed = judge.unread and not opinions.is_recorded and _labels_stand(marks, opinions)
                if is_resumed or old.answers == _answers(opinions, set(marks)):
                    return Try(number=old.number, who=old.who, answers=answers, is_tuned=old.is_tuned)
        self.tries += 1
        is_tuned = is_later or bool(opinions.examples)
        return Try(number=self.tries, who=opinions.who, answers=answers, is_tuned=is_tuned)


def _highest(numbered: set[tuple[int, str]], unnumbered: int) -> int:
    return max([len(numbered) + unnumbered, *(number for number, _ in numbered)])


def _answers(opinions: Opinions, marks: set[str]) -> str:
    said = (
        (each.case.mark, each.case.truth, [answer.pick for answer in each.answers])
        for each in opinions.labelled
        if each.case.mark in marks
    )
    return digest(sorted(map(repr, said)))


def _labels_stand(before: Marks, opinions: Opinions) -> bool:
    return all(before.get(each.case.mark, each.case.label) == each.case.label for each in opinions.labelled)


def _is_promising(opinions: Opinions, level: float) -> bool:
    """A judge that falls short on the open part is not tested, and so makes no later look stricter."""
    kappa = kappa_of(opinions.part("open"), level)
    return kappa is None or kappa.value >= KAPPA_NEEDED


def _measured(opinions: Opinions, tried: Try, is_chosen: bool, has_rivals: bool, level: float) -> Try:
    """With the kappa that its trust rests on."""
    part = tried.part
    if not tried.look and (tried.is_tuned or has_rivals):
        part = "kept_aside" if is_chosen else "open" if tried.is_tuned else "all"
    kappa = kappa_of(opinions.part(part), look_level(tried, level))
    # Tuning and choosing only flatter a judge, so one that falls short on all the labels does fall short.
    is_short = kappa is not None and kappa.high < KAPPA_NEEDED
    if not is_short and (whole := kappa_of(opinions.labelled, level)) and whole.high < KAPPA_NEEDED:
        part, kappa = "all", whole
    return tried.model_copy(update={"part": part, "kappa": kappa})


def look_level(tried: Try, level: float) -> float:
    return level if tried.share == 1 else 1 - (1 - level) * tried.share
