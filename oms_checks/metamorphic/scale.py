"""`area_scale_consistency`: enlarge the sources by k, and areas grow by k² and lengths by k.

All sources are scaled in one projected plane, about the middle of their common extent, and written
back in their own CRS.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Outcome, Place, passed
from oms_checks.core.text import listing, plural
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.formats import Format, identify
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.pairing import Index
from oms_checks.datasets.rewriting.edits import Edit, Move
from oms_checks.manifest.evidence import RelationSource
from oms_checks.metamorphic import codes
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.errors import NoEffect, Unmet
from oms_checks.metamorphic.experiment import Experiment, Variant, part
from oms_checks.metamorphic.results import RunOutput, measures_drift, with_measures
from oms_checks.metamorphic.round_trip import layers_with_crs, round_trip_functions
from oms_checks.project import addresses, lineage
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Folder
from oms_checks.steps.operations.geometry import Buffer

_RELATIVE = 1e-6  # by default: what transforming coordinates there and back can cost
_SAMPLED = 2000


def design(case: RelationCase) -> Experiment:
    relation, factor = case.relation, float(case.relation.variant.scale or 1)
    stated = relation.preconditions.get("crs") or case.project.document.processing.analysis_crs
    plane, model = crs.from_text(stated)[0], relation.preconditions["projection_model"]
    measures = relation.measures
    powers = dict.fromkeys(measures.areas, 2) | dict.fromkeys(measures.lengths, 1)
    powers |= dict.fromkeys(measures.unchanged, 0)
    with_measures(case, list(powers))
    layers, values = _layers(case), _parameters(case, factor)

    moves = [round_trip_functions(layer.crs, plane) for layer in layers]
    clouds = [
        there(shapely.get_coordinates(layer.layer.read_geometry()))
        for layer, (there, _) in zip(layers, moves, strict=True)
    ]
    points = np.concatenate(clouds)
    if not len(points) or not np.isfinite(points).all():
        raise Unmet(f"the sources have no coordinates, or some that {crs.label(plane)} cannot hold")
    middle = (points.min(0) + points.max(0)) / 2

    def enlarged(xy: Floats) -> Floats:
        return np.asarray(middle + factor * (xy - middle))

    for layer, (there, back), cloud in zip(layers, moves, clouds, strict=True):
        if not np.allclose(there(back(enlarged(cloud))), enlarged(cloud), rtol=0, atol=0.05):
            message = f"scaled by {factor:g}, {layer} leaves its CRS's domain"
            raise Unmet(message, fix="scale by less")
    if model == "geodesic":
        sample = points[:: 1 + len(points) // _SAMPLED]
        _require_even_distortion(case, plane, sample, enlarged(sample), set(powers.values()) - {0})

    def scaling(there: Move, back: Move) -> Edit:
        return Edit(move=lambda xy: back(enlarged(there(xy))))

    edits = {part(layer): scaling(*pair) for layer, pair in zip(layers, moves, strict=True)}
    variant = {"transformation": "scale", "scale": factor, "crs": crs.label(plane), "model": model}
    return Experiment(
        [Variant(edits, values)],
        partial(_judge, case, powers, plane if model == "planar" else None),
        partial(measures_drift, case, list(powers)),
        layers,
        {"variant": variant | {"paths": Variant(edits).paths, "parameters": values}},
    )


def _layers(case: RelationCase) -> list[Address]:
    """Every geometry that reaches the outputs. One that stayed as it was would shift the rest."""
    project, relation = case.project, case.relation
    named = [*filter(None, [relation.source]), *relation.sources]
    chosen = [layer for item in named for layer in case.sources(item)]
    applied = lineage.overrides_of_outputs(project.document)
    paths = {f"source {key}": addresses.source_file(project, key) for key in case.feeding} | {
        f"override {item.id}": item.geometry_file.path
        for item in project.document.overrides
        if item.geometry_file.path and any(item.id in applied[name] for name in relation.outputs)
    }
    for what, path in paths.items():
        if not path and not named:
            raise Unmet(f"the file of {what} is not known", fix="list the files under `sources`")
        if path and project.is_file(path) and identify(project.file(path)) is Format.RASTER:
            raise Unmet(f"{what} is a raster, which cannot be scaled with the rest")
        if path and not (named and path in [layer.path for layer in chosen]):
            layers = [item for item in case.sources(RelationSource(path=path)) if item.is_vector]
            if named and layers:
                fix = "leave out `source` and `sources`, and all are scaled"
                raise Unmet(f"{what} reaches the outputs too, but is not listed", fix=fix)
            chosen += layers
    if not chosen:
        raise Unmet("no source with geometry reaches its outputs")
    return layers_with_crs(list({part(layer): layer for layer in chosen}.values()))


def _parameters(case: RelationCase, factor: float) -> dict[str, Any]:
    """Distances that are parameters grow with the geometry. A buffer's width has to."""
    values, bound = {}, set()
    for parameter in map(case.parameter, case.relation.variant.parameters):
        value = parameter.canonical * factor
        if parameter.type == "integer" and value % 1:
            raise Unmet(f"{parameter.id} is an integer, and cannot be {value:g}")
        values[str(parameter.id)] = value
        bound.add(parameter.step)
    for node in case.steps:
        if node.does(Buffer) and not bound & {node.step.id, None}:
            raise Unmet(
                f"step {node.name} buffers by a distance that would not be scaled",
                fix="make that distance a parameter, and list it in variant.parameters",
            )
    return values


def _require_even_distortion(
    case: RelationCase, plane: CRS, before: Floats, after: Floats, dimensions: set[int]
) -> None:
    """Sizes on the ellipsoid follow the plane's only as far as its distortion stays the same."""
    degrees = round_trip_functions(plane, earth.degrees_of(plane))[0]
    for dimension in dimensions:
        old, new = (earth.distortion(plane, degrees(xy), dimension) for xy in (before, after))
        change = float(np.abs(new / old - 1).max()) if len(old) == len(new) else np.inf
        if change > case.terms(relative=_RELATIVE).relative:
            raise Unmet(
                f"scaling changes the distortion of {crs.label(plane)} by up to {change:.2g}, "
                "more than tolerance.relative",
                fix="scale in an equal-area CRS or by less, or raise that tolerance",
            )


def _judge(
    case: RelationCase,
    powers: dict[str, int],
    plane: CRS | None,
    baseline: Folder,
    folders: Sequence[Folder],
) -> Outcome:
    factor, terms = float(case.relation.variant.scale or 1), case.terms(relative=_RELATIVE)
    opening, compared, rows = f"with the sources scaled by {factor:g}", set(), 0
    for output, names in with_measures(case, list(powers)):
        before, after = (RunOutput.of(output, folder, case.key) for folder in (baseline, *folders))
        partners, found = Index(after.prints).find(before.prints)
        shared = np.flatnonzero(found)
        rows += len(shared)
        for name in names:
            old, new = before.measure(name, plane)[shared], after.measure(name, plane)
            new, ratio = new[partners[shared]], factor ** powers[name]
            # A size may have been rounded, in both runs. What is unchanged is rounded alike.
            unit = keyed.rounding_error(np.append(old, new)) if powers[name] else 0
            near = np.abs(old * ratio - new) <= unit * (1 + ratio) + terms.absolute
            if len(wrong := np.flatnonzero(~terms.close(old * ratio, new) & ~near)):
                reasons = (f"had {old[n]:,.10g} and has {new[n]:,.10g}" for n in wrong)
                return codes.SCALE.found(
                    f"{opening}, {name} in {output} is not {ratio:g} times as large for "
                    f"{len(wrong):,} of {plural(len(shared), 'feature')}",
                    fix="compute it from the geometry, in a CRS that suits it, and do not copy it",
                    where=[Place(output.path)],
                    samples=before.samples(shared[wrong].tolist(), case.key, reasons),
                )
            visible = np.abs(old * (ratio - 1)) > 2 * unit * (1 + ratio)
            if (visible if powers[name] else ~np.isnan(old)).any():
                compared.add(name)
    if untold := [name for name in powers if name not in compared] if rows else list(powers):
        raise NoEffect(
            f"{opening}, no feature of both runs has enough {listing(untold)} to show a change",
            fix="choose a `key` that does not depend on position, or another scale",
        )
    grown = listing(f"{name} by {factor**power:g}" for name, power in powers.items())
    return passed(f"{opening}, the {plural(rows, 'feature')} of both runs scale in {grown}")
