import json

import pytest

import harness as api
from tests.support.cli import harness, harness_json, refusal, sums, table


def wording(name, score, size=100):
    return table(f"{name}.csv", ({"id": n, "input": f"{name} {n}", "score": score(n)} for n in range(size)))


def test_runs_with_different_wording_are_paired_by_id():
    test, live = wording("test", lambda n: int(n < 90)), wording("live", lambda n: int(n < 75), 102)
    result = harness_json("diagnose", "context", test, live)
    (variant,) = result["context"]["variants"]
    assert result["found"]
    assert (variant["difference"]["value"], variant["unmatched"]) == (pytest.approx(-0.15), 2)
    assert variant["p_adjusted"] == pytest.approx(1.0751e-4, rel=1e-3)  # Chi-squared of 15.
    assert harness_json("show", result["entry"]) == result


def test_changes_that_cancel_are_quiet_and_say_what_is_not_ruled_out():
    result = api.diagnose(
        "context", wording("a", lambda n: int(n < 80)), wording("b", lambda n: int(5 <= n < 85))
    )
    assert not result.found
    assert "not ruled out" in result.reasons[0].message


def test_one_run_is_paired_by_its_fields_whatever_the_order():
    passes = {"live": 30, "exam": 45, "chat": 44}
    rows = [
        {"id": f"{name}{n}", "score": int(n < passed), "style": name, "question_no": n}
        for name, passed in passes.items()
        for n in (range(50) if name == "exam" else reversed(range(50)))
    ]
    result = api.diagnose(
        "context", table("r.csv", rows), variant="Style", pair_by="question_no", reference="exam"
    )
    found = {v.name: (round(v.difference.value, 6), v.differs) for v in result.context.variants}
    assert found == {"live": (-0.3, True), "chat": (-0.02, False)}
    assert "--pair-by" in refusal("diagnose", "context", "r.csv", "--variant", "style")
    assert "no item in common" in refusal(
        "diagnose", "context", "r.csv", "--variant", "style", "--pair-by", "style"
    )


def test_a_wording_that_fails_calls_is_found_without_scoring_the_failures():
    result = api.diagnose("context", wording("a", lambda n: 1), wording("b", lambda n: "" if n < 20 else 1))
    (variant,) = result.context.variants
    assert (variant.failed, variant.difference.value, variant.differs) == (20, 0, False)
    assert [finding.code for finding in result.findings] == ["failures"]


def test_items_that_an_early_stop_spared_are_not_failures():
    runs = api.run(sums(200), ["mock:accuracy=0.3", "mock:accuracy=0.9"], stop_early=True).runs
    result = api.diagnose("context", *(run.id for run in runs))
    (variant,) = result.context.variants
    assert (variant.failed, variant.reference_failed, result.simulated) == (0, 0, True)
    assert "sequential" in [reason.code for reason in result.reasons]


def test_logs_and_json_mean_the_same_before_a_subcommand_as_after_it():
    flags, files = ("--logs", "kept", "--json"), [wording(name, lambda n: n % 2, 10) for name in "ab"]
    for group, rest in (("diagnose", ("context", *files)), ("ledger", ("verify",))):
        for arguments in ((*flags, *rest), (*rest, *flags), (*flags, *rest, "--json")):
            assert json.loads(harness(group, *arguments).stdout)
    assert len(harness_json("ledger", "--logs", "kept")["entries"]) == 3
