"""Work out which of a source's rows the declared steps let through.

The answer is two masks. `must` rows clear every condition with room to spare; `may` rows are not
clearly excluded. Between them lie the rows that rounding, a border or another honest method could
put on either side, and no verdict rests on those.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.text import spelling
from oms_checks.datasets import crs, earth, keyed, values
from oms_checks.datasets.arrays import Floats, Mask, Objects
from oms_checks.datasets.expressions.evaluation import cells, truth
from oms_checks.datasets.measures import Offenders
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure, T
from oms_checks.steps.selection import selection_of
from oms_checks.steps.trace import SPATIAL, Link, Trace, join_columns, working_crs
from oms_checks.steps.vocabulary import Reading, Verb

_MOST_PAIRS = 4_000_000
LEEWAY = 0.005  # relative; covers the gap between a fit projection and the ellipsoid


@dataclass
class Rows:
    """A batch of the source, part-way through the steps."""

    batch: Batch
    system: CRS | None
    must: Mask
    may: Mask
    open: Mask  # rows for which the costly spatial conditions are worth working out
    shapes: Objects | None = None
    computed: dict[str, Floats] = field(default_factory=dict)
    patches: list[tuple[str, Mask, Any]] = field(default_factory=list)
    contested: Offenders = field(default_factory=Offenders)  # points that touch several zones

    @property
    def geometry(self) -> Objects:
        return self.batch.geometry if self.shapes is None else self.shapes

    def column(self, name: str, scale: float = 1) -> Any:
        if known := spelling(name, self.computed):
            return self.computed[known] * scale
        found = cells(self.batch.column(name))
        for changed, where, value in self.patches:
            if changed == name:
                found = found.astype(object) if isinstance(value, str) else found.copy()
                found[where] = np.nan if value is None and found.dtype != object else value
        return found

    def narrow(self, surely: Any, possibly: Any = True) -> None:
        self.must, self.may = self.must & surely, self.may & possibly


@dataclass(frozen=True, eq=False)
class Target:
    """A step's other input, in memory: the shapes that are surely in it, and those that may be."""

    sure: Any
    possible: Any
    columns: dict[str, Any]  # fingerprints, for the possible ones
    slack_m: float

    def distances(self, shapes: Objects, *, sure: bool = False, about: Any = None) -> Floats:
        """To the nearest. A guess at each, `about`, only narrows the search."""
        found = np.full(len(shapes), np.nan)
        tree = self.sure if sure else self.possible
        size = _MOST_PAIRS // max(len(tree), 1)
        for start in range(0, len(shapes), size) if about is not None and size > 100 else ():
            part, radius = (
                shapes[start : start + size],
                1.01 * np.abs(about[start : start + size]) + 1,
            )
            around = shapely.box(*(shapely.bounds(part) + np.outer(radius, [-1, -1, 1, 1])).T)
            row, near = tree.query(around)
            distances = shapely.distance(part[row], tree.geometries[near])
            np.fmin.at(found, start + row, np.where(distances <= radius[row], distances, np.nan))
        rest = np.where(np.isnan(found), shapes, np.array(None))
        pairs, distances = tree.query_nearest(rest, return_distance=True, all_matches=False)
        found[pairs[0]] = distances
        return found


def hits(tree: Any, shapes: Objects, predicate: str, **distance: float) -> Any:
    """How many of the tree's shapes each shape has that relation to."""
    return np.bincount(tree.query(shapes, predicate, **distance)[0], minlength=len(shapes))


def reach_m(reading: Reading, system: CRS) -> float:
    """A width or limit without a unit is in the CRS's own."""
    number, unit = reading.reach or (np.inf, None)
    return number * (unit.metres if unit else crs.metres_per_unit(system))


async def replayed(
    trace: Trace,
    take: Callable[[Rows], T],
    zero: T,
    columns: tuple[str, ...] = (),
    *,
    geometry: bool = False,
    buffer_scale: float = 1,
    settled: Callable[[Batch], Mask] | None = None,
) -> T:
    """The total of `take` over the source's batches, each taken through the trace's steps.

    `settled` rows are known to be in the output. Distance limits and joins are not worked out for
    them, since the checks of those steps judge the output's rows.
    """
    origin, project = trace.origin, trace.project
    assert origin is not None
    conditions = [c for link in trace.links if (c := link.reading.condition)]
    selected, needed, placing = selection_of(project, origin)
    needed = [*columns, *needed, *(name for node in conditions for name in node.columns)]
    needed += [trace.key] if trace.key and trace.overrides else []
    tested = [name for node in conditions for name in node.columns] + list(columns)
    steps: list[Callable[[Rows], None]] = []
    system = start = origin.crs if origin.is_placed else None
    for link in trace.links:
        working, wanted = (
            working_crs(project, link.reading),
            spelling(link.reading.field or "", tested),
        )
        if link.verb is Verb.JOIN and (on := join_columns(trace.before(link), link)):
            needed.append(on[0])
            steps.append(await _join(link, *on))
        elif (
            system
            and working
            and (
                link.verb in (Verb.BUFFER, *SPATIAL)
                or (wanted and link.verb in (Verb.AREA, Verb.LENGTH))
            )
        ):
            steps.append(_moving(system, working))
            steps.append(
                await _spatial(link, working, start or working, bool(wanted), buffer_scale)
            )
            system, geometry = working, True
        if link.reading.condition:
            steps.append(_filtering(link.reading))

    def measure(batch: Batch) -> T:
        every = np.ones(len(batch), bool)
        rows = Rows(batch, start, selected(batch), every, ~settled(batch) if settled else every)
        _apply_overrides(trace, rows)
        for step in steps:
            step(rows)
        return take(rows)

    read = tuple(name for name in needed if origin.has(name))
    return await project.scanner.measure(
        origin.layer, Measure(measure, zero, (), read, geometry or placing)
    )


async def load_target(trace: Trace, system: CRS, columns: tuple[str, ...] = ()) -> Target:
    """The result of a trace, in `system`."""
    assert trace.origin is not None

    async def load(scale: float) -> keyed.Collected:
        def take(rows: Rows) -> keyed.Collected:
            assert rows.system is not None
            shapes = earth.mover(rows.system, system)(rows.geometry[rows.may])
            chunk = {
                name: keyed.fingerprints(rows.batch.column(name))[rows.may] for name in columns
            }
            return keyed.Collected(
                ({**chunk, "(shape)": repaired(shapes), "(sure)": rows.must[rows.may]},)
            )

        return await replayed(
            trace, take, keyed.Collected(), columns, geometry=True, buffer_scale=scale
        )

    buffered = any(link.verb is Verb.BUFFER for link in trace.links)
    wide = await load(1 + 2 * LEEWAY)
    narrow = await load(1 - 2 * LEEWAY) if buffered else wide
    possible, is_sure = (
        shapely.STRtree(wide["(shape)"].astype(object)),
        narrow["(sure)"].astype(bool),
    )
    sure = (
        possible
        if is_sure.all() and not buffered
        else shapely.STRtree(narrow["(shape)"].astype(object)[is_sure])
    )
    slack = earth.slack_m(trace.origin.crs, system)
    return Target(sure, possible, {name: wide[name] for name in columns}, slack)


def repaired(shapes: Objects) -> Objects:
    """GEOS may refuse to relate or overlay an invalid shape."""
    bad = shapely.is_geometry(shapes) & ~shapely.is_valid(shapes)
    if bad.any():
        shapes = shapes.copy()
        finite = np.isfinite(shapely.length(shapes[bad]))
        shapes[bad] = shapely.make_valid(np.where(finite, shapes[bad], np.array(None)))
    return shapes


def _apply_overrides(trace: Trace, rows: Rows) -> None:
    for override in trace.overrides:
        where = values.matches(rows.batch.column(str(trace.key)), override.target.feature_id)
        if override.action != "modify_attribute":
            rows.narrow(~where, ~where)
        elif where.any():
            rows.patches.append((str(override.change.field), where, override.change.after))


def _moving(source: CRS, target: CRS) -> Callable[[Rows], None]:
    move = earth.mover(source, target)

    def step(rows: Rows) -> None:
        rows.shapes, rows.system = move(rows.geometry), target

    return step


def _filtering(reading: Reading) -> Callable[[Rows], None]:
    def step(rows: Rows) -> None:
        assert reading.condition is not None
        scales = (1 - LEEWAY, 1 + LEEWAY) if rows.computed else (1,)
        columns = (partial(rows.column, scale=scale) for scale in scales)
        found = [truth(reading.condition, column, len(rows.batch)) for column in columns]
        rows.narrow(np.all(np.equal(found, 1), axis=0), np.any(np.not_equal(found, 0), axis=0))

    return step


async def _join(link: Link, left: str, right: str) -> Callable[[Rows], None]:
    def take(rows: Rows) -> keyed.Collected:
        return keyed.Collected(({"key": keyed.fingerprints(rows.batch.column(right))[rows.must]},))

    index = keyed.Index((await replayed(link.others[0], take, keyed.Collected(), (right,)))["key"])

    def step(rows: Rows) -> None:
        if link.reading.how != "left":
            rows.narrow(index.find(keyed.fingerprints(rows.batch.column(left)))[1] > 0)

    return step


async def _spatial(
    link: Link, system: CRS, stored: CRS, field_wanted: bool, buffer_scale: float
) -> Callable[[Rows], None]:
    reading, verb, metres = link.reading, link.verb, crs.metres_per_unit(system)
    per_unit = reading.unit.metres if reading.unit else metres**reading.dimension
    target = await load_target(link.others[0].as_target(), system) if link.others else None
    reach = reach_m(reading, system)

    def step(rows: Rows) -> None:
        judged_elsewhere = (
            verb in (Verb.DISTANCE, Verb.NEAR, Verb.SPATIAL_JOIN) and not field_wanted
        )
        skipped = ~rows.open & judged_elsewhere
        shapes, may = np.where(rows.may & ~skipped, rows.geometry, np.array(None)), rows.may
        if verb is Verb.BUFFER:
            rows.shapes = shapely.buffer(shapes, buffer_scale * reach / metres, quad_segs=16)
        elif target is None:
            rows.computed[str(reading.field)] = (
                earth.plane_size(shapes, system, reading.dimension) / per_unit
            )
        elif verb in (Verb.DISTANCE, Verb.NEAR):
            if field_wanted:
                rows.computed[str(reading.field)] = target.distances(shapes) * metres / per_unit
            if reading.reach and reading.how != "left":
                room = LEEWAY * reach + target.slack_m + earth.slack_m(stored, system)
                inside = (
                    hits(target.sure, shapes, "dwithin", distance=max(reach - room, 0) / metres) > 0
                )
                rest = np.where(inside, np.array(None), shapes)
                near = hits(target.possible, rest, "dwithin", distance=(reach + room) / metres) > 0
                rows.narrow(inside, inside | near | (verb is Verb.DISTANCE))
        else:
            _relate(rows, repaired(shapes), target, reading)
        rows.may = rows.may | (may & skipped)

    return step


def _relate(rows: Rows, shapes: Objects, target: Target, reading: Reading) -> None:
    joins = reading.verb is Verb.SPATIAL_JOIN
    is_point = shapely.get_dimensions(shapes) == 0
    if joins and reading.how == "left" and not is_point.any():
        return
    touched = hits(target.possible, shapes, "intersects")
    plain = reading.predicate == "intersects" and target.sure is target.possible
    related = touched if plain else hits(target.sure, shapes, str(reading.predicate))
    shared = (
        is_point & (touched > 1) & joins
    )  # such a point belongs to one zone, whatever the predicate
    rows.contested += contested(rows.batch, shapes, shared, touched)
    if reading.predicate in ("within", "covered_by") and not joins:
        touched = np.where(
            is_point | (related > 0), touched, _nearly_inside(shapes, target.possible)
        )
    if reading.how != "left":
        rows.narrow((related > 0) | shared, (touched > 0) | (joins and reading.how is None))


def _nearly_inside(shapes: Objects, tree: Any) -> Mask:
    def size(items: Objects) -> Any:
        return np.where(
            shapely.get_dimensions(items) == 2, shapely.area(items), shapely.length(items)
        )

    row, zone = tree.query(shapes, "intersects")
    inside = np.bincount(
        row, size(shapely.intersection(shapes[row], tree.geometries[zone])), len(shapes)
    )
    return np.asarray(inside >= (1 - 2 * LEEWAY) * size(shapes))


def contested(batch: Batch, points: Objects, mask: Mask, zones: Any) -> Offenders:
    at = shapely.bounds(points)[:, :2]
    return Offenders.of(
        batch,
        mask,
        lambda row: "the point at {:.10g} {:.10g} is in or on {} zones".format(
            *at[row], zones[row]
        ),
        at=at,
    )
