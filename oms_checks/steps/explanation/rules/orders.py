"""A column that follows the order of another: a rank, a class or a rescaled value."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.text import listing
from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.measures import crs_setting
from oms_checks.steps.explanation.rules.operands import Operand, operands, usable_for
from oms_checks.steps.explanation.rules.rule import Rule, Values, calculating, plain, roundest
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import RowSelection, Subject
from oms_checks.steps.explanation.tables import NamedTable

_MOST_CLASSES = 12
_IN_STEP = 0.98  # the correlation of two columns, one of which may be a rank of the other


def orders(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    for name in list(subject.open):
        known, delivered = usable_for(subject, name), subject.values(name, subject.sample)
        subject.budget.spend(len(known) * (len(delivered) + 1_000), WorkCost.VALUE)
        for operand in (item for item in known if name in subject.open):
            values = operand.at(subject.sample)
            rows = np.flatnonzero(np.isfinite(values + delivered))
            ordered = delivered[rows[np.lexsort((delivered[rows], values[rows]))]]
            classes = len(np.unique(ordered))
            if classes < 2:
                continue
            if classes <= _MOST_CLASSES and np.count_nonzero(np.diff(ordered)) < classes:
                yield from _classes(subject, name, operand, len(known))
            trend = np.corrcoef(ordered, np.arange(len(ordered)))[0, 1]
            if subject.is_numeric(name) and abs(trend) > _IN_STEP:
                yield from _ranks(subject, name, operand, trend < 0, len(known))
            is_linear = abs(np.corrcoef(values[rows], delivered[rows])[0, 1]) > 0.999
            if subject.is_numeric(name) and is_linear and not operand.is_place:
                yield from _rescaled(subject, name, operand, len(known))
    if subject.size > 2:
        for first in (1, 0):
            numbers = partial(lambda start, view: Values.exactly(view.rows + float(start)), first)
            yield Rule(f"its row's number, from {first}", numbers, None, 2, "id|row|n")


def _as_column(operand: Operand) -> tuple[list[Json], str]:
    """The steps that put it in a column, if it is not one, and that column's name."""
    if not operand.spelt.startswith("$"):
        return [], operand.spelt.strip('"')
    name = f"own_{operand.spelt[1:]}"
    return [step | crs_setting(operand.system) for step in calculating(operand.spelt, name)], name


def _tie_breakers(subject: Subject, name: str, first: Operand) -> list[Operand]:
    """The operand, and the others by which its ties are in order."""
    order, found = np.argsort(subject.numbers(name)), [first]
    is_tied = np.diff(first.at(subject.whole)[order]) == 0
    others = [item for item in operands(subject) if item.name != name]
    for item in sorted(others, key=lambda item: not item.is_place):
        steps = np.diff(item.at(subject.whole)[order]) if is_tied.any() else np.zeros(len(is_tied))
        if (steps[is_tied] >= 0).all() and steps[is_tied].any() and item.name not in subject.open:
            found.append(item)
            is_tied &= steps == 0
    return found


def _ranks(
    subject: Subject, name: str, operand: Operand, is_descending: bool, rivals: int
) -> Iterator[Rule]:
    def ranks(is_dense: bool, view: RowSelection) -> Values:
        subject.budget.spend(subject.size, WorkCost.KEY)
        everything = operand.at(subject.whole) * (-1 if is_descending else 1)
        ordered = np.unique(everything) if is_dense else np.sort(everything)
        own, room = everything[view.rows], operand.leeway * np.abs(everything[view.rows]) / 10
        low = np.searchsorted(ordered, own - room) + 1.0 + 0 * own
        return Values(low, low, np.searchsorted(ordered, own + room, "right") + 0 * own)

    def steps(is_dense: bool, column: str) -> list[Json]:
        is_numbering = column in subject.keys and not is_descending
        ordering = _tie_breakers(subject, name, operand) if is_numbering else [operand]
        keys = list(map(_as_column, ordering))
        before, by = [step for steps, _ in keys for step in steps], [name for _, name in keys]
        order = "descending" if is_descending else "ascending"
        method = "dense" if is_dense else "first" if column in subject.keys else None
        step = {"operation": "rank", "by": by, "order": order, "method": method}
        return [*before, {key: x for key, x in step.items() if x} | {"output_field": column}]

    for is_dense in (False, True):
        yield Rule(
            f"its rank by {operand.name}, from the {'highest' if is_descending else 'lowest'}",
            partial(ranks, is_dense),
            partial(steps, is_dense),
            4 * rivals,
            "rank",
            operand.name,
            only_for=name,
        )


def _classes(subject: Subject, name: str, operand: Operand, rivals: int) -> Iterator[Rule]:
    """The breaks are the roundest numbers that part the classes in every row."""
    subject.budget.spend(subject.size, WorkCost.KEY)
    values, delivered = operand.at(subject.whole), subject.values(name, subject.whole)
    rows = np.flatnonzero(np.isfinite(values + delivered))
    rows = rows[np.argsort(values[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(delivered[rows], prepend=np.nan))
    ends = [(values[rows[start - 1]], values[rows[start]]) for start in starts[1:]]
    if len(starts) > _MOST_CLASSES or any(low == high for low, high in ends):
        return
    breaks = [roundest(low, high) for low, high in ends]
    is_left = not any(found == low for found, (low, _) in zip(breaks, ends, strict=True))
    if any(low >= high for low, high in pairwise(breaks)):
        return

    def classes(view: RowSelection) -> Values:
        own: Floats = operand.at(view)
        places = np.searchsorted(breaks, own, "right" if is_left else "left")
        return Values.exactly(delivered[rows[starts]][places] + 0 * own)

    def steps(column: str) -> list[Json]:
        before, field = _as_column(operand)
        labels = jsonable(subject.cells(name, rows[starts]).to_pylist())
        step = {"operation": "classify", "field": field, "breaks": list(map(plain, breaks))}
        closed = "left" if is_left else "right"
        return [*before, step | {"labels": labels, "closed": closed, "output_field": column}]

    yield Rule(
        f"a class of {operand.name}, with breaks at {listing(map(plain, breaks))}",
        classes,
        steps,
        rivals * (2 * min(subject.size, 400)) ** len(breaks),
        "class|cat|band|level|flag|^is_",
        operand.name,
        is_text=not subject.is_numeric(name),
        only_for=name,
        is_fitted=True,
    )


def _rescaled(subject: Subject, name: str, operand: Operand, rivals: int) -> Iterator[Rule]:
    everything = operand.at(subject.whole)
    low, high, middle = (float(x(everything)) for x in (np.nanmin, np.nanmax, np.nanmean))
    spreads = [float(np.nanstd(everything, ddof=ddof)) for ddof in (0, 1)]
    ways: list[tuple[str, Json, float, float]] = [
        ("from 0 to 1", {}, low, high - low),
        ("from 1 to 0", {"invert": True}, high, low - high),
    ]
    ways += [("to a standard score", {"method": "z_score"}, middle, x) for x in spreads]
    for words, settings, origin, span in ways:

        def values(view: RowSelection, origin: float = origin, span: float = span) -> Values:
            found, room = (operand.at(view) - origin) / span, 4 * operand.rounding / abs(span)
            return Values(found, found - room, found + room)

        def steps(column: str, settings: Json = settings) -> list[Json]:
            before, field = _as_column(operand)
            step = {"operation": "normalise", "field": field, **settings}
            return [*before, step | {"output_field": column}]

        sentence = f"{operand.name}, rescaled {words}"
        yield Rule(sentence, values, steps, 4 * rivals, only_for=name)
