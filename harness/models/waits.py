"""How long a service asks us to wait, in seconds. It may say so in a header, a field or a sentence."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

_UNITS = {"ms": 0.001, "milli": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hours?)(?![a-z])"
_SENTENCE = re.compile(rf"(?:again|retry|wait|resets?|available)(?: in| after| for)?:? ~?((?:{_SPAN} ?)+)")
_FIELD = re.compile(r'"retry[_-]?(?:delay|after|in)[_-]?(ms|seconds)?\\?": ?\\?"?(\d{1,9}(?:\.\d+)?)(ms)?')


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None


def wait_in_body(error: object, message: str) -> float | None:
    """The longest that is named, and never 0, since Google's `retryDelay` is rounded down."""
    fields = _FIELD.findall(json.dumps(error, default=str).lower())
    waits = [float(number) * (0.001 if "ms" in (named, unit) else 1) for named, number, unit in fields]
    if sentence := _SENTENCE.search(message[:2000].lower()):
        waits.append(sum(float(number) * _seconds(unit) for number, unit in re.findall(_SPAN, sentence[1])))
    return (max(waits) or 1.0) if waits else None


def _seconds(unit: str) -> float:
    return next(seconds for start, seconds in _UNITS.items() if unit.startswith(start))
