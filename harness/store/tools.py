"""Tools that are declared in a file of their own."""

from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.shapes import decoded
from harness.store.text import read_text


def read_tools(path: str | Path) -> Any:
    tools = decoded(read_text(path))
    if not isinstance(tools, list | dict):
        raise InputError(
            f'{path}: not a list of tools in JSON. Write [{{"name", "description", "parameters"}}].'
        )
    return tools
