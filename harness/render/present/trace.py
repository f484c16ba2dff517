"""One item's full trace, and the words that its page shares with the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from harness.analysis.trace import Trace, TracedRun, TracedSample
from harness.records import Call, Item, Judgment, Label, Order, Sample, Score, winner_of
from harness.render import transcript
from harness.render.blocks import Block, Facts, Heading, Paragraph, Quote
from harness.render.present.base import present
from harness.render.transcript import ShownTurn, Step, Text, ToolUse

Named = dict[str, str | None]
"""Facts by name. None is left out."""

SIDES: dict[Order | None, tuple[str, str]] = {
    "baseline_first": ("baseline", "candidate"),
    "candidate_first": ("candidate", "baseline"),
}
"""The sides that a judge saw as Answer A and Answer B."""


@present.register
def _(trace: Trace) -> list[Block]:
    item = trace.item
    names = {"baseline": trace.runs[0].name, "candidate": trace.runs[-1].name}
    about = {"target": " | ".join(item.targets), **item_facts(trace)}
    blocks: list[Block] = [
        Heading(f"Item {item.id}"),
        Facts([(k, str(v)) for k, v in about.items() if v not in (None, "")]),
    ]
    for run in trace.runs:
        blocks += [Heading(f"{run.name} (run {run.id})"), *_quotes(prompt_of(run))]
        blocks += [block for traced in run.samples for block in _sample(traced, item, run)]
    for heading, judgments in judgments_by_heading(trace):
        for judgment in judgments:
            order = f", {judgment.order.replace('_', ' ')}" if judgment.order else ""
            blocks.append(Heading(heading + order))
            if sides := slots(judgment):
                first, second = (f"{names[side]}, the {side}" for side in sides)
                blocks.append(Paragraph(f"Answer A is {first}. Answer B is {second}.", quiet=True))
            blocks += _judgment(judgment)
    if trace.labels:
        blocks.append(Heading("Labels"))
    for label in trace.labels:
        blocks.append(Facts([(label.rater, label_words(label, sides_of(trace, names)))]))
        blocks += [Quote("note", label.note)] if label.note else []
    return blocks


def prompt_of(run: TracedRun) -> list[Step]:
    return transcript.asked(run.messages, run.samples[0].sample if run.samples else None)


def item_facts(trace: Trace) -> dict[str, object]:
    """With its choices, unless a prompt shows them."""
    item = trace.item
    prompts = "".join(message.text for run in trace.runs for message in run.messages)
    unshown = not all(choice in prompts for choice in item.choices or ())
    facts = {
        "choices": "\n".join(item.choices or ()) * unshown,
        "cluster": item.cluster,
        "tools": ", ".join(tool["function"]["name"] for tool in item.tools or ()),
    }
    return {name: text for name, text in facts.items() if text} | item.metadata


def judgments_by_heading(trace: Trace, first: int = 0) -> list[tuple[str, Sequence[Judgment]]]:
    """Each judge's, for each sample and each test of the judge. Those of the sample `first` come first."""
    grouped: dict[str, list[Judgment]] = {}
    is_one = all(len(run.samples) < 2 for run in trace.runs)
    named = {f"Judge {name}": judgments for name, judgments in trace.judges.items()}
    for judge, judgments in ({"The judge": trace.judgments} | named).items():
        for each in sorted(
            judgments, key=lambda j: (bool(j.probe), j.sample != first, j.sample, j.order or "")
        ):
            sample = "" if is_one else f" on sample {each.sample}"
            test = f", tested with {each.probe} copies" if each.probe else ""
            grouped.setdefault(judge + sample + test, []).append(each)
    return list(grouped.items())


def slots(judgment: Judgment) -> tuple[str, ...]:
    """The sides behind its Answer A and Answer B. None are known without an order, or for altered copies."""
    return () if judgment.probe else SIDES.get(judgment.order, ())


def label_words(label: Label, runs: Sequence[tuple[str, str]]) -> str:
    """As in "prefers new" or "2 of 5 on clarity for old". `runs` are the id and the name of each side."""
    names = {"baseline": runs[0][1], "candidate": runs[-1][1]}
    if label.value is None:
        words = "no grade"
    elif label.run is None:
        winner = winner_of(label.value)
        words = "tie" if winner == "tie" else f"prefers {names[winner]}"
    elif label.scale:
        low, high = label.scale
        words = f"{label.grade:.4g} " + (f"of {high:g}" if low in (0, 1) else f"from {low:g} to {high:g}")
    else:
        words = {0.0: "fail", 1.0: "pass"}.get(label.value, f"grade {label.value:.4g}")
    words += f" on {label.measure}" if label.measure else ""
    words += next((f" for {name}" for id, name in runs if id == label.run and len(runs) > 1), "")
    asides = [] if label.random else ["not drawn at random"]
    if label.note and label.shown_first:
        # The note may say "left" or "Answer 2", and the sides may be in another order here.
        asides.append(f"saw {names[label.shown_first]} first, on the left")
    return f"{words} ({'; '.join(asides)})" if asides else words


def sides_of(trace: Trace, names: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each run's id, with the name that its side goes by."""
    return list(zip((run.id for run in trace.runs), names.values(), strict=False))


def _sample(traced: TracedSample, item: Item, run: TracedRun) -> Iterator[Block]:
    yield from _quotes(transcript.answered(traced.sample, item, run.messages), traced.sample)
    yield _facts(sample_facts(traced))
    if isinstance(traced.grade, Judgment):
        yield from _judgment(traced.grade)


def _quotes(steps: Sequence[Step], sample: Sample | None = None) -> Iterator[Quote]:
    for step in steps:
        match step:
            case ShownTurn(message):
                text = message.model_copy(update={"tool_calls": None}).text
                yield Quote(f"turn: {message.role}" if sample else message.role, text)
            case ToolUse(call, result):
                fault = " (its arguments are no JSON object)" * isinstance(call.arguments, str)
                yield Quote(f"tool call: {call.name}{fault}", step.arguments)
                yield from [Quote(f"result of {call.name}", result.text)] if result else ()
            case Text(kind, text, number, about):
                captions = {
                    "reasoning": "reasoning (not graded)",
                    "passage": ", ".join([f"passage {number}", *(f"{k}: {v}" for k, v in about)]),
                    "reply": f"sample {sample.sample if sample else 0}",
                }
                yield Quote(captions.get(kind, kind), text)


def sample_facts(traced: TracedSample) -> Named:
    sample, grade = traced.sample, traced.grade
    facts = call_facts(sample) | {"ended": None if sample.stop == "end" else sample.stop}
    return facts | (score_facts(grade) if isinstance(grade, Score) else {}) | measure_facts(traced)


def score_facts(score: Score) -> Named:
    value = _number(score.value)
    return {
        # A measure may be called "calls" or "length", as other facts are.
        f"measure {score.measure}" if score.measure else "score": value
        and value + (" (doubtful)" if score.doubtful else ""),
        **part_facts(score),
        "extracted": score.extracted,
        "because": score.explanation,
        "scorer failed": score.error,
    }


def part_facts(grade: Score | Judgment) -> Named:
    """A rubric's grade on each criterion, or a score's on each part."""
    kind, parts = ("part", grade.parts) if isinstance(grade, Score) else ("criterion", grade.criteria)
    return {f"{kind} {name}": _number(value) for name, value in (parts or {}).items()}


def measure_facts(traced: TracedSample) -> Named:
    """A sample's grades on the measures besides the primary. A grade that gives several is shown once."""
    facts: Named = {}
    shown = [traced.grade and _whole(traced.grade)]
    for name, grade in traced.measures.items():
        if _whole(grade) not in shown:
            shown.append(_whole(grade))
            is_keyed = isinstance(grade, Judgment) and grade.keyed
            parts = [f"{part.partition(' ')[2]} {value}" for part, value in part_facts(grade).items()]
            said = grade.explanation if isinstance(grade, Score) else grade.text
            value = None if is_keyed else _number(grade.value)
            facts[f"measure {name}"] = "; ".join(filter(None, [value, ", ".join(parts), grade.error, said]))
    return facts


def _whole(grade: Score | Judgment) -> dict[str, object]:
    """What is the same under each of a grade's criteria or parts."""
    return grade.model_dump(exclude={"value"})


def _judgment(judgment: Judgment) -> Iterator[Block]:
    if judgment.reasoning:
        yield Quote("judge's reasoning", judgment.reasoning)
    if judgment.text:
        yield Quote("judge", judgment.text)
    yield _facts(judgment_facts(judgment, {}))


def judgment_facts(judgment: Judgment, names: Mapping[str, str]) -> Named:
    """`names` are those of the two sides, which mean nothing for a test of the judge."""
    winner = judgment.winner and ({} if judgment.probe else names).get(judgment.winner, judgment.winner)
    value = "chance for the candidate" if judgment.winner else "score"
    return {"winner": winner, value: _number(judgment.value)} | part_facts(judgment) | call_facts(judgment)


def call_facts(call: Call) -> Named:
    return {
        call.status: call.error,
        "tokens": f"{call.usage.input:,} in, {call.usage.output:,} out" if call.usage else None,
        "cost": _number(call.cost),
        "calls": str(len(call.charges)) if call.charges else None,
        "time": None
        if call.seconds is None
        else f"{call.seconds:.2f} s" + " (reused from the cache)" * call.cached,
    }


def _number(value: float | None) -> str | None:
    return None if value is None else f"{value:.4g}"


def _facts(facts: Named) -> Facts:
    return Facts([(name, text) for name, text in facts.items() if text is not None])
