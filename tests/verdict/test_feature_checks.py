"""What the checks on length and formatting make of planted measurements."""

import re
from dataclasses import replace

import pytest

from harness.analysis.checks import both_features, features
from harness.analysis.checks.asking_again import by_rejudging
from harness.analysis.checks.base import CheckResult
from harness.analysis.compare.rejudged import Rejudged
from harness.analysis.compare.result import FeatureCheck, LabelCheck, WinRate
from harness.analysis.result import Remedy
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
    limits,
    turned,
    with_p,
)

RUNS, STOPPABLE = judged(["aa", "bb"]), graded(kind="rubric", sequential=True)
MIXED = graded(kind=["rule", "rubric"])
CHECKS = {"length": features.check_length, "formatting": features.check_formatting}
SETTLED, AGAIN = LabelCheck(random=20, settled=True), interval(0.02, 0.2)
either_feature = pytest.mark.parametrize("name", CHECKS)


def measured(sign=1, difference=LEVEL, more=1, favours=0, rejudged=None, **fields):
    return FeatureCheck(
        **{"ratio": 2.0**sign, "pairs": 200} | fields,
        difference=turned(difference, sign),
        more=more * sign,
        favours=favours * sign,
        rejudged=rejudged and turned(rejudged, sign),
    )


@pytest.fixture
def checked(monkeypatch):
    def check(name, found, difference=AHEAD, sign=1, is_live=False, runs=RUNS, **options):
        monkeypatch.setattr(features, "measure", lambda feature, *_: found if feature.name == name else None)
        monkeypatch.setattr(features, "can_ask_again", lambda _: is_live)
        again = Rejudged(turned(AGAIN, sign))
        alterations = {"length": ["lengthened"], "formatting": ["plain"]}[name]
        monkeypatch.setattr(features, "rejudged", lambda _, *asked: asked == (alterations, sign) and again)
        return CHECKS[name](evidence(runs, difference and turned(difference, sign), **options))

    return check


def bound(check):
    return [claim for claim in ("lead", "equivalence", "no_loss") if check.binds(claim)]


@either_feature
@either_leader
@pytest.mark.parametrize(
    ("difference", "more", "favours", "lead", "needs_items"),
    [
        (AHEAD, 0, 0, False, False),
        (AHEAD, 1, 0, True, True),
        (AHEAD, 1, 1, True, False),
        (AHEAD, 1, -1, True, True),
        (AHEAD, -1, 0, False, False),
        (AHEAD, -1, 1, True, False),
        (AHEAD, -1, -1, False, False),
        (LEVEL, 0, 0, False, False),
        (LEVEL, 1, 0, False, False),
        (LEVEL, 1, 1, False, False),
    ],
)
def test_a_lead_faces_a_feature_that_could_have_helped_it(
    checked, name, sign, difference, more, favours, lead, needs_items
):
    found = checked(name, measured(sign, more=more, favours=favours), difference, sign)
    claims = ["lead"] * lead + ["equivalence"] * bool(favours) + ["no_loss"] * (favours * sign > 0)
    assert (found.code, bound(found), found.needs_items) == (name, claims, needs_items)
    assert bool(found.intervals) == bool(claims)
    assert (found.remedy.action, found.sets_apart, found.caveats_on_a_claim) == ("label", [], [])
    assert [fact for fact, _ in found.facts] == [name]
    assert found.shortfall


@either_feature
def test_a_feature_is_left_alone_where_no_judge_decides(checked, name):
    taste = measured(favours=1)
    assert checked(name, taste, runs=graded()) is checked(name, taste, None) is checked(name, None) is None
    for options in ({"rule": {name: "report"}}, {"labels": SETTLED}, {"raw_difference": FAR_AHEAD}):
        found = checked(name, taste, **options)
        assert (bound(found), found.figures) == ([], {name: taste})
    other = next(each for each in CHECKS if each != name)
    assert checked(name, taste, rule={other: "report"}).binds("lead") == [LEVEL]


@either_leader
@pytest.mark.parametrize(
    ("fields", "options", "level"),
    [
        ({}, {}, 0.9),
        ({"difference": with_p(0.04)}, {}, 0.95),
        ({"favours": 1}, {}, 0.95),
        ({"favours": -1}, {}, 0.95),
        ({"extrapolated": True}, {}, 0.95),
        ({}, {"runs": STOPPABLE}, 0.95),
        ({}, {"difference": replace(AHEAD, level=0.75)}, 0.95),
        ({}, {"difference": replace(AHEAD, level=0.8)}, 0.6),
    ],
)
def test_one_side_is_tested_only_where_the_pairs_could_show_a_taste_and_show_none(
    checked, sign, fields, options, level
):
    found = checked("length", measured(sign, **{"difference": with_p(0.08)} | fields), sign=sign, **options)
    assert found.intervals[0].level == pytest.approx(level)
    assert found.needs_items == (fields.get("favours") != 1 and "extrapolated" not in fields)


@either_leader
@pytest.mark.parametrize(
    ("difference", "at_equal", "more", "provisional"),
    [
        (AHEAD, AHEAD, -1, False),
        (AHEAD, TIGHT, -1, True),
        (AHEAD, BEHIND, -1, True),
        (AHEAD, LEVEL, 0, False),
        (TIGHT, TIGHT, 1, False),
        (TIGHT, LEVEL, 1, True),
    ],
)
def test_a_run_goes_on_while_a_taste_could_still_undo_its_claim(
    checked, sign, difference, at_equal, more, provisional
):
    found = checked("length", measured(sign, at_equal, more), difference, sign, rule={"margin": 0.02})
    assert found.provisional == provisional


@either_leader
@pytest.mark.parametrize(
    ("name", "fields", "is_live", "expected"),
    [
        ("length", {}, True, "asked again"),
        ("length", {"confounded": False}, True, "mirrored"),
        ("length", {"favours": 1}, True, "mirrored"),
        ("length", {"more": -1}, True, "believed"),
        ("length", {}, False, "mirrored"),
        ("length", {"pairs": 45}, False, "mirrored"),
        ("length", {"pairs": 44}, False, "set apart"),
        ("length", {"pairs": None}, False, "set apart"),
        ("length", {"pairs": 44, "confounded": False}, False, "mirrored"),
        ("formatting", {"favours": 1}, True, "asked again"),
        ("formatting", {"more": -1}, True, "asked again"),
        ("formatting", {"more": -1, "confounded": False}, True, "believed"),
        ("formatting", {}, False, "caveat"),
        ("formatting", {"favours": 1, "pairs": 9}, False, "caveat"),
        ("formatting", {"favours": 1, "pairs": None}, False, "caveat"),
        ("formatting", {"favours": 1, "pairs": 10}, False, "set apart"),
    ],
)
def test_where_the_pairs_cannot_show_it_a_live_judge_is_asked_again(
    checked, sign, name, fields, is_live, expected
):
    found = checked(
        name, measured(sign, **{"confounded": True, "extrapolated": True} | fields), AHEAD, sign, is_live
    )
    tested = {"asked again": [AGAIN], "mirrored": [LEVEL], "set apart": [LEVEL]}.get(expected, [])
    assert found.binds("lead") == [turned(each, sign) for each in tested]
    assert found.sets_apart == ["old", "new"] * (expected == "set apart")
    assert codes(found.caveats_on_a_claim) == ["formatting"] * (expected == "caveat")
    assert found.figures[name].rejudged == (turned(AGAIN, sign) if expected == "asked again" else None)
    assert found.figures[name].confounded == (expected != "believed" and "confounded" not in fields)


def test_the_win_rate_at_equal_length_is_half_the_difference_above_a_half(checked):
    rate = WinRate(raw=AHEAD)
    assert limits(checked("length", measured(), win_rate=rate).figures["win_rate"].length_controlled) == (
        0.475,
        0.575,
    )
    assert "win_rate" not in checked("formatting", measured(), win_rate=rate).figures


@either_leader
@pytest.mark.parametrize(
    ("whole", "verdict", "own", "fields", "counts_as"),
    [
        (AHEAD, "inconclusive", LEVEL, {}, -0.1),
        (AHEAD, "inconclusive", LEVEL, {"pairs": 10}, -0.1),
        (AHEAD, "inconclusive", LEVEL, {"more": -1}, None),
        (AHEAD, "inconclusive", LEVEL, {"more": -1, "favours": 1}, -0.1),
        (AHEAD, "inconclusive", LEVEL, {"extrapolated": True}, 0),
        (AHEAD, "inconclusive", LEVEL, {"pairs": 9}, 0),
        (AHEAD, "inconclusive", LEVEL, {"pairs": None}, 0),
        (AHEAD, "inconclusive", LEVEL, {"pairs": 9, "favours": 1}, -0.1),
        (AHEAD, "inconclusive", turned(LEVEL, -1), {"pairs": 9}, None),
        (AHEAD, "inconclusive", TIGHT, {"pairs": 9}, None),
        (AHEAD, "better", AHEAD, {"pairs": 9}, None),
        (AHEAD, "worse", AHEAD, {"pairs": 9}, None),
        (AHEAD, "better", AHEAD, {"pairs": 9, "confounded": True, "rejudged": AGAIN}, 0.11),
        (TIGHT, "inconclusive", LEVEL, {"more": 0}, None),
        (TIGHT, "inconclusive", LEVEL, {"favours": 1}, -0.1),
    ],
)
def test_a_judged_kind_counts_in_the_whole_as_it_does_without_the_feature(
    sign, whole, verdict, own, fields, counts_as
):
    judged_part = finding(verdict, turned(own, sign), length=measured(sign, BEHIND, **fields))
    parts = {"rule": finding(difference=turned(AHEAD, sign)), "rubric": judged_part}
    # Labels on another kind have corrected the whole, and say nothing of this one.
    found = features.check_length(evidence(MIXED, turned(whole, sign), parts=parts, raw_difference=FAR_AHEAD))
    if counts_as is None:
        assert found is None
        return
    pooled = found.figures["length"]
    assert found.intervals[0].value == pytest.approx(sign * (0.1 + counts_as) / 2)
    assert (pooled.pairs, pooled.extrapolated, pooled.confounded, pooled.rejudged) == (
        600,
        False,
        False,
        None,
    )
    assert not found.sets_apart


def test_a_kind_that_labels_decide_or_that_has_no_difference_is_no_suspect():
    for part in (finding(length=measured(), labels=SETTLED), finding(difference=None, length=measured())):
        assert (
            features.check_length(evidence(MIXED, AHEAD, parts={"rule": finding(), "rubric": part})) is None
        )


@pytest.mark.parametrize(("favours", "n", "ratio"), [(0, 100, 2), (0, 400, 3), (1, 100, 3)])
def test_the_whole_shows_the_kind_with_a_taste_or_else_the_largest(favours, n, ratio):
    other = measured(difference=replace(LEVEL, n=n), favours=favours, ratio=3)
    parts = {"rule": finding(length=measured()), "rubric": finding(length=other)}
    assert features.check_length(evidence(MIXED, AHEAD, parts=parts)).figures["length"].ratio == ratio


@either_leader
@pytest.mark.parametrize(
    ("again", "earlier", "asks", "objects", "action"),
    [
        (Rejudged(None, ["new"], ["failed"]), {}, ["new", "failed"], True, "retry"),
        (Rejudged(None, ["new"]), {"intervals": [AHEAD]}, ["new"], True, "retry"),
        (Rejudged(None, ["new"]), {"intervals": [LEVEL], "claims": ["no_loss"]}, ["new"], True, "retry"),
        (Rejudged(None, ["new"]), {"intervals": [AHEAD, LEVEL]}, [], False, None),
        (Rejudged(None, ["new"]), {"objection": "No."}, [], False, None),
        (Rejudged(AHEAD, (), ["failed"]), {}, [], False, "retry"),
        (Rejudged(LEVEL, (), ["failed"]), {}, ["failed"], False, "retry"),
        (Rejudged(LEVEL), {}, [], False, "label"),
    ],
)
def test_the_judge_is_asked_only_for_what_could_change_the_verdict(
    sign, again, earlier, asks, objects, action
):
    wanted, intervals = [], [turned(each, sign) for each in earlier.get("intervals", ())]
    checks = [CheckResult(code="a"), CheckResult(code="b", **earlier | {"intervals": intervals})]
    given = evidence(RUNS, turned(AHEAD, sign), setting={"wanted": wanted}, checks=checks)
    again = replace(again, difference=again.difference and turned(again.difference, sign))
    found = CheckResult(code="c", **by_rejudging(given, again, "", "", Remedy(action="label")))
    assert (wanted, bool(found.objection), found.remedy and found.remedy.action) == (asks, objects, action)
    assert bound(found) == ["lead"] * bool(again.difference)
    assert found.intervals == [again.difference] * bool(again.difference)


@pytest.fixture
def both(monkeypatch):
    """Gives the check, and what the judge was asked for."""

    def check(
        length, formatting, sign=1, left=LEVEL, is_live=False, helps=(), binds=AHEAD, runs=RUNS, **options
    ):
        asked, at_equal = [], {"length": AHEAD, "formatting": FAR_AHEAD}

        def rejudged(_, alterations, leader, mirrored="alone"):
            asked.extend([(alterations, mirrored)] * (mirrored != "alone"))
            return Rejudged(turned(AGAIN, leader), helped=alterations[0] in helps)

        monkeypatch.setattr(both_features, "rejudged", rejudged)
        monkeypatch.setattr(both_features, "can_ask_again", lambda _: is_live)
        monkeypatch.setattr(both_features, "log_ratios", lambda feature, _: feature.name)
        monkeypatch.setattr(
            both_features, "without_both", lambda _, e: e == turned(AHEAD, sign) and turned(left, sign)
        )
        checks = [
            CheckResult(
                code=name,
                intervals=[turned(binds, sign)] * own.pop("binds", True),
                claims=own.pop("claims", ["lead"]),
                figures={name: measured(sign, at_equal[name], **own)},
            )
            for name, own in (("length", dict(length)), ("formatting", dict(formatting)))
        ]
        return both_features.check(evidence(runs, turned(AHEAD, sign), checks=checks, **options)), asked

    return check


TASTE, ASKED, FAR = {"favours": 1}, {"rejudged": AGAIN}, {"extrapolated": True}


@either_leader
@pytest.mark.parametrize(
    ("length", "formatting", "options"),
    [
        ({}, {}, {"helps": ["lengthened", "plain"]}),
        ({"favours": -1}, ASKED, {}),
        (TASTE, TASTE | {"claims": ["no_loss"]}, {}),
        (TASTE | {"binds": False}, TASTE, {}),
        (TASTE, TASTE, {"binds": LEVEL}),
        (TASTE, TASTE, {"parts": {"rule": finding()}}),
    ],
)
def test_both_features_are_tested_only_if_the_lead_passed_each_and_one_helped(
    both, sign, length, formatting, options
):
    assert both(length, formatting, sign, **options) == (None, [])


@either_leader
@pytest.mark.parametrize(
    ("length", "formatting", "options", "asked"),
    [
        (ASKED, ASKED, {"helps": ["plain"]}, (["lengthened", "plain"], None)),
        (ASKED, {}, {"helps": ["lengthened"]}, (["lengthened"], "formatting")),
        (TASTE | FAR, FAR, {"is_live": True}, (["plain"], "length")),
    ],
)
def test_what_cannot_be_mirrored_is_taken_out_for_the_judge(both, sign, length, formatting, options, asked):
    found, calls = both(length, formatting, sign, **options)
    assert (found.code, found.binds("lead"), calls) == ("formatting", [turned(AGAIN, sign)], [asked])
    assert found.facts


@either_leader
@pytest.mark.parametrize(
    ("left", "options", "objects"),
    [
        (with_p(0.09), {}, False),
        (with_p(0.11), {"is_live": True}, True),
        (BEHIND, {}, True),
        (with_p(0.09), {"runs": STOPPABLE}, True),
        (interval(0.01, 0.19, level=0.5), {}, False),
        (interval(-0.01, 0.21, level=0.5), {}, True),
    ],
)
def test_the_lead_without_either_feature_is_tested_on_one_side(both, sign, left, options, objects):
    found, calls = both(TASTE, {} if options else FAR, sign, left, **options)
    assert (found.code, bool(found.objection), found.remedy.action, calls) == (
        "formatting",
        objects,
        "label",
        [],
    )
    assert found.facts


@pytest.mark.parametrize(
    ("name", "sign", "fields", "words"),
    [
        ("length", 1, {"favours": 1}, ["2.0x longer", "favours length", "At equal length"]),
        ("length", -1, {"favours": -1, "extrapolated": True}, ["2.0x shorter", "favours brevity"]),
        ("length", 1, {"ratio": 1.04, "extrapolated": True, "pairs": 9},
         ["tend to be longer", "may be", "Too few pairs"]),
        ("length", 1, {}, ["too few items"]),
        ("formatting", 1, {"favours": 1, "pairs": 10}, ["more Markdown", "favours Markdown", "At equal formatting"]),
    ],
)  # fmt: skip
def test_a_shortfall_says_which_way_the_replies_and_the_judge_lean(checked, name, sign, fields, words):
    said = checked(name, measured(sign, **fields), sign=sign).shortfall
    assert [each for each in words if each not in said] == []


@pytest.mark.parametrize(("sign", "user"), [(1, "new"), (-1, "old")])
def test_the_caveat_on_markdown_names_the_system_that_uses_it(checked, sign, user):
    assert (
        checked("formatting", measured(sign, confounded=True)).caveats_on_a_claim[0].message.startswith(user)
    )


def test_a_command_that_cannot_ask_the_judge_only_withholds():
    assert by_rejudging(evidence(RUNS, AHEAD), Rejudged(None, ["new"]), "", "", Remedy(action="label"))[
        "objection"
    ]


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({}, ["+5.0"]),
        ({"pairs": 10}, ["+5.0"]),
        ({"pairs": 9}, []),
        ({"more": 0}, []),
        ({"rejudged": AGAIN}, ["+5.0", "+11.0"]),
    ],
)
def test_the_facts_give_a_figure_only_where_one_was_measured(checked, fields, shown):
    assert re.findall(r"(\S+) points", checked("length", measured(**fields)).facts[0][1]) == shown


@pytest.mark.parametrize(("again", "high"), [(None, None), (interval(0.5, 1.5), 1)])
def test_what_the_judge_finds_again_is_shown_within_the_scores_range(monkeypatch, again, high):
    monkeypatch.setattr(features, "measure", lambda *_: measured(confounded=True))
    monkeypatch.setattr(features, "rejudged", lambda *_: Rejudged(again))
    found = features.check_length(evidence(RUNS, AHEAD))
    shown = found.figures["length"].rejudged
    assert (shown and shown.high, bool(found.objection)) == (high, not again)
