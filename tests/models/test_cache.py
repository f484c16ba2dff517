import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from harness.models import load_model
from harness.records import Item
from harness.runner.budget import Limits
from harness.runner.calls import Caller
from harness.store.cache import ReplyCache
from tests.support.calls import ask, ask_all, request
from tests.support.endpoint import FILTERED, Endpoint, in_turn

PATH = Path("logs/cache.sqlite")


def test_an_unchanged_request_is_free_and_fresh_replaces_it():
    awkward = "a\ud800\0\u2028"
    with Endpoint(in_turn(awkward, "second")) as server:
        model = load_model(f"small@{server.url}")
        first = ask(model, request(awkward), cache=ReplyCache(PATH))
        caller, (again,) = ask_all(model, [request(awkward)], cache=ReplyCache(PATH), max_calls=0)
        assert (again.reply, again.cached, caller.calls, caller.reused) == (first, True, 0, 1)
        assert first.text == awkward
        ask(model, request(awkward), cache=ReplyCache(PATH), fresh=True)
        assert ask(model, request(awkward), cache=ReplyCache(PATH)).text == "second"
    assert len(server.requests) == 2


def test_any_difference_in_the_request_or_the_endpoint_is_a_miss():
    with Endpoint(in_turn("4")) as server:
        model = load_model(f"small@{server.url}")
        ask(model, cache=ReplyCache(PATH))
    with closing(ReplyCache(PATH)) as cache:
        caller = Caller(Limits(), cache)
        assert caller.cached(model, request())
        changes = [
            {"text": "3?"},
            {"id": "q2"},
            {"sample": 1},
            {"settings": {"seed": 1}},
            {"purpose": "swap"},
        ]
        assert not any(caller.cached(model, request(**change)) for change in changes)
        others = [f"large@{server.url}", f"small@{server.root}/v2"]
        assert not any(caller.cached(load_model(spec), request()) for spec in others)


def test_a_function_that_reads_the_item_is_asked_again_when_the_item_changes():
    model = load_model(lambda prompt, item: item.metadata["context"])
    for context in ("old", "new"):
        item = Item(id="q1", input="2 + 2?", metadata={"context": context})
        assert ask(model, replace(request(), item=item), cache=ReplyCache(PATH)).text == context


def test_failures_and_answers_that_were_not_kept_are_asked_again():
    async def without_keeping(model):
        async with Caller(Limits(), ReplyCache(PATH)) as caller:
            await caller.generate(model, request())

    with Endpoint(in_turn(FILTERED, "unreadable", "4")) as server:
        model = load_model(f"small@{server.url}")
        ask_all(model, [request()], cache=ReplyCache(PATH))
        asyncio.run(without_keeping(model))
        assert not PATH.exists()
        assert ask(model, cache=ReplyCache(PATH)).text == "4"


@pytest.mark.parametrize("fault", ["damaged", "unwritable", "locked"])
def test_a_broken_cache_is_one_notice_and_the_run_goes_on(fault, caplog, monkeypatch, request):
    monkeypatch.setattr("harness.store.cache._LOCK_SECONDS", 0.01)
    PATH.parent.mkdir()
    if fault == "damaged":
        PATH.write_bytes(b"not a database" * 100)
    elif fault == "unwritable":
        PATH.mkdir()
    else:
        holder = sqlite3.connect(PATH)
        request.addfinalizer(holder.close)
        holder.execute("BEGIN EXCLUSIVE")
    assert echo(300) == [str(n) for n in range(300)]
    assert [str(PATH) in message for message in caplog.messages] == [True]


def echo(count):
    async def repeat(prompt):
        return prompt

    _, answers = ask_all(load_model(repeat), [request(str(n)) for n in range(count)], cache=ReplyCache(PATH))
    return [answer.reply.text for answer in answers]


@pytest.mark.parametrize("value", ['[{"te', '[{"text": 7}, 1]', "7"])
def test_a_damaged_row_is_a_miss(value):
    echo(2)
    with closing(sqlite3.connect(PATH)) as database, database:
        assert database.execute("UPDATE replies SET value = ?", [value]).rowcount == 2
    assert echo(2) == ["0", "1"]


def test_two_processes_write_to_one_cache():
    script = f"""
import sys
from harness.store import cache
cache._LOCK_SECONDS = 60
replies = cache.ReplyCache({str(PATH)!r})
for n in range(3000):
    replies.put(f"{{sys.argv[1]}}{{n}}", n)
replies.close()
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [writer.wait() for writer in writers] == [0, 0]
    with closing(ReplyCache(PATH)) as cache:
        assert all(cache.get(f"{name}{n}") == n for name in "ab" for n in range(3000))
