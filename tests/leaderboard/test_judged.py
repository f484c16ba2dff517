import numpy as np
import pytest

import harness as api
from harness.analysis.compare.result import Rule
from harness.analysis.leaderboard.standings import rank_runs
from harness.analysis.pairs import RunPair
from harness.workflows.context import Context
from harness.workflows.judging import recall
from harness.workflows.leaderboard import rank
from tests.support import studies
from tests.support.cli import essays, harness_json, refusal, table


def pairs(name, wins, size=100, **columns):
    """Answers of one length, of which the first `wins` beat the baseline's in both orders."""
    rows = (
        {"id": n, "input": f"Q{n}", "output_a": f"old {n}", "output_b": f"new {n}"}
        | dict.fromkeys(("a_first", "b_first"), "b" if n < wins else "a")
        | {key: value(n) for key, value in columns.items()}
        for n in range(size)
    )
    return "--pairs", table(f"{name}.csv", rows)


def rows(result):
    return {row["name"]: row for row in result["leaderboard"]}


def reasons(result, name):
    return {pair["reason"] for pair in result["pairs"] if name in (pair["baseline"], pair["candidate"])}


def test_candidates_are_ranked_with_their_baseline_though_one_lacks_an_item():
    result = harness_json("compare", *pairs("weak", 20, size=99), *pairs("strong", 80))
    assert [(name, row["rank"]) for name, row in rows(result).items()] == [
        ("strong", [1, 1]),
        ("baseline", [2, 2]),
        ("weak", [3, 3]),
    ]
    assert [row["win_rate"]["raw"]["value"] for row in rows(result).values()] == pytest.approx(
        [0.8, 0.5, 20 / 99]
    )
    assert [pair["difference"]["value"] for pair in result["pairs"]] == pytest.approx(
        [0.3, 60 / 99, 0.5 - 20 / 99]
    )


def test_files_with_different_baseline_answers_are_refused():
    other = pairs("b", 50, output_a=lambda n: "changed" if n == 7 else f"old {n}")
    assert 'item "7" differs between a and b' in refusal("compare", *pairs("a", 50), *other)


def test_a_judge_that_picks_by_position_ranks_nobody():
    slot = pairs("slot", 0, a_first=lambda n: "a", b_first=lambda n: "b")
    result = harness_json("compare", *slot, *pairs("strong", 90))
    assert reasons(result, "slot") == {"position"}
    assert rows(result)["slot"]["rank"] == [1, 3]


def test_labels_that_undo_a_lead_undo_it_on_the_leaderboard():
    liked = pairs("liked", 90, human=lambda n: "ab"[n % 2])
    result = harness_json("compare", *liked, *pairs("plain", 50))
    assert rows(result)["liked"]["win_rate"]["label_corrected"]["value"] == pytest.approx(0.5)
    assert rows(result)["liked"]["rank"] == [1, 3]


@pytest.mark.slow
def test_clusters_widen_the_length_controlled_rate():
    def width(size):
        files = (pairs(f"s{wins}", wins, cluster=lambda n: n // size) for wins in (30, 70))
        rate = rows(harness_json("compare", *sum(files, ())))["s70"]["win_rate"]["length_controlled"]
        return rate["high"] - rate["low"]

    assert width(10) > 2 * width(1)


def test_a_real_gain_survives_length_control():
    rng = np.random.default_rng(0)
    old = rng.integers(200, 400, 200)

    def system(name, merit):
        new = rng.integers(200, 400, 200)
        won = rng.random(200) < 1 / (1 + np.exp(-merit) * old / new)
        answers = {"output_a": lambda n: "x" * old[n], "output_b": lambda n: "x" * new[n]}
        return pairs(
            name, 0, 200, **answers, **dict.fromkeys(("a_first", "b_first"), lambda n: "ab"[int(won[n])])
        )

    result = harness_json("compare", *system("good", 1), *system("best", 3))
    assert [row["rank"] for row in result["leaderboard"]] == [[1, 1], [2, 2], [3, 3]]


MODELS = [f"mock:accuracy={accuracy},seed={seed}" for seed, accuracy in enumerate((0.5, 0.05, 0.95))]


def runs_on(task):
    result = api.run(task, MODELS, judge="mock")
    return [run.id for run in result.runs]


@pytest.mark.slow
def test_runs_are_ranked_by_the_judgments_already_made_or_by_a_new_judge():
    ids = runs_on(essays(60))
    for flags in ((), ("--judge", "mock:seed=1")):
        result = harness_json("compare", *ids, *flags)
        assert [row["run"] for row in result["leaderboard"]] == [ids[2], ids[0], ids[1]]
        assert result["simulated"]


@pytest.mark.slow
def test_a_rubric_judge_grades_each_system_once():
    graded = []

    def fresh(item, output):
        graded.append(output)
        return float(output.startswith("new"))

    files = [pairs(name, 0, size=30)[1] for name in ("a", "b")]
    result = api.compare(pairs=files, judge=fresh)
    assert [(row.name, row.score.value, row.rank) for row in result.leaderboard] == [
        ("a", 1, (1, 2)),
        ("b", 1, (1, 2)),
        ("baseline", 0, (3, 3)),
    ]
    assert len(graded) == 90


def test_runs_judged_by_different_judges_are_refused():
    ids = runs_on(essays(5))
    api.compare(ids[0], ids[2], judge="mock:seed=1")
    assert "not judged by the same judge" in refusal("compare", *ids)


@pytest.mark.slow
@pytest.mark.parametrize("kinds", [("numeric", "pairwise"), ("numeric", "pairwise", "rubric")])
def test_mixed_items_are_ranked_as_one_score(kinds):
    items = (
        {
            "id": f"{kind}{n}",
            "input": f"{kind} {n}?",
            "target": n if kind == "numeric" else "",
            "scorer": kind,
        }
        for kind in kinds
        for n in range(40)
    )
    ids = runs_on(table("mixed.csv", items))
    context = Context({})
    first, *rest = map(context.logs.find_run, ids)
    result = rank(context, [recall(context, RunPair(first, run)) for run in rest])
    assert [(row.run, row.rank) for row in result.leaderboard] == [
        (ids[2], (1, 1)),
        (ids[0], (2, 2)),
        (ids[1], (3, 3)),
    ]
    top, middle, _ = (row.score for row in result.leaderboard)
    assert top.n == 40 * len(kinds)
    assert result.pairs[0].difference.value == pytest.approx(top.value - middle.value)


def board(**truth):
    return rank_runs(studies.equal_but_wordy(np.random.default_rng(0), 4, 400, **truth), Rule())


def test_the_joint_fit_separates_a_far_worse_system_that_is_always_shorter():
    result = board(longest=0.3, merits=(0, 0, 0, -3))
    assert (result.leaderboard[-1].name, result.leaderboard[-1].extrapolated) == ("s3", True)
    assert result.leaderboard[-1].rank[0] > 1


@pytest.mark.parametrize("taste", studies.TASTES)
def test_no_form_of_a_taste_for_length_separates_equal_systems_of_far_different_lengths(taste):
    result = board(longest=5, taste=taste)
    assert min(pair.p_adjusted for pair in result.pairs) < 1e-6
    assert not any(pair.verdict in ("better", "worse") for pair in result.pairs)
    assert all(row.rank[0] == 1 for row in result.leaderboard if not row.apart)


def test_a_judge_never_seen_at_equal_length_separates_nobody():
    longer = [pairs(f"s{k}", 95, output_b=lambda n, k=k: "x" * (k + n % 7)) for k in (20, 30)]
    result = harness_json("compare", *sum(longer, ()))
    assert [(row["rank"], row["apart"]) for row in result["leaderboard"]] == [
        ([1, 2], None),
        ([1, 2], None),
        ([2, 3], "length"),
    ]
    assert not any(pair["verdict"] in ("better", "worse") for pair in result["pairs"])


def test_the_joint_fit_is_wider_for_runs_that_could_stop_early():
    def rate(sequential):
        entrants = studies.equal_but_wordy(np.random.default_rng(0), 3, 100)
        for run in (entrants[0].baseline, *(entrant.candidate for entrant in entrants)):
            run.header = run.header.model_copy(update={"sequential": sequential})
        standings = {row.name: row for row in rank_runs(entrants, Rule()).leaderboard}
        return standings["s1"].win_rate.length_controlled

    fixed, stopped = rate(False), rate(True)
    assert (stopped.value, stopped.level, stopped.method) == (fixed.value, 0.95, "sequential length control")
    assert stopped.high - stopped.low > 1.5 * (fixed.high - fixed.low)
