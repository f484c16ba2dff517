"""What an audit says of its tries, of the two parts of its labels, and of the cases to read next."""

from collections.abc import Iterator, Mapping

from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.commands import listing
from harness.analysis.compare.result import KAPPA_NEEDED
from harness.analysis.filters import ItemFilter
from harness.analysis.result import Remedy
from harness.analysis.units import RATE, coefficient, count
from harness.render.blocks import Linked, Paragraph, next_step

Cell = tuple[str, str | None]

_PARTS = {"all": "all labels", "open": "open", "kept_aside": "kept aside"}


def cells(judge: JudgeAudit, result: Audit) -> Iterator[Cell]:
    """A plain first audit rests on all the labels, and has none of these."""
    if not judge.tried or (result.tries == 1 and not judge.kept_aside):
        return
    is_chosen = judge.name == result.chosen and len(result.judges) > 1
    tried, whole = judge.tried, judge.kappa_both_orders or judge.kappa
    # A judge that falls short on all the labels does so at the usual level, whatever its look.
    is_strict = tried.kappa and whole and tried.kappa.level > whole.level
    level = f" ({100 * tried.kappa.level:.5g}%)" if tried.kappa and is_strict else ""
    yield "trust rests on (level)", _PARTS[tried.part] + level
    # Otherwise the only interval in view would clear the bar, beside the word "unproven".
    is_hidden = tried.part == "all" and is_strict and whole and whole.low >= KAPPA_NEEDED
    yield "  its kappa at that level", coefficient(tried.kappa) if tried.kappa and is_hidden else None
    yield "try", f"{tried.number}{', chosen' * is_chosen}"
    aside, part = judge.kept_aside, judge.open
    yield "kept aside: accuracy", RATE.score(aside.accuracy) if aside and aside.accuracy else None
    yield "kept aside: kappa", coefficient(aside.kappa) if aside and aside.kappa else None
    yield "open: kappa", coefficient(part.kappa) if part and part.kappa else None


def links(judge: JudgeAudit, result: Audit) -> Iterator[Cell]:
    """Counts of cases, each of which leads to its list."""
    if not (part := judge.open):
        return
    name = judge.name
    counts = [("disagreed", part.disagreed, ItemFilter(judge=name, only="disagreed"))]
    if result.kind == "samples" and part.confusion:
        (_, wrong_passes, _), (wrong_fails, _, _) = part.confusion.counts
        counts = [
            ("wrong pass", wrong_passes, ItemFilter(judge=name, label="fail", pick="pass")),
            ("wrong fail", wrong_fails, ItemFilter(judge=name, label="pass", pick="fail")),
        ]
    counts = counts if part.labelled else []
    if any(each.open and each.open.flipped for each in result.judges):
        counts.append(("flipped", part.flipped, ItemFilter(judge=name, only="flipped")))
    if any(each.open and each.open.unread for each in result.judges):
        counts.append(("unread", part.unread, ItemFilter(judge=name, pick="unread")))
    for title, number, opens in counts:
        text = count(number, result.kind[:-1])
        yield f"open: {title}", Linked(text, opens) if number else text


def facts(result: Audit, names: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    chosen = _chosen(result)
    if not chosen or not (tried := chosen.tried):
        return
    which = f"Try {tried.number} of {result.tries}" if result.tries > 1 else "Try 1"
    text = (
        f"{which} on these labels: {result.labelled - result.kept_aside:,} open, and {result.kept_aside:,} kept "
        "aside that are never listed. A figure that names no part uses both."
    )
    if any(judge.tried and judge.tried.share < 1 for judge in result.judges):
        text += " Each test for trust is stricter than the last."
    if len(result.judges) == 1 < result.tries:
        text += " To test whether it beats an earlier try, audit the two in one command."
    yield "tries", text
    for judge in (judge for judge in result.judges if judge.examples):
        yield (
            "examples",
            (
                f"No figure of {names[judge.name]} counts the {count(len(judge.examples), 'item')} "
                "that it was shown with labels."
            ),
        )


def next_steps(result: Audit) -> list[Paragraph]:
    """Read the chosen judge's mistakes, unless it is trusted or its calls must be made first. Then the advice."""
    found, chosen = result.recommendation, _chosen(result)
    advice = Remedy(action="advice", message=found.advice, command=found.command) if found.advice else None
    if not (chosen and chosen.open and chosen.open.disagreed) or chosen.trust == "trusted" or chosen.failed:
        return next_step(advice)
    opens = ItemFilter(judge=chosen.name, only="disagreed")
    mistakes = count(chosen.open.disagreed, "mistake")
    whose = "the chosen judge's" if len(result.judges) > 1 else "its"
    text = f"Next: read {whose} {mistakes} on the open part, to edit its prompt or give it examples"
    # A page leaves the entry out, and has the link instead.
    command = result.entry and listing("show", result.entry, opens)
    text += ":" if command else "."
    return [Paragraph(Linked(text, opens), command=command), *next_step(advice, "Then")]


def _chosen(result: Audit) -> JudgeAudit | None:
    return next((judge for judge in result.judges if judge.name == result.chosen), None)
