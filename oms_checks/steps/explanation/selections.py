"""The conditions by which an output's rows were chosen from those of its origin."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.text import listing
from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.pairing import Index
from oms_checks.steps.explanation import relations
from oms_checks.steps.explanation.budget import OutOfBudget, WorkCost
from oms_checks.steps.explanation.rules.measures import true_size
from oms_checks.steps.explanation.rules.rule import plain, roundest
from oms_checks.steps.explanation.setting import Choice, Setting, spelt_name
from oms_checks.steps.explanation.subject import RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import MOST_COLUMNS, NamedTable
from oms_checks.steps.replay import relating
from oms_checks.steps.replay.shapes import unit_of

_MOST_CONDITIONS = 3
_ENOUGH_BITS = 9


class Condition(NamedTuple):
    """One that every row of the output meets."""

    words: str
    step: Json
    passes: Mask  # for each row of the origin
    bits: float = 0  # that it takes to state its values


def explain_rows(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> None:
    assert subject.origin
    origin, rows = subject.origin.other, subject.origin.rows(subject.whole)
    if (rows < 0).any():
        return
    times = np.bincount(rows, minlength=origin.size)
    if times.max() > 1:
        return
    if (kept := times > 0).all():
        subject.settle("rows", "rows", f"those of {origin.name}")
    elif chosen := _fewest(_conditions(setting, subject, origin, others, kept), kept):
        how = listing((item.words for item in chosen), separator=" and ")
        subject.settle("rows", "rows", f"those of {origin.name} {how}")
        setting.draft(subject, *(item.step for item in chosen), is_earlier=True)


def _fewest(conditions: Iterator[Condition], kept: Mask) -> list[Condition]:
    """Conditions that leave just these rows, and are too few to do so by chance."""
    size, count = len(kept), int(kept.sum())
    choices = math.lgamma(size + 1) - math.lgamma(count + 1) - math.lgamma(size - count + 1)
    spare = choices / math.log(2) - _ENOUGH_BITS
    known: list[Condition] = []
    with suppress(OutOfBudget):
        for item in (x for x in conditions if not x.passes.all() and x.passes[kept].all()):
            known.append(item)
            if item.passes.sum() == count and item.bits + math.log2(len(known)) <= spare:
                return [item]
    chosen: list[Condition] = []
    left = np.ones(size, bool)
    while known and len(chosen) < _MOST_CONDITIONS and left.sum() > count:
        chosen.append(min(known, key=lambda item: ((left & item.passes).sum(), item.bits)))
        left &= chosen[-1].passes
    cost = sum(item.bits + math.log2(len(known)) for item in chosen)
    return chosen if left.sum() == count and cost <= spare else []


def _conditions(
    setting: Setting, subject: Subject, origin: NamedTable, others: Sequence[NamedTable], kept: Mask
) -> Iterator[Condition]:
    for name in origin.usable[:MOST_COLUMNS]:
        for item in _on_column(origin, name, kept):
            yield item._replace(bits=-math.inf) if name in setting.hints.filtered else item
    for other in (item for item in others if item is not origin and not item.table.raster):
        for key in (name for name in other.columns if name in origin.keys):
            found = np.isin(origin.numbers(key), other.numbers(key))
            for how, passes, words in (("semi", found, "is"), ("anti", ~found, "is not")):
                step = {"operation": "join", "target": other, "key": key, "how": how}
                yield Condition(f"whose {key} {words} in {other.name}", step, passes)
    if origin.geometry is None or not origin.geometry.system:
        return
    if dimension := origin.geometry.dimension:
        frame, word = RowShapes(origin.geometry, origin), ("$length", "$area")[dimension - 1]
        sizes = true_size(frame, dimension, RowSelection(np.arange(origin.size), True)).middle
        yield from _thresholds(word, sizes, kept)
    for other in others:
        if other is not origin and other.geometry is not None and other.size:
            yield from _by_location(subject, origin, other, kept)


def _filter(expression: str, passes: Mask, bits: float = 0) -> Condition:
    step = {"operation": "filter", "expression": expression}
    return Condition(f"where {expression}", step, passes, bits)


def _on_column(origin: NamedTable, name: str, kept: Mask) -> Iterator[Condition]:
    values = origin.numbers(name)
    yield _filter(f"{spelt_name(name)} IS NOT NULL", ~np.isnan(values))
    if origin.is_numeric(name):
        yield from _thresholds(spelt_name(name), values, kept)
    if not origin.is_label(name) or np.isnan(values[kept]).any():
        return
    distinct, firsts = np.unique(values[kept], return_index=True)
    if len(distinct) <= 12 and 2 * origin.distinct(name) <= origin.size:
        labels = origin.cells(name, np.flatnonzero(kept)[firsts]).to_pylist()
        choice = Choice(name, tuple(sorted(jsonable(labels))))
        bits = min(origin.distinct(name), len(distinct) * math.log2(origin.distinct(name)))
        yield _filter(str(choice), np.isin(values, distinct), bits)
    if len(distinct) == kept.sum() and origin.distinct(name) > 12:
        first = Index(values.view(np.int64)).find(values.view(np.int64))[0]
        if len(np.unique(first)) == len(distinct):
            step = {"operation": "deduplicate", "key": name}
            yield Condition(f"with each {name} once", step, kept)


def _thresholds(spelt: str, values: Floats, kept: Mask) -> Iterator[Condition]:
    low, high, bits = values[kept].min(), values[kept].max(), math.log2(len(values))
    if (below := values < low).any():
        limit = roundest(float(np.nextafter(values[below].max(), np.inf)), float(low))
        yield _filter(f"{spelt} >= {plain(limit)}", values >= limit, bits)
    if (above := values > high).any():
        limit = roundest(float(high), float(np.nextafter(values[above].min(), -np.inf)))
        yield _filter(f"{spelt} <= {plain(limit)}", values <= limit, bits)


def _by_location(
    subject: Subject, origin: NamedTable, other: NamedTable, kept: Mask
) -> Iterator[Condition]:
    own, run = origin.table.shapes, relations.run_for(subject)
    theirs = other.shapes_in(own.system)
    can_lie_within = own.dimension > 0 and theirs.dimension == 2
    for predicate in ["intersects", "within"] if can_lie_within else ["intersects"]:
        subject.budget.spend(origin.size + other.size, WorkCost.PAIR)
        found = relating.has_any(run, own, theirs, predicate)
        step = {"operation": "select_by_location", "target": other, "predicate": predicate}
        words = "within" if predicate == "within" else "meeting"
        yield Condition(f"{words} {other.name}", step, found)
        yield Condition(f"not {words} {other.name}", step | {"invert": True}, ~found)
    if (plane := subject.plane) and theirs.system:
        ends = origin.shapes_in(plane), other.shapes_in(plane)
        far = relations.nearest(subject, *ends)[1] * unit_of(plane)
        for item in _thresholds("d", far, kept):
            _, sign, limit = item.step["expression"].split()
            step = {"operation": "select_by_location", "target": other, "predicate": "dwithin"}
            step |= {"distance": f"{limit} m"} | ({"invert": True} if sign == ">=" else {})
            words = f"{'beyond' if sign == '>=' else 'within'} {limit} m of {other.name}"
            yield Condition(words, step, item.passes, item.bits)
