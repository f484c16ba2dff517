"""Labelling: the blind queue, preferences given while browsing, and the verdict that follows."""

import json
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, StringConstraints

from harness.analysis.compare.result import FEWEST_LABELS, LABELS_NEEDED
from harness.records import Label
from harness.render.html import pieces
from harness.viewer.images import images
from harness.viewer.library import NotFound
from harness.viewer.pages import OpenLibrary, page
from harness.workflows.corrections import settle
from harness.workflows.labelling import Card, Choice, Queue, default_rater

router = APIRouter(prefix="/entries/{id}")

_SHARES = {"baseline": 0.0, "tie": 0.5, "candidate": 1.0}


class Signed(BaseModel):
    rater: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class PostedLabel(Signed):
    item: str
    choice: Choice


class Preference(Signed):
    winner: Literal["baseline", "tie", "candidate"]


@router.get("/label")
def label_page(request: Request, library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    # Only the id goes to the template: the rest of an entry names the systems and the judge's pick.
    needed = library.queue(entry).needed
    return page(
        request, "label.html", id=entry.id, needed=needed, fewest=LABELS_NEEDED, rater=default_rater()
    )


@router.get("/label/card")
def next_card(library: OpenLibrary, id: str) -> Response:
    queue = library.queue(library.entry(id))
    return _state(queue, queue.next())


@router.post("/label/answer")
def answer(library: OpenLibrary, id: str, given: PostedLabel) -> Response:
    queue = library.queue(library.entry(id))
    queue.keep([queue.label(given.item, given.choice, given.rater)])
    return _state(queue, queue.next())


@router.post("/label/undo")
def undo(library: OpenLibrary, id: str, given: Signed) -> Response:
    queue = library.queue(library.entry(id))
    last = queue.last(given.rater)
    item = last[0].item if last else None
    queue.take_back(last)
    return _state(queue, queue.next() if item is None else queue.card(item), undone=item is not None)


def _state(queue: Queue, card: Card | None, undone: bool = False) -> Response:
    shown = card and {
        "item": card.item.id,
        "question": pieces(card.item.question),
        "images": images(card.item.chat),
        "reference": pieces("\n".join(card.item.targets)),
        "left": pieces(card.left),
        "right": pieces(card.right),
    }
    done = len(queue.labelled())
    state = {
        "card": shown,
        "done": done,
        "undone": undone,
        "settled": done >= FEWEST_LABELS and queue.is_settled(),
    }
    # The standard encoder escapes to ASCII, so an id comes back as it went, whatever it holds.
    return Response(json.dumps(state), media_type="application/json")


@router.post("/settle")
def settle_verdict(library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    library.queue(entry)  # Refuses logs outside the folder.
    return RedirectResponse(f"/entries/{settle(entry.hash, logs=library.logs.root).entry}", 303)


@router.post("/items/{number}/label", status_code=204)
def prefer(library: OpenLibrary, id: str, number: int, given: Preference) -> None:
    entry = library.entry(id)
    ids = library.items(entry).ids
    if not 1 <= number <= len(ids):
        raise NotFound(f"There is no item number {number}.")
    label = Label(item=ids[number - 1], rater=given.rater, value=_SHARES[given.winner], random=False)
    library.queue(entry).keep([label])
