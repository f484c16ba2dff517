"""Tables for audits, with planted truth."""

import random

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
