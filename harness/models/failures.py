"""What a service's error means: try again, fail this sample, or stop the run."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from harness.errors import CallError, ServiceError
from harness.models.keys import scrub

_NO_QUOTA = re.compile(r"insufficient_quota|billing_error|billing_hard_limit|credit balance is too low")
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model\b(?! \w*(input|param|arg))|not a valid model"
    r"|\bmodel \S+ (does not exist|(is |was )?not found)"
)
_BAD_KEY = re.compile(r"invalid_api_key|authentication_error|(invalid|incorrect) api key|api key not valid")
_FILTERED = re.compile(r"content[_ ](filter|policy|management policy)|invalid_prompt|(bio|cyber)_policy")


class Unreachable(CallError):
    """No connection could be made. If that lasts, the run stops instead of failing every sample."""


def unreachable(place: str, cause: object) -> Unreachable:
    return Unreachable(scrub(f"cannot connect to {place}: {cause}"), retry=True)


def filtered(detail: str = "") -> CallError:
    return CallError(f"blocked by the service's content filter{detail and ': '}{scrub(detail)}", "filtered")


def classify(
    model: str, status: int, body: object, headers: Mapping[str, str], key: str
) -> CallError | ServiceError:
    """The error for a response that holds no reply. `key` names the place where the model's key is set."""
    codes, message = _read(body)
    said = f"HTTP {status}: {scrub(message or codes) or 'no message'}"
    # Only the opening is searched, as some servers go on to quote the prompt.
    clues = f"{codes} {message[:200]}".lower()
    transient = status in (200, 408, 409, 429) or status >= 500
    if status == 402 or _NO_QUOTA.search(clues):
        return ServiceError(
            f"{model} has no quota left ({said}). Add credit, then run the same command again."
        )
    if status == 401 or (not transient and _BAD_KEY.search(clues)):
        return ServiceError(f"{model} needs a valid key ({said}). Set {key} in the environment or in .env.")
    if status in (404, 405) or (not transient and _NO_MODEL.search(clues)):
        return ServiceError(
            f"{model} was not found ({said}). Check the model's name, and its URL, which usually ends in /v1."
        )
    if 300 <= status < 400:
        target = scrub(headers.get("location", "another address"))
        return ServiceError(f"{model} redirects to {target}. Redirects are not followed: give the final URL.")
    if _FILTERED.search(codes.lower() if transient else clues):
        return filtered(message)
    if not transient:
        return CallError(said)
    wait = retry_after(headers)
    return CallError(said, retry=True, throttled=status in (429, 529) or wait is not None, wait=wait)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the service asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0.0)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(headers.get("retry-after", "")):
            return max(mktime_tz(date) - time.time(), 0.0)
    return None


def _read(body: object) -> tuple[str, str]:
    """An error body's codes and its message. Services nest them under "error", or do not."""
    if isinstance(body, dict) and body.get("error") and isinstance(body["error"], dict):
        body = body["error"]
    if not isinstance(body, dict):
        return "", "" if body is None else str(body)
    codes = " ".join(str(body[name]) for name in ("code", "type") if body.get(name))
    message = body.get("message") or body.get("error") or body.get("detail") or json.dumps(body, default=str)
    return codes, str(message)
