"""A registered plan."""

import shlex

from harness.analysis.registration import Registration
from harness.analysis.sequential import shared_level
from harness.analysis.units import count
from harness.render.blocks import Block, Facts, Headline, Paragraph
from harness.render.present.base import present, recorded


@present.register
def _(plan: Registration) -> list[Block]:
    rule = plan.rule
    level = 100 * shared_level(rule.level, plan.attempts)
    facts = [
        ("claim", plan.claim),
        ("falsified if", plan.falsified_if),
        ("items", plan.items.hash),
        ("metric", rule.metric),
        ("margin", f"{rule.margin:g}" if rule.margin else "none"),
        ("level", f"{100 * rule.level:g}%"),
        ("attempts", f"{plan.attempts:,}" + f", so each must hold at {level:g}%" * (plan.attempts > 1)),
    ]
    facts += [("gate", " ".join(rule.flags("guards", "at_least")))] * bool(rule.conditioned)
    flags = shlex.join(rule.flags())
    return [
        Headline("registered", f"A plan for {count(plan.items.count, 'item')} of {plan.task}."),
        Facts(facts),
        Paragraph(f"Commit the ledger, and then run these items{' with:' if flags else '.'}", command=flags),
        *recorded(plan.entry),
    ]
