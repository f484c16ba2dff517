"""A queue split among raters."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
from scipy import stats

from benchmarks.team_labels import TEAMS, measure
from harness.errors import InputError
from harness.workflows.labelling import QueuePart
from tests.support.rating import queue_of, withheld

RATERS = ("rater-1", "rater-2", "rater-3")


def label(queue, rater, ids):
    queue.keep([queue.label(id, "tie", rater) for id in ids])


def raters_by_item(queue):
    return Counter(Counter(label.item for label in queue.labels).values())


@pytest.mark.parametrize(("overlap", "expected"), [(0, {1: 20}), (0.25, {1: 15, 3: 5}), (1, {3: 20})])
def test_raters_who_hold_cards_at_the_same_time_share_just_the_overlap(overlap, expected):
    queue = queue_of(withheld(20))
    queue.set_overlap(overlap)
    while cards := {rater: card for rater in RATERS if (card := queue.next(rater))}:
        own = {card.item.id: rater for rater, card in cards.items() if card.item.id not in queue.shared}
        left = set(queue.waiting()) - set(queue.shared)
        # Two raters get the same card only when there are too few to go round.
        assert len(own) == min(len(left), sum(card.item.id in left for card in cards.values()))
        for rater, card in cards.items():
            if own.get(card.item.id, rater) == rater:
                label(queue, rater, [card.item.id])
    assert raters_by_item(queue) == expected


def test_a_rater_who_joins_late_gets_the_shared_items_at_the_stated_rate():
    queue = queue_of(withheld())
    label(queue, "rater-1", queue.waiting("rater-1")[:50])
    seen = [id in queue.labelled() for id in queue.waiting("rater-2")[:20]]
    assert seen == [False, False, False, False, True] * 4


def test_clones_that_each_take_a_part_meet_only_on_the_overlap_when_merged():
    entry = withheld(60)
    queue_of(entry).set_overlap(0.1)
    for number, rater in enumerate(RATERS, 1):
        clone = queue_of(entry, shutil.copytree("logs", rater))
        label(clone, rater, clone.waiting(rater, QueuePart(number, 3))[:20])
    for file in Path().glob("rater-*/labels/*.jsonl"):
        with Path("logs/labels", file.name).open("ab") as merged:
            merged.write(file.read_bytes())
    assert raters_by_item(queue_of(entry)) == {1: 54, 3: 2}


@pytest.mark.slow
def test_raters_with_no_part_meet_no_more_than_chance_has_them_and_draw_each_item_alike():
    queue = queue_of(withheld(100))
    queue.set_overlap(0)
    drawn = [set(queue.waiting(f"rater-{n}")[:10]) for n in range(400)]
    assert sum(len(a & b) for a, b in zip(drawn[::2], drawn[1::2], strict=True)) / 200 == pytest.approx(
        1, abs=0.25
    )
    times = Counter(id for ids in drawn for id in ids)
    assert len(times) == 100
    assert stats.chisquare(list(times.values())).pvalue > 0.001


def test_an_impossible_overlap_is_refused_and_the_last_one_stands():
    queue = queue_of(withheld(10))
    queue.set_overlap(0.5)
    with pytest.raises(InputError, match="150%"):
        queue.set_overlap(1.5)
    assert len(queue_of("latest").shared) == 5


@pytest.mark.slow
def test_the_corrected_interval_covers_the_truth_when_clones_are_merged(project):
    covered, error, _ = measure(TEAMS["Three raters on clones"], 60, project)
    assert covered >= 0.9
    assert abs(error) < 0.025
