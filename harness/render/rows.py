"""An item's answers in brief, for lists and for the examples in a report."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from harness.analysis.filters import ItemFilter
from harness.analysis.units import count
from harness.records import Kind, Label, Message
from harness.render.blocks import Block, Columns, Heading, Paragraph, Quote, Table, clip
from harness.render.present.trace import label_words
from harness.store.measures import BUILT_IN
from harness.workflows.lists.listing import Listing
from harness.workflows.lists.result import ListedItem, ListedReply

TAG_NAMES = {
    "differ": "won or lost",
    "flipped": "flipped on swap",
    "missing": "not yet asked",
    "split": "jury split",
    "disagreed": "against the labels",
    "disputed": "raters differ",
}
"""The tags that a page calls by another name than a filter does."""

_EXAMPLES = 6
_EXAMPLE_CHARACTERS = 1200
_PICKS = {0.0: "not preferred", 0.5: "tie", 1.0: "preferred"}


def grade(answer: ListedReply, kind: Kind) -> str:
    """As in "score 1, read as 42", or "3 of 4 right, sample 2 shown (score 0)"."""
    value, sample, parts = answer.value, answer.sample, []
    if value is None:
        failure = f" ({clip(answer.error, 200)})" if answer.error else ""
        parts += [f"not graded{failure}"] * (kind != "pairwise" and sample is not None)
    elif kind == "pairwise":
        parts.append(_PICKS.get(value, f"preference {value:.2f}"))
    elif answer.samples > 1 and answer.measure not in BUILT_IN and set(answer.scores) in ({0}, {1}, {0, 1}):
        parts.append(f"{sum(answer.scores):,.0f} of {len(answer.scores):,} right")
    else:
        parts.append(f"{'mean ' * (answer.samples > 1)}{answer.measure} {value:.4g}")
    if answer.samples > 1 and sample:
        own = f" ({answer.measure} {answer.score:.4g})" if answer.score is not None else ""
        parts.append(f"sample {sample.sample} shown{own}")
    if kind != "rule" and sample and sample.output is not None:
        parts.append(count(len(sample.output), "character"))
    if answer.extracted:
        parts.append(f"read as {clip(answer.extracted, 40)}")
    return ", ".join(parts)


def label_text(label: Label, row: ListedItem) -> str:
    """As in "rater-1: fail on tone. Too curt"."""
    said = label_words(label, [(each.run, each.name) for each in row.answers])
    return f"{label.rater}: {said}" + (f". {label.note}" if label.note else "")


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
    groups = {
        tag: listing.find(ItemFilter(only=tag)) for tag in listing.counts(ItemFilter()) if tag != "differ"
    }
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
        f"Of {count(len(listing.members), 'item')}: {tally}. Below are {choice}, which are no random draw. "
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


def _scores(listing: Listing, rows: Sequence[ListedItem]) -> Table:
    cells = [
        [clip(row.item.id, 60), clip(row.item.question, 200), *(grade(a, row.kind) for a in row.answers)]
        for row in rows
    ]
    return Table(["item", "question", *listing.sides[0].names], cells)


def _reply(answer: ListedReply, kind: Kind) -> Block:
    text = stand_in(answer) or said(answer)
    return Quote(f"{answer.name}: {grade(answer, kind)}".removesuffix(": "), clip(text, _EXAMPLE_CHARACTERS))
