"""Tables of pairs with planted lengths, formatting, picks and labels."""

from tests.support.cli import harness, harness_json, table


def reply(number, size=100, marks=0):
    """Unlike any other item's, with `size` characters and `marks` list items."""
    return ("- x\n" * marks + f"{number:04} ").ljust(size, "x")


def pairs_of(*groups, name="pairs.csv"):
    """Each group is (picks, the baseline's reply, the candidate's), and may end with its labels.

    Picks and labels have a letter for each pair: a, b, t for a tie, and a space for none. A reply is its size, or
    its size and marks, or a text.
    """
    words, rows = {"t": "tie", " ": ""}, []
    for picks, first, second, *labels in groups:
        for pick, label in zip(picks, "".join(labels).ljust(len(picks)), strict=True):
            number = len(rows)
            rows.append(
                {"id": f"p{number}", "input": f"Question {number}"}
                | {"output_a": _text(number, first), "output_b": _text(number, second)}
                | dict.fromkeys(["a_first", "b_first"], words.get(pick, pick))
                | {"human": words.get(label, label)}
            )
    return "--pairs", table(name, rows)


def _text(number, form):
    return form if isinstance(form, str) else reply(number, *form if isinstance(form, tuple) else [form])


def graded(name, **columns):
    """A table of recorded grades, by column."""
    size = max(map(len, columns.values()))
    return table(
        f"{name}.csv",
        (
            {"id": f"q{n}"} | {key: own[n] if n < len(own) else "" for key, own in columns.items()}
            for n in range(size)
        ),
    )


def compared(*arguments, status=0):
    return harness_json("compare", *arguments, status=status)


def outcome(result):
    return result["verdict"], result["reasons"][0]["code"]


def caveats(result):
    return {reason["code"]: reason["message"] for reason in result["reasons"][1:]}


def said(*arguments, status=0):
    return " ".join(harness(*arguments, status=status).stdout.split())
