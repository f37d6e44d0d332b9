"""Replay areas, lengths and coordinates."""

from dataclasses import replace

import numpy as np
import shapely

from oms_checks.core.errors import ColumnMissing
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Objects
from oms_checks.datasets.location import crs, earth
from oms_checks.steps.operations.geometry import Area, Coordinates, LengthOf, Measuring
from oms_checks.steps.replay.run import APPROXIMATE, Leeway, StepContext, executes
from oms_checks.steps.replay.table import Column, Geometry, Table, Trail
from oms_checks.steps.units import usual_units

_ON_THE_ELLIPSOID = 3e-4  # between two ways of working out a large geodesic area


def measurement_column(
    run: StepContext,
    metres: Floats,
    dimension: int,
    trail: Trail,
    share: float,
    margin: Floats | float,
) -> Column:
    """A column in metres or square metres. It may be off by a `share` of itself, and a `margin`."""
    if not run.is_tolerant:
        return Column(arrays.from_floats(metres), trail, any_unit=dimension)
    share = max(share, APPROXIMATE * dimension if run.leeway is Leeway.PROJECTION else 1e-8)
    room = np.abs(metres) * share + margin
    limits = (metres - room, metres + room)
    return Column(arrays.from_floats(metres), trail, limits=limits, any_unit=dimension)


def in_stated_unit(run: StepContext, operation: Measuring, column: Column) -> Column:
    """With no unit stated, a later step that reads the column may mean any usual one."""
    stated = operation.stated_unit
    for unit in usual_units(operation.dimension)[not stated :]:
        if not stated:
            run.usual(f"it is in {unit.name}", per_unit=unit.metres)
        elif unit.metres != stated.metres:
            run.mistake(f"it is in {unit.name}, not {stated.name}", per_unit=unit.metres)
    size = run.options.get("per_unit") or (stated and stated.metres)
    column = column.named(operation.writes)
    return scale_column(column, 1 / size) if size else column


def scale_column(column: Column, factor: float) -> Column:
    limits = column.limits and (column.limits[0] * factor, column.limits[1] * factor)
    array = arrays.from_floats(arrays.floats(column.array) * factor)
    return replace(column, array=array, limits=limits, any_unit=0)


def is_geodesic(run: StepContext, method: str | None, geometry: Geometry, plane: object) -> bool:
    if run.stated("method") is None and plane is not None and "plane" not in run.options:
        sentence = "it was measured on the ellipsoid"
        if run.is_crs_declared(geometry):
            fix = "add `method: geodesic` to the step"
            run.undeclared(sentence, "measure_disagrees", fix, geodesic=True)
        else:
            run.usual(sentence, geodesic=True)
    return method == "geodesic" or plane is None or bool(run.options.get("geodesic"))


def sizes(
    run: StepContext,
    geometry: Geometry,
    dimension: int,
    method: str | None = None,
    with_z: bool = False,
) -> Column:
    plane, share = run.plane(geometry, measuring=True), 0.0
    if is_geodesic(run, method, geometry, plane) and not with_z:
        assert geometry.system
        geometry = geometry.to(earth.degrees_of(geometry.system))
        found = geometry.measured(lambda shapes: _true_size(shapes, dimension))
        share = _ON_THE_ELLIPSOID if dimension == 2 else 1e-6
    else:
        geometry = geometry.to(plane)
        unit = 1.0 if plane and plane.is_geographic else geometry.metres
        measure = length_3d if with_z else shapely.area if dimension == 2 else shapely.length
        found = geometry.measured(measure) * unit**dimension
    slack_m = 1e-3 if geometry.drift_m else 1e-6
    margin = slack_m * (4 * np.sqrt(np.abs(found)) if dimension == 2 else 1)
    share = max(share, 1e-4 if geometry.outline_m else 0)
    column = measurement_column(run, found, dimension, run.trail(geometry.trail), share, margin)
    if geometry.unknown is None:
        return column
    low, high = column.limits or (found, found)
    is_open = geometry.is_open
    limits = np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high)
    return replace(column, limits=limits)


def plane_sizes(geometry: Geometry) -> Floats:
    """The area of each polygon or the length of each line, in metres, in its projected CRS."""
    measure = shapely.area if geometry.dimension == 2 else shapely.length
    return np.asarray(geometry.measured(measure) * geometry.metres**geometry.dimension)


def _true_size(shapes: Objects, dimension: int) -> Floats:
    return np.where(shapely.is_missing(shapes), np.nan, earth.true_size(shapes, dimension))


def length_3d(shapes: Objects) -> Floats:
    outlines = np.where(shapely.get_dimensions(shapes) == 2, shapely.boundary(shapes), shapes)
    lines, owner = shapely.get_parts(outlines, return_index=True)
    xyz, line = shapely.get_coordinates(lines, include_z=True, return_index=True)
    edge = np.flatnonzero(np.diff(line) == 0)
    lengths = np.linalg.norm(np.nan_to_num(xyz[edge + 1] - xyz[edge]), axis=1)
    total = np.bincount(owner[line[edge]], lengths, len(shapes))
    return np.where(shapely.is_missing(shapes), np.nan, total)


def operand(run: StepContext, geometry: Geometry, name: str) -> Column:
    """What `$area` and its like stand for in a formula. Sizes are in metres."""
    if name in ("$area", "$length"):
        found = sizes(run, geometry, 2 if name == "$area" else 1)
        plane = run.plane(geometry, measuring=True)
        unit = crs.metres_per_unit(plane) if plane and plane.is_projected else 1
        if unit != 1:
            run.usual(f"{name} is in the unit of the CRS", in_crs_unit=True)
        return scale_column(found, unit**-found.any_unit if run.options.get("in_crs_unit") else 1)
    if name in ("$x", "$y"):
        return _coordinate(run, geometry, "xy".index(name[1]))
    if name != "$geometry":
        raise ColumnMissing(f"there is no {name}", fix="use $area, $length, $x or $y")
    present = geometry.measured(lambda x: np.where(shapely.is_missing(x), np.nan, 1.0))
    return Column(arrays.from_floats(present), geometry.trail)


def _coordinate(run: StepContext, geometry: Geometry, axis: int) -> Column:
    if geometry.system:
        run.usual("the coordinates are longitude and latitude", plane=earth.LONLAT)
    placed = geometry.to(run.plane(geometry))

    def coordinate(shapes: Objects) -> Floats:
        centres = np.where(shapely.get_type_id(shapes) == 0, shapes, shapely.centroid(shapes))
        return np.asarray(shapely.get_z(centres) if axis == 2 else shapely.bounds(centres)[:, axis])

    found = placed.measured(coordinate)
    room = placed.drift_m / placed.metres
    limits = (found - room, found + room) if run.is_tolerant and room else None
    return Column(arrays.from_floats(found), run.trail(geometry.trail), limits=limits)


@executes
def _size(operation: Area | LengthOf, run: StepContext, table: Table) -> Table:
    with_z = isinstance(operation, LengthOf) and operation.include_z
    if isinstance(operation, LengthOf):
        sentence = "the heights were left out" if with_z else "it was measured along the slope"
        run.mistake(sentence, include_z=not with_z, is_subtle=True)
    found = sizes(run, table.shapes, operation.dimension, operation.method, with_z)
    name = operation.output_field or operation.name
    return table.with_columns({name: in_stated_unit(run, operation, found)})


@executes
def _coordinates(operation: Coordinates, run: StepContext, table: Table) -> Table:
    run.mistake("x and y are exchanged", x=operation.y, y=operation.x)
    is_named = "x" in operation.model_fields_set
    axes = enumerate(operation.writes)
    columns = {name: _coordinate(run, table.shapes, axis).named(is_named) for axis, name in axes}
    return table.with_columns(columns)
