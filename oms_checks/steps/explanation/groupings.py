"""The ways in which rows of another table may belong to the rows of an output."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.text import listing, spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.datasets.pairing import Index
from oms_checks.steps.explanation import relations
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.rule import plain
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Chain, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay import relating
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.shapes import unit_of
from oms_checks.steps.units import unit_in

_LENGTH_IN_A_NAME = re.compile(r"(?<![a-z\d])(\d+)_?(m|km|ft|mi)(?![a-z\d])")
_MOST_KEY_COLUMNS = 3
Steps = Callable[[NamedTable | Chain, Json], list[Json]]


class Members(NamedTuple):
    rows: Rows  # of the other table
    groups: Rows  # for each of those, its place in the view
    is_sure: Mask | None = None  # false for one that lies on a border


@dataclass(frozen=True, eq=False)
class Grouping:
    other: NamedTable
    words: str  # such as "within it"
    find: Callable[[RowSelection], Members]
    steps: Steps | None  # that write a statistic of that table, or of a part of it
    frame: RowShapes | None = None
    cut: Callable[[RowSelection], Floats] | None = None  # the size of each member's part, in metres
    is_overlay: bool = False  # its rows are zones, which the members may straddle

    def members(self, view: RowSelection) -> Members:
        return view.once(self, lambda: self.find(view))

    def part_sizes(self, view: RowSelection) -> Floats:
        assert self.cut
        return view.once((self, "sizes"), partial(self.cut, view))


def _in_view(subject: Subject, owners: Rows, view: RowSelection) -> Members:
    """`owners` has, for each row of the other table, a row of the output or -1."""
    places = np.full(subject.size + 1, -1)
    places[view.rows] = np.arange(len(view))
    rows = np.flatnonzero(places[owners] >= 0)
    return Members(rows, places[owners[rows]])


def shared_keys(subject: Subject, other: NamedTable) -> Iterator[dict[str, str]]:
    """Columns that tell the output's rows apart, each with the other table's that repeats it."""
    repeating = [n for n in other.usable if other.is_label(n) and n not in other.keys]
    for key in subject.keys:
        named = spelling(key, repeating)
        texts = [n for n in repeating if not (other.is_numeric(n) or subject.is_numeric(key))]
        for name in [named] if named else texts:
            if np.isin(subject.probed[key], other.probed[name]).mean() > 0.5 or named:
                yield {key: name}
    labels = [n for n in subject.columns if subject.is_label(n) and n not in subject.keys]
    several = {n: own for n in labels if (own := spelling(n, repeating))}
    for size in range(2, min(len(several), _MOST_KEY_COLUMNS) + 1):
        names = list(several)[:size]
        columns = [np.nan_to_num(subject.probed[n]).view(np.int64) for n in names]
        prints = keyed.combine_fingerprints(columns)
        if len(np.unique(prints)) == len(prints):
            yield {name: several[name] for name in names}
            return


def owners_by(subject: Subject, other: NamedTable, keys: dict[str, str]) -> Rows:
    """For each row of the other table, the row of the output that has its key. Null is a key."""

    def prints(table: NamedTable, names: Sequence[str]) -> Rows:
        table.budget.spend(table.size * len(names), WorkCost.KEY)
        return keyed.combine_fingerprints([keyed.fingerprints(table.cells(x)) + 1 for x in names])

    def found() -> Rows:
        index = Index(prints(subject, list(keys)))
        return index.only_row(prints(other, list(keys.values())))

    return subject.sample.once((other, *keys.items()), found)


def renamed_keys(table: NamedTable | Chain, keys: dict[str, str]) -> NamedTable | Chain:
    names = {theirs: own for own, theirs in keys.items() if own != theirs}
    return Chain(table, {"operation": "rename", "columns": names}) if names else table


def _by_keys(subject: Subject, other: NamedTable, keys: dict[str, str]) -> Grouping:
    def steps(table: NamedTable | Chain, statistic: Json) -> list[Json]:
        step = {"operation": "aggregate", "input": renamed_keys(table, keys), "target": subject}
        return [{**step, "group_by": list(keys), **statistic}]

    def find(view: RowSelection) -> Members:
        return _in_view(subject, owners_by(subject, other, keys), view)

    return Grouping(other, f"with its {listing(keys)}", find, steps)


def _within(subject: Subject, frame: RowShapes, other: NamedTable, how: Json) -> Grouping:
    reach_m, predicate = how.get("distance_m"), how.get("predicate", "intersects")
    system = subject.plane if reach_m else other.table.shapes.system

    def find(view: RowSelection) -> Members:
        zones, features = frame.shapes(view, system), other.shapes_in(system)
        if predicate == "centroid_within":
            subject.budget.spend(other.size * other.weight, WorkCost.SHAPE)
            features = features.centroids()
        test = "within" if predicate == "within" else "intersects"
        reach = reach_m / unit_of(system) if reach_m and system else None
        pairs = relations.met(subject, features, zones, test, reach)
        has_borders = features.dimension == 0 and not reach and len(pairs.left)
        return Members(*pairs, relating.is_inside(features, zones, pairs) if has_borders else None)

    def cut(view: RowSelection) -> Floats:
        plane, members = subject.plane, grouping.members(view)
        assert plane
        features, zones = other.shapes_in(plane), frame.shapes(view, plane)
        pairs = Pairs(members.rows, members.groups)
        sizes = relations.part_sizes(subject, features, zones, pairs)
        return np.asarray(sizes * unit_of(plane) ** features.dimension)

    def steps(table: NamedTable | Chain, statistic: Json) -> list[Json]:
        return [{"operation": "summarise_within", "target": table, **how, **statistic}]

    words = {"intersects": "that meet it", "within": "wholly within it"}
    words |= {"centroid_within": "whose centroid is in it"}
    said = f"within {reach_m:,g} m" if reach_m else words[predicate]
    is_cut = not how and other.table.shapes.dimension > 0 and subject.plane is not None
    said = "within it" if other.table.shapes.dimension == 0 and not reach_m else said
    grouping = Grouping(other, said, find, steps, frame, cut if is_cut else None, is_cut)
    return grouping


def _reaches_m(setting: Setting, subject: Subject) -> list[float]:
    """The distances that names, buffers and a watched run speak of."""
    said = (x for name in subject.open for x in _LENGTH_IN_A_NAME.findall(snake(name)))
    named = [int(number) * unit.metres for number, word in said if (unit := unit_in(word))]
    found = [*named, subject.width_m, *setting.hints.distances]
    return list(dict.fromkeys(plain(metres) for metres in found if metres and metres > 0))[:6]


def _nearest_to(subject: Subject, frame: RowShapes, other: NamedTable) -> Grouping:
    def owners() -> Rows:
        places = frame.shapes(subject.whole, subject.plane)
        return relations.nearest(subject, other.shapes_in(subject.plane), places)[0]

    def find(view: RowSelection) -> Members:
        return _in_view(subject, subject.sample.once((frame, other, "nearest"), owners), view)

    def steps(table: NamedTable | Chain, statistic: Json) -> list[Json]:
        key = subject.keys[0]
        given = Chain(table, {"operation": "nearest", "target": subject, "columns": [key]})
        step = {"operation": "aggregate", "input": given, "target": subject, "group_by": [key]}
        return [step | statistic]

    return Grouping(other, "that are nearest to it", find, steps if subject.keys else None, frame)


def _everything(other: NamedTable) -> Grouping:
    def find(_: RowSelection) -> Members:
        return Members(np.arange(other.size), np.zeros(other.size, np.int64))

    return Grouping(other, "in all", find, None)


def groupings(
    setting: Setting, subject: Subject, others: Sequence[NamedTable]
) -> Iterator[Grouping]:
    for other in (item for item in others if not item.table.raster):
        yield from (_by_keys(subject, other, keys) for keys in shared_keys(subject, other))
        if subject.size == 1:
            yield _everything(other)
    for frame, other in relations.placed_pairs(subject, others):
        dimension = other.table.shapes.dimension
        is_itself = subject.origin is not None and subject.origin.other is other
        if frame.geometry.dimension == 2 and not (is_itself and not subject.width_m):
            predicates = ["centroid_within", "within"] if dimension > 0 else []
            for how in [{}, *({"predicate": name} for name in predicates)]:
                yield _within(subject, frame, other, how)
        if subject.plane and other.table.shapes.system:
            for metres in _reaches_m(setting, subject):
                yield _within(subject, frame, other, {"distance_m": metres})
            if frame.geometry.dimension == 0 and other.size > subject.size:
                yield _nearest_to(subject, frame, other)
