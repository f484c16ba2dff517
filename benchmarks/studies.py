"""By simulation: false claims on leaderboards, false alarms in diagnoses, and the power of planned sizes.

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
    for field in (studies.equal_scores, studies.equal_but_wordy):
        ours, uncorrected = studies.false_claims(field, trials)
        print(f"{field.__name__}: false claims {ours:.1%}, uncorrected {uncorrected:.1%}", flush=True)
    for diagnosis in studies.DIAGNOSES:
        print(f"{diagnosis.__name__}: false alarms {studies.alarms(diagnosis, 10 * trials):.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
