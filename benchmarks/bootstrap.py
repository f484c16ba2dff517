"""Time the bootstrap of 20,000 pass/fail scores against scipy.stats.bootstrap, at 10,000 resamples each."""

import time
import timeit

import numpy as np
from scipy import stats as scipy_stats

from harness import stats


def main():
    scores = (np.random.default_rng(0).random(20_000) < 0.8).astype(float)
    ours = stats.bootstrap(scores)
    our_time = min(timeit.repeat(lambda: stats.bootstrap(scores), timer=time.process_time, number=1))
    start = time.process_time()
    theirs = scipy_stats.bootstrap((scores,), np.mean, n_resamples=10_000, batch=50, method="percentile")
    their_time = time.process_time() - start
    low, high = theirs.confidence_interval
    print(f"harness  [{ours.low:.4f}, {ours.high:.4f}]  {our_time * 1000:.1f} ms of CPU")
    print(f"scipy    [{low:.4f}, {high:.4f}]  {their_time * 1000:.1f} ms of CPU")
    print(f"{their_time / our_time:.0f}x faster")


if __name__ == "__main__":
    main()
