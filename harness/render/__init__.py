"""Results as terminal text, Markdown and HTML. `present` turns a result into blocks; each format writes them."""

from harness.analysis.result import Result
from harness.render.present import present
from harness.render.terminal import plain_text

__all__ = ["present", "to_text"]


def to_text(result: Result) -> str:
    return plain_text(present(result))
