"""Whether a run scores higher on the items that a corpus holds."""

from collections.abc import Set

import numpy as np

from harness.analysis.compare.result import Rule
from harness.analysis.diagnose.observations import gap, observe
from harness.analysis.diagnose.result import CorpusRead, OverlapScores
from harness.store.runs import Run


def overlap_scores(run: Run, corpus: CorpusRead, sought: Set[str], rule: Rule) -> OverlapScores | None:
    """Items that were too short to look for are on neither side. None if there is nothing to compare."""
    graded = (s.on(None).score is not None for item in run.items.values() for s in item.samples if s)
    if not corpus.overlapping or not any(graded):
        return None
    ids, scores = observe(run, rule)
    found = {overlap.item for overlap in corpus.overlapping}
    overlapping = scores[np.array([id in found for id in ids])]
    rest = scores[np.array([id in sought and id not in found for id in ids])]
    test = gap(overlapping, rest, rule.level)
    return OverlapScores(
        overlapping=overlapping.mean(rule.level),
        rest=rest.mean(rule.level),
        gap=test.difference if test else None,
        p_value=test.p_value if test else None,
        failed=overlapping.failures + rest.failures,
    )
