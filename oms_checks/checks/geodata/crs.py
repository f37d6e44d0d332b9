"""Measurements are made in a fit CRS, and each layer is in the CRS that is declared for it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Args, Target, always, check, when
from oms_checks.checks.shared import PathArgs
from oms_checks.core.errors import CrsUnresolved, GeometryColumnMissing
from oms_checks.core.findings import Code, Outcome, most_urgent, passed
from oms_checks.core.secrets import Key
from oms_checks.core.text import is_present, listing, plural
from oms_checks.project.folder import Project
from oms_checks.project.lineage import STEPS
from oms_checks.project.outputs import OutputKind, outputs_of_kind
from oms_checks.steps.graph import graph_of

if TYPE_CHECKING:
    from pyproj import CRS

    from oms_checks.datasets.measures import Box
    from oms_checks.datasets.model import Layer

ANALYSIS = ("processing", "analysis_crs")
_QUALIFIED = re.compile("align|display|transformed|reprojected|measured in", re.IGNORECASE)
_REPROJECT = "measure in a projected CRS that is made for the place, and declare that"


def metric_steps(project: Project) -> list[int]:
    """The steps that measure on the plane. One that says it is geodesic needs no projection."""
    return [node.index for node in graph_of(project) if node.measures_on_plane]


class MetricArgs(Args):
    forbidden_crs: tuple[str | int, ...] = ("EPSG:4326", "EPSG:3857")


NO_ANALYSIS_CRS = Code.failure("analysis_crs_missing", "No analysis CRS is declared.")
FORBIDDEN = Code.failure("forbidden_analysis_crs", "The analysis CRS is unfit to measure in.")
FORBIDDEN_STEP = Code.failure("forbidden_step_crs", "A step's CRS is unfit to measure in.")
AMBIGUOUS = Code.untested("crs_ambiguous", "The text names more than one CRS.")
UNRESOLVED = Code.untested("crs_unresolved", "The text names no known CRS.")


@check(
    "geodata.crs_not_used_for_metrics",
    applies=always,
    codes=[NO_ANALYSIS_CRS, FORBIDDEN, FORBIDDEN_STEP, AMBIGUOUS, UNRESOLVED],
    reads=["processing"],
)
def crs_not_used_for_metrics(project: Project, args: MetricArgs) -> Outcome:
    """No area, length or distance is measured in degrees or in Web Mercator, under any name.

    Limits: this reads what the steps declare. A step measures if its operation has one of the
    words area, buffer, distance, length, nearest or proximity, unless it says `geodesic`.
    """
    processing, measuring = project.document.processing, metric_steps(project)
    if not is_present(processing.analysis_crs):
        where = [project.manifest.place(*ANALYSIS)]
        return NO_ANALYSIS_CRS.found("no analysis CRS is declared", fix=_REPROJECT, where=where)
    if not measuring:
        return passed("no step's operation names a measurement on the plane")
    outcomes = [_fitness(project, ANALYSIS, processing.analysis_crs, FORBIDDEN, args)]
    for index in measuring:
        if (written := processing.steps[index].crs) is not None:
            key = (*STEPS, index, "crs")
            outcomes.append(_fitness(project, key, written, FORBIDDEN_STEP, args))
    fit = f"{plural(len(measuring), 'measuring step')} in a projected CRS that is not forbidden"
    return most_urgent([passed(fit), *outcomes])


def _fitness(project: Project, key: Key, written: object, unfit: Code, args: MetricArgs) -> Outcome:
    from oms_checks.datasets.location import crs

    place = project.manifest.place(*key)
    try:
        systems = crs.from_text(written)
    except CrsUnresolved as error:
        return UNRESOLVED.found(f"{place.key}: {error}", fix=error.fix, where=[place])
    forbidden = [crs.from_text(name)[0] for name in args.forbidden_crs]
    faults = [
        f"{crs.label(system)}, which is " + ("in degrees" if system.is_geographic else "forbidden")
        for system in systems
        if system.is_geographic or any(crs.equivalent(system, other) for other in forbidden)
    ]
    if len(faults) == len(systems) and not _QUALIFIED.search(str(written).partition("[")[0]):
        return unfit.found(f"{place.key} is {listing(faults)}", fix=_REPROJECT, where=[place])
    if faults:
        message = f"{place.key} is not one plain CRS, and mentions {listing(faults)}"
        return AMBIGUOUS.found(message, fix="name only the CRS in which it measures", where=[place])
    return passed(f"{place.key} is fit to measure in")


NOT_METRIC = Code.warning("analysis_crs_not_metric", "It is unfit to measure in.")


def _measures_nothing(project: Project) -> bool:
    measures = metric_steps(project) or any(node.is_geodesic for node in graph_of(project))
    return is_present(project.document.processing.analysis_crs) and not measures


@check(
    "geodata.analysis_crs_is_metric",
    applies=when(_measures_nothing),
    planned="no step appears to measure",
    codes=[NOT_METRIC, AMBIGUOUS, UNRESOLVED],
)
def analysis_crs_is_metric(project: Project, args: MetricArgs) -> Outcome:
    """The analysis CRS is suitable for measuring, even if no step appears to measure.

    Why: operations are free text, so a step may measure under a name that we do not know.
    """
    return _fitness(project, ANALYSIS, project.document.processing.analysis_crs, NOT_METRIC, args)


class DatasetCrsArgs(PathArgs):
    expected: str | int | None
    geometry_field: str | None = None


def each_layer_with_its_crs(project: Project) -> Iterator[Target]:
    for key, output in outputs_of_kind(project, OutputKind.VECTOR, OutputKind.RASTER).items():
        yield Target({"path": output.path, "expected": output.declared_crs}, ("outputs", key))


NO_CRS = Code.failure("dataset_crs_missing", "The file has no CRS.")
MISMATCH = Code.failure("dataset_crs_mismatch", "The file has another CRS.")
OUTSIDE = Code.failure("coordinates_outside_crs", "The coordinates cannot be in that CRS.")
UNDECLARED = Code.untested("crs_undeclared", "No CRS is declared for the output.")


@check(
    "geodata.dataset_crs_is",
    applies=each_layer_with_its_crs,
    planned="each vector or raster output",
    manifest=False,
    codes=[NO_CRS, MISMATCH, OUTSIDE, UNDECLARED, AMBIGUOUS],
)
async def dataset_crs_is(project: Project, args: DatasetCrsArgs) -> Outcome:
    """Every layer is in the declared CRS. If that is in degrees, the coordinates are in range.

    Limits: systems are compared by meaning, so CRS84 equals EPSG:4326, and heights do not count.
    An output that declares no CRS passes if it is in `storage_crs`, and is otherwise untested.
    """
    from oms_checks.datasets.measures import CENSUS

    layers = project.placed_layers(args.path)
    asked = [(layer, project.scanner.measure(layer, CENSUS)) for layer in layers]
    boxes = [(layer, (await pending).extent.box) for layer, pending in asked]
    return most_urgent(_layer_crs(project, args, *x, several=len(layers) > 1) for x in boxes)


class StorageArgs(PathArgs):
    geometry_field: str | None = None


NO_STORAGE_CRS = Code.failure("storage_crs_missing", "No storage CRS is declared.")


@check(
    "geodata.dataset_crs_matches_storage_crs",
    applies=None,
    codes=[NO_STORAGE_CRS, NO_CRS, MISMATCH, OUTSIDE, AMBIGUOUS],
)
async def dataset_crs_matches_storage_crs(project: Project, args: StorageArgs) -> Outcome:
    """The same as `geodata.dataset_crs_is`, against the project's `storage_crs`."""
    if not is_present(expected := project.document.processing.storage_crs):
        where = [project.manifest.place("processing", "storage_crs")]
        return NO_STORAGE_CRS.found("no storage CRS is declared", fix="declare it", where=where)
    return await dataset_crs_is(project, DatasetCrsArgs(expected=expected, **args.model_dump()))


def _layer_crs(
    project: Project, args: DatasetCrsArgs, layer: "Layer", box: "Box | None", *, several: bool
) -> Outcome:
    from oms_checks.datasets.location import crs

    columns = [item for item in layer.geometries if args.geometry_field in (None, item.name)]
    if not columns:
        raise GeometryColumnMissing(f"{args.path} has no geometry column {args.geometry_field!r}")
    subject, where = f"layer {layer.name}" if several else "the file", args.where
    actual = crs.from_file(columns[0].crs)
    state = f"{subject} is in {crs.label(actual)}" if actual else f"{subject} has no CRS"
    if actual and box and columns[0] is layer.geometry and not _can_hold(actual, box):
        message = f"{state}, but its coordinates span {listing(f'{value:.9g}' for value in box)}"
        fix = "reproject the data; labelling it with a CRS does not move it"
        return OUTSIDE.found(message, fix=fix, where=where, extent=box)
    if args.expected is None:
        if actual and any(crs.equivalent(actual, other) for other in _storage_systems(project)):
            return passed(f"{state}, which is the project's storage_crs")
        fix = "declare it in the output's format, as in `GeoPackage (EPSG:27700)`"
        return UNDECLARED.found(f"{state}, and none is declared for it", fix=fix, where=where)
    fix = "write the layer in the declared CRS, or correct the declaration"
    if actual is None:
        return NO_CRS.found(f"{state}, but {args.expected} is declared", fix=fix, where=where)
    agrees = [crs.equivalent(actual, other) for other in crs.from_text(args.expected)]
    if agrees[0]:
        return passed(f"{state}, as declared")
    if any(agrees):
        message = f"{state}, which is not the first of the declared {args.expected}"
        return AMBIGUOUS.found(message, fix="name only the CRS in which it is stored", where=where)
    return MISMATCH.found(f"{state}, but {args.expected} is declared", fix=fix, where=where)


def _can_hold(system: "CRS", box: "Box") -> bool:
    """Longitudes may run from 0 to 360, and rounding may overshoot a pole slightly."""
    from oms_checks.datasets.location import crs

    if not system.is_geographic:
        return True
    degrees = crs.metres_per_unit(system) / crs.METRES_PER_DEGREE
    longitude, latitude = (max(map(abs, box[axis::2])) * degrees for axis in (0, 1))
    return longitude <= 360.001 and latitude <= 90.001


def _storage_systems(project: Project) -> "list[CRS]":
    from oms_checks.datasets.location import crs

    try:
        return crs.from_text(project.document.processing.storage_crs)
    except CrsUnresolved:
        return []
