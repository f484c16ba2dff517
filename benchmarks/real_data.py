"""The verdict rule on public data that people have graded, beside a plain paired t test.

    python -m benchmarks.real_data [--data DIR] [alpacaeval2] [arena] [hanna] [summeval]

DIR defaults to $HARNESS_REFERENCE_DATA. Each comparison is written as tables, and put to `harness compare`.

A gap is clear when a t test on all of people's grades excludes zero. It is found when that winner is named. A winner
is on the wrong side when people's mean difference has the other sign, whether or not that gap is clear.
"""

import argparse
import csv
import gzip
import json
import os
import random
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from tests.support.cli import harness_json, table

WINNERS = {"better": 1, "worse": -1}
HANNA_JUDGES = ["ChatGPT", "Beluga-13B", "OrcaPlatypus", "Mistral-7B", "Llama-13B"]
ARENA_JUDGES = ["gpt-4-0125-preview", "claude-3-opus-20240229", "gpt-3.5-turbo"]


@dataclass(frozen=True)
class Case:
    """Two systems' recorded grades on the same items. Each side maps a judge to its grades."""

    sides: tuple[dict, dict]
    people: tuple[list, list]
    words: tuple[list, list] | None = None
    as_pairs: bool = False
    """The grades are shares of a win, and one judge's go into a table of pairs."""
    labelled: frozenset = field(default_factory=frozenset)
    flags: tuple = ()

    def with_labels(self, size, seed):
        return replace(self, labelled=frozenset(random.Random(seed).sample(range(len(self.people[0])), size)))

    def arguments(self):
        items = range(len(self.people[0]))
        if self.as_pairs:
            (shares,), picks = self.sides[1].values(), {0: "a", 0.5: "tie", 1: "b"}
            rows = (
                {"id": n, "input": f"Battle {n}", "output_a": "", "output_b": "", "preference": shares[n]}
                | {"human": picks[self.people[1][n]] if n in self.labelled else ""}
                for n in items
            )
            return ["--pairs", table("pairs.csv", rows)]
        return [
            table(f"{name}.csv", (self.row(side, n) for n in items))
            for side, name in enumerate(("baseline", "candidate"))
        ]

    def row(self, side, n):
        # Only the lengths are published, so a story stands in with that many words.
        text = {"output": f"{n:03}{side} " + "word " * (self.words[side][n] - 1)} if self.words else {}
        grades = {f"judge_{judge}": own[n] for judge, own in self.sides[side].items()}
        return {"id": n, **text, **grades, "human": self.people[side][n] if n in self.labelled else ""}


def by_t_test(differences):
    """The winner that a plain test names: 1, -1, or 0 for none."""
    varies = np.ptp(differences) > 0
    return (
        int(np.sign(np.mean(differences)))
        if not varies or stats.ttest_1samp(differences, 0).pvalue < 0.05
        else 0
    )


def compared(*arguments):
    with TemporaryDirectory() as logs:
        return harness_json("compare", *arguments, "--logs", logs)


def outcome(case):
    """People's side, whether their gap is clear, and the winners that we and a t test on the judges' mean name."""
    people = np.subtract(case.people[1], case.people[0])
    before, after = (np.mean(list(side.values()), axis=0) for side in case.sides)
    with TemporaryDirectory() as folder, chdir(folder):
        verdict = compared(*case.arguments(), *case.flags)["verdict"]
    side = int(np.sign(people.mean().round(9)))
    return side, bool(by_t_test(people)), WINNERS.get(verdict, 0), by_t_test(after - before)


@dataclass(frozen=True)
class Tally:
    clear: int
    found: int
    named: int
    wrong: int

    @classmethod
    def of(cls, outcomes, column):
        named = [(row[0], row[1], row[column]) for row in outcomes if row[column]]
        found = sum(clear and winner == side for side, clear, winner in named)
        return cls(
            sum(row[1] for row in outcomes), found, len(named), sum(w == -side for side, _, w in named)
        )

    def cells(self):
        return [f"{self.found / self.clear:.1%}", f"{self.wrong / max(self.named, 1):.1%}"]


def score(cases, each=map):
    """Ours, and the t test's."""
    outcomes = list(each(outcome, cases))
    return Tally.of(outcomes, 2), Tally.of(outcomes, 3)


def read_csv(path):
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def arena(data, judges):
    """A case for each pair of models."""
    battles = defaultdict(list)
    for row in read_csv(data / "arena" / "battles.csv.gz"):
        models = sorted([row["model_a"], row["model_b"]])
        picks = {key: row.get(row[key]) for key in ("human", *judges)}
        battles[*models].append(
            {key: 0.5 if pick is None else models.index(pick) for key, pick in picks.items()}
        )

    def sides(rows, key):
        return [1 - row[key] for row in rows], [row[key] for row in rows]

    return [
        Case(
            tuple({judge: sides(rows, judge)[side] for judge in judges} for side in (0, 1)),
            sides(rows, "human"),
            as_pairs=len(judges) == 1,
        )
        for rows in battles.values()
    ]


def matchups(grades, judges, flags=()):
    """A case for every two systems on each criterion, from {criterion: {system: {item: row}}}."""
    cases = []
    for systems in grades.values():
        for both in combinations(systems.values(), 2):
            rows = [[own[item] for item in sorted(both[0].keys() & both[1].keys())] for own in both]
            cases.append(
                Case(
                    tuple({judge: [row[judge] for row in own] for judge in judges} for own in rows),
                    tuple([row["human"] for row in own] for own in rows),
                    tuple([int(row["words"]) for row in own] for own in rows)
                    if "words" in rows[0][0]
                    else None,
                    flags=flags,
                )
            )
    return cases


def hanna(data, judges, flags=()):
    grades = defaultdict(lambda: defaultdict(dict))
    for row in read_csv(data / "hanna" / "ratings.csv.gz"):
        # A value below the scale is a reply that the authors could not read.
        numbers = {key: max(float(row[key]), 1) for key in ("words", "human", *judges)}
        grades[row["criterion"]][row["system"]][row["prompt"]] = numbers
    return matchups(grades, judges, flags)


def summeval(data, judges):
    people, models = (
        json.loads(
            gzip.decompress((data / "alt-test" / "summeval" / f"{name}_annotations.json.gz").read_bytes())
        )
        for name in ("human", "llm")
    )
    grades = defaultdict(lambda: defaultdict(dict))
    for id in next(iter(people.values())):
        article, system, aspect = id.split("__")
        row = {judge: models[judge][id] for judge in judges}
        grades[aspect][system][article] = row | {
            "human": float(np.mean([own[id] for own in people.values()]))
        }
    return matchups(grades, judges)


def labelled(cases, draws):
    return [case.with_labels(30, f"{n} {draw}") for n, case in enumerate(cases) for draw in range(draws)]


def every(read, data, judges, size, *flags):
    return [case for chosen in combinations(judges, size) for case in read(data, chosen, *flags)]


REPORT = ("--length", "report")
ROWS = {
    "arena": {
        "Arena, GPT-4": lambda data: arena(data, ARENA_JUDGES[:1]),
        "Arena, GPT-4, 30 labels": lambda data: labelled(arena(data, ARENA_JUDGES[:1]), 20),
        "Arena, each of three judges": lambda data: every(arena, data, ARENA_JUDGES, 1),
        "Arena, their jury": lambda data: arena(data, ARENA_JUDGES),
    },
    "hanna": {
        "HANNA, each of five judges": lambda data: every(hanna, data, HANNA_JUDGES, 1),
        "The same, `--length report`": lambda data: every(hanna, data, HANNA_JUDGES, 1, REPORT),
        "HANNA, each jury of three, `--length report`": lambda data: every(
            hanna, data, HANNA_JUDGES, 3, REPORT
        ),
        "HANNA, ChatGPT, `--length report`, 30 labels": lambda data: labelled(
            hanna(data, ["ChatGPT"], REPORT), 3
        ),
    },
    "summeval": {
        "SummEval, GPT-4o": lambda data: summeval(data, ["gpt-4o"]),
        "SummEval, GPT-4o, 30 labels": lambda data: labelled(summeval(data, ["gpt-4o"]), 1),
        "SummEval, jury of GPT-4o, Gemini Pro and Llama 3.1": lambda data: summeval(
            data, ["gpt-4o", "gemini_pro", "llama-31"]
        ),
    },
}


def stand_in(row, side):
    """A text with the published numbers of characters, headings, list items and bold spans."""
    marks = {"headings": "# h\n", "list_items": "- i\n", "bold": "**b** "}
    text = (
        "".join(mark * int(row[f"{name}_{side}"]) for name, mark in marks.items()) + f"{row['item']}{side} "
    )
    return text.ljust(int(row[f"characters_{side}"]), "x")


def alpacaeval(data):
    """Each model's verdict against GPT-4 Turbo, and the winner by a t test."""
    folder, models, found = data / "alpacaeval2", defaultdict(list), {}
    for path in sorted(folder.glob("*/annotations.json.gz")):
        preferences = [row["preference"] - 1.5 for row in json.loads(gzip.decompress(path.read_bytes()))]
        found[path.parent.name] = compared("--pairs", path), by_t_test(preferences)
    for row in read_csv(folder / "more_models.derived.csv.gz"):
        outputs = {f"output_{side}": stand_in(row, side) for side in "ab"}
        models[row["model"]].append({"input": row["item"], **outputs, "preference": float(row["preference"])})
    with TemporaryDirectory() as scratch:
        for name, rows in models.items():
            result = compared("--pairs", table(f"{scratch}/pairs.jsonl", rows))
            found[name] = result, by_t_test([row["preference"] - 0.5 for row in rows])
    return found


def alpacaeval_board(data, *flags):
    """Of the ten models whose replies are published, and their baseline."""
    files = sorted(data.glob("alpacaeval2/*/annotations.json.gz"))
    return compared(*(part for path in files for part in ("--pairs", path)), *flags)["leaderboard"]


def print_alpacaeval(data):
    found = alpacaeval(data)
    weak = {name: each for name, each in found.items() if each[0]["win_rate"]["raw"]["value"] < 0.2}
    worse, plain = (
        sum(r["verdict"] == "worse" for r, _ in weak.values()),
        sum(t == -1 for _, t in weak.values()),
    )
    print(f"AlpacaEval: of {len(weak)} models under 20%, {worse} are worse; by a t test, {plain}.")
    for name, (result, _) in found.items():
        if name not in weak or result["verdict"] != "worse":
            rate, code = result["win_rate"]["raw"]["value"], result["reasons"][0]["code"]
            print(f"  {name}: wins {rate:.1%}, {result['verdict']} ({code})")
    for flags in ((), ("--formatting", "report")):
        rows = alpacaeval_board(data, *flags)
        first = [row["name"] for row in rows if row["rank"][0] == 1 and not row["apart"]]
        apart = [f"{row['name']} ({row['apart']})" for row in rows if row["apart"]]
        print(
            f"  {' '.join(['Leaderboard', *flags])}: first may be {', '.join(first)}; set apart: {', '.join(apart)}"
        )


def main():
    names = ["alpacaeval2", *ROWS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("HARNESS_REFERENCE_DATA"))
    parser.add_argument("sets", nargs="*", metavar="|".join(names))
    given = parser.parse_args()
    if not (given.data and given.data.is_dir()) or set(given.sets) - set(names):
        parser.error(f"Give the folder of reference data as --data, and any of: {', '.join(names)}.")
    data, chosen = given.data.resolve(), given.sets or names
    if "alpacaeval2" in chosen:
        print_alpacaeval(data)
    print(
        "\n| Data | Clear gaps | Found | Wrong side | t test: found | t test: wrong side |\n"
        + "|---" * 6
        + "|"
    )
    with ProcessPoolExecutor() as pool:
        for title, cases in (row for name in chosen for row in ROWS.get(name, {}).items()):
            ours, plain = score(cases(data), pool.map)
            print(f"| {title} | {ours.clear:,} | {' | '.join(ours.cells() + plain.cells())} |", flush=True)


if __name__ == "__main__":
    main()
