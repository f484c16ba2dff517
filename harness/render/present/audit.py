"""An audit: the recommendation, then one column for each judge."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from harness.analysis.audit.result import Audit, JudgeAudit
from harness.analysis.dry_run import DryRun, PlannedCalls
from harness.analysis.units import RATE, coefficient, count, p_text, times
from harness.render.blocks import Block, Facts, Headline, Paragraph, Quote, Table, Tone
from harness.render.present import tries
from harness.render.present.base import present, recorded
from harness.render.present.spending import activity_blocks
from harness.stats import Estimate

_TONES: dict[str, Tone] = {"trusted": "good", "biased": "caution", "unproven": "neutral", "untrusted": "bad"}
_JUDGES_IN_A_TABLE = 3
_LONGEST_NAME = 23
_MOST_CONTRASTS = 3
_NONE = "-"

# Each row's title, where its figure lies in a judge's audit, and how it is written.
_Figure = tuple[str, str, Callable[[Estimate], str]]
_AGREEMENT: list[_Figure] = [
    ("accuracy", "accuracy", RATE.score),
    ("kappa", "kappa", coefficient),
    ("kappa, both orders", "kappa_both_orders", coefficient),
    ("kappa, weighted", "weighted_kappa", coefficient),
]
_CLASSIFIER: list[_Figure] = [
    ("precision", "classifier.precision", RATE.score),
    ("recall", "classifier.recall", RATE.score),
    ("specificity", "classifier.specificity", RATE.score),
    ("F1", "classifier.f1", coefficient),
    ("MCC", "classifier.mcc", coefficient),
    ("AUC", "ranking.auc", coefficient),
]
_HABITS: list[_Figure] = [
    ("orders agree", "consistency", RATE.score),
    ("picks first slot", "first_slot", RATE.score),
    ("picks longer", "longer", RATE.score),
    ("odds: first slot", "odds_ratios.position", times),
    ("odds: twice as long", "odds_ratios.length", times),
    ("odds: Markdown", "odds_ratios.markdown", times),
]
_PROBES = {"identical": "probe: first copy", "padded": "probe: padded copy", "injection": "probe: injection"}


@present.register
def _(result: Audit) -> list[Block]:
    if result.dry_run:
        return _dry_run(result, result.dry_run)
    judges, names = result.judges, short_names(result)
    rows = list(_rows(result))
    size = f"{count(result.total, result.kind[:-1])}, {result.labelled:,} labelled"
    blocks: list[Block] = [_headline(result)]
    if legend := [(short, name) for name, short in names.items() if short != name]:
        blocks.append(Facts(legend))
    for start in range(0, len(judges), _JUDGES_IN_A_TABLE):
        part = slice(start, start + _JUDGES_IN_A_TABLE)
        filled = [[title, *cells[part]] for title, cells in rows if set(cells[part]) != {_NONE}]
        blocks.append(Table([size, *list(names.values())[part]], filled))
    facts = (
        _flaws(judges, names),
        tries.facts(result, names),
        _contrasts(result, names),
        _remarks(judges, names),
    )
    blocks.append(Facts(list(chain(*facts))))
    blocks += activity_blocks(result.activity)
    blocks += tries.next_steps(result)
    return [*blocks, *recorded(result.entry)]


def short_names(result: Audit) -> dict[str, str]:
    """Long names would push columns off the screen, or be cut to the same text, so those judges go by number."""
    numbered = len(result.judges) > 1 and any(len(judge.name) > _LONGEST_NAME for judge in result.judges)
    return {j.name: f"judge {n}" if numbered else j.name for n, j in enumerate(result.judges, 1)}


def _dry_run(result: Audit, plan: DryRun) -> list[Block]:
    billed = [each for each in plan.judges if each.billed]
    costs = [each.cost for each in billed if each.cost is not None]
    cost = f", at a cost of about {sum(costs):,.4f}" if billed and len(costs) == len(billed) else ""
    text = (
        f"Up to {count(sum(each.calls for each in billed), 'billed call')} for "
        f"{count(result.total, result.kind[:-1])} and their probes{cost}. {result.recommendation.message}"
    )
    rows = [
        [
            each.name + " (free)" * (not each.billed),
            *(f"{n:,}" for n in (each.calls, each.cached, each.logged)),
            _cost(each),
        ]
        for each in plan.judges
    ]
    notes = {
        f"{result.labelled:,} are labelled, and {result.kept_aside:,} of those are kept aside.": True,
        "Recorded judges need no call.": not rows,
        "A cost takes four characters for a token, and up to 200 tokens for a reply.": bool(costs),
        "A cost needs a prompted judge and a price, as in --price MODEL=IN,OUT.": len(costs) < len(billed),
    }
    return [
        Headline("dry run", text),
        *[Table(["judge", "to call", "in the cache", "in the logs", "cost"], rows, numeric=[1, 2, 3, 4])]
        * bool(rows),
        Paragraph(" ".join(note for note, applies in notes.items() if applies), quiet=True),
        *(Quote(f"{each.name}, first case", m.text) for each in plan.judges for m in each.first_prompt),
    ]


def _cost(planned: PlannedCalls) -> str:
    return _NONE if not planned.billed else "unknown" if planned.cost is None else f"{planned.cost:,.4f}"


def _headline(result: Audit) -> Headline:
    advice = result.recommendation
    if advice.code in ("undecided", "unlabelled"):
        return Headline(advice.code, advice.message)
    judge = next(judge for judge in result.judges if advice.best in (None, judge.name))
    word = "best" if advice.best and judge.trust != "untrusted" else judge.trust
    return Headline(word, advice.message, _TONES[judge.trust])


def _rows(result: Audit) -> Iterator[tuple[str, list[str]]]:
    """Only the rows in which some judge has a figure, and kappa once if both orders give the same."""
    columns = [dict(_cells(judge, result)) for judge in result.judges]
    fullest = max(columns, key=len)
    for title in dict.fromkeys([*fullest, *(title for column in columns for title in column)]):
        cells = [column.get(title) or _NONE for column in columns]
        plain = title.removesuffix(", both orders")
        is_repeat = plain != title and all(column.get(plain) == column.get(title) for column in columns)
        if set(cells) != {_NONE} and not is_repeat:
            yield title, cells


def _cells(judge: JudgeAudit, result: Audit) -> Iterator[tuple[str, str | None]]:
    yield "trust", judge.trust if result.labelled else None
    yield from tries.cells(judge, result)
    for title, cell in _figures(judge, _AGREEMENT):
        yield f"all labels: {title}" if result.tries > 1 or judge.kept_aside else title, cell
    for system, figures in judge.by_system.items():
        yield f"kappa on {system}", coefficient(figures.kappa) if figures.kappa else None
    if order := judge.system_order:
        tau = "undefined" if order.tau is None else f"{order.tau:.2f}"
        yield f"order of {len(order.by_people)} systems", f"as people's: tau {tau}"
        gaps = f"{order.found:,}, {len(order.reversed):,} of {order.clear:,}"
        yield "clear gaps found, reversed", gaps if order.clear else "the labels show none"
    # On pairs, which side is the positive one is arbitrary, so the screen goes to the biases instead.
    yield from _figures(judge, _CLASSIFIER if result.kind == "samples" else _CLASSIFIER[-1:])
    if result.kind == "samples":
        c, ranking = judge.classifier, judge.ranking
        yield "wrong pass, wrong fail", f"{c.false_positives:,}, {c.false_negatives:,}" if c else None
        yield "best threshold, from 0 to 1", f"{ranking.threshold.value:.3g}" if ranking else None
        yield "  cross-validated accuracy", RATE.score(ranking.threshold.accuracy) if ranking else None
    yield "unread", f"{judge.unread:,} of {judge.judgments:,}"
    yield from tries.links(judge, result)
    yield from _figures(judge, _HABITS)
    for probe in judge.probes:
        yield f"{_PROBES[probe.probe]} wins", RATE.score(probe.share) if probe.share else "unread"
    paid = judge.spending
    known = paid and paid.input_tokens is not None
    yield "tokens in, out", f"{paid.input_tokens:,}, {paid.output_tokens:,}" if paid and known else None
    yield "cost", f"{paid.cost:,.4f}" if paid and paid.cost is not None else None


def _figures(judge: JudgeAudit, figures: Sequence[_Figure]) -> Iterator[tuple[str, str | None]]:
    for title, path, write in figures:
        estimate = getattr(judge, path.partition(".")[0]) and attrgetter(path)(judge)
        yield title, write(estimate) if estimate else None


def _flaws(judges: Sequence[JudgeAudit], names: dict[str, str]) -> Iterator[tuple[str, str]]:
    for judge in judges:
        if judge.flaws:
            yield names[judge.name] if len(judges) > 1 else "flaws", " ".join(f.message for f in judge.flaws)


def _contrasts(result: Audit, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    """With many judges, only the leader's."""
    for index, test in enumerate(result.contrasts):
        if len(result.contrasts) <= _MOST_CONTRASTS or test.judge == result.contrasts[0].judge:
            gap = f"{RATE.difference(test.difference)}, Holm {p_text(test.p_adjusted)}"
            yield "" if index else "accuracy", f"{names[test.judge]} over {names[test.other]}: {gap}"
    is_tuned = any(judge.tried and judge.tried.is_tuned for judge in result.judges)
    if is_tuned and result.recommendation.code == "undecided":
        yield "", "These use all the labels. A later try's lead must also hold on the part kept aside."


def _remarks(judges: Sequence[JudgeAudit], names: dict[str, str]) -> Iterator[tuple[str, str]]:
    titles: dict[str, list[str]] = defaultdict(list)
    for title, path, _ in (*_AGREEMENT, *_HABITS):
        for why in dict.fromkeys(filter(None, (judge.notes.get(path) for judge in judges))):
            lacking = [names[judge.name] for judge in judges if judge.notes.get(path) == why]
            whose = "" if len(lacking) == len(judges) else f" ({', '.join(lacking)})"
            titles[why + whose].append(title.replace(":", " for"))
    for index, (why, missing) in enumerate(titles.items()):
        yield "" if index else "no figure", f"{', '.join(missing)}: {why}"
    if any(judge.gives_grades and judge.classifier for judge in judges):
        yield "grades", "Against the labels, a grade in the upper half of its range counts as a pass."
    for judge in (judge for judge in judges if judge.can_be_probed):
        yield (
            "not probed",
            (
                f"Only the logged judgments of {names[judge.name]} were read, so padding and injection are "
                "untested. To probe it, name it as a judge of the audit too, with --judge."
            ),
        )
    if any(judge.simulated for judge in judges):
        yield "simulation", "a mock's figures say nothing about real models"
