"""Agreement on the labels in the logs folder, for `harness agree ENTRY` and the labelling queue."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from harness.analysis.agree.raters import MOST_LABELS, Key, Ratings, agreement
from harness.analysis.agree.result import Agreement
from harness.analysis.compare.result import FEWEST_LABELS, KAPPA_NEEDED
from harness.analysis.units import count
from harness.records import WINNERS, Label

_PASSES = {0.0: "fail", 1.0: "pass"}


def stored_agreement(
    labels: Iterable[Label],
    source: str = "",
    names: Mapping[str, str] | None = None,
    judges: Sequence[str] = (),
    level: float = 0.95,
) -> Agreement:
    """`labels` are each rater's last, and `names` are the runs' by id. With no overlap, `items` is 0.

    The figures are those of the preferences, or else of the grades of whole replies, or else of the criterion
    with the least agreement. Criteria are never pooled: their different pass rates would pass for agreement.
    """
    groups: dict[tuple[str | None, bool], list[Label]] = defaultdict(list)
    chosen = 0
    for label in labels:
        if label.value is not None and label.random:
            groups[label.measure, label.run is not None].append(label)
        chosen += not label.random
    found = {
        key: agreement(source, _ratings(own, names or {}), judges, level).model_copy(
            update={"criterion": key[0]}
        )
        for key, own in (groups or {(None, False): []}).items()
    }
    first = min(found, key=lambda key: _precedence(found[key], is_grade=key[1]))
    criteria = {
        name or ("whole reply" if is_grade else "preferences"): each
        for (name, is_grade), each in found.items()
        if name or len(found) > 1
    }
    notes = dict(found[first].notes)
    if chosen:
        notes["browsed"] = f"{count(chosen, 'label')} given on a trace, where other raters' labels show"
    if copies := _copies([label for own in groups.values() for label in own]):
        notes["copies"] = (
            f"{copies[0]} and {copies[1]} filled in copies of one sheet exactly alike. If one person did, join "
            f"them: harness label --read FILE {shlex.join(['--rater', copies[1], '--was', copies[0]])}"
        )
    advice = found[first].advice
    if low := [name for name, each in criteria.items() if each.criterion and each.conclusion == "low"]:
        advice = f"Below {KAPPA_NEEDED}, rewrite the rubric for {', '.join(low)}. Start from the items most disputed."
    return found[first].model_copy(update={"criteria": criteria, "notes": notes, "advice": advice})


def _copies(labels: Sequence[Label]) -> tuple[str, str] | None:
    """Two raters who may be one person's sheet, saved under two names."""
    given = defaultdict(set)
    for label in labels:
        if sheet := (label.sheet or "").partition("-")[0]:
            given[sheet, label.rater].add((label.item, label.measure, label.value))
    for (one, own), (other, others) in combinations(given.items(), 2):
        if one[0] == other[0] and len(own & others) == min(len(own), len(others)) >= FEWEST_LABELS:
            return one[1], other[1]
    return None


def _precedence(found: Agreement, is_grade: bool) -> tuple[bool, bool, float]:
    if found.criterion is None:
        return not found.items, False, is_grade
    return not found.items, True, found.headline.value if found.headline else 2


def _ratings(labels: Sequence[Label], names: Mapping[str, str]) -> Ratings:
    values = {label.value or 0.0 for label in labels}
    words = _PASSES if any(label.run for label in labels) else WINNERS
    is_nominal = values <= words.keys() and not any(label.scale for label in labels)
    spelt = {value: words[value] if is_nominal else f"{value:.6g}" for value in values}
    spelt |= {label.value or 0.0: f"{label.grade:.6g}" for label in labels if label.scale}
    # Raters who were shown different samples of an item did not label the same thing.
    shown = defaultdict(set)
    for label in labels:
        shown[label.item, label.run].update([tuple(label.replies)] if label.replies else [])
    given: dict[Key, dict[str, str]] = defaultdict(dict)
    for label in labels:
        replies = (label.replies or ()) if len(shown[label.item, label.run]) > 1 else ()
        system = names.get(label.run, label.run) if label.run else None
        given[label.item, system, " ".join(replies)][label.rater] = spelt[label.value or 0.0]
    if is_nominal:
        return Ratings(given, "nominal", None)
    points = {text: value for value, text in spelt.items()}
    return Ratings(given, "ordinal" if len(points) <= MOST_LABELS else "interval", points)
