"""How often twelve tries on the same labels make a judge trusted: python -m benchmarks.audit_tries [STUDIES]"""

import random
import sys

from tests.support.audits import balanced_cases, simulated_judge, trusted_among

# Each study's labels, its judges' accuracies, and whether they tend to miss the same cases. 0.8 is a kappa of 0.6.
STUDIES = {
    "twelve at the bar, 100 labels": (100, [0.8] * 12, False),
    "twelve at the bar, 300 labels": (300, [0.8] * 12, False),
    "twelve at the bar, shared mistakes, 200 labels": (200, [0.8] * 12, True),
    "two at the bar, 200 labels": (200, [0.8] * 2, False),
    "kappa 0.9 after two of 0.4, 100 labels": (100, [0.7, 0.7, 0.95], False),
    "kappa 0.9 after two of 0.4, 200 labels": (200, [0.7, 0.7, 0.95], False),
    "kappa 0.9 after eleven at the bar, 200 labels": (200, [0.8] * 11 + [0.95], False),
    "kappa 0.9 after eleven at the bar, 300 labels": (300, [0.8] * 11 + [0.95], False),
}


def main(studies: int) -> None:
    print(f"{'a best judge is trusted':50}  at once  in turn")
    for title, (labels, accuracies, is_shared) in STUDIES.items():
        rng, at_once, in_turn = random.Random(title), 0, 0
        best = {str(n) for n, accuracy in enumerate(accuracies) if accuracy == max(accuracies)}
        for _ in range(studies):
            cases = balanced_cases(labels, rng)
            difficulty = [rng.random() for _ in cases] if is_shared else None
            judges = [
                simulated_judge(str(n), cases, accuracy, rng, difficulty=difficulty)
                for n, accuracy in enumerate(accuracies)
            ]
            at_once += bool(best & trusted_among([judges]))
            in_turn += bool(best & trusted_among([[judge] for judge in judges]))
        print(f"{title:50}  {at_once / studies:7.1%}  {in_turn / studies:7.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
