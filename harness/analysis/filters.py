"""Which items of a verdict, run, audit, leaderboard or diagnosis a figure stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self
from urllib.parse import urlencode


@dataclass(frozen=True)
class ItemFilter:
    """All of its conditions hold together. It means the same in an address, as flags and in Python."""

    measure: str | None = None
    """The measure that the tags and the order speak of, if it is not the primary."""
    only: str | None = None
    """A tag, such as "won", "lost", "tied", "flipped", "wrong", "failed", "doubtful" or "disagreed"."""
    where: tuple[str, ...] = ()
    """Slices, each as FIELD=VALUE, spelt as a diagnosis spells them."""
    kind: str | None = None
    """How the items are graded: "rule", "rubric" or "pairwise"."""
    label: str | None = None
    """What people said: "any", "none", "noted", "baseline", "candidate", "tie", "pass" or "fail"."""
    rater: str | None = None
    judge: str | None = None
    """In an audit, the judge that `pick` and the tags speak of."""
    pick: str | None = None
    """What the judge said: "baseline", "candidate", "tie", "pass", "fail" or "unread"."""
    pair: tuple[str, ...] = ()
    """In a leaderboard, the baseline and the candidate, or one system, each by its name or its run's id."""
    cause: str | None = None
    """Why calls failed or replies went wrong, by the key that the figure has in the result."""
    finding: str | None = None
    """In a diagnosis, the code of a finding of contamination."""
    search: str | None = None
    """Words that must all occur."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From those of a function's arguments that are conditions. An empty one is none."""
        found = {field.name: given.get(field.name) for field in fields(cls)}
        if isinstance(found["where"], Mapping):
            found["where"] = [f"{name}={value}" for name, value in found["where"].items()]
        for name in SEVERAL:
            values = [found[name]] if isinstance(found[name], str) else found[name] or ()
            found[name] = tuple(filter(None, map(str, values)))
        texts: dict[str, Any] = {name: x if name in SEVERAL else str(x) for name, x in found.items() if x}
        return cls(**texts)

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Self:
        """The same, leaving only the other arguments behind."""
        return cls.of({field.name: arguments.pop(field.name, None) for field in fields(cls)})

    def conditions(self) -> list[tuple[str, str]]:
        """Each that is set, as a name and a value. `where` and `pair` come once for each of their values."""
        given = ((field.name, getattr(self, field.name)) for field in fields(self))
        return [
            (name, each)
            for name, value in given
            for each in (value if isinstance(value, tuple) else [value])
            if each
        ]

    def query(self) -> str:
        """The end of a list's address, with its question mark."""
        named = [(IN_ADDRESS.get(name, name), value) for name, value in self.conditions()]
        return f"?{urlencode(named, errors='replace')}" if named else ""

    def flags(self) -> list[str]:
        """For `harness show` and `harness view`."""
        return [
            word for name, value in self.conditions() for word in (f"--{_AS_FLAG.get(name, name)}", value)
        ]


IN_ADDRESS = {"only": "show", "search": "q"}
"""The conditions that an address calls by another name."""
SEVERAL = ("where", "pair")
"""Those that may be given more than once."""
_AS_FLAG = {"label": "labelled"}
"""`harness view --label` opens a queue."""
