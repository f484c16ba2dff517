"""Changes in a history, and the cheapest system of a sweep, when the truth is known: python -m benchmarks.history"""

import numpy as np

from tests.support import histories as h


def flat() -> None:
    print("Flat series: items, runs, rate, marked, marked by testing each neighbour")
    cases = [(h.passes, 200, runs, 0.8) for runs in (2, 5, 20, 50)]
    cases += [(h.passes, 30, 20, 0.8), (h.passes, 100, 20, 0.99)]
    cases += [
        (shape, 200, 20, 0.8) for shape in (h.mostly_reused, h.rewritten, h.growing, h.clustered, h.grades)
    ]
    for shape, items, runs, rate in cases:
        rng = np.random.default_rng(0)
        tables = [shape(rng, [rate] * runs, items) for _ in range(1000)]
        marked = np.mean([bool(h.steps_in(table, shape)) for table in tables])
        naive = np.mean([h.neighbours_differ(table) for table in tables[:300]])
        print(f"  {shape.__name__:14} {items:4} {runs:3} {rate:5} {marked:6.1%} {naive:6.1%}", flush=True)
    rng = np.random.default_rng(0)
    marked = np.mean(
        [bool(h.series_of([h.passes(rng, [0.8] * 10) for _ in range(4)]).changes) for _ in range(300)]
    )
    print(f"  four measures, 10 runs, 300 series: {marked:.1%}")


def changed() -> None:
    print(
        "Real changes on 200 items: found; of those, placed exactly, within the range, with an extra mark, gradual"
    )
    cases = {
        "20 points, half way through 10": [0.8] * 5 + [0.6] * 5,
        "10 points, half way through 10": [0.8] * 5 + [0.7] * 5,
        "5 points, half way through 40": [0.8] * 20 + [0.75] * 20,
        "20 points, at the last of 20": [0.8] * 19 + [0.6],
        "10 points, at the last of 20": [0.8] * 19 + [0.7],
        "20 points for 2 of 20, then reverted": [0.8] * 9 + [0.6] * 2 + [0.8] * 9,
        "a drift of 15 points over 20": list(np.linspace(0.8, 0.65, 20)),
    }
    for name, rates in cases.items():
        rng, truth = np.random.default_rng(0), list(np.flatnonzero(np.diff(rates)) + 1)
        found = [steps for _ in range(500) if (steps := h.steps_in(h.passes(rng, rates)))]
        shares = [
            len(found) / 500,
            np.mean([set(truth) <= {step.window.at for step in steps} for steps in found]),
            np.mean(
                [all(any(s.earliest <= at <= s.latest for s in steps) for at in truth) for steps in found]
            ),
            np.mean([len(steps) > len(truth) for steps in found]),
            np.mean([any(step.gradual for step in steps) for steps in found]),
        ]
        print(f"  {name:38}", *(f"{share:6.1%}" for share in shares), flush=True)


def sweeps() -> None:
    print("Sweeps on 500 items, margin 5 points: a cheap system is named, with the margin and without")
    cases = {
        "2 cheap, 5 points worse": [0.8, 0.75, 0.75],
        "7 cheap, 5 points worse": [0.8] + [0.75] * 7,
        "2 cheap, as good": [0.8] * 3,
    }
    for name, rates in cases.items():
        rng, costs, shares = np.random.default_rng(0), [9] + [1] * (len(rates) - 1), []
        for margin, trials in ((0.05, 400), (None, 100)):
            boards = [h.sweep(rng, rates, costs, margin, 500) for _ in range(trials)]
            shares.append(np.mean([bool(board.cheapest and board.cheapest.cost == 1) for board in boards]))
        print(f"  {name:26}", *(f"{share:6.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    flat()
    changed()
    sweeps()
