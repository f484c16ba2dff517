"""From what the user typed to a model. Each kind is imported only when it is named."""

import re
from collections.abc import Callable
from pathlib import Path

from harness.errors import InputError
from harness.models.base import Model
from harness.models.keys import without_credentials
from harness.store.jsonl import is_log
from harness.store.tables import TableOptions

EXAMPLE_MODEL = "openai/gpt-6-luna"
"""The hosted model that errors name as an example."""

_ENDPOINT = re.compile(r"(?!https?://)(.+?)@(https?://.*)", re.IGNORECASE)
_PROVIDER = re.compile(r"[\w-]+/[^\s]+(?<!\.py)(?<!\.yaml)(?<!\.yml)")
_PREFIXED = re.compile(r"mock|(mock|replay|py):.*", re.DOTALL)


def is_model(spec: str) -> bool:
    """Whether this has the form of a model, and not of a plugin's name or file."""
    return any(form.fullmatch(spec) for form in (_PREFIXED, _ENDPOINT, _PROVIDER))


def load_model(spec: str | Callable[..., object], options: TableOptions = TableOptions()) -> Model:  # noqa: B008
    """Build a model without calling it. `options` says how to read the file of a replay."""
    if callable(spec) or spec.startswith("py:"):
        from harness.models.function import FunctionModel, find_function

        return FunctionModel(spec) if callable(spec) else FunctionModel(*find_function(spec))
    if spec.startswith("replay:"):
        from harness.models.logged import LoggedModel
        from harness.models.replay import ReplayModel

        path = Path(spec.removeprefix("replay:")).expanduser()
        return LoggedModel(path) if is_log(path) else ReplayModel(path, options)
    if match := _ENDPOINT.fullmatch(spec):
        from harness.models.endpoint import EndpointModel

        return EndpointModel(match[1], match[2])
    if spec.partition(":")[0] == "mock":
        from harness.models.mock import MockModel

        return MockModel(spec)
    if _PROVIDER.fullmatch(spec) and "://" not in spec:
        from harness.models.provider import ProviderModel

        return ProviderModel(spec)
    raise InputError(
        f'unknown model "{without_credentials(spec)}". Write PROVIDER/NAME (such as {EXAMPLE_MODEL}), '
        "NAME@http://HOST:PORT/v1, replay:FILE, py:MODULE:FUNCTION or mock."
    )
