"""What label_form.html needs to know of a trace."""

from harness.analysis.trace import Trace
from harness.store.summaries import hex_of


def form_data(trace: Trace) -> dict[str, object]:
    """`samples` holds the hashes of each sample's replies, where every run has one."""
    hashes = [{each.sample.sample: each.sample.reply_hash for each in run.samples} for run in trace.runs]
    found = {index: [hex_of(hash) for own in hashes if (hash := own.get(index))] for index in hashes[0]}
    is_pair = len(trace.runs) > 1
    return {
        "item": trace.item.id,
        "baseline": trace.runs[0].id if is_pair else None,
        "samples": {index: replies for index, replies in found.items() if len(replies) == len(hashes)},
        # A label from the queue was given blind, so it cannot be changed where the grades show.
        "labels": [
            label.model_dump(include={"rater", "measure", "value", "note", "replies"})
            for label in trace.labels
            if not label.random and (label.run is None) == is_pair
        ],
    }
