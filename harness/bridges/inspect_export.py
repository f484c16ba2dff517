"""A run as an Inspect log. Importing this module imports Inspect."""

import tempfile
from collections.abc import Iterator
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
from harness.records import Judgment, Message, Prompt, Sample, Score
from harness.store import jsonl
from harness.store.runs import Run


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
    header, scorer = run.header, "+".join(summary.graded_by) or "score"
    samples = [
        _sample(run, prompt, index, scorer)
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
        scores=[_figures(summary, scorer)] if summary.metrics else [],
    )
    stats = logs.EvalStats(started_at=header.created, completed_at=header.created)
    return logs.EvalLog(status="success", eval=spec, results=results, stats=stats, samples=samples)


def _figures(summary: RunSummary, scorer: str) -> logs.EvalScore:
    mean = summary.metrics["mean"]
    figures = {"mean": mean.value, "low": mean.low, "high": mean.high}
    return logs.EvalScore(
        name=scorer,
        scorer=scorer,
        scored_samples=mean.n,
        unscored_samples=summary.items - mean.n,
        metrics={name: logs.EvalMetric(name=name, value=value) for name, value in figures.items()},
        metadata={"level": mean.level, "method": mean.method},
    )


def _sample(run: Run, prompt: Prompt, index: int, scorer: str) -> logs.EvalSample:
    item = prompt.item
    sample, grade = run.sample(item.id, index), run.grade(item.id, index)
    own = item.model_dump(include={"cluster", "scorer", "test", "entry_point"}, exclude_none=True)
    question = [Message(role="user", content=item.input)] if isinstance(item.input, str) else item.input
    asked = [inspect_message(m).model_copy(update={"source": "input"}) for m in prompt.messages or question]
    fields: dict[str, Any] = {"messages": asked, "error": _error("It was never asked.")}
    if sample:
        fields = _outcome(run.name, sample, asked)
    exported = logs.EvalSample(
        id=item.id,
        epoch=index + 1,
        input=item.input if isinstance(item.input, str) else list(map(inspect_message, item.input)),
        target=item.target or "",
        choices=item.choices,
        scores={scorer: _score(grade)} if grade else None,
        metadata=item.metadata | {OURS: {"kind": prompt.kind, "item": own, "missing": sample is None}},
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


def _outcome(model: str, sample: Sample, asked: list[models.ChatMessage]) -> dict[str, Any]:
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
    turns = list(map(inspect_message, sample.trace or [])) or (
        [] if sample.output is None else [output.message]
    )
    return {
        "messages": asked + turns,
        "output": output,
        "model_usage": {model: output.usage} if output.usage else {},
        "total_time": sample.seconds,
        "error": None if sample.status == "ok" else _error(sample.error or sample.status),
    }


def _error(message: str) -> logs.EvalError:
    return logs.EvalError(message=message, traceback=message, traceback_ansi=message)


def _score(grade: Score | Judgment) -> InspectScore:
    answer, text = (grade.extracted, grade.explanation) if isinstance(grade, Score) else (None, grade.text)
    if grade.status == "ok" and grade.value is not None:
        return InspectScore(value=grade.value, answer=answer, explanation=text)
    reason = "grader_failed" if grade.status == "unreadable" else "scoring_failed"
    return InspectScore.unscored(reason=reason, explanation=text or grade.error)
