"""What the check on labels makes of planted figures."""

import re
from dataclasses import replace

import pytest

from harness.analysis.checks import labels as label_check
from harness.analysis.compare.result import LabelCheck
from harness.analysis.result import sign as sign_of
from harness.records import Label, Source
from harness.store.binding import BoundLabels
from tests.support.evidence import (
    AHEAD,
    BEHIND,
    FAR_AHEAD,
    LEVEL,
    TIGHT,
    codes,
    either_leader,
    evidence,
    finding,
    graded,
    interval,
    judged,
    turned,
)

JUDGED, BY_RULE, MIXED = judged(["aa", "bb"]), graded(), graded(kind=["rule", "rubric"])
AGAINST, CORRECTED = turned(LEVEL, -1), {"raw_difference": FAR_AHEAD}


@pytest.fixture(autouse=True)
def _planted_need(monkeypatch):
    monkeypatch.setattr(label_check, "labels_needed", lambda _: 77)


def checked(difference=AHEAD, labels=None, runs=JUDGED, **options):
    return label_check.check(evidence(runs, difference, labels=labels, **options))


def given(alone=LEVEL, excess=LEVEL, n=30, sign=1, **fields):
    alone, excess = (replace(turned(each, sign), n=n) for each in (alone, excess))
    return LabelCheck(random=n, alone=alone, excess=excess, lean=sign_of(alone.value), **fields)


@either_leader
@pytest.mark.parametrize(
    ("difference", "labels", "options", "objects"),
    [
        (AHEAD, {}, {}, False),
        (AHEAD, {"alone": AGAINST, "n": 20}, {}, True),
        (AHEAD, {"alone": AGAINST, "n": 19}, {}, False),
        (AHEAD, {"alone": AGAINST, "excess": TIGHT}, {}, False),
        (AHEAD, {"alone": AGAINST, "excess": AGAINST}, {}, False),
        (AHEAD, {"alone": TIGHT}, {}, False),
        (AHEAD, {"excess": AHEAD, "n": 10}, {}, True),
        (AHEAD, {"excess": AHEAD, "n": 9}, {}, False),
        (AHEAD, {"excess": AHEAD, "alone": AHEAD}, {}, False),
        (AHEAD, {"excess": BEHIND}, {}, False),
        (AHEAD, {"excess": AHEAD, "settled": True}, {}, False),
        (AHEAD, {"excess": AHEAD}, CORRECTED, False),
        (AHEAD, {"excess": AHEAD}, {"runs": BY_RULE}, False),
        (AHEAD, {"excess": AHEAD, "changes_rule": True}, {"runs": BY_RULE}, True),
        (TIGHT, {"alone": AHEAD}, {}, False),
        (TIGHT, {"alone": AHEAD}, {"rule": {"margin": 0.049}}, True),
        (TIGHT, {"alone": AHEAD}, {"rule": {"margin": 0.05}}, False),
        (TIGHT, {"alone": AHEAD, "are_preferences": True}, {"rule": {"margin": 0.02}}, False),
    ],
)
def test_a_few_labels_withhold_a_claim_that_they_speak_against(sign, difference, labels, options, objects):
    found = checked(turned(difference, sign), given(sign=sign, **labels), **options)
    assert (found.code, bool(found.objection)) == ("agreement", objects)
    assert (found.faults_the_judge, found.remedy.action) == (True, "label")


@pytest.mark.parametrize(
    ("labels", "options", "least"),
    [
        (given(BEHIND), {}, [-0.05]),
        (given(BEHIND, settled=True), {}, [-0.05]),
        (given(interval(-0.1, 0)), {}, []),
        (given(BEHIND, n=9), {}, []),
        (given(BEHIND, are_preferences=True), {}, []),
        (given(BEHIND), CORRECTED, []),
        (LabelCheck(random=0), {}, []),
        (None, {}, []),
    ],
)
def test_a_margin_must_allow_the_loss_that_a_few_labels_show(labels, options, least):
    found = checked(interval(-0.02, -0.01), labels, **options)
    assert [(each.low, each.value, each.high) for each in found.binds("no_loss")] == [
        (x, x, x) for x in least
    ]
    assert not found.binds("lead")


@either_leader
@pytest.mark.parametrize(
    ("difference", "raw", "labels", "stands_on", "needed", "caveats"),
    [
        (AHEAD, AHEAD, None, "judge", 77, []),
        (AHEAD, AHEAD, {}, "labels_lean", 77, []),
        (AHEAD, AHEAD, {"alone": AGAINST}, "judge", 77, []),
        (TIGHT, TIGHT, {"alone": TIGHT}, "judge", 77, []),
        (AHEAD, AHEAD, {"settled": True}, "labels_confirm", None, []),
        (AHEAD, FAR_AHEAD, {"settled": True}, "labels_confirm", None, []),
        (BEHIND, AHEAD, {"settled": True}, "labels", None, []),
        (LEVEL, AHEAD, {}, "labels", 77, ["unconfirmed"]),
        (LEVEL, TIGHT, {}, "labels", 77, []),
        (LEVEL, LEVEL, {}, "labels_lean", 77, []),
    ],
)
def test_a_judged_verdict_says_what_it_stands_on(sign, difference, raw, labels, stands_on, needed, caveats):
    labels = None if labels is None else given(sign=sign, **labels)
    found = checked(turned(difference, sign), labels, raw_difference=turned(raw, sign))
    assert (found.figures, codes(found.caveats)) == (
        {"stands_on": stands_on, "labels_needed": needed},
        caveats,
    )
    assert codes(found.caveats_on_a_claim) == ["opinion"] * (stands_on in ("judge", "labels_lean"))
    assert [name for name, _ in found.facts] == ["stands on", "labels"][: 1 + bool(labels)]


@pytest.mark.parametrize(
    ("options", "stands_on", "needed"),
    [
        ({"runs": BY_RULE}, None, None),
        ({"runs": BY_RULE, "labels": given()}, None, 77),
        ({"difference": None}, None, None),
        ({"difference": None, "labels": LabelCheck(random=3)}, None, None),
        ({"runs": MIXED, "parts": {"rule": finding()}}, None, None),
        ({"runs": MIXED, "parts": {"rule": finding(), "rubric": finding(stands_on="labels")}}, "labels", None),
        ({"runs": MIXED, "parts": {"pairwise": finding(stands_on="judge"), "rubric": finding(stands_on="labels")}},
         "judge", None),
    ],
)  # fmt: skip
def test_a_rule_needs_no_labels_and_a_whole_stands_on_its_weakest_kind(options, stands_on, needed):
    assert checked(**options).figures == {"stands_on": stands_on, "labels_needed": needed}


def agreement(value, n=10):
    return interval(value, value, n)


@pytest.mark.parametrize(
    ("fields", "options", "caveats"),
    [
        ({"kappa": agreement(0.59)}, {}, ["kappa"]),
        ({"kappa": agreement(0.6)}, {}, []),
        ({"kappa": agreement(0.1, 9)}, {}, []),
        ({"kappa": agreement(0.1)}, {"runs": BY_RULE}, []),
        ({"rater_alpha": agreement(0.59)}, {}, ["raters"]),
        ({"rater_alpha": agreement(0.6)}, {}, []),
        ({"preferences": True}, {}, ["preferences"]),
        ({"unrepresentative": True}, {}, ["selection"]),
        ({"uncovered": 1}, {}, ["uncovered"]),
        (
            {},
            {"runs": MIXED, "parts": {"rule": finding(), "rubric": finding(labels=given(uncovered=1))}},
            ["uncovered"],
        ),
        ({}, {"runs": judged(["aa"], unapplied=1)}, ["other_replies"]),
        ({}, {"runs": judged(["aa"], unapplied=1), "is_whole": False}, []),
    ],
)
def test_what_weakens_the_labels_is_a_caveat(fields, options, caveats):
    found = checked(labels=given(**fields), **options)
    assert (codes(found.caveats), found.objection) == (caveats, None)


@pytest.mark.parametrize(("can_stop", "ahead"), [(True, 1), (True, 0), (False, 1)])
def test_a_run_that_could_stop_waits_for_the_items_that_have_labels(can_stop, ahead):
    runs = graded(kind="rubric", sequential=can_stop, labels=BoundLabels(ahead=ahead))
    assert checked(runs=runs).provisional == bool(can_stop and ahead)


def test_a_jury_is_advised_only_to_a_single_judge_without_labels():
    jury, label = Source(name="j", definition={"members": [{"name": "a"}]}), Label(item="q0", rater="rater-1")
    cases = JUDGED, graded(kind="rubric"), judged(["aa"], jury), judged(["aa"], labels=[label])
    advised = ["--judge jury:" in checked(runs=runs).caveats_on_a_claim[0].message for runs in cases]
    assert advised == [True, True, False, False]


def test_labels_that_confirm_are_a_weaker_footing_than_labels_that_decide():
    parts = {"pairwise": finding(stands_on="labels"), "rubric": finding(stands_on="labels_confirm")}
    assert checked(runs=MIXED, parts=parts).figures["stands_on"] == "labels_confirm"


@pytest.mark.parametrize(
    ("labels", "shown"),
    [(given(difference=BEHIND), ["+10.0", "-10.0"]), (given(BEHIND), ["-10.0"]), (LabelCheck(random=3), [])],
)
def test_the_facts_give_the_raw_and_the_corrected_difference_or_else_the_labels_own(labels, shown):
    assert re.findall(r"(\S+) points", dict(checked(labels=labels).facts)["labels"]) == shown
