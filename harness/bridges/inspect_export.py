"""A run as an Inspect log. Importing this module imports Inspect."""

import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from inspect_ai import log as logs
from inspect_ai import model as models
from inspect_ai.event import ErrorEvent, Event, ModelEvent, ScoreEvent
from inspect_ai.scorer import Score as InspectScore

from harness.analysis.summary import RunSummary
from harness.bridges.inspect_samples import OURS
from harness.models.provider import inspect_message
from harness.records import Item, Message, Prompt, Sample, Score, Source
from harness.stats import Estimate
from harness.store import jsonl
from harness.store.measures import MeasureKey
from harness.store.runs import Run
from harness.store.turns import Opening, last_calls, steps

_BEYOND_INSPECT = {"data", "context", "tool_calls", "turn_reasoning", "charges", "cost"}


def write_log(run: Run, summary: RunSummary, path: Path) -> None:
    """The file appears whole or not at all."""
    log = _log(run, summary)
    with jsonl.writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder,
            ThreadPoolExecutor(1) as pool,
        ):
            draft = Path(folder, f"draft{path.suffix.lower()}").resolve()
            # In a thread, as Inspect would otherwise patch a running event loop to nest its own.
            pool.submit(logs.write_eval_log, log, str(draft)).result()
            draft.replace(path)


def _log(run: Run, summary: RunSummary) -> logs.EvalLog:
    header, measures = run.header, run.measures
    scorer = run.primary if len(measures) > 1 else "+".join(summary.graded_by) or "score"
    scorers = {name if key else scorer: key for name, key in measures.items()}
    means = [summary.metrics.get("mean"), *list(summary.measures.values())[1:]]
    samples = [
        _sample(run, prompt, index, scorers)
        for prompt in map(run.prompt, run.items)
        for index in range(run.expected(run.items[prompt.item.id]))
    ]
    ours = {
        "run": run.id,
        "scorer": scorer,
        "notes": header.notes,
        "system": header.system.model_dump(),
        "sampling": header.model_dump(include={"samples", "sequential"}),
        "grading": header.model_dump(include={"scorers", "judge", "bounds"}),
        "measures": {name: _grading(run, name, key) for name, key in measures.items() if key},
    }
    spec = logs.EvalSpec(
        created=header.created,
        task=header.task.name,
        task_id=run.id,
        run_id=run.id,
        model=run.name,
        tags=["simulation"] * summary.simulated,
        dataset=logs.EvalDataset(name=header.task.name, samples=len(run.items), sample_ids=list(run.items)),
        config=logs.EvalConfig(epochs=max(sample.epoch for sample in samples)),
        packages=header.versions,
        metadata={OURS: ours},
    )
    results = logs.EvalResults(
        total_samples=summary.total,
        completed_samples=sum(not sample.error for sample in samples),
        scores=[
            _figures(name, mean, summary.items) for name, mean in zip(scorers, means, strict=True) if mean
        ],
    )
    stats = logs.EvalStats(started_at=header.created, completed_at=header.created)
    return logs.EvalLog(status="success", eval=spec, results=results, stats=stats, samples=samples)


def _grading(run: Run, name: str, measure: MeasureKey) -> dict[str, Any]:
    """The header's fields for a run that had only this measure."""
    declared = run.header.measures.get(measure.grader)
    is_judged = any(run.kind(id, measure) == "rubric" for id in run.items)
    judge = run.judge(measure) if is_judged else None
    scorers = [] if judge else [declared.grader] if declared else run.header.scorers or [Source(name=name)]
    return {
        "scorers": [source.model_dump() for source in scorers],
        "judge": judge and judge.model_dump(),
        "bounds": run.bounds(measure),
    }


def _figures(scorer: str, mean: Estimate, items: int) -> logs.EvalScore:
    figures = {"mean": mean.value, "low": mean.low, "high": mean.high}
    return logs.EvalScore(
        name=scorer,
        scorer=scorer,
        scored_samples=mean.n,
        unscored_samples=items - mean.n,
        metrics={name: logs.EvalMetric(name=name, value=value) for name, value in figures.items()},
        metadata={"level": mean.level, "method": mean.method},
    )


def _sample(
    run: Run, prompt: Prompt, index: int, scorers: Mapping[str, MeasureKey | None]
) -> logs.EvalSample:
    item = prompt.item
    sample = run.sample(item.id, index)
    scores = {name: score for name, key in scorers.items() if (score := _score(run, item.id, index, key))}
    own = item.model_dump(
        include={"cluster", "scorer", "test", "entry_point", "turns", "tools"}, exclude_none=True
    )
    ours = {"kind": prompt.kind, "item": own, "missing": sample is None}
    asked = [inspect_message(m).model_copy(update={"source": "input"}) for m in prompt.messages or item.chat]
    fields: dict[str, Any] = {"messages": asked, "error": _error("It was never asked.")}
    if sample:
        fields = _outcome(run.name, item, sample, asked)
        ours["sample"] = sample.model_dump(include=_BEYOND_INSPECT, exclude_none=True)
    exported = logs.EvalSample(
        id=item.id,
        epoch=index + 1,
        input=item.input if isinstance(item.input, str) else list(map(inspect_message, item.input)),
        target=item.target or "",
        choices=item.choices,
        scores=scores or None,
        metadata=item.metadata | {OURS: ours},
        **fields,
    )
    exported.events = list(_events(exported, run.header.created))
    return exported


def _events(sample: logs.EvalSample, created: str) -> Iterator[Event]:
    """Inspect's viewer opens a sample on these, and not on its messages."""
    when: dict[str, Any] = {"timestamp": created, "working_start": 0}
    if sample.error:
        yield ErrorEvent(error=sample.error, **when)
    elif sample.output.choices:
        yield ModelEvent(
            model=sample.output.model,
            input=sample.messages[:-1],
            tools=[],
            tool_choice="none",
            config=models.GenerateConfig(),
            output=sample.output,
            **when,
        )
    for score in (sample.scores or {}).values():
        yield ScoreEvent(score=score, target=sample.target, **when)


def _outcome(model: str, item: Item, sample: Sample, asked: list[models.ChatMessage]) -> dict[str, Any]:
    output = models.ModelOutput(model=model)
    if sample.status == "filtered":
        output = models.ModelOutput.from_content(model, "", "content_filter", sample.error)
    elif sample.output is not None:
        content: list[models.Content] = [
            models.ContentText(text=sample.output, refusal=sample.stop == "refusal")
        ]
        if sample.reasoning:
            content.insert(0, models.ContentReasoning(reasoning=sample.reasoning))
        output = models.ModelOutput.from_content(
            model, content, "max_tokens" if sample.stop == "length" else "stop"
        )
    if usage := sample.usage:
        output.usage = models.ModelUsage(
            input_tokens=usage.input, output_tokens=usage.output, total_tokens=usage.input + usage.output
        )
    turns = list(map(inspect_message, _turns(item, sample)))
    if sample.output is not None and isinstance(reply := turns[-1], models.ChatMessageAssistant):
        output.message.tool_calls = reply.tool_calls
        turns[-1] = output.message
    return {
        "messages": asked + turns,
        "output": output,
        "model_usage": {model: output.usage} if output.usage else {},
        "total_time": sample.seconds,
        "error": None if sample.status == "ok" else _error(sample.error or sample.status),
    }


def _turns(item: Item, sample: Sample) -> list[Message]:
    """What followed the prompt, with the reply and every tool call."""
    opening = Opening.of(item.chat)
    reply = Message(
        role="assistant", content=sample.output or "", tool_calls=last_calls(sample, opening) or None
    )
    return steps(sample, opening) + [reply] * (sample.output is not None)


def _error(message: str) -> logs.EvalError:
    return logs.EvalError(message=message, traceback=message, traceback_ansi=message)


def _score(run: Run, id: str, index: int, measure: MeasureKey | None) -> InspectScore | None:
    if not ((sample := run.items[id].sample(index)) and (grade := run.grade(id, index, measure))):
        return None
    answer, text = (grade.extracted, grade.explanation) if isinstance(grade, Score) else (None, grade.text)
    if (own := sample.on(measure)).score is not None:
        metadata = {OURS: {"doubtful": True}} if own.doubtful else None
        return InspectScore(value=own.score, answer=answer, explanation=text, metadata=metadata)
    if grade.status == "ok":
        return InspectScore.unscored(explanation="It does not apply.", metadata={OURS: {"applies": False}})
    reason = "grader_failed" if grade.status == "unreadable" else "scoring_failed"
    return InspectScore.unscored(reason=reason, explanation=text or grade.error)
