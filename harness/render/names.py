"""Long names, shortened so that those which differ still do."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from os.path import commonprefix


def told_apart(names: Iterable[str], limit: int) -> dict[str, str]:
    """Each name in about `limit` characters: its start and its end, or else the places where it differs."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        start = limit // 3
        alike[name if len(name) <= limit else f"{name[:start]}…{name[start + 1 - limit :]}"].append(name)
    return {
        name: _where_it_differs(name, group, limit) if group[1:] else short
        for short, group in alike.items()
        for name in group
    }


def _where_it_differs(name: str, group: Sequence[str], limit: int) -> str:
    places = {len(commonprefix([name, other])) for other in group if other != name}  # noqa: RUF071
    reach = max(2, limit // (4 * len(places)))
    kept = {*range(limit // 4), *(n for at in places for n in range(at - reach, at + reach))}
    kept |= set(range(len(name) - max(0, limit - len(kept) - len(places) - 1), len(name)))
    return "".join(letter if n in kept else "…" * (n - 1 in kept) for n, letter in enumerate(name))
