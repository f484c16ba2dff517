"""What to say about each kind of result. Importing a module here registers its presenters."""

from harness.render.present import (  # noqa: F401
    agreement,
    audit,
    comparison,
    demo,
    diagnosis,
    history,
    items,
    leaderboard,
    ledger,
    listing,
    plan,
    registration,
    runs,
    trace,
)
from harness.render.present.base import present

__all__ = ["present"]
