"""The thresholds behind what the checks on length, formatting and labels are given, on runs in memory."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats as scipy_stats

from harness import stats
from harness.analysis.compare import features
from harness.analysis.compare.features import FORMATTING, LENGTH
from harness.analysis.compare.labels import hold_against_labels
from harness.analysis.compare.rejudged import can_ask_again, rejudged
from harness.analysis.pairs import RunPair
from harness.records import Label, Source
from harness.store.binding import BoundLabels
from harness.store.runs import ProbeKey
from tests.support.evidence import (
    either_leader,
    evidence,
    graded,
    interval,
    judged,
    judging_of,
    limits,
    run_of,
    turned,
)
from tests.support.verdicts import reply


def sized(*groups, sign=1, **options):
    """Each group is (picks, the baseline's size, the candidate's). A size may be (characters, marks)."""
    rows = [(pick, *sizes[::sign]) for picks, *sizes in groups for pick in picks]
    picks = [({"a": "b", "b": "a"}.get(pick, pick) if sign < 0 else pick) * 2 for pick, *_ in rows]
    runs = (
        run_of(name, rows, "pairwise", [reply(0, *np.atleast_1d(row[place])) for row in rows])
        for place, name in ((1, "old"), (2, "new"))
    )
    return evidence(RunPair(*runs, judging_of(picks)), **options)


def measured(given, feature=LENGTH):
    return features.measure(feature, given, given.figures.difference)


@either_leader
@pytest.mark.parametrize(
    ("first", "second", "alike"), [(20, 30, True), (20, 31, False), (1000, 1099, True), (1000, 1101, False)]
)
def test_replies_are_alike_within_ten_characters_or_a_tenth(sign, first, second, alike):
    given = sized(("bb", first, second), sign=sign)
    assert LENGTH.is_alike(*(first, second)[::sign]) == alike
    assert features.log_ratios(LENGTH, given) == pytest.approx(
        [0 if alike else sign * math.log(second / first)] * 2
    )
    assert (measured(given).more, measured(given).ratio) == (
        0 if alike else sign,
        pytest.approx((second / first) ** sign),
    )


def test_one_mark_of_markdown_counts():
    assert measured(sized(("bb", 100, 100)), FORMATTING) is None
    found = measured(sized(("bb", 100, (100, 1))), FORMATTING)
    assert (found.more, found.ratio, found.slope) == (1, 2, None)


@either_leader
@pytest.mark.parametrize(
    ("groups", "more", "favours", "extrapolated", "confounded"),
    [
        ([("bbb", 100, 200), ("b", 200, 100)], 0, 0, False, False),
        ([("b" * 30, 100, 200), ("a" * 10, 200, 100)], 1, 1, False, False),
        ([("a" * 30, 100, 200), ("b" * 10, 200, 100)], 1, -1, False, False),
        ([("b" * 30, 100, 200), ("b" * 10, 200, 100)], 1, 0, False, False),
        ([("b" * 15 + "a" * 5, 100, 200), ("b" * 5 + "a" * 5, 200, 100)], 1, 0, False, False),
        ([("b" * 16 + "a" * 4, 100, 200), ("b" * 4 + "a" * 6, 200, 100)], 1, 1, False, False),
        ([("b" * 30, 100, 200)], 1, 0, True, True),
        ([("ba" * 15, 100, 200)], 1, 0, True, False),
        ([("b" * 30, 100, 200), ("b" * 20, 100, 100)], 1, 0, False, False),
        ([("b" * 31, 100, 200), ("b" * 19, 100, 100)], 1, 0, True, False),
        ([("b" * 30, 100, 200), ("ab" * 10, 100, 100)], 1, 1, False, True),
    ],
)
def test_who_has_more_whether_the_judge_likes_it_and_whether_the_pairs_can_tell(
    sign, groups, more, favours, extrapolated, confounded
):
    found = measured(sized(*groups, sign=sign))
    assert (found.more, found.favours) == (sign * more, sign * favours)
    assert (found.extrapolated, found.confounded) == (extrapolated, confounded)


def test_a_taste_that_a_leaderboard_showed_counts_for_length_alone():
    given = sized(("bb", 100, (200, 3)), setting={"length_taste": -1})
    assert (measured(given).favours, measured(given, FORMATTING).favours) == (-1, 0)


@pytest.mark.parametrize(("near", "counts"), [(32, True), (33, False)])
def test_before_a_judge_that_likes_length_only_two_characters_go_unseen(near, counts):
    far = ("b" * 30, 30, 60), ("a" * 10, 60, 30)
    found = measured(sized(*far, ("b" * 30, 30, near), ("a" * 10, near, 30)))
    assert (found.difference.value > 0.2) == counts


def test_a_run_that_could_stop_is_mirrored_at_sizes_that_share_the_error_rate():
    given = sized(*[("bbb", 100, 200), ("a", 200, 100), ("b", 200, 100)] * 12)
    stoppable = replace(given, order=given.setting.pairing.order())
    early, first = (replace(stoppable, pairs=given.pairs.where(slice(size))) for size in (49, 55))
    assert (limits(measured(early).difference), measured(early).pairs) == ((-1, 1), 0)
    assert measured(stoppable).difference.low < measured(given).difference.low
    assert measured(first).pairs <= 50


@either_leader
def test_what_markdown_gains_at_equal_length_is_taken_off(sign):
    # The judge follows Markdown alone, of which the candidate has more in three pairs of four, at every length.
    groups = [
        group
        for first, second in ((100, 200), (200, 100), (100, 100))
        for group in (("b" * 9, first, (second, 3)), ("a" * 3, (first, 3), second))
    ]
    found = features.without_both(sized(*groups, sign=sign), turned(interval(0.3, 0.7), sign))
    assert (found.value, limits(found)) == (pytest.approx(0, abs=1e-6), (-0.2, 0.2))


def asked_again(given, alteration, answers, leader=1):
    """The judge gives these picks in turn, to the altered pairs in the order in which they are asked for."""
    answers, asked = itertools.cycle(answers), 0
    while (found := rejudged(given, [alteration], leader)).unasked:
        for each in found.unasked:
            each.log.probes[each.item, alteration] = judging_of([next(answers) * 2]).pairs["q0", 0]
        asked += len(found.unasked)
    return found, asked


@either_leader
@pytest.mark.parametrize(
    ("size", "answers", "asked", "value", "error", "helped"),
    [
        (90, "b" * 9 + "t", 20, 0.9, 0.01 / 3, True),
        (90, "b", 20, 1, 0.01 / 3, False),
        (90, "ab", 40, 0, 0.05, True),
        (50, "bbbaa", 50, 0.2, 0.04, True),
        (20, "bbbaa", 20, 0.2, 0.05, True),
        (20, "bbbx", 20, 0.5, 0.05, True),
    ],
)
def test_plain_copies_are_judged_twenty_at_first_and_then_twice_as_many_until_it_is_settled(
    sign, size, answers, asked, value, error, helped
):
    answers = answers if sign > 0 else answers.translate(str.maketrans("ab", "ba"))
    found, calls = asked_again(sized(("b" * size, 100, (100, 3)), sign=sign), "plain", answers, sign)
    assert (calls, found.helped, len(found.failed)) == (asked, helped, 5 * ("x" in answers))
    assert (found.difference.value, 1 - found.difference.level) == pytest.approx((sign * value, error))


@either_leader
def test_what_padding_gains_is_taken_from_the_longer_system_and_tested_on_one_side(sign):
    # The padded copy stands as the candidate. It wins a quarter more than it loses, on the pairs that differ.
    given = sized(("b" * 8, 100, 300), ("b" * 2, 100, 105), sign=sign)
    found, calls = asked_again(given, "lengthened", "bbat", sign)
    expected = scipy_stats.ttest_1samp(sign * np.array([0, 0, 2, 1] * 2 + [1, 1]), 0).confidence_interval(0.9)
    assert (calls, limits(found.difference)) == (8, tuple(expected))


@either_leader
def test_a_rubric_judge_grades_the_altered_reply_alone(sign):
    judge, sides = Source(name="j"), [("a", 0.25, 0), ("b", 1, 3)][::sign]
    runs = [
        run_of(name, [x] * 2, "rubric", [reply(0, 100, marks)] * 2, judge=judge) for name, x, marks in sides
    ]
    given = evidence(RunPair(*runs))
    assert [each.log.id for each in rejudged(given, ["plain"], sign).unasked] == ["b", "b"]
    runs[sign > 0].probes |= {ProbeKey(id, 0, None, "plain", None): 0.5 for id in ("q0", "q1")}
    assert rejudged(given, ["plain"], sign).difference.value == sign * 0.25


def test_only_a_live_judge_with_replies_to_show_can_be_asked_again():
    live, recorded = Source(name="j"), Source(name="j", definition={"recorded": True})
    assert can_ask_again(evidence(graded(kind="rubric", judge=live)))
    assert not can_ask_again(evidence(graded(kind="rubric", judge=live), rule={"metric": "pass@1"}))
    assert not can_ask_again(evidence(graded(kind="rubric", judge=live, replies=[{}] * 2)))
    assert not can_ask_again(
        evidence(RunPair(run_of("a", kind="rubric", judge=live), run_of("b", kind="rubric")))
    )
    assert not can_ask_again(evidence(judged(["aa"], recorded)))


def labelled(picks, labels, batches=1, draws=(), sign=1, **options):
    """A letter for each pair, as the judge and the rater picked: a, b or t."""
    shares = dict(zip("atb"[::sign], (0, 0.5, 1), strict=True))
    given = [
        Label(item=f"q{n}", rater="rater-1", value=shares[letter], batch=str(n % batches))
        for n, letter in enumerate(labels)
    ]
    letters = dict(zip("atbx", "atb"[::sign] + "x", strict=True))
    return held(judged([letters[pick] * 2 for pick in picks], labels=given, draws=draws), **options)


def held(runs, **options):
    given = evidence(runs, **options)
    return hold_against_labels(
        given, (given.figures.baseline, given.figures.candidate), given.figures.difference
    )


FIRST = frozenset(f"q{n}" for n in range(50))


@either_leader
@pytest.mark.parametrize(
    ("picks", "labels", "options", "corrected", "settled"),
    [
        ("b" * 60, "ab" * 25, {}, 0, False),
        ("b" * 60, "ab" * 24 + "a", {}, None, False),
        ("b" * 60, "a" * 50, {}, -1, True),
        ("x" * 25 + "b" * 35, "a" * 50, {}, -1, True),
        ("x" * 26 + "b" * 34, "a" * 50, {}, None, False),
        ("b" * 60, "b" * 20, {}, None, True),
        ("b" * 60, "b" * 9, {"rule": {"level": 0.5}}, None, False),
        ("b" * 60, "b" * 10, {"rule": {"level": 0.5}}, None, True),
        ("b" * 60, "b" * 20, {"draws": [FIRST]}, None, False),
        ("b" * 60, "bba" * 10, {}, None, False),
        ("b" * 60, "bbt" * 15, {}, 2 / 3, True),
        ("b" * 60, "a" * 20, {}, None, False),
        ("b" * 60, "a" * 20, {"batches": 2}, -1, True),
    ],
)
def test_fifty_labels_correct_and_from_ten_a_clear_gap_settles(
    sign, picks, labels, options, corrected, settled
):
    found = labelled(picks, labels, sign=sign, **options)
    assert (found.difference and found.difference.value) == (corrected and pytest.approx(sign * corrected))
    assert (found.settled, found.random, found.sequential) == (settled, len(labels), "batches" in options)


@either_leader
def test_the_excess_is_the_judges_difference_less_the_labels(sign):
    found = labelled("bbbbt" * 4, "batat" * 2, sign=sign)
    assert (found.alone.value, found.excess.value) == pytest.approx((-0.2 * sign, sign))
    assert (found.lean, found.disagreements, found.are_preferences, found.changes_rule) == (
        -sign,
        6,
        False,
        False,
    )


def test_labels_in_several_lots_get_an_interval_that_holds_at_any_look():
    once, twice = (labelled("b" * 60, "bba" * 17, batches).difference for batches in (1, 2))
    wider = labelled("b" * 60, "bba" * 17, rule={"level": stats.anytime_level(0.95, 51)}).difference
    assert twice.low < once.low
    assert (limits(twice), twice.level) == ((wider.low, wider.high), 0.95)


@pytest.mark.parametrize(("size", "uncovered", "lacking"), [(50, 20, 10), (59, 20, 1), (60, 0, 0)])
def test_items_added_after_the_draw_need_ten_labels_of_their_own(size, uncovered, lacking):
    found = labelled("b" * 70, "b" * size, draws=[FIRST])
    assert (found.uncovered, found.lacking) == (uncovered, lacking)


def test_labels_that_were_chosen_correct_nothing():
    chosen = [Label(item=f"q{n}", rater="rater-1", value=0, random=False) for n in range(60)]
    found = held(judged(["bb"] * 60, labels=chosen))
    assert (found.random, found.browsed, found.difference, found.alone) == (0, 60, None, None)
    assert held(judged(["bb"], labels=chosen[1:])) is None


@pytest.mark.parametrize(
    ("picks", "size", "expected"),
    [
        ("a" * 10 + "b" * 10, 10, True),
        ("t" * 10 + "ab" * 5, 10, True),
        ("a" * 9 + "b" * 20, 9, False),
        ("ab" * 10, 10, False),
    ],
)
def test_labelled_items_that_the_judge_sees_unlike_the_rest_are_no_random_draw(picks, size, expected):
    assert labelled(picks, "a" * size).unrepresentative == expected


def grades(old, new):
    rows = ((run, n, x) for run, own in (("old", old), ("new", new)) for n, x in enumerate(own))
    return BoundLabels([Label(item=f"q{n}", rater="rater-1", run=run, value=x) for run, n, x in rows])


def test_grades_count_on_the_scores_scale_where_both_systems_have_one():
    found = held(graded([1] * 4, [5] * 4, "rubric", grades([0.25] * 3, [0.5, 1]), bounds=(1, 5)))
    assert (found.random, found.alone.value, found.excess.value, found.are_preferences) == (2, 2, 2, False)


@pytest.mark.parametrize(
    ("wrong", "gains", "changes"),
    [(0, 20, False), (1, 6, False), (2, 6, True), (2, 20, False), (10, 20, True)],
)
def test_labels_change_a_rules_verdict_only_if_its_mistakes_are_clear_or_would_matter(wrong, gains, changes):
    new = [1] * gains + [0] * (20 - gains)
    assert (
        held(graded([0] * 20, new, labels=grades([0] * 20, [0] * wrong + new[wrong:]))).changes_rule
        == changes
    )


@either_leader
def test_items_without_labels_may_be_as_the_judge_says_or_like_the_others(sign):
    # On the first 50 the judge sees 0.6 where the labels show 0.2. On the 50 added since, it sees 1.
    found = labelled("bbbba" * 10 + "b" * 50, "bbbaa" * 10, draws=[FIRST], sign=sign).difference
    older = labelled("bbbba" * 10, "bbbaa" * 10, sign=sign).difference
    assert found.value == pytest.approx(sign * (0.2 + 1 - 0.4) / 2)
    assert turned(found, sign).low == pytest.approx(turned(older, sign).low)
    assert turned(found, sign).high > (0.2 + 1) / 2 + 0.1


def test_each_draw_is_corrected_by_its_own_labels_and_weighs_by_its_items():
    found = labelled("b" * 100, "a" * 50 + "b" * 12, draws=[FIRST])
    assert found.difference.value == pytest.approx(0)


@either_leader
def test_a_failure_that_was_given_zero_keeps_it_beside_labels(sign):
    runs = graded(
        *[[1] * 60, [1] * 50 + [None] * 10][::sign], "rubric", grades(*[[0] * 60, [1] * 60][::sign])
    )
    assert held(runs, rule={"missing": "zero"}).difference.value == pytest.approx(sign * (50 - 10) / 60)


def test_preferences_between_graded_replies_count_only_the_side_that_each_favours():
    picks = BoundLabels([Label(item=f"q{n}", rater="rater-1", value=n > 0) for n in range(4)])
    found = held(graded([1] * 4, [4] * 4, "rubric", picks, bounds=(1, 5)))
    assert (found.are_preferences, found.alone.value, found.excess.value) == (True, 0.5, 0.5)


def test_grades_on_scores_without_bounds_are_in_the_scores_own_units():
    found = held(graded([10, 20], [30, 40], "rubric", grades([10, 20], [15, 35]), bounds=None))
    assert (found.alone.value, found.excess.value) == pytest.approx((10, 10))


def test_kappa_holds_each_systems_grades_against_its_own_labels():
    found = held(graded([1, 5] * 2, [5, 1] * 2, "rubric", grades([0, 1] * 2, [0, 1] * 2), bounds=(1, 5)))
    assert {name: each.value for name, each in found.kappa_by_system.items()} == {"old": 1, "new": -1}


@pytest.mark.parametrize(("margin", "changes"), [(0.2, True), (0.3, False), (None, False)])
def test_a_rules_mistakes_matter_if_they_would_undo_an_equivalence(margin, changes):
    runs = graded([0] * 20, [0] * 20, labels=grades([0] * 20, [1] * 2 + [0] * 18))
    assert held(runs, rule={"margin": margin}).changes_rule == changes
