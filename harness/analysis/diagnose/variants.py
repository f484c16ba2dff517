"""The same items in different wordings, compared as pairs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from harness.analysis.cells import Cells
from harness.analysis.compare.result import Rule
from harness.analysis.diagnose.fields import columns_of, find_field, label
from harness.analysis.diagnose.observations import Observations, adjust, cells_of, gap, observe, significant
from harness.analysis.diagnose.result import Variant, Variants
from harness.analysis.metrics import Bounds, Cell, clusters_of, declared_bounds
from harness.analysis.pairs import distinct_names
from harness.errors import InputError, unknown
from harness.stats import Paired
from harness.store.runs import Run


@dataclass(frozen=True)
class Wording:
    """Cells and clusters, by the key that matches an item with its other wordings."""

    name: str
    cells: Mapping[str, Cell]
    clusters: Mapping[str, str | None]


def between_runs(runs: Sequence[Run], rule: Rule) -> Variants:
    """Each later run against the first, matched by id."""
    if len({run.id for run in runs}) < len(runs):
        raise InputError("One run is given twice. Give a run for each wording.")
    wordings = [
        Wording(name, cells_of(run, rule), {id: item.cluster for id, item in run.items.items()})
        for name, run in zip(wording_names(runs), runs, strict=True)
    ]
    return _compare(wordings, declared_bounds(runs), rule)


def wording_names(runs: Sequence[Run]) -> list[str]:
    """The names of the runs' tasks, if those tell them apart."""
    names = [run.header.task.name for run in runs]
    return names if len(set(names)) == len(runs) else distinct_names(runs)


def within_run(run: Run, variant: str, pair_by: str, reference: str | None, rule: Rule) -> Variants:
    """The items whose `pair_by` field is equal are one question, in the wordings that `variant` names."""
    columns = {name: column.by_id(run.items) for name, column in columns_of(run).items()}
    cells = cells_of(run, rule)
    columns.setdefault("cluster", {id: item.cluster for id, item in run.items.items() if item.cluster})
    known = {name: column for name, column in columns.items() if column}
    names, keys = (known[find_field(field, known)] for field in (variant, pair_by))
    grouped: dict[str, dict[str, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    clusters: dict[str, str | None] = {}
    for id, cell in cells.items():
        if id in names:
            key = f"pair {label(keys[id])}" if id in keys else f"item {id}"
            grouped[label(names[id])][key].append(cell)
            clusters[key] = clusters.get(key) or run.items[id].cluster
    if len(grouped) < 2:
        raise InputError(
            f'"{variant}" has one value in {run.name}. Name the field that tells wordings apart.'
        )
    if reference is not None and reference not in grouped:
        raise InputError(unknown("variant", reference, grouped))
    wordings = [
        Wording(name, {key: _merge(group) for key, group in grouped[name].items()}, clusters)
        for name in sorted(grouped, key=lambda name: name != reference)
    ]
    return _compare(wordings, run.header.bounds, rule).model_copy(
        update={"field": find_field(variant, known)}
    )


def rewording(original: Run, fresh: Run, rule: Rule) -> Variant:
    """Paired by id. Fresh items under ids of their own are compared as a separate sample."""
    if original.items.keys() & fresh.items.keys():
        return between_runs([original, fresh], rule).variants[0]
    before, after = observe(original, rule)[1], observe(fresh, rule)[1]
    if before.bounds != after.bounds:
        raise InputError(f"{original.name} and {fresh.name} are scored on different scales. Use one scorer.")
    test = gap(after, before, rule.level)
    return Variant(
        name=fresh.name,
        reference_score=before.mean(rule.level),
        score=after.mean(rule.level),
        difference=test.difference if test else None,
        p_adjusted=test.p_value if test else None,
        differs=significant(test.p_value if test else None, rule.level),
        paired=False,
        unmatched=len(before) + len(after),
        reference_failed=before.failures,
        failed=after.failures,
    )


def _merge(cells: Sequence[Cell]) -> Cell:
    """Several items in one wording of one question count as its samples."""
    values = [cell.value for cell in cells if cell.value is not None]
    return Cell(
        fmean(values) if values else None,
        fmean(cell.low for cell in cells),
        fmean(cell.high for cell in cells),
        sum(cell.scored for cell in cells),
        sum(cell.total for cell in cells),
    )


def _compare(wordings: Sequence[Wording], bounds: Bounds | None, rule: Rule) -> Variants:
    reference, *others = wordings
    matched = [_match(reference, other, bounds) for other in others]
    tests = [(after - before).against_zero(rule.level) for before, after in matched]
    adjusted = adjust(tests + [_failure_test(reference, other, rule.level) for other in others])
    variants = []
    for index, (other, (before, after), test) in enumerate(zip(others, matched, tests, strict=True)):
        change = after - before
        variants.append(
            Variant(
                name=other.name,
                reference_score=before[change.has_score].mean(rule.level),
                score=after[change.has_score].mean(rule.level),
                difference=test.difference if test else None,
                p_adjusted=adjusted[index],
                differs=significant(adjusted[index], rule.level) and change.survives_failures(rule),
                unmatched=len(reference.cells.keys() ^ other.cells.keys()),
                reference_failed=before.failures,
                failed=after.failures,
                fails_differently=significant(adjusted[len(others) + index], rule.level),
            )
        )
    return Variants(reference=reference.name, bounds=bounds, variants=variants)


def _shared(first: Wording, second: Wording) -> tuple[list[str], list[str] | None]:
    keys = [key for key in first.cells if key in second.cells]
    if not keys:
        raise InputError(
            f'"{first.name}" and "{second.name}" have no item in common. '
            "Give each question one id in both runs, or one value of the --pair-by field in both wordings."
        )
    return keys, clusters_of(keys, [first.clusters[key] or second.clusters[key] for key in keys])


def _match(first: Wording, second: Wording, bounds: Bounds | None) -> list[Observations]:
    keys, clusters = _shared(first, second)
    return [
        Observations.of(Cells.of(side.cells[key] for key in keys), clusters, bounds)
        for side in (first, second)
    ]


def _failure_test(first: Wording, second: Wording, level: float) -> Paired | None:
    """A wording that trips a filter changes behaviour, although it changes no score."""
    before, after = _match(_answered(first), _answered(second), (0, 1))
    change = after - before
    return change.against_zero(level) if change.values.any() else None


def _answered(wording: Wording) -> Wording:
    cells = {key: Cell(cell.scored / cell.total, 0, 1, 1, 1) for key, cell in wording.cells.items()}
    return Wording(wording.name, cells, wording.clusters)
