"""What the queue's page is sent. None of it names a system, or says what a judge or another rater chose."""

from markupsafe import Markup

from harness.analysis.agree.result import Agreement
from harness.analysis.agree.stored import stored_agreement
from harness.analysis.compare.result import FEWEST_LABELS
from harness.analysis.units import coefficient, count
from harness.render.blocks import visible
from harness.render.html import pieces
from harness.render.replies import reply_html
from harness.viewer.images import images
from harness.viewer.transcripts import answer_html, asked_html
from harness.workflows.labelling import Card, Queue


def card_state(card: Card) -> dict[str, object]:
    answers = [answer_html(sample, card.item, card.asked) for sample in card.samples]
    return {
        "item": card.item.id,
        "question": pieces(card.question),
        "images": images(card.asked),
        "reference": pieces("\n".join(card.item.targets)),
        "left": pieces(card.left),
        "right": pieces(card.right),
        "partial": card.is_partial,
        "html": {
            "question": asked_html(card.asked),
            "reference": Markup().join(map(reply_html, card.item.targets)),
            **dict(
                zip(("left", "right"), (each.strip() or reply_html("") for each in answers), strict=False)
            ),
        },
    }


def team_state(queue: Queue, rater: str | None) -> dict[str, object]:
    done, last = len(queue.labelled()), queue.last(rater) if rater else []
    return {
        "done": done,
        "needed": queue.needed,
        "yours": len(queue.labelled(rater)) if rater else 0,
        "last": last[0].item if last else None,
        "settled": done >= FEWEST_LABELS and queue.is_settled(),
        "overlap": queue.overlap,
        "split": f"{len(queue.shared):,} of the {count(queue.size, 'item')} for every rater, the rest for one each.",
        "agreement": _agreement(stored_agreement(queue.labels)),
    }


def _agreement(found: Agreement) -> list[str]:
    if not found.items:
        return ["No item has labels from two raters yet."]
    lead = f"{count(found.raters, 'rater')}, {count(found.items, 'shared item')}"
    lines = [] if found.criterion else [f"{lead}: {_figures(found)}"]
    parts = (each for each in found.criteria.values() if each.criterion and each.items)
    lines += [f"On {each.criterion}: {_figures(each)}" for each in parts]
    return [visible(line) for line in (*lines, found.notes.get("copies")) if line]


def _figures(found: Agreement) -> str:
    headline = coefficient(found.headline) if found.headline else "is not defined yet"
    return f"{found.raw.agreed:,} of {count(found.raw.total, 'pair')} of labels agree. {found.statistic} {headline}."
