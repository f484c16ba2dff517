"""Time Bradley-Terry with intervals against evalica's fit alone, on 100 systems and a million votes.

Needs `pip install evalica`. Both are given the same Python lists of names.
"""

import time
import timeit

import evalica
import numpy as np

from harness import stats

SYSTEMS, VOTES = 100, 1_000_000


def seconds(call):
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=3))


def main():
    rng = np.random.default_rng(0)
    strength, names = rng.normal(size=SYSTEMS), [f"system-{i}" for i in range(SYSTEMS)]
    left = rng.integers(SYSTEMS, size=VOTES)
    right = (left + rng.integers(1, SYSTEMS, size=VOTES)) % SYSTEMS
    won = rng.logistic(size=VOTES) < strength[left] - strength[right]
    outcomes = np.where(rng.random(VOTES) < 0.1, 0.5, won).tolist()
    first, second = [names[i] for i in left], [names[i] for i in right]
    items = rng.integers(10_000, size=VOTES).tolist()
    winner = {1: evalica.Winner.X, 0: evalica.Winner.Y, 0.5: evalica.Winner.Draw}
    winners = [winner[outcome] for outcome in outcomes]

    ours = stats.bradley_terry(first, second, outcomes).ratings
    theirs = np.log(evalica.bradley_terry(first, second, winners).scores)
    gap = max(abs(ours[name].value - (theirs[name] - theirs.mean())) for name in names)
    print(f"largest gap between the ratings: {gap:.1e} log odds")
    their_time = seconds(lambda: evalica.bradley_terry(first, second, winners))
    print(f"evalica, fit alone: {their_time * 1000:.0f} ms of CPU")
    for label, clusters in ("with intervals", None), ("with intervals clustered by item", items):
        our_time = seconds(lambda clusters=clusters: stats.bradley_terry(first, second, outcomes, clusters))
        print(f"harness, {label}: {our_time * 1000:.0f} ms, {our_time / their_time:.2f} of evalica's time")


if __name__ == "__main__":
    main()
