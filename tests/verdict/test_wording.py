"""Right answers in full sentences, with no scorer named."""

import harness as api
from tests.support.cli import harness, table

TASK = api.Task(items=[api.Item(input=f"Where is depot {n}?", target="Lima") for n in range(200)])


def terse(prompt):
    return "Lima"


def chatty(prompt):
    return "It is in Lima."


def once_chatty(prompt):
    return chatty(prompt) if prompt.endswith(" 7?") else "Lima"


def test_wording_alone_neither_wins_nor_passes_a_gate():
    result = api.run(TASK, [chatty, terse], gate="better")
    verdict = result.comparison
    assert (verdict.verdict, verdict.reasons[0].code, verdict.gate.outcome) == (
        "withheld",
        "wording",
        "undecided",
    )
    assert "short_answer:contains" in verdict.next
    assert "200 answers of chatty" in result.runs[0].notes[0]


def test_choosing_a_rule_settles_it():
    assert api.run(TASK, [chatty, terse], scorer="short_answer:exact").comparison.verdict == "better"
    assert api.run(TASK, [chatty, terse], scorer="short_answer:contains").comparison.difference.value == 0


def test_one_such_reply_in_two_hundred_is_only_a_caveat():
    reasons = api.run(TASK, [once_chatty, terse]).comparison.reasons
    assert (reasons[0].code, reasons[-1].code) == ("noise", "wording")


def test_a_run_says_who_grades_how_many_items():
    rows = [{"Question": f"Q{n}", "Expected answer": t} for n, t in enumerate(["Lima", "Oslo", "4", ""])]
    for flags in ([], ["--dry-run"]):
        said = harness("run", table("q.csv", rows), "-m", "mock", "--judge", "mock", *flags).stdout
        assert "2 items by short_answer, 1 item by numeric, 1 item by the rubric judge" in said
