"""What was judged and what each judge said, in one shape for pairs and for samples."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from harness import stats
from harness.analysis.audit.result import Basis
from harness.analysis.spending import Spending
from harness.records import WINNERS, Probe, short_hash
from harness.stats import Estimate

PASS_MARK = 0.5

PAIR_NAMES: dict[float | None, str] = dict(WINNERS.items())
SAMPLE_NAMES: dict[float | None, str] = {0: "fail", 1: "pass"}
UNREAD = "unread"


@dataclass(frozen=True, slots=True)
class AuditCase:
    """A pair or a sample. A pair's `length` and `markdown` are the candidate's less the baseline's."""

    id: str
    cluster: str
    system: str | None
    length: float
    """Log2 of the characters."""
    markdown: int
    label: float | None
    """A grade from 0 to 1, or 0 (baseline), 0.5 (tie) or 1 (candidate)."""
    truth: float | None
    """The pick that agrees with the label."""
    run: int = 0
    """For a sample, which of the audit's runs holds it."""
    mark: str = ""
    """A hash of the question and the replies, a dot, and a hash of the id and the replies' order."""

    @property
    def is_aside(self) -> bool:
        """Whether it is labelled and in the half that is kept aside, which only its cluster or its id decides."""
        return self.truth is not None and short_hash(f"kept aside: {self.cluster}") % 2 == 1


@dataclass(frozen=True, slots=True)
class Pick:
    """One judgment of a case."""

    case: AuditCase
    slot: int
    """1 if the candidate was shown first, -1 if the baseline was, and 0 if there is no known order."""
    pick: float | None
    """0 (baseline, or fail), 0.5 (tie) or 1 (candidate, or pass). None is unread."""
    value: float | None = None
    """A grade, or the chance that the candidate wins."""
    failed: bool = False
    """The call failed or was never made, which says nothing about the judge's opinion."""

    @property
    def hit(self) -> bool:
        return self.pick is not None and self.pick == self.case.truth


@dataclass(frozen=True)
class JudgedCase:
    """A judge's answers on one case, the baseline-first one leading."""

    case: AuditCase
    answers: Sequence[Pick]
    pick: float | None
    """Of the answers together."""

    @property
    def is_flipped(self) -> bool:
        """Both orders were read, and they differ."""
        return self.pick is not None and len({answer.pick for answer in self.answers}) > 1

    @property
    def is_disagreed(self) -> bool:
        """It has a label and a pick, and they differ."""
        return None not in (self.pick, self.case.truth) and self.pick != self.case.truth

    @property
    def accuracy(self) -> float:
        return sum(answer.hit for answer in self.answers) / len(self.answers)

    @property
    def accuracy_at_best(self) -> float:
        """If every failed call had been right."""
        return sum(answer.hit or answer.failed for answer in self.answers) / len(self.answers)


@dataclass(frozen=True)
class Opinions:
    """All that one judge said. Every judge in an audit judges the same cases in the same order, less its examples."""

    name: str
    judged_cases: Sequence[JudgedCase]
    probes: dict[Probe, list[float | None]] = field(default_factory=dict)
    """For each item probed, the share won by the first slot or the altered copy."""
    spending: Spending | None = None
    simulated: bool = False
    unread: str = ""
    """An example of a reply without a verdict, and the remedy."""
    identity: str | None = None
    is_recorded: bool = False
    """Its answers came in a table, so it cannot be asked."""
    is_live: bool = False
    """The command could ask it. A verdict's own judge is neither this nor recorded."""
    examples: Sequence[str] = ()
    """The items that are left out of `judged_cases`, because it was shown them with their labels."""

    @property
    def who(self) -> str:
        """A table's judge has no definition, and is known by its name."""
        return self.name if self.is_recorded else self.identity or self.name

    @property
    def has_failures(self) -> bool:
        return any(answer.failed for answer in self.answers)

    def without(self, ids: Collection[str]) -> Self:
        """With these items as its examples."""
        left_out = set(ids)
        kept = [each for each in self.judged_cases if each.case.id not in left_out]
        return replace(self, judged_cases=kept, examples=sorted(left_out))

    def part(self, name: Basis) -> list[JudgedCase]:
        """Its labelled cases."""
        return [each for each in self.labelled if name == "all" or each.case.is_aside == (name != "open")]

    @property
    def answers(self) -> list[Pick]:
        return [answer for judged_case in self.judged_cases for answer in judged_case.answers]

    @property
    def labelled(self) -> list[JudgedCase]:
        return [judged_case for judged_case in self.judged_cases if judged_case.case.truth is not None]


def pick_name(pick: float | None, paired: bool) -> str:
    """A pick or a label's truth, as a confusion matrix and a filter spell it."""
    return (PAIR_NAMES if paired else SAMPLE_NAMES).get(pick, UNREAD)


def truth_of(label: float | None, *, paired: bool) -> float | None:
    return label if paired or label is None else float(label >= PASS_MARK)


def in_common(opinions_by_judge: Sequence[Opinions]) -> list[Opinions]:
    """Each judge on the cases that are no judge's examples, so that they can be compared."""
    left_out = {id for opinions in opinions_by_judge for id in opinions.examples}
    return [opinions.without(left_out) for opinions in opinions_by_judge]


def nearest_pick(share: float) -> float:
    """0, 0.5 or 1, as a share lies below, at or above a half."""
    lead = round(share - 0.5, 9)
    return 0.5 if lead == 0 else float(lead > 0)


def rate(rows: Iterable[tuple[AuditCase, float]], level: float) -> Estimate | None:
    """The mean of values from 0 to 1, allowing for those that share a cluster. None if there are none."""
    if not (rows := list(rows)):
        return None
    return stats.mean([value for _, value in rows], clusters=[case.cluster for case, _ in rows], level=level)
