"""A list of items, each with its replies in brief."""

import shlex

from harness.analysis.filters import ItemFilter
from harness.analysis.units import count
from harness.render.blocks import Block, Facts, Headline, Paragraph, one_line
from harness.render.present.base import present
from harness.render.rows import grade, label_text, said, stand_in
from harness.workflows.lists.result import ItemList, ListedItem

_BRIEF = 160


@present.register
def _(result: ItemList) -> list[Block]:
    wanted = result.filter
    conditions = "; ".join(
        value if name == "only" else f"{name} {value}" for name, value in wanted.conditions()
    )
    tally = ", ".join(
        f"{size:,} {tag}" for tag, size in result.counts.items() if size and tag not in ("all", "differ")
    )
    blocks: list[Block] = [
        Headline(f"{result.found:,} of {count(result.total, 'item')}", conditions or "all"),
        Paragraph(f"{result.about} {f'By tag: {tally}.' if tally else ''}".strip(), quiet=True),
        *map(_facts, result.items),
    ]
    if (hidden := result.found - len(result.items)) > 0:
        command = shlex.join(["harness", "export", result.source, *wanted.flags(), "--out", "items.csv"])
        blocks.append(Paragraph(f"And {hidden:,} more. To write them all:", command=command))
    if result.items:
        id, chosen = result.items[0].item.id, ItemFilter(judge=wanted.judge, pair=wanted.pair)
        words = ["harness", "show", result.source, *chosen.flags(), *["--"] * id.startswith("-"), id]
        blocks.append(Paragraph("To read one in full:", command=shlex.join(words)))
    return blocks


def _facts(row: ListedItem) -> Facts:
    rows = [("item", " · ".join([row.item.id, *row.tags])), ("asked", _brief(row.item.question))]
    rows += [("target", _brief(target)) for target in row.item.targets[:1]]
    for role, each in zip(
        ["baseline", "candidate"] if row.answers[1:] else ["reply"], row.answers, strict=False
    ):
        caption = ": ".join(filter(None, [each.name, grade(each, row.kind)]))
        rows.append((role, f"{caption} | {_brief(stand_in(each) or said(each))}"))
    rows += [("label", _brief(label_text(label, row))) for label in row.labels]
    return Facts([(name, text) for name, text in [*rows, ("", row.remark)] if text])


def _brief(text: str) -> str:
    line = one_line(text[: 2 * _BRIEF])
    return line if len(line) <= _BRIEF else line[:_BRIEF] + "…"
