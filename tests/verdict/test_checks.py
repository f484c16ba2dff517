"""Each check alone, on planted runs. Those on labels, length and formatting have files of their own."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats as scipy_stats

from harness import stats
from harness.analysis.checks import (
    cross_check,
    doubt,
    failures,
    jury,
    matches,
    metric,
    order,
    provenance,
    repeated,
    selection,
)
from harness.analysis.checks.base import CheckResult
from harness.analysis.compare.result import Activity, Check, LabelCheck, Picked, Rule, WinRate
from harness.analysis.leaderboard.result import Leaderboard, RankedPair, Standing
from harness.analysis.pairs import Pairing, RunPair
from harness.analysis.result import Reason
from harness.errors import InputError
from harness.records import Label, Source
from harness.store.binding import BoundLabels
from harness.store.folder import Logs
from harness.store.ledger import Entry
from harness.store.runs import Run
from tests.support.evidence import (
    AHEAD,
    BEHIND,
    FAR_AHEAD,
    LEVEL,
    TIGHT,
    codes,
    either_leader,
    evidence,
    figures,
    finding,
    graded,
    interval,
    judged,
    judging_of,
    limits,
    run_of,
    turned,
    with_p,
)

CORRECTED, SETTLED = {"raw_difference": FAR_AHEAD}, {"labels": LabelCheck(random=20, settled=True)}
EVERY_CLAIM = ["lead", "equivalence", "no_loss"]


def mean_of(differences, level=0.95):
    return stats.difference(differences, (-1, 1), level=level).difference


class TestTheDifference:
    @pytest.mark.parametrize(
        ("old", "new", "bounds", "span"),
        [([2, 3], [3, 3], (1, 5), 4), ([2, 3], [3, 7], None, 5), ([-3], [-3], None, 3), ([0], [0], None, 1)],
    )
    def test_scores_without_bounds_span_what_was_seen(self, old, new, bounds, span):
        assert evidence(graded(old, new, bounds=bounds), None).span() == span

    def test_it_is_the_candidates_less_the_baselines_by_the_rules_level_and_method(self):
        runs, expected = (
            graded([1, 2, 3, 4], [2, 5, 3, 9], bounds=None),
            scipy_stats.ttest_1samp([1, 3, 0, 5], 0),
        )
        assert limits(evidence(runs, rule={"level": 0.8}).figures.difference) == tuple(
            expected.confidence_interval(0.8)
        )
        assert evidence(runs, rule={"method": "bootstrap"}).figures.difference.method == "bootstrap"
        assert evidence(graded([0, 0, 1], [1, 1, 1])).figures.difference == mean_of([1, 1, 0])

    def test_equal_scores_without_bounds_could_still_differ_by_their_span(self):
        found = evidence(graded([2, 6], [2, 6], bounds=None)).figures.difference
        assert limits(found) == (4 * mean_of([0, 0]).low, 4 * mean_of([0, 0]).high)

    def test_some_pairs_span_only_their_own_scores(self):
        given = evidence(graded([2, 3, 2], [3, 3, 9], bounds=None))
        assert given.span(given.pairs.where(slice(2))) == 1

    def test_a_comparison_alone_shares_its_error_rate_with_none_and_knows_no_taste(self):
        assert (evidence().setting.among, evidence().setting.length_taste) == (1, 0)

    def test_a_metric_on_classes_takes_each_systems_failures_as_their_case_says(self):
        items, right = (
            [{"target": each} for each in "xy" * 2],
            [{"value": 1, "extracted": each} for each in "xy" * 2],
        )
        runs = graded(right, [*right[:3], None], items=items, logs=Logs())
        given = evidence(runs, rule={"metric": "macro-f1"})
        worst, best = (
            given.gap(given.pairs, *cases).difference.value for cases in (("high", "low"), ("low", "high"))
        )
        assert worst < best == 0
        back = evidence(RunPair(*runs.both[::-1]), rule={"metric": "macro-f1"})
        assert back.gap(back.pairs, "low", "high").difference.value == pytest.approx(-worst)
        assert back.gap(back.pairs, "high", "low").difference.value == 0
        assert given.gap(given.pairs.where(slice(0))) is None

    def test_one_item_without_bounds_gives_no_interval_even_if_it_is_a_tie(self):
        with pytest.raises(InputError):
            evidence(graded([2], [2], bounds=None))

    @either_leader
    def test_a_metric_on_classes_counts_each_systems_own_samples(self, sign):
        items, right = [{"target": each} for each in "xy"], [{"value": 1, "extracted": each} for each in "xy"]
        runs = (
            run_of(name, right, items=items, logs=Logs(), samples=n)
            for name, n in [("a", 2), ("b", 1)][::sign]
        )
        given = evidence(RunPair(*runs), rule={"metric": "macro-f1"})
        # The run that lacks its second samples is then right on half of them.
        assert given.gap(given.pairs, "low", "low").difference.value == sign * 0.5

    def test_a_run_that_could_stop_gets_a_confidence_sequence(self):
        found = evidence(graded([0] * 20, [1] * 20, sequential=True)).figures.difference
        assert found.low == pytest.approx(stats.sequential([1] * 20, (-1, 1)).difference.low)

    @pytest.mark.parametrize(("name", "value"), [("macro:topic", 0.5), ("macro-f1", 1 - 0.2)])
    def test_another_metric_has_its_own(self, name, value):
        # The baseline always answers y, whose F1 is 2 * 4 / (16 + 4), and so it has none on x.
        items = [{"metadata": {"topic": each}, "target": each} for each in "xxxy" * 4]
        grades = [
            [{"value": a == b, "extracted": a} for a, b in zip(own, "xxxy", strict=True)] * 4
            for own in ("yyyy", "xxxy")
        ]
        runs = graded(*grades, items=items, logs=Logs())
        found = evidence(runs, rule={"metric": name, "level": 0.8}).figures.difference
        assert (found.value, found.level) == (pytest.approx(value), 0.8)
        assert 0 < found.low < value < found.high <= 1
        assert (
            evidence(runs, rule={"metric": name, "method": "bootstrap"}).figures.difference.method
            == "bootstrap"
        )

    @pytest.mark.parametrize(
        ("options", "reach"),
        [({}, 0.05 / 2**0.5), ({"sequential": True}, 0.05), ({"items": [{"cluster": "c"}] * 2}, 0.05)],
    )
    def test_kinds_are_pooled_as_independent_only_if_they_are(self, options, reach):
        parts = {
            "rule": finding(),
            "rubric": finding(difference=BEHIND),
            "pairwise": finding(difference=None),
        }
        given = evidence(graded(kind=["rule", "rubric"], **options), AHEAD, parts=parts)
        assert limits(given.pooled(parts, lambda part: None).difference) == (-reach, reach)


def unsure(value):
    return {"value": value, "doubtful": True}


class TestDoubt:
    @either_leader
    @pytest.mark.parametrize(
        ("old", "new", "margin", "objects"),
        [
            ([0] * 20, [1] * 18 + [unsure(1)] * 2, None, False),
            ([0] * 20, [1] * 2 + [unsure(1)] * 18, None, True),
            ([unsure(0)] * 18 + [0] * 2, [1] * 20, None, True),
            ([0] * 20, [0] * 2 + [unsure(0)] * 18, None, True),
            ([0] * 20, [0] * 18 + [unsure(0)] * 2, None, False),
            ([0] * 20, [0] * 18 + [unsure(0)] * 2, 0.2, True),
            ([0] * 20, [1] * 10 + [unsure(0)] * 10, 0.9, False),
        ],
    )
    def test_the_claim_must_be_the_same_with_all_of_them_wrong_and_all_right(
        self, sign, old, new, margin, objects
    ):
        found = doubt.check(evidence(graded(*[old, new][::sign]), rule={"margin": margin}))
        assert (found.code, bool(found.objection), found.remedy.action) == ("wording", objects, "regrade")
        assert found.facts

    @pytest.mark.parametrize(("guess", "case"), [(1, "wrong"), (0, "right")])
    def test_the_objection_names_the_case_that_changes_it(self, guess, case):
        assert f"all {case}" in doubt.check(evidence(graded([0] * 20, [unsure(guess)] * 20))).objection

    def test_both_cases_bind_a_gate_too(self):
        found = doubt.check(evidence(graded([0] * 20, [1] * 18 + [unsure(1)] * 2)))
        assert found.binds("no_loss") == [mean_of([1] * 18 + [0] * 2), mean_of([1] * 20)]
        assert codes(found.caveats) == ["wording"]

    @either_leader
    def test_one_systems_being_right_where_the_others_are_wrong_is_only_said(self, sign):
        def said(doubtful):
            runs = [[0] * 20 + [unsure(0)] * doubtful, [1] * 20 + [unsure(0)] * doubtful][::sign]
            return doubt.check(evidence(graded(*runs))).caveats[0].message

        assert len(said(20)) > len(said(2)) + 20

    @pytest.mark.parametrize("options", [{"difference": AHEAD} | CORRECTED, {"difference": None}])
    def test_labels_answer_for_them(self, options):
        found = doubt.check(evidence(graded([0] * 20, [unsure(1)] * 20), **options))
        assert (found.objection, found.intervals, codes(found.caveats)) == (None, [], ["wording"])

    def test_sure_scores_and_judged_ones_face_nothing(self):
        assert doubt.check(evidence()) is None
        assert doubt.check(evidence(graded([0, 0], [unsure(1), 1], ["rule", "rubric"]))) is None

    @pytest.mark.parametrize(
        ("other", "caveats"), [(1, ["rechecked"]), (unsure(1), ["wording", "rechecked"])]
    )
    def test_a_recheck_is_said(self, other, caveats):
        runs = graded([0, 0], [{"value": 1, "rechecked": True}, other], recheck=Source(name="j"))
        assert codes(doubt.check(evidence(runs)).caveats) == caveats


class TestFailures:
    RUNS = graded([0] * 6 + [None, 1], [1] * 7 + [None])

    def test_every_claim_must_hold_with_them_at_their_worst_and_at_their_best(self):
        found = failures.check(evidence(self.RUNS))
        ends = [mean_of([1] * 6 + [0, -1]), mean_of([1] * 7 + [0])]
        measured = found.figures["failures"]
        assert (found.code, found.intervals, found.claims) == ("failures", ends, EVERY_CLAIM)
        assert (measured.items, measured.pessimistic, measured.optimistic) == (2, *ends)
        assert (found.remedy.action, found.caveats, len(found.facts)) == ("retry", [], 1)

    @pytest.mark.parametrize("missing", ["drop", "zero"])
    def test_missing_overrides_the_check_and_says_so(self, missing):
        found = failures.check(evidence(self.RUNS, rule={"missing": missing}))
        assert (found.intervals, codes(found.caveats)) == ([], ["missing"])

    def test_none_is_no_check_and_all_is_no_verdict(self):
        assert failures.check(evidence()) is None
        found = failures.check(evidence(graded([1, None], [None, 1]), None))
        assert (bool(found.objection), found.remedy.action) == (True, "retry")

    @pytest.mark.parametrize(
        ("runs", "difference", "quoted"),
        [(RUNS, AHEAD, "+62.5"), (RUNS, BEHIND, "+87.5"), (RUNS, TIGHT, "+87.5"),
         (RunPair(*RUNS.both[::-1]), TIGHT, "-87.5")],
    )  # fmt: skip
    def test_the_end_that_is_quoted_is_the_one_that_threatens_the_claim(self, runs, difference, quoted):
        assert quoted in failures.check(evidence(runs, difference)).shortfall

    @pytest.mark.parametrize(
        ("preferences", "in_parts", "worst", "best"),
        [(False, False, 0.6 - 0.02, 0.6 + 0.02), (True, False, 0.6 - 0.2, 0.6 + 0.2), (True, True, 0.4, 0.8)],
    )
    def test_beside_labels_they_reach_as_far_as_a_score_or_a_preference_can(
        self, preferences, in_parts, worst, best
    ):
        # Labels give 0.75 on the eight pairs with grades, on a scale up to 0.2.
        runs = graded([0.05] * 8 + [None, 0.15], [0.1] * 8 + [0.15, None], "rubric", bounds=(0, 0.2))
        labels = LabelCheck(random=50, preferences=preferences)
        options = {"parts": {"rubric": finding(labels=labels)}} if in_parts else {"labels": labels}
        found = failures.check(evidence(runs, interval(0.7, 0.8), **CORRECTED, **options))
        assert [each.value for each in found.intervals] == pytest.approx([worst, best])
        assert found.figures["failures"].items == 2

    @pytest.mark.parametrize(
        ("estimate", "parts", "reach"),
        [(interval(0.19, 0.2), None, 0.2), (interval(0.3, 0.9), None, None),
         (interval(0.19, 0.2), {"rule": finding()}, None)],
    )  # fmt: skip
    @either_leader
    def test_beside_labels_an_end_is_cut_only_at_what_a_difference_could_be(
        self, sign, estimate, parts, reach
    ):
        runs = graded(*[[0] * 10, [0.2] * 9 + [None]][::sign], "rubric", bounds=(0, 0.2))
        found = failures.check(evidence(runs, turned(estimate, sign), parts=parts, **CORRECTED))
        furthest = turned(found.intervals[sign > 0], sign).high
        assert furthest == reach if reach else furthest > max(0.2, estimate.low)

    def test_beside_labels_a_failure_that_was_given_zero_is_not_counted_twice(self):
        runs = graded([0.5] * 4, [1, 1, 1, None], "rubric")
        found = failures.check(evidence(runs, AHEAD, rule={"missing": "zero"}, **CORRECTED)).figures[
            "failures"
        ]
        assert (found.pessimistic.value, found.optimistic.value) == pytest.approx((0.1, 0.1 + 1 / 4))


class TestOrder:
    @staticmethod
    def checked(picks, difference=TIGHT, runs=None, **options):
        return order.check(evidence(runs or judged(picks), difference, win_rate=WinRate(raw=None), **options))

    @pytest.mark.parametrize(
        ("picks", "pairs", "flipped", "first_slot", "slot_decides"),
        [
            ("ab ab ab aa bb", 5, 3, 0.8, True),
            ("ba ba ba aa bb", 5, 3, 0.2, True),
            ("ab ab aa bb", 4, 2, 0.75, False),
            ("ab ab ba ba aa", 5, 4, 0.5, False),
            ("at tb ab tt ax xx", 4, 3, 1, True),
            ("at at ta ta", 4, 4, 0.5, False),
            ("tt tt", 2, 0, None, False),
            ("aa a", 1, 0, 0.5, False),
        ],
    )
    def test_a_judge_that_mostly_follows_one_slot_shows_no_equivalence(
        self, picks, pairs, flipped, first_slot, slot_decides
    ):
        found = self.checked(picks.split(), rule={"level": 0.8})
        measured, rate = found.figures["order"], found.figures["order"].flip_rate
        assert (measured.pairs, measured.flipped, rate.value, rate.level) == (
            pairs,
            flipped,
            flipped / pairs,
            0.8,
        )
        assert (measured.first_slot and (measured.first_slot.value, measured.first_slot.level)) == (
            first_slot and (pytest.approx(first_slot), 0.8)
        )
        assert (found.code, bool(found.objection), measured.slot_decides) == (
            "position",
            slot_decides,
            slot_decides,
        )
        assert (found.faults_the_judge, found.remedy.action, len(found.facts)) == (True, "label", 1)

    @pytest.mark.parametrize(
        ("difference", "options"),
        [(AHEAD, {}), (BEHIND, {}), (None, {}), (TIGHT, CORRECTED), (TIGHT, SETTLED)],
    )
    def test_it_cannot_have_made_a_lead_and_labels_answer_for_it(self, difference, options):
        assert self.checked(["ab"] * 3, difference, **options).objection is None

    @pytest.mark.parametrize(("picks", "slot"), [("ab", "first"), ("ba", "second")])
    def test_the_objection_names_the_slot(self, picks, slot):
        assert slot in self.checked([picks] * 3 + [picks[::-1]] * 2).objection

    def test_a_run_that_cannot_stop_has_plain_rates(self):
        assert self.checked(["ab", "aa"]).figures["order"].flip_rate == stats.mean([1, 0])

    def test_pairs_judged_once_are_said_to_be_unchecked(self):
        found = self.checked(["a", "b"])
        assert (found.figures, len(found.facts)) == ({}, 1)
        assert self.checked(["a"], None) is self.checked([], runs=graded()) is None
        assert order.check(evidence(judged(["ab"] * 3))) is None

    @pytest.mark.parametrize("picks", [["ab"] * 4, ["tt"] * 4])
    def test_in_a_run_that_could_stop_its_rates_hold_at_every_size(self, picks):
        runs = replace(graded(picks, picks, "pairwise", sequential=True), judging=judging_of(picks))
        found = self.checked(picks, runs=runs).figures["order"]
        expected = stats.mean([picks[0] == "ab"] * 4, level=1 - 0.05 / 4)
        assert (limits(found.flip_rate), found.flip_rate.level) == ((expected.low, expected.high), 0.95)
        assert self.checked([], runs=replace(runs, judging=judging_of("aaaa"))).figures == {}
        assert picks[0] == "tt" or found.first_slot.level == 0.95


class TestJury:
    JURY = Source(name="jury", definition={"members": [{"name": "x"}, {"name": "y"}]})

    @either_leader
    @pytest.mark.parametrize(
        ("difference", "against", "options", "objects"),
        [(AHEAD, 10, {}, True), (AHEAD, 6, {}, False), (AHEAD, 0, {}, False), (TIGHT, 5, {}, False),
         (AHEAD, 10, CORRECTED, False), (AHEAD, 10, SETTLED, False)],
    )  # fmt: skip
    def test_a_member_that_clearly_names_the_other_winner_withholds(
        self, sign, difference, against, options, objects
    ):
        won, lost = ["bb", "aa"][::sign]
        picks = [{"x": won, "y": lost if n < against else won} for n in range(10)]
        found = jury.check(evidence(judged(picks, self.JURY), turned(difference, sign), **options))
        assert (found.code, bool(found.objection), found.remedy.action) == ("jury", objects, "label")
        assert [each.value for each in found.figures["jury"].values()] == pytest.approx(
            [sign, sign * (1 - against / 5)]
        )
        assert [name for name, _ in found.facts] == ["jury", ""]

    def test_a_member_counts_on_the_pairs_that_it_read_in_both_orders(self):
        picks = [{"x": "bb", "y": own, "z": "xx"} for own in ("aa", "ab", "ax", "a")] + ["bb"]
        found = jury.check(evidence(judged(picks, self.JURY))).figures["jury"]
        assert {name: (each.value, each.n) for name, each in found.items()} == {"x": (1, 4), "y": (-0.5, 2)}

    def test_a_members_grades_count_where_it_gave_both(self):
        old, new = (
            [{"value": 0.5, "members": {"x": {"value": x}, "y": {"value": y}}} for x, y in own]
            for own in ([(0.25, 1), (0.25, 1), (0.25, None)], [(1, 0.5), (1, None), (1, 0)])
        )
        found = jury.check(evidence(graded(old, new, "rubric", judge=self.JURY))).figures["jury"]
        assert {name: (each.value, each.n) for name, each in found.items()} == {
            "x": (0.75, 3),
            "y": (-0.5, 1),
        }

    @pytest.mark.parametrize(
        ("first", "expected"), [(None, [0.5, -0.5]), ({"x": "aa", "y": "tt"}, [1, -0.5])]
    )
    def test_on_a_leaderboard_it_compares_two_shares_of_wins(self, first, expected):
        through = [
            picks and Pairing(judged([picks] * 2, self.JURY), Rule())
            for picks in (first, {"x": "bb", "y": "aa"})
        ]
        given = evidence(judged(["tt"] * 2))
        pairing = Pairing(graded(kind="pairwise"), Rule(), through=tuple(through))
        found = jury.check(replace(given, setting=replace(given.setting, pairing=pairing)))
        assert [each.value for each in found.figures["jury"].values()] == expected

    def test_a_reply_that_is_missing_or_that_one_judge_graded_counts_for_no_member(self):
        grade = {"value": 1, "members": {"x": {"value": 1}}}
        runs = RunPair(
            run_of("old", [grade, 1, grade], "rubric", judge=self.JURY), run_of("new", [grade] * 2, "rubric")
        )
        assert jury.check(evidence(runs, rule={"missing": "zero"})).figures["jury"]["x"].n == 1

    def test_a_pair_that_lacks_a_reply_or_an_order_counts_for_no_member(self):
        runs = judged([{"x": "bb"}] * 3, self.JURY)
        runs.judging.pairs.set(
            "q1", 0, "candidate_first", judging_of(["xx"]).pairs["q0", 0]["candidate_first"]
        )
        runs = replace(runs, candidate=run_of("new", [1] * 2, "pairwise"))
        assert jury.check(evidence(runs, rule={"missing": "zero"})).figures["jury"]["x"].n == 1

    def test_a_member_is_weighed_by_the_clusters_of_its_own_pairs(self):
        picks = [{"x": "bb", "y": own} for own in ("bb", "aa", "bb", "xx")]
        runs = graded(picks, picks, "pairwise", items=[{"cluster": each} for each in "aabc"])
        found = jury.check(evidence(replace(runs, judging=judging_of(picks, self.JURY)))).figures["jury"]["y"]
        assert found == stats.difference([1, -1, 1], (-1, 1), list("aab")).difference

    def test_a_single_judge_and_a_mixed_whole_have_none(self):
        mixed = graded(kind=["rule", "rubric"], judge=self.JURY)
        for runs in (judged(["aa"]), graded(kind="rubric"), mixed):
            assert jury.check(evidence(runs)) is None


class TestRepeated:
    @pytest.fixture(autouse=True)
    def _replies_without_a_log(self, monkeypatch):
        monkeypatch.setattr(Run, "output", lambda self, id, index: f"{self.name}'s reply to {id}.{index}")

    @staticmethod
    def checked(
        same=5,
        rest=(0, 0),
        sign=1,
        difference=AHEAD,
        kind="rubric",
        theirs=(),
        replies=None,
        items=(),
        **options,
    ):
        """The leader gains 1 on the first items, where it repeats itself, and `rest` on the others."""
        gains = [1] * same + list(rest)
        leader, other = ["new", "old"][::sign]
        runs = (
            run_of(other, [0] * len(gains), kind, theirs, items),
            run_of(leader, gains, kind, replies or ["Yes"] * same, items),
        )
        return repeated.check(evidence(RunPair(*runs[::sign]), turned(difference, sign), **options))

    @either_leader
    @pytest.mark.parametrize(
        ("rest", "objects"), [([0] * 9, True), ([0.9] * 29 + [0.8], False), ([], True), ([0.9], True)]
    )
    def test_a_lead_must_hold_without_those_pairs(self, sign, rest, objects):
        found, leader = self.checked(rest=rest, sign=sign), "new" if sign > 0 else "old"
        assert (found.code, bool(found.objection), found.sets_apart) == (
            "repeated",
            objects,
            [leader] * objects,
        )
        assert found.binds("lead") == ([mean_of([sign * each for each in rest])] if rest[1:] else [])
        assert (found.claims, found.remedy.action, len(found.facts)) == (["lead"], "label", 1)
        assert not objects or f"{leader}'s reply to q0.0" in found.objection

    @either_leader
    @pytest.mark.parametrize(
        ("options", "faces"),
        [
            ({"same": 4}, False),
            ({"same": 6, "rest": [0] * 114}, True),
            ({"same": 6, "rest": [0] * 115}, False),
            ({"rest": [1, 1]}, False),
            ({"rest": [0], "same": 6, "replies": ["Yes"] * 3 + ["No"] * 3}, False),
            ({"replies": ["Yes", "yes", " YES", "y es", "Yes"]}, True),
            ({"same": 6, "replies": ["Yes"] * 4 + [{}] * 2}, False),
            ({"replies": [{}] * 5}, False),
            ({"difference": LEVEL}, False),
            ({"kind": "rule"}, False),
            ({"theirs": ["No"] * 5}, False),
            ({"same": 9, "theirs": ["No"] * 5}, False),
            ({"same": 10, "theirs": ["No"] * 5}, True),
            ({"items": [{"target": "Yes"}]}, False),
            ({"items": [{"input": "The same"}] * 2}, False),
            ({"items": [{"input": ""}] * 5}, True),
            (SETTLED, False),
            ({"kind": ["rule"] * 5 + ["rubric"] * 2}, False),
            ({"kind": ["rubric"] * 5 + ["rule"] * 2}, True),
            ({"kind": ["rubric"] * 5 + ["rule"] * 2, "parts": {"rubric": finding(**SETTLED)}}, False),
        ],
    )
    def test_it_takes_one_reply_to_five_open_questions_and_a_twentieth_of_them(self, sign, options, faces):
        assert bool(self.checked(sign=sign, **options)) == faces

    def test_the_commonest_reply_is_the_one_shown_and_two_other_items_are_a_test(self):
        found = self.checked(11, replies=["No"] * 5 + ["Yes"] * 6)
        assert ("q5.0" in found.objection, found.intervals) == (True, [mean_of([0, 0])])
        assert "q0.0" in self.checked(11, replies=["No"] * 6 + ["Yes"] * 5).objection

    @either_leader
    def test_a_repeated_reply_that_gains_less_than_the_others_did_not_make_the_lead(self, sign):
        runs = run_of("a", [0] * 7, "rubric"), run_of("b", [0.5] * 5 + [0.9] * 2, "rubric", ["Yes"] * 5)
        assert repeated.check(evidence(RunPair(*runs[::sign]), turned(AHEAD, sign))) is None


class TestMatches:
    FAULT = Check(code="position", objection="No.", faults_the_judge=True)

    @staticmethod
    def checked(before, after, **options):
        return matches.check(evidence(setting={"matches": (before, after)}, **options))

    def test_only_the_whole_of_a_pair_on_a_leaderboard_has_any(self):
        assert matches.check(evidence()) is self.checked(None, finding(), is_whole=False) is None

    @pytest.mark.parametrize(
        ("match", "code", "objection", "intervals", "needs_items"),
        [
            (finding(), "too_few", None, [AHEAD], True),
            (finding(**CORRECTED), "labels", None, [AHEAD], False),
            (finding("withheld", None, code="failures"), "failures", "Planted.", [], True),
            (
                finding(checks=[Check(code="a", intervals=[LEVEL], claims=["lead"])]),
                "too_few",
                None,
                [AHEAD, LEVEL],
                True,
            ),
            (
                finding(checks=[Check(code="a", intervals=[LEVEL], claims=["no_loss"])]),
                "too_few",
                None,
                [AHEAD],
                True,
            ),
        ],
    )
    def test_against_the_first_system_a_pair_keeps_its_own_match(
        self, match, code, objection, intervals, needs_items
    ):
        expected = CheckResult(code=code, objection=objection, intervals=intervals, needs_items=needs_items)
        assert self.checked(None, match) == expected

    @either_leader
    def test_a_fault_of_the_judge_in_either_match_holds_for_the_pair(self, sign):
        found = self.checked(*[finding(checks=[self.FAULT]), finding()][::sign])
        assert (found.code, found.objection) == ("position", "No.")
        for change in ({"objection": None}, {"faults_the_judge": False}):
            assert (
                self.checked(*[finding(checks=[self.FAULT.model_copy(update=change)]), finding()][::sign])
                is None
            )

    @either_leader
    def test_labels_on_either_match_bind_the_gap_between_the_two(self, sign):
        found = self.checked(*[finding(difference=BEHIND), finding(**CORRECTED)][::sign])
        reach = 0.05 * 2**0.5
        assert (found.code, limits(found.intervals[0])) == (
            "labels",
            (sign * 0.2 - reach, sign * 0.2 + reach),
        )
        assert self.checked(*[finding(difference=None), finding(**CORRECTED)][::sign]) is None


class TestMetric:
    @staticmethod
    def checked(kind, labels, grades=(1, 0), **options):
        given = evidence(
            graded(grades, grades, kind, BoundLabels([Label(item="q0", rater="rater-1")] * labels)),
            AHEAD,
            **options,
        )
        given.setting.pairing.corpus = SimpleNamespace(remark=lambda side: f"side {side}", signature=" ".join)
        return metric.check(given)

    @pytest.mark.parametrize(
        ("kind", "labels", "objects", "caveats"),
        [("rule", 0, False, []), ("rule", 1, False, ["unused_labels"]), ("rubric", 0, False, ["unweighted"]),
         ("rubric", 1, True, ["unweighted"])],
    )  # fmt: skip
    def test_labels_that_cannot_correct_it_withhold_a_judged_verdict(self, kind, labels, objects, caveats):
        found = self.checked(kind, labels)
        assert (found.code, bool(found.objection), found.remedy.action) == ("metric", objects, "compare")
        assert codes(found.caveats) == ["metric", "metric", *caveats]
        assert [each.message for each in found.caveats[:2]] == ["side 0", "side 1"]
        assert found.figures == {"signature": "q0 q1"}

    def test_a_mean_a_part_and_no_scores_face_nothing(self):
        assert metric.check(evidence()) is self.checked("rubric", 1, is_whole=False) is None
        assert self.checked("rubric", 1, [None]) is None


class TestSelection:
    RUNS = graded([0] * 20, [1] * 6 + [0] * 14)

    def checked(self, pairs=5, **options):
        return selection.check(
            evidence(self.RUNS, setting={"picked": Picked(entry="e", systems=4, pairs=pairs)}, **options)
        )

    def test_a_pair_picked_from_a_leaderboard_shares_its_error_rate(self):
        found, expected = self.checked(), mean_of([1] * 6 + [0] * 14, 0.99)
        assert (found.code, found.claims, found.needs_items) == ("selection", EVERY_CLAIM, True)
        assert [limits(each) for each in found.intervals] == [(expected.low, expected.high)]
        assert (len(found.facts), bool(found.shortfall)) == (1, True)

    def test_a_corrected_difference_is_widened_in_its_place(self):
        assert limits(self.checked(difference=with_p(0.01), **CORRECTED).intervals[0]) == (0, 0.2)

    @pytest.mark.parametrize(
        ("pairs", "difference", "claim", "level", "levels"),
        [(5, AHEAD, "lead", 0.95, [0.99]), (5, BEHIND, "lead", 0.999, [0.999]), (2, AHEAD, "lead", 0.95, [0.975]),
         (1, AHEAD, "lead", 0.9, []), (5, LEVEL, "lead", 0.95, []), (5, AHEAD, "no_loss", 0.95, [])],
    )  # fmt: skip
    def test_so_do_the_other_checks_on_its_lead(self, pairs, difference, claim, level, levels):
        other = CheckResult(code="a", intervals=[replace(AHEAD, level=level)], claims=[claim])
        found = self.checked(pairs, difference=difference, checks=[other])
        assert [each.level for each in found.intervals[1:]] == pytest.approx(levels)

    def test_it_quotes_the_interval_that_fell_short_and_the_tops_corrected_score(self):
        board = Picked(entry="e", systems=4, pairs=2, top="new", top_score=AHEAD)
        other = CheckResult(code="a", intervals=[interval(-0.1, 0.54)])
        found = selection.check(evidence(self.RUNS, setting={"picked": board}, checks=[other]))
        assert ("+22.0" in found.shortfall, [name for name, _ in found.facts]) == (True, ["picked", ""])

    def test_any_other_pair_faces_nothing(self):
        assert (
            selection.check(evidence())
            is self.checked(is_whole=False)
            is self.checked(difference=None)
            is None
        )

    @staticmethod
    def board(id, verdicts, names=("old", "new", "c", "d"), kind="leaderboard", top=None):
        """The first verdict is on the first two systems."""
        rows = [
            Standing(
                name=name,
                run=name,
                score=None,
                rank=(1, 1),
                scored=1,
                total=1,
                corrected_score=AHEAD if name == top else None,
            )
            for name in names
        ]
        pairs = [
            RankedPair(
                baseline=names[0],
                candidate=name,
                verdict=verdict,
                reason="",
                difference=None,
                p_value=None,
                p_adjusted=None,
            )
            for name, verdict in zip((names[1], *"stuvw"), verdicts.split(), strict=False)
        ]
        result = Leaderboard(leaderboard=rows, pairs=pairs, basis="scores", task="task", rule=Rule())
        return Entry(hash=id, kind=kind, summary="", result=result.to_dict())

    @staticmethod
    def picked(*entries, runs=RUNS):
        def read(*mentions):
            return [
                entry for entry in entries if any(f'"{each}"' in entry.model_dump_json() for each in mentions)
            ]

        return selection.picked(SimpleNamespace(entries=read), runs.both)

    def test_it_shares_with_the_pairs_that_the_leaderboard_left_open(self):
        board = self.board("e", "better better worse inconclusive withheld", top="new")
        assert self.picked(board) == Picked(entry="e", systems=4, pairs=3, top="new", top_score=AHEAD)
        assert self.picked(self.board("e", "better", top="c")) == Picked(entry="e", systems=4, pairs=1)

    def test_the_strictest_leaderboard_that_ranked_both_runs_counts_and_of_equals_the_latest(self):
        two, one = "better inconclusive", "better"
        others = self.board("x", two, ("new", "c")), self.board("y", two, kind="verdict")
        assert self.picked(*others) is None
        assert (
            self.picked(self.board("a", two), self.board("b", two), self.board("c", one), *others).entry
            == "b"
        )

    @pytest.mark.parametrize("names", [("old", "new"), ("old2", "new2")])
    def test_an_upgraded_run_is_known_by_either_id(self, names):
        runs = RunPair(*(run_of(f"{name}2", origin=name) for name in ("old", "new")))
        assert self.picked(self.board("e", "better", names), runs=runs).entry == "e"


class TestCrossCheck:
    @pytest.mark.parametrize(
        ("difference", "bootstrap", "p_values", "fields", "is_borderline"),
        [
            (AHEAD, AHEAD, (0.04, 0.04), {}, False),
            (BEHIND, BEHIND, None, {}, False),
            (LEVEL, LEVEL, (0.06, 0.06), {}, False),
            (AHEAD, LEVEL, None, {}, True),
            (LEVEL, BEHIND, None, {}, True),
            (AHEAD, AHEAD, (0.06, 0.04), {}, True),
            (AHEAD, AHEAD, (0.04, 0.06), {}, True),
            (AHEAD, AHEAD, (0.06, 0.06), {"clusters": 60}, False),
            (AHEAD, None, None, {}, False),
            (AHEAD, LEVEL, None, CORRECTED, False),
            (None, LEVEL, None, {}, False),
        ],
    )
    def test_another_test_that_disagrees_is_a_caveat(
        self, difference, bootstrap, p_values, fields, is_borderline
    ):
        mcnemar = p_values and stats.McNemar(1, 9, *p_values, 0.5)
        found = cross_check.assess(figures(difference, **fields), Rule(), bootstrap, mcnemar)
        assert (codes(found.caveats), found.intervals, found.objection) == (
            ["borderline"] * is_borderline,
            [],
            None,
        )
        assert found.figures == {"bootstrap": bootstrap, "mcnemar": mcnemar}
        assert bool(found.facts) == bool(bootstrap and difference and fields != CORRECTED)

    @pytest.mark.parametrize(
        ("method", "n", "clusters", "is_said"),
        [
            ("bootstrap", 49, None, True),
            ("bootstrap", 50, None, False),
            ("bootstrap", 300, 49, True),
            ("t", 9, None, False),
        ],
    )
    def test_a_bootstrap_on_under_fifty_is_a_caveat(self, method, n, clusters, is_said):
        found = cross_check.assess(
            figures(replace(AHEAD, n=n), clusters=clusters), Rule(method=method), None, None
        )
        assert codes(found.caveats_on_a_claim) == ["method"] * is_said

    @pytest.mark.parametrize(
        ("runs", "level", "discordant", "has_bootstrap"),
        [
            (graded([1, 0, 0], [0, 1, 1]), 0.95, (1, 2), True),
            (graded([1, 0], [0.5, 1]), 0.998, None, True),
            (graded([1, 0], [1, 0.5]), 0.9991, None, False),
            (graded([1, 0], [1, 0.5]), 0.9989, None, True),
            (graded([1], [0]), 0.95, (1, 0), False),
            (judged(["aa", "bb"]), 0.95, None, True),
        ],
    )
    def test_each_test_is_made_only_where_it_holds(self, runs, level, discordant, has_bootstrap):
        mcnemar, bootstrap = map(
            cross_check.check(evidence(runs, rule={"level": level})).figures.get, ("mcnemar", "bootstrap")
        )
        assert (mcnemar and (mcnemar.baseline_only, mcnemar.candidate_only)) == discordant
        assert (bootstrap and bootstrap.level) == (level if has_bootstrap else None)

    @pytest.mark.parametrize(("size", "resamples"), [(4999, 10_000), (5000, 1000)])
    def test_many_items_get_fewer_resamples(self, monkeypatch, size, resamples):
        monkeypatch.setattr(stats, "bootstrap", lambda values, n, **_: interval(0, 1, n))
        given = evidence()
        given = replace(given, pairs=given.pairs.where(np.arange(size) % 2))
        assert cross_check.check(given).figures["bootstrap"].n == resamples

    def test_the_bootstrap_draws_whole_clusters(self):
        runs = graded([0] * 20, [0] * 10 + [1] * 10, items=[{"cluster": f"c{n // 10}"} for n in range(20)])
        assert limits(cross_check.check(evidence(runs)).figures["bootstrap"]) == (0, 1)

    def test_neither_is_made_beside_another_kind_of_interval(self):
        macro = evidence()
        macro.setting.pairing.corpus = "planted"
        settings = (evidence(setting=each) for each in ({"matches": (None, finding())}, {"wanted": []}))
        for given in (evidence(graded(sequential=True)), evidence(difference=None), macro, *settings):
            assert cross_check.check(given) is None


class TestProvenance:
    OWN, OTHER = Source(name="own", models=["lab/Model-1"]), Source(name="other", models=["lab/model-2"])
    JUDGE = Source(name="judge", models=["host/lab/model-1"])

    @pytest.mark.parametrize(
        ("old", "new", "caveats"),
        [
            ({}, {}, []),
            ({"scorers": [OWN]}, {"scorers": [OWN]}, []),
            ({"scorers": [OWN]}, {}, []),
            ({"scorers": [OWN]}, {"scorers": [OTHER]}, ["graders"]),
            ({"judge": OWN}, {"judge": OTHER}, ["graders"]),
            ({"judge": OWN}, {}, ["graders"]),
            ({"bounds": (0, 5)}, {}, ["scales"]),
            ({"notes": ["Odd."]}, {}, ["imported"]),
            ({"unsent": {"old": ["seed"]}}, {}, ["not_sent"]),
            ({"judge": JUDGE, "system": OWN}, {"judge": JUDGE}, []),
            ({"judge": JUDGE, "system": OWN, "kind": "rubric"}, {"judge": JUDGE}, ["self_grading"]),
            ({"judge": JUDGE, "system": OTHER, "kind": "rubric"}, {"judge": JUDGE}, []),
            (
                {"judge": JUDGE, "system": OWN.model_copy(update={"simulated": True}), "kind": "rubric"},
                {"judge": JUDGE},
                [],
            ),
        ],
    )
    @either_leader
    def test_what_else_differs_between_the_runs_is_said(self, sign, old, new, caveats):
        runs = RunPair(*[run_of("old", **old), run_of("new", **new)][::sign])
        assert codes(provenance.check(evidence(runs, AHEAD)).caveats) == caveats

    def test_a_pairwise_judge_and_the_command_add_their_own_once(self, monkeypatch):
        monkeypatch.setattr(provenance, "reordered_items", lambda old, new: ["q0"] * (old is not new))
        runs = replace(judged(["aa"], self.JUDGE), baseline=run_of("old", [1], "pairwise", system=self.OWN))
        runs.judging.header = runs.judging.header.model_copy(update={"unsent": {"judge": ["seed"]}})
        given = evidence(runs, setting={"caveats": [Reason(code="reused", message="")]})
        assert codes(provenance.check(given).caveats) == ["self_grading", "shuffled", "not_sent", "reused"]
        assert provenance.check(replace(given, is_whole=False)) is None

    def test_a_run_without_a_judge_adds_none(self):
        given = evidence(graded(kind="rubric"))
        assert provenance.judges_of(given.setting.pairing.runs, given.pairs) == []

    def test_a_metric_on_the_replies_does_not_mind_how_they_were_graded(self):
        runs = RunPair(run_of("old", judge=self.OWN, notes=["Odd."]), run_of("new", bounds=(0, 5)))
        given = evidence(runs, AHEAD)
        given = replace(given, setting=replace(given.setting, rule=Rule(metric="bleu")))
        assert codes(provenance.check(given).caveats) == ["imported"]

    def test_one_mock_anywhere_makes_a_simulation(self):
        mock = Source(name="mock", simulated=True)
        cases = [({}, self.OWN), ({}, mock), ({"system": mock}, self.OWN), ({"recheck": mock}, self.OWN)]
        found = [provenance.is_simulated([run_of("old", **header)], [grader]) for header, grader in cases]
        assert found == [False, True, True, True]

    @pytest.mark.parametrize(
        ("hours", "age"), [(49, "2 days"), (23.5, "23 hours"), (0.51, "30 minutes"), (-1, "minute")]
    )
    def test_reused_replies_are_said_with_their_age(self, hours, age):
        oldest = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
        assert f" {age} " in provenance.reuse(Activity(old_replies=2, oldest=oldest))[0].message
        assert codes(provenance.reuse(Activity(old_replies=1))) == ["reused"]
        assert provenance.reuse(Activity()) == provenance.reuse(None) == []
