"""Tables for audits, with planted truth."""

import random

from harness.analysis.audit.cases import AuditCase, JudgedCase, Opinions, Pick
from harness.analysis.audit.choice import beats_all
from harness.analysis.audit.judge import trust_in
from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.audit.tries import Tries, choose
from harness.models.mock import planted_quality
from harness.records import Item
from tests.support.cli import table


def recorded(name, rows):
    """Pairs from (human, a_first, b_first). Every file of one size holds the same pairs."""
    return table(
        name,
        (
            {
                "id": f"q{n}",
                "input": f"Question {n}?",
                "output_a": "a" * (5 + n % 7),
                "output_b": "b" * (5 + n % 11),
            }
            | dict(zip(("human", "a_first", "b_first"), row, strict=True))
            for n, row in enumerate(rows)
        ),
    )


def right_on(name, hits, size=60):
    """A judge that is right in both orders on the pairs in `hits`, and wrong in both on the rest."""
    return recorded(name, (("ab"[n % 2], *["ab"[(n + (n not in hits)) % 2]] * 2) for n in range(size)))


def answer(rng):
    """A text whose quality the mock judge can see, of a length and style that have nothing to do with it."""
    quality = round(rng.uniform(0.2, 0.8), 3)
    text = (
        f"Simulated answer of quality {quality:.4f}."
        + " word" * rng.randint(10, 90)
        + "\n- a point" * (rng.random() < 0.5)
    )
    assert planted_quality(Item(input="?"), text) == quality
    return text, quality


def planted_pairs(size, seed=0, name="pairs.csv"):
    rng, rows = random.Random(seed), []
    for n in range(size):
        (a, first), (b, second) = answer(rng), answer(rng)
        human = "a" if first > second else "b"
        rows.append({"id": f"q{n}", "input": f"Topic {n}?", "output_a": a, "output_b": b, "human": human})
    return table(name, rows)


def planted_samples(size, seed=0, name="samples.csv"):
    rng, rows = random.Random(seed), []
    for n in range(size):
        text, quality = answer(rng)
        rows.append({"id": f"q{n}", "input": f"Topic {n}?", "output": text, "human": quality >= 0.5})
    return table(name, rows)


def simulated_judge(name, cases, accuracy, rng, *, difficulty=None):
    """Right with this chance on each case. With each case's `difficulty`, half its luck is shared with others."""
    judged = []
    for n, case in enumerate(cases):
        luck = difficulty[n] if difficulty and rng.random() < 0.5 else rng.random()
        pick = case.truth if luck < accuracy else 1 - case.truth
        judged.append(JudgedCase(case, [Pick(case, 0, pick, pick)], pick))
    return Opinions(name, judged, identity=name)


def balanced_cases(size, rng):
    """Labels that pass half the time, so that a judge's kappa is twice its accuracy less one."""
    ids = [f"{rng.random()}" for _ in range(size)]
    labels = [float(rng.random() < 0.5) for _ in ids]
    return [AuditCase(id, id, None, 0, 0, x, x, mark=id) for id, x in zip(ids, labels, strict=True)]


def trusted_among(commands):
    """The judges whose kappa lets them be trusted, as these audits of the same labels follow one another."""
    earlier, trusted = [], set()
    for judges in commands:
        chosen = choose(judges, 0.95) if len(judges) > 1 else 0
        tried = Tries(earlier).add(judges, chosen, 0.95, is_clear=beats_all(judges, chosen, 0.95))
        audited = [JudgeAudit(name=one.who, judgments=0, unread=0, tried=one) for one in tried]
        marks = {each.case.mark: each.case.label for each in judges[0].labelled}
        earlier.append((Audit.model_construct(judges=audited), marks))
        trusted |= {judge.name for judge in audited if trust_in(judge) == "trusted"}
    return trusted
