"""One item's full trace."""

import json
from collections.abc import Iterator

from harness.analysis.trace import Trace, TracedSample
from harness.records import Call, Judgment, Sample, Score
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
        blocks += [Quote(message.role, message.text) for message in run.messages if message.text]
        blocks += [block for traced in run.samples for block in _sample(traced)]
    for judgment in trace.judgments:
        order = (judgment.order or "order unknown").replace("_", " ")
        blocks += [Heading(f"Judgment of sample {judgment.sample}, {order}"), *_judgment(judgment)]
    return blocks


def _sample(traced: TracedSample) -> Iterator[Block]:
    sample, grade = traced.sample, traced.grade
    yield from (Quote(f"turn: {message.role}", message.text) for message in sample.trace or ())
    if sample.reasoning:
        yield Quote("reasoning (not graded)", sample.reasoning)
    if sample.output is not None:
        yield Quote(f"sample {sample.sample}", sample.output)
    yield from (Quote(caption, text) for caption, text in returned(sample))
    facts = call_facts(sample) | {"ended": None if sample.stop == "end" else sample.stop}
    if isinstance(grade, Score):
        facts |= score_facts(grade)
    yield _facts(facts | measure_facts(traced))
    if isinstance(grade, Judgment):
        yield from _judgment(grade)


def returned(sample: Sample) -> Iterator[tuple[str, str]]:
    """What a system gave besides its text, each part with a caption."""
    for number, passage in enumerate(sample.context or (), 1):
        yield f"passage {number}", passage if isinstance(passage, str) else _json(passage)
    for call in sample.tool_calls or ():
        yield f"tool call: {call.name}", _json(call.arguments)
    if sample.data is not None:
        yield "data", _json(sample.data)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def score_facts(score: Score) -> dict[str, str | None]:
    value = _number(score.value)
    return {
        score.measure or "score": value and value + (" (doubtful)" if score.doubtful else ""),
        "extracted": score.extracted,
        "because": score.explanation,
        "scorer failed": score.error,
    }


def measure_facts(traced: TracedSample) -> dict[str, str | None]:
    """A sample's grades on the measures besides the primary."""
    return {
        f"measure {name}": "; ".join(
            filter(
                None,
                [
                    _number(grade.value),
                    grade.error,
                    grade.explanation if isinstance(grade, Score) else grade.text,
                ],
            )
        )
        for name, grade in traced.measures.items()
    }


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
