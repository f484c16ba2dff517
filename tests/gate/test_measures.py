"""What a guard is given: the built-in measures, and several measures at once, on runs in memory."""

import numpy as np
import pytest
from scipy import stats as scipy_stats

from harness import stats
from harness.analysis.compare.result import Activity, Rule
from harness.analysis.compare.runs import compare
from harness.analysis.measures.built_in import Amounts
from harness.analysis.pairs import Pairing, RunPair
from harness.records import Label, Measure, Source
from harness.store.binding import BoundLabels
from tests.support.evidence import codes, graded, limits, run_of

BEFORE = np.array([10.0, 12, 9, 14, 11, 10, 13, 12, 9, 15, 11, 10])
AFTER = BEFORE + np.array([1, 2, 3, 1, 2, 4, 1, 2, 3, 1, 2, 6])


def taking(old, new, name="seconds", **options):
    """None is a reply that failed."""
    runs = (
        run_of(
            system,
            [1] * len(own),
            replies=[x if x is None else {"output": "x", name: x} for x in own],
            **options,
        )
        for system, own in (("old", list(old)), ("new", list(new)))
    )
    return RunPair(*runs)


def amounts(old, new, name="seconds", missing="worst", level=0.95, **options):
    return Amounts(Pairing(taking(old, new, name, **options), Rule()), name, level, None).measured(
        ("old", "new"), missing
    )


def t_interval(values, level=0.95):
    return tuple(scipy_stats.ttest_1samp(values, 0).confidence_interval(level))


def test_more_of_an_amount_is_a_loss():
    found, (low, high) = amounts(BEFORE, AFTER, level=0.9), t_interval(AFTER - BEFORE, 0.9)
    figures = found.figures
    assert (figures.verdict, figures.lower_is_better, figures.checks) == ("worse", True, [])
    assert (limits(figures.difference), limits(found.gain.difference)) == ((low, high), (-high, -low))
    assert figures.p_value == found.gain.p_value == pytest.approx(scipy_stats.ttest_rel(AFTER, BEFORE).pvalue)
    assert (limits(figures.baseline), limits(figures.candidate)) == (
        t_interval(BEFORE, 0.9),
        t_interval(AFTER, 0.9),
    )
    assert amounts(AFTER, BEFORE).figures.verdict == "better"


def test_its_share_is_a_ratio_of_means_by_the_delta_method():
    found, ratio = amounts(BEFORE, AFTER, level=0.9), AFTER.mean() / BEFORE.mean()
    low, high = ratio * np.exp(t_interval(AFTER / AFTER.mean() - BEFORE / BEFORE.mean(), 0.9)) - 1
    assert (limits(found.figures.relative), limits(found.relative_gain.difference)) == (
        (low, high),
        (-high, -low),
    )
    assert found.figures.relative.value == pytest.approx(ratio - 1)


def test_one_more_item_like_the_worst_is_tested_on_one_side():
    whole, share = amounts(BEFORE, AFTER).with_worst_again
    assert limits(whole) == t_interval(np.append(BEFORE - AFTER, -6), 0.9)
    assert share.value == pytest.approx(1 - (AFTER.sum() + 16) / (BEFORE.sum() + 10))


@pytest.mark.parametrize(
    ("changed", "size", "is_t"), [(10, 30, True), (9, 30, False), (5, 5, True), (4, 4, False)]
)
def test_where_few_items_differ_the_next_could_differ_by_the_largest_amount(changed, size, is_t):
    gaps = np.append(AFTER - BEFORE, np.zeros(30))[:size] * (np.arange(size) < changed)
    found = amounts([10] * size, 10 + gaps).figures
    bounded = stats.difference(gaps, (-10 - gaps.max(), 10 + gaps.max())).difference
    assert limits(found.difference) == (t_interval(gaps) if is_t else (bounded.low, bounded.high))
    assert is_t or limits(found.relative) == (max(bounded.low / 10, -1), bounded.high / 10)


@pytest.mark.parametrize(
    ("name", "old", "new", "difference", "share"),
    [
        ("seconds", 1, 1.004, 0, 0),
        ("seconds", 1, 1.006, 0.006, 0.006),
        ("seconds", 0, 0.01, 0.01, 2),
        ("cost", 1, 1.004, 0.004, 0.004),
        ("cost", 0, 0, 0, 0),
        ("cost", 0, 1, 1, None),
        ("cost", 1, 0, -1, -1),
    ],
)
def test_a_few_milliseconds_are_no_difference_and_nothing_has_no_share(name, old, new, difference, share):
    found = amounts([old] * 6, [new] * 6, name).figures
    assert (found.difference.value, found.relative and found.relative.value) == pytest.approx(
        (difference, share)
    )
    assert (limits(found.baseline), limits(found.candidate)) == ((old, old), (new, new))
    assert (found.baseline.method, found.verdict == "worse") == ("constant", difference > 0)
    assert old or new or (limits(found.difference), found.p_value) == ((0, 0), 1)


def test_an_amount_is_never_below_zero_and_one_item_gives_no_interval():
    assert amounts([0, 9], [1, 1]).figures.baseline.low == 0
    found = amounts([1], [2])
    assert (found.figures.verdict, found.gain.difference, found.figures.baseline) == (
        "inconclusive",
        None,
        None,
    )


def test_a_failure_could_have_taken_as_much_or_as_little_as_any_reply():
    old, new = [2] * 6 + [None, 2], [3] * 5 + [9, 3, None]
    found = amounts(old, new)
    # The gaps seen add up to 12, and the other two lie between 3 - 9 and 3 - 2, and between 2 - 2 and 9 - 2.
    assert [each.value for each in found.figures.checks[0].intervals] == [(12 + 1 + 7) / 8, (12 - 6) / 8]
    assert [each.value for each in found.gain.checks[0].intervals] == [-20 / 8, -6 / 8]
    assert [each.value for each in found.relative_gain.checks[0].intervals] == pytest.approx(
        [-20 / 16, -6 / 23]
    )
    assert (found.figures.candidate.value, found.gain.checks[0].remedy.action) == (
        pytest.approx(27 / 7),
        "retry",
    )
    assert amounts(old, new, missing="drop").gain.checks[0].intervals == []
    scores = Amounts(Pairing(taking(old, new), Rule()), "seconds", 0.95, None)
    assert [scores.score(1, case).value for case in ("low", "high")] == [29 / 8, 36 / 8]


def test_in_a_run_that_could_stop_an_amount_is_tested_at_sizes_that_share_the_error_rate():
    old, new = np.tile(BEFORE, 5), np.tile(BEFORE + [1, -1, 2, -1] * 3, 5)
    pairing = Pairing(taking(old, new, sequential=True), Rule())
    found, gaps = (
        Amounts(pairing, "seconds", 0.95, None, 55).measured(("old", "new"), "worst").figures,
        (new - old)[:50],
    )
    assert (limits(found.difference), found.difference.level) == (t_interval(gaps, 0.975), 0.95)
    assert found.p_value == pytest.approx(2 * scipy_stats.ttest_1samp(gaps, 0).pvalue)


def test_a_run_that_cannot_stop_is_tested_once_on_all_its_items():
    found = amounts(np.tile(BEFORE, 5), np.tile(AFTER, 5)).figures.difference
    assert (limits(found), found.method) == (t_interval(np.tile(AFTER - BEFORE, 5)), "t")
    assert amounts([1] * 60, [1] * 60, sequential=True).figures.p_value == 1


def test_two_items_give_an_interval_and_no_share_falls_below_all_of_it():
    found = amounts([1, 1], [1, 3]).figures
    assert (found.difference.n, found.baseline.method, found.relative.low) == (2, "constant", -1)
    assert amounts(BEFORE, 0 * BEFORE).figures.relative.value == pytest.approx(-1)
    assert amounts(AFTER, BEFORE).figures.relative.method == "delta"


def test_a_sample_that_failed_counts_for_its_share_of_the_item():
    replies = [[{"output": "x", "seconds": 2}, None], [{"output": "x", "seconds": 6}] * 2]
    run = run_of("new", replies=replies, samples=2)
    found = Amounts(
        Pairing(RunPair(run_of("old", [1] * 3), run), Rule()), "seconds", 0.95, None
    ).pairs.candidate
    assert [found[name].tolist() for name in ("low", "high", "scored", "total")] == [
        [2, 6, 2],
        [4, 6, 6],
        [1, 2, 0],
        [2, 2, 1],
    ]


def with_parts(losses, size=40, failed=0, **options):
    """The candidate wins on the primary, and loses so many items on each further measure."""
    old = [{"value": 0, "parts": dict.fromkeys(losses, 1)}] * size
    new = [
        {"value": 1, "parts": {name: n >= lost for name, lost in losses.items()}}
        for n in range(size - failed)
    ]
    return graded(old, new + [None] * failed, **options)


@pytest.mark.parametrize(
    ("losses", "rule", "verdict", "guard", "caveats"),
    [
        ({"a": 5}, {}, "worse", None, ["measure"]),
        ({"a": 5}, {"guards": {"a": None}}, "worse", "broken", []),
        ({"a": 5, "b": 0, "c": 0}, {"guards": {"a": None}}, "inconclusive", "holds", []),
        ({"a": 0}, {"guards": {"a": 0.2}}, "equivalent", "holds", []),
        ({"a": 0}, {"margin": 0.2}, "inconclusive", None, []),
    ],
)
def test_a_further_measure_allows_for_the_others_and_has_only_its_guards_margin(
    losses, rule, verdict, guard, caveats
):
    found = compare(with_parts(losses), Rule(**rule), gate_on="better")
    own = found.measures["a"]
    assert (own.verdict, own.guard and own.guard.outcome, codes(found.reasons[1:])) == (
        verdict,
        guard,
        caveats,
    )
    assert (own.baseline.value, own.candidate.value) == (1, 1 - losses["a"] / 40)
    assert [(name, each.primary) for name, each in found.measures.items()] == [
        ("score", True),
        *((n, False) for n in losses),
    ]


def test_the_primary_keeps_its_verdict_among_several_measures():
    old, new = ([{"value": n >= lost, "parts": {"a": 1, "b": 1}} for n in range(40)] for lost in (0, 5))
    found = compare(graded(old, new), Rule())
    assert (found.measures["score"].verdict, codes(found.reasons)[:1]) == ("worse", ["significant"])
    assert "measure" not in codes(found.reasons)


@pytest.mark.parametrize(
    ("losses", "stopped", "expected"),
    [
        ({"a": 6}, None, "undecided"),
        ({"a": 4, "b": 0}, None, "holds"),
        ({"a": 0}, "budget", "undecided"),
        ({"a": 0}, None, "holds"),
    ],
)
def test_failures_leave_a_guard_open_if_its_loss_stands_out_or_the_budget_made_them(
    losses, stopped, expected
):
    runs = RunPair(
        run_of("old", [{"value": 0, "parts": dict.fromkeys(losses, 1)}] * 31 + [None] * 9),
        with_parts(losses, failed=9).candidate,
    )
    found = compare(runs, Rule(guards={"a": None}), activity=Activity(stopped=stopped))
    assert found.measures["a"].guard.outcome == expected


def test_labels_speak_of_the_primary_alone():
    labels = [
        Label(item=f"q{n}", rater="rater-1", run=run, value=run == "old")
        for n in range(50)
        for run in ("old", "new")
    ]
    found = compare(with_parts({"a": 0}, 50, labels=BoundLabels(labels)), Rule())
    assert [each.difference.value for each in found.measures.values()] == pytest.approx([-1, 0])


@pytest.mark.parametrize(
    ("margin", "after", "expected", "caveats"),
    [("25%", 0.24, "holds", []), ("15%", 0.24, "broken", []), (0.05, 0.24, "holds", []), (0.03, 0.24, "broken", []),
     (0.25, 0.24, "holds", ["wide_guard"]), (1, 0.24, "holds", []), (None, 0.24, "broken", []),
     (None, 0.1, "holds", [])],
)  # fmt: skip
def test_a_guard_on_cost_minds_only_a_rise(margin, after, expected, caveats):
    found = compare(taking([0.2] * 12, [after] * 12, "cost"), Rule(guards={"cost": margin}), gate_on="better")
    assert (found.measures["cost"].guard.outcome, codes(found.reasons[1:])) == (expected, caveats)


def test_a_share_is_no_margin_for_an_equivalence():
    runs = taking([0.2] * 12, [0.19, 0.21] * 6, "cost")
    found = [compare(runs, Rule(guards={"cost": margin})).measures["cost"].verdict for margin in ("1%", 0.01)]
    assert found == ["inconclusive", "equivalent"]


def test_of_the_amounts_only_a_known_cost_is_shown_unasked():
    assert list(compare(taking([1, 1], [1, 1], "cost"), Rule()).measures) == ["score", "cost"]
    assert list(compare(taking([1, 1], [1, 1]), Rule()).measures) == ["score"]
    half = RunPair(taking([1, 1], [1, 1], "cost").baseline, run_of("new"))
    assert list(compare(half, Rule()).measures) == ["score"]


@pytest.mark.parametrize(("other", "caveats"), [("one", []), ("another", ["graders"])])
def test_a_measure_that_the_runs_graded_differently_is_a_caveat(other, caveats):
    runs = [
        run_of(name, measures={"m": Measure(grader=Source(name=by))})
        for name, by in (("old", "one"), ("new", other))
    ]
    assert [code for code in codes(compare(RunPair(*runs), Rule()).reasons) if code == "graders"] == caveats


def test_an_amount_with_a_condition_is_measured_and_only_shared_measures_are():
    runs = graded([{"value": 1, "parts": {"a": 1}}] * 2, [{"value": 1, "parts": {"b": 1}}] * 2)
    found = compare(runs, Rule(guards={"seconds": None}, at_least={"characters": 1})).measures
    assert (list(found), found["characters"].floor.outcome) == (["score", "seconds", "characters"], "holds")
    assert found["seconds"].guard.outcome == "undecided"


def test_a_further_measure_shares_the_error_rate_and_the_judge_but_not_the_margin(monkeypatch):
    seen, wanted = [], []
    monkeypatch.setattr(
        "harness.analysis.compare.findings.CHECKS", [lambda given: seen.append(given.setting)]
    )
    compare(with_parts({"a": 0}, 2), Rule(margin=0.1, metric="pass@1"), wanted=wanted)
    assert [(each.among, each.rule.margin, each.rule.metric) for each in seen] == [
        (1, 0.1, "pass@1"),
        (2, None, "mean"),
    ]
    assert seen[1].wanted is wanted


@pytest.mark.parametrize(
    ("lost", "size", "words"), [(5, 40, "3 measures"), (0, 40, "its guard"), (20, 40, "-50.0")]
)
def test_a_further_measures_sentence_agrees_with_its_verdict(lost, size, words):
    found = compare(with_parts({"a": lost, "b": 0}, size), Rule(guards={"a": 0.2})).measures["a"]
    assert words in found.message


def test_a_margin_is_wide_only_on_an_amount_and_beside_the_baselines():
    rated = compare(with_parts({"a": 0}, 2), Rule(guards={"score": 0.5}), gate_on="better")
    cheaper = compare(taking([0.3] * 6, [0.1] * 6, "cost"), Rule(guards={"cost": 0.2}), gate_on="better")
    assert "wide_guard" not in codes(rated.reasons + cheaper.reasons)
