"""`--metric macro-f1`, against scikit-learn."""

import random

import pytest
from sklearn.metrics import f1_score

import harness
from tests.support.cli import harness_json, refusal, table

CLASSES = ["positive", "negative", "neutral"]


def drawn(size=120, right=0.6, seed=0, classes=CLASSES):
    rng, truth = random.Random(seed), random.Random(0).choices(classes, [8, 3, 1], k=size)
    return truth, [label if rng.random() < right else rng.choice(classes) for label in truth]


def task(truth, **fields):
    return harness.Task(items=[{"id": n, "input": str(n), "target": t} | fields for n, t in enumerate(truth)])


def replying(replies):
    def model(prompt):
        if (reply := replies[int(prompt.split()[0])]) is None:
            raise ValueError("no reply")
        return reply

    return model


def f1(*arguments, **named):
    return harness.run(*arguments, metric="macro-f1", retries=0, **named).runs[0].metrics["macro-f1"].value


@pytest.mark.parametrize(("classes", "written"), [(CLASSES, str.title), (["0", "1", "2"], "{}.0".format)])
def test_it_equals_scikit_learns(classes, written):
    truth, said = drawn(classes=classes)
    assert f1(task(truth), replying(list(map(written, said)))) == pytest.approx(
        f1_score(truth, said, average="macro")
    )


def test_a_reply_that_names_no_class_is_only_a_miss():
    truth, said = drawn()
    said[:15] = [f"unsure{n}" for n in range(15)]
    assert f1(task(truth), replying(said)) == pytest.approx(
        f1_score(truth, said, labels=CLASSES, average="macro")
    )


@pytest.mark.parametrize("shuffle", [None, 3])
def test_a_class_is_an_options_text_even_if_it_is_never_the_target(shuffle):
    truth, said = drawn()
    said[:3] = ["mixed"] * 3

    def by_letter(item):
        return "ABCD"[item.choices.index(said[int(item.id)])]

    found = f1(task(truth, choices=[*CLASSES, "mixed"]), by_letter, shuffle=shuffle)
    assert found == pytest.approx(f1_score(truth, said, average="macro"))


def test_where_every_question_has_options_of_its_own_the_classes_are_the_letters():
    truth, said = drawn(classes=list("ABC"))
    items = [
        {"input": str(n), "target": t, "choices": [f"{w} {n}" for w in "xyz"]} for n, t in enumerate(truth)
    ]
    assert f1(harness.Task(items=items), replying(said)) == pytest.approx(
        f1_score(truth, said, average="macro")
    )


@pytest.mark.slow
def test_several_samples_are_pooled():
    (truth, first), (_, second) = drawn(), drawn(seed=1)
    found = f1(task(truth), lambda prompt, sample: (first, second)[sample][int(prompt)], samples=2)
    assert found == pytest.approx(f1_score(truth * 2, first + second, average="macro"))


@pytest.mark.slow
def test_a_system_that_always_names_the_largest_class_is_worse_though_as_accurate():
    truth, said = drawn(300, right=0.5)
    files = [
        table(
            f"{name}.csv",
            (
                {"id": n, "target": t, "output": r, "score": int(r == t)}
                for n, (t, r) in enumerate(zip(truth, own, strict=True))
            ),
        )
        for name, own in (("fair", said), ("lazy", ["positive"] * 300))
    ]
    assert harness_json("compare", *files)["verdict"] == "inconclusive"
    result = harness_json("compare", *files, "--metric", "macro-f1")
    expected = f1_score(truth, ["positive"] * 300, average="macro") - f1_score(truth, said, average="macro")
    assert (result["verdict"], result["difference"]["value"]) == ("worse", pytest.approx(expected))


@pytest.mark.slow
def test_a_failure_is_no_score_and_the_verdict_must_survive_it():
    truth, said = drawn(200)
    failing = [None if label == "neutral" or n < 40 else label for n, label in enumerate(truth)]
    result = harness.run(
        task(truth), [replying(said), replying(failing)], metric="macro-f1", retries=0
    ).comparison
    assert result.candidate.score.value == 1
    assert result.failures.optimistic.value == pytest.approx(1 - f1_score(truth, said, average="macro"))
    assert (result.verdict, result.reasons[0].code) == ("withheld", "failures")


@pytest.mark.slow
def test_the_verdict_must_hold_with_doubtful_scores_all_right():
    def unsure(item, output):
        return harness.Grade(output == item.target, output, doubtful=output == "?")

    truth, _ = drawn(400)
    vague = ["?" if label == "neutral" else label for label in truth]
    result = harness.run(
        task(truth), [replying(vague), replying(truth)], metric="macro-f1", scorer=unsure
    ).comparison
    assert result.difference.value == pytest.approx(1 / 3)
    assert (result.verdict, result.reasons[0].code) == ("withheld", "wording")


def test_scores_without_replies_are_refused():
    files = [table(f"{n}.csv", [{"id": 1, "target": "x", "score": n}]) for n in (0, 1)]
    assert '"output"' in refusal("compare", *files, "--metric", "macro-f1")
