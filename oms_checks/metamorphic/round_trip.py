"""`crs_round_trip_stability`: the same places in another CRS give the same answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Outcome
from oms_checks.core.text import listing
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import aoi, crs, earth
from oms_checks.datasets.rewriting.edits import Edit, Move
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.equality import equal_outputs
from oms_checks.metamorphic.errors import Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant, part
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Folder

_MARGIN_DEGREES = 3  # a national grid or a UTM zone is in ordinary use this far past its bounds


def round_trip_functions(source: CRS, target: CRS) -> tuple[Move, Move]:
    """Functions that take coordinates there, and back by the same operation."""
    transform = earth.transformer(source, target).transform
    return (
        lambda xy: np.column_stack(transform(*xy.T)),
        lambda xy: np.column_stack(transform(xy[:, 0], xy[:, 1], direction="INVERSE")),
    )


def layers_with_crs(layers: Sequence[Address]) -> list[Address]:
    if not (vectors := [layer for layer in layers if layer.is_vector]):
        raise Unmet(f"{listing(layers)} has no geometry")
    if unplaced := [layer for layer in vectors if not layer.is_placed]:
        raise Unmet(f"{listing(unplaced)} has no CRS", fix="state it in the source's schema.crs")
    return vectors


def design(case: RelationCase) -> Experiment:
    layers, other = layers_with_crs(case.sources()), crs.from_text(case.relation.variant.crs)[0]
    mode, name = case.relation.variant.mode, crs.label(other)
    edits, error_m = {}, 0.0
    for layer in layers:
        edits[part(layer)], lost_m = _edit(case, layer, other)
        error_m = max(error_m, lost_m)
    done = f"delivered in {name}" if mode == "delivered" else f"taken to {name} and back"
    variant = {"transformation": f"crs_{mode}", "crs": name, "round_trip_error_m": error_m}
    experiment = equal_outputs(
        case,
        [Variant(edits)],
        layers,
        {"variant": variant},
        code=codes.ROUND_TRIP,
        change=f"{layers[0].path} {done}",
        fix="transform the source by its own CRS before measuring; match no exact coordinates",
    )

    def judge(baseline: Folder, results: Sequence[Folder]) -> Outcome:
        outcome = experiment.judge(baseline, results)
        moved = outcome.data.get("largest_displacement_m")
        shifted = mode == "delivered" and not crs.same_datum(layers[0].crs, other)
        if moved and shifted and moved <= earth.slack_m(layers[0].crs, other):
            raise Unmet(
                f"the output moved by {moved:.3g} m, as two choices of datum shift can differ",
                fix="choose a CRS on the source's own datum, or raise the tolerances",
            )
        return outcome

    return replace(experiment, judge=judge)


def _edit(case: RelationCase, layer: Address, other: CRS) -> tuple[Edit, float]:
    """The change to one layer, and how far the round trip alone moves a vertex."""
    if crs.equivalent(layer.crs, other):
        raise Unmet(f"{layer} is already in {crs.label(other)}", fix="name another variant.crs")
    if not len(vertices := shapely.get_coordinates(layer.layer.read_geometry())):
        raise Unmet(f"{layer} has no coordinates")
    _require_inside(case, layer, vertices, other)
    there, back = round_trip_functions(layer.crs, other)
    error = float(np.abs(back(there(vertices)) - vertices).max()) * crs.metres_per_unit(layer.crs)
    if not error <= case.terms().metres:
        raise Unmet(
            f"the round trip itself moves {layer} by {error:.3g} m, more than the tolerance",
            fix="choose a CRS on the source's own datum, or raise tolerance.metres",
        )
    if case.relation.variant.mode == "round_trip":
        if not error:
            fix = "use `mode: delivered`, or name another variant.crs"
            raise Unmet(f"the round trip changes no coordinate of {layer}", fix=fix)
        return Edit(move=lambda xy: back(there(xy))), float(f"{error:.2g}")
    if not layer.layer.geometry.crs:
        message = f"{layer} states no CRS, so its pipeline cannot be expected to read one"
        raise Unmet(message, fix="use `mode: round_trip`")
    return Edit(move=there, crs=other), float(f"{error:.2g}")


def _require_inside(case: RelationCase, layer: Address, vertices: Floats, other: CRS) -> None:
    stated = case.relation.preconditions["validity_area"]
    area = aoi.parse(stated["bbox"], stated["crs"])
    assert isinstance(area, aoi.AreaOfInterest)
    if outside := _outside(vertices, layer.crs, area.system, area.box):
        raise Unmet(
            f"{outside:,} of {len(vertices):,} vertices of {layer} are outside its validity area",
            fix="widen preconditions.validity_area, if the relation holds there too",
        )
    if use := other.area_of_use:
        box = np.add(use.bounds, np.array([-1, -1, 1, 1]) * _MARGIN_DEGREES)
        if _outside(vertices, layer.crs, earth.degrees_of(layer.crs), box.tolist()):
            message = f"{layer} lies outside the area for which {crs.label(other)} is defined"
            raise Unmet(message, fix="name a variant.crs that covers the data")


def _outside(vertices: Floats, system: CRS, frame: CRS, box: Sequence[float]) -> int:
    west, south, east, north = box
    points = round_trip_functions(system, frame)[0](vertices)
    bounds = (west, south, east + 360 * (east < west), north)
    return int((~aoi.touches(np.hstack([points, points]), bounds, frame.is_geographic)).sum())
