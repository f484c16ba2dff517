"""`audit --dry-run`: the calls that the live judges' logs still lack, and a rough cost."""

from collections.abc import Iterable

from harness.analysis.dry_run import PlannedCalls
from harness.errors import CallError
from harness.judges import Case, Judge
from harness.models.prices import find_price
from harness.records import Message, Usage
from harness.workflows.context import Context

_CHARACTERS_A_TOKEN = 4
_REPLY_TOKENS = 200


def planned(context: Context, judge: Judge, asked: Iterable[tuple[Case, bool]]) -> PlannedCalls:
    """`asked` is each case that the judge is to see, and whether a log holds its answer already."""
    to_ask = logged = 0
    cost: float | None = 0.0
    first: list[Message] = []
    for case, is_logged in asked:
        logged += is_logged
        to_ask += not is_logged
        if is_logged and first:
            continue
        try:
            prompts = judge.prompts(case)
        except CallError:
            continue  # It would fail before any model is asked.
        first = first or [prompt.message for prompt in prompts or ()][:1]
        if is_logged:
            continue
        cost = None if prompts is None else cost
        for model, message, settings in prompts or ():
            reply = min(_REPLY_TOKENS, settings.get("max_tokens") or _REPLY_TOKENS)
            usage = Usage(input=len(message.text) // _CHARACTERS_A_TOKEN, output=reply)
            if model.billed:
                price = find_price(context.limits.prices, model.source) or context.limits.prices.get(
                    judge.source.name
                )
                cost = cost + price.cost(usage) if price and cost is not None else None
    each = max(judge.calls, 1)
    return PlannedCalls(
        name=judge.source.name,
        billed=judge.calls > 0,
        calls=to_ask * each,
        logged=logged * each,
        first_prompt=first,
        cost=cost if judge.calls else None,
    )
