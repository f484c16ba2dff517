"""Shorthands for calling a model the way the runner does."""

import asyncio

from harness.models import Request
from harness.records import Item, Message
from harness.runner.budget import Limits
from harness.runner.calls import Caller


def request(text="2 + 2?", id="q1", **fields):
    return Request([Message(role="user", content=text)], Item(id=id, input=text), **fields)


def ask_all(model, requests, cache=None, fresh=False, **limits):
    """Ask all at once, and keep the answers. Gives the caller, and each answer or exception."""

    async def ask_one(caller, request):
        answer = await caller.generate(model, request, fresh=fresh)
        caller.keep(answer)
        return answer

    async def main():
        async with Caller(Limits(**limits), cache) as caller:
            calls = [ask_one(caller, request) for request in requests]
            return caller, await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(main())


def ask(model, asked=None, **options):
    """One reply."""
    _, (outcome,) = ask_all(model, [asked or request()], **options)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome.reply
