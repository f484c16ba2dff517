"""False claims on leaderboards of equal systems, and the power of planned sizes, by simulation.

Run it from the repository's root: python -m benchmarks.studies [TRIALS]
"""

import sys
from tempfile import TemporaryDirectory

import harness
from tests.support import studies


def main(trials):
    with TemporaryDirectory() as logs:
        for assumptions, draw in studies.PLANS:
            items = harness.plan(**assumptions, logs=logs).for_gap.items
            print(
                f"{assumptions}: {items} items, power {studies.power(draw, items, 20 * trials):.1%}",
                flush=True,
            )
    for field, count in ((studies.equal_scores, trials), (studies.equal_but_wordy, trials // 4)):
        ours, uncorrected = studies.false_claims(field, count)
        print(f"{field.__name__}: false claims {ours:.1%}, uncorrected {uncorrected:.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
