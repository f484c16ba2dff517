"""Partial credit: the share of the target's comma-separated keywords that the reply mentions."""

import re

from harness.records import Item
from harness.scorers import Grade, scorer


@scorer(needs=["target"])
def keywords(item: Item, output: str) -> Grade:
    wanted = [word.strip() for target in item.targets for word in target.split(",") if word.strip()]
    found = [word for word in wanted if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", output, re.IGNORECASE)]
    missing = ", ".join(word for word in wanted if word not in found)
    return Grade(
        len(found) / len(wanted), ", ".join(found) or None, f"Missing: {missing}" if missing else None
    )
