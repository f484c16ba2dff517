"""Hosted services' names and habits, for a loopback `Endpoint` to stand in for them."""

import os
import re

from tests.support.endpoint import Raw

ROUTES = {
    "direct": "small@{url}",
    "openrouter": "openrouter/maker/small",
    "openai": "openai/gpt-4o",
    "responses": "openai/gpt-5",
    "anthropic": "anthropic/claude-sonnet-4-6",
    "bedrock": "bedrock/amazon.nova-lite-v1:0",
}


def named(route, server):
    return ROUTES[route].format(url=server.url)


def point_at(server):
    for name in ("OPENAI", "OPENROUTER", "ANTHROPIC", "BEDROCK"):
        os.environ[f"{name}_BASE_URL"] = server.url if name.startswith("OPEN") else server.root
        os.environ[f"{name}_API_KEY"] = "unused"
    os.environ.update(AWS_ACCESS_KEY_ID="unused", AWS_SECRET_ACCESS_KEY="unused", AWS_MAX_ATTEMPTS="1")
    os.environ.update(AWS_DEFAULT_REGION="us-east-1", AWS_EC2_METADATA_DISABLED="true")


def number(request):
    """The n of an item of `sums` or `essays`; None for any other prompt."""
    found = re.search(r"(?:What is|topic) (\d+)", request.prompt)
    return found and int(found[1])


def adding(request):
    """The right sum, or a judge's verdict."""
    if "[[" in request.prompt:
        return "[[TIE]]" if "[[A]]" in request.prompt else "[[PASS]]"
    return str(2 * (number(request) or 0))


def chat(usage=None, **choice):
    """A chat completion with exactly this choice."""
    body = {"id": "reply", "object": "chat.completion", "created": 0, "model": "small"}
    return Raw(body | {"choices": [{"index": 0, **choice}], "usage": usage})


def gemini_limit(quota, delay):
    """A 429 of Gemini's compatible endpoint, whose message is the same for every quota."""
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Raw([{"error": error}], 429)


def bedrock_error(status, kind, message):
    return Raw({"message": message}, status, {"x-amzn-ErrorType": kind})
