"""A card holds all that the systems were asked, and nothing that tells them apart."""

import pytest

import harness as api
from tests.support.rating import queue_of

PASSAGE = "Elms line the river. Oaks cover the hill."
ITEM = api.Item(
    id="q",
    input="Is it the oak or the elm?",
    choices=["oak", "elm"],
    target="B",
    metadata={
        "passage": PASSAGE,
        "tongue": "French",
        "winner": "a",
        "pages": [{"text": "Page one of the atlas."}],
    },
)


def card(old, new, item=ITEM, replies=("B", "A")):
    """`old` and `new` are the fields of the two systems."""
    systems = [
        api.System(
            name=name, model=lambda prompt, messages, reply=reply: reply, settings={"seed": n}, **fields
        )
        for n, (name, reply, fields) in enumerate(zip(("old", "new"), replies, (old, new), strict=True))
    ]
    found = api.run(api.Task(name="trees", items=[item]), systems, scorer=lambda item, output: 1)
    return queue_of(found.comparison.entry).card("q")


def test_a_prompt_that_both_were_sent_is_shown_as_it_was_sent():
    both = {"system_prompt": "Be kind.", "prompt": "{{ passage }}\n{{ input }}"}
    shown = card(both, both)
    assert shown.question.startswith(f"system: Be kind.\n\nuser: {PASSAGE}\n{ITEM.input}\n\nA. oak\nB. elm")
    assert (shown.question.count("A. oak"), shown.is_partial, shown.item.metadata) == (1, False, {})


@pytest.mark.parametrize(
    ("old", "new", "both"),
    [
        ("Be a sage.\nPASSAGE\nCite it.\nINPUT", "Be a poet.\nPASSAGE\nCite it.\nINPUT", "Cite it."),
        ("A sage reads PASSAGE for INPUT", "INPUT as a poet, from PASSAGE", PASSAGE),
        ("PASSAGE Be a sage in {{ tongue }}: INPUT", "PASSAGE {{ tongue }} poet: INPUT", "French"),
        ("PASSAGE A sage {{ pages[0].text }} INPUT", "A poet {{ pages }} PASSAGE INPUT", "atlas"),
    ],
)
def test_of_two_prompts_only_what_both_hold_is_shown(old, new, both):
    texts = (each.replace("PASSAGE", "{{ passage }}").replace("INPUT", "{{ input }}") for each in (old, new))
    shown = card(*({"prompt": text} for text in texts))
    assert [shown.question.count(each) for each in (PASSAGE, ITEM.input, "A. oak\nB. elm", both)] == [1] * 4
    assert not any(word in shown.question for word in ("sage ", "sage.", "poet", "winner"))


def test_a_passage_that_only_one_system_got_is_left_out():
    shown = card({}, {"prompt": "{{ passage }}\n{{ input }}"})
    assert ("Elms" in shown.question, shown.is_partial) == (False, True)


@pytest.mark.parametrize(("contexts", "times"), [((["One."], ["Two."]), 2), ((None, ["Two."]), 0)])
def test_retrieved_passages_are_shown_only_if_both_systems_have_some(contexts, times):
    replies = [api.Reply(text="B", context=context) for context in contexts]
    assert "".join(card({}, {}, replies=replies).replies).count("passage: ") == times


def test_each_scripted_turn_is_shown_with_both_replies():
    shown = card({}, {}, api.Item(id="q", turns=["First?", "Second?"]))
    assert shown.question == "First?"
    assert sorted(shown.replies) == [f"assistant: {x}\n\nuser: Second?\n\nassistant: {x}" for x in "AB"]
