"""The steps of one output, in their order, while they still name tables and not results."""

from collections.abc import Collection
from typing import NamedTuple

from oms_checks.core.findings import Json
from oms_checks.steps.explanation.setting import Drafted, Setting
from oms_checks.steps.explanation.subject import Chain, Subject
from oms_checks.steps.explanation.tables import NamedTable

_MERGED = ("expression", "columns")  # of two steps that are the same in all else


class Planned(NamedTuple):
    found: int  # its place among all that the search found, so later outputs can wait for it
    step: Json


class StepPlan(NamedTuple):
    start: NamedTable | Chain | str  # a name, where the declared steps give its rows already
    steps: list[Planned]


def plan_of(setting: Setting, subject: Subject, refused: Collection[str]) -> StepPlan | None:
    """`refused` has the parts whose steps were drafted, and did not reproduce them."""
    is_anew = any(kind in ("rows", "grid") for kind, _ in subject.wanted)
    own = [(n, x) for n, x in enumerate(setting.drafted) if x.subject is subject]
    own = [(n, x) for n, x in own if x.column not in refused]
    is_reshaped = subject.own is not None and subject.earlier is not None
    start = subject.start if is_anew else subject.product.origin.name
    if not is_anew:
        lost = {x.column for _, x in own if x.is_earlier and is_reshaped}
        own = [(n, x) for n, x in own if x.column and x.column not in lost]
        refused = {*refused, *filter(None, lost)}
    elif is_reshaped:
        own.sort(key=lambda item: not item[1].is_earlier)
    steps = [Planned(number, item.step) for number, item in _after_their_keys(own)]
    if start is None and steps and "input" in steps[0].step and "target" not in steps[0].step:
        start = steps[0].step["input"]
    if not start or (subject.table.raster and refused) or not (is_anew or steps):
        return None
    if subject.table.raster:
        return StepPlan(start, [])
    steps = _merged(steps)
    if isinstance(start, Chain) and subject.grouped:
        start, steps = _with_totals(start, steps, subject)
    steps = _with_custom_work(subject, steps, refused, is_anew)
    last = {"operation": "select", "columns": list(subject.table.columns)}
    if subject.columns:
        steps = [*steps, Planned(len(setting.drafted), last)]
    return StepPlan(start, steps)


def _after_their_keys(steps: list[tuple[int, Drafted]]) -> list[tuple[int, Drafted]]:
    """A total for each key may have been found before the rule behind that key."""
    last = {item.column: place for place, (_, item) in enumerate(steps)}

    def place_of(place: int) -> float:
        step = steps[place][1].step
        keys = step.get("group_by", ()) if step["operation"] == "aggregate" else ()
        return max([place, *(last[key] + 0.5 for key in keys if key in last)])

    return [steps[place] for place in sorted(range(len(steps)), key=place_of)]


def _merged(steps: list[Planned]) -> list[Planned]:
    """One join brings several columns, and one summary has several statistics."""
    found: list[Planned] = []
    for item in steps:
        twin = next((n for n, x in enumerate(found) if _can_merge(x.step, item.step)), None)
        if twin is None:
            found.append(item)
            continue
        first = found[twin].step
        both = {x: first[x] | item.step[x] for x in _MERGED if x in first and x in item.step}
        found[twin] = Planned(item.found, item.step | first | both)
    return found


def _can_merge(first: Json, second: Json) -> bool:
    clashes = (first[x].keys() & second[x].keys() for x in _MERGED if x in first and x in second)
    if first["operation"] in ("calculate", "filter") or any(clashes):
        return False
    free = (*_MERGED, "output_field", "crs")
    if any(x in first and x in second and first[x] != second[x] for x in free[2:]):
        return False
    return all(first.get(x) == second.get(x) for x in {*first, *second} if x not in free)


def _with_totals(
    start: Chain, steps: list[Planned], subject: Subject
) -> tuple[Chain, list[Planned]]:
    """The step that makes the groups also works out their statistics."""
    for item in steps:
        if item.step.get("input") == start.start and item.step.get("target") is subject:
            step = start.step | {"expression": item.step["expression"]}
            return Chain(start.start, step), [x for x in steps if x is not item]
    return start, steps


def _with_custom_work(
    subject: Subject, steps: list[Planned], refused: Collection[str], is_anew: bool
) -> list[Planned]:
    """What no step was found for. It comes before the formulas, which may use it."""
    known = {*subject.columns} - {*subject.open, *subject.without_steps, *refused}
    wanted = (name for name in subject.table.columns if ("column", name) in subject.wanted)
    columns = [name for name in wanted if name not in known]
    has_shapes = ("geometry", "geometry") in subject.covers or not subject.own
    if is_anew and ("geometry" in refused or not has_shapes):
        columns.append("geometry")
    has_rows = not is_anew or (("rows", "rows") in subject.covers and "rows" not in refused)
    if has_rows and not columns:
        return steps
    step: Json = {"operation": "custom"} | ({"writes": columns} if columns else {})
    step |= {"keeps_rows": True} if has_rows else {}
    place, of_columns = len(steps), ("calculate", "rank", "classify", "normalise")
    while place and steps[place - 1].step["operation"] in of_columns:
        place -= 1
    return [*steps[:place], Planned(-1, step), *steps[place:]]
