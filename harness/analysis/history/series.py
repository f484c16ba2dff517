"""Which runs of a task follow one another as one system, though its name, model, prompt or code may change."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, groupby

from harness.models.prices import addressed
from harness.records import digest
from harness.store.runs import Run
from harness.store.uses import DIRTY, Use

_ALIKE = 0.6


@dataclass(frozen=True, eq=False)
class UsedRun:
    """A run, on one occasion when it was asked for."""

    run: Run
    use: Use

    @property
    def system(self) -> tuple[str, str, str, str]:
        """Its name, and hashes of its model, prompts and settings. Its code is left out."""
        source = self.run.header.system
        prompts = [source.definition.get(key) for key in ("prompt", "system_prompt", "shots")]
        return (
            source.name,
            digest(addressed(source)),
            digest(prompts),
            digest(source.definition.get("settings")),
        )

    @property
    def clean_commit(self) -> str | None:
        return None if (self.use.commit or "").endswith(DIRTY) else self.use.commit


def split(entries: Sequence[UsedRun]) -> list[list[UsedRun]]:
    """Systems that are run side by side have a series each. One that takes another's place continues its series."""
    systems = _told_apart(entries)
    by_name = defaultdict(list)
    for entry in entries:
        by_name[entry.run.name].append(entry)
    names = _rivals(entries, [entry.run.name for entry in entries], commits=1)
    # Under one name, two variants on one commit may be only a second try.
    variants = {
        (name, facet): _rivals(own, [systems[entry][facet] for entry in own], commits=2)
        for name, own in by_name.items()
        for facet in (1, 2, 3)
    }

    def are_rivals(first: UsedRun, second: UsedRun) -> bool:
        one, other = systems[first], systems[second]
        if one[0] == other[0]:
            return any(frozenset((one[n], other[n])) in variants[one[0], n] for n in (1, 2, 3))
        is_imported = first.run.header.system.is_recorded or second.run.header.system.is_recorded
        return is_imported or frozenset((one[0], other[0])) in names

    series: list[list[UsedRun]] = []
    homes: dict[tuple[str, ...], list[UsedRun]] = {}

    def likeness(entry: UsedRun, own: Sequence[UsedRun]) -> float:
        """Above 1 for the same name, and then higher for each part of the definition that is the same."""
        if same := [each for each in own if each.run.name == entry.run.name]:
            return 1 + sum(a == b for a, b in zip(systems[entry], systems[same[-1]], strict=True))
        return SequenceMatcher(None, entry.run.name, own[-1].run.name).ratio()

    def home_for(entry: UsedRun) -> tuple[float, list[UsedRun] | None]:
        if systems[entry] in homes:
            return 9, homes[systems[entry]]
        free = [own for own in series if not any(are_rivals(entry, each) for each in own)]
        ranked = sorted(((likeness(entry, own), own) for own in free), key=lambda each: -each[0])
        is_clear = len(ranked) == 1 or (len(ranked) > 1 and ranked[0][0] > max(ranked[1][0], _ALIKE))
        return ranked[0] if is_clear else (-1, None)

    for _, occasion in groupby(entries, lambda entry: entry.clean_commit or entry.use.command or entry):
        waiting = list(occasion)
        while waiting:
            # The clearest case goes first, which may leave only one place for the next.
            (_, home), entry = max(((home_for(each), each) for each in waiting), key=lambda each: each[0][0])
            if home is None:
                series.append(home := [])
            home.append(entry)
            homes[systems[entry]] = home
            waiting.remove(entry)
    order = {entry: number for number, entry in enumerate(entries)}
    return [_without_repeats(sorted(own, key=order.__getitem__)) for own in series]


def _told_apart(entries: Sequence[UsedRun]) -> dict[UsedRun, tuple[str, str, str, str]]:
    """Systems of one command that differ only in code, like old.answer and new.answer, are known by their order."""
    alike = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.use.created):
        if entry.use.command and "function" in entry.run.header.system.definition.get("model", ()):
            alike[entry.use.command, entry.system].append(entry)
    places = {entry: place for own in alike.values() if len(own) > 1 for place, entry in enumerate(own)}
    by_code = {entry.run.header.system.identity: place for entry, place in places.items()}
    systems = {}
    for entry in entries:
        name, model, prompts, settings = entry.system
        place = places.get(entry, by_code.get(entry.run.header.system.identity, 0))
        systems[entry] = name, f"{model} {place}", prompts, settings
    return systems


def _rivals(entries: Sequence[UsedRun], values: Sequence[str], commits: int) -> set[frozenset[str]]:
    """The pairs of values that met in one command or on so many commits, or that took turns: A, B, A, B."""
    places: dict[str, list[tuple[int, str]]] = defaultdict(list)
    commands: dict[str, set[str | None]] = defaultdict(set)
    clean: dict[str, set[str | None]] = defaultdict(set)
    for number, (entry, own) in enumerate(zip(entries, values, strict=True)):
        places[own].append((number, own))
        commands[own] |= {entry.use.command} - {None}
        clean[own] |= {entry.clean_commit} - {None}
    return {
        frozenset((first, second))
        for first, second in combinations(places, 2)
        if commands[first] & commands[second]
        or len(clean[first] & clean[second]) >= commits
        or len(list(groupby(own for _, own in sorted(places[first] + places[second])))) >= 4
    }


def _without_repeats(entries: Sequence[UsedRun]) -> list[UsedRun]:
    """A command that is repeated on one commit is still one point."""
    return [next(same) for _, same in groupby(entries, lambda entry: (entry.run.id, entry.use.commit))]
