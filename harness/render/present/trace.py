"""One item's full trace."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile

from harness.analysis.trace import Trace, TracedSample
from harness.records import Call, Item, Judgment, Message, Sample, Score, ToolCall
from harness.render.blocks import Block, Facts, Heading, Quote
from harness.render.present.base import present
from harness.store.turns import Opening, last_calls, steps


@present.register
def _(trace: Trace) -> list[Block]:
    item = trace.item
    about = {"target": " | ".join(item.targets), **item_facts(item)}
    blocks: list[Block] = [
        Heading(f"Item {item.id}"),
        Facts([(k, str(v)) for k, v in about.items() if v not in (None, "")]),
    ]
    for run in trace.runs:
        blocks.append(Heading(f"{run.name} (run {run.id})"))
        blocks += [Quote(message.role, message.text) for message in run.messages if message.text]
        blocks += [block for traced in run.samples for block in _sample(traced, item, run.messages)]
    for judgment in trace.judgments:
        order = (judgment.order or "order unknown").replace("_", " ")
        blocks += [Heading(f"Judgment of sample {judgment.sample}, {order}"), *_judgment(judgment)]
    return blocks


def item_facts(item: Item) -> dict[str, object]:
    tools = ", ".join(tool["function"]["name"] for tool in item.tools or ())
    return {
        name: text for name, text in (("cluster", item.cluster), ("tools", tools)) if text
    } | item.metadata


def _sample(traced: TracedSample, item: Item, prompt: Sequence[Message]) -> Iterator[Block]:
    sample, grade = traced.sample, traced.grade
    yield from (Quote(caption, text) for caption, text in turns(sample, item, prompt))
    if sample.reasoning:
        yield Quote("reasoning (not graded)", sample.reasoning)
    if sample.output or (sample.output is not None and not sample.tool_calls):
        yield Quote(f"sample {sample.sample}", sample.output)
    yield from (Quote(caption, text) for caption, text in returned(sample, item))
    facts = call_facts(sample) | {"ended": None if sample.stop == "end" else sample.stop}
    if isinstance(grade, Score):
        facts |= score_facts(grade)
    yield _facts(facts | measure_facts(traced))
    if isinstance(grade, Judgment):
        yield from _judgment(grade)


def turns(sample: Sample, item: Item, prompt: Sequence[Message]) -> Iterator[tuple[str, str]]:
    """What lies between the prompt and the last reply, each part with a caption."""
    if not sample.trace:
        yield from (("turn: user", turn) for turn in item.turns or ())
        return
    known = {message.text for message in (*prompt, *item.chat)}
    leading = takewhile(lambda turn: turn.role in ("system", "user"), sample.trace)
    between = steps(sample, Opening.of(item.chat))
    for turn in (*(each for each in leading if each.text not in known), *between):
        if text := turn.model_copy(update={"tool_calls": None}).text:
            yield f"turn: {turn.role}", text
        yield from map(_call, turn.tool_calls or ())


def returned(sample: Sample, item: Item) -> Iterator[tuple[str, str]]:
    """What a system gave besides its text, each part with a caption."""
    for number, passage in enumerate(sample.context or (), 1):
        yield f"passage {number}", passage if isinstance(passage, str) else _json(passage)
    yield from map(_call, last_calls(sample, Opening.of(item.chat)))
    if sample.data is not None:
        yield "data", _json(sample.data)


def _call(call: ToolCall) -> tuple[str, str]:
    if isinstance(call.arguments, str):
        return f"tool call: {call.name} (its arguments are no JSON object)", call.arguments
    return f"tool call: {call.name}", _json(call.arguments)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def score_facts(score: Score) -> dict[str, str | None]:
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


def part_facts(grade: Score | Judgment) -> dict[str, str | None]:
    """A rubric's grade on each criterion, or a score's on each part."""
    kind, parts = ("part", grade.parts) if isinstance(grade, Score) else ("criterion", grade.criteria)
    return {f"{kind} {name}": _number(value) for name, value in (parts or {}).items()}


def measure_facts(traced: TracedSample) -> dict[str, str | None]:
    """A sample's grades on the measures besides the primary. A grade that gives several is shown once."""
    facts: dict[str, str | None] = {}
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
    value = "chance for the candidate" if judgment.winner else "score"
    graded = {"winner": judgment.winner, value: _number(judgment.value)}
    yield _facts(graded | part_facts(judgment) | call_facts(judgment))


def call_facts(call: Call) -> dict[str, str | None]:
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


def _facts(facts: dict[str, str | None]) -> Facts:
    return Facts([(name, text) for name, text in facts.items() if text is not None])
