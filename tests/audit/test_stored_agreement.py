"""Which stored labels are held against each other."""

from harness.analysis.agree.stored import stored_agreement
from harness.records import Label


def grade(rater, value, item="q", **more):
    return Label(item=item, rater=rater, run="run", value=value, **more)


def test_labels_on_different_samples_or_from_a_trace_are_not_compared():
    labels = [grade("rater-1", 1, replies=["x"]), grade("rater-2", 0, replies=["y"])]
    found = stored_agreement([*labels, grade("rater-3", 1, replies=["x"], random=False)])
    assert (found.items, found.conclusion, "browsed" in found.notes) == (0, "undefined", True)
    assert stored_agreement([*labels, grade("rater-3", 1, replies=["x"])]).raw.agreed == 1


def test_criteria_with_opposite_pass_rates_do_not_pass_for_agreement():
    # On each criterion the raters never pick the same exceptions. Pooled, kappa would be 0.6.
    labels = [
        grade(f"rater-{rater}", float((n % 10 == rater) == (measure == "rare")), f"q{n}", measure=measure)
        for measure in ("rare", "common")
        for rater in (1, 2)
        for n in range(50)
    ]
    found = stored_agreement(labels)
    assert [round(each.headline.value, 4) for each in (found, *found.criteria.values())] == [-0.1111] * 3


def test_the_headline_is_for_whole_replies_where_those_are_labelled():
    labels = [grade(f"rater-{rater}", n % 2, f"q{n}") for rater in (1, 2) for n in range(10)]
    found = stored_agreement(
        [*labels, grade("rater-1", 1, measure="tone"), grade("rater-2", 0, measure="tone")]
    )
    assert (found.criterion, found.headline.value, found.criteria["tone"].raw.agreed) == (None, 1, 0)
