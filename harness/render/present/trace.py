"""One item's full trace."""

from collections.abc import Iterator

from harness.analysis.trace import Trace, TracedSample
from harness.records import Call, Judgment, Score
from harness.render.blocks import Block, Facts, Heading, Quote
from harness.render.present.base import present


@present.register
def _(trace: Trace) -> list[Block]:
    item = trace.item
    about = {"target": " | ".join(item.targets), "cluster": item.cluster, **item.metadata}
    blocks: list[Block] = [
        Heading(f"Item {item.id}"),
        Facts([(k, str(v)) for k, v in about.items() if v not in (None, "")]),
    ]
    for run in trace.runs:
        blocks.append(Heading(f"{run.name} (run {run.id})"))
        blocks += [Quote(message.role, message.content) for message in run.messages if message.content]
        blocks += [block for traced in run.samples for block in _sample(traced)]
    for judgment in trace.judgments:
        order = (judgment.order or "order unknown").replace("_", " ")
        blocks += [Heading(f"Judgment of sample {judgment.sample}, {order}"), *_judgment(judgment)]
    return blocks


def _sample(traced: TracedSample) -> Iterator[Block]:
    sample, grade = traced.sample, traced.grade
    yield from (Quote(f"turn: {message.role}", message.content) for message in sample.trace or ())
    if sample.reasoning:
        yield Quote("reasoning (not graded)", sample.reasoning)
    if sample.output is not None:
        yield Quote(f"sample {sample.sample}", sample.output)
    facts = call_facts(sample) | {"ended": None if sample.stop == "end" else sample.stop}
    if isinstance(grade, Score):
        facts |= {"score": _number(grade.value), "extracted": grade.extracted, "because": grade.explanation}
        facts["scorer failed"] = grade.error
    yield _facts(facts)
    if isinstance(grade, Judgment):
        yield from _judgment(grade)


def _judgment(judgment: Judgment) -> Iterator[Block]:
    if judgment.reasoning:
        yield Quote("judge's reasoning", judgment.reasoning)
    if judgment.text:
        yield Quote("judge", judgment.text)
    value = "chance for the candidate" if judgment.winner else "score"
    yield _facts({"winner": judgment.winner, value: _number(judgment.value)} | call_facts(judgment))


def call_facts(call: Call) -> dict[str, str | None]:
    return {
        call.status: call.error,
        "tokens": f"{call.usage.input:,} in, {call.usage.output:,} out" if call.usage else None,
        "time": None
        if call.seconds is None
        else f"{call.seconds:.2f} s" + " (reused from the cache)" * call.cached,
    }


def _number(value: float | None) -> str | None:
    return None if value is None else f"{value:.4g}"


def _facts(facts: dict[str, str | None]) -> Facts:
    return Facts([(name, text) for name, text in facts.items() if text is not None])
