"""Replay the operations that make or change one layer's geometry."""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.errors import CrsUnresolved
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.datasets.location import crs, earth
from oms_checks.steps.operations.base import Distance
from oms_checks.steps.operations.geometry import (
    Buffer,
    Hull,
    MakeGrid,
    Points,
    Repair,
    Reproject,
    Simplify,
    Voronoi,
)
from oms_checks.steps.operations.layers import Dissolve
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.run import APPROXIMATE, Leeway, StepContext, execute, executes
from oms_checks.steps.replay.shapes import ShapeStore, unit_of
from oms_checks.steps.replay.table import Column, Geometry, Table
from oms_checks.steps.units import unit_in, usual_units

_SEGMENTS = 16  # in a quarter of a circle, as in GeoPandas
_OTHER_SEGMENTS = {8: "PostGIS", 5: "QGIS", 30: "sf", 32: None, 64: None, 256: None}


@executes
def _reproject(operation: Reproject, run: StepContext, table: Table) -> Table:
    geometry = table.shapes if table.geometry is None else table.geometry
    system = run.system(operation.crs) if operation.crs else run.analysis_crs
    if operation.from_crs and not geometry.system:
        geometry = replace(geometry, system=run.system(operation.from_crs))
    if not (system and geometry.system):
        fix = "declare the source's `schema.crs`, and the step's `crs`"
        raise CrsUnresolved("it has no CRS to transform from, or none to transform to", fix=fix)
    if not shapes.same_system(geometry.system, system):
        run.mistake("the CRS was relabelled, and the coordinates not moved", relabel=True)
        if not crs.same_datum(crs.horizontal(geometry.system), system):
            run.mistake("the datum shift was left out", no_shift=True)
    if run.options.get("no_shift"):
        degrees = geometry.to(earth.degrees_of(geometry.system))
        geometry = replace(degrees, system=earth.degrees_of(system))
    geometry = geometry if run.options.get("relabel") else geometry.to(system)
    trail = geometry.trail.but(ancestors=geometry.trail.ancestors | {run.trail()})
    return replace(
        table, geometry=replace(geometry, system=system, is_reprojected=True, trail=trail)
    )


@executes
def _points(operation: Points, run: StepContext, table: Table) -> Table:
    run.mistake("x and y are exchanged", x=operation.y, y=operation.x)
    names = operation.x, operation.y
    xy = np.column_stack([values.as_numbers(table[name].values, name) for name in names])
    system = run.system(operation.crs) if operation.crs else None
    system = system or (table.geometry.system if table.geometry else None)
    if system is None and np.nanmax(np.abs(xy), initial=0) <= 180:
        system = earth.LONLAT
    trail = run.trail(*(table[name].trail for name in names))
    geometry = Geometry(ShapeStore.of_points(xy), system or run.analysis_crs, trail)
    if operation.to_crs:
        geometry = replace(geometry.to(run.system(operation.to_crs)), is_reprojected=True)
    return replace(table, geometry=geometry)


@executes
def _repair(operation: Repair, run: StepContext, table: Table) -> Table:
    if not run.stated("method"):
        run.usual("shapes are repaired by their structure", method="structure")
    method = operation.method or "linework"
    return run.reshaped(table, lambda found: shapes.repair_shapes(found, method))


def on_plane(run: StepContext, first: Geometry, *others: Geometry) -> list[Geometry]:
    """In a CRS to measure in. If none is declared, one that is true around the data's middle."""
    plane = run.plane(first, *others, measuring=True) or plane_around(first)
    return [item.to(plane) for item in (first, *others)]


def plane_around(geometry: Geometry) -> CRS:
    """A projection that is true around the middle of these shapes."""
    assert geometry.system
    boxes = geometry.to(earth.degrees_of(geometry.system)).boxes
    lon, lat = np.nan_to_num(np.nanmedian(boxes[:, :2], axis=0)) if len(boxes) else (0, 0)
    return CRS(f"+proj=aeqd +lat_0={lat:.2f} +lon_0={lon:.2f} +datum=WGS84")


def in_units(run: StepContext, distance: Distance, unit: float) -> float:
    """A distance in the unit of the coordinates, which is `unit` metres."""
    stated = distance.metres(unit)
    if not distance.unit and unit != 1:
        run.usual(f"{distance} is in metres", metres=distance.number)
    for other in usual_units(1):
        if not np.isclose(metres := distance.number * other.metres, stated, rtol=1e-4):
            run.mistake(f"{distance.number:,g} was taken as {other.name}", metres=metres)
    run.mistake("the distance was taken in the unit of the CRS", metres=stated * unit)
    return float(run.options.get("metres", stated) / unit)


@executes
def _buffer(operation: Buffer, run: StepContext, table: Table) -> Table:
    [geometry] = on_plane(run, table.shapes)
    trails = [geometry.trail]
    if operation.distance:
        widths: Floats = np.full(
            table.size, in_units(run, operation.distance, unit_of(geometry.system))
        )
    else:
        column, unit = table[str(operation.field)], operation.unit or unit_in(operation.field)
        widths = values.as_numbers(column.values, str(operation.field))
        widths = widths * (unit.metres / geometry.metres if unit else 1)
        trails.append(column.trail)
    if not run.stated("segments"):
        for number, tool in _OTHER_SEGMENTS.items():
            like = f", as in {tool}" if tool else ""
            sentence = f"a quarter of a circle has {number} segments{like}"
            run.usual("the circles are exact" if number == 256 else sentence, segments=number)
    segments = operation.segments or _SEGMENTS
    run.spend(table.size * segments / 64)
    styles = {"cap_style": operation.cap_style, "join_style": operation.join_style}
    width_m = float(np.nanmax(np.abs(widths), initial=0)) * geometry.metres
    # A row is compared with one tolerance, so that of the narrowest keeps them all honest.
    narrowest_m = float(np.nanmin(np.abs(widths), initial=np.inf)) * geometry.metres
    share = 1.01 * (1 - np.cos(np.pi / 4 / min(segments, _SEGMENTS)))
    share += APPROXIMATE * (run.leeway is Leeway.PROJECTION)
    share += 0.01 * (run.is_tolerant and geometry.dimension > 0)  # GEOS simplifies by so much first
    outline_m = geometry.outline_m + share * (
        width_m if run.is_tolerant else min(narrowest_m, width_m)
    )

    def widened(found: Objects, rows: Rows) -> shapes.Packed:
        run.spend()
        return shapes.pack(shapely.buffer(found, widths[rows], quad_segs=segments, **styles))

    store, trail = ShapeStore.of(geometry.each(widened, 2048)), run.trail(*trails)
    made = replace(geometry, store=store, rows=None, trail=trail, outline_m=outline_m, judge=None)
    return replace(table, geometry=replace(made, is_reprojected=run.is_crs_declared(geometry)))


@executes
def _hull(operation: Hull, run: StepContext, table: Table) -> Table:
    if operation.group_by:
        table = execute(Dissolve(group_by=operation.group_by), run, table)
    change = {"convex": shapely.convex_hull, "box": shapely.envelope, "boundary": shapely.boundary}
    return run.reshaped(table, change[operation.kind])


@executes
def _simplify(operation: Simplify, run: StepContext, table: Table) -> Table:
    [geometry] = on_plane(run, table.shapes)
    tolerance = in_units(run, operation.tolerance, unit_of(geometry.system))
    if run.stated("preserve_topology") is None:
        run.usual("topology is not preserved", preserve_topology=False)
    run.mistake("the shapes were not simplified", skip=True, is_subtle=True)
    preserve = operation.preserve_topology is not False
    # Tools differ on which vertices they drop, but each stays within the tolerance.
    outline_m = geometry.outline_m + 2 * tolerance * geometry.metres * run.is_tolerant
    simplify = partial(shapely.simplify, tolerance=tolerance, preserve_topology=preserve)
    return run.reshaped(table, simplify, replace(geometry, outline_m=outline_m))


@executes
def _voronoi(operation: Voronoi, run: StepContext, table: Table) -> Table:
    geometry, *targets = on_plane(run, table.shapes, *(item.shapes for item in run.others))
    sites = shapely.centroid(geometry.get())
    masks = [shapely.union_all(shapes.repair_shapes(item.get())) for item in targets]
    whole = shapely.envelope(
        shapely.geometrycollections([*sites[~shapely.is_missing(sites)], *masks])
    )
    reach = shapely.buffer(whole, max(whole.length, 1))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.union_all(sites), extend_to=reach))
    site, cell = shapely.STRtree(cells).query(sites, "intersects")
    found = np.full(len(sites), None)
    found[site] = cells[cell]
    unknown = None if masks else ~shapely.covered_by(found, whole)
    found = shapely.intersection(found, masks[0]) if masks else found
    trail = run.trail(table.trail, geometry.trail, *(item.trail for item in targets))
    hull = shapely.convex_hull(shapely.union_all(sites))

    def judge(rows: Rows, delivered: Geometry) -> list[str | None]:
        """Tools end the outer cells differently, but agree between the points."""
        theirs = shapes.repair_shapes(delivered.to(geometry.system).get())
        ours, theirs = (shapely.intersection(side, hull) for side in (found[rows], theirs))
        gaps = shapely.area(shapely.symmetric_difference(ours, theirs))
        is_same = ~(gaps > 1e-3 * shapely.area(ours)) & ~shapely.is_missing(theirs)
        return [None if same else "its outline differs between the points" for same in is_same]

    made = geometry.redrawn(found, trail, unknown=unknown, judge=judge)
    return replace(table, geometry=made).where(~shapely.is_empty(found), trail)


@executes
def _grid(operation: MakeGrid, run: StepContext, table: Table) -> Table:
    [geometry] = on_plane(run, table.shapes)
    side, boxes = in_units(run, operation.cell_size, unit_of(geometry.system)), geometry.boxes
    low = np.nanmin(boxes[:, :2], axis=0, initial=np.inf)
    high = np.nanmax(boxes[:, 2:], axis=0, initial=-np.inf)
    if not np.isfinite([low, high]).all():
        low = high = np.zeros(2)
    corners = {"zero": np.zeros(2), "south_west": low, "north_west": np.array([low[0], high[1]])}
    if not run.stated("origin"):
        run.usual("the grid starts at the south-west corner", origin="south_west")
        run.usual("the grid starts at the north-west corner", origin="north_west")
    origin = corners[operation.origin or "zero"]
    first = np.floor((low - origin) / side + 1e-9)
    counts = np.maximum(np.ceil((high - origin) / side - 1e-9) - first, 1)
    run.spend(counts.prod())
    cells = np.indices(counts.astype(int)).reshape(2, -1).T + first.astype(int)
    squares = shapely.box(*(origin + cells * side).T, *(origin + (cells + 1) * side).T)
    trail = run.trail(table.trail, geometry.trail, is_guess=not run.stated("origin"))
    columns = {
        name: Column(arrays.from_numpy(cells[:, axis].copy()), trail)
        for axis, name in enumerate(("grid_column", "grid_row"))
    }
    key = tuple(columns)
    if operation.id_field:
        numbers = arrays.from_numpy(np.arange(len(cells)))
        columns[operation.id_field] = Column(numbers, trail, is_row_id=True)
    grid = Table(len(squares), columns, geometry.redrawn(squares, trail), trail, key)
    if not run.stated("keep"):
        run.usual("cells that touch nothing are left out", keep="intersecting")
    if operation.keep != "intersecting":
        return grid
    touched = np.zeros(len(squares), bool)
    touched[shapely.STRtree(squares).query(geometry.get(), "intersects")[1]] = True
    return grid.where(touched, trail)
