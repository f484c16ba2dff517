"""What an exception from one of Inspect's providers means. Each SDK keeps the status and the body elsewhere."""

from collections.abc import Mapping
from traceback import walk_tb
from typing import Any, NamedTuple

from harness.errors import CallError, ServiceError
from harness.models.certificates import refused_handshake, trusted
from harness.models.failures import classify, unreachable
from harness.models.finish import finish_of_response
from harness.models.keys import scrub
from harness.models.replies import reported_usage

_NO_CONNECTION = {
    *("ConnectError", "ConnectTimeout", "ConnectionRefusedError", "gaierror"),
    *("ClientConnectorError", "EndpointConnectionError"),
}
_NOT_SET_UP = {
    *("NoCredentialsError", "PartialCredentialsError", "NoRegionError", "ProfileNotFound"),
    *("TokenRetrievalError", "UnauthorizedSSOTokenError", "DefaultCredentialsError", "PrerequisiteError"),
}
_WRAPPERS = ("RetryError", "ModelGenerateError")
"""Inspect's own, which quote the whole request. What they wrap says what went wrong."""


class _Response(NamedTuple):
    status: int
    body: object
    headers: Mapping[str, str]


def explain_exception(model: str, place: str, key: str, error: BaseException) -> CallError | ServiceError:
    """`place` is the server's address, and `key` names where the model's key is set."""
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    for response in filter(None, map(_response, causes)):
        return classify(model, *response, key)
    is_aws = any(type(cause).__module__.startswith("botocore") for cause in causes)
    if refusal := refused_handshake(place, causes, "AWS_CA_BUNDLE" if is_aws else "SSL_CERT_FILE"):
        return refusal
    if any(type(cause).__name__ in _NO_CONNECTION for cause in causes):
        return unreachable(place, causes[-1])
    if any(isinstance(cause, OSError) and not isinstance(cause, ConnectionError) for cause in causes):
        trusted()  # An SDK that cannot read the certificates does not say which file it means.
    if isinstance(error, AttributeError) and (failure := _of_choice_without_message(error)):
        return failure
    cause = next((cause for cause in causes if type(cause).__name__ not in _WRAPPERS), error)
    if type(cause).__name__ in _NOT_SET_UP:
        said = scrub(str(getattr(cause, "message", cause))).rstrip(".")
        return ServiceError(
            f"{model} cannot be used: {said}. Correct its settings, or the environment or .env."
        )
    return CallError(scrub(f"{type(cause).__name__}: {cause}"), retry=True)


def _of_choice_without_message(error: AttributeError) -> CallError | None:
    """Inspect fails on such a choice and records only its own error, so the response is found in the traceback."""
    values = (value for frame, _ in walk_tb(error.__traceback__) for value in frame.f_locals.values())
    if completion := next((each for each in values if type(each).__name__ == "ChatCompletion"), None):
        response = completion.model_dump(warnings=False)
        try:
            finish_of_response(response)
        except CallError as failure:
            failure.usage = reported_usage(response.get("usage"))
            return failure
    return None


def _response(error: BaseException) -> _Response | None:
    response: Any = getattr(error, "response", None)
    match response:
        case {"Error": dict(said), "ResponseMetadata": {"HTTPStatusCode": int(status)}}:  # botocore
            body = {"code": said.get("Code"), "message": said.get("Message")}
            return _Response(status, body, response["ResponseMetadata"].get("HTTPHeaders") or {})
        case {"code": _, "message": _}:  # OpenRouter, under HTTP 200
            return _Response(200, response, {})
    code = getattr(error, "code", None)
    if type(error).__name__ == "OpenAIResponseError":
        body = {"code": code, "message": getattr(error, "message", "")}
        return _Response(429 if code == "rate_limit_exceeded" else 200, body, {})
    found = getattr(response, "status_code", None) or code
    if not (isinstance(found, int) and 200 <= found < 600):
        return None
    given = getattr(error, "body", None) or getattr(error, "details", None) or str(error)
    return _Response(found, given, getattr(response, "headers", None) or {})
