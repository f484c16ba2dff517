"""A scorer with an option and no target: harness run TASK -m MODEL --scorer word_limit:words=20"""

from harness.records import Item
from harness.scorers import scorer


@scorer
def word_limit(item: Item, output: str, *, words: int = 50) -> bool:
    return 0 < len(output.split()) <= words
