"""Amounts that stay whole when their shapes are cut or merged, and areas that overlap in a sum."""

from __future__ import annotations

import re
import weakref
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ... import journal, source
from ...calls import WRITERS
from ...describing import example, figure, is_frame, plural, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import names
from ..tables import origins, summaries
from ..tables.summaries import numbers

_MOST_SHAPES, _MOST_UNITED, _MOST_VERTICES = 100_000, 3000, 100_000


class Cut(NamedTuple):
    site: Site
    index: Any
    values: dict[Any, Any]  # the columns that were copied to the pieces
    shares: dict[Any, Any]  # for each of those, each piece's share of the shape that it came from
    columns: list[Any]
    sides: list[Any]  # for each layer of an overlay, each piece's share of that layer's shape
    of_pieces: list[Any]  # the same, of only those parts of the shape that are pieces
    wholes: list[Any]  # weak references to the layers that were cut


cuts: deque[Cut] = deque(maxlen=4)
_pieces: deque[tuple[Site, Any, Any, list[Any]]] = deque(maxlen=1)
_overlapping: deque[tuple[Site, Any, Any]] = deque(maxlen=1)
_areas: deque[tuple[Any, Any]] = deque(maxlen=3)
_firsts: deque[tuple[Site, Any, Any, str]] = deque(maxlen=20)


def _sizes(shapes: Any) -> Any:
    areas = shapes.area.to_numpy()
    if np.nansum(areas):
        return areas
    lengths = shapes.length.to_numpy()
    return lengths if np.nansum(lengths) else None


@on("overlay", "clip", "explode")
def remember_cut(call: Call) -> None:
    result = call.result
    if not is_frame(result) or not 0 < len(result) <= _MOST_SHAPES:
        return
    if shapes_of(result) is None or (pieces := _sizes(shapes_of(result))) is None:
        return
    if call.name == "overlay":
        _pieces.append((call.site, result.index, pieces, list(result.columns)))
    values, shares, sides, of_pieces = {}, {}, [], []
    for whole in (call.subject, call.other) if call.name == "overlay" else (call.subject,):
        is_flat = not result.geometry.iloc[:50].area.any()
        if len(whole) > _MOST_SHAPES or (is_flat and whole.geometry.iloc[:50].area.any()):
            continue
        if (sizes := _sizes(whole.geometry)) is None:
            continue
        keys = [x for x in whole.columns if x in result and x != whole.geometry.name][:20]
        if key := next((x for x in keys if whole[x].astype(str).is_unique), None):
            sides.append(pieces / result[key].map(dict(zip(whole[key], sizes))).to_numpy(float))
            totals = pd.Series(pieces).groupby(result[key].to_numpy()).transform("sum")
            of_pieces.append(pieces / totals.to_numpy())
        for name in whole.columns:
            if name in result and not names.is_rate(name):
                if (before := numbers(whole[name])) is not None:
                    values[name] = numbers(result[name])
                    typical = pd.Series(sizes).groupby(before).mean()
                    shares[name] = pieces / typical.reindex(values[name]).to_numpy()
    columns = list(result.columns)
    wholes = [weakref.ref(x) for x in (call.subject, call.other) if is_frame(x)]
    cuts.appendleft(Cut(call.site, result.index, values, shares, columns, sides, of_pieces, wholes))


@on(*summaries.CALLS)
def whole_amounts_added(call: Call) -> None:
    if not cuts or call.name == "groupby.transform" or not (found := summaries.summary(call)):
        return
    sums = [x for x in found.totals if x.function == "sum" and x.column.dtype.kind in "iuf"]
    for cut in list(cuts):
        has_new_columns = any(x.column.name not in cut.columns for x in sums)
        for total in sums:
            if not total.is_chosen and (has_new_columns or not names.is_amount(total.column.name)):
                continue
            name, rows = origins.find(cut.index, cut.values, total.column)
            if rows is None:
                continue
            if _is_of_the_wholes(summaries.table_of(call, found, total.column), name, cut):
                continue
            values, shares = cut.values[name][rows], np.minimum(cut.shares[name][rows], 1)
            taken, shared = np.nansum(values), np.nansum(values * shares)
            if abs(taken - shared) > 0.02 * abs(shared):
                effect = (
                    f"the `{cut.site.call}` on line {cut.site.line} cut shapes, and each piece "
                    f"kept its whole shape's {example(name)}; the sum is {figure(taken)}, and "
                    f"shared by size it is {figure(shared)}"
                )
                fix = "multiply by each piece's share of its shape, or measure the pieces again"
                call.warn("split_amounts_added", effect, fix)
                call.notes["is_of_pieces"] = True  # a join can give the same rows


def _is_of_the_wholes(table: Any, name: Any, cut: Cut) -> bool:
    """Where each shape has one piece, a column of the uncut layer has the pieces' values."""
    if table is None:
        return False
    is_once_each = len(np.unique(cut.values[name])) == len(cut.index)
    is_their_area = is_once_each and shapes_of(table) is None and re.search("area|km2", str(name))
    return bool(is_their_area) or any(table is whole() for whole in cut.wholes)


@on("overlay")
def remember_overlapping_zones(call: Call) -> None:
    """Zones that overlap, and that have no amounts of their own to share out."""
    pieces = shapes_of(call.result)
    if not 1 < len(pieces) <= _MOST_SHAPES:
        return
    for zones in (call.subject, call.other):
        if len(zones) <= _MOST_UNITED and not any(map(names.is_amount, zones.columns)):
            inside = zones.geometry.iloc[:: len(zones) // 200 + 1].representative_point()
            if zones.sindex.query(inside, predicate="within").shape[1] > len(inside):
                _overlapping.append((call.site, call.result.index, pieces.copy()))


@on("sum", "groupby.sum", "groupby.agg")
def overlapping_pieces_added(call: Call) -> None:
    if not _overlapping or not (found := summaries.summary(call)):
        return
    site, index, pieces = _overlapping[0]
    if not found.table.index.equals(index):
        return
    for column in (x.column for x in found.totals if x.function == "sum" and x.is_chosen):
        if names.is_amount(column.name):
            groups, step = found.groups(), len(pieces) // 200 + 1
            inside = pieces.iloc[::step].representative_point()
            tried, met = pieces.sindex.query(inside, predicate="within")
            if (times := (groups[tried * step] == groups[met]).sum() / len(inside)) > 1.05:
                effect = (
                    f"the zones of the `overlay` on line {site.line} overlap, so the sum of "
                    f"{example(column.name)} takes in a typical piece {times:.3g} times"
                )
                call.warn("overlapping_areas_added", effect, "dissolve the zones first")
            return


@on("mean", "groupby.mean", "groupby.agg")
def pieces_averaged_alike(call: Call) -> None:
    if not _pieces or not (found := summaries.summary(call)):
        return
    site, index, sizes, columns = _pieces[0]
    for column, function, is_chosen in found.totals:
        if function != "mean" or not is_chosen or column.name not in columns:
            continue
        if (values := numbers(column)) is None or not column.index.equals(index):
            continue
        if means := summaries.unlike_weighted_mean(found, values, sizes):
            effect = (
                f"the `overlay` on line {site.line} cut shapes, and a sliver counts as much as a "
                f"whole one: one mean of {example(column.name)} is {means[0]}, and "
                f"weighted by size it is {means[1]}"
            )
            call.warn("statistic_does_not_suit", effect, "weight by each piece's size or people")


@on("area")
def remember_areas(call: Call) -> None:
    if 1 < len(call.result) <= _MOST_UNITED:
        shapes = np.array(shapes_of(call.subject).values, dtype=object)
        _areas.appendleft((shapes, call.result.to_numpy(copy=True)))


@on("sum", "groupby.sum", "groupby.agg", "dissolve")
def overlapping_areas_added(call: Call) -> None:
    if not _areas or not (found := summaries.summary(call)):
        return
    for shapes, areas in list(_areas):
        if areas.sum() > 0 and any(x.sum() > 0 for _, x in summaries.sums_of(call, areas)):
            _compare_with_union(call, shapes, areas, found.groups())


def _compare_with_union(call: Call, shapes: Any, areas: Any, groups: Any) -> None:
    import shapely

    if shapely.get_num_coordinates(shapes).sum() > _MOST_VERTICES:
        return
    if _takes_the_union_too(call) or not shapely.is_valid(shapes).all():
        return
    added = covered = 0.0
    for group, rows in pd.Series(groups).groupby(groups).indices.items():
        if group >= 0:
            added += areas[rows].sum()
            covered += shapely.union_all(shapes[rows]).area if len(rows) > 1 else areas[rows[0]]
    if added > 1.02 * covered > 0:
        effect = f"the shapes overlap, so their areas add up to {added / covered:.3g} times the "
        effect += "ground that they cover"
        call.warn("overlapping_areas_added", effect, "dissolve the shapes before measuring them")


def _takes_the_union_too(call: Call) -> bool:
    code = source.whole(call.site.file)
    return "union_all().area" in code or "unary_union.area" in code


@on("dissolve")
def remember_first_values(call: Call) -> None:
    if "aggfunc" in call.given or not (found := summaries.summary(call)):
        return
    for column, _, _ in found.totals:
        if names.is_amount(column.name) and (values := numbers(column)) is not None:
            kept, groups = numbers(call.result.get(column.name)), found.groups()
            if kept is None or pd.Series(values).groupby(groups).nunique().max() < 2:
                continue
            effect = (
                f"each of {plural(len(kept), 'group')} keeps only its first row's "
                f"{example(column.name)}, and that is written; it adds up to "
                f"{figure(np.nansum(kept))}, and the rows to {figure(np.nansum(values))}"
            )
            _firsts.append((call.site, column.name, kept, effect))


@on(*WRITERS.split())
def first_values_written(call: Call) -> None:
    table = call.subject
    for site, name, kept, effect in list(_firsts):
        values = numbers(table.get(name)) if table.ndim == 2 and name in table.columns else None
        if values is not None and 0 < len(values) <= len(kept) and np.isin(values, kept).all():
            fix = 'pass `aggfunc="sum"`, or leave the column out'
            journal.warn("first_value_kept", site, effect, fix)
