"""An exception from a user's code, in one line."""

import os
import re
import sysconfig
import traceback
from functools import cache
from pathlib import Path

from pydantic import ValidationError

_INSTALLED = tuple(
    f"{folder}{os.sep}" for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])
)


def describe_error(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place in that code."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users_file(frame.filename)]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    text = explain(error) if isinstance(error, ValidationError) else str(error)
    return f"{type(error).__name__}: {text}{place}"


def explain(error: ValidationError) -> str:
    """Pydantic's first complaint, as "field: problem"."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    return f"{place}{': ' if place else ''}{first['msg'].removeprefix('Value error, ')}"


@cache
def is_users_file(filename: str) -> bool:
    return not (filename.startswith((*_INSTALLED, "<")) or re.search(r"\b(site|dist)-packages\b", filename))
