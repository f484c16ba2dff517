"""An item's answers in brief, for lists and for the examples in a report."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from harness.analysis.units import count
from harness.records import Kind, Message
from harness.render.blocks import Block, Columns, Heading, Paragraph, Quote, Table, clip
from harness.workflows.listing import ListedReply, Listing, Row

_EXAMPLES = 6
_EXAMPLE_CHARACTERS = 1200
_PICKS = {0.0: "not preferred", 0.5: "tie", 1.0: "preferred"}


def grade(answer: ListedReply, kind: Kind) -> str:
    """As in "score 1, read as 42"."""
    value, parts = answer.cell.value, []
    if value is not None and kind == "pairwise":
        parts.append(_PICKS.get(value, f"preference {value:.2f}"))
    elif value is not None:
        parts.append(f"score {value:.4g}")
    if kind != "rule" and answer.sample and answer.sample.output is not None:
        parts.append(count(len(answer.sample.output), "character"))
    if answer.cell.total > 1:
        parts.append(f"first of {count(answer.cell.total, 'sample')} shown")
    elif answer.extracted:
        parts.append(f"read as {clip(answer.extracted, 40)}")
    return ", ".join(["not graded"] * (value is None and kind != "pairwise") + parts)


def stand_in(answer: ListedReply) -> str | None:
    """What to say in place of a reply that is not there."""
    sample = answer.sample
    if sample is None:
        return "No reply."
    if sample.status != "ok":
        return f"Failed ({sample.status}): {clip(sample.error or 'no reason was recorded', 300)}"
    return "Only a score was recorded." if sample.output is None else None


def said(answer: ListedReply) -> str:
    """A reply's text, or its tool calls if it has none."""
    sample = answer.sample
    calls = Message(role="assistant", content="", tool_calls=sample.tool_calls if sample else None)
    return (sample.output if sample else None) or calls.text


def examples(listing: Listing) -> Iterator[Block]:
    """The widest disagreements, each way in turn, so that the choice favours neither system."""
    groups = listing.groups
    turns = chain.from_iterable(zip_longest(groups.get("won", ()), groups.get("lost", ())))
    numbers = list(dict.fromkeys(islice(chain(filter(None, turns), groups["all"]), 2 * _EXAMPLES)))[
        :_EXAMPLES
    ]
    rows = [listing.row(number) for number in numbers]
    replied = any(said(answer) for row in rows for answer in row.answers)
    if not replied and not (groups.get("won") or groups.get("lost")):
        return
    yield Heading("Items")
    tally = ", ".join(f"{len(members):,} {name}" for name, members in groups.items() if name != "all")
    choice = "the widest disagreements each way" if "won" in groups else "the first ones"
    yield Paragraph(
        f"Of {count(len(listing.ids), 'item')}: {tally}. Below are {choice}, which are no random draw. "
        "To read them all:",
        command="harness view",
    )
    if not replied:
        yield _scores(listing, rows)
        return
    for row in rows:
        about = [
            f"Item {clip(row.item.id, 60)}",
            *row.tags,
            *(f"target {clip(t, 40)}" for t in row.item.targets[:1]),
        ]
        yield Quote(" · ".join(about), clip(row.item.question, _EXAMPLE_CHARACTERS))
        yield Columns([[_reply(answer, row.kind)] for answer in row.answers])


def _scores(listing: Listing, rows: Sequence[Row]) -> Table:
    cells = [
        [clip(row.item.id, 60), clip(row.item.question, 200), *(grade(a, row.kind) for a in row.answers)]
        for row in rows
    ]
    return Table(["item", "question", *listing.names], cells)


def _reply(answer: ListedReply, kind: Kind) -> Block:
    text = stand_in(answer) or said(answer)
    return Quote(f"{answer.name}: {grade(answer, kind)}".removesuffix(": "), clip(text, _EXAMPLE_CHARACTERS))
