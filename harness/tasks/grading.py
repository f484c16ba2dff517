"""Settling which scorer or judge grades each item."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

from harness.errors import InputError
from harness.judges import Judge, load_judge
from harness.judges.base import JudgeKind
from harness.models import Model
from harness.records import PRIMARY, Item, Kind, Measure, Sample, Score
from harness.scorers import Scorer, default_scorer, load_scorer
from harness.scorers.phrases import LIKENESS
from harness.scorers.text import bare
from harness.scorers.tool_calls import could_be_calls, expects_calls
from harness.store.measures import MeasureKey, name_measures
from harness.store.runs import Run
from harness.store.tables.columns import as_flags
from harness.store.tables.hints import likely
from harness.tasks.items import Place, plain
from harness.tasks.measures import as_function, check_measure, load_measure, not_applicable
from harness.tasks.task import JudgeSpec, Spec

_JUDGED: dict[str, JudgeKind] = {"pairwise": "pairwise", "rubric": "rubric"}


class Grading:
    """A grader for every item, checked against it before any model is called.

    An item's own `scorer` comes first. Then `scorer` takes the items it can, and the judge takes the open
    ones. With no `scorer`, closed items get the built-in that suits their target, unless that would leave a
    given judge with nothing to do: then it takes them all. Each of the `measures` grades every item as well.
    """

    def __init__(
        self,
        items: Sequence[Item[Any]],
        place: Place,
        scorer: Spec | None,
        judges: Sequence[JudgeSpec],
        systems: int,
        measures: Mapping[str, JudgeSpec] | None = None,
        recheck: JudgeSpec | None = None,
    ) -> None:
        self.recheck = load_recheck(recheck) if recheck else None
        self._items = items
        self.primary = PRIMARY
        specs = dict(measures or {})
        self.measures = {name: load_measure(name, spec) for name, spec in specs.items()}
        if self.measures and not (scorer or judges):
            self.primary = next(iter(self.measures))
            first = self.measures.pop(self.primary)
            scorer, judges = (
                (cast(Spec, as_function(specs[self.primary])), [])
                if isinstance(first, Scorer)
                else (first.kind, [first])
            )
        for name, grader in self.measures.items():
            check_measure(name, grader, items, place, self.primary)
        self._scorers: dict[Spec, Scorer] = {}
        self._default = self._load(scorer) if scorer else None
        self._open: JudgeKind | None = None
        if judges:
            self._open = load_judge(judges[0], "pairwise" if systems > 1 else "rubric").kind
        self._judge_all = bool(judges) and not scorer and not any(map(is_open, items))
        kinds: set[Kind] = set()
        self.counts: Counter[str] = Counter()
        """How many items each grader has on the primary measure, by its name."""
        for index, item in enumerate(items):
            try:
                kinds.add(self.kind(item))
                own = self.grader(item)
                self.counts[f"the {own} judge" if isinstance(own, str) else own.source.name] += 1
                if isinstance(own, Scorer):
                    own.check(item)
                    if not own.applies(item):
                        raise InputError(not_applicable(own, "this item, and so cannot be the primary"))
            except InputError as error:
                raise InputError(f"{place(index)}: {error}") from None
        if self.recheck:
            if not self.all_scorers:
                raise InputError(
                    "--recheck grades what a scorer is not sure of, and only judges grade here. Drop it."
                )
            self.recheck.check(items)
        self.kinds = kinds
        self.judges = _assign_judges(judges, kinds, systems)
        for judge in self.judges.values():
            shared = judge.kind in kinds and len(kinds) > 1
            judge.check([item for item in items if self.kind(item) == judge.kind] if shared else items)

    @property
    def scorers(self) -> list[Scorer]:
        return sorted(self._scorers.values(), key=lambda scorer: scorer.source.name)

    @property
    def all_scorers(self) -> list[Scorer]:
        return [*self.scorers, *(each for each in self.measures.values() if isinstance(each, Scorer))]

    @property
    def all_judges(self) -> list[Judge]:
        return [*self.judges.values(), *(each for each in self.measures.values() if isinstance(each, Judge))]

    @property
    def declared(self) -> dict[str, Measure]:
        """The measures besides the primary, as a run's header holds them."""
        return {
            name: Measure(grader=each.source, bounds=each.bounds)
            if isinstance(each, Scorer)
            else Measure(grader=each.source, kind="rubric")
            for name, each in self.measures.items()
        }

    @property
    def measure_names(self) -> tuple[list[str], bool]:
        """The measures that are known before any call, the primary first, as the run will name them.

        With them, whether some grader may give further ones that only its first reply will show.
        """
        rubric = [self.judges["rubric"]] if "rubric" in self.judges else []
        primaries: list[Scorer | Judge] = [*self.scorers, *rubric]
        graders = [(self.primary, each) for each in primaries] + list(self.measures.items())
        first, keys, gives_more = None, list[MeasureKey](), False
        for name, grader in graders:
            if isinstance(grader, Judge):
                given = [None, *(grader.criterion_names or ())]
                gives_more |= grader.criterion_names is None
            else:
                items = self._items if grader.has_parts else ()
                own = (item for item in items if name != self.primary or self.grader(item) is grader)
                given = [*grader.keys] or [None]
                given.sort(key=lambda key: key != name)
                given += dict.fromkeys(part for item in own for part in grader.parts(item))
                gives_more |= not grader.declares_names
            first = first or (given[0] if name == self.primary else None)
            keys += [MeasureKey(name, key) for key in given]
        primary = MeasureKey(self.primary, first)
        others = [key for key in dict.fromkeys(keys) if key not in (primary, MeasureKey(self.primary))]
        return list(name_measures(primary, others)), gives_more

    @cached_property
    def _may_need_context(self) -> bool:
        return bool(self.all_judges) or any(scorer.reads_context for scorer in self.all_scorers)

    def check_systems(self, models: Sequence[Model]) -> None:
        """Refuse a grader that needs context, if a system is a bare model, which never returns any."""
        bare_models = [model for model in models if not _may_return_context(model)]
        for item in self._items if bare_models and self._may_need_context else ():
            pairwise = self.judges.get("pairwise")
            for grader in (*self.graders(item).values(), *filter(None, [pairwise])):
                if grader.needs_context(item):
                    raise _no_context(grader, f"{bare_models[0].source.name} is a model, which returns none")

    def check_context(self, name: str, run: Run, item: Item[Any], sample: Sample) -> None:
        """Stop at a reply without the context that a grader needs, unless the system has shown that it gives some."""
        if run.has_context or not self._may_need_context:
            return
        if (grader := self.graders(item).get(name)) and grader.needs_context(item):
            raise _no_context(grader, f'{run.name} returned none for item "{sample.item}"')

    @cached_property
    def _has_call_targets(self) -> bool:
        """Beside such targets, an empty list means that no call is right."""
        return any(map(expects_calls, self._items))

    @cached_property
    def _classes(self) -> set[str]:
        """The targets of a task in which they recur, as a classification's do."""
        targets = Counter(bare(target) for item in self._items for target in item.targets[:2])
        return set(targets) if 2 * len(targets) <= len(self._items) == targets.total() else set()

    def without_doubt(self, score: Score, item: Item[Any]) -> Score:
        """An answer that is exactly another class is surely wrong, however like its own: "very positive"."""
        said = score.extracted or ""
        if not score.doubtful or score.explanation not in LIKENESS or said in map(bare, item.targets):
            return score
        sure = {"value": 0.0, "doubtful": None, "explanation": "The answer is another class."}
        return score.model_copy(update=sure) if said in self._classes else score

    def graders(self, item: Item[Any]) -> dict[str, Scorer | Judge]:
        """All that grade one reply to an item on its own, by name."""
        own = self.grader(item)
        if own == "pairwise":
            return self.measures
        return {self.primary: own if isinstance(own, Scorer) else self.judges[own], **self.measures}

    @property
    def bounds(self) -> tuple[float, float] | None:
        ranges = [scorer.bounds for scorer in self.scorers] + [(0.0, 1.0)] * (self.kinds != {"rule"})
        known = [bounds for bounds in ranges if bounds]
        return (min(b[0] for b in known), max(b[1] for b in known)) if known == ranges else None

    def kind(self, item: Item[Any]) -> Kind:
        grader = self.grader(item)
        return "rule" if isinstance(grader, Scorer) else grader

    def grader(self, item: Item[Any]) -> Scorer | JudgeKind:
        if item.scorer:
            return self._load(item.scorer)
        needs_answer = not isinstance(self._default, Scorer) or bool(self._default.needs)
        if self._default and not (self._open and needs_answer and is_open(item)):
            return self._default
        if self._open and isinstance(self._default, str):
            return self._default
        if self._open and (self._judge_all or is_open(item)):
            return self._open
        if could_be_calls(item) and self._has_call_targets:
            return self._load("tool_calls")
        if name := default_scorer(item):
            return self._load(name)
        if any(other.targets for other in self._items):
            raise InputError(
                'there is no "target" to grade against, though other items have one. Give a --judge for open '
                "questions. Or, in a table, give such rows a target with --value '=unanswerable', or leave them "
                "out with --value '='"
            )
        flag = as_flags({"target": likely("target", plain(item).metadata) or "NAME"})
        raise InputError(
            f'there is no "target" to grade against. Add that column (or map one: {flag}), '
            "or give a --judge for open questions."
        )

    def _load(self, spec: Spec) -> Scorer | JudgeKind:
        if isinstance(spec, str) and (kind := _JUDGED.get(spec.strip().lower())):
            return kind
        if spec not in self._scorers:
            self._scorers[spec] = load_scorer(spec)
        return self._scorers[spec]


def _may_return_context(model: Model) -> bool:
    return model.is_function or model.recorded


def _no_context(grader: Scorer | Judge, problem: str) -> InputError:
    return InputError(
        f"{grader.source.name} needs the passages that were retrieved, and {problem}. Give a function that returns "
        "harness.Reply(text=..., context=passages), with context=[] where it found nothing."
    )


def load_recheck(spec: JudgeSpec) -> Judge:
    if (judge := load_judge(spec, "rubric")).kind != "rubric":
        raise InputError(
            f"--recheck grades one reply, and {judge.source.name} compares two. Give a rubric judge."
        )
    return judge


def is_open(item: Item[Any]) -> bool:
    """Whether only a judge can grade it."""
    if item.scorer:
        return item.scorer.strip().lower() in _JUDGED
    return not (item.test or any(map(str.strip, item.targets)))


def _assign_judges(specs: Sequence[JudgeSpec], kinds: set[Kind], systems: int) -> dict[JudgeKind, Judge]:
    """The judge of each kind. A pairwise one that no item needs gives a second opinion on them all."""
    wanted = [kind for kind in _JUDGED.values() if kind in kinds] or ["pairwise"] * (
        bool(specs) and systems > 1
    )
    judges: dict[JudgeKind, Judge] = {}
    used = set()
    for kind in wanted:
        fits = [(index, j) for index, spec in enumerate(specs) if (j := load_judge(spec, kind)).kind == kind]
        if fits:
            index, judges[kind] = min(fits, key=lambda fit: fit[0] in used)
            used.add(index)
        elif kind in kinds and (kind == "rubric" or systems > 1):
            raise InputError(f"Some items need a {kind} judge, and none is given. Add --judge MODEL.")
    if len(used) < len(specs):
        unused = load_judge(specs[min(set(range(len(specs))) - used)]).source.name
        raise InputError(
            f"No item is left for the judge {unused}. Drop it or the scorer, or set some items' scorer to "
            "pairwise or rubric. To compare judges, use `harness audit`."
        )
    if "pairwise" in judges and systems < 2:
        raise InputError("A pairwise judge needs two systems. Add another -m MODEL, or use a rubric judge.")
    return judges
