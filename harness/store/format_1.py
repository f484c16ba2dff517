"""What format 1 left unsaid, worked out when it is read. Its files are never rewritten.

A label without hashes counts for the replies in the logs that the ledger's hashes vouch for. If teammates share the
runs' ids, it must have been recorded with `label --read` or the viewer.
"""

from typing import Any

from harness.records import JudgingHeader, Judgment, RunHeader, Score, Source

_DOUBT = "The reply holds the target among other words."

_FINGERPRINTS = {
    "choice": "a8a811baeb8a63dc",
    "code": "96ccff8468192903",
    "contains": "dfe0bd4d9b4a9cae",
    "exact": "e9df26f638e1c0f6",
    "f1": "87506f542b490fca",
    "json_schema": "d4da172c4be96d9b",
    "numeric": "93e3f808f7b39503",
    "regex": "a115c3a4d8cc4abb",
    "short_answer": "6b40481a26eea481",
}
"""Format 1 knew a built-in scorer by a hash of its source. These are version 1 of each."""


def as_format_2(grade: Score | Judgment) -> Score | Judgment:
    """Format 1 had no field for doubt, and marked it by one fixed explanation."""
    is_doubtful = isinstance(grade, Score) and grade.explanation == _DOUBT
    return grade.model_copy(update={"doubtful": True}) if is_doubtful else grade


def as_defined(scorer: Source) -> Source:
    """A scorer as format 1 defined it, so that a command leads to the same run in every release."""
    definition: dict[str, Any] = dict(scorer.definition)
    if (name := definition.pop("builtin", None)) not in _FINGERPRINTS:
        return scorer
    return scorer.model_copy(update={"definition": definition | {"fingerprint": _FINGERPRINTS[name]}})


def was_judged(run: RunHeader, judging: JudgingHeader) -> bool:
    """Whether a log holds the replies that judgments without hashes were made for.

    A log that was begun after the judging is the same command made again, with replies of its own.
    """
    return not run.is_live or run.created <= judging.created
