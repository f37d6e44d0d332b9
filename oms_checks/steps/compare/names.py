"""Which replayed column each delivered one is: by its name, or else by its values."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from oms_checks.core.text import spelling
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Rows
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.operations.base import snake
from oms_checks.steps.operations.raster_tables import Tabulate
from oms_checks.steps.replay.measures import scale_column
from oms_checks.steps.replay.table import SOURCE_ROW, Column, Table
from oms_checks.steps.units import unit_in, usual_units

_DBASE_NAME = 10  # characters, to which a Shapefile cuts a name
_INDEX = re.compile(r"(?i)index(_right|_left|_righ)?\d*|level_\d|__index_level_\d__|unnamed: ?0|")
_NUMBERING = re.compile(r"(?i)(ogc_)?fid|object_?id|g?id|row_?(id|number)?|column_?\d|field_1")
_KINDS = {
    "area": "area|size",
    "length": "len|perim",
    "nearest": "dist(?!ri)",
    "within_distance": "dist(?!ri)",
    "network_cost": "dist(?!ri)|time|cost|min",
    "cost_matrix": "dist(?!ri)|time|cost|min",
    "rank": "rank",
    "classify": "class|categ|band|level",
}
_COUNTS = re.compile(r"(?i)count|^n$|^n_|^num|_n$|^size$")
# Within one of these, a name that has a word of one kind is not a column of another kind.
_OPPOSITES = (
    ("x lon lng long longitude easting", "y lat latitude northing"),
    ("min minimum lowest", "max maximum highest", "mean avg average", "median", "sum total"),
)


def _is_opposite(name: str, other: str, column: Column) -> bool:
    words = [set(snake(text).split("_")) for text in (name, f"{other} {column.meaning}")]
    for kinds in _OPPOSITES:
        first, second = ({kind for kind in kinds if own & {*kind.split()}} for own in words)
        if first and second and not first & second:
            return True
    return False


def is_row_id(name: str, cells: pa.Array, expected: Table) -> bool:
    """Whether a tool has numbered the rows by itself."""
    if own := expected.find(name):
        column = expected.columns[own]
        is_comparable = column.is_row_id and len(cells) == expected.size
        has_repeats = is_comparable and len(cells.unique()) < len(column.values.unique())
        return column.is_row_id and not has_repeats
    if not arrays.is_numeric(cells.type):
        return False
    numbers = arrays.floats(cells)
    if _INDEX.fullmatch(name):
        return not ((numbers % 1 > 0) | (numbers < 0)).any()
    is_counting = len(numbers) and numbers[0] in (0, 1) and (np.diff(numbers) == 1).all()
    return bool(_NUMBERING.fullmatch(name) and is_counting)


def candidates(expected: Table) -> dict[str, Column]:
    both = {**expected.dropped, **expected.columns}
    return {name: item for name, item in both.items() if name != SOURCE_ROW}


def by_name(expected: Table, name: str) -> tuple[str, Column] | None:
    known = candidates(expected)
    found = expected.find(name) or spelling(name, known)
    if not found and len(name) == _DBASE_NAME:
        longer = [item for item in known if item.lower().startswith(name.lower())]
        found = longer[0] if len(longer) == 1 else None
    return (found, known[found]) if found else None


def _in_each_unit(name: str, column: Column) -> Iterator[Column]:
    """A measure in no stated unit may be in the one that the delivered name says, or in any."""
    unit = unit_in(name)
    if not column.any_unit:
        yield column
    elif unit and unit.dimension == column.any_unit:
        yield scale_column(column, 1 / unit.metres)
    else:
        yield from (scale_column(column, 1 / item.metres) for item in usual_units(column.any_unit))


def by_values(
    name: str, cells: pa.Array, known: dict[str, Column], ours: Rows, theirs: Rows
) -> ColumnPair | None:
    """The replayed column that equals this one in every row, whatever it is called."""
    sample = slice(0, 64)
    prints = keyed.fingerprints(arrays.take(cells, theirs[:4096]))
    is_varied = len(np.unique(prints)) > 1 or (arrays.is_text(cells.type) and not cells.null_count)
    unit = unit_in(name)
    for other, column in reversed(known.items()):
        own_unit = unit_in(other)
        is_mislabelled = unit and own_unit and not np.isclose(unit.metres, own_unit.metres)
        is_mislabelled = is_mislabelled or _is_opposite(name, other, column)
        is_made = column.is_unnamed or column.is_declared
        if column.array is None or is_mislabelled or not (is_varied or is_made) or not len(ours):
            continue
        for reading in _in_each_unit(name, column):
            few = ColumnPair(
                name, other, reading.take(ours[sample]), arrays.take(cells, theirs[sample])
            )
            rows = np.arange(len(few.delivered))
            if few.agrees(rows, rows).all():
                pair = ColumnPair(name, other, reading, cells)
                if pair.agrees(ours, theirs).all() and not pair.uncertain(ours):
                    return pair
    return None


def by_likeness(name: str, cells: pa.Array, unnamed: dict[str, Column]) -> ColumnPair | None:
    """The one column that a step makes without naming it, and that this name seems to mean."""

    def is_alike(other: str, column: Column) -> bool:
        operation, unit = column.trail.operation, unit_in(name)
        is_text = arrays.is_text(cells.type) and cells.null_count < len(cells)
        if _is_opposite(name, other, column) or (column.any_unit and is_text):
            return False
        if isinstance(operation, Tabulate) and "_" in other:
            return _is_of_class(name, *other.split("_", 1))
        if column.any_unit and unit:
            return unit.dimension == column.any_unit
        if operation and operation.name in _KINDS:
            return bool(re.search(_KINDS[operation.name], name, re.IGNORECASE))
        return bool(_COUNTS.search(name)) if other == "count" else other.lower() in name.lower()

    alike = [(other, column) for other, column in unnamed.items() if is_alike(other, column)]
    if len(alike) != 1 or alike[0][1].array is None:
        return None
    [(other, column)] = alike
    column = replace(next(_in_each_unit(name, column)), any_unit=0)
    return ColumnPair(name, other, column, cells, is_guess=True)


def _is_of_class(name: str, measure: str, label: str) -> bool:
    """Whether a name such as `forest_ha` or `n10` means that measure of that class."""
    patterns = {"percent": "pct|perc", "share": "share|frac|prop"}
    meant = next(
        (key for key, words in patterns.items() if re.search(words, name.lower())), "count"
    )
    has_label = re.search(rf"(?<![\d.]){re.escape(snake(label))}(\.0)?(?!\d)", name.lower())
    return bool(has_label) and measure == ("area" if unit_in(name) else meant)


def renamed_key(delivered: dict[str, pa.Array], known: dict[str, Column]) -> ColumnPair | None:
    """With nothing else to pair rows by: a column with the values of a replayed one."""
    for name, cells in delivered.items():
        theirs = np.unique(keyed.fingerprints(cells))
        if len(theirs) != len(cells) or len(cells) < 2 or pa.types.is_floating(cells.type):
            continue
        for other, column in known.items():
            if column.array is None:
                continue
            ours = np.unique(keyed.fingerprints(column.values))
            if np.isin(theirs, ours).mean() > 0.9 and len(ours) < 2 * len(theirs):
                return ColumnPair(name, other, column, cells)
    return None
