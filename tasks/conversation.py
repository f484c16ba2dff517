"""A bot must remember an order over three turns. Is a shorter memory no worse?  harness run conversation

Both bots are plain Python, so no key is needed. The gate refuses the second.
"""

import re

import harness


def bot(memory):
    def reply(messages):
        said = " ".join(turn["content"] for turn in messages[-memory:] if turn["role"] == "user")
        if "in all" not in messages[-1]["content"]:
            return "Noted."
        total = sum(map(int, re.findall(r"\d+", said)))
        return f"That makes {total} boxes."

    return reply


def conversation(n):
    first, more = 3 + n, 2 + n % 7
    second = f"Add {more} more." if n % 4 else f"Make that {first} plus {more}."
    opening = (
        f"I would like {first} boxes." if n % 4 else f"I would like some boxes, order {chr(65 + n // 4)}."
    )
    return {"turns": [opening, second, "How many is that in all?"], "target": first + more}


task = harness.Task(
    items=[conversation(n) for n in range(100)],
    systems={"whole history": bot(memory=100), "last two turns": bot(memory=3)},
    scorer="numeric",
    guards={"characters": "10%"},
    margin=0.05,
    gate="not-worse",
)
