"""A judge's figures on the open part of the labels, and on the part that is kept aside."""

from harness.analysis.audit import accuracy
from harness.analysis.audit.cases import Opinions
from harness.analysis.audit.result import OpenPart, Part, Try
from harness.analysis.audit.tries import kappa_of, look_level


def open_part(opinions: Opinions, paired: bool, level: float) -> OpenPart:
    labelled = opinions.part("open")
    readable = [each for each in opinions.judged_cases if not each.case.is_aside]
    picks = [(each.case.truth, each.pick) for each in labelled]
    return OpenPart(
        labelled=len(labelled),
        accuracy=accuracy.accuracy(labelled, level),
        kappa=kappa_of(labelled, level),
        confusion=accuracy.tally(picks, paired) if labelled else None,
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
