"""Compare datasets layer by layer: their columns and CRS first, then their rows."""

from typing import Any

import pyarrow as pa

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.core.text import listing
from oms_checks.datasets import arrays
from oms_checks.datasets.compare.documents import compare_documents
from oms_checks.datasets.compare.explain import explain
from oms_checks.datasets.compare.matching import unmatched_rows
from oms_checks.datasets.compare.rows import RowLayout, buckets, value_fields
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference
from oms_checks.datasets.formats import Format
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Dataset, Layer

_UNORDERED_COLUMNS = (Format.GEOJSON, Format.JSON, Format.CSV)  # and with no declared types
_EXPLAINED_ROWS = 50_000  # unmatched rows kept, on each side, to say what changed


def compare_datasets(
    before: Dataset, after: Dataset, terms: ComparisonRules
) -> OutputDifference | None:
    if before.format != after.format:
        return OutputDifference(f"it was {before.format.value} and is now {after.format.value}")
    names = [sorted(layer.name for layer in dataset.layers) for dataset in (before, after)]
    if names[0] != names[1]:
        return OutputDifference(
            f"its layers were {listing(names[0])} and are now {listing(names[1])}"
        )
    rebuilt = {layer.name: layer for layer in after.layers}
    for old in before.layers:
        new = rebuilt[old.name]
        if any(len(set(layer.columns)) < len(layer.columns) for layer in (old, new)):
            raise DatasetUnreadable(f"{before.name} repeats a column name", fix="rename one")
        typed = before.format not in _UNORDERED_COLUMNS
        found = _columns(old, new, terms, typed) or _systems(old, new) or _rows(old, new, terms)
        if found:
            prefix = f"in layer {old.name}, " if len(rebuilt) > 1 else ""
            return OutputDifference(prefix + found.summary, {"layer": old.name, **found.data})
    found = compare_documents(before.members, after.members, terms)
    if not found and before.unread != after.unread:
        raise UnsupportedFormat("parts that we cannot read differ")
    return found


def _columns(
    old: Layer, new: Layer, terms: ComparisonRules, typed: bool
) -> OutputDifference | None:
    before, after = (
        {item.name: _type_name(item.type) for item in value_fields(layer, terms)}
        | {column.name: "geometry" for column in layer.geometries}
        for layer in (old, new)
    )
    changes = [f"column {name} is gone" for name in before if name not in after]
    changes += [f"column {name} is new" for name in after if name not in before]
    if not changes:
        changes = [
            f"column {name} was {kind} and is now {after[name]}"
            for name, kind in before.items()
            if kind != after[name] and (typed or {kind, after[name]} != {"int64", "double"})
        ]
    if typed and not changes and list(before) != list(after):
        changes = ["the columns are in another order"]
    return OutputDifference(listing(changes, separator="; ")) if changes else None


def _type_name(kind: Any) -> str:
    """Arrow's several layouts of one Parquet type are the same type."""
    if pa.types.is_dictionary(kind):
        return _type_name(kind.value_type)
    return str(kind).replace("large_", "").replace("_view", "")


def _systems(old: Layer, new: Layer) -> OutputDifference | None:
    rebuilt = {column.name: column for column in new.geometries}
    for column in old.geometries:
        other = rebuilt[column.name]
        if column.spherical != other.spherical:
            return OutputDifference("its edges changed between planar and spherical")
        if not crs.defined_alike(column.crs, other.crs):
            systems = (crs.from_file(item.crs) for item in (column, other))
            was, now = (crs.label(item) if item else "absent" for item in systems)
            return OutputDifference(f"its CRS was {was} and is now {now}")
    return None


def _rows(old: Layer, new: Layer, terms: ComparisonRules) -> OutputDifference | None:
    layout = RowLayout.of(old, new, terms)
    totals, lost = [0, 0], [0, 0]
    kept: tuple[list[Any], list[Any]] = ([], [])
    for tables in buckets(old, new, layout):
        for side, rows in enumerate(unmatched_rows(*tables, layout, terms)):
            room = max(0, _EXPLAINED_ROWS - lost[side])
            kept[side].append(arrays.take(tables[side], rows[:room]))
            totals[side] += tables[side].num_rows
            lost[side] += len(rows)
    if not any(lost):
        return None
    before, after = map(pa.concat_tables, kept)
    return explain(old.name, before, after, totals, lost, layout, terms)
