"""Candidates that a pairwise judge set against one baseline, but never against each other."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.pairs import Pair, outcome
from harness.store.judgings import Judging
from harness.store.runs import Run


def graded_by_wins(
    run: Run, pairs: Sequence[Pair], judging: Judging | None, *, fill: bool, sequential: bool
) -> Run:
    """A run, in memory only, whose grade on each judged item is its share of wins against the baseline.

    Two of them compare like runs graded by a rubric judge, checks included. Without a judging, `run` is the
    baseline, which ties with itself. `fill` keeps the values that `--missing zero` gave to failed pairs.
    """
    own = (0.0, 1.0) if all(pair.kind == "pairwise" for pair in pairs) else run.header.bounds
    bounds = own and (min(own[0], 0.0), max(own[1], 1.0))
    changes = {"samples": None, "bounds": bounds, "sequential": sequential}
    graded = Run(run.header.model_copy(update=changes), run.path)

    def share(pair: Pair, index: int) -> float | None:
        if judging is None:
            return 0.5
        return pair.candidate.value if fill else outcome(judging.pairs.get((pair.id, index), {}))

    for pair in pairs:
        if (item := run.items.get(pair.id)) is None:
            continue
        if pair.kind == "pairwise":
            samples = (item.sample(index) for index in range(pair.candidate.total))
            shares = [s and replace(s, score=share(pair, index)) for index, s in enumerate(samples)]
            graded.items[pair.id] = replace(item, kind="rubric", samples=shares)
        else:
            graded.items[pair.id] = replace(item, samples=[item.sample(i) for i in range(run.expected(item))])
    # Items that an early stop never reached stay unasked, which is not a failure.
    graded.items |= {
        id: replace(item, samples=[]) for id, item in run.items.items() if id not in graded.items
    }
    return graded
