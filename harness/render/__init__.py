"""Results as terminal text, Markdown and HTML. `present` turns a result into blocks; each format writes them."""

from harness.analysis.result import Result
from harness.render.blocks import for_folder
from harness.render.present import present
from harness.render.terminal import plain_text

__all__ = ["present", "to_html", "to_text"]


def to_text(result: Result) -> str:
    return plain_text(for_folder(present(result), result._logs))


def to_html(result: Result) -> str:
    """A fragment for a notebook. Its styles reach nothing outside it."""
    # Imported here, so that a command that prints to the terminal need not load the templates.
    from harness.render.html import fragment
    from harness.render.parts import illustrated

    return fragment(for_folder(illustrated(result), result._logs))
