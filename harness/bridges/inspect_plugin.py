"""Our rubric judges and intervals inside Inspect, which loads this module by entry point."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState
from inspect_ai.util import registry_info

# Inspect loads every entry point whenever it starts, so the rest of harness is imported on use.


def _register(decorator: Callable[..., Any], **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As `harness/NAME`. Inspect adds that prefix itself, except in an editable install."""

    def register(function: Callable[..., Any]) -> Any:
        name = f"harness/{function.__name__}"
        registered = decorator(name=name, **options)(function)
        if registry_info(registered).name == name:
            return registered
        return decorator(name=function.__name__, **options)(function)

    return register


@_register(metric)
def interval(level: float = 0.95, cluster: str | None = None, low: float = 0.0, high: float = 1.0) -> Metric:
    """The mean over items, with its interval.

    Args:
        level: The confidence level.
        cluster: The key of the samples' metadata that says which items are not independent.
        low: The lowest possible score.
        high: The highest possible score.
    """
    from harness import stats
    from harness.errors import CallError, InputError
    from harness.scorers.inspect import read_score

    def compute(scores: list[SampleScore]) -> Value:
        values, clusters = [], []
        for sample in scores:
            metadata = sample.sample_metadata or {}
            if cluster and cluster not in metadata:
                raise InputError(f'Sample {sample.sample_id} has no "{cluster}" in its metadata. Add it.')
            with suppress(CallError):
                values.append(read_score(sample.score))
                clusters.append(str(metadata.get(cluster or "")))
        if not values:
            return {"items": 0}
        mean = stats.mean(values, (low, high), clusters if cluster else None, level=level)
        return {"mean": mean.value, "low": mean.low, "high": mean.high, "items": mean.n}

    return compute


@_register(scorer, metrics=[interval()])
def rubric(judge: str) -> Scorer:
    """Grade from 0 to 1 with a rubric judge. A judgment that fails leaves its sample unscored.

    Args:
        judge: As for `--judge`: a judge's name, its file, or any model.
    """
    from harness.bridges.inspect_samples import read_item
    from harness.errors import InputError
    from harness.judges import load_judge
    from harness.models.reasoning import split_reasoning
    from harness.records import Sample
    from harness.runner.budget import Limits
    from harness.runner.calls import Caller
    from harness.runner.judging import grade

    loaded, busy = load_judge(judge, "rubric"), 0
    if loaded.kind != "rubric":
        raise InputError(
            f"{loaded.source.name} picks between two answers, and Inspect has one. Give a rubric judge."
        )

    async def score(state: TaskState, target: Target) -> Score:
        nonlocal busy
        if state.output.choices and state.output.stop_reason == "content_filter":
            return Score.unscored(reason="scoring_failed", explanation="A content filter stopped the reply.")
        choices = [choice.value for choice in state.choices] or None
        item = read_item(state.sample_id, state.input, target, choices=choices, metadata=state.metadata)
        loaded.check([item])
        busy += 1
        try:
            answer = split_reasoning(state.output.completion)[0]
            judgment = await grade(
                loaded,
                Caller(Limits(), None),
                item,
                Sample(item=item.id, sample=state.epoch - 1, output=answer),
            )
        finally:
            busy -= 1
            # Inspect never says that it has finished, so connections close whenever none is in use.
            for model in loaded.models:
                if not busy:
                    await model.aclose()
        text = "(simulation) " * loaded.source.simulated + (judgment.text or judgment.error or "")
        if judgment.value is None:
            return Score.unscored(reason="grader_failed", explanation=text)
        return Score(value=judgment.value, explanation=text)

    return score
