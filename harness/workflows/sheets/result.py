"""What reading the sheets of one run comes to."""

from pydantic import computed_field

from harness.analysis.agree.result import Agreement
from harness.analysis.result import Remedy, Result


class Labelled(Result):
    """The labels that a run has from its queue and its sheets."""

    run: str
    name: str
    items: int
    raters: dict[str, int]
    """The items that each has labelled."""
    agreement: Agreement | None = None
    """None until two raters share an item."""
    remedy: Remedy | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def next(self) -> str | None:
        return self._in_words(self.remedy)
