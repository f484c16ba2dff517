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
        ("falsified if", plan.falsified_if),
        ("items", f"{count(plan.items.count, 'item')} of {plan.task} ({plan.items.hash})"),
        ("metric", rule.metric),
        ("margin", f"{rule.margin:g}" if rule.margin else "none"),
        ("level", f"{100 * rule.level:g}%"),
        ("attempts", f"{plan.attempts:,}" + f", so each must hold at {level:g}%" * (plan.attempts > 1)),
    ]
    facts += [("gate", " ".join(rule.flags("guards", "at_least")))] * bool(rule.conditioned)
    flags = shlex.join(rule.flags())
    return [
        Headline("registered", plan.claim),
        Facts(facts),
        Paragraph(f"Next: commit the ledger, then run these items{f' with {flags}' * bool(flags)}."),
        *recorded(plan.entry),
    ]
