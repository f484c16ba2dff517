"""A retrieval bot, and a version that knows synonyms:  harness run support_bot

Both are plain Python, so no key is needed. The judge is a simulation: put a model in place of "mock".
"""

from itertools import product

import harness

PRODUCTS = [
    f"{brand} {kind}"
    for brand, kind in product(
        ["Alder", "Birch", "Cedar", "Elm", "Hazel", "Larch", "Maple", "Rowan", "Willow", "Yew"],
        ["kettle", "lamp", "heater", "fan", "radio", "toaster", "blender", "scale", "clock", "iron"],
    )
]
PASSAGES = [
    passage
    for n, name in enumerate(PRODUCTS)
    for passage in (
        {"id": f"{n}-price", "text": f"The {name} costs {20 + 3 * n} euros."},
        {"id": f"{n}-cover", "text": f"The {name} has a warranty of {12 + n % 37} months."},
    )
]
SYNONYMS = {"guarantee": "warranty", "price": "costs"}


def words(text):
    return set(text.lower().replace("?", "").replace(".", "").split())


def answer(question, synonyms):
    wanted = {synonyms.get(word, word) for word in words(question)} - {"the", "a", "of"}
    found = sorted(PASSAGES, key=lambda passage: -len(wanted & words(passage["text"])))[:1]
    return harness.Reply(text=found[0]["text"], context=found)


def keywords(prompt):
    return answer(prompt, {})


def with_synonyms(prompt):
    return answer(prompt, SYNONYMS)


def questions():
    for n, name in enumerate(PRODUCTS):
        cover = "guarantee" if n % 3 == 0 else "warranty"
        yield f"What is the price of the {name}?", 20 + 3 * n, f"{n}-price"
        yield f"How long is the {cover} on the {name}?", 12 + n % 37, f"{n}-cover"


task = harness.Task(
    items=[
        {"input": question, "target": target, "metadata": {"relevant": [passage]}}
        for question, target, passage in questions()
    ],
    systems={"old": keywords, "new": with_synonyms},
    measures={"correct": "numeric", "faithful": "faithfulness:mock", "recall": "retrieval"},
    guards={"faithful": 0.03, "recall": 0.02, "characters": "20%"},
    at_least={"correct": 0.9},
    gate="better",
)
