"""`harness diagnose`: looking for what an interval cannot see."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Unpack, cast

from harness.analysis.diagnose import messages, variants
from harness.analysis.diagnose.checkpoints import select
from harness.analysis.diagnose.contamination import overlap_scores
from harness.analysis.diagnose.corpus import corpus_files, scan
from harness.analysis.diagnose.overlap import FEWEST_WORDS, NgramSearch, duplicates
from harness.analysis.diagnose.result import Contamination, Diagnosis, DiagnosisKind
from harness.analysis.diagnose.slices import FEWEST_ITEMS, run_slices, slices
from harness.analysis.metrics import declared_bounds
from harness.analysis.result import Frozen
from harness.api.arguments import READING, Named, entries_or_runs, run_name, run_names, uses
from harness.errors import InputError, unknown
from harness.store.judgings import Judging
from harness.store.runs import Run
from harness.store.tables import table_name
from harness.tasks.task import Task
from harness.workflows.checkpoints import read_curve
from harness.workflows.context import Context, Options
from harness.workflows.entries import record
from harness.workflows.importing import resolve_run
from harness.workflows.lists.diagnoses import keep_found
from harness.workflows.named import Name, compared_runs, task_or_run

_NGRAM, _THRESHOLD = 13, 0.5
_SOUGHT = {
    "slices": "a slice that differs",
    "context": "an effect of wording",
    "contamination": "signs of leaked or duplicate items",
    "checkpoints": "loss and metric diverging",
}
_ARGUMENTS = {
    "slices": ("by", "pairs"),
    "context": ("variant", "pair_by", "reference"),
    "contamination": ("corpus", "ngram", "threshold", "reworded"),
    "checkpoints": ("items", "minimize"),
}


@uses("metric", "level", "missing", "note", *READING)
def diagnose(
    kind: DiagnosisKind,
    *sources: Named | Task,
    by: str | Sequence[str] = (),
    pairs: Name | None = None,
    variant: str | None = None,
    pair_by: str | None = None,
    reference: str | None = None,
    corpus: Name | Sequence[Name] = (),
    ngram: int | None = None,
    threshold: float | None = None,
    reworded: Named | None = None,
    items: int | None = None,
    minimize: bool = False,
    **options: Unpack[Options],
) -> Diagnosis:
    """Make one diagnosis, and record it in the ledger.

    - "slices" of a run, two runs, a verdict's entry or a table of `pairs`, `by` the fields named or all.
    - "context" of a run for each wording, or of one run with a `variant` and a `pair_by` field.
    - "contamination" of a task or run, against a `corpus` and a run on `reworded` items.
    - "checkpoints" in a table of loss and metric, measured on so many `items`.

    >>> import harness
    >>> harness.diagnose("contamination", harness.Task(items=["Name the capital of Peru."] * 2)).found
    True
    """
    _check_arguments(kind, locals())
    context = Context(options)
    named = entries_or_runs if kind == "slices" else run_names
    given: list[Name | Task] = [
        name
        for each in sources
        for name in cast(list[Name | Task], [each] if isinstance(each, Task) else named(each))
    ]
    if kind in ("contamination", "checkpoints") and len(given) != 1:
        raise InputError(f"Give one {'table' if kind == 'checkpoints' else 'task or run'} to diagnose.")
    if kind == "contamination":
        paths = [corpus] if isinstance(corpus, str | Path) else corpus
        ngram = _NGRAM if ngram is None else ngram
        threshold = _THRESHOLD if threshold is None else threshold
        return _contamination(
            context, given[0], paths, ngram, threshold, run_name(reworded) if reworded else None
        )
    names = [source for source in given if not isinstance(source, Task)]
    if len(names) < len(given):
        raise InputError(f"A task has no scores to diagnose for {kind}. Run it, and give the run's id.")
    if kind == "slices":
        return _slices(context, names, pairs, [by] if isinstance(by, str) else by, options)
    if kind == "context":
        return _context(context, names, variant, pair_by, reference)
    return _checkpoints(context, names[0], items, minimize)


def _check_arguments(kind: object, given: dict[str, Any]) -> None:
    if not isinstance(kind, str) or kind not in _ARGUMENTS:
        raise InputError(
            unknown("diagnosis", kind if isinstance(kind, str) else type(kind).__name__, _ARGUMENTS)
        )
    for other, names in _ARGUMENTS.items():
        for name in names:
            if other != kind and given[name]:
                raise InputError(f"{name} applies to {other}, not to {kind}. Leave it out.")


def _slices(
    context: Context, names: Sequence[Name], pairs: Name | None, by: Sequence[str], options: Options
) -> Diagnosis:
    if bool(names) == bool(pairs) or len(names) > 2:
        raise InputError("Give one run, a BASELINE and a CANDIDATE, a verdict's entry, or --pairs FILE.")
    runs, judging = compared_runs(context, names, pairs, options)
    part = (
        slices(runs[0], runs[1], judging, context.rule, by)
        if len(runs) == 2
        else run_slices(runs[0], context.rule, by)
    )
    if part.overall is None:
        raise InputError("Too few items have a score to slice. `harness show RUN` says why.")
    if not part.slices:
        causes = "".join(f' "{field}" {why}.' for field, why in part.skipped.items())
        raise InputError(
            f"There is nothing to slice by.{causes} "
            f"Give the items a column, such as topic, in which {FEWEST_ITEMS} or more share a value."
        )
    judged = bool(judging) or any(run.header.judge for run in runs)
    words = messages.slice_findings(part), messages.slice_limits(part, judged)
    subject = " against ".join(reversed(part.systems))
    return _conclude(context, "slices", subject, part, *words, [*runs, *filter(None, [judging])])


def _context(
    context: Context, names: Sequence[Name], variant: str | None, pair_by: str | None, reference: str | None
) -> Diagnosis:
    if len(names) == 1 and variant and pair_by:
        runs = [resolve_run(context, names[0])]
        part = variants.within_run(runs[0], variant, pair_by, reference, context.rule)
    elif len(names) > 1 and not (variant or pair_by or reference):
        runs = [resolve_run(context, name) for name in names]
        part = variants.between_runs(runs, context.rule)
    else:
        raise InputError(
            "Give a run for each wording, or else one run with --variant FIELD and --pair-by FIELD."
        )
    subject = f"{', '.join(each.name for each in part.variants)} against {part.reference}"
    limits = chain(messages.wording_limits(runs), messages.context_limits(part, context.rule.level))
    return _conclude(context, "context", subject, part, messages.context_findings(part), limits, runs)


def _contamination(
    context: Context,
    source: Name | Task,
    paths: Sequence[Name],
    ngram: int,
    threshold: float,
    reworded: Name | None,
) -> Diagnosis:
    if ngram < FEWEST_WORDS:
        raise InputError(
            f"ngram cannot be {ngram}. Use {FEWEST_WORDS} or more, as fewer words match by chance."
        )
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold cannot be {threshold}. Use a share from 0 to 1.")
    files, rule = corpus_files(paths), context.rule
    subject = task_or_run(context, source)
    runs = [subject] if isinstance(subject, Run) else []
    if reworded and not runs:
        raise InputError("--reworded compares scores, so give the run on the original items, not the task.")
    runs += [resolve_run(context, reworded)] if reworded else []
    items = (
        [subject.prompt(id).item for id in subject.items] if isinstance(subject, Run) else list(subject.items)
    )
    if (paths or not reworded) and not any(item.input for item in items):
        raise InputError(
            f"{subject.name} does not hold its questions. Add an input column, or give the task."
        )
    rewording = variants.rewording(runs[0], runs[1], rule) if reworded else None
    corpus = scores = None
    if paths:
        search = NgramSearch(items, ngram)
        corpus = search.result(threshold, scan(search, files, context.table.encoding))
        scores = overlap_scores(runs[0], corpus, search.sought(), rule) if runs else None
    part = Contamination(
        items=len(items),
        bounds=declared_bounds(runs) if runs else None,
        duplicates=duplicates(items),
        corpus=corpus,
        scores=scores,
        rewording=rewording,
    )
    limits = chain(messages.wording_limits(runs), messages.contamination_limits(part, rule.level))
    findings = messages.contamination_findings(part, rule.level)
    kept = runs or keep_found(context.logs, subject.name, items, part)
    return _conclude(context, "contamination", subject.name, part, findings, limits, kept)


def _checkpoints(context: Context, path: Name, items: int | None, minimize: bool) -> Diagnosis:
    if items is not None and items < 1:
        raise InputError(f"items cannot be {items}. Give the number of held-out items behind the metric.")
    part = select(read_curve(path, context.table), items, minimize, context.rule.level)
    words = messages.checkpoint_findings(part), messages.checkpoint_limits(part, items)
    return _conclude(context, "checkpoints", table_name(path), part, *words, [])


def _conclude(
    context: Context,
    kind: DiagnosisKind,
    subject: str,
    part: Frozen,
    findings: messages.Words,
    limits: messages.Words,
    evidence: Sequence[Run | Judging],
) -> Diagnosis:
    found, runs = messages.reasons(findings), [log for log in evidence if isinstance(log, Run)]
    sources = [*(run.header.system for run in runs), *(log.header.judge for log in evidence)]
    result = Diagnosis.model_validate(
        {
            "kind": kind,
            "subject": subject,
            "found": bool(found),
            "findings": found,
            "reasons": messages.reasons(chain(limits, messages.run_limits(runs))),
            "simulated": any(source and source.simulated for source in sources),
            "level": context.rule.level,
            "rule": context.rule,
            kind: part,
        }
    )
    summary = f"{subject}: {'found' if found else 'did not find'} {_SOUGHT[kind]}"
    return record(context, "diagnosis", summary, result, evidence)
