"""People's labels: the blind queue, its split among raters, and labels given while browsing."""

from harness.workflows.labelling.browsing import keep_browsed, labels_on, sample_of
from harness.workflows.labelling.cards import Card
from harness.workflows.labelling.notes import note_cells
from harness.workflows.labelling.queue import Choice, Queue
from harness.workflows.labelling.raters import QueuePart

__all__ = ["Card", "Choice", "Queue", "QueuePart", "keep_browsed", "labels_on", "note_cells", "sample_of"]
