"""Each delivered layer has sound geometry, in the place where the project says it is."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, Any

from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import EMPTY, PathArgs, each_output
from oms_checks.core.errors import CrsUnresolved, UnsupportedFormat
from oms_checks.core.findings import Code, Outcome, Place, most_urgent, passed
from oms_checks.core.text import plural
from oms_checks.project.folder import Project
from oms_checks.project.outputs import OutputKind, kind_of, output_at

if TYPE_CHECKING:
    from oms_checks.datasets.location.aoi import Placement
    from oms_checks.datasets.measures import Offenders


INVALID = Code.failure("invalid_geometry", "A geometry is null or malformed.")
EMPTY_GEOMETRY = Code.warning("empty_geometry", "A geometry has no coordinates.")
UNJUDGED = Code.untested("validity_unestablished", "A spherical shape cannot be judged.")


@check(
    "geodata.geometry_all_valid",
    applies=lambda project: each_output(project, OutputKind.VECTOR, OutputKind.UNSUPPORTED),
    planned="each output that may be geodata",
    manifest=False,
    codes=[INVALID, EMPTY_GEOMETRY, UNJUDGED, EMPTY],
)
async def geometry_all_valid(project: Project, args: PathArgs) -> Outcome:
    """Every feature, in every layer of the file, has a valid geometry.

    Why: a ring that crosses itself still draws on a map, but its area and overlays can be wrong
    with no error raised.

    Limits: null geometry fails. A valid shape can still be in the wrong place.
    """
    from oms_checks.datasets.measures import CENSUS

    output = project.document.outputs.get(output_at(project, args.path) or "")
    if output and project.exists(args.path) and kind_of(project, output) is OutputKind.UNSUPPORTED:
        raise UnsupportedFormat(f"{args.path} is not in a vector format that we read")
    layers = project.dataset(args.path).vector_layers
    asked = {layer.name: project.scanner.measure(layer, CENSUS) for layer in layers}
    counted = {name: await pending for name, pending in asked.items()}
    total, where = reduce(add, counted.values()), args.where
    data: dict[str, Any] = {"layers": {name: census.rows for name, census in counted.items()}}
    if not total.rows:
        fix = "if an empty result is right, say so in the project's warnings"
        return EMPTY.found(f"{args.path} has no rows", fix=fix, where=where, **data)

    def finding(code: Code, rows: "Offenders", state: str, fix: str) -> Outcome:
        message = f"{rows.count:,} of {total.rows:,} geometries are {state}"
        return code.found(
            message, fix=fix, where=where, **data, count=rows.count, samples=rows.samples
        )

    if invalid := total.invalid + total.null:
        fix = "repair them in the step that writes this layer, then rebuild it"
        return finding(INVALID, invalid, "invalid or null", fix)
    if total.empty:
        fix = "drop those rows, or find the step that emptied them"
        return finding(EMPTY_GEOMETRY, total.empty, "empty", fix)
    if total.unjudged:
        state = "too wide or cut at 180° to judge on the sphere"
        return finding(UNJUDGED, total.unjudged, state, "deliver them with planar edges")
    several = f" in {len(layers)} layers" if len(layers) > 1 else ""
    return passed(
        f"{plural(total.rows, 'valid geometry', 'valid geometries')}{several}, none invalid", **data
    )


class AoiArgs(PathArgs):
    aoi_bbox: Any = None
    aoi_crs: Any = None
    margin: float | None = None


def each_layer_with_aoi(project: Project) -> Iterator[Target]:
    if project.document.project.aoi is not None:
        yield from each_output(project, OutputKind.VECTOR, OutputKind.RASTER)


SOME_OUTSIDE = Code.warning("features_outside_aoi", "Some features are outside the AOI.")
ALL_OUTSIDE = Code.failure("extent_outside_aoi", "Every feature is outside the AOI.")
SOME_SWAPPED = Code.warning("axis_swap_suspected", "Some fit if x and y are exchanged.")
ALL_SWAPPED = Code.failure("axis_swap_suspected", "All are outside, and fit if exchanged.")
AOI_INVALID = Code.failure("aoi_invalid", "The AOI is not a box in a known CRS.")
NO_AOI = Code.untested("aoi_undeclared", "There is no AOI.")
NO_TRANSFORM = Code.untested("aoi_transform_failed", "The layer's CRS cannot hold it.")


@check(
    "geodata.layer_extent_within_aoi",
    applies=each_layer_with_aoi,
    planned="each vector or raster output, if an AOI is declared",
    manifest=False,
    codes=[SOME_OUTSIDE, ALL_OUTSIDE, SOME_SWAPPED, ALL_SWAPPED, AOI_INVALID, NO_AOI, EMPTY],
    errors={CrsUnresolved: NO_TRANSFORM},
)
async def layer_extent_within_aoi(project: Project, args: AoiArgs) -> Outcome:
    """Every feature touches the project's area of interest, widened by a margin.

    Limits: the margin is in the layer's units, and by default half the AOI's longer side. A
    feature is judged by its bounding box, and a raster by its outline.
    """
    from oms_checks.datasets.location import aoi, crs

    declared = project.document.project.aoi
    stated = declared if isinstance(declared, dict) else {}
    if declared is None and args.aoi_bbox is None:
        return NO_AOI.found("no AOI is declared", fix="give project.aoi a bbox and a crs")
    area = aoi.parse(args.aoi_bbox or stated.get("bbox"), args.aoi_crs or stated.get("crs"))
    if isinstance(area, str):
        fix = "give [xmin, ymin, xmax, ymax], easting or longitude first, and its crs"
        return AOI_INVALID.found(area, fix=fix, where=[project.manifest.place("project", "aoi")])
    asked = []
    for layer in project.placed_layers(args.path):
        if (system := crs.from_file(layer.geometry.crs)) is None:
            raise CrsUnresolved(f"{args.path} has no CRS", fix="write the file with its CRS")
        measure = aoi.placement(area, system, args.margin)
        asked.append((project.scanner.measure(layer, measure), crs.label(system)))
    placed = [(await pending, label) for pending, label in asked]
    outcomes = [_placed(args.path, result, label) for result, label in placed if result.checked]
    if not outcomes:
        return EMPTY.found(f"{args.path} has no feature to place", fix=None, where=args.where)
    return most_urgent(outcomes)


def _placed(path: str, result: "Placement", label: str) -> Outcome:
    outside = result.outside
    data: dict[str, Any] = {
        "features_checked": result.checked,
        "features_outside": outside.count,
        "features_swapped_inside": result.swapped,
        "layer_crs": label,
    }
    if not outside:
        return passed(
            f"{plural(result.checked, 'feature')} in or near the AOI, none outside", **data
        )
    everything, swapped = outside.count == result.checked, 2 * result.swapped > outside.count
    code = [[SOME_OUTSIDE, ALL_OUTSIDE], [SOME_SWAPPED, ALL_SWAPPED]][swapped][everything]
    message = f"{outside.count:,} of {result.checked:,} features are outside the AOI"
    fix = "check the layer's CRS, and the AOI"
    if swapped:
        message += f"; {result.swapped:,} of them fit with x and y exchanged"
        fix = "write easting or longitude first"
    return code.found(message, fix=fix, where=[Place(path)], samples=outside.samples, **data)
