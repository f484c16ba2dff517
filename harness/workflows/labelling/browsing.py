"""Labels as a reader of traces meets them: all that some replies have, and one more for an item of their choice."""

from collections.abc import Sequence

from harness.errors import InputError
from harness.records import Label
from harness.store.binding import LabelFinder
from harness.store.criteria import with_scale
from harness.store.draws import reply_pairs
from harness.store.folder import Logs
from harness.store.labels import Labels
from harness.store.runs import Run
from harness.store.summaries import hex_of


def labels_on(logs: Logs, runs: Sequence[Run], given: Sequence[Labels] = ()) -> list[Label]:
    """Each rater's current labels on the replies of one run, or of a baseline and a candidate, oldest first.

    They are in these runs' terms. One with a `measure` grades that criterion, and never the reply as a whole.
    `given` are files that came with a command, as `RunPair.given_labels` holds them.
    """
    found = LabelFinder(logs, runs, given).find()
    return sorted([*found.labels, *found.criteria, *found.borrowed], key=lambda label: label.created)


def sample_of(label: Label, runs: Sequence[Run]) -> int | None:
    """The first sample with the replies that a label was made for. None if it is for the item as a whole."""
    labelled = [run for run in runs if label.run in (None, run.id)]
    return next((n for n, replies in reply_pairs(labelled, label.item) if replies == label.replies), None)


def keep_browsed(logs: Logs, runs: Sequence[Run], label: Label, sample: int | None = None) -> None:
    """Store a label on an item that its rater chose, so that it never corrects an estimate.

    It is for that sample's replies, by default the first. A label without a value takes the earlier one back.
    """
    labelled = [run for run in runs if label.run in (None, run.id)]
    if len(labelled) != (1 if label.run else 2):
        raise InputError("A preference needs two runs, and a grade one of the runs shown. Reload the page.")
    label = with_scale(label, labelled)
    pairs = dict(reply_pairs(labelled, label.item))
    if (replies := pairs.get(min(pairs, default=0) if sample is None else sample)) is None:
        raise InputError(f'Item "{label.item}" has no such reply to label. Choose another.')
    question = hex_of(labelled[0].items[label.item].with_choices)
    shown = {"question": question, "replies": replies, "shown_first": None if label.run else "baseline"}
    logs.prepare()
    logs.labels(*(run.id for run in labelled)).add(
        [label.model_copy(update={"random": False, **shown})],
        lambda: labels_on(logs, labelled),
    )
