"""Every difference between a replayed table and a delivered one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
import shapely

from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Mask, Rows
from oms_checks.datasets.expressions.functions import GEOMETRY_NAMES
from oms_checks.datasets.pairing import positions_in_groups
from oms_checks.steps.compare import names
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.outlines import ShapePair
from oms_checks.steps.compare.pairing import Pairing, pair_rows
from oms_checks.steps.operations.formulas import SortKey
from oms_checks.steps.operations.rows import Sort, TopN
from oms_checks.steps.operations.tables import Sql
from oms_checks.steps.replay import spool
from oms_checks.steps.replay.rows import levels_of
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Column, Geometry, Table, Trail

GEOMETRY = "geometry"


@dataclass(frozen=True, eq=False)
class Part:
    """A column or the geometry, and the delivered rows in which it is not as replayed."""

    name: str
    pair: ColumnPair | ShapePair
    trail: Trail
    differing: Rows
    uncertain: int = 0

    @property
    def is_guess(self) -> bool:
        return self.trail.is_guess or (isinstance(self.pair, ColumnPair) and self.pair.is_guess)


class Score(NamedTuple):
    """The lower, the closer. What rests on a step that we cannot follow is counted apart."""

    faults: int
    presumed: int
    error: float

    def beats(self, other: "Score") -> bool:
        return self[:2] < other[:2] or (self[:2] == other[:2] and self.error < other.error / 2)


@dataclass(frozen=True, eq=False)
class Comparison:
    expected: Table
    delivered: Table
    pairing: Pairing
    missing: Rows  # of the replayed table
    surplus: Rows  # of the delivered one
    parts: dict[str, Part] = field(default_factory=dict)
    unmatched: tuple[str, ...] = ()  # delivered parts that nothing replayed corresponds to
    disordered: Rows = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def row_faults(self) -> int:
        return len(self.missing) + len(self.surplus) + len(self.disordered)

    @cached_property
    def is_identified(self) -> bool:
        """Whether each delivered row is known to be the same thing as its partner."""
        return bool(self.pairing.is_identified.all())

    def is_decisive(self, part: Part) -> bool:
        """Whether a difference in it says anything about the steps that we followed."""
        if part.trail.is_presumed or part.trail.is_given:
            return False
        return not self.expected.trail.is_presumed or bool(self.pairing.is_identified.mean() > 0.9)

    @cached_property
    def score(self) -> Score:
        counts, error = [0, 0], 0.0
        counts[self.expected.trail.is_presumed] = self.row_faults * (len(self.parts) + 1)
        for part in (item for item in self.parts.values() if len(item.differing)):
            counts[not self.is_decisive(part)] += len(part.differing)
            if isinstance(part.pair, ColumnPair):
                error += part.pair.error(self.pairing.partner[part.differing], part.differing)
        return Score(counts[0], counts[1], error)

    @property
    def is_equal(self) -> bool:
        return not any(self.score[:2])


def compare(expected: Table, delivered: Table, *, keeps_order: bool = False) -> Comparison:
    delivered = _with_written_geometry(delivered, expected)
    cells = {name: column.values for name, column in delivered.columns.items()}
    cells = {
        n: cells[n] for n in spool.one_by_one(cells) if not names.is_row_id(n, cells[n], expected)
    }
    columns, rest, unknown = [], {}, []
    for name, values in cells.items():
        match names.by_name(expected, name):
            case None:
                rest[name] = values
            case (_, Column(array=None)):
                unknown.append(name)
            case (other, column):
                columns.append(ColumnPair(name, other, column, values))
    outlines = None
    if expected.geometry is not None and delivered.geometry is not None:
        outlines = ShapePair.of(expected.geometry, delivered.geometry)
    known = names.candidates(expected)
    has_nothing_shared = not outlines and not any(item.is_exact for item in columns)
    if has_nothing_shared and (key := names.renamed_key(rest, known)):
        columns.append(key)
        del rest[key.name]
        expected = replace(expected, key=(key.expected_name,))
    pairing = pair_rows(expected, delivered, columns, outlines)
    missing, surplus = _unpaired(expected, pairing)
    theirs = np.flatnonzero(pairing.partner >= 0)
    ours, open_rows = pairing.partner[theirs], theirs[~pairing.is_equal[theirs]]
    parts = {}
    if outlines:
        differing = open_rows[~outlines.agrees(pairing.partner[open_rows], open_rows)]
        uncertain = 0 if outlines.expected.judge else int(outlines.expected.is_open[ours].sum())
        parts[GEOMETRY] = Part(GEOMETRY, outlines, outlines.expected.trail, differing, uncertain)
    for pair in spool.one_by_one(columns):
        parts[pair.name] = _part(pair, pairing, open_rows, ours)

    def pair_by_values(among: dict[str, Column]) -> None:
        for name in spool.one_by_one(rest):
            if equal := names.by_values(name, rest[name], among, ours, theirs):
                parts[name] = _part(equal, pairing, open_rows[:0], ours)
                del rest[name]

    # A column that is named like a step's result is not excused by being a copy of a source's.
    made = {name: item for name, item in known.items() if item.trail.node and not item.home}
    pair_by_values(made)
    taken = {x.pair.expected_name for x in parts.values() if isinstance(x.pair, ColumnPair)}
    unnamed = {n: item for n, item in known.items() if item.is_unnamed and n not in taken}
    for name in list(rest):
        if alike := names.by_likeness(name, rest[name], unnamed):
            parts[name] = _part(alike, pairing, theirs, ours)
            del rest[name], unnamed[alike.expected_name]
    pair_by_values({name: item for name, item in known.items() if name not in made})
    if delivered.geometry is not None and not outlines:
        unknown.insert(0, GEOMETRY)
    unmatched = (*unknown, *rest)
    found = Comparison(expected, delivered, pairing, missing, surplus, parts, unmatched)
    return replace(found, disordered=_disordered(found, theirs)) if keeps_order else found


def _part(pair: ColumnPair, pairing: Pairing, asked: Rows, ours: Rows) -> Part:
    differing = asked[~pair.agrees(pairing.partner[asked], asked)]
    if pair.expected.is_numbering and pair.bounds:
        theirs = np.flatnonzero(pairing.partner >= 0)
        differing = np.union1d(differing, pair.overused(ours, theirs))
        return Part(pair.name, pair, pair.expected.trail, differing)
    return Part(pair.name, pair, pair.expected.trail, differing, pair.uncertain(ours))


def _with_written_geometry(delivered: Table, expected: Table) -> Table:
    """A table may hold its shapes as WKT."""
    if delivered.geometry is not None or expected.geometry is None:
        return delivered
    for name, column in delivered.columns.items():
        if name.lower() in (*GEOMETRY_NAMES, "wkt") and arrays.is_text(column.array.type):
            found = shapely.from_wkt(arrays.objects(column.values.to_pylist()), on_invalid="ignore")
            geometry = Geometry(ShapeStore.of_shapes(found), None, Trail())
            others = {key: item for key, item in delivered.columns.items() if key != name}
            return replace(delivered, columns=others, geometry=geometry)
    return delivered


def _unpaired(expected: Table, pairing: Pairing) -> tuple[Rows, Rows]:
    """The missing rows and the surplus ones. Of a group of doubtful rows, a number belong."""
    is_missing, is_surplus = pairing.is_free & ~expected.optional, pairing.partner < 0
    if doubt := expected.doubt:
        theirs = np.flatnonzero(~is_surplus)
        theirs = theirs[doubt.group[pairing.partner[theirs]] >= 0]
        groups = doubt.group[pairing.partner[theirs]]
        is_surplus[theirs] = positions_in_groups(groups) >= doubt.most[pairing.partner[theirs]]
        present = np.bincount(groups, minlength=doubt.group.max() + 1)
        free = np.flatnonzero(pairing.is_free & expected.optional)
        places = positions_in_groups(doubt.group[free]) + present[doubt.group[free]]
        is_missing[free] = places < doubt.fewest[free]
    return np.flatnonzero(is_missing), np.flatnonzero(is_surplus)


def _disordered(found: Comparison, theirs: Rows) -> Rows:
    """The delivered rows that come after one which they should precede. Nulls may be anywhere."""
    expected, none = found.expected, theirs[:0]
    last = expected.trail.operation
    is_sorted_last = isinstance(last, Sort | Sql) or (isinstance(last, TopN) and not last.by)
    if not (expected.order and is_sorted_last):
        return none
    known = replace(expected, columns=names.candidates(expected))
    known = known.take(found.pairing.partner[theirs])
    keys = tuple(SortKey(*item) for item in expected.order)
    is_filled = ~np.any([arrays.nulls(known[key.field].values) for key in keys], axis=0)
    readings = [known, _folded(known, keys)]
    if all(found.delivered.find(key.field) for key in keys):  # it may be sorted after rounding
        readings.append(found.delivered.take(theirs))
    falls: list[Mask] = [
        np.diff(levels_of(table, keys, False, tolerant=True)[is_filled], prepend=-1) < 0
        for table in readings
    ]
    return np.asarray(theirs[is_filled][min(falls, key=np.sum)])


def _folded(table: Table, keys: tuple[SortKey, ...]) -> Table:
    """As a database's collation sees text: without case, spaces or punctuation."""

    columns = {}
    for name in (key.field for key in keys if arrays.is_text(table[key.field].array.type)):
        lower = pc.utf8_lower(pc.utf8_normalize(table[name].values, "NFD"))
        columns[name] = Column(
            pc.replace_substring_regex(lower, r"[^\pL\pN]", ""), table[name].trail
        )
    return table.with_columns(columns)
