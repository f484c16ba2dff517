"""What a system is asked under `--examples` and `--shuffle`."""

from collections import Counter
from pathlib import Path

import pytest

import harness
from harness.records import Item
from harness.tasks.shuffling import shuffled_items
from tests.support.cli import harness_json, refusal, sums, table

PLANETS = ["Mars", "Venus", "Earth", "Pluto"]


def first_prompts(*arguments):
    systems = harness_json("run", *arguments, "--dry-run")["dry_run"]["systems"]
    return [[(message["role"], message["content"]) for message in each["first_prompt"]] for each in systems]


@pytest.mark.parametrize(
    "prompt",
    ["Pick one of the choices. {{ input }}", "{{ input }} {{ choices | join }}", "{{ input }}"],
)
def test_the_choices_are_shown_once_whatever_the_prompt_says_in_prose(prompt):
    items = table("planets.jsonl", [{"input": "Which is red?", "choices": PLANETS, "target": "A"}])
    [[(_, sent)]] = first_prompts(items, "-m", "mock", "--prompt", prompt)
    assert sent.count("Venus") == 1


def shots(*questions):
    return table("dev.csv", ({"id": f"q{n}", "input": q, "target": f"a{n}"} for n, q in enumerate(questions)))


def test_examples_are_turns_in_each_systems_own_prompt():
    flags = "--prompt", "Q: {{ input }}", "--prompt", "{{ input }}!", "--system-prompt", "Be brief."
    first, second = first_prompts(
        sums(2), "-m", "mock", *flags, "--examples", shots("x", "y", "z"), "--shots", 2
    )
    turns = [("user", "Q: x"), ("assistant", "a0"), ("user", "Q: y"), ("assistant", "a1")]
    assert first == [("system", "Be brief."), *turns, ("user", "Q: What is 0 + 0?")]
    assert [text for _, text in second[1:5]] == ["x!", "a0", "y!", "a1"]


def test_an_example_that_is_the_question_gives_way_to_the_next():
    examples = shots("what is 0 +  0?", "What is 0 + 0?", "y", "z")
    [prompt] = first_prompts(sums(2), "-m", "mock", "--examples", examples, "--shots", 2)
    assert [text for _, text in prompt] == ["y", "a2", "z", "a3", "What is 0 + 0?"]


def test_examples_are_part_of_a_runs_identity():
    def run(*flags):
        return harness_json("run", "task.yaml", "-m", "mock", *flags)["runs"][0]

    Path("task.yaml").write_text(f"items: {sums(2)}\n")
    plain = run()
    Path("task.yaml").write_text(f"items: {sums(2)}\nexamples: {shots('x', 'y')}\nshots: 1\n")
    one, two = run(), run("--shots", 2)
    assert (run("--shots", 0)["id"], run()["id"], one["shots"], two["shots"]) == (
        plain["id"],
        one["id"],
        1,
        2,
    )
    shots("changed", "y")
    assert len({plain["id"], one["id"], two["id"], run()["id"]}) == 4


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["--shots", 2], "--examples"),
        (["--examples", "dev.csv", "--shots", 3], "only 2"),
        (["--examples", "open.csv"], "open.csv, row 2"),
        (["--examples", "many.csv"], "--shots"),
        (["--examples", "dev.csv", "--prompt", "{{ topic }} {{ input }}"], "dev.csv, example 1"),
        (["--examples", "dev.csv", "-m", "py:app.py:answer"], "messages"),
        (["--shuffle", 1], "choices"),
    ],
)
def test_what_cannot_be_shown_is_refused(flags, word):
    shots("x", "y"), sums(60, "many.csv"), table("open.csv", [{"input": "Why?"}])
    Path("app.py").write_text("def answer(prompt):\n    return prompt\n")
    assert word in refusal("run", sums(2), "-m", "mock", *flags)


def test_an_assertion_is_refused_as_an_example():
    examples = table("dev.csv", [{"question": "Norway?", "__expected": "contains-any:Oslo,Bergen"}])
    assert "dev.csv, row 2" in refusal("run", sums(2), "-m", "mock", "--examples", examples)


def test_rows_beyond_the_shots_are_not_checked():
    rows = [("What is 0 + 0?", "0"), ("open", ""), ("spare", "s"), ("", "empty")]
    examples = table("dev.csv", ({"input": input, "target": target} for input, target in rows))
    [prompt] = first_prompts(sums(2), "-m", "mock", "--examples", examples, "--shots", 1)
    assert [text for _, text in prompt] == ["spare", "s", "What is 0 + 0?"]


@pytest.mark.parametrize("cells", [{}, {"answer": "2"}])
def test_an_example_shows_its_worked_solution(cells):
    solution = r"Halve 4 to get $\boxed{2}$."
    examples = table("dev.jsonl", [{"problem": "Half of 4?", "solution": solution} | cells])
    assert first_prompts(sums(2), "-m", "mock", "--examples", examples)[0][1] == ("assistant", solution)


@pytest.mark.parametrize(("own", "given", "letter"), [(0, 1, "B"), (4, 1, "A"), (0, 4, "D")])
def test_examples_count_positions_as_the_items_do_if_that_fits(own, given, letter):
    examples = table("dev.jsonl", [{"input": "Which?", "choices": PLANETS, "target": given}])
    [prompt] = first_prompts(table("t.jsonl", quiz(2, own)), "-m", "mock", "--examples", examples)
    assert prompt[1] == ("assistant", letter)


def test_examples_keep_the_columns_that_the_commands_prompt_uses():
    path = table("t.csv", ({"input": q, "option1": "x", "option2": "y", "target": "x"} for q in "pq"))
    [prompt] = first_prompts(path, "-m", "mock", "--prompt", "{{ input }} {{ option2 }}", "--examples", path)
    assert [text for _, text in prompt] == ["q y", "x", "p y"]


def test_options_that_keep_their_own_letters_are_not_shuffled():
    options = ["(A) x", "(B) y", "(C) z"]
    assert all(item.choices == options for item in moved(options))


def quiz(size=80, target="A"):
    return [{"input": f"Red planet {n}?", "choices": PLANETS, "target": target} for n in range(size)]


def reads(messages):
    """Knows that the answer is Mars, and checks that every example says so too."""
    letters = [m["content"].split(". Mars")[0][-1] for m in messages if m["role"] == "user"]
    assert letters[:-1] == [m["content"] for m in messages if m["role"] == "assistant"]
    return letters[-1]


@pytest.mark.parametrize("target", ["A", "(a)", "Mars", ["Mars", "B"]])
def test_the_target_follows_its_option_in_items_and_examples(target):
    examples = table("dev.jsonl", quiz(3, target))
    result = harness.run(harness.Task(items=quiz(20, target), shuffle=0), reads, examples=examples, shots=2)
    assert (result.runs[0].scored, result.runs[0].metrics["mean"].value) == (20, 1)


@pytest.mark.slow
def test_a_shuffled_run_pairs_with_an_unshuffled_one_but_not_before_a_judge():
    plain, mixed = (
        harness.run(harness.Task(items=quiz()), lambda _: "A", shuffle=seed) for seed in (None, 1)
    )
    result = harness.compare(plain, mixed)
    assert (result.difference.n, result.baseline.score.value) == (80, 1)
    assert not result.candidate.score.excludes(0.25)
    assert "shuffled" in [reason.code for reason in result.reasons]
    with pytest.raises(harness.InputError, match="another order"):
        harness.compare(plain, mixed, judge="mock")


def test_recorded_replies_cannot_be_graded_against_shuffled_choices():
    replies = table("replies.csv", [{"input": "Red planet 0?", "output": "A"}])
    assert "--shuffle" in refusal(
        "run", table("quiz.jsonl", quiz(1)), "-m", f"replay:{replies}", "--shuffle", 1
    )


def test_a_shuffled_run_cannot_be_replayed_against_the_choices_in_their_first_order():
    items = [Item(id=n, input="Which?", choices=PLANETS, target="A") for n in range(5)]
    [run] = harness.run(harness.Task(items=items, shuffle=1), "mock:accuracy=1").runs
    with pytest.raises(harness.InputError, match=f"harness score {run.id}"):
        harness.run(harness.Task(items=items), f"replay:{run.log}")


def moved(choices, target="A", size=60, seed=1, input="Which?"):
    return shuffled_items(
        [Item(id=n, input=input, choices=choices, target=target) for n in range(size)], seed, str
    )


def test_an_order_follows_from_the_seed_and_the_id_alone():
    items = [Item(id=n, input="Which?", choices=PLANETS, target="A") for n in range(400)]
    whole = shuffled_items(items, 1, str)
    assert shuffled_items(items[:99:-1], 1, str) == whole[:99:-1]
    assert shuffled_items(items, 2, str) != whole
    assert all(70 < Counter(item.target for item in whole)[letter] < 130 for letter in "ABCD")


@pytest.mark.parametrize("target", ["A,C", "AC", "A and C", "(A), (C)"])
def test_a_target_of_several_letters_follows_all_of_them(target):
    for item in moved(PLANETS, target):
        first, second = sorted("ABCD"[item.choices.index(name)] for name in ("Mars", "Earth"))
        assert item.target == target.translate({ord("A"): first, ord("C"): second})


def test_a_target_that_is_an_options_text_stays_though_it_looks_like_letters():
    assert {item.target for item in moved(["AB", "O", "B negative"], "AB")} == {"AB"}


@pytest.mark.parametrize(
    "text", ["All of the above", "None of these", "Both of the above are right", "Neither", "以上都不对"]
)
def test_an_option_about_the_others_keeps_its_place_and_those_before_it(text):
    orders = {tuple(item.choices) for item in moved(["x", "y", text, "z"])}
    assert orders == {("x", "y", text, "z"), ("y", "x", text, "z")}


@pytest.mark.parametrize(
    ("text", "input"),
    [
        (text, "Which?")
        for text in ("A and B", "Both (a) and (c)", "A, B and C", "Only B", "Option 2", "Both 1 and 2")
    ]
    + [("w", "Which? (A) x (B) y (C) z (D) w"), ("w", "Why is option B wrong?")],
)
def test_an_item_that_names_letters_keeps_its_order(text, input, caplog):
    assert {tuple(item.choices) for item in moved(["x", "y", "z", text], input=input)} == {
        ("x", "y", "z", text)
    }
    assert "60" in caplog.text


@pytest.mark.parametrize("text", ["A cat", "Vitamin C", "Above 40", "All mammals", "1 and 2"])
def test_an_ordinary_option_moves(text):
    assert len({item.choices.index(text) for item in moved(["x", "y", "z", text])}) == 4
