"""Use it with --scorer brief, or --scorer brief:words=20."""

import harness


@harness.scorer(needs=["target"])
def brief(item: harness.Item, output: str, *, words: int = 50) -> bool:
    """Passes a reply that gives a right answer within a number of words."""
    right = any(target.lower() in output.lower() for target in item.targets)
    return right and len(output.split()) <= words
