"""Calls, tokens and cost, in words."""

from harness.analysis.compare.result import Activity
from harness.analysis.measures.built_in import SHORTEST_SECONDS
from harness.analysis.spending import Spending
from harness.analysis.units import count
from harness.render.blocks import Block, Paragraph


def spent(spending: Spending) -> str:
    tokens = "tokens unknown"
    if spending.input_tokens is not None:
        tokens = f"{spending.input_tokens:,} tokens in, {spending.output_tokens:,} out"
    seconds = spending.mean_seconds or 0
    several = spending.replies not in (None, spending.calls)
    parts = [
        count(spending.calls, "call") + (f" for {count(spending.replies or 0, 'sample')}" if several else ""),
        tokens,
        f"{seconds:.2f} s {'a sample' if several else 'each'}" if seconds >= SHORTEST_SECONDS else None,
        None if spending.cost is None else f"cost {spending.cost:,.4f}",
    ]
    return ", ".join(filter(None, parts))


def activity_blocks(activity: Activity | None) -> list[Block]:
    if activity is None:
        return []
    reuse = {"the logs": activity.resumed, "the cache": activity.cached}
    reused = " and ".join(f"{number:,} from {place}" for place, number in reuse.items() if number)
    why = ", as an earlier --fresh was cut short" if activity.fresh else "; --fresh asks again"
    again = (
        "the same command without --fresh"
        if activity.fresh and activity.stopped != "budget"
        else "the same command"
    )
    sentences = [
        f"Made {count(activity.calls, 'call')}." if activity.calls else None,
        f"Reused {reused}{why}." if reused else None,
        f"{count(activity.failed, 'call')} failed; {again} tries again." if activity.failed else None,
        "Stopped at the budget; the same command goes on." if activity.stopped == "budget" else None,
    ]
    text = " ".join(filter(None, sentences))
    return [Paragraph(text, quiet=not activity.failed and activity.stopped != "budget")] if text else []
