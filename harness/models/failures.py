"""What a service's error means: try again, fail this sample, or stop the run."""

import json
import re
from collections.abc import Mapping
from typing import Any

from harness.errors import CallError, ServiceError
from harness.models.keys import scrub
from harness.models.waits import retry_after, wait_in_body

_NO_QUOTA = re.compile(
    r"insufficient_(quota|credits|balance)|billing_(error|hard_limit|not_active)"
    r"|credit balance is too low|api usage limits"
)
_SPENDING_CAP = re.compile(r"spend(ing)?[_ ](limit|cap)|insufficient (credits|balance|funds)")
"""Everyday words, which a 400 could be quoting from the prompt."""
_LONG_QUOTA = re.compile(r"per[ _-]?(day|month)|\b(daily|monthly)\b")
_SHORT_QUOTA = re.compile(r"per[ _-]?(min|second)")
_NO_REGION = re.compile(r"unsupported_country|user location is not supported|or territory not supported")
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown) model\b(?! \w*(input|param|arg))|not a valid model"
    r"|\bmodel \S+ (does not exist|(is |was )?not found)|model identifier is invalid"
)
_NO_ACCESS = re.compile(r"accessdeniedexception")
_BAD_KEY = re.compile(
    r"invalid_api_key|authentication_error|(invalid|incorrect) api key|api key (not valid|expired)"
    r"|(unrecognizedclient|expiredtoken|invalidsignature)exception"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management policy)|invalid_prompt|(bio|cyber)_policy")
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size|limit)|too (long|large|many (input )?tokens)|HTTP 413", re.IGNORECASE
)
_LONGEST_PAUSE = 600.0
"""Seconds. A rate limit that lasts longer is a spent quota."""

AGAIN = "then run the same command again."


class Unreachable(CallError):
    """No connection could be made. If that lasts, the run stops instead of failing every sample."""

    def as_fatal(self) -> ServiceError:
        return ServiceError(f"{self}. Start the server or correct the URL, {AGAIN}")


def unreachable(place: str, cause: object) -> Unreachable:
    return Unreachable(scrub(f"cannot connect to {place}: {cause}"), retry=True)


def filtered(detail: str = "") -> CallError:
    return CallError(f"blocked by the service's content filter{detail and ': '}{scrub(detail)}", "filtered")


def blames_item(status: str, error: str) -> bool:
    """Whether a failure says that this prompt was at fault, which says nothing about the next one."""
    return status == "filtered" or bool(_TOO_LONG.search(error))


def remedy_for(error: str) -> str:
    """For an error that many calls have met."""
    if "HTTP 429" in error:
        return f"Slow down with --rpm, or raise the quota or wait for it, {AGAIN}"
    if re.search(r"HTTP 5\d\d|broke off|connection failed", error):
        return "Run the same command again once the service has recovered."
    if "--timeout" in error:
        return f"Raise --timeout or check the server, {AGAIN}"
    if re.search(r"HTTP 4\d\d", error):
        return f"Correct the setting, model or account that it speaks of, {AGAIN}"
    return f"Mend the cause, {AGAIN}"


def classify(
    model: str, status: int, body: object, headers: Mapping[str, str], key: str
) -> CallError | ServiceError:
    """The error for a response that holds no reply. `key` names the place where the model's key is set."""
    error = _unwrapped(body)
    codes, message = _read(error)
    # A gateway that has already sent its 200 puts the real status in the body.
    if status == 200 and isinstance(code := error.get("code"), int) and 400 <= code < 600:
        status = code
    said = f"HTTP {status}: {scrub(message or codes) or 'no message'}"
    # Only the opening is searched, as some servers go on to quote the prompt.
    clues = f"{codes} {message[:200]}".lower()
    transient = status in (200, 408, 409, 424, 429) or status >= 500
    if status == 402 or _NO_QUOTA.search(clues) or (status in (403, 429) and _SPENDING_CAP.search(clues)):
        return ServiceError(f"{model} has no quota left ({said}). Add credit or raise the limit, {AGAIN}")
    if status == 401 or (not transient and _BAD_KEY.search(clues)):
        return ServiceError(f"{model} needs a valid key ({said}). Set {key} in the environment or in .env.")
    if not transient and _NO_REGION.search(clues):
        return ServiceError(f"{model} is not offered in this region ({said}). Choose another provider.")
    if _NO_ACCESS.search(codes.lower()):
        return ServiceError(f"{model} is not open to this account ({said}). Get access to it, {AGAIN}")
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
    if (wait := retry_after(headers)) is None:
        wait = wait_in_body(error, message)
    if status == 429 and (spent := _spent_quota(error, message, wait)):
        return ServiceError(f"{model} has spent {spent} ({said}). Wait for it or raise it, {AGAIN}")
    return CallError(said, retry=True, throttled=status in (429, 529) or wait is not None, wait=wait)


def _spent_quota(error: Mapping[str, Any], message: str, wait: float | None) -> str | None:
    """Google words a day's quota as it does a minute's, even with a short wait. Only its details differ."""
    quotas = re.findall(r'"quotaid": "([^"]*)', json.dumps(error.get("details"), default=str).lower())
    for text in quotas or [message[:400].lower()]:
        if (period := _LONG_QUOTA.search(text)) and not _SHORT_QUOTA.search(text):
            return f"its {'monthly' if 'month' in period[0] else 'daily'} quota"
    return f"its quota for the next {wait / 60:,.0f} minutes" if wait and wait > _LONGEST_PAUSE else None


def _unwrapped(body: object) -> Mapping[str, Any]:
    """Services nest an error under "error" or do not, and Google may put it in a list."""
    if isinstance(body, list) and len(body) == 1:
        body = body[0]
    if not isinstance(body, dict):
        return {"message": "" if body is None else str(body)}
    inner = body.get("error")
    return body | inner if inner and isinstance(inner, dict) else body


def _read(error: Mapping[str, Any]) -> tuple[str, str]:
    """An error's codes and its message."""
    codes = " ".join(str(error[name]) for name in ("code", "type") if error.get(name))
    message = error.get("message") or error.get("error") or error.get("detail")
    if not message and "message" not in error:
        message = json.dumps(error, default=str)
    # OpenRouter says only that the provider failed, and quotes it here.
    quoted = metadata.get("raw") if isinstance(metadata := error.get("metadata"), dict) else None
    return codes, f"{message}: {quoted}" if quoted else str(message or "")
