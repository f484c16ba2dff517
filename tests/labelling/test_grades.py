"""Labels for one run's replies, and where they count."""

from pathlib import Path

import pytest

import harness as api
from harness.errors import InputError
from harness.store.folder import Logs
from harness.workflows.corrections import settle
from harness.workflows.labelling import labels_on
from tests.support.rating import queue_of

TASK = api.Task(name="essays", items=[api.Item(id=f"q{n}", input=f"Topic {n}") for n in range(200)])


def writer(name, good):
    """Its reply is good on the first `good` of every ten items. Two systems' good replies are the same."""

    def answer(prompt):
        return "good" if int(prompt.split()[-1]) % 10 < good else f"poor, {name}"

    return api.System(name=name, model=answer)


@pytest.fixture
def verdict():
    """The old system is good on 80% and the new one on 30%, but the judge likes the new one's poor replies."""

    @api.judge
    def fooled(item, output):
        return {"overall": float(output != "poor, old"), "brevity": 1.0}

    return api.run(TASK, [writer("old", 8), writer("new", 3)], judge=fooled).comparison


def grade(run, raters, size, brevity=None):
    queue = queue_of(run)
    for rater in raters:
        cards = [queue.card(id) for id in queue.waiting(rater)[:size]]
        labels = [queue.label(c.item.id, "pass" if c.left == "good" else "fail", rater) for c in cards]
        if brevity is not None:
            labels += [queue.grade(card.item.id, brevity, rater, "brevity") for card in cards]
        queue.keep(labels)
    return queue


@pytest.mark.slow
def test_two_runs_labelled_by_other_raters_meet_on_the_same_items_and_correct_the_verdict(verdict):
    assert verdict.raw_difference.value == pytest.approx(0.2)
    old = grade(verdict.baseline.run, ["rater-1", "rater-2"], 35, brevity=0)
    new = grade(verdict.candidate.run, ["rater-3"], len(old.labelled()), brevity=1)
    assert old.labelled() == new.labelled() == queue_of(verdict.entry).labelled()
    corrected = settle(verdict.entry)
    assert (corrected.verdict, corrected.labels.random) == ("worse", 63)
    assert corrected.difference.low < -0.5 < corrected.difference.high
    truth = [(int(id[1:]) % 10 < 3) - (int(id[1:]) % 10 < 8) for id in old.labelled()]
    assert corrected.labels.alone.value == pytest.approx(sum(truth) / 63)


@pytest.mark.slow
def test_one_runs_labels_are_no_draw_from_another_that_sometimes_replies_the_same(verdict):
    old = grade(verdict.baseline.run, ["rater-1"], 200)
    new = queue_of(verdict.candidate.run)
    assert new.labelled() == queue_of(verdict.entry).labelled() == set()
    assert settle(verdict.entry).difference == verdict.difference
    shown = labels_on(old.logs, new.runs)
    assert [(label.value, label.random) for label in shown] == [(1, False)] * 60


@pytest.mark.slow
def test_a_criterions_labels_never_count_for_the_whole(verdict):
    for side, value in ((verdict.baseline, 1), (verdict.candidate, 0)):
        queue = queue_of(side.run)
        queue.keep([queue.grade(id, value, "rater-1", "brevity") for id in queue.waiting()[:60]])
        assert queue.labelled() == set()
    assert settle(verdict.entry).labels is None
    assert {label.measure for label in labels_on(queue.logs, queue.runs)} == {"brevity"}
    # Earlier releases, which know no criteria, read only the files that name two runs.
    assert list(Path("logs/labels").glob("*-*.jsonl")) == []
    with pytest.raises(InputError, match="brevity"):
        queue.grade("q0", 1, "rater-1", "brevety")


@pytest.mark.slow
def test_labels_follow_the_replies_to_another_grader_and_are_taken_back_from_there(verdict):
    old = grade(verdict.baseline.run, ["rater-1"], 10)
    before = set(Logs().run_paths())
    api.score(verdict.baseline.run, scorer=lambda item, output: 1)
    [regraded] = (queue_of(path.stem) for path in set(Logs().run_paths()) - before)
    assert regraded.labelled() == old.labelled()
    regraded.take_back(regraded.last("rater-1"))
    assert len(old.labelled()) == 9


@pytest.mark.slow
def test_pass_and_fail_leave_a_verdict_on_a_scale_without_ends_alone():
    @api.scorer(bounds=None)
    def points(item, output):
        return 100 * (output == "good")

    verdict = api.run(TASK, [writer("old", 3), writer("new", 8)], scorer=points).comparison
    for side in (verdict.baseline, verdict.candidate):
        grade(side.run, ["rater-1"], 60)
    assert settle(verdict.entry).difference == verdict.difference
