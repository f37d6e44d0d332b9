"""Judge the CRS that a project measures in by its properties: distortion, unit and datum."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from oms_checks.checks.provenance.sources import SourceArgs
from oms_checks.checks.registry import Args, Target, check
from oms_checks.core.errors import CrsUnresolved, OmsError
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.lineage import steps_of_outputs
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.views import recomputed_steps

_WARN, _FAIL = 0.01, 0.10


class MeasuringArgs(Args):
    step: str

    def node(self, project: Project) -> Node:
        return next(item for item in graph_of(project) if item.name == self.step)


def _planar_steps(project: Project) -> list[Node]:
    """Measuring steps with one projected CRS. The others are geodata.crs_not_used_for_metrics's."""
    graph = graph_of(project)
    return [node for node in graph if node.measures_on_plane and graph.working_crs(node)]


def _target(node: Node) -> Target:
    return Target({"step": node.name}, node.key)


DISTORTED = Code.warning("crs_distortion_high", "Measurements are off by more than 1%.")
UNFIT = Code.failure("crs_distortion_excessive", "Measurements are off by more than 10%.")
NOWHERE = Code.untested("location_unknown", "No layer or AOI says where the data is.")


@check(
    "geodata.crs_distortion_small",
    applies=lambda project: map(_target, _planar_steps(project)),
    planned="each step that measures on the plane",
    codes=[UNFIT, DISTORTED, NOWHERE],
)
async def crs_distortion_small(project: Project, args: MeasuringArgs) -> Outcome:
    """Where the data lies, the step's CRS distorts its areas or distances by at most 1%.

    Limits: it is measured at the outermost features of the step's outputs. If they have no
    geometry, we use the source that the CRS suits best, or else the AOI.
    """
    import numpy as np

    from oms_checks.datasets.location import aoi, crs, earth, places

    node = args.node(project)
    system, after = graph_of(project).working_crs(node), steps_of_outputs(project.document)
    assert system is not None
    outputs = [item for item in addresses.output_layers(project) if args.step in after[item.key]]
    points = certain = await _outposts(project, outputs)
    if not points:  # a source may reach far beyond the analysis, so the best placed one speaks
        sources = (addresses.source_layer(project, key) for key in project.document.sources)
        placed = [await _outposts(project, [item]) for item in sources if item]

        def worst_error(own: list[Any]) -> float:
            scales = earth.distortion(system, np.array(own), node.dimension)
            return float(np.abs(scales - 1).max(initial=0))

        points = min(filter(None, placed), key=worst_error, default=[])
    declared = project.document.project.aoi
    if not points and isinstance(declared, dict):
        area = aoi.parse(declared.get("bbox"), declared.get("crs"))
        if not isinstance(area, str):
            points = places.to_lonlat(places.corners(area.box), area.system).tolist()
    lonlat = np.array(points, float).reshape(-1, 2)
    scales = earth.distortion(system, lonlat[np.isfinite(lonlat).all(axis=1)], node.dimension)
    if not len(scales):
        return NOWHERE.found(
            f"nothing says where step {args.step} measures", fix="declare project.aoi"
        )
    worst = float(scales[np.argmax(np.abs(scales - 1))])
    what = "areas" if node.dimension == 2 else "distances"
    message = f"where the data lies, {crs.label(system)} distorts {what} by up to {worst - 1:+.2%}"
    if abs(worst - 1) <= _WARN:
        return passed(message, scale=round(worst, 5))
    fix = "measure in a local CRS, in an equal-area one for areas, or on the ellipsoid"
    # One stray feature is not where the data lies, and a source may be measured only in part.
    typical = float((np.median if certain else np.min)(np.abs(scales - 1)))
    return (UNFIT if typical > _FAIL else DISTORTED).found(message, fix=fix, scale=round(worst, 5))


async def _outposts(project: Project, layers: list[Address]) -> list[Any]:
    from oms_checks.datasets.location import places
    from oms_checks.datasets.measures import CENSUS

    points = []
    asked = [(x, project.scanner.measure(x.layer, CENSUS)) for x in layers if x.is_placed]
    for item, pending in asked:
        with suppress(OmsError):  # reported by that layer's own checks
            points += places.to_lonlat((await pending).extent.outposts, item.crs).tolist()
    return points


OTHER_UNIT = Code.warning("crs_unit_differs", "The CRS's unit is not the declared one.")


@check(
    "geodata.crs_unit_matches",
    applies=lambda p: [_target(node) for node in _planar_steps(p) if node.unit],
    planned="each measuring step that names a unit",
    codes=[OTHER_UNIT],
)
def crs_unit_matches(project: Project, args: MeasuringArgs) -> Outcome:
    """A step does not declare metres in a CRS of feet, or the reverse, unless we recompute it."""
    from oms_checks.datasets.location import crs

    node = args.node(project)
    system, unit = graph_of(project).working_crs(node), node.unit
    assert system is not None and unit is not None
    message = (
        f"step {args.step} is declared in {unit.name}, and the unit of "
        f"{crs.label(system)} is the {system.axis_info[0].unit_name}"
    )
    if unit.is_metric == (crs.metres_per_unit(system) % 1 == 0):
        return passed(message)
    if node in recomputed_steps(project):
        return passed(f"{message}; a differential check tests the conversion")
    fix = (
        "make sure that the pipeline converts; keep the measured "
        "column in an output to have that tested"
    )
    return OTHER_UNIT.found(message, fix=fix)


def each_shifted_source(project: Project) -> Iterator[Target]:
    from oms_checks.datasets.location import crs

    try:
        analysis = crs.from_text(project.document.processing.analysis_crs)[0]
    except CrsUnresolved:
        return
    for key in project.document.sources:
        source = addresses.source_layer(project, key)
        can_shift = source and source.is_placed and analysis.geodetic_crs
        if source and can_shift and not crs.same_datum(source.crs, analysis):
            yield Target({"source": key}, ("sources", key))


BALLPARK = Code.warning("ballpark_datum_shift", "PROJ knows no shift between the datums.")


@check(
    "geodata.datum_shift_known",
    applies=each_shifted_source,
    planned="each source on another datum than the analysis",
    codes=[BALLPARK],
)
async def datum_shift_known(project: Project, args: SourceArgs) -> Outcome:
    """PROJ knows how to shift a source's datum to that of the analysis CRS, where the data lies.

    Why: without one it ignores the difference, silently, and positions can be off by 100 m or more.

    Limits: this depends on the grid files that are installed here.
    """
    from pyproj.aoi import AreaOfInterest
    from pyproj.transformer import TransformerGroup

    from oms_checks.datasets.location import crs, places
    from oms_checks.datasets.measures import CENSUS

    source = addresses.source_layer(project, args.source)
    assert source is not None
    analysis = crs.from_text(project.document.processing.analysis_crs)[0]
    extent = (await project.scanner.measure(source.layer, CENSUS)).extent.box
    box = extent and places.lonlat_box(extent, source.crs)
    area: Any = (
        AreaOfInterest(box[0], box[1], box[2] - 360 * (box[2] > 180), box[3]) if box else None
    )
    with warnings.catch_warnings(action="ignore"):
        group = TransformerGroup(source.crs, analysis, area_of_interest=area, allow_ballpark=False)
    route = (
        f"from {crs.label(source.crs)}, the CRS of source {args.source}, to {crs.label(analysis)}"
    )
    if not group.transformers:
        fix = (
            "install the grid that PROJ needs, name a "
            "transformation, or analyse on the source's datum"
        )
        return BALLPARK.found(f"there is only a ballpark datum shift {route}", fix=fix)
    accuracy = group.transformers[0].accuracy
    return passed(
        f"there is a datum shift {route}" + (f", good to {accuracy:g} m" if accuracy > 0 else "")
    )
