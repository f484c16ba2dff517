"""What to say about each kind of result. Importing a module here registers its presenters."""

from harness.render.present import comparison, demo, ledger, runs, trace  # noqa: F401
from harness.render.present.base import present

__all__ = ["present"]
