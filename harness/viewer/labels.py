"""Labelling: the blind queue of a verdict or a run, labels given on a trace, and the verdict that follows."""

import json
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field, StringConstraints

from harness.analysis.compare.result import LABELS_NEEDED
from harness.errors import HarnessError, InputError
from harness.records import SHARES, Label
from harness.viewer.addresses import Wanted
from harness.viewer.library import NotFound
from harness.viewer.pages import OpenLibrary, page
from harness.viewer.queue_state import card_state, team_state
from harness.workflows.corrections import settle
from harness.workflows.labelling import Choice, Queue, QueuePart, keep_browsed

router = APIRouter()


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Note = Annotated[str, StringConstraints(strip_whitespace=True, max_length=10_000)]
Share = Annotated[float, Field(ge=0, le=1)]


class CardRequest(BaseModel):
    """Who asks for a card. Without a name, the cards come in the order that all share."""

    rater: Name | None = None
    part: int = Field(default=1, ge=1)
    parts: int = Field(default=1, ge=1)


class RaterRequest(CardRequest):
    rater: Name


class QueueLabel(RaterRequest):
    item: str
    choice: Choice
    criteria: dict[str, Share] = {}
    note: Note = ""


class Undo(RaterRequest):
    item: str | None = None
    """The one that the page takes for the rater's last, so that a request sent twice takes back one label."""


class OverlapRequest(CardRequest):
    overlap: Share


class Preference(BaseModel):
    rater: Name
    winner: Literal["baseline", "tie", "candidate"]
    note: Note = ""


class Browsed(BaseModel):
    """A grade for a run's reply, or with `baseline` a preference between that run and this one."""

    rater: Name
    item: str
    sample: int = 0
    baseline: str | None = None
    measure: str | None = None
    value: Share | None
    note: Note = ""


def _queue(request: Request, library: OpenLibrary, id: str) -> Queue:
    return (
        library.run_queue(id) if request.url.path.startswith("/runs/") else library.queue(library.entry(id))
    )


OpenQueue = Annotated[Queue, Depends(_queue)]


@router.get("/entries/{id}/label")
@router.get("/runs/{id}/label")
def label_page(request: Request, library: OpenLibrary, queue: OpenQueue, id: str) -> Response:
    # Only the id goes to the template: the rest of an entry names the systems and the judge's pick.
    id = library.entry(id).id if queue.pair else id
    return page(
        request,
        "label.html",
        id=id,
        address=f"/entries/{id}" if queue.pair else f"/runs/{quote(id)}",
        is_pair=queue.pair is not None,
        criteria=queue.criteria,
        is_small=queue.size < LABELS_NEEDED,
        fewest=LABELS_NEEDED,
    )


@router.get("/entries/{id}/label/card")
@router.get("/runs/{id}/label/card")
def next_card(queue: OpenQueue, asked: Annotated[CardRequest, Query()]) -> Response:
    return _json(_state(queue, asked))


@router.post("/entries/{id}/label/answer")
@router.post("/runs/{id}/label/answer")
def answer(queue: OpenQueue, given: QueueLabel) -> Response:
    _part(given)  # Refuses a bad part before anything is stored.
    grades = [queue.grade(given.item, value, given.rater, name) for name, value in given.criteria.items()]
    queue.keep([*grades, queue.label(given.item, given.choice, given.rater, note=given.note)])
    return _saved(queue, given)


@router.post("/entries/{id}/label/undo")
@router.post("/runs/{id}/label/undo")
def undo(queue: OpenQueue, given: Undo) -> Response:
    _part(given)
    last = [label for label in queue.last(given.rater) if given.item in (None, label.item)]
    # If its card cannot be shown again, the label stays.
    again: dict[str, object] = {}
    if last:
        again = {"card": card_state(queue.card(last[0].item)), "undone": True, "note": last[0].note}
    queue.take_back(last)
    return _saved(queue, given, again)


@router.post("/entries/{id}/label/overlap")
@router.post("/runs/{id}/label/overlap")
def set_overlap(queue: OpenQueue, given: OverlapRequest) -> Response:
    _part(given)
    queue.set_overlap(given.overlap)
    return _saved(queue, given)


def _part(asked: CardRequest) -> QueuePart:
    if asked.part > asked.parts:
        raise InputError(
            f"There is no part {asked.part} of {asked.parts}. Choose one from 1 to {asked.parts}."
        )
    return QueuePart(asked.part, asked.parts)


def _state(queue: Queue, asked: CardRequest, again: dict[str, object] | None = None) -> dict[str, object]:
    card = None if again else queue.next(asked.rater, _part(asked))
    shown = again or {"card": card and card_state(card), "undone": False}
    return shown | team_state(queue, asked.rater)


def _saved(queue: Queue, asked: CardRequest, again: dict[str, object] | None = None) -> Response:
    """What was posted is stored by now, so a fault must not read as a refusal."""
    try:
        return _json(_state(queue, asked, again))
    except (HarnessError, OSError) as error:
        return _json({"problem": str(error)})


def _json(state: dict[str, object]) -> Response:
    # The standard encoder escapes to ASCII, so an id comes back as it went, whatever it holds.
    return Response(json.dumps(state), media_type="application/json")


@router.post("/entries/{id}/settle")
def settle_verdict(library: OpenLibrary, id: str) -> Response:
    entry = library.entry(id)
    library.queue(entry)  # Refuses logs outside the folder.
    return RedirectResponse(f"/entries/{settle(entry.hash, logs=library.logs.root).entry}", 303)


@router.post("/entries/{id}/items/{number}/label", status_code=204)
def prefer(library: OpenLibrary, id: str, number: int, wanted: Wanted, given: Preference) -> None:
    listing = library.items(library.entry(id)).listing(wanted)
    if not 1 <= number <= len(listing.members):
        raise NotFound(f"There is no item number {number}.")
    member = listing.member(number)
    label = Label(item=member.id, rater=given.rater, value=SHARES[given.winner], note=given.note or None)
    keep_browsed(library.logs, member.sides.runs, label)


@router.post("/runs/{id}/labels", status_code=204)
def label_on_trace(library: OpenLibrary, id: str, given: Browsed) -> None:
    runs = [library.run_queue(each).runs[0] for each in filter(None, [given.baseline, id])]
    label = Label(
        item=given.item,
        rater=given.rater,
        run=None if given.baseline else runs[0].id,
        measure=given.measure,
        value=given.value,
        note=given.note or None,
    )
    keep_browsed(library.logs, runs, label, given.sample)
