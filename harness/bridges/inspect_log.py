"""Inspect's logs as runs, with a measure for each scorer. Inspect is slow to import, so that waits for a log."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.bridges.inspect_samples import OURS, Grader, records_of
from harness.bridges.peer import Imported, PeerRun, disagreement, importer
from harness.errors import InputError
from harness.models.keys import scrub
from harness.records import Item, Kind, Prompt, Record, Sample, Source

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog, EvalSample


def is_log(document: dict[str, Any]) -> bool:
    return isinstance(document.get("eval"), dict) and bool({"status", "plan", "samples"} & document.keys())


def load(path: Path) -> EvalLog:
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    if path.suffix.lower() == ".gz":
        raise InputError(f"{path}: Inspect reads no gzipped log. Unpack it.")
    from inspect_ai.log import read_eval_log

    kind: Any = path.suffix.lower().removeprefix(".")
    # In a thread, as Inspect would otherwise patch the running event loop to nest its own.
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read_eval_log, str(path.resolve()), format=kind)
        try:
            return reading.result()
        except Exception as error:  # From zip, JSON and pydantic readers, with no narrower base.
            raise InputError(
                f"{path}: not a whole Inspect log ({scrub(str(error))[:120]}). Copy it again."
            ) from None


def read(path: str | Path, log: EvalLog) -> list[PeerRun]:
    if not log.samples:
        raise InputError(
            f"{path} holds no samples{', only the metrics in its header' * bool(log.results)}. "
            "A verdict needs each item's score: run Inspect again, with its samples logged."
        )
    planned = {str(id): place for place, id in enumerate(log.eval.dataset.sample_ids or [])}
    samples = sorted(log.samples, key=lambda s: (planned.get(str(s.id), len(planned)), s.epoch))
    for (id, epoch), times in Counter((str(sample.id), sample.epoch) for sample in samples).items():
        if times > 1 or epoch < 1:
            raise InputError(f'{path}: sample "{id}" has epoch {epoch} {times} times. Restore the log.')
    return [_run(log, samples, grader) for grader in _graders(log, samples)]


def _graders(log: EvalLog, samples: list[EvalSample]) -> list[Grader]:
    """A scorer that gives several values is several graders."""
    found = dict.fromkeys(
        Grader(name, key)
        for sample in samples
        for name, score in (sample.scores or {}).items()
        for key in (score.value if isinstance(score.value, dict) else [None])
    )
    split = {grader.scorer for grader in found if grader.key}
    primary = _exported(log).get("scorer", "")
    order = [primary, *(scorer.name for scorer in log.eval.scorers or ()), *(g.scorer for g in found)]
    graders = [g for g in found if g.key or g.scorer not in split] or [Grader(primary)]
    return sorted(graders, key=lambda grader: order.index(grader.scorer))


def _exported(log: EvalLog) -> dict[str, Any]:
    return dict((log.eval.metadata or {}).get(OURS, {}))


def _run(log: EvalLog, samples: list[EvalSample], grader: Grader) -> PeerRun:
    model, exported = log.eval.model, _exported(log)
    system = Source(name=model, models=[model], simulated=model.startswith("mockllm/"))
    header: dict[str, Any] = {"scorers": [Source(name=grader.name)] if grader.scorer else []}
    as_exported = exported.get("scorer") == grader.scorer
    if exported:
        system = Source.model_validate(exported["system"])
        grading = exported["grading"] if as_exported else exported.get("measures", {}).get(grader.scorer, {})
        header |= exported["sampling"] | grading
    kind: Kind | None = None if as_exported else "rubric" if header.get("judge") else "rule"
    records = [*records_of(samples, model, grader, kind), *_unfinished(log, samples)]
    notes = [*exported.get("notes", []), *_notes(log, samples, grader), *_check_header(log, grader, records)]
    keys, measure = (grader.name, grader.scorer), (grader.key or grader.name, grader.name)
    joining: dict[str, Any] = {"measure": measure, "joins_unasked": True, "is_ours": bool(exported)}
    return PeerRun(log.eval.task, system, records, notes, keys, header, **joining)


def _unfinished(log: EvalLog, samples: list[EvalSample]) -> Iterator[Record]:
    """What a stopped evaluation never reached is a failure: the samples that end first are not a random few."""
    if log.status == "success":
        return
    logged = {(str(sample.id), sample.epoch) for sample in samples}
    known = dict.fromkeys(str(sample.id) for sample in samples)
    for id in known | dict.fromkeys(map(str, log.eval.dataset.sample_ids or [])):
        if id not in known:
            yield Prompt(item=Item(id=id, input=""))
        for index in range(log.eval.config.epochs or 1):
            if (id, index + 1) not in logged:
                yield Sample(item=id, sample=index, status="error", error="Inspect stopped before it.")


def _notes(log: EvalLog, samples: list[EvalSample], grader: Grader) -> Iterator[str]:
    if log.status != "success":
        cause = f" ({scrub(log.error.message)[:120]})" if log.error else ""
        yield f'Inspect\'s status is "{log.status}"{cause}, so the evaluation may be unfinished.'
    if not grader.scorer:
        yield "Inspect scored none of these samples. `harness score` can grade the replies."
    if limits := Counter(sample.limit.type for sample in samples if sample.limit):
        reached = ", ".join(f"{times} reached the {kind} limit" for kind, times in limits.items())
        yield f"Of the samples, {reached}. Inspect graded them as they stood."
    if (reducers := log.eval.config.epochs_reducer) and "mean" not in reducers:
        yield f"Inspect reduces epochs by {', '.join(reducers)}. Here they are averaged, or follow --metric."
    for scorer in log.eval.scorers or []:
        options = scorer.options or {}
        has_model = options.get("model") or options.get("model_role", "grader") in (
            log.eval.model_roles or {}
        )
        if scorer.name == grader.scorer and scorer.name.startswith("model_graded") and not has_model:
            yield f"{scorer.name} names no grader, so the model graded its own replies."


def _check_header(log: EvalLog, grader: Grader, records: list[Record]) -> Iterator[str]:
    if not log.results:
        return
    if log.status == "success" and log.results.total_samples != len(log.samples or []):
        yield f"The header counts {log.results.total_samples} samples, but the log holds {len(log.samples or [])}."
    for score in log.results.scores:
        same = (
            (score.scorer, score.name) == (grader.scorer, grader.key)
            if grader.key
            else score.name == grader.scorer
        )
        if not same or score.reducer not in (None, "mean"):
            continue
        if metric := next((name for name in ("accuracy", "mean") if name in score.metrics), None):
            yield from disagreement(metric, score.metrics[metric].value, records)
        elif score.metrics:
            yield f"Inspect reports {', '.join(score.metrics)}. Here the score is the mean over items."


@importer("Inspect")
def _import(path: Path, document: Any) -> Imported | None:
    is_archive = path.suffix.lower() == ".eval" and not path.is_dir()
    return read(path, load(path)) if is_archive or (isinstance(document, dict) and is_log(document)) else None
