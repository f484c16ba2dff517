"""Which runs were graded alike. A change of grader is no change in the system, so no others are compared."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.records import Source, digest
from harness.store.format_1 import as_defined
from harness.store.runs import Run


@dataclass(frozen=True)
class Graders:
    """What is known of users' graders beyond the runs' headers."""

    files: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By run: the hashes of the files that its graders read."""
    own_code: Mapping[str, str] = field(default_factory=dict)
    """A header holds a hash of a grader's whole file, which may hold the system too. This has one of its own code."""

    def of(self, run: Run, name: str) -> str:
        """A hash of what defines a measure."""
        header, key = run.header, run.measures[name]
        declared = header.measures.get(key.grader) if key else None
        graders = [declared.grader] if declared else [*map(as_defined, header.scorers), header.judge]
        sources = sorted(self._text(source) for source in (*graders, header.recheck) if source)
        # An imported run's bounds are a guess from its scores.
        return digest([sources, None if header.system.is_recorded else run.bounds(key)])

    def _text(self, source: Source) -> str:
        text = json.dumps(source.model_dump(exclude_defaults=True), sort_keys=True, default=str)
        return re.sub(r"\b[0-9a-f]{16}\b", lambda found: self.own_code.get(found[0], found[0]), text)

    def alike(self, runs: Sequence[Run], name: str) -> list[list[int]]:
        """The positions of the runs that have a measure, in groups."""
        groups: list[tuple[str, dict[str, str], list[int]]] = []
        for number, run in enumerate(runs):
            if name not in run.measures:
                continue
            own, read = self.of(run, name), self.files.get(run.id, {})
            same = (g for g in groups if g[0] == own and all(g[1].get(p, h) == h for p, h in read.items()))
            if (group := next(same, None)) is None:
                groups.append(group := (own, {}, []))
            group[1].update(read)
            group[2].append(number)
        return [positions for _, _, positions in groups]
