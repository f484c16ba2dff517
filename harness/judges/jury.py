"""Several judges that answer as one."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from harness.errors import CallError, InputError
from harness.judges.base import Calls, Case, Judge, JudgePrompt, Opinion, Slot
from harness.models.base import Model
from harness.records import SHARES, Item, Source


class Jury(Judge):
    """Picks are settled by majority; grades and chances are averaged.

    It answers only when every member does: the members that remain are a different judge.
    """

    def __init__(self, members: Sequence[Judge], name: str = "") -> None:
        name = name or "jury:" + "+".join(member.source.name for member in members)
        if len(members) < 2:
            raise InputError(f"{name}: a jury needs two or more members, such as jury:MODEL+MODEL.")
        if len({member.kind for member in members}) > 1:
            kinds = ", ".join(f"{member.source.name} is {member.kind}" for member in members)
            raise InputError(f"{name}: {kinds}. Give a jury members of one kind.")
        self._members = members
        names = [member.source.name for member in members]
        self._names = [f"{each} ({n})" if names.count(each) > 1 else each for n, each in enumerate(names, 1)]
        self.kind = members[0].kind
        known = [member.criterion_names for member in members if member.criterion_names is not None]
        if len(known) == len(members):
            self.criterion_names = [each for each in known[0] if all(each in others for others in known)]
        self.calls = sum(member.calls for member in members)
        self.models = [model for member in members for model in member.models]
        self.reads = [reads for member in members for reads in member.reads]
        self.source = Source(
            name=name,
            definition={
                "members": [member.source.model_dump(mode="json", exclude={"version"}) for member in members]
            },
            models=list(dict.fromkeys(model for member in members for model in member.source.models)),
            simulated=any(member.source.simulated for member in members),
            version=max(member.source.version for member in members),
        )

    def check(self, items: Sequence[Item[Any]]) -> None:
        for member in self._members:
            member.check(items)

    def known_settings(self) -> list[tuple[Model, Mapping[str, Any]]]:
        return [each for member in self._members for each in member.known_settings()]

    def check_models(self) -> None:
        for member in self._members:
            member.check_models()

    def needs_context(self, item: Item[Any]) -> bool:
        return any(member.needs_context(item) for member in self._members)

    def criteria_in(self, text: str) -> dict[str, float] | None:
        names = "|".join(re.escape(member.source.name) for member in self._members)
        texts = re.split(rf"(?m)^--- (?:{names}): \S+\n", text)[1:]
        if len(texts) != len(self._members):
            return None
        return _shared([member.criteria_in(own) for member, own in zip(self._members, texts, strict=True)])

    def prompts_for(self, case: Case) -> list[JudgePrompt] | None:
        each = [member.prompts_for(case) for member in self._members if member.calls]
        return None if None in each else [prompt for own in each for prompt in own or ()]

    async def consider(self, case: Case, calls: Calls) -> Opinion:
        opinions, texts = {}, []
        for name, member in zip(self._names, self._members, strict=True):
            try:
                opinion = await member.consider(case, calls)
            except CallError as error:
                raise CallError(f"{member.source.name}: {error}", error.status) from error
            finally:
                # A Python member may have loaded a model, which the runner must close.
                self.models = [model for one in self._members for model in one.models]
            opinions[name] = opinion
            answer = "unreadable" if opinion.value is None else opinion.value
            texts.append(f"--- {member.source.name}: {answer}\n{opinion.text}")
        read = [opinion.value for opinion in opinions.values() if opinion.value is not None]
        if len(read) < len(opinions):
            return Opinion(None, "\n\n".join(texts), opinions)
        criteria = _shared([opinion.criteria for opinion in opinions.values()])
        if criteria and all(opinion.keyed for opinion in opinions.values()):
            return Opinion(next(iter(criteria.values())), "\n\n".join(texts), opinions, criteria, keyed=True)
        return Opinion(_combined(read), "\n\n".join(texts), opinions, criteria)


def _shared(criteria: Sequence[Mapping[str, float] | None]) -> dict[str, float] | None:
    """The mean grade on each criterion that every member has."""
    given = [each or {} for each in criteria]
    names = [name for name in given[0] if all(name in each for each in given)]
    return {name: fmean(each[name] for each in given) for name in names} or None


def _combined(values: Sequence[Slot | float]) -> Slot | float:
    mean = fmean(1 - SHARES[value.lower()] if isinstance(value, str) else value for value in values)
    if not all(isinstance(value, str) for value in values):
        return mean
    return "A" if mean > 0.5 else "B" if mean < 0.5 else "tie"
