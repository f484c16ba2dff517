import gzip
import json
import random
import tracemalloc
from pathlib import Path

import pytest

import harness as api
from harness.analysis.diagnose import corpus
from tests.support.cli import harness, harness_json, refusal, table


def sentence(seed, words=20):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=words))


def task(*questions):
    return api.Task(items=[api.Item(id=str(n), input=question) for n, question in enumerate(questions)])


def shares(items, text, name="web.txt", **options):
    Path(name).write_text(text, encoding="utf-8")
    found = api.diagnose("contamination", items, corpus=name, **options).contamination.corpus
    return {overlap.item: overlap.share for overlap in found.overlapping}


def test_leaked_items_are_found_across_formats_and_their_score_is_set_against_the_rest():
    rows = ({"id": n, "input": sentence(n), "score": int(n < 30 or n % 2)} for n in range(100))
    Path("web/deep").mkdir(parents=True)
    Path("web/a.txt").write_text(" noise ".join(sentence(n).upper() for n in range(15)))
    lines = (json.dumps({"text": sentence(n).replace(" ", ",\n")}) for n in range(15, 30))
    Path("web/deep/b.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    Path("web/c.parquet").write_bytes(b"PAR1\0\0")
    result = harness_json("diagnose", "contamination", table("run.csv", rows), "--corpus", "web")
    part = result["contamination"]
    files = {int(each["item"]): Path(each["file"]).name for each in part["corpus"]["overlapping"]}
    assert files == {n: "a.txt" if n < 15 else "b.jsonl.gz" for n in range(30)}
    assert part["corpus"]["unread"] == [str(Path("web/c.parquet"))]
    assert part["scores"]["gap"]["value"] == 0.5
    assert [finding["code"] for finding in result["findings"]] == ["overlap", "inflated"]
    assert harness_json("show", result["entry"]) == result
    assert "30 of 100 items" in harness("show", result["entry"]).stdout


def test_an_unrelated_corpus_is_quiet_and_says_what_it_misses():
    Path("web.txt").write_text(sentence(-1000, 20_000))
    file = table("q.jsonl", ({"input": sentence(n)} for n in range(50)))
    text = harness("diagnose", "contamination", file, "--corpus", "web.txt").stdout
    assert text.startswith("NOTHING FOUND")
    assert "Paraphrases" in text


def test_a_short_item_must_appear_whole_and_a_tiny_one_is_counted():
    items = task("What is the capital of Peru?", "What is the capital of Chad?", "Why?")
    assert shares(items, "why: what is the capital of peru") == {"0": 1}
    assert api.diagnose("contamination", items, corpus="web.txt").contamination.corpus.too_short == 1


def test_the_share_counts_matched_words():
    items, start = task(sentence(1, 40)), " ".join(sentence(1, 40).split()[:14])
    assert shares(items, start) == {}
    assert shares(items, start, threshold=0) == {"0": 14 / 40}


def test_instructions_that_every_item_repeats_are_not_a_leak():
    items = task(*(f"{sentence(-100, 40)} {sentence(n, 15)}" for n in range(10)))
    assert shares(items, f"{sentence(-100, 40)} and then {sentence(3, 15)}") == {"3": 1}


@pytest.mark.parametrize("chunk", [1, 5, 7, 64])
def test_a_match_survives_any_cut_between_chunks(monkeypatch, chunk):
    monkeypatch.setattr(corpus, "CHUNK", chunk)
    questions = [
        'Où est "le café"\nprès de C:\\new\\u0041 gare?',
        "日本で一番高い山は何ですか、答えてください",
    ]
    assert shares(task(*questions), json.dumps(questions), "web.json") == {"0": 1, "1": 1}


def test_one_huge_line_is_searched_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(corpus, "CHUNK", 1 << 13)
    items, peaks = task(sentence(1)), []
    assert not shares(items, "Imports stay out of the first peak.")
    for size in (1, 500_000):
        Path("web.jsonl").write_text(json.dumps({"text": f"{'x' * size} {sentence(1)}"}))
        tracemalloc.start()
        assert api.diagnose("contamination", items, corpus="web.jsonl").found
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 250_000


def test_duplicates_ignore_case_and_punctuation_but_not_operators():
    items = task("What is 2 + 2?", "what is  2+2", "What is 2 - 2?", "What is 2.2?")
    assert api.diagnose("contamination", items).contamination.duplicates == [["0", "1"]]


@pytest.mark.parametrize(("prefix", "passed", "found"), [("", 60, True), ("new", 60, True), ("", 100, False)])
def test_only_a_drop_on_fresh_wording_is_a_finding(prefix, passed, found):
    original = table("old.csv", ({"id": n, "score": int(n < 85)} for n in range(100)))
    fresh = table("new.csv", ({"id": f"{prefix}{n}", "score": int(n < passed)} for n in range(100)))
    result = api.diagnose("contamination", original, reworded=fresh)
    assert result.contamination.rewording.difference.value == pytest.approx((passed - 85) / 100)
    assert (result.found, result.contamination.rewording.paired) == (found, not prefix)


def test_a_corpus_that_cannot_be_searched_is_refused():
    file = table("q.csv", [{"input": sentence(1)}])
    Path("cut.txt.gz").write_bytes(gzip.compress(sentence(2, 500).encode())[:-30])
    Path("empty").mkdir()
    for path, message in {"cut.txt.gz": "cannot be read", "empty": "no text", "gone": "no such file"}.items():
        assert message in refusal("diagnose", "contamination", file, "--corpus", path)
