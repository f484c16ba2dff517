"""Guards, floors, the gate and a suite, on planted figures."""

from dataclasses import replace

import pytest

from harness import stats
from harness.analysis import verdict
from harness.analysis.compare.findings import items_needed
from harness.analysis.compare.result import Check, FeatureCheck, LabelCheck, Rule
from harness.analysis.gate.decision import gate_of_one, gate_of_two, remedy_for
from harness.analysis.gate.floors import Floors, after_checks, caveats_on_floors, floors_of, require_reachable
from harness.analysis.gate.guards import guard_of, margin_of
from harness.analysis.gate.result import Floor, Gate, Guard
from harness.analysis.gate.suite import TaskRow, suite_of
from harness.analysis.measures.base import Measured
from harness.analysis.pairs import RunPair, pair_up
from harness.analysis.result import Remedy
from harness.errors import InputError
from harness.records import Source
from tests.support.evidence import (
    AHEAD,
    BEHIND,
    FAR_AHEAD,
    LEVEL,
    TIGHT,
    codes,
    comparison,
    either_leader,
    finding,
    graded,
    interval,
    judged,
    judging_of,
    limits,
    measure,
    run_of,
    turned,
    with_p,
)

PAIRS = pair_up(graded([1, 1, 1, 0], [0.5, 0, 1, 1]), Rule())
PATCHY, GAINS = pair_up(graded([1, 1, 1], [None, 0, 1]), Rule()), pair_up(graded([0, 0], [0, 1]), Rule())
LOSING = turned(LEVEL, -1)


def check(*intervals, code="planted", action="retry", **fields):
    return Check(code=code, intervals=list(intervals), remedy=Remedy(action=action), **fields)


def guard(verdict_alone, gain, margin, *checks, pairs=PAIRS, figures=None, measured=None, **options):
    planted = measure(verdict_alone, gain, **{"bounds": None} | (figures or {}))
    given = Measured(planted, pairs, verdict.Test(gain, None, checks), **measured or {})
    options = {"relative": False, "stands_out": False, "cut_short": False} | options
    return guard_of("m", given, margin, **options)


def outcome(condition):
    return condition.outcome, condition.remedy and condition.remedy.action


HOLDS, BROKEN = ("holds", None), ("broken", "read")
RETRY, MORE = ("undecided", "retry"), ("undecided", "add_items")


@pytest.mark.parametrize(
    ("name", "given", "bounds", "expected"),
    [
        ("m", None, (0, 1), (None, False)),
        ("m", 0.02, (0, 1), (0.02, False)),
        ("m", "2%", (0, 1), (0.02, False)),
        ("m", 3.9, (1, 5), (3.9, False)),
        ("m", 50, None, (50, False)),
        ("cost", "20%", None, (0.2, True)),
        ("cost", 0.2, None, (0.2, False)),
        ("m", "2%", (1, 5), None),
        ("m", 4, (1, 5), None),
    ],
)
def test_a_margin_is_a_share_only_of_an_amount_and_must_be_breakable(name, given, bounds, expected):
    if expected:
        assert margin_of(name, Rule(guards={name: given}), bounds) == expected
    else:
        with pytest.raises(InputError):
            margin_of(name, Rule(guards={name: given}), bounds)


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [
        (("worse", BEHIND), {}, BROKEN),
        (("worse", BEHIND), {"pairs": GAINS}, ("broken", None)),
        (("inconclusive", BEHIND), {"stands_out": True}, HOLDS),
        (("better", AHEAD), {"stands_out": True}, HOLDS),
        (("withheld", BEHIND), {"stands_out": True}, RETRY),
        (("withheld", BEHIND), {}, HOLDS),
        (("withheld", AHEAD), {"stands_out": True}, HOLDS),
        (("withheld", TIGHT), {"stands_out": True}, HOLDS),
        (("inconclusive", LEVEL), {"cut_short": True, "pairs": PATCHY}, RETRY),
        (("inconclusive", LEVEL), {"cut_short": True}, HOLDS),
        (("inconclusive", LEVEL), {"pairs": PATCHY}, HOLDS),
        (("inconclusive", None), {}, MORE),
    ],
)
def test_without_a_margin_only_a_loss_that_is_shown_breaks_a_guard(arguments, options, expected):
    assert outcome(guard(*arguments, None, check(LEVEL), **options)) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (("inconclusive", LEVEL, 0.05), HOLDS),
        (("inconclusive", LEVEL, 0.049), MORE),
        (("inconclusive", BEHIND, 0.04), MORE),
        (("worse", BEHIND, 0.15), HOLDS),
        (("worse", BEHIND, 0.1), MORE),
        (("worse", BEHIND, 0.099), BROKEN),
        (("worse", BEHIND, 0.12, check(interval(-0.3, -0.2))), MORE),
        (("better", AHEAD, 0), HOLDS),
        (("inconclusive", LEVEL, 0), MORE),
        (("inconclusive", TIGHT, 0), ("undecided", "margin")),
        (("inconclusive", TIGHT, 0.1, check(AHEAD, BEHIND, claims=["no_loss"])), RETRY),
        (("inconclusive", TIGHT, 0.1, check(BEHIND, needs_items=True)), MORE),
        (("inconclusive", TIGHT, 0.1, check(BEHIND, claims=["lead", "equivalence"])), HOLDS),
        (("inconclusive", LOSING, 0.04, check(BEHIND)), MORE),
        (("withheld", AHEAD, 0.1, check(LEVEL)), HOLDS),
        (("withheld", AHEAD, 0.1, check(BEHIND, claims=["lead"])), RETRY),
        (("withheld", AHEAD, 0.1, check(LEVEL), check(BEHIND, code="b", action="b", claims=["lead"])),
         ("undecided", "b")),
        (("withheld", AHEAD, 0.1, check(LEVEL), check(BEHIND, code="b", claims=["lead"], needs_items=True)), HOLDS),
        (("withheld", AHEAD, 0.1, check(action="a"), check(objection="No.")), RETRY),
        (("withheld", BEHIND, 0.099, check(code="a", action="a"), check(LEVEL)), RETRY),
        (("withheld", BEHIND, 0.1, check(LEVEL)), MORE),
        (("withheld", None, 0.1, check(objection="No.")), RETRY),
        (("worse", None, 0.1), MORE),
    ],
)  # fmt: skip
def test_a_loss_beyond_the_margin_must_be_ruled_out_by_every_check(arguments, expected):
    found = guard(*arguments)
    assert (outcome(found), found.margin, found.relative) == (expected, arguments[2], False)


@pytest.mark.parametrize(
    ("verdict_alone", "share", "worst_again", "relative", "expected"),
    [
        ("inconclusive", LOSING, None, True, MORE),
        ("inconclusive", LOSING, None, False, HOLDS),
        ("inconclusive", TIGHT, (LOSING, TIGHT), True, HOLDS),
        ("inconclusive", TIGHT, (LOSING, TIGHT), False, MORE),
        ("inconclusive", TIGHT, (TIGHT, LOSING), True, MORE),
        ("worse", None, None, True, BROKEN),
        ("inconclusive", None, None, True, MORE),
    ],
)
def test_a_relative_margin_is_held_against_the_share(verdict_alone, share, worst_again, relative, expected):
    measured = {"relative_gain": verdict.Test(share, None), "with_worst_again": worst_again or (None, None)}
    assert outcome(guard(verdict_alone, TIGHT, 0.1, measured=measured, relative=relative)) == expected


def test_items_too_rare_to_have_been_met_could_lose_the_whole_range():
    # Wilson's upper limit for none of 4 is z^2 / (4 + z^2). Such an item would go from +0.1 to -4.
    z = 1.2815516
    loss = z**2 / (4 + z**2) * 4.1 - 0.1
    gain, rated = replace(AHEAD, level=0.8), {"bounds": (1, 5)}
    assert [guard("better", gain, loss + step, figures=rated).outcome for step in (-0.001, 0.001)] == [
        "undecided",
        "holds",
    ]


def test_the_items_asked_for_are_those_that_clear_the_margin():
    needed = items_needed(interval(-0.01, 0.19), None)
    assert f" {needed:,} " in guard("inconclusive", LEVEL, 0.04).remedy.message


@pytest.mark.parametrize(
    ("pairs", "lower_is_better", "lost", "worst"),
    [(PAIRS, False, 2, "q1"), (PAIRS, True, 1, "q3"), (PATCHY, False, 1, "q1"), (GAINS, False, 0, None)],
)
def test_a_guard_names_the_items_that_did_worse(pairs, lower_is_better, lost, worst):
    found = guard("worse", BEHIND, 0.01, pairs=pairs, figures={"lower_is_better": lower_is_better})
    assert (found.lost, found.worst_item, bool(found.remedy)) == (lost, worst, bool(lost))


@pytest.mark.parametrize(("primary", "action"), [(True, "label"), (False, "make_primary")])
def test_labels_are_a_remedy_for_the_primary_alone(primary, action):
    found = guard("withheld", AHEAD, 0.1, check(BEHIND, action="label"), figures={"primary": primary})
    assert outcome(found) == ("undecided", action)
    assert guard("withheld", AHEAD, 0.1, Check(code="planted", intervals=[BEHIND])).remedy is None
    assert guard("withheld", BEHIND, None, stands_out=True).remedy is None


def unsure(value):
    return {"value": value, "doubtful": True}


def floor_on(grades, least, name="score", **rule):
    run = run_of("new", grades)
    return floors_of(
        RunPair(run_of("old", [0] * len(grades)), run), Rule(at_least={name: least}, **rule), "new", None
    )


HALF = stats.mean([1, 0] * 10)


@pytest.mark.parametrize(
    ("grades", "least", "rule", "expected"),
    [
        ([1, 0] * 10, HALF.low - 0.001, {}, HOLDS),
        ([1, 0] * 10, HALF.low, {}, MORE),
        ([1, 0] * 10, HALF.high, {}, MORE),
        ([1, 0] * 10, HALF.high + 0.001, {}, ("broken", None)),
        ([1, None] * 10, HALF.low - 0.001, {}, HOLDS),
        ([1, None] * 10, HALF.low, {}, RETRY),
        ([1, None] * 10, HALF.low, {"missing": "drop"}, HOLDS),
        ([None, 0] * 10, HALF.high, {}, RETRY),
        ([None, 0] * 10, HALF.high + 0.001, {}, ("broken", None)),
        ([1, unsure(1)] * 10, HALF.low - 0.001, {}, HOLDS),
        ([1, unsure(1)] * 10, HALF.low, {}, ("undecided", "regrade")),
        ([unsure(0), 0] * 10, HALF.high, {}, ("undecided", "regrade")),
        ([unsure(0), 0] * 10, HALF.high + 0.001, {}, ("broken", None)),
        ([None] * 2, 0.5, {}, RETRY),
    ],
)
def test_a_floor_needs_the_whole_interval_however_failures_and_doubts_fall(grades, least, rule, expected):
    found = floor_on(grades, least, **rule)["score"]
    assert (outcome(found), found.at_least, found.bounds) == (expected, least, (0, 1))


@pytest.mark.parametrize(
    ("name", "parts", "missing", "expected"),
    [("score", {}, "worst", RETRY), ("score", {}, "drop", HOLDS), ("part", {"part": 1}, "worst", RETRY),
     ("part", {}, "worst", HOLDS)],
)  # fmt: skip
def test_an_item_that_the_candidate_lacks_is_a_failure_for_its_floor(name, parts, missing, expected):
    runs = graded([{"value": 1, "parts": parts}] * 20, [{"value": 1, "parts": {"part": 1}}] * 10)
    assert (
        outcome(floors_of(runs, Rule(at_least={name: 0.5}, missing=missing), "new", None)[name]) == expected
    )


def test_only_the_candidates_doubts_count_against_its_floor_when_it_lacks_an_item():
    def floored(old, new):
        rule = Rule(at_least={"score": 0.5}, missing="drop")
        return outcome(floors_of(graded([old] * 21, [new] * 20), rule, "new", None)["score"])

    assert (floored(unsure(1), 1), floored(1, unsure(1))) == (HOLDS, ("undecided", "regrade"))


@pytest.mark.parametrize(
    ("figures", "margin", "relative", "words"),
    [
        ({"bounds": (0, 1)}, 0.02, False, "by -10.0 points [-15.0, -5.0], where 2 points is"),
        ({"lower_is_better": True, "relative": AHEAD}, 0.02, True, "by +10.0% [+5.0, +15.0], where 2% is"),
        ({"lower_is_better": True, "relative": AHEAD}, None, False, "by +10.0% [+5.0, +15.0]"),
        ({"lower_is_better": True, "relative": AHEAD}, 0.02, False, "], where 0.02 is"),
    ],
)
def test_a_broken_guard_gives_the_loss_in_the_units_of_its_margin(figures, margin, relative, words):
    message = guard("worse", BEHIND, margin, figures=figures, relative=relative).message
    assert words in message
    assert ("%" in message) == ("%" in words)


def test_a_floor_keeps_to_the_candidates_own_range_and_kind_of_interval():
    runs = RunPair(run_of("old", bounds=(0, 5), sequential=True), run_of("new"))
    assert floors_of(runs, Rule(at_least={"score": 0.5}), "new", None)["score"].score == stats.mean([1, 0])
    with pytest.raises(InputError):
        floors_of(runs, Rule(at_least={"score": 2}), "new", None)


@pytest.mark.parametrize(("kinds", "bounds"), [(["pairwise"] * 2, (0, 1)), (["pairwise", "rule"], (0, 5))])
def test_a_share_of_wins_runs_from_0_to_1_whatever_the_scores_do(kinds, bounds):
    runs = replace(graded(kind=kinds, bounds=(0, 5)), judging=judging_of(["aa", "bb"]))
    assert floors_of(runs, Rule(at_least={"score": 0.5}), "new", None)["score"].bounds == bounds


def test_the_step_for_one_system_lists_the_measure_whose_floor_is_open():
    floors = {"a": floor("holds"), "b": floor("undecided", "add_items")}
    known = {"name": "new", "run": "r", "task": "task", "rule": Rule(), "floors": floors}
    result = Floors(**known, gate=gate_of_one("new", list(floors.values())), entry="e")
    assert result.step is None
    words = result.model_copy(update={"remedy": floors["b"].remedy}).step.command.split()
    assert (words[2], words[words.index("--measure") + 1]) == ("e", "b")


def test_a_floor_asks_for_the_items_that_would_clear_it():
    found = floor_on([1, 0] * 10, 0.4)["score"]
    assert found.score == HALF
    assert f" {items_needed(replace(HALF, value=0.1), None):,} " in found.remedy.message


def test_a_floor_is_on_the_candidates_own_measure():
    assert floor_on([1], 0.5, "yet to be graded") == {}
    assert outcome(floor_on([1], 5, "characters")["characters"]) == MORE
    sized = RunPair(run_of("old", replies=["x"] * 2), run_of("new", replies=["x" * 9] * 2))
    parts = graded([{"value": 1, "parts": {"part": 1}}] * 9, [{"value": 1, "parts": {"part": 0}}] * 9)
    for runs, name, value in (
        (sized, "characters", 9),
        (parts, "part", 0),
        (judged(["bb"] * 3 + ["aa"]), "score", 0.75),
    ):
        assert floors_of(runs, Rule(at_least={name: 0.5}), "new", None)[name].score.value == value


@pytest.mark.parametrize(("least", "is_refused"), [(0.9, True), (1, False), (4.9, False), (5, True)])
def test_a_floor_that_could_never_fail_or_hold_is_refused(least, is_refused):
    require_reachable("m", least, None)
    if is_refused:
        with pytest.raises(InputError):
            require_reachable("m", least, (1, 5))
    else:
        require_reachable("m", least, (1, 5))


def test_a_floor_on_a_judges_grades_or_on_an_amount_is_a_caveat():
    rule, judge = Rule(at_least={"score": 0.5, "unknown": 1}), Source(name="j")
    assert codes(caveats_on_floors(run_of("new", kind="rubric", judge=judge), rule)) == ["floor"]
    assert codes(caveats_on_floors(run_of("new", judge=judge), rule)) == []
    assert codes(caveats_on_floors(run_of("new"), Rule(at_least={"cost": 1}))) == ["floor_on_amount"]


def floor(outcome, action=None):
    remedy = action and Remedy(action=action)
    return Floor(
        outcome=outcome, message=outcome.upper(), at_least=0.4, score=None, bounds=None, remedy=remedy
    )


WINS = pair_up(judged(["aa", "bb"]), Rule())
SOME_WINS = pair_up(graded(kind=["rule", "pairwise"]), Rule())
SOME_WINS = replace(SOME_WINS, kind=SOME_WINS.kind + WINS.kind * [0, 1])
# A share of 0.4 is a difference of -0.2.
ABOVE, ACROSS, BELOW = interval(-0.19, 0), interval(-0.21, -0.19), interval(-0.4, -0.21)


@pytest.mark.parametrize(
    ("raw", "figures", "pairs", "expected"),
    [
        ("holds", measure("inconclusive", ABOVE, checks=[check(ABOVE)]), WINS, HOLDS),
        ("holds", measure("inconclusive", None), WINS, HOLDS),
        ("holds", measure("worse", ACROSS), WINS, ("undecided", None)),
        ("holds", measure("worse", BELOW), SOME_WINS, HOLDS),
        (
            "holds",
            measure("withheld", ABOVE, checks=[check(ACROSS, code="a", action="a"), check()]),
            WINS,
            RETRY,
        ),
        ("holds", measure("withheld", ABOVE, checks=[check()]), SOME_WINS, RETRY),
        ("holds", measure("withheld", BELOW, checks=[check()]), PAIRS, HOLDS),
        ("holds", measure(checks=[check(ACROSS, claims=["lead"])]), WINS, RETRY),
        ("holds", measure(checks=[check(ACROSS, claims=["equivalence", "no_loss"])]), WINS, RETRY),
        ("holds", measure(checks=[check(ACROSS, claims=["equivalence"])]), WINS, HOLDS),
        ("broken", measure("worse", BELOW, checks=[check(BELOW)]), WINS, ("broken", None)),
        ("broken", measure("worse", BELOW, checks=[check(ACROSS)]), WINS, RETRY),
        ("broken", measure("worse", BELOW, checks=[check(ACROSS, claims=["equivalence"])]), WINS, RETRY),
        (
            "broken",
            measure("worse", BELOW, checks=[check(ACROSS, claims=["no_loss"])]),
            WINS,
            ("broken", None),
        ),
        ("undecided", measure("withheld", checks=[check()]), WINS, ("undecided", None)),
    ],
)
def test_a_floor_on_a_share_of_wins_must_survive_the_checks(raw, figures, pairs, expected):
    assert outcome(after_checks(floor(raw), Measured(figures, pairs, verdict.Test(None, None)))) == expected


@pytest.mark.parametrize(
    ("primary", "kind", "guarded", "floored", "expected"),
    [
        ("better", None, "broken", None, None),
        ("better", "better", None, None, "passed"),
        ("better", "better", "holds", "holds", "passed"),
        ("better", "better", "undecided", "holds", "undecided"),
        ("better", "better", "holds", "undecided", "undecided"),
        ("better", "better", "broken", "undecided", "refused"),
        ("inconclusive", "better", "holds", "holds", "undecided"),
        ("inconclusive", "not-worse", "holds", None, "passed"),
        ("inconclusive", "better", "holds", "broken", "refused"),
        ("worse", "better", "undecided", None, "refused"),
        ("worse", None, None, "holds", "passed"),
        ("better", None, "broken", "holds", "refused"),
    ],
)
def test_a_gate_passes_only_if_all_its_conditions_hold(primary, kind, guarded, floored, expected):
    measures = {
        "a": measure(guard=guarded and Guard(outcome=guarded, message=guarded.upper(), margin=None)),
        "b": measure(floor=floored and floor(floored)),
    }
    rule = Rule(margin=0.1, at_least={"b": 0.4} if floored else {})
    found = gate_of_two(finding(primary, LEVEL), measures, rule, kind)
    assert (found and (found.kind, found.outcome)) == (expected and (kind, expected))
    if found:
        blocking = next((each for each in ("broken", "undecided") if each in (guarded, floored)), None)
        assert [each for each in ("holds", "broken", "undecided") if each.upper() in found.message] == [
            blocking
        ] * bool(blocking)


@pytest.mark.parametrize(
    ("primary", "kind", "margin", "conditions", "words"),
    [
        ("better", "not-worse", 0.1, ["holds"], ["is better", ", and the floor holds"]),
        ("inconclusive", "not-worse", 0.1, ["broken"], ["loses no more", ", but"]),
        ("inconclusive", "not-worse", 0.01, ["holds"] * 2, ["could lose more", ", though 2 floors hold"]),
        ("inconclusive", "better", 0.1, [], ["not shown to differ", "asks for better."]),
        ("worse", "not-worse", 0.01, ["broken"], ["is worse", ", and"]),
        ("worse", "not-worse", 0.1, ["holds"], ["loses no more", ", and"]),
        ("worse", None, None, ["holds"], ["is worse", ", though"]),
        ("withheld", None, None, ["holds"], ["withheld", ", though"]),
        ("better", None, None, ["holds"], ["is better", ", and"]),
    ],
)
def test_a_gates_sentence_agrees_with_its_outcome(primary, kind, margin, conditions, words):
    measures = {str(n): measure(floor=floor(each)) for n, each in enumerate(conditions)}
    rule = Rule(margin=margin, at_least=dict.fromkeys(measures, 0.4))
    said = gate_of_two(finding(primary, LEVEL), measures, rule, kind).message
    assert [each for each in words if each not in said] == []


@pytest.mark.parametrize(
    ("floors", "expected", "named"),
    [
        ("holds holds", "passed", "HOLDS; HOLDS"),
        ("holds undecided", "undecided", "UNDECIDED"),
        ("undecided broken", "refused", "BROKEN"),
    ],
)
def test_one_systems_gate_is_its_worst_floor(floors, expected, named):
    found = gate_of_one("new", list(map(floor, floors.split())))
    assert (found.kind, found.outcome, found.message.partition(", ")[2]) == (None, expected, f"{named}.")


@pytest.mark.parametrize(
    ("conditions", "otherwise", "expected"),
    [
        ([floor("undecided", "a"), floor("broken"), floor("broken", "b")], "own", "b"),
        ([floor("undecided", "a")], "own", "own"),
        ([floor("holds", "a"), floor("undecided", "b")], None, "b"),
        ([], "own", "own"),
    ],
)
def test_a_broken_condition_gives_the_first_remedy(conditions, otherwise, expected):
    assert remedy_for(conditions, otherwise and Remedy(action=otherwise)).action == expected


@pytest.mark.parametrize(("own", "expected"), [(300, 900), (2000, 2000), (None, None)])
def test_more_items_are_enough_for_every_undecided_condition(own, expected):
    def needing(items):
        return floor("undecided").model_copy(update={"remedy": Remedy(action="add_items", items=items)})

    otherwise = Remedy(action="add_items" if own else "label", items=own)
    assert remedy_for([needing(500), needing(900), needing(None)], otherwise).items == expected


def row(name="a", scores=(AHEAD, AHEAD), bounds=(0, 1), **fields):
    return TaskRow(task=name, scores=list(scores), bounds=bounds, **fields)


def suite(rows, comparisons=(), independent=True):
    return suite_of(["old", "new"], rows, comparisons, independent=independent, simulated=False)


def task(
    verdict="inconclusive", difference=LEVEL, *checks, sign=1, more=0, favours=0, feature="length", **fields
):
    checks = [
        each.model_copy(update={"intervals": [turned(e, sign) for e in each.intervals]}) for each in checks
    ]
    found = FeatureCheck(ratio=2, difference=turned(BEHIND, sign), more=more * sign, favours=favours * sign)
    return comparison(
        verdict, turned(difference, sign), checks, measures={"score": measure()}, **{feature: found} | fields
    )


@pytest.mark.parametrize(("independent", "reach"), [(True, 0.05 / 2**0.5), (False, 0.05)])
def test_a_suite_weighs_its_tasks_equally_on_a_scale_from_0_to_1(independent, reach):
    rated = row("b", [interval(1.8, 2.2, 10, 0.99), interval(3.8, 4.2, 10)], (1, 5))
    found = suite(
        [row(), rated], [task(difference=AHEAD), task(difference=interval(1.8, 2.2, 10))], independent
    )
    macro = found.macro
    assert [each.value for each in macro.scores] == pytest.approx([(0.1 + 0.25) / 2, (0.1 + 0.75) / 2])
    assert (limits(macro.difference), macro.difference.n) == ((0.3 - reach, 0.3 + reach), 310)
    assert (macro.bounds, macro.scores[0].level, found.reasons, found.rows()) == (
        (0, 1),
        0.95,
        [],
        [row(), rated, macro],
    )


def test_a_suites_level_is_its_lowest_and_a_simulation_stays_one():
    found = suite_of(
        ["a"],
        [row(scores=[replace(AHEAD, level=0.99)]), row(scores=[AHEAD])],
        (),
        independent=True,
        simulated=True,
    )
    assert (found.macro.scores[0].level, found.simulated) == (0.95, True)


def test_a_suite_without_comparisons_has_no_verdict_and_a_task_whose_scores_cannot_vary_counts_as_zero():
    macro = suite([row(), row("b", [interval(3, 3)] * 2, (3, 3))]).macro
    assert (macro.verdict, macro.scores[0].value) == (None, 0.05)


@pytest.mark.parametrize("lacking", [{"bounds": None}, {"scores": [AHEAD, None]}, {"scores": [AHEAD]}])
def test_a_task_without_a_bounded_score_for_each_system_leaves_no_average(lacking):
    found = suite([row(), row("b", **lacking)])
    assert (found.macro, codes(found.reasons), found.rows()) == (None, ["macro"], found.tasks)


@either_leader
@pytest.mark.parametrize(
    ("arguments", "fields", "expected"),
    [
        ((), {}, "winner"),
        (("inconclusive", LOSING), {}, "inconclusive"),
        (("withheld",), {}, "withheld"),
        ((), {"labels": LabelCheck(random=50, preferences=True)}, "withheld"),
        (("inconclusive", LEVEL, check(BEHIND, AHEAD, claims=["lead"])), {}, "withheld"),
        (("inconclusive", LEVEL, check(BEHIND, claims=["no_loss"])), {}, "winner"),
        ((), {"more": 1}, "withheld"),
        ((), {"more": 1, "feature": "formatting"}, "withheld"),
        ((), {"more": -1}, "winner"),
        ((), {"more": -1, "favours": 1}, "withheld"),
        ((), {"more": 1, "rule": Rule(length="report")}, "winner"),
        ((), {"more": 1, "raw_difference": FAR_AHEAD}, "winner"),
        (("equivalent",), {"more": 1}, "winner"),
        (("inconclusive", LEVEL, check(interval(-0.3, -0.1), interval(-0.003, -0.001))), {}, "withheld"),
    ],
)
def test_a_task_cannot_tip_the_average_by_what_its_checks_would_stop(sign, arguments, fields, expected):
    found = suite(
        [row(), row("b")], [task("better", AHEAD, sign=sign), task(*arguments, sign=sign, **fields)]
    )
    assert found.macro.verdict == expected.replace("winner", "better" if sign > 0 else "worse")


@pytest.mark.parametrize(
    ("gates", "expected"),
    [
        ([None, None], None),
        ([("better", "passed"), None], ("better", "passed")),
        ([("better", "passed"), ("better", "undecided")], ("better", "undecided")),
        ([("better", "refused"), ("not-worse", "undecided")], (None, "refused")),
    ],
)
def test_a_suites_gate_is_its_worst_tasks(gates, expected):
    rows = [
        row(f"task-{n}", gate=each and Gate(kind=each[0], outcome=each[1])) for n, each in enumerate(gates)
    ]
    found = suite(rows).gate
    assert (found and (found.kind, found.outcome)) == expected
    # Those that stopped it are named, or those that had none.
    named = [own.task for own in rows if found and own.task in found.message]
    assert named == [
        own.task for own in rows if found and (not own.gate or own.gate.outcome == found.outcome != "passed")
    ]


@pytest.mark.parametrize(
    ("verdict", "sign", "p", "level", "is_said"),
    [("better", 1, 0.03, 0.95, True), ("worse", -1, 0.03, 0.95, True), ("better", 1, 0.02, 0.95, False),
     ("better", 1, 0.03, 0.9, False), ("equivalent", 1, 0.5, 0.95, False)],
)  # fmt: skip
def test_a_winner_that_could_be_chance_among_the_tasks_is_a_caveat(verdict, sign, p, level, is_said):
    tasks = [task(verdict, with_p(p), sign=sign, p_value=p), task(p_value=0.5, rule=Rule(level=level))]
    assert codes(suite([row(), row("b")], tasks).reasons) == ["many"] * is_said
