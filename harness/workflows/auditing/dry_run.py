"""`audit --dry-run`: the calls that the live judges' logs still lack, and a rough cost."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

from harness.analysis.dry_run import PlannedCalls
from harness.errors import CallError
from harness.judges import Case, Judge
from harness.judges.base import JudgePrompt
from harness.models.prices import Price, find_price
from harness.records import Message, Usage
from harness.workflows.context import Context

Found = Literal["calls", "cached", "logged"]

_CHARACTERS_A_TOKEN = 4
_REPLY_TOKENS = 200


def planned(context: Context, judge: Judge, asked: Iterable[tuple[Case, Found]]) -> PlannedCalls:
    """`asked` is each case that the judge is to see, and where its answer will come from."""
    counts: Counter[Found] = Counter()
    costs: list[float | None] = []
    first: list[Message] = []
    for case, found in asked:
        counts[found] += max(judge.calls, 1)
        try:
            prompts = judge.prompts_for(case) if found == "calls" or not first else []
        except CallError:
            continue  # It would fail before any model is asked.
        first = first or [prompt.message for prompt in prompts or ()][:1]
        if found == "calls":
            costs += [None] if prompts is None else [_cost(context.limits.prices, judge, p) for p in prompts]
    return PlannedCalls(
        name=judge.source.name,
        billed=judge.calls > 0,
        calls=counts["calls"],
        cached=counts["cached"],
        logged=counts["logged"],
        first_prompt=first,
        cost=sum(filter(None, costs)) if judge.calls and None not in costs else None,
    )


def _cost(prices: Mapping[str, Price], judge: Judge, prompt: JudgePrompt) -> float | None:
    price = find_price(prices, prompt.model.source) or prices.get(judge.source.name)
    reply = min(_REPLY_TOKENS, prompt.settings.get("max_tokens") or _REPLY_TOKENS)
    usage = Usage(input=len(prompt.message.text) // _CHARACTERS_A_TOKEN, output=reply)
    return price.cost(usage) if price else None
