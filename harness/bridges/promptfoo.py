"""promptfoo's JSON output, versions 1 to 3. Each provider with each prompt is one system."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.bridges.peer import Imported, PeerRun, as_question, as_text, importer, listing, number
from harness.errors import InputError
from harness.models.keys import scrub
from harness.models.replies import read_usage
from harness.records import Item, Message, Prompt, Record, Sample, Score, Source, digest

Row = dict[str, Any]

_PROVIDER_ERROR = 2
_GRADER_ERROR = re.compile(r"Could not extract JSON|API (call )?error|\S+ produced malformed response")


@importer("promptfoo")
def _import(path: Path, document: Any) -> Imported | None:
    if not isinstance(document, dict):
        return None
    body = document["results"] if isinstance(document.get("results"), dict) else document
    if not (isinstance(body.get("results"), list) and "successes" in (body.get("stats") or ())):
        return None
    if not (rows := body["results"]):
        raise InputError(f"{path} holds no results. Run promptfoo again.")
    task = (document.get("config") or {}).get("description") or "promptfoo tests"
    runs, disputed = [], _disagreement(body["stats"], rows)
    for keys, (system, tests) in _systems(body).items():
        notes = disputed + _unasserted([row for _, row in tests])
        if len(template := " ".join(system.definition["prompt"].split())) and keys[1] != template:
            notes.append(f"{keys[1]} is: {template[:80]}{'...' * (len(template) > 80)}")
        named = sorted({name for _, row in tests for name in row.get("namedScores") or {}})
        if named or any(row.get("score") not in (None, row["success"]) for _, row in tests):
            notes.append(f"Pass or fail is the default. There is also {listing(['score', *named])}.")
        for measure in dict.fromkeys(["success", "score", *named]):
            records = list(_records(tests, measure))
            header = {"scorers": [Source(name=f"promptfoo {measure}")]}
            on_request = measure != "success"
            runs.append(
                PeerRun(task, system, records, notes, (*keys, measure), header, on_request, (measure,))
            )
    return runs


def _systems(body: Row) -> dict[tuple[str, str], tuple[Source, list[tuple[Item, Row]]]]:
    """By provider and prompt, in the order of promptfoo's own columns: its rows are in order of arrival."""
    columns = body.get("prompts") or body.get("table", {}).get("head", {}).get("prompts", [])
    prompts = list(dict.fromkeys(map(_label, [*columns, *(row["prompt"] for row in body["results"])])))
    groups = defaultdict(list)
    for item, row in zip(_items(body["results"]), body["results"], strict=True):
        provider = row.get("provider") or {}
        name = provider.get("label") or provider.get("id") or "provider"
        groups[row.get("promptIdx", 0), prompts.index(_label(row["prompt"])), name].append((item, row))
    systems = {}
    twins = Counter(key[1:] for key in groups)
    for column, index, provider in sorted(groups):
        tests, template = groups[column, index, provider], prompts[index]
        # One provider may be listed twice, with different settings.
        provider += f"-{column + 1}" * (twins[index, provider] > 1)
        prompt = template if re.fullmatch(r"[\w .-]{1,30}", template) else f"prompt-{index + 1}"
        name = f"{provider} {prompt}" if len({key[1] for key in groups}) > 1 else provider
        tests.sort(key=lambda test: test[1].get("testIdx", 0))
        systems[provider, prompt] = Source(name=name, definition={"prompt": template}), tests
    return systems


def _label(prompt: Row | str) -> str:
    if isinstance(prompt, str):
        return prompt
    return as_text(prompt.get("label") or prompt.get("display") or prompt["raw"])


def _items(rows: list[Row]) -> list[Item]:
    """A test is known by its variables, so that files pair in any order and a repeat is another sample."""
    cases = [row.get("testCase") or {} for row in rows]
    given = (case.get("vars") or row.get("vars") or {} for case, row in zip(cases, rows, strict=True))
    questions = [as_question({k: v for k, v in fields.items() if not k.startswith("_")}) for fields in given]
    tests = [
        (question, digest([case.get("assert"), case.get("description")], 4))
        for question, case in zip(questions, cases, strict=True)
    ]
    variants = Counter(question for question, _ in set(tests))
    return [Item(id=digest(q) + f"-{checks}" * (variants[q] > 1), input=q) for q, checks in tests]


def _records(tests: list[tuple[Item, Row]], measure: str) -> Iterator[Record]:
    seen: Counter[str] = Counter()
    for item, row in tests:
        index = seen[item.id]
        seen[item.id] += 1
        if not index:
            yield Prompt(item=item, messages=[Message(role="user", content=as_text(row["prompt"]["raw"]))])
        yield (sample := _sample(item.id, index, row))
        if sample.status == "ok":
            yield _score(item.id, index, row, measure)


def _sample(id: str, index: int, row: Row) -> Sample:
    response = row.get("response") or {}
    output, finish = response.get("output"), response.get("finishReason")
    if finish == "content_filter":
        return Sample(item=id, sample=index, status="filtered", error="A content filter stopped the reply.")
    # A failed assertion fills `error` too, so that field alone does not tell.
    if row.get("failureReason") == _PROVIDER_ERROR or response.get("error") or output is None:
        error = as_text(response.get("error") or row.get("error") or "No reply was recorded.")
        return Sample(item=id, sample=index, status="error", error=scrub(error))
    tokens, latency = response.get("tokenUsage") or {}, number(row.get("latencyMs"))
    cached, cost = bool(response.get("cached") or tokens.get("cached")), number(row.get("cost"))
    # The time to read promptfoo's cache is not the system's. `tokens` also counts a provider's cached prompt.
    is_reused = response.get("cached") or (cached and not tokens.get("completion"))
    return Sample(
        item=id,
        sample=index,
        output=as_text(output),
        stop="length" if finish == "length" else "end",
        usage=read_usage(tokens.get("prompt"), tokens.get("completion")),
        seconds=None if is_reused else latency and latency / 1000,
        cached=cached,
        cost=cost or None,  # It writes 0 where it knows no price.
    )


def _score(id: str, index: int, row: Row, measure: str) -> Score:
    grading = row.get("gradingResult") or {}
    for part in grading.get("componentResults") or [grading]:
        reason = part.get("reason") or ""
        if (part.get("metadata") or {}).get("graderError") or _GRADER_ERROR.match(reason):
            return Score(item=id, sample=index, status="error", error=scrub(f"The grader failed: {reason}"))
    value = number(row.get(measure, (row.get("namedScores") or {}).get(measure)))
    if value is None:
        return Score(item=id, sample=index, status="error", error=f"No {measure} was recorded.")
    return Score(item=id, sample=index, value=value, explanation=grading.get("reason") or row.get("error"))


def _unasserted(rows: list[Row]) -> list[str]:
    free = sum((row.get("gradingResult") or {}).get("reason") == "No assertions" for row in rows)
    return [f"{free} of {len(rows)} tests have no assertions, so any reply passes them."] if free else []


def _disagreement(stats: Row, rows: list[Row]) -> list[str]:
    stated = stats["successes"], stats["successes"] + stats.get("failures", 0) + stats.get("errors", 0)
    found = sum(bool(row["success"]) for row in rows), len(rows)
    if stated == found:
        return []
    return [
        f"The header says {stated[0]} of {stated[1]} passed, but the rows give {found[0]} of {found[1]}. "
        "Only the rows are used."
    ]
