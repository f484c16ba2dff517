"""A judge's figures on the open part of the labels, and on the part that is kept aside."""

from collections import Counter

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import PAIR_NAMES, SAMPLE_NAMES, UNREAD, Opinions
from harness.analysis.audit.result import Matrix, OpenPart, Part, Try
from harness.analysis.audit.tries import kappa_of, look_level


def open_part(opinions: Opinions, paired: bool, level: float) -> OpenPart:
    labelled, names = opinions.part("open"), PAIR_NAMES if paired else SAMPLE_NAMES
    readable = [each for each in opinions.judged_cases if not each.case.is_aside]
    counts = Counter((each.case.truth, each.pick) for each in labelled)
    matrix = Matrix(
        labels=list(names.values()),
        judged=[*names.values(), UNREAD],
        counts=[[counts[truth, pick] for pick in (*names, None)] for truth in names],
    )
    return OpenPart(
        labelled=len(labelled),
        accuracy=accuracy.accuracy(labelled, level),
        kappa=kappa_of(labelled, level),
        confusion=matrix if labelled else None,
        disagreed=sum(each.is_disagreed for each in readable),
        flipped=sum(each.is_flipped for each in readable),
        unread=sum(each.pick is None for each in readable),
    )


def part_kept_aside(opinions: Opinions, tried: Try, level: float) -> Part:
    labelled = opinions.part("kept_aside")
    level = look_level(tried, level) if tried.part == "kept_aside" else level
    return Part(
        labelled=len(labelled), accuracy=accuracy.accuracy(labelled, level), kappa=kappa_of(labelled, level)
    )
