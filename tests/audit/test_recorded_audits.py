"""An audit's cases, read back from the ledger."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

import harness
from harness.analysis.audit.cases import pick_name
from harness.errors import InputError
from harness.store.folder import Logs
from harness.workflows.auditing.recorded import recorded_audit
from tests.support.audits import planted_samples, right_on
from tests.support.cli import essays, table


def read_back(result):
    return recorded_audit(Logs(), Logs().ledger.find(result.entry))


def test_each_judge_of_pairs_has_its_own_mistakes():
    seen = read_back(harness.audit(right_on("one.csv", range(50)), right_on("two.csv", range(5, 60))))
    wrong = [{each.case.id for each in judge.judged_cases if each.is_disagreed} for judge in seen.judges]
    assert wrong == [{f"q{n}" for n in range(50, 60)}, {f"q{n}" for n in range(5)}]
    assert seen.judge("two") is seen.judge("2") is seen.judges[1]
    assert [each.winner for each in seen.judge("two").judging.judgments("q0", 0)] == ["candidate"] * 2
    with pytest.raises(InputError, match="three"):
        seen.judge("three")


def test_a_sample_leads_to_its_systems_run_and_each_judges_grade():
    rows = [
        {
            "id": n,
            "system": name,
            "input": f"Q{n}?",
            "output": f"{name} {n}",
            "human": 1,
            "judge": int(name == "x"),
        }
        for name in "xy"
        for n in range(10)
    ]
    seen = read_back(harness.audit(table("graded.csv", rows), judge="mock"))
    wrong = [each.case for each in seen.judge("judge").judged_cases if each.is_disagreed]
    assert [seen.runs[case.run].output(case.id, 0) for case in wrong] == [f"y {n}" for n in range(10)]
    assert [[run.grade("3", 0).value for run in judge.graded] for judge in seen.judges] == [[1, 0], [0.5] * 2]


def test_a_live_judge_of_samples_is_read_back_with_its_figures():
    result = harness.audit(planted_samples(40), judge="mock:noise=0.2")
    cells = Counter(
        (pick_name(each.case.truth, False), pick_name(each.pick, False))
        for each in read_back(result).judge().judged_cases
    )
    assert cells["fail", "pass"] == result.judges[0].classifier.false_positives > 0
    assert cells.total() == 40


@pytest.mark.parametrize("scorer", ["rubric", "pairwise"])
def test_a_verdicts_judge_is_read_back_when_it_is_also_given_live(scorer):
    verdict = harness.run(essays(12), ["mock:seed=1", "mock:seed=2"], scorer=scorer, judge="mock")
    seen = read_back(harness.audit(verdict, judge=["mock", "mock:noise=0.3"]))
    assert [run.id for run in seen.runs] == [run.id for run in verdict.runs]
    assert [len(judge.readable) for judge in seen.judges] == [24 if scorer == "rubric" else 12] * 2


def test_an_audit_of_the_first_release_is_read_back_until_its_evidence_is_gone():
    shutil.copytree(Path(__file__).parents[1] / "promises" / "format-1", "logs")
    [entry] = [entry for entry in Logs().ledger.entries() if entry.kind == "audit"]
    for judge, stored in zip(recorded_audit(Logs(), entry).judges, entry.result["judges"], strict=True):
        hits = [each.accuracy for each in judge.judged_cases if each.case.truth is not None]
        assert sum(hits) / len(hits) == pytest.approx(stored["accuracy"]["value"])
    for evidence in (entry.evidence[2], entry.evidence[0]):
        Path("logs", evidence.path).unlink()
        with pytest.raises(InputError, match=entry.id):
            recorded_audit(Logs(), entry)
