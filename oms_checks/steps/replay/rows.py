"""Replay the operations that choose, order and combine rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.expressions import database
from oms_checks.datasets.expressions.functions import GEOMETRY_NAMES
from oms_checks.datasets.location import earth
from oms_checks.datasets.pairing import positions_in_groups
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.steps.operations.formulas import SortKey
from oms_checks.steps.operations.rows import (
    Append,
    Deduplicate,
    DropNulls,
    Explode,
    Filter,
    Rank,
    Read,
    SelectByBox,
    Sort,
    TopN,
)
from oms_checks.steps.replay import formulas, shapes
from oms_checks.steps.replay.columns import groups_of, of_known_groups, write_column
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Column, Doubt, Geometry, Table, Trail

_RANKS = {
    "min": "tied rows share the lowest rank",
    "dense": "ranks have no gaps",
    "first": "tied rows are ranked in their order",
    "average": "tied rows share their mean rank",
    "max": "tied rows share the highest rank",
}


@executes
def _read(operation: Read, run: StepContext, table: Table) -> Table:
    if operation.crs is None or table.geometry is None:
        return table
    system = run.system(operation.crs)
    moved = replace(table.geometry.to(system), system=system, is_reprojected=True)
    return replace(table, geometry=moved)


@executes
def _filter(operation: Filter, run: StepContext, table: Table) -> Table:
    run.mistake("the other rows were kept", invert=not operation.invert)
    text = operation.expression
    for old, new in ((">=", ">"), ("<=", "<"), (" > ", " >= "), (" < ", " <= "), (" AND ", " OR ")):
        for spelt in dict.fromkeys([old, old.lower()]):
            if spelt in text:
                sentence = f"{new.strip()} was used for {old.strip()}"
                run.mistake(sentence, expression=text.replace(spelt, new))
    holds, maybe, trail = formulas.truth(run, table, text)
    return table.where(holds != operation.invert, run.trail(table.trail, trail), maybe)


@executes
def _select_by_box(operation: SelectByBox, run: StepContext, table: Table) -> Table:
    box, geometry = shapely.box(*operation.bbox), table.shapes
    if operation.crs:
        geometry = geometry.to(run.system(operation.crs))
    elif max(map(abs, operation.bbox)) <= 180:
        geometry = geometry.to(earth.LONLAT)
    if geometry.dimension:
        run.usual("a feature must lie wholly in the box", test=shapely.within)
    test = run.options.get("test", shapely.intersects)
    inside = geometry.measured(lambda found: test(found, box))
    return table.where(inside, run.trail(table.trail, geometry.trail))


def _cells(table: Table, name: str) -> tuple[Any, Trail]:
    """A column's values. For the geometry, they are equal where the shapes are."""
    if name.lower() not in GEOMETRY_NAMES or table.find(name):
        return table[name].values, table[name].trail

    def encoded(found: Any, _: Rows) -> Any:
        return wkb.encode(np.where(shapely.is_empty(found), shapes.NONE, found))

    return pa.concat_arrays(list(table.shapes.each(encoded))), table.shapes.trail


def _all_names(table: Table) -> list[str]:
    own = [name for name in table.columns if name.lower() not in ("fid", "ogc_fid")]
    return own if table.geometry is None else [*own, "geometry"]


@executes
def _drop_nulls(operation: DropNulls, run: StepContext, table: Table) -> Table:
    parts = [_cells(table, name) for name in operation.columns or _all_names(table)]
    lacking = np.any([arrays.nulls(cells) for cells, _ in parts], axis=0)
    return table.where(~lacking, run.trail(table.trail, *(trail for _, trail in parts)))


def one_of_each(groups: Rows) -> Doubt | None:
    """Of the rows of each group, any one belongs."""
    is_shared = np.bincount(groups)[groups] > 1
    ones = np.ones(len(groups), np.int64)
    return Doubt(np.where(is_shared, groups, -1), ones, ones) if is_shared.any() else None


@executes
def _deduplicate(operation: Deduplicate, run: StepContext, table: Table) -> Table:
    if operation.sort_by:
        table = _sort(Sort(by=operation.sort_by), run, table)
    if not operation.key and table.key:
        run.usual(f"rows with the same {table.key[0]} are repeats", key=table.key)
    parts = [_cells(table, name) for name in operation.key or _all_names(table)]
    groups = database.group_numbers([cells for cells, _ in parts], table.size)
    trail = run.trail(table.trail, *(trail for _, trail in parts))
    key = tuple(filter(None, map(table.find, operation.key))) or table.key
    table = replace(table, key=key)
    if groups.max(initial=-1) + 1 == table.size:
        return replace(table, trail=trail)
    is_free = run.stated("keep") == "any" or not (run.stated("keep") or table.order)
    other = "first" if operation.keep == "last" else "last"
    if is_free:
        run.usual(f"the {other} of each is kept", about_ties=True, keep=other)
    else:
        run.mistake(f"the {other} of each is kept", keep=other)
    if is_free and run.is_tolerant:
        return replace(table.doubting(one_of_each(groups)), trail=trail)
    step = -1 if operation.keep == "last" else 1
    kept = (positions_in_groups(groups[::step]) == 0)[::step]
    if not (run.is_tolerant and table.order):
        return table.where(kept, trail)
    levels = levels_of(table, _earlier_order(table), False)
    best = np.zeros(groups.max() + 1, np.int64)
    best[groups[kept]] = levels[kept]
    tied = np.flatnonzero(levels == best[groups])
    return table.take(tied, trail).doubting(one_of_each(groups[tied]))


def levels_of(
    table: Table, keys: tuple[SortKey, ...], descending: bool, tolerant: bool = False
) -> Rows:
    """Each row's place in the order, the same for ties. Nulls are last."""
    if not keys:
        return np.arange(table.size)
    ranks = []
    for key in keys:
        cells = table[key.field].values
        is_down = descending if key.descending is None else key.descending
        if tolerant and pa.types.is_floating(cells.type):  # noise does not break a tie
            fraction, exponent = np.frexp(arrays.floats(cells))
            cells = arrays.from_floats(np.ldexp(fraction.round(9), exponent))
        order = "descending" if is_down else "ascending"
        cells = cells.cast(pa.int8()) if pa.types.is_null(cells.type) else cells
        ranks.append(arrays.integers(pc.rank(cells, order, tiebreaker="dense")))
    in_order = np.lexsort(ranks[::-1])
    changes = np.any([np.diff(rank[in_order], prepend=0) != 0 for rank in ranks], axis=0)
    levels = np.empty(table.size, np.int64)
    levels[in_order] = np.cumsum(changes) - 1
    return levels


def _offer_other_order(run: StepContext, keys: tuple[SortKey, ...], descending: bool) -> None:
    if keys:
        was_down = descending if keys[0].descending is None else keys[0].descending
        sentence = f"the {'lowest' if was_down else 'highest'} {keys[0].field} comes first"
        is_free = run.stated("by")[0].descending is None and isinstance(run.operation, Rank)
        flipped = (keys[0]._replace(descending=not was_down), *keys[1:])
        (run.usual if is_free else run.mistake)(sentence, by=flipped)


def _order_trail(run: StepContext, table: Table, keys: tuple[SortKey, ...]) -> Trail:
    return run.trail(table.trail, *(table[key.field].trail for key in keys))


@executes
def _sort(operation: Sort, run: StepContext, table: Table) -> Table:
    if run.operation is operation:
        _offer_other_order(run, operation.by, False)
    rows = np.argsort(levels_of(table, operation.by, False), kind="stable")
    order = tuple((table.name_of(key.field), bool(key.descending)) for key in operation.by)
    return replace(table.take(rows, _order_trail(run, table, operation.by)), order=order)


def _places(groups: Rows, levels: Rows) -> tuple[Rows, Rows, Rows, Rows]:
    """From 0 in each group: a row's place, its ties' first and last place, and its dense place."""
    mixed = groups * (levels.max(initial=0) + 1) + levels
    order = np.argsort(mixed, kind="stable")
    ranked, start = mixed[order], np.searchsorted(groups[order], groups)
    own = np.empty(len(mixed), np.int64)
    own[order] = np.arange(len(mixed))
    first, last = np.searchsorted(ranked, mixed), np.searchsorted(ranked, mixed, "right") - 1
    distinct = np.cumsum(np.diff(ranked, prepend=-1) != 0)
    return own - start, first - start, last - start, distinct[first] - distinct[start]


def _earlier_order(table: Table) -> tuple[SortKey, ...]:
    return tuple(SortKey(*item) for item in table.order if item[0] in table.columns)


@executes
def _rank(operation: Rank, run: StepContext, table: Table) -> Table:
    _offer_other_order(run, operation.by, True)
    keys, method = operation.by or _earlier_order(table), operation.method or "min"
    levels = levels_of(table, keys, True)
    groups = groups_of(table, operation.group_by)
    own, first, last, dense = _places(groups, levels)
    for other in (name for name in _RANKS if name != method and (first != last).any()):
        if run.stated("method"):
            run.mistake(_RANKS[other], method=other)
        else:
            run.usual(_RANKS[other], about_ties=True, method=other)
    ranks = {"min": first, "dense": dense, "first": own, "max": last, "average": (first + last) / 2}
    found = ranks[method].astype(float) + operation.start
    if keys and method != "first":
        found[arrays.nulls(table[keys[0].field].values)] = np.nan
    limits = None
    if run.is_tolerant:
        loose = levels_of(table, keys, True, tolerant=True)
        _, low, high, _ = _places(groups, loose)
        is_free = (high - low > last - first) | (method == "first")
        # A rank is lower by as much as the rows that may be absent have added to it.
        sure, added = ~table.optional, np.full(table.size, table.optional.sum())
        without = _places(groups[sure], levels[sure])
        added[sure] = (dense[sure] - without[3]) if method == "dense" else last[sure] - without[2]
        below = np.where(is_free, low + operation.start, found) - added
        limits = below, np.where(is_free, high + operation.start, found)
    column = Column(arrays.from_floats(found), _order_trail(run, table, keys), limits=limits)
    column = replace(column, is_numbering=method == "first")
    column = of_known_groups(run, table, operation.group_by, column)
    return write_column(table, operation.output_field, column, "rank")


@executes
def _top_n(operation: TopN, run: StepContext, table: Table) -> Table:
    _offer_other_order(run, operation.by, True)
    keys, n = operation.by or _earlier_order(table), operation.n
    if operation.group_by:
        run.mistake("it was not done for each group", group_by=())
    groups, trail = groups_of(table, operation.group_by), _order_trail(run, table, keys)
    levels = levels_of(table, keys, True, run.is_tolerant)
    own, first, last, _ = _places(groups, levels)
    is_tied = (first < n) & (last >= n)
    if is_tied.any() and operation.ties != "all":
        sentence, fix = "all that tie with the last are kept", "add `ties: all` to the step"
        run.undeclared(sentence, "features_unexpected", fix, ties="all")
    kept = (first if operation.ties == "all" else own) < n
    if table.doubt:
        maybe = (first < n + table.optional.sum()) & ~(last < n)
        return table.where(kept, trail, maybe)
    if run.is_tolerant and is_tied.any() and operation.ties != "all":
        doubt = Doubt(np.where(is_tied, groups, -1), n - first, n - first)
        table, kept = table.doubting(doubt), kept | is_tied
    rows = np.flatnonzero(kept)
    chosen = table.take(rows[np.argsort(levels[rows], kind="stable")], trail)
    order = tuple((table.name_of(key.field), key.descending is not False) for key in operation.by)
    return replace(chosen, order=order or table.order)


def stack_tables(run: StepContext, tables: list[Table]) -> Table:
    run.spend(sum(table.size for table in tables))
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.columns):
        parts = [table.columns.get(name) for table in tables]
        known = [part for part in parts if part]
        trail = run.trail(*(part.trail for part in known))
        cells = [
            part.values if part else pa.nulls(table.size)
            for part, table in zip(parts, tables, strict=True)
        ]
        limits = None
        if any(part.limits for part in known):
            ends = [
                (part and part.bounds) or (np.full(table.size, np.nan),) * 2
                for part, table in zip(parts, tables, strict=True)
            ]
            limits = np.concatenate([end[0] for end in ends]), np.concatenate([e[1] for e in ends])
        columns[name] = Column(concatenate(cells), trail, limits=limits)
    optional = np.concatenate([table.optional for table in tables])
    return Table(
        len(optional),
        columns,
        _stacked_shapes(run, tables),
        run.trail(*(table.trail for table in tables)),
        doubt=Doubt.either_way(optional),
        more_columns=next((table.more_columns for table in tables if table.more_columns), None),
    )


def concatenate(parts: list[Any]) -> Any:
    kinds = {part.type for part in parts if not pa.types.is_null(part.type)}
    if len(kinds) > 1 and not all(map(arrays.is_numeric, kinds)):
        return pa.concat_arrays([values.as_text(part) for part in parts])
    kind = pa.float64() if len(kinds) > 1 else next(iter(kinds), pa.null())
    return pa.concat_arrays([part.cast(kind, safe=False) for part in parts])


def _stacked_shapes(run: StepContext, tables: list[Table]) -> Geometry | None:
    known = [table.geometry for table in tables if table.geometry is not None]
    if not known:
        return None
    first = known[0]
    parts = [first.take(np.full(x.size, -1)) if x.geometry is None else x.geometry for x in tables]
    parts = [part.to(first.system) for part in parts]
    store = ShapeStore.of(x for part in parts for x in part.each(lambda own, _: shapes.pack(own)))
    drift, outline = max(x.drift_m for x in parts), max(x.outline_m for x in known)
    trail = run.trail(*(x.trail for x in known))
    return Geometry(store, first.system, trail, None, drift, outline, first.is_reprojected)


@executes
def _append(operation: Append, run: StepContext, table: Table) -> Table:
    tables = [table, *run.others]
    for index, name in enumerate(run.names):
        run.mistake(f"{name} was left out", without=index)
    if (left_out := run.options.get("without")) is not None:
        tables[left_out] = tables[left_out].take(np.arange(0))
    found = stack_tables(run, tables)
    if not operation.output_field:
        return found
    labels = [str(label) for label in (*operation.labels, *run.names[len(operation.labels) :])]
    origin = np.repeat(np.arange(len(tables)), [item.size for item in tables])
    column = Column(arrays.from_texts(labels), run.trail(is_guess=not operation.labels), origin)
    return write_column(found, operation.output_field, column)


@executes
def _explode(operation: Explode, run: StepContext, table: Table) -> Table:
    store, owners = ShapeStore(), []

    def parts(found: Any, rows: Rows) -> tuple[shapes.Packed, Rows]:
        pieces, owner = shapely.get_parts(found, return_index=True)
        return shapes.pack(pieces), rows[owner]

    for packed, owner in table.shapes.each(parts):
        store.add(packed)
        owners.append(owner)
        run.spend(store.size)
    trail = run.trail(table.trail, table.shapes.trail)
    geometry = table.shapes.with_store(store.open(), trail=trail)
    return replace(table.take(np.concatenate(owners), trail), geometry=geometry)
