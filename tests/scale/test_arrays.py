"""What is worked out over whole columns equals the same rule applied to one item at a time."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from harness.analysis.cells import item_cells
from harness.analysis.compare.result import Rule
from harness.analysis.metrics import Metric, cell
from harness.analysis.pairs import Pairing, RunPair, flipped
from harness.analysis.spending import amount, amounts
from harness.errors import InputError
from harness.models.prices import Price
from harness.records import (
    Charge,
    Item,
    JudgingHeader,
    Judgment,
    Measure,
    Prompt,
    RunHeader,
    Sample,
    Score,
    Source,
    Usage,
    digest,
)
from harness.store.arrays import item_kinds, items_hash, status_counts
from harness.store.judgings import Judging
from harness.store.measures import BUILT_IN, MeasureKey
from harness.store.packed import Places, alike
from harness.store.runs import Run
from harness.store.summaries import KINDS, ItemSummaries, status
from harness.workflows.lists.members import Sides, marks_of_judgments, marks_of_sample, pair_members

IDS, INDICES = st.sampled_from("abcde"), st.sampled_from([0, 0, 0, 1, 2])
STATUSES = st.sampled_from(["ok", "ok", "ok", "error", "filtered"])
USAGES = st.none() | st.builds(Usage, input=st.integers(1, 3), output=st.integers(0, 2))
SAMPLES = st.builds(
    Sample,
    item=IDS,
    sample=INDICES,
    status=STATUSES,
    output=st.sampled_from([None, "", "yes", "a longer one"]),
    stop=st.sampled_from(["end", "end", "length"]),
    usage=USAGES,
    seconds=st.sampled_from([None, 0.5]),
    cost=st.sampled_from([None, 0.25]),
    charges=st.none()
    | st.lists(st.builds(Charge, model=st.sampled_from(["", "m"]), usage=USAGES), max_size=2),
)
SCORES = st.builds(
    Score,
    item=IDS,
    sample=INDICES,
    status=STATUSES,
    value=st.sampled_from([0, 1, 0, 1, 0.1, 0.7, None]),
    doubtful=st.sampled_from([None, None, True]),
    measure=st.sampled_from([None, None, "other"]),
    parts=st.sampled_from([None, None, {"part": 0.5}]),
)
JUDGMENTS = st.builds(
    Judgment,
    item=IDS,
    sample=INDICES,
    status=st.sampled_from(["ok", "ok", "ok", "unreadable"]),
    order=st.sampled_from(["baseline_first", "candidate_first"]),
    winner=st.sampled_from(["baseline", "candidate", "tie"]),
    value=st.sampled_from([None, None, 0.3]),
)


@st.composite
def runs(draw, kinds=("rule", "rule", "pairwise")):
    """With failures, gaps, retries and items in any order. `replies` has the last record of each sample."""
    header = RunHeader(
        id="r",
        task=Source(name="t"),
        system=Source(name="s", models=["m"]),
        samples=draw(st.sampled_from([None, 1, 2, 3])),
        measures={"other": Measure(grader=Source(name="other"))},
    )
    run, ids = Run(header), ["a", *draw(st.permutations("bcde"))[: draw(st.integers(0, 4))]]
    for id in ids:
        item = Item(id=id, input=id, cluster=draw(st.sampled_from([None, None, "x", "y"])))
        run.add(Prompt(item=item, kind=draw(st.sampled_from(kinds))))
    run.replies = {}
    for record in draw(st.lists(SAMPLES, min_size=3, max_size=12)) + draw(
        st.lists(SCORES | SAMPLES, max_size=25)
    ):
        if record.item in ids:
            run.add(record)
            if isinstance(record, Sample):
                run.replies[ids.index(record.item), record.sample] = record
    return run


def outcome_of(make):
    try:
        return make()
    except InputError as error:
        return str(error)


@pytest.mark.slow
@given(runs(), st.sampled_from(["mean", "mean", "pass@1", "pass@2", "pass^2"]), st.booleans())
def test_cells_statuses_and_kinds_are_those_of_each_item(run, metric, fill):
    metric = Metric.parse(metric)
    for key in (None, MeasureKey("other"), MeasureKey("score", "part")):
        rule = metric, (0, 1), fill, key
        expected = outcome_of(lambda: [cell(run, id, *rule) for id in run.items])  # noqa: B023
        assert outcome_of(lambda: list(item_cells(run, *rule))) == expected  # noqa: B023
        assert [(*KINDS, None)[code] for code in item_kinds(run, key)] == [
            run.kind(id, key) for id in run.items
        ]
    each = Counter(status(item, n) for item in run.items.values() for n in range(run.expected(item)))
    assert list(status_counts(run).items()) == list(each.items())


@pytest.mark.slow
@given(runs(), st.sampled_from(BUILT_IN), st.sampled_from([{}, {"m": Price(1e6, 2e6)}]))
def test_amounts_are_those_of_the_last_record_of_each_sample(run, measure, prices):
    replies = [reply for _, reply in sorted(run.replies.items())]
    expected = [amount(run, reply, measure, prices) if reply.status == "ok" else None for reply in replies]
    np.testing.assert_array_equal(amounts(run, measure, prices), np.array(expected, float))


@pytest.mark.slow
@given(runs(), runs(), st.lists(JUDGMENTS, max_size=30), st.sampled_from(["worst", "zero"]))
def test_pairs_and_their_marks_are_those_of_each_item(baseline, candidate, judgments, missing):
    judging = Judging(JudgingHeader(id="j", baseline="a", candidate="b", judge=Source(name="j")))
    for judgment in judgments:
        judging.add(judgment)
    pairing = Pairing(RunPair(baseline, candidate, judging), Rule(missing=missing))
    pairs = pairing.pairs()
    assert pairs.ids == list(dict.fromkeys([*baseline.items, *candidate.items]))
    marks = pair_members(pairs, Sides([baseline, candidate], "ab", judging)).marks
    for position, pair in enumerate(pairs):
        holders = [run.items[pair.id] for run in (baseline, candidate) if pair.id in run.items]
        assert pair.difference == pairing.difference(pair.id)
        assert pair.cluster == next(filter(None, (item.cluster for item in holders)), None)
        expected = Counter()
        for run in (baseline, candidate):
            for index in range(run.expected(run.items[pair.id]) if pair.id in run.items else 1):
                expected.update(marks_of_sample(run, None, pair.id, index))
        for orders in (judging.pairs.get((pair.id, n), {}) for n in range(pair.baseline.total)):
            expected.update([*marks_of_judgments(orders), *[("only", "flipped")] * flipped(orders)])
        of_samples = [mark for mark in marks if mark[0] == "cause" or mark[1] in ("doubtful", "flipped")]
        assert +Counter({mark: marks[mark][position] for mark in of_samples}) == expected


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 40))))
def test_samples_keep_their_rows_in_whatever_order_they_arrive(arrivals):
    places, rows = Places(), {}
    for arrival in arrivals:
        assert places.take(*arrival) == rows.setdefault(arrival, len(rows))
    assert [places.find(n // 50, n % 50) for n in range(350)] == [
        rows.get(divmod(n, 50), -1) for n in range(350)
    ]
    assert list(zip(*places.every(), strict=True)) == sorted((*key, row) for key, row in rows.items())


@given(st.lists(st.tuples(st.sampled_from([0.0, 0.5, np.nan]), st.integers(-1, 1)), min_size=1))
def test_rows_are_grouped_exactly_when_they_are_equal(rows):
    first, groups = alike(*map(np.array, zip(*rows, strict=True)))
    assert first[groups].tolist() == [list(map(repr, rows)).index(repr(row)) for row in rows]


@given(st.lists(st.text("a1 !\té", min_size=1, max_size=3), unique=True, max_size=8))
@example([f"q{n}" for n in range(5000)])
def test_the_hash_of_the_items_is_the_one_that_ledgers_hold(ids):
    items = ItemSummaries(Prompt(item=Item(id=id, input=id[1:])) for id in ids)
    assert items_hash(items) == digest(sorted(f"{id} {item.question}" for id, item in items.items()))
