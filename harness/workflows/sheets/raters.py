"""Whose labels a sheet holds, when neither the command nor the sheet names its rater."""

import getpass
import logging
import platform
import re
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.records import Label, digest

Cells = Mapping[tuple[str, str | None], Label | None]
"""A sheet's labels, by item and criterion. None is a cell that was left empty."""

_LOG = logging.getLogger("harness")
_MOSTLY = 0.9


def origin_of(sheet: str, path: Path) -> str:
    """Names one copy of a sheet. Each rater may have one, at the same place in a clone of their own."""
    return f"{sheet}-{digest([platform.node(), str(path.resolve())], 8)}"


def is_unnamed(rater: str) -> bool:
    return re.fullmatch(r".+#[0-9a-f]{6}", rater) is not None


def unnamed_rater(path: Path, origin: str, cells: Cells, stored: Sequence[Label]) -> str:
    """The rater that this file was read as before, or else a new one. A named rater's labels are never changed."""
    own = [label for label in stored if label.sheet == origin]
    if unnamed := [label.rater for label in own if is_unnamed(label.rater)]:
        return unnamed[-1]
    sheet = origin.partition("-")[0]
    # Earlier releases kept no origin, and read every sheet as the user's. Their sheets have no code of their own.
    users = [] if sheet else [x for x in stored if x.rater == _user() and (x.item, x.measure) in cells]
    if any(x.sheet is None for x in users) and len(users) - repeats(cells, users) <= _few(len(users)):
        return _as_before(path, users[0].rater)
    if own and repeats(cells, named := [x for x in stored if _is_shown(x, own[-1].rater, cells)]) == len(
        named
    ):
        return _as_before(path, own[-1].rater)
    # Another clone may be naming a rater at this moment, so no name is safe for being free here.
    name = f"{path.name}#{secrets.token_hex(3)}"
    if copies := own or users or [x for x in stored if sheet and (x.sheet or "").startswith(sheet)]:
        _LOG.warning(
            '%s is read as a new rater, "%s", beside "%s", who labelled the same rows. '
            "If they are one person, read it again with the second name as --rater.",
            *(path, name, copies[-1].rater),
        )
    return name


def repeats(cells: Cells, labels: Sequence[Label]) -> int:
    """How many of these labels the sheet gives again, with the note that they had, if any."""
    return sum(
        now.value == label.value and label.note in (None, now.note)
        for label in labels
        if (now := cells.get((label.item, label.measure)))
    )


def _is_shown(label: Label, rater: str, cells: Cells) -> bool:
    return label.rater == rater and (label.item, label.measure) in cells


def _few(labels: int) -> int:
    """As many as one person might mend. Two people differ on more."""
    return round(labels * (1 - _MOSTLY))


def _as_before(path: Path, rater: str) -> str:
    _LOG.warning('%s is read as "%s" again. Read another person\'s copy with their own --rater.', path, rater)
    return rater


def _user() -> str | None:
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return None
